//! Skills that no request can reach, such as those that lie beside a repository's plugins and in none of them.

use super::root::Role;
use super::{Catalog, Skill};
use crate::file;

/// What keeps such a skill from the agent, and what to do about it.
pub(crate) struct Unloaded {
    pub cause: String,
    pub remedy: String,
    /// The PATH under which the skill is judged, as a word of a command.
    pub path: String,
}

impl Catalog {
    pub(crate) fn unloaded(&self, skill: &Skill) -> Option<Unloaded> {
        let root = self.layout.roots.get(skill.root)?;
        if root.role != Role::Unread || root.plugin.is_some() || skill.is_reachable() {
            return None;
        }
        let (folder, path) = (file::display(&skill.folder()), file::shell_word(&root.folder));
        let cause = format!("The agent does not load {folder}, because no plugin has it.");
        let remedy = format!("Pass `{path}` as PATH, or add the skill to a plugin's `skills`.");
        Some(Unloaded { cause, remedy, path })
    }

    /// Why no wording can lead to `skill`, and what to do about it.
    pub(crate) fn out_of_reach(&self, skill: &Skill) -> Option<(String, String)> {
        const MANUAL_KEY: &str = "disable-model-invocation";
        if let Some(unloaded) = self.unloaded(skill) {
            return Some((unloaded.cause, unloaded.remedy));
        }
        let remedy = match skill.frontmatter.text_of(MANUAL_KEY) {
            Some("true") => {
                format!("Remove `{MANUAL_KEY}` ({}), or expect another skill.", skill.source_of(MANUAL_KEY))
            }
            _ => "Undo what hides it, or expect another skill. The cause is in `routeval list --all`, or under \
                  [runtime.tiers] in routeval.toml."
                .to_owned(),
        };
        (!skill.is_reachable()).then(|| {
            (format!("{} is hidden from the model, so no request can reach it.", skill.name), remedy)
        })
    }
}
