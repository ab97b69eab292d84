//! Writes today's outcomes as the baseline.

use super::check;
use super::inspect::{Inspector, Scope};
use crate::diagnostic::{Code, Diagnostic};
use crate::fixture::Suite;
use crate::gate::baseline::{self, Baseline};
use crate::gate::{self, Inspection, Policy, Reference};
use crate::privacy::Masked;
use crate::progress::Progress;
use crate::project::Project;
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

pub(crate) fn run(project: &Project, progress: &dyn Progress) -> Result<Masked<Accepted>, Error> {
    let (suite, names) = (project.suite_if_any()?, project.router_names());
    // Whatever the order of --router, the changes to show are those under the router that `run` gates on.
    let usual = Some(project.usual_gate()).filter(|usual| names.contains(&usual.router.name));
    let policy = Policy {
        router: usual.unwrap_or_else(|| project.gated_router()).router,
        ..check::policy(project, true)
    };
    // A corrupt baseline is what a whole run replaces, so it is no error then.
    let before = match project.baseline(&suite) {
        Err(_) if !project.is_partial() => None,
        before => before?,
    };
    let mut earlier: Vec<_> = before.iter().map(|before| (None, before.clone())).collect();
    let sides = project.baseline_path().map(|path| Baseline::sides(&path)).unwrap_or_default();
    earlier.extend(sides.into_iter().map(|(side, baseline)| (Some(side), baseline)));
    let was_corrupt = earlier.is_empty() && project.baseline_path().is_some();

    let inspector = Inspector { project, suite: &suite, scope: Scope::Library, baseline: None, progress };
    inspector.inspect_with(|| project.routers(&names, progress))?.try_map(|now| {
        let take_in = |(side, baseline)| {
            let verdict = gate::decide(&now, Some(&Reference::from(baseline)), &policy);
            let harms = verdict.changes.iter().flat_map(|changes| &changes.harms).map(Harm::to_diagnostic);
            TakenIn { side, harms: harms.filter(Diagnostic::is_error).collect(), cases: verdict.cases }
        };
        let taken_in = earlier.into_iter().map(take_in).collect();
        let (record, unread) = (&now.record, suite.diagnostics.iter().chain(&project.catalog().diagnostics));
        let unread: Vec<_> = unread.filter(|found| found.is_error()).collect();
        let errors = || record.diagnostics.iter().filter(|found| found.is_error());
        let is_unread = |found: &&Diagnostic| {
            unread.iter().any(|own| (&own.code, &own.source) == (&found.code, &found.source))
        };
        let faults: Vec<_> = errors().filter(is_unread).cloned().collect();
        let findings = errors().filter(|found| found.code == Code::Privacy).count();
        let is_whole =
            faults.is_empty() && record.routers.iter().all(|router| router.metrics.outcomes.error == 0);
        let written =
            is_whole.then(|| write(project, &suite, &now, &policy.router.name, before)).transpose()?;
        let record = gate::decide(&now, None, &policy).added_to(now.record);
        Ok(Accepted { record, faults, findings, taken_in, was_corrupt, written })
    })
}

fn write(
    project: &Project,
    suite: &Suite,
    now: &Inspection,
    gated: &str,
    before: Option<Baseline>,
) -> Result<Written, Error> {
    let (layout, record) = (&project.library.layout, &now.record);
    let path = project.baseline_path().unwrap_or_else(|| layout.top().join(baseline::FILE_NAME));
    let changes = file::Changes::begin([&path])?;
    // Another `accept` may have added its part since the baseline was read.
    let before = if now.is_partial { project.baseline(suite)? } else { before };
    let mut baseline = Baseline::of(record, gated, now.snapshot.clone(), path.clone());
    let dropped = before.as_ref().map(|before| before.routers_not_in(record)).unwrap_or_default();
    let covered = baseline.len();
    if let Some(before) = before.filter(|_| now.is_partial) {
        let (catalog, focus) = (project.catalog(), file::real(&layout.path));
        let is_in_focus =
            |id: &str| catalog.find(id).is_some_and(|id| file::real(&catalog.skill(id).folder()) == focus);
        baseline = before.updated_by(baseline, |id| !layout.focused || is_in_focus(id))?;
    }
    baseline.write(changes)?;
    let gated_after = project.usual_gate_after(Some(baseline.gated())).router.name;
    Ok(Written {
        file: file::display(&path),
        known_failures: record.failures(gated).count(),
        covered,
        skills: project.catalog().skills.len(),
        kept: baseline.len() - covered,
        dropped_routers: dropped,
        gate_moves: (gated_after != now.usual_gate).then(|| (now.usual_gate.clone(), gated_after)),
    })
}
