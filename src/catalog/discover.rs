//! Which folders hold the library, given the PATH that the user typed.

use std::fs;
use std::path::{Path, PathBuf};

use super::walk::{MAX_GROUPS, skill_file_in};
use crate::{Error, file};

/// Where a repository keeps skills. On a name clash the earlier wins.
const SKILL_FOLDERS: [&str; 5] =
    ["skills", ".claude/skills", ".agents/skills", ".codex/skills", ".cursor/skills"];

/// A folder to search for skills.
#[derive(Debug, Clone)]
pub(crate) struct Root {
    pub folder: PathBuf,
    /// What a cost report calls the skills found here.
    pub label: String,
}

/// The folders that make up a library.
#[derive(Debug, Clone)]
pub(crate) struct Layout {
    /// PATH as given.
    pub path: PathBuf,
    /// The folder that the skills folders belong to, such as the repository.
    pub base: PathBuf,
    /// On a name clash the earlier wins.
    pub roots: Vec<Root>,
    /// PATH is one skill's folder in a larger library. The others compete, but only its cases run.
    pub focused: bool,
}

impl Layout {
    pub(crate) fn detect(path: &Path) -> Result<Self, Error> {
        let path = folder_of(path)?;
        let real = dunce::canonicalize(&path).unwrap_or_else(|_| path.clone());
        let library = |folder: PathBuf, base: PathBuf, focused: bool| Self {
            path: path.clone(),
            base,
            roots: vec![Root { folder, label: "skills".to_owned() }],
            focused,
        };
        let is_skill = skill_file_in(&path).is_some();
        if is_skill && let Some(folder) = enclosing_library(&path, &real) {
            return Ok(library(folder.clone(), base_of(&folder), true));
        }
        if file::name(&real) == "skills" && !path.join("skills").is_dir() {
            return Ok(library(path.clone(), base_of(&path), false));
        }
        let mut roots: Vec<Root> = SKILL_FOLDERS
            .iter()
            .map(|label| Root { folder: path.join(label), label: (*label).to_owned() })
            .filter(|root| root.folder.is_dir() && skill_file_in(&root.folder).is_none())
            .collect();
        let has_skills_folder = roots.first().is_some_and(|root| root.label == "skills");
        if roots.is_empty() || is_skill || (!has_skills_folder && holds_skills(&path)) {
            roots.push(Root { folder: path.clone(), label: "skills".to_owned() });
        }
        Ok(Self { base: path.clone(), path, roots, focused: false })
    }

    /// The places to name when nothing is found.
    pub(super) fn searched(&self) -> Vec<String> {
        let mut folders: Vec<_> = self.roots.iter().map(|root| file::display(&root.folder)).collect();
        if self.base == self.path {
            let usual = SKILL_FOLDERS.iter().map(|folder| file::display(&self.base.join(folder)));
            folders.extend(usual.filter(|folder| !folders.contains(folder)).collect::<Vec<_>>());
        }
        folders
    }

    /// PATH, each skills folder and the base: where files about the whole library may be.
    pub(crate) fn homes(&self) -> Vec<PathBuf> {
        let roots = self.roots.iter().map(|root| &root.folder);
        distinct_paths([&self.path].into_iter().chain(roots).chain([&self.base]).cloned())
    }

    /// The first skills folder.
    pub(crate) fn skills_folder(&self) -> &Path {
        self.roots.first().map_or(&self.path, |root| &root.folder)
    }

    /// The whole library's file of this name: the one that exists, or else a new one in the skills folder.
    pub(crate) fn library_file(&self, name: &str) -> PathBuf {
        let homes = self.homes().into_iter().filter(|home| !self.focused || *home != self.path);
        homes
            .map(|home| home.join(name))
            .find(|path| path.is_file())
            .unwrap_or_else(|| self.skills_folder().join(name))
    }
}

/// Keeps the first of the paths that lead to one place.
pub(crate) fn distinct_paths(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut seen = foldhash::HashSet::default();
    paths
        .into_iter()
        .filter(|path| seen.insert(dunce::canonicalize(path).unwrap_or_else(|_| path.clone())))
        .collect()
}

fn folder_of(path: &Path) -> Result<PathBuf, Error> {
    let remedy = "PATH is a repository, a skills folder or one skill's folder.";
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => Ok(path.components().collect()),
        Ok(_) if file::name(path).eq_ignore_ascii_case("SKILL.md") => Ok(file::parent(path)),
        Ok(_) => Err(Error::usage(
            format!("{} is a file, not a folder", file::display(path)),
            format!("{remedy} Pass a file of cases with --fixtures."),
        )),
        Err(error) => Err(Error::usage(format!("cannot open {}: {error}", file::display(path)), remedy)),
    }
}

/// The skills folder above a skill's folder. A skill tested without its rivals would look too good.
fn enclosing_library(skill_folder: &Path, real: &Path) -> Option<PathBuf> {
    let mut folder = skill_folder.to_owned();
    for (level, ancestor) in real.ancestors().enumerate().take(MAX_GROUPS + 2) {
        let is_library =
            file::name(ancestor) == "skills" || (level == 1 && ancestor.join("RESOLVER.md").is_file());
        if level > 0 && is_library {
            // Through a symlink, the folder above the typed path is not the one above the real path.
            let typed_leads_there = dunce::canonicalize(&folder).is_ok_and(|found| found == ancestor);
            return Some(if typed_leads_there { folder } else { ancestor.to_owned() });
        }
        if level > 0 && ancestor.join(".git").exists() {
            return None;
        }
        folder = file::parent(&folder);
    }
    None
}

/// The repository of `skills` or `.claude/skills`; any other folder is its own base.
fn base_of(skills_folder: &Path) -> PathBuf {
    let real = dunce::canonicalize(skills_folder).unwrap_or_default();
    match SKILL_FOLDERS.iter().rposition(|usual| real.ends_with(usual)) {
        Some(0) => file::parent(skills_folder),
        Some(_) => file::parent(&file::parent(skills_folder)),
        None => skills_folder.to_owned(),
    }
}

fn holds_skills(folder: &Path) -> bool {
    fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| skill_file_in(&entry.path()).is_some())
}
