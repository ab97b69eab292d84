//! One file an agent, with all that is particular to it. To add one, name it twice below.

mod agentskills;
mod claude_code;
mod codex;
mod hermes;
mod openclaw;
mod pi;
mod typeclaw;

use super::discover::{Search, Usual};
use super::drive::Driver;
use super::hook::Hookup;
use super::listing::{Cap, Entry, Fixed, Listing};
use super::reading::Reading;
use super::transcript::Format;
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
#[derive(Clone, Default)]
pub(crate) struct Profile {
    pub name: &'static str,
    /// The release or commit that the profile was checked against.
    pub describes: &'static str,
    /// Its reader of frontmatter is modelled, so that what it accepts is not malformed.
    pub has_own_reader: bool,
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
    /// A skill of tier B stays in its listing, by name.
    pub names_tier_b: bool,
    /// The tool with which its model loads a skill by name. Without one, the model reads the file.
    pub skill_tool: Option<&'static str>,
    /// Its settings cannot change how a plugin's skill is listed.
    pub plugins_are_fixed: bool,
    /// The later overrides the earlier.
    pub settings_files: &'static [&'static str],
    /// The settings that count only in the home folder's file.
    pub home_keys: &'static [&'static str],
    /// The setting that a tier plan's patch replaces, if it shapes the listing.
    pub patched_key: Option<&'static str>,
    /// The setting that names more folders.
    pub folders_key: Option<&'static str>,
    /// The settings that are limits. One that is no number must not pass for the default.
    pub number_keys: &'static [&'static str],
    /// The setting for how many skills it loads from one folder, and its default.
    pub load_limit: Option<(&'static str, usize)>,
}

impl Profile {
    /// Its name in a sentence: `describes`, less the version.
    pub(crate) fn title(&self) -> &'static str {
        let release = self.describes.split(" at ").next().unwrap_or_default();
        release.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').trim_end()
    }
}

/// How an agent finds, hides and lists skills.
pub(super) trait Agent: Sync {
    fn profile(&self) -> Profile;

    fn search(&self) -> &'static dyn Search {
        &Usual
    }

    /// How to run its program, if routeval can. Its name is then in `drive::DRIVEN`.
    fn driver(&self) -> Option<&'static dyn Driver> {
        None
    }

    /// How it writes its conversations down, if routeval can read them.
    fn transcripts(&self) -> Option<&'static dyn Format> {
        None
    }

    /// How it takes a prompt hook, if routeval has one for it.
    fn hookup(&self) -> Option<Hookup> {
        None
    }

    /// The listing of `entries`: their order, descriptions and text, within the budget unless uncapped.
    fn list<'a>(&self, runtime: &Runtime<'_>, entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a>;

    /// Where it lists each of the layout's roots, if it works on a copy of that one.
    fn copied_roots(&self, _: &crate::catalog::Layout) -> Vec<Option<String>> {
        Vec::new()
    }

    fn read<'a>(&self, skill: &'a Skill) -> Reading<'a> {
        Reading::as_loaded(skill)
    }

    /// How its listing writes a name or a description.
    fn escape(&self, text: &str) -> String {
        text.to_owned()
    }

    /// What else in the skill's own files keeps it out of the listing, as its author meant.
    fn obstacle(&self, _: &Runtime<'_>, _: &Catalog, _: &Skill) -> Option<String> {
        None
    }

    /// Whether a file beside the skill's, which only this agent reads, hides it from the model.
    fn is_hidden_by_a_file(&self, _: &Skill) -> bool {
        false
    }

    /// Whether its settings leave the entry only its name.
    fn is_name_only(&self, _: &Runtime<'_>, _: &Entry<'_>) -> bool {
        false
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
