//! `routeval import`

use std::path::PathBuf;

use super::{Exit, console};
use crate::app;
use crate::project::Flags;
use crate::{Error, report};

/// Convert other tools' test cases to fixtures, scrubbed and without duplicates
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval import evals/cases/*.json --write\n  \
                        routeval import trigger-eval.json --skill calendar > calendar.routing-eval.jsonl")]
pub(super) struct Args {
    /// Files of skill-creator, claude plugin eval, promptfoo, waza and other tools; or CSV or TSV
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The library that the cases are for
    #[arg(long, value_name = "PATH", default_value = ".")]
    into: PathBuf,

    /// Append the cases to the library's routing-eval.jsonl instead of printing them
    #[arg(long)]
    write: bool,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    let imported = app::import::run(flags, &args.files, &args.into, args.write)?;
    console::print(&imported.lines)?;
    console::notice(&report::import::summary(&imported));
    Ok(Exit::passed_if(imported.malformed == 0))
}
