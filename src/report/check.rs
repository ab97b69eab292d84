//! The report of `check`: one screen, from what the agents load to the next step.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use super::cells::row;
use super::document::{Document, Medium};
use super::{Detail, MARKDOWN_ROWS, answers, case, sections};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::file;
use crate::gate::baseline;
use crate::privacy::Masked;
use crate::record::{AgentView, Check, Evidence, LookAlike, Record};
use crate::text::{count, listed, thousands};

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
    // A terminal shows the end of a report, so there the errors stand beside the verdict.
    let has_errors_last = matches!(medium, Medium::Terminal(_));
    let (mut document, gate) = (Document::new(record, medium), &record.gate);
    document.heading(format!("{} {}", answer(record), super::cells::entries_of(record)));
    document.text(subject(record, check));
    answers::write(&mut document, record, if detail.per_skill { usize::MAX } else { few });
    // What tools cost depends on how they are listed, which the table of tokens shows.
    if !record.library.kind.is_tool() && (record.library.skills > 0 || record.cost.subagents.is_none()) {
        document.table(&AGENT_TITLES, 1, agent_rows(check));
        legend(check).for_each(|line| document.note(line));
        coverage(record, &check.agents, detail.all).iter().for_each(|sentence| document.text(sentence));
    }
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
    sections::changes(&mut document, record, detail.all);

    let findings = in_turns(&record.diagnostics);
    let mut shown: Vec<_> = findings.iter().take(limit).collect();
    shown.sort_by_key(|finding| (finding.severity, &finding.code));
    let last: Vec<_> = shown.extract_if(.., |finding| has_errors_last && finding.is_error()).collect();
    document.gap();
    shown.iter().for_each(|finding| document.finding(finding, detail.all));
    document.more(0, findings.len(), limit);

    let look_alikes: Vec<_> = check.look_alikes.iter().filter(|pair| !is_a_finding(pair, record)).collect();
    if !look_alikes.is_empty() {
        document.heading("Hard to tell apart (advice only)");
        document.list(look_alikes.into_iter().map(look_alike), few);
    }
    if !record.cases.is_empty() {
        document.heading(format!("{}, replayed on {}", count(record.cases.len(), "case"), check.routed_on));
        replay(&mut document, record, detail, few);
    }
    if !last.is_empty() {
        document.gap();
        last.iter().for_each(|finding| document.finding(finding, detail.all));
    }
    document.conclusion(gate.passed);
    document.verdict(gate.passed, case::verdict(record));
    if gate.passed && record.changes.is_none() {
        document.note("Edits were not judged. To compare with a branch, add --since origin/main.");
    }
    gate.advice.iter().for_each(|advice| document.note(advice));
    let is_unjudged = |found: &&Diagnostic| {
        gate.passed
            && record.changes.is_some()
            && found.code == Code::UnlistedSkill
            && found.severity == Severity::Warning
    };
    document
        .next(record.diagnostics.iter().rfind(is_unjudged).map_or(step(record), |found| found.help.clone()));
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

/// The revision that the cases were compared with, unless that was a stored baseline.
fn revision_of_cases(record: &Record) -> Option<&str> {
    let changes = record.changes.as_ref().filter(|changes| !changes.has_newer_baseline)?;
    Some(&*changes.since).filter(|since| !since.ends_with(baseline::FILE_NAME))
}

fn replay(document: &mut Document, record: &Record, detail: Detail, few: usize) {
    let router = &record.gate.router;
    sections::rates(document, record);
    sections::caveats(document, record);
    for pair in record.router(router).into_iter().flat_map(|router| &router.metrics.confusions).take(few) {
        let cases = count(pair.cases, "case");
        document.text(format!("Under {router}, {} loses {cases} to {}.", pair.expected, pair.fired));
    }
    let since = revision_of_cases(record).unwrap_or("the baseline");
    case::baseline_summary(record)
        .inspect(|summary| document.text(format!("Cases since {since}: {summary}")));
    let mut failures = case::failures(record);
    let broken: foldhash::HashSet<_> =
        record.baseline.iter().flat_map(|cases| &cases.broken).map(|it| &it.id).collect();
    failures.retain(|failure| detail.all || failure.case.blocking || broken.contains(&failure.case.id));
    if !failures.is_empty() {
        document.heading(format!("Misroutes under {router}"));
    }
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
    match errors {
        0 if !record.gate.passed => "The gate fails on".to_owned(),
        _ => format!("{} in", super::cells::findings(errors, warnings, 0)),
    }
}

