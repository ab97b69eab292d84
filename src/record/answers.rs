//! What a real agent or model answered, from the decisions file.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{CaseResult, Outcome};
use crate::router::Ending;
use crate::runtime::Entry;

/// Every figure covers the fresh answers alone.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Answers {
    pub router: String,
    pub agent_versions: Vec<String>,
    pub models: Vec<String>,
    pub fresh: usize,
    /// An edit may have changed these.
    pub stale: usize,
    pub unasked: usize,
    pub passed: usize,
    /// Fresh, and left out of the accuracy.
    pub unjudged: usize,
    /// `None` while any is stale, since the others would flatter: an edit stales just the answers that it may break.
    pub accuracy: Option<f64>,
    pub accuracy_interval: Option<[f64; 2]>,
    /// The lowest recall first.
    pub skills: Vec<SkillAnswers>,
    pub agreement: Vec<Agreement>,
    /// When this run asked any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked: Option<Asked>,
    /// The ids of the cases whose answers are stale.
    pub stale_cases: Vec<String>,
    /// A key for each of those answers, which is another once it has been asked again.
    #[serde(skip)]
    pub stale_keys: Vec<String>,
    /// For each of the record's cases, the last known answer. Older records have none.
    pub outcomes: Vec<Option<StoredAnswer>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StoredAnswer {
    pub outcome: Outcome,
    pub fired: Vec<Arc<str>>,
    pub is_fresh: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    /// It was asked more than once, and failed each time.
    #[serde(skip)]
    pub always_fails: bool,
}

impl StoredAnswer {
    /// A fresh one.
    pub(crate) fn of(CaseResult { outcome, fired, ending, .. }: &CaseResult) -> Self {
        Self { outcome: *outcome, fired: fired.clone(), is_fresh: true, ending: *ending, always_fails: false }
    }
}

/// The cases that expect one skill.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SkillAnswers {
    pub skill: Arc<str>,
    pub cases: usize,
    pub fired: usize,
    pub recall_interval: Option<[f64; 2]>,
    /// The agent loaded no skill.
    pub nothing: usize,
    /// What it loaded instead and how often, the most frequent first.
    pub instead: Vec<(Arc<str>, usize)>,
    pub description: Reach,
}

/// How much of a description reaches the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reach {
    Whole,
    Cut,
    NameOnly,
    NotListed,
}

impl Reach {
    pub(crate) fn of(entry: &Entry<'_>) -> Self {
        match (entry.description.is_empty(), entry.shortened) {
            (true, _) => Self::NameOnly,
            (false, true) => Self::Cut,
            (false, false) => Self::Whole,
        }
    }
}

/// On how many cases an offline router fired just what the agent did.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Agreement {
    pub router: Arc<str>,
    pub same: usize,
    pub cases: usize,
}

/// Numbers of cases.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Asked {
    /// Stale or new.
    pub due: usize,
    /// Fresh, and asked all the same.
    pub audited: usize,
    pub audit_disagreed: usize,
    /// Asked again because their outcome flipped.
    pub flipped: usize,
}
