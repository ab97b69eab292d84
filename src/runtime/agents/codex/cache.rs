//! Where Codex keeps its copy of an installed plugin. The listing gives that path, and pays for it.

use crate::catalog::{Layout, Plugin, Root};
use crate::file;

pub(super) const CACHE: &str = "/home/user/.codex/plugins/cache";

/// The listed path of each of the layout's roots that is a plugin's.
pub(super) fn roots(layout: &Layout) -> Vec<Option<String>> {
    if layout.plugins.is_empty() {
        return Vec::new();
    }
    let ids = layout.plugins.iter().filter_map(|plugin| plugin.id.as_deref()?.rsplit_once('@'));
    let market = ids.map(|(_, market)| market).next().unwrap_or("local");
    let copy = |plugin: &Plugin| {
        let (market, version) = match plugin.is_installed {
            true => (plugin.folder.ancestors().nth(2).map(file::name)?, file::name(&plugin.folder)),
            false => (market.to_owned(), plugin.version.clone().unwrap_or("local".into())),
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

/// Splits a path in the cache after its marketplace, and gives its plugin.
pub(super) fn split(root: &str) -> Option<(&str, &str, &str)> {
    let (_, below) = root.strip_prefix(CACHE)?.get(1..)?.split_once('/')?;
    Some((&root[..root.len() - below.len() - 1], below, below.split('/').next()?))
}
