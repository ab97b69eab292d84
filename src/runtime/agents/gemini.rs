//! Gemini CLI: unescaped XML, with no budget.

mod drive;
mod frontmatter;
mod transcript;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use serde_json::{Value, json};

use super::{
    Agent, Cap, Catalog, Entry, Fixed, Listing, Profile, Reading, Runtime, Search, SettingsPatch, Skill,
};
use crate::catalog::Reach;
use crate::diagnostic::Diagnostic;
use crate::runtime::listing::xml_with;

const DISABLED_KEY: &str = "skills.disabled";

pub(super) struct Gemini;

impl Agent for Gemini {
    fn profile(&self) -> Profile {
        Profile {
            name: "gemini",
            describes: "Gemini CLI 0.72.0",
            has_own_reader: true,
            token_caveat: Some(
                "Gemini has another tokenizer, and its skill tool repeats each name twice, which is not counted.",
            ),
            usual_folder: ".gemini/skills",
            marks: &[".gemini/skills"],
            is_guest: true,
            folders: &[".agents/skills", ".gemini/skills", "~/.agents/skills", "~/.gemini/skills"],
            settings_files: &["~/.gemini/settings.json", ".gemini/settings.json"],
            patched_key: Some(DISABLED_KEY),
            skill_tool: Some("activate_skill"),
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

    fn list<'a>(&self, _: &Runtime, mut entries: Vec<Entry<'a>>, _: Cap) -> Listing<'a> {
        entries.sort_by_key(|entry| Reverse((entry.skill.root, &entry.skill.path)));
        // Its whole prompt is tidied so.
        for entry in &mut entries {
            while entry.description.contains("\n\n\n") {
                entry.description = entry.description.replace("\n\n\n", "\n\n").into();
            }
        }
        let text = xml_with(&entries, str::to_owned);
        Listing { text, fixed: Fixed { chars: 201, tokens: 39 }, entries, ..Listing::default() }
    }

    fn read<'a>(&self, skill: &'a Skill) -> Reading<'a> {
        frontmatter::read(skill).unwrap_or_else(|fault| Reading::dropped(skill, fault))
    }

    fn keep_enabled(&self, runtime: &Runtime, entries: &mut Vec<Entry<'_>>) {
        let disabled: HashSet<_> = runtime.host.strings(DISABLED_KEY).map(str::to_lowercase).collect();
        let is_on = runtime.host.get("skills.enabled") != false;
        entries.retain(|entry| is_on && !disabled.contains(&entry.name.to_lowercase()));
    }

    fn patch(&self, _: &Runtime, _: &Catalog, entries: &[Entry<'_>]) -> Option<SettingsPatch> {
        let names: Value =
            entries.iter().filter(|entry| !entry.is_listed()).map(|entry| &*entry.name).collect();
        let settings = json!({"skills": {"disabled": names}});
        Some(SettingsPatch::json("settings.fragment.json", ".gemini/settings.json", &settings))
    }
}

impl Search for Gemini {
    fn reach(&self, _: &str) -> Option<Reach> {
        Some(Reach {
            takes_own_file: true,
            looks_beside_own_file: true,
            follows_linked_files: true,
            ..Reach::of("gemini")
        })
    }

    /// An extension brings its `skills` folder.
    fn package_folders(&self, base: &Path, _: &mut Vec<Diagnostic>) -> Option<Vec<PathBuf>> {
        let folder = base.join("skills");
        (base.join("gemini-extension.json").is_file() && folder.is_dir()).then(|| vec![folder])
    }
}
