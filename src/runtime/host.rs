//! Reads the runtime's own settings files, whatever their syntax, into one JSON tree.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::profile::Profile;
use crate::catalog::strings;
use crate::diagnostic::Source;
use crate::yaml::{self, MAX_NESTING};
use crate::{Error, file, text};

const REMEDY: &str = "Correct the agent's settings file; it decides which skills are listed.";

/// How many files one settings file may pull in through `$include`.
const MAX_INCLUDES: usize = 32;

/// Whose settings a file holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Home,
    Project,
    /// The file that `config` names stands for all.
    Both,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct HostSettings {
    tree: Value,
    pub files: Vec<PathBuf>,
    /// Each file's own settings, for an agent that does not merge them all.
    apart: Vec<(Scope, Value)>,
}

impl HostSettings {
    /// A later file overrides an earlier one, key by key.
    pub(super) fn read(files: Vec<(PathBuf, Scope)>, profile: &Profile) -> Result<Self, Error> {
        let mut settings = Self::default();
        for (path, scope) in files {
            let mut tree = read(&path, &mut { MAX_INCLUDES })?;
            if scope == Scope::Project {
                profile.home_keys.iter().for_each(|key| set(&mut tree, key, Value::Null));
            }
            settings.apart.push((scope, tree.clone()));
            merge(&mut settings.tree, tree);
            let is_wrong = |key: &&&str| !settings.get(key).is_null() && settings.number(key).is_none();
            if let Some(key) = profile.number_keys.iter().find(is_wrong) {
                let problem = format!("`{key}` is not a number from 0 up");
                return Err(Error::invalid(&path, line_of(&path, key), problem, REMEDY));
            }
            settings.files.push(path);
        }
        Ok(settings)
    }

    pub(super) fn set(&mut self, dotted: &str, value: Value) {
        set(&mut self.tree, dotted, value);
    }

    pub(super) fn merge(&mut self, over: Value) {
        merge(&mut self.tree, over);
    }

    /// Null when it is not set.
    pub(super) fn get(&self, dotted: &str) -> &Value {
        dotted.split('.').fold(&self.tree, |value, key| &value[key])
    }

    /// Where the last file that has `word` under the key `dotted` says so.
    pub(super) fn place_of(&self, dotted: &str, word: &str) -> Option<Source> {
        let has_it = |tree: &Value| {
            let value = dotted.split('.').fold(tree, |value, key| &value[key]);
            !value.is_null() && value.to_string().contains(word)
        };
        let path = &self.files[self.apart.iter().rposition(|(_, tree)| has_it(tree))?];
        let text = file::read_text(path, file::DOCUMENT_LIMIT).ok()?;
        let key = text.find(dotted.rsplit('.').next()?).unwrap_or(0);
        let offset = key + text[key..].find(word).unwrap_or(0);
        Some(Source::of(path).at(text::LineIndex::new(&text).line(offset), 1))
    }

    pub(super) fn strings(&self, dotted: &str) -> impl Iterator<Item = &str> {
        strings(self.get(dotted))
    }

    /// The strings under a top-level key, in the files of one scope.
    pub(super) fn strings_in(&self, scope: Scope, key: &str) -> impl Iterator<Item = &str> {
        let trees = self.apart.iter().filter(move |(own, _)| [scope, Scope::Both].contains(own));
        trees.flat_map(move |(_, tree)| strings(&tree[key]))
    }

    pub(super) fn number(&self, dotted: &str) -> Option<f64> {
        let value = self.get(dotted);
        value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|number| *number >= 0.0)
    }

    pub(super) fn limit(&self, (dotted, default): (&str, usize)) -> usize {
        self.size(dotted).unwrap_or(default)
    }

    pub(super) fn size(&self, dotted: &str) -> Option<usize> {
        self.number(dotted).map(|number| number as usize)
    }
}

pub(super) fn set(tree: &mut Value, dotted: &str, value: Value) {
    let place = dotted.split('.').fold(tree, |place, key| {
        if !place.is_object() {
            *place = Value::Null;
        }
        &mut place[key]
    });
    *place = value;
}

