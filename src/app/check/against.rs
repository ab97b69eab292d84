//! What a library is compared with: its baseline, or itself at a git revision.

use std::fs;
use std::path::Path;

use super::Survey;
use crate::app::Setup;
use crate::app::project::Project;
use crate::diagnostic::{Code, Severity};
use crate::gate::baseline::Baseline;
use crate::gate::harm::{self, Now};
use crate::gate::significance;
use crate::progress::Progress;
use crate::record::{BaselineChanges, Changes, Harm, Record};
use crate::service::{self, Consent, git::Revision};
use crate::{Error, file};

/// The kinds of file that a library is made of. Names without an ending, such as `.gitignore`, count too.
const ENDINGS: [&str; 9] = ["md", "json", "jsonl", "yaml", "yml", "toml", "csv", "tsv", "txt"];

pub(crate) struct Against {
    name: String,
    before: Baseline,
    /// A baseline accepted since the revision. What it already holds was meant.
    accepted: Option<Baseline>,
}

impl Against {
    pub(crate) fn of(before: Baseline) -> Self {
        Self { name: file::display(before.path()), before, accepted: None }
    }

    pub(crate) fn baseline(project: &Project) -> Result<Option<Self>, Error> {
        Ok(project.baseline()?.map(Self::of))
    }

    /// `None` when the revision has no skills there.
    pub(crate) fn revision(
        project: &Project,
        setup: &Setup,
        (name, consent): (&str, Consent),
        progress: &dyn Progress,
    ) -> Result<Option<Self>, Error> {
        let refused = |error: service::Error| Error::usage(error.problem, error.remedy);
        let layout = &project.catalog.layout;
        let revision = Revision::find(consent, &layout.path, name).map_err(refused)?;
        let inside = |path: &Path| {
            dunce::canonicalize(path)
                .ok()
                .and_then(|real| Some(real.strip_prefix(&revision.top).ok()?.to_owned()))
        };
        let (path, base) =
            (inside(&layout.path).unwrap_or_default(), inside(&layout.base).unwrap_or_default());
        let cannot_write = |source| Error::Write { path: std::env::temp_dir(), source };
        let scratch = tempfile::Builder::new().prefix("routeval-").tempdir().map_err(cannot_write)?;
        let top = scratch.path().join(file::name(&revision.top));
        fs::create_dir_all(top.join(".git")).map_err(cannot_write)?;
        let wanted = |file: &Path, size: u64| {
            let ending = file.extension().map(|ending| ending.to_string_lossy().to_lowercase());
            // Beyond the library's folder, only what links may lead to and what applies from above.
            let is_near = file.starts_with(&base)
                || matches!(ending.as_deref(), Some("md" | "toml"))
                || file.iter().any(|part| part.to_string_lossy().starts_with('.'));
            is_near
                && size <= file::DATA_LIMIT
                && ending.is_none_or(|ending| ENDINGS.contains(&ending.as_str()))
        };
        revision.export(&top, wanted).map_err(refused)?;

        // A denylist is often kept out of the repository, so both sides use today's.
        let opened = setup.open_with(&top.join(&path), |config, _| {
            config.privacy.denylist = project.config.privacy.denylist.clone()
        });
        let old = match opened {
            Err(error) if matches!(error, Error::NoSkills { .. }) || !top.join(&path).is_dir() => {
                progress.announce(&format!(
                    "note: {name} has no skills here, so there is nothing to compare with."
                ));
                return Ok(None);
            }
            old => old.map_err(|error| {
                Error::usage(
                    format!("cannot load the library at {name}: {error}"),
                    "Compare with another revision.",
                )
            })?,
        };
        Self::of_projects(name, old, project, progress).map(Some)
    }

