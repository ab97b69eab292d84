//! What such edits do for requests that they were not made from.

use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;

use super::propose::Proposer;
use super::search::{Limits, Search};
use super::tester::Verdict;
use super::{Gain, Options};
use crate::progress::Progress;
use crate::{Error, score};

#[derive(Debug, Serialize)]
pub(crate) struct Estimate {
    pub folds: usize,
    pub seed: u64,
    /// Each case counts once, under the edits found without its fold.
    #[serde(flatten)]
    pub gain: Gain,
    /// The 95% interval of the share of failing cases that get fixed.
    pub fixed_interval: Option<[f64; 2]>,
}

/// Runs the whole search once a fold. `None` when there are too few cases to hold any out.
pub(super) fn cross_validate(
    proposer: &Proposer<'_>,
    limits: &Limits,
    before: &[Verdict],
    goals: &[usize],
    options: &Options,
    progress: &dyn Progress,
) -> Result<Option<Estimate>, Error> {
    // Cases with one wording share a fold: one would give the other away.
    let wording = |case: usize| proposer.intents.key(case);
    let mut order: Vec<_> = (0..before.len()).collect();
    fastrand::Rng::with_seed(options.seed).shuffle(&mut order);
    order.sort_by_key(|case| before[*case].passed());
    let mut places: HashMap<&str, usize> = HashMap::default();
    for case in order {
        let next = places.len();
        places.entry(wording(case)).or_insert(next);
    }
    let folds = options.folds.min(places.len());
    if folds < 2 {
        return Ok(None);
    }
    let fold_of = |case: usize| places[wording(case)] % folds;
    progress.start("cross-validating", folds as u64);
    let search_without = |fold: usize| {
        let seen: Vec<_> = (0..before.len()).map(|case| fold_of(case) != fold).collect();
        let verdicts = Search::run(proposer, limits, before, goals, &seen)?.verdicts;
        progress.advance(1);
        Ok(verdicts)
    };
    let verdicts: Vec<_> = (0..folds).into_par_iter().map(search_without).collect::<Result<_, Error>>()?;
    let held_out: Vec<_> = (0..before.len()).map(|case| verdicts[fold_of(case)][case].clone()).collect();
    let gain = Gain::between(before, &held_out);
    let fixed_interval = score::wilson(gain.fixed, gain.failing);
    Ok(Some(Estimate { folds, seed: options.seed, gain, fixed_interval }))
}
