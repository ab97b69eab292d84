//! `routeval init`

use std::fs;
use std::path::Path;

use super::shared::{LibraryPath, Shared};
use super::{Exit, console};
use crate::report::terminal::{DIM, GREEN, PLAIN, Page};
use crate::{Error, config, file, fixture, starter};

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
    let home = if layout.focused { &layout.base } else { &layout.path };
    match &project.config.path {
        Some(existing) => keep(&mut page, existing),
        None => create(&mut page, &home.join(config::FILE_NAME), starter::CONFIG)?,
    }
    match project.suite_if_any()?.files.first() {
        Some(existing) => keep(&mut page, &existing.path),
        None => {
            let folder = if layout.focused { &layout.path } else { layout.skills_folder() };
            create(&mut page, &folder.join(fixture::FILE_NAME), &starter::fixtures(&project)?)?;
        }
    }
    match args.ci {
        Some(Service::Github) => create(
            &mut page,
            &layout.base.join(".github/workflows/routeval.yml"),
            &starter::job(starter::GITHUB_JOB),
        )?,
        Some(Service::Gitlab) => {
            create(&mut page, &layout.base.join(".gitlab/routeval.yml"), &starter::job(starter::GITLAB_JOB))?;
            page.line(2, "Its first lines show how to include it from .gitlab-ci.yml.");
        }
        None => {}
    }
    page.line(
        0,
        "Next: `routeval run`, then `routeval add TEXT --expect SKILL` for each request that matters.",
    );
    console::print(&page.finish())?;
    Ok(Exit::Passed)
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
