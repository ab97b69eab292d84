//! `routeval compare`

use std::path::PathBuf;

use super::Exit;
use super::console::Bar;
use super::shared::TableOrJson;
use crate::app;
use crate::project::Flags;
use crate::{Error, report};

/// Compare routers, or a library before and after an edit
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval compare --router bm25,fuzzy\n  \
                        routeval compare before.json .\n  \
                        routeval compare before.json after.json\n  routeval compare record.json")]
pub(super) struct Args {
    /// A library, or a record that `run --format json` printed
    #[arg(default_value = ".")]
    path: PathBuf,

    /// The library or record after an edit, to compare with PATH
    after: Option<PathBuf>,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,

    /// Add the statistics, times and tokens, and every case that differs
    #[arg(long)]
    all: bool,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    let with_tokens = args.all || args.format == TableOrJson::Json;
    let comparison = app::compare::run(flags, &args.path, args.after.as_deref(), with_tokens, &Bar::new())?;
    args.format.print(&comparison, |result, terminal| report::compare::render(result, args.all, terminal))?;
    Ok(Exit::Passed)
}
