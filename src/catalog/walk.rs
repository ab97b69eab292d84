//! Finds every SKILL.md under the roots, and says why any of them is left out.

mod beside;
mod commands;
mod subagents;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::discover::Layout;
use super::files::Files;
use super::folder::{
    Entry, MAX_GROUPS, holds_skills, is_case_file, is_fixture_name, is_skill_file, skill_file_in,
};
use super::found::Found;
use super::ignore_files::IgnoreRules;
use super::link::{link_fault, target_in_text};
use super::reach::{Miss, lies_aside};
use super::root::{Role, Root};
use crate::diagnostic::Severity::{self, Error, Note, Warning};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::file;

/// Below this, folders are not even searched for skills to report.
const MAX_DEPTH: usize = 32;

/// Why nothing under a folder is loaded.
#[derive(Clone, Copy)]
enum Excluded {
    InsideSkill,
    Hidden,
    TooDeep,
    /// A skill there is kept, switched off, so that its cases fail.
    Missed(Miss),
}

struct Folder {
    path: PathBuf,
    /// With symlinks resolved.
    real: PathBuf,
    depth: usize,
    excluded: Option<Excluded>,
    ignore: IgnoreRules,
}

#[derive(Default)]
pub(super) struct Walk {
    /// In order of precedence.
    pub skills: Vec<Found>,
    pub fixtures: Vec<PathBuf>,
    pub diagnostics: Vec<Diagnostic>,
    /// Real paths of the folders and skill files taken so far, and the plugins that took each.
    seen: HashMap<PathBuf, Vec<Option<Arc<str>>>>,
    /// Real paths of the case files, and of the skills out of reach.
    noted: HashSet<PathBuf>,
    /// The root that is being searched, and its index.
    root: Root,
    index: usize,
    /// Symlinked folders wait until the real ones are done, so that a skill keeps its real name.
    links: Vec<Folder>,
    spreadsheets: Vec<PathBuf>,
}

pub(super) fn walk(layout: &Layout, files: &Files) -> Walk {
    let mut walk = Walk::default();
    for (index, root) in layout.roots.iter().enumerate() {
        (walk.index, walk.root) = (index, root.clone());
        match root {
            Root { holds_commands: true, .. } => walk.commands(&root.folder, 0),
            Root { holds_subagents: true, .. } => walk.subagents(&root.folder, &mut HashSet::default()),
            _ => walk.search(files),
        }
    }
    walk.root = Root::default();
    let own = layout.plugins.iter().filter(|plugin| !plugin.is_installed && plugin.folder != layout.base);
    own.for_each(|plugin| walk.cases_in(&plugin.folder));
    if !layout.focused && layout.roots.iter().all(|root| root.folder != layout.path) {
        walk.beside_roots(&layout.path);
    }
    // One root may pass over what a later one takes.
    let skills = walk.skills.iter().map(|found| &found.path);
    let taken: HashSet<_> = skills.chain(&walk.fixtures).map(|path| file::display(path)).collect();
    let mut said = HashSet::default();
    walk.diagnostics.retain(|skipped| {
        !taken.contains(&*skipped.source.file) && said.insert((skipped.source.clone(), skipped.code.clone()))
    });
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

/// Each SKILL.md under `roots` that is no template or test data, with its root.
pub(crate) fn skill_files<'a>(roots: &'a [Root], files: &Files) -> Vec<(&'a Root, PathBuf)> {
    let layout = Layout { roots: roots.to_vec(), focused: true, ..Layout::default() };
    let is_meant = |found: &Found| {
        let below = found.path.strip_prefix(&roots[found.root].folder).unwrap_or(&found.path).iter();
        found.miss.is_none() && !lies_aside(below)
    };
    let found = walk(&layout, files).skills.into_iter().filter(is_meant);
    found.map(|found| (&roots[found.root], found.path)).collect()
}

