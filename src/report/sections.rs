//! The parts that the reports of `run` and `check` share.

use super::case::{self, Failure};
use super::document::{Document, Entry};
use super::paid;
use super::terminal::{RED, YELLOW};
use crate::diagnostic::Code;
use crate::record::{CaseRecord, Changes, Record};
use crate::score::proxy_note;
use crate::text::listed;

const DEFAULT_ROUTERS_IN_WORDS: [(&str, &str); 3] =
    [("trigger", "exact phrases"), ("bm25", "keyword search"), ("fuzzy", "search that allows typos")];

pub(super) fn rates(document: &mut Document, record: &Record) {
    let (kind, idle) = (record.library.kind, case::idle_router(record));
    let is_shown = |row: &Vec<String>| Some(&*row[0]) != idle;
    document.table(&case::RATE_TITLES, 1, record.routers.iter().map(case::rates).filter(is_shown));
    document.note("95% CI: the range in which the true accuracy probably lies.");
    document.note(kind.say("echo: cases that quote the skill's name or trigger. paraphrase: other wording."));
    document
        .note(kind.say("hit@k: the right skill is in the top k. MRR, nDCG@5: its rank, where 1 is best."));
    if record.routers.iter().any(|router| router.metrics.hit_at_1 > router.metrics.accuracy) {
        document.note(kind.say("A skill can rank first and still score too little to fire."));
    }
    let routers = (DEFAULT_ROUTERS_IN_WORDS.iter())
        .filter(|(name, _)| Some(*name) != idle && record.router(name).is_some())
        .map(|(name, words)| format!("{name}: {words}."));
    Some(Vec::from_iter(routers).join(" "))
        .filter(|line| !line.is_empty())
        .inspect(|line| document.note(line));
    if let Some((titles, rows)) = case::origins(record) {
        document.table(&titles, 1, rows.into_iter().filter(is_shown));
    }
}

/// What a reader must know in order not to misread the routers' figures.
pub(super) fn caveats(document: &mut Document, record: &Record) {
    proxy_note(&record.routers).inspect(|note| document.note(note));
    if case::has_only_echoes(record) {
        let flatters = "Every case quotes its skill's name or trigger, so these figures are too high.";
        document.note(record.library.kind.say(flatters));
    }
    case::tools_note(record).inspect(|note| document.note(note));
    case::always_on_note(record).inspect(|note| document.note(note));
}

pub(super) fn tokens(document: &mut Document, record: &Record) {
    let cost = &record.cost;
    let entries = record.library.kind.say("skills");
    if record.library.skills > 0 || cost.subagents.is_none() {
        document.heading(format!("Tokens per turn ({}, {} tokenizer)", cost.runtime, cost.tokenizer));
        document.table(
            &["strategy", "what the model reads", "tokens", &entries],
            2,
            paid::choices(cost, record.library.not_loaded_by.is_none()),
        );
        cost.notes.iter().for_each(|note| document.note(note));
    }
    // `check` has said it beside its table of agents.
    cost.subagents
        .iter()
        .filter(|_| record.check.is_none())
        .for_each(|it| document.text(paid::subagents(it)));
}

pub(super) fn misroutes(document: &mut Document, failures: &[Failure<'_>], limit: usize) {
    for failure in failures.iter().take(limit) {
        document.entry(Entry {
            titles: &["case", "outcome", "request", "what happened", "why"],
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
    let kind = record.library.kind.to_string();
    document.heading(format!("Per {kind}, under {}", record.gate.router));
    document.table(&[&kind, "cases", "recall", "precision", "stole"], 1, case::per_skill(record));
    document.note("recall: the share of its cases that it fires on. precision: the share of its firings that are right.");
    document.note("stole: the cases that it fired on and should not have.");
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

pub(super) fn changes(document: &mut Document, record: &Record, all: bool) {
    if record.changes.is_some() {
        document.heading("What changed for the agent");
        change_sentences(record, all).iter().for_each(|sentence| document.text(sentence));
    }
}

pub(super) fn change_sentences(record: &Record, all: bool) -> Vec<String> {
    let Some(changes) = &record.changes else { return Vec::new() };
    let tokens = record.check.iter().flat_map(|check| &check.agents).filter_map(|agent| {
        let (before, now) = (*changes.tokens_before.get(&agent.name)?, agent.tokens_per_turn);
        (before != now).then(|| format!("{} {}", agent.name, paid::token_change(before, now)))
    });
    let tokens = tokens.collect::<Vec<_>>().join(", ");
    let tokens = (!tokens.is_empty()).then(|| format!("Tokens per turn: {tokens}."));
    [changed_skills(record, changes, all)].into_iter().chain(tokens).collect()
}

fn changed_skills(record: &Record, changes: &Changes, all: bool) -> String {
    let Changes { since, added, edited, renamed, deleted, tokens_before, .. } = changes;
    // The skills of a marketplace that cannot be read are not found, though their files are still there.
    let is_unread =
        record.diagnostics.iter().any(|found| found.is_error() && found.code == Code::UnloadablePlugin);
    let gone = if is_unread { "lost" } else { "deleted" };
    // One agent puts a plugin's name before a skill's, and another does not.
    let is_other_agent = !tokens_before.is_empty() && !tokens_before.contains_key(&record.cost.runtime);
    let renamed = renamed
        .iter()
        .filter(|[old, new]| !is_other_agent || old.rsplit(':').next() != new.rsplit(':').next());
    let renamed: Vec<_> = renamed.map(|[old, new]| format!("{old} to {new}")).collect();
    let kinds = [("added", added), ("edited", edited), ("renamed", &renamed), (gone, deleted)];
    let kinds: Vec<_> = (kinds.into_iter().filter(|(_, skills)| !skills.is_empty()))
        .map(|(verb, skills)| match all {
            true => format!("{verb} {}", skills.join(", ")),
            false => format!("{verb} {}", listed(skills.iter().cloned(), skills.len())),
        })
        .collect();
    match (kinds.is_empty(), tokens_before.is_empty()) {
        (true, true) => format!("Compared with {since}."),
        (true, _) => format!("Since {since}: no description changed."),
        (false, _) => format!("Since {since}: {}.", kinds.join("; ")),
    }
}
