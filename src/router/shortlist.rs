//! From a ranking to the few skills that fit, or none. `route`, the hook and the price of a shortlist share this rule.

use std::borrow::Cow;

use super::chain::MOST_PARTS;
use super::refusal::parts;
use super::{Candidate, Request, Router, RouterFailure, Routing, best_of_each, distinct};
use crate::catalog::SkillId;

/// How many skills are offered at most, unless the user says.
pub(crate) const TOP: usize = 5;

/// The share of the router's threshold that the best skill needs for a long request. The model has the last word,
/// so less will do for an offer than to fire.
const OF_THRESHOLD: f32 = 0.75;

/// A few words, such as "looks good", resemble some skill by chance. This is added, divided among the words.
const FOR_BREVITY: f32 = 0.9;

/// A trigger such as "who are you" has no word with a topic, and must stay in reach.
const MOST_OF_THRESHOLD: f32 = 1.4;

/// The share of the best score that the others need, up to 100 skills and from 10,000. The more skills there are,
/// the more come close by chance, so one share for all would make the shortlist grow with the library.
const OF_BEST: (f32, f32) = (0.6, 0.8);

/// A part's skill must be among this many best for the whole request, or a stray "thanks, and sorry" could add one.
const PLAUSIBLE: usize = 10;

/// In bytes. A longer request holds something pasted, and only this much of each end is read.
const LONGEST_TYPED: usize = 1_000;

/// In bytes: what is asked before or after a paste.
const LONGEST_ASK: usize = 300;

/// A shortlist, and which of its skills the request asks for.
pub(crate) struct Fitting {
    /// Best first.
    pub skills: Vec<Candidate>,
    /// In order of mention.
    pub steps: Vec<SkillId>,
}

/// At most `top` of a library's `skills` for `request`, best first, of those that `may_offer`.
pub(crate) fn of(
    router: &dyn Router,
    request: &Request<'_>,
    top: usize,
    skills: usize,
    may_offer: &dyn Fn(SkillId) -> bool,
) -> Result<Fitting, RouterFailure> {
    let largeness = ((skills as f32).log10() / 2.0 - 1.0).clamp(0.0, 1.0);
    let of_best = OF_BEST.0 + (OF_BEST.1 - OF_BEST.0) * largeness;
    let rank = |request: &Request<'_>, wanted| -> Result<_, RouterFailure> {
        Ok((
            offerable(router, request, wanted, may_offer)?,
            router.threshold().map(|usual| bar(usual, request)),
        ))
    };
    let (routing, bar) = if is_long(request.text) {
        // A paste drowns the few words that ask, so they are also read alone.
        let ends = clip(request.text);
        let mut found = Vec::new();
        for text in [opening(&ends), closing(&ends), &ends] {
            let (routing, bar) = rank(&request.part(text), top)?;
            found.extend(cut(&routing, bar, of_best, top));
        }
        let merged = best_of_each(found.iter().map(|candidate| (candidate.skill, candidate.score)), |_| true);
        (Routing::ranked(merged, top), None)
    } else {
        let (mut whole, bar) = rank(request, top.max(PLAUSIBLE))?;
        // A router that decides outright has read the parts itself.
        if whole.plan.is_none() && bar.is_some() {
            let step_of = |part: &Request<'_>| rank(part, 1).map(|(routing, bar)| step(&routing, bar));
            whole.plan = steps(request, &whole, step(&whole, bar), &step_of)?;
        }
        (whole, bar)
    };
    let skills = cut(&routing, bar, of_best, top);
    let mut steps = routing.fired(|_| false);
    steps.retain(|step| skills.iter().any(|offered| offered.skill == *step));
    Ok(Fitting { skills, steps })
}

/// The score that the best skill needs.
fn bar(threshold: f32, request: &Request<'_>) -> f32 {
    let words = crate::text::topics(&request.normalized).count();
    threshold * (OF_THRESHOLD + FOR_BREVITY / (1 + words) as f32).min(MOST_OF_THRESHOLD)
}

/// The router's answer with only skills that `may_offer`, and `wanted` of them if there are so many.
fn offerable(
    router: &dyn Router,
    request: &Request<'_>,
    wanted: usize,
    may_offer: &dyn Fn(SkillId) -> bool,
) -> Result<Routing, RouterFailure> {
    let mut depth = wanted.saturating_add(TOP);
    loop {
        let mut routing = router.route(request, depth)?;
        let is_all = routing.candidates.len() < depth;
        routing.candidates.retain(|candidate| may_offer(candidate.skill));
        if is_all || routing.candidates.len() >= wanted {
            return Ok(routing);
        }
        depth = depth.saturating_mul(8);
    }
}

/// The skill that is asked for: it fits, and fires too.
fn step(routing: &Routing, bar: Option<f32>) -> Option<SkillId> {
    cut(routing, bar, 1.0, 1).first().filter(|best| best.clears).map(|best| best.skill)
}