impl Walk {
    /// Any other Markdown file may turn out to be no skill.
    pub(super) fn has_skill_file(&self, layout: &Layout) -> bool {
        let mut found = self.skills.iter().filter(|found| !layout.roots[found.root].holds_subagents);
        found.any(|found| found.miss.is_none() || is_skill_file(&file::name(&found.path)))
    }

    fn search(&mut self, files: &Files) {
        let path = self.root.folder.clone();
        let Ok(real) = dunce::canonicalize(&path) else { return };
        let excluded = self.dropped_as_link().filter(|_| self.root.role != Role::Source && path.is_symlink());
        let mut level = vec![Folder { path, real, depth: 0, excluded, ignore: IgnoreRules::default() }];
        while !level.is_empty() {
            level = self.visit_all(level, files);
            if level.is_empty() {
                level = std::mem::take(&mut self.links);
            }
        }
    }

    /// Takes a file or folder, unless it is taken. A plugin may share one with the project or with another plugin.
    fn claim(&mut self, real: &Path) -> bool {
        let (Root { plugin, reach, role, .. }, owners) =
            (&self.root, self.seen.entry(real.to_owned()).or_default());
        let is_free = owners.iter().all(|owner| match (owner, plugin) {
            (Some(owner), Some(plugin)) => {
                owner != plugin && reach.is_some_and(|reach| reach.lists_shared_files_twice)
            }
            (None, None) => false,
            (None, Some(_)) => reach.is_some(),
            (Some(_), None) => reach.is_some() && *role != Role::Source && !self.root.is_in_home(),
        });
        owners.extend(is_free.then(|| plugin.clone()));
        is_free
    }

