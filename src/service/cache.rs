//! Where routeval's caches are, and small entries in them that notice damage.

pub(crate) mod dir;
pub(crate) mod record_file;

use std::path::{Path, PathBuf};
use std::{env, fs};

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use sha2::{Digest, Sha256};

use crate::{dry_run, file};

pub(crate) type Key = [u8; 32];

/// An environment variable that is set and not empty.
pub(super) fn path_from(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The folder for one of routeval's caches. `None` for a user without a home.
pub(super) fn folder(name: &str) -> Option<PathBuf> {
    let platform = || Some(choose_native_strategy().ok()?.cache_dir());
    // The variable counts on every platform, not only where it is native.
    let usual = || Some(path_from("XDG_CACHE_HOME").or_else(platform)?.join("routeval"));
    Some(path_from("ROUTEVAL_CACHE_DIR").or_else(usual)?.join(name))
}

/// A hash of `parts` that tells where one ends and the next begins.
pub(crate) fn digest(parts: &[&[u8]]) -> Key {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// An entry is a file with one line, then a line that checks it. One that fails the check is absent.
pub(super) fn get(folder: &Path, key: &Key) -> Option<String> {
    let stored = file::read(&folder.join(hex(key)), file::DATA_LIMIT).ok()?.text;
    stored.lines().next().filter(|line| stored == checked(key, line)).map(str::to_owned)
}

/// Whether the entry could be written.
pub(super) fn put(folder: &Path, key: &Key, line: &str) -> bool {
    fs::create_dir_all(folder).is_ok()
        && file::write_cached(&folder.join(hex(key)), checked(key, line).as_bytes()).is_ok()
}

/// One entry of a cache, which a later command looks for. A dry run leaves it as it is.
pub(crate) struct Slot {
    folder: Option<PathBuf>,
    key: Key,
}

impl Slot {
    pub(crate) fn new(cache: &str, key: Key) -> Self {
        Self { folder: folder(cache), key }
    }

    pub(crate) fn get(&self) -> Option<String> {
        get(self.folder.as_ref()?, &self.key)
    }

    /// Whether the entry could be written.
    pub(crate) fn put(&self, line: &str) -> bool {
        dry_run::is_on() || self.folder.as_ref().is_some_and(|folder| put(folder, &self.key, line))
    }

    pub(crate) fn clear(&self) {
        self.folder
            .iter()
            .filter(|_| !dry_run::is_on())
            .for_each(|folder| _ = fs::remove_file(folder.join(hex(&self.key))));
    }
}

fn checked(key: &Key, line: &str) -> String {
    format!("{line}\n{}\n", hex(&digest(&[key, line.as_bytes()])[..8]))
}
