//! `routeval init`

use super::shared::LibraryPath;
use super::{Exit, console};
use crate::app;
use crate::app::starter::job::{self, Job};
use crate::project::Flags;
use crate::{Error, report};

/// Write settings, starter cases and, if asked, a CI job
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  routeval init\n  routeval init --ci github --git URL\n  routeval init --ci gitlab --release URL --sha256 HEX"
)]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// Also write a job for this CI service
    #[arg(long, value_name = "SERVICE", num_args = 0..=1, default_missing_value = "github")]
    ci: Option<Service>,

    /// The folder of release archives that the job fetches routeval from [default: for --git on GitHub, its release]
    #[arg(long, value_name = "URL", requires = "ci")]
    release: Option<String>,

    /// The checksum of the runner's archive [default: from the release's SHA256SUMS]
    #[arg(long, value_name = "HEX", requires = "ci")]
    sha256: Option<String>,

    /// routeval's repository, which the job builds when it can fetch no release
    #[arg(long, value_name = "URL", requires = "ci")]
    git: Option<String>,

    /// The commit or tag to build [default: this version's tag, or else the default branch]
    #[arg(long, value_name = "REV", requires = "ci")]
    rev: Option<String>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Service {
    Github,
    Gitlab,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    let Args { library, ci, release, sha256, git, rev } = args;
    let service = ci.map(|service| match service {
        Service::Github => &job::GITHUB,
        Service::Gitlab => &job::GITLAB,
    });
    let job = service.map(|service| Job { service, release, sha256, git, rev });
    let steps = app::init::run(flags, &library.path, job.as_ref())?;
    console::print(&report::init::table(&steps, console::terminal()))?;
    Ok(Exit::Passed)
}
