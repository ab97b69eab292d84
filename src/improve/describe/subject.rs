//! Which skills to redraft, and which of their failures the model may see.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::judge::Answer;
use super::twins::Twins;
use super::{Cause, Input, Measure, Options, Unchanged};
use crate::catalog::{SkillId, Tier};
use crate::improve::edit::Draft;
use crate::runtime::largest;
use crate::text::count;

/// The limit of the Agent Skills specification, in characters. An agent's own may be lower.
const LONGEST: usize = 1024;
/// No description is asked to be shorter.
const SHORTEST: usize = 60;
/// A repair is asked to stay within this, or the old length.
const USUAL: usize = 300;
const MOST_SHOWN: usize = 8;

/// A skill to redraft.
pub(super) struct Subject {
    pub skill: SkillId,
    /// The cases that fail by it: it missed them, or took them.
    pub failures: Vec<usize>,
    /// Those of them that the model is shown.
    pub examples: Vec<usize>,
    /// The skills that it is confused with, the commonest first.
    pub rivals: Vec<SkillId>,
    /// In characters: the length to ask for, and the longest to accept.
    pub goal: usize,
    pub limit: usize,
}

#[derive(Default)]
pub(super) struct Plan {
    pub subjects: Vec<Subject>,
    /// The cases that the model sees, and their near-duplicates. They never count as a gain.
    pub shown: BTreeSet<usize>,
    pub unchanged: Vec<Unchanged>,
    pub not_tried: usize,
}

impl Plan {
    /// The skills that miss most requests come first, and then those that only take others'.
    pub(super) fn to_repair(input: &Input<'_>, before: &[Answer], twins: &Twins, options: &Options) -> Self {
        let mut faults = BTreeMap::<SkillId, (usize, Vec<usize>, Vec<SkillId>)>::new();
        for (case, answer) in before.iter().enumerate().filter(|(_, answer)| answer.failed()) {
            let lacking: Vec<_> = input.expected(case).filter(|id| !answer.fired.contains(id)).collect();
            for (skills, rivals, misses) in
                [(&lacking, &answer.intruders, 1), (&answer.intruders, &lacking, 0)]
            {
                for skill in skills {
                    let fault = faults.entry(*skill).or_default();
                    fault.0 += misses;
                    fault.1.push(case);
                    fault.2.extend(rivals);
                }
            }
        }
        let mut faults: Vec<_> = faults.into_iter().collect();
        faults.sort_by_key(|(_, (misses, failures, _))| (*misses == 0, Reverse(failures.len())));

        let (mut plan, mut held) = (Self::default(), BTreeSet::new());
        let (mut random, listing) =
            (fastrand::Rng::with_seed(options.seed), input.audience.measure(input.catalog));
        for (skill, (_, mut failures, rivals)) in faults {
            random.shuffle(&mut failures);
            let Some((examples, shown, kept)) = split(&failures, twins, &plan.shown, &held) else {
                let reason = format!(
                    "{} by it, too few to draft from some and judge on others. Near-duplicates count as one.",
                    count(failures.len(), "case") + if failures.len() == 1 { " fails" } else { " fail" }
                );
                plan.leave(input, skill, Cause::TooFewCases, reason);
                continue;
            };
            if listing.crowded_out.contains(input.name(skill)) {
                let reason =
                    "The agent's budget leaves its description out, so no wording helps. Try --shorten.";
                plan.leave(input, skill, Cause::NotEditable, reason.to_owned());
            } else if let Some(limit) = plan.admit(input, skill, options) {
                (plan.shown, held) = (shown, kept);
                let goal = length(input, skill).max(USUAL).min(limit);
                plan.subjects.push(Subject {
                    skill,
                    failures,
                    examples,
                    rivals: by_frequency(rivals),
                    goal,
                    limit,
                });
            }
        }
        plan
    }

