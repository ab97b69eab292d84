//! Claude Code: one `- name: description` line a skill, under its folder's name.

mod drive;
mod frontmatter;
mod listing;
mod search;
mod subagents;
mod transcript;

use serde_json::{Map, json};

use super::{Agent, Cap, Catalog, Entry, Listing, Profile, Reading, Runtime, SettingsPatch, Skill, Tier};
use crate::runtime::hook::hookup::{Form, Hookup};

const OVERRIDES_KEY: &str = "skillOverrides";
const DENY_KEY: &str = "permissions.deny";
const PLUGINS_KEY: &str = "enabledPlugins";
const DESCRIPTION_KEY: &str = "skillListingMaxDescChars";
const SHARE_KEY: &str = "skillListingBudgetFraction";
const CHARS_KEY: &str = "env.SLASH_COMMAND_TOOL_CHAR_BUDGET";

pub(super) struct ClaudeCode;

impl Agent for ClaudeCode {
    fn profile(&self) -> Profile {
        Profile {
            name: "claude-code",
            describes: "Claude Code 2.1.358",
            has_own_reader: true,
            usual_folder: ".claude/skills",
            marks: &[".claude-plugin", ".claude/skills", ".claude", "CLAUDE.md"],
            folders: &["~/.claude/skills", ".claude/skills"],
            settings_files: &[
                "~/.claude/settings.json",
                ".claude/settings.json",
                ".claude/settings.local.json",
            ],
            number_keys: &[DESCRIPTION_KEY, SHARE_KEY, CHARS_KEY],
            patched_key: Some(OVERRIDES_KEY),
            plugins_key: Some(PLUGINS_KEY),
            names_tier_b: true,
            skill_tool: Some("Skill"),
            plugins_are_fixed: true,
            token_caveat: Some("Claude's tokenizer is not public, so these counts approximate it."),
            ..Profile::default()
        }
    }

    fn search(&self) -> &'static dyn super::Search {
        &search::Rules
    }

    fn driver(&self) -> Option<&'static dyn super::Driver> {
        Some(&drive::Program)
    }

    fn transcripts(&self) -> Option<&'static dyn super::Format> {
        Some(&transcript::Records)
    }

    fn hookup(&self) -> Option<Hookup> {
        Some(Hookup {
            form: Form::Settings,
            project_file: ".claude/settings.json",
            user_folder: (".claude", "CLAUDE_CONFIG_DIR"),
            user_file: "settings.json",
            project_variable: Some("CLAUDE_PROJECT_DIR"),
            off_switch: Some(("disableAllHooks", true)),
            skill_sign: None,
            powershell_key: None,
            to_activate: "Restart Claude Code, and trust the project if it asks.",
        })
    }

    fn list<'a>(&self, runtime: &Runtime, entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a> {
        listing::list(runtime, entries, cap)
    }

    fn read<'a>(&self, skill: &'a Skill) -> Reading<'a> {
        if skill.is_subagent() { subagents::read(skill) } else { frontmatter::read(skill) }
    }

    fn obstacle(&self, runtime: &Runtime, _: &Catalog, skill: &Skill) -> Option<String> {
        skill.is_subagent().then(|| subagents::obstacle(runtime, skill))?
    }

    fn escape(&self, text: &str) -> String {
        escape(text)
    }

    fn is_name_only(&self, runtime: &Runtime, entry: &Entry<'_>) -> bool {
        override_of(runtime, entry) == Some("name-only")
    }

    fn keep_enabled(&self, runtime: &Runtime, entries: &mut Vec<Entry<'_>>) {
        let has_tool = denial(runtime).is_none();
        entries.retain(|entry| {
            (has_tool || entry.skill.is_subagent())
                && !matches!(override_of(runtime, entry), Some("off" | "user-invocable-only"))
        });
    }

    fn switch(&self, runtime: &Runtime) -> (&'static str, &'static str) {
        denial(runtime).map_or((OVERRIDES_KEY, ""), |rule| (DENY_KEY, rule))
    }

    fn patch(&self, _: &Runtime, _: &Catalog, entries: &[Entry<'_>]) -> Option<SettingsPatch> {
        let state = |entry: &Entry<'_>| match entry.skill.tier {
            Tier::A => "on",
            // Under `user-invocable-only` the Skill tool would refuse what the resolver names.
            Tier::B => "name-only",
            Tier::C => "off",
        };
        let states: Map<_, _> = (entries.iter().filter(|entry| entry.skill.plugin.is_none()))
            .map(|entry| (entry.name.to_string(), state(entry).into()))
            .collect();
        let settings = json!({OVERRIDES_KEY: states});
        Some(SettingsPatch::json("settings.fragment.json", ".claude/settings.json", &settings))
    }
}

/// The rule that takes the Skill tool away, and the listing with it. One that denies a single skill hides none.
fn denial(runtime: &Runtime) -> Option<&'static str> {
    ["Skill", "Skill(*)", "*"].into_iter().find(|rule| runtime.host.strings(DENY_KEY).any(|own| own == *rule))
}

fn override_of<'a>(runtime: &'a Runtime, entry: &Entry<'_>) -> Option<&'a str> {
    runtime.host.get(OVERRIDES_KEY)[&*entry.name]
        .as_str()
        .filter(|_| entry.skill.plugin.is_none() && !entry.skill.is_subagent())
}

impl Runtime {
    /// Whether its model can hand a task to the library's subagents.
    pub(crate) fn has_subagents(&self) -> bool {
        !self.agent.search().subagent_folders().is_empty()
    }

    /// The listing of `subagents`, which come from `catalog`. It is Claude Code's under any runtime.
    pub(crate) fn list_subagents<'a>(&self, catalog: &'a Catalog, subagents: &'a [Skill]) -> Listing<'a> {
        let listed = subagents.iter().filter(|subagent| subagent.tier == Tier::A);
        subagents::list(self.entries(catalog, listed))
    }

    /// `text`, the name or the description of `skill`, exactly as its listing writes it.
    pub(crate) fn escaped_for(&self, skill: &Skill, text: &str) -> String {
        if skill.is_subagent() { subagents::escape(skill, text) } else { self.escaped(text) }
    }
}

fn escape(text: &str) -> String {
    text.replace('<', "&lt;").replace('>', "&gt;")
}
