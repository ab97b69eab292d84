//! A JSON file that describes plugins or rules, and the paths that it names.

use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::link::link_fault;
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::{file, text};

pub(crate) struct Manifest {
    pub json: Value,
    pub source: Source,
    text: String,
}

impl Manifest {
    /// A fault is a warning with this `code`.
    pub(crate) fn read(path: &Path, code: Code) -> Result<Self, Diagnostic> {
        if let Some(fault) = link_fault(path, code) {
            return Err(fault);
        }
        let source = Source::of(path);
        let fault = |source, message: String, help| Diagnostic::warning(code, source, message, help);
        let decoded = file::read(path, file::DOCUMENT_LIMIT).map_err(|error| {
            fault(source.clone(), format!("cannot read this file: {error}"), error.remedy())
        })?;
        let text = text::unix_line_ends(&decoded.text).into_owned();
        match serde_json::from_str::<Value>(&text) {
            Ok(json) if json.is_object() => Ok(Self { json, source, text }),
            Ok(_) => Err(fault(
                source,
                "this is not a JSON object".to_owned(),
                "Put its keys between `{` and `}`.",
            )),
            Err(error) => Err(fault(
                source.at(error.line().max(1) as u32, 1),
                format!("this is not valid JSON: {error}"),
                "Correct it. JSON allows no comments, and no comma after the last item.",
            )),
        }
    }

    /// A warning that a plugin cannot be loaded, at the string `at`.
    pub(super) fn unloadable(&self, at: &str, message: String, help: impl Into<String>) -> Diagnostic {
        Diagnostic::warning(Code::UnloadablePlugin, self.place_of(at), message, help)
    }

    /// A note that what the string `at` names is passed over.
    pub(super) fn passed_over(&self, at: &str, message: String, help: impl Into<String>) -> Diagnostic {
        Diagnostic::note(Code::NotSearched, self.place_of(at), message, help)
    }

    /// The first line that holds `value` as a string; the start of the file if none does.
    pub(crate) fn place_of(&self, value: &str) -> Source {
        let offset = self.text.find(&Value::from(value).to_string()).unwrap_or(0);
        self.source.at(self.text[..offset].matches('\n').count() as u32 + 1, 1)
    }
}

pub(super) fn name_in(json: &Value) -> Option<&str> {
    json["name"].as_str().filter(|name| !name.trim().is_empty())
}

/// The strings of a list; one string counts as a list.
pub(crate) fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
}

/// `relative` from `folder`; `None` when it leads out of `fence`, by its own words or through a symlink.
pub(crate) fn path_within(folder: &Path, relative: &str, fence: &Path) -> Option<PathBuf> {
    let mut path = folder.to_owned();
    for part in Path::new(relative).components() {
        match part {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            _ => return None,
        }
    }
    match (dunce::canonicalize(&path), dunce::canonicalize(fence)) {
        (Ok(real), Ok(fence)) if !real.starts_with(&fence) => None,
        _ => Some(path),
    }
}
