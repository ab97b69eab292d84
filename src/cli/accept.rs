//! `routeval accept`

use super::console::Bar;
use super::shared::LibraryPath;
use super::{Exit, console};
use crate::app::{self, Setup};
use crate::{Error, report};

/// Write today's state as the baseline, so that only changes can fail
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  routeval accept && git add routing-baseline.jsonl")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,
}

pub(super) fn run(args: Args, setup: &Setup) -> Result<Exit, Error> {
    let accepted = app::accept::run(setup.open(&args.library.path)?, &Bar::new())?;
    console::print(&report::accept::table(&accepted, console::terminal()))?;
    Ok(Exit::passed_if(accepted.written.is_some()))
}
