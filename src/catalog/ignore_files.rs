//! The ignore files inside a skills folder, as pi reads them.

use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::file;

const NAMES: [&str; 3] = [".gitignore", ".ignore", ".fdignore"];

/// The rules of a folder and of those above it, up to the skills folder.
#[derive(Clone, Default)]
pub(super) struct IgnoreRules(Option<Arc<(GitignoreBuilder, Gitignore)>>);

impl IgnoreRules {
    /// These rules and those in `folder`, which is `relative` from the skills folder.
    pub(super) fn with_those_in(&self, folder: &Path, relative: &Path) -> Self {
        let texts = NAMES.map(|name| file::read(&folder.join(name), file::DOCUMENT_LIMIT).ok());
        if texts.iter().all(Option::is_none) {
            return self.clone();
        }
        let mut builder = self.0.as_ref().map_or_else(|| GitignoreBuilder::new("."), |rules| rules.0.clone());
        builder.case_insensitive(true).ok();
        let prefix: String = relative.iter().map(|part| format!("{}/", part.to_string_lossy())).collect();
        let lines = texts.iter().flatten().flat_map(|decoded| decoded.text.lines());
        for line in lines.filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#')) {
            let (sign, pattern) = line.strip_prefix('!').map_or(("", line), |pattern| ("!", pattern));
            let pattern = pattern.strip_prefix('/').unwrap_or(pattern);
            // A line that is no pattern matches nothing, as in Git.
            builder.add_line(None, &format!("{sign}{prefix}{pattern}")).ok();
        }
        builder.build().map_or_else(|_| self.clone(), |rules| Self(Some(Arc::new((builder, rules)))))
    }

    pub(super) fn cover(&self, relative: &Path, is_folder: bool) -> bool {
        self.0.as_ref().is_some_and(|rules| rules.1.matched(relative, is_folder).is_ignore())
    }
}