    /// The longest descriptions, each to be cut to one length. The model is shown no case.
    pub(super) fn to_shorten(input: &Input<'_>, listing: &Measure, options: &Options) -> Self {
        let listed = input.catalog.skills().filter(|(_, skill)| skill.tier == Tier::A);
        let mut lengths: Vec<_> = listed.map(|(id, _)| (length(input, id), id)).collect();
        lengths.sort_by_key(|(length, _)| Reverse(*length));
        let has_cases: BTreeSet<_> = (0..input.cases.len()).flat_map(|case| input.expected(case)).collect();
        // A token is some four characters. Half as much again is asked for, since some drafts will not hold.
        let is_in_tokens = listing.budget.is_some_and(|room| room.unit == "tokens");
        let wanted = listing.excess() * if is_in_tokens { 6 } else { 1 } + listing.excess() / 2;
        let saves_enough = |goal: usize| {
            let tested = lengths.iter().filter(|(_, id)| has_cases.contains(id));
            tested.map(|(length, _)| length.min(&LONGEST).saturating_sub(goal)).sum::<usize>() >= wanted
        };
        let goal = largest(SHORTEST..=LONGEST, saves_enough).unwrap_or(SHORTEST);

        let mut plan = Self::default();
        for (length, skill) in lengths.into_iter().filter(|(length, _)| *length > goal) {
            if !has_cases.contains(&skill) {
                let reason = "It has no case, so nothing would show what a shorter description loses.";
                plan.leave(input, skill, Cause::TooFewCases, reason.to_owned());
            } else if let Some(limit) = plan.admit(input, skill, options) {
                let limit = limit.min(length * 9 / 10);
                let (failures, examples, rivals) = Default::default();
                let goal = goal.min(length * 2 / 3).max(SHORTEST).min(limit);
                plan.subjects.push(Subject { skill, failures, examples, rivals, goal, limit });
            }
        }
        plan
    }

    /// The longest description that the skill can be given, if it is to be redrafted in this run.
    fn admit(&mut self, input: &Input<'_>, skill: SkillId, options: &Options) -> Option<usize> {
        if let Some(reason) = input.audience.obstacle(input.catalog.skill(skill)) {
            self.leave(input, skill, Cause::NotEditable, reason);
            return None;
        }
        if self.subjects.len() >= options.most_skills {
            self.not_tried += 1;
            return None;
        }
        let fits = |length: usize| {
            let mut draft = Draft::new(input.catalog);
            draft.describe(skill, &"x".repeat(length)) && input.audience.shows_whole(&draft.catalog, skill)
        };
        let limit = if fits(LONGEST) { Some(LONGEST) } else { largest(1..=LONGEST, fits) };
        if limit.is_none() {
            let file = &input.catalog.skill(skill).source.file;
            let reason = format!(
                "No description can be written into {file} that the agents would read whole. `routeval check` may say why."
            );
            self.leave(input, skill, Cause::NotEditable, reason);
        }
        limit
    }

    fn leave(&mut self, input: &Input<'_>, skill: SkillId, cause: Cause, reason: String) {
        self.unchanged.push(Unchanged { skill: input.name(skill).into(), cause, reason, drafts: Vec::new() });
    }
}

/// About half of `failures` to show, with the two sides as they then are. `None` unless each side gets one.
///
/// A case is shown only if none of its near-duplicates is held out, and they all go with it.
fn split(
    failures: &[usize],
    twins: &Twins,
    shown: &BTreeSet<usize>,
    held: &BTreeSet<usize>,
) -> Option<(Vec<usize>, BTreeSet<usize>, BTreeSet<usize>)> {
    let (mut examples, mut shown, mut held) = (Vec::new(), shown.clone(), held.clone());
    for case in failures {
        let kept = failures.iter().filter(|case| held.contains(case)).count();
        let alike = twins.of(*case);
        let is_due = shown.contains(case) || kept > examples.len();
        if is_due && examples.len() < MOST_SHOWN && !alike.iter().any(|twin| held.contains(twin)) {
            examples.push(*case);
            shown.extend(alike);
        } else if !shown.contains(case) {
            held.insert(*case);
        }
    }
    (!examples.is_empty() && failures.iter().any(|case| held.contains(case)))
        .then_some((examples, shown, held))
}

fn length(input: &Input<'_>, skill: SkillId) -> usize {
    input.catalog.skill(skill).description.chars().count()
}

fn by_frequency(all: Vec<SkillId>) -> Vec<SkillId> {
    let mut distinct = Vec::from_iter(BTreeSet::from_iter(all.iter().copied()));
    distinct.sort_by_cached_key(|skill| Reverse(all.iter().filter(|other| *other == skill).count()));
    distinct
}
