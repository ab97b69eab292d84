//! GitHub Copilot CLI: XML for the skills that fit its budget, and one line of names for the rest.

mod drive;
mod frontmatter;
mod listing;
mod transcript;

use serde_json::{Value, json};

use super::{Agent, Cap, Catalog, Entry, Listing, Profile, Reading, Runtime, Search, SettingsPatch, Skill};
use crate::catalog::{PluginRules, Reach};
use crate::runtime::hook::hookup::{Form, Hookup};
use crate::text::escape_xml;

const DISABLED_KEY: &str = "disabledSkills";
const USER_SETTINGS: &str = "~/.copilot/settings.json";

const REACH: Reach = Reach {
    depth: usize::MAX,
    takes_own_file: true,
    enters_node_modules: true,
    follows_linked_files: true,
    ..Reach::of("copilot")
};

pub(super) struct Copilot;

impl Agent for Copilot {
    fn profile(&self) -> Profile {
        Profile {
            name: "copilot",
            describes: "Copilot CLI 1.0.102",
            has_own_reader: true,
            usual_folder: ".github/skills",
            marks: &[".github/skills", ".github/plugin"],
            is_guest: true,
            folders: &[
                ".github/skills",
                ".agents/skills",
                ".claude/skills",
                "~/.copilot/skills",
                "~/.agents/skills",
            ],
            parts_plugins_namesakes: true,
            settings_files: &[USER_SETTINGS],
            patched_key: Some(DISABLED_KEY),
            plugins_key: Some("enabledPlugins"),
            skill_tool: Some("skill"),
            ..Profile::default()
        }
    }

    fn search(&self) -> &'static dyn Search {
        &Self
    }

    fn driver(&self) -> Option<&'static dyn super::Driver> {
        Some(&drive::Program)
    }

    fn transcripts(&self) -> Option<&'static dyn super::Format> {
        Some(&transcript::Records)
    }

    fn hookup(&self) -> Option<Hookup> {
        Some(Hookup {
            form: Form::FlatSettings,
            project_file: ".github/hooks/routeval.json",
            user_folder: (".copilot", "COPILOT_HOME"),
            user_file: "hooks/routeval.json",
            project_variable: Some("COPILOT_PROJECT_DIR"),
            off_switch: Some(("disableAllHooks", true)),
            skill_sign: None,
            powershell_key: Some("powershell"),
            to_activate: "Restart Copilot, and trust the folder if it asks.",
        })
    }

    fn list<'a>(&self, runtime: &Runtime, entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a> {
        listing::list(runtime, entries, cap)
    }

    fn read<'a>(&self, skill: &'a Skill) -> Reading<'a> {
        frontmatter::read(skill)
    }

    fn escape(&self, text: &str) -> String {
        escape_xml(text)
    }

    fn keep_enabled(&self, runtime: &Runtime, entries: &mut Vec<Entry<'_>>) {
        let disabled: foldhash::HashSet<_> = runtime.host.strings(DISABLED_KEY).collect();
        entries.retain(|entry| !disabled.contains(&*entry.name));
    }

    fn switch(&self, _: &Runtime) -> (&'static str, &'static str) {
        (DISABLED_KEY, "")
    }

    fn patch(&self, _: &Runtime, _: &Catalog, entries: &[Entry<'_>]) -> Option<SettingsPatch> {
        let names: Value =
            entries.iter().filter(|entry| !entry.is_listed()).map(|entry| &*entry.name).collect();
        Some(SettingsPatch::json("settings.fragment.json", USER_SETTINGS, &json!({DISABLED_KEY: names})))
    }
}

impl Search for Copilot {
    fn reach(&self, _: &str) -> Option<Reach> {
        Some(REACH)
    }

    fn command_folders(&self) -> &'static [&'static str] {
        &[".claude/commands"]
    }

    fn plugin_rules(&self) -> Option<PluginRules> {
        Some(PluginRules {
            marketplaces: &[".github/plugin/marketplace.json", ".claude-plugin/marketplace.json"],
            manifests: &[
                ".plugin/plugin.json",
                "plugin.json",
                ".github/plugin/plugin.json",
                ".claude-plugin/plugin.json",
            ],
            paths_replace: true,
            is_lenient: true,
            reach: Some(REACH),
            ..PluginRules::ANY
        })
    }
}
