//! `routeval usage`

use std::path::PathBuf;

use super::console::Bar;
use super::shared::{LibraryPath, TableOrJson};
use super::{Exit, console};
use crate::project::{Flags, Project};
use crate::{Error, app, file, report};

/// Show which skills get used, and what the unused ones cost
#[derive(Debug, clap::Args)]
#[command(after_help = "Transcripts are only read, and no request is shown.\n\n\
    Examples:\n  routeval usage\n  routeval usage --user\n  routeval usage --from ~/old-sessions --format json")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// Read the transcripts under this path; repeatable [default: each agent's own folder]
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,

    /// What to print; JSON has every skill
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,

    /// List every skill, not only the first few
    #[arg(long)]
    all: bool,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    let usage = app::usage::run(&Project::load(&args.library.path, flags)?, &args.from, &Bar::new())?;
    if args.format != TableOrJson::Table {
        usage.notes.iter().chain(&usage.gap).for_each(|note| console::notice(&format!("note: {note}")));
    }
    let again = same_input(flags, &args.from);
    args.format.print(&usage, |usage, terminal| report::usage::table(usage, args.all, &again, terminal))?;
    Ok(Exit::Passed)
}

/// The flags that make another command read the same skills and transcripts, each after a space.
pub(super) fn same_input(flags: &Flags, from: &[PathBuf]) -> String {
    let runtime = flags.runtime.iter().map(|name| format!(" --runtime {name}"));
    let from = from.iter().map(|path| format!(" --from {}", file::shell_word(path)));
    runtime.chain(flags.user.then(|| " --user".to_owned())).chain(from).collect()
}
