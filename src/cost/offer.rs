//! What each strategy costs beside how often it puts the needed skill before the model.

use foldhash::HashMap;
use serde::Serialize;

use super::shortlist::{HookCost, Priced, Shortlister};
use super::strategy::Load;
use super::turns::{self, Share, Turn};
use super::{Strategy, TokenCounter, Usage};
use crate::Error;
use crate::catalog::{Catalog, Skill, SkillId, Tier};
use crate::fixture::Case;
use crate::runtime::Cap;

/// A description that a budget cuts to fewer characters says no more than a name.
pub(crate) const LEAST_DESCRIPTION: usize = 40;

/// The cases behind a share. With as many, it is known to about three points.
pub(super) const ENOUGH_FOR_A_SHARE: usize = 1000;

/// How much the model is told of a skill.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Told {
    Nothing,
    Name,
    /// Its description, its row in the resolver, or the hook's pointer.
    Enough,
}

/// One strategy on one library.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Measure {
    pub load: Load,
    pub on_offer: Share,
    pub name_only: Share,
    pub overflows: bool,
}

/// A strategy's figures: tokens are means over samples, and shares pool their requests.
#[derive(Debug, Serialize)]
pub(crate) struct StrategyPoint {
    pub name: &'static str,
    /// Expected on a first turn.
    pub tokens: usize,
    pub every_turn_tokens: usize,
    pub skills_listed: usize,
    /// The mean turn of a conversation, in which what was read or offered stays.
    pub mean_turn_tokens: usize,
    /// Of the requests that need skills, those for which the model is told enough of each.
    pub on_offer: Option<f64>,
    /// Those for which it has only a name to go by.
    pub name_only: Option<f64>,
    /// The text outgrows the context window, so only the part that fits counts as on offer.
    pub overflows_window: bool,
}

impl StrategyPoint {
    pub(super) fn of(strategy: Strategy, samples: &[Measure], turns: u16) -> Self {
        let mean = |figure: &dyn Fn(&Load) -> f64| {
            (samples.iter().map(|sample| figure(&sample.load)).sum::<f64>() / samples.len() as f64).round()
                as usize
        };
        Self {
            name: strategy.name(),
            tokens: mean(&|load| load.tokens() as f64),
            every_turn_tokens: mean(&|load| load.every_turn as f64),
            skills_listed: mean(&|load| load.skills as f64),
            mean_turn_tokens: mean(&|load| load.conversation(turns) / f64::from(turns)),
            on_offer: samples.iter().map(|sample| sample.on_offer).sum::<Share>().ratio(),
            name_only: samples.iter().map(|sample| sample.name_only).sum::<Share>().ratio(),
            overflows_window: samples.iter().any(|sample| sample.overflows),
        }
    }
}

/// Measures every strategy on the same requests.
pub(super) struct Gauge<'a> {
    pub counter: &'a TokenCounter<'a>,
    pub usage: &'a Usage,
    pub turns: &'a [Turn],
    pub window: usize,
}

