//! Which skills are hard to tell apart by name and description?
//!
//! Shared words propose a pair, rare ones counting most. It is dropped when the two say how they differ.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::placeholder;
use crate::catalog::{Catalog, Skill, SkillId};
use crate::router::lexical::{self, Kind};
use crate::text;

/// The share of their words' weight that two skills must have in common.
const ALIKE: f32 = 0.45;
/// The same, when one of them has a proper name that the other lacks.
const ALIKE_DESPITE_A_NAME: f32 = 0.7;
/// Below this share, what is left of two descriptions without their common sentences is about two things.
const UNRELATED: f32 = 0.25;
/// How many earlier skills with a word a skill is compared with. It keeps the work linear.
const NEIGHBOURS: usize = 24;
const SHARED_WORDS: usize = 5;

/// Words that fit any skill.
const FILLER: &str = "skill skills tool tools helper helpers helps helpful helping useful used uses using utility \
    utilities various general generic purpose misc miscellaneous stuff thing things task tasks work works \
    anything everything something whatever whenever needed needs necessary appropriate many lots different \
    handle handles assist assists assistant agent user users provides simple basic good great description \
    goes etc asks wants mentions via";

#[derive(Debug)]
pub(crate) struct LookAlike {
    /// In name order.
    pub skills: [SkillId; 2],
    /// The share of their words that the descriptions have in common, by rarity: 1 for the same words.
    pub similarity: f32,
    /// The rarest few of those words.
    pub shared: Vec<String>,
}

/// The pairs that a model could only choose between by chance, closest first.
pub(crate) fn look_alikes(catalog: &Catalog) -> Vec<LookAlike> {
    let competes = |(_, skill): &(SkillId, &Skill)| {
        skill.is_reachable() && !placeholder::is_template(catalog, skill) && !placeholder::describes(skill)
    };
    let mut terms = Terms::default();
    let texts: Vec<_> = catalog.skills().filter(competes).map(|(id, skill)| terms.read(id, skill)).collect();
    let mut holders = vec![Vec::new(); terms.0.len()];
    for (index, text) in texts.iter().enumerate() {
        text.terms.iter().for_each(|term| holders[*term].push(index));
    }
    // In a tiny library a word that two skills share is not yet a common one.
    let size = texts.len().max(20) as f32;
    let weights = Weights(holders.iter().map(|holders| (size / holders.len() as f32).ln_1p()).collect());
    let pairs_of = |later: usize| {
        let mut candidates: Vec<_> = (weights.rarest(&texts[later].terms).into_iter())
            .flat_map(|term| {
                let earlier = &holders[term][..holders[term].partition_point(|index| *index < later)];
                earlier.iter().rev().take(NEIGHBOURS)
            })
            .collect();
        candidates.sort_unstable();
        candidates.dedup();
        let (texts, weights) = (&texts, &weights);
        candidates.into_iter().filter_map(move |earlier| compare(&texts[*earlier], &texts[later], weights))
    };
    let mut pairs: Vec<_> = (0..texts.len()).into_par_iter().flat_map_iter(pairs_of).collect();
    pairs.sort_by(|a, b| b.similarity.total_cmp(&a.similarity).then(a.skills.cmp(&b.skills)));
    pairs
}

/// Whether a normalised word says anything about a topic.
pub(super) fn is_telling(word: &str) -> bool {
    static EMPTY: std::sync::LazyLock<HashSet<&str>> =
        std::sync::LazyLock::new(|| FILLER.split(' ').collect());
    Kind::of(word) == Kind::Topic && !EMPTY.contains(word)
}

/// A skill's description and `when_to_use`, as numbered stems.
struct Text<'a> {
    id: SkillId,
    skill: &'a Skill,
    /// Sorted, each once. So are those of each sentence.
    terms: Vec<usize>,
    sentences: Vec<Vec<usize>>,
    /// How it first spells each term.
    spellings: HashMap<usize, String>,
}

#[derive(Default)]
struct Terms(HashMap<String, usize>);

impl Terms {
    fn read<'a>(&mut self, id: SkillId, skill: &'a Skill) -> Text<'a> {
        let mut spellings = HashMap::default();
        let mut terms_of = |sentence| {
            let normalized = text::normalize(sentence);
            let words = lexical::split(&normalized).into_iter().filter(|word| is_telling(word));
            sorted(words.map(|word| {
                let term = lexical::with_stem(word, |stem| self.number(stem));
                spellings.entry(term).or_insert_with(|| word.to_owned());
                term
            }))
        };
        let sentences: Vec<_> = sentences(skill).map(&mut terms_of).collect();
        Text { id, skill, terms: sorted(sentences.iter().flatten().copied()), sentences, spellings }
    }

    fn number(&mut self, stem: &str) -> usize {
        let next = self.0.len();
        self.0.get(stem).copied().unwrap_or_else(|| *self.0.entry(stem.to_owned()).or_insert(next))
    }
}

