//! A number that makes a router ask anew, and that an interrupted run finds again, so that it pays nothing twice.

use std::path::{Path, PathBuf};

use super::cache::{self, Key};

pub(crate) struct Round {
    /// Never 0, and with room to count on.
    pub number: u64,
    folder: Option<PathBuf>,
    key: Key,
}

impl Round {
    pub(crate) fn resume(file: &Path, router: &str) -> Self {
        let file = std::path::absolute(file).unwrap_or_default();
        let (folder, key) = (
            cache::folder("rounds-v1"),
            cache::digest(&[file.as_os_str().as_encoded_bytes(), router.as_bytes()]),
        );
        let unfinished = folder.as_ref().and_then(|folder| cache::get(folder, &key)?.parse().ok());
        Self { number: unfinished.unwrap_or_else(|| fastrand::u64(1..u64::MAX / 2)), folder, key }
    }

    /// Called before its first question.
    pub(crate) fn begin(&self) {
        self.folder.iter().for_each(|folder| _ = cache::put(folder, &self.key, &self.number.to_string()));
    }

    /// Called once every answer is stored.
    pub(crate) fn finish(self) {
        self.folder.iter().for_each(|folder| drop(std::fs::remove_file(folder.join(cache::hex(&self.key)))));
    }
}
