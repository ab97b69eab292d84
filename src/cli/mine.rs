//! `routeval mine`

mod review;

use std::path::PathBuf;

use super::console::Bar;
use super::shared::{LibraryPath, TableOrJson};
use super::{Exit, console};
use crate::app::mine::Mine;
use crate::project::{Flags, Project};
use crate::{Error, report};

/// Propose cases from your agents' transcripts
#[derive(Debug, clap::Args)]
#[command(
    after_help = "In a terminal you review each one: keep, relabel or skip. Transcripts are only read,\n\
    and every request is scrubbed before it is shown.\n\n\
    Examples:\n  routeval mine\n  routeval mine --from ~/old-sessions --write\n  \
    routeval mine --format json > mined.json"
)]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// Read the transcripts under this path; repeatable [default: each agent's own folder]
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,

    /// Keep the likely misroutes as cases, with no review, unless they may hold a secret
    #[arg(long)]
    write: bool,

    /// Propose a follow-up that led to a load, such as "yes, do that", with the turn before it
    #[arg(long)]
    with_history: bool,

    /// List every candidate in full, with no review
    #[arg(long)]
    all: bool,

    /// What to print; JSON has every candidate, and the usage that `tier --usage` takes
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    let mine =
        Mine::run(Project::load(&args.library.path, flags)?, &args.from, args.with_history, &Bar::new())?;
    let (is_table, summary) = (args.format == TableOrJson::Table, &mine.report.summary);
    if !is_table {
        summary.notes.iter().chain(&summary.gap).for_each(|note| console::notice(&format!("note: {note}")));
    }
    let again =
        super::usage::same_input(flags, &args.from) + if args.with_history { " --with-history" } else { "" };
    let is_reviewed = is_table && !args.write && !args.all && !mine.report.candidates.is_empty();
    let kept = if is_reviewed && review::is_possible() {
        mine.require_a_place()?;
        console::print(&report::mine::summary(&mine.report, console::terminal()))?;
        Some(mine.keep(&review::run(&mine)?)?)
    } else {
        let kept = args.write.then(|| mine.keep(&mine.misroutes())).transpose()?;
        args.format.print(&mine.report, |found, terminal| {
            report::mine::table(found, args.all, args.write, &again, terminal)
        })?;
        kept
    };
    match kept.map(|kept| report::mine::kept(&kept, &again, console::terminal())) {
        Some(text) if is_table => console::print(&text)?,
        Some(text) => console::notice(text.trim_end()),
        None => {}
    }
    if let Some(held) = report::mine::held_back(&mine.report).filter(|_| args.write) {
        console::notice(&held);
    }
    Ok(Exit::Passed)
}