impl Gauge<'_> {
    /// Any strategy but a shortlist. Only those of [`Strategy::RIVALS`] get shares.
    pub(super) fn measure(&self, catalog: &Catalog, strategy: Strategy) -> Measure {
        let load = self.counter.load(catalog, strategy, self.usage);
        let has_row = |skill: &Skill| skill.tier != Tier::C && skill.is_resolvable();
        let mut told = match strategy {
            Strategy::Manifest | Strategy::Tiered => self.listed(catalog),
            Strategy::Resolver => vec![Told::Nothing; catalog.skills.len()],
            _ => return Measure { load, ..Measure::default() },
        };
        for (told, skill) in told.iter_mut().zip(&catalog.skills).filter(|(_, skill)| has_row(skill)) {
            if strategy == Strategy::Resolver || (strategy == Strategy::Tiered && skill.tier == Tier::B) {
                *told = Told::Enough;
            }
        }
        self.shares(load, |_, skill| told[skill.index()], true)
    }

    /// A request that only stands in for a case would always find its skill, so it is left out.
    pub(super) fn measure_shortlist(&self, catalog: &Catalog, priced: &Priced) -> Measure {
        let listed = self.listed(catalog);
        let told = |turn: usize, skill: SkillId| match priced.named[turn].contains(&skill) {
            true => Told::Enough,
            false => listed[skill.index()],
        };
        self.shares(priced.load, told, false)
    }

    /// What the manifest, after its budget, tells of each skill.
    fn listed(&self, catalog: &Catalog) -> Vec<Told> {
        let manifest = self.counter.runtime.manifest(catalog, Cap::Budgeted);
        let entries: HashMap<_, _> =
            manifest.entries.iter().map(|entry| (&entry.skill.path, entry)).collect();
        let told = |skill: &Skill| match entries.get(&skill.path) {
            None => Told::Nothing,
            Some(entry) if entry.description.is_empty() => Told::Name,
            Some(entry) if entry.shortened && entry.description.chars().count() < LEAST_DESCRIPTION => {
                Told::Name
            }
            Some(_) => Told::Enough,
        };
        catalog.skills.iter().map(told).collect()
    }

    fn shares(&self, load: Load, told: impl Fn(usize, SkillId) -> Told, without_cases: bool) -> Measure {
        let fitting = (self.window as f64 / (load.every_turn + load.on_demand).max(1) as f64).min(1.0);
        let counts_all =
            without_cases && !self.turns.iter().any(|turn| turn.is_case && !turn.needs.is_empty());
        let counted = self.turns.iter().enumerate().filter(|(_, turn)| turn.is_case || counts_all);
        let least = counted.filter_map(|(index, turn)| {
            Some((turn.needs.iter().map(|skill| told(index, *skill)).min()?, turn.weight))
        });
        let least: Vec<_> = least.collect();
        let share = |level| {
            Share::of(least.iter().map(|(told, weight)| (f64::from(*told == level) * fitting, *weight)))
        };
        Measure {
            load,
            on_offer: share(Told::Enough),
            name_only: share(Told::Name),
            overflows: fitting < 1.0,
        }
    }
}

/// The four ways to tell a model of one library, under its own tiers.
#[derive(Debug, Serialize)]
pub(crate) struct Offering {
    pub runtime: &'static str,
    /// The length of a conversation.
    pub turns: u16,
    pub shortlist_router: String,
    pub hook: HookCost,
    /// In the order of [`Strategy::RIVALS`].
    pub strategies: Vec<StrategyPoint>,
}

impl Offering {
    pub(crate) fn shortlist(&self) -> &StrategyPoint {
        &self.strategies[Strategy::RIVALS.len() - 1]
    }

    pub(crate) fn new(
        counter: &TokenCounter<'_>,
        shortlister: &Shortlister<'_>,
        (cases, usage): (&[Case], &Usage),
        (length, window): (u16, usize),
    ) -> Result<Self, Error> {
        let catalog = shortlister.library;
        let (library, turns) =
            ((catalog, shortlister.examples_in(catalog)), turns::of(catalog, cases, usage));
        let shortlists = shortlister.route(counter, library, turns, ENOUGH_FOR_A_SHARE)?;
        let priced = shortlists.price(counter, catalog, length);
        let gauge = Gauge { counter, usage, turns: &shortlists.turns, window };
        let point = |strategy| {
            let measure = match strategy {
                Strategy::Shortlist => gauge.measure_shortlist(catalog, &priced),
                _ => gauge.measure(catalog, strategy),
            };
            StrategyPoint::of(strategy, &[measure], length)
        };
        Ok(Self {
            runtime: counter.runtime.profile.name,
            turns: length,
            shortlist_router: shortlister.name.to_owned(),
            strategies: Strategy::RIVALS.map(point).into(),
            hook: priced.hook,
        })
    }
}
