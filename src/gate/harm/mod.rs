//! The harm rule: which changes since a baseline hurt the agent's routing, whatever any single case does.

mod answers;
mod budget;
mod coverage;
mod deletion;
mod listing;
mod margin;
mod pairs;
mod rewording;
mod wording;

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::HashMap;

pub(super) use answers::newly_stale;
pub(crate) use coverage::GATED_ROUTER;
pub(crate) use rewording::of_rewording;

use super::baseline::Baseline;
use super::inspection::Inspection;
use super::policy::{HarmRule, Policy};
use super::snapshot::{Facts, SkillState, of_kind};
use crate::diagnostic::{Code, Diagnostic, Severity, Source};
use crate::record::{Changes, Harm};
use pairs::Pair;

/// All that differs from `before`. `renamed` has the new ids of skills that are known to be renamed.
/// `is_partial` says that `before` may have cases and skills which were not looked at now.
pub(super) fn assess(
    before: &Baseline,
    now: &Inspection,
    policy: &Policy,
    renamed: &BTreeMap<String, String>,
    is_partial: bool,
) -> Changes {
    let mut changes = Changes::default();
    if let Some(old) = before.snapshot() {
        if old.facts.has_plugins_of(&now.snapshot.facts) {
            // Another PATH may take other skills as installed, which is no change in cost.
            let in_place =
                |facts: &Facts, agent: &str| facts.agents.get(agent).map(|state| state.loads_in_place);
            changes.tokens_before = old.facts.listing_tokens.clone();
            changes.tokens_before.retain(|agent, _| {
                !is_partial || in_place(&old.facts, agent) == in_place(&now.snapshot.facts, agent)
            });
        }
        // What another agent cuts from a description is no edit to it.
        let is_same_agent = before.agent() == now.record.cost.runtime
            && old.facts.agents.keys().eq(now.snapshot.facts.agents.keys());
        let old = old.restored(&now.snapshot);
        let [mut old, new] = [&*old, &now.snapshot]
            .map(|side| if is_same_agent { Cow::Borrowed(side) } else { Cow::Owned(side.uncut()) });
        if is_partial || old.facts.folder_alone {
            // A PATH inside the repository is taken as installed, which is no change to what an agent loads.
            for (name, agent) in &mut old.to_mut().facts.agents {
                agent.loads_in_place &= new.facts.agents.get(name).is_some_and(|today| today.loads_in_place);
            }
        }
        if old.skills != new.skills || old.facts.agents != new.facts.agents {
            for subagents in [false].into_iter().chain(old.facts.knows_subagents.then_some(true)) {
                let [then, today] = [&old, &new].map(|side| of_kind(&side.skills, subagents));
                let mut pairs = pairs::pair(&then, &today, renamed);
                // A named agent's search passes over the skills that it never had.
                let is_passed_over = |old: &SkillState| {
                    let had = |agent| old.listed.get(agent).is_some_and(|shown| shown.is_listed());
                    now.is_agent_named
                        && !new.facts.agents.keys().any(had)
                        && now.base.join(&old.file).is_file()
                };
                pairs.retain(|pair| {
                    pair.after.is_some() || !(is_partial || pair.states().0.is_some_and(is_passed_over))
                });
                note_edits(&mut changes, &pairs);
                if policy.harms == HarmRule::All {
                    changes.harms.extend(to_skills(&pairs, &old.facts, now, policy));
                }
            }
        }
        if policy.harms == HarmRule::All {
            changes.harms.extend(newly_stale(&old.facts.stale_answers, now));
            changes.harms.extend(answers::removed(before, now).into_iter().filter(|_| !is_partial));
        }
    }
    if !is_partial {
        changes.harms.extend(coverage::fewer_cases(before, now, &changes));
    }
    changes.harms.extend(coverage::changed_settings(before, now));
    changes
}

