//! A folder of record files in the cache. Anyone may read it, one process at a time writes it, and old ones go.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::record_file::RecordFile;
use super::{Key, folder, hex};
use crate::{Error, file};

const LOCK: &str = "lock";
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const NAME_BYTES: usize = 12;

/// Of the other folders, the most recently written stay, within all three limits.
const MOST_FOLDERS: usize = 64;
const MOST_BYTES: u64 = 512 * file::MIB;
const LONGEST_IDLE: Duration = Duration::from_secs(30 * 24 * 3600);

/// Without a folder for a user who has no home.
pub(crate) struct CacheDir(Option<PathBuf>);

/// The right to write a folder, until this is dropped.
pub(crate) struct Held<'a> {
    folder: &'a Path,
    _lock: File,
}

impl CacheDir {
    pub(crate) fn new(cache: &str, key: &Key) -> Self {
        Self(folder(cache).map(|cache| cache.join(hex(&key[..NAME_BYTES]))))
    }

    #[cfg(test)]
    pub(crate) fn at(folder: PathBuf) -> Self {
        Self(Some(folder))
    }

    pub(crate) fn open(&self, name: &str) -> Option<RecordFile> {
        RecordFile::open(&self.0.as_ref()?.join(name))
    }

    pub(crate) fn discard(&self, name: &str) {
        _ = self.0.as_ref().map(|folder| fs::remove_file(folder.join(name)));
    }

    /// Asks every process to leave the folder unchecked for a while. The lock's date says until when.
    pub(crate) fn pause(&self, length: Duration) {
        let lock =
            self.0.as_ref().and_then(|folder| File::options().write(true).open(folder.join(LOCK)).ok());
        _ = lock.map(|lock| lock.set_modified(SystemTime::now() + length.min(LONGEST_PAUSE)));
    }

    pub(crate) fn is_paused(&self) -> bool {
        let until = self.0.as_ref().and_then(|folder| folder.join(LOCK).metadata().ok()?.modified().ok());
        // A date further ahead is a wrong clock's.
        until
            .and_then(|until| until.duration_since(SystemTime::now()).ok())
            .is_some_and(|left| left <= LONGEST_PAUSE)
    }

    /// `None` when another process holds it, unless this one `waits`.
    pub(crate) fn hold(&self, waits: bool) -> Result<Option<Held<'_>>, Error> {
        let folder = self.0.as_deref().ok_or_else(|| Error::usage("there is no home folder", REMEDY))?;
        let hold = || {
            fs::create_dir_all(folder)?;
            let lock = File::options().create(true).write(true).truncate(false).open(folder.join(LOCK))?;
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) if waits => lock.lock()?,
                Err(TryLockError::WouldBlock) => return Ok(None),
                taken => taken?,
            }
            Ok(Some(Held { folder, _lock: lock }))
        };
        hold().map_err(|error| unwritable(folder, &error))
    }
}

const REMEDY: &str = "Set ROUTEVAL_CACHE_DIR to a folder that you can write.";

fn unwritable(folder: &Path, error: &io::Error) -> Error {
    Error::usage(format!("cannot write the cache {}: {error}", file::display(folder)), REMEDY)
}

impl Held<'_> {
    pub(crate) fn put(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        file::write_cached(&self.folder.join(name), bytes).map_err(|error| unwritable(self.folder, &error))
    }

    /// Removes the drafts that a killed writer left here, and the other folders that are past the limits.
    pub(crate) fn tidy(&self) {
        let drafts = children(self.folder).filter(|path| file::name(path).starts_with(".routeval-"));
        drafts.for_each(|draft| _ = fs::remove_file(draft));
        let is_cache_dir = |path: &PathBuf| {
            let name = file::name(path);
            name.len() == 2 * NAME_BYTES && name.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        let others =
            children(&file::parent(self.folder)).filter(|path| is_cache_dir(path) && path != self.folder);
        let mut others: Vec<_> = others.filter_map(|path| Some((idle_and_size(&path)?, path))).collect();
        others.sort();
        let mut bytes = 0;
        for (count, ((idle, size), path)) in (2..).zip(others) {
            bytes += size;
            if count > MOST_FOLDERS || bytes > MOST_BYTES || idle > LONGEST_IDLE {
                _ = fs::remove_dir_all(path);
            }
        }
    }
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn idle_and_size(folder: &Path) -> Option<(Duration, u64)> {
    let idle = SystemTime::now().duration_since(folder.metadata().ok()?.modified().ok()?).unwrap_or_default();
    Some((idle, children(folder).filter_map(|path| Some(path.metadata().ok()?.len())).sum()))
}
