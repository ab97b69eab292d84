//! Where Codex keeps its copy of an installed plugin. The listing gives that path, and pays for it.

use std::path::Path;

use crate::catalog::{Layout, Plugin, Root};
use crate::file;

pub(super) const CACHE: &str = "/home/user/.codex/plugins/cache";

/// The listed path of each of the layout's roots that is a plugin's.
pub(super) fn roots(layout: &Layout) -> Vec<Option<String>> {
    if layout.plugins.is_empty() {
        return Vec::new();
    }
    let marketplaces = [".agents/plugins/marketplace.json", ".claude-plugin/marketplace.json"];
    let market = text_in(&layout.base, marketplaces, "name").unwrap_or_else(|| "local".to_owned());
    let copy = |plugin: &Plugin| {
        let manifests = [".codex-plugin/plugin.json", ".claude-plugin/plugin.json"];
        let (market, version) = match plugin.is_installed {
            true => (plugin.folder.ancestors().nth(2).map(file::name)?, file::name(&plugin.folder)),
            false => {
                (market.clone(), text_in(&plugin.folder, manifests, "version").unwrap_or("local".into()))
            }
        };
        Some(format!("{CACHE}/{market}/{}/{version}", plugin.name))
    };
    let copies: Vec<_> = layout.plugins.iter().filter_map(|plugin| Some((plugin, copy(plugin)?))).collect();
    let listed = |root: &Root| {
        let (plugin, copy) = copies.iter().find(|(plugin, _)| root.plugin.as_ref() == Some(&plugin.name))?;
        let below = match root.holds_commands {
            true => ".codex-plugin/migrated-command-skills".to_owned(),
            false => root.folder.strip_prefix(&plugin.folder).map_or("skills".to_owned(), file::display),
        };
        Some(format!("{copy}/{below}"))
    };
    layout.roots.iter().map(listed).collect()
}

/// The string under `key` in the first of `files` that exists. The loader reports a broken one.
fn text_in(folder: &Path, files: [&str; 2], key: &str) -> Option<String> {
    let text = files.iter().find_map(|name| file::read(&folder.join(name), file::DOCUMENT_LIMIT).ok())?.text;
    Some(serde_json::from_str::<serde_json::Value>(&text).ok()?[key].as_str()?.to_owned())
}

/// Splits a path in the cache after its marketplace, and gives its plugin.
pub(super) fn split(root: &str) -> Option<(&str, &str, &str)> {
    let (_, below) = root.strip_prefix(CACHE)?.get(1..)?.split_once('/')?;
    Some((&root[..root.len() - below.len() - 1], below, below.split('/').next()?))
}
