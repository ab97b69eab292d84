//! The scaling curve: tokens and accuracy on seeded samples of a growing size, and then on padded libraries.

mod padding;

use std::sync::Arc;

use serde::Serialize;

use super::figures::{HookCost, Measure, StrategyPoint};
use super::plan::draft::add_drafts;
use super::shortlist::{ENOUGH_FOR_A_SHARE, Shortlister};
use super::{Basis, PricedView, Replayer, Strategy, measure};
use crate::catalog::{Catalog, SkillId, Tier};
use crate::diagnostic::Diagnostic;
use crate::fixture::{Case, Expected};
use crate::record::{CaseKind, Outcome, Record};
use crate::router::examples::{Example, Others};
use crate::runtime::Cap;
use crate::text::thousands;
use crate::{Error, dry_run, score};
use padding::Padded;

const SMALLEST_SIZE: usize = 25;

/// The usual sizes, besides those that double up to the library's own.
const DECADES: [usize; 4] = [10, 100, 1000, 10_000];

/// A library that is padded to more skills takes seconds for each fold of its cases, so fewer are asked.
const QUICK_TO_FIT: usize = 1000;
const ENOUGH_WHEN_SLOW: usize = 200;

/// The most skills that a library is padded to.
const LARGEST_PADDED: usize = 20_000;

/// The strategies that do not depend on which tiers the user has set.
const STRATEGIES: [Strategy; 7] = [
    Strategy::FullBody,
    Strategy::Manifest,
    Strategy::ManifestUncapped,
    Strategy::Resolver,
    Strategy::Tiered,
    Strategy::Menu,
    Strategy::Shortlist,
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
    /// The length of a conversation.
    pub turns: u16,
    pub context_window: usize,
    pub shortlist_router: String,
    /// The agent loads fewer skills than the largest size has.
    pub load_limit_warning: Option<String>,
    /// What shapes this agent's listing at any size, such as that it sends no descriptions.
    pub notice: Option<String>,
    pub points: Vec<Point>,
    pub diagnostics: Vec<Diagnostic>,
}

/// One size. Tokens are means over its samples, and rates pool their cases.
#[derive(Debug, Serialize)]
pub(crate) struct Point {
    pub skills: usize,
    /// How many of them are not the library's own.
    pub generated: usize,
    pub samples: usize,
    pub routers: Vec<RouterPoint>,
    pub strategies: Vec<StrategyPoint>,
    /// The hook's own text under `shortlist`.
    pub hook: HookCost,
}

impl Point {
    pub(crate) fn strategy(&self, strategy: Strategy) -> Option<&StrategyPoint> {
        self.strategies.iter().find(|point| point.name == strategy.name())
    }

    pub(crate) fn router(&self, name: &str) -> Option<&RouterPoint> {
        self.routers.iter().find(|router| *router.name == *name)
    }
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

/// One sample's figures.
struct Measured {
    record: Option<Record>,
    /// In the order of [`STRATEGIES`].
    measures: [Measure; STRATEGIES.len()],
    hook: HookCost,
    load_limit_warning: Option<String>,
}

pub(crate) struct Sweep<'a> {
    pub view: PricedView<'a>,
    pub replay: Replayer<'a>,
    /// With only the routers that are quick and free on any library.
    pub replay_padded: Replayer<'a>,
    pub shortlister: &'a Shortlister<'a>,
    pub options: Options,
}

#[derive(Clone)]
pub(crate) struct Options {
    /// Empty for 25, 50, 100 and so on, the whole library, and each power of ten to 10,000.
    pub sizes: Vec<usize>,
    pub samples: usize,
    pub seed: u64,
    /// How many of a sample's skills `tiered` and `shortlist` list: the most used ones.
    pub tier_a: usize,
}

