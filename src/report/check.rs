//! The report of `check`: one screen, from what the agents load to the next step.

use super::cells::row;
use super::document::{Document, Medium};
use super::{Detail, MARKDOWN_ROWS, answers, case, sections};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::privacy::Masked;
use crate::record::{AgentView, Check, Evidence, LookAlike, Record};
use crate::text::{count, thousands};

/// A terminal's report fits this many lines, unless `--all` or `--per-skill` asks for more.
const SCREEN: usize = 60;

pub(super) fn render(record: &Masked<Record>, check: &Check, detail: Detail, medium: Medium) -> String {
    let with = |limit, few| document(record, check, detail, medium, limit, few);
    let fits = |text: &String| detail.per_skill || text.lines().count() <= SCREEN;
    match medium {
        _ if detail.all => with(usize::MAX, usize::MAX),
        Medium::Markdown => with(MARKDOWN_ROWS, MARKDOWN_ROWS),
        Medium::Terminal(_) => {
            (2..=12).rev().map(|limit| with(limit, limit.min(3))).find(fits).unwrap_or_else(|| with(1, 1))
        }
    }
}

/// The report with at most `limit` findings, and `few` entries of each other list.
fn document(
    record: &Masked<Record>,
    check: &Check,
    detail: Detail,
    medium: Medium,
    limit: usize,
    few: usize,
) -> String {
    let (mut document, gate) = (Document::new(record, medium), &record.gate);
    document.heading(format!("{} {}", answer(record), headline(record, check)));
    answers::write(&mut document, record, if detail.per_skill { usize::MAX } else { few });
    document.gap();
    if record.library.skills > 0 || record.cost.subagents.is_none() {
        document.table(&AGENT_TITLES, 1, check.agents.iter().map(agent_row));
        let has_budget =
            !record.library.kind.is_tool() && check.agents.iter().any(|agent| agent.budget.is_some());
        let built_in = if has_budget { " Built-in skills use the budget too." } else { "" };
        document.note(format!("listed: in the manifest, sent on every turn.{built_in}"));
    }
    coverage(record.library.skills, &check.agents).inspect(|sentence| document.text(sentence));
    check
        .agents
        .iter()
        .flat_map(|agent| agent.remarks.iter().chain(&agent.notice))
        .for_each(|notice| document.text(notice));
    record.cost.subagents.iter().for_each(|subagents| document.text(super::paid::subagents(subagents)));
    would_drop(check).inspect(|sentence| document.text(sentence));
    check.uncounted.iter().for_each(|sentence| document.text(sentence));
    if record.library.kind.is_tool()
        || gate.evidence.iter().any(|evidence| matches!(evidence, Evidence::Tokens))
    {
        sections::tokens(&mut document, record);
    }
    sections::changes(&mut document, record);

    let findings = in_turns(&record.diagnostics);
    let mut shown: Vec<_> = findings.iter().take(limit).collect();
    shown.sort_by_key(|finding| (finding.severity, &finding.code));
    document.gap();
    shown.iter().for_each(|finding| document.diagnostic(finding));
    document.more(0, findings.len(), limit);

    if !check.look_alikes.is_empty() {
        document.heading("Hard to tell apart");
        document.list(check.look_alikes.iter().map(look_alike), few);
    }
    if !record.cases.is_empty() {
        document.heading(format!("{}, replayed on {}", count(record.cases.len(), "case"), check.routed_on));
        replay(&mut document, record, check, detail, few);
    }
    document.conclusion(gate.passed);
    document.verdict(gate.passed, verdict(record));
    gate.advice.iter().for_each(|advice| document.note(advice));
    let is_unjudged = |found: &&Diagnostic| {
        gate.passed
            && record.changes.is_some()
            && found.code == Code::UnlistedSkill
            && found.severity == Severity::Warning
    };
    document
        .next(record.diagnostics.iter().rfind(is_unjudged).map_or(step(record), |found| found.help.as_str()));
    document.finish()
}

/// The most severe first. Within a severity each kind gets a turn, so that one kind cannot fill the screen.
fn in_turns(diagnostics: &[Diagnostic]) -> Vec<&Diagnostic> {
    let mut seen = foldhash::HashMap::<&str, usize>::default();
    let mut turns: Vec<_> = diagnostics
        .iter()
        .map(|found| (*seen.entry(&found.code).and_modify(|turn| *turn += 1).or_default(), found))
        .collect();
    turns.sort_by_key(|(turn, found)| (found.severity, *turn));
    turns.into_iter().map(|(_, found)| found).collect()
}

