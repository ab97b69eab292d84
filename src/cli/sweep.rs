//! `routeval sweep`

use std::num::{NonZeroU8, NonZeroUsize};
use std::path::PathBuf;

use super::cost::Counting;
use super::shared::{LibraryPath, Shared};
use super::{Exit, console};
use crate::cost::sweep::Sweep;
use crate::{Error, file, report};

/// Show how accuracy and tokens per turn change as the library grows
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  routeval sweep\n  routeval sweep --sizes 50,100,150 --tier-a 35 --svg curve.svg"
)]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// How many skills to sample [default: 25,50,100,... and all]
    #[arg(long, value_name = "N,N", value_delimiter = ',')]
    sizes: Vec<NonZeroUsize>,

    /// How many samples of each size
    #[arg(long, value_name = "N", default_value = "3")]
    samples: NonZeroU8,

    /// The same seed draws the same samples
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    /// How many skills `tiered` lists: the most used of each sample
    #[arg(long, value_name = "N", default_value_t = 20)]
    tier_a: usize,

    #[command(flatten)]
    counting: Counting,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// Also write the chart to this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
    Svg,
}

pub(super) fn run(args: Args, shared: &Shared) -> Result<Exit, Error> {
    let subject = args.counting.open(&args.library.path, shared)?;
    let curve = Sweep {
        counter: &subject.counter()?,
        catalog: &subject.project.catalog,
        usage: &subject.usage,
        cases: &subject.suite.cases,
        replay: &subject.replayer()?,
        sizes: args.sizes.iter().map(|size| size.get()).collect(),
        samples: args.samples.get().into(),
        seed: args.seed,
        tier_a: args.tier_a,
    }
    .run()?;
    if let Some(path) = &args.svg {
        file::write_atomic(path, report::cost::chart(&curve).as_bytes())?;
    }
    console::print(&match args.format {
        Format::Table => report::cost::curve(&curve, console::terminal()),
        Format::Json => report::json::render(&curve),
        Format::Svg => report::cost::chart(&curve),
    })?;
    let replayed = curve.points.iter().flat_map(|point| &point.routers).all(|router| router.errors == 0);
    Ok(Exit::passed_if(replayed && subject.is_whole()))
}
