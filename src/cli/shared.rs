//! The flags that every command takes.

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, ValueEnum};
use serde::Serialize;
use strum::VariantNames;

use super::console;
use crate::catalog::Layout;
use crate::privacy::{Masked, Mode};
use crate::project::{Flags, Project};
use crate::report::hint::TypedPath;
use crate::report::terminal::Terminal;
use crate::router::registry;
use crate::service::Consent;
use crate::{Error, file, report, runtime};

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Shared options", about = None, long_about = None)]
pub(super) struct Shared {
    /// Read only this file of cases; repeatable
    #[arg(long, global = true, value_name = "FILE")]
    fixtures: Vec<PathBuf>,

    /// Teach the learned routers these cases [default: your cases, cross-validated]; repeatable
    #[arg(long, global = true, value_name = "FILE")]
    examples: Vec<PathBuf>,

    /// The skill that another tool's file of cases is about
    #[arg(long, global = true, value_name = "NAME")]
    skill: Option<String>,

    /// What picks the skills: offline routers, llm, or a real agent such as claude-code. The first decides pass or
    /// fail [default: trigger,bm25,fuzzy]
    #[arg(long, global = true, value_name = "A,B", value_delimiter = ',')]
    router: Vec<String>,

    /// Whether a real name in a case fails the run [default: enforce]
    #[arg(long, global = true, value_name = "MODE", value_parser = one_of::<Mode>())]
    privacy: Option<Mode>,

    /// Names that must not appear in cases; repeatable
    #[arg(long, global = true, value_name = "FILE")]
    denylist: Vec<PathBuf>,

    /// Show flagged text instead of masking it
    #[arg(long, global = true)]
    reveal: bool,

    #[arg(long, global = true, value_name = "NAME", help = format!("Load and list skills as this agent does, without running it: {}", runtime::names().join(", ")))]
    runtime: Option<String>,

    /// Load only these of the repository's plugins, as if installed together
    #[arg(long, global = true, value_name = "A,B", value_delimiter = ',')]
    plugin: Vec<String>,

