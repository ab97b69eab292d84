//! Which plugins are installed together. A marketplace's come one at a time, so each has the budget to itself.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;

use super::Runtime;
use super::listing::{Cap, Entry, Installation, Listing};
use crate::catalog::{Layout, Plugin, Role, Root, Skill};

impl Runtime {
    /// The agent with every plugin installed, as a model has them when it is asked.
    pub(crate) fn with_all_installed(&self) -> Self {
        Self { installs_all: true, ..self.clone() }
    }

    /// Whether the agent's settings switch the plugin on or off; `None` when they do not name it.
    pub(super) fn is_enabled(&self, plugin: &Plugin) -> Option<bool> {
        let switch = &self.host.get(self.profile.plugins_key?)[plugin.id.as_deref()?];
        switch.as_bool().or(switch.is_object().then(|| switch["enabled"] != false))
    }

    /// For each root of `layout`, its plugin if that is installed alone.
    pub(crate) fn installed_alone(&self, layout: &Layout) -> Vec<Option<Arc<str>>> {
        let may_part =
            !self.installs_all && self.settings.plugins.is_empty() && self.profile.plugins_key.is_some();
        let is_alone =
            |plugin: &&Plugin| may_part && !plugin.is_installed && self.is_enabled(plugin) != Some(true);
        let alone: HashSet<_> = layout.plugins.iter().filter(is_alone).map(|plugin| &plugin.name).collect();
        layout.roots.iter().map(|root| root.plugin.clone().filter(|plugin| alone.contains(plugin))).collect()
    }

    /// One listing of `entries`, in which each has what the budget of its own installation leaves of it.
    pub(super) fn list_by_installation<'a>(&self, layout: &Layout, entries: Vec<Entry<'a>>) -> Listing<'a> {
        let alone = self.installed_alone(layout);
        let plugin_of = |skill: &Skill| alone.get(skill.root).cloned().flatten();
        let fit = |plugin: Option<Arc<str>>, entries: Vec<Entry<'a>>| {
            let listing = self.agent.list(self, entries, Cap::Budgeted);
            let installation = Installation { plugin, room: listing.room, overflowed: listing.overflowed };
            Listing { installations: vec![installation], ..listing }
        };
        let first = entries.first().and_then(|entry| plugin_of(entry.skill));
        if entries.iter().all(|entry| plugin_of(entry.skill) == first) {
            return fit(first, entries);
        }
        // The user's own skills are there whichever plugin is installed.
        let is_users = |root: &Root| root.is_in_home() || root.role == Role::Rival;
        let users = entries.iter().filter(|entry| layout.roots.get(entry.skill.root).is_some_and(is_users));
        let users: Vec<_> = users.cloned().collect();
        let mut parts = BTreeMap::<_, Vec<_>>::new();
        entries.into_iter().for_each(|entry| parts.entry(plugin_of(entry.skill)).or_default().push(entry));
        let mut all = Listing::default();
        for (plugin, mut entries) in parts {
            entries.extend(users.iter().filter(|_| plugin.is_some()).cloned());
            let part = fit(plugin.clone(), entries);
            all.entries.extend(part.entries.into_iter().filter(|entry| plugin_of(entry.skill) == plugin));
            all.dropped.extend(part.dropped.into_iter().filter(|skill| plugin_of(skill) == plugin));
            all.installations.extend(part.installations);
            all.budget = part.budget;
        }
        Listing {
            overflowed: all.installations.iter().any(|part| part.overflowed),
            room: all.installations.iter().filter_map(|part| part.room).max_by_key(|room| room.needed),
            budget: all.budget + ", for each plugin alone",
            dropped: all.dropped,
            installations: all.installations,
            ..self.agent.list(self, all.entries, Cap::Uncapped)
        }
    }
}
