//! `routeval explain`

use super::Exit;
use super::console::Bar;
use super::shared::{LibraryPath, TableOrJson, point_to_router};
use crate::app;
use crate::project::{Flags, Project};
use crate::{Error, report};

/// Show why a request goes to the skill that it does
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval explain \"has my plane landed\" --expect flight-tracker\n  \
                        routeval explain \"good morning\" skills --expect none --router bm25")]
pub(super) struct Args {
    /// The request as it was typed
    text: String,

    #[command(flatten)]
    library: LibraryPath,

    /// The skill that should answer it, or none [default: what its case expects, if it has one]
    #[arg(long, value_name = "SKILL|none")]
    expect: Option<String>,

    /// Read only the text that the agent sends its model
    #[arg(long)]
    as_seen: bool,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    app::explain::require_request(&args.text, "explain")?;
    let project =
        Project::load_with(&args.library.path, flags, |settings| settings.flags.as_seen = args.as_seen)?;
    if args.format == TableOrJson::Table {
        point_to_router(&project, flags);
    }
    let explained = app::explain::run(&project, args.text, args.expect.as_deref(), &Bar::new())?;
    args.format.print(&explained, report::explain::table)?;
    // A misroute is what was asked about, not a finding. A router's failure is one.
    Ok(Exit::passed_if(explained.routers.iter().all(|decision| decision.error.is_none())))
}
