//! Starts a library: settings, fixtures and a CI job. It overwrites nothing.

use std::fs;
use std::path::Path;

use super::{Setup, config, starter};
use crate::privacy::{Mask, Masked, Masker};
use crate::{Error, file, fixture};

/// A CI service's job.
pub(crate) struct Job {
    place: &'static str,
    template: &'static str,
    advice: &'static str,
}

pub(crate) const GITHUB: Job = Job {
    place: ".github/workflows/routeval.yml",
    template: starter::GITHUB_JOB,
    advice: "Set the repository variable ROUTEVAL_GIT to the Git URL of routeval's source.",
};

pub(crate) const GITLAB: Job = Job {
    place: ".gitlab/routeval.yml",
    template: starter::GITLAB_JOB,
    advice: "Its first lines show how to include it from .gitlab-ci.yml, and which variable to set.",
};

pub(crate) enum Step {
    Wrote(String),
    Kept(String),
    Advice(&'static str),
}

impl Mask for Vec<Step> {
    /// They name only files.
    fn mask(&mut self, _: &Masker) {}
}

/// What was done, also when a later step failed.
pub(crate) fn run(setup: &Setup, path: &Path, job: Option<&Job>) -> (Masked<Vec<Step>>, Result<(), Error>) {
    let mut steps = Vec::new();
    let result = start(&mut steps, setup, path, job);
    (Masker::default().mask(steps), result)
}

fn start(steps: &mut Vec<Step>, setup: &Setup, path: &Path, job: Option<&Job>) -> Result<(), Error> {
    let project = match setup.open(path) {
        Err(Error::NoSkills { skipped, .. }) if skipped.is_empty() => {
            create(steps, &path.join("skills/gift-advisor/SKILL.md"), starter::SKILL)?;
            setup.open(path)?
        }
        project => project?,
    };
    let layout = &project.catalog.layout;
    match &project.config.path {
        Some(existing) => steps.push(Step::Kept(file::display(existing))),
        None => create(steps, &layout.top().join(config::FILE_NAME), starter::CONFIG)?,
    }
    match project.suite_if_any()?.files.first() {
        Some(existing) => steps.push(Step::Kept(file::display(&existing.path))),
        None => {
            let folder = if layout.focused { &layout.path } else { layout.skills_folder() };
            create(steps, &folder.join(fixture::FILE_NAME), &starter::fixtures(&project)?)?;
        }
    }
    job.map_or(Ok(()), |job| create_job(steps, job, &layout.base))
}

/// A CI service looks only at the top of the repository, so the job goes there and names the library.
fn create_job(steps: &mut Vec<Step>, job: &Job, library: &Path) -> Result<(), Error> {
    let real = dunce::canonicalize(library).unwrap_or_default();
    let top = file::repository_of(library).filter(|top| *top != real);
    let inner = top.as_ref().and_then(|top| real.strip_prefix(top).ok()).map(file::display);
    // Anything else would need quoting for both YAML and the shell.
    let is_plain = |path: &&str| path.chars().all(|c| c.is_alphanumeric() || "/._- ".contains(c));
    let named = inner.as_deref().filter(is_plain);
    create(steps, &top.as_deref().unwrap_or(library).join(job.place), &starter::job(job.template, named))?;
    steps.push(Step::Advice(job.advice));
    if inner.is_some() && named.is_none() {
        steps.push(Step::Advice("Add the library's folder to its `check` command."));
    }
    Ok(())
}

fn create(steps: &mut Vec<Step>, path: &Path, content: &str) -> Result<(), Error> {
    if path.symlink_metadata().is_ok() {
        steps.push(Step::Kept(file::display(path)));
        return Ok(());
    }
    fs::create_dir_all(file::parent(path))
        .map_err(|source| Error::Write { path: path.to_owned(), source })?;
    file::write_atomic(path, content.as_bytes())?;
    steps.push(Step::Wrote(file::display(path)));
    Ok(())
}
