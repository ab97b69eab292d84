//! What each case would come to under any threshold, read from a record.

use crate::record::{CaseKind, CaseResult, Outcome};
use crate::score::Scored;

/// A positive or null case that the router answered.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sample {
    pub is_null: bool,
    /// The best candidate's score. Without a candidate nothing fires.
    pub score: Option<f32>,
    /// The best candidate is all that the case expects.
    pub is_right: bool,
}

impl Sample {
    pub(super) fn of((case, result): Scored<'_>) -> Option<Self> {
        let best = result.best.as_ref();
        (case.kind != CaseKind::NotSkills && result.outcome != Outcome::Error).then(|| Self {
            is_null: case.kind == CaseKind::Null,
            score: best.map(|best| best.score),
            is_right: best.is_some_and(|best| case.expected() == std::slice::from_ref(&best.skill)),
        })
    }

    pub(super) fn passes(self, threshold: f32) -> bool {
        if self.score.is_some_and(|score| score >= threshold) { self.is_right } else { self.is_null }
    }
}

/// Whether the result is the best candidate held against `threshold`, as a sample assumes.
pub(super) fn follows(result: &CaseResult, threshold: f32) -> bool {
    let clearing = result.best.iter().filter(|best| best.score >= threshold);
    result.fired.iter().eq(clearing.map(|best| &best.skill))
}

/// What fires from one score up.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Cut {
    pub score: f32,
    pub right: usize,
    pub null_fired: usize,
}

/// A cut at each different score, the highest first.
pub(super) fn cuts(samples: impl Iterator<Item = Sample>) -> Vec<Cut> {
    let mut scored: Vec<_> = samples.filter_map(|sample| Some((sample.score?, sample))).collect();
    scored.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let mut cut = Cut::default();
    let extend = |equal: &[(f32, Sample)]| {
        for (score, sample) in equal {
            cut.score = *score;
            cut.right += usize::from(sample.is_right);
            cut.null_fired += usize::from(sample.is_null);
        }
        cut
    };
    scored.chunk_by(|a, b| a.0 == b.0).map(extend).collect()
}
