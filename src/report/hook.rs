//! `routeval hook install`, `uninstall` and `status` for a terminal.

use super::suggest::coloured;
use super::terminal::{BOLD, DIM, GREEN, PLAIN, RED, Terminal, YELLOW};
use crate::app::hook::install::Report;
use crate::app::hook::status::Status;
use crate::privacy::Masked;
use crate::text::count;

pub(crate) fn installed(report: &Masked<Report>, terminal: Terminal) -> String {
    let (mut text, mut page) = (diffs(report, terminal), terminal.page());
    for change in &report.changes {
        match (change.diff.is_empty(), report.written) {
            (true, _) => page.line(0, &format!("{} already has the hook.", change.file)),
            (false, true) => page.spans(0, &[(GREEN, "Wrote"), (PLAIN, &change.file)]),
            (false, false) => page.line(0, &format!("This would add the hook to {}.", change.file)),
        }
        change.notes.iter().flat_map(|note| note.lines()).for_each(|line| page.line(2, line));
    }
    match !report.written && !text.is_empty() {
        true => page.styled(0, YELLOW, "Nothing was changed. Add --write to make the change."),
        false => page.line(0, "The hook only adds text. To save tokens, take the rarely used skills out of the manifest: \
            `routeval tier --budget 2000 --write plan`, then merge the two fragments. `routeval hook status` shows what the hook did."),
    }
    text += &page.finish();
    text
}

pub(crate) fn uninstalled(report: &Masked<Report>, terminal: Terminal) -> String {
    let (text, mut page) = (diffs(report, terminal), terminal.page());
    for change in &report.changes {
        match (change.diff.is_empty(), report.written) {
            (true, _) if !text.is_empty() => {}
            (true, _) => page.line(0, &format!("{} has no hook of routeval's.", change.file)),
            (false, true) => {
                page.spans(0, &[(GREEN, "Removed"), (PLAIN, &format!("the hook from {}", change.file))])
            }
            (false, false) => page.line(0, &format!("This would remove the hook from {}.", change.file)),
        }
        change.notes.iter().for_each(|note| page.line(0, note));
    }
    if report.written {
        page.line(0, "If you merged a plan of `routeval tier`, its tier B now needs the resolver.");
    }
    text + &page.finish()
}

fn diffs(report: &Report, terminal: Terminal) -> String {
    let changed = report.changes.iter().filter(|change| !change.diff.is_empty());
    changed.map(|change| coloured(&change.diff, terminal) + "\n").collect()
}

pub(crate) fn status(status: &Masked<Status>, terminal: Terminal) -> String {
    let mut page = terminal.page();
    for hook in &status.hooks {
        page.spans(0, &[(BOLD, &format!("{}:", hook.agent)), (PLAIN, &hook.file)]);
        page.styled(2, DIM, &hook.command.join(" "));
        let style = if hook.works { PLAIN } else { RED };
        hook.notes.iter().flat_map(|note| note.lines()).for_each(|line| page.styled(2, style, line));
    }
    if status.hooks.is_empty() {
        page.styled(0, YELLOW, "No hook is installed here or for you. Run `routeval hook install AGENT`.");
    }
    if !status.calls.is_empty() {
        page.heading("Latest calls");
    }
    for calls in status.calls.chunk_by(|a, b| (&a.agent, &a.folder) == (&b.agent, &b.folder)) {
        page.line(0, &format!("{} in {}", calls[0].agent.as_deref().unwrap_or("An agent"), calls[0].folder));
        for call in calls {
            let when =
                format!("{} ago, {} ms:", span(status.time.saturating_sub(call.time)), call.milliseconds);
            let mut lines = call.outcome.lines();
            page.spans(
                2,
                &[(DIM, &when), (if call.is_fault { RED } else { PLAIN }, lines.next().unwrap_or_default())],
            );
            lines.for_each(|line| page.line(4, line));
        }
    }
    page.finish()
}

fn span(seconds: u64) -> String {
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= *length).unwrap_or((1, "second"));
    count((seconds / length) as usize, unit)
}
