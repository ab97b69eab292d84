//! What `bm25` and `fuzzy` share: a library's words, sums of word scores, and the bar to fire.

mod bar;
mod corpus;
mod evidence;
mod language;
mod scores;

pub(super) use bar::{DEFAULT_THRESHOLD, Tally};
pub(crate) use corpus::Corpora;
pub(super) use corpus::{Corpus, TermId, WordId};
pub(super) use evidence::Match;
pub(crate) use evidence::list;
pub(super) use language::Language;
pub(super) use scores::{Column, Saturation, idf};

/// What a word in a skill's name adds, as a share of a plain match.
pub(super) const NAME_BONUS: f32 = 0.3;
