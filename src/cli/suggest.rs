//! `routeval suggest`

use std::num::NonZeroUsize;

use super::console::Bar;
use super::shared::LibraryPath;
use super::{Exit, console};
use crate::app;
use crate::project::{Flags, Project};
use crate::{Error, dry_run, report};

/// Propose descriptions or triggers that repair failing cases
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval suggest\n  routeval suggest --new --apply\n  \
                        routeval suggest --strict --format diff > triggers.patch\n  \
                        routeval suggest --descriptions --router claude-code\n  \
                        routeval suggest --shorten --router claude-code")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// Work on descriptions, not triggers; an agent or llm in --router drafts them
    #[arg(long, conflicts_with = "folds")]
    descriptions: bool,

    /// Redraft descriptions until the manifest fits the agent's budget
    #[arg(long, conflicts_with_all = ["new", "folds"])]
    shorten: bool,

    /// Shorten to this many tokens a turn instead
    #[arg(long, value_name = "TOKENS", requires = "shorten")]
    budget: Option<usize>,

    /// Redraft at most this many skills [default: 5; no limit with --shorten]
    #[arg(long, value_name = "N")]
    max_skills: Option<NonZeroUsize>,

    /// Write the edits; for descriptions, those that the same command last proposed
    #[arg(long)]
    apply: bool,

    /// Fix only the failures that the baseline does not know
    #[arg(long)]
    new: bool,

    /// Leave out the edits that would be marked as weak
    #[arg(long)]
    strict: bool,

    /// How many parts to split the cases into, to estimate the effect on new requests; 0 skips that
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = folds)]
    folds: usize,

    /// Decides which cases are held out; trigger edits do not depend on it
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    /// List every case, not only the first few
    #[arg(long)]
    all: bool,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
    Diff,
}

fn folds(given: &str) -> Result<usize, &'static str> {
    given.parse().ok().filter(|folds| matches!(folds, 0 | 2..=100)).ok_or("give 0, or a number from 2 to 100")
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    let Args { apply, descriptions, new, strict, folds, seed, .. } = args;
    let project = Project::load(&args.library.path, flags)?;
    if args.shorten || (descriptions && app::describe::writer_name(&project).is_some()) {
        return redraft(&args, &project);
    }
    if args.max_skills.is_some() {
        let remedy = "Add --descriptions, and name a model in --router.";
        return Err(Error::usage("--max-skills limits what a model redrafts", remedy));
    }
    let options = app::suggest::Options { apply, descriptions, new, strict, folds, seed };
    let report = app::suggest::run(&project, &options, &Bar::new())?;
    console::print(&match args.format {
        Format::Table => report::suggest::table(&report, args.all, console::terminal()),
        Format::Json => report::json::render(&report),
        Format::Diff => {
            if !report.suggestion.rewordings.is_empty() {
                console::notice(
                    "note: there is no patch, as a description takes a model to write: pass --descriptions --router NAME. Drop --format diff to see what to reword.",
                );
            }
            report.patch.notes.iter().for_each(|note| console::notice(&format!("note: {note}")));
            report::suggest::patch(&report, console::terminal())
        }
    })?;
    Ok(Exit::Passed)
}

fn redraft(args: &Args, project: &Project) -> Result<Exit, Error> {
    if args.new {
        return Err(Error::usage("a model redrafts for all failing cases, not only new ones", "Drop --new."));
    }
    let Args { apply, shorten, budget, strict, seed, .. } = *args;
    let most_skills = args.max_skills.map(NonZeroUsize::get);
    let options = app::describe::Options { apply, shorten, budget, strict, most_skills, seed };
    let report = app::describe::run(project, &options, &Bar::new())?;
    console::print(&match args.format {
        Format::Table => report::describe::table(&report, args.all, console::terminal()),
        Format::Json => report::json::render(&report),
        Format::Diff => {
            let (patch, notes) = report::describe::patch(&report, console::terminal());
            notes.iter().for_each(|note| console::notice(&format!("note: {note}")));
            patch
        }
    })?;
    match report.undecided().filter(|_| !dry_run::is_on()) {
        Some(reason) => Err(Error::router(
            &report.router,
            format!("errors left nothing to propose: {reason}"),
            "Mend that and run it again. The answers so far are cached.",
        )),
        None => Ok(Exit::Passed),
    }
}
