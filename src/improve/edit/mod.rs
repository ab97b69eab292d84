//! Writes trigger edits into a library's text, and leaves every other byte alone.
//!
//! Triggers are written in too many ways for a rule to be right about all. So `splice` offers ways
//! to write an edit, the likeliest first, and the first that reads back as intended is kept.
//!
//! A new phrase goes beside the skill's frontmatter triggers, else in its resolver row, else under a new key.

mod description;
mod hook;
mod splice;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

pub(crate) use description::writable;
pub(crate) use hook::is_hooked;

use crate::catalog::{Catalog, Origin, Skill, SkillId, Trigger, resolver, skill_file};
use crate::file::{self, Decoded, Encoding, Version};
use crate::yaml::{Node, Value};
use crate::{Error, text};

/// A change to one skill's triggers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Edit {
    pub skill: SkillId,
    /// The normalised trigger that `phrases` replace. Without one, they are added.
    pub narrows: Option<String>,
    pub phrases: Vec<String>,
}

#[derive(Debug, Clone)]
struct Change {
    old: Decoded,
    new: String,
}

/// A library with edits that are not on disk yet.
#[derive(Debug)]
pub(crate) struct Draft {
    /// As loading the edited files would give it.
    pub catalog: Catalog,
    files: BTreeMap<PathBuf, Change>,
}

/// A draft as a report gives it.
#[derive(Serialize)]
pub(crate) struct Patch {
    pub applied: bool,
    pub notes: Vec<String>,
    pub files: Vec<String>,
    pub diff: String,
}

impl Draft {
    pub(crate) fn new(catalog: &Catalog) -> Self {
        Self { catalog: catalog.clone(), files: BTreeMap::new() }
    }

    /// The files that the edit changes; `None`, with nothing changed, when it cannot be written.
    pub(crate) fn apply(&mut self, edit: &Edit) -> Option<Vec<String>> {
        let skill = self.catalog.skill(edit.skill);
        if is_hooked(&self.catalog, skill) {
            return self.apply_to_hook(edit);
        }
        let paths: BTreeSet<_> = skill
            .triggers
            .iter()
            .map(|trigger| self.path_of(skill, trigger))
            .chain([skill.path.clone()])
            .collect();
        let before: Vec<_> = paths.into_iter().filter_map(|path| Some((self.text(&path)?, path))).collect();
        let (first, rest) = edit.phrases.split_first()?;
        let written = match &edit.narrows {
            Some(old) => self.replace_everywhere(edit.skill, old, first),
            None => self.add(edit.skill, first),
        } && rest.iter().all(|phrase| self.add(edit.skill, phrase));
        let changed: Vec<_> = before.into_iter().filter(|(old, path)| self.files[path].new != *old).collect();
        if written {
            return Some(changed.iter().map(|(_, path)| file::display(path)).collect());
        }
        for (old, path) in changed {
            self.set(edit.skill, &path, old);
        }
        None
    }

    /// Beside the skill's other triggers, in the frontmatter if it has some there.
    fn add(&mut self, id: SkillId, phrase: &str) -> bool {
        let skill = self.catalog.skill(id).clone();
        let mut wanted = phrases(&skill);
        wanted.push(phrase.to_owned());
        let mut anchors: Vec<_> = skill.triggers.iter().enumerate().rev().collect();
        anchors.sort_by_key(|(_, trigger)| trigger.origin as u8);
        for (index, anchor) in anchors {
            let path = self.path_of(&skill, anchor);
            let previous = index.checked_sub(1).map(|index| &skill.triggers[index]);
            let previous = previous.filter(|previous| previous.source.file == anchor.source.file);
            if self.write(id, &path, &wanted, |text| splice::beside(text, anchor, previous, phrase)) {
                return true;
            }
        }
        self.write(id, &skill.path, &wanted, |text| splice::under_key(text, &skill, phrase))
    }

    fn replace_everywhere(&mut self, id: SkillId, old: &str, new: &str) -> bool {
        loop {
            let skill = self.catalog.skill(id).clone();
            let Some(index) = skill.triggers.iter().position(|trigger| trigger.normalized == old) else {
                return true;
            };
            let (trigger, mut wanted) = (&skill.triggers[index], phrases(&skill));
            wanted[index] = new.to_owned();
            let path = self.path_of(&skill, trigger);
            if text::normalize(new) == old
                || !self.write(id, &path, &wanted, |text| splice::instead(text, trigger, new))
            {
                return false;
            }
        }
    }

    /// Keeps the first of `versions` under which the skill has the `wanted` phrases, and nothing else differs.
    fn write(
        &mut self,
        id: SkillId,
        path: &Path,
        wanted: &[String],
        versions: impl FnOnce(&str) -> Vec<String>,
    ) -> bool {
        let Some(old) = self.text(path) else { return false };
        let mut wanted = wanted.to_vec();
        wanted.sort();
        let (rest, was_broken) = (self.all_but_triggers(id), self.catalog.skill(id).recovered);
        for version in versions(&old) {
            let fits = self.files[path].old.encoding.encode(&version).is_some();
            if fits && self.set(id, path, version) {
                let skill = self.catalog.skill(id);
                let mut found = phrases(skill);
                found.sort();
                if found == wanted && skill.recovered == was_broken && self.all_but_triggers(id) == rest {
                    return true;
                }
            }
        }
        self.set(id, path, old);
        false
    }

    /// What an edit of the skill's triggers must leave as it is.
    fn all_but_triggers(&self, id: SkillId) -> (Vec<String>, Vec<usize>) {
        let skill = self.catalog.skill(id);
        let mut texts = vec![skill.body().to_owned()];
        other_fields(&skill.frontmatter, &mut texts);
        let rows = self.catalog.resolvers.iter().map(|resolver| resolver.rows.len());
        let routes = self.catalog.skills().map(|(other, skill)| {
            skill.dispatched_from.len() + if other == id { 0 } else { skill.triggers.len() }
        });
        (texts, rows.chain(routes).collect())
    }

