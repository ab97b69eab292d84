//! Which skills are hard to tell apart by name and description?
//!
//! Shared words propose a pair, rare ones counting most. It is dropped when the two say how they differ.
//! A pair that shares fewer words is still worth a look, unless each says what is its own or one sends requests to the other.

use std::sync::OnceLock;

use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::placeholder;
use crate::catalog::{Catalog, Skill, SkillId};
use crate::text::{self, TermIndex, WordKind, WordList, is_among};

/// The share of their words' weight that two skills must have in common.
const ALIKE: f32 = 0.46;
/// From this share on a pair is close: worth naming, though no fault.
const CLOSE: f32 = 0.18;
/// A larger library is not searched for close pairs, which takes several times as long.
const MOST_SKILLS_FOR_CLOSE: usize = 500;
/// [`ALIKE`], when one of them has a proper name that the other lacks.
const ALIKE_DESPITE_A_NAME: f32 = 0.7;
/// Below this share, what is left of two descriptions without their common sentences is about two things.
const UNRELATED: f32 = 0.25;
/// How many earlier skills with a word a skill is compared with. It keeps the work linear.
const NEIGHBOURS: usize = 24;
const SHARED_WORDS: usize = 5;
/// A smaller library is weighed as one of this size, since there a word that two skills share is not yet common.
const SMALLEST_LIBRARY: usize = 20;

#[derive(Debug)]
pub(crate) struct LookAlike {
    /// In name order.
    pub skills: [SkillId; 2],
    /// The share of their words that the descriptions have in common, by rarity: 1 for the same words.
    pub similarity: f32,
    /// The rarest few of those words.
    pub shared: Vec<String>,
    /// A model could only choose between them by chance. Otherwise they are only close.
    pub is_alike: bool,
}

/// The pairs that are alike or close, the closest first: those of skills, then those of subagents.
pub(crate) fn look_alikes(catalog: &Catalog) -> Vec<LookAlike> {
    [false, true].into_iter().flat_map(|of_subagents| among(catalog, of_subagents)).collect()
}

fn among(catalog: &Catalog, of_subagents: bool) -> Vec<LookAlike> {
    let competes = |(_, skill): &(SkillId, &Skill)| {
        skill.is_subagent() == of_subagents
            && skill.is_reachable()
            && !placeholder::is_template(catalog, skill)
            && !placeholder::describes(skill)
    };
    let skills: Vec<_> = catalog.skills().filter(competes).collect();
    let stem = |word: &str| text::with_stem(word, |stem| CompactString::new(stem));
    let stems: Vec<Vec<Vec<_>>> = skills
        .par_iter()
        .map(|(_, skill)| sentences(skill).map(|sentence| map_telling(sentence, stem)).collect())
        .collect();
    let places = 0..skills.len().max(SMALLEST_LIBRARY);
    let index = TermIndex::new(places.map(|place| stems.get(place).into_iter().flatten().flatten()));
    let holders = index.all_holders();
    let weights = Weights(holders.iter().map(|holders| index.rarity(holders.len())).collect());
    let read = |((id, skill), stems): (_, Vec<Vec<CompactString>>)| {
        let numbers = |stems: &Vec<CompactString>| sorted(stems.iter().filter_map(|stem| index.number(stem)));
        let sentences: Vec<_> = stems.iter().map(numbers).collect();
        let terms = sorted(sentences.iter().flatten().copied());
        Text {
            id,
            skill,
            weight: weights.sum(&terms),
            terms,
            sentences,
            index: &index,
            words: OnceLock::new(),
        }
    };
    let texts: Vec<_> = skills.into_par_iter().zip(stems).map(read).collect();
    let least = if texts.len() <= MOST_SKILLS_FOR_CLOSE { CLOSE } else { ALIKE };
    let pairs_of = |later: usize| {
        let mut candidates: Vec<_> = (weights.rarest(&texts[later].terms, least).into_iter())
            .flat_map(|term| {
                let earlier = &holders[term][..holders[term].partition_point(|index| *index < later)];
                earlier.iter().rev().take(NEIGHBOURS)
            })
            .collect();
        candidates.sort_unstable();
        candidates.dedup();
        let (texts, weights) = (&texts, &weights);
        candidates
            .into_iter()
            .filter_map(move |earlier| compare(&texts[*earlier], &texts[later], weights, least))
    };
    let mut pairs: Vec<_> = (0..texts.len()).into_par_iter().flat_map_iter(pairs_of).collect();
    pairs.sort_by(|a, b| b.similarity.total_cmp(&a.similarity).then(a.skills.cmp(&b.skills)));
    // A skill's second closest shares little more than the library's common words.
    let mut paired = HashSet::default();
    pairs.retain(|pair| pair.skills.map(|id| paired.insert(id)) == [true; 2] || pair.is_alike);
    pairs
}

