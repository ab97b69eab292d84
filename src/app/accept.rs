//! Writes today's outcomes as the baseline.

use foldhash::HashSet;

use super::inspect::{Inspector, Scope};
use super::{check, revision};
use crate::diagnostic::{Code, Diagnostic};
use crate::fixture::Suite;
use crate::gate::baseline::{self, Baseline};
use crate::gate::snapshot::SkillState;
use crate::gate::{self, Inspection, Policy, Reference};
use crate::privacy::Masked;
use crate::progress::{Progress, Silent};
use crate::project::Project;
use crate::record::{BaselineChanges, Harm, Record};
use crate::{Error, file};

/// Where a change is likely to be merged. A pull request is gated against that, and not only against the baseline.
const MAIN_BRANCHES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];

pub(crate) struct Accepted {
    pub record: Record,
    /// Errors that would leave cases out of the baseline.
    pub faults: Vec<Diagnostic>,
    /// Privacy findings that still fail a run.
    pub findings: usize,
    /// What differs from the baseline that was there or from each side of its conflict, and from the main branch.
    pub taken_in: Vec<TakenIn>,
    /// The errors that no longer fail the gate.
    pub errors: Vec<Diagnostic>,
    /// The skills that no listing has, where no earlier baseline said so.
    pub unlisted: Vec<String>,
    /// That baseline could not be read, so nothing was compared.
    pub was_corrupt: bool,
    /// `None` when errors stood in the way.
    pub written: Option<Written>,
}

pub(crate) struct TakenIn {
    /// What it is new since, in words.
    pub since: String,
    pub cases: Option<BaselineChanges>,
    pub harms: Vec<Diagnostic>,
}

pub(crate) struct Written {
    pub file: String,
    pub known_failures: usize,
    pub covered: usize,
    pub skills: usize,
    /// The skills that git ignores, which it leaves out.
    pub ignored: Vec<String>,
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
        Err(error) if !project.is_partial() && !matches!(error, Error::Usage { .. }) => None,
        before => before?,
    };
    let mut earlier: Vec<_> =
        before.iter().map(|before| ("the last baseline".to_owned(), before.clone())).collect();
    let sides = project.baseline_path().map(|path| Baseline::sides(&path)).unwrap_or_default();
    earlier.extend(
        sides.into_iter().map(|(side, baseline)| (format!("\"{side}\" of its merge conflict"), baseline)),
    );
    let was_corrupt = earlier.is_empty() && project.baseline_path().is_some();

    let inspector = Inspector { project, suite: &suite, scope: Scope::Library, baseline: None, progress };
    inspector.inspect_with(|| project.routers(&names, progress))?.try_map(|now| {
        let verdict = gate::decide(&now, before.clone().map(Reference::from).as_ref(), &policy);
        let is_own =
            |found: &&Diagnostic| now.error_keys.contains_key(&(found.code.clone(), found.source.clone()));
        let errors = verdict.diagnostics.iter().filter(|found| found.is_error()).filter(is_own).cloned();
        let (findings, errors): (Vec<_>, Vec<_>) = errors.partition(|found| found.code == Code::Privacy);
        let unread =
            suite.diagnostics.iter().chain(&project.catalog().diagnostics).filter(|found| found.is_error());
        let unread: HashSet<_> = unread.map(|found| (&found.code, &found.source)).collect();
        let faults = now
            .record
            .diagnostics
            .iter()
            .filter(|found| found.is_error() && unread.contains(&(&found.code, &found.source)));
        let faults: Vec<_> = faults.cloned().collect();
        let is_new = |state: &&SkillState| {
            before
                .as_ref()
                .and_then(Baseline::snapshot)
                .is_none_or(|old| !old.skills.contains_key(&state.skill))
        };
        let unlisted =
            now.snapshot.skills.values().filter(|state| !state.is_listed() && covers(project, &state.skill));
        let unlisted = unlisted.filter(is_new).map(|state| state.skill.clone()).collect();

        let (mut written, mut taken_in) = (None, Vec::new());
        if faults.is_empty() && now.record.routers.iter().all(|router| router.metrics.outcomes.error == 0) {
            let main = MAIN_BRANCHES
                .iter()
                .find_map(|name| revision::reference(project, &suite, name, &Silent).ok());
            let (summary, new) = write(project, &suite, &now, &policy.router.name, before)?;
            let earlier = earlier.into_iter().map(|(since, baseline)| (since, Reference::from(baseline)));
            let main = main.flatten().map(|main| (main.name.clone(), main));
            for (since, reference) in earlier.chain(main) {
                let mut taken = take_in(since, reference, &new, &now, &policy);
                let listed: Vec<_> = taken_in.iter().flat_map(|other: &TakenIn| &other.harms).collect();
                taken.harms.retain(|harm| taken.cases.is_some() || !listed.contains(&harm));
                taken_in.push(taken);
            }
            written = Some(summary);
        }
        let record = gate::decide(&now, None, &policy).added_to(now.record);
        Ok(Accepted {
            record,
            faults,
            findings: findings.len(),
            taken_in,
            errors,
            unlisted,
            was_corrupt,
            written,
        })
    })
}

