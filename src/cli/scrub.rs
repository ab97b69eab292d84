//! `routeval scrub`

use std::path::PathBuf;

use super::console::Bar;
use super::shared::{LibraryPath, TableOrJson};
use super::{Exit, console};
use crate::app;
use crate::project::{Flags, Project};
use crate::{Error, file, report};

/// Find and replace real names and secrets in cases
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  routeval scrub --reveal\n  routeval scrub --diff\n  routeval scrub --allow\n  \
                        routeval scrub --fix --denylist contacts.vcf"
)]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// Replace each name or secret with a placeholder, in place
    #[arg(long)]
    fix: bool,

    /// Show what --fix would change, and change nothing
    #[arg(long)]
    diff: bool,

    /// Record findings as reviewed, in routeval.toml: all of them, or those at FILE:LINE or with this text
    #[arg(long, value_name = "FINDING", num_args = 0..=1, action = clap::ArgAction::Append)]
    #[arg(conflicts_with_all = ["fix", "diff", "hash_denylist"])]
    allow: Option<Vec<String>>,

    /// Write the denylists to FILE as keyed hashes, and do nothing else
    #[arg(long, value_name = "FILE", conflicts_with_all = ["fix", "diff", "format"])]
    hash_denylist: Option<PathBuf>,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,

    /// List every finding, not only the first fifty
    #[arg(long)]
    all: bool,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    if let Some(destination) = &args.hash_denylist {
        app::scrub::hash_denylist(
            crate::project::Settings::load(&args.library.path, flags)?.privacy,
            destination,
        )?;
        console::print(&format!(
            "Wrote {}.\nNext: commit it, and list it as a denylist. Commit neither the names nor the key.\n",
            report::terminal::safe(&file::display(destination))
        ))?;
        return Ok(Exit::Passed);
    }
    let action = match (&args.allow, args.diff, args.fix) {
        (Some(chosen), ..) => app::scrub::Action::Allow(chosen),
        (_, true, _) => app::scrub::Action::Preview,
        (_, _, true) => app::scrub::Action::Fix,
        _ => app::scrub::Action::List,
    };
    let scrubbed = app::scrub::run(&Project::load(&args.library.path, flags)?, action, &Bar::new())?;
    args.format.print(&scrubbed, |result, terminal| report::scrub::table(result, args.all, terminal))?;
    Ok(Exit::passed_if(scrubbed.passed))
}
