//! The Markdown files under a `commands` folder.

use std::path::Path;

use super::{Found, MAX_DEPTH, Walk};
use crate::catalog::folder::{entries, is_case_file, is_skill_file};

impl Walk {
    /// `path` is a folder of commands, or one command.
    pub(super) fn commands(&mut self, path: &Path, depth: usize) {
        let Ok(real) = dunce::canonicalize(path) else { return };
        let is_folder = real.is_dir();
        let is_wanted = is_folder || path.extension().is_some_and(|extension| extension == "md");
        if !is_wanted || depth > MAX_DEPTH || !self.claim(&real) {
            return;
        }
        if !is_folder {
            return self.skills.push(Found { root: self.index, path: path.to_owned(), real, miss: None });
        }
        let entries = entries(path).unwrap_or_default();
        // Beside a SKILL.md, the other files are its material.
        let knows_folders = self.root.reach.is_none_or(|reach| !reach.enters_skills);
        let is_skill = knows_folders && entries.iter().any(|entry| is_skill_file(&entry.name));
        for entry in entries.into_iter().filter(|entry| entry.name != ".git" && entry.name != "node_modules")
        {
            if is_case_file(&entry.name) {
                self.case_file(&real, entry);
            } else if !is_skill || is_skill_file(&entry.name) {
                self.commands(&entry.path, depth + 1);
            }
        }
    }
}