fn replay(document: &mut Document, record: &Record, check: &Check, detail: Detail, few: usize) {
    let router = &record.gate.router;
    // With no trigger in the routed text, that router's row would measure nothing.
    let idle = Some("trigger").filter(|name| *router != **name && !check.routed_on.contains("triggers"));
    sections::rates(document, record, idle);
    sections::caveats(document, record);
    for pair in record.router(router).into_iter().flat_map(|router| &router.metrics.confusions).take(few) {
        let cases = count(pair.cases, "case");
        document.item(format!("{} loses {cases} to {} under {router}", pair.expected, pair.fired));
    }
    case::baseline_summary(record).inspect(|summary| document.text(format!("Cases since then: {summary}")));
    let mut failures = case::failures(record);
    failures.retain(|failure| detail.all || failure.case.blocking);
    sections::misroutes(document, &failures, few);
    sections::errors_of_other_routers(document, record, few);
    if detail.per_skill {
        sections::per_skill(document, record);
    }
}

/// What was found, up to the skills that it was found in.
fn answer(record: &Record) -> String {
    let [errors, warnings] = [Severity::Error, Severity::Warning]
        .map(|severity| record.diagnostics.iter().filter(|found| found.severity == severity).count());
    match (errors, warnings) {
        (0, _) if !record.gate.passed => "The gate fails on".to_owned(),
        (0, 0) => "No errors in".to_owned(),
        (0, _) => format!("{} in", count(warnings, "warning")),
        (_, 0) => format!("{} in", count(errors, "error")),
        _ => format!("{} and {} in", count(errors, "error"), count(warnings, "warning")),
    }
}

/// "31 skills, for claude-code (.claude-plugin)".
pub(super) fn headline(record: &Record, check: &Check) -> String {
    let skills = super::cells::entries_of(record);
    if record.library.kind.is_tool() {
        return format!("{skills} in {}", record.library.path);
    }
    let known =
        check.agents.iter().filter_map(|agent| Some(format!("{} ({})", agent.name, agent.because.as_ref()?)));
    match known.collect::<Vec<_>>().as_slice() {
        [] => format!("{skills}, as if installed in each agent (--runtime names yours)"),
        [only] => format!("{skills}, for {only}"),
        [others @ .., last] => format!("{skills}, for {} and {last}", others.join(", ")),
    }
}

pub(super) const AGENT_TITLES: [&str; 6] =
    ["agent", "listed", "name only", "shortened", "tokens/turn", "budget used"];

pub(super) fn agent_row(agent: &AgentView) -> Vec<String> {
    let used =
        agent.budget.as_ref().map_or(if agent.listed == 0 { "-" } else { "no limit" }.to_owned(), |budget| {
            // Rounded up, so that a manifest over its budget never shows as 100%.
            let share = thousands((100 * budget.needed).div_ceil(budget.limit.max(1)));
            format!("{share}% of {} {}", thousands(budget.limit), budget.unit.replace("characters", "chars"))
        });
    let listed = format!("{}/{}", thousands(agent.listed), thousands(agent.skills));
    let figures = [agent.without_description, agent.shortened, agent.tokens_per_turn].map(thousands);
    row(&agent.name, [listed].into_iter().chain(figures).chain([used]))
}

/// Relates the library's count of skills to each agent's, unless every agent lists just those.
pub(super) fn coverage(skills: usize, agents: &[AgentView]) -> Option<String> {
    let clause = |agent: &AgentView| {
        let found = match agent.skills.cmp(&skills) {
            _ if agent.skills == 0 => {
                return format!("{} finds none in the places where it looks", agent.name);
            }
            std::cmp::Ordering::Less => format!("{} in the places where it looks", thousands(agent.skills)),
            std::cmp::Ordering::Equal => "all".to_owned(),
            std::cmp::Ordering::Greater => {
                format!("{}, with copies or files that only it loads,", thousands(agent.skills))
            }
        };
        match agent.skills.saturating_sub(agent.listed) {
            0 => format!("{} finds {found} and lists them", agent.name),
            left_out if agent.skills == skills => {
                format!(
                    "{} lists {} and leaves out {}",
                    agent.name,
                    thousands(agent.listed),
                    thousands(left_out)
                )
            }
            left_out => format!("{} finds {found} and leaves out {}", agent.name, thousands(left_out)),
        }
    };
    let differs = agents.iter().any(|agent| agent.skills != skills || agent.listed != skills);
    let clauses: Vec<_> = agents.iter().map(clause).collect();
    differs.then(|| format!("The library has {}: {}.", count(skills, "skill"), clauses.join("; ")))
}

