//! Pairs each skill as it was with itself as it is, through a rename too.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::catalog::affirmative;
use crate::gate::snapshot::{SkillState, bare_name};
use crate::text::{TermIndex, VectorIndex, sentences, terms};

/// A new skill with this cosine to a deleted one is that skill under another name.
const SAME_SKILL: f32 = 0.35;

pub(super) struct Sentence {
    pub text: String,
    pub terms: Vec<String>,
}

/// A skill at one time, with the text that attracts requests to it.
pub(super) struct Version<'a> {
    pub state: &'a SkillState,
    pub name: Vec<String>,
    /// Those that turn no request away.
    pub sentences: Vec<Sentence>,
    /// The terms of the rest: "Not for X", and "For X, use another skill".
    pub refused: Vec<String>,
}

pub(super) fn as_strs(terms: &[String]) -> Vec<&str> {
    terms.iter().map(String::as_str).collect()
}

impl<'a> Version<'a> {
    fn all(skills: &'a BTreeMap<String, SkillState>) -> Vec<Self> {
        let names: HashSet<_> = skills.keys().map(|id| bare_name(id)).collect();
        let version = |(id, state): (&'a String, &'a SkillState)| {
            let name = bare_name(id);
            // A description that the budget took is a finding of its own.
            let text = if state.text().is_empty() { &state.description } else { state.text() };
            let asked = affirmative(text, name, &|word| word != name && names.contains(word));
            let sentence = |text: &str| Sentence { text: text.trim().to_owned(), terms: terms(text) };
            let pieces = sentences(&asked).flat_map(|sentence| sentence.split([';', '；']));
            let sentences: Vec<_> = pieces.map(sentence).filter(|it| !it.terms.is_empty()).collect();
            let mut refused = if asked == text { Vec::new() } else { terms(text) };
            let mut left = HashMap::<&str, usize>::default();
            sentences.iter().flat_map(|it| &it.terms).for_each(|term| *left.entry(term).or_default() += 1);
            refused.retain(|term| left.get_mut(&**term).filter(|n| **n > 0).map(|n| *n -= 1).is_none());
            Self { state, name: terms(name), sentences, refused }
        };
        skills.par_iter().map(version).collect()
    }

    pub(super) fn by_sentence(&self) -> impl Iterator<Item = Vec<&str>> {
        self.sentences.iter().map(|sentence| as_strs(&sentence.terms))
    }

    pub(super) fn described(&self) -> Vec<&str> {
        self.by_sentence().flatten().collect()
    }

    /// Its name too.
    pub(super) fn whole(&self) -> Vec<&str> {
        self.name.iter().map(String::as_str).chain(self.described()).collect()
    }

    /// Each describes a part of its own name that the other leaves alone, as `deploy-aws` and `deploy-gcp` do. Requests
    /// name that part, so the rest may be one template.
    pub(super) fn is_sibling_of(&self, other: &Self) -> bool {
        let has_own_subject = |own: &Self, other: &Self| {
            // The 8 of "dotnet8" is a word of its own in a description.
            let numbers = own.name.iter().flat_map(|term| term.split(|c: char| !c.is_ascii_digit()));
            let mut parts = own.name.iter().map(String::as_str).chain(numbers);
            parts.any(|part| own.described().contains(&part) && !other.described().contains(&part))
        };
        has_own_subject(self, other) && has_own_subject(other, self)
    }
}

/// At least one side is there.
pub(super) struct Pair<'a> {
    pub before: Option<Version<'a>>,
    pub after: Option<Version<'a>>,
}

impl<'a> Pair<'a> {
    /// Today's, unless the skill is gone.
    pub(super) fn id(&self) -> &str {
        self.after.as_ref().or(self.before.as_ref()).map_or("", |version| &version.state.skill)
    }

    pub(super) fn states(&self) -> (Option<&SkillState>, Option<&SkillState>) {
        (self.before.as_ref().map(|old| old.state), self.after.as_ref().map(|new| new.state))
    }

