//! The findings about what descriptions say.

use foldhash::HashMap;

use super::pairs::Pair;
use super::{ground, harm, steering};
use crate::diagnostic::{Code, Source};
use crate::record::Harm;

/// `cases` holds the requests that expect each skill, by its id today. `source_of` finds a skill's description.
pub(super) fn harms(
    pairs: &[Pair<'_>],
    cases: &HashMap<&str, Vec<&str>>,
    source_of: &dyn Fn(&str) -> Source,
) -> Vec<Harm> {
    let lost = ground::losses(pairs, cases).into_iter().map(|loss| lost_ground(loss, pairs, source_of));
    let with_requests = |harm: Harm| {
        let own = cases.get(harm.skill.as_str()).into_iter().flatten().take(3);
        Harm { requests: own.map(|intent| (*intent).to_owned()).collect(), ..harm }
    };
    pairs
        .iter()
        .filter_map(|pair| steering::harm_of(pair, source_of))
        .map(with_requests)
        .chain(lost)
        .collect()
}

fn lost_ground(loss: ground::Loss, pairs: &[Pair<'_>], source_of: &dyn Fn(&str) -> Source) -> Harm {
    let (skill, rival) = (pairs[loss.skill].id(), loss.rival.map(|rival| pairs[rival].id()));
    let [was, is] = loss.margins.map(|margin| (margin.max(0.0) * 100.0).round());
    let margin = format!("on what it used to describe, its lead over other skills was {was}% and is {is}%");
    let (code, edited, message, help) = match (loss.is_own_doing, rival) {
        (false, rival) => {
            let verb = if loss.fails { "loses its" } else { "gives some" };
            let taker = rival.unwrap_or("another skill");
            let message =
                format!("{skill} {verb} ground to {taker}, which now has many of its words: {margin}");
            (
                Code::LostGround,
                rival.unwrap_or(skill),
                message,
                format!(
                    "Say in {taker} what it does that {skill} does not, and send the rest there by name."
                ),
            )
        }
        (true, Some(rival)) if loss.is_borrowed => {
            let message = format!("{skill} now has the description of {rival} in place of its own: {margin}");
            (Code::TooVague, skill, message, "Restore its own description.".to_owned())
        }
        (true, rival) => {
            let fate =
                if loss.fails { "no longer says what it is for" } else { "says little of what it said" };
            let taker = rival.map(|rival| format!(", so its requests may go to {rival}")).unwrap_or_default();
            let help = "Say what it does and when to use it, in the words that requests have.".to_owned();
            (Code::TooVague, skill, format!("{skill} {fate}{taker}: {margin}"), help)
        }
    };
    let harm = harm(code, loss.fails, skill, source_of(edited), message, &help);
    Harm { rival: rival.map(str::to_owned), requests: loss.requests, ..harm }
}
