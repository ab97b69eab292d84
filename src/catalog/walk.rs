//! Finds every SKILL.md under the roots, and says why any of them is left out.

use std::fs;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use rayon::prelude::*;

use super::Layout;
use crate::diagnostic::Severity::{self, Error, Note, Warning};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::file;

/// How many group folders may lie between a root and a skill's folder.
pub(super) const MAX_GROUPS: usize = 6;

/// Below this, folders are not even searched for skills to report.
const MAX_DEPTH: usize = 32;

/// Why nothing under a folder is loaded.
#[derive(Clone, Copy)]
enum Excluded {
    InsideSkill,
    Hidden,
    TooDeep,
}

struct Folder {
    path: PathBuf,
    /// With symlinks resolved.
    real: PathBuf,
    depth: usize,
    excluded: Option<Excluded>,
}

struct Entry {
    name: String,
    path: PathBuf,
    kind: fs::FileType,
}

impl Entry {
    fn is_searchable(&self) -> bool {
        self.kind.is_dir() && !self.name.starts_with('.') && self.name != "node_modules"
    }
}

#[derive(Default)]
pub(super) struct Walk {
    /// Each SKILL.md with the index of its root, in order of precedence.
    pub skills: Vec<(usize, PathBuf)>,
    pub fixtures: Vec<PathBuf>,
    pub diagnostics: Vec<Diagnostic>,
    /// Real paths of the folders and skill files taken so far.
    seen: HashSet<PathBuf>,
    root: usize,
    /// Symlinked folders wait until the real ones are done, so that a skill keeps its real name.
    links: Vec<Folder>,
    spreadsheets: Vec<PathBuf>,
}

pub(super) fn walk(layout: &Layout) -> Walk {
    let mut walk = Walk::default();
    for (index, root) in layout.roots.iter().enumerate() {
        let Ok(real) = dunce::canonicalize(&root.folder) else { continue };
        walk.root = index;
        let mut level = vec![Folder { path: root.folder.clone(), real, depth: 0, excluded: None }];
        while !level.is_empty() {
            level = walk.visit_all(level);
            if level.is_empty() {
                level = std::mem::take(&mut walk.links);
            }
        }
    }
    if !layout.focused && layout.roots.iter().all(|root| root.folder != layout.path) {
        walk.beside_roots(&layout.path);
    }
    if !walk.fixtures.is_empty() {
        for path in std::mem::take(&mut walk.spreadsheets) {
            let message =
                "not read: a spreadsheet is only searched for when the library has no routing-eval.jsonl";
            let help = "Convert it with `routeval import --write` and remove it, or pass it with --fixtures.";
            walk.report(Warning, Code::UnreadFixtures, &path, message, help);
        }
    }
    walk
}

impl Walk {
    /// Visits one level of folders, and returns the next.
    fn visit_all(&mut self, mut level: Vec<Folder>) -> Vec<Folder> {
        level.retain(|folder| self.is_first_visit(folder));
        let listings: Vec<_> = level.par_iter().map(|folder| entries(&folder.path)).collect();
        let mut next = Vec::new();
        for (folder, listing) in level.iter().zip(listings) {
            match listing {
                Ok(entries) => self.visit(folder, entries, &mut next),
                Err(_) if folder.excluded.is_some() => {}
                Err(error) => {
                    let message = format!("cannot list this folder: {error}");
                    self.report(
                        Error,
                        Code::UnreadableFile,
                        &folder.path,
                        &message,
                        "Check the folder's permissions.",
                    );
                }
            }
        }
        next
    }

    fn is_first_visit(&mut self, folder: &Folder) -> bool {
        if folder.excluded.is_some() {
            return !self.seen.contains(&folder.real);
        }
        let first = self.seen.insert(folder.real.clone());
        if !first && folder.path.is_symlink() {
            let path = skill_file_in(&folder.path).unwrap_or_else(|| folder.path.clone());
            self.already_loaded(&path, &folder.real);
        }
        first
    }

    fn visit(&mut self, folder: &Folder, entries: Vec<Entry>, next: &mut Vec<Folder>) {
        let is_skill = entries.iter().any(|entry| is_skill_file(&entry.name));
        // A SKILL.md directly in `skills/` is an index or a stray, and must not hide the skills beside it.
        let hides_children = is_skill && !(folder.depth == 0 && file::name(&folder.real) == "skills");
        let mut taken = false;
        for entry in entries {
            if is_skill_file(&entry.name) {
                self.skill_file(folder, entry, std::mem::replace(&mut taken, true));
            } else if folder.excluded.is_some() && is_fixture_name(&entry.name) {
                self.misplaced_fixtures(&entry.path);
            } else if let Some(files) = self.case_files(&entry.name) {
                files.push(entry.path);
            } else if entry.kind.is_dir() || entry.kind.is_symlink() {
                self.subfolder(folder, entry, hides_children, next);
            }
        }
    }

    fn skill_file(&mut self, folder: &Folder, entry: Entry, folder_has_one: bool) {
        let (severity, code, why, help) = match folder.excluded {
            Some(Excluded::InsideSkill) => {
                let help = "If it is a skill of its own, move it beside that one.";
                (Note, Code::NestedSkill, "it lies inside another skill's folder", help)
            }
            Some(Excluded::Hidden) => {
                let help = "To test it, pass that folder as PATH.";
                (Note, Code::HiddenSkill, "agents skip folders whose name starts with a dot", help)
            }
            Some(Excluded::TooDeep) => {
                let help = "Move it up, or pass a folder nearer to it as PATH.";
                (Warning, Code::SkillTooDeep, &*format!("it is more than {MAX_GROUPS} groups deep"), help)
            }
            None if folder_has_one => {
                let help = "Keep only SKILL.md.";
                (Warning, Code::ShadowedSkill, "its folder has the same file name in another case", help)
            }
            None => {
                let linked = entry.kind.is_symlink().then(|| dunce::canonicalize(&entry.path));
                return match linked.unwrap_or_else(|| Ok(folder.real.join(&entry.name))) {
                    Ok(real) if self.seen.insert(real.clone()) => self.skills.push((self.root, entry.path)),
                    Ok(real) => self.already_loaded(&entry.path, &real),
                    Err(_) => self.broken_link(&entry.path, "leads nowhere"),
                };
            }
        };
        self.report(severity, code, &entry.path, &format!("not loaded: {why}"), help);
    }