fn note_edits(changes: &mut Changes, pairs: &[Pair<'_>]) {
    for pair in pairs {
        match pair.states() {
            (None, Some(new)) => changes.added.push(new.skill.clone()),
            (Some(old), None) => changes.deleted.push(old.skill.clone()),
            (Some(old), Some(new)) => {
                changes
                    .renamed
                    .extend((old.skill != new.skill).then(|| [old.skill.clone(), new.skill.clone()]));
                changes.edited.extend((old.description != new.description).then(|| new.skill.clone()));
            }
            (None, None) => {}
        }
    }
}

fn to_skills(pairs: &[Pair<'_>], before: &Facts, now: &Inspection, policy: &Policy) -> Vec<Harm> {
    let mut cases: HashMap<&str, Vec<&str>> = HashMap::default();
    for case in &now.record.cases {
        case.expected_alone()
            .into_iter()
            .for_each(|skill| cases.entry(skill).or_default().push(&case.intent));
    }
    let mut harms = listing::harms(pairs, before, now);
    let body_of = |skill: &str| now.catalog.find(skill).map_or("", |id| now.catalog.skill(id).body());
    let mut of_wording = wording::harms(pairs, &cases, &|skill| now.source_of(skill), &body_of);
    // A description that the agent does not show says little, and that is no second fault.
    of_wording.retain(|harm| !harms.iter().any(|unlisted| unlisted.skills.contains(&harm.skill)));
    harms.extend(budget::harms(pairs, before, now));
    let is_case = |request: &String| cases.values().flatten().any(|intent| intent == request);
    for harm in of_wording.iter_mut().filter(|harm| !harm.requests.is_empty()) {
        harm.quotes_description = !harm.requests.iter().any(is_case);
    }
    harms.extend(of_wording);
    // These lose every request, so any of their cases is evidence.
    let loses_all =
        |harm: &Harm| [Code::LeftListing, Code::TooVague].iter().any(|code| harm.diagnostic.code == *code);
    for harm in harms.iter_mut().filter(|harm| harm.requests.is_empty() && loses_all(harm)) {
        let own = harm.skills.iter().filter_map(|skill| cases.get(skill.as_str())).flatten().take(3);
        harm.requests = own.map(|intent| (*intent).to_owned()).collect();
    }
    harms.extend(deletion::harms(pairs, policy.deletions, now));
    harms
}

pub(super) fn harm(
    code: Code,
    severity: Severity,
    skill: &str,
    source: Source,
    message: String,
    fix: &str,
) -> Harm {
    harm_to(code, severity, &[skill], source, message, fix)
}

/// One cause that harms all of `skills`, of which there is at least one.
fn harm_to(
    code: Code,
    severity: Severity,
    skills: &[&str],
    source: Source,
    message: String,
    fix: &str,
) -> Harm {
    let help = match severity {
        Severity::Error => fix.to_owned(),
        _ => format!("This does not fail the gate. {fix}"),
    };
    let diagnostic = Diagnostic::new(severity, code, source, message, help);
    let skills: Vec<_> = skills.iter().map(|skill| (*skill).to_owned()).collect();
    Harm {
        diagnostic,
        skill: skills[0].clone(),
        skills,
        rival: None,
        requests: Vec::new(),
        quotes_description: false,
        cause: None,
    }
}

fn list_of(names: &[&str]) -> String {
    crate::text::listed(names.iter().map(|name| (*name).to_owned()), names.len())
}

impl Harm {
    /// With its requests, for the formats that know only diagnostics.
    pub(crate) fn to_diagnostic(&self) -> Diagnostic {
        let quoted: Vec<_> = self
            .requests
            .iter()
            .map(|request| format!("\"{}\"", crate::text::shorten(request, 70)))
            .collect();
        let about = self.skills.iter().filter(|_| self.skills.len() > 1).map(|skill| skill.as_str().into());
        let mut diagnostic = Diagnostic { about: about.collect(), ..self.diagnostic.clone() };
        if self.quotes_description {
            diagnostic.message += &format!(
                ". The test requests were sentences from the earlier description of {}, such as {}",
                self.skill,
                quoted.join(", ")
            );
        } else if !quoted.is_empty() {
            diagnostic.message += &format!(". For example: {}", quoted.join(", "));
        }
        diagnostic
    }
}
