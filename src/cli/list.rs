//! `routeval list`

use super::shared::{LibraryPath, TableOrJson};
use super::{Exit, console};
use crate::app;
use crate::diagnostic::Diagnostic;
use crate::project::{Flags, Project};
use crate::{Error, report};

/// Show the skills as loaded, and what was skipped
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval list\n  routeval list .claude/skills --format json")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// What to print; JSON has each skill's triggers and where they are written
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,

    /// List every diagnostic, not only the first few of a kind
    #[arg(long)]
    all: bool,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    let inventory = app::list::run(&Project::load(&args.library.path, flags)?);
    console::print(&match args.format {
        TableOrJson::Table => report::list::table(&inventory, args.all, console::terminal()),
        TableOrJson::Json => report::list::json(&inventory),
    })?;
    Ok(Exit::passed_if(!inventory.catalog.diagnostics.iter().any(Diagnostic::is_error)))
}