fn sentences(skill: &Skill) -> impl Iterator<Item = &str> {
    let texts = [&skill.description, &skill.when_to_use].into_iter();
    texts.flat_map(|text| text.split(". ")).flat_map(|text| text.split(['\n', '。', '!', '?']))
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

    fn similarity(&self, a: &[usize], b: &[usize]) -> f32 {
        let common = self.sum(a.iter().filter(|term| b.binary_search(term).is_ok()));
        common / (self.sum(a) + self.sum(b) - common).max(f32::EPSILON)
    }

    fn by_rarity(&self, mut terms: Vec<usize>) -> Vec<usize> {
        terms.sort_by(|a, b| self.0[*b].total_cmp(&self.0[*a]));
        terms
    }

    /// So many of the rarest terms that a look-alike must share one.
    fn rarest(&self, terms: &[usize]) -> Vec<usize> {
        let total = self.sum(terms);
        let (mut rarest, mut left) = (self.by_rarity(terms.to_vec()), total);
        rarest.retain(|term| {
            let is_needed = left >= ALIKE * total;
            left -= self.0[*term];
            is_needed
        });
        rarest
    }
}

fn compare(a: &Text<'_>, b: &Text<'_>, weights: &Weights) -> Option<LookAlike> {
    let similarity = weights.similarity(&a.terms, &b.terms);
    if similarity < ALIKE || is_one_skill(a.skill, b.skill) {
        return None;
    }
    let is_told_apart = (&a.skill.description, &a.skill.when_to_use)
        != (&b.skill.description, &b.skill.when_to_use)
        && (a.names_its_subject(b)
            || b.names_its_subject(a)
            || match (a.has_a_proper_name(b), b.has_a_proper_name(a)) {
                (true, true) => true,
                (true, false) | (false, true) if similarity < ALIKE_DESPITE_A_NAME => true,
                _ => a.points_to(b) || b.points_to(a) || share_only_boilerplate(a, b, weights),
            });
    (!is_told_apart).then(|| {
        let shared = weights.by_rarity(a.terms.iter().copied().filter(|term| b.has(*term)).collect());
        let distinctive = shared.iter().take_while(|term| weights.0[**term] * 3.0 > weights.0[shared[0]]);
        let shared = distinctive.take(SHARED_WORDS).map(|term| a.spellings[term].clone()).collect();
        LookAlike { skills: [a.id, b.id], similarity: similarity.min(1.0), shared }
    })
}

/// A plugin's command that starts its skill, or one skill that several plugins ship: either choice is right.
fn is_one_skill(a: &Skill, b: &Skill) -> bool {
    match a.plugin == b.plugin {
        true => a.is_command != b.is_command,
        false => a.bare_name() == b.bare_name(),
    }
}

fn share_only_boilerplate(a: &Text<'_>, b: &Text<'_>, weights: &Weights) -> bool {
    let rest = |text: &Text<'_>, other: &Text<'_>| {
        let common: HashSet<_> = other.sentences.iter().collect();
        sorted(text.sentences.iter().filter(|sentence| !common.contains(sentence)).flatten().copied())
    };
    let (a, b) = (rest(a, b), rest(b, a));
    a.len().min(b.len()) >= 2 && weights.similarity(&a, &b) < UNRELATED
}

impl Text<'_> {
    fn has(&self, term: usize) -> bool {
        self.terms.binary_search(&term).is_ok()
    }

    /// The words that `other` lacks.
    fn own_words<'s>(&'s self, other: &'s Self) -> impl Iterator<Item = &'s str> {
        self.spellings.iter().filter(|(term, _)| !other.has(**term)).map(|(_, word)| word.as_str())
    }

    /// Whether its name and its description agree on a word that `other` has in neither.
    fn names_its_subject(&self, other: &Self) -> bool {
        let (name, other_name) = (text::normalize(&self.skill.name), text::normalize(&other.skill.name));
        let parts: Vec<_> =
            name.split(' ').filter(|part| !other_name.split(' ').any(|other| other == *part)).collect();
        let only_in = |own: &str, others: &str| {
            let (own, others) = (text::normalize(own), text::normalize(others));
            parts.iter().any(|part| {
                own.split(' ').any(|word| word == *part) && others.split(' ').all(|word| word != *part)
            })
        };
        // Siblings often mention each other's subjects, but after their own.
        let opening = |skill| sentences(skill).next().unwrap_or_default();
        let is_in_name = |word: &str| {
            lexical::with_stem(word, |stem| {
                stem.len() > 2 && parts.iter().any(|part| part.contains(stem)) && !other_name.contains(stem)
            })
        };
        // A name in Latin letters cannot repeat a word of another script, so there any difference counts.
        let has_foreign = |a: &Self, b: &Self| a.own_words(b).any(|word| !word.is_ascii());
        only_in(&self.skill.description, &other.skill.description)
            || only_in(opening(self.skill), opening(other.skill))
            || self.own_words(other).any(is_in_name)
            || (!parts.is_empty() && has_foreign(self, other) && has_foreign(other, self))
    }

    /// Whether it mentions a product, a language or a version that `other` does not.
    fn has_a_proper_name(&self, other: &Self) -> bool {
        let words = sentences(self.skill).flat_map(|sentence| sentence.split_whitespace().skip(1));
        let proper = words.filter(|word| word.chars().any(|c| c.is_uppercase() || c.is_ascii_digit()));
        let proper = text::normalize(&proper.collect::<Vec<_>>().join(" "));
        let proper: HashSet<_> = proper.split(' ').collect();
        self.own_words(other).any(|word| proper.contains(word))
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
