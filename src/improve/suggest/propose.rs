//! Picks edits for failing cases by where their phrases stand. A replay has the last word on each.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::index::PhraseIndex;
use super::narrow::{self, Longer};
use super::phrases::{Rated, Vocabulary};
use crate::catalog::{Catalog, SkillId, Trigger};
use crate::improve::edit::Edit;
use crate::improve::holdout::Holdout;
use crate::improve::verifier::Verifier;
use crate::improve::words::holds;
use crate::replay::{PreparedCases, Verdict};
use crate::text::{normalize, phrase_key};

/// What a phrase gains, in the units of its quality, each time the number of cases that it fixes doubles.
const GAIN_PER_DOUBLING: f32 = 1.8;

/// A trigger that needs more phrases than this in its place is not greedy, but central.
const MOST_REPLACEMENTS: usize = 3;

/// A phrase in this many cases of other skills would be refused in every fold, so it is not kept.
const HOPELESS: usize = 12;

#[derive(Debug, Clone)]
pub(super) struct Proposal {
    pub edit: Edit,
    /// The failing cases that it is meant for.
    pub targets: Vec<usize>,
    /// Tells it from the skill's other edits; a refused one is not proposed again.
    pub signature: Vec<String>,
    /// Nothing but the one case speaks for a new phrase, or no case tests the narrowed trigger.
    pub weak: bool,
}

/// A phrase that a skill could be given, and the cases that hold it.
struct Offer {
    rated: Rated,
    /// The cases that it was cut from, and its quality there. A search may use only those that it sees.
    origins: Vec<(usize, f32)>,
    /// Cases that expect the skill.
    right: Vec<usize>,
    /// Cases that reject it.
    wrong: Vec<usize>,
}

/// All that does not depend on which cases a search may see.
pub(super) struct Proposer<'a> {
    pub cases: &'a PreparedCases<'a>,
    /// The intents, with flagged text masked.
    masked: &'a [String],
    barred: &'a HashSet<String>,
    vocabulary: Vocabulary,
    pub intents: PhraseIndex,
    offers: BTreeMap<SkillId, Vec<Offer>>,
}

/// One search, at the start of a round.
pub(super) struct State<'a> {
    /// With the edits so far.
    pub catalog: &'a Catalog,
    pub verifier: &'a Verifier<'a>,
    pub holdout: &'a Holdout,
    /// The shown cases that it should fix, and that still fail.
    pub failing: &'a [usize],
    pub is_refused: &'a dyn Fn(&Proposal) -> bool,
}

impl<'a> Proposer<'a> {
    pub(super) fn new(
        cases: &'a PreparedCases<'a>,
        masked: &'a [String],
        barred: &'a HashSet<String>,
        failing: &[usize],
    ) -> Self {
        let mut proposer = Self {
            cases,
            masked,
            barred,
            vocabulary: Vocabulary::new(cases.catalog),
            intents: PhraseIndex::new(cases.requests.iter().map(|request| request.normalized.as_str())),
            offers: BTreeMap::new(),
        };
        let mut by_skill: BTreeMap<SkillId, Vec<usize>> = BTreeMap::new();
        for case in failing {
            cases.expected[*case].iter().for_each(|skill| by_skill.entry(*skill).or_default().push(*case));
        }
        proposer.offers =
            by_skill.into_par_iter().map(|(skill, own)| (skill, proposer.offers_for(skill, &own))).collect();
        proposer
    }

    fn offers_for(&self, skill: SkillId, cases: &[usize]) -> Vec<Offer> {
        let mut found: BTreeMap<String, Offer> = BTreeMap::new();
        for case in cases {
            for run in self.vocabulary.runs(skill, &self.masked[*case], self.barred) {
                for rated in self.vocabulary.rate_all(skill, &run) {
                    let (key, origin) = (rated.normalized.clone(), (*case, rated.quality));
                    let blank = Offer { rated, origins: Vec::new(), right: Vec::new(), wrong: Vec::new() };
                    found.entry(key).or_insert(blank).origins.push(origin);
                }
            }
        }
        let with_holders = |mut offer: Offer| {
            for case in self.intents.holding(&offer.rated.normalized) {
                if self.cases.expected[case].contains(&skill) {
                    offer.right.push(case);
                } else if self.cases.rejects(case, skill) {
                    offer.wrong.push(case);
                }
                if offer.wrong.len() == HOPELESS {
                    return None;
                }
            }
            (!self.is_whole_intent(&offer.rated.normalized, &offer.right)).then_some(offer)
        };
        found.into_values().filter_map(with_holders).collect()
    }

