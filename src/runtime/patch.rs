//! The settings that put a library's tiers into effect, to be merged into the live files by hand.

use serde_json::{Value, json};

use super::Runtime;
use crate::catalog::{Catalog, Skill, Tier};

/// A file that no runtime reads under this name.
#[derive(Debug, Clone)]
pub(crate) struct SettingsPatch {
    pub name: &'static str,
    /// The live file that it belongs in.
    pub merge_into: &'static str,
    pub text: String,
}

impl SettingsPatch {
    pub(super) fn json(name: &'static str, merge_into: &'static str, settings: &Value) -> Self {
        Self { name, merge_into, text: format!("{settings:#}\n") }
    }

    pub(super) fn toml(name: &'static str, merge_into: &'static str, settings: &Value) -> Self {
        let text = toml::to_string_pretty(settings).expect("tables of strings and booleans are TOML");
        Self { name, merge_into, text }
    }
}

impl Runtime {
    /// The runtime once a plan's fragment has replaced today's switches.
    pub(crate) fn once_patched(&self) -> Self {
        self.with_setting(self.profile.patched_key, Value::Null)
    }

    /// The runtime's own fragment, if it has settings, and the same tiers for `routeval.toml`.
    ///
    /// The tiers name the agent, since its fragment changes no other agent's listing.
    pub(crate) fn fragments(&self, catalog: &Catalog) -> Vec<SettingsPatch> {
        let in_tier = |tier| catalog.skills.iter().filter(move |skill| skill.tier == tier);
        let [b, c] = [Tier::B, Tier::C].map(|tier| in_tier(tier).map(Skill::name).collect::<Value>());
        let tiers = json!({"runtime": {"tiers": {"runtime": self.profile.name, "b": b, "c": c}}});
        let own = SettingsPatch::toml("routeval.fragment.toml", "routeval.toml", &tiers);
        // A switch goes by name, so one that is off would also take a listed namesake with it.
        let mut entries = self.entries(catalog, &catalog.skills);
        let listed = entries.iter().filter(|entry| entry.is_listed()).map(|entry| entry.name.clone());
        let listed: foldhash::HashSet<_> = listed.collect();
        entries.retain(|entry| entry.is_listed() || !listed.contains(&entry.name));
        self.agent.patch(self, catalog, &entries).into_iter().chain([own]).collect()
    }
}
