//! One case in a record, and what each router made of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::catalog::Field;
use crate::fixture::Origin;
use crate::router::Ending;
use crate::text::Turn;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Outcome {
    Pass,
    Missed,
    Misrouted,
    Ambiguous,
    FalsePositive,
    Error,
    /// An agent began a case of several skills rightly, and its turn was ended before it could load the rest.
    Unjudged,
}

impl Outcome {
    /// Whether nothing went wrong. A figure first leaves out the outcomes that are not [judged](Self::is_judged).
    pub(crate) fn passed(self) -> bool {
        matches!(self, Self::Pass | Self::Unjudged)
    }

    pub(crate) fn is_judged(self) -> bool {
        self != Self::Unjudged
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum CaseKind {
    /// The intent contains a trigger or the name of an expected skill.
    Echo,
    /// A skill is expected, in other words.
    #[default]
    Paraphrase,
    /// No skill may fire.
    Null,
    /// The case only forbids skills.
    NotSkills,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct CaseRecord {
    pub id: String,
    pub file: Arc<str>,
    pub line: u32,
    pub intent: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub before: Vec<Turn>,
    #[serde(default)]
    pub kind: CaseKind,
    #[serde(default, skip_serializing_if = "Origin::is_written")]
    pub origin: Origin,
    /// Null also when the case expects several skills, or only forbids some.
    pub expected_skill: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expected_skills: Vec<Arc<str>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expected_chain: Vec<Arc<str>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ambiguous_with: Vec<Arc<str>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_skills: Vec<Arc<str>>,
    /// Its failure under the gated router is among the reasons that the gate failed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub blocking: bool,
    pub results: Results,
    /// The skill whose folder holds it, if it expects another or none.
    #[serde(skip)]
    pub beside: Option<Arc<str>>,
}

impl CaseRecord {
    /// The expected skill, if there is just one, even in a list.
    pub(crate) fn expected_alone(&self) -> Option<&Arc<str>> {
        self.expected().first().filter(|_| self.expected().len() == 1)
    }

    /// The expected skills, however the case gives them.
    pub(crate) fn expected(&self) -> &[Arc<str>] {
        match &self.expected_skill {
            Some(skill) => std::slice::from_ref(skill),
            None if self.expected_chain.is_empty() => &self.expected_skills,
            None => &self.expected_chain,
        }
    }

    /// The expectation in words: `a`, `a + b`, `a > b`, `no skill` or `not a`.
    pub(crate) fn expectation(&self) -> String {
        match self.kind {
            CaseKind::Null => NO_SKILL.to_owned(),
            CaseKind::NotSkills => format!("not {}", self.not_skills.join(" or ")),
            _ => self.expected().join(if self.expected_chain.is_empty() { " + " } else { " > " }),
        }
    }

    /// The skills that fired though they should not.
    pub(crate) fn intruders<'a>(&'a self, result: &'a CaseResult) -> impl Iterator<Item = &'a Arc<str>> {
        self.intruders_among(&result.fired)
    }

    pub(crate) fn intruders_among<'a>(&'a self, fired: &'a [Arc<str>]) -> impl Iterator<Item = &'a Arc<str>> {
        fired.iter().filter(|skill| match self.kind {
            CaseKind::NotSkills => self.not_skills.contains(skill),
            _ => !self.expected().contains(skill),
        })
    }
}

/// The [`CaseRecord::expectation`] of a null case.
pub(crate) const NO_SKILL: &str = "no skill";

/// The skills that a [`CaseRecord::expectation`] names, or "no skill".
pub(crate) fn skills_in_expectation(expectation: &str) -> impl Iterator<Item = &str> {
    let names = expectation.strip_prefix("not ").unwrap_or(expectation);
    names.split(" or ").flat_map(|part| part.split(" + ")).flat_map(|part| part.split(" > "))
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct CaseResult {
    pub outcome: Outcome,
    /// Without the neutral skills.
    pub fired: Vec<Arc<str>>,
    /// The best five, before neutrals are dropped.
    pub ranking: Vec<Ranked>,
    /// The place of the one expected skill among the best five that are not neutral.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rank: Option<u8>,
    /// The best candidate that is not neutral, whether or not it cleared the bar.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub best: Option<Ranked>,
    /// On a failure: what drew the request to the wrong skills, or to the best candidate of a miss.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub why: Vec<Reason>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Repeated attempts disagreed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub flaky: bool,
    /// How an agent's turn ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
}

impl CaseResult {
    /// With no ranking and no reasons.
    pub(crate) fn of(outcome: Outcome, fired: Vec<Arc<str>>) -> Self {
        let (ranking, why) = Default::default();
        Self { outcome, fired, ranking, rank: None, best: None, why, error: None, flaky: false, ending: None }
    }
}

/// A case that a router did not pass.
#[derive(Debug, Clone, Copy)]
pub struct Failure<'a> {
    pub(super) case: &'a CaseRecord,
    pub(super) result: &'a CaseResult,
}

impl<'a> Failure<'a> {
    /// The request, with any real name masked.
    pub fn intent(&self) -> &'a str {
        &self.case.intent
    }

    /// The skills that should have fired; none for a case that expects no skill or only forbids some.
    pub fn expected(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.case.expected().iter().map(|skill| &**skill)
    }

    /// The skills that did fire.
    pub fn fired(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.result.fired.iter().map(|skill| &**skill)
    }

    /// Where the case is written.
    pub fn source(&self) -> crate::diagnostic::Source {
        crate::diagnostic::Source::new(Arc::clone(&self.case.file)).at(self.case.line, 1)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Ranked {
    pub skill: Arc<str>,
    pub score: f32,
}

/// A phrase or some words of a skill that counted, and where they are written.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Reason {
    pub skill: Arc<str>,
    pub text: String,
    pub field: Field,
    pub file: Arc<str>,
    pub line: u32,
    /// The other skill whose field and file these are, since it sends such requests to `skill`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redirect_from: Option<Arc<str>>,
}

/// Results by router name: a JSON object in the routers' order.
#[derive(Debug, Clone, Default)]
pub(crate) struct Results(pub Vec<(Arc<str>, CaseResult)>);

impl Results {
    pub(crate) fn get(&self, router: &str) -> Option<&CaseResult> {
        self.0.iter().find(|(name, _)| &**name == router).map(|(_, result)| result)
    }
}

impl Serialize for Results {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, result)| (name, result)))
    }
}

impl<'de> Deserialize<'de> for Results {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(BTreeMap::deserialize(deserializer)?.into_iter().collect()))
    }
}
