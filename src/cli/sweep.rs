//! `routeval sweep`

use std::num::{NonZeroU8, NonZeroUsize};
use std::path::PathBuf;

use super::console::Bar;
use super::cost::{Conversation, Counting};
use super::shared::LibraryPath;
use super::{Exit, console};
use crate::app;
use crate::app::cost::CostInput;
use crate::cost::sweep::Options;
use crate::project::{Flags, Project};
use crate::{Error, file, report};

/// Show how tokens and accuracy change as the library grows
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  routeval sweep\n  routeval sweep --sizes 50,100,150 --tier-a 35 --svg curve.svg"
)]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// How many skills; generated ones pad a smaller library [default: 10,25,50,100,..., all, up to 10000]
    #[arg(long, value_name = "N,N", value_delimiter = ',')]
    sizes: Vec<NonZeroUsize>,

    /// How many samples of each size
    #[arg(long, value_name = "N", default_value = "3")]
    samples: NonZeroU8,

    /// The same seed draws the same samples
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    /// How many skills `tiered` and `shortlist` list: the most used of each sample
    #[arg(long, value_name = "N", default_value_t = 20)]
    tier_a: usize,

    #[command(flatten)]
    counting: Counting,

    #[command(flatten)]
    conversation: Conversation,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// Also write the chart to this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,

    /// Draw only tokens beside the share on offer
    #[arg(long)]
    brief: bool,
}

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
    Svg,
}

pub(super) fn run(args: Args, flags: &Flags) -> Result<Exit, Error> {
    let input =
        CostInput::new(super::shared::priced(Project::load_with(&args.library.path, flags, |settings| {
            args.counting.apply(settings);
            args.conversation.apply(settings);
        })?)?)?;
    let options = Options {
        sizes: args.sizes.iter().map(|size| size.get()).collect(),
        samples: args.samples.get().into(),
        seed: args.seed,
        tier_a: args.tier_a,
    };
    let (curve, is_whole) = app::sweep::run(&input, options, &Bar::new())?;
    if let Some(path) = &args.svg {
        file::write_atomic(path, report::cost::chart(&curve, args.brief).as_bytes())?;
    }
    console::print(&match args.format {
        Format::Table => report::cost::curve(&curve, console::terminal()),
        Format::Json => report::json::render(&curve),
        Format::Svg => report::cost::chart(&curve, args.brief),
    })?;
    Ok(Exit::passed_if(is_whole))
}
