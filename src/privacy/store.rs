//! Writes scrubbed text to disk: whole, in the file's own encoding, and losing no concurrent edit.

use std::fs::File;
use std::io;
use std::path::Path;

use super::Settings;
use super::denylist::{self, Denylist};
use crate::Error;
use crate::file::{self, ReadError};
use crate::fixture::FixtureFile;

/// Keeps other routeval processes from editing `path` until the result is dropped.
///
/// The lock is on the folder, because a write replaces the file and a lock would stay with the old one.
pub(crate) fn lock(path: &Path) -> Result<File, Error> {
    let acquire = || -> io::Result<File> {
        let folder = match dunce::canonicalize(path) {
            Ok(real) => file::parent(&real),
            Err(_) => file::parent(path),
        };
        // Windows cannot lock a folder.
        let handle = match cfg!(unix) {
            true => File::open(folder)?,
            false => File::options()
                .create(true)
                .append(true)
                .read(true)
                .open(std::env::temp_dir().join("routeval.lock"))?,
        };
        handle.lock()?;
        Ok(handle)
    };
    acquire().map_err(|source| Error::Write { path: path.to_owned(), source })
}

/// The file's text as its encoding stores it.
pub(crate) fn encoded(file: &FixtureFile) -> Result<Vec<u8>, Error> {
    file.encoding.encode(&file.text).ok_or_else(|| {
        Error::usage(
            format!("the encoding of {} lacks a character of the new text", file.source.file),
            "Save the file as UTF-8.",
        )
    })
}

/// Writes each of `new` that differs from its counterpart in `old`.
pub(crate) fn replace(old: &[FixtureFile], new: &[FixtureFile]) -> Result<(), Error> {
    let changed = old.iter().zip(new).filter(|(old, new)| old.text != new.text);
    let writes: Vec<_> = changed.map(|(old, new)| Ok((old, encoded(new)?))).collect::<Result<_, Error>>()?;
    for (old, bytes) in writes {
        let _lock = lock(&old.path)?;
        if file::read_text(&old.path, file::DATA_LIMIT)? != old.text {
            return Err(Error::usage(
                format!("{} changed while it was being scrubbed", old.source.file),
                "Run the command again.",
            ));
        }
        file::write_atomic(&old.path, &bytes)?;
    }
    Ok(())
}

/// Stores the denylists of `settings` as one file of keyed hashes.
pub(crate) fn write_hashed_denylist(settings: &Settings, destination: &Path) -> Result<(), Error> {
    let is_replaceable = match file::read(destination, file::DATA_LIMIT) {
        Ok(old) => old.text.trim().is_empty() || denylist::is_hashed(&old.text),
        Err(error) => matches!(error, ReadError::Io(_)),
    };
    if !is_replaceable {
        let problem = format!("{} exists and is not a hashed denylist", file::display(destination));
        return Err(Error::usage(
            problem,
            "Give --hash-denylist a new file; the names cannot be had back from the hashes.",
        ));
    }
    file::write_atomic(destination, Denylist::load(settings)?.to_hashed_file(settings)?.as_bytes())
}
