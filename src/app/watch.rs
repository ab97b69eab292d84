//! Runs a library, and waits for its files to change.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::project::Project;
use crate::privacy::Masked;
use crate::progress::Progress;
use crate::record::Record;
use crate::{Error, file};

/// An editor's save is several events. A run starts when they have stopped for this long.
const SETTLE: Duration = Duration::from_millis(100);

const WATCHED_EXTENSIONS: [&str; 10] =
    ["md", "jsonl", "json", "toml", "yaml", "yml", "csv", "tsv", "txt", "vcf"];

pub(crate) struct Watch {
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    watched: foldhash::HashSet<(PathBuf, bool)>,
}

impl Watch {
    pub(crate) fn new() -> Result<Self, Error> {
        let (sender, events) = mpsc::channel();
        let watcher = notify::recommended_watcher(sender).map_err(cannot_watch)?;
        Ok(Self { watcher, events, watched: Default::default() })
    }

    /// Runs `project`, and from now on watches its files.
    pub(crate) fn run(
        &mut self,
        project: &Project,
        progress: &dyn Progress,
    ) -> Result<Masked<Record>, Error> {
        for (folder, recursive) in
            folders(project).into_iter().filter(|folder| self.watched.insert(folder.clone()))
        {
            let mode = if recursive { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
            self.watcher.watch(&folder, mode).map_err(cannot_watch)?;
        }
        super::run::run(project, progress)
    }

    /// False when no event can come any more.
    pub(crate) fn wait_for_change(&self, is_output: impl Fn(&Path) -> bool) -> bool {
        let is_input = |path: &Path| {
            let hidden = file::name(path).starts_with('.')
                || file::name(path) == crate::gate::decisions::FILE_NAME
                || path.components().any(|part| part.as_os_str() == ".git");
            let extension = path.extension().map(|extension| extension.to_string_lossy().to_lowercase());
            !hidden
                && !is_output(path)
                && extension.is_none_or(|extension| WATCHED_EXTENSIONS.contains(&extension.as_str()))
        };
        // Reading a file is an event too, and must not start another run.
        let is_change = |event: Event| {
            !matches!(event.kind, EventKind::Access(_)) && event.paths.iter().any(|path| is_input(path))
        };
        let changed = self.events.iter().flatten().any(is_change);
        while self.events.recv_timeout(SETTLE).is_ok() {}
        changed
    }
}

fn cannot_watch(error: notify::Error) -> Error {
    Error::usage(format!("cannot watch the files: {error}"), "Run without --watch.")
}

/// Each folder to watch, and whether with all that is under it. Editors replace a file to save it,
/// so a single file is watched through its folder.
fn folders(project: &Project) -> Vec<(PathBuf, bool)> {
    let (catalog, config) = (&project.catalog, &project.config);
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
