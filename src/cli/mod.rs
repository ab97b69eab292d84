//! The command line: one file a command. Only this layer prints and picks exit codes.

mod accept;
mod add;
mod check;
mod check_resolvable;
mod compare;
mod completions;
mod console;
mod cost;
mod explain;
mod generate;
mod help;
mod hook;
mod import;
mod init;
mod lint;
mod list;
mod mine;
mod output;
mod report;
mod route;
mod routing_eval;
mod run;
mod scrub;
mod shared;
mod suggest;
mod sweep;
mod tier;
mod tune;
mod usage;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::project::Flags;
use crate::service::client::ledger;
use crate::{Error, dry_run};
use shared::Shared;

/// Test how an AI agent picks its skills
#[derive(Parser)]
#[command(
    name = "routeval",
    bin_name = "routeval",
    version,
    max_term_width = 100,
    after_help = "Examples:\n  routeval check          Report on the library in this folder\n  \
                  routeval mine           Find cases in your agent's transcripts\n  \
                  routeval init           Start a library's cases and settings\n\n\
                  Exit codes: 0 passed, 1 findings, 2 could not run."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Subcommand)]
enum Command {
    #[command(arg = shared::dry_run())]
    Check(check::Args),
    #[command(arg = shared::dry_run())]
    Run(run::Args),
    #[command(arg = shared::dry_run())]
    Accept(accept::Args),
    List(list::Args),
    Lint(lint::Args),
    #[command(arg = shared::dry_run())]
    Explain(explain::Args),
    Add(add::Args),
    Mine(mine::Args),
    Generate(generate::Args),
    #[command(arg = shared::dry_run())]
    Suggest(suggest::Args),
    #[command(arg = shared::dry_run())]
    Scrub(scrub::Args),
    Usage(usage::Args),
    Cost(cost::Args),
    #[command(arg = shared::dry_run())]
    Tier(tier::Args),
    #[command(arg = shared::dry_run())]
    Route(route::Args),
    Hook(hook::Args),
    #[command(arg = shared::dry_run())]
    Sweep(sweep::Args),
    #[command(arg = shared::dry_run())]
    Compare(compare::Args),
    #[command(arg = shared::dry_run())]
    Tune(tune::Args),
    Report(report::Args),
    Import(import::Args),
    Init(init::Args),
    RoutingEval(routing_eval::Args),
    CheckResolvable(check_resolvable::Args),
    Completions(completions::Args),
    Man(completions::ManArgs),
}

/// How a command that could run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Exit {
    Passed = 0,
    Findings = 1,
    /// It has already said why.
    CouldNotRun = 2,
}

impl Exit {
    fn passed_if(passed: bool) -> Self {
        if passed { Self::Passed } else { Self::Findings }
    }

    /// The process is about to end, and freeing a large value piece by piece takes a while.
    fn leaving<T>(self, unfreed: T) -> Self {
        std::mem::forget(unfreed);
        self
    }
}

/// Runs the `routeval` command with this process's arguments.
pub fn main() -> ExitCode {
    // With a handler, a write past `ulimit -f` is an error to report, not the end of the process.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
    let matches = match Cli::command().try_get_matches() {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() && hook::is_call_line() => {
            return ExitCode::from(hook::give_up(&hook::wrong_line(&error)) as u8);
        }
        Err(error) => with_help_page(error).exit(),
    };
    let Cli { command, shared } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let name = matches.subcommand_name().unwrap_or_default();
    shared::warn_of_ignored(name, &matches, &shared);
    shared::typed_path(&matches).inspect(|path| shared::keep_path(path));
    let is_hook_call = matches!(&command, Command::Hook(args) if args.is_call());
    let is_dry = matches
        .subcommand()
        .is_some_and(|(_, own)| matches!(own.try_get_one(shared::DRY_RUN), Ok(Some(true))));
    let is_billed = !is_dry && !is_hook_call;
    if is_billed {
        _ = crate::service::process::LAST_WORDS.set(console::bill);
    }
    let run = if is_dry { rehearse } else { dispatch };
    let exit = shared::refuse_tools(&matches)
        .and_then(|()| shared.refuse_router_as_agent(name))
        .and_then(|()| shared.start_threads())
        .and_then(|()| run(command, &shared.into_flags()))
        .unwrap_or_else(|error| {
            if is_hook_call {
                return hook::give_up(&error);
            }
            console::error(&error);
            Exit::CouldNotRun
        });
    if is_billed {
        console::bill();
    }
    ExitCode::from(exit as u8)
}

/// Where `error` is a page of help, the page that fits the way it was asked for.
fn with_help_page(error: clap::Error) -> clap::Error {
    let is_brief = match error.kind() {
        ErrorKind::DisplayHelp => std::env::args_os().any(|word| word == "-h"),
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => true,
        _ => return error,
    };
    help::pages(Cli::command(), is_brief).try_get_matches().err().unwrap_or(error)
}

/// Runs a command under `--dry-run`, and says which calls it would make.
fn rehearse(command: Command, flags: &Flags) -> Result<Exit, Error> {
    // Any other result would rest on answers that were not asked for, or name files that were not written.
    let shows_result = match command {
        Command::CheckResolvable(_) => return dispatch(command, flags),
        Command::Add(_) | Command::Generate(_) => true,
        _ => false,
    };
    if !shows_result {
        console::drop_results();
    }
    let exit = dry_run::of(|| dispatch(command, flags))?;
    if !shows_result || !flags.routers.is_empty() {
        console::notice(&format!(
            "Dry run: would make {}. Nothing was asked or written.",
            ledger::take_plan()
        ));
    }
    Ok(if shows_result { exit } else { Exit::Passed })
}

fn dispatch(command: Command, flags: &Flags) -> Result<Exit, Error> {
    match command {
        Command::Check(args) => check::run(args, flags),
        Command::Run(args) => run::run(args, flags),
        Command::Accept(args) => accept::run(args, flags),
        Command::List(args) => list::run(args, flags),
        Command::Lint(args) => lint::run(args, flags),
        Command::Explain(args) => explain::run(args, flags),
        Command::Add(args) => add::run(args, flags),
        Command::Mine(args) => mine::run(args, flags),
        Command::Generate(args) => generate::run(args, flags),
        Command::Suggest(args) => suggest::run(args, flags),
        Command::Scrub(args) => scrub::run(args, flags),
        Command::Usage(args) => usage::run(args, flags),
        Command::Cost(args) => cost::run(args, flags),
        Command::Tier(args) => tier::run(args, flags),
        Command::Route(args) => route::run(args, flags),
        Command::Hook(args) => hook::run(args, flags),
        Command::Sweep(args) => sweep::run(args, flags),
        Command::Compare(args) => compare::run(args, flags),
        Command::Tune(args) => tune::run(args, flags),
        Command::Report(args) => report::run(args, flags),
        Command::Import(args) => import::run(args, flags),
        Command::Init(args) => init::run(args, flags),
        Command::RoutingEval(args) => routing_eval::run(args, flags),
        Command::CheckResolvable(args) => check_resolvable::run(args, flags),
        Command::Completions(args) => completions::run(args),
        Command::Man(args) => completions::man(args),
    }
}
