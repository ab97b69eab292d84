//! Takes secrets and denylisted names out of text that is about to be printed, stored or sent.
//!
//! `privacy` says what they are. This type lies below it, so that every layer with a way out can demand one.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use sha2::{Digest, Sha256};

const MARKS: [&str; 2] = ["[secret]", "[denylist]"];

/// JSON fields that programs look things up by. They hold routeval's own words, ids and paths.
const EXACT_FIELDS: [&str; 12] = [
    "id", "file", "path", "uri", "code", "ruleId", "severity", "kind", "outcome", "field", "router", "skill",
];

/// Opens the hash that follows a stored text with a mark in it.
const HASH_OPENING: &str = " [masked:";

/// The text with a mark for each private part, if it has any.
type Replace = dyn Fn(&str) -> Option<String> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Redactor(Option<Arc<Replace>>);

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Redactor")
    }
}

impl Redactor {
    /// For `--reveal` and `--privacy off`.
    pub(crate) const OFF: Self = Self(None);

    pub(crate) fn new(replace: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(replace)))
    }

    fn changed(&self, text: &str) -> Option<String> {
        self.0.as_ref()?(text)
    }

    pub(crate) fn would_change(&self, text: &str) -> bool {
        self.changed(text).is_some()
    }

    pub(crate) fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.changed(text).map_or(text.into(), Cow::Owned)
    }

    pub(crate) fn in_place(&self, text: &mut String) {
        if let Some(changed) = self.changed(text) {
            *text = changed;
        }
    }

    /// Leaves the keys and the layout as they are.
    pub(crate) fn json(&self, json: String) -> String {
        replace_json_strings(json, |key, text| self.changed(text).filter(|_| !EXACT_FIELDS.contains(&key)))
    }

    /// For text that quotes other text as JSON strings, whose escapes could hide where a secret starts.
    pub(crate) fn prompt(&self, text: &str) -> String {
        self.text(&replace_json_strings(text.to_owned(), |_, quoted| self.changed(quoted))).into_owned()
    }

    /// Without brackets, which would open a list.
    pub(crate) fn yaml(&self, text: &str) -> Option<String> {
        let unbracketed = |text: String, mark: &&str| text.replace(mark, mark.trim_matches(['[', ']']));
        Some(MARKS.iter().fold(self.changed(text)?, unbracketed))
    }

    /// For a text that is stored to be compared later. [`restored`] reads it, whichever denylist is then in force.
    pub(crate) fn for_storing(&self, text: &mut String) {
        if let Some(changed) = self.changed(text).filter(|_| !text.contains(HASH_OPENING)) {
            *text = format!("{changed}{HASH_OPENING}{}", hash_closing(text));
        }
    }
}

fn hash_closing(text: &str) -> String {
    Sha256::digest(text).iter().take(6).map(|byte| format!("{byte:02x}")).collect::<String>() + "]"
}

/// For a text that [`Redactor::for_storing`] changed: whichever of `today` it was, or else what is left of it.
pub(crate) fn restored<'a>(stored: &'a str, today: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (left, closing) = stored.rsplit_once(HASH_OPENING)?;
    Some(today.into_iter().find(|text| hash_closing(text) == closing).unwrap_or(left))
}

/// Whether a model has copied a mark from its prompt.
pub(crate) fn has_redaction_mark(text: &str) -> bool {
    MARKS.iter().any(|mark| text.contains(mark))
}

/// Gives `replace` each string value, after the latest key before it. All that it leaves stays byte for byte.
pub(crate) fn replace_json_strings(json: String, replace: impl Fn(&str, &str) -> Option<String>) -> String {
    let (bytes, mut new) = (json.as_bytes(), String::new());
    let (mut key, mut copied, mut at) = ("", 0, 0);
    while let Some(open) = bytes[at..].iter().position(|byte| *byte == b'"').map(|offset| at + offset) {
        let (mut close, mut has_escape) = (open + 1, false);
        while let Some(byte) = bytes.get(close).filter(|byte| **byte != b'"') {
            has_escape |= *byte == b'\\';
            close += 1 + usize::from(*byte == b'\\');
        }
        let Some(literal) = json.get(open..=close) else { break };
        at = close + 1;
        let inner = &literal[1..literal.len() - 1];
        if json[at..].trim_ascii_start().starts_with(':') {
            key = inner;
            continue;
        }
        let decoded = has_escape.then(|| serde_json::from_str::<String>(literal).ok()).flatten();
        if let Some(text) = replace(key, decoded.as_deref().unwrap_or(inner)) {
            new.extend([&json[copied..open], &Value::from(text).to_string()]);
            copied = at;
        }
    }
    if copied == 0 { json } else { new + &json[copied..] }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redactor() -> Redactor {
        Redactor::new(|text| text.contains("\nAda").then(|| text.replace("Ada", "[denylist]")))
    }

    #[test]
    fn only_the_values_of_json_change() {
        for (json, shown) in [
            (
                r#"{"\nAda" : ["a\\", "\"\n\u0041da"],"b":1}"#,
                r#"{"\nAda" : ["a\\", "\"\n[denylist]"],"b":1}"#,
            ),
            (r#"{"file": "\nAda", "é": "\nAda"}"#, r#"{"file": "\nAda", "é": "\n[denylist]"}"#),
            (r#""\nAda" and "never closed \"#, r#""\n[denylist]" and "never closed \"#),
        ] {
            assert_eq!(redactor().json(json.to_owned()), shown);
        }
    }

    #[test]
    fn a_stored_text_is_restored_only_by_the_same_text() {
        let mut stored = "Ask\nAda".to_owned();
        redactor().for_storing(&mut stored);
        assert!(!stored.contains("Ada"));
        assert_eq!(restored(&stored, ["Ask", "Ask\nAda"]), Some("Ask\nAda"));
        assert_eq!(restored(&stored, ["Ask\nAda always"]), Some("Ask\n[denylist]"));
        assert_eq!(restored("Ask", ["Ask"]), None);
    }
}
