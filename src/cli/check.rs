//! `routeval check`

use super::Exit;
use super::console::Bar;
use super::output::Output;
use super::shared::LibraryPath;
use crate::Error;
use crate::app::{self, Setup};

/// Show what each agent makes of the library, and gate on it; needs no set-up
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval check\n  routeval check --runtime codex --all\n  \
                        routeval check --plugin mail,chat --output sarif=skills.sarif")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    #[command(flatten)]
    output: Output,
}

pub(super) fn run(args: Args, setup: &Setup) -> Result<Exit, Error> {
    args.output.check()?;
    let project = setup.open(&args.library.path)?;
    let record = app::check::run(&project, &Bar::new())?;
    args.output.write(&record)?;
    args.output.tell_github(&record)?;
    Ok(Exit::passed_if(record.passed()).leaving((project, record)))
}