    fn of_projects(
        name: &str,
        mut old: Project,
        project: &Project,
        progress: &dyn Progress,
    ) -> Result<Self, Error> {
        old.config.always_on = old.always_on_under_check();
        let gated = super::gated_router(project).0;
        // A proxy's cases decide nothing, and a program is not run on a copy of half the repository.
        let is_replayed = !project.is_proxy(&gated)
            && old.config.router.kind(&gated).is_some_and(|kind| !kind.leaves_process);
        let (record, survey) = Survey::of(&old, &Vec::from_iter(is_replayed.then_some(gated)), progress)?;
        let mut record = record.into_inner();
        record.gate.router = old.usual_gate().0;
        let stored = |project: &Project| {
            fs::read(project.baseline_path()?)
                .ok()
                .map(|bytes| bytes.into_iter().filter(|byte| *byte != b'\r').collect::<Vec<_>>())
        };
        let place = project.baseline_path().unwrap_or_else(|| project.catalog.layout.path.clone());
        let mut before = Baseline::of(&record, survey.snapshot, place);
        let mut accepted = None;
        if stored(&old) != stored(project) {
            accepted = project.baseline()?.filter(|baseline| baseline.snapshot().is_some());
        } else if !is_replayed && !project.is_proxy(&record.gate.router) {
            before.take_outcomes(project.baseline()?);
        }
        Ok(Self { name: name.to_owned(), before, accepted })
    }

    /// Adds the harms to `record`, and makes a warning of each error that was already there.
    pub(crate) fn compare(&self, record: &mut Record, project: &Project, survey: &Survey) {
        let assess = |before: &Baseline| {
            let now = Now {
                catalog: &project.catalog,
                snapshot: &survey.snapshot,
                record,
                obstacles: &survey.obstacles,
                is_assumed: survey.views.iter().all(|view| view.because.is_none()),
                is_partial: project.is_partial(),
            };
            let mut changes = harm::assess(before, &now);
            changes.harms.extend(project.changed_settings(before));
            changes.harms.extend(
                record
                    .answers
                    .iter()
                    .flat_map(|answers| significance::harms(record, answers, before, &project.catalog)),
            );
            changes
        };
        let mut changes = Changes { since: self.name.clone(), ..assess(&self.before) };
        if let Some(unaccepted) = self.accepted.as_ref().map(assess) {
            let is_same = |a: &Harm, b: &Harm| {
                a.diagnostic.code == b.diagnostic.code
                    && (a.skill == b.skill || a.diagnostic.code == Code::FewerCases)
            };
            let still_fails = |harm: &Harm| {
                unaccepted.harms.iter().any(|other| other.diagnostic.is_error() && is_same(harm, other))
            };
            for harm in
                changes.harms.iter_mut().filter(|harm| harm.diagnostic.is_error() && !still_fails(harm))
            {
                (harm.diagnostic.severity, harm.diagnostic.help) =
                    (Severity::Note, "Accepted with this change.".to_owned());
            }
        }
        self.forgive_known(record, survey);
        record.diagnostics.extend(changes.harms.iter().map(Harm::to_diagnostic));
        record.changes = Some(changes);
    }

    fn forgive_known(&self, record: &mut Record, survey: &Survey) {
        let mut known = foldhash::HashMap::<&str, usize>::default();
        for snapshot in [&self.before].into_iter().chain(&self.accepted).filter_map(Baseline::snapshot) {
            for same in snapshot.facts.errors.chunk_by(|a, b| a == b) {
                let times = known.entry(&same[0]).or_default();
                *times = same.len().max(*times);
            }
        }
        for error in record.diagnostics.iter_mut().filter(|found| found.is_error()) {
            let mut take = |key: &String| {
                known.get_mut(key.as_str()).filter(|times| **times > 0).map(|times| *times -= 1).is_some()
            };
            if survey
                .error_keys
                .get(&(error.code.clone(), error.source.clone()))
                .is_some_and(|keys| keys.iter().all(&mut take))
            {
                error.severity = Severity::Warning;
                error.message += " (a known error)";
            }
        }
    }

    pub(super) fn newest(&self) -> &Baseline {
        self.accepted.as_ref().unwrap_or(&self.before)
    }

    /// `None` without outcomes of the gated router.
    pub(crate) fn case_changes(&self, record: &Record, project: &Project) -> Option<BaselineChanges> {
        self.newest().require(&record.gate.router).ok()?;
        record.router(&record.gate.router).map(|_| self.newest().changes(record, project.is_partial()))
    }

    pub(crate) fn advice(&self, record: &Record) -> Option<String> {
        let advice = match self.newest().snapshot() {
            _ if !record.gate.passed && self.newest().is_of_another_release() => {
                "The baseline is from another release of routeval, so the upgrade may be the cause. `routeval accept` on the main branch settles it."
            }
            None if record.changes.is_some() => {
                "The baseline is of version 1 and holds no descriptions, so edits to them are not checked. `routeval accept` on the main branch adds them."
            }
            _ => return None,
        };
        Some(advice.to_owned())
    }
}
