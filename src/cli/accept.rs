//! `routeval accept`

use super::console::Bar;
use super::shared::LibraryPath;
use super::{Exit, console};
use crate::app;
use crate::project::{Flags, Project};
use crate::{Error, report};

/// Save today's results as the baseline, so only changes fail
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  routeval accept && git add routing-baseline.jsonl")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    let accepted = app::accept::run(&Project::load(&args.library.path, flags)?, &Bar::new())?;
    console::print(&report::accept::table(&accepted, console::terminal()))?;
    Ok(Exit::passed_if(accepted.written.is_some()))
}
