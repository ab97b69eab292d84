//! `routeval route`

use std::num::NonZeroU16;

use super::console::Bar;
use super::shared::{LibraryPath, TableOrJson};
use super::{Exit, console};
use crate::app;
use crate::project::Flags;
use crate::serve::route::Query;
use crate::{Error, report};

/// Print the few skills that fit a request, or none
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval route \"has my plane landed\"\n  \
                        routeval route - skills --top 3 --format json < request.txt")]
pub(super) struct Args {
    /// The request as it was typed, or - to read it from standard input
    text: String,

    #[command(flatten)]
    library: LibraryPath,

    /// The most skills to print
    #[arg(long, value_name = "N", default_value = "5")]
    top: NonZeroU16,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    app::explain::require_request(&args.text, "route")?;
    let text = if args.text == "-" { console::piped_input()? } else { args.text };
    if text.trim().is_empty() {
        return Err(Error::usage(
            "standard input holds no request",
            "Pipe one in, or write it in place of the -.",
        ));
    }
    let query = Query { text: &text, top: args.top.get().into(), with_plan: true, in_a_hurry: false };
    let shortlist = crate::serve::route::run(flags, &args.library.path, query, &Bar::new())?;
    args.format.print(&shortlist, report::route::table)?;
    Ok(Exit::Passed)
}
