//! `routeval add`

use super::console::Bar;
use super::shared::{LibraryPath, TableOrJson};
use super::{Exit, console};
use crate::app;
use crate::project::{Flags, Project};
use crate::{Error, report};

/// Save a request as a case, with real names replaced
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval add \"is Priya's plane late\" --expect flight-tracker\n  \
                        routeval add \"good morning\" --expect none --dry-run\n  \
                        routeval add - skills --expect calendar < requests.txt")]
pub(super) struct Args {
    /// The request as it was typed; - reads one a line from standard input
    #[arg(default_value = "-")]
    text: String,

    #[command(flatten)]
    library: LibraryPath,

    /// The skill that should answer it, or none
    #[arg(long, value_name = "SKILL|none")]
    expect: String,

    /// A real name that was missed, to replace as well; repeatable
    #[arg(long, value_name = "TEXT")]
    entity: Vec<String>,

    /// A public name to keep as it is; repeatable
    #[arg(long, value_name = "TEXT")]
    allow: Vec<String>,

    /// Show the case; ask no model, and write nothing
    #[arg(long)]
    dry_run: bool,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    let project = Project::load(&args.library.path, flags)?;
    let options = app::add::Options {
        expect: &args.expect,
        entity: &args.entity,
        allow: &args.allow,
        dry_run: args.dry_run,
    };
    let added = app::add::run(&project, &args.text, console::piped_input, &options, &Bar::new())?;
    args.format.print(&added, report::add::table)?;
    Ok(Exit::passed_if(added.cases.iter().all(|case| case.duplicate_of.is_none())))
}
