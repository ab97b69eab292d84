//! The parts that the reports of `run` and `check` share.

use super::case::{self, Failure};
use super::document::{Document, Entry};
use super::paid;
use super::terminal::{RED, YELLOW};
use crate::record::{CaseRecord, Changes, Record};
use crate::score::proxy_note;
use crate::text::listed;

/// `without` names a router to leave out.
pub(super) fn rates(document: &mut Document, record: &Record, without: Option<&str>) {
    let is_shown = |row: &Vec<String>| Some(&*row[0]) != without;
    document.table(&case::RATE_TITLES, 1, record.routers.iter().map(case::rates).filter(is_shown));
    if let Some((titles, rows)) = case::origins(record) {
        document.table(&titles, 1, rows.into_iter().filter(is_shown));
    }
}

/// What a reader must know in order not to misread the routers' figures.
pub(super) fn caveats(document: &mut Document, record: &Record) {
    proxy_note(&record.routers).inspect(|note| document.note(note));
    case::always_on_note(record).inspect(|note| document.text(note));
}

pub(super) fn tokens(document: &mut Document, record: &Record) {
    let cost = &record.cost;
    let title = format!("per turn ({}, {})", cost.runtime, cost.tokenizer);
    document.table(&[&title, "tokens", "skills", "per skill"], 1, cost.strategies.iter().map(paid::row));
    paid::note(cost).iter().chain(&cost.notes).for_each(|note| document.note(note));
}

pub(super) fn misroutes(document: &mut Document, failures: &[Failure<'_>], limit: usize) {
    for failure in failures.iter().take(limit) {
        document.entry(Entry {
            titles: &["case", "outcome", "intent", "what happened", "why"],
            place: case::place(failure.case),
            style: if failure.case.blocking { RED } else { YELLOW },
            label: failure.label(),
            lines: vec![case::quoted_intent(failure.case), failure.verdict()],
            remarks: failure.reasons().collect(),
        });
    }
    document.more(0, failures.len(), limit);
}

pub(super) fn per_skill(document: &mut Document, record: &Record) {
    document.heading(format!("Per skill, under {}", record.gate.router));
    document.table(&["skill", "cases", "recall", "precision", "stole"], 1, case::per_skill(record));
}

/// An error under any router can fail the gate, so its cause must show.
pub(super) fn errors_of_other_routers(document: &mut Document, record: &Record, limit: usize) {
    let gated_error = |case: &CaseRecord| case.results.get(&record.gate.router)?.error.clone();
    for router in record.routers.iter().filter(|router| *router.name != *record.gate.router) {
        let errors: Vec<_> = (record.results(&router.name))
            .filter(|(case, result)| result.error != gated_error(case))
            .filter_map(|(case, result)| {
                Some(format!("error {} {}", case::place(case), result.error.as_ref()?))
            })
            .collect();
        if !errors.is_empty() {
            document.heading(format!("Errors under {}", router.name));
            document.list(errors, limit);
        }
    }
}

pub(super) fn changes(document: &mut Document, record: &Record) {
    if record.changes.is_some() {
        document.heading("What changed for the agent");
        change_sentences(record).iter().for_each(|sentence| document.text(sentence));
    }
}

pub(super) fn change_sentences(record: &Record) -> Vec<String> {
    let Some(changes) = &record.changes else { return Vec::new() };
    let tokens = record.check.iter().flat_map(|check| &check.agents).filter_map(|agent| {
        let (before, now) = (*changes.tokens_before.get(&agent.name)?, agent.tokens_per_turn);
        (before != now).then(|| format!("{} {}", agent.name, paid::token_change(before, now)))
    });
    let tokens = tokens.collect::<Vec<_>>().join(", ");
    let tokens = (!tokens.is_empty()).then(|| format!("Tokens a turn: {tokens}."));
    [changed_skills(changes)].into_iter().chain(tokens).collect()
}

fn changed_skills(Changes { since, added, edited, renamed, deleted, tokens_before, .. }: &Changes) -> String {
    let renamed: Vec<_> = renamed.iter().map(|[old, new]| format!("{old} to {new}")).collect();
    let kinds = [("added", added), ("edited", edited), ("renamed", &renamed), ("deleted", deleted)];
    let kinds: Vec<_> = (kinds.into_iter().filter(|(_, skills)| !skills.is_empty()))
        .map(|(verb, skills)| format!("{verb} {}", listed(skills.iter().cloned(), skills.len())))
        .collect();
    match (kinds.is_empty(), tokens_before.is_empty()) {
        (_, true) => format!("Compared with {since}."),
        (true, _) => format!("Since {since}: no description changed."),
        (false, _) => format!("Since {since}: {}.", kinds.join("; ")),
    }
}
