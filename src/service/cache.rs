//! Where routeval's caches are, and small entries in them that notice damage.

pub(crate) mod dir;
pub(crate) mod record_file;

use std::path::{Path, PathBuf};
use std::{env, fs};

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use sha2::{Digest, Sha256};

use crate::file;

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
    let stored = file::read(&folder.join(hex(key)), file::MIB).ok()?.text;
    stored.lines().next().filter(|line| stored == checked(key, line)).map(str::to_owned)
}

/// Whether the entry could be written.
pub(super) fn put(folder: &Path, key: &Key, line: &str) -> bool {
    fs::create_dir_all(folder).is_ok()
        && file::write_cached(&folder.join(hex(key)), checked(key, line).as_bytes()).is_ok()
}

fn checked(key: &Key, line: &str) -> String {
    format!("{line}\n{}\n", hex(&digest(&[key, line.as_bytes()])[..8]))
}
