//! From a ranking to the few skills that fit, or none. `route`, the hook and the price of a shortlist share this rule.

use super::chain::MOST_PARTS;
use super::refusal::parts;
use super::{Candidate, Phases, Request, Router, RouterFailure, Routing, best_of_each, distinct, paste};
use crate::catalog::SkillId;

/// How many skills are offered at most, unless the user says.
pub(crate) const TOP: usize = 5;

/// The share of the best score's odds that the others need, up to 100 skills and from 10,000. The more skills there are,
/// the more come close by chance, so one share for all would make the shortlist grow with the library.
const OF_BEST: (f32, f32) = (0.5, 0.8);

/// A part's skill must be among this many best for the whole request, or a stray "thanks, and sorry" could add one.
const PLAUSIBLE: usize = 10;

/// A line beside prose may be no request at all, and each that is read is one more chance of a needless offer.
/// Its skill must score this share of the way from the threshold to 1.
const ASK_MARGIN: f32 = 0.2;

/// A shortlist, and which of its skills the request asks for.
pub(crate) struct Fitting {
    /// Best first.
    pub skills: Vec<Candidate>,
    /// In order of mention.
    pub steps: Vec<SkillId>,
    pub phases: Phases,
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
    // A router that decides outright, such as a model, reads parts and pastes itself.
    let has_bar = router.threshold().is_some();
    let rank = |request: &Request<'_>, wanted| offerable(router, request, wanted, may_offer);
    let text = paste::clip(request.text);
    let typed = paste::typed(&text).filter(|_| has_bar);
    let words = request.part(typed.as_deref().unwrap_or(&text));
    let mut routing = rank(&words, top.max(PLAUSIBLE))?;
    if has_bar && routing.plan.is_none() && !paste::is_long(words.text) {
        let step_of = |part: &Request<'_>| rank(part, 1).map(|routing| step(&routing));
        (routing.plan, routing.phases) = steps(&words, &routing, step(&routing), &step_of)?;
    }
    let mut skills = cut(&routing, has_bar, of_best, top);
    // A paste has a say only when the typed words, such as "fix this", lead nowhere.
    let (further, least): (Vec<_>, f32) = match (&typed, router.threshold()) {
        (None, Some(bar)) => (paste::asks(&text).collect(), bar + (1.0 - bar) * ASK_MARGIN),
        (Some(_), _) if skills.is_empty() => (vec![&*text], 0.0),
        _ => (Vec::new(), 0.0),
    };
    for text in further {
        let best = cut(&rank(&request.part(text), 1)?, has_bar, 1.0, 1);
        let found = best.into_iter().filter(|best| best.score >= least).chain(skills);
        let merged = best_of_each(found.map(|one| (one.skill, one.score)), |_| true);
        skills = Routing::ranked(merged, top).candidates;
    }
    let mut steps = routing.fired(|_| false);
    steps.retain(|step| skills.iter().any(|offered| offered.skill == *step));
    Ok(Fitting { skills, steps, phases: routing.phases })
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

/// The skill that is asked for.
fn step(routing: &Routing) -> Option<SkillId> {
    cut(routing, true, 1.0, 1).first().filter(|best| best.clears).map(|best| best.skill)
}

/// What the parts of a compound request ask for. The skill of a short part scores little for the `whole`.
fn steps(
    request: &Request<'_>,
    whole: &Routing,
    step_of_whole: Option<SkillId>,
    step_of: &dyn Fn(&Request<'_>) -> Result<Option<SkillId>, RouterFailure>,
) -> Result<(Option<Vec<SkillId>>, Phases), RouterFailure> {
    let mut parts = parts::split(request.text);
    parts.retain(|part| !part.negated);
    if !(2..=MOST_PARTS).contains(&parts.len()) {
        return Ok((None, Phases::default()));
    }
    let (mut steps, mut phases) = (Vec::new(), Phases::default());
    for part in parts {
        let step = step_of(&request.part(part.text))?;
        phases.add(request.text, part.text, step);
        steps.extend(step);
    }
    steps.retain(|step| whole.candidates.iter().take(PLAUSIBLE).any(|best| best.skill == *step));
    // A cut may run through a phrase, as in "pros and cons", so the whole has its say too.
    steps.extend(step_of_whole);
    Ok(((!steps.is_empty()).then(|| distinct(steps)), phases))
}

/// The rule itself. What fires is offered, and with it what comes close, unless a router with no bar has decided outright.
fn cut(routing: &Routing, has_bar: bool, of_best: f32, top: usize) -> Vec<Candidate> {
    // Of the many parts of a long message, one often fits by chance. So no step is offered unless the whole fits.
    let Some(best) = routing.candidates.first().filter(|best| best.clears || !has_bar) else {
        return Vec::new();
    };
    let any_fits = best.clears && (has_bar || routing.plan.is_none());
    // Confidences crowd together near 1, and their odds do not.
    let odds = |score: f32| score / (1.0 - score).max(0.01);
    let is_step = |candidate: &&Candidate| routing.plan.iter().flatten().any(|step| *step == candidate.skill);
    let is_near = |candidate: &&Candidate| {
        any_fits && (candidate.skill == best.skill || odds(candidate.score) >= odds(best.score) * of_best)
    };
    // Where there is no room for all, a step goes before a mere rival.
    let (steps, others): (Vec<_>, Vec<_>) = routing.candidates.iter().partition(is_step);
    let kept = steps.into_iter().chain(others.into_iter().filter(is_near));
    Routing::ranked(kept.take(top).copied().collect(), top).candidates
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
        assert_eq!(offered(text, &[0.4, 0.8, 0.75], 5, 0), [1, 2]);
        assert_eq!(offered(text, &[0.4, 0.8, 0.75], 1, 0), [1]);
        assert_eq!(offered(text, &[0.4, 0.8, 0.6], 5, 0), [1]);
        assert_eq!(offered(text, &[0.52, 0.48], 5, 0), [0, 1]);
        assert_eq!(offered(text, &[0.3, 0.3], 5, 0), [0; 0]);
        // A hidden skill does not open the way for poor ones, and many do not bar it for a good one.
        assert_eq!(offered(text, &[0.6, 0.4], 5, 1), [0; 0]);
        assert_eq!(offered(text, &[0.6; 100], 5, 99), [99]);
    }

    #[test]
    fn in_a_larger_library_a_rival_must_come_closer() {
        let among = |skills: usize| {
            let mut scores = vec![0.8, 0.78, 0.75, 0.72];
            scores.resize(skills, 0.0);
            offered("plot weekly sales figures by region", &scores, 5, 0).len()
        };
        assert_eq!([4, 100, 1000, 10_000].map(among), [4, 4, 3, 2]);
    }
}
