//! What some strategies cost beside how often each puts the needed skill before the model.

use serde::Serialize;

use super::figures::{HookCost, StrategyPoint};
use super::shortlist::{ENOUGH_FOR_A_SHARE, Shortlister};
use super::{PricedView, Strategy, TierCounts, measure, turns};
use crate::Error;
use crate::diagnostic::Diagnostic;
use crate::record::{HookOption, Offers, Way};

/// Several ways to tell a model of one library, under its own tiers.
#[derive(Debug, Serialize)]
pub(crate) struct Offering {
    pub runtime: &'static str,
    /// The length of a conversation.
    pub turns: u16,
    pub shortlist_router: String,
    pub hook: HookCost,
    pub strategies: Vec<StrategyPoint>,
}

impl Offering {
    /// `strategies` has [`Strategy::Shortlist`] among them.
    pub(crate) fn new(
        view: PricedView<'_>,
        shortlister: &Shortlister<'_>,
        strategies: &[Strategy],
    ) -> Result<Self, Error> {
        let routed = shortlister.route(view, shortlister.examples.clone(), ENOUGH_FOR_A_SHARE)?;
        let (view, turns) = (PricedView { routed: &routed, ..view }, view.settings.turns());
        let mut hook = HookCost::default();
        let point = |strategy: &Strategy| {
            let measured = measure(view, *strategy);
            if *strategy == Strategy::Shortlist {
                hook = measured.hook;
            }
            StrategyPoint::of(strategy.name(), &[&measured], turns)
        };
        let (strategies, shortlist_router) =
            (strategies.iter().map(point).collect(), shortlister.name.to_owned());
        Ok(Self { runtime: view.runtime.profile.name, turns, shortlist_router, hook, strategies })
    }
}

/// What `route` says when it is given cases and no request.
#[derive(Debug, Serialize)]
pub(crate) struct OfferReport {
    version: u32,
    pub skills: usize,
    pub router: String,
    /// How many cases the router may learn from.
    pub examples: usize,
    #[serde(flatten)]
    pub offers: Offers,
    /// The cases that only forbid skills, or expect one that the agent does not load.
    pub left_out: usize,
    pub diagnostics: Vec<Diagnostic>,
}

impl OfferReport {
    pub(crate) fn new(view: PricedView<'_>, shortlister: &Shortlister<'_>) -> Result<Self, Error> {
        let offers = turns::offers(&shortlister.route(view, shortlister.examples.clone(), usize::MAX)?);
        Ok(Self {
            version: 1,
            skills: view.catalog.skills.len(),
            router: shortlister.name.to_owned(),
            examples: shortlister.examples.len(),
            offers,
            left_out: view.cases.len() - offers.on_offer.of - offers.everyday.of,
            diagnostics: view.diagnostics(),
        })
    }
}

/// For a record: the library as it is, with the hook beside its listing, and with the hook in place of it.
pub(crate) fn hook_option(view: PricedView<'_>, shortlister: &Shortlister<'_>) -> Result<HookOption, Error> {
    let today = if TierCounts::of(view.catalog).b > 0 { Strategy::Tiered } else { Strategy::Manifest };
    let offering = Offering::new(view, shortlister, &[today, Strategy::Shortlist, Strategy::ShortlistOnly])?;
    let way = |StrategyPoint { name, tokens, mean_turn_tokens, on_offer, name_only, .. }| Way {
        name: name.to_owned(),
        tokens,
        mean_turn_tokens,
        on_offer,
        name_only,
    };
    Ok(HookOption {
        runtime: offering.runtime.to_owned(),
        router: offering.shortlist_router,
        turns: offering.turns,
        cases: offering.hook.cases,
        assumed_share: offering.hook.assumed_share,
        skill_share: Some(offering.hook.skill_share),
        offers: offering.hook.offers,
        ways: offering.strategies.into_iter().map(way).collect(),
    })
}
