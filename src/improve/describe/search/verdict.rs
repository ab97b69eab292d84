//! What an effect means: whether a skill lost, whether a draft gained, and how much that shows.

use std::collections::BTreeMap;

use super::{Search, Winner, edited};
use crate::Error;
use crate::catalog::SkillId;
use crate::improve::describe::judge::Effect;
use crate::improve::describe::screen::Objection;
use crate::improve::describe::subject::Plan;
use crate::improve::describe::{Cause, Edits, Findings, Input, Proposal, Tally};
use crate::improve::edit::Draft;
use crate::improve::suggest::CaseRef;
use crate::score::statistics::{ALPHA, binomial_tail};
use crate::text::count;

/// With fewer passing cases, a shorter description has hardly been tested.
const WELL_TESTED: usize = 5;

/// Why a winner is to go, and whether that is for want of an answer.
type Fault = Option<(String, bool)>;

impl Search<'_> {
    /// The skills with more cases broken than held-out ones fixed. A missing answer is a loss that nothing makes up for.
    pub(super) fn loss(&self, effect: &Effect) -> Option<Objection> {
        let input = self.input;
        if !effect.unanswered.is_empty() {
            let cases = count(effect.unanswered.len(), "case");
            let reason =
                format!("{} gave no answer on {cases}, so a loss cannot be ruled out", input.judge.name);
            return Some(Objection { reason, skills: Vec::new() });
        }
        let mut losses = BTreeMap::<Option<SkillId>, isize>::new();
        let fixed = effect.fixed.difference(&self.plan.shown).map(|case| (case, -1));
        for (case, lost) in fixed.chain(effect.broken.keys().map(|case| (case, 1))) {
            input.owners(*case).into_iter().for_each(|owner| *losses.entry(owner).or_default() += lost);
        }
        losses.retain(|_, lost| *lost > 0);
        let (worst, lost) = losses.iter().max_by_key(|(_, lost)| **lost)?;
        let (worst, cases) = (input.owner_name(*worst), count(lost.unsigned_abs(), "case"));
        let is_lost = |case: usize| input.owners(case).iter().any(|owner| losses.contains_key(owner));
        let takers = effect.broken.iter().filter(|(case, _)| is_lost(**case)).flat_map(|(_, takers)| takers);
        let skills = losses.keys().flatten().chain(takers).copied().collect();
        Some(Objection { reason: format!("under {}, {worst} would lose {cases}", input.judge.name), skills })
    }

    /// Why the winner has not earned its place on `cases`, though no skill lost.
    pub(super) fn shortfall(&self, winner: &Winner, effect: &Effect, cases: &[usize]) -> Option<String> {
        let (judge, tally) = (self.input.judge.name, self.tally(winner, effect, cases));
        match self.options.shorten {
            true if tally.passed_after == 0 => {
                Some(format!("none of its cases passes under {judge}, so nothing tests it"))
            }
            false if self.is_unanswered(winner, effect) => {
                Some(format!("{judge} left held-out failures unanswered, and passed no other"))
            }
            false if winner.fixes.is_empty() => Some(format!("under {judge} it fixes no held-out case")),
            false if winner.fixes.len() <= self.broken_by(winner, effect) => {
                Some(format!("under {judge} it breaks as many cases as it fixes"))
            }
            _ => None,
        }
    }

    pub(super) fn is_unanswered(&self, winner: &Winner, effect: &Effect) -> bool {
        !effect.unanswered.is_empty() || (winner.fixes.is_empty() && effect.has_errors)
    }

    /// For each winner, once all are in place. Each is credited anew, with the fixes that no earlier one has.
    pub(super) fn faults(&self, winners: &mut [Winner], effect: &Effect, all: &[usize]) -> Vec<Fault> {
        if let Some(objection) = self.loss(effect) {
            return blame(winners, &objection, !effect.unanswered.is_empty());
        }
        let mut unclaimed = &effect.fixed - &self.plan.shown;
        // What a winner fixed by itself stays its own.
        winners.iter_mut().for_each(|winner| winner.fixes.retain(|case| unclaimed.remove(case)));
        let fault = |winner: &mut Winner| {
            let more: Vec<_> =
                unclaimed.extract_if(.., |case| self.concerns(winner, *case, effect)).collect();
            winner.fixes.extend(more);
            let is_weak = self.options.strict && self.evidence(winner, effect, all).1;
            let reason = self
                .shortfall(winner, effect, all)
                .or(is_weak.then(|| "it is weak, and --strict is given".into()));
            reason.map(|reason| (reason, self.is_unanswered(winner, effect)))
        };
        winners.iter_mut().map(fault).collect()
    }

    /// Whether the case is an edited skill's own, or one that it took, before or after.
    fn concerns(&self, winner: &Winner, case: usize, effect: &Effect) -> bool {
        let takers =
            self.bench.before[case].intruders.iter().chain(effect.broken.get(&case).into_iter().flatten());
        takers
            .copied()
            .chain(self.input.expected(case))
            .any(|skill| winner.edits.iter().any(|(id, _)| *id == skill))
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
            cases.iter().copied().filter(|case| !self.plan.shown.contains(case) && !is_anothers(case));
        self.bench.tally(effect, cases.filter(|case| self.concerns(winner, *case, effect)))
    }

    /// The p-value of its gain, and whether it is weak.
    fn evidence(&self, winner: &Winner, effect: &Effect, all: &[usize]) -> (Option<f64>, bool) {
        if self.options.shorten {
            return (None, self.tally(winner, effect, all).passed_after < WELL_TESTED);
        }
        // Near-duplicates rise and fall together, so they are one piece of evidence.
        let is_first = |case: &&usize| {
            !self.twins.of(**case).iter().any(|twin| twin < *case && winner.fixes.contains(twin))
        };
        let fixed = winner.fixes.iter().filter(is_first).count();
        let chance = binomial_tail(fixed, fixed + self.broken_by(winner, effect), 0.5);
        let p_value = (chance * winner.judged as f64).min(1.0);
        (Some(p_value), p_value > ALPHA)
    }

    pub(super) fn findings(mut self, winners: &[Winner], effect: &Effect) -> Result<Findings, Error> {
        let (input, plan) = (self.input, self.plan);
        let all: Vec<_> = (0..input.cases.len()).collect();
        let cited = |case: &usize| CaseRef::of(&input.cases[*case]);
        let mut proposals = Vec::new();
        for winner in winners {
            let (p_value, weak) = self.evidence(winner, effect, &all);
            proposals.extend(winner.edits.iter().map(|(id, after)| {
                let skill = input.catalog.skill(*id);
                Proposal {
                    skill: skill.name.clone(),
                    source: skill.source_of("description"),
                    before: skill.description.clone(),
                    after: after.clone(),
                    tokens_before: input.tokenizer.count(&skill.description),
                    tokens_after: input.tokenizer.count(after),
                    with: winner
                        .edits
                        .iter()
                        .find(|(other, _)| other != id)
                        .map(|(other, _)| input.name(*other).into()),
                    held_out: self.tally(winner, effect, &all),
                    fixes: winner.fixes.iter().map(cited).collect(),
                    p_value,
                    weak,
                }
            }));
        }
        let edits: Edits = edited(winners).cloned().collect();
        let left = plan.subjects.iter().filter(|subject| !edits.iter().any(|(id, _)| *id == subject.skill));
        let mut unchanged =
            left.map(|subject| self.unchanged(subject, winners)).collect::<Result<Vec<_>, _>>()?;
        unchanged
            .retain(|one| !self.options.shorten || one.cause != Cause::NotNeeded || !one.drafts.is_empty());
        let Self { bench, .. } = self;
        Ok(Findings {
            proposals,
            unchanged,
            not_tried: plan.not_tried,
            failing: bench.before.iter().filter(|answer| answer.failed()).count(),
            held_out: bench.tally(effect, all.iter().copied().filter(|case| !plan.shown.contains(case))),
            shown: bench.tally(effect, plan.shown.iter().copied()),
            broken: effect.broken.keys().map(cited).collect(),
            judge_errors: bench.errors.len(),
            first_error: bench.errors.into_iter().next(),
            draft: input.with(&edits)?,
        })
    }
}

