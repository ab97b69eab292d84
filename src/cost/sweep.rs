//! The scaling curve: tokens and accuracy on seeded samples of a growing size.

use std::sync::Arc;

use serde::Serialize;

use super::plan::draft::add_drafts;
use super::{Basis, Replayer, Strategy, TokenCounter, Usage};
use crate::catalog::{Catalog, Tier};
use crate::diagnostic::Diagnostic;
use crate::fixture::{Case, Expected};
use crate::record::{CaseKind, Outcome, Record};
use crate::{Error, score};

const SMALLEST_SIZE: usize = 25;

/// The strategies that do not depend on which tiers the user has set.
const STRATEGIES: [Strategy; 6] = [
    Strategy::FullBody,
    Strategy::Manifest,
    Strategy::ManifestUncapped,
    Strategy::Resolver,
    Strategy::Tiered,
    Strategy::Menu,
];

#[derive(Debug, Serialize)]
pub(crate) struct Curve {
    #[serde(flatten)]
    pub basis: Basis,
    pub seed: u64,
    pub tier_a: usize,
    pub usage: String,
    /// Skills whose resolver rows are drafts, as they have no trigger.
    pub drafted: usize,
    pub points: Vec<Point>,
    pub diagnostics: Vec<Diagnostic>,
}

/// One size. Tokens are means over its samples, and rates pool their cases.
#[derive(Debug, Serialize)]
pub(crate) struct Point {
    pub skills: usize,
    pub samples: usize,
    pub routers: Vec<RouterPoint>,
    pub strategies: Vec<StrategyPoint>,
}

#[derive(Debug, Serialize)]
pub(crate) struct RouterPoint {
    pub name: Arc<str>,
    /// The cases that expect a skill of the sample. Null cases would weigh more the smaller it is.
    pub cases: usize,
    pub accuracy: Option<f64>,
    /// The lowest and highest accuracy of one sample.
    pub accuracy_range: Option<[f64; 2]>,
    pub hit_at_1: Option<f64>,
    /// Over null cases and those that only forbid skills.
    pub false_positive_rate: Option<f64>,
    pub errors: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct StrategyPoint {
    pub name: &'static str,
    pub tokens: usize,
    pub every_turn_tokens: usize,
    pub skills_listed: usize,
}

pub(crate) struct Sweep<'a> {
    pub counter: &'a TokenCounter<'a>,
    pub catalog: &'a Catalog,
    pub usage: &'a Usage,
    pub cases: &'a [Case],
    pub replay: Replayer<'a>,
    /// Empty for 25, 50, 100 and so on, and the whole library.
    pub sizes: Vec<usize>,
    pub samples: usize,
    pub seed: u64,
    /// How many of a sample's skills `tiered` lists: the most used ones.
    pub tier_a: usize,
}

