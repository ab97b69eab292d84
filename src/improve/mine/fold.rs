//! Tells when two requests are one: the same words in the same order, but for grammar, courtesy and one word more.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::{Candidate, Reason};
use crate::text::{self, deciding_stems};

/// In a shorter request one word more may make another, and a longer one is compared only as a whole.
const LENGTHS_WITH_A_SPARE_WORD: std::ops::RangeInclusive<usize> = 5..=24;

fn hash<'a>(stems: impl IntoIterator<Item = &'a u64>) -> u64 {
    stems.into_iter().fold(0, |hash, stem| FixedState::default().hash_one((hash, stem)))
}

/// Equal for requests that differ only in case, punctuation, grammar and courtesy.
pub(super) fn fingerprint(request: &str) -> u64 {
    hash(&deciding_stems(request))
}

/// The hash of the stems without each one in turn.
fn abridgements(stems: &[u64]) -> impl Iterator<Item = u64> {
    let spare = if LENGTHS_WITH_A_SPARE_WORD.contains(&stems.len()) { stems.len() } else { 0 };
    (0..spare).map(|at| hash(stems[..at].iter().chain(&stems[at + 1..])))
}

/// Requests by their wording, each with a number.
#[derive(Default)]
pub(crate) struct Wordings {
    whole: HashMap<u64, usize>,
    abridged: HashMap<u64, usize>,
}

impl Wordings {
    pub(crate) fn insert(&mut self, request: &str, number: usize) {
        let stems = deciding_stems(request);
        self.whole.entry(hash(&stems)).or_insert(number);
        abridgements(&stems).for_each(|shorter| _ = self.abridged.entry(shorter).or_insert(number));
    }

    /// The same request, or else one that differs by a word and that `may_differ`.
    pub(crate) fn find(&self, request: &str, may_differ: impl Fn(usize) -> bool) -> Option<usize> {
        let stems = deciding_stems(request);
        let (whole, shorter) =
            (hash(&stems), abridgements(&stems).filter_map(|shorter| self.whole.get(&shorter)));
        let near = || shorter.chain(self.abridged.get(&whole)).find(|number| may_differ(**number));
        self.whole.get(&whole).or_else(near).copied()
    }
}

/// One candidate for each request, the likeliest misroutes and then the most frequent first.
///
/// Where the same request went two ways, the user's label wins, and then the more frequent one.
pub(crate) fn fold(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    let rank = |candidate: &Candidate| (candidate.reason, std::cmp::Reverse(candidate.times));
    candidates.sort_by_key(rank);
    let (mut folded, mut wordings) = (Vec::<Candidate>::new(), Wordings::default());
    for candidate in candidates {
        let said = candidate.conversation();
        match wordings.find(&said, |other| folded[other].proposed == candidate.proposed) {
            Some(first)
                if folded[first].reason == candidate.reason
                    && folded[first].proposed == candidate.proposed =>
            {
                folded[first].times += candidate.times;
            }
            Some(first) if !is_told_apart(&folded[first], &candidate) => {}
            _ => {
                wordings.insert(&said, folded.len());
                folded.push(candidate);
            }
        }
    }
    folded.sort_by_key(rank);
    folded
}

/// The agent gave "what is my name" and "what is your name" a skill each, so there the grammar matters.
fn is_told_apart(a: &Candidate, b: &Candidate) -> bool {
    [a.reason, b.reason] == [Reason::Fired; 2] && text::normalize(&a.intent) != text::normalize(&b.intent)
}
