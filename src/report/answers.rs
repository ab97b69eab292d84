//! What a real agent answered, in words that are the same in every format.

use std::collections::{BTreeMap, BTreeSet};

use super::document::Document;
use crate::record::{Answers, CaseRecord, Reach, Record, SkillAnswers, StoredAnswer};
use crate::router::Ending;
use crate::score::ratio;
use crate::text::{count, percent, thousands};

/// "claude-code 2.1.358 with claude-opus-5-6 passes 182 of 200 cases: 91.0% (95% CI 86.2% to 94.2%)".
pub(super) fn headline(answers: &Answers) -> String {
    let (versions, models) = (answers.agent_versions.join(", "), answers.models.join(", "));
    let models = if models.is_empty() { "its default model" } else { &models };
    let who = format!("{} with {models}", format!("{} {versions}", answers.router).trim_end());
    let judged = answers.fresh - answers.unjudged;
    match answers.accuracy_interval {
        Some([low, high]) => format!(
            "{who} passes {} of {}: {} (95% CI {} to {})",
            thousands(answers.passed),
            count(judged, "case"),
            percent(answers.accuracy),
            percent(Some(low)),
            percent(Some(high))
        ),
        None if answers.fresh == 0 => format!("{who} has no fresh answer"),
        None if answers.stale == 0 => format!("{who} has no answer that can be judged"),
        None => format!(
            "{who} has {}, so its accuracy is not known; it passes {} of the {} fresh ones",
            count(answers.stale, "stale answer"),
            thousands(answers.passed),
            thousands(judged)
        ),
    }
}

pub(super) const TITLES: [&str; 6] = ["skill", "loaded instead", "description", "fires", "95% CI", "nothing"];

const LEGEND: &str = "description: how much of it the model gets. fires: in how many of its cases the skill loaded. \
    nothing: in how many no skill did.";

pub(super) fn row(skill: &SkillAnswers) -> Vec<String> {
    let instead: Vec<_> =
        skill.instead.iter().take(2).map(|(other, times)| format!("{other} ({times})")).collect();
    let description = match skill.description {
        Reach::Whole => "shown",
        Reach::Cut => "cut",
        Reach::NameOnly => "not sent",
        Reach::NotListed => "unlisted",
    };
    let interval = skill
        .recall_interval
        .map(|[low, high]| format!("{:.0}-{:.0}", (low * 100.0).floor(), (high * 100.0).ceil()));
    let instead = if instead.is_empty() { "-".to_owned() } else { instead.join(", ") };
    let fires = format!("{}/{}", skill.fired, skill.cases);
    vec![
        skill.skill.to_string(),
        instead,
        description.to_owned(),
        fires,
        interval.unwrap_or_default(),
        thousands(skill.nothing),
    ]
}

/// How an agent's turns ended.
fn endings(answers: &[(&CaseRecord, &StoredAnswer)]) -> Option<String> {
    let with = |is: fn(Ending) -> bool| answers.iter().filter(|(_, one)| one.ending.is_some_and(is)).count();
    let out_of_replies = with(|ending| ending == Ending::OutOfReplies);
    let parts = [
        (with(|ending| ending == Ending::Loaded { after: 0 }), "loaded a skill at once"),
        (with(|ending| matches!(ending, Ending::Loaded { after: 1.. })), "loaded one after other calls"),
        (with(|ending| ending == Ending::Answered), "answered without a skill"),
        (out_of_replies, "looked around and ran out of replies"),
        (with(|ending| ending == Ending::OtherSkill), "loaded one from outside the library"),
    ];
    let parts = parts.into_iter().filter(|(turns, _)| *turns > 0);
    let parts: Vec<_> = parts.map(|(turns, what)| format!("{} {what}", thousands(turns))).collect();
    let remedy = if out_of_replies > 0 { " A higher `max_replies` lets a turn go on." } else { "" };
    (!parts.is_empty()).then(|| format!("Of its turns, {}.{remedy}", parts.join(", ")))
}

/// The skill that loads for most requests, whichever they are about. Only its author knows if it is meant to.
fn general_skill(answers: &[(&CaseRecord, &StoredAnswer)]) -> Option<String> {
    let mut uninvited = BTreeMap::<_, Vec<_>>::new();
    for (case, answer) in answers.iter().filter(|(_, answer)| !answer.outcome.passed()) {
        case.intruders_among(&answer.fired)
            .for_each(|skill| uninvited.entry(skill).or_default().push(case.expected()));
    }
    let (skill, cases) = uninvited.into_iter().max_by_key(|(_, cases)| cases.len())?;
    (2 * cases.len() > answers.len() && BTreeSet::from_iter(&cases).len() > 1).then(|| {
        format!(
            "{skill} loaded on {} that do not expect it. If it is meant for every request, name it under \
             `always_on` in routeval.toml: it is then no wrong choice, and an agent's turn goes on after it.",
            count(cases.len(), "case")
        )
    })
}

/// How current the answers are, what was asked, and how well the proxies know them.
pub(super) fn remarks(answers: &Answers, record: &Record) -> Vec<String> {
    let outcomes = record.cases.iter().zip(&answers.outcomes);
    let fresh =
        outcomes.filter_map(|(case, answer)| Some((case, answer.as_ref().filter(|one| one.is_fresh)?)));
    let fresh: Vec<_> = fresh.collect();
    let mut remarks: Vec<_> = endings(&fresh).into_iter().chain(general_skill(&fresh)).collect();
    if answers.unjudged > 0 {
        remarks.push(format!(
            "Not judged: {} of several skills. The agent began rightly, but its turn ends at the first load. \
             Test each later step as a case of its own, with earlier turns under `before`.",
            count(answers.unjudged, "case")
        ));
    }
    if answers.stale + answers.unasked > 0 {
        let (stale, unasked, router) =
            (thousands(answers.stale), thousands(answers.unasked), &answers.router);
        remarks.push(format!("Left out: {stale} stale and {unasked} not yet asked. `routeval run --router {router}` asks just those."));
    }
    if let Some(asked) = answers.asked {
        let mut sentence = format!("Asked {}", count(asked.due, "case"));
        if asked.flipped > 0 {
            sentence += &format!(", and {} again because the outcome had changed", thousands(asked.flipped));
        }
        if asked.audited > 0 {
            sentence += &format!(
                ". A spot check of {} found {} changed",
                count(asked.audited, "fresh answer"),
                asked.audit_disagreed
            );
        }
        remarks.push(sentence + ".");
    }
    let shares: Vec<_> = answers
        .agreement
        .iter()
        .map(|one| format!("{} on {}", one.router, percent(ratio(one.same, one.cases))))
        .collect();
    remarks.extend(
        (!shares.is_empty())
            .then(|| format!("Offline routers gave the same answer: {} of the cases.", shares.join(", "))),
    );
    remarks
}

/// With at most `limit` of the skills that miss a case. Without a limit, every skill has its row.
pub(super) fn write(document: &mut Document, record: &Record, limit: usize) {
    for answers in &record.answers {
        document.heading(headline(answers));
        let rows: Vec<_> =
            answers.skills.iter().filter(|skill| limit == usize::MAX || skill.fired < skill.cases).collect();
        if !rows.is_empty() {
            document.table(&TITLES, 3, rows.iter().take(limit).map(|skill| row(skill)));
            document.more(0, rows.len(), limit);
            document.note(LEGEND);
        }
        remarks(answers, record).iter().for_each(|remark| document.note(remark));
    }
}