    fn is_whole_intent(&self, phrase: &str, cases: &[usize]) -> bool {
        let key = phrase_key(phrase);
        cases.iter().any(|case| self.intents.key(*case) == key)
    }

    /// The triggers by which a skill that the case rejects has fired on it.
    pub(super) fn intruding<'c>(
        &self,
        catalog: &'c Catalog,
        case: usize,
        verdict: &Verdict,
    ) -> Vec<(SkillId, &'c Trigger)> {
        let request = &self.cases.requests[case].normalized;
        let intruders = self.cases.intruders(case, verdict).into_iter();
        let triggers =
            intruders.flat_map(|id| catalog.skill(id).distinct_triggers().map(move |trigger| (id, trigger)));
        triggers.filter(|(_, trigger)| holds(request, &trigger.normalized)).collect()
    }

    /// Narrowings, then additions; of each kind and skill, the best first.
    pub(super) fn propose(&self, state: &State<'_>) -> Vec<Proposal> {
        let mut greedy: BTreeMap<(SkillId, &str), Vec<usize>> = BTreeMap::new();
        for case in state.failing {
            for (skill, trigger) in self.intruding(state.catalog, *case, state.verifier.before(*case)) {
                greedy.entry((skill, &trigger.normalized)).or_default().push(*case);
            }
        }
        let mut proposals: Vec<Proposal> = Vec::new();
        // Words of a trigger that stays would bring its skill along, so a new phrase must avoid them.
        let mut staying: HashMap<usize, Vec<&str>> = HashMap::default();
        for ((skill, trigger), targets) in greedy {
            match self.narrowing(state, &proposals, skill, trigger, &targets) {
                Some(proposal) if !(state.is_refused)(&proposal) => proposals.push(proposal),
                _ => targets.iter().for_each(|case| staying.entry(*case).or_default().push(trigger)),
            }
        }
        let mut lacking: BTreeMap<SkillId, BTreeSet<usize>> = BTreeMap::new();
        for case in state.failing {
            for skill in self.cases.lacking(*case, state.verifier.before(*case)) {
                lacking.entry(skill).or_default().insert(*case);
            }
        }
        for (skill, cases) in lacking {
            proposals.extend(self.additions(state, skill, &cases, &staying));
        }
        proposals
    }

    /// A greedy cover of the cases that lack the skill.
    fn additions(
        &self,
        state: &State<'_>,
        skill: SkillId,
        lacking: &BTreeSet<usize>,
        staying: &HashMap<usize, Vec<&str>>,
    ) -> Vec<Proposal> {
        let triggers = &state.catalog.skill(skill).triggers;
        let mut open = Vec::new();
        for Offer { rated, origins, right, wrong } in self.offers.get(&skill).into_iter().flatten() {
            let qualities =
                origins.iter().filter(|(case, _)| state.holdout.is_shown(*case)).map(|(_, quality)| *quality);
            let Some(quality) = qualities.reduce(f32::max) else { continue };
            let seen = right.iter().filter(|case| state.holdout.is_shown(**case)).count();
            if seen < rated.cases_needed || wrong.iter().any(|case| state.holdout.is_shown(*case)) {
                continue;
            }
            let targets: Vec<_> = right.iter().copied().filter(|case| lacking.contains(case)).collect();
            let mut rivals = targets.iter().filter_map(|case| staying.get(case)).flatten();
            if targets.is_empty()
                || rivals.any(|trigger| holds(&rated.normalized, trigger))
                || triggers.iter().any(|trigger| trigger.normalized == rated.normalized)
            {
                continue;
            }
            let edit = Edit { skill, narrows: None, phrases: vec![rated.phrase.clone()] };
            let proposal = Proposal {
                edit,
                targets,
                signature: rated.stems.clone(),
                weak: !rated.supported && seen < 2,
            };
            if !(state.is_refused)(&proposal) {
                // Words that only the cases share are as likely to be a place or a name as a kind of request.
                let trust = if rated.supported { 1.0 } else { 0.5 };
                open.push(((quality, trust), proposal));
            }
        }
        let (mut uncovered, mut chosen) = (lacking.clone(), Vec::new());
        loop {
            let gain =
                |proposal: &Proposal| proposal.targets.iter().filter(|case| uncovered.contains(case)).count();
            open.retain(|(_, proposal)| gain(proposal) > 0);
            let value = |((quality, trust), proposal): &((f32, f32), Proposal)| {
                quality + trust * GAIN_PER_DOUBLING * (gain(proposal) as f32).log2()
            };
            let values = open.iter().map(value).enumerate();
            let Some((best, _)) = values.min_by(|a, b| b.1.total_cmp(&a.1)) else { return chosen };
            let (_, proposal) = open.remove(best);
            uncovered.retain(|case| !proposal.targets.contains(case));
            chosen.push(proposal);
        }
    }

    /// Longer phrases that keep the skill's own cases, and let go of those that reject it.
    fn narrowing(
        &self,
        state: &State<'_>,
        planned: &[Proposal],
        id: SkillId,
        trigger: &str,
        targets: &[usize],
    ) -> Option<Proposal> {
        let (cases, skill) = (self.cases, state.catalog.skill(id));
        let original = cases.catalog.skill(id).triggers.iter().find(|own| own.normalized == trigger)?;
        let mut others: Vec<_> = skill.triggers.iter().map(|own| own.normalized.clone()).collect();
        for Proposal { edit, .. } in planned.iter().filter(|proposal| proposal.edit.skill == id) {
            others.retain(|own| Some(own) != edit.narrows.as_ref());
            others.extend(edit.phrases.iter().map(|phrase| normalize(phrase)));
        }
        others.retain(|own| own != trigger);
        let request = |case: &usize| cases.requests[*case].normalized.as_str();
        let holders: Vec<_> =
            self.intents.holding(trigger).filter(|case| state.holdout.is_shown(*case)).collect();
        let own_cases: Vec<_> =
            holders.iter().copied().filter(|case| cases.expected[*case].contains(&id)).collect();
        let mut dependants = own_cases.clone();
        // One that fails anyway has nothing to lose, and may get a phrase of its own in the next round.
        dependants.retain(|case| {
            state.verifier.before(*case).passed() && !others.iter().any(|own| holds(request(case), own))
        });

        let from_case = |case: &usize| {
            let runs = self.vocabulary.runs(id, &self.masked[*case], self.barred);
            narrow::extensions(&self.vocabulary, id, trigger, &runs)
        };
        let mut choices: Vec<Longer> = own_cases.iter().flat_map(from_case).collect();
        let own_text = narrow::from_own_text(&self.vocabulary, id, cases.catalog.skill(id), original);
        choices.extend(own_text.iter().cloned());
        choices.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        choices.retain(|(phrase, _)| {
            let phrase = normalize(phrase);
            !others.contains(&phrase)
                && !self.is_whole_intent(&phrase, &holders)
                && !holders.iter().any(|case| cases.rejects(*case, id) && holds(request(case), &phrase))
        });
        let mut phrases = Vec::new();
        while phrases.is_empty() || !dependants.is_empty() {
            let keeps = |phrase: &str| {
                let phrase = normalize(phrase);
                dependants.iter().filter(|case| holds(request(case), &phrase)).count()
            };
            let (phrase, _) = choices.iter().min_by_key(|(phrase, _)| std::cmp::Reverse(keeps(phrase)))?;
            let is_stuck = !dependants.is_empty() && keeps(phrase) == 0;
            if is_stuck || phrases.len() == MOST_REPLACEMENTS.min(targets.len() + 1) {
                return None;
            }
            dependants.retain(|case| !holds(request(case), &normalize(phrase)));
            phrases.push(phrase.clone());
        }
        let rests_on_one_case = |phrase: &String| {
            let holding = own_cases.iter().filter(|case| holds(request(case), &normalize(phrase)));
            holding.count() < 2 && own_text.iter().all(|(own, _)| own != phrase)
        };
        let weak = own_cases.is_empty() || phrases.iter().any(rests_on_one_case);
        Some(Proposal {
            edit: Edit { skill: id, narrows: Some(trigger.to_owned()), phrases },
            targets: targets.to_vec(),
            signature: vec![String::new(), trigger.to_owned()],
            weak,
        })
    }
}
