//! A tier plan: which skills to list, and what moving the rest behind the resolver does.

mod choose;
pub(super) mod draft;
mod resolver_file;

use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::figures::Measure;
use super::{Basis, PricedView, Replayer, Strategy, TierCounts, measure};
use crate::Error;
use crate::catalog::{Catalog, Skill, SkillId, Tier};
use crate::diagnostic::Diagnostic;
use crate::record::Record;
use crate::runtime::{self, Cap, Runtime, SettingsPatch, largest};
use crate::service::client::ledger;
use choose::{Item, Totals};
use resolver_file::{kept_rows, resolver_file};

/// Keeping one skill listed can break another's cases, so the replay is repeated, this often at most.
const MOST_ROUNDS: usize = 4;

/// Why a skill is in its tier.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Reason {
    AlwaysOn,
    Pinned,
    /// The runtime's settings cannot move a plugin's skill.
    Plugin,
    /// Its cases would stop passing behind the resolver.
    Fixtures,
    /// It is in real, frequent use, or needed so often that listing it costs less.
    Frequent,
    /// It is in real, frequent use, but the budget has no room for it.
    FrequentNoRoom,
    /// Its cases would stop passing, but the budget has no room for it.
    NoRoom,
    /// The runtime would not list it whatever the settings.
    Unlistable,
    Cheaper,
    /// It was switched off before the plan.
    Off,
    Unreachable,
}

