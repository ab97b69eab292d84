//! Starts a library: settings, fixtures and a CI job. It overwrites nothing, and writes all of them or none.

use std::fs;
use std::path::{Path, PathBuf};

use super::starter;
use super::starter::job::Job;
use crate::catalog::{Layout, Root, files_in, is_fixture_name};
use crate::file::Changes;
use crate::library::Library;
use crate::privacy::Masked;
use crate::project::{Flags, Project, Settings, settings};
use crate::{Error, file, fixture};

const EXAMPLE_SKILL: &str = "skills/gift-advisor/SKILL.md";

pub(crate) enum Step {
    Wrote(String),
    Kept(String),
    Advice(&'static str),
}

/// A file that the library should have.
struct Wanted {
    path: PathBuf,
    /// `None` for one that is known to exist.
    text: Option<String>,
    advice: Vec<&'static str>,
}

impl Wanted {
    fn new(path: PathBuf, text: impl Into<String>) -> Self {
        Self { path, text: Some(text.into()), advice: Vec::new() }
    }

    fn existing(path: &Path) -> Self {
        Self { path: path.to_owned(), text: None, advice: Vec::new() }
    }
}

pub(crate) fn run(flags: &Flags, path: &Path, job: Option<&Job>) -> Result<Masked<Vec<Step>>, Error> {
    let mut files = Vec::new();
    let (project, example_cases) = match Project::load(path, flags) {
        Err(Error::NoSkills { skipped, .. }) if skipped.is_empty() => {
            files.push(Wanted::new(path.join(EXAMPLE_SKILL), starter::SKILL));
            with_example_skill(flags, path).map(|(project, cases)| (project, Some(cases)))?
        }
        project => (project?, None),
    };
    let layout = &project.library.layout;
    files.push(match &project.settings.path {
        Some(existing) => Wanted::existing(existing),
        None => Wanted::new(layout.top().join(settings::FILE_NAME), starter::CONFIG),
    });
    files.push(match project.suite_if_any()?.files.first() {
        Some(existing) => Wanted::existing(&existing.path),
        None => {
            let folder = if layout.focused { &layout.path } else { layout.skills_folder() };
            let cases = example_cases.map_or_else(|| starter::fixtures(&project), Ok)?;
            let advice =
                vec!["Its starter cases only show the format. Add requests that people really type."];
            Wanted { advice, ..Wanted::new(folder.join(fixture::FILE_NAME), cases) }
        }
    });
    files.extend(job.map(|job| job_file(job, &layout.base)).transpose()?);
    Ok(project.masked(write(files)?))
}

/// The library as it will be, and its cases. Nothing may be written there yet, so the skill is read from a copy.
fn with_example_skill(flags: &Flags, path: &Path) -> Result<(Project, String), Error> {
    let cannot_write = |source| Error::Write { path: std::env::temp_dir(), source };
    let copy = tempfile::tempdir().map_err(cannot_write)?;
    let skill = copy.path().join(EXAMPLE_SKILL);
    fs::create_dir_all(file::parent(&skill))
        .and_then(|()| fs::write(&skill, starter::SKILL))
        .map_err(cannot_write)?;
    let settings = Settings::load(path, flags)?;
    let project = Project::new(Library::load(copy.path(), &settings.runtime)?, settings.clone());
    let cases = starter::fixtures(&project)?;

    let roots = vec![Root::new(path.join("skills"), "skills")];
    let layout = Layout { path: path.to_owned(), base: path.to_owned(), roots, ..Layout::default() };
    let mut catalog = project.catalog().clone();
    catalog.fixture_files = layout.homes().iter().flat_map(|home| files_in(home, is_fixture_name)).collect();
    catalog.layout = layout;
    Ok((Project::new(Library::of(catalog, &settings.runtime)?, settings), cases))
}

/// A CI service looks only at the top of the repository, so the job goes there and names the library.
fn job_file(job: &Job, library: &Path) -> Result<Wanted, Error> {
    let real = file::real(library);
    let top = file::repository_of(library).filter(|top| *top != real);
    let path = top.as_deref().unwrap_or(library).join(job.service.place);
    if path.symlink_metadata().is_ok() {
        let unused = (job.release.is_some() || job.git.is_some())
            .then_some("It keeps its own source of routeval. To replace it, remove it and run this again.");
        return Ok(Wanted { advice: unused.into_iter().collect(), ..Wanted::existing(&path) });
    }
    let inner = top.as_ref().and_then(|top| real.strip_prefix(top).ok()).map(file::display);
    // Anything else would need quoting for both YAML and the shell.
    let is_plain = |path: &&str| path.chars().all(|c| c.is_alphanumeric() || "/._- ".contains(c));
    let named = inner.as_deref().filter(is_plain);
    let unnamed =
        (inner.is_some() && named.is_none()).then_some("Add the library's folder to its `check` command.");
    Ok(Wanted { advice: job.advice().chain(unnamed).collect(), ..Wanted::new(path, job.text(named)?) })
}

fn write(files: Vec<Wanted>) -> Result<Vec<Step>, Error> {
    let mut changes = Changes::begin(files.iter().map(|wanted| &wanted.path))?;
    let mut steps = Vec::new();
    for Wanted { path, text, advice } in files {
        steps.push(match text.filter(|_| path.symlink_metadata().is_err()) {
            Some(text) => {
                changes.create(&path, text)?;
                Step::Wrote(file::display(&path))
            }
            None => Step::Kept(file::display(&path)),
        });
        steps.extend(advice.into_iter().map(Step::Advice));
    }
    changes.commit()?;
    Ok(steps)
}
