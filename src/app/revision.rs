//! The library as it was at a git revision, to compare today's with.

use std::fs;
use std::path::Path;

use super::inspect::{Inspector, Scope};
use crate::fixture::Suite;
use crate::gate::Reference;
use crate::gate::baseline::Baseline;
use crate::progress::Progress;
use crate::project::{Flags, Project};
use crate::service::{self, git::Revision};
use crate::{Error, file};

/// The kinds of file that a library is made of. Names without an ending, such as `.gitignore`, count too.
const ENDINGS: [&str; 9] = ["md", "json", "jsonl", "yaml", "yml", "toml", "csv", "tsv", "txt"];

/// `None` when the revision has no skills there.
pub(super) fn reference(
    project: &Project,
    suite: &Suite,
    name: &str,
    progress: &dyn Progress,
) -> Result<Option<Reference>, Error> {
    let refused = |error: service::Error| Error::usage(error.problem, error.remedy);
    let layout = &project.library.layout;
    let revision = Revision::find(&layout.path, name).map_err(refused)?;
    let inside =
        |path: &Path| file::real(path).strip_prefix(&revision.top).map(Path::to_owned).unwrap_or_default();
    let (path, base) = (inside(&layout.path), inside(&layout.base));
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
        is_near && size <= file::DATA_LIMIT && ending.is_none_or(|ending| ENDINGS.contains(&ending.as_str()))
    };
    revision.export(&top, wanted).map_err(refused)?;

    // No program is run on a copy of half the repository.
    let flags = Flags { routers: Vec::new(), consent: None, ..project.settings.flags.clone() };
    // A denylist is often kept out of the repository, so both sides use today's.
    let opened = Project::load_with(&top.join(&path), &flags, |settings| {
        settings.privacy.denylist = project.settings.privacy.denylist.clone()
    });
    match opened {
        Ok(old) => of_projects(name, &old, project, suite, progress).map(Some),
        Err(error) if matches!(error, Error::NoSkills { .. }) || !top.join(&path).is_dir() => {
            progress
                .announce(&format!("note: {name} has no skills here, so there is nothing to compare with."));
            Ok(None)
        }
        Err(error) => Err(Error::usage(
            format!("cannot load the library at {name}: {error}"),
            "Compare with another revision.",
        )),
    }
}

fn of_projects(
    name: &str,
    old: &Project,
    project: &Project,
    suite: &Suite,
    progress: &dyn Progress,
) -> Result<Reference, Error> {
    let gated = project.offline_gate().router;
    // A proxy's cases decide nothing.
    let then = old.router_info(&gated.name);
    let is_replayed = !gated.is_proxy && !then.kind.is_empty() && !then.leaves_process;
    let inspector = Inspector {
        project: old,
        suite: &old.suite_if_any()?,
        scope: Scope::Library,
        baseline: None,
        progress,
    };
    let inspection = inspector.inspect(&Vec::from_iter(is_replayed.then_some(gated.name)))?.into_inner();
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
    } else if !is_replayed && !old.usual_gate().router.is_proxy {
        before.take_outcomes(project.baseline(suite)?);
    }
    Ok(Reference { name: name.to_owned(), before, accepted, is_revision: true })
}
