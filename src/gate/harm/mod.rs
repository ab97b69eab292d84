//! The harm rule: which changes since a baseline hurt the agent's routing, whatever any single case does.

mod coverage;
mod listing;
mod margin;
mod pairs;
mod rewording;
mod wording;

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::HashMap;

pub(crate) use coverage::GATED_ROUTER;
pub(crate) use rewording::of_rewording;

use super::baseline::Baseline;
use super::inspection::Inspection;
use super::policy::HarmRule;
use crate::diagnostic::{Code, Diagnostic, Severity, Source};
use crate::record::{Changes, Harm};
use pairs::Pair;

const TO_ACCEPT: &str = "If it is meant, run `routeval accept` and commit the baseline with it.";

/// All that differs from `before`.
pub(super) fn assess(before: &Baseline, now: &Inspection, rule: HarmRule) -> Changes {
    let mut changes = Changes::default();
    if let Some(old) = before.snapshot() {
        changes.tokens_before = old.facts.listing_tokens.clone();
        // What another agent cuts from a description is no edit to it.
        let is_same_agent = before.agent() == now.record.cost.runtime;
        let [old, new] = [old, &now.snapshot]
            .map(|side| if is_same_agent { Cow::Borrowed(side) } else { Cow::Owned(side.uncut()) });
        if old.skills != new.skills {
            let pairs = pairs::pair(&old.skills, &new.skills);
            note_edits(&mut changes, &pairs, now);
            if rule == HarmRule::All {
                changes.harms = to_skills(&pairs, now);
            }
        }
    }
    if !now.is_partial {
        let renamed: BTreeMap<_, _> =
            changes.renamed.iter().map(|[old, new]| (old.as_str(), new.as_str())).collect();
        let mut fewer = coverage::fewer_cases(before, &now.record, &now.catalog, &renamed);
        fewer.retain(|harm| rule == HarmRule::Coverage || !changes.deleted.contains(&harm.skill));
        changes.harms.extend(fewer);
    }
    changes.harms.extend(coverage::changed_settings(before, now));
    changes
}

fn note_edits(changes: &mut Changes, pairs: &[Pair<'_>], now: &Inspection) {
    for pair in pairs {
        match pair.states() {
            (None, Some(new)) => changes.added.push(new.skill.clone()),
            (Some(old), None) if !now.is_partial => changes.deleted.push(old.skill.clone()),
            (Some(old), Some(new)) if old.skill != new.skill => {
                changes.renamed.push([old.skill.clone(), new.skill.clone()])
            }
            (Some(old), Some(new)) if old.description != new.description => {
                changes.edited.push(new.skill.clone())
            }
            _ => {}
        }
    }
}

fn to_skills(pairs: &[Pair<'_>], now: &Inspection) -> Vec<Harm> {
    let mut cases: HashMap<&str, Vec<&str>> = HashMap::default();
    for case in &now.record.cases {
        case.expected_skill.iter().for_each(|skill| cases.entry(skill).or_default().push(&case.intent));
    }
    let mut harms = listing::harms(pairs, now);
    for harm in &mut harms {
        let own = cases.get(harm.skill.as_str()).into_iter().flatten().take(3);
        harm.requests = own.map(|intent| (*intent).to_owned()).collect();
    }
    let body_of = |skill: &str| now.catalog.find(skill).map_or("", |id| now.catalog.skill(id).body());
    harms.extend(wording::harms(pairs, &cases, &|skill| now.source_of(skill), &body_of));
    harms
}

pub(super) fn harm(code: Code, fails: bool, skill: &str, source: Source, message: String, fix: &str) -> Harm {
    let (severity, help) = match fails {
        true => (Severity::Error, format!("{fix} {TO_ACCEPT}")),
        false => (Severity::Note, format!("This does not fail the gate. {fix}")),
    };
    let diagnostic = Diagnostic::new(severity, code, source, message, help);
    Harm { diagnostic, skill: skill.to_owned(), rival: None, requests: Vec::new() }
}

impl Harm {
    /// With its requests, for the formats that know only diagnostics.
    pub(crate) fn to_diagnostic(&self) -> Diagnostic {
        let quoted: Vec<_> = self
            .requests
            .iter()
            .map(|request| format!("\"{}\"", crate::text::shorten(request, 70)))
            .collect();
        let mut diagnostic = self.diagnostic.clone();
        if !quoted.is_empty() {
            diagnostic.message += &format!(". At stake: {}", quoted.join(", "));
        }
        diagnostic
    }
}
