//! The files and folders that an index was made from, and whether any has changed since. It errs towards yes.

use std::fs::{self, Metadata};
use std::hash::{BuildHasher, Hash};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::catalog::{Reach, distinct_paths};
use crate::file;
use crate::fixture::Suite;
use crate::project::Project;

/// How far a skills folder is followed: through its groups, and on into a skill's own cases.
const SKILLS_DEPTH: usize = 12;
/// Where other tools keep cases, in a skill or at the top of a library.
const CASE_FOLDERS: [&str; 9] =
    ["evals", "eval", "evaluations", "tests", "test", "testing", "promptfoo", "skills-boundaries", ".reach"];
/// In a skill's folder, the file that can hide it from the model.
const POLICY: &str = "agents/openai.yaml";
const CASES_DEPTH: usize = 3;
const DATA: [&str; 7] = ["json", "jsonl", "yaml", "yml", "csv", "tsv", "toml"];

/// A path, its [`stamp`] (0 when it is missing), and for a folder the hash of the names in it that matter.
#[derive(Serialize, Deserialize)]
pub(super) struct Source(String, u64, Option<u64>);

impl Source {
    pub(super) fn is_unchanged(&self) -> bool {
        let Self(path, stamped, names) = self;
        // An editor's swap file or a build touches a folder, and changes nothing.
        fs::metadata(path).as_ref().map_or(0, stamp) == *stamped
            || names.is_some_and(|names| listing(Path::new(path)).is_some_and(|now| hash(now) == names))
    }
}

pub(super) struct Sources {
    pub all: Vec<Source>,
    /// The first so many bear on every skill: the agent's settings, the skills folders and the resolvers.
    pub shared: usize,
    /// Each was last changed so long before the reading began that a later change must alter its stamp.
    pub are_settled: bool,
}

impl Sources {
    /// Of a project and its examples, whose reading `began` then.
    pub(super) fn of(project: &Project, examples: &Suite, began: SystemTime) -> Self {
        let (catalog, layout) = (project.catalog(), &project.catalog().layout);
        let mut walk = Walk {
            sources: Self { all: Vec::new(), shared: 0, are_settled: true },
            seen: HashSet::default(),
            began,
        };
        for root in &layout.roots {
            walk.tree(&root.folder, SKILLS_DEPTH, root.reach);
            ["RESOLVER.md", "AGENTS.md"]
                .iter()
                .for_each(|name| walk.file(&file::parent(&root.folder).join(name)));
        }
        let plugins = layout.plugins.iter().map(|plugin| plugin.folder.clone());
        for home in distinct_paths(layout.homes().into_iter().chain(plugins)) {
            CASE_FOLDERS.iter().for_each(|name| walk.tree(&home.join(name), CASES_DEPTH, None));
            walk.tree(&home, 0, None);
        }
        project.settings.privacy.denylist.iter().for_each(|list| walk.tree(list, SKILLS_DEPTH, None));
        let read = (catalog.with_shadowed().map(|skill| &skill.path))
            .chain(catalog.resolvers.iter().map(|resolver| &resolver.path))
            .chain(examples.files.iter().map(|file| &file.path));
        read.for_each(|path| walk.file(path));
        // A search that followed a link has this folder under another name.
        for folder in catalog.skills.iter().map(|skill| file::parent(&skill.path)) {
            if !walk.seen.contains(&folder) {
                walk.file(&folder.join(POLICY));
            }
        }
        let watched = project.library.runtime.watched(&layout.base);
        watched.iter().filter(|path| !path.is_dir()).for_each(|path| walk.file(path));
        let shared = (watched.iter().chain(layout.roots.iter().map(|root| &root.folder)))
            .chain(catalog.resolvers.iter().map(|resolver| &resolver.path));
        let shared: HashSet<_> =
            shared.map(|path| super::absolute(path).to_string_lossy().into_owned()).collect();
        let mut sources = walk.sources;
        sources.all.sort_by_key(|source| !shared.contains(&source.0));
        Self { shared: sources.all.partition_point(|source| shared.contains(&source.0)), ..sources }
    }

    /// For a skill's file, the places in `all` of what could hide or remove that skill.
    pub(super) fn places(&self) -> impl Fn(&Path) -> Vec<usize> + use<'_> {
        let mut governing: HashMap<&Path, Vec<usize>> = HashMap::default();
        for (place, Source(name, ..)) in self.all.iter().enumerate().skip(self.shared) {
            let path = Path::new(name);
            let is_beside = name.ends_with("ignore") || path.ends_with("agents");
            let levels = if path.ends_with(POLICY) { 2 } else { usize::from(is_beside) };
            governing.entry(path.ancestors().nth(levels).unwrap_or(path)).or_default().push(place);
        }
        move |file| {
            super::absolute(file)
                .ancestors()
                .filter_map(|path| governing.get(path))
                .flatten()
                .copied()
                .collect()
        }
    }
}

struct Walk {
    sources: Sources,
    seen: HashSet<PathBuf>,
    began: SystemTime,
}

impl Walk {
    fn file(&mut self, path: &Path) {
        self.note(path, None);
    }

