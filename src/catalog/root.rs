//! One folder to search for skills, and what it is to the agent.

use std::path::PathBuf;
use std::sync::Arc;

use super::reach::Reach;

/// A folder to search for skills.
#[derive(Debug, Clone, Default)]
pub(crate) struct Root {
    pub folder: PathBuf,
    /// What a cost report calls the skills found here.
    pub label: String,
    pub role: Role,
    /// The named agent's rules. Without any, a skill is any `SKILL.md` under a few group folders.
    pub reach: Option<Reach>,
    pub plugin: Option<Arc<str>>,
    /// The part of a monorepo that it belongs to, as a path from the top.
    pub package: Option<Arc<str>>,
    /// Each Markdown file is a command. `folder` may then be one file.
    pub holds_commands: bool,
    /// The same for subagents.
    pub holds_subagents: bool,
}

/// What a folder is to the agent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Role {
    /// Skills may be copied from it, so its layout is no fault.
    #[default]
    Source,
    /// The agent reads it as it lies.
    Read,
    /// The agent reads it once work reaches its package.
    Package,
    /// The agent does not read it, so its skills are switched off.
    Unread,
    /// It belongs to a plugin that the user installed: its skills compete, and are not under test.
    Rival,
}

impl Root {
    pub(crate) fn new(folder: impl Into<PathBuf>, label: &str) -> Self {
        Self { folder: folder.into(), label: label.to_owned(), ..Self::default() }
    }

    pub(crate) fn is_in_home(&self) -> bool {
        self.label.starts_with("~/")
    }

    /// Whether files about the whole library may be kept here.
    pub(super) fn is_shared(&self) -> bool {
        self.plugin.is_none() && self.package.is_none() && !self.holds_commands && !self.holds_subagents
    }
}
