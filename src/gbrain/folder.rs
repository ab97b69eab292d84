//! Finds the skills folder, and reads it one level deep.

use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use super::fixtures::{self, Fixture, Malformed};
use super::triggers;
use crate::diagnostic::{Diagnostic, Source};
use crate::file;

const RESOLVER_NAMES: [&str; 2] = ["RESOLVER.md", "AGENTS.md"];

/// Why a check could not start.
#[derive(Debug)]
pub(crate) struct Unusable {
    /// gbrain's name for it.
    pub code: &'static str,
    pub message: String,
}

/// `given`, or else the first of gbrain's usual places that exists, as an absolute path.
pub(crate) fn find_skills_folder(given: Option<&Path>) -> Result<PathBuf, Unusable> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let candidates: Vec<PathBuf> = match given {
        Some(folder) => vec![folder.to_owned()],
        None => {
            let here = env::current_dir().unwrap_or_default();
            let named =
                [variable("GBRAIN_SKILLS_DIR"), variable("OPENCLAW_WORKSPACE").map(|top| top.join("skills"))];
            let upward = here.ancestors().map(|folder| folder.join("skills"));
            let home = env::home_dir().map(|home| home.join(".openclaw/workspace/skills"));
            named.into_iter().flatten().chain(upward).chain(home).collect()
        }
    };
    let found = candidates.into_iter().find(|folder| folder.is_dir());
    found.map(|folder| std::path::absolute(&folder).unwrap_or(folder).components().collect()).ok_or_else(
        || {
            let problem = match given {
                Some(folder) => format!("{} is not a folder.", file::display(folder)),
                None => {
                    "no folder named `skills` was found here, above here or in ~/.openclaw/workspace, and \
                     neither GBRAIN_SKILLS_DIR nor OPENCLAW_WORKSPACE names one."
                        .to_owned()
                }
            };
            Unusable {
                code: "no_skills_dir",
                message: format!("{problem} Pass the skills folder with --skills-dir."),
            }
        },
    )
}

/// A trigger, and the skill that it leads to.
#[derive(Debug)]
pub(crate) struct Route {
    pub trigger: String,
    /// The folder, relative to the skills folder. It may not exist.
    pub skill: String,
    pub source: Source,
    pub in_frontmatter: bool,
}

/// A skills folder as gbrain reads it.
#[derive(Debug, Default)]
pub(crate) struct Library {
    pub folder: PathBuf,
    /// The first of the resolvers.
    pub resolver: Option<PathBuf>,
    /// The entries of the folder, in name order, without `_*` and `.*`.
    pub(super) names: Vec<String>,
    /// Frontmatter triggers, then the resolvers'. A skill has each trigger once.
    pub routes: Vec<Route>,
    pub fixtures: Vec<Fixture>,
    pub(super) malformed: Vec<Malformed>,
    /// gbrain skips these files without a word.
    pub unreadable: Vec<Diagnostic>,
}

impl Library {
    pub(crate) fn read(folder: PathBuf) -> Self {
        let mut library = Self { folder: folder.clone(), ..Self::default() };
        let entries = fs::read_dir(&library.folder).map_err(|error| {
            library.unreadable.push(Diagnostic::unreadable(Source::of(&library.folder), &error.into()))
        });
        let names = entries.into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut names: Vec<_> = names.map(|name| name.to_string_lossy().into_owned()).collect();
        names.retain(|name| !name.starts_with(['_', '.']));
        names.sort_unstable();
        // One plain thread: starting a pool would cost more than it saves.
        let read_fixtures = || fixtures::read(&folder, &names);
        (library.fixtures, library.malformed) = thread::scope(|scope| {
            let reader = thread::Builder::new().spawn_scoped(scope, read_fixtures);
            library.read_routes(&names);
            reader.ok().and_then(|reader| reader.join().ok()).unwrap_or_else(read_fixtures)
        });
        Self { names, ..library }
    }

    fn read_routes(&mut self, names: &[String]) {
        for name in names {
            let path = self.folder.join(name).join("SKILL.md");
            let Some(text) = self.read_document(&path) else { continue };
            let source = Source::of(&path);
            for (line, trigger) in triggers::in_frontmatter(&text) {
                self.routes.push(Route {
                    trigger,
                    skill: name.clone(),
                    source: source.at(line, 1),
                    in_frontmatter: true,
                });
            }
        }
        for folder in [self.folder.clone(), file::parent(&self.folder)] {
            RESOLVER_NAMES.iter().for_each(|name| self.add_resolver(folder.join(name)));
        }
        let mut seen = foldhash::HashSet::default();
        self.routes.retain(|route| seen.insert((route.skill.clone(), route.trigger.trim().to_lowercase())));
    }

    fn add_resolver(&mut self, path: PathBuf) {
        let Some(text) = self.read_document(&path) else { return };
        let source = Source::of(&path);
        self.routes.extend(triggers::in_resolver(&text).into_iter().map(|row| Route {
            trigger: row.trigger.to_owned(),
            skill: row.skill.to_owned(),
            source: source.at(row.line, 1),
            in_frontmatter: false,
        }));
        self.resolver.get_or_insert(path);
    }

    fn read_document(&mut self, path: &Path) -> Option<String> {
        let read = file::read_if_present(path, file::DOCUMENT_LIMIT)
            .map_err(|error| self.unreadable.push(Diagnostic::unreadable(Source::of(path), &error)));
        Some(read.ok()??.text)
    }

    /// The names of the skills' folders, and of those that a route leads to.
    pub(crate) fn skills(&self) -> impl Iterator<Item = &str> {
        self.names.iter().chain(self.routes.iter().map(|route| &route.skill)).map(String::as_str)
    }

    /// Fails on a folder with neither a resolver nor a trigger.
    pub(crate) fn require_routes(&self) -> Result<(), Unusable> {
        if self.resolver.is_some() || !self.routes.is_empty() {
            return Ok(());
        }
        let message = format!(
            "no skill in {}/ lists `triggers`, and there is no RESOLVER.md or AGENTS.md in that folder or beside \
             it. Add triggers, or use `routeval check`, which tests the skills' descriptions.",
            file::display(&self.folder)
        );
        Err(Unusable { code: "no_resolver", message })
    }
}
