//! What each case would come to under any threshold, read from a record.

use crate::record::{CaseKind, CaseRecord, CaseResult, Outcome};
use crate::score::Scored;

/// A positive or null case that the router answered.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sample {
    pub is_null: bool,
    /// The best candidate's score. Without a candidate nothing fires.
    pub score: Option<f32>,
    /// The case passes if the best candidate fires.
    pub is_right: bool,
}

impl Sample {
    pub(super) fn of((case, result): Scored<'_>) -> Option<Self> {
        let best = result.best.as_ref();
        (case.kind != CaseKind::NotSkills && result.outcome != Outcome::Error).then(|| Self {
            is_null: case.kind == CaseKind::Null,
            score: best.map(|best| best.score),
            is_right: best.is_some() && passes_on_firing(case, result),
        })
    }

    pub(super) fn passes(self, threshold: f32) -> bool {
        if self.score.is_some_and(|score| score >= threshold) { self.is_right } else { self.is_null }
    }
}

/// Whether a run under `threshold` would pass the case, of whatever kind it is.
pub(super) fn passes_under((case, result): Scored<'_>, threshold: f32) -> bool {
    match result.best.as_ref().is_some_and(|best| best.score >= threshold) {
        true => passes_on_firing(case, result),
        false => passes_in_silence(case, result),
    }
}

pub(super) fn passes_in_silence(case: &CaseRecord, result: &CaseResult) -> bool {
    case.expected().is_empty() && result.outcome != Outcome::Error
}

/// Whether the case passes when the best candidate fires.
pub(super) fn passes_on_firing(case: &CaseRecord, result: &CaseResult) -> bool {
    let Some(best) = result.best.as_ref().filter(|_| result.fired.is_empty()) else {
        return result.outcome.passed();
    };
    !case.not_skills.contains(&best.skill)
        && match case.kind {
            CaseKind::Null => false,
            CaseKind::NotSkills => true,
            // The rank also knows the skills that may stand in for the expected one.
            _ => result.rank == Some(1) || case.expected() == std::slice::from_ref(&best.skill),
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