    /// Also load the agent's skills, plugins and settings from the home folder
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

/// The id of `--dry-run`, also where a command declares the flag itself.
pub(super) const DRY_RUN: &str = "dry_run";

/// For each command that can ask a model.
pub(super) fn dry_run() -> Arg {
    let help = "Say how many calls to a model it would make; make none, and write nothing";
    // After the command's own options, and under their heading.
    Arg::new(DRY_RUN)
        .long("dry-run")
        .action(ArgAction::SetTrue)
        .help(help)
        .help_heading(None)
        .display_order(100)
}

/// The positional PATH of most commands.
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct LibraryPath {
    /// A repository, a skills folder, one skill, or MCP tools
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

/// The shared flags that do nothing for `command`, which accepts them all the same.
pub(super) fn ignored_by(command: &str) -> Vec<&'static str> {
    const OF_A_LIBRARY: [&str; 10] = [
        "fixtures", "examples", "skill", "router", "privacy", "denylist", "runtime", "plugin", "user",
        "config",
    ];
    match command {
        "lint" => vec!["router", "examples"],
        "cost" => vec!["router"],
        "mine" => vec!["router", "examples", "privacy", "reveal"],
        "import" => vec!["fixtures", "examples", "router"],
        "init" => vec!["reveal"],
        "list" | "usage" => vec!["fixtures", "examples", "skill", "router"],
        "report" | "routing-eval" | "check-resolvable" => {
            vec!["fixtures", "examples", "skill", "router", "runtime", "plugin", "user"]
        }
        "completions" | "man" => [&OF_A_LIBRARY[..], &["reveal", "jobs"]].concat(),
        _ => Vec::new(),
    }
}

pub(super) fn warn_of_ignored(command: &str, matches: &ArgMatches, shared: &Shared) {
    let ignored = ignored_by(command);
    let agent = shared.router.iter().find(|name| runtime::is_name(name));
    let agent = agent.filter(|_| shared.runtime.is_none() && !ignored.contains(&"runtime"));
    for flag in ignored.iter().filter(|flag| matches.value_source(flag) == Some(ValueSource::CommandLine)) {
        let remedy = match agent.filter(|_| *flag == "router") {
            Some(agent) => format!("To load the skills as {agent} does, pass --runtime {agent}."),
            None => "Leave it out.".to_owned(),
        };
        console::notice(&format!("warning: --{flag} has no effect on `routeval {command}`. {remedy}"));
    }
}

/// Says that `--runtime` runs no agent, where one could be asked and none is.
pub(super) fn point_to_router(project: &Project, flags: &Flags) {
    let Some(agent) = flags.runtime.as_deref().filter(|name| registry::is_built_in(name)) else { return };
    if flags.routers.is_empty()
        && !project.router_names().iter().any(|name| project.router_info(name).is_noisy)
    {
        console::notice(&format!("note: --runtime does not run {agent}. To ask it, pass --router {agent}."));
    }
}

/// The commands that edit, move or offer skills, or look for their loads.
pub(super) const OF_SKILLS: [&str; 8] =
    ["suggest", "tier", "sweep", "hook", "route", "mine", "usage", "init"];

/// Has the report's hints name the library that was asked about.
pub(super) fn keep_path(path: &Path) {
    let word = file::shell_word(path);
    if word != "." {
        let commands = taking_path(&<super::Cli as clap::CommandFactory>::command(), "routeval");
        TypedPath { word, is_relative: path.is_relative(), commands }.keep();
    }
}

/// The library that the command line names.
pub(super) fn typed_path(matches: &ArgMatches) -> Option<&Path> {
    let (name, own) = matches.subcommand()?;
    let own = own.subcommand().map_or(own, |(_, inner)| inner);
    // Of two libraries, the later one is being worked on.
    let path = ["after", "path"].into_iter().find_map(|id| own.try_get_one::<PathBuf>(id).ok()?)?;
    (name != "compare" || !crate::app::compare::is_record(path)).then_some(path)
}

/// The commands below `parent` that take a library as PATH, each with how many arguments come first.
fn taking_path(parent: &clap::Command, words: &str) -> Vec<(String, usize)> {
    let of_command = |command: &clap::Command| {
        let words = format!("{words} {}", command.get_name());
        let place = command.get_positionals().position(|argument| argument.get_id() == "path");
        let own = place.filter(|_| !command.has_subcommands()).map(|place| (words.clone(), place));
        taking_path(command, &words).into_iter().chain(own)
    };
    parent.get_subcommands().flat_map(of_command).collect()
}

/// The project that `cost`, `tier` and `sweep` price. As `run` does, they take skills that the agent lacks as installed.
pub(super) fn priced(project: Project) -> Result<Project, Error> {
    let view = project.library.view();
    if view.has_skills() && view.catalog.without_subagents().iter().all(|skill| skill.switched_off) {
        let warning = format!(
            "{} loads none of these skills, so they cost nothing. `routeval check` says why.",
            view.name()
        );
        console::notice(&format!("warning: {}", report::hint::with_path(&warning, false)));
    }
    let Some(library) = project.library.as_if_installed()? else { return Ok(project) };
    console::notice(&format!(
        "warning: {}",
        report::hint::with_path(&report::not_loaded(library.view().name()), false)
    ));
    Ok(Project::new(library, project.settings))
}

/// Refuses a list of tools as the PATH of a command that works on skills alone.
pub(super) fn refuse_tools(matches: &ArgMatches) -> Result<(), Error> {
    let Some((command, own)) = matches.subcommand().filter(|(name, _)| OF_SKILLS.contains(name)) else {
        return Ok(());
    };
    let own = own.subcommand().map_or(own, |(_, inner)| inner);
    let path = own.try_get_one::<PathBuf>("path").ok().flatten();
    let Some(path) = path.filter(|path| Layout::takes_for_tools(path)) else { return Ok(()) };
    Err(Error::usage(
        format!("`{command}` works on skills, and {} lists MCP tools", file::display(path)),
        "`check`, `run`, `explain` and `cost` work on tools. Change a tool in its server, then run `routeval import --mcp` again.",
    ))
}

impl Shared {
    /// Refuses a router's name as the agent of a command that loads a library.
    pub(super) fn refuse_router_as_agent(&self, command: &str) -> Result<(), Error> {
        let ignored = ignored_by(command);
        let name =
            self.runtime.as_deref().filter(|name| registry::is_built_in(name) && !runtime::is_name(name));
        let Some(name) = name.filter(|_| !ignored.contains(&"runtime")) else { return Ok(()) };
        let on = if ignored.contains(&"router") { " to `routeval run`" } else { "" };
        Err(Error::usage(
            format!("`{name}` is a router, and --runtime takes an agent"),
            format!("Pass --router {name}{on}. The agents are {}.", runtime::names().join(", ")),
        ))
    }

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
