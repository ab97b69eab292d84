//! One file an agent, with all that is particular to it. To add one, name it twice below.

mod agentskills;
mod claude_code;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod hermes;
mod openclaw;
mod opencode;
mod pi;
pub(crate) mod tools;
mod typeclaw;

use super::discover::{Search, Usual};
use super::drive::Driver;
use super::hook::hookup::Hookup;
use super::listing::{Cap, Entry, Fixed, Listing};
use super::profile::Profile;
use super::reading::Reading;
use super::transcript::format::Format;
use super::{Runtime, SettingsPatch};
use crate::catalog::{Catalog, Skill, Tier};
use crate::diagnostic::Diagnostic;

/// The first serves when none is named.
pub(super) const AGENTS: &[&dyn Agent] = &[
    &openclaw::OpenClaw,
    &claude_code::ClaudeCode,
    &codex::Codex,
    &pi::Pi,
    &copilot::Copilot,
    &opencode::Opencode,
    &gemini::Gemini,
    &cursor::Cursor,
    &typeclaw::TypeClaw,
    &hermes::Hermes,
    &agentskills::AgentSkills,
];

/// The one whose subagents routeval knows.
pub(super) const DELEGATING: &dyn Agent = &claude_code::ClaudeCode;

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

    /// Where it keeps sessions that routeval does not read. Whoever counts loads must be told of those.
    fn unread_sessions(&self) -> Vec<std::path::PathBuf> {
        Vec::new()
    }

    /// How it takes a prompt hook, if routeval has one for it.
    fn hookup(&self) -> Option<Hookup> {
        None
    }

    /// The listing of `entries`: their order, descriptions and text, within the budget unless uncapped.
    fn list<'a>(&self, runtime: &Runtime, entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a>;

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
    fn obstacle(&self, _: &Runtime, _: &Catalog, _: &Skill) -> Option<String> {
        None
    }

    /// Whether a file beside the skill's, which only this agent reads, hides it from the model.
    fn is_hidden_by_a_file(&self, _: &Skill) -> bool {
        false
    }

    /// Whether its settings leave the entry only its name.
    fn is_name_only(&self, _: &Runtime, _: &Entry<'_>) -> bool {
        false
    }

    /// Removes the entries that the agent's settings switch off.
    fn keep_enabled(&self, _: &Runtime, _: &mut Vec<Entry<'_>>) {}

    /// The setting by which [`keep_enabled`](Self::keep_enabled) removes entries, and a word that stands there.
    fn switch(&self, _: &Runtime) -> (&'static str, &'static str) {
        ("skills", "")
    }

    /// The settings under which just the entries in tier A are listed.
    fn patch(&self, _: &Runtime, _: &Catalog, _: &[Entry<'_>]) -> Option<SettingsPatch> {
        None
    }

    /// Its own word for the folder with this label.
    fn source_name(&self, _label: &str) -> Option<&'static str> {
        None
    }

    /// Adds the warnings that hold for this agent alone.
    fn warn(&self, _: &Catalog, _: &mut Vec<Diagnostic>) {}
}
