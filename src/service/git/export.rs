//! Copies some files of a revision to a temporary folder.
//!
//! What is unchanged or ignored comes from the working tree, so that line ends, filters and a sparse checkout affect
//! both sides alike, and a partial clone fetches only what changed.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufRead, Read};
use std::path::{Component, Path, PathBuf};

use super::{Error, Revision, each_ignored, each_record, git, is_plain, line, path_of};
use crate::file;
use crate::service::process::group::Scratch;

/// The most bytes of a link's target, or of the pointer that stands for a file in Git LFS.
const LONGEST_POINTER: u64 = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Link,
    Folder,
    Submodule,
}

/// What has become of a path since the revision.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Same,
    Changed,
    Gone,
    /// Changed or added, but missing from the working tree. If it is wanted, the export fails.
    NotCheckedOut,
}

type Wanted<'a> = &'a dyn Fn(&Path, Kind, State) -> bool;

struct Entry {
    kind: Kind,
    id: String,
    state: State,
}

impl Entry {
    fn new(mode: &str, id: &str, state: State) -> Self {
        let kind = match mode {
            "040000" => Kind::Folder,
            "120000" => Kind::Link,
            "160000" => Kind::Submodule,
            _ => Kind::File,
        };
        Self { kind, id: id.to_owned(), state }
    }
}

/// Its paths start at the top of the repository.
pub(crate) struct Export<'a> {
    revision: &'a Revision,
    _scratch: Scratch,
    /// The folder of the copy.
    pub top: PathBuf,
    /// The files and links that were wanted so far.
    pub taken: BTreeMap<PathBuf, State>,
    /// Where each of those links leads, if that is in the repository.
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// If not, git checks a link out as a file that holds its target.
    has_links: bool,
}

impl<'a> Export<'a> {
    pub(crate) fn new(revision: &'a Revision) -> io::Result<Self> {
        let scratch = Scratch::new()?;
        let top = file::real(scratch.path()).join(file::name(&revision.top));
        let has_links =
            !line(&revision.top, &["config", "--bool", "core.symlinks"]).is_ok_and(|it| it == "false");
        fs::create_dir_all(top.join(".git"))?;
        Ok(Self {
            revision,
            _scratch: scratch,
            top,
            taken: BTreeMap::new(),
            links: BTreeMap::new(),
            has_links,
        })
    }

    /// Adds what is `wanted` and not yet taken.
    pub(crate) fn add(&mut self, wanted: Wanted<'_>) -> Result<(), Error> {
        let Revision { top, commit } = self.revision;
        self.add_repository(top, Path::new(""), commit, wanted)
    }

    /// Puts `content` in place of the copy's file, or removes that. Returns whether this changed anything.
    pub(crate) fn replace(&self, path: &Path, content: Option<Vec<u8>>) -> bool {
        if !path.parent().is_some_and(|parent| is_plain(path) && self.make_folder(parent).unwrap_or(false)) {
            return false;
        }
        let place = self.top.join(path);
        if file::read_bytes(&place, file::DATA_LIMIT).ok() == content {
            return false;
        }
        let is_removed = fs::remove_file(&place).is_ok();
        content.map_or(is_removed, |content| fs::write(&place, content).is_ok())
    }

    /// Git runs in `folder`, for the repository or submodule whose files lie under `prefix`.
    fn add_repository(
        &mut self,
        folder: &Path,
        prefix: &Path,
        commit: &str,
        wanted: Wanted<'_>,
    ) -> Result<(), Error> {
        let failed = |error: io::Error| unreadable(commit, &error);
        let mut blobs = Vec::new();
        for (path, entry) in self.entries(folder, prefix, commit, wanted).map_err(failed)? {
            match (entry.kind, entry.state) {
                (kind, State::NotCheckedOut) => {
                    let problem = format!("{} has changed, but is not checked out", file::display(&path));
                    let command = if kind == Kind::Submodule {
                        "submodule update --init"
                    } else {
                        "sparse-checkout add"
                    };
                    return Err(Error::new(problem, format!("Check it out with `git {command}`.")));
                }
                (Kind::Submodule, _) => self.add_submodule(folder, prefix, &path, &entry, wanted)?,
                (Kind::Folder, State::Same) if !self.revision.top.join(&path).is_dir() => {}
                (Kind::Folder, _) => self.make_folder(&path).map(drop).map_err(failed)?,
                (_, State::Same) => self.copy(&path).map_err(failed)?,
                _ if self.taken.insert(path.clone(), entry.state).is_none() => blobs.push((path, entry)),
                _ => {}
            }
        }
        let ids: String = blobs.iter().map(|(_, entry)| format!("{}\n", entry.id)).collect();
        let write_all = |output: &mut dyn BufRead| {
            blobs.iter().try_for_each(|(path, entry)| self.write_blob(folder, path, entry.kind, output))
        };
        git(folder, &["--work-tree=.", "cat-file", "--batch=%(objectsize)"], &ids, write_all)
            .map_err(failed)?;
        let mut copied = Ok(());
        let copy = |path: PathBuf| {
            if copied.is_ok() {
                copied = self.copy_ignored(&prefix.join(path), wanted);
            }
        };
        each_ignored(folder, copy).and(copied).map_err(failed)
    }

