//! Ranks skills by the words they have that are spelled like the request's, in any order.
//!
//! Each distinct word is compared with the library's vocabulary once. The words like it then count
//! as one term, weighted as in BM25, so a rare spelling of a common word gains nothing.

mod cache;
mod spelling;

use std::borrow::Cow;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::kind::{Kind, factory};
use super::lexical::{self, Column, Corpus, Language, Match, NAME_BONUS, Saturation, Tally, WordId};
use super::refusal::NegationFilter;
use super::{Evidence, Request, Router, RouterFailure, Routing};
use crate::catalog::{Catalog, Field, SkillId};
use crate::text::{self, WordKind};
use cache::Cache;
use spelling::Spellings;

pub(super) const KIND: Kind = Kind::proxy("fuzzy", |table| {
    factory(table, |site, settings: Settings| {
        site.check("threshold", settings.threshold, 0.0..=1.0)?;
        let corpus = site.context.corpus(false, settings.language);
        Ok(NegationFilter::ready(site.context.catalog, Fuzzy::new(corpus, settings)))
    })
});

/// The router as it is with no configuration.
pub(crate) fn with_defaults(catalog: &Catalog) -> Box<dyn Router> {
    let corpus = Arc::new(Corpus::new(catalog, false, None));
    Box::new(NegationFilter::ready(catalog, Fuzzy::new(corpus, Settings::default())))
}

/// The common words come up first, so they are the ones that are kept for good.
const KNOWN_BYTES: usize = 96 << 20;
const OTHER_BYTES: usize = 32 << 20;
const LIKENESS_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// The confidence from which the best skill fires.
    threshold: f32,
    /// Detected for each skill, unless set.
    #[serde(skip_serializing_if = "Option::is_none")]
    language: Option<Language>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { threshold: lexical::DEFAULT_THRESHOLD, language: None }
    }
}

struct Fuzzy {
    settings: Settings,
    corpus: Arc<Corpus>,
    spellings: Spellings,
    saturation: Saturation,
    /// For each word, the skills that have it, in order.
    postings: Vec<Vec<Posting>>,
    /// Each skill's length over the average.
    lengths: Vec<f32>,
    /// The readings of the library's own words, made on first use, while there is room.
    known: Vec<OnceLock<Arc<Reading>>>,
    known_bytes: AtomicUsize,
    others: Cache<Reading>,
    /// Far smaller than a reading and dearer to find, so it outlives one that had to make room.
    likenesses: Cache<(WordKind, Vec<(WordId, f32)>)>,
}

#[derive(Debug, Clone, Copy)]
struct Posting {
    skill: SkillId,
    occurrences: u16,
    in_name: bool,
}

/// What one word of a request means to the library.
struct Reading {
    kind: WordKind,
    /// The library's words that it may stand for, each with a likeness of up to 1.
    alike: Vec<(WordId, f32)>,
    idf: f32,
    column: Column,
}

/// What one skill has of the words that are like a request's word.
#[derive(Debug, Clone, Copy)]
struct Holding {
    skill: SkillId,
    /// The likeness of its closest word, and of the closest in its name.
    closest: f32,
    closest_in_name: f32,
    /// Each occurrence counts for its likeness.
    occurrences: f32,
}

impl Fuzzy {
    fn new(corpus: Arc<Corpus>, settings: Settings) -> Self {
        let mut postings = vec![Vec::<Posting>::new(); corpus.word_count()];
        let mut lengths = vec![0.0; corpus.skills().len()];
        for skill in corpus.skills() {
            for span in corpus.spans(skill) {
                for word in corpus.words_in(span) {
                    lengths[skill.index()] += 1.0;
                    match postings[word].last_mut().filter(|last| last.skill == skill) {
                        Some(last) => last.occurrences = last.occurrences.saturating_add(1),
                        // The name is a skill's first passage.
                        None => postings[word].push(Posting {
                            skill,
                            occurrences: 1,
                            in_name: span.field == Field::Name,
                        }),
                    }
                }
            }
        }
        postings.iter_mut().for_each(Vec::shrink_to_fit);
        let average = (lengths.iter().copied().map(f64::from).sum::<f64>() / lengths.len() as f64) as f32;
        Self {
            settings,
            spellings: Spellings::new(&corpus),
            saturation: Saturation::STANDARD.for_prose(corpus.prose_share()),
            known: postings.iter().map(|_| OnceLock::new()).collect(),
            known_bytes: AtomicUsize::new(0),
            others: Cache::new(OTHER_BYTES),
            likenesses: Cache::new(LIKENESS_BYTES),
            lengths: lengths.into_iter().map(|length: f32| length / average).collect(),
            postings,
            corpus,
        }
    }

