//! Everything that `routeval cost` says of a library.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use rayon::prelude::*;
use serde::Serialize;

use super::figures::{HookCost, Measure};
use super::shortlist::Shortlister;
use super::strategy::{resolver_files, without_triggers};
use super::{Basis, Price, PricedView, Strategy, TierCounts, measure};
use crate::catalog::{Skill, Tier};
use crate::diagnostic::Diagnostic;
use crate::record::{StrategyCost, Subagents};
use crate::runtime::{Cap, Listing, Room, resolver_row};
use crate::{Error, file};

const TURN_TOKENS: usize = 2000;

/// The cases behind the hook's price. With as many, its mean is known to about 8%.
const ENOUGH_FOR_A_PRICE: usize = 200;

/// What a cached token is taken to cost, as a share of the price, when the user does not say.
const ASSUMED_CACHED_SHARE: f64 = 0.1;

#[derive(Debug, Serialize)]
pub(crate) struct CostReport<'a> {
    #[serde(flatten)]
    pub basis: Basis,
    pub settings_files: Vec<String>,
    pub tiers: TierCounts,
    pub usage: TurnShare,
    pub assumptions: Assumptions,
    /// The strategy that savings are measured against: the listing with no tiers, after its budget.
    pub saved_against: &'static str,
    pub strategies: Vec<Row>,
    pub shortlist: ShortlistCost,
    pub loaded_body: Option<Body<'a>>,
    pub notice: Option<String>,
    pub budget: Cuts<'a>,
    pub without_triggers: Vec<&'a str>,
    pub sources: Vec<SourceCost<'a>>,
    #[serde(skip)]
    pub shows_sources: bool,
    /// Every skill, the costliest first.
    pub costliest: Vec<SkillCost<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagents: Option<Subagents>,
    pub diagnostics: Vec<&'a Diagnostic>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ShortlistCost {
    pub router: String,
    /// Under the library's own tiers.
    pub hook: HookCost,
    /// With every skill in tier B.
    pub hook_only: HookCost,
}

/// The exact text that the statement counts for `strategy`, which has the hook.
pub(crate) fn hook_text(
    view: PricedView<'_>,
    shortlister: &Shortlister<'_>,
    strategy: Strategy,
) -> Result<String, Error> {
    let routed = shortlister.route(view, shortlister.examples.clone(), ENOUGH_FOR_A_PRICE)?;
    Ok(measure(PricedView { routed: &routed, ..view }, strategy).text)
}

#[derive(Debug, Serialize)]
pub(crate) struct TurnShare {
    pub source: &'static str,
    pub origin: String,
    /// The share of turns that tier A does not answer.
    pub resolver_share: f64,
}

#[derive(Debug, Serialize)]
pub(crate) struct Assumptions {
    pub context_window: usize,
    pub context_window_assumed: bool,
    pub turn_tokens: usize,
    pub turns: u16,
    pub prices: Option<Prices>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Prices {
    pub input: Price,
    pub cached: Price,
    pub cached_assumed: bool,
    pub cache_write: Price,
}

#[derive(Debug, Serialize)]
pub(crate) struct Row {
    #[serde(flatten)]
    pub cost: StrategyCost,
    /// Of the text that `--print` prints.
    printed_tokens: usize,
    fixed_tokens: usize,
    pub every_turn_tokens: usize,
    pub on_demand_tokens: usize,
    /// `None` for a resolver that is cheap only because it leaves skills out.
    pub saved_per_turn: Option<i64>,
    pub window_share: f64,
    pub turns_to_50_percent: usize,
    pub turns_to_70_percent: usize,
    pub conversation_tokens: usize,
    pub money_per_1000_turns: Option<Money>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Money {
    pub uncached: f64,
    pub cached: f64,
}

/// The SKILL.md that the agent reads once it has chosen, under every strategy but `full-body`.
#[derive(Debug, Serialize)]
pub(crate) struct Body<'a> {
    /// Weighted by use.
    pub mean_tokens: usize,
    pub largest: &'a str,
    pub largest_tokens: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct Cuts<'a> {
    pub limit: String,
    pub room: Option<Room>,
    /// Whose room that is, where plugins are installed one at a time.
    #[serde(skip)]
    pub tightest: Option<String>,
    pub dropped: Vec<&'a str>,
    pub shortened: Vec<Shortened<'a>>,
    /// The agent loads only so many skills from a folder, and one here has more.
    pub load_limit: Option<usize>,
    #[serde(skip)]
    pub load_limit_warning: Option<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Shortened<'a> {
    pub skill: &'a str,
    pub chars: usize,
    pub chars_shown: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct SourceCost<'a> {
    pub name: &'a str,
    pub skills: usize,
    pub skills_listed: usize,
    /// Of its tier A skills, before any budget.
    pub tokens: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct SkillCost<'a> {
    pub name: &'a str,
    pub tier: Tier,
    source: &'a str,
    /// What listing it adds, before any budget.
    pub manifest_tokens: usize,
    pub resolver_tokens: usize,
    pub body_tokens: usize,
    pub share_of_turns: f64,
}

impl Assumptions {
    pub(super) fn new(view: PricedView<'_>) -> Self {
        let settings = view.settings;
        Self {
            context_window: view.window(),
            context_window_assumed: view.runtime.settings().context_window.is_none(),
            turn_tokens: settings.turn_tokens.map_or(TURN_TOKENS, NonZeroUsize::get),
            turns: settings.turns(),
            prices: settings.price.map(|input| Prices {
                input,
                cached: settings.cached_price.unwrap_or(Price(input.0 * ASSUMED_CACHED_SHARE)),
                cached_assumed: settings.cached_price.is_none(),
                cache_write: settings.cache_write_price.unwrap_or(input),
            }),
        }
    }