    fn path_of(&self, skill: &Skill, trigger: &Trigger) -> PathBuf {
        let mut resolvers = self.catalog.resolvers.iter();
        let resolver = resolvers.find(|resolver| resolver.source.file == trigger.source.file);
        resolver.map_or(&skill.path, |resolver| &resolver.path).clone()
    }

    /// The file with the edits so far. The catalog's copy lacks the encoding and the line ends.
    fn text(&mut self, path: &Path) -> Option<String> {
        if !self.files.contains_key(path) {
            let old = file::read(path, file::DOCUMENT_LIMIT).ok()?;
            self.files.insert(path.to_owned(), Change { new: old.text.clone(), old });
        }
        Some(self.files[path].new.clone())
    }

    /// Gives the skill's file, or a resolver, a new text, and reads it.
    fn set(&mut self, id: SkillId, path: &Path, text: String) -> bool {
        let catalog = &mut self.catalog;
        if let Some(index) = catalog.resolvers.iter().position(|resolver| resolver.path == path) {
            catalog.resolvers[index].rows = resolver::parse(&text, &|label| catalog.find(label).is_some());
            catalog.resolvers[index].text.clone_from(&text);
        } else {
            let skill = &mut catalog.skills[id.index()];
            let (Some(read), _) = skill_file::parse(text.clone(), skill.path.clone(), skill.root) else {
                return false;
            };
            *skill = skill.replaced_by(read);
        }
        if !catalog.resolvers.is_empty() {
            for skill in &mut catalog.skills {
                skill.triggers.retain(|trigger| matches!(trigger.origin, Origin::Frontmatter | Origin::Hook));
                skill.dispatched_from.clear();
            }
            let (resolvers, known) = (std::mem::take(&mut catalog.resolvers), catalog.diagnostics.len());
            resolver::merge(catalog, resolvers);
            catalog.diagnostics.truncate(known);
        }
        if let Some(change) = self.files.get_mut(path) {
            change.new = text;
        }
        true
    }

    fn changes(&self) -> impl Iterator<Item = (&PathBuf, &Change)> {
        self.files.iter().filter(|(_, change)| change.old.text != change.new)
    }

    /// Writes the files if asked to `apply`, and adds to `notes` what a user of the diff must know.
    pub(crate) fn finish(
        &self,
        apply: bool,
        mut notes: Vec<String>,
        redactor: &text::Redactor,
    ) -> Result<Patch, Error> {
        let foreign =
            self.changes().filter(|(_, change)| !matches!(change.old.encoding, Encoding::Utf8 { .. }));
        let foreign: Vec<_> = foreign.map(|(path, _)| file::display(path)).collect();
        if !foreign.is_empty() {
            notes.push(format!("Not UTF-8, so use --apply rather than the diff: {}.", foreign.join(", ")));
        }
        let files: Vec<_> = self.changes().map(|(path, _)| file::display(path)).collect();
        let applied = apply && !files.is_empty();
        if applied {
            self.save()?;
        }
        // A diff with a mark in it would not apply, or would write the mark into the file.
        let diffs = self.changes().map(|(path, change)| (path, self.diff(path, change)));
        let (private, shown): (Vec<_>, Vec<_>) = diffs.partition(|(_, diff)| redactor.would_change(diff));
        notes.extend(private.iter().map(|(path, _)| {
            let why = "a secret or a denylisted name stands near the edit. Use --apply, or --reveal";
            format!("The diff leaves out {}: {why}.", file::display(path))
        }));
        Ok(Patch { applied, notes, files, diff: shown.into_iter().map(|(_, diff)| diff).collect() })
    }

    /// A unified diff. Its paths start at the working folder, or at the library when that lies elsewhere.
    fn diff(&self, path: &Path, Change { old, new }: &Change) -> String {
        let mut name = file::display(path);
        if Path::new(&name).is_absolute() || name.split('/').any(|part| part == "..") {
            let (path, homes) = (file::real(path), [Path::new("."), &self.catalog.layout.base]);
            let inside = homes.iter().find_map(|home| path.strip_prefix(file::real(home)).ok());
            name = inside.map_or(name, file::display);
        }
        let mark = if old.encoding == (Encoding::Utf8 { bom: true }) { "\u{feff}" } else { "" };
        let (old, new) = (format!("{mark}{}", old.text), format!("{mark}{new}"));
        let (old_name, new_name) = (format!("a/{name}"), format!("b/{name}"));
        let (old, new) = (Version { name: &old_name, text: &old }, Version { name: &new_name, text: &new });
        file::unified_diff(old, new, 2)
    }

    /// Replaces all the changed files, or none, as when one has changed since it was read.
    fn save(&self) -> Result<(), Error> {
        let mut changes = file::Changes::begin(self.changes().map(|(path, _)| path))?;
        self.changes().try_for_each(|(path, Change { old, new })| changes.replace(path, old, new))?;
        changes.commit()
    }
}

fn phrases(skill: &Skill) -> Vec<String> {
    skill.triggers.iter().map(|trigger| trigger.phrase.clone()).collect()
}

fn other_fields(node: &Node, texts: &mut Vec<String>) {
    match &node.value {
        Value::Null => {}
        Value::Text(text) => texts.push(text.clone()),
        Value::List(items) => items.iter().for_each(|item| other_fields(item, texts)),
        Value::Map(entries) => {
            for (key, node) in entries.iter().filter(|(key, _)| !splice::KEYS.contains(&key.as_str())) {
                texts.push(key.clone());
                other_fields(node, texts);
            }
        }
    }
}
