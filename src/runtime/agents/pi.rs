//! pi: XML in the order of discovery, with no budget.

mod drive;
mod frontmatter;
mod search;
mod transcript;

use globset::{GlobBuilder, GlobSet};
use serde_json::{Value, json};

use super::{Agent, Cap, Catalog, Entry, Fixed, Listing, Profile, Reading, Runtime, SettingsPatch, Skill};
use crate::runtime::hook::hookup::{Form, Hookup};
use crate::runtime::host::Scope;
use crate::runtime::listing::xml;
use crate::text::escape_xml;

pub(super) struct Pi;

impl Agent for Pi {
    fn profile(&self) -> Profile {
        Profile {
            name: "pi",
            describes: "pi 1.10.0",
            has_own_reader: true,
            usual_folder: ".pi/skills",
            marks: &[".pi/skills", ".pi"],
            folders: &[".pi/skills", ".agents/skills", "~/.pi/agent/skills", "~/.agents/skills"],
            settings_files: &["~/.pi/agent/settings.json", ".pi/settings.json"],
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
            form: Form::Extension,
            project_file: ".pi/extensions/routeval.js",
            user_folder: (".pi/agent", "PI_CODING_AGENT_DIR"),
            user_file: "extensions/routeval.js",
            project_variable: None,
            off_switch: None,
            skill_sign: None,
            powershell_key: None,
            to_activate: "Restart pi, and trust the project if it asks.",
        })
    }

    fn list<'a>(&self, _: &Runtime, mut entries: Vec<Entry<'a>>, _: Cap) -> Listing<'a> {
        entries.sort_by(|a, b| (a.skill.root, &a.skill.path).cmp(&(b.skill.root, &b.skill.path)));
        let text = format!("<skills>\n{}\n</skills>", xml(&entries));
        Listing { text, fixed: Fixed { chars: 264, tokens: 49 }, entries, ..Listing::default() }
    }

    fn read<'a>(&self, skill: &'a Skill) -> Reading<'a> {
        frontmatter::read(skill)
    }

    fn escape(&self, text: &str) -> String {
        escape_xml(text)
    }

    /// In `skills`, `!glob` excludes, `+path` brings back, and `-path` overrules both.
    /// The project's rules hold for its own skills, and the user's for theirs.
    fn keep_enabled(&self, runtime: &Runtime, entries: &mut Vec<Entry<'_>>) {
        let [home, project] = [Scope::Home, Scope::Project]
            .map(|scope| ['!', '+', '-'].map(|sign| rules(runtime.host.strings_in(scope, "skills"), sign)));
        entries.retain(|entry| {
            let [excluded, restored, removed] = if entry.label.starts_with("~/") { &home } else { &project };
            let folder = entry.settings_path();
            !removed.is_match(&folder) && (!excluded.is_match(&folder) || restored.is_match(&folder))
        });
    }

    fn patch(&self, _: &Runtime, _: &Catalog, entries: &[Entry<'_>]) -> Option<SettingsPatch> {
        let unlisted = entries.iter().filter(|entry| !entry.is_listed());
        let rules: Value = unlisted.map(|entry| format!("-skills/{}", entry.folder)).collect();
        Some(SettingsPatch::json("settings.fragment.json", ".pi/settings.json", &json!({"skills": rules})))
    }
}

/// The rules with this sign. Each matches the end of a skill's folder.
fn rules<'a>(written: impl Iterator<Item = &'a str>, sign: char) -> GlobSet {
    let glob = |path: &str| GlobBuilder::new(&format!("**/{path}")).literal_separator(true).build().ok();
    let paths = written.filter_map(|rule| rule.strip_prefix(sign));
    let globs = paths
        .map(|path| path.trim_start_matches("./").trim_end_matches("/SKILL.md").trim_end_matches('/'))
        // `group/**` holds the SKILL.md of `group` itself too.
        .flat_map(|path| [Some(path), path.strip_suffix("/**")].into_iter().flatten())
        .filter(|path| !path.is_empty())
        .filter_map(|path| glob(path).filter(|_| sign == '!').or_else(|| glob(&globset::escape(path))));
    GlobSet::new(globs.collect::<Vec<_>>()).unwrap_or_default()
}
