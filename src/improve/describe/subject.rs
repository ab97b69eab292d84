//! Which skills to redraft, and which of their failures the model may see.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::leaks::Leaks;
use super::{Cause, Input, Measure, Options, Unchanged, fixes_needed, redirects};
use crate::catalog::{SkillId, Tier};
use crate::improve::edit::Draft;
use crate::improve::holdout::Holdout;
use crate::improve::verifier::Verifier;
use crate::runtime::largest;
use crate::text::count;

/// The limit of the Agent Skills specification, in characters. An agent's own may be lower.
const LONGEST: usize = 1024;
/// No description is asked to be shorter.
const SHORTEST: usize = 60;
/// A repair is asked to stay within this and some room for each redirect, or within the old length.
const USUAL: usize = 300;
const REDIRECT: usize = 50;

/// A skill to redraft.
pub(super) struct Subject {
    pub skill: SkillId,
    /// The cases that fail by it: it missed them, or took them.
    pub failures: Vec<usize>,
    /// Those of them that the model is shown.
    pub examples: Vec<usize>,
    /// The skills that it is confused with, the commonest first.
    pub rivals: Vec<SkillId>,
    /// Its description in the baseline or in git, where that differs.
    pub earlier: Option<String>,
    /// The skills that this description or the present one sends requests to.
    pub redirects: BTreeSet<SkillId>,
    /// In characters: the length to ask for, and the longest to accept.
    pub goal: usize,
    pub limit: usize,
}

pub(super) struct Plan {
    pub subjects: Vec<Subject>,
    /// The cases that the model sees, and their near-duplicates, never count as a gain.
    pub holdout: Holdout,
    pub unchanged: Vec<Unchanged>,
    pub not_tried: usize,
}

impl Plan {
    fn new(input: &Input<'_>) -> Self {
        let holdout = Holdout::none_shown(input.cases.cases.len());
        Self { subjects: Vec::new(), holdout, unchanged: Vec::new(), not_tried: 0 }
    }