    /// A resolver that is ever read is taken to be in the window from the start.
    /// The hook is taken to go on adding what it does on the mean turn of a conversation.
    fn turns_before(&self, percent: u8, load: &Measure) -> usize {
        let held = load.every_turn + if load.share > 0.0 { load.on_demand } else { 0 };
        let room = self.context_window as u128 * u128::from(percent) / 100;
        let turn = self.turn_tokens as f64 + load.hook.accumulated_tokens / f64::from(self.turns);
        ((room as usize).saturating_sub(held) as f64 / turn) as usize
    }

    /// With caching, a token is written once in a conversation and read on each later turn.
    pub(super) fn money(&self, load: &Measure) -> Option<Money> {
        let prices = self.prices?;
        let (sent, written) = (load.conversation(self.turns), load.held_after(self.turns));
        let per_1000_turns =
            |per_conversation: f64| (per_conversation * 1000.0 / f64::from(self.turns)).round() / 1e6;
        Some(Money {
            uncached: per_1000_turns(sent * prices.input.0),
            cached: per_1000_turns(written * prices.cache_write.0 + (sent - written) * prices.cached.0),
        })
    }
}

impl<'a> CostReport<'a> {
    pub(crate) fn new(view: PricedView<'a>, shortlister: &Shortlister<'_>) -> Result<Self, Error> {
        let PricedView { runtime, catalog, usage, .. } = view;
        let (tiers, assumptions) = (TierCounts::of(catalog), Assumptions::new(view));
        let routed = shortlister.route(view, shortlister.examples.clone(), ENOUGH_FOR_A_PRICE)?;
        let baseline = if tiers.b > 0 { Strategy::Untiered } else { Strategy::Manifest };
        let applies = |strategy: &Strategy| match strategy {
            Strategy::Untiered | Strategy::UntieredUncapped => tiers.b > 0,
            Strategy::ResolverFiles => resolver_files(catalog).next().is_some(),
            _ => true,
        };
        let measured: BTreeMap<_, _> = (Strategy::ALL.into_par_iter().filter(applies))
            .map(|strategy| (strategy, measure(PricedView { routed: &routed, ..view }, strategy)))
            .collect();
        let before = measured[&baseline].tokens();
        let is_partial = |strategy: Strategy, load: &Measure| match strategy {
            Strategy::Resolver => without_triggers(catalog).next().is_some(),
            Strategy::ResolverFiles => load.skills == 0,
            _ => false,
        };
        let row = |(strategy, load): (&Strategy, &Measure)| Row {
            cost: load.summary(strategy.name()),
            printed_tokens: match *strategy == Strategy::Tiered || strategy.has_hook() {
                true => view.count(&load.text),
                false => load.every_turn - load.fixed,
            },
            fixed_tokens: load.fixed,
            every_turn_tokens: load.every_turn,
            on_demand_tokens: load.on_demand,
            saved_per_turn: (!is_partial(*strategy, load)).then(|| before as i64 - load.tokens() as i64),
            window_share: load.tokens() as f64 / assumptions.context_window as f64,
            turns_to_50_percent: assumptions.turns_before(50, load),
            turns_to_70_percent: assumptions.turns_before(70, load),
            conversation_tokens: load.conversation(assumptions.turns).round() as usize,
            money_per_1000_turns: assumptions.money(load),
        };
        let (manifest, costliest) = (view.manifest(Cap::Budgeted), skill_costs(view));
        Ok(Self {
            basis: Basis::of(view),
            settings_files: runtime.host.files.iter().map(|path| file::display(path)).collect(),
            tiers,
            usage: TurnShare {
                source: usage.source,
                origin: usage.origin.clone(),
                resolver_share: measured[&Strategy::Tiered].share,
            },
            saved_against: baseline.name(),
            strategies: measured.iter().map(row).collect(),
            shortlist: ShortlistCost {
                router: shortlister.name.to_owned(),
                hook: measured[&Strategy::Shortlist].hook,
                hook_only: measured[&Strategy::ShortlistOnly].hook,
            },
            assumptions,
            loaded_body: loaded_body(&costliest),
            notice: manifest.notice.clone(),
            budget: cuts(view, manifest),
            without_triggers: without_triggers(catalog).map(Skill::name).collect(),
            shows_sources: runtime.profile.shows_sources,
            sources: sources(&costliest),
            costliest,
            subagents: None,
            diagnostics: catalog.diagnostics.iter().chain(&usage.diagnostics).collect(),
        })
    }
}

fn skill_costs<'a>(view: PricedView<'a>) -> Vec<SkillCost<'a>> {
    let PricedView { catalog, usage, .. } = view;
    let cost = |(skill, share_of_turns): (&'a Skill, f64)| SkillCost {
        name: skill.name(),
        tier: skill.tier,
        source: view.runtime.source_of(catalog, skill),
        manifest_tokens: view.weight(skill, Cap::Uncapped),
        resolver_tokens: view.count(&resolver_row(skill, &[])),
        body_tokens: view.count(&skill.text),
        share_of_turns,
    };
    let mut costs: Vec<_> = catalog.skills.par_iter().zip(usage.shares(catalog)).map(cost).collect();
    costs.sort_by_key(|cost| {
        (cost.tier, Reverse(if cost.tier == Tier::B { cost.resolver_tokens } else { cost.manifest_tokens }))
    });
    costs
}

