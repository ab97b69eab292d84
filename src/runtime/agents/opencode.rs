//! opencode: unescaped XML by name, with no budget.

mod drive;
mod frontmatter;
mod transcript;

use globset::Glob;
use serde_json::{Map, Value, json};

use super::{
    Agent, Cap, Catalog, Entry, Fixed, Listing, Profile, Reading, Runtime, Search, SettingsPatch, Skill,
};
use crate::catalog::Reach;
use crate::runtime::listing::{collation_key, xml_with};

pub(super) struct Opencode;

impl Agent for Opencode {
    fn profile(&self) -> Profile {
        Profile {
            name: "opencode",
            describes: "opencode 1.19.5",
            has_own_reader: true,
            usual_folder: ".opencode/skills",
            marks: &[".opencode/skills", ".opencode/skill"],
            is_guest: true,
            // Which of two namesakes it lists varies between runs.
            folders: &[
                ".opencode/skills",
                ".opencode/skill",
                ".agents/skills",
                ".claude/skills",
                "~/.opencode/skills",
                "~/.opencode/skill",
                "~/.config/opencode/skills",
                "~/.config/opencode/skill",
                "~/.agents/skills",
                "~/.claude/skills",
            ],
            settings_files: &[
                "~/.config/opencode/opencode.json",
                "~/.config/opencode/opencode.jsonc",
                "opencode.json",
                "opencode.jsonc",
                ".opencode/opencode.json",
                ".opencode/opencode.jsonc",
            ],
            folders_key: Some("skills.paths"),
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

    fn unread_sessions(&self) -> Vec<std::path::PathBuf> {
        Vec::from_iter(drive::data_folder().map(|folder| folder.join("opencode.db")))
    }

    fn list<'a>(&self, _: &Runtime, mut entries: Vec<Entry<'a>>, _: Cap) -> Listing<'a> {
        entries.sort_by_cached_key(|entry| collation_key(&entry.name));
        let text = xml_with(&entries, str::to_owned);
        Listing { text, fixed: Fixed { chars: 146, tokens: 25 }, entries, ..Listing::default() }
    }

    fn read<'a>(&self, skill: &'a Skill) -> Reading<'a> {
        frontmatter::read(skill).unwrap_or_else(|fault| Reading::dropped(skill, fault))
    }

    /// `permission` holds an action, or one for each tool, or one for each pattern of names. The last that fits counts.
    fn keep_enabled(&self, runtime: &Runtime, entries: &mut Vec<Entry<'_>>) {
        let of_tool = rules(runtime.host.get("permission"))
            .into_iter()
            .filter(|(tool, _)| ["*", "skill"].contains(tool));
        let of_names = of_tool.flat_map(|(_, value)| rules(value));
        let denials: Vec<_> = of_names
            .filter_map(|(pattern, action)| {
                Some((Glob::new(pattern).ok()?.compile_matcher(), action == "deny"))
            })
            .collect();
        entries.retain(|entry| {
            denials
                .iter()
                .rfind(|(names, _)| names.is_match(&*entry.name))
                .is_none_or(|(_, is_denied)| !is_denied)
        });
    }

    fn switch(&self, _: &Runtime) -> (&'static str, &'static str) {
        ("permission", "deny")
    }

    fn patch(&self, _: &Runtime, _: &Catalog, entries: &[Entry<'_>]) -> Option<SettingsPatch> {
        let unlisted = entries.iter().filter(|entry| !entry.is_listed());
        let denials: Map<_, _> = unlisted.map(|entry| (entry.name.to_string(), "deny".into())).collect();
        Some(SettingsPatch::json(
            "opencode.fragment.json",
            "opencode.json",
            &json!({"permission": {"skill": denials}}),
        ))
    }
}

/// A lone action holds for everything.
fn rules(value: &Value) -> Vec<(&str, &Value)> {
    match value.as_object() {
        Some(rules) => rules.iter().map(|(pattern, value)| (pattern.as_str(), value)).collect(),
        None => vec![("*", value)],
    }
}

impl Search for Opencode {
    fn reach(&self, label: &str) -> Option<Reach> {
        Some(Reach {
            depth: usize::MAX,
            takes_own_file: true,
            enters_dot_folders: label.contains(".agents/") || label.contains(".claude/"),
            enters_skills: true,
            enters_node_modules: true,
            follows_linked_files: true,
            ..Reach::of("opencode")
        })
    }
}
