//! What `check` adds to a record: the library as each of its agents has it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Check {
    pub agents: Vec<AgentView>,
    /// Where the first agent loads none of the skills, what it would list once they are installed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_installed: Option<AgentView>,
    /// The text that the cases were routed on, in words.
    pub routed_on: String,
    /// The gated router only stands in for the agent's model.
    pub is_proxy: bool,
    /// The closest first.
    pub look_alikes: Vec<LookAlike>,
    /// By agent: how many skills it would drop, of those that it does not load today.
    #[serde(skip_serializing_if = "std::collections::BTreeMap::is_empty")]
    pub would_drop: std::collections::BTreeMap<String, usize>,
    /// For each of those agents, the first such file and the cause.
    #[serde(default, skip_serializing_if = "std::collections::BTreeMap::is_empty")]
    pub first_dropped: std::collections::BTreeMap<String, String>,
    /// What says that the tools of the repository's MCP servers are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncounted: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct AgentView {
    pub name: String,
    /// The release that routeval was checked against.
    pub describes: String,
    /// What shows that the library is for this agent; null when that is only assumed.
    pub because: Option<String>,
    pub skills: usize,
    pub listed: usize,
    /// The skills that are not in its manifest, whether or not it finds them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<Arc<str>>,
    pub without_description: usize,
    pub shortened: usize,
    pub tokens_per_turn: usize,
    pub budget: Option<Budget>,
    pub notice: Option<String>,
    /// What explains the figures, such as plugins with a budget each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Budget {
    /// What the listing would take with nothing left out, the agent's own skills included.
    pub needed: usize,
    pub limit: usize,
    pub unit: String,
}

/// The listing of subagents, with every plugin installed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Subagents {
    pub agent: String,
    pub found: usize,
    pub tokens_per_turn: usize,
    /// The costliest first.
    pub listed: Vec<SubagentCost>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SubagentCost {
    pub name: String,
    pub tokens: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct LookAlike {
    pub skills: [Arc<str>; 2],
    pub similarity: f32,
    pub shared: Vec<String>,
}
