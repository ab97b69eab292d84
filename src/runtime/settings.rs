//! The `[runtime]` table of the configuration.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::yaml::Node;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub name: Option<String>,
    /// The agent that the repository was found to be for. It counts only while `name` is the same.
    #[serde(skip)]
    pub detected: Option<String>,
    /// The agents that `--router` runs, which is to name them.
    #[serde(skip)]
    pub driven: Vec<String>,
    /// `--user`: also look in the home folder.
    #[serde(skip)]
    pub user: bool,
    /// For the hook, which serves one user: the agent's folder with their settings.
    #[serde(skip)]
    pub agent_home: Option<PathBuf>,
    /// `--plugin`: of the repository's plugins, only these are installed.
    #[serde(skip)]
    pub plugins: Vec<String>,
    /// The runtime's own settings file, instead of the ones it would find.
    pub config: Option<PathBuf>,
    /// More skills folders, such as plugins'. They lose every name clash.
    pub extra_dirs: Vec<PathBuf>,
    /// What stands before `NAME/SKILL.md` in a listing.
    pub path_prefix: Option<String>,
    /// The system that skills are gated on.
    pub os: Option<Os>,
    /// The OpenClaw agent whose allowlist applies.
    pub agent: Option<String>,
    /// In tokens. Some budgets follow it.
    pub context_window: Option<NonZeroUsize>,
    pub budget: Budget,
    pub tiers: Tiers,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Os {
    Linux,
    #[serde(alias = "darwin")]
    Macos,
    #[serde(alias = "win32")]
    Windows,
}

/// Limits that replace the runtime's own.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Budget {
    pub max_chars: Option<usize>,
    pub max_tokens: Option<usize>,
    pub max_skills: Option<usize>,
    pub max_description_chars: Option<usize>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Tiers {
    /// When given, `a`, `b` and `c` say nothing of any other agent.
    pub runtime: Option<String>,
    /// When given, only these are listed.
    #[serde(alias = "A")]
    pub a: Option<Vec<String>>,
    /// Not listed.
    #[serde(alias = "B")]
    pub b: Vec<String>,
    /// Neither listed nor in the resolver.
    #[serde(alias = "C")]
    pub c: Vec<String>,
    /// A tier plan keeps these listed.
    pub pinned: Vec<String>,
}

impl Settings {
    pub(crate) fn for_agent(&self, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..self.clone() }
    }

    /// The same for an agent that the user did not name, and that is credited only with what it loads in place.
    pub(crate) fn for_detected(&self, name: &str) -> Self {
        Self {
            detected: Some(name.to_owned()).filter(|name| !self.driven.contains(name)),
            ..self.for_agent(name)
        }
    }

    pub(super) fn is_detected(&self) -> bool {
        self.detected.is_some() && self.detected == self.name
    }

    /// Whether a frontmatter's list of systems, if it has one, holds the system that skills are gated on.
    pub(super) fn allows_os(&self, systems: Option<&Node>) -> bool {
        let names: &[&str] = match (self.os, self.user.then_some(std::env::consts::OS)) {
            (Some(Os::Macos), _) | (None, Some("macos")) => &["macos", "darwin"],
            (Some(Os::Windows), _) | (None, Some("windows")) => &["windows", "win32"],
            _ => &["linux"],
        };
        let mut systems = systems.into_iter().flat_map(Node::items).filter_map(Node::text).peekable();
        systems.peek().is_none() || systems.any(|system| names.contains(&&*system.to_lowercase()))
    }

    pub(crate) fn resolve_paths(&mut self, config_folder: &Path) {
        for relative in self.config.iter_mut().chain(&mut self.extra_dirs) {
            *relative = config_folder.join(&relative);
        }
    }
}
