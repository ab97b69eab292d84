//! Writes today's outcomes as the baseline.

use super::check::{Against, Survey};
use super::project::Project;
use crate::diagnostic::{Code, Diagnostic};
use crate::gate::baseline::{self, Baseline};
use crate::gate::snapshot::Snapshot;
use crate::privacy::Masked;
use crate::progress::Progress;
use crate::record::{BaselineChanges, Harm, Record};
use crate::{Error, file};

pub(crate) struct Accepted {
    pub record: Record,
    /// Errors that would leave cases out of the baseline.
    pub faults: Vec<Diagnostic>,
    /// Privacy findings that still fail a run.
    pub findings: usize,
    /// What differs from the baseline that was there, or from each side of its conflict.
    pub taken_in: Vec<TakenIn>,
    /// That baseline could not be read, so nothing was compared.
    pub was_corrupt: bool,
    /// `None` when errors stood in the way.
    pub written: Option<Written>,
}

pub(crate) struct TakenIn {
    pub side: Option<&'static str>,
    pub cases: Option<BaselineChanges>,
    pub harms: Vec<Diagnostic>,
}

pub(crate) struct Written {
    pub file: String,
    pub known_failures: usize,
    pub covered: usize,
    pub skills: usize,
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
    let mut earlier: Vec<_> = before.iter().map(|before| (None, before.clone())).collect();
    let sides = project.baseline_path().map(|path| Baseline::sides(&path)).unwrap_or_default();
    earlier.extend(sides.into_iter().map(|(side, baseline)| (Some(side), baseline)));
    let was_corrupt = earlier.is_empty() && project.baseline_path().is_some();
    project.options.cases_optional = true;
    let (checked, survey) = Survey::of(&project, &[], progress)?;
    project.evaluate(None, progress)?.zip(checked).try_map(|(mut record, checked)| {
        // Stored answers are accepted too, with no call.
        let unasked = checked.answers.iter().filter(|answers| record.router(&answers.router).is_none());
        record.answers.extend(unasked.cloned().collect::<Vec<_>>());
        let take_in = |(side, baseline)| {
            let (against, mut compared) = (Against::of(baseline), checked.clone());
            against.compare(&mut compared, &project, &survey);
            let harms = compared.changes.iter().flat_map(|changes| &changes.harms).map(Harm::to_diagnostic);
            TakenIn {
                side,
                cases: against.case_changes(&record, &project),
                harms: harms.filter(Diagnostic::is_error).collect(),
            }
        };
        let taken_in = earlier.into_iter().map(take_in).collect();
        let errors = record.diagnostics.iter().filter(|found| found.is_error()).cloned();
        let (findings, faults): (Vec<_>, Vec<_>) = errors.partition(|found| found.code == Code::Privacy);
        let is_whole =
            faults.is_empty() && record.routers.iter().all(|router| router.metrics.outcomes.error == 0);
        let written = is_whole
            .then(|| write(&project, &record, survey.snapshot, before, is_partial, usual))
            .transpose()?;
        Ok(Accepted { record, faults, findings: findings.len(), taken_in, was_corrupt, written })
    })
}

fn write(
    project: &Project,
    record: &Record,
    snapshot: Snapshot,
    before: Option<Baseline>,
    is_partial: bool,
    gated_before: String,
) -> Result<Written, Error> {
    let path =
        project.baseline_path().unwrap_or_else(|| project.catalog.layout.top().join(baseline::FILE_NAME));
    let changes = file::Changes::begin([&path])?;
    // Another `accept` may have added its part since the baseline was read.
    let before = if is_partial { project.baseline()? } else { before };
    let mut baseline = Baseline::of(record, snapshot, path.clone());
    let dropped = before.as_ref().map(|before| before.routers_not_in(record)).unwrap_or_default();
    let covered = baseline.len();
    if let Some(before) = before.filter(|_| is_partial) {
        let (catalog, real) = (&project.catalog, |path: &std::path::Path| dunce::canonicalize(path).ok());
        let is_in_focus = |id: &str| {
            catalog.find(id).is_some_and(|id| real(&catalog.skill(id).folder()) == real(&catalog.layout.path))
        };
        baseline = before.updated_by(baseline, |id| !catalog.layout.focused || is_in_focus(id))?;
    }
    baseline.write(changes)?;
    let gated = project.usual_gate().0;
    Ok(Written {
        file: file::display(&path),
        known_failures: record
            .results(&record.gate.router)
            .filter(|(_, result)| !result.outcome.passed())
            .count(),
        covered,
        skills: project.catalog.skills.len(),
        kept: baseline.len() - covered,
        dropped_routers: dropped,
        gate_moves: (gated != gated_before).then_some((gated_before, gated)),
    })
}
