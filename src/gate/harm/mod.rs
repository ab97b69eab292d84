//! The harm rule: which changes since a baseline hurt the agent's routing, whatever any single case does.

mod coverage;
mod ground;
mod listing;
mod pairs;
mod rewording;
mod space;
mod steering;

use std::collections::BTreeMap;

use foldhash::HashMap;

pub(crate) use coverage::{GATED_ROUTER, changed_settings, fewer_cases};

pub(crate) use rewording::of_rewording;
pub(crate) use space::terms;
pub(crate) use steering::steering_sentences;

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
    changes.harms.extend(wording_harms(pairs, &cases, now));
    let is_about_ground =
        |harm: &Harm| [Code::LostGround, Code::TooVague].iter().any(|code| harm.diagnostic.code == *code);
    for harm in changes.harms.iter_mut().filter(|harm| !is_about_ground(harm)) {
        let own = cases.get(harm.skill.as_str()).into_iter().flatten().take(3);
        harm.requests = own.map(|intent| (*intent).to_owned()).collect();
    }
}

/// `cases` holds the requests that expect each skill.
fn wording_harms(pairs: &[Pair<'_>], cases: &HashMap<&str, Vec<&str>>, now: &Now<'_>) -> Vec<Harm> {
    let lost = ground::losses(pairs, cases).into_iter().map(|loss| lost_ground(loss, pairs, now));
    pairs.iter().filter_map(|pair| steering::harm_of(pair, now)).chain(lost).collect()
}

fn lost_ground(loss: ground::Loss, pairs: &[Pair<'_>], now: &Now<'_>) -> Harm {
    let (skill, rival) = (pairs[loss.skill].id(), loss.rival.map(|rival| pairs[rival].id()));
    let [was, is] = loss.margins.map(|margin| (margin.max(0.0) * 100.0).round());
    let margin = format!("on what it used to describe, its lead over other skills was {was}% and is {is}%");
    let (code, edited, message, help) = match (loss.is_own_doing, rival) {
        (false, rival) => {
            let verb = if loss.fails { "loses its" } else { "gives some" };
            let taker = rival.unwrap_or("another skill");
            let message =
                format!("{skill} {verb} ground to {taker}, which now has many of its words: {margin}");
            (
                Code::LostGround,
                rival.unwrap_or(skill),
                message,
                format!(
                    "Say in {taker} what it does that {skill} does not, and send the rest there by name."
                ),
            )
        }
        (true, Some(rival)) if loss.is_borrowed => {
            let message = format!("{skill} now has the description of {rival} in place of its own: {margin}");
            (Code::TooVague, skill, message, "Restore its own description.".to_owned())
        }
        (true, rival) => {
            let fate =
                if loss.fails { "no longer says what it is for" } else { "says little of what it said" };
            let taker = rival.map(|rival| format!(", so its requests may go to {rival}")).unwrap_or_default();
            let help = "Say what it does and when to use it, in the words that requests have.".to_owned();
            (Code::TooVague, skill, format!("{skill} {fate}{taker}: {margin}"), help)
        }
    };
    let harm = harm(code, loss.fails, skill, now.source_of(edited), message, &help);
    Harm { rival: rival.map(str::to_owned), requests: loss.requests, ..harm }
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
