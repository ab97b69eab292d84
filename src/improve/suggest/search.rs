//! Tries proposals in batches, and keeps those that fix a case and break none.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::propose::{Proposal, Proposer, State};
use super::tester::{Trial, Verdict};
use crate::Error;
use crate::catalog::{Catalog, SkillId};
use crate::improve::{holds, words};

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
    /// The search knows nothing of the other cases.
    seen: &'a [bool],
    scratch: Catalog,
    refused: HashSet<(SkillId, Vec<String>)>,
    pub kept: Vec<Proposal>,
    /// With the kept edits.
    pub verdicts: Vec<Verdict>,
    /// Whether the limit on first triggers held an edit back.
    pub was_capped: bool,
}

impl<'a> Search<'a> {
    pub(super) fn run(
        proposer: &'a Proposer<'a>,
        limits: &'a Limits,
        before: &[Verdict],
        goals: &[usize],
        seen: &'a [bool],
    ) -> Result<Self, Error> {
        let (scratch, verdicts) = (proposer.tester.catalog.clone(), before.to_vec());
        let (refused, kept) = Default::default();
        let mut search = Self { proposer, limits, seen, scratch, refused, kept, verdicts, was_capped: false };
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
        let tester = self.proposer.tester;
        let failing: Vec<_> =
            goals.iter().copied().filter(|case| self.seen[*case] && !self.verdicts[*case].passed()).collect();
        tester.stage(&mut self.scratch, self.kept.iter().map(|kept| &kept.edit));
        let is_refused = |Proposal { edit, signature, weak, .. }: &Proposal| {
            (self.limits.strict && *weak)
                || self.limits.unwritable.contains(&(edit.skill, edit.narrows.clone()))
                || self.refused.contains(&(edit.skill, signature.clone()))
        };
        let (catalog, verdicts, seen) = (&self.scratch, &self.verdicts[..], self.seen);
        let mut batch = self.proposer.propose(&State {
            catalog,
            verdicts,
            seen,
            failing: &failing,
            is_refused: &is_refused,
        });

        let Some(limit) = self.limits.first_triggers else { return batch };
        let is_bare = |proposal: &&Proposal| tester.catalog.skill(proposal.edit.skill).triggers.is_empty();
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

    fn replay<'p>(
        scratch: &mut Catalog,
        proposer: &'a Proposer<'a>,
        with: impl Iterator<Item = &'p Proposal>,
    ) -> Result<Trial<'a>, Error> {
        proposer.tester.stage(scratch, with.map(|proposal| &proposal.edit));
        proposer.tester.trial(scratch)
    }

    /// The seen cases that pass with the kept edits, and not in `after`.
    fn lost(&self, after: &Trial<'_>) -> Vec<usize> {
        let (seen, before) = (self.seen, &self.verdicts);
        let is_lost = |case: &usize| seen[*case] && before[*case].passed() && !after.verdict(*case).passed();
        (0..seen.len()).into_par_iter().with_min_len(256).filter(is_lost).collect()
    }

    /// Thins the batch until every edit in it fixes a case and none breaks one, and keeps the rest.
    fn settle(&mut self, mut batch: Vec<Proposal>) -> Result<(), Error> {
        let mut replays = 0;
        while !batch.is_empty() {
            let after = Self::replay(&mut self.scratch, self.proposer, self.kept.iter().chain(&batch))?;
            replays += 1;
            let broken = self.lost(&after);
            // A skill's last edit is its least promising. Each replay that still breaks a case takes more.
            let suspects = |case: &usize| {
                self.suspects(&batch, *case, after.verdict(*case)).into_iter().rev().take(replays)
            };
            let mut dropped: HashSet<usize> = broken.iter().flat_map(suspects).collect();
            let fixes_nothing =
                |index: &usize| !batch[*index].targets.iter().any(|case| after.verdict(*case).passed());
            dropped.extend(
                (0..batch.len())
                    .filter(|index| !dropped.contains(index))
                    .filter(fixes_nothing)
                    .collect::<Vec<_>>(),
            );
            if broken.is_empty() && dropped.is_empty() {
                self.kept.append(&mut batch);
                self.verdicts = after.into_verdicts();
                break;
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
    fn suspects(&self, batch: &[Proposal], case: usize, after: &Verdict) -> Vec<usize> {
        let tester = self.proposer.tester;
        let request = &tester.requests[case].normalized;
        let stems = words::stems(request);
        let intrudes =
            |one: &Proposal| after.fired.contains(&one.edit.skill) && tester.rejects(case, one.edit.skill);
        let is_wanted = |one: &Proposal| tester.expected[case].contains(&one.edit.skill);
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
                let after = Self::replay(&mut self.scratch, self.proposer, rest.map(|(_, kept)| kept))?;
                let lost: HashSet<_> = self.lost(&after).into_iter().collect();
                if lost.is_empty() {
                    (self.kept, layers) =
                        (without(std::mem::take(&mut self.kept), &spare), without(layers, &spare));
                    self.verdicts = after.into_verdicts();
                    break;
                }
                let tried = spare.len();
                spare.retain(|index| !self.kept[*index].targets.iter().any(|case| lost.contains(case)));
                if spare.len() == tried {
                    break;
                }
            }
        }
        Ok(())
    }
}

fn without<T>(items: Vec<T>, dropped: &HashSet<usize>) -> Vec<T> {
    items
        .into_iter()
        .enumerate()
        .filter(|(index, _)| !dropped.contains(index))
        .map(|(_, item)| item)
        .collect()
}
