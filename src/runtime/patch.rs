//! The settings that put a library's tiers into effect, to be merged into the live files by hand.

use serde_json::{Map, Value, json};

use super::discover::relative_folder;
use super::{Profile, Runtime};
use crate::catalog::{Catalog, Skill, Tier};

/// A file that no runtime reads under this name.
#[derive(Debug, Clone)]
pub(crate) struct SettingsPatch {
    pub name: &'static str,
    /// The live file that it belongs in.
    pub merge_into: &'static str,
    pub text: String,
}

impl Runtime<'_> {
    /// The runtime's own fragment, if it has settings, and the same tiers for `routeval.toml`.
    pub(crate) fn fragments(&self, catalog: &Catalog) -> Vec<SettingsPatch> {
        let names = |tier| {
            catalog.skills.iter().filter(|skill| skill.tier == tier).map(Skill::name).collect::<Vec<_>>()
        };
        let tiers = json!({"runtime": {"tiers": {"b": names(Tier::B), "c": names(Tier::C)}}});
        let own = SettingsPatch {
            name: "routeval.fragment.toml",
            merge_into: "routeval.toml",
            text: as_toml(&tiers),
        };
        self.runtime_fragment(catalog).into_iter().chain([own]).collect()
    }

    fn runtime_fragment(&self, catalog: &Catalog) -> Option<SettingsPatch> {
        // A switch goes by name, so one that is off would also take a listed namesake with it.
        let listed = catalog.skills.iter().filter(|skill| skill.tier == Tier::A);
        let listed: foldhash::HashSet<_> = listed.map(|skill| self.listed_name(skill)).collect();
        let skills = catalog
            .skills
            .iter()
            .filter(|skill| skill.tier == Tier::A || !listed.contains(self.listed_name(skill)));
        let unlisted = skills.clone().filter(|skill| skill.tier != Tier::A);
        let (name, merge_into, text) = match self.profile {
            Profile::OpenClaw => {
                let entry = |skill: &Skill| {
                    (self.openclaw_key(skill).to_owned(), json!({"enabled": skill.tier == Tier::A}))
                };
                let mut settings = json!({"entries": skills.map(entry).collect::<Map<_, _>>()});
                if self.load_limit_passed(catalog).is_some() {
                    let all = catalog.skills.len() + catalog.shadowed.len();
                    settings["limits"] =
                        json!({"maxCandidatesPerRoot": all.max(300), "maxSkillsLoadedPerSource": all});
                }
                (
                    "openclaw.fragment.json",
                    "~/.openclaw/openclaw.json",
                    format!("{:#}\n", json!({"skills": settings})),
                )
            }
            Profile::ClaudeCode => {
                let state = |skill: &Skill| match skill.tier {
                    Tier::A => "on",
                    Tier::B => "user-invocable-only",
                    Tier::C => "off",
                };
                let overrides: Map<_, _> =
                    skills.map(|skill| (skill.name.to_string(), state(skill).into())).collect();
                (
                    "settings.fragment.json",
                    ".claude/settings.json",
                    format!("{:#}\n", json!({"skillOverrides": overrides})),
                )
            }
            Profile::Codex => {
                let rule = |skill: &Skill| json!({"name": self.listed_name(skill), "enabled": skill.tier == Tier::A});
                let rules: Value = skills.map(rule).collect();
                (
                    "config.fragment.toml",
                    "~/.codex/config.toml",
                    as_toml(&json!({"skills": {"config": rules}})),
                )
            }
            Profile::Pi | Profile::TypeClaw => {
                let rules: Value =
                    unlisted.map(|skill| format!("-skills/{}", relative_folder(catalog, skill))).collect();
                ("settings.fragment.json", ".pi/settings.json", format!("{:#}\n", json!({"skills": rules})))
            }
            Profile::Hermes => {
                // A JSON list is YAML too, and its quoting keeps any name a string.
                let names: Value = unlisted.map(|skill| self.listed_name(skill)).collect();
                let list = format!("{names:#}").replace('\n', "\n    ");
                ("config.fragment.yaml", "~/.hermes/config.yaml", format!("skills:\n  disabled: {list}\n"))
            }
            Profile::AgentSkills => return None,
        };
        Some(SettingsPatch { name, merge_into, text })
    }
}

fn as_toml(tables: &Value) -> String {
    toml::to_string_pretty(tables).expect("tables of strings and booleans are TOML")
}
