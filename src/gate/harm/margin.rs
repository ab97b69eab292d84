//! Whether an edit costs a skill its requests: to a rival, or through its own description.
//!
//! A skill's margin on a request is its lead over the best other skill. The requests are its cases and the sentences of
//! its old description. Words are only a proxy for a model, so a few requests that move prove nothing, and a failure
//! needs much of what the skill had.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::pairs::{Pair, Sentence, Version, as_strs};
use crate::text::{TermIndex, Vector, VectorIndex, WordList, terms};

/// A text that holds this share of a sentence's words, by weight, says that sentence.
const SAYS: f32 = 0.6;
/// This share of a description, or of a library, is much of it. At this cosine, two texts are much alike.
const MUCH: f32 = 0.4;
/// This share of a score is as good as all of it.
const TIED: f32 = 0.9;
/// Below this cosine, two descriptions are about different things. Likewise for the share of a name in one.
const UNRELATED: f32 = 0.12;
/// Fewer cases than this prove nothing, and fewer skills make no boilerplate or field. So few words describe nothing.
const SEVERAL: usize = 3;

/// The stems of the words that could be said of any skill.
static GENERIC: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let lists = [WordList::Generic, WordList::LeadIn, WordList::Padding];
    lists.into_iter().flat_map(WordList::words).flat_map(terms).collect()
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// Other skills now claim its requests.
    Rival,
    /// It turns away what it asked for.
    Negated,
    /// It has the old description of the skill at this place.
    Borrowed(usize),
    Vague,
    Unrelated,
}

/// Skills are given by their places in the pairs.
pub(super) struct Loss<'a> {
    pub skill: usize,
    pub cause: Cause,
    /// Some that went to the skill before, each with the skill that now gets it or ties for it.
    pub moved: Vec<(&'a str, Option<usize>)>,
}

/// The listed skills before and after a change, weighted by the library as it was.
struct Comparison<'a> {
    pairs: &'a [Pair<'a>],
    weights: TermIndex,
    skills: [VectorIndex<'a>; 2],
    /// The sentences that skills gained, and the place of each one's skill.
    gained: VectorIndex<'a>,
    authors: Vec<usize>,
}

/// `cases` holds the requests that expect each skill, by its id today.
pub(super) fn losses<'a>(pairs: &'a [Pair<'a>], cases: &HashMap<&str, Vec<&'a str>>) -> Vec<Loss<'a>> {
    let weights = TermIndex::new(pairs.iter().filter_map(|pair| pair.listed()[0]).map(Version::whole));
    let skills = [0, 1].map(|side| {
        let texts = pairs.iter().map(|pair| pair.listed()[side].map(Version::whole).unwrap_or_default());
        VectorIndex::new(texts.map(|text| weights.vector(text)))
    });
    let gained =
        pairs.iter().enumerate().flat_map(|(place, pair)| pair.gained().map(move |new| (place, new)));
    let (authors, gained): (Vec<_>, Vec<_>) = gained.unzip();
    let gained = VectorIndex::new(gained.iter().map(|sentence| weights.vector(as_strs(&sentence.terms))));
    let comparison = Comparison { pairs, weights, skills, gained, authors };
    let loss = |skill: usize| comparison.loss(skill, cases.get(pairs[skill].id()).map_or(&[], Vec::as_slice));
    (0..pairs.len()).into_par_iter().filter_map(loss).collect()
}

/// The place of the highest score above zero, the first of equals.
fn winner(scores: &[f32]) -> Option<usize> {
    let scored = scores.iter().enumerate().filter(|(_, score)| **score > 0.0);
    scored.reduce(|best, next| if next.1 > best.1 { next } else { best }).map(|(place, _)| place)
}