/// Whom the library was checked for, and why.
pub(super) fn subject(record: &Record, check: &Check) -> String {
    if record.library.kind.is_tool() {
        return format!("Checked the MCP tools in {}.", record.library.path);
    }
    let known =
        check.agents.iter().filter_map(|agent| Some(format!("{} ({})", agent.name, agent.because.as_ref()?)));
    match known.collect::<Vec<_>>().as_slice() {
        [] => "No agent was detected, so the table shows the usual ones. --runtime names yours.".to_owned(),
        [only] => format!("Checked for {only}."),
        [others @ .., last] => format!("Checked for {} and {last}.", others.join(", ")),
    }
}

/// What goes under the table of agents.
pub(super) fn legend(check: &Check) -> impl Iterator<Item = &'static str> {
    let budget = "budget used: also counts the agent's built-in skills, which tokens/turn omits.";
    let has_budget = check.agents.iter().chain(&check.if_installed).any(|agent| agent.budget.is_some());
    ["listed: in the manifest, the list of skills that the model reads on every turn."]
        .into_iter()
        .chain(has_budget.then_some(budget))
}

pub(super) const AGENT_TITLES: [&str; 6] =
    ["agent", "listed", "name only", "shortened", "tokens/turn", "budget used"];

pub(super) fn agent_rows(check: &Check) -> impl Iterator<Item = Vec<String>> {
    let if_installed = check
        .if_installed
        .iter()
        .map(|agent| agent_row(&AgentView { name: "if installed".to_owned(), ..agent.clone() }));
    let mut rows = check.agents.iter().map(agent_row);
    rows.next().into_iter().chain(if_installed).chain(rows)
}

fn agent_row(agent: &AgentView) -> Vec<String> {
    let used = agent.budget.as_ref().map_or(
        if agent.listed == 0 { "-" } else { "no total limit" }.to_owned(),
        |budget| {
            let share = crate::text::percent_used(budget.needed, budget.limit);
            // Codex takes 4 bytes for a token, and the column beside this one has real tokens.
            match &*budget.unit {
                "tokens" => format!("{share} of {} bytes", thousands(4 * budget.limit)),
                unit => {
                    format!("{share} of {} {}", thousands(budget.limit), unit.replace("characters", "chars"))
                }
            }
        },
    );
    let listed = format!(
        "{}/{}",
        thousands(agent.listed),
        thousands(agent.skills.max(agent.listed + agent.left_out.len()))
    );
    let figures = [agent.without_description, agent.shortened, agent.tokens_per_turn].map(thousands);
    row(&agent.name, [listed].into_iter().chain(figures).chain([used]))
}

/// Names the skills that each agent leaves out, or says that there are none. `all` names every one.
pub(super) fn coverage(record: &Record, agents: &[AgentView], all: bool) -> Vec<String> {
    let (skills, mut sentences) = (record.library.skills, Vec::new());
    for alike in
        agents.chunk_by(|a, b| a.left_out == b.left_out).filter(|alike| !alike[0].left_out.is_empty())
    {
        let (who, left_out) =
            (listed(alike.iter().map(|agent| agent.name.clone()), alike.len()), &alike[0].left_out);
        let names = if all {
            left_out.join(", ")
        } else {
            listed(left_out.iter().map(ToString::to_string), left_out.len())
        };
        let hint = if names.ends_with(" more") { " (--all names them)" } else { "" };
        sentences.push(format!("Left out by {who} ({}): {names}{hint}.", thousands(left_out.len())));
    }
    let lists_all = |agent: &AgentView| agent.listed == agent.skills && agent.listed > 0;
    let is_shadowed =
        |found: &Diagnostic| found.code == Code::ShadowedSkill && found.message.starts_with("not loaded");
    if record.diagnostics.iter().any(is_shadowed) {
        sentences.push(
            "The table omits the skills that another of the same name hides. See `shadowed-skill` below."
                .to_owned(),
        );
    }
    if sentences.is_empty()
        && agents.iter().all(lists_all)
        && !record.diagnostics.iter().any(is_unread_folder)
    {
        sentences.push("No skill is left out.".to_owned());
    }
    sentences.extend(agents.iter().filter(|agent| agent.skills > skills).map(|agent| {
        format!(
            "{} finds {}, counting copies and files that only it loads.",
            agent.name,
            count(agent.skills, "skill")
        )
    }));
    sentences
}

fn is_unread_folder(found: &Diagnostic) -> bool {
    found.code == Code::NotSearched || found.code == Code::UnsupportedSkillsFolder
}

pub(super) fn would_drop(check: &Check) -> Option<String> {
    let mut agents = BTreeMap::<_, Vec<String>>::new();
    for (agent, skills) in &check.would_drop {
        agents.entry((Reverse(*skills), check.first_dropped.get(agent))).or_default().push(agent.clone());
    }
    let sentences = agents.into_iter().map(|((Reverse(skills), first), agents)| {
        let such_as = if skills == 1 { ":" } else { ", such as" };
        let first = first.map(|first| format!("{such_as} {first}")).unwrap_or_default();
        format!(
            "If installed in {}, {} would be dropped{first}.",
            agents.join(" or "),
            count(skills, "skill")
        )
    });
    Some(sentences.collect::<Vec<_>>().join(" ")).filter(|all| !all.is_empty())
}

