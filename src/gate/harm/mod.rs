//! The harm rule: which changes since a baseline hurt the agent's routing, whatever any single case does.

mod coverage;
mod ground;
mod listing;
mod pairs;
mod rewording;
mod space;
mod steering;
mod wording;

use std::collections::BTreeMap;

use foldhash::HashMap;

pub(crate) use coverage::{GATED_ROUTER, changed_settings, fewer_cases};

pub(crate) use rewording::of_rewording;
pub(crate) use space::terms;

use super::baseline::Baseline;
use super::snapshot::Snapshot;
use crate::catalog::Catalog;
use crate::diagnostic::{Code, Diagnostic, Severity, Source};
use crate::record::{Changes, Harm, Record};
use pairs::Pair;

const TO_ACCEPT: &str = "If it is meant, run `routeval accept` and commit the baseline with it.";

/// The library as it is now.
pub(crate) struct Now<'a> {
    pub catalog: &'a Catalog,
    pub snapshot: &'a Snapshot,
    /// With its cases masked.
    pub record: &'a Record,
    /// By agent and skill: what keeps the skill or its description out of that listing.
    pub obstacles: &'a HashMap<(String, String), Diagnostic>,
    /// The agents are only assumed, so their budgets may not apply.
    pub is_assumed: bool,
    /// Some cases or skills are left out on purpose.
    pub is_partial: bool,
}

impl Now<'_> {
    fn source_of(&self, skill: &str) -> Source {
        match self.catalog.find(skill) {
            Some(id) => self.catalog.skill(id).source_of("description"),
            None => Source::of(&self.catalog.layout.path),
        }
    }
}

/// All that differs from `before`, apart from the settings.
pub(crate) fn assess(before: &Baseline, now: &Now<'_>) -> Changes {
    let mut changes = Changes::default();
    if let Some(old) = before.snapshot() {
        changes.tokens_before = old.facts.listing_tokens.clone();
        if old.skills != now.snapshot.skills {
            compare_skills(&mut changes, &pairs::pair(&old.skills, &now.snapshot.skills), now);
        }
    }
    if !now.is_partial {
        let renamed: BTreeMap<_, _> =
            changes.renamed.iter().map(|[old, new]| (old.as_str(), new.as_str())).collect();
        let mut fewer = fewer_cases(before, now.record, now.catalog, &renamed);
        fewer.retain(|harm| !changes.deleted.contains(&harm.skill));
        changes.harms.extend(fewer);
    }
    changes
}

fn compare_skills(changes: &mut Changes, pairs: &[Pair<'_>], now: &Now<'_>) {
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
    let mut cases: HashMap<&str, Vec<&str>> = HashMap::default();
    for case in &now.record.cases {
        case.expected_skill.iter().for_each(|skill| cases.entry(skill).or_default().push(&case.intent));
    }
    changes.harms = listing::harms(pairs, now);
    for harm in &mut changes.harms {
        let own = cases.get(harm.skill.as_str()).into_iter().flatten().take(3);
        harm.requests = own.map(|intent| (*intent).to_owned()).collect();
    }
    changes.harms.extend(wording::harms(pairs, &cases, &|skill| now.source_of(skill)));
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
