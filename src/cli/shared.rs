//! The flags that every command takes.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{ArgMatches, ValueEnum};
use serde::Serialize;
use strum::VariantNames;

use super::console;
use crate::privacy::{Masked, Mode};
use crate::project::Flags;
use crate::report::terminal::Terminal;
use crate::service::Consent;
use crate::{Error, report, runtime};

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Shared options", about = None, long_about = None)]
pub(super) struct Shared {
    /// Read these cases instead of searching for them; repeatable
    #[arg(long, global = true, value_name = "FILE")]
    fixtures: Vec<PathBuf>,

    /// Teach the learned routers these cases [default: the fixtures, cross-validated]; repeatable
    #[arg(long, global = true, value_name = "FILE")]
    examples: Vec<PathBuf>,

    /// The skill that another tool's file of cases is about
    #[arg(long, global = true, value_name = "NAME")]
    skill: Option<String>,

    /// The routers to use; the first is gated [default: trigger,bm25,fuzzy; learned for a shortlist]
    #[arg(long, global = true, value_name = "A,B", value_delimiter = ',')]
    router: Vec<String>,

    /// What a real name in a fixture does [default: enforce]
    #[arg(long, global = true, value_name = "MODE", value_parser = one_of::<Mode>())]
    privacy: Option<Mode>,

    /// Names that must not appear in fixtures; repeatable
    #[arg(long, global = true, value_name = "FILE")]
    denylist: Vec<PathBuf>,

    /// Show flagged text instead of masking it
    #[arg(long, global = true)]
    reveal: bool,

    #[arg(long, global = true, value_name = "NAME", help = format!("The agent: {}", runtime::names().join(", ")))]
    runtime: Option<String>,

    /// Load only these of the repository's plugins, as if installed together
    #[arg(long, global = true, value_name = "A,B", value_delimiter = ',')]
    plugin: Vec<String>,

    /// Also load the runtime's skills, plugins and settings from the home folder
    #[arg(long, global = true)]
    user: bool,

    /// Settings file [default: the nearest routeval.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Threads to use [default: one a core]
    #[arg(long, short, global = true, value_name = "N")]
    jobs: Option<NonZeroU16>,
}

/// A flag that takes the name of one of an enum's variants.
pub(super) fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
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

impl TableOrJson {
    pub(super) fn print<T: Serialize>(
        self,
        result: &Masked<T>,
        table: impl FnOnce(&Masked<T>, Terminal) -> String,
    ) -> Result<(), Error> {
        console::print(&match self {
            Self::Table => table(result, console::terminal()),
            Self::Json => report::json::render(result),
        })
    }
}

/// Every command accepts every shared flag, so one that does nothing there is pointed out.
pub(super) fn warn_of_ignored(command: &str, matches: &ArgMatches) {
    const OF_A_LIBRARY: [&str; 10] = [
        "fixtures", "examples", "skill", "router", "privacy", "denylist", "runtime", "plugin", "user",
        "config",
    ];
    let ignored = match command {
        "lint" => vec!["router", "examples"],
        "cost" => vec!["router"],
        "mine" => vec!["router", "examples", "privacy", "reveal"],
        "import" => vec!["fixtures", "examples", "router"],
        "init" => vec!["reveal"],
        "list" => vec!["fixtures", "examples", "skill", "router"],
        "report" | "routing-eval" | "check-resolvable" => OF_A_LIBRARY.into(),
        "completions" | "man" => [&OF_A_LIBRARY[..], &["reveal", "jobs"]].concat(),
        _ => Vec::new(),
    };
    for flag in ignored.iter().filter(|flag| matches.value_source(flag) == Some(ValueSource::CommandLine)) {
        console::notice(&format!("warning: --{flag} has no effect on `routeval {command}`. Leave it out."));
    }
}

impl Shared {
    pub(super) fn start_threads(&self) -> Result<(), Error> {
        let Some(jobs) = self.jobs else { return Ok(()) };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.get().into()).build_global();
        pool.map_err(|error| {
            Error::usage(format!("cannot start {jobs} threads: {error}"), "Pass a smaller --jobs.")
        })
    }

    pub(super) fn into_flags(self) -> Flags {
        let trimmed = |names: &[String]| names.iter().map(|name| name.trim().to_owned()).collect();
        Flags {
            routers: trimmed(&self.router),
            consent: (!self.router.is_empty()).then(Consent::from_command_line),
            plugins: trimmed(&self.plugin),
            privacy: self.privacy,
            config_file: self.config,
            fixtures: self.fixtures,
            examples: self.examples,
            denylist: self.denylist,
            runtime: self.runtime,
            user: self.user,
            skill: self.skill,
            reveal: self.reveal.into(),
            ..Flags::default()
        }
    }
}
