//! `routeval hook install`, `uninstall` and `status` for a terminal.

use super::document::Document;
use super::suggest::coloured;
use super::terminal::{BOLD, DIM, GREEN, PLAIN, RED, Terminal};
use crate::privacy::Masked;
use crate::serve::hook::install::Report;
use crate::serve::hook::status::Status;
use crate::text::count;

pub(crate) fn installed(report: &Masked<Report>, terminal: Terminal) -> String {
    let (mut text, mut document) = (diffs(report, terminal), Document::new(report, terminal));
    for change in &report.changes {
        match (change.diff.is_empty(), report.written) {
            (true, _) => document.text(format!("{} already has the hook.", change.file)),
            (false, true) => document.labelled(GREEN, "Wrote", &change.file),
            (false, false) => document.text(format!("This would add the hook to {}.", change.file)),
        }
        change.notes.iter().flat_map(|note| note.lines()).for_each(|line| document.item(line));
    }
    match !report.written && !text.is_empty() {
        true => document.warning("Nothing was changed. Add --write to make the change."),
        false => document.text("The hook only adds text. To save tokens, take the rarely used skills out of the manifest: \
            `routeval tier --budget 2000 --write plan`, then merge the two fragments. `routeval hook status` shows what the hook did."),
    }
    text += &document.finish();
    text
}

pub(crate) fn uninstalled(report: &Masked<Report>, terminal: Terminal) -> String {
    let (text, mut document) = (diffs(report, terminal), Document::new(report, terminal));
    for change in &report.changes {
        match (change.diff.is_empty(), report.written) {
            (true, _) if !text.is_empty() => {}
            (true, _) => document.text(format!("{} has no hook of routeval's.", change.file)),
            (false, true) => document.labelled(GREEN, "Removed", format!("the hook from {}", change.file)),
            (false, false) => document.text(format!("This would remove the hook from {}.", change.file)),
        }
        change.notes.iter().for_each(|note| document.text(note));
    }
    if report.written {
        document.text("If you merged a plan of `routeval tier`, its tier B now needs the resolver.");
    }
    text + &document.finish()
}

fn diffs(report: &Report, terminal: Terminal) -> String {
    let changed = report.changes.iter().filter(|change| !change.diff.is_empty());
    changed.map(|change| coloured(&change.diff, terminal) + "\n").collect()
}

pub(crate) fn status(status: &Masked<Status>, terminal: Terminal) -> String {
    let mut document = Document::new(status, terminal);
    for hook in &status.hooks {
        document.labelled(BOLD, &format!("{}:", hook.agent), &hook.file);
        document.styled(2, DIM, hook.command.join(" "));
        let style = if hook.works { PLAIN } else { RED };
        hook.notes.iter().flat_map(|note| note.lines()).for_each(|line| document.styled(2, style, line));
    }
    if status.hooks.is_empty() {
        document.warning("No hook is installed here or for you. Run `routeval hook install AGENT`.");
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
    document.finish()
}

fn span(seconds: u64) -> String {
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= *length).unwrap_or((1, "second"));
    count((seconds / length) as usize, unit)
}