/// What the parts of a compound request ask for. The skill of a short part scores little for the `whole`.
fn steps(
    request: &Request<'_>,
    whole: &Routing,
    step_of_whole: Option<SkillId>,
    step_of: &dyn Fn(&Request<'_>) -> Result<Option<SkillId>, RouterFailure>,
) -> Result<Option<Vec<SkillId>>, RouterFailure> {
    let mut parts = parts::split(request.text);
    parts.retain(|part| !part.negated);
    if !(2..=MOST_PARTS).contains(&parts.len()) {
        return Ok(None);
    }
    let mut steps = Vec::new();
    for part in parts {
        steps.extend(step_of(&request.part(part.text))?);
    }
    steps.retain(|step| whole.candidates.iter().take(PLAUSIBLE).any(|best| best.skill == *step));
    // A cut may run through a phrase, as in "pros and cons", so the whole has its say too.
    steps.extend(step_of_whole);
    Ok((!steps.is_empty()).then(|| distinct(steps)))
}

/// The rule itself. With no `bar`, what fires is offered.
fn cut(routing: &Routing, bar: Option<f32>, of_best: f32, top: usize) -> Vec<Candidate> {
    let Some(best) = routing.candidates.first() else { return Vec::new() };
    let any_fits = bar.map_or(best.clears && routing.plan.is_none(), |bar| best.score >= bar);
    let is_step = |candidate: &&Candidate| routing.plan.iter().flatten().any(|step| *step == candidate.skill);
    let is_near = |candidate: &&Candidate| {
        any_fits && (candidate.skill == best.skill || candidate.score >= best.score * of_best)
    };
    // Where there is no room for all, a step goes before a mere rival.
    let (steps, others): (Vec<_>, Vec<_>) = routing.candidates.iter().partition(is_step);
    let kept = steps.into_iter().chain(others.into_iter().filter(is_near));
    Routing::ranked(kept.take(top).copied().collect(), top).candidates
}

pub(crate) fn is_long(text: &str) -> bool {
    text.trim().len() > LONGEST_TYPED
}

/// All that [`of`] reads of `text`. It gives the same shortlist, and spares the normalising of a megabyte.
pub(crate) fn clip(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if text.len() <= 2 * LONGEST_TYPED + 1 {
        return text.into();
    }
    let (head, tail) =
        (text.floor_char_boundary(LONGEST_TYPED), text.ceil_char_boundary(text.len() - LONGEST_TYPED));
    format!("{}\n{}", &text[..head], &text[tail..]).into()
}

const SENTENCE_ENDS: [&str; 6] = [". ", "? ", "! ", ": ", "。", "："];

/// The first line, or the first sentence of a long one.
fn opening(text: &str) -> &str {
    let near = &text[..text.floor_char_boundary(LONGEST_ASK)];
    let sentence = || SENTENCE_ENDS.iter().filter_map(|end| near.find(end)).min();
    &near[..near.find(['\n', '\r']).or_else(sentence).unwrap_or(near.len())]
}

/// The last line, or the last sentence of a long one.
fn closing(text: &str) -> &str {
    let near = &text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST_ASK))..];
    let near = near.trim_end_matches('。');
    let sentence = || SENTENCE_ENDS.iter().filter_map(|end| Some(near.rfind(end)? + end.len())).max();
    &near[near.rfind(['\n', '\r']).or_else(sentence).unwrap_or(0)..]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives every request these scores.
    struct Fixed<'a>(&'a [f32]);

    impl Router for Fixed<'_> {
        fn route(&self, _: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
            let candidates =
                (0..).zip(self.0).map(|(id, score)| Candidate::new(SkillId(id), *score, *score >= 0.5));
            Ok(Routing::ranked(candidates.collect(), depth))
        }

        fn threshold(&self) -> Option<f32> {
            Some(0.5)
        }
    }

    fn offered(text: &str, scores: &[f32], top: usize, hidden: u32) -> Vec<u32> {
        let found =
            of(&Fixed(scores), &Request::new(text), top, scores.len(), &|skill| skill.0 >= hidden).unwrap();
        found.skills.iter().map(|kept| kept.skill.0).collect()
    }

    #[test]
    fn offers_the_best_and_its_near_rivals_or_nothing() {
        let text = "plot weekly sales figures by region";
        assert_eq!(offered(text, &[0.4, 0.8, 0.5], 5, 0), [1, 2]);
        assert_eq!(offered(text, &[0.4, 0.8, 0.5], 1, 0), [1]);
        assert_eq!(offered(text, &[0.48, 0.3], 5, 0), [0, 1]);
        assert_eq!(offered(text, &[0.3, 0.3], 5, 0), [0; 0]);
        // A hidden skill does not open the way for poor ones, and many do not bar it for a good one.
        assert_eq!(offered(text, &[0.6, 0.4], 5, 1), [0; 0]);
        assert_eq!(offered(text, &[0.6; 100], 5, 99), [99]);
    }

    #[test]
    fn in_a_larger_library_a_rival_must_come_closer() {
        let among = |skills: usize| {
            let mut scores = vec![0.8, 0.7, 0.6, 0.5];
            scores.resize(skills, 0.0);
            offered("plot weekly sales figures by region", &scores, 5, 0).len()
        };
        assert_eq!([4, 100, 1000, 10_000].map(among), [4, 4, 3, 2]);
    }

    #[test]
    fn a_short_request_needs_more() {
        assert_eq!(offered("continue", &[0.55], 5, 0), [0; 0]);
        assert_eq!(offered("who are you", &[0.75], 5, 0), [0]);
    }

    #[test]
    fn clipping_twice_changes_nothing_and_cuts_no_character() {
        let pieces = ["a", "é", "礼", "。", ". ", "\n", " ", "🙂"];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let text: String = (0..rng.usize(..2500)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let ends = clip(&text);
            assert_eq!((clip(&ends), is_long(&ends)), (ends.clone(), is_long(&text)));
            assert!(opening(&ends).len().max(closing(&ends).len()) <= LONGEST_ASK);
        }
    }
}
