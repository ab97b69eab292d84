//! Looks through a repository for plugins and skills folders below its top.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::folder::{entries, is_skill_file};
use super::reach::is_aside;

/// Deep enough for `apps/web/packages/api`.
const MAX_DEPTH: usize = 4;

/// Other people's code, and what a build makes.
pub(crate) const GENERATED: [&str; 9] =
    ["node_modules", "target", "vendor", "third_party", "dist", "build", "out", "venv", "site-packages"];

#[derive(Default)]
pub(crate) struct RepoScan {
    /// Folders with a `.NAME-plugin` in them.
    pub plugins: Vec<PathBuf>,
    /// Folders outside any plugin that hold `skills` or an agent's dot folder.
    pub packages: Vec<PathBuf>,
}

/// It enters no skills folder, skill, dot folder, symlink or other repository.
pub(crate) fn scan(top: &Path, agent_folders: &[&str]) -> RepoScan {
    let mut scan = RepoScan::default();
    let mut level = vec![(top.to_owned(), false)];
    for depth in 0..=MAX_DEPTH {
        let listings: Vec<_> =
            level.par_iter().map(|(folder, _)| entries(folder).unwrap_or_default()).collect();
        for ((folder, mut in_plugin), listing) in std::mem::take(&mut level).into_iter().zip(listings) {
            let has = |wanted: &dyn Fn(&str) -> bool| listing.iter().any(|entry| wanted(&entry.name));
            if depth > 0 && folder.join(".git").is_dir() {
                continue;
            }
            if depth > 0 && has(&|name| name.starts_with('.') && name.ends_with("-plugin")) {
                scan.plugins.push(folder.clone());
                in_plugin = true;
            }
            if has(&is_skill_file) {
                continue;
            }
            let is_agents =
                |name: &str| agent_folders.iter().any(|folder| folder.split('/').next() == Some(name));
            if depth > 0 && !in_plugin && has(&is_agents) {
                scan.packages.push(folder);
            }
            let is_skipped = |name: &str| name == "skills" || is_aside(name) || GENERATED.contains(&name);
            let inner = listing.into_iter().filter(|entry| entry.kind.is_dir() && !is_skipped(&entry.name));
            level.extend(inner.map(|entry| (entry.path, in_plugin)));
        }
    }
    scan
}