fn loaded_body<'a>(skills: &[SkillCost<'a>]) -> Option<Body<'a>> {
    let largest = skills.iter().max_by_key(|skill| skill.body_tokens)?;
    let is_used = skills.iter().any(|skill| skill.share_of_turns > 0.0);
    let weight = |skill: &SkillCost<'_>| if is_used { skill.share_of_turns } else { 1.0 };
    let tokens: f64 = skills.iter().map(|skill| weight(skill) * skill.body_tokens as f64).sum();
    let mean = tokens / skills.iter().map(weight).sum::<f64>();
    Some(Body {
        mean_tokens: mean.round() as usize,
        largest: largest.name,
        largest_tokens: largest.body_tokens,
    })
}

fn cuts<'a>(view: PricedView<'a>, manifest: Listing<'a>) -> Cuts<'a> {
    let whole = view.manifest(Cap::Uncapped).entries;
    let lengths: foldhash::HashMap<_, _> =
        whole.iter().map(|entry| (&entry.skill.path, entry.description.chars().count())).collect();
    let shortened = manifest.entries.iter().filter(|entry| entry.shortened).map(|entry| Shortened {
        skill: entry.skill.name(),
        chars: lengths[&entry.skill.path],
        chars_shown: entry.description.chars().count(),
    });
    let mut shortened: Vec<_> = shortened.collect();
    shortened.sort_by_key(|cut| Reverse(cut.chars.saturating_sub(cut.chars_shown)));
    Cuts {
        limit: manifest.budget,
        room: manifest.room,
        tightest: crate::runtime::Installation::tightest(&manifest.installations),
        load_limit_warning: view.runtime.load_limit_warning(view.catalog),
        dropped: manifest.dropped.into_iter().map(Skill::name).collect(),
        shortened,
        load_limit: view.runtime.load_limit_passed(view.catalog),
    }
}

fn sources<'a>(skills: &[SkillCost<'a>]) -> Vec<SourceCost<'a>> {
    let mut sources = BTreeMap::new();
    for skill in skills {
        let name = skill.source;
        let source =
            sources.entry(name).or_insert(SourceCost { name, skills: 0, skills_listed: 0, tokens: 0 });
        source.skills += 1;
        if skill.tier == Tier::A {
            source.skills_listed += 1;
            source.tokens += skill.manifest_tokens;
        }
    }
    sources.into_values().collect()
}
