//! `routeval accept`

use super::Exit;
use super::console::{self, Bar};
use super::shared::{LibraryPath, Shared};
use crate::gate::baseline::{self, Baseline};
use crate::report::terminal::{GREEN, PLAIN, RED};
use crate::text::{count, thousands};
use crate::{Error, file};

/// Write today's outcomes as the baseline, so that `run` fails on changes only
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  routeval accept && git add routing-baseline.jsonl")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,
}

pub(super) fn run(args: Args, shared: &Shared) -> Result<Exit, Error> {
    let project = shared.open(&args.library.path)?;
    // A corrupt baseline is what this command replaces, so it is no error here.
    let before = project
        .baseline()
        .ok()
        .flatten()
        .filter(|baseline| baseline.require(&project.gated_router().0).is_ok());
    let record = project.evaluate(before.as_ref(), &Bar::new())?;
    let mut page = console::terminal().page();
    let (findings, faults): (Vec<_>, Vec<_>) =
        record.diagnostics.iter().filter(|d| d.is_error()).partition(|d| d.code.starts_with("privacy"));
    let errors: usize = record.routers.iter().map(|router| router.metrics.outcomes.error).sum();
    if !faults.is_empty() || errors > 0 {
        page.diagnostics(faults, 10);
        page.gap();
        page.spans(
            0,
            &[
                (RED, "No baseline written:"),
                (
                    PLAIN,
                    "it would lack the cases that have errors. `routeval run` lists them; fix them first.",
                ),
            ],
        );
        console::print(&page.finish())?;
        return Ok(Exit::Findings);
    }
    let path = project.catalog.layout.path.join(baseline::FILE_NAME);
    let baseline = Baseline::of(&record, path.clone());
    baseline.write()?;
    let failing = record.results(&record.gate.router).filter(|(_, result)| !result.outcome.passed()).count();
    let summary = format!(
        "{}: {}, with {} under {}.",
        file::display(&path),
        count(baseline.len(), "case"),
        count(failing, "known failure"),
        record.gate.router
    );
    page.spans(0, &[(GREEN, "Wrote"), (PLAIN, &summary)]);
    if let Some(changes) = &record.baseline {
        let [broken, fixed, new, removed] =
            [changes.broken.len(), changes.fixed.len(), changes.new.len(), changes.removed.len()]
                .map(thousands);
        page.line(
            0,
            &format!(
                "Accepted since the last one: {broken} broken, {fixed} fixed, {new} new, {removed} removed."
            ),
        );
    }
    page.line(0, "Commit it. `routeval run` now fails on a case that breaks, or a new case that fails.");
    if !findings.is_empty() {
        page.line(
            0,
            &format!(
                "It also fails on {}, which no baseline lets through: see `routeval scrub`.",
                count(findings.len(), "privacy finding")
            ),
        );
    }
    console::print(&page.finish())?;
    Ok(Exit::Passed)
}
