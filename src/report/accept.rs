//! What `accept` wrote, or why it wrote nothing.

use super::case;
use super::document::Document;
use super::terminal::{GREEN, RED, Terminal, YELLOW};
use crate::app::accept::Accepted;
use crate::privacy::Masked;
use crate::text::count;

const LISTED: usize = 10;

/// How many of the skills that an agent hides are named.
const HIDDEN_NAMED: usize = 20;

pub(crate) fn table(accepted: &Masked<Accepted>, terminal: Terminal) -> String {
    let (mut document, record) = (Document::new(accepted, terminal), &accepted.record);
    let Some(written) = &accepted.written else {
        document.labelled(RED, "No baseline written:", "it would lack the cases that have errors.");
        document.diagnostics(&accepted.faults, 10);
        document.gap();
        document.next("fix them first; `routeval run` lists them all.");
        return document.finish();
    };
    let (cases, failures) = (count(written.covered, "case"), count(written.known_failures, "known failure"));
    let subagents = record.cost.subagents.as_ref().map_or(0, |subagents| subagents.found);
    let entries = super::cells::entries(record.library.kind, written.skills, subagents);
    let summary = match written.covered {
        0 => format!("{}: {}, and no cases.", written.file, entries),
        _ => format!("{}: {cases}, with {failures} under {}.", written.file, record.gate.router),
    };
    document.labelled(GREEN, "Wrote", &summary);
    for answers in record.answers.iter().filter(|answers| answers.fresh > 0) {
        let (fresh, failures) =
            (count(answers.fresh, "stored answer"), count(answers.fresh - answers.passed, "known failure"));
        document.text(format!("It has {fresh} of {} too, with {failures}.", answers.router));
    }
    for taken in &accepted.taken_in {
        let since = &taken.since;
        let broken = taken
            .cases
            .iter()
            .flat_map(|changes| &changes.broken)
            .map(|change| format!("broken: {}", case::changed(record, change)));
        let lines: Vec<_> =
            taken.harms.iter().map(|harm| format!("{}: {}", harm.code, harm.message)).chain(broken).collect();
        let counts = taken
            .cases
            .as_ref()
            .map(case::change_counts)
            .into_iter()
            .chain((!taken.harms.is_empty()).then(|| count(taken.harms.len(), "harm")));
        let counts = counts.collect::<Vec<_>>().join(", ");
        if !counts.is_empty() {
            document.text(format!("Accepted since {since}: {counts}."));
        }
        // Each harm is shown, since nothing else will stop it.
        let shown = taken.harms.len() + LISTED;
        lines.iter().take(shown).for_each(|line| document.styled(2, YELLOW, line));
        if lines.len() > shown {
            document.item(format!("... and {} more", lines.len() - shown));
        }
    }
    if !accepted.errors.is_empty() {
        document.text(format!(
            "Accepted {}. From now on, each is only a warning:",
            count(accepted.errors.len(), "error")
        ));
        accepted.errors.iter().for_each(|error| {
            document.styled(2, YELLOW, format!("{}: {}: {}", error.source, error.code, error.message))
        });
    }
    if !accepted.unlisted.is_empty() {
        let (named, rest) = accepted.unlisted.split_at(accepted.unlisted.len().min(HIDDEN_NAMED));
        let more = (!rest.is_empty())
            .then(|| format!(" and {} more, which `routeval check --all` names", rest.len()));
        document.warning(format!(
            "The gate will no longer fail because the model cannot see these skills: {}{}.",
            named.join(", "),
            more.unwrap_or_default()
        ));
    }
    if !written.ignored.is_empty() {
        document.text(format!("Left out what git ignores: {}.", written.ignored.join(", ")));
    }
    if accepted.was_corrupt {
        document.warning(
            "The old baseline could not be read, so nothing was compared: any regression is now accepted.",
        );
    }
    if !written.dropped_routers.is_empty() {
        let dropped = written.dropped_routers.join(", ");
        let warning = format!("Dropped the outcomes of {dropped}, with no check for cases that broke there.");
        document.warning(warning);
    }
    if let Some((before, now)) = &written.gate_moves {
        document.warning(format!("The gate moves from {before} to {now}."));
    }
    if written.kept > 0 {
        let kept = count(written.kept, "other case");
        document
            .text(format!("Kept {kept} from outside this run. Accept the whole library to renew those too."));
    }
    document.note(record.library.kind.say(
        "From now on, `routeval check` fails if an edit harms a skill. `routeval run` fails if a case newly fails.",
    ));
    document.next(match accepted.findings {
        0 => format!("commit {}.", written.file),
        findings => format!(
            "run `routeval scrub`. The gate still fails on {}, which no baseline lets through.",
            count(findings, "privacy finding")
        ),
    });
    document.finish()
}
