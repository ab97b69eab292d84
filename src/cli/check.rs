//! `routeval check`

use super::Exit;
use super::console::Bar;
use super::output::Output;
use super::shared::LibraryPath;
use crate::Error;
use crate::app::check::Against;
use crate::app::{self, Setup};
use crate::service::Consent;

/// Show what each agent makes of the library, and gate on it; needs no set-up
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

pub(super) fn run(args: Args, setup: &Setup) -> Result<Exit, Error> {
    args.output.check()?;
    let mut project = setup.open_with(&args.library.path, |_, options| {
        (options.no_baseline, options.details) = (args.no_baseline, args.output.details());
    })?;
    let against = match &args.since {
        Some(name) => Against::revision(&project, setup, (name, Consent::from_command_line()), &Bar::new())?,
        None => Against::baseline(&project)?,
    };
    let record = app::check::run(&mut project, against.as_ref(), args.require_fresh, &Bar::new())?;
    args.output.write(&record)?;
    args.output.tell_github(&record)?;
    Ok(Exit::passed_if(record.passed()).leaving((project, record)))
}
