//! One file an agent, with all that is particular to it. To add one, name it twice below.

mod agentskills;
mod claude_code;
mod codex;
mod hermes;
mod openclaw;
mod pi;
mod typeclaw;

use super::discover::{Search, Usual};
use super::listing::{Cap, Entry, Fixed, Listing};
use super::{Runtime, SettingsPatch};
use crate::catalog::{Catalog, Skill, Tier};
use crate::diagnostic::Diagnostic;

/// The first serves when none is named.
pub(super) const AGENTS: &[&dyn Agent] = &[
    &openclaw::OpenClaw,
    &claude_code::ClaudeCode,
    &codex::Codex,
    &pi::Pi,
    &typeclaw::TypeClaw,
    &hermes::Hermes,
    &agentskills::AgentSkills,
];

/// An agent's plain facts. In a path, `~/` marks the home folder and `*` stands for each folder there.
#[derive(Default)]
pub(crate) struct Profile {
    pub name: &'static str,
    /// The release or commit that the profile describes.
    pub describes: &'static str,
    /// Its layout comes from transcripts rather than from its maker's source.
    pub is_estimate: bool,
    /// What to say beside a count of tokens.
    pub token_caveat: Option<&'static str>,
    /// Where a listing says that the project and the home folder are, if not `/workspace` and `/home/user`.
    pub workspace: Option<&'static str>,
    pub home: Option<&'static str>,
    /// Where a listing says that a skill is, when its folder is none of `folders`.
    pub usual_folder: &'static str,
    /// On a name clash the earlier wins, unless it `lists_namesakes`.
    pub folders: &'static [&'static str],
    /// Files and folders that show a repository to be meant for this agent.
    pub marks: &'static [&'static str],
    pub lists_namesakes: bool,
    /// A cost report names the source of the skills even when there is only one.
    pub shows_sources: bool,
    /// It sends its listing even with no skill in it.
    pub lists_when_empty: bool,
    /// The later overrides the earlier.
    pub settings_files: &'static [&'static str],
    /// The setting that names more folders.
    pub folders_key: Option<&'static str>,
    /// The settings that are limits. One that is no number must not pass for the default.
    pub number_keys: &'static [&'static str],
    /// The setting for how many skills it loads from one folder, and its default.
    pub load_limit: Option<(&'static str, usize)>,
}

/// How an agent finds, hides and lists skills.
pub(super) trait Agent: Sync {
    fn profile(&self) -> Profile;

    fn search(&self) -> &'static dyn Search {
        &Usual
    }

    /// The listing of `entries`: their order, descriptions and text, within the budget unless uncapped.
    fn list<'a>(&self, runtime: &Runtime<'_>, entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a>;

    /// What in the skill's own files keeps it out of the listing, whatever the settings say.
    fn obstacle(&self, runtime: &Runtime<'_>, catalog: &Catalog, skill: &Skill) -> Option<String>;

    fn listed_name<'a>(&self, skill: &'a Skill) -> &'a str {
        skill.alias.as_deref().unwrap_or(skill.name())
    }

    /// Removes the entries that the agent's settings switch off.
    fn keep_enabled(&self, _: &Runtime<'_>, _: &mut Vec<Entry<'_>>) {}

    /// The settings under which just the entries in tier A are listed.
    fn patch(&self, _: &Runtime<'_>, _: &Catalog, _: &[Entry<'_>]) -> Option<SettingsPatch> {
        None
    }

    /// Its own word for the folder with this label.
    fn source_name(&self, _label: &str) -> Option<&'static str> {
        None
    }

    /// Adds the warnings that hold for this agent alone.
    fn warn(&self, _: &Catalog, _: &mut Vec<Diagnostic>) {}
}
