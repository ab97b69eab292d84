//! Tries proposals in batches, and keeps those that fix a case and break none.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::propose::{Proposal, Proposer, State};
use crate::Error;
use crate::catalog::{Catalog, Origin, SkillId, Trigger};
use crate::improve::edit::{Edit, is_hooked};
use crate::improve::holdout::Holdout;
use crate::improve::verifier::{Effect, Verifier};
use crate::improve::words::{self, holds};

/// Each round tries other phrases for the cases that the last one left.
const ROUNDS: usize = 3;

/// A batch that still breaks cases after this many replays is halved instead of searched.
const PATIENCE: usize = 6;

/// Up to this many edits, each is left out alone to see whether it is needed; beyond it, one a skill.
const CHECKED_ALONE: usize = 12;

/// What a search must not do.
#[derive(Debug, Clone, Default)]
pub(super) struct Limits {
    pub strict: bool,
    /// How many skills may get their first trigger.
    pub first_triggers: Option<usize>,
    /// Skills that cannot take a new trigger, and triggers that cannot be rewritten.
    pub unwritable: HashSet<(SkillId, Option<String>)>,
}

pub(super) struct Search<'a> {
    proposer: &'a Proposer<'a>,
    limits: &'a Limits,
    holdout: &'a Holdout,
    /// A copy of the library, which takes the triggers of each trial.
    scratch: Catalog,
    refused: HashSet<(SkillId, Vec<String>)>,
    pub kept: Vec<Proposal>,
    /// It compares with the kept edits.
    pub verifier: Verifier<'a>,
    /// Whether the limit on first triggers held an edit back.
    pub was_capped: bool,
}

impl<'a> Search<'a> {
    /// Tries to fix the `goals`, and knows nothing of the cases that are held out.
    pub(super) fn run(
        proposer: &'a Proposer<'a>,
        limits: &'a Limits,
        verifier: Verifier<'a>,
        goals: &[usize],
        holdout: &'a Holdout,
    ) -> Result<Self, Error> {
        let (scratch, refused, kept) = (verifier.cases.catalog.clone(), HashSet::default(), Vec::new());
        let mut search =
            Self { proposer, limits, holdout, scratch, refused, kept, verifier, was_capped: false };
        for _ in 0..ROUNDS {
            let batch = search.propose(goals);
            if batch.is_empty() {
                break;
            }
            search.settle(batch)?;
        }
        search.prune()?;
        Ok(search)
    }

    fn propose(&mut self, goals: &[usize]) -> Vec<Proposal> {
        let (verifier, holdout, original) = (&self.verifier, self.holdout, self.verifier.cases.catalog);
        let is_open = |case: &usize| holdout.is_shown(*case) && !verifier.before(*case).passed();
        let failing = &goals.iter().copied().filter(is_open).collect::<Vec<_>>();
        let catalog = stage(&mut self.scratch, original, &self.kept);
        let is_refused = &|Proposal { edit, signature, weak, .. }: &Proposal| {
            (self.limits.strict && *weak)
                || self.limits.unwritable.contains(&(edit.skill, edit.narrows.clone()))
                || self.refused.contains(&(edit.skill, signature.clone()))
        };
        let mut batch = self.proposer.propose(&State { catalog, verifier, holdout, failing, is_refused });

        let Some(limit) = self.limits.first_triggers else { return batch };
        let is_bare = |proposal: &&Proposal| original.skill(proposal.edit.skill).triggers.is_empty();
        // The skills with edits so far stay; then come those with the most cases to gain.
        let mut claims: HashMap<SkillId, (bool, usize)> = HashMap::default();
        for proposal in batch.iter().filter(is_bare) {
            claims.entry(proposal.edit.skill).or_default().1 += proposal.targets.len();
        }
        self.kept.iter().filter(is_bare).for_each(|kept| claims.entry(kept.edit.skill).or_default().0 = true);
        let mut ranked: Vec<_> = claims.into_iter().collect();
        ranked.sort_by_key(|(skill, claim)| (std::cmp::Reverse(*claim), *skill));
        let left_out: HashSet<_> = ranked.into_iter().skip(limit).map(|(skill, _)| skill).collect();
        self.was_capped |= !left_out.is_empty();
        batch.retain(|proposal| !left_out.contains(&proposal.edit.skill));
        batch
    }

    /// The shown cases that pass with the kept edits.
    fn passing(&self) -> Vec<usize> {
        let is_passing = |case: &usize| self.holdout.is_shown(*case) && self.verifier.before(*case).passed();
        self.verifier.cases.indices().into_iter().filter(is_passing).collect()
    }

