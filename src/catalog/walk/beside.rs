//! What lies beside the skills folders: fixtures to take, and skills to point out.

use std::path::Path;

use super::Walk;
use crate::catalog::discover::FOLDER_NAMES;
use crate::catalog::folder::{entries, is_case_file, is_fixture_name, is_skill_file};
use crate::file;

impl Walk {
    pub(super) fn cases_in(&mut self, folder: &Path) {
        let entries = entries(folder).unwrap_or_default().into_iter();
        entries
            .filter(|entry| is_case_file(&entry.name))
            .for_each(|entry| self.case_file(&file::real(folder), entry));
    }

    /// In a repository, takes the fixtures at its top, and names what lies beside its skills folders.
    pub(super) fn beside_roots(&mut self, repository: &Path) {
        for entry in entries(repository).unwrap_or_default() {
            if is_case_file(&entry.name) {
                self.case_file(&file::real(repository), entry);
            } else if entry.is_searchable() && self.is_unvisited(&entry.path) {
                self.beside_root(&entry.path);
            } else if entry.name.starts_with('.') {
                for folder in FOLDER_NAMES.map(|name| entry.path.join(name)) {
                    if self.is_unvisited(&folder) {
                        self.not_searched(&folder);
                    }
                }
            }
        }
    }

    fn beside_root(&mut self, folder: &Path) {
        let mut is_group = false;
        for inner in entries(folder).unwrap_or_default() {
            if is_fixture_name(&inner.name) && !self.fixtures.contains(&inner.path) {
                self.misplaced_fixtures(&inner.path);
            } else if is_skill_file(&inner.name) || (inner.name == "skills" && self.is_unvisited(&inner.path))
            {
                self.not_searched(&inner.path);
            } else if inner.is_searchable() && self.is_unvisited(&inner.path.join("skills")) {
                self.not_searched(&inner.path.join("skills"));
            } else if inner.is_searchable() && !is_group {
                is_group = inner.path.join("SKILL.md").is_file() && self.is_unvisited(&inner.path);
            }
        }
        if is_group {
            self.not_searched(folder);
        }
    }

    fn is_unvisited(&self, folder: &Path) -> bool {
        dunce::canonicalize(folder).is_ok_and(|real| !self.seen.contains_key(&real) && real.is_dir())
    }
}
