//! TypeClaw: pi, with more folders and rules on what goes in them.

use super::pi::Pi;
use super::{
    Agent, Cap, Catalog, Diagnostic, Entry, Listing, Profile, Reading, Runtime, SettingsPatch, Skill,
};
use crate::diagnostic::Code;
use crate::runtime::discover::EXTRA;

const RESERVED_PREFIX: &str = "typeclaw-";

pub(super) struct TypeClaw;

impl Agent for TypeClaw {
    fn profile(&self) -> Profile {
        Profile {
            name: "typeclaw",
            describes: "TypeClaw at 00bc081",
            workspace: Some("/agent"),
            usual_folder: ".agents/skills",
            marks: &["typeclaw.json"],
            folders: &[
                ".pi/skills",
                "skills",
                "src/skills",
                "node_modules/typeclaw/src/skills",
                ".agents/skills",
                "~/.agents/skills",
                "memory/skills",
                "plugins/*/skills",
            ],
            settings_files: &[".pi/settings.json"],
            has_own_reader: true,
            shows_sources: true,
            ..Profile::default()
        }
    }

    fn list<'a>(&self, runtime: &Runtime, entries: Vec<Entry<'a>>, cap: Cap) -> Listing<'a> {
        Pi.list(runtime, entries, cap)
    }

    fn read<'a>(&self, skill: &'a Skill) -> Reading<'a> {
        Pi.read(skill)
    }

    fn escape(&self, text: &str) -> String {
        Pi.escape(text)
    }

    fn keep_enabled(&self, runtime: &Runtime, entries: &mut Vec<Entry<'_>>) {
        Pi.keep_enabled(runtime, entries);
    }

    fn patch(&self, runtime: &Runtime, catalog: &Catalog, all: &[Entry<'_>]) -> Option<SettingsPatch> {
        Pi.patch(runtime, catalog, all)
    }

    fn source_name(&self, label: &str) -> Option<&'static str> {
        let is_plugin = label == EXTRA || label.starts_with("plugins");
        label.ends_with("src/skills").then_some("bundled").or(is_plugin.then_some("plugins"))
    }

    fn warn(&self, catalog: &Catalog, diagnostics: &mut Vec<Diagnostic>) {
        for skill in catalog.with_shadowed() {
            let (name, label) = (skill.name(), catalog.root_label(skill));
            if label == "skills" {
                diagnostics.push(Diagnostic::warning(
                    Code::UnsupportedSkillsFolder,
                    skill.source.clone(),
                    format!("`{name}` is in the agent's skills/ folder, which TypeClaw does not support"),
                    "Move it to .agents/skills.",
                ));
            }
            let reserved = [name, skill.alias.as_deref().unwrap_or(name)]
                .into_iter()
                .find(|name| name.starts_with(RESERVED_PREFIX));
            if let Some(name) = reserved.filter(|_| self.source_name(label) != Some("bundled")) {
                diagnostics.push(Diagnostic::warning(
                    Code::ReservedPrefix,
                    skill.source_of("name"),
                    format!("`{name}` starts with `{RESERVED_PREFIX}`, which is reserved for bundled skills"),
                    "Rename the skill, so that no TypeClaw release can take its name.",
                ));
            }
        }
    }
}
