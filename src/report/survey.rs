//! What `check` found, in words that are the same in every format.

use crate::diagnostic::Severity;
use crate::record::{AgentView, Check, LookAlike, Record};
use crate::text::{count, listed, thousands};

/// "31 skills, for claude-code (.claude-plugin)".
pub(super) fn headline(record: &Record, check: &Check) -> String {
    let skills = count(record.library.skills, "skill");
    let known =
        check.agents.iter().filter_map(|agent| Some(format!("{} ({})", agent.name, agent.because.as_ref()?)));
    match known.collect::<Vec<_>>().join(" and ") {
        agents if agents.is_empty() => {
            format!(
                "{skills}, for no one agent: shown as if installed in each of these (--runtime names yours)"
            )
        }
        agents => format!("{skills}, for {agents}"),
    }
}

pub(super) const AGENT_TITLES: [&str; 6] =
    ["agent", "listed", "name only", "cut", "tokens/turn", "budget left"];

pub(super) fn agent_row(agent: &AgentView) -> Vec<String> {
    let left = agent.budget.as_ref().map_or("no limit".to_owned(), |budget| {
        let sign = if budget.needed > budget.limit { "-" } else { "" };
        let (left, unit) =
            (thousands(budget.limit.abs_diff(budget.needed)), budget.unit.replace("characters", "chars"));
        format!("{sign}{left} of {} {unit}", thousands(budget.limit))
    });
    let listed = format!("{}/{}", thousands(agent.listed), thousands(agent.skills));
    let figures = [agent.without_description, agent.shortened, agent.tokens_per_turn].map(thousands);
    [agent.name.clone(), listed].into_iter().chain(figures).chain([left]).collect()
}

pub(super) fn notices(check: &Check) -> impl Iterator<Item = String> {
    check.agents.iter().filter_map(|agent| agent.notice.clone())
}

/// What changed for the agent, a sentence each.
pub(super) fn changes(record: &Record, check: &Check) -> impl Iterator<Item = String> {
    let sentences = record.changes.iter().flat_map(|changes| {
        let renamed: Vec<_> = changes.renamed.iter().map(|[old, new]| format!("{old} to {new}")).collect();
        let kinds = [
            ("added", &changes.added),
            ("edited", &changes.edited),
            ("renamed", &renamed),
            ("deleted", &changes.deleted),
        ];
        let kinds = kinds.into_iter().filter(|(_, skills)| !skills.is_empty());
        let kinds: Vec<_> = kinds
            .map(|(verb, skills)| format!("{verb} {}", listed(skills.iter().cloned(), skills.len())))
            .collect();
        let tokens = check.agents.iter().filter_map(|agent| {
            let before =
                *changes.tokens_before.get(&agent.name).filter(|before| **before != agent.tokens_per_turn)?;
            Some(format!("{} {}", agent.name, super::case::token_change(before, agent.tokens_per_turn)))
        });
        let tokens = tokens.collect::<Vec<_>>().join(", ");
        let skills = match (kinds.is_empty(), changes.tokens_before.is_empty()) {
            (_, true) => format!("Compared with {}.", changes.since),
            (true, _) => format!("Since {}: no description changed.", changes.since),
            (false, _) => format!("Since {}: {}.", changes.since, kinds.join("; ")),
        };
        [skills].into_iter().chain((!tokens.is_empty()).then(|| format!("Tokens a turn: {tokens}.")))
    });
    sentences.collect::<Vec<_>>().into_iter()
}

pub(super) fn look_alike(pair: &LookAlike) -> String {
    let [first, second] = &pair.skills;
    match pair.shared.as_slice() {
        [] => format!("{first} and {second}"),
        shared => format!("{first} and {second}: both say {}", shared.join(", ")),
    }
}

pub(super) fn replay_title(record: &Record, check: &Check) -> String {
    format!("{}, replayed on {}", count(record.cases.len(), "case"), check.routed_on)
}

pub(super) fn next_step(record: &Record) -> String {
    let fails = record.results(&record.gate.router).any(|(_, result)| !result.outcome.passed());
    let step = match (record.cases.is_empty(), fails) {
        _ if !record.gate.passed && record.changes.is_some() => {
            "fix the errors, or take them in with `routeval accept`."
        }
        _ if !record.gate.passed => "fix the errors, as each one says.",
        (true, _) => {
            "there are no cases yet. `routeval mine` finds them in your transcripts, `routeval generate` has a model \
             write them, and `routeval add \"REQUEST\" --expect SKILL` takes your own."
        }
        (false, true) => "--all lists the misses, and `routeval explain \"REQUEST\"` shows why one happens.",
        (false, false) => "`routeval init --ci github` runs this on every pull request.",
    };
    format!("Next: {step}")
}

/// What follows PASS or FAIL.
pub(super) fn verdict(record: &Record) -> String {
    let warnings = record.diagnostics.iter().filter(|found| found.severity == Severity::Warning).count();
    match record.gate.passed {
        true => format!("no errors, {} ({})", count(warnings, "warning"), record.gate.rules.join("; ")),
        false => record.gate.reasons.join("; "),
    }
}
