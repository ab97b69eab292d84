//! A skill as its agents have it. Only a record that is saved or shown as a page holds these.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Reach;
use crate::catalog::{Kind, Tier};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SkillRecord {
    pub name: Arc<str>,
    pub file: Arc<str>,
    #[serde(default)]
    pub kind: Kind,
    pub tier: Tier,
    /// With its `when_to_use`.
    pub description: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub triggers: Vec<String>,
    /// Of its row; absent when no resolver shows its triggers to a model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolver_tokens: Option<usize>,
    /// Of the whole file, which the agent reads once it has chosen. Counted only for a page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body_tokens: Option<usize>,
    pub listings: Vec<SkillListing>,
}

/// A skill in one agent's listing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SkillListing {
    pub agent: String,
    pub reach: Reach,
    /// What the model reads, where that is not the whole description.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown: Option<String>,
    /// What it adds to every turn, before any budget.
    pub tokens: usize,
}
