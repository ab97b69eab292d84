//! `routeval hook`

mod call;

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Parser;

pub(super) use call::{give_up, is_call_line, wrong_line};

use super::shared::TableOrJson;
use super::{Cli, Command, Exit};
use crate::project::Flags;
use crate::router::shortlist::TOP;
use crate::runtime::hook::Hooked;
use crate::serve::hook::{Hook, install, status};
use crate::{Error, report};

const DEADLINE_MS: u16 = 2000;

/// Have an agent add the skills that fit to each request
#[derive(Debug, clap::Args)]
#[command(
    subcommand_negates_reqs = true,
    disable_help_subcommand = true,
    override_usage = "routeval hook <COMMAND> [AGENT] [PATH] [OPTIONS]\n       routeval hook <AGENT> [PATH] [OPTIONS]",
    after_help = "The agent runs `routeval hook AGENT` itself. That always exits 0, and adds nothing on a fault.\n\n\
    Examples:\n  routeval hook install claude-code --write\n  routeval hook status\n  \
    echo '{\"prompt\": \"has my flight landed\"}' | routeval hook codex"
)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    #[arg(required = true, help = format!("The agent whose request is on standard input: {}", Hooked::names()))]
    agent: Option<String>,

    /// A repository or a skills folder [default: the agent's project]
    path: Option<PathBuf>,

    #[command(flatten)]
    limits: Limits,
}

#[derive(Debug, Clone, Copy, clap::Args)]
#[command(about = None, long_about = None)]
struct Limits {
    /// The most skills to offer on a turn [default: 5]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroU16>,

    /// Add nothing after this many milliseconds [default: 2000]
    #[arg(long, value_name = "MS")]
    deadline_ms: Option<u16>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Show the change to the agent's settings; --write makes it, and --user is for every project
    Install {
        #[command(flatten)]
        target: Target,

        /// Make the change
        #[arg(long)]
        write: bool,

        #[command(flatten)]
        limits: Limits,
    },
    /// Take the hook out of the project's settings, or with --user out of yours
    Uninstall {
        #[command(flatten)]
        target: Target,

        /// Only show the change
        #[arg(long)]
        dry_run: bool,

        /// Accepted, since `install` takes it
        #[arg(long, hide = true, conflicts_with = "dry_run")]
        write: bool,
    },
    /// Show why a hook is silent: where it is installed, and how its latest calls ended
    Status {
        #[command(flatten)]
        target: Target,
    },
}

#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
struct Target {
    #[arg(help = format!("{} [default: those that this project uses]", Hooked::names()))]
    agent: Option<String>,

    /// A repository or a skills folder [default: this project]
    path: Option<PathBuf>,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,
}

impl Limits {
    fn deadline(self) -> Duration {
        Duration::from_millis(self.deadline_ms.unwrap_or(DEADLINE_MS).into())
    }

    fn flags(self) -> Vec<String> {
        let given = [("--top", self.top.map(NonZeroU16::get)), ("--deadline-ms", self.deadline_ms)];
        given
            .into_iter()
            .filter_map(|(flag, value)| Some([flag.to_owned(), value?.to_string()]))
            .flatten()
            .collect()
    }
}

impl Args {
    /// Whether an agent waits for the answer.
    pub(super) fn is_call(&self) -> bool {
        self.action.is_none()
    }

    fn hook(&self, flags: &Flags) -> Result<Hook, Error> {
        let agent = Hooked::named(self.agent.as_deref().unwrap_or_default())?;
        Ok(Hook::new(agent, flags, self.path.clone(), self.limits.top.map_or(TOP, |top| top.get().into())))
    }
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    let Some(action) = &args.action else {
        return Ok(call::answer(args.hook(flags)?, args.limits.deadline()));
    };
    let (Action::Install { target, .. } | Action::Uninstall { target, .. } | Action::Status { target }) =
        action;
    let (agent, path) = (target.agent.as_deref().or(args.agent.as_deref()), target.path.as_deref());
    match *action {
        Action::Install { write, limits, .. } => {
            let (top, deadline_ms) =
                (limits.top.or(args.limits.top), limits.deadline_ms.or(args.limits.deadline_ms));
            let (options, limits) = (install::Options { agent, path, write }, Limits { top, deadline_ms });
            let report = install::install(flags, &options, &limits.flags(), limits.deadline())?;
            target.format.print(&report, report::hook::installed)?;
        }
        Action::Uninstall { dry_run, .. } => {
            let report = install::uninstall(flags, &install::Options { agent, path, write: !dry_run })?;
            target.format.print(&report, report::hook::uninstalled)?;
        }
        Action::Status { .. } => {
            let status = status::run(flags, agent, path.unwrap_or(Path::new(".")), &parse)?;
            target.format.print(&status, report::hook::status)?;
            return Ok(Exit::passed_if(
                !status.hooks.is_empty() && status.hooks.iter().all(|hook| hook.works),
            ));
        }
    }
    Ok(Exit::Passed)
}

/// The hook that a command in an agent's settings stands for.
fn parse(words: &[String]) -> Result<Hook, Error> {
    match Cli::try_parse_from(words).map_err(|error| call::wrong_line(&error))? {
        Cli { command: Command::Hook(args), shared } => args.hook(&shared.into_flags()),
        _ => Err(Error::usage("the command is not `routeval hook`", "Run `routeval hook install` again.")),
    }
}