impl Sweep<'_> {
    pub(crate) fn run(&self) -> Result<Curve, Error> {
        let mut rng = fastrand::Rng::with_seed(self.seed);
        // A sample is the start of a shuffle, so each size holds the one before and differs only by growth.
        let shuffle = |_| {
            let mut order: Vec<_> = (0..self.catalog.skills.len()).collect();
            order.sort_by_cached_key(|_| rng.u64(..));
            order
        };
        let orders: Vec<_> = (0..self.samples).map(shuffle).collect();
        let points: Result<_, _> = self.sizes()?.into_iter().map(|size| self.point(size, &orders)).collect();
        Ok(Curve {
            basis: Basis::of(self.counter, self.catalog),
            seed: self.seed,
            tier_a: self.tier_a,
            usage: self.usage.origin.clone(),
            drafted: super::strategy::without_triggers(self.catalog).count(),
            points: points?,
            diagnostics: self.catalog.diagnostics.iter().chain(&self.usage.diagnostics).cloned().collect(),
        })
    }

    fn sizes(&self) -> Result<Vec<usize>, Error> {
        let all = self.catalog.skills.len();
        if let Some(size) = self.sizes.iter().find(|size| **size > all) {
            let problem = format!("cannot sample {size} skills from a library of {all}");
            return Err(Error::usage(problem, format!("Pass --sizes of at most {all}.")));
        }
        let mut sizes = self.sizes.clone();
        if sizes.is_empty() {
            let smallest = if all > SMALLEST_SIZE { SMALLEST_SIZE } else { all.div_ceil(4) };
            sizes.extend(
                std::iter::successors(Some(smallest), |size| Some(size * 2)).take_while(|size| *size < all),
            );
            sizes.push(all);
        }
        sizes.sort_unstable();
        sizes.dedup();
        Ok(sizes)
    }

    fn point(&self, size: usize, orders: &[Vec<usize>]) -> Result<Point, Error> {
        let samples = if size == self.catalog.skills.len() { 1 } else { orders.len() };
        let (mut records, mut loads) = (Vec::new(), Vec::new());
        for order in &orders[..samples] {
            let mut sample = self
                .catalog
                .with_skills(order[..size].iter().map(|index| self.catalog.skills[*index].clone()).collect());
            let cases: Vec<_> = self.cases.iter().filter(|case| is_about(case, &sample)).cloned().collect();
            if !self.cases.is_empty() {
                records.push((self.replay)(&sample, cases)?);
            }
            let usage = self.usage.within(&sample);
            add_drafts(&mut sample);
            loads.push(STRATEGIES.map(|strategy| {
                let listed = if strategy == Strategy::Tiered { self.tier_a } else { size };
                self.retier(&mut sample, &usage, listed);
                self.counter.load(&sample, strategy, &usage)
            }));
        }
        let strategy = |(index, strategy): (usize, Strategy)| {
            let mean = |figure: fn(&super::strategy::Load) -> usize| {
                (loads.iter().map(|loads| figure(&loads[index])).sum::<usize>() + samples / 2) / samples
            };
            StrategyPoint {
                name: strategy.name(),
                tokens: mean(|load| load.tokens()),
                every_turn_tokens: mean(|load| load.every_turn),
                skills_listed: mean(|load| load.skills),
            }
        };
        let routers = records.first().into_iter().flat_map(|record| &record.routers);
        Ok(Point {
            skills: size,
            samples,
            routers: routers.map(|router| router_point(&router.name, &records)).collect(),
            strategies: STRATEGIES.into_iter().enumerate().map(strategy).collect(),
        })
    }

    /// Lists the `listed` most used skills that can be listed, and puts the rest behind the resolver.
    fn retier(&self, sample: &mut Catalog, usage: &Usage, listed: usize) {
        let shares = usage.shares(sample);
        let is_listable = |index: &usize| self.counter.runtime.is_listable(sample, &sample.skills[*index]);
        let mut by_use: Vec<_> = (0..shares.len()).filter(is_listable).collect();
        by_use.sort_by(|a, b| shares[*b].total_cmp(&shares[*a]));
        sample.skills.iter_mut().for_each(|skill| skill.tier = Tier::B);
        by_use.into_iter().take(listed).for_each(|index| sample.skills[index].tier = Tier::A);
    }
}

/// Whether the case still tests something when only `sample` is loaded.
fn is_about(case: &Case, sample: &Catalog) -> bool {
    let has = |name: &Arc<str>| sample.find(name).is_some_and(|id| sample.skill(id).name == *name);
    match &case.expected {
        Expected::Anything => case.not_skills.iter().any(has),
        expected => expected.skills().iter().all(has),
    }
}

fn router_point(name: &Arc<str>, records: &[Record]) -> RouterPoint {
    let expects_skill = |kind| matches!(kind, CaseKind::Echo | CaseKind::Paraphrase);
    let results = || records.iter().flat_map(|record| record.results(name));
    let accuracy = |records: &[Record]| {
        let results = records.iter().flat_map(|record| record.results(name));
        rate(results.filter(|(case, _)| expects_skill(case.kind)).map(|(_, result)| result.outcome.passed()))
    };
    let each = || records.chunks(1).filter_map(accuracy);
    let negatives = results().filter(|(case, _)| !expects_skill(case.kind));
    let ranked = results().filter(|(case, _)| case.expected_skill.is_some());
    RouterPoint {
        name: Arc::clone(name),
        cases: results().filter(|(case, _)| expects_skill(case.kind)).count(),
        accuracy: accuracy(records),
        accuracy_range: each().reduce(f64::min).zip(each().reduce(f64::max)).map(Into::into),
        hit_at_1: rate(ranked.map(|(_, result)| result.rank == Some(1))),
        false_positive_rate: rate(negatives.map(|(_, result)| result.outcome == Outcome::FalsePositive)),
        errors: results().filter(|(_, result)| result.outcome == Outcome::Error).count(),
    }
}

fn rate(flags: impl Iterator<Item = bool>) -> Option<f64> {
    score::mean(flags.map(f64::from))
}
