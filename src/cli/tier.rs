//! `routeval tier`

use std::path::PathBuf;

use super::Exit;
use super::console::Bar;
use super::cost::Counting;
use super::shared::{LibraryPath, TableOrJson};
use crate::app;
use crate::app::cost::CostInput;
use crate::project::{Flags, Project};
use crate::{Error, report};

/// Plan which skills to list, to fit a budget of tokens
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval tier --budget 2000 --transcripts\n  \
    routeval tier --budget 4000 --usage usage.csv --pin calendar --write plan")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// The most that the manifest may cost on each turn
    #[arg(long, value_name = "TOKENS")]
    budget: usize,

    /// Keep these skills in the manifest; repeatable
    #[arg(long, value_name = "SKILL", value_delimiter = ',')]
    pin: Vec<String>,

    /// Learn which skills are used from your agents' transcripts
    #[arg(long, conflicts_with = "usage")]
    transcripts: bool,

    /// Take the usage from the transcripts under this path; repeatable
    #[arg(long, value_name = "PATH", conflicts_with = "usage")]
    from: Vec<PathBuf>,

    /// Write RESOLVER.md and settings fragments into this folder
    #[arg(long, value_name = "DIR")]
    write: Option<PathBuf>,

    /// Replace a RESOLVER.md that DIR already has
    #[arg(long, requires = "write")]
    force: bool,

    #[command(flatten)]
    counting: Counting,

    /// What to print; JSON has each skill's tier and the reason
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,

    /// List every skill and lost case, not only the first few
    #[arg(long)]
    all: bool,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    let project = Project::load_with(&args.library.path, flags, |settings| args.counting.apply(settings))?;
    let project = super::shared::priced(project)?;
    let input = match args.transcripts || !args.from.is_empty() {
        true => CostInput::observed(project, &args.from, &Bar::new())?,
        false => CostInput::new(project)?,
    };
    let options = app::tier::Options {
        budget: args.budget,
        pin: &args.pin,
        write: args.write.as_deref(),
        force: args.force,
    };
    let (plan, passed) = app::tier::run(&input, &options, &Bar::new())?;
    args.format.print(&plan, |result, terminal| report::cost::plan(result, args.all, terminal))?;
    Ok(Exit::passed_if(passed))
}
