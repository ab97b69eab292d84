//! `routeval init`

use super::shared::LibraryPath;
use super::{Exit, console};
use crate::app::{self, Setup};
use crate::{Error, report};

/// Write settings, starter fixtures and, on request, a CI job; overwrites nothing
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

pub(super) fn run(args: Args, setup: &Setup) -> Result<Exit, Error> {
    let job = args.ci.map(|service| match service {
        Service::Github => &app::init::GITHUB,
        Service::Gitlab => &app::init::GITLAB,
    });
    let (steps, result) = app::init::run(setup, &args.library.path, job);
    console::print(&report::init::table(&steps, result.is_ok(), console::terminal()))?;
    result.map(|()| Exit::Passed)
}