    /// The readings of the request's distinct words. Sorting makes even the rounding of a sum
    /// independent of word order.
    fn readings(&self, request: &Request<'_>) -> Vec<Cow<'_, Arc<Reading>>> {
        let mut words = text::words(&request.normalized);
        words.sort_unstable();
        words.dedup();
        words.into_iter().map(|word| self.reading(word)).collect()
    }

    fn reading(&self, word: &str) -> Cow<'_, Arc<Reading>> {
        let has_room =
            |place: &&OnceLock<_>| place.get().is_some() || self.known_bytes.load(Relaxed) < KNOWN_BYTES;
        match self.corpus.find_word(word).map(|known| &self.known[known]).filter(has_room) {
            Some(place) => Cow::Borrowed(place.get_or_init(|| {
                let reading = self.read(word);
                self.known_bytes.fetch_add(reading.column.bytes(), Relaxed);
                Arc::new(reading)
            })),
            None => Cow::Owned(self.others.get_or_make(word, || self.read(word), |made| made.column.bytes())),
        }
    }

    fn read(&self, word: &str) -> Reading {
        let find = || self.spellings.alike(&self.corpus, word);
        let (kind, alike) = (*self.likenesses.get_or_make(word, find, |made| size_of_val(&*made.1))).clone();
        let holdings = self.holdings(&alike);
        let skills = self.lengths.len();
        let idf = lexical::idf(holdings.iter().map(|holding| holding.closest).sum::<f32>().max(1.0), skills);
        let scores = holdings.iter().map(|&Holding { skill, closest, closest_in_name, occurrences }| {
            let frequency = self.saturation.of(occurrences / closest, self.lengths[skill.index()]);
            (skill, kind.weight() * idf * (closest * frequency + NAME_BONUS * closest_in_name))
        });
        Reading { kind, alike, idf, column: Column::new(scores.collect(), skills) }
    }

    /// In skill order, each skill once.
    fn holdings(&self, alike: &[(WordId, f32)]) -> Vec<Holding> {
        let mut holdings = Vec::new();
        for &(word, likeness) in alike {
            holdings.extend(self.postings[word].iter().map(|posting| Holding {
                skill: posting.skill,
                closest: likeness,
                closest_in_name: if posting.in_name { likeness } else { 0.0 },
                occurrences: likeness * f32::from(posting.occurrences),
            }));
        }
        holdings.sort_by_key(|holding| holding.skill);
        holdings.dedup_by(|next, kept| {
            let same = next.skill == kept.skill;
            if same {
                kept.closest = kept.closest.max(next.closest);
                kept.closest_in_name = kept.closest_in_name.max(next.closest_in_name);
                kept.occurrences += next.occurrences;
            }
            same
        });
        holdings
    }
}

impl Router for Fuzzy {
    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let readings = self.readings(request);
        let mut tally = Tally::new(&self.corpus);
        for reading in &readings {
            tally.add_word(reading.kind, reading.idf, Some(&reading.column));
        }
        Ok(tally.rank(depth, self.settings.threshold))
    }

    fn evidence(&self, request: &Request<'_>, skill: SkillId) -> Vec<Evidence> {
        let mut matches = Vec::new();
        for (request_word, reading) in self.readings(request).iter().enumerate() {
            let score = reading.column.score(skill);
            if score > 0.0 {
                let matched = |likeness| Match { request_word, score: score * likeness };
                matches.extend(reading.alike.iter().map(|&(word, likeness)| (word, matched(likeness))));
            }
        }
        matches.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.score.total_cmp(&a.1.score)));
        matches.dedup_by_key(|(word, _)| *word);
        self.corpus.evidence(skill, |word| {
            matches.binary_search_by_key(&word, |(word, _)| *word).ok().map(|found| matches[found].1)
        })
    }

    fn threshold(&self) -> Option<f32> {
        Some(self.settings.threshold)
    }

    fn settings(&self) -> serde_json::Value {
        super::to_json(&self.settings)
    }
}
