//! The Markdown files under an `agents` folder.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::{Found, Walk};
use crate::catalog::folder::{entries, is_case_file};

impl Walk {
    /// `path` is a folder of subagents, or one subagent. `searched` has the real paths of the folders so far.
    pub(super) fn subagents(&mut self, path: &Path, searched: &mut HashSet<PathBuf>) {
        let Ok(real) = dunce::canonicalize(path) else { return };
        if !real.is_dir() {
            if path.extension().is_some_and(|extension| extension == "md") && self.claim(&real) {
                self.skills.push(Found { root: self.index, path: path.to_owned(), real, miss: None });
            }
            return;
        }
        if !searched.insert(real.clone()) {
            return;
        }
        let mut entries = entries(path).unwrap_or_default();
        // Of two files with one name, a plugin keeps the first, and a project the last.
        if self.root.plugin.is_none() {
            entries.reverse();
        }
        for entry in entries.into_iter().filter(|entry| entry.name != ".git" && entry.name != "node_modules")
        {
            if is_case_file(&entry.name) {
                self.case_file(&real, entry);
            } else {
                self.subagents(&entry.path, searched);
            }
        }
    }
}
