//! Writes a command's files under one lock: all of them, or none.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::{DATA_LIMIT, Decoded, display, name, parent, read_text, real, repository_of};
use crate::Error;

/// New contents for some files. No other routeval writes them from [`begin`](Self::begin) until this is dropped.
///
/// The lock is not re-entrant: do not begin another, or call [`write_atomic`], while one is held.
#[must_use = "nothing is written without `commit`"]
pub(crate) struct Changes {
    // Before the locks, so that it is dropped while they are held.
    folders: NewFolders,
    _locks: Vec<File>,
    writes: Vec<(PathBuf, Vec<u8>)>,
}

/// Outermost first. Those that are still empty in the end are removed.
#[derive(Default)]
struct NewFolders(Vec<PathBuf>);

impl Drop for NewFolders {
    fn drop(&mut self) {
        self.0.iter().rev().for_each(|folder| _ = fs::remove_dir(folder));
    }
}

impl Changes {
    pub(crate) fn begin(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, Error> {
        // In one order everywhere, so that two commands cannot wait for each other.
        let guards: BTreeSet<_> = paths.into_iter().filter_map(|path| guard_of(path.as_ref())).collect();
        let locks =
            guards.into_iter().map(|path| lock(&path).map_err(|source| Error::Write { path, source }));
        Ok(Self {
            folders: NewFolders::default(),
            _locks: locks.collect::<Result<_, _>>()?,
            writes: Vec::new(),
        })
    }

    pub(crate) fn put(&mut self, path: &Path, bytes: impl Into<Vec<u8>>) {
        self.writes.push((path.to_owned(), bytes.into()));
    }

    /// [`put`](Self::put), for a file whose folder may not exist. It stays only if the file is written.
    pub(crate) fn create(&mut self, path: &Path, bytes: impl Into<Vec<u8>>) -> Result<(), Error> {
        let folder = parent(path);
        let missing: Vec<_> = folder.ancestors().take_while(|above| !above.exists()).collect();
        self.folders.0.extend(missing.into_iter().rev().map(Path::to_owned));
        fs::create_dir_all(&folder).map_err(|source| Error::Write { path: path.to_owned(), source })?;
        self.put(path, bytes);
        Ok(())
    }

    /// Gives a file that was read as `old` a new text, in the same encoding. Fails if it has changed since.
    pub(crate) fn replace(&mut self, path: &Path, old: &Decoded, new: &str) -> Result<(), Error> {
        let bytes = old.encoding.encode_for(path, new)?;
        if read_text(path, DATA_LIMIT)? != old.text {
            let problem =
                format!("{} changed while routeval worked on it, so nothing was written", display(path));
            return Err(Error::usage(problem, "Run the command again."));
        }
        self.put(path, bytes);
        Ok(())
    }

    /// Writes every file beside its place, and only then moves them in. A dry run writes none.
    pub(crate) fn commit(self) -> Result<(), Error> {
        if crate::dry_run::is_on() {
            return Ok(());
        }
        let failed = |path: &Path, source| Error::Write { path: path.to_owned(), source };
        let drafts =
            self.writes.iter().map(|(path, bytes)| draft(path, bytes).map_err(|why| failed(path, why)));
        let drafts: Vec<_> = drafts.collect::<Result<_, _>>()?;
        for (done, ((path, bytes), draft)) in self.writes.iter().zip(drafts).enumerate() {
            let written = match draft {
                Some((draft, target)) => draft.persist(target).map_err(io::Error::from),
                None => fs::write(path, bytes),
            };
            written.map_err(|source| match &self.writes[..done] {
                [] => failed(path, source),
                changed => Error::PartlyWritten {
                    path: path.clone(),
                    source,
                    changed: changed.iter().map(|(path, _)| path.clone()).collect(),
                },
            })?;
        }
        Ok(())
    }
}

/// Replaces `path` in one step, keeping its owner, its permissions and any symlink that leads to it.
pub(crate) fn write_atomic(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let mut changes = Changes::begin([path])?;
    changes.put(path, bytes);
    changes.commit()
}

/// Replaces a file that can be made again, in one step and without waiting for a lock or the disk.
pub(crate) fn write_cached(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let create = |path: &Path| File::create_new(path);
    let mut draft = tempfile::Builder::new().prefix(".routeval-").make_in(parent(path), create)?;
    draft.write_all(bytes)?;
    // Unlike `persist`, this also replaces a file that another process is reading on Windows.
    fs::rename(draft.into_temp_path(), path)
}

/// Where a write to `path` lands, also through a symlink whose file does not exist yet.
fn target_of(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let follow = |link: &PathBuf| fs::read_link(link).ok().map(|target| parent(link).join(target));
    let end = std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS).last();
    real(&end.unwrap_or_else(|| path.to_owned()))
}

/// A device or a pipe is written to, not replaced.
fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// What is locked for `path`: its repository, or else the file system's top. A lock on the file itself
/// would stay with the one that a write replaces, and one on each folder would run out of handles.
fn guard_of(path: &Path) -> Option<PathBuf> {
    if is_stream(path) {
        return None;
    }
    if cfg!(windows) {
        // Windows cannot lock a folder.
        return Some(std::env::temp_dir().join("routeval.lock"));
    }
    let target = std::path::absolute(target_of(path)).ok()?;
    let folder = real(target.ancestors().skip(1).find(|above| above.is_dir())?);
    let outermost =
        || folder.ancestors().filter(|above| File::open(above).is_ok()).last().map(Path::to_owned);
    repository_of(&folder).or_else(outermost)
}

fn lock(guard: &Path) -> io::Result<File> {
    let handle = match guard.is_dir() {
        true => File::open(guard)?,
        false => File::options().create(true).append(true).read(true).open(guard)?,
    };
    handle.lock()?;
    Ok(handle)
}

/// The whole new file under another name, and the place that it is for. `None` for a stream.
fn draft(path: &Path, bytes: &[u8]) -> io::Result<Option<(TempPath, PathBuf)>> {
    if is_stream(path) {
        return Ok(None);
    }
    let target = target_of(path);
    let existing = match fs::metadata(&target) {
        Ok(old) if old.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Ok(old) if old.permissions().readonly() => {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
        }
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        old => old.ok(),
    };
    // A fixed name, so that the next write clears away what a killed one left.
    let place = parent(&target).join(format!(".routeval-{}.draft", name(&target)));
    _ = fs::remove_file(&place);
    let mut file = File::create_new(&place)?;
    let draft = TempPath::try_from_path(place)?;
    if let Some(old) = existing {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, but anyone may keep a group that they are in.
            _ = fchown(&file, Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(&file, None, Some(old.gid())));
        }
        file.set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    file.sync_all()?;
    Ok(Some((draft, target)))
}
