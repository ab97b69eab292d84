//! Each skill's use beside its cost.

use std::collections::BTreeMap;

use super::document::Document;
use super::terminal::{BOLD, Terminal};
use crate::app::usage::{Report, Row};
use crate::catalog::Kind;
use crate::privacy::Masked;
use crate::text::{count, listed, thousands};

/// How many skills of a table are shown without `--all`.
const FEW: usize = 15;

/// In fewer requests, even a skill that one request in thirty needs may well not come up.
const ENOUGH_REQUESTS: usize = 100;

/// `again` holds the flags that make the next command read the same skills and transcripts.
pub(crate) fn table(report: &Masked<Report>, all: bool, again: &str, terminal: Terminal) -> String {
    let (mut page, few) = (Document::new(report, terminal), if all { usize::MAX } else { FEW });
    let (used, idle): (Vec<&Row>, Vec<&Row>) = report.skills.iter().partition(|row| row.loads > 0);
    let (copies, idle): (Vec<&Row>, Vec<&Row>) = idle.into_iter().partition(|row| row.copy_of.is_some());
    let (new, unused): (Vec<&Row>, Vec<&Row>) = idle.into_iter().partition(|row| row.new);
    let wasted: usize = unused.iter().map(|row| row.tokens).sum();
    let (requests, is_enough) = (count(report.requests, "request"), report.requests >= ENOUGH_REQUESTS);
    let period =
        report.days.filter(|_| is_enough).map_or_else(|| requests.clone(), |days| count(days, "day"));
    // Another agent may have loaded them.
    let readers =
        listed(report.transcripts.keys().map(|agent| (*agent).to_owned()), report.transcripts.len());
    let period = if report.unread.is_empty() { period } else { format!("{period} of {readers}") };
    let has_subagents = report.skills.iter().any(|row| row.kind == Kind::Subagent);
    let skills = count(report.skills.len(), "skill") + if has_subagents { " and subagents" } else { "" };
    let once_installed = if report.is_as_installed { ", once installed" } else { "" };
    let headline = match unused.len() {
        0 => format!("{} of {skills} loaded in {period}.", thousands(used.len())),
        never if !is_enough => {
            format!(
                "{} of {skills} never loaded in {period}, but that is too few to judge by.",
                thousands(never)
            )
        }
        never => format!(
            "{} of {skills} never loaded in {period}; {} {} a turn{once_installed}.",
            thousands(never),
            if never == 1 { "it costs" } else { "they cost" },
            count(wasted, "token")
        ),
    };
    page.styled(0, BOLD, headline);
    report.gap.iter().for_each(|gap| page.warning(gap));
    let dates = report.from.as_ref().zip(report.to.as_ref()).map(|(from, to)| format!(", {from} to {to}"));
    page.text(format!("{}{}.", read(report.requests, &report.transcripts), dates.unwrap_or_default()));
    notes(&mut page, &report.notes);
    let (agent, cost) = (report.runtime, count(report.tokens, "token"));
    page.text(format!("On {agent}, the whole library costs {cost} a turn{once_installed}."));
    if report.uninstalled > 0 {
        page.note(format!(
            "That leaves out {} that {agent} does not load from this repository. `routeval check` says why.",
            count(report.uninstalled, "skill")
        ));
    }
    let tokens = |row: &Row| if row.listed { thousands(row.tokens) } else { "not listed".to_owned() };
    if !used.is_empty() {
        page.heading("Loaded");
        let cells = |row: &&Row| {
            let last = row.last_used.clone().unwrap_or_else(|| "-".to_owned());
            vec![row.skill.to_string(), thousands(row.loads), thousands(row.by_hand), last, tokens(row)]
        };
        page.table(
            &["skill", "loads", "by hand", "last used", "tokens"],
            1,
            used.iter().take(few).map(cells),
        );
        page.more(2, used.len(), few);
    }
    for (title, rows) in
        [("Never loaded", &unused), ("Too new to tell", &new), ("Copies of skills that loaded", &copies)]
    {
        if !rows.is_empty() {
            page.heading(title);
            page.table(
                &["skill", "tokens"],
                1,
                rows.iter().take(few).map(|row| vec![row.skill.to_string(), tokens(row)]),
            );
            page.more(2, rows.len(), few);
        }
    }
    page.gap();
    if !used.is_empty() {
        page.note("Loads are requests that used the skill. By hand are those where you invoked it.");
    }
    page.note("Tokens are what its name and description cost on every turn.");
    if report.is_cut && !unused.is_empty() {
        page.note(
            "The library is over the agent's budget, so other skills would take up the room that one leaves.",
        );
    }
    let next = if !is_enough {
        format!(
            "run this again once your agents have had {ENOUGH_REQUESTS} requests, or name more transcripts with --from."
        )
    } else if used.is_empty() {
        format!(
            "no skill was used at all, so see whether your agent finds them: `routeval check --runtime {}`.",
            report.runtime
        )
    } else if let Some(budget) = report.budget {
        let source = if again.contains(" --from ") { "" } else { " --transcripts" };
        let agent = if report.is_inferred { format!(" --runtime {}", report.runtime) } else { String::new() };
        format!(
            "`routeval tier --budget {budget}{agent}{source}{again}` plans a smaller manifest, without those unused skills that the agent can hide."
        )
    } else if wasted > 0 {
        "delete or uninstall the skills that nobody needs. If one should have loaded, `routeval explain \"REQUEST\"` shows why it may not have.".to_owned()
    } else {
        format!("`routeval mine{again}` turns these requests into cases.")
    };
    page.next(next);
    page.finish()
}

/// "Read 120 requests in 8 transcripts of Codex".
pub(super) fn read(requests: usize, agents: &BTreeMap<&str, usize>) -> String {
    let each = agents.iter().map(|(agent, files)| format!("{} of {agent}", count(*files, "transcript")));
    format!("Read {} in {}", count(requests, "request"), listed(each, agents.len()))
}

/// What was left out in reading, each as a sentence.
pub(super) fn notes(page: &mut Document, notes: &[String]) {
    notes.iter().for_each(|note| page.note(format!("routeval {note}.")));
}
