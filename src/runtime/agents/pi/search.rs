//! Which files it loads as skills.

use std::path::{Path, PathBuf};

use crate::catalog::{LooseFiles, Reach};
use crate::runtime::Runtime;
use crate::runtime::discover::Search;

pub(super) struct Rules;

impl Search for Rules {
    fn reach(&self, label: &str) -> Option<Reach> {
        let is_shared = label.ends_with(".agents/skills");
        Some(Reach {
            depth: usize::MAX,
            takes_own_file: true,
            follows_linked_files: true,
            takes_links_in_turn: true,
            obeys_ignore_files: true,
            loose_files: if is_shared { LooseFiles::BelowTheTop } else { LooseFiles::AtTheTop },
            ..Reach::of("pi")
        })
    }

    /// An entry of `skills` that is no pattern.
    fn added_folders(&self, runtime: &Runtime<'_>, base: &Path) -> Vec<PathBuf> {
        let is_plain = |entry: &&str| !entry.starts_with(['!', '+', '-']) && !entry.contains(['*', '?']);
        let entries = runtime.host.strings("skills").filter(is_plain);
        // An absolute path belongs to one machine, as the home folder does.
        let folders = entries.filter_map(|entry| match entry.strip_prefix("~/") {
            Some(in_home) => Some(std::env::home_dir().filter(|_| runtime.settings.user)?.join(in_home)),
            None if Path::new(entry).is_absolute() => runtime.settings.user.then(|| entry.into()),
            None => Some(
                entry.strip_prefix("../").map_or_else(|| base.join(".pi").join(entry), |up| base.join(up)),
            ),
        });
        folders.filter(|folder| folder.is_dir()).collect()
    }
}
