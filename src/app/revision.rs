//! The library as it was at a git revision, to compare today's with.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::inspect::{Inspector, Scope};
use crate::catalog::{files_in, renames};
use crate::fixture::Suite;
use crate::gate::baseline::Baseline;
use crate::gate::{Inspection, Reference};
use crate::progress::Progress;
use crate::project::{Flags, Inputs, Project};
use crate::service::git::{Export, Kind, Revision, State};
use crate::{Error, file, service};

/// `None` when the revision has no skills there.
pub(super) fn reference(
    project: &Project,
    suite: &Suite,
    name: &str,
    progress: &dyn Progress,
) -> Result<Option<Reference>, Error> {
    let layout = &project.library.layout;
    let revision = Revision::find(&layout.base, name).map_err(refused)?;
    let cannot_write = |source| Error::Write { path: std::env::temp_dir(), source };
    let export = Export::new(&revision).map_err(cannot_write)?;
    let inputs = Inputs::of(project, suite, &revision)?;
    let path = revision.relative(&layout.path).unwrap_or_default();
    let mut past = Past { project, revision: &revision, export, inputs, old_path: path.clone(), path };
    past.export()?;
    // Git keeps no empty folder, though one can be the sign of an agent.
    let empty =
        files_in(&layout.base, |name| name.starts_with('.')).into_iter().filter(|it| holds_no_file(it));
    for folder in empty.filter_map(|folder| revision.relative(&folder)) {
        past.export.make_folder(&folder).map_err(cannot_write)?;
    }

    loop {
        let error = match past.inspect(progress) {
            Ok((old, inspection)) => return of_projects(name, &old, inspection, project, suite).map(Some),
            Err(error) => error,
        };
        if matches!(error, Error::NoSkills { .. }) || !past.export.top.join(&past.old_path).exists() {
            let Some(former) = past.former_path().filter(|former| *former != past.old_path) else {
                progress.announce(&format!(
                    "note: {name} has no {}s here, so there is nothing to compare with.",
                    project.catalog().kind()
                ));
                return Ok(None);
            };
            past.old_path = former;
        } else if !past.mend(&error, name, progress)? {
            let problem =
                format!("cannot load the library at {name}: {}", past.without_copy(&error.to_string()));
            return Err(Error::usage(problem, "Or compare with another revision."));
        }
    }
}

/// A copy of what the library needed at the revision. Its paths start at the top of the repository.
struct Past<'a> {
    project: &'a Project,
    revision: &'a Revision,
    export: Export<'a>,
    inputs: Inputs,
    /// PATH, today and then.
    path: PathBuf,
    old_path: PathBuf,
}