impl<'a> Comparison<'a> {
    fn loss(&self, skill: usize, cases: &[&'a str]) -> Option<Loss<'a>> {
        let [Some(old), Some(new)] = self.pairs[skill].listed() else { return None };
        let is_edited = self.pairs[skill].is_edited();
        if is_edited && let Some(cause) = self.fault(skill, old, new) {
            let mut moved = self.moved(skill, cases.iter().copied(), 1.0);
            moved.extend(self.moved(skill, old.sentences.iter().map(|sentence| &*sentence.text), 1.0));
            return Some(Loss { skill, cause, moved });
        }
        let copied = self.copied(skill, old, new);
        if is_much_of(old, copied.iter().map(|(sentence, _)| *sentence)) {
            let each = copied.iter().flat_map(|(it, rivals)| rivals.iter().map(|to| (&*it.text, Some(*to))));
            let mut moved = self.moved(skill, cases.iter().copied(), TIED);
            moved.retain(|(_, to)| each.clone().any(|(_, rival)| rival == *to));
            moved.extend(each);
            return Some(Loss { skill, cause: Cause::Rival, moved });
        }
        // The cases of a skill that is itself reworded move by chance.
        let mut moved = self.moved(skill, cases.iter().copied().filter(|_| !is_edited), 1.0);
        moved.retain(|(_, to)| to.is_some_and(|rival| self.pairs[rival].is_edited()));
        let is_most = moved.len() >= SEVERAL && moved.len() * 2 > cases.len();
        is_most.then_some(Loss { skill, cause: Cause::Rival, moved })
    }

    /// The requests that went to the skill, and on which the best other skill now has `share` of its score.
    fn moved(
        &self,
        skill: usize,
        requests: impl Iterator<Item = &'a str>,
        share: f32,
    ) -> Vec<(&'a str, Option<usize>)> {
        let moved = |request| {
            let terms = terms(request);
            let probe = self.weights.vector(as_strs(&terms));
            let mut after = self.skills[1].scores(&probe);
            after[skill] *= share;
            let to = winner(&after);
            (to != Some(skill) && winner(&self.skills[0].scores(&probe)) == Some(skill))
                .then_some((request, to))
        };
        requests.filter_map(moved).collect()
    }

    /// The most that one of `texts` holds of `probe`, from 0 to 1.
    fn share<'t>(&self, probe: &Vector<'_>, texts: impl IntoIterator<Item = Vec<&'t str>>) -> f32 {
        let texts = VectorIndex::new(texts.into_iter().map(|text| self.weights.vector(text)));
        texts.shares(probe).into_iter().fold(0.0, f32::max)
    }

    /// The other skills that say a sentence now, and did not before. They must do so in one sentence that is much like
    /// it, since a long text holds the words of many short ones by chance.
    fn newly_saying(&self, skill: usize, sentence: &Vector<'_>) -> Vec<usize> {
        let (shares, cosines) = (self.gained.shares(sentence), self.gained.scores(sentence));
        let saying = (0..shares.len()).filter(|at| shares[*at] >= SAYS && cosines[*at] >= MUCH);
        let mut rivals: Vec<_> = saying.map(|at| self.authors[at]).filter(|rival| *rival != skill).collect();
        rivals.dedup();
        let said = |old: &Version<'_>| self.share(sentence, old.by_sentence()) >= SAYS;
        rivals.retain(|rival| !self.pairs[*rival].listed()[0].is_some_and(said));
        rivals
    }

    /// The old sentences that the skill still says and that rivals now say too, each with those rivals.
    fn copied(
        &self,
        skill: usize,
        old: &'a Version<'a>,
        new: &Version<'_>,
    ) -> Vec<(&'a Sentence, Vec<usize>)> {
        let (mut copied, mut handed_over) = (Vec::new(), Vec::new());
        let is_sibling =
            |rival: &Pair<'_>| matches!(rival.listed(), [None, Some(it)] if it.is_sibling_of(new));
        for (at, sentence) in old.sentences.iter().enumerate() {
            let probe = self.weights.vector(as_strs(&sentence.terms));
            let rivals = self.newly_saying(skill, &probe);
            // Many skills may gain a footer that one had. Its opening sentence is its own.
            let is_boilerplate = rivals.len() >= SEVERAL && at > 0 && copied.is_empty();
            if rivals.is_empty() || is_boilerplate {
                continue;
            }
            match self.share(&probe, [new.whole()]) >= TIED {
                true => copied.push((sentence, rivals)),
                false => handed_over.extend(rivals),
            }
        }
        // A rival that says every sentence is a copy, whatever the skill dropped.
        let says = |rival: &usize| {
            let kept = copied.iter().filter(|(_, rivals)| rivals.contains(rival)).count();
            kept + handed_over.iter().filter(|to| *to == rival).count()
        };
        let split_into: Vec<_> =
            handed_over.iter().filter(|rival| says(rival) < old.sentences.len()).collect();
        copied.retain_mut(|(_, rivals)| {
            rivals.retain(|rival| !split_into.contains(&rival) && !is_sibling(&self.pairs[*rival]));
            !rivals.is_empty()
        });
        copied
    }

    /// What is wrong with the skill's own new description.
    fn fault(&self, skill: usize, old: &Version<'_>, new: &Version<'_>) -> Option<Cause> {
        let refused: Vec<_> =
            old.sentences.iter().filter(|it| self.is_refused(skill, it, old, new)).collect();
        if refused.first().is_some_and(|it| it.text == old.sentences[0].text) || is_much_of(old, refused) {
            return Some(Cause::Negated);
        }
        let (was, is) = (old.described(), new.described());
        let kept = self.weights.vector(specific(new)).cosine(&self.weights.vector(specific(old)));
        let [had, has] = [old, new].map(|version| HashSet::from_iter(specific(version)).len());
        let is_rewritten = kept < MUCH && is.iter().any(|word| !was.contains(word));
        let is_filler = is_rewritten && (specific(new).len() as f32) < MUCH * is.len() as f32;
        let is_stub = (has <= 1 || is.len() <= SEVERAL) && has * 3 <= had * 2;
        let is_boilerplate = || self.is_said_by_several(skill, new) && !self.is_said_by_several(skill, old);
        if has < had && (is_stub || is_filler || is_boilerplate()) {
            return Some(Cause::Vague);
        }
        let likeness = self.skills[0].scores(&self.weights.vector(is.clone()));
        let owner = winner(&likeness).filter(|owner| likeness[*owner] - likeness[skill] > MUCH);
        // A skill that takes over the text of one that is gone has merged with it.
        let borrowed = owner.filter(|owner| self.pairs[*owner].listed()[1].is_some()).map(Cause::Borrowed);
        let of_name = self.share(&self.weights.vector(as_strs(&new.name)), [is]);
        borrowed.or((had > SEVERAL && kept.max(of_name) < UNRELATED).then_some(Cause::Unrelated))
    }

    /// Whether several other skills had all the words of a description, so that it tells this one from none of them.
    fn is_said_by_several(&self, skill: usize, version: &Version<'_>) -> bool {
        let shares = self.skills[0].shares(&self.weights.vector(specific(version)));
        shares.iter().enumerate().filter(|(place, share)| *place != skill && **share >= TIED).count()
            >= SEVERAL
    }

    /// The skill now turns an old sentence away, and no other skill says it.
    fn is_refused(&self, skill: usize, sentence: &Sentence, old: &Version<'_>, new: &Version<'_>) -> bool {
        let probe = self.weights.vector(as_strs(&sentence.terms));
        let [before, after] = [old, new].map(|version| self.share(&probe, [as_strs(&version.refused)]));
        let says = |(place, share): (usize, &f32)| place != skill && *share >= SAYS;
        before < SAYS
            && after >= SAYS
            && after > self.share(&probe, new.by_sentence())
            && !self.skills[1].shares(&probe).iter().enumerate().any(says)
    }
}

fn is_much_of<'s>(version: &Version<'_>, sentences: impl IntoIterator<Item = &'s Sentence>) -> bool {
    let words: usize = sentences.into_iter().map(|sentence| sentence.terms.len()).sum();
    words as f32 > MUCH * version.described().len() as f32
}

