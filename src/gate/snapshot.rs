//! What the harm rule needs to know of a library. A baseline stores it, and holds no score.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default)]
pub(crate) struct Snapshot {
    pub facts: Facts,
    /// By id.
    pub skills: BTreeMap<String, SkillState>,
}

/// What holds for the library as a whole.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Facts {
    /// The release of routeval that took the snapshot.
    pub release: String,
    /// The settings that decide a verdict, by their keys in routeval.toml.
    pub settings: BTreeMap<String, String>,
    /// What a turn costs under each agent.
    pub listing_tokens: BTreeMap<String, usize>,
    /// A key for each error of `check`, with no position and no text of a case.
    pub errors: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SkillState {
    pub skill: String,
    /// From the library's top folder.
    pub file: String,
    /// With its `when_to_use`.
    pub description: String,
    /// What the model reads instead, where that is known and differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown: Option<String>,
    /// By agent. A resolver counts as one.
    pub listed: BTreeMap<String, Presence>,
}

impl SkillState {
    pub(crate) fn text(&self) -> &str {
        self.shown.as_deref().unwrap_or(&self.description)
    }

    pub(crate) fn is_listed(&self) -> bool {
        self.listed.values().any(|presence| presence.rank() > 0)
    }
}

/// How a skill stands in an agent's listing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Presence {
    Described,
    NameOnly,
    /// The budget left it only its name.
    Squeezed,
    /// The budget left it out.
    Dropped,
    Absent,
}

impl Presence {
    /// How much of the skill the model sees.
    pub(crate) fn rank(self) -> u8 {
        match self {
            Self::Described => 2,
            Self::NameOnly | Self::Squeezed => 1,
            Self::Dropped | Self::Absent => 0,
        }
    }

    pub(crate) fn is_by_budget(self) -> bool {
        matches!(self, Self::Squeezed | Self::Dropped)
    }
}