    /// The wanted part of the revision's tree, and all its submodules.
    fn entries(
        &self,
        folder: &Path,
        prefix: &Path,
        commit: &str,
        wanted: Wanted<'_>,
    ) -> io::Result<BTreeMap<PathBuf, Entry>> {
        let mut entries = BTreeMap::new();
        each_record(folder, &["ls-tree", "-r", "-t", "-z", commit], |record| {
            let Some(tab) = record.iter().position(|byte| *byte == b'\t') else { return };
            let facts = String::from_utf8_lossy(&record[..tab]);
            let [mode, _, id] = facts.split(' ').collect::<Vec<_>>()[..] else { return };
            let (path, entry) = (prefix.join(path_of(&record[tab + 1..])), Entry::new(mode, id, State::Same));
            if entry.kind == Kind::Submodule || wanted(&path, entry.kind, entry.state) {
                entries.insert(path, entry);
            }
        })?;
        let mut pending: Option<String> = None;
        each_record(folder, &["diff-index", "-z", "--ignore-submodules=dirty", commit, "--"], |record| {
            // A record of facts comes before each path.
            let Some(facts) = pending.take() else {
                pending = Some(String::from_utf8_lossy(&record[1..]).into_owned());
                return;
            };
            let [mode, new_mode, id, _, status] = facts.split(' ').collect::<Vec<_>>()[..] else { return };
            let path = prefix.join(path_of(record));
            let (today, unseen) =
                (self.revision.top.join(&path), Entry::new(new_mode, "", State::NotCheckedOut));
            let sign = if unseen.kind == Kind::Submodule { today.join(".git") } else { today };
            let entry = match status {
                "D" => Entry::new(mode, id, State::Gone),
                _ if sign.symlink_metadata().is_err() => unseen,
                "A" => return,
                _ => Entry::new(mode, id, State::Changed),
            };
            if let Some(parent) =
                path.parent().filter(|parent| entry.state == State::Gone && *parent != prefix)
            {
                entries.insert(parent.to_owned(), Entry { kind: Kind::Folder, id: String::new(), ..entry });
            }
            if wanted(&path, entry.kind, entry.state) {
                entries.insert(path, entry);
            }
        })?;
        Ok(entries)
    }

    /// One that is not wanted may still hold something that is, so it is read if it can be.
    fn add_submodule(
        &mut self,
        folder: &Path,
        prefix: &Path,
        path: &Path,
        entry: &Entry,
        wanted: Wanted<'_>,
    ) -> Result<(), Error> {
        let mut own_folder = self.revision.top.join(path);
        if entry.state == State::Gone {
            // Git keeps the history of a submodule that was removed.
            let modules = line(folder, &["rev-parse", "--git-path", "modules"]).unwrap_or_default();
            own_folder = folder.join(modules).join(path.strip_prefix(prefix).unwrap_or(path));
        } else if !own_folder.join(".git").exists() {
            return self.make_folder(path).map(drop).map_err(|error| unreadable(&entry.id, &error));
        }
        self.replace(&path.join(".git"), Some(Vec::new()));
        let added = self.add_repository(&own_folder, path, &entry.id, wanted);
        let Some(error) = added.err().filter(|_| wanted(path, Kind::Submodule, entry.state)) else {
            return Ok(());
        };
        let (shown, id) = (file::display(path), &entry.id);
        if entry.state == State::Gone {
            let problem = format!("cannot read the submodule {shown}, which was removed");
            return Err(Error::new(
                problem,
                "Fetch it once, by `git submodule update --init` on the older commit.",
            ));
        }
        let remedy = format!("If it lacks that commit, run `git -C {shown} fetch origin {id}`.");
        Err(Error::new(format!("in the submodule {shown}, {}", error.problem), remedy))
    }

    /// Writes the next blob of `git cat-file --batch`.
    fn write_blob(
        &mut self,
        folder: &Path,
        path: &Path,
        kind: Kind,
        output: &mut dyn BufRead,
    ) -> io::Result<()> {
        let (mut header, mut start) = (String::new(), Vec::new());
        output.read_line(&mut header)?;
        let lacking = |_| io::Error::other(format!("git lacks {}", file::display(path)));
        let mut blob = Read::take(&mut *output, header.trim_end().parse().map_err(lacking)?);
        blob.by_ref().take(LONGEST_POINTER).read_to_end(&mut start)?;
        if kind == Kind::Link && self.has_links {
            self.link(path, &path_of(&start))?;
        } else if let Some(place) = self.free_place(path)? {
            let mut copy = fs::File::create_new(place)?;
            match self.lfs_object(folder, path, &start)? {
                Some(mut object) => io::copy(&mut object, &mut copy)?,
                None => io::copy(&mut start.as_slice().chain(&mut blob), &mut copy)?,
            };
        }
        io::copy(&mut blob, &mut io::sink())?;
        output.read_exact(&mut [0])
    }