    /// Visits one level of folders, and returns the next.
    fn visit_all(&mut self, mut level: Vec<Folder>, files: &Files) -> Vec<Folder> {
        level.retain(|folder| self.is_first_visit(folder));
        let listings: Vec<_> = level.par_iter().map(|folder| files.entries(&folder.path)).collect();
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
            return !self.seen.contains_key(&folder.real);
        }
        let first = self.claim(&folder.real);
        if !first && folder.path.is_symlink() {
            let path = skill_file_in(&folder.path).unwrap_or_else(|| folder.path.clone());
            self.already_loaded(&path, &folder.real);
        }
        first
    }

    fn visit(&mut self, folder: &Folder, mut entries: Vec<Entry>, next: &mut Vec<Folder>) {
        let reach = self.root.reach;
        let ignore = match reach.is_some_and(|reach| reach.obeys_ignore_files) {
            true => folder.ignore.with_those_in(&folder.path, self.below_root(&folder.path)),
            false => IgnoreRules::default(),
        };
        let folder = &Folder { path: folder.path.clone(), real: folder.real.clone(), ignore, ..*folder };
        let is_skill = entries.iter().any(|entry| is_skill_file(&entry.name));
        let hides_children = match reach {
            // A SKILL.md directly in `skills/` is an index or a stray, and must not hide the skills beside it.
            None => is_skill && !(folder.depth == 0 && file::name(&folder.real) == "skills"),
            Some(reach) => {
                let is_taken = |entry: &Entry| entry.name == "SKILL.md" && !self.is_ignored(folder, entry);
                !reach.enters_skills
                    && (folder.depth > 0 || (reach.takes_own_file && !reach.looks_beside_own_file))
                    && entries.iter().any(is_taken)
            }
        };
        let is_searched = matches!(folder.excluded, None | Some(Excluded::Missed(_)));
        entries.sort_by_key(|entry| entry.name != "SKILL.md");
        let mut taken = false;
        for entry in entries {
            if is_skill_file(&entry.name) {
                self.skill_file(folder, entry, std::mem::replace(&mut taken, true));
            } else if !is_searched && is_fixture_name(&entry.name) {
                self.misplaced_fixtures(&entry.path);
            } else if is_case_file(&entry.name) {
                self.case_file(&folder.real, entry);
            } else if entry.name.ends_with(".md") && !hides_children && entry.path.is_file() {
                self.loose_file(folder, entry, is_skill);
            } else if entry.kind.is_dir() || entry.kind.is_symlink() {
                self.subfolder(folder, entry, hides_children, next);
            } else if is_searched && !is_skill && folder.depth <= 1 && self.root.role != Role::Rival {
                let leads_to_skills =
                    |target: PathBuf| skill_file_in(&target).is_some() || holds_skills(&target);
                if target_in_text(&entry.path).is_some_and(leads_to_skills) {
                    self.diagnostics.extend(link_fault(&entry.path, Code::BrokenLink));
                }
            }
        }
    }

    fn below_root<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root.folder).unwrap_or(path)
    }

    fn is_ignored(&self, folder: &Folder, file: &Entry) -> bool {
        folder.ignore.cover(self.below_root(&file.path), false)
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
                let is_test_data = lies_aside(self.below_root(&entry.path).iter());
                (
                    if is_test_data { Note } else { Warning },
                    Code::SkillTooDeep,
                    &*format!("it is more than {MAX_GROUPS} groups deep"),
                    help,
                )
            }
            _ if folder_has_one => {
                let help = "Keep only SKILL.md.";
                (Warning, Code::ShadowedSkill, "its folder has the same file name in another case", help)
            }
            Some(Excluded::Missed(miss)) => return self.take(folder, entry, Some(miss)),
            None => {
                let miss = self.miss(folder, &entry);
                return self.take(folder, entry, miss);
            }
        };
        self.report(severity, code, &entry.path, &format!("not loaded: {why}"), help);
    }

    /// Why the agent passes over a SKILL.md in a folder that it searches.
    fn miss(&self, folder: &Folder, entry: &Entry) -> Option<Miss> {
        let reach = self.root.reach?;
        let is_loose_skill = entry.name.ends_with(".md") && reach.takes_loose_files_at(folder.depth);
        let misses = [
            (self.is_ignored(folder, entry), Miss::Ignored),
            (folder.depth == 0 && !reach.takes_own_file, Miss::NoFolder),
            (entry.name != "SKILL.md" && !is_loose_skill, Miss::WrongCase),
            (entry.kind.is_symlink() && !reach.follows_linked_files, Miss::LinkedFile),
        ];
        misses.into_iter().find_map(|(applies, miss)| applies.then_some(miss))
    }

    /// A Markdown file of another name. Its frontmatter will tell whether it is meant as a skill.
    fn loose_file(&mut self, folder: &Folder, entry: Entry, is_beside_skill: bool) {
        if folder.excluded.is_some() || self.is_ignored(folder, &entry) {
            return;
        }
        let stem = entry.name.trim_end_matches(".md").to_lowercase();
        let is_named_as_skill = stem == "skills" || stem == file::name(&folder.path).to_lowercase();
        let is_in_skills_folder = self.root.role != Role::Source || file::name(&folder.real) == "skills";
        let is_document = ["readme", "agents", "claude", "resolver", "index"].contains(&stem.as_str());
        if self.root.reach.is_some_and(|reach| reach.takes_loose_files_at(folder.depth)) {
            self.take(folder, entry, None);
        } else if folder.depth == 0 && is_in_skills_folder && !is_document && !is_beside_skill {
            self.take(folder, entry, Some(Miss::NoFolder));
        } else if folder.depth == 1 && is_named_as_skill && !is_beside_skill && !holds_skills(&folder.path) {
            self.take(folder, entry, Some(Miss::WrongName));
        }
    }

    fn take(&mut self, folder: &Folder, entry: Entry, miss: Option<Miss>) {
        let linked = entry.kind.is_symlink().then(|| dunce::canonicalize(&entry.path));
        let Ok(real) = linked.unwrap_or_else(|| Ok(folder.real.join(&entry.name))) else {
            return self.broken_link(&entry.path, "leads nowhere");
        };
        if if miss.is_some() { self.noted.insert(real.clone()) } else { self.claim(&real) } {
            self.skills.push(Found { root: self.index, path: entry.path, real, miss });
        } else if miss.is_none() {
            self.already_loaded(&entry.path, &real);
        }
    }

    fn case_file(&mut self, real_folder: &Path, entry: Entry) {
        if self.root.role != Role::Rival && self.noted.insert(real_folder.join(&entry.name)) {
            let files =
                if is_fixture_name(&entry.name) { &mut self.fixtures } else { &mut self.spreadsheets };
            files.push(entry.path);
        }
    }

    fn misplaced_fixtures(&mut self, path: &Path) {
        let message = "not read: fixtures belong in a skill's folder, the skills folder or PATH";
        let help = "Move the file there, or pass it with --fixtures.";
        self.report(Warning, Code::UnreadFixtures, path, message, help);
    }

    fn subfolder(&mut self, parent: &Folder, entry: Entry, in_skill: bool, next: &mut Vec<Folder>) {
        let depth = parent.depth + 1;
        let (excluded, ignore) = (self.exclusion(parent, &entry, in_skill), parent.ignore.clone());
        if entry.name == ".git" {
            return;
        }
        let takes_packages = self.root.reach.is_some_and(|reach| reach.enters_node_modules);
        if (entry.name == "node_modules" && !takes_packages) || depth > MAX_DEPTH {
            return self.not_searched(&entry.path);
        }
        if entry.kind.is_dir() {
            let real = parent.real.join(&entry.name);
            return next.push(Folder { path: entry.path, real, depth, excluded, ignore });
        }
        if excluded.is_some() {
            return;
        }
        match dunce::canonicalize(&entry.path) {
            Err(_) => self.broken_link(&entry.path, "leads nowhere, or round in a loop"),
            Ok(real) if parent.real.starts_with(&real) => {
                self.broken_link(&entry.path, "loops back to a folder above it")
            }
            Ok(real) if real.is_dir() => {
                let excluded = self.dropped_as_link();
                let is_in_turn = self.root.reach.is_some_and(|reach| reach.takes_links_in_turn);
                let queue = if is_in_turn { next } else { &mut self.links };
                queue.push(Folder { path: entry.path, real, depth, excluded, ignore });
            }
            Ok(_) => {}
        }
    }

    fn dropped_as_link(&self) -> Option<Excluded> {
        self.root
            .reach
            .filter(|reach| reach.skips_linked_folders)
            .map(|_| Excluded::Missed(Miss::LinkedFolder))
    }

    fn exclusion(&self, parent: &Folder, entry: &Entry, in_skill: bool) -> Option<Excluded> {
        let (reach, depth) = (self.root.reach, parent.depth + 1);
        let is_hidden = entry.name.starts_with('.') && !reach.is_some_and(|reach| reach.enters_dot_folders);
        let is_ignored = || parent.ignore.cover(self.below_root(&entry.path), true);
        match (parent.excluded, reach) {
            (None | Some(Excluded::Missed(_)), _) if in_skill => Some(Excluded::InsideSkill),
            (Some(excluded), _) => Some(excluded),
            _ if is_hidden => Some(Excluded::Hidden),
            (_, None) => (depth > MAX_GROUPS + 1).then_some(Excluded::TooDeep),
            _ if is_ignored() => Some(Excluded::Missed(Miss::Ignored)),
            (_, Some(reach)) => (depth > reach.depth).then_some(Excluded::Missed(Miss::TooDeep)),
        }
    }

    fn not_searched(&mut self, path: &Path) {
        let message = "not searched, because it lies outside the library's skills folders";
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
        if self.root.role != Role::Rival {
            self.diagnostics.push(Diagnostic::new(severity, code, Source::of(path), message, help));
        }
    }
}