pub(super) fn would_drop(check: &Check) -> Option<String> {
    let sentence = |(agent, skills): (&String, &usize)| match (skills, check.first_dropped.get(agent)) {
        (1, Some(only)) => format!("If installed in {agent}, 1 skill would be dropped: {only}."),
        (_, first) => format!(
            "If installed in {agent}, {} would be dropped{}.",
            count(*skills, "skill"),
            first.map(|first| format!(", such as {first}")).unwrap_or_default()
        ),
    };
    Some(check.would_drop.iter().map(sentence).collect::<Vec<_>>().join(" ")).filter(|all| !all.is_empty())
}

fn look_alike(pair: &LookAlike) -> String {
    let [first, second] = &pair.skills;
    match pair.shared.as_slice() {
        [] => format!("{first} and {second}"),
        shared => format!("{first} and {second}: both say {}", shared.join(", ")),
    }
}

pub(super) fn next_step(record: &Record) -> String {
    format!("Next: {}", step(record))
}

pub(super) fn step(record: &Record) -> &'static str {
    let fails = record.results(&record.gate.router).any(|(_, result)| !result.outcome.passed());
    let has_errors = record.diagnostics.iter().any(Diagnostic::is_error);
    let is_limit = |evidence: &Evidence| {
        !matches!(evidence, Evidence::BrokenCases | Evidence::NewFailures | Evidence::RouterErrors { .. })
    };
    match (record.cases.is_empty(), fails) {
        _ if !has_errors && record.gate.evidence.iter().any(is_limit) => {
            "meet the limit that failed, or change it under [gate] in routeval.toml."
        }
        _ if record.diagnostics.iter().any(|found| found.is_error() && found.code == Code::Privacy) => {
            "replace the real names and secrets with `routeval scrub --fix`. No baseline lets them through."
        }
        _ if !record.gate.passed && record.changes.is_some() => {
            "fix the errors, or accept them with `routeval accept`."
        }
        _ if !record.gate.passed => "fix the errors, as each one says.",
        _ if record.diagnostics.iter().any(|found| found.severity == Severity::Warning) => {
            "fix the warnings, as each one says."
        }
        (true, _) if record.library.skills == 0 => {
            "write a first case with `routeval add \"REQUEST\" --expect agent:NAME`."
        }
        (true, _) if record.library.kind.is_tool() => {
            "write a first case with `routeval add \"REQUEST\" PATH --expect TOOL`."
        }
        (false, false) if record.library.kind.is_tool() => {
            "`routeval check PATH --since origin/main` tests a pull request."
        }
        (true, _) => "write a case with `routeval add`, or find some with `routeval mine`.",
        (false, true) => "run this again with --all to list every failing case.",
        (false, false) => "`routeval init --ci github` runs this on every pull request.",
    }
}

/// What follows PASS or FAIL.
fn verdict(record: &Record) -> String {
    let warnings = record.diagnostics.iter().filter(|found| found.severity == Severity::Warning).count();
    match record.gate.passed {
        true => format!("no errors, {} ({})", count(warnings, "warning"), record.gate.rules.join("; ")),
        false => record.gate.reasons.join("; "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agents_count_is_related_to_the_librarys() {
        let cases = [
            (5, 5, None),
            (0, 0, Some("finds none in the places where it looks")),
            (5, 3, Some("lists 3 and leaves out 2")),
            (4, 4, Some("finds 4 in the places where it looks and lists them")),
            (10, 7, Some("finds 10, with copies or files that only it loads, and leaves out 3")),
        ];
        for (skills, listed, clause) in cases {
            let agent = AgentView { name: "codex".to_owned(), skills, listed, ..AgentView::default() };
            let sentence = clause.map(|clause| format!("The library has 5 skills: codex {clause}."));
            assert_eq!(coverage(5, &[agent]), sentence);
        }
    }
}
