//! Turns sums of word scores into confidences that mean the same for any request and library.
//!
//! A sum grows with the request's length and the library's size, so it is set against a *bar*: what
//! such a request would score in such a library by chance. The confidence is `sum / (sum + bar)`.
//! The constants are in *words*: the score of a word that one skill alone has, once.

use super::Corpus;
use super::scores::{self, Column, idf};
use crate::catalog::SkillId;
use crate::router::{Candidate, Routing};
use crate::text::WordKind;

/// The confidence of a sum that just reaches the bar.
pub(crate) const DEFAULT_THRESHOLD: f32 = 0.5;

/// Just under one word, so that one telling word is enough in a small library.
const LOWEST_BAR: f32 = 0.8;
/// What a one-word request scores by chance when skills share no words, and when they share all.
const CHANCE: (f32, f32) = (0.3, 1.35);
/// Words past this many are taken as detail, which no skill is expected to mention.
const TELLING_WORDS: f32 = 3.0;

/// The distinct words of one request, with what each adds to each skill.
pub(crate) struct Tally<'a> {
    corpus: &'a Corpus,
    /// Each column, and whether it stands for more than grammar.
    columns: Vec<(&'a Column, bool)>,
    /// The score of one word.
    unit: f32,
    /// The sum of the request's word weights, and of their squares without the grammar.
    weight: f32,
    squared_weight: f32,
}

impl<'a> Tally<'a> {
    pub(crate) fn new(corpus: &'a Corpus) -> Self {
        let unit = idf(1.0, corpus.skills().len().max(1));
        Self { corpus, columns: Vec::with_capacity(32), unit, weight: 0.0, squared_weight: 0.0 }
    }

    /// A word that no skill has weighs as much as the rarest that one does.
    pub(crate) fn add_word(&mut self, kind: WordKind, idf: f32, column: Option<&'a Column>) {
        let weight = kind.weight() * (idf / self.unit).min(1.0);
        self.weight += weight;
        // Descriptions are indexed without their grammar, so a skill is not expected to match any.
        if kind != WordKind::Function {
            self.squared_weight += weight * weight;
        }
        self.columns.extend(column.map(|column| (column, kind != WordKind::Function)));
    }

    /// Adds to the sums without raising the bar.
    pub(crate) fn add_bonus(&mut self, column: &'a Column) {
        self.columns.push((column, false));
    }

    pub(crate) fn best_sums(&self, depth: usize) -> Vec<(SkillId, f32)> {
        scores::best_sums(self.columns.iter().map(|(column, _)| *column), self.corpus.skills().len(), depth)
    }

    pub(crate) fn rank(&self, depth: usize, threshold: f32) -> Routing {
        let sums = self.best_sums(depth);
        // One bar for all candidates keeps the confidences in the order of the sums.
        let bar = sums.first().map_or(0.0, |(leader, _)| self.bar(*leader) * self.unit);
        let candidates = sums.into_iter().map(|(skill, sum)| {
            let confidence = sum / (sum + bar);
            Candidate::new(skill, confidence, confidence >= threshold)
        });
        Routing::ranked(candidates.collect(), depth)
    }

    fn bar(&self, leader: SkillId) -> f32 {
        let shares_a_topic =
            self.columns.iter().any(|(column, topical)| *topical && column.score(leader) > 0.0);
        let bar = if shares_a_topic {
            let chance = CHANCE.0 + (CHANCE.1 - CHANCE.0) * self.corpus.overlap;
            chance * self.squared_weight.min(TELLING_WORDS).sqrt()
        } else {
            // Grammar alone counts only when it is the whole request, as in "what can you do".
            self.weight
        };
        bar.max(LOWEST_BAR)
    }
}
