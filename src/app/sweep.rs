//! Replays samples of the library at growing sizes.

use super::cost::CostInput;
use crate::cost::sweep::{Curve, Sweep};
use crate::privacy::Masked;
use crate::progress::Progress;
use crate::router::registry::DEFAULT_ROUTERS;
use crate::{Error, cost};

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
    let (catalog, cases) = (input.project.priced(), &input.suite.cases);
    let mut quick = input.project.router_names();
    quick.retain(|name| DEFAULT_ROUTERS.contains(&input.project.router_info(name).kind));
    let (replay_padded, config) = (&input.replayer_of(quick, progress)?, &input.project.settings);
    let (turns, window) = (config.cost.turns(), cost::window(&config.runtime));
    let curve = input.project.shortlisting(progress, |shortlister| {
        input.usage.by_ref().try_map(|usage| {
            Sweep {
                counter,
                catalog,
                usage,
                cases,
                replay,
                replay_padded,
                shortlister,
                turns,
                window,
                sizes,
                samples,
                seed,
                tier_a,
            }
            .run()
        })
    })?;
    let replayed = curve.points.iter().flat_map(|point| &point.routers).all(|router| router.errors == 0);
    Ok((curve, replayed && input.is_whole()))
}
