//! `routeval suggest`

use super::console::Bar;
use super::shared::LibraryPath;
use super::{Exit, console};
use crate::app::{self, Setup};
use crate::{Error, report};

/// Say what to reword for failing cases, or propose verified trigger edits
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval suggest\n  routeval suggest --new --apply\n  \
                        routeval suggest --strict --format diff > triggers.patch")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// Write the trigger edits; there are none unless a resolver or hook reads them
    #[arg(long)]
    apply: bool,

    /// Fix only the failures that the baseline does not know
    #[arg(long)]
    new: bool,

    /// Leave out the edits that would be marked as weak
    #[arg(long)]
    strict: bool,

    /// Folds for the estimate on unseen cases; 0 skips it
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = folds)]
    folds: usize,

    /// Decides which case falls in which fold; the edits do not depend on it
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    /// List every case, not only the first few
    #[arg(long)]
    all: bool,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
    Diff,
}

fn folds(given: &str) -> Result<usize, &'static str> {
    given.parse().ok().filter(|folds| matches!(folds, 0 | 2..=100)).ok_or("give 0, or a number from 2 to 100")
}

pub(super) fn run(args: Args, setup: &Setup) -> Result<Exit, Error> {
    let Args { apply, new, strict, folds, seed, .. } = args;
    let options = app::suggest::Options { apply, new, strict, folds, seed };
    let report = app::suggest::run(&setup.open(&args.library.path)?, &options, &Bar::new())?;
    console::print(&match args.format {
        Format::Table => report::suggest::table(&report, args.all, console::terminal()),
        Format::Json => report::json::render(&report),
        Format::Diff => {
            if !report.suggestion.rewordings.is_empty() {
                console::notice(
                    "note: there is no patch, as no model sees a trigger here. Drop --format diff to see what to reword.",
                );
            }
            report.notes.iter().for_each(|note| console::notice(&format!("note: {note}")));
            report::suggest::patch(&report, console::terminal())
        }
    })?;
    Ok(Exit::Passed)
}
