//! Subagents stand last in a catalog, so that a skill has the same id with them and without.

use std::path::Path;
use std::sync::Arc;

use super::skill::SUBAGENT_PREFIX;
use super::{Catalog, Kind, Root, Skill};
use crate::Error;

impl Catalog {
    pub(crate) fn without_subagents(&self) -> &[Skill] {
        &self.skills[..self.skills.partition_point(|skill| !skill.is_subagent())]
    }

    pub(crate) fn subagents(&self) -> &[Skill] {
        &self.skills[self.without_subagents().len()..]
    }

    /// The library as it would be with no subagent.
    pub(crate) fn skills_alone(&self) -> Self {
        Self {
            shadowed: self.shadowed.iter().filter(|skill| !skill.is_subagent()).cloned().collect(),
            obstacles: self.obstacles.clone(),
            ..self.with_skills(self.without_subagents().to_vec())
        }
    }

    /// For a command that leaves subagents out.
    pub(crate) fn require_skills(&self) -> Result<(), Error> {
        if self.without_subagents().is_empty() && !self.subagents().is_empty() {
            let problem = "this library has only subagents, and this command is for skills";
            return Err(Error::usage(problem, "`routeval check`, `run` and `cost` work on subagents."));
        }
        Ok(())
    }

    /// Whether `label` is written as a subagent's, loaded or not. A plugin named `agent` keeps its skills' ids.
    pub(crate) fn means_subagent(&self, label: &str) -> bool {
        label.starts_with(SUBAGENT_PREFIX)
            && self.with_id(label).is_none_or(|id| self.skill(id).is_subagent())
    }

    /// Takes in the subagents that another search of the library found, and the cases beside them.
    pub(crate) fn add_subagents_of(&mut self, other: &Self) {
        self.take_in(other, other.subagents().iter().collect(), |root| root.holds_subagents);
    }
}

/// `file`, which the agent finds at `path` under `root`, as a subagent. Outside a plugin, a file with neither key is a document.
pub(super) fn of(mut file: Skill, path: &Path, root: &Root) -> Option<Skill> {
    if root.plugin.is_none() && file.alias.is_none() && file.description.is_empty() {
        return None;
    }
    let name = file.alias.take().unwrap_or_else(|| crate::file::name(&file.path.with_extension("")));
    let mut parts = Vec::new();
    if let Some(plugin) = &root.plugin {
        let groups = path.parent().and_then(|folder| folder.strip_prefix(&root.folder).ok());
        parts.push(plugin.to_string());
        parts.extend(groups.into_iter().flatten().map(|group| group.to_string_lossy().into_owned()));
    }
    parts.push(name);
    // No listing shows its triggers, and `when_to_use` only stands in for a plugin's missing description.
    let when_to_use = std::mem::take(&mut file.when_to_use);
    if root.plugin.is_some() && file.description.is_empty() {
        file.description = when_to_use;
    }
    Some(Skill {
        name: Arc::from(format!("{SUBAGENT_PREFIX}{}", parts.join(":"))),
        plugin: root.plugin.clone(),
        kind: Kind::Subagent,
        triggers: Vec::new(),
        ..file
    })
}
