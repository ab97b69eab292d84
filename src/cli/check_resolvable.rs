//! `routeval check-resolvable`

use super::routing_eval::Common;
use super::{Exit, console};
use crate::app;
use crate::project::Flags;
use crate::{Error, report};

/// Check skills exactly as `gbrain check-resolvable` does
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  routeval check-resolvable\n  routeval check-resolvable --skills-dir skills --strict --json"
)]
pub(super) struct Args {
    #[command(flatten)]
    common: Common,

    /// Fail on warnings too
    #[arg(long)]
    strict: bool,

    /// List every issue, and the files that were used
    #[arg(long, alias = "all")]
    verbose: bool,

    /// Accepted, but changes nothing: gbrain's fixes are to skill bodies, not to routing
    #[arg(long)]
    fix: bool,

    /// gbrain's companion of --fix
    #[arg(long, hide = true)]
    dry_run: bool,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    if args.fix || args.dry_run {
        console::notice(
            "note: --fix changes nothing here. gbrain's checks of skill bodies (DRY, filing, stubs) and \
             their fixes are not routing; run gbrain itself for those.",
        );
    }
    let library = match args.common.library() {
        Ok(library) => library,
        Err(unusable) => {
            args.common.refuse(&unusable, &report::gbrain::check_json(Err(&unusable)))?;
            // gbrain's command has no exit code 2.
            return Ok(Exit::Findings);
        }
    };
    let checked = app::gbrain::check(&library, args.strict, flags)?;
    console::print(&match args.common.json {
        true => report::gbrain::check_json(Ok((&library, &checked))),
        false => report::gbrain::check_text(&library, &checked, args.verbose, console::terminal()),
    })?;
    Ok(Exit::passed_if(checked.ok))
}
