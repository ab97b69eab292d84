//! The flags that every command takes, and how they override the settings file.

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use crate::Error;
use crate::app::config::Config;
use crate::app::project::{Options, Project};
use crate::privacy::{self, Mode};
use crate::record::Record;
use crate::service::Consent;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Shared options", about = None, long_about = None)]
pub(super) struct Shared {
    /// Read these cases instead of searching for them; repeatable
    #[arg(long, global = true, value_name = "FILE")]
    pub fixtures: Vec<PathBuf>,

    /// The skill that another tool's file of cases is about
    #[arg(long, global = true, value_name = "NAME")]
    pub skill: Option<String>,

    /// The routers to use; the first is gated [default: trigger,bm25,fuzzy]
    #[arg(long, global = true, value_name = "A,B", value_delimiter = ',')]
    pub router: Vec<String>,

    /// What a real name in a fixture does [default: enforce]
    #[arg(long, global = true, value_name = "MODE")]
    privacy: Option<Privacy>,

    /// Names that must not appear in fixtures; repeatable
    #[arg(long, global = true, value_name = "FILE")]
    denylist: Vec<PathBuf>,

    /// Show flagged text instead of masking it
    #[arg(long, global = true)]
    pub reveal: bool,

    /// The agent: openclaw, claude-code, codex, pi, typeclaw, hermes or agentskills
    #[arg(long, global = true, value_name = "NAME")]
    runtime: Option<String>,

    /// Also load the runtime's skills and settings from the home folder
    #[arg(long, global = true)]
    user: bool,

    /// Settings file [default: the nearest routeval.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Threads to use [default: one a core]
    #[arg(long, short, global = true, value_name = "N")]
    jobs: Option<NonZeroU16>,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Privacy {
    Enforce,
    Warn,
    Off,
}

/// The positional PATH of most commands.
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct LibraryPath {
    /// A repository, a skills folder or one skill's folder
    #[arg(default_value = ".")]
    pub path: PathBuf,
}

/// The `--format` of a command with no CI formats.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum TableOrJson {
    #[default]
    Table,
    Json,
}

impl Shared {
    pub(super) fn start_threads(&self) -> Result<(), Error> {
        let Some(jobs) = self.jobs else { return Ok(()) };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.get().into()).build_global();
        pool.map_err(|error| {
            Error::usage(format!("cannot start {jobs} threads: {error}"), "Pass a smaller --jobs.")
        })
    }

    /// The settings for the library at `path`, with the flags applied.
    pub(super) fn config(&self, path: &Path) -> Result<Config, Error> {
        let mut config = match &self.config {
            Some(file) => Config::read(file)?,
            None => Config::find(path)?,
        };
        if !self.fixtures.is_empty() {
            config.fixtures = self.fixtures.clone();
        }
        if let Some(privacy) = self.privacy {
            config.privacy.mode = match privacy {
                Privacy::Enforce => Mode::Enforce,
                Privacy::Warn => Mode::Warn,
                Privacy::Off => Mode::Off,
            };
        }
        config.privacy.denylist.extend(self.denylist.iter().cloned());
        config.runtime.name = self.runtime.clone().or(config.runtime.name);
        config.runtime.user = self.user;
        Ok(config)
    }

    pub(super) fn options(&self) -> Options {
        Options {
            routers: self.router.iter().map(|name| name.trim().to_owned()).collect(),
            consent: (!self.router.is_empty()).then(Consent::from_command_line),
            skill: self.skill.clone(),
            selected_fixtures: !self.fixtures.is_empty(),
            reveal: self.reveal,
            ..Options::default()
        }
    }

    /// A saved record, masked unless `--reveal` is given.
    pub(super) fn record(&self, path: &Path) -> Result<Record, Error> {
        let record = Record::read(path)?;
        if self.reveal {
            return Ok(record);
        }
        privacy::saved::mask(record).map_err(|_| {
            Error::invalid(
                path,
                1,
                "this record holds flagged text that cannot be masked",
                "Pass --reveal, or run again without it.",
            )
        })
    }

    pub(super) fn open(&self, path: &Path) -> Result<Project, Error> {
        Project::with(path, self.config(path)?, self.options())
    }
}