impl Past<'_> {
    /// Copies the inputs, and all that their links lead to.
    fn export(&mut self) -> Result<(), Error> {
        let Self { export, inputs, .. } = self;
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            export.add(&|path, kind, state| inputs.includes(path, kind, state)).map_err(refused)?;
            for (link, target) in &export.links {
                has_grown |= inputs.add(target, Kind::Folder);
                has_grown |= inputs.includes(link, Kind::File, State::Same) && inputs.add(target, Kind::File);
            }
        }
        Ok(())
    }

    fn inspect(&self, progress: &dyn Progress) -> Result<(Project, Inspection), Error> {
        let today = &self.project.settings;
        // No program is run on a copy of half the repository.
        let mut flags = Flags { routers: Vec::new(), consent: None, ..today.flags.clone() };
        flags.config_file.iter_mut().for_each(|path| self.redirect(path));
        let old = Project::load_with(&self.export.top.join(&self.old_path), &flags, |settings| {
            settings.fixtures.iter_mut().chain(&mut settings.examples).for_each(|path| self.redirect(path));
            // A denylist is often kept out of the repository, so both sides use today's.
            settings.privacy.denylist = today.privacy.denylist.clone();
        })?;
        let suite = old.suite_if_any()?;
        let inspector =
            Inspector { project: &old, suite: &suite, scope: Scope::Library, baseline: None, progress };
        let mut inspection =
            inspector.inspect(&Vec::from_iter(replayed_router(&old, self.project)))?.into_inner();
        inspection.snapshot.skills.values_mut().for_each(|skill| skill.file = self.without_copy(&skill.file));
        Ok((old, inspection))
    }

    /// Turns a path in the working tree into the same one in the copy.
    fn redirect(&self, path: &mut PathBuf) {
        if let Some(inside) = self.revision.relative(path).filter(|_| !path.starts_with(&self.export.top)) {
            let moved = inside.strip_prefix(&self.path).map(|rest| self.old_path.join(rest));
            *path = self.export.top.join(moved.unwrap_or(inside));
        }
    }

    /// The folder that most of today's skills have left, if PATH was renamed.
    fn former_path(&self) -> Option<PathBuf> {
        let skills = self.project.catalog().skills.iter();
        let today: foldhash::HashSet<_> =
            skills.filter_map(|skill| self.revision.relative(&skill.path)).collect();
        let mut votes = BTreeMap::<&Path, usize>::new();
        for (gone, _) in self.export.taken.iter().filter(|(_, state)| **state == State::Gone) {
            let has_moved = |from: &&Path| {
                gone.strip_prefix(from).is_ok_and(|rest| today.contains(&self.path.join(rest)))
            };
            gone.ancestors().filter(has_moved).for_each(|from| *votes.entry(from).or_default() += 1);
        }
        votes.into_iter().max_by_key(|(_, count)| *count).map(|(from, _)| from.to_owned())
    }

    /// Copies the file that `error` misses, or puts today's in place of a broken one, so that a repair can pass.
    /// Returns whether another try may succeed.
    fn mend(&mut self, error: &Error, name: &str, progress: &dyn Progress) -> Result<bool, Error> {
        let culprit = error.file().and_then(|path| self.within_copy(path));
        if culprit.as_ref().is_some_and(|path| self.inputs.add(path, Kind::File)) {
            return self.export().map(|()| true);
        }
        let (settings, fixtures) = (self.project.settings_path(), &self.project.settings.flags.fixtures);
        for path in culprit.into_iter().chain(self.revision.relative(&settings)) {
            let (today, is_new) = (self.revision.top.join(&path), !self.export.top.join(&path).exists());
            let had_no_cases = is_new && fixtures.iter().any(|named| file::is_same(named, &today));
            let content =
                if had_no_cases { Some(Vec::new()) } else { file::read_bytes(&today, file::DATA_LIMIT).ok() };
            if self.export.replace(&path, content) {
                if !is_new {
                    let path = file::display(&today);
                    progress.announce(&format!(
                        "note: {path} is broken at {name}, so its changes are not compared."
                    ));
                }
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `path` from the top of the copy, if it lies there.
    fn within_copy(&self, path: &Path) -> Option<PathBuf> {
        let path = std::path::absolute(path).ok()?;
        // The folder of a missing file may be missing too.
        let (real, above) =
            path.ancestors().skip(1).find_map(|above| Some((dunce::canonicalize(above).ok()?, above)))?;
        Some(real.strip_prefix(&self.export.top).ok()?.join(path.strip_prefix(above).ok()?))
    }

    /// `text` with the working tree's paths for the copy's.
    fn without_copy(&self, text: &str) -> String {
        text.replace(&file::display(&self.export.top), &file::display(&self.revision.top))
    }
}

fn refused(error: service::Error) -> Error {
    Error::usage(error.problem, error.remedy)
}

fn holds_no_file(folder: &Path) -> bool {
    let is_empty =
        |mut entries: fs::ReadDir| entries.all(|entry| entry.is_ok_and(|entry| holds_no_file(&entry.path())));
    !folder.is_symlink() && fs::read_dir(folder).is_ok_and(is_empty)
}

/// The gated router, if the old cases are replayed under it.
fn replayed_router(old: &Project, project: &Project) -> Option<String> {
    let gated = project.offline_gate().router;
    let then = old.router_info(&gated.name);
    (!then.kind.is_empty() && !then.leaves_process).then_some(gated.name)
}

fn of_projects(
    name: &str,
    old: &Project,
    inspection: Inspection,
    project: &Project,
    suite: &Suite,
) -> Result<Reference, Error> {
    let place = project.baseline_path().unwrap_or_else(|| project.library.layout.path.clone());
    let mut before = Baseline::of(&inspection.record, &inspection.usual_gate, inspection.snapshot, place);
    before.migrate_ids(&suite.cases, project.catalog());

    let stored = |project: &Project| {
        let bytes = fs::read(project.baseline_path()?).ok()?;
        Some(bytes.into_iter().filter(|byte| *byte != b'\r').collect::<Vec<_>>())
    };
    let mut accepted = None;
    if stored(old) != stored(project) {
        accepted = project.baseline(suite)?.filter(|baseline| baseline.snapshot().is_some());
    } else if replayed_router(old, project).is_none() && !old.usual_gate().router.is_proxy {
        before.take_outcomes(project.baseline(suite)?);
    }
    let stored_before = accepted.as_ref().and_then(|_| old.baseline(suite).ok()?);
    Ok(Reference {
        name: name.to_owned(),
        accepted,
        stored_before,
        renamed: renames(old.catalog(), project.catalog()),
        is_revision: true,
        ..Reference::from(before)
    })
}
