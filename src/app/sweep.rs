//! Replays samples of the library at growing sizes.

use super::cost::CostInput;
use crate::Error;
use crate::cost::sweep::{Curve, Sweep};
use crate::privacy::Masked;
use crate::progress::Progress;

pub(crate) struct Options {
    pub sizes: Vec<usize>,
    pub samples: usize,
    pub seed: u64,
    pub tier_a: usize,
}

/// The curve, and whether every case went into it.
pub(crate) fn run(
    input: &CostInput,
    Options { sizes, samples, seed, tier_a }: Options,
    progress: &dyn Progress,
) -> Result<(Masked<Curve>, bool), Error> {
    let (counter, replay) = (&input.counter()?, &input.replayer(progress)?);
    let (catalog, cases) = (&input.project.catalog, &input.suite.cases);
    let sweep = |usage| Sweep { counter, catalog, usage, cases, replay, sizes, samples, seed, tier_a }.run();
    let curve = input.usage.by_ref().try_map(sweep)?;
    let replayed = curve.points.iter().flat_map(|point| &point.routers).all(|router| router.errors == 0);
    Ok((curve, replayed && input.is_whole()))
}