/// The first line that names the last part of a dotted `key`.
fn line_of(path: &Path, key: &str) -> u32 {
    let (text, name) =
        (file::read_text(path, file::DOCUMENT_LIMIT).unwrap_or_default(), key.rsplit('.').next());
    let found = text::lines(&text).find(|line| line.text.contains(name.unwrap_or(key)));
    found.map_or(1, |line| line.number)
}

fn read(path: &Path, includes_left: &mut usize) -> Result<Value, Error> {
    let text = file::read_text(path, file::DOCUMENT_LIMIT)?;
    let text = text::unix_line_ends(&text);
    let invalid = |line: u32, reason: &str| Error::invalid(path, line, reason, REMEDY);
    let mut tree = match path.extension().and_then(|extension| extension.to_str()) {
        _ if text.trim().is_empty() => Value::Null,
        Some("toml") => toml::from_str(&text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            invalid(text::LineIndex::new(&text).line(start), error.message())
        })?,
        Some("yaml" | "yml") => {
            from_yaml(&yaml::parse(&text, 1).map_err(|error| invalid(error.line(), &error.to_string()))?)
        }
        _ if nests_too_deep(&text) => return Err(invalid(1, "it nests too deep")),
        _ => json5::from_str(&text).map_err(|error| {
            let line = error.position().map_or(1, |at| at.line as u32 + 1);
            invalid(line, &format!("this is not JSON5: {error}"))
        })?,
    };
    expand_includes(&mut tree, path, includes_left)?;
    Ok(tree)
}

/// The JSON5 parser recurses without a limit.
fn nests_too_deep(text: &str) -> bool {
    let (mut depth, mut chars) = (0_usize, text.chars().peekable());
    while let Some(c) = chars.next().filter(|_| depth <= MAX_NESTING) {
        match (c, chars.peek()) {
            ('{' | '[', _) => depth += 1,
            ('}' | ']', _) => depth = depth.saturating_sub(1),
            ('"' | '\'', _) => {
                while let Some(inside) = chars.next().filter(|inside| *inside != c) {
                    chars.next_if(|_| inside == '\\');
                }
            }
            ('/', Some('/')) => {
                while chars.next_if(|next| !matches!(next, '\n' | '\u{2028}' | '\u{2029}')).is_some() {}
            }
            ('/', Some('*')) => {
                chars.next();
                while chars.next().is_some_and(|next| next != '*' || chars.next_if_eq(&'/').is_none()) {}
            }
            _ => {}
        }
    }
    depth > MAX_NESTING
}

/// An object with `$include` becomes those files merged, under its own other keys.
fn expand_includes(tree: &mut Value, path: &Path, includes_left: &mut usize) -> Result<(), Error> {
    let Value::Object(object) = tree else { return Ok(()) };
    let includes = object.shift_remove("$include").unwrap_or_default();
    for value in object.values_mut() {
        expand_includes(value, path, includes_left)?;
    }
    let mut included = Value::Null;
    for relative in strings(&includes) {
        *includes_left = includes_left.checked_sub(1).ok_or_else(|| {
            let problem = format!("`$include` loops, or pulls in more than {MAX_INCLUDES} files");
            Error::invalid(path, 1, problem, "Remove the `$include` that leads back to this file.")
        })?;
        merge(&mut included, read(&file::parent(path).join(relative), includes_left)?);
    }
    if !included.is_null() {
        if !object.is_empty() {
            merge(&mut included, tree.take());
        }
        *tree = included;
    }
    Ok(())
}

/// Objects merge, lists join, and any other value is replaced.
fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (_, Value::Null) => {}
        (Value::Object(base), Value::Object(over)) => {
            over.into_iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(base), Value::Array(over)) => base.extend(over),
        (base, over) => *base = over,
    }
}

fn from_yaml(node: &yaml::Node) -> Value {
    match &node.value {
        yaml::Value::Null => Value::Null,
        yaml::Value::Text(text) => text.as_str().into(),
        yaml::Value::List(items) => items.iter().map(from_yaml).collect(),
        yaml::Value::Map(entries) => {
            entries.iter().map(|(key, node)| (key.clone(), from_yaml(node))).collect()
        }
    }
}
