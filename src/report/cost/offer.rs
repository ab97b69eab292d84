//! What `cost`, `sweep` and `compare` say of the shortlist and of what is on offer.

use crate::app::compare::Library;
use crate::cost::{HookCost, StrategyPoint};
use crate::report::document::Document;
use crate::text::{count, percent, thousands};

pub(in crate::report) const ON_OFFER: &str = "A skill is on offer when it is described, in the resolver or on the shortlist; \
    the model has yet to choose it. In brackets: further requests whose skill has only its name listed.";

pub(super) fn whole(tokens: f64) -> String {
    thousands(tokens.round() as usize)
}

pub(super) fn on_offer(strategy: &StrategyPoint) -> String {
    match strategy.name_only.filter(|share| *share > 0.0) {
        Some(named) => format!("{} ({})", percent(strategy.on_offer), percent(Some(named))),
        None => percent(strategy.on_offer),
    }
}

/// What was assumed for want of cases; empty when nothing was.
pub(super) fn stand_ins(hook: &HookCost) -> String {
    stand_ins_for(hook.cases, hook.assumed_share)
}

pub(in crate::report) fn stand_ins_for(cases: usize, assumed_share: f64) -> String {
    match cases {
        0 => "With no cases, a turn is assumed to ask for a skill in the words of its description, which prices the \
              hook but cannot test it. `routeval mine` or `generate` writes cases."
            .to_owned(),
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
    document.table(&["strategy", "on offer", "first turn", &mean], 1, rows);
    let (runtime, router) = (last.runtime, &last.shortlist_router);
    document.note(format!("Tokens on {runtime}, under your tiers. The shortlist is by `{router}`, which is charged for it. {ON_OFFER} {}", stand_ins(&last.hook)));
}
