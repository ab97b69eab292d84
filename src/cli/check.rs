//! `routeval check`

use super::Exit;
use super::console::Bar;
use super::output::Output;
use super::shared::LibraryPath;
use crate::Error;
use crate::app;
use crate::app::check::{Options, Since};
use crate::project::{Flags, Project};

/// Show what each agent makes of your skills; needs no set-up
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  routeval check\n  routeval check --since origin/main\n  routeval check --runtime codex --all\n  \
                        routeval check --plugin mail,chat --output sarif=skills.sarif"
)]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// Compare with this git revision, such as origin/main, instead of the baseline
    #[arg(long, value_name = "REF")]
    since: Option<String>,

    /// Fail when an agent's stored answers are stale or missing
    #[arg(long)]
    require_fresh: bool,

    /// Ignore routing-baseline.jsonl
    #[arg(long)]
    no_baseline: bool,

    #[command(flatten)]
    output: Output,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    args.output.check()?;
    let project =
        Project::load(&args.library.path, &Flags { no_baseline: args.no_baseline, ..flags.clone() })?;
    let since = args.since.map_or_else(Since::baseline, Since::rev);
    let options = Options { since, require_fresh: args.require_fresh, details: args.output.details() };
    let record = app::check::run(&project, &options, &Bar::new())?;
    args.output.write(&record)?;
    args.output.tell_github(&record)?;
    Ok(Exit::passed_if(record.passed()).leaving((project, record)))
}