    /// The list that a file of this name belongs in, if it holds cases.
    fn case_files(&mut self, name: &str) -> Option<&mut Vec<PathBuf>> {
        let is_spreadsheet = ["routing-eval.csv", "routing-eval.tsv"].contains(&name);
        is_fixture_name(name)
            .then_some(&mut self.fixtures)
            .or(is_spreadsheet.then_some(&mut self.spreadsheets))
    }

    fn misplaced_fixtures(&mut self, path: &Path) {
        let message = "not read: fixtures belong in a skill's folder, the skills folder or PATH";
        let help = "Move the file there, or pass it with --fixtures.";
        self.report(Warning, Code::UnreadFixtures, path, message, help);
    }

    fn subfolder(&mut self, parent: &Folder, entry: Entry, in_skill: bool, next: &mut Vec<Folder>) {
        let depth = parent.depth + 1;
        let excluded = parent
            .excluded
            .or(in_skill.then_some(Excluded::InsideSkill))
            .or(entry.name.starts_with('.').then_some(Excluded::Hidden))
            .or((depth > MAX_GROUPS + 1).then_some(Excluded::TooDeep));
        if entry.name == ".git" {
            return;
        }
        if entry.name == "node_modules" || depth > MAX_DEPTH {
            return self.not_searched(&entry.path);
        }
        if entry.kind.is_dir() {
            let real = parent.real.join(&entry.name);
            return next.push(Folder { path: entry.path, real, depth, excluded });
        }
        if excluded.is_some() {
            return;
        }
        match dunce::canonicalize(&entry.path) {
            Err(_) => self.broken_link(&entry.path, "leads nowhere, or round in a loop"),
            Ok(real) if parent.real.starts_with(&real) => {
                self.broken_link(&entry.path, "loops back to a folder above it")
            }
            Ok(real) if real.is_dir() => self.links.push(Folder { path: entry.path, real, depth, excluded }),
            Ok(_) => {}
        }
    }

    /// In a repository, takes the fixtures at its top, and names what lies beside its skills folders.
    fn beside_roots(&mut self, repository: &Path) {
        for entry in entries(repository).unwrap_or_default() {
            if let Some(files) = self.case_files(&entry.name) {
                files.push(entry.path);
            } else if entry.is_searchable() && self.is_unvisited(&entry.path) {
                self.beside_root(&entry.path);
            } else if entry.name.starts_with('.') && self.is_unvisited(&entry.path.join("skills")) {
                self.not_searched(&entry.path.join("skills"));
            }
        }
    }

    fn beside_root(&mut self, folder: &Path) {
        let mut is_group = false;
        for inner in entries(folder).unwrap_or_default() {
            if is_fixture_name(&inner.name) {
                self.misplaced_fixtures(&inner.path);
            } else if is_skill_file(&inner.name) || (inner.name == "skills" && self.is_unvisited(&inner.path))
            {
                self.not_searched(&inner.path);
            } else if inner.is_searchable() && self.is_unvisited(&inner.path.join("skills")) {
                self.not_searched(&inner.path.join("skills"));
            } else if inner.is_searchable() && !is_group {
                is_group = inner.path.join("SKILL.md").is_file() && self.is_unvisited(&inner.path);
            }
        }
        if is_group {
            self.not_searched(folder);
        }
    }

    fn is_unvisited(&self, folder: &Path) -> bool {
        dunce::canonicalize(folder).is_ok_and(|real| !self.seen.contains(&real) && real.is_dir())
    }

    fn not_searched(&mut self, path: &Path) {
        let message = "not searched: it is no part of the library's skills folders";
        let help = "To test the skills there, pass that folder as PATH.";
        self.report(Note, Code::NotSearched, path, message, help);
    }

    fn already_loaded(&mut self, path: &Path, real: &Path) {
        let message =
            format!("not loaded again: it is the same as {}, through a symlink", file::display(real));
        self.report(Note, Code::LinkedSkill, path, &message, "Nothing to do.");
    }

    fn broken_link(&mut self, path: &Path, problem: &str) {
        let help = "Point it at a skill's folder, or remove it.";
        self.report(Warning, Code::BrokenLink, path, &format!("this symlink {problem}"), help);
    }

    fn report(&mut self, severity: Severity, code: Code, path: &Path, message: &str, help: &str) {
        self.diagnostics.push(Diagnostic::new(severity, code, Source::of(path), message, help));
    }
}

/// A folder's entries, sorted by name so that results do not depend on the file system.
fn entries(folder: &Path) -> std::io::Result<Vec<Entry>> {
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

fn is_skill_file(name: &str) -> bool {
    name.eq_ignore_ascii_case("SKILL.md")
}

pub(super) fn skill_file_in(folder: &Path) -> Option<PathBuf> {
    files_in(folder, is_skill_file).into_iter().next()
}

/// `routing-eval.jsonl` or `NAME.routing-eval.jsonl`, or the same as `.json`.
pub(crate) fn is_fixture_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let stem = name.strip_suffix(".jsonl").or_else(|| name.strip_suffix(".json"));
    stem.is_some_and(|stem| stem == "routing-eval" || stem.ends_with(".routing-eval"))
}
