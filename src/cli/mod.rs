//! The command line: one file a command. Only this layer prints and picks exit codes.

mod accept;
mod add;
mod check_resolvable;
mod compare;
mod completions;
mod console;
mod cost;
mod explain;
mod import;
mod init;
mod lint;
mod list;
mod output;
mod report;
mod routing_eval;
mod run;
mod scrub;
mod shared;
mod suggest;
mod sweep;
mod tier;
mod tune;
mod watch;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::Error;
use shared::Shared;

/// Test how an AI agent picks its skills
#[derive(Parser)]
#[command(
    name = "routeval",
    bin_name = "routeval",
    version,
    max_term_width = 100,
    after_help = "Examples:\n  routeval run            Replay the fixtures of the library in this folder\n  \
                  routeval init           Start a library's fixtures and settings\n\n\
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
    Run(run::Args),
    Accept(accept::Args),
    List(list::Args),
    Lint(lint::Args),
    Explain(explain::Args),
    Add(add::Args),
    Suggest(suggest::Args),
    Scrub(scrub::Args),
    Cost(cost::Args),
    Tier(tier::Args),
    Sweep(sweep::Args),
    Compare(compare::Args),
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
}

/// Runs the `routeval` command with this process's arguments.
pub fn main() -> ExitCode {
    let Cli { command, shared } = Cli::parse();
    let exit = shared.start_threads().and_then(|()| dispatch(command, &shared)).unwrap_or_else(|error| {
        console::error(&error);
        Exit::CouldNotRun
    });
    ExitCode::from(exit as u8)
}

fn dispatch(command: Command, shared: &Shared) -> Result<Exit, Error> {
    match command {
        Command::Run(args) => run::run(args, shared),
        Command::Accept(args) => accept::run(args, shared),
        Command::List(args) => list::run(args, shared),
        Command::Lint(args) => lint::run(args, shared),
        Command::Explain(args) => explain::run(args, shared),
        Command::Add(args) => add::run(args, shared),
        Command::Suggest(args) => suggest::run(args, shared),
        Command::Scrub(args) => scrub::run(args, shared),
        Command::Cost(args) => cost::run(args, shared),
        Command::Tier(args) => tier::run(args, shared),
        Command::Sweep(args) => sweep::run(args, shared),
        Command::Compare(args) => compare::run(args, shared),
        Command::Tune(args) => tune::run(args, shared),
        Command::Report(args) => report::run(args, shared),
        Command::Import(args) => import::run(args, shared),
        Command::Init(args) => init::run(args, shared),
        Command::RoutingEval(args) => routing_eval::run(args),
        Command::CheckResolvable(args) => check_resolvable::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Man(args) => completions::man(args),
    }
}
