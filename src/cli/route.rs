//! `routeval route`

use std::num::NonZeroU16;
use std::path::Path;

use super::console::Bar;
use super::shared::{LibraryPath, TableOrJson};
use super::{Exit, console};
use crate::app;
use crate::project::Flags;
use crate::serve::route::Query;
use crate::{Error, report};

/// Print the few skills that fit a request, or test the hook
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval route \"has my flight landed\"\n  \
                        routeval route - skills --top 3 --format json < request.txt\n  \
                        routeval route --fixtures everyday.jsonl skills")]
pub(super) struct Args {
    /// The request as it was typed, or - to read it from standard input. Without one, measure how often the
    /// cases get an offer
    text: Option<String>,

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
    let Some(text) = args.text.clone() else { return measure(&args, flags, &args.library.path) };
    let is_path = app::explain::is_folder(&text) || !flags.fixtures.is_empty() && Path::new(&text).is_dir();
    if is_path && args.library.path == Path::new(".") {
        super::shared::keep_path(Path::new(&text));
        return measure(&args, flags, Path::new(&text));
    }
    app::explain::require_request(&text, "route")?;
    let text = if text == "-" { console::piped_input()? } else { text };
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

fn measure(args: &Args, flags: &Flags, library: &Path) -> Result<Exit, Error> {
    let (offers, is_whole) = app::offers::run(flags, library, args.top.get().into(), &Bar::new())?;
    args.format.print(&offers, report::route::offers)?;
    Ok(Exit::passed_if(is_whole))
}
