//! What a run produced. Gates, comparisons and reports derive from this alone.

mod answers;
mod case;
mod check;
mod harm;
mod metrics;
mod skill;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use answers::{Agreement, Answers, Asked, Reach, SkillAnswers, StoredAnswer};
pub use case::Failure;
pub(crate) use case::{
    CaseKind, CaseRecord, CaseResult, NO_SKILL, Outcome, Ranked, Reason, Results, skills_in_expectation,
};
pub(crate) use check::{AgentView, Budget, Check, LookAlike, SubagentCost, Subagents};
pub(crate) use harm::{Changes, Harm};
pub(crate) use metrics::{
    Confusion, Metrics, MultiSkill, Offers, OutcomeCounts, Rate, SkillMetrics, Tally, WrongSkill,
};
pub(crate) use skill::{SkillListing, SkillRecord};

use crate::catalog::Kind;
use crate::diagnostic::Diagnostic;
use crate::{Error, file};

pub(crate) const VERSION: u32 = 1;

/// How many candidates a result keeps, and so how far down hit@k, MRR and nDCG look.
pub(crate) const RANKING_LENGTH: usize = 5;

/// The outcome of every case under every router. It serialises to what `run --format json` prints.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub(crate) version: u32,
    pub(crate) library: Library,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) check: Option<Check>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) answers: Vec<Answers>,
    pub(crate) routers: Vec<RouterRecord>,
    pub(crate) cases: Vec<CaseRecord>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) skills: Vec<SkillRecord>,
    pub(crate) cost: Cost,
    pub(crate) privacy: Privacy,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) baseline: Option<BaselineChanges>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) changes: Option<Changes>,
    /// With `--as-seen`: the cases that pass on the whole text and fail on what the model sees.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) lost_to_truncation: Option<Vec<ChangedCase>>,
    pub(crate) timing: Timing,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) gate: Gate,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Library {
    pub path: String,
    /// `tool` for a list of tools, and else absent.
    #[serde(skip_serializing_if = "is_of_skills")]
    pub kind: Kind,
    pub skills: usize,
    pub skills_with_triggers: usize,
    /// The always-on skills that the library has.
    pub always_on: Vec<Arc<str>>,
    /// The text that the cases were routed on, in words. Older records do not say.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub routed_on: String,
    /// The agent that the library is for, if it loads none of the skills.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_loaded_by: Option<String>,
}

fn is_of_skills(kind: &Kind) -> bool {
    !kind.is_tool()
}

/// The strategy that lists every tool with its description and input schema.
pub(crate) const IN_FULL: &str = "in-full";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct RouterRecord {
    pub name: Arc<str>,
    #[serde(default)]
    pub settings: serde_json::Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<serde_json::Value>,
    /// It only stands in for the agent's model, so its figures are not the agent's. Older records do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub is_proxy: Option<bool>,
    /// It is trained on cases and examples.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub learns: bool,
    #[serde(default)]
    pub metrics: Metrics,
}

/// What the library costs in the prompt.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Cost {
    pub runtime: String,
    pub tokenizer: String,
    /// Always false; released records have the field.
    pub estimate: bool,
    /// The one figure that gates and baselines follow.
    pub tokens_per_turn: usize,
    pub strategies: Vec<StrategyCost>,
    /// What a reader must know in order not to misread the figures.
    pub notes: Vec<String>,
    /// Only from a run that wrote a page, since it takes a fitted model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hook: Option<HookOption>,
    /// They are in none of the figures above.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagents: Option<Subagents>,
}

impl Cost {
    /// The strategy that the agent follows today. `tiered` is the manifest, until a turn reads a resolver.
    pub(crate) fn paid(&self) -> Option<&StrategyCost> {
        let manifest = self.strategies.first()?;
        let tiered = self.strategies.iter().find(|strategy| strategy.name == "tiered");
        tiered.filter(|tiered| tiered.tokens != manifest.tokens).or(Some(manifest))
    }
}