    fn note(&mut self, path: &Path, names: Option<u64>) {
        if !self.seen.insert(path.to_owned()) && names.is_none() {
            return;
        }
        let (path, metadata) = (super::absolute(path), fs::metadata(path).ok());
        let is_settled = metadata.as_ref().is_none_or(|metadata| is_settled(metadata, self.began));
        // A name that is not Unicode cannot be stored, and so cannot be checked.
        self.sources.are_settled &= is_settled && path.to_str().is_some();
        self.sources.all.push(Source(
            path.to_string_lossy().into_owned(),
            metadata.as_ref().map_or(0, stamp),
            names,
        ));
    }

    /// `top`, and what matters in it down to `depth` folders below. `reach` is the agent's, if it searches there.
    fn tree(&mut self, top: &Path, depth: usize, reach: Option<Reach>) {
        let (mut level, mut followed) = (vec![(top.to_owned(), Place::Group)], HashSet::default());
        for below in 0..=depth {
            let listings: Vec<_> = level.par_iter().map(|(folder, _)| listing(folder)).collect();
            for ((folder, place), names) in std::mem::take(&mut level).into_iter().zip(listings) {
                self.note(&folder, names.as_ref().map(hash));
                let names = names.unwrap_or_default();
                let is_skill = below > 0 && names.iter().any(|(name, _)| is_skill_file(name));
                let place = if is_skill { Place::Skill } else { place };
                for (name, sort) in names {
                    let path = folder.join(&name);
                    if sort == Sort::File || !path.is_dir() {
                        if place.has_read(&name) {
                            self.file(&path);
                        }
                    } else if let Some(inner) =
                        place.enter(&file::name(&name), reach).filter(|_| below < depth)
                    {
                        let is_new =
                            |real: PathBuf| !file::real(&folder).starts_with(&real) && followed.insert(real);
                        match sort == Sort::Folder || dunce::canonicalize(&path).is_ok_and(is_new) {
                            true => level.push((path, inner)),
                            false => self.file(&path),
                        }
                    }
                }
            }
        }
    }
}

/// What a folder is to the library.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Group,
    Skill,
    /// A skill's folder for cases or for what an agent reads about it.
    About,
    /// A skill's scripts and references, which can be thousands.
    Material,
}

impl Place {
    /// What the folder `name` in here is, if anything in it could be read.
    fn enter(self, name: &str, reach: Option<Reach>) -> Option<Self> {
        let is_about = name == "agents"
            || CASE_FOLDERS.contains(&name)
            || (name.starts_with('.') && name.ends_with("-plugin"));
        let is_skipped = match name {
            ".git" => true,
            "node_modules" => !reach.is_some_and(|reach| reach.enters_node_modules),
            _ => name.starts_with('.') && !is_about && !reach.is_some_and(|reach| reach.enters_dot_folders),
        };
        match self {
            _ if is_skipped => None,
            Self::Group | Self::About => Some(self),
            Self::Skill if is_about => Some(Self::About),
            Self::Skill | Self::Material => reach.filter(|reach| reach.enters_skills).map(|_| Self::Material),
        }
    }

    fn has_read(self, name: &Path) -> bool {
        is_skill_file(name)
            || match self {
                Self::Group | Self::About => true,
                Self::Skill => file::extension(name) != "md",
                Self::Material => false,
            }
    }
}

fn is_skill_file(name: &Path) -> bool {
    name.as_os_str().eq_ignore_ascii_case("SKILL.md")
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Sort {
    File,
    Folder,
    Link,
}

/// The names in `folder` that could be, hide or lead to a skill or a case, in order.
fn listing(folder: &Path) -> Option<Vec<(PathBuf, Sort)>> {
    let names = fs::read_dir(folder).ok()?.flatten().filter_map(|entry| {
        let (name, kind) = (PathBuf::from(entry.file_name()), entry.file_type().ok()?);
        let extension = file::extension(&name);
        let is_read =
            extension == "md" || DATA.contains(&&*extension) || file::name(&name).ends_with("ignore");
        match (kind.is_dir(), kind.is_symlink()) {
            (true, _) => Some((name, Sort::Folder)),
            (_, true) => Some((name, Sort::Link)),
            _ => is_read.then_some((name, Sort::File)),
        }
    });
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    Some(names)
}

/// The same in every process of one program.
fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// Changes when the file is written or replaced, even by one of the same size and date.
fn stamp(metadata: &Metadata) -> u64 {
    #[cfg(unix)]
    let identity = std::os::unix::fs::MetadataExt::ino(metadata);
    #[cfg(not(unix))]
    let identity = metadata.created().ok();
    hash((identity, metadata.len(), metadata.modified().ok(), changed(metadata)))
}

/// Changes when this program is replaced.
pub(super) fn program() -> u64 {
    let metadata = std::env::current_exe().and_then(fs::metadata).ok();
    hash((env!("CARGO_PKG_VERSION"), metadata.map(|metadata| (metadata.len(), metadata.modified().ok()))))
}

/// Since 1970. Where the system has it, the time that no program can set.
fn changed(metadata: &Metadata) -> Duration {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        Duration::new(metadata.ctime().try_into().unwrap_or(0), metadata.ctime_nsec().try_into().unwrap_or(0))
    }
    #[cfg(not(unix))]
    metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default()
}

/// A file system's clock moves in ticks, and two writes within one leave the same stamp.
fn is_settled(metadata: &Metadata, began: SystemTime) -> bool {
    let changed = changed(metadata);
    let tick = if changed.subsec_nanos() == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
    // A date far ahead is a wrong clock's, and would never settle.
    UNIX_EPOCH + changed + tick < began || UNIX_EPOCH + changed > SystemTime::now() + tick
}