impl Sweep<'_> {
    pub(crate) fn run(&self) -> Result<Curve, Error> {
        let mut rng = fastrand::Rng::with_seed(self.options.seed);
        // A sample is the start of a shuffle, so each size holds the one before and differs only by growth.
        let shuffle = |_| {
            let mut order: Vec<_> = (0..self.view.catalog.skills.len()).collect();
            order.sort_by_cached_key(|_| rng.u64(..));
            order
        };
        let orders: Vec<_> = (0..self.options.samples).map(shuffle).collect();
        let (mut points, mut load_limit_warning) = (Vec::new(), None);
        for size in self.sizes()? {
            let samples = if size < self.view.catalog.skills.len() { &orders[..] } else { &orders[..1] };
            let samples: Vec<_> =
                samples.iter().map(|order| self.measure(size, order)).collect::<Result<_, _>>()?;
            load_limit_warning = samples[0].load_limit_warning.clone();
            points.push(self.point(size, samples));
        }
        Ok(Curve {
            basis: Basis::of(self.view),
            seed: self.options.seed,
            tier_a: self.options.tier_a,
            usage: self.view.usage.origin.clone(),
            drafted: super::strategy::without_triggers(self.view.catalog).count(),
            turns: self.view.settings.turns(),
            context_window: self.view.window(),
            notice: self.view.manifest(Cap::Budgeted).notice,
            shortlist_router: self.shortlister.name.to_owned(),
            load_limit_warning,
            points,
            diagnostics: self.view.diagnostics(),
        })
    }

    fn sizes(&self) -> Result<Vec<usize>, Error> {
        let all = self.view.catalog.skills.len();
        let most = all.max(LARGEST_PADDED);
        if let Some(size) = self.options.sizes.iter().find(|size| **size > most) {
            let problem = format!("cannot pad a library to {} skills", thousands(*size));
            return Err(Error::usage(problem, format!("Pass --sizes of at most {most}.")));
        }
        let mut sizes = self.options.sizes.clone();
        if sizes.is_empty() {
            let smallest = if all > SMALLEST_SIZE { SMALLEST_SIZE } else { all.div_ceil(4) };
            sizes.extend(
                std::iter::successors(Some(smallest), |size| Some(size * 2)).take_while(|size| *size < all),
            );
            sizes.push(all);
            // Fewer skills have too few words to make plausible rivals of.
            sizes.extend(DECADES.into_iter().filter(|_| all >= DECADES[0]));
        }
        sizes.sort_unstable();
        sizes.dedup();
        // A dry run only counts calls to a model, and a padded library asks none.
        sizes.retain(|size| *size <= all || !dry_run::is_on());
        Ok(sizes)
    }

    /// The first `size` skills of `order`, with generated ones if there are too few.
    fn sample(&self, size: usize, order: &[usize]) -> Padded {
        let library = self.view.catalog;
        if size <= order.len() {
            let skills = order[..size].iter().map(|index| library.skills[*index].clone()).collect();
            let (is_generated, examples) = (vec![false; size], Vec::new());
            return Padded { catalog: library.with_skills(skills), is_generated, examples };
        }
        let is_hidden = |id: &SkillId| !self.view.runtime.is_listable(library, library.skill(*id));
        let (hidden, shown): (Vec<_>, Vec<_>) = library.skills().map(|(id, _)| id).partition(is_hidden);
        let parents = if shown.is_empty() { hidden } else { shown };
        padding::pad(library, &parents, &self.shortlister.examples, size, self.options.seed)
    }

    fn measure(&self, size: usize, order: &[usize]) -> Result<Measured, Error> {
        let Padded { catalog: mut sample, is_generated, mut examples } = self.sample(size, order);
        let cases: Vec<_> = self.view.cases.iter().filter(|case| is_about(case, &sample)).cloned().collect();
        let usage = self.view.usage.within(&sample);
        let view = PricedView { cases: &cases, usage: &usage, ..self.view };
        let replay = if size > order.len() { self.replay_padded } else { self.replay };
        let record = (!self.view.cases.is_empty()).then(|| replay(&sample, cases.clone())).transpose()?;

        // The hook is priced before any triggers are drafted, since it needs none.
        let by_use = self.by_use(&sample, &usage.shares(&sample), &is_generated);
        retier(&mut sample, &by_use, self.options.tier_a);
        examples.extend(self.examples_in(&sample));
        let enough = if size > order.len().max(QUICK_TO_FIT) { ENOUGH_WHEN_SLOW } else { ENOUGH_FOR_A_SHARE };
        let routed = match dry_run::is_on() {
            true => Vec::new(),
            false => self.shortlister.route(PricedView { catalog: &sample, ..view }, examples, enough)?,
        };
        let view = PricedView { routed: &routed, ..view };
        let shortlist = measure(PricedView { catalog: &sample, ..view }, Strategy::Shortlist);

        add_drafts(&mut sample, &crate::text::Redactor::OFF);
        let measures = STRATEGIES.map(|strategy| {
            let is_tiered = matches!(strategy, Strategy::Tiered | Strategy::Shortlist);
            retier(&mut sample, &by_use, if is_tiered { self.options.tier_a } else { size });
            match strategy {
                Strategy::Shortlist => shortlist.clone(),
                Strategy::FullBody if size > order.len() => self.scaled_bodies(size),
                _ => measure(PricedView { catalog: &sample, ..view }, strategy),
            }
        });
        let load_limit_warning = view.runtime.load_limit_warning(&sample);
        Ok(Measured { record, measures, hook: shortlist.hook, load_limit_warning })
    }

    /// The examples that `variant` would have, had it never held the other skills.
    fn examples_in(&self, variant: &Catalog) -> Vec<Example> {
        let moved = |id: &SkillId| {
            let name = &self.view.catalog.skill(*id).name;
            variant.find(name).filter(|found| variant.skill(*found).name == *name)
        };
        let kept = self.shortlister.examples.iter().filter_map(|example| {
            let others = match &example.others {
                Others::WrongExcept(ids) => Others::WrongExcept(ids.iter().filter_map(moved).collect()),
                Others::Forbidden(ids) => Others::Forbidden(ids.iter().filter_map(moved).collect()),
            };
            Some(Example {
                expected: example.expected.iter().map(moved).collect::<Option<_>>()?,
                others,
                ..example.clone()
            })
        });
        kept.collect()
    }

    /// A generated skill has no body, and is taken to weigh what a real one does.
    fn scaled_bodies(&self, size: usize) -> Measure {
        let real = measure(self.view, Strategy::FullBody);
        Measure { every_turn: real.every_turn * size / real.skills, skills: size, ..real }
    }

    fn point(&self, size: usize, mut samples: Vec<Measured>) -> Point {
        let records: Vec<_> = samples.iter_mut().filter_map(|sample| sample.record.take()).collect();
        let strategy = |(index, strategy): (usize, Strategy)| {
            let measures: Vec<_> = samples.iter().map(|sample| &sample.measures[index]).collect();
            StrategyPoint::of(strategy.name(), &measures, self.view.settings.turns())
        };
        let routers = records.first().into_iter().flat_map(|record| &record.routers);
        Point {
            skills: size,
            generated: size.saturating_sub(self.view.catalog.skills.len()),
            samples: samples.len(),
            routers: routers.map(|router| router_point(&router.name, &records)).collect(),
            strategies: STRATEGIES.into_iter().enumerate().map(strategy).collect(),
            hook: HookCost::mean(&samples.iter().map(|sample| sample.hook).collect::<Vec<_>>()),
        }
    }

    /// The skills that can be listed, the most used first.
    ///
    /// Only real skills are asked for here, so tier A would hold nothing else and answer as often at any size.
    /// The generated ones are taken to be used as much, and get their share of its places.
    fn by_use(&self, sample: &Catalog, shares: &[f64], is_generated: &[bool]) -> Vec<usize> {
        let is_listable = |index: &usize| self.view.runtime.is_listable(sample, &sample.skills[*index]);
        let (mut generated, mut real): (Vec<_>, Vec<_>) =
            (0..shares.len()).filter(is_listable).partition(|index| is_generated[*index]);
        real.sort_by(|a, b| shares[*b].total_cmp(&shares[*a]));
        fastrand::Rng::with_seed(self.options.seed).shuffle(&mut generated);
        let spread = |indices: Vec<usize>| {
            let count = indices.len() as f64;
            indices.into_iter().enumerate().map(move |(place, index)| ((place as f64 + 0.5) / count, index))
        };
        let mut all: Vec<_> = spread(real).chain(spread(generated)).collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        all.into_iter().map(|(_, index)| index).collect()
    }
}

/// Lists the first `listed` of `by_use`, and puts the rest in tier B. What is switched off stays so.
fn retier(sample: &mut Catalog, by_use: &[usize], listed: usize) {
    sample.skills.iter_mut().filter(|skill| !skill.switched_off).for_each(|skill| skill.tier = Tier::B);
    let chosen = by_use.iter().filter(|index| !sample.skills[**index].switched_off).take(listed);
    for index in chosen.copied().collect::<Vec<_>>() {
        sample.skills[index].tier = Tier::A;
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
    let results = || records.iter().flat_map(|record| record.judged(name));
    let accuracy = |records: &[Record]| {
        let results = records.iter().flat_map(|record| record.judged(name));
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
