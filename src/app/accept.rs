//! Writes today's outcomes as the baseline.

use super::project::Project;
use crate::diagnostic::{Code, Diagnostic};
use crate::gate::baseline::{self, Baseline};
use crate::privacy::Masked;
use crate::progress::Progress;
use crate::record::Record;
use crate::{Error, file};

pub(crate) struct Accepted {
    pub record: Record,
    /// Errors that would leave cases out of the baseline.
    pub faults: Vec<Diagnostic>,
    /// Privacy findings that still fail a run.
    pub findings: usize,
    /// `None` when errors stood in the way.
    pub written: Option<Written>,
}

pub(crate) struct Written {
    pub file: String,
    pub known_failures: usize,
    pub covered: usize,
    /// Cases from outside this run.
    pub kept: usize,
    pub dropped_routers: Vec<String>,
    /// The gated router before and after, if that changes.
    pub gate_moves: Option<(String, String)>,
}

pub(crate) fn run(mut project: Project, progress: &dyn Progress) -> Result<Masked<Accepted>, Error> {
    // Whatever the order of --router, the changes to show are those under the router that `run` gates on.
    let usual = project.usual_gate().0;
    project.options.routers.sort_by_key(|name| *name != usual);
    let is_partial = project.is_partial();
    // A corrupt baseline is what a whole run replaces, so it is no error then.
    let before = if is_partial { project.baseline()? } else { project.baseline().unwrap_or(None) };
    let comparable = before.as_ref().filter(|baseline| baseline.require(&project.gated_router().0).is_ok());
    project.evaluate(comparable, progress)?.try_map(|record| {
        let errors = record.diagnostics.iter().filter(|found| found.is_error()).cloned();
        let (findings, faults): (Vec<_>, Vec<_>) = errors.partition(|found| found.code == Code::Privacy);
        let is_whole =
            faults.is_empty() && record.routers.iter().all(|router| router.metrics.outcomes.error == 0);
        let written = is_whole.then(|| write(&project, &record, before, is_partial, usual)).transpose()?;
        Ok(Accepted { record, faults, findings: findings.len(), written })
    })
}

fn write(
    project: &Project,
    record: &Record,
    before: Option<Baseline>,
    is_partial: bool,
    gated_before: String,
) -> Result<Written, Error> {
    let path =
        project.baseline_path().unwrap_or_else(|| project.catalog.layout.top().join(baseline::FILE_NAME));
    let mut baseline = Baseline::of(record, path.clone());
    let dropped = before.as_ref().map(|before| before.routers_not_in(record)).unwrap_or_default();
    let covered = baseline.len();
    if let Some(before) = before.filter(|_| is_partial) {
        baseline = before.updated_by(baseline)?;
    }
    baseline.write()?;
    let gated = project.usual_gate().0;
    Ok(Written {
        file: file::display(&path),
        known_failures: record
            .results(&record.gate.router)
            .filter(|(_, result)| !result.outcome.passed())
            .count(),
        covered,
        kept: baseline.len() - covered,
        dropped_routers: dropped,
        gate_moves: (gated != gated_before).then_some((gated_before, gated)),
    })
}
