//! `routeval accept`

use super::Exit;
use super::console::{self, Bar};
use super::shared::{LibraryPath, Shared};
use crate::diagnostic::Code;
use crate::gate::baseline::{self, Baseline};
use crate::report::terminal::{GREEN, PLAIN, RED, YELLOW};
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
    let mut project = shared.open(&args.library.path)?;
    // Whatever the order of --router, the changes to show are those under the router that `run` gates on.
    let usual = project.usual_gate().0;
    project.options.routers.sort_by_key(|name| *name != usual);
    let is_partial = project.is_partial();
    // A corrupt baseline is what a whole run replaces, so it is no error then.
    let before = if is_partial { project.baseline()? } else { project.baseline().unwrap_or(None) };
    let comparable = before.as_ref().filter(|baseline| baseline.require(&project.gated_router().0).is_ok());
    let record = project.evaluate(comparable, &Bar::new())?;
    let mut page = console::terminal().page();
    let (findings, faults): (Vec<_>, Vec<_>) =
        record.diagnostics.iter().filter(|d| d.is_error()).partition(|d| d.code == Code::Privacy);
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
    let path =
        project.baseline_path().unwrap_or_else(|| project.catalog.layout.top().join(baseline::FILE_NAME));
    let mut baseline = Baseline::of(&record, path.clone());
    let dropped = before.as_ref().map(|before| before.routers_not_in(&record)).unwrap_or_default();
    let covered = baseline.len();
    if let Some(before) = before.filter(|_| is_partial) {
        baseline = before.updated_by(baseline)?;
    }
    baseline.write()?;
    let failing = record.results(&record.gate.router).filter(|(_, result)| !result.outcome.passed()).count();
    let summary = format!(
        "{}: {}, with {} under {}.",
        file::display(&path),
        count(covered, "case"),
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
    if !dropped.is_empty() {
        let warning = format!(
            "Dropped the outcomes of {}, with no check for cases that broke there.",
            dropped.join(", ")
        );
        page.styled(0, YELLOW, &warning);
    }
    let gated_now = project.usual_gate().0;
    if gated_now != usual {
        page.styled(0, YELLOW, &format!("The gate moves from {usual} to {gated_now}."));
    }
    if baseline.len() > covered {
        let kept = count(baseline.len() - covered, "other case");
        page.line(
            0,
            &format!("Kept {kept} from outside this run. Accept the whole library to renew those too."),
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
