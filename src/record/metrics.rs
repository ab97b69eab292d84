//! A router's figures. A ratio with no cases is `None`, never 0 or 1.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::fixture::Origin;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Metrics {
    pub cases: usize,
    pub passed: usize,
    pub accuracy: Option<f64>,
    /// The 95% Wilson interval.
    pub accuracy_interval: Option<[f64; 2]>,
    pub echo: Tally,
    pub paraphrase: Tally,
    pub null: Tally,
    pub not_skills: Tally,
    /// Empty when no case is mined or generated.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub by_origin: BTreeMap<Origin, Tally>,
    /// Over null cases and those that only forbid skills.
    pub false_positive_rate: Option<f64>,
    /// The cases with one expected skill, which hit@k, MRR and nDCG cover.
    pub ranked_cases: usize,
    pub hit_at_1: Option<f64>,
    pub hit_at_3: Option<f64>,
    pub hit_at_5: Option<f64>,
    /// A rank below the fifth counts as 0.
    pub mrr: Option<f64>,
    pub ndcg_at_5: Option<f64>,
    pub outcomes: OutcomeCounts,
    pub flaky: usize,
    pub multi_skill: MultiSkill,
    /// The skills that a case expects or that fired wrongly, by name.
    pub per_skill: Vec<SkillMetrics>,
    /// Most frequent first.
    pub confusions: Vec<Confusion>,
    /// Most cases first.
    pub thieves: Vec<WrongSkill>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tally {
    pub cases: usize,
    pub passed: usize,
    pub accuracy: Option<f64>,
}

/// What the hook offers on some cases. Each case counts once, however much its skill is used.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Offers {
    /// Of the cases that expect skills, those with all of them on offer.
    pub on_offer: Rate,
    /// Of the null cases, those that get an offer.
    pub everyday: Rate,
    /// The skills in all offers, over the offers.
    pub skills_per_offer: Rate,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rate {
    pub count: usize,
    pub of: usize,
    pub rate: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct OutcomeCounts {
    pub pass: usize,
    pub missed: usize,
    pub misrouted: usize,
    pub ambiguous: usize,
    pub false_positive: usize,
    pub error: usize,
}

/// Over the cases with `expected_skills` or `expected_chain`.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct MultiSkill {
    pub cases: usize,
    pub exact_match: Option<f64>,
    /// The mean over cases.
    pub set_f1: Option<f64>,
    /// Of the pairs of steps in a chain, the share that both fired and in order; the mean over chains.
    pub order: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct SkillMetrics {
    pub skill: Arc<str>,
    /// The cases that expect it.
    pub cases: usize,
    /// Those of them on which it fired.
    pub correct: usize,
    /// The cases on which it fired and should not have.
    pub stolen: usize,
    pub precision: Option<f64>,
    pub recall: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Confusion {
    pub expected: Arc<str>,
    pub fired: Arc<str>,
    pub cases: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct WrongSkill {
    pub skill: Arc<str>,
    pub cases: usize,
}
