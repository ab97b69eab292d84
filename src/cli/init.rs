//! `routeval init`

use std::fs;
use std::path::Path;

use super::shared::{LibraryPath, Shared};
use super::{Exit, console};
use crate::app::{config, starter};
use crate::report::terminal::{DIM, GREEN, PLAIN, Page};
use crate::{Error, file, fixture};

/// Write a commented config, starter fixtures and, on request, a CI job; overwrites nothing
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval init\n  routeval init --ci github")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// Also write a job for this CI service
    #[arg(long, value_name = "SERVICE", num_args = 0..=1, default_missing_value = "github")]
    ci: Option<Service>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Service {
    Github,
    Gitlab,
}

pub(super) fn run(args: Args, shared: &Shared) -> Result<Exit, Error> {
    let path = &args.library.path;
    let mut page = console::terminal().page();
    let project = match shared.open(path) {
        Err(Error::NoSkills { skipped, .. }) if skipped.is_empty() => {
            create(&mut page, &path.join("skills/gift-advisor/SKILL.md"), starter::SKILL)?;
            shared.open(path)?
        }
        project => project?,
    };
    let layout = &project.catalog.layout;
    match &project.config.path {
        Some(existing) => keep(&mut page, existing),
        None => create(&mut page, &layout.top().join(config::FILE_NAME), starter::CONFIG)?,
    }
    match project.suite_if_any()?.files.first() {
        Some(existing) => keep(&mut page, &existing.path),
        None => {
            let folder = if layout.focused { &layout.path } else { layout.skills_folder() };
            create(&mut page, &folder.join(fixture::FILE_NAME), &starter::fixtures(&project)?)?;
        }
    }
    if let Some(service) = args.ci {
        create_job(&mut page, service, &layout.base)?;
    }
    page.line(
        0,
        "Next: `routeval run`, then `routeval add TEXT --expect SKILL` for each request that matters.",
    );
    console::print(&page.finish())?;
    Ok(Exit::Passed)
}

/// A CI service looks only at the top of the repository, so the job goes there and names the library.
fn create_job(page: &mut Page, service: Service, library: &Path) -> Result<(), Error> {
    let real = dunce::canonicalize(library).unwrap_or_default();
    let top = file::repository_of(library).filter(|top| *top != real);
    let inner = top.as_ref().and_then(|top| real.strip_prefix(top).ok()).map(file::display);
    // Anything else would need quoting for both YAML and the shell.
    let is_plain = |path: &&str| path.chars().all(|c| c.is_alphanumeric() || "/._- ".contains(c));
    let named = inner.as_deref().filter(is_plain);
    let (place, template) = match service {
        Service::Github => (".github/workflows/routeval.yml", starter::GITHUB_JOB),
        Service::Gitlab => (".gitlab/routeval.yml", starter::GITLAB_JOB),
    };
    create(page, &top.as_deref().unwrap_or(library).join(place), &starter::job(template, named))?;
    page.line(
        2,
        "Its `cargo install` line takes routeval from the crate registry; change it to where you get it.",
    );
    if inner.is_some() && named.is_none() {
        page.line(2, "Add the library's folder to its `run` and `lint` commands.");
    }
    if matches!(service, Service::Gitlab) {
        page.line(2, "Its first lines show how to include it from .gitlab-ci.yml.");
    }
    Ok(())
}

fn create(page: &mut Page, path: &Path, content: &str) -> Result<(), Error> {
    if path.symlink_metadata().is_ok() {
        keep(page, path);
        return Ok(());
    }
    fs::create_dir_all(file::parent(path))
        .map_err(|source| Error::Write { path: path.to_owned(), source })?;
    file::write_atomic(path, content.as_bytes())?;
    page.spans(0, &[(GREEN, "Wrote"), (PLAIN, &file::display(path))]);
    Ok(())
}

fn keep(page: &mut Page, path: &Path) {
    page.spans(0, &[(DIM, "Kept"), (PLAIN, &format!("{}, which exists", file::display(path)))]);
}