    /// The file in Git LFS that `content` points to, unless the working tree has no more than that pointer either.
    fn lfs_object(&self, folder: &Path, path: &Path, content: &[u8]) -> io::Result<Option<fs::File>> {
        let pointer =
            str::from_utf8(content).ok().filter(|text| text.starts_with("version https://git-lfs."));
        let id = pointer.and_then(|text| text.lines().find_map(|line| line.strip_prefix("oid sha256:")));
        let Some(id) = id.filter(|id| id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
        else {
            return Ok(None);
        };
        if file::read_bytes(&self.revision.top.join(path), LONGEST_POINTER)
            .is_ok_and(|today| today == content)
        {
            return Ok(None);
        }
        let storage = line(folder, &["config", "lfs.storage"]).unwrap_or_else(|_| "lfs".to_owned());
        let objects =
            folder.join(line(folder, &["rev-parse", "--git-common-dir"])?).join(storage).join("objects");
        fs::File::open(objects.join(&id[..2]).join(&id[2..4]).join(id)).map(Some).map_err(|_| {
            io::Error::other(format!("{} is in Git LFS, and needs `git lfs fetch`", file::display(path)))
        })
    }

    fn copy_ignored(&mut self, path: &Path, wanted: Wanted<'_>) -> io::Result<()> {
        let today = self.revision.top.join(path);
        if today.is_symlink() || today.is_file() {
            let kind = if today.is_symlink() { Kind::Link } else { Kind::File };
            return if wanted(path, kind, State::Same) { self.copy(path) } else { Ok(()) };
        }
        if !wanted(path, Kind::Folder, State::Same) || !self.make_folder(path)? {
            return Ok(());
        }
        let mut inside = fs::read_dir(today).into_iter().flatten().flatten();
        inside.try_for_each(|entry| self.copy_ignored(&path.join(entry.file_name()), wanted))
    }

    /// Takes a file or link from the working tree. One that cannot be read there is missing on both sides.
    fn copy(&mut self, path: &Path) -> io::Result<()> {
        if self.taken.contains_key(path) {
            return Ok(());
        }
        self.taken.insert(path.to_owned(), State::Same);
        let today = self.revision.top.join(path);
        if let Ok(target) = fs::read_link(&today) {
            return self.link(path, &target);
        }
        let Ok(mut original) = fs::File::open(today) else { return Ok(()) };
        let Some(place) = self.free_place(path)? else { return Ok(()) };
        io::copy(&mut original, &mut fs::File::create_new(place)?).map(drop)
    }

    /// A link into the repository leads into the copy, however it is written. Any other leads where it does today.
    fn link(&mut self, path: &Path, written: &Path) -> io::Result<()> {
        let Some(place) = self.free_place(path)? else { return Ok(()) };
        let mut target = file::parent(&self.revision.top.join(path));
        for part in written.components() {
            if part == Component::ParentDir {
                target.pop();
            } else {
                target.push(part);
            }
        }
        if let Some(inside) = self.revision.relative(&target) {
            target = self.top.join(&inside);
            self.links.insert(path.to_owned(), inside);
        }
        #[cfg(unix)]
        return std::os::unix::fs::symlink(target, place);
        #[cfg(windows)]
        return match self.revision.top.join(path).is_file() || target.is_file() {
            true => std::os::windows::fs::symlink_file(target, place),
            false => std::os::windows::fs::symlink_dir(target, place),
        };
    }

    /// Where a new file goes, with its folder made; `None` if something is there or in the way.
    fn free_place(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        let has_folder = is_plain(path) && self.make_folder(path.parent().unwrap_or(path))?;
        Ok(Some(self.top.join(path)).filter(|place| has_folder && place.symlink_metadata().is_err()))
    }

    /// Returns false where a file or a link is in the way, so that nothing is written outside the copy.
    pub(crate) fn make_folder(&self, path: &Path) -> io::Result<bool> {
        let is_blocked = |above: &Path| self.top.join(above).symlink_metadata().is_ok_and(|it| !it.is_dir());
        if !is_plain(path) || path.ancestors().any(is_blocked) {
            return Ok(false);
        }
        fs::create_dir_all(self.top.join(path)).map(|()| true)
    }
}

fn unreadable(commit: &str, reason: &io::Error) -> Error {
    Error::new(
        format!("cannot read revision {commit:.12}: {reason}"),
        "Fetch what that revision lacks, and check the space in the temporary folder.",
    )
}
