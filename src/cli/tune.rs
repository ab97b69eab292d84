//! `routeval tune`

use super::Exit;
use super::console::Bar;
use super::shared::{LibraryPath, TableOrJson};
use crate::app;
use crate::project::{Flags, Project};
use crate::score::tune::Folds;
use crate::{Error, report};

/// Find the best threshold: the score at which a router picks a skill
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval tune\n  routeval tune --router hybrid --write")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// Put the thresholds in routeval.toml, keeping the rest of it
    #[arg(long)]
    write: bool,

    /// Match this agent's stored answers, not what the cases expect
    #[arg(long, value_name = "ROUTER")]
    to: Option<String>,

    /// How many parts to split the cases into; each tests the best threshold for the rest
    #[arg(long, value_name = "K", default_value_t = 5, value_parser = clap::value_parser!(u8).range(2..=100))]
    folds: u8,

    /// Decides which case falls in which part
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    let split = Folds { folds: args.folds.into(), seed: args.seed };
    let project = Project::load(&args.library.path, flags)?;
    if let Some(tuned) = app::tune::run(&project, split, args.to, args.write, &Bar::new())? {
        args.format.print(&tuned, report::compare::tune::render)?;
    }
    Ok(Exit::Passed)
}