    /// Before and after, where some agent lists it.
    pub(super) fn listed(&self) -> [Option<&Version<'a>>; 2] {
        [&self.before, &self.after].map(|side| side.as_ref().filter(|version| version.state.is_listed()))
    }

    /// The sentences that an edit gave it.
    pub(super) fn gained(&self) -> impl Iterator<Item = &Sentence> {
        let [old, new] =
            self.listed().map(|side| side.filter(|_| self.is_edited()).map_or(&[][..], |it| &it.sentences));
        let old = HashSet::from_iter(old.iter().map(|sentence| &sentence.terms));
        new.iter().filter(move |sentence| !old.contains(&sentence.terms))
    }

    /// It is newly listed, or has another name or description. What an agent cuts from the same text is no edit.
    pub(super) fn is_edited(&self) -> bool {
        let differs = |old: &Version<'_>, new: &Version<'_>| {
            old.name != new.name || old.state.description != new.state.description
        };
        matches!(self.listed(), [old, Some(new)] if old.is_none_or(|old| differs(old, new)))
    }
}

/// In order of id. `renamed` has the new ids of skills that are known to be renamed.
pub(super) fn pair<'a>(
    before: &'a BTreeMap<String, SkillState>,
    after: &'a BTreeMap<String, SkillState>,
    renamed: &BTreeMap<String, String>,
) -> Vec<Pair<'a>> {
    let is_free = |id: &&String| !before.contains_key(*id);
    let id_now = |id: &String| renamed.get(id).filter(is_free).unwrap_or(id).clone();
    let mut old: BTreeMap<_, _> =
        Version::all(before).into_iter().map(|old| (id_now(&old.state.skill), old)).collect();
    let same_id = |new: Version<'a>| Pair { before: old.remove(new.state.skill.as_str()), after: Some(new) };
    let mut pairs: Vec<_> = Version::all(after).into_iter().map(same_id).collect();
    let gone: Vec<_> = old.into_values().collect();
    let renames = renames(&gone, &pairs);
    for (old, renamed) in gone.into_iter().zip(renames) {
        match renamed {
            Some(place) => pairs[place].before = Some(old),
            None => pairs.push(Pair { before: Some(old), after: None }),
        }
    }
    pairs.sort_by(|a, b| a.id().cmp(b.id()));
    pairs
}

/// For each skill that is gone, the place of the new one that it became. The closest matches settle first.
fn renames(gone: &[Version<'_>], pairs: &[Pair<'_>]) -> Vec<Option<usize>> {
    if gone.is_empty() {
        return Vec::new();
    }
    let added = pairs.iter().enumerate().filter(|(_, pair)| pair.before.is_none());
    let added: Vec<_> = added.filter_map(|(place, pair)| Some((place, pair.after.as_ref()?))).collect();
    let weights =
        TermIndex::new(pairs.iter().filter_map(|pair| pair.after.as_ref()).chain(gone).map(Version::whole));
    let index = VectorIndex::new(added.iter().map(|(_, new)| weights.vector(new.whole())));
    let matches = |(at, old): (usize, &Version<'_>)| {
        let scores = index.scores(&weights.vector(old.whole())).into_iter().zip(&added);
        // A skill that moves between plugins keeps its name, whatever becomes of its description.
        let scores =
            scores.map(|(score, (place, new))| (score + f32::from(new.name == old.name), at, *place));
        scores.filter(|(score, ..)| *score >= SAME_SKILL).collect::<Vec<_>>()
    };
    let mut matches: Vec<_> = gone.par_iter().enumerate().flat_map_iter(matches).collect();
    matches.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut renames, mut taken) = (vec![None; gone.len()], HashSet::default());
    for (_, old, place) in matches {
        if renames[old].is_none() && taken.insert(place) {
            renames[old] = Some(place);
        }
    }
    renames
}
