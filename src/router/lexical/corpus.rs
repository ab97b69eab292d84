//! A library's routable text, as numbered words.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use compact_str::CompactString;
use foldhash::HashMap;
use rayon::prelude::*;

use super::language::{self, Language};
use crate::catalog::{Catalog, Field, Passage, Skill, SkillId};
use crate::diagnostic::Source;
use crate::text::{self, WordKind, WordList};

/// A word as it is spelled.
pub(crate) type WordId = usize;
/// A stem, which the forms of one word share.
pub(crate) type TermId = usize;

/// Bodies are normalised this many at a time, so that a large library's text is never held twice.
const BATCH: usize = 4096;

/// Keeps a term apart from a stem that is spelled like it. The normaliser leaves none in a word.
const APART: char = '.';

/// Words are stored inline, since a pointer to each would cost a cache miss on every look-up.
#[derive(Default)]
pub(crate) struct Corpus {
    word_ids: HashMap<CompactString, WordId>,
    words: Vec<(CompactString, TermId)>,
    term_ids: HashMap<CompactString, TermId>,
    terms: Vec<(CompactString, WordKind)>,
    /// Those of its skills, but for English.
    languages: Vec<Language>,
    /// The words of every passage, end to end.
    text: Vec<u32>,
    spans: Vec<Span>,
    /// Each skill's part of `spans`.
    skills: Vec<Range<usize>>,
    /// The chance that a term of one skill is also in another: near 0 in a library of two, and
    /// near 1 in one so large that any request finds its words somewhere.
    pub(super) overlap: f32,
}

/// The corpus that was last made of one catalog, for the next router that wants the same.
#[derive(Default)]
pub(crate) struct Corpora(Mutex<Option<(Reading, Arc<Corpus>)>>);

/// Whether with the bodies, and in which language.
type Reading = (bool, Option<Language>);

impl Corpora {
    pub(crate) fn of(&self, catalog: &Catalog, bodies: bool, language: Option<Language>) -> Arc<Corpus> {
        let last = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = last().clone().filter(|(reading, _)| *reading == (bodies, language));
        // Made outside the lock, since this thread takes up other work while it waits for its helpers.
        let corpus =
            known.map_or_else(|| Arc::new(Corpus::new(catalog, bodies, language)), |(_, corpus)| corpus);
        *last() = Some(((bodies, language), Arc::clone(&corpus)));
        corpus
    }
}

/// One passage.
pub(crate) struct Span {
    pub field: Field,
    pub source: Source,
    words: Range<usize>,
}

impl Span {
    /// Whether it is worded like a request, so that its grammar and word order mean something.
    pub(crate) fn is_phrase(&self) -> bool {
        matches!(self.field, Field::Name | Field::Trigger)
    }
}

impl Corpus {
    /// Without a `language`, each skill's is detected.
    pub(crate) fn new(catalog: &Catalog, bodies: bool, language: Option<Language>) -> Self {
        let mut corpus = Self::default();
        // Every request has some, and a known word needs no stemming.
        for word in WordList::EnglishGrammar.words() {
            corpus.intern(word, Language::English);
        }
        let normalized = || {
            let mut all = catalog.passages();
            // A copy would make its skill's words look common. A case takes the first for either.
            all.iter_mut()
                .zip(catalog.repeats())
                .filter(|(_, is_repeat)| *is_repeat)
                .for_each(|(passages, _)| *passages = Default::default());
            all.par_iter_mut().with_min_len(128).for_each(|passages| {
                for passage in passages.own.iter_mut().chain(&mut passages.referred) {
                    passage.text = text::normalize(&passage.text);
                }
            });
            all
        };
        let detect = || language::detect(&catalog.skills);
        let (passages, languages) =
            rayon::join(normalized, || language.map_or_else(detect, |set| vec![set; catalog.skills.len()]));
        for language in languages.iter().filter(|language| **language != Language::English) {
            if !corpus.languages.contains(language) {
                corpus.languages.push(*language);
            }
        }
        if !corpus.languages.is_empty() {
            // A word that an English skill has stays English: "die" and "war" are topics there.
            let english =
                passages.iter().zip(&languages).filter(|(_, language)| **language == Language::English);
            for passage in english.flat_map(|(passages, _)| &passages.own) {
                for word in text::words(&passage.text) {
                    corpus.intern(word, Language::English);
                }
            }
        }
        let mut skills = passages.into_iter().zip(languages);
        for batch in catalog.skills.chunks(BATCH) {
            let read = |skill: &Skill| if bodies && skill.is_reachable() { body(skill) } else { Vec::new() };
            let texts: Vec<_> = batch.par_iter().with_min_len(128).map(read).collect();
            for (body, (passages, language)) in texts.into_iter().zip(&mut skills) {
                corpus.add_skill(passages.own.into_iter().chain(passages.referred).chain(body), language);
            }
        }
        corpus.overlap = corpus.measure_overlap();
        corpus
    }

    fn add_skill(&mut self, passages: impl Iterator<Item = Passage>, language: Language) {
        let first = self.spans.len();
        for Passage { field, text, source } in passages {
            let mut span = Span { field, source, words: self.text.len()..0 };
            for word in text::words(&text) {
                let word = self.intern(word, language);
                if span.is_phrase() || self.kind(self.term_of(word)) != WordKind::Function {
                    self.text.push(word as u32);
                }
            }
            span.words.end = self.text.len();
            self.spans.push(span);
        }
        self.skills.push(first..self.spans.len());
    }

