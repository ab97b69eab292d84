//! Pairs each skill as it was with itself as it is, through a rename too.

use std::collections::BTreeMap;

use foldhash::HashSet;
use rayon::prelude::*;

use super::space::{Index, Space, best, terms};
use crate::catalog::affirmative;
use crate::gate::snapshot::SkillState;

/// A new skill this like a deleted one is that skill under another name.
const SAME_SKILL: f32 = 0.5;

/// A skill at one time, with the text that attracts requests to it.
pub(super) struct Version<'a> {
    pub state: &'a SkillState,
    pub name: Vec<String>,
    /// Each sentence that turns no request away, with its terms.
    pub sentences: Vec<(String, Vec<String>)>,
}

impl<'a> Version<'a> {
    fn all(skills: &'a BTreeMap<String, SkillState>) -> Vec<Self> {
        let bare = |id: &'a str| id.rsplit(':').next().unwrap_or(id);
        let names: HashSet<_> = skills.keys().map(|id| bare(id)).collect();
        let version = |(id, state): (&'a String, &'a SkillState)| {
            let text = affirmative(state.text(), bare(id), &|word| word != bare(id) && names.contains(word));
            let sentences = sentences(&text).map(|sentence| (sentence.to_owned(), terms(sentence)));
            Self {
                state,
                name: terms(bare(id)),
                sentences: sentences.filter(|(_, terms)| !terms.is_empty()).collect(),
            }
        };
        skills.par_iter().map(version).collect()
    }

    pub(super) fn described(&self) -> Vec<&str> {
        self.sentences.iter().flat_map(|(_, terms)| terms).map(String::as_str).collect()
    }

    /// Its name too.
    pub(super) fn whole(&self) -> Vec<&str> {
        self.name.iter().map(String::as_str).chain(self.described()).collect()
    }
}

pub(super) fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(['\n', '。', '！', '？', '；']);
    let pieces = pieces.flat_map(|piece| piece.split(". ")).flat_map(|piece| piece.split("; "));
    pieces.flat_map(|piece| piece.split("! ")).map(|piece| piece.trim().trim_end_matches('.'))
}

/// At least one side is there.
pub(super) struct Pair<'a> {
    pub before: Option<Version<'a>>,
    pub after: Option<Version<'a>>,
}

impl Pair<'_> {
    /// Today's, unless the skill is gone.
    pub(super) fn id(&self) -> &str {
        self.after.as_ref().or(self.before.as_ref()).map_or("", |version| &version.state.skill)
    }

    pub(super) fn states(&self) -> (Option<&SkillState>, Option<&SkillState>) {
        (self.before.as_ref().map(|old| old.state), self.after.as_ref().map(|new| new.state))
    }
}

/// In order of id.
pub(super) fn pair<'a>(
    before: &'a BTreeMap<String, SkillState>,
    after: &'a BTreeMap<String, SkillState>,
) -> Vec<Pair<'a>> {
    let mut old: BTreeMap<_, _> =
        Version::all(before).into_iter().map(|old| (old.state.skill.as_str(), old)).collect();
    let same_id = |new: Version<'a>| Pair { before: old.remove(new.state.skill.as_str()), after: Some(new) };
    let mut pairs: Vec<_> = Version::all(after).into_iter().map(same_id).collect();
    let gone: Vec<_> = old.into_values().collect();
    let heirs = heirs(&gone, &pairs);
    for (old, heir) in gone.into_iter().zip(heirs) {
        match heir {
            Some(place) => pairs[place].before = Some(old),
            None => pairs.push(Pair { before: Some(old), after: None }),
        }
    }
    pairs.sort_by(|a, b| a.id().cmp(b.id()));
    pairs
}

/// For each skill that is gone, the place of the new one that it became. The closest matches settle first.
fn heirs(gone: &[Version<'_>], pairs: &[Pair<'_>]) -> Vec<Option<usize>> {
    if gone.is_empty() {
        return Vec::new();
    }
    let space =
        Space::new(pairs.iter().filter_map(|pair| pair.before.as_ref()).chain(gone).map(Version::whole));
    let new: Vec<_> = (0..pairs.len()).filter(|place| pairs[*place].before.is_none()).collect();
    let versions = || new.iter().filter_map(|place| pairs[*place].after.as_ref());
    let index = Index::new(versions().map(|new| space.vector(new.described())));
    let likeness = |old: &Version<'_>| {
        let mut scores = index.scores(&space.vector(old.described()));
        // A skill that moves into a plugin keeps its name, whatever becomes of its description.
        scores
            .iter_mut()
            .zip(versions())
            .filter(|(_, new)| new.name == old.name)
            .for_each(|(score, _)| *score += 1.0);
        scores.into_iter().enumerate().filter(|(_, score)| *score >= SAME_SKILL).collect::<Vec<_>>()
    };
    let mut candidates: Vec<_> = gone.par_iter().map(likeness).enumerate().collect();
    let closest = |scores: &[(usize, f32)]| best(scores.iter().copied()).map_or(0.0, |(_, score)| score);
    candidates.sort_by(|a, b| closest(&b.1).total_cmp(&closest(&a.1)));
    let (mut heirs, mut taken) = (vec![None; gone.len()], HashSet::default());
    for (old, scores) in candidates {
        let free = best(scores.into_iter().filter(|(place, _)| !taken.contains(place)));
        heirs[old] = free.map(|(place, _)| new[place]);
        taken.extend(free.map(|(place, _)| place));
    }
    heirs
}
