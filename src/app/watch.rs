//! Runs a library, and waits for its files to change.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::details::Details;
use crate::privacy::Masked;
use crate::progress::Progress;
use crate::project::Project;
use crate::record::Record;
use crate::{Error, file};

/// An editor's save is several events. A run starts when they have stopped for this long.
const SETTLE: Duration = Duration::from_millis(100);

const WATCHED_EXTENSIONS: [&str; 10] =
    ["md", "jsonl", "json", "toml", "yaml", "yml", "csv", "tsv", "txt", "vcf"];

pub(crate) struct Watch {
    watcher: Option<RecommendedWatcher>,
    sender: Sender<notify::Result<Event>>,
    events: Receiver<notify::Result<Event>>,
    /// Each folder, and whether with all that is under it. One that has gone stays, since it may come back.
    folders: foldhash::HashSet<(PathBuf, bool)>,
    /// Those of `folders` that are not there.
    missing: Vec<PathBuf>,
}

impl Watch {
    pub(crate) fn new() -> Self {
        let (sender, events) = mpsc::channel();
        Self { watcher: None, sender, events, folders: Default::default(), missing: Vec::new() }
    }

    /// Runs `project`, and from now on watches its files.
    pub(crate) fn run(
        &mut self,
        project: &Project,
        details: Details,
        progress: &dyn Progress,
    ) -> Result<Masked<Record>, Error> {
        let known = self.folders.len();
        self.folders.extend(folders(project));
        if self.folders.len() > known {
            self.renew()?;
        }
        super::run::run(project, details, progress)
    }

    /// Watches the folders as they now are: the system follows a folder, not its name, and loses one that is replaced.
    fn renew(&mut self) -> Result<(), Error> {
        let mut watcher = notify::recommended_watcher(self.sender.clone()).map_err(cannot_watch)?;
        self.missing.clear();
        // The wider watches go last, so that none is narrowed.
        let mut folders: Vec<_> = self.folders.iter().collect();
        folders.sort_by_key(|(folder, recursive)| *recursive && folder.is_dir());
        for (folder, recursive) in folders {
            for place in folder.ancestors() {
                let is_whole = *recursive && place == folder;
                let mode = if is_whole { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
                match watcher.watch(place, mode) {
                    Ok(()) => break,
                    Err(_) if !place.exists() => self.missing.push(place.to_owned()),
                    Err(error) => return Err(cannot_watch(error)),
                }
            }
        }
        self.watcher = Some(watcher);
        Ok(())
    }

    pub(crate) fn wait_for_change(&mut self, is_output: impl Fn(&Path) -> bool) -> Result<(), Error> {
        let is_input = |path: &Path| {
            let hidden = file::name(path).starts_with('.')
                || file::name(path) == crate::replay::decisions::FILE_NAME
                || path.components().any(|part| part.as_os_str() == ".git");
            let extension = path.extension().map(|extension| extension.to_string_lossy().to_lowercase());
            !hidden
                && !is_output(path)
                && extension.is_none_or(|extension| WATCHED_EXTENSIONS.contains(&extension.as_str()))
        };
        let is_folder = |path: &Path| {
            self.missing.iter().chain(self.folders.iter().map(|(folder, _)| folder)).any(|one| one == path)
        };
        // Reading a file is an event too, and must not start another run.
        let is_change = |event: Event| {
            !matches!(event.kind, EventKind::Access(_))
                && event.paths.iter().any(|path| is_input(path) || is_folder(path))
        };
        self.events.iter().flatten().any(is_change);
        while self.events.recv_timeout(SETTLE).is_ok() {}
        self.renew()
    }
}

fn cannot_watch(error: notify::Error) -> Error {
    Error::usage(format!("cannot watch the files: {error}"), "Run without --watch.")
}

/// Each folder to watch, and whether with all that is under it. Editors replace a file to save it,
/// so a single file is watched through its folder.
fn folders(project: &Project) -> Vec<(PathBuf, bool)> {
    let (catalog, config) = (project.catalog(), &project.settings);
    let roots: Vec<_> =
        catalog.layout.roots.iter().filter_map(|root| dunce::canonicalize(&root.folder).ok()).collect();
    let suite = project.suite_if_any().unwrap_or_default();
    let files = (catalog.skills.iter().map(|skill| &skill.path))
        .chain(catalog.resolvers.iter().map(|resolver| &resolver.path))
        .chain(suite.files.iter().map(|file| &file.path))
        .chain(config.path.iter().chain(&config.privacy.denylist));
    let folders = files.filter_map(|path| dunce::canonicalize(path).ok()).map(|path| file::parent(&path));
    let homes = catalog.layout.homes().into_iter().filter_map(|home| dunce::canonicalize(home).ok());
    let outside = folders.chain(homes).filter(|folder| !roots.iter().any(|root| folder.starts_with(root)));
    outside.map(|folder| (folder, false)).chain(roots.iter().map(|root| (root.clone(), true))).collect()
}
