//! What a real agent answered, in words that are the same in every format.

use super::document::Document;
use crate::record::{Answers, Reach, Record, SkillAnswers};
use crate::score::ratio;
use crate::text::{count, percent, thousands};

/// "claude-code 2.1.358 with claude-opus-5-6 passes 182 of 200 cases: 91.0% (95% CI 86.2% to 94.2%)".
pub(super) fn headline(answers: &Answers) -> String {
    let (versions, models) = (answers.agent_versions.join(", "), answers.models.join(", "));
    let models = if models.is_empty() { "its default model" } else { &models };
    let who = format!("{} with {models}", format!("{} {versions}", answers.router).trim_end());
    match answers.accuracy_interval {
        Some([low, high]) => format!(
            "{who} passes {} of {}: {} (95% CI {} to {})",
            thousands(answers.passed),
            count(answers.fresh, "case"),
            percent(answers.accuracy),
            percent(Some(low)),
            percent(Some(high))
        ),
        None if answers.fresh == 0 => format!("{who} has no fresh answer"),
        None => format!(
            "{who} has {}, so its accuracy is not known; it passes {} of the {} fresh ones",
            count(answers.stale, "stale answer"),
            thousands(answers.passed),
            thousands(answers.fresh)
        ),
    }
}

pub(super) const TITLES: [&str; 6] = ["skill", "loaded instead", "description", "fires", "95% CI", "nothing"];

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

/// How current the answers are, what they cost, and how well the proxies know them.
pub(super) fn remarks(answers: &Answers, record: &Record) -> Vec<String> {
    let mut remarks = Vec::new();
    if answers.stale + answers.unasked > 0 {
        let (stale, unasked, router) =
            (thousands(answers.stale), thousands(answers.unasked), &answers.router);
        remarks.push(format!("Left out: {stale} stale and {unasked} not yet asked. `routeval run --router {router}` asks just those."));
    }
    if let Some(asked) = answers.asked {
        let mut sentence = format!("Asked {}", count(asked.due, "case"));
        if asked.flipped > 0 {
            sentence += &format!(", and {} again after a flip", thousands(asked.flipped));
        }
        if asked.audited > 0 {
            sentence += &format!(
                "; an audit of {} more disagreed on {}",
                thousands(asked.audited),
                asked.audit_disagreed
            );
        }
        let usage = record.router(&answers.router).and_then(|router| router.usage.as_ref());
        let tokens = |key: &str| Some(thousands(usage?[key].as_u64().filter(|tokens| *tokens > 0)? as usize));
        sentence.extend(
            tokens("input_tokens")
                .zip(tokens("output_tokens"))
                .map(|(read, written)| format!("; {read} tokens in and {written} out")),
        );
        sentence.extend(
            usage
                .and_then(|usage| usage["cost_usd"].as_f64())
                .map(|cost| format!(", ${cost:.2} by its own account")),
        );
        remarks.push(sentence + ".");
    }
    let shares: Vec<_> = answers
        .agreement
        .iter()
        .map(|one| format!("{} on {}", one.router, percent(ratio(one.same, one.cases))))
        .collect();
    remarks.extend(
        (!shares.is_empty())
            .then(|| format!("Offline routers that answer as it does: {}.", shares.join(", "))),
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
        }
        remarks(answers, record).iter().for_each(|remark| document.note(remark));
    }
}
