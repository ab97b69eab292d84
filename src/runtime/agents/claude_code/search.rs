//! Which files it loads as skills.

use std::path::{Path, PathBuf};

use crate::catalog::{Layout, Manifest, Marketplace, Plugin, PluginRules, Reach, distinct_paths, files_in};
use crate::diagnostic::{Code, Diagnostic};
use crate::runtime::Runtime;
use crate::runtime::discover::Search;

const MARKETPLACE: &str = ".claude-plugin/marketplace.json";

const REACH: Reach = Reach {
    depth: 1,
    enters_dot_folders: true,
    follows_linked_files: true,
    takes_links_in_turn: true,
    frontmatter_names_own_file: true,
    plugin_commands_win: true,
    ..Reach::of("claude-code")
};

const PLUGINS: PluginRules = PluginRules {
    marketplaces: &[MARKETPLACE],
    manifests: &[".claude-plugin/plugin.json"],
    is_strict: true,
    loads_subagents: true,
    reach: Some(REACH),
    ..PluginRules::ANY
};

pub(super) struct Rules;

impl Search for Rules {
    fn reach(&self, _: &str) -> Option<Reach> {
        Some(REACH)
    }

    fn command_folders(&self) -> &'static [&'static str] {
        &["~/.claude/commands", ".claude/commands"]
    }

    fn subagent_folders(&self) -> &'static [&'static str] {
        &[".claude/agents", "~/.claude/agents"]
    }

    fn workflows(&self, layout: &Layout) -> usize {
        let plugins = layout.plugins.iter().filter(|plugin| plugin.obstacle.is_none());
        let homes = plugins.map(|plugin| plugin.folder.clone()).chain([layout.base.join(".claude")]);
        let scripts = |home: PathBuf| files_in(&home.join("workflows"), |name| name.ends_with(".js")).len();
        distinct_paths(homes).into_iter().map(scripts).sum()
    }

    fn plugin_rules(&self) -> Option<PluginRules> {
        Some(PLUGINS)
    }

    fn installed(&self, runtime: &Runtime, home: &Path, diagnostics: &mut Vec<Diagnostic>) -> Vec<Plugin> {
        let store = home.join(".claude/plugins");
        let mut read = |name: &str| {
            let path = Some(store.join(name)).filter(|path| path.is_file())?;
            Some(
                Manifest::read(&path, Code::UnloadablePlugin)
                    .map_err(|fault| diagnostics.push(fault))
                    .ok()?
                    .json,
            )
        };
        let installed = read("installed_plugins.json").unwrap_or_default();
        let markets = read("known_marketplaces.json").unwrap_or_default();
        let switches = runtime.host.get(super::PLUGINS_KEY).as_object().into_iter().flatten();
        let enabled = switches.filter(|(_, is_on)| **is_on == true).filter_map(|(key, _)| {
            let (name, market) = key.split_once('@')?;
            // An older file has one record where a newer one has a list.
            let records = &installed["plugins"][key];
            let records = records.as_array().map_or(std::slice::from_ref(records), Vec::as_slice);
            let mut folders =
                records.iter().filter_map(|record| record["installPath"].as_str()).map(PathBuf::from);
            let folder = folders.find(|folder| folder.is_dir())?;
            let top = markets[market]["installLocation"].as_str();
            let top = top.map_or_else(|| store.join("marketplaces").join(market), PathBuf::from);
            let marketplace = Marketplace::read(&top, MARKETPLACE).ok();
            let offer = marketplace.as_ref().and_then(|marketplace| marketplace.offer(name));
            Some(Plugin::installed(folder, name, offer, &PLUGINS))
        });
        // A plugin's folder among the user's skills needs no installing.
        let dropped_in = files_in(&home.join(".claude/skills"), |_| true).into_iter();
        let dropped_in = dropped_in.filter(|folder| PLUGINS.manifest_in(folder).is_some()).map(|folder| {
            let name = crate::file::name(&folder);
            Plugin::installed(folder, &name, None, &PLUGINS)
        });
        enabled.chain(dropped_in).collect()
    }
}
