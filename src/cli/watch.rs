//! `routeval run --watch`

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use notify::{Event, EventKind, RecursiveMode, Watcher};

use super::shared::Shared;
use super::{Exit, console, run};
use crate::app::project::Project;
use crate::record::Record;
use crate::{Error, file, report};

/// An editor's save is several events. A run starts when they have stopped for this long.
const SETTLE: Duration = Duration::from_millis(100);

const WATCHED_EXTENSIONS: [&str; 10] =
    ["md", "jsonl", "json", "toml", "yaml", "yml", "csv", "tsv", "txt", "vcf"];

pub(super) fn run(args: &run::Args, shared: &Shared) -> Result<Exit, Error> {
    let cannot_watch = |error: notify::Error| {
        Error::usage(format!("cannot watch the files: {error}"), "Run without --watch.")
    };
    let (sender, events) = mpsc::channel();
    let mut watcher = notify::recommended_watcher(sender).map_err(cannot_watch)?;
    let mut watched = foldhash::HashSet::default();
    let mut watch = |project: &Project| {
        let mut fresh = folders(project).into_iter().filter(|folder| watched.insert(folder.clone()));
        fresh.try_for_each(|(folder, recursive)| {
            watcher
                .watch(
                    &folder,
                    if recursive { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive },
                )
                .map_err(cannot_watch)
        })
    };
    let project = args.open(shared)?;
    watch(&project)?;
    let mut last = args.evaluate(&project)?;
    args.output.write(&last)?;
    console::notice("Watching for changes. Ctrl-C stops.");
    while wait_for_change(&events, args) {
        // A half-written file is an everyday thing here, so an error ends one round only.
        let mut round = || -> Result<Record, Error> {
            let project = args.open(shared)?;
            watch(&project)?;
            let record = args.evaluate(&project)?;
            args.output.write_files(&record)?;
            Ok(record)
        };
        match round() {
            Ok(record) => {
                console::print(&format!(
                    "\n{}",
                    report::table::changes_since(&last, &record, console::terminal())
                ))?;
                last = record;
            }
            Err(error) => console::error(&error),
        }
    }
    Ok(Exit::passed_if(last.passed()))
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

/// False when no event can come any more.
fn wait_for_change(events: &Receiver<notify::Result<Event>>, args: &run::Args) -> bool {
    let is_input = |path: &Path| {
        let hidden =
            file::name(path).starts_with('.') || path.components().any(|part| part.as_os_str() == ".git");
        let extension = path.extension().map(|extension| extension.to_string_lossy().to_lowercase());
        !hidden
            && !args.output.writes_to(path)
            && extension.is_none_or(|extension| WATCHED_EXTENSIONS.contains(&extension.as_str()))
    };
    // Reading a file is an event too, and must not start another run.
    let is_change = |event: Event| {
        !matches!(event.kind, EventKind::Access(_)) && event.paths.iter().any(|path| is_input(path))
    };
    let changed = events.iter().flatten().any(is_change);
    while events.recv_timeout(SETTLE).is_ok() {}
    changed
}
