//! Lists a folder, and tells by their names which of its files are skills or cases.

use std::fs;
use std::path::{Path, PathBuf};

use crate::file;

/// How many group folders may lie between a root and a skill's folder.
pub(super) const MAX_GROUPS: usize = 6;

#[derive(Clone)]
pub(super) struct Entry {
    pub name: String,
    pub path: PathBuf,
    pub kind: fs::FileType,
}

impl Entry {
    pub(super) fn is_searchable(&self) -> bool {
        self.kind.is_dir() && !self.name.starts_with('.') && self.name != "node_modules"
    }
}

/// A folder's entries, sorted by name so that results do not depend on the file system.
pub(super) fn entries(folder: &Path) -> std::io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        entries.push(Entry { name, path: entry.path(), kind: entry.file_type()? });
    }
    entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

/// The files in `folder` whose name is `wanted`, in name order.
pub(crate) fn files_in(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let entries = entries(folder).unwrap_or_default();
    entries.into_iter().filter(|entry| wanted(&entry.name)).map(|entry| entry.path).collect()
}

pub(super) fn is_skill_file(name: &str) -> bool {
    name.eq_ignore_ascii_case("SKILL.md")
}

pub(super) fn skill_file_in(folder: &Path) -> Option<PathBuf> {
    files_in(folder, is_skill_file).into_iter().next()
}

pub(super) fn is_case_file(name: &str) -> bool {
    is_fixture_name(name) || ["routing-eval.csv", "routing-eval.tsv"].contains(&name)
}

/// `routing-eval.jsonl` or `NAME.routing-eval.jsonl`, or the same as `.json`.
pub(crate) fn is_fixture_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let stem = name.strip_suffix(".jsonl").or_else(|| name.strip_suffix(".json"));
    stem.is_some_and(|stem| stem == "routing-eval" || stem.ends_with(".routing-eval"))
}

pub(crate) fn holds_skills(folder: &Path) -> bool {
    fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| skill_file_in(&entry.path()).is_some())
}

pub(super) fn folder_name(skill_file: &Path) -> String {
    let folder = file::parent(skill_file);
    let real = folder.file_name().is_none().then(|| dunce::canonicalize(&folder).ok()).flatten();
    file::name(&real.unwrap_or(folder))
}

/// Keeps the first of the paths that lead to one place.
pub(crate) fn distinct_paths(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut seen = foldhash::HashSet::default();
    paths.into_iter().filter(|path| seen.insert(file::real(path))).collect()
}
