//! Codex: one `- name: (file: path)` line a skill, with a description only if asked.

mod cache;
mod drive;
mod frontmatter;
mod listing;
mod policy;
mod search;
mod transcript;

use std::path::Path;

use serde_json::{Value, json};

use super::{Agent, Cap, Catalog, Entry, Listing, Profile, Reading, Runtime, SettingsPatch, Skill};
use crate::runtime::hook::hookup::{Form, Hookup};

const TOKENS_KEY: &str = "skills.max_context_tokens";
const WINDOW_KEY: &str = "model_context_window";
const DESCRIPTIONS_KEY: &str = "features.omit_skill_descriptions";

pub(super) struct Codex;

impl Agent for Codex {
    fn profile(&self) -> Profile {
        Profile {
            name: "codex",
            describes: "Codex 0.177.3",
            has_own_reader: true,
            usual_folder: ".agents/skills",
            marks: &[".codex-plugin", ".agents/plugins", ".agents/skills", ".codex"],
            folders: &[
                ".agents/skills",
                ".codex/skills",
                "~/.agents/skills",
                "~/.codex/skills/.system",
                "~/.codex/skills",
            ],
            settings_files: &["~/.codex/config.toml", ".codex/config.toml"],
            home_keys: &["skills.config"],
            number_keys: &[TOKENS_KEY, WINDOW_KEY],
            plugins_key: Some("plugins"),
            lists_namesakes: true,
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
            project_file: ".codex/hooks.json",
            user_folder: (".codex", "CODEX_HOME"),
            user_file: "hooks.json",
            project_variable: None,
            off_switch: Some(("features.hooks", false)),
            skill_sign: Some('$'),
            powershell_key: Some("commandWindows"),
            to_activate: "Codex silently skips a new or changed hook: start it, trust the project, and trust both hooks under /hooks.",
        })
    }

    fn list<'a>(&self, runtime: &Runtime, entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a> {
        listing::list(runtime, entries, cap)
    }

    fn copied_roots(&self, layout: &crate::catalog::Layout) -> Vec<Option<String>> {
        cache::roots(layout)
    }

    fn read<'a>(&self, skill: &'a Skill) -> Reading<'a> {
        frontmatter::read(skill)
    }

    fn obstacle(&self, _: &Runtime, _: &Catalog, skill: &Skill) -> Option<String> {
        policy::obstacle(skill)
    }

    fn is_hidden_by_a_file(&self, skill: &Skill) -> bool {
        policy::obstacle(skill).is_some()
    }

    fn keep_enabled(&self, runtime: &Runtime, entries: &mut Vec<Entry<'_>>) {
        let skills = runtime.host.get("skills");
        entries.retain(|entry| {
            let file = entry.settings_path().trim_start_matches(['~', '/']).to_owned() + "/SKILL.md";
            let is_this_file = |path: &str| Path::new(path).ends_with(&file);
            let mut rules = skills["config"].as_array().into_iter().flatten();
            let last = rules
                .rfind(|rule| rule["name"] == *entry.name || rule["path"].as_str().is_some_and(is_this_file));
            last.is_none_or(|rule| rule["enabled"] != false)
                && skills["include_instructions"] != false
                && (skills["bundled"]["enabled"] != false || !entry.label.ends_with(".system"))
        });
    }

    fn patch(&self, _: &Runtime, _: &Catalog, entries: &[Entry<'_>]) -> Option<SettingsPatch> {
        let rule = |entry: &Entry<'_>| json!({"name": entry.name, "enabled": entry.is_listed()});
        let settings = json!({"skills": {"config": entries.iter().map(rule).collect::<Value>()}});
        Some(SettingsPatch::toml("config.fragment.toml", "~/.codex/config.toml", &settings))
    }
}