/// Whether an error or a warning is about this pair already.
fn is_a_finding(pair: &LookAlike, record: &Record) -> bool {
    let mut harms = record
        .changes
        .iter()
        .flat_map(|changes| &changes.harms)
        .filter(|harm| harm.diagnostic.code == Code::LostGround);
    let mut alike = record.diagnostics.iter().filter(|found| found.code == Code::SimilarDescriptions);
    alike.any(|found| pair.skills.iter().all(|skill| found.about.contains(skill)))
        || harms.any(|harm| {
            pair.skills
                .iter()
                .all(|skill| harm.skills.iter().chain(&harm.rival).any(|name| **name == **skill))
        })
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

pub(super) fn step(record: &Record) -> String {
    let fails = record.results(&record.gate.router).any(|(_, result)| !result.outcome.passed());
    // `--new` goes by a stored baseline, and not by a revision.
    let is_of_baseline = revision_of_cases(record).is_none();
    let mut changed = record.baseline.iter().flat_map(|cases| cases.broken.iter().chain(&cases.new));
    let fails_newly =
        is_of_baseline && !record.library.kind.is_tool() && changed.any(|case| !case.outcome.passed());
    let has_errors = record.diagnostics.iter().any(Diagnostic::is_error);
    let is_limit = |evidence: &Evidence| {
        !matches!(evidence, Evidence::BrokenCases | Evidence::NewFailures | Evidence::RouterErrors { .. })
    };
    let warnings: Vec<_> =
        record.diagnostics.iter().filter(|found| found.severity == Severity::Warning).collect();
    let is_one_unread_folder = warnings.iter().all(|found| {
        let place = &*found.source.file;
        // A dot folder is another agent's.
        let is_plain =
            !place.ends_with(".md") && !place.split('/').any(|part| part != ".." && part.starts_with('.'));
        is_unread_folder(found) && is_plain && found.source == warnings[0].source
    });
    let step = match record.gate.passed {
        _ if !has_errors && record.gate.evidence.iter().any(is_limit) => {
            "meet the limit that failed, or change it under [gate] in routeval.toml."
        }
        _ if record.diagnostics.iter().any(|found| found.is_error() && found.code == Code::Privacy) => {
            "replace the real names and secrets with `routeval scrub --fix`. No baseline lets them through."
        }
        false if !has_errors && record.changes.is_some() => {
            return format!("{} {}", case::repair(record), case::TO_ACCEPT);
        }
        false if record.changes.is_some() => return format!("fix the errors. {}", case::TO_ACCEPT),
        false => "fix the errors, as each one says.",
        // Moving them is no fix for a library that others install.
        true if !warnings.is_empty() && is_one_unread_folder => {
            let folder = file::shell_word(Path::new(&*warnings[0].source.file));
            return format!("if these skills are for others to install, run `routeval check {folder}`.");
        }
        true if fails_newly => "`routeval suggest --new` says what to reword for the cases that newly fail.",
        true if record.baseline.iter().any(|cases| !cases.broken.is_empty()) => {
            "`routeval explain \"REQUEST\"` shows why a case broke."
        }
        true if !warnings.is_empty() => "fix the warnings, as each one says. They do not fail the gate.",
        true if fails => "run this again with --all to list every failing case.",
        true if record.cases.is_empty() || case::has_only_echoes(record) => {
            return case::add_a_case(record.library.kind, record.library.skills);
        }
        true if record.library.kind.is_tool() => "`routeval check --since origin/main` tests a pull request.",
        true => {
            "check each pull request with `routeval init --ci github --git URL`, where URL is routeval's repository."
        }
    };
    step.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_an_agent_leaves_out_is_named() {
        let cases = [
            (5, "", false, "No skill is left out."),
            (5, "a b", false, "Left out by codex and pi (2): a and b."),
            (5, "a b c d", false, "Left out by codex and pi (4): a, b, c and 1 more (--all names them)."),
            (5, "a b c d", true, "Left out by codex and pi (4): a, b, c, d."),
            (10, "", false, "pi finds 10 skills, counting copies and files that only it loads."),
        ];
        for (skills, left_out, all, last) in cases {
            let left_out: Vec<_> = left_out.split_whitespace().map(Into::into).collect();
            let view =
                AgentView { skills, listed: skills - left_out.len(), left_out, ..AgentView::default() };
            let agents = ["codex", "pi"].map(|name| AgentView { name: name.to_owned(), ..view.clone() });
            let mut record = Record::default();
            record.library.skills = 5;
            assert_eq!(coverage(&record, &agents, all).last().unwrap(), last);
        }
    }
}