impl Reason {
    fn tier(self) -> Tier {
        match self {
            Self::AlwaysOn | Self::Pinned | Self::Plugin | Self::Fixtures | Self::Frequent => Tier::A,
            Self::FrequentNoRoom | Self::NoRoom | Self::Unlistable | Self::Cheaper => Tier::B,
            Self::Off | Self::Unreachable => Tier::C,
        }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Plan {
    #[serde(flatten)]
    pub basis: Basis,
    pub budget: usize,
    pub within_budget: bool,
    /// The manifest holds the names of tier B too.
    pub names_tier_b: bool,
    pub usage: String,
    /// The skills that real usage never needed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub never_fired: Option<Vec<Arc<str>>>,
    pub turns: u16,
    /// The written resolver's rows for listed skills, which no state counts.
    pub kept_rows: usize,
    pub kept_row_tokens: usize,
    pub before: State,
    pub after: State,
    pub plan: Vec<Placed>,
    /// Cases that pass before and fail after. They are named by place, so no intent can leak.
    pub lost: Vec<Lost>,
    pub written: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
    #[serde(skip)]
    pub resolver: String,
    #[serde(skip)]
    pub fragments: Vec<SettingsPatch>,
}

/// A library under one assignment of tiers, as the model sees it.
#[derive(Debug, Serialize)]
pub(crate) struct State {
    pub tiers: TierCounts,
    /// Expected on one turn.
    pub tokens: usize,
    /// Sent over the plan's `turns`, in which a resolver that was read stays.
    pub conversation_tokens: usize,
    pub manifest_tokens: usize,
    pub manifest_uncapped_tokens: usize,
    pub resolver_tokens: usize,
    pub resolver_share: f64,
    pub descriptions_shortened: usize,
    pub routers: Vec<Score>,
    /// Neither listed nor in a resolver, though nobody switched them off.
    pub unreachable: Vec<Arc<str>>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Score {
    pub name: Arc<str>,
    pub cases: usize,
    pub passed: usize,
    pub errors: usize,
    pub accuracy: Option<f64>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Placed {
    pub name: Arc<str>,
    pub was: Tier,
    pub tier: Tier,
    pub reason: Reason,
    pub share_of_turns: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub draft_triggers: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Lost {
    pub router: Arc<str>,
    pub file: Arc<str>,
    pub line: u32,
    pub expected: String,
}

pub(crate) struct Planner<'a> {
    /// The library under the plan's settings.
    pub view: PricedView<'a>,
    /// The agent under today's settings.
    pub today: &'a Runtime,
    pub replay: Replayer<'a>,
    /// No trigger is drafted from what it would hide.
    pub redactor: &'a crate::text::Redactor,
    /// The agent shows no listed skill's triggers, so only tier B's count, in the plan's resolver.
    pub hides_triggers: bool,
    /// Of two skills that need the same room, the one that saves this router's cases gets it.
    pub gated_router: &'a str,
    pub always_on: Vec<SkillId>,
    pub pinned: Vec<SkillId>,
    /// Switched off in the settings by name.
    pub off: Vec<SkillId>,
    /// For tier A's manifest.
    pub budget: usize,
}

/// How many cases a skill would lose behind the resolver: under the gated router, and under all.
type Risk = (usize, usize);

impl Planner<'_> {
    pub(crate) fn plan(&self) -> Result<Plan, Error> {
        let (view, catalog) = (self.view, self.view.catalog);
        let mut with_drafts = catalog.with_skills(catalog.skills.clone());
        let drafted = draft::add_drafts(&mut with_drafts, self.redactor);
        let settled: Vec<_> = with_drafts.skills().map(|(id, skill)| self.settled(id, skill)).collect();
        let shares = view.usage.shares(catalog);
        let item = |(skill, share): (&Skill, f64)| Item {
            listed: view.weight(skill, Cap::Budgeted).saturating_sub(view.weight_behind(skill)) as f64,
            row: view.count(&runtime::resolver_row(skill, &[])) as f64,
            share,
        };
        let items: Vec<_> = with_drafts.skills.par_iter().zip(shares).map(item).collect();

        let whole = self.replay(catalog.clone())?;
        let mut risks = vec![Risk::default(); items.len()];
        let mut rounds = 1..MOST_ROUNDS;
        let (reasons, planned, replayed) = loop {
            let reasons = self.choose(&settled, &items, &risks);
            let planned = self.apply(&with_drafts, &reasons);
            let replayed = ledger::may_repeat(rounds.len(), || self.replay_as_seen(view.runtime, &planned))?;
            let mut grew = false;
            for (index, risk) in self.risks(&whole, &replayed).into_iter().enumerate() {
                if risk.1 > 0 && reasons[index] == Reason::Cheaper {
                    (risks[index], grew) = (risk, true);
                }
            }
            if !grew || rounds.next().is_none() {
                break (reasons, planned, replayed);
            }
        };

        let seen = self.replay_as_seen(self.today, catalog)?;
        let before = state(view.under(self.today), &seen, &settled);
        let after = state(PricedView { catalog: &planned, ..view }, &replayed, &settled);
        let place = |(index, skill): (usize, &Skill)| Placed {
            name: Arc::clone(&skill.name),
            was: catalog.skills[index].tier,
            tier: skill.tier,
            reason: reasons[index],
            share_of_turns: items[index].share,
            draft_triggers: skill.triggers().filter(|_| drafted[index]).map(str::to_owned).collect(),
        };
        let lost = regressions(&seen, &replayed).map(|(router, index)| {
            let case = &seen.cases[index];
            Lost {
                router: Arc::clone(router),
                file: Arc::clone(&case.file),
                line: case.line,
                expected: case.expectation(),
            }
        });
        let kept_rows = kept_rows(&planned);
        Ok(Plan {
            turns: view.settings.turns(),
            kept_rows: kept_rows.lines().count(),
            kept_row_tokens: view.count(&kept_rows),
            basis: Basis::of(view),
            budget: self.budget,
            within_budget: after.manifest_tokens <= self.budget,
            names_tier_b: view.runtime.profile.names_tier_b,
            usage: view.usage.origin.clone(),
            never_fired: view.usage.never_fired(catalog),
            before,
            after,
            plan: planned.skills.iter().enumerate().map(place).collect(),
            lost: lost.collect(),
            written: Vec::new(),
            diagnostics: view.diagnostics(),
            resolver: resolver_file(&planned, &drafted, &kept_rows),
            fragments: view.runtime.fragments(&planned),
        })
    }

    /// The reason for a skill whose tier is not the plan's to choose. `with_drafts` is its copy with drafts.
    fn settled(&self, id: SkillId, with_drafts: &Skill) -> Option<Reason> {
        let skill = self.view.catalog.skill(id);
        let runtime = self.view.runtime;
        let is_listable = skill.tier == Tier::A || runtime.is_listable(self.view.catalog, skill);
        let is_accident = !is_listable && runtime.drops(skill);
        let is_fixed = skill.plugin.is_some() && runtime.profile.plugins_are_fixed;
        let is_off = self.off.contains(&id) || (skill.tier == Tier::C && !is_accident);
        match () {
            () if is_listable && self.pinned.contains(&id) => Some(Reason::Pinned),
            () if is_off => Some(Reason::Off),
            () if is_listable && is_fixed => Some(Reason::Plugin),
            () if is_listable && self.always_on.contains(&id) => Some(Reason::AlwaysOn),
            () if !with_drafts.is_resolvable() => {
                Some(if is_listable { Reason::Pinned } else { Reason::Unreachable })
            }
            () if !is_listable => Some(Reason::Unlistable),
            () => None,
        }
    }

    fn choose(&self, settled: &[Option<Reason>], items: &[Item], risks: &[Risk]) -> Vec<Reason> {
        let least_frequent = self.view.usage.least_frequent_share();
        let behind = |index: usize| match () {
            () if least_frequent.is_some_and(|least| items[index].share >= least) => Reason::FrequentNoRoom,
            () if risks[index].1 > 0 => Reason::NoRoom,
            () => Reason::Cheaper,
        };
        let mut reasons: Vec<_> =
            (0..items.len()).map(|index| settled[index].unwrap_or(behind(index))).collect();
        let in_tier =
            |tier| (0..items.len()).filter(|index| reasons[*index].tier() == tier).collect::<Vec<_>>();
        let (kept, all_b, budget) = (in_tier(Tier::A), in_tier(Tier::B), self.budget as f64);
        let manifest = |added: &[usize]| {
            let skills = kept.iter().chain(added).map(|index| &self.view.catalog.skills[*index]);
            let added: foldhash::HashSet<_> = added.iter().collect();
            let rest = all_b
                .iter()
                .filter(|index| !added.contains(index))
                .map(|index| &self.view.catalog.skills[*index]);
            self.view.runtime.list_tiers(self.view.catalog, skills, rest, Cap::Budgeted)
        };
        let tokens = |added: &[usize]| Measure::of_listing(self.view, &manifest(added)).tokens() as f64;
        // The first skill also brings the runtime's instructions.
        let opening = match (kept.is_empty(), in_tier(Tier::B).first()) {
            (true, Some(first)) => tokens(&[*first]) - items[*first].listed,
            _ => tokens(&[]),
        };
        let mut totals = Totals {
            manifest: opening,
            resolver: in_tier(Tier::B).iter().map(|index| items[*index].row).sum(),
            unanswered: 1.0 - kept.iter().map(|index| items[*index].share).sum::<f64>(),
        };
        let all_behind = totals.resolver + tokens(&[]);

        let with_reason =
            |reason| (0..items.len()).filter(|index| reasons[*index] == reason).collect::<Vec<_>>();
        // Tokens alone would put these behind the resolver, where each use costs the user a further call.
        let mut added = with_reason(Reason::FrequentNoRoom);
        added.sort_by(|a, b| items[*b].share.total_cmp(&items[*a].share));
        let mut at_risk = with_reason(Reason::NoRoom);
        let per_token = |index: &usize| {
            [risks[*index].0, risks[*index].1].map(|cases| cases as f64 / items[*index].listed.max(1.0))
        };
        at_risk.sort_by(|a, b| per_token(b).partial_cmp(&per_token(a)).unwrap_or(std::cmp::Ordering::Equal));
        added.extend(at_risk);
        added.retain(|index| {
            let fits = totals.with(items[*index]).manifest <= budget;
            totals = if fits { totals.with(items[*index]) } else { totals };
            fits
        });
        let free = with_reason(Reason::Cheaper);
        let free_items: Vec<_> = free.iter().map(|index| items[*index]).collect();
        let frequent: Vec<_> =
            choose::cheapest(&free_items, totals, budget).into_iter().map(|place| free[place]).collect();
        let totals = frequent.iter().fold(totals, |totals, index| totals.with(items[*index]));
        if !kept.is_empty() || !added.is_empty() || totals.expected() < all_behind {
            added.extend(frequent);
        }
        // The weights were estimates. The real listing must fit this budget, and the runtime's own uncut.
        let fits = |count: usize| {
            let listing = manifest(&added[..count]);
            !listing.overflowed && Measure::of_listing(self.view, &listing).tokens() <= self.budget
        };
        for index in &added[..largest(1..=added.len(), fits).unwrap_or(0)] {
            reasons[*index] =
                if reasons[*index] == Reason::NoRoom { Reason::Fixtures } else { Reason::Frequent };
        }
        reasons
    }

    /// Only a skill behind the resolver keeps its drafts.
    fn apply(&self, with_drafts: &Catalog, reasons: &[Reason]) -> Catalog {
        let place = |(index, reason): (usize, &Reason)| {
            let from = if reason.tier() == Tier::B { with_drafts } else { self.view.catalog };
            let skill = &from.skills[index];
            // A plan may pin a skill that the settings switched off.
            let switched_off = skill.switched_off && reason.tier() != Tier::A;
            Skill { tier: reason.tier(), switched_off, ..skill.clone() }
        };
        self.view.catalog.with_skills(reasons.iter().enumerate().map(place).collect())
    }

    fn replay(&self, mut catalog: Catalog) -> Result<Record, Error> {
        if self.view.cases.is_empty() {
            return Ok(Record::default());
        }
        let listed = catalog.skills.iter_mut().filter(|skill| skill.tier == Tier::A);
        listed.filter(|_| self.hides_triggers).for_each(|skill| skill.triggers.clear());
        (self.replay)(&catalog, self.view.cases.to_vec())
    }

    /// A skill that the budget cuts keeps its triggers. Denying them to today's alone would flatter the plan.
    fn replay_as_seen(&self, runtime: &Runtime, catalog: &Catalog) -> Result<Record, Error> {
        let mut seen = runtime.as_seen(catalog);
        seen.skills.iter_mut().for_each(|skill| (skill.is_cut, skill.body_start) = (false, skill.text.len()));
        self.replay(seen)
    }

    fn risks(&self, whole: &Record, planned: &Record) -> Vec<Risk> {
        let mut risks = vec![Risk::default(); self.view.catalog.skills.len()];
        for (router, index) in regressions(whole, planned) {
            for id in whole.cases[index].expected().iter().filter_map(|name| self.view.catalog.find(name)) {
                risks[id.index()].0 += usize::from(&**router == self.gated_router);
                risks[id.index()].1 += 1;
            }
        }
        risks
    }
}

fn state(view: PricedView<'_>, record: &Record, settled: &[Option<Reason>]) -> State {
    let [load, uncapped] =
        [Strategy::Tiered, Strategy::ManifestUncapped].map(|strategy| measure(view, strategy));
    let (catalog, manifest) = (view.catalog, view.manifest(Cap::Budgeted));
    let is_hidden =
        |id: &SkillId| catalog.skill(*id).tier == Tier::C && settled[id.index()] != Some(Reason::Off);
    let hidden = catalog.skills().filter(|(id, _)| is_hidden(id)).map(|(_, skill)| skill);
    let dropped = manifest.dropped.iter().copied().filter(|skill| !runtime::has_resolver_row(skill));
    let score = |router: &crate::record::RouterRecord| Score {
        name: Arc::clone(&router.name),
        cases: router.metrics.cases,
        passed: router.metrics.passed,
        errors: router.metrics.outcomes.error,
        accuracy: router.metrics.accuracy,
    };
    State {
        tiers: TierCounts::of(catalog),
        tokens: load.tokens(),
        conversation_tokens: load.conversation(view.settings.turns()).round() as usize,
        manifest_tokens: load.every_turn,
        manifest_uncapped_tokens: uncapped.tokens(),
        resolver_tokens: load.on_demand,
        resolver_share: load.share,
        descriptions_shortened: manifest.entries.iter().filter(|entry| entry.shortened).count(),
        routers: record.routers.iter().map(score).collect(),
        unreachable: hidden.chain(dropped).map(|skill| Arc::clone(&skill.name)).collect(),
    }
}

impl Plan {
    pub(crate) fn passed(&self) -> bool {
        self.within_budget && self.after.unreachable.is_empty()
    }
}

/// Each router and case that passes in `before` and fails in `after`.
fn regressions<'a>(before: &'a Record, after: &'a Record) -> impl Iterator<Item = (&'a Arc<str>, usize)> {
    before.routers.iter().flat_map(move |router| {
        let pairs = before.results(&router.name).zip(after.results(&router.name)).enumerate();
        let lost = pairs.filter(|(_, (was, is))| was.1.outcome.passed() && !is.1.outcome.passed());
        lost.map(move |(index, _)| (&router.name, index))
    })
}
