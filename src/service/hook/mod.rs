//! What the prompt hook keeps in the cache, and the build that it leaves running. None of it holds a prompt.

mod background;
pub(crate) mod journal;
mod memory;

use std::fs::DirBuilder;
use std::path::PathBuf;

pub(crate) use background::Build;
pub(crate) use memory::Memory;

use crate::Error;

/// The folder's name is the version of what is in it, so that two releases never read each other's files.
const FOLDER: &str = "hook-v1";

/// A folder that exists, and that only the user can read.
fn folder(name: &str) -> Result<PathBuf, Error> {
    let no_cache = || Error::usage("there is no cache folder", "Set HOME or ROUTEVAL_CACHE_DIR.");
    let path = super::cache::folder(FOLDER).ok_or_else(no_cache)?.join(name);
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    match builder.recursive(true).create(&path) {
        Ok(()) => Ok(path),
        Err(source) => Err(Error::Write { path, source }),
    }
}

/// Stands for every project without skills of its own, so that they share one index of the user's.
pub(crate) fn empty_project() -> Result<PathBuf, Error> {
    folder("no-project")
}