/// Whether a normalised word says anything about a topic.
pub(super) fn is_telling(word: &str) -> bool {
    WordKind::of(word) == WordKind::Topic && !WordList::Generic.has(word)
}

fn map_telling<T>(written: &str, each: impl FnMut(&str) -> T) -> Vec<T> {
    text::words(&text::normalize(written)).into_iter().filter(|word| is_telling(word)).map(each).collect()
}

/// A skill's description and `when_to_use`, as numbered stems.
struct Text<'a> {
    id: SkillId,
    skill: &'a Skill,
    /// Sorted, each once. So are those of each sentence.
    terms: Vec<usize>,
    sentences: Vec<Vec<usize>>,
    /// The sum of its terms' weights.
    weight: f32,
    index: &'a TermIndex,
    words: OnceLock<Words>,
}

/// What tells a skill from one with much the same terms. Most skills never need it.
struct Words {
    /// How it first spells each term.
    spellings: HashMap<usize, String>,
    /// These are normalised.
    name: String,
    description: String,
    opening: String,
    proper_names: String,
}

fn sentences(skill: &Skill) -> impl Iterator<Item = &str> {
    text::sentences(&skill.description).chain(text::sentences(&skill.when_to_use))
}

fn sorted(terms: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut terms: Vec<_> = terms.collect();
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// How rare each term is.
struct Weights(Vec<f32>);

impl Weights {
    fn sum<'a>(&self, terms: impl IntoIterator<Item = &'a usize>) -> f32 {
        terms.into_iter().map(|term| self.0[*term]).sum()
    }

    /// The weight of the terms that two sorted lists share.
    fn common(&self, a: &[usize], b: &[usize]) -> f32 {
        let (mut common, mut left, mut right) = (0.0, 0, 0);
        while let (Some(one), Some(other)) = (a.get(left), b.get(right)) {
            common += if one == other { self.0[*one] } else { 0.0 };
            (left, right) = (left + usize::from(one <= other), right + usize::from(other <= one));
        }
        common
    }

    fn by_rarity(&self, mut terms: Vec<usize>) -> Vec<usize> {
        terms.sort_by(|a, b| self.0[*b].total_cmp(&self.0[*a]));
        terms
    }

    /// So many of the rarest terms that a text with a share of `least` in common must have one.
    fn rarest(&self, terms: &[usize], least: f32) -> Vec<usize> {
        let total = self.sum(terms);
        let (mut rarest, mut left) = (self.by_rarity(terms.to_vec()), total);
        rarest.retain(|term| {
            let is_needed = left >= least * total;
            left -= self.0[*term];
            is_needed
        });
        rarest
    }
}

fn share(common: f32, of_both: f32) -> f32 {
    common / (of_both - common).max(f32::EPSILON)
}

fn compare(a: &Text<'_>, b: &Text<'_>, weights: &Weights, least: f32) -> Option<LookAlike> {
    let similarity = share(weights.common(&a.terms, &b.terms), a.weight + b.weight);
    if similarity < least || is_one_skill(a.skill, b.skill) {
        return None;
    }
    let is_told_apart = || {
        (&a.skill.description, &a.skill.when_to_use) != (&b.skill.description, &b.skill.when_to_use)
            && (a.names_its_subject(b)
                || b.names_its_subject(a)
                || match (a.has_a_proper_name(b), b.has_a_proper_name(a)) {
                    (true, true) => true,
                    (true, false) | (false, true) if similarity < ALIKE_DESPITE_A_NAME => true,
                    _ => a.points_to(b) || b.points_to(a) || share_only_boilerplate(a, b, weights),
                })
    };
    let is_alike = similarity >= ALIKE && !is_told_apart();
    (is_alike || (least < ALIKE && !draw_a_line(a, b, weights))).then(|| {
        let shared = weights.by_rarity(a.terms.iter().copied().filter(|term| b.has(*term)).collect());
        let distinctive = shared.iter().take_while(|term| weights.0[**term] * 3.0 > weights.0[shared[0]]);
        let shared = distinctive.take(SHARED_WORDS).map(|term| a.words().spellings[term].clone()).collect();
        LookAlike { skills: [a.id, b.id], similarity: similarity.min(1.0), shared, is_alike }
    })
}

/// Whether the descriptions settle which of the two takes a request that both could.
fn draw_a_line(a: &Text<'_>, b: &Text<'_>, weights: &Weights) -> bool {
    let has_common_sentence = a.sentences.iter().any(|own| !own.is_empty() && b.sentences.contains(own));
    (a.has_a_proper_name(b) && b.has_a_proper_name(a))
        || (a.alone_repeats_its_name(b) && b.alone_repeats_its_name(a))
        || (has_common_sentence && share_only_boilerplate(a, b, weights))
        || a.points_to(b)
        || b.points_to(a)
        || a.skill.refers_to(b.skill)
        || b.skill.refers_to(a.skill)
}

