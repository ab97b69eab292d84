//! What one strategy puts in the prompt, on a turn and over a conversation.

use serde::Serialize;

use super::turns::{self, Share};
use super::view::PricedView;
use crate::record::{Offers, Rate, StrategyCost};
use crate::runtime::{Listing, utf16_length};
use crate::score;

/// One strategy on one library.
#[derive(Debug, Clone, Default)]
pub(crate) struct Measure {
    /// The text of the dearest turn, without the runtime's own instructions.
    pub text: String,
    /// The tokens on every turn, `fixed` included.
    pub every_turn: usize,
    /// The tokens of the runtime's own instructions.
    pub fixed: usize,
    /// The tokens that are read on `share` of the turns.
    pub on_demand: usize,
    pub share: f64,
    /// The characters of the expected turn.
    pub chars: usize,
    pub skills: usize,
    pub hook: HookCost,
    pub(super) on_offer: Share,
    pub(super) name_only: Share,
    pub overflows: bool,
}

impl Measure {
    /// A text that tells of `skills` skills and is sent on every turn.
    pub(super) fn of_text(view: PricedView<'_>, text: String, skills: usize) -> Self {
        Self { every_turn: view.count(&text), chars: utf16_length(&text), skills, text, ..Self::default() }
    }

    pub(super) fn of_listing(view: PricedView<'_>, listing: &Listing<'_>) -> Self {
        let (own, fixed) =
            (Self::of_text(view, listing.text.clone(), listing.in_front().count()), listing.fixed);
        Self {
            every_turn: own.every_turn + fixed.tokens,
            fixed: fixed.tokens,
            chars: own.chars + fixed.chars,
            ..own
        }
    }

    /// The tokens expected on a first turn.
    pub(crate) fn tokens(&self) -> usize {
        self.every_turn + (self.share * self.on_demand as f64 + self.hook.tokens).round() as usize
    }

    /// The tokens expected in the context at turn `turn`, from 1, without the hook's. What was read once stays.
    fn read_by(&self, turn: u16) -> f64 {
        self.every_turn as f64 + self.on_demand as f64 * (1.0 - (1.0 - self.share).powi(turn.into()))
    }

    /// The tokens expected in the context at the end of a conversation.
    pub(super) fn held_after(&self, turns: u16) -> f64 {
        self.read_by(turns) + self.hook.accumulated_tokens
    }

    /// The tokens sent in all over a conversation.
    pub(super) fn conversation(&self, turns: u16) -> f64 {
        (1..=turns).map(|turn| self.read_by(turn)).sum::<f64>() + self.hook.sent_tokens
    }

    pub(super) fn summary(&self, name: &str) -> StrategyCost {
        StrategyCost {
            name: name.to_owned(),
            tokens: self.tokens(),
            chars: self.chars,
            skills_listed: self.skills,
            tokens_per_skill: score::ratio(self.tokens().saturating_sub(self.fixed), self.skills),
        }
    }
}

/// The hook's own text, apart from the listing.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub(crate) struct HookCost {
    /// Expected on a first turn, when no skill has been offered yet.
    pub tokens: f64,
    /// Of the dearest request.
    pub most_tokens: usize,
    /// Expected in the context at the end of a conversation.
    pub accumulated_tokens: f64,
    /// Summed over the turns of a conversation.
    #[serde(skip)]
    pub sent_tokens: f64,
    /// Expected on a first turn.
    pub skills_offered: f64,
    /// How many cases were routed.
    pub cases: usize,
    /// The share of turns that have no case, for which a description stands in.
    pub assumed_share: f64,
    /// The share of turns that are taken to need a skill.
    pub skill_share: f64,
    pub offers: Offers,
}

impl HookCost {
    pub(super) fn mean(samples: &[Self]) -> Self {
        let mean = |figure: fn(&Self) -> f64| samples.iter().map(figure).sum::<f64>() / samples.len() as f64;
        let pooled =
            |rate: fn(&Self) -> Rate| turns::rate(samples.iter().map(rate).map(|it| (it.count, it.of)));
        Self {
            tokens: mean(|hook| hook.tokens),
            most_tokens: samples.iter().map(|hook| hook.most_tokens).max().unwrap_or(0),
            accumulated_tokens: mean(|hook| hook.accumulated_tokens),
            sent_tokens: mean(|hook| hook.sent_tokens),
            skills_offered: mean(|hook| hook.skills_offered),
            cases: samples.iter().map(|hook| hook.cases).sum(),
            assumed_share: mean(|hook| hook.assumed_share),
            skill_share: mean(|hook| hook.skill_share),
            offers: Offers {
                on_offer: pooled(|hook| hook.offers.on_offer),
                everyday: pooled(|hook| hook.offers.everyday),
                skills_per_offer: pooled(|hook| hook.offers.skills_per_offer),
            },
        }
    }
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
    pub(super) fn of(name: &'static str, samples: &[&Measure], turns: u16) -> Self {
        let mean = |figure: &dyn Fn(&Measure) -> f64| {
            score::mean(samples.iter().copied().map(figure)).unwrap_or_default().round() as usize
        };
        Self {
            name,
            tokens: mean(&|sample| sample.tokens() as f64),
            every_turn_tokens: mean(&|sample| sample.every_turn as f64),
            skills_listed: mean(&|sample| sample.skills as f64),
            mean_turn_tokens: mean(&|sample| sample.conversation(turns) / f64::from(turns)),
            on_offer: samples.iter().map(|sample| sample.on_offer).sum::<Share>().ratio(),
            name_only: samples.iter().map(|sample| sample.name_only).sum::<Share>().ratio(),
            overflows_window: samples.iter().any(|sample| sample.overflows),
        }
    }
}
