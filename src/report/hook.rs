//! `routeval hook install`, `uninstall` and `status` for a terminal.

use super::document::{Document, diff_style};
use super::terminal::{BOLD, DIM, GREEN, PLAIN, RED, Terminal};
use crate::privacy::Masked;
use crate::serve::hook::install::Report;
use crate::serve::hook::status::Status;
use crate::text::count;

pub(crate) fn installed(report: &Masked<Report>, terminal: Terminal) -> String {
    let mut document = Document::new(report, terminal);
    for change in &report.changes {
        match (change.diff.is_empty(), report.written) {
            (true, _) => document.text(format!("{} already has the hook.", change.file)),
            (false, true) => document.labelled(GREEN, "Added", format!("the hook to {}.", change.file)),
            (false, false) => document.text(format!("This would add the hook to {}.", change.file)),
        }
        change.notes.iter().flat_map(|note| note.lines()).for_each(|line| document.item(line));
    }
    let has_changes = diffs(&mut document, report);
    if !report.written && has_changes {
        document.warning("Nothing was changed.");
        document.next("add --write to make the change.");
    } else {
        document
            .note("On its own the hook adds tokens. To save some, list fewer skills with `routeval tier`.");
        document.next("ask your agent something; `routeval hook status` then shows what the hook did.");
    }
    document.finish()
}

pub(crate) fn uninstalled(report: &Masked<Report>, terminal: Terminal) -> String {
    let mut document = Document::new(report, terminal);
    if report.changes.iter().all(|change| change.diff.is_empty()) {
        let files: Vec<_> = report.changes.iter().map(|change| change.file.as_str()).collect();
        document.text(format!("Nothing was removed, as routeval has no hook in {}.", files.join(", ")));
    }
    for change in &report.changes {
        match (change.diff.is_empty(), report.written) {
            (true, _) => {}
            (false, true) => document.labelled(GREEN, "Removed", format!("the hook from {}.", change.file)),
            (false, false) => document.text(format!("This would remove the hook from {}.", change.file)),
        }
        change.notes.iter().for_each(|note| document.text(note));
    }
    diffs(&mut document, report);
    if report.written {
        document.text(
            "If you hid skills with a plan of `routeval tier`, the agent now needs that plan's RESOLVER.md to find them.",
        );
    }
    document.finish()
}

/// Returns whether there are any.
fn diffs(document: &mut Document, report: &Report) -> bool {
    for change in report.changes.iter().filter(|change| !change.diff.is_empty()) {
        document.gap();
        change.diff.lines().for_each(|line| document.verbatim(diff_style(line), line.replace('\t', "    ")));
        document.gap();
    }
    report.changes.iter().any(|change| !change.diff.is_empty())
}

pub(crate) fn status(status: &Masked<Status>, terminal: Terminal) -> String {
    let mut document = Document::new(status, terminal);
    let works = status.hooks.iter().all(|hook| hook.works);
    match (status.hooks.is_empty(), works) {
        (true, _) => document.warning("No hook is installed, in this project or in your own settings."),
        (false, true) => {
            document.styled(0, BOLD, "The hook is installed, and routeval finds no fault in it.")
        }
        (false, false) => document.error("The hook is installed, but cannot work."),
    }
    for hook in &status.hooks {
        document.labelled(BOLD, &format!("{}:", hook.agent), &hook.file);
        document.styled(2, DIM, hook.command.join(" "));
        let style = if hook.works { PLAIN } else { RED };
        hook.notes.iter().flat_map(|note| note.lines()).for_each(|line| document.styled(2, style, line));
    }
    if !status.calls.is_empty() {
        document.heading("Latest calls");
    }
    for calls in status.calls.chunk_by(|a, b| (&a.agent, &a.folder) == (&b.agent, &b.folder)) {
        document.text(format!("{} in {}", calls[0].agent.as_deref().unwrap_or("An agent"), calls[0].folder));
        for call in calls {
            let when =
                format!("{} ago, {} ms:", span(status.time.saturating_sub(call.time)), call.milliseconds);
            let mut lines = call.outcome.lines();
            document.spans(
                2,
                &[(DIM, &when), (if call.is_fault { RED } else { PLAIN }, lines.next().unwrap_or_default())],
            );
            lines.for_each(|line| document.line(4, line));
        }
    }
    if status.hooks.is_empty() {
        document.next("`routeval hook install` shows the change that installs one.");
    } else if works {
        document.next("`routeval route \"REQUEST\"` shows what the hook would offer.");
    }
    document.finish()
}

fn span(seconds: u64) -> String {
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= *length).unwrap_or((1, "second"));
    count((seconds / length) as usize, unit)
}
