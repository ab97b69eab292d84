//! Folder listings and parsed skill files, shared between the loads of one library.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use foldhash::HashMap;

use super::folder::{Entry, entries};
use super::skill::Skill;
use super::skill_file;
use crate::diagnostic::Diagnostic;

/// What loads have read so far, so that the next load reads and parses none of it again.
/// It never notices a change on disk: drop it once the library is loaded.
#[derive(Default)]
pub(crate) struct Files {
    listings: Memo<Vec<Entry>>,
    skills: Memo<(Option<Skill>, Vec<Diagnostic>)>,
}

impl Files {
    /// For a single load, which a cache would only cost memory.
    pub(crate) fn uncached() -> Self {
        Self { listings: Memo(None), skills: Memo(None) }
    }

    pub(super) fn entries(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        if let Some(known) = self.listings.get(folder) {
            return Ok(known);
        }
        entries(folder).inspect(|listing| self.listings.keep(folder, listing))
    }

    /// The skill at `path` under the root of this index, and what is wrong with its file.
    pub(super) fn skill(&self, path: &Path, root: usize) -> (Option<Skill>, Vec<Diagnostic>) {
        if let Some((skill, diagnostics)) = self.skills.get(path) {
            return (skill.map(|skill| Skill { root, ..skill }), diagnostics);
        }
        let loaded = skill_file::load(path.to_owned(), root);
        self.skills.keep(path, &loaded);
        loaded
    }
}

/// A value for each path; `None` keeps nothing.
struct Memo<T>(Option<RwLock<HashMap<PathBuf, T>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Some(RwLock::default()))
    }
}

impl<T: Clone> Memo<T> {
    fn get(&self, path: &Path) -> Option<T> {
        self.0.as_ref()?.read().unwrap_or_else(PoisonError::into_inner).get(path).cloned()
    }

    fn keep(&self, path: &Path, value: &T) {
        if let Some(known) = &self.0 {
            let (path, value) = (path.to_owned(), value.clone());
            known.write().unwrap_or_else(PoisonError::into_inner).insert(path, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::Files;
    use crate::catalog::{Catalog, Layout};

    #[test]
    fn a_second_load_reads_nothing_again() {
        let library = tempfile::tempdir().unwrap();
        let write = |name: &str, description: &str| {
            let folder = library.path().join("skills").join(name);
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("SKILL.md"), format!("---\ndescription: {description}\n---\n")).unwrap();
        };
        let descriptions = |files: &Files| -> Vec<String> {
            let catalog = Catalog::load_with(Layout::detect(library.path()).unwrap(), Vec::new(), files);
            catalog.skills.into_iter().map(|skill| skill.description).collect()
        };
        let (shared, uncached) = (Files::default(), Files::uncached());
        write("tides", "Old");
        assert_eq!([descriptions(&shared), descriptions(&uncached)], [["Old"], ["Old"]]);
        write("tides", "New");
        write("winds", "Added");
        assert_eq!(descriptions(&shared), ["Old"]);
        assert_eq!(descriptions(&uncached), ["New", "Added"]);
    }
}