/// Whether a skill's own instructions hold most words of its description. This tells a rewrite in other words from a
/// description of something else.
pub(super) fn fits_body(version: &Version<'_>, body: &str) -> bool {
    let (words, body) = (specific(version), HashSet::from_iter(terms(body)));
    words.iter().filter(|word| body.contains(**word)).count() as f32 >= SAYS * words.len() as f32
}

/// The older skills that work in one of `fields`, if there are several: those that mention one, where that is much of
/// the library, or else those named after one.
pub(super) fn covered_by<'p>(fields: &[String], claimant: &str, pairs: &'p [Pair<'_>]) -> Vec<&'p str> {
    let mut fields: Vec<_> = fields.iter().map(|field| terms(field)).collect();
    fields.iter_mut().for_each(|field| field.retain(|term| !GENERIC.contains(term)));
    fields.retain(|field| !field.is_empty());
    let holds = |text: Vec<&str>| fields.iter().any(|field| field.iter().all(|term| text.contains(&&**term)));
    let older = pairs.iter().filter(|pair| pair.id() != claimant && pair.before.is_some());
    let older: Vec<_> = older.filter_map(|pair| pair.listed()[1]).collect();
    let mut covered: Vec<_> = older.iter().filter(|other| holds(other.whole())).collect();
    if covered.len() as f32 <= MUCH * older.len() as f32 {
        covered.retain(|other| holds(as_strs(&other.name)));
    }
    covered.iter().filter(|_| covered.len() >= SEVERAL).map(|other| &*other.state.skill).collect()
}

/// The words of a description that could not be said of any skill.
fn specific<'v>(version: &'v Version<'_>) -> Vec<&'v str> {
    version.described().into_iter().filter(|term| !GENERIC.contains(*term)).collect()
}
