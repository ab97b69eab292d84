//! `routeval usage`

use std::path::{Path, PathBuf};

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
    usage.notes.iter().for_each(|note| console::notice(&format!("note: {note}")));
    let word = |path: &Path| shlex::try_quote(&file::display(path)).unwrap_or_default().into_owned();
    let library = (args.library.path != Path::new(".")).then(|| word(&args.library.path));
    let from = args.from.iter().flat_map(|path| ["--from".to_owned(), word(path)]);
    let arguments: Vec<_> =
        library.into_iter().chain(flags.user.then(|| "--user".to_owned())).chain(from).collect();
    args.format
        .print(&usage, |usage, terminal| report::usage::table(usage, args.all, &arguments, terminal))?;
    Ok(Exit::Passed)
}