    /// The skills that miss most requests come first, and then those that only take others'.
    pub(super) fn to_repair(
        input: &Input<'_>,
        verifier: &Verifier<'_>,
        leaks: &Leaks,
        options: &Options,
    ) -> Self {
        let mut faults = BTreeMap::<SkillId, (usize, Vec<usize>, Vec<SkillId>)>::new();
        let cases = verifier.cases;
        for case in cases.indices().into_iter().filter(|case| verifier.before(*case).failed()) {
            let verdict = verifier.before(case);
            let (lacking, intruders) = (cases.lacking(case, verdict), cases.intruders(case, verdict));
            for (skills, rivals, misses) in [(&lacking, &intruders, 1), (&intruders, &lacking, 0)] {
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

        let mut plan = Self::new(input);
        let (mut random, listing) =
            (fastrand::Rng::with_seed(options.seed), input.listings.measure(input.catalog));
        for (skill, (_, mut failures, rivals)) in faults {
            random.shuffle(&mut failures);
            let Some((examples, holdout)) = plan.holdout.split(&failures, |case| leaks.duplicates(case))
            else {
                let reason = format!(
                    "{} by it, too few to draft from some and judge on others. Near-duplicates count as one.",
                    count(failures.len(), "case") + if failures.len() == 1 { " fails" } else { " fail" }
                );
                plan.leave(input, skill, Cause::TooFewCases, reason);
                continue;
            };
            let held_out = failures.iter().filter(|case| !holdout.is_shown(**case)).count();
            if options.strict && held_out < fixes_needed() {
                let reason = format!(
                    "Under --strict a draft must fix {} held-out cases, and it has {held_out}.",
                    fixes_needed()
                );
                plan.leave(input, skill, Cause::TooFewCases, reason);
            } else if listing.crowded_out.contains(input.name(skill)) {
                let reason =
                    "The agent's budget leaves its description out, so no wording helps. Try --shorten.";
                plan.leave(input, skill, Cause::NotEditable, reason.to_owned());
            } else if let Some(limit) = plan.admit(input, skill, options) {
                plan.holdout = holdout;
                let earlier = (input.earlier)(skill).filter(|text| !(input.is_flagged)(text));
                let texts = earlier.iter().chain([&input.catalog.skill(skill).description]);
                let redirects: BTreeSet<_> =
                    texts.clone().flat_map(|text| redirects::targets(input.catalog, skill, text)).collect();
                let usual = USUAL + redirects.len() * REDIRECT;
                let goal = texts.map(|text| text.chars().count()).fold(usual, usize::max).min(limit);
                let rivals = by_frequency(rivals);
                plan.subjects.push(Subject {
                    skill,
                    failures,
                    examples,
                    rivals,
                    earlier,
                    redirects,
                    goal,
                    limit,
                });
            }
        }
        plan
    }

    /// The longest descriptions, each to be cut to one length. The model is shown no case.
    pub(super) fn to_shorten(input: &Input<'_>, listing: &Measure, options: &Options) -> Self {
        let mut plan = Self::new(input);
        if listing.excess() == 0 {
            return plan;
        }
        let listed = input.catalog.skills().filter(|(_, skill)| skill.tier == Tier::A);
        let mut lengths: Vec<_> = listed.map(|(id, _)| (length(input, id), id)).collect();
        lengths.sort_by_key(|(length, _)| Reverse(*length));
        let has_cases: BTreeSet<_> = input.cases.expected.iter().flatten().collect();
        // A token is some four characters. Half as much again is asked for, since some drafts will not hold.
        let is_in_tokens = listing.budget.is_some_and(|room| room.unit == "tokens");
        let wanted = listing.excess() * if is_in_tokens { 6 } else { 1 } + listing.excess() / 2;
        let saves_enough = |goal: usize| {
            let tested = lengths.iter().filter(|(_, id)| has_cases.contains(id));
            tested.map(|(length, _)| length.min(&LONGEST).saturating_sub(goal)).sum::<usize>() >= wanted
        };
        let goal = largest(SHORTEST..=LONGEST, saves_enough).unwrap_or(SHORTEST);

        for (length, skill) in lengths.into_iter().filter(|(length, _)| *length > goal) {
            if !has_cases.contains(&skill) {
                let reason = "It has no case, so nothing would show what a shorter description loses.";
                plan.leave(input, skill, Cause::TooFewCases, reason.to_owned());
            } else if let Some(limit) = plan.admit(input, skill, options) {
                let limit = limit.min(length * 9 / 10);
                let (failures, examples, rivals, earlier) = Default::default();
                let old = &input.catalog.skill(skill).description;
                let redirects = BTreeSet::from_iter(redirects::targets(input.catalog, skill, old));
                let goal = goal.min(length * 2 / 3).max(SHORTEST).min(limit);
                plan.subjects.push(Subject {
                    skill,
                    failures,
                    examples,
                    rivals,
                    earlier,
                    redirects,
                    goal,
                    limit,
                });
            }
        }
        plan
    }

    /// The longest description that the skill can be given, if it is to be redrafted in this run.
    fn admit(&mut self, input: &Input<'_>, skill: SkillId, options: &Options) -> Option<usize> {
        if let Some(reason) = input.listings.obstacle(input.catalog.skill(skill)) {
            self.leave(input, skill, Cause::NotEditable, reason);
            return None;
        }
        if self.subjects.len() >= options.skill_limit() {
            self.not_tried += 1;
            return None;
        }
        let fits = |length: usize| {
            let mut draft = Draft::new(input.catalog);
            draft.describe(skill, &"x".repeat(length)) && input.listings.shows_whole(&draft.catalog, skill)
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

fn length(input: &Input<'_>, skill: SkillId) -> usize {
    input.catalog.skill(skill).description.chars().count()
}

fn by_frequency(all: Vec<SkillId>) -> Vec<SkillId> {
    let mut distinct = Vec::from_iter(BTreeSet::from_iter(all.iter().copied()));
    distinct.sort_by_cached_key(|skill| Reverse(all.iter().filter(|other| *other == skill).count()));
    distinct
}
