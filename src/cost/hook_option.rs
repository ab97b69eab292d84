//! Whether the prompt hook would pay, for a record.

use super::offer::{ENOUGH_FOR_A_SHARE, Gauge, StrategyPoint};
use super::shortlist::Shortlister;
use super::{Strategy, TokenCounter, Usage, turns};
use crate::Error;
use crate::fixture::Case;
use crate::record::{HookOption, Way};

/// The library as it is, with the hook beside its listing, and with the hook in place of it.
pub(crate) fn hook_option(
    counter: &TokenCounter<'_>,
    shortlister: &Shortlister<'_>,
    (cases, usage): (&[Case], &Usage),
    (length, window): (u16, usize),
) -> Result<HookOption, Error> {
    let catalog = shortlister.library;
    let (library, turns) = ((catalog, shortlister.examples_in(catalog)), turns::of(catalog, cases, usage));
    let shortlists = shortlister.route(counter, library, turns, ENOUGH_FOR_A_SHARE)?;
    let behind = super::statement::all_behind(catalog);
    let [beside, alone] = [catalog, &behind].map(|catalog| shortlists.price(counter, catalog, length));
    let gauge = Gauge { counter, usage, turns: &shortlists.turns, window };
    let today = if super::TierCounts::of(catalog).b > 0 { Strategy::Tiered } else { Strategy::Manifest };
    let measures = [
        (today, gauge.measure(catalog, today)),
        (Strategy::Shortlist, gauge.measure_shortlist(catalog, &beside)),
        (Strategy::ShortlistOnly, gauge.measure_shortlist(&behind, &alone)),
    ];
    let ways = measures.map(|(strategy, measure)| {
        let StrategyPoint { name, tokens, mean_turn_tokens, on_offer, name_only, .. } =
            StrategyPoint::of(strategy, &[measure], length);
        Way { name: name.to_owned(), tokens, mean_turn_tokens, on_offer, name_only }
    });
    Ok(HookOption {
        runtime: counter.runtime.profile.name.to_owned(),
        router: shortlister.name.to_owned(),
        turns: length,
        cases: beside.hook.cases,
        assumed_share: beside.hook.assumed_share,
        ways: ways.into(),
    })
}