/// What a turn would cost with the prompt hook, within the agent's budget.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct HookOption {
    pub runtime: String,
    /// The one that makes the shortlist.
    pub router: String,
    /// The length of a conversation.
    pub turns: u16,
    /// How many cases were routed.
    pub cases: usize,
    /// The share of turns that have no case, for which a description stands in.
    pub assumed_share: f64,
    /// The share of turns that are taken to need a skill.
    pub skill_share: Option<f64>,
    pub offers: Offers,
    /// Today's way first.
    pub ways: Vec<Way>,
}

/// A strategy's tokens, and the share of requests for which it describes the needed skill, or only names it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Way {
    pub name: String,
    /// Expected on a first turn.
    pub tokens: usize,
    pub mean_turn_tokens: usize,
    pub on_offer: Option<f64>,
    pub name_only: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StrategyCost {
    pub name: String,
    pub tokens: usize,
    pub chars: usize,
    pub skills_listed: usize,
    pub tokens_per_skill: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Privacy {
    /// Whether the fixtures were searched for real entities at all.
    pub checked: bool,
    pub findings: usize,
    /// The findings that the record holds in the clear, by kind.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub revealed: Vec<(String, String)>,
}

/// How the gated router's outcomes differ from the accepted ones.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct BaselineChanges {
    pub file: String,
    pub broken: Vec<ChangedCase>,
    pub fixed: Vec<ChangedCase>,
    pub new: Vec<ChangedCase>,
    pub removed: Vec<RemovedCase>,
    /// Cases that failed then and fail now.
    pub known_failures: usize,
    /// `None` when the baseline counted for another runtime or tokenizer.
    pub tokens_per_turn_before: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ChangedCase {
    /// Its place in the record's `cases`.
    pub case: usize,
    pub id: String,
    pub file: Arc<str>,
    pub line: u32,
    pub outcome: Outcome,
    /// The skills that fired though they should not.
    pub taken_by: Vec<Arc<str>>,
}

impl ChangedCase {
    pub(crate) fn new(index: usize, case: &CaseRecord, result: &CaseResult) -> Self {
        Self {
            case: index,
            id: case.id.clone(),
            file: Arc::clone(&case.file),
            line: case.line,
            outcome: result.outcome,
            taken_by: case.intruders(result).cloned().collect(),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RemovedCase {
    pub id: String,
    pub expected: String,
    pub outcome: Outcome,
}

/// The only part of a record that differs between two runs on the same files.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Timing {
    pub total_ms: f64,
    pub routers: BTreeMap<String, Latency>,
}

/// Time per request.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Latency {
    pub p50_ms: Option<f64>,
    pub p99_ms: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Gate {
    pub passed: bool,
    /// It passed only because there was no baseline or limit to hold a model's answers to.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub nothing_gated: bool,
    /// Why it failed.
    pub reasons: Vec<String>,
    /// What shows each of `reasons`, in their order. Older records do not say.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Evidence>,
    /// The gated router.
    pub router: String,
    /// Why that one.
    pub chosen_because: String,
    /// What had to hold.
    pub rules: Vec<String>,
    /// What else may explain or settle a failure.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub advice: Vec<String>,
}

impl Gate {
    pub(crate) fn fail(&mut self, evidence: Evidence, reason: String) {
        self.evidence.push(evidence);
        self.reasons.push(reason);
    }
}

/// The part of a record that shows why the gate failed. Cases are under the gated router.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Evidence {
    BrokenCases,
    NewFailures,
    Failures,
    FailedParaphrases,
    FalsePositives,
    LowRecall {
        floor: f64,
    },
    Tokens,
    RouterErrors {
        router: Arc<str>,
    },
    Diagnostics {
        code: String,
    },
    /// A limit has no case to measure, or a later release knows more kinds.
    #[serde(other)]
    None,
}

impl Record {
    /// The share of cases that `router` passed; `None` without such a router, or without cases.
    pub fn accuracy(&self, router: &str) -> Option<f64> {
        self.router(router)?.metrics.accuracy
    }

    /// What is wrong with the library or its cases, and each harm since the baseline or the revision.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The cases that `router` did not pass.
    pub fn failures<'a>(&'a self, router: &'a str) -> impl Iterator<Item = Failure<'a>> {
        let failing = self.results(router).filter(|(_, result)| !result.outcome.passed());
        failing.map(|(case, result)| Failure { case, result })
    }

    /// Whether the run passed its gate.
    pub fn passed(&self) -> bool {
        self.gate.passed
    }

    pub(crate) fn router(&self, name: &str) -> Option<&RouterRecord> {
        self.routers.iter().find(|router| &*router.name == name)
    }

    /// Each case with its result under `router`.
    pub(crate) fn results<'a>(
        &'a self,
        router: &'a str,
    ) -> impl Iterator<Item = (&'a CaseRecord, &'a CaseResult)> + Clone {
        self.cases.iter().filter_map(move |case| Some((case, case.results.get(router)?)))
    }

    /// The results that a figure may count.
    pub(crate) fn judged<'a>(
        &'a self,
        router: &'a str,
    ) -> impl Iterator<Item = (&'a CaseRecord, &'a CaseResult)> + Clone {
        self.results(router).filter(|(_, result)| result.outcome.is_judged())
    }

    pub(crate) fn without_cases(&self) -> Self {
        Self {
            version: self.version,
            library: self.library.clone(),
            check: self.check.clone(),
            answers: self.answers.clone(),
            routers: self.routers.clone(),
            cases: Vec::new(),
            skills: self.skills.clone(),
            cost: self.cost.clone(),
            privacy: self.privacy.clone(),
            baseline: self.baseline.clone(),
            changes: self.changes.clone(),
            lost_to_truncation: self.lost_to_truncation.clone(),
            timing: self.timing.clone(),
            diagnostics: self.diagnostics.clone(),
            gate: self.gate.clone(),
        }
    }

    /// Reads a record that `run --format json` printed.
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let text = file::read_text(path, 4 * file::DATA_LIMIT)?;
        let remedy = "Write one with `routeval run --format json > record.json`.";
        let invalid = |error: serde_json::Error| {
            let reason = match error.classify() {
                // Its message would quote the offending value, which may be an unmasked intent.
                serde_json::error::Category::Data if !error.to_string().starts_with("missing") => {
                    "a field has the wrong type".to_owned()
                }
                _ => error.to_string(),
            };
            let problem = format!("this is not a record of `routeval run`: {reason}");
            Error::invalid(path, error.line().max(1) as u32, problem, remedy)
        };
        let Header { version } = serde_json::from_str(&text).map_err(invalid)?;
        if version > VERSION {
            let problem =
                format!("this record has version {version}, and this routeval reads up to {VERSION}");
            return Err(Error::invalid(path, 1, problem, "Upgrade routeval."));
        }
        let mut record: Self = serde_json::from_str(&text).map_err(invalid)?;
        if record.check.is_some() && record.routers.is_empty() && record.cases.is_empty() {
            return Ok(record);
        }
        let is_whole =
            |case: &CaseRecord| record.routers.iter().all(|router| case.results.get(&router.name).is_some());
        let Some(first) = record.routers.first().filter(|_| record.cases.iter().all(is_whole)) else {
            let problem = "this record lacks its routers or some of their results";
            return Err(Error::invalid(path, 1, problem, remedy));
        };
        if record.router(&record.gate.router).is_none() {
            record.gate.router = first.name.to_string();
        }
        for case in &mut record.cases {
            case.results
                .0
                .sort_by_key(|(name, _)| record.routers.iter().position(|router| router.name == *name));
        }
        Ok(record)
    }
}