impl Findings {
    /// For a plan with no subject, which takes no call.
    pub(super) fn nothing(input: &Input<'_>, plan: Plan) -> Self {
        let (proposals, failing, held_out, shown, broken, judge_errors, first_error) = Default::default();
        let (Plan { unchanged, not_tried, .. }, draft) = (plan, Draft::new(input.catalog));
        Self {
            proposals,
            unchanged,
            not_tried,
            failing,
            held_out,
            shown,
            broken,
            judge_errors,
            first_error,
            draft,
        }
    }
}

/// The winners that an objection names. If it names none, the later half: those were the lesser needs.
pub(super) fn blame(winners: &[Winner], objection: &Objection, is_for_an_error: bool) -> Vec<Fault> {
    let is_named = |winner: &Winner| winner.edits.iter().any(|(id, _)| objection.skills.contains(id));
    let (names_any, half) = (winners.iter().any(is_named), winners.len() / 2);
    let company = if winners.len() > 1 { "with the other drafts, " } else { "" };
    let fault = |(place, winner): (usize, &Winner)| {
        let is_blamed = if names_any { is_named(winner) } else { place >= half };
        is_blamed.then(|| (format!("{company}{}", objection.reason), is_for_an_error))
    };
    winners.iter().enumerate().map(fault).collect()
}
