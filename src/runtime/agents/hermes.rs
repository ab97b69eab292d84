//! Hermes: `- name: description` under each category.

use serde_json::Value;

use super::{Agent, Cap, Catalog, Entry, Fixed, Listing, Profile, Runtime, SettingsPatch, Skill};
use crate::catalog::skill_file;
use crate::file;
use crate::text::thousands;

const MAX_DESCRIPTION: usize = 60;

pub(super) struct Hermes;

impl Agent for Hermes {
    fn profile(&self) -> Profile {
        Profile {
            name: "hermes",
            describes: "Hermes 0.19.0",
            workspace: Some("~/.hermes"),
            usual_folder: "skills",
            marks: &[".hermes"],
            folders: &["skills", ".hermes/skills", "~/.hermes/skills"],
            settings_files: &["~/.hermes/config.yaml", ".hermes/config.yaml", "config.yaml"],
            folders_key: Some("skills.external_dirs"),
            ..Profile::default()
        }
    }

    fn unread_sessions(&self) -> Vec<std::path::PathBuf> {
        vec![crate::service::with_home("~/.hermes/state.db".into())]
    }

    fn list<'a>(&self, runtime: &Runtime, mut entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a> {
        for entry in &mut entries {
            entry.description = entry.skill.description.trim_matches(['"', '\'']).into();
        }
        let mut listing =
            Listing { fixed: Fixed { chars: 1468 + 82, tokens: 307 + 16 }, ..Listing::default() };
        if cap == Cap::Budgeted {
            let limit = runtime.settings.budget.max_description_chars.unwrap_or(MAX_DESCRIPTION);
            entries.iter_mut().for_each(|entry| entry.cut(limit, "..."));
            listing.budget = format!("{} characters a description", thousands(limit));
        }
        entries.sort_by(|a, b| (category(a), &a.name).cmp(&(category(b), &b.name)));
        let mut text = "<available_skills>\n".to_owned();
        for group in entries.chunk_by(|a, b| category(a) == category(b)) {
            let about = category_description(&group[0]).map(|about| format!(" {about}")).unwrap_or_default();
            text += &format!("  {}:{about}\n", category(&group[0]));
            text.extend(group.iter().map(|entry| format!("    {}\n", entry.line())));
        }
        Listing { text: text + "</available_skills>", entries, ..listing }
    }

    fn obstacle(&self, runtime: &Runtime, _: &Catalog, skill: &Skill) -> Option<String> {
        let is_elsewhere = !runtime.settings.allows_os(skill.frontmatter.get("platforms"));
        is_elsewhere.then(|| "its `platforms` are other systems".to_owned())
    }

    fn keep_enabled(&self, runtime: &Runtime, entries: &mut Vec<Entry<'_>>) {
        let disabled: Vec<_> = runtime.host.strings("skills.disabled").collect();
        entries.retain(|entry| !disabled.contains(&&*entry.name) && !disabled.contains(&entry.skill.name()));
    }

    fn patch(&self, _: &Runtime, _: &Catalog, entries: &[Entry<'_>]) -> Option<SettingsPatch> {
        // A JSON list is YAML too, and its quoting keeps any name a string.
        let names: Value =
            entries.iter().filter(|entry| !entry.is_listed()).map(|entry| &*entry.name).collect();
        let text = format!("skills:\n  disabled: {}\n", format!("{names:#}").replace('\n', "\n    "));
        Some(SettingsPatch { name: "config.fragment.yaml", merge_into: "~/.hermes/config.yaml", text })
    }
}

/// The folder above the skill. A skill at the top is a category of its own.
fn category<'a>(entry: &'a Entry<'_>) -> &'a str {
    entry.folder.rsplit_once('/').map_or(&entry.folder, |(above, _)| above)
}

fn category_description(entry: &Entry<'_>) -> Option<String> {
    let folder = entry.skill.folder();
    let path = if entry.folder.contains('/') { file::parent(&folder) } else { folder }.join("DESCRIPTION.md");
    let text = file::read(&path, file::DOCUMENT_LIMIT).ok()?.text;
    Some(skill_file::parse(text, path, 0).0?.description).filter(|description| !description.is_empty())
}