/// A plugin's command that starts its skill, or one skill that several plugins ship: either choice is right.
fn is_one_skill(a: &Skill, b: &Skill) -> bool {
    match a.plugin == b.plugin {
        true => a.is_command() != b.is_command(),
        // Each plugin's copy of a subagent may have a `name` of its own.
        false => {
            a.bare_name() == b.bare_name() || (a.is_subagent() && a.path.file_name() == b.path.file_name())
        }
    }
}

fn share_only_boilerplate(a: &Text<'_>, b: &Text<'_>, weights: &Weights) -> bool {
    let rest = |text: &Text<'_>, other: &Text<'_>| {
        let common: HashSet<_> = other.sentences.iter().collect();
        sorted(text.sentences.iter().filter(|sentence| !common.contains(sentence)).flatten().copied())
    };
    let (a, b) = (rest(a, b), rest(b, a));
    a.len().min(b.len()) >= 2 && share(weights.common(&a, &b), weights.sum(&a) + weights.sum(&b)) < UNRELATED
}

impl Text<'_> {
    fn has(&self, term: usize) -> bool {
        self.terms.binary_search(&term).is_ok()
    }

    fn words(&self) -> &Words {
        self.words.get_or_init(|| {
            let mut spellings = HashMap::default();
            for word in sentences(self.skill).flat_map(|sentence| map_telling(sentence, str::to_owned)) {
                if let Some(term) = text::with_stem(&word, |stem| self.index.number(stem)) {
                    spellings.entry(term).or_insert(word);
                }
            }
            let later = sentences(self.skill).flat_map(|sentence| sentence.split_whitespace().skip(1));
            let proper = later.filter(|word| word.chars().any(|c| c.is_uppercase() || c.is_ascii_digit()));
            Words {
                spellings,
                name: text::normalize(&self.skill.name),
                description: text::normalize(&self.skill.description),
                opening: text::normalize(sentences(self.skill).next().unwrap_or_default()),
                proper_names: text::normalize(&proper.collect::<Vec<_>>().join(" ")),
            }
        })
    }

    /// The words that `other` lacks.
    fn own_words<'s>(&'s self, other: &'s Self) -> impl Iterator<Item = &'s str> {
        self.words().spellings.iter().filter(|(term, _)| !other.has(**term)).map(|(_, word)| word.as_str())
    }

    /// Whether its description repeats a word of its name that `other` has in neither.
    fn alone_repeats_its_name(&self, other: &Self) -> bool {
        let (own, others) = (self.words(), other.words());
        let is_others = |part: &str| is_among(part, &others.name) || is_among(part, &others.description);
        own.name.split(' ').any(|part| is_among(part, &own.description) && !is_others(part))
    }

    /// The same, or nearly: in its opening sentence, or by a word's stem.
    fn names_its_subject(&self, other: &Self) -> bool {
        let (own, others) = (self.words(), other.words());
        let parts: Vec<_> = own.name.split(' ').filter(|part| !is_among(part, &others.name)).collect();
        let only_in = |a: &str, b: &str| parts.iter().any(|part| is_among(part, a) && !is_among(part, b));
        let is_in_name = |word: &str| {
            text::with_stem(word, |stem| {
                stem.len() > 2 && parts.iter().any(|part| part.contains(stem)) && !others.name.contains(stem)
            })
        };
        // A name in Latin letters cannot repeat a word of another script, so there any difference counts.
        let has_foreign = |a: &Self, b: &Self| a.own_words(b).any(|word| !word.is_ascii());
        self.alone_repeats_its_name(other)
            // Siblings often mention each other's subjects, but after their own.
            || only_in(&own.opening, &others.opening)
            || self.own_words(other).any(is_in_name)
            || (!parts.is_empty() && has_foreign(self, other) && has_foreign(other, self))
    }

    /// Whether it mentions a product, a language or a version that `other` does not.
    fn has_a_proper_name(&self, other: &Self) -> bool {
        self.own_words(other).any(|word| is_among(word, &self.words().proper_names))
    }

    /// Whether it names `other` as a skill, as in "For drafts, use `review-draft`".
    fn points_to(&self, other: &Self) -> bool {
        let name = other.skill.bare_name();
        let names = |skill: &Skill| {
            let words = sentences(skill)
                .flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_' | '`')));
            words.into_iter().any(|word| word.trim_matches('`') == name && word.contains(['-', '_', '`']))
        };
        names(self.skill) && !names(other.skill)
    }
}
