//! What an effect means: whether a skill lost, whether a draft gained, and how much that shows.

use std::collections::{BTreeMap, BTreeSet};

use super::{Search, Winner, edited};
use crate::Error;
use crate::catalog::SkillId;
use crate::improve::describe::subject::Subject;
use crate::improve::describe::{Cause, Findings, Objection, Proposal, Unchanged, owners, redirects};
use crate::improve::verifier::{Effect, Tally};
use crate::score::statistics::{ALPHA, binomial_tail};
use crate::text::count;

/// With fewer passing cases, a shorter description has hardly been tested.
const WELL_TESTED: usize = 5;

impl Search<'_> {
    /// The skills with more cases broken than held-out ones fixed. A missing answer is a loss that nothing makes up for.
    pub(super) fn loss(&self, effect: &Effect) -> Option<Objection> {
        let (input, owners) = (self.input, |case: usize| owners(self.verifier.cases, case));
        if !effect.unanswered.is_empty() {
            let cases = count(effect.unanswered.len(), "case");
            let reason =
                format!("{} gave no answer on {cases}, so a loss cannot be ruled out", input.judge.name);
            return Some(Objection { is_for_an_error: true, ..Objection::new(reason) });
        }
        let mut losses = BTreeMap::<Option<SkillId>, isize>::new();
        let fixed = self.gains(effect).map(|case| (case, -1));
        for (case, lost) in fixed.chain(effect.broken.keys().map(|case| (*case, 1))) {
            owners(case).into_iter().for_each(|owner| *losses.entry(owner).or_default() += lost);
        }
        losses.retain(|_, lost| *lost > 0);
        let (worst, lost) = losses.iter().max_by_key(|(_, lost)| **lost)?;
        let (worst, cases) = (input.owner_name(*worst), count(lost.unsigned_abs(), "case"));
        let is_lost = |case: usize| owners(case).iter().any(|owner| losses.contains_key(owner));
        let takers = effect.broken.iter().filter(|(case, _)| is_lost(**case)).flat_map(|(_, takers)| takers);
        let skills = losses.keys().flatten().chain(takers).copied().collect();
        let reason = format!("under {}, {worst} would lose {cases}", input.judge.name);
        Some(Objection { skills, ..Objection::new(reason) })
    }

    /// The held-out cases that were fixed.
    fn gains(&self, effect: &Effect) -> impl Iterator<Item = usize> {
        effect.fixed.iter().copied().filter(|case| !self.plan.holdout.is_shown(*case))
    }

    /// Why the winner has not earned its place on `cases`, though no skill lost.
    pub(super) fn shortfall(&self, winner: &Winner, effect: &Effect, cases: &[usize]) -> Option<Objection> {
        let (judge, is_for_an_error) = (self.input.judge.name, winner.fixes.is_empty() && effect.has_errors);
        let reason = match self.options.shorten {
            true if self.tally(winner, effect, cases).passed_after == 0 => {
                format!("none of its cases passes under {judge}, so nothing tests it")
            }
            false if is_for_an_error => {
                format!("{judge} left held-out failures unanswered, and passed no other")
            }
            false if winner.fixes.is_empty() => format!("under {judge} it fixes no held-out case"),
            false if winner.fixes.len() <= self.broken_by(winner, effect) => {
                format!("under {judge} it breaks as many cases as it fixes")
            }
            _ => return None,
        };
        Some(Objection { is_for_an_error, ..Objection::new(reason) })
    }

    /// For each winner, once all are in place. Each is credited anew, with the fixes that no earlier one has.
    pub(super) fn objections(
        &self,
        winners: &mut [Winner],
        effect: &Effect,
        all: &[usize],
    ) -> Vec<Option<Objection>> {
        if let Some(objection) = self.loss(effect) {
            return blame(winners, &objection);
        }
        let mut unclaimed: BTreeSet<_> = self.gains(effect).collect();
        // What a winner fixed by itself stays its own.
        winners.iter_mut().for_each(|winner| winner.fixes.retain(|case| unclaimed.remove(case)));
        let objection = |winner: &mut Winner| {
            let more: Vec<_> =
                unclaimed.extract_if(.., |case| self.concerns(winner, *case, effect)).collect();
            winner.fixes.extend(more);
            let is_weak = self.options.strict && self.evidence(winner, effect, all).1;
            self.shortfall(winner, effect, all)
                .or(is_weak.then(|| Objection::new("it is weak, and --strict is given")))
        };
        winners.iter_mut().map(objection).collect()
    }

    /// Whether the case is an edited skill's own, or one that it took, before or after.
    fn concerns(&self, winner: &Winner, case: usize, effect: &Effect) -> bool {
        let cases = self.verifier.cases;
        let before = cases.intruders(case, self.verifier.before(case));
        let after = effect.broken.get(&case).into_iter().flatten();
        before
            .iter()
            .chain(after)
            .chain(&cases.expected[case])
            .any(|skill| winner.edits.iter().any(|(id, _)| id == skill))
    }

    fn broken_by(&self, winner: &Winner, effect: &Effect) -> usize {
        effect.broken.keys().filter(|case| self.concerns(winner, **case, effect)).count()
    }

    /// Over the held-out ones of `cases` that concern the winner, less what another winner fixes.
    fn tally(&self, winner: &Winner, effect: &Effect, cases: &[usize]) -> Tally {
        let is_anothers = |case: &usize| {
            !self.options.shorten && effect.fixed.contains(case) && !winner.fixes.contains(case)
        };
        let cases =
            cases.iter().copied().filter(|case| !self.plan.holdout.is_shown(*case) && !is_anothers(case));
        self.verifier.tally(effect, cases.filter(|case| self.concerns(winner, *case, effect)))
    }

    /// The p-value of its gain, and whether it is weak.
    fn evidence(&self, winner: &Winner, effect: &Effect, all: &[usize]) -> (Option<f64>, bool) {
        if self.options.shorten {
            return (None, self.tally(winner, effect, all).passed_after < WELL_TESTED);
        }
        // Near-duplicates rise and fall together, so they are one piece of evidence.
        let is_first = |case: &&usize| {
            !self.leaks.duplicates(**case).iter().any(|other| other < *case && winner.fixes.contains(other))
        };
        let fixed = winner.fixes.iter().filter(is_first).count();
        let chance = binomial_tail(fixed, fixed + self.broken_by(winner, effect), 0.5);
        let p_value = (chance * winner.judged as f64).min(1.0);
        (Some(p_value), p_value > ALPHA)
    }

    fn unchanged(&mut self, subject: &Subject, winners: &[Winner]) -> Result<Unchanged, Error> {
        let drafts = self.discarded.remove(&subject.skill).unwrap_or_default();
        let (cause, reason) = if !self.options.shorten && self.held_out(subject).next().is_none() {
            (Cause::TooFewCases, "A description quotes the failures that were to judge the drafts.")
        } else if self.is_done(subject, winners)? {
            (Cause::NotNeeded, "The other new descriptions are enough.")
        } else if drafts.is_empty() {
            (Cause::NoDraftHeld, "It was passed over for a draft that later failed. Try another --seed.")
        } else if drafts.iter().all(|draft| draft.is_for_an_error)
            || drafts.iter().any(|draft| draft.is_for_an_error && draft.description.is_some())
        {
            (Cause::NotJudged, "Errors left it undecided.")
        } else {
            (Cause::NoDraftHeld, "Each draft failed a test.")
        };
        Ok(Unchanged { skill: self.input.name(subject.skill).into(), cause, reason: reason.into(), drafts })
    }

    /// The winners were judged on the `asked` cases.
    pub(super) fn findings(
        &mut self,
        winners: &[Winner],
        effect: &Effect,
        asked: &[usize],
    ) -> Result<Findings, Error> {
        let (input, plan) = (self.input, self.plan);
        let all = self.verifier.cases.indices();
        let mut proposals = Vec::new();
        for winner in winners {
            let (p_value, weak) = self.evidence(winner, effect, asked);
            proposals.extend(winner.edits.iter().map(|(id, after)| {
                let (skill, partner) =
                    (input.catalog.skill(*id), winner.edits.iter().find(|(other, _)| other != id));
                Proposal {
                    skill: skill.name.clone(),
                    source: skill.source_of("description"),
                    before: skill.description.clone(),
                    after: after.clone(),
                    tokens_before: input.listings.tokenizer.count(&skill.description),
                    tokens_after: input.listings.tokenizer.count(after),
                    dropped_redirects: (redirects::dropped(input.catalog, *id, after).into_iter())
                        .map(|target| input.name(target).into())
                        .collect(),
                    with: partner.map(|(other, _)| input.name(*other).into()),
                    held_out: self.tally(winner, effect, asked),
                    fixes: winner.fixes.iter().map(|case| self.verifier.cite(*case)).collect(),
                    p_value,
                    weak,
                }
            }));
        }
        let edits = edited(winners);
        let left = plan.subjects.iter().filter(|subject| !edits.iter().any(|(id, _)| *id == subject.skill));
        let mut unchanged =
            left.map(|subject| self.unchanged(subject, winners)).collect::<Result<Vec<_>, _>>()?;
        unchanged
            .retain(|one| !self.options.shorten || one.cause != Cause::NotNeeded || !one.drafts.is_empty());
        let verifier = &self.verifier;
        let (shown, held_out): (Vec<usize>, Vec<_>) =
            asked.iter().partition(|case| plan.holdout.is_shown(**case));
        Ok(Findings {
            proposals,
            unchanged,
            not_tried: plan.not_tried,
            failing: all.iter().filter(|case| verifier.before(**case).failed()).count(),
            not_asked: all.len() - asked.len(),
            held_out: verifier.tally(effect, held_out),
            shown: verifier.tally(effect, shown),
            broken: effect.broken.keys().map(|case| verifier.cite(*case)).collect(),
            judge_errors: verifier.errors.len(),
            first_error: verifier.errors.first().cloned(),
        })
    }
}

/// The winners that an objection names. If it names none, the later half: those were the lesser needs.
pub(super) fn blame(winners: &[Winner], objection: &Objection) -> Vec<Option<Objection>> {
    let is_named = |winner: &Winner| winner.edits.iter().any(|(id, _)| objection.skills.contains(id));
    let (names_any, half) = (winners.iter().any(is_named), winners.len() / 2);
    let company = if winners.len() > 1 { "with the other drafts, " } else { "" };
    let objection = |(place, winner): (usize, &Winner)| {
        let is_blamed = if names_any { is_named(winner) } else { place >= half };
        is_blamed.then(|| Objection { reason: format!("{company}{}", objection.reason), ..objection.clone() })
    };
    winners.iter().enumerate().map(objection).collect()
}
