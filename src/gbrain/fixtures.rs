//! Each skill's `routing-eval.jsonl`, as gbrain reads it.

use std::cell::Cell;
use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::diagnostic::Source;
use crate::{file, fixture, text};

/// A line of `routing-eval.jsonl`: all its keys, and `source`.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub(crate) struct Fixture {
    fields: Map<String, Value>,
    #[serde(skip)]
    pub source: Source,
}

impl Fixture {
    pub(crate) fn intent(&self) -> &str {
        self.fields.get("intent").and_then(Value::as_str).unwrap_or_default()
    }

    pub(crate) fn expected_skill(&self) -> Option<&str> {
        self.fields.get("expected_skill")?.as_str()
    }

    /// Every string that the line's author wrote as a value.
    pub(crate) fn texts(&self) -> Vec<&str> {
        fn within(value: &Value) -> Vec<&str> {
            match value {
                Value::String(text) => vec![text],
                Value::Array(items) => items.iter().flat_map(within).collect(),
                Value::Object(fields) => fields.values().flat_map(within).collect(),
                _ => Vec::new(),
            }
        }
        self.fields.iter().filter(|(key, _)| *key != "source").flat_map(|(_, value)| within(value)).collect()
    }

    pub(crate) fn allow_entities(&self) -> Vec<String> {
        let names = self.fields.get("allow_entities").and_then(Value::as_array).into_iter().flatten();
        names.filter_map(Value::as_str).map(str::to_owned).collect()
    }

    pub(super) fn is_negative(&self) -> bool {
        self.fields.get("expected_skill").is_some_and(Value::is_null)
    }

    pub(super) fn tolerates(&self, skill: &str) -> bool {
        match self.fields.get("ambiguous_with") {
            Some(Value::Array(skills)) => skills.iter().any(|tolerated| tolerated == skill),
            Some(one) => one == skill,
            None => false,
        }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Malformed {
    pub file: String,
    pub line: u32,
    pub error: String,
    #[serde(skip)]
    pub source: Source,
}

impl Malformed {
    pub(crate) const REMEDY: &str =
        "Write each case on one line, as {\"intent\": \"...\", \"expected_skill\": \"...\"}.";
}

/// The fixtures of the skills in `folder` that have these `names`.
pub(super) fn read(folder: &Path, names: &[String]) -> (Vec<Fixture>, Vec<Malformed>) {
    let (mut fixtures, mut malformed) = (Vec::new(), Vec::new());
    for name in names {
        let path = folder.join(name).join(fixture::FILE_NAME);
        let Some(content) = file::read_if_present(&path, file::DATA_LIMIT).transpose() else { continue };
        let (file, source) = (path.to_string_lossy(), Source::of(&path));
        let faults = Cell::new(0);
        let mut reject = |line, error| {
            faults.set(faults.get() + 1);
            malformed.push(Malformed { file: file.to_string(), line, error, source: source.at(line, 1) });
        };
        let content = content.map(|decoded| decoded.text).unwrap_or_else(|error| {
            reject(1, format!("cannot read this file: {error}"));
            String::new()
        });
        for (line, json) in text::json_lines(&content) {
            if faults.get() == fixture::MOST_FAULTS {
                let most = text::thousands(fixture::MOST_FAULTS);
                reject(line, format!("not read from here on, after {most} malformed lines"));
                break;
            }
            match serde_json::from_str(json) {
                Ok(Value::Object(mut fields)) if fields.get("intent").is_some_and(Value::is_string) => {
                    fields.insert("source".to_owned(), file.as_ref().into());
                    fixtures.push(Fixture { fields, source: source.at(line, 1) });
                }
                Ok(_) => reject(line, "not an object with a string under `intent`".to_owned()),
                Err(error) => {
                    let reason = error.to_string().replace(" at line 1 column", " at column");
                    reject(line, format!("not valid JSON: {reason}"));
                }
            }
        }
    }
    (fixtures, malformed)
}
