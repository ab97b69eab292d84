//! What changed for the agent since a baseline or a revision, by the harm rule.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Changes {
    /// The baseline's file, or the revision.
    pub since: String,
    /// A baseline was accepted since the revision, so the cases are compared with that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_newer_baseline: bool,
    pub added: Vec<String>,
    pub edited: Vec<String>,
    pub deleted: Vec<String>,
    /// Each old id with its new one.
    pub renamed: Vec<[String; 2]>,
    /// What a turn cost under each agent.
    pub tokens_before: BTreeMap<String, usize>,
    /// An error fails the gate, and a note is below the bar. All are among the record's diagnostics too.
    pub harms: Vec<Harm>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Harm {
    #[serde(flatten)]
    pub diagnostic: Diagnostic,
    /// The skill that is harmed, or the setting's key.
    pub skill: String,
    /// All that are harmed, where one cause harms several.
    #[serde(default)]
    pub skills: Vec<String>,
    pub rival: Option<String>,
    /// Up to three that show it: cases, or else sentences of the old description.
    pub requests: Vec<String>,
    /// None of `requests` is a case.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub quotes_description: bool,
    /// The finding that its message quotes as the cause.
    #[serde(skip)]
    pub cause: Option<Diagnostic>,
}