/// The harms since `reference` that the `new` baseline lets through.
fn take_in(
    since: String,
    reference: Reference,
    new: &Baseline,
    now: &Inspection,
    policy: &Policy,
) -> TakenIn {
    let failing = |verdict: &gate::Verdict| -> Vec<_> {
        let harms = verdict.changes.iter().flat_map(|changes| &changes.harms);
        harms.map(Harm::to_diagnostic).filter(Diagnostic::is_error).collect()
    };
    let reference = Reference { accepted: None, ..reference };
    let (is_revision, before) = (reference.is_revision, gate::decide(now, Some(&reference), policy));
    let left =
        failing(&gate::decide(now, Some(&Reference { accepted: Some(new.clone()), ..reference }), policy));
    let harms = failing(&before).into_iter().filter(|harm| !left.contains(harm)).collect();
    TakenIn { since, harms, cases: before.cases.filter(|_| !is_revision) }
}

/// Whether the skill is the one that PATH names, or PATH names no single skill.
fn covers(project: &Project, skill: &str) -> bool {
    let (catalog, layout) = (project.catalog(), &project.library.layout);
    !layout.focused
        || catalog
            .find(skill)
            .is_some_and(|id| file::real(&catalog.skill(id).folder()) == file::real(&layout.path))
}

fn write(
    project: &Project,
    suite: &Suite,
    now: &Inspection,
    gated: &str,
    before: Option<Baseline>,
) -> Result<(Written, Baseline), Error> {
    let (layout, record) = (&project.library.layout, &now.record);
    let path = project.baseline_path().unwrap_or_else(|| layout.top().join(baseline::FILE_NAME));
    let changes = file::Changes::begin([&path])?;
    // Another `accept` may have added its part since the baseline was read.
    let before = if now.is_partial { project.baseline(suite)? } else { before };
    let mut snapshot = now.snapshot.clone();
    snapshot.facts.folder_alone =
        file::parent(&path) == layout.path && project.library.differs_from_repository();
    snapshot.skills.values_mut().for_each(|state| state.is_unreviewed = !covers(project, &state.skill));
    let mut baseline = Baseline::of(record, gated, snapshot, path.clone());
    let dropped = before.as_ref().map(|before| before.routers_not_in(record)).unwrap_or_default();
    let ignored = project.ignored_skills(now.snapshot.skills.values());
    baseline.leave_out(&ignored);
    let covered = baseline.len();
    if let Some(before) = before.filter(|before| now.is_part_of(before)) {
        baseline = before.updated_by(baseline, |skill| covers(project, skill))?;
    }
    baseline.write(changes, project.redactor())?;
    let gated_after = project.usual_gate_after(Some(baseline.gated())).router.name;
    let written = Written {
        file: file::display(&path),
        known_failures: record.failures(gated).count(),
        covered,
        skills: project.catalog().without_subagents().len().saturating_sub(ignored.len()),
        ignored,
        kept: baseline.len() - covered,
        dropped_routers: dropped,
        gate_moves: (gated_after != now.usual_gate).then(|| (now.usual_gate.clone(), gated_after)),
    };
    Ok((written, baseline))
}