    fn intern(&mut self, word: &str, language: Language) -> WordId {
        if let Some(known) = self.find_word(word) {
            return known;
        }
        let term = if language == Language::English || !is_inflected(word) {
            text::with_stem(word, |stem| self.term_for(stem, WordKind::of(stem)))
        } else if language.has_function_word(word) {
            self.term_for(&format!("{word}{APART}"), WordKind::Function)
        } else {
            // Any language borrows English words, so their English forms match too.
            let (own, english) = (foreign_stem(word, language), text::with_stem(word, str::to_owned));
            let borrowed = self.find_term(&english).filter(|term| self.kind(*term) == WordKind::Topic);
            let term =
                self.find_term(&own).or(borrowed).unwrap_or_else(|| self.term_for(&own, WordKind::Topic));
            for stem in [own, english].into_iter().filter(|stem| WordKind::of(stem) == WordKind::Topic) {
                self.term_ids.entry(stem.into()).or_insert(term);
            }
            term
        };
        self.word_ids.insert(word.into(), self.words.len());
        self.words.push((word.into(), term));
        self.words.len() - 1
    }

    fn term_for(&mut self, stem: &str, kind: WordKind) -> TermId {
        self.find_term(stem).unwrap_or_else(|| {
            self.term_ids.insert(stem.into(), self.terms.len());
            self.terms.push((stem.into(), kind));
            self.terms.len() - 1
        })
    }

    fn measure_overlap(&self) -> f32 {
        // For each term, the last skill seen with it and how many have it.
        let mut seen = vec![(None, 0_usize); self.terms.len()];
        for skill in self.skills() {
            for word in self.spans(skill).iter().flat_map(|span| self.words_in(span)) {
                let (last, skills) = &mut seen[self.term_of(word)];
                *skills += usize::from(last.replace(skill) != Some(skill));
            }
        }
        let counts = seen.iter().map(|(_, skills)| *skills);
        counts.clone().filter(|skills| *skills > 1).sum::<usize>() as f32
            / counts.sum::<usize>().max(1) as f32
    }

    /// The share of the skills that have no trigger.
    pub(crate) fn prose_share(&self) -> f32 {
        let routable = self.skills().map(|skill| self.spans(skill)).filter(|spans| !spans.is_empty());
        let prose = routable.clone().filter(|spans| spans.iter().all(|span| span.field != Field::Trigger));
        prose.count() as f32 / routable.count().max(1) as f32
    }

    pub(crate) fn skills(&self) -> impl ExactSizeIterator<Item = SkillId> + Clone + use<> {
        (0..self.skills.len() as u32).map(SkillId)
    }

    pub(crate) fn spans(&self, skill: SkillId) -> &[Span] {
        self.skills.get(skill.index()).map_or(&[], |spans| &self.spans[spans.clone()])
    }

    pub(crate) fn words_in(&self, span: &Span) -> impl Iterator<Item = WordId> + Clone + use<'_> {
        self.text[span.words.clone()].iter().map(|word| *word as WordId)
    }

    pub(crate) fn word_count(&self) -> usize {
        self.words.len()
    }

    pub(crate) fn term_count(&self) -> usize {
        self.terms.len()
    }

    pub(crate) fn word(&self, word: WordId) -> &str {
        &self.words[word].0
    }

    pub(crate) fn term(&self, term: TermId) -> &str {
        &self.terms[term].0
    }

    pub(crate) fn term_of(&self, word: WordId) -> TermId {
        self.words[word].1
    }

    pub(crate) fn kind(&self, term: TermId) -> WordKind {
        self.terms[term].1
    }

    pub(crate) fn find_word(&self, word: &str) -> Option<WordId> {
        self.word_ids.get(word).copied()
    }

    pub(crate) fn find_term(&self, stem: &str) -> Option<TermId> {
        self.term_ids.get(stem).copied()
    }

    /// The kind of a request's word, and its term if the library has any form of it.
    pub(crate) fn look_up(&self, word: &str) -> (WordKind, Option<TermId>) {
        let known = |term| (self.kind(term), Some(term));
        if let Some(word) = self.find_word(word) {
            return known(self.term_of(word));
        }
        let english = text::with_stem(word, |stem| {
            self.find_term(stem).map_or_else(|| (WordKind::of(stem), None), known)
        });
        if self.languages.is_empty() || !is_inflected(word) {
            return english;
        }
        if self.languages.iter().any(|language| language.has_function_word(word)) {
            return (WordKind::Function, None);
        }
        let mut terms =
            self.languages.iter().filter_map(|language| self.find_term(&foreign_stem(word, *language)));
        if english.1.is_some() { english } else { terms.next().map_or(english, known) }
    }
}

/// Whether another language's stemmer and stop words have a say on `word`.
fn is_inflected(word: &str) -> bool {
    !word.starts_with(text::is_unspaced) && WordKind::of(word) == WordKind::Topic
}

fn foreign_stem(word: &str, language: Language) -> String {
    let stem = language.stem(word);
    // The German "Themen" is no form of "them".
    if WordKind::of(&stem) == WordKind::Function { format!("{stem}{APART}{APART}") } else { stem }
}

/// Each line of a skill's body, normalised.
fn body(skill: &Skill) -> Vec<Passage> {
    let lines =
        text::lines(&skill.text).filter(|line| line.start >= skill.body_start && !line.text.is_empty());
    let passage = |line: text::Line<'_>| Passage {
        field: Field::Body,
        text: text::normalize(line.text),
        source: skill.source.at(line.number, 1),
    };
    lines.map(passage).collect()
}