    /// Thins the batch until every edit in it fixes a case and none breaks one, and keeps the rest.
    fn settle(&mut self, mut batch: Vec<Proposal>) -> Result<(), Error> {
        let (original, passing, mut replays) = (self.verifier.cases.catalog, self.passing(), 0);
        while !batch.is_empty() {
            let mut trial =
                self.verifier.trial(stage(&mut self.scratch, original, self.kept.iter().chain(&batch)))?;
            let targets: BTreeSet<_> = batch.iter().flat_map(|one| one.targets.iter().copied()).collect();
            let chosen: Vec<_> = passing.iter().copied().chain(targets).collect();
            let Effect { fixed, broken, .. } = self.verifier.effect(&mut trial, &[], &chosen)?;
            replays += 1;
            let fixes_nothing =
                |index: &usize| !batch[*index].targets.iter().any(|case| fixed.contains(case));
            let mut dropped: HashSet<_> = (0..batch.len()).filter(fixes_nothing).collect();
            for (case, takers) in &broken {
                // A skill's last edit is its least promising. Each replay that still breaks a case takes more.
                dropped.extend(self.suspects(&batch, *case, takers).into_iter().rev().take(replays));
            }
            if broken.is_empty() && dropped.is_empty() {
                self.kept.append(&mut batch);
                return self.verifier.adopt(trial);
            }
            self.refused.extend(
                dropped.iter().map(|index| (batch[*index].edit.skill, batch[*index].signature.clone())),
            );
            if dropped.is_empty() || (replays > PATIENCE && !broken.is_empty()) {
                if let [only] = batch.as_slice() {
                    self.refused.insert((only.edit.skill, only.signature.clone()));
                }
                dropped.extend((0..batch.len()).step_by(2));
            }
            batch = without(batch, &dropped);
        }
        Ok(())
    }

    /// The edits most likely to have broken a case. Under a ranking router, any edit shifts every score a little.
    fn suspects(&self, batch: &[Proposal], case: usize, takers: &[SkillId]) -> Vec<usize> {
        let cases = self.verifier.cases;
        let request = &cases.requests[case].normalized;
        let stems = words::stems(request);
        let intrudes = |one: &Proposal| takers.contains(&one.edit.skill);
        let is_wanted = |one: &Proposal| cases.expected[case].contains(&one.edit.skill);
        let let_go = |one: &Proposal| {
            is_wanted(one) && one.edit.narrows.as_ref().is_some_and(|old| holds(request, old))
        };
        let shares_words =
            |one: &Proposal| !is_wanted(one) && one.signature.iter().any(|stem| stems.contains(stem));
        let tests: [&dyn Fn(&Proposal) -> bool; 4] = [
            &|one| let_go(one) || (intrudes(one) && shares_words(one)),
            &intrudes,
            &shares_words,
            &is_wanted,
        ];
        let mut found = tests
            .iter()
            .map(|test| (0..batch.len()).filter(|index| test(&batch[*index])).collect::<Vec<_>>());
        found.find(|suspects| !suspects.is_empty()).unwrap_or_default()
    }

    /// Drops the edits whose cases pass without them.
    fn prune(&mut self) -> Result<(), Error> {
        let mut counts: HashMap<Option<SkillId>, usize> = HashMap::default();
        let layer_of = |kept: &Proposal| {
            let count =
                counts.entry((self.kept.len() > CHECKED_ALONE).then_some(kept.edit.skill)).or_default();
            *count += 1;
            *count
        };
        let mut layers: Vec<_> = self.kept.iter().map(layer_of).collect();
        for layer in (1..=layers.iter().copied().max().unwrap_or(0)).rev() {
            let mut spare: HashSet<_> = (0..layers.len()).filter(|index| layers[*index] == layer).collect();
            while !spare.is_empty() {
                let rest = self.kept.iter().enumerate().filter(|(index, _)| !spare.contains(index));
                let variant =
                    stage(&mut self.scratch, self.verifier.cases.catalog, rest.map(|(_, kept)| kept));
                let (mut trial, passing) = (self.verifier.trial(variant)?, self.passing());
                let lost = self.verifier.effect(&mut trial, &[], &passing)?.broken;
                if lost.is_empty() {
                    (self.kept, layers) =
                        (without(std::mem::take(&mut self.kept), &spare), without(layers, &spare));
                    self.verifier.adopt(trial)?;
                    break;
                }
                let tried = spare.len();
                spare.retain(|index| !self.kept[*index].targets.iter().any(|case| lost.contains_key(case)));
                if spare.len() == tried {
                    break;
                }
            }
        }
        Ok(())
    }
}

/// Gives `scratch` the triggers that `original` would have after the edits. That is far quicker than to write them.
fn stage<'s, 'p>(
    scratch: &'s mut Catalog,
    original: &Catalog,
    proposals: impl IntoIterator<Item = &'p Proposal>,
) -> &'s Catalog {
    for (copy, skill) in scratch.skills.iter_mut().zip(&original.skills) {
        copy.triggers.clone_from(&skill.triggers);
    }
    for Edit { skill: id, narrows, phrases } in proposals.into_iter().map(|proposal| &proposal.edit) {
        let (skill, triggers) = (original.skill(*id), &mut scratch.skills[id.index()].triggers);
        let origin = if is_hooked(original, skill) { Origin::Hook } else { Origin::Frontmatter };
        triggers.retain(|trigger| Some(&trigger.normalized) != narrows.as_ref());
        triggers.extend(phrases.iter().map(|phrase| Trigger::new(phrase, origin, skill.source.clone())));
    }
    scratch
}

fn without<T>(items: Vec<T>, dropped: &HashSet<usize>) -> Vec<T> {
    items
        .into_iter()
        .enumerate()
        .filter(|(index, _)| !dropped.contains(index))
        .map(|(_, item)| item)
        .collect()
}
