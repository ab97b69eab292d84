//! A library's routable text, as numbered words.

use std::ops::Range;

use foldhash::HashMap;
use rayon::prelude::*;

use super::words::{self, FUNCTION_WORDS, Kind};
use crate::catalog::{Catalog, Field, Passage, Skill, SkillId};
use crate::diagnostic::Source;
use crate::text;

/// A word as it is spelled.
pub(crate) type WordId = usize;
/// A stem, which the forms of one word share.
pub(crate) type TermId = usize;

/// Skills are normalised this many at a time, so that a large library's text is never held twice.
const BATCH: usize = 4096;

#[derive(Default)]
pub(crate) struct Corpus {
    word_ids: HashMap<Box<str>, WordId>,
    words: Vec<(Box<str>, TermId)>,
    term_ids: HashMap<Box<str>, TermId>,
    terms: Vec<(Box<str>, Kind)>,
    /// The words of every passage, end to end.
    text: Vec<u32>,
    spans: Vec<Span>,
    /// Each skill's part of `spans`.
    skills: Vec<Range<usize>>,
    /// The chance that a term of one skill is also in another: near 0 in a library of two, and
    /// near 1 in one so large that any request finds its words somewhere.
    pub(super) overlap: f32,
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
    pub(crate) fn new(catalog: &Catalog, bodies: bool) -> Self {
        let mut corpus = Self::default();
        // Every request has some, and a known word needs no stemming.
        for word in FUNCTION_WORDS.split(' ') {
            corpus.intern(word);
        }
        for batch in catalog.skills.chunks(BATCH) {
            let skills: Vec<_> =
                batch.par_iter().with_min_len(128).map(|skill| normalized_passages(skill, bodies)).collect();
            for passages in skills {
                corpus.add_skill(passages);
            }
        }
        corpus.overlap = corpus.measure_overlap();
        corpus
    }

    fn add_skill(&mut self, passages: Vec<Passage>) {
        let first = self.spans.len();
        for Passage { field, text, source } in passages {
            let mut span = Span { field, source, words: self.text.len()..0 };
            for word in words::split(&text) {
                let word = self.intern(word);
                if span.is_phrase() || self.kind(self.term_of(word)) != Kind::Function {
                    self.text.push(word as u32);
                }
            }
            span.words.end = self.text.len();
            self.spans.push(span);
        }
        self.skills.push(first..self.spans.len());
    }

    fn intern(&mut self, word: &str) -> WordId {
        if let Some(known) = self.find_word(word) {
            return known;
        }
        let term = words::with_stem(word, |stem| {
            self.find_term(stem).unwrap_or_else(|| {
                self.term_ids.insert(stem.into(), self.terms.len());
                self.terms.push((stem.into(), Kind::of(stem)));
                self.terms.len() - 1
            })
        });
        self.word_ids.insert(word.into(), self.words.len());
        self.words.push((word.into(), term));
        self.words.len() - 1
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

    pub(crate) fn skills(&self) -> impl ExactSizeIterator<Item = SkillId> + use<> {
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

    pub(crate) fn kind(&self, term: TermId) -> Kind {
        self.terms[term].1
    }

    pub(crate) fn find_word(&self, word: &str) -> Option<WordId> {
        self.word_ids.get(word).copied()
    }

    pub(crate) fn find_term(&self, stem: &str) -> Option<TermId> {
        self.term_ids.get(stem).copied()
    }

    /// The kind of a request's word, and its term if the library has any form of it.
    pub(crate) fn look_up(&self, word: &str) -> (Kind, Option<TermId>) {
        let known = |term| (self.kind(term), Some(term));
        match self.find_word(word) {
            Some(word) => known(self.term_of(word)),
            None => words::with_stem(word, |stem| {
                self.find_term(stem).map_or_else(|| (Kind::of(stem), None), known)
            }),
        }
    }
}

fn normalized_passages(skill: &Skill, with_body: bool) -> Vec<Passage> {
    if !skill.is_reachable() {
        return Vec::new();
    }
    let mut passages = skill.passages();
    for passage in &mut passages {
        passage.text = text::normalize(&passage.text);
    }
    if with_body {
        let body =
            text::lines(&skill.text).filter(|line| line.start >= skill.body_start && !line.text.is_empty());
        passages.extend(body.map(|line| Passage {
            field: Field::Body,
            text: text::normalize(line.text),
            source: skill.source.at(line.number, 1),
        }));
    }
    passages
}
