//! `routeval generate`

use clap::value_parser;

use super::Exit;
use super::console::Bar;
use super::shared::{LibraryPath, TableOrJson};
use crate::app;
use crate::project::{Flags, Project};
use crate::{Error, report};

/// Have a model write cases for the skills that have too few
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  routeval generate --dry-run\n  routeval generate --router claude-code\n  \
                        routeval generate --router llm --only calendar --cases 20"
)]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// How many cases each skill should have
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u16).range(..=100))]
    cases: u16,

    /// How many should expect no skill [default: one for every six other cases, from 3 to 50]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(..=1000))]
    none: Option<u16>,

    /// Write for these skills alone
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    only: Vec<String>,

    /// Another number asks for new requests, in place of the cached ones
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u32,

    /// Show what is missing and the number of calls; make none, and write nothing
    #[arg(long)]
    dry_run: bool,

    /// List every case, not only the first few
    #[arg(long)]
    all: bool,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    let options = app::generate::Options {
        cases: args.cases.into(),
        none: args.none.map(usize::from),
        only: &args.only,
        seed: args.seed.into(),
        dry_run: args.dry_run,
    };
    let made = app::generate::run(&Project::load(&args.library.path, flags)?, &options, &Bar::new())?;
    args.format.print(&made, |made, terminal| report::generate::table(made, args.all, terminal))?;
    Ok(Exit::passed_if(made.is_done()))
}
