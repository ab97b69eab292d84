//! What the command line says, apart from each command's own options.

use std::path::PathBuf;

use crate::privacy::{Mode, Reveal};
use crate::service::Consent;

#[derive(Debug, Clone, Default)]
pub(crate) struct Flags {
    pub config_file: Option<PathBuf>,
    pub fixtures: Vec<PathBuf>,
    pub examples: Vec<PathBuf>,
    pub privacy: Option<Mode>,
    pub denylist: Vec<PathBuf>,
    pub runtime: Option<String>,
    pub user: bool,
    /// The agent's folder in the home folder, whose settings then count without `user`.
    pub agent_home: Option<PathBuf>,
    pub plugins: Vec<String>,
    /// The first is gated.
    pub routers: Vec<String>,
    pub consent: Option<Consent>,
    /// The skill that another tool's file is about.
    pub skill: Option<String>,
    pub reveal: Reveal,
    /// Route on the text that survives the agent's budget, also behind a resolver or with no agent known.
    pub as_seen: bool,
    pub no_baseline: bool,
    /// Ask an agent or a model about every case, whatever is stored.
    pub fresh: bool,
}

impl Flags {
    /// Whether they choose some of the cases, so that others may exist.
    pub(crate) fn select_cases(&self) -> bool {
        !self.fixtures.is_empty() || !self.plugins.is_empty()
    }
}
