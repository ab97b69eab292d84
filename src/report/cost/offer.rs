//! What `cost`, `sweep` and `compare` say of the shortlist and of what is on offer.

use crate::app::compare::Library;
use crate::cost::{HookCost, StrategyPoint};
use crate::record::{Offers, Rate};
use crate::report::document::Document;
use crate::text::{count, percent, thousands};

pub(in crate::report) const NO_NULL_CASES: &str = "How often the hook names a skill on everyday prompts is not measured. To measure it, add cases that expect no skill.";

pub(super) fn whole(tokens: f64) -> String {
    thousands(tokens.round() as usize)
}

pub(super) fn on_offer(strategy: &StrategyPoint) -> String {
    match strategy.name_only.filter(|share| *share > 0.0) {
        Some(named) => format!("{} ({})", percent(strategy.on_offer), percent(Some(named))),
        None => percent(strategy.on_offer),
    }
}

/// Explains the figures of [`on_offer`].
pub(super) fn on_offer_note<'a>(mut strategies: impl Iterator<Item = &'a StrategyPoint>) -> String {
    let brackets = match strategies.any(|strategy| strategy.name_only.is_some_and(|share| share > 0.0)) {
        true => " In brackets are further requests, for which it sees only the skill's name.",
        false => "",
    };
    format!(
        "A skill is on offer if the model can read what it is for, whether or not it then chooses it.{brackets}"
    )
}

/// What goes with every figure on the hook: its rate on everyday prompts, and what its price assumes.
pub(super) fn hook_note(hook: &HookCost) -> String {
    hook_note_for(hook.offers, Some(hook.skill_share), hook.cases, hook.assumed_share)
}

pub(in crate::report) fn hook_note_for(
    offers: Offers,
    skill_share: Option<f64>,
    cases: usize,
    assumed_share: f64,
) -> String {
    let share = |it: Rate| format!("{} ({} of {})", percent(it.rate), thousands(it.count), thousands(it.of));
    let right = (offers.on_offer.of > 0)
        .then(|| format!("The hook offers the right skill for {} of requests.", share(offers.on_offer)));
    let everyday = match offers.everyday.of {
        0 => NO_NULL_CASES.to_owned(),
        _ => format!(
            "The hook makes an offer on {} of everyday prompts, which need no skill.",
            share(offers.everyday)
        ),
    };
    let mix = skill_share.map(|share| {
        format!("The token figures assume that {} of turns need a skill.", percent(Some(share)))
    });
    let sentences = right.into_iter().chain([everyday]).chain(mix).chain([stand_ins(cases, assumed_share)]);
    sentences.collect::<Vec<_>>().join(" ").trim_end().to_owned()
}

/// What was assumed for want of cases; empty when nothing was.
fn stand_ins(cases: usize, assumed_share: f64) -> String {
    match cases {
        0 => "With no cases, the skills' descriptions stand in for requests.".to_owned(),
        _ if assumed_share > 0.0 => format!(
            "For the {} of turns that no case covers, a skill's description stands in for the request, and a turn \
             that needs no skill gets no shortlist.",
            percent(Some(assumed_share))
        ),
        _ => String::new(),
    }
}

/// The strategies of each library that is compared.
pub(in crate::report) fn offerings(document: &mut Document, libraries: &[Library]) {
    let Some(Library { offering: last, .. }) = libraries.last() else { return };
    let rows = libraries.iter().flat_map(|Library { name, offering }| {
        let side = name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        offering.strategies.iter().map(move |strategy| {
            let [first, mean] = [strategy.tokens, strategy.mean_turn_tokens].map(thousands);
            vec![format!("{}{side}", strategy.name), on_offer(strategy), first, mean]
        })
    });
    document.gap();
    let mean = format!("mean of {}", count(last.turns.into(), "turn"));
    document.table(&["strategy", "on offer", "tokens, first turn", &mean], 1, rows);
    let (runtime, router) = (last.runtime, &last.shortlist_router);
    document.note(format!(
        "These are ways to cut what {runtime} pays. {}",
        on_offer_note(libraries.iter().flat_map(|library| &library.offering.strategies)),
    ));
    super::legend(document, last.strategies.iter().map(|strategy| strategy.name));
    document.note(format!(
        "`routeval hook` makes the shortlist, with the `{router}` router. {}",
        hook_note(&last.hook)
    ));
}
