//! Each skill's use beside its cost.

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

/// `arguments` are those that make the next command read the same library and transcripts.
pub(crate) fn table(report: &Masked<Report>, all: bool, arguments: &[String], terminal: Terminal) -> String {
    let (mut page, few) = (Document::new(report, terminal), if all { usize::MAX } else { FEW });
    let (used, idle): (Vec<&Row>, Vec<&Row>) = report.skills.iter().partition(|row| row.loads > 0);
    let (new, unused): (Vec<&Row>, Vec<&Row>) = idle.into_iter().partition(|row| row.new);
    let wasted: usize = unused.iter().map(|row| row.tokens).sum();
    let (requests, is_enough) = (count(report.requests, "request"), report.requests >= ENOUGH_REQUESTS);
    let period = report.days.map_or_else(|| requests.clone(), |days| count(days, "day"));
    let is_subagent = |row: &&Row| row.kind == Kind::Subagent;
    let subagents: Vec<&Row> = report.skills.iter().filter(is_subagent).collect();
    let skills =
        count(report.skills.len(), "skill") + if subagents.is_empty() { "" } else { " and subagents" };
    // `tier` plans the manifest of the skills alone.
    let movable: usize = unused.iter().copied().filter(|row| !is_subagent(row)).map(|row| row.tokens).sum();
    let headline = match unused.len() {
        0 => format!("{} of {skills} loaded in {period}.", thousands(used.len())),
        never => format!(
            "{} of {skills} never loaded in {period}; {} {} a turn.",
            thousands(never),
            if never == 1 { "it costs" } else { "they cost" },
            count(wasted, "token")
        ),
    };
    page.styled(0, BOLD, headline);
    let agents =
        report.transcripts.iter().map(|(agent, files)| format!("{} of {agent}", count(*files, "transcript")));
    let dates = report.from.as_ref().zip(report.to.as_ref()).map(|(from, to)| format!(", {from} to {to}"));
    page.text(format!(
        "Read {requests} in {}{}. The whole manifest costs {} ({}).",
        listed(agents, report.transcripts.len()),
        dates.unwrap_or_default(),
        count(report.tokens, "token"),
        report.runtime
    ));
    if !is_enough && !unused.is_empty() {
        page.warning("That is too few requests to call a skill unused.");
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
    for (title, rows) in [("Never loaded", &unused), ("Too new to tell", &new)] {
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
    let by_hand = if used.is_empty() { "" } else { " By hand counts the loads that you asked for." };
    page.note(format!("Tokens are paid on every turn.{by_hand}"));
    let command =
        |words: &str| format!("`routeval {}`", [&[words.to_owned()][..], arguments].concat().join(" "));
    let next = if !is_enough {
        "run this again after more use, or add other transcripts with --from.".to_owned()
    } else if used.is_empty() {
        "no skill was used at all. If this library is new or not installed, name the installed one as PATH."
            .to_owned()
    } else if movable > 0 {
        let source = if arguments.iter().any(|word| word == "--from") { "" } else { " --transcripts" };
        let budget =
            report.tokens.saturating_sub(movable + subagents.iter().map(|row| row.tokens).sum::<usize>());
        let agent = if report.is_inferred { format!(" --runtime {}", report.runtime) } else { String::new() };
        format!("{} plans a smaller manifest.", command(&format!("tier --budget {budget}{agent}{source}")))
    } else {
        format!("{} turns these requests into cases.", command("mine"))
    };
    page.next(next);
    page.finish()
}
