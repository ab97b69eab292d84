//! What an agent's transcript reader must do, and the helpers that the readers share.

use std::path::{Path, PathBuf};

use serde_json::Value;

pub(in crate::runtime) use super::conversation::{Conversation, Mention};

/// What Claude Code and opencode put before the folder of a skill that they load.
pub(in crate::runtime) const BASE_DIRECTORY: &str = "Base directory for this skill: ";

/// How one agent writes its conversations down.
pub(in crate::runtime) trait Format: Sync {
    /// Where it keeps them.
    fn folders(&self) -> Vec<PathBuf>;

    /// The working folder of a transcript whose records do not name it.
    fn working_folder(&self, _transcript: &Path) -> Option<String> {
        None
    }

    /// Whether no other agent would write this record.
    fn recognises(&self, record: &Value) -> bool;

    /// Whether [`Self::read`] looks at fields of this name, at any depth. The others are never built.
    fn needs(&self, key: &str) -> bool;

    /// Tells `conversation` what the record says. Returns whether its type is a known one.
    fn read(&self, record: &Value, conversation: &mut Conversation) -> bool;
}

/// The items of a list; none of anything else.
pub(in crate::runtime) fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

/// A string; nothing for anything else.
pub(in crate::runtime) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A message's content, which is a string or a list of blocks.
pub(in crate::runtime) fn text_of(content: &Value) -> String {
    let blocks = items(content).filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
}

/// What stands between the first `open` and the next `close`.
pub(in crate::runtime) fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    Some(text.split_once(open)?.1.split_once(close)?.0)
}

/// The name and the words of `/NAME WORDS`.
pub(in crate::runtime) fn after_command(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix('/')?;
    Some(rest.split_once(char::is_whitespace).unwrap_or((rest, "")))
}

/// `text` without the elements that agents, editors and hooks put around a request.
///
/// Their names keep changing, but each starts a line and, unlike HTML's, has several words.
pub(in crate::runtime) fn without_context(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    // An element that never closes costs a search of all the rest.
    let (mut searches, mut envelope) = (0..64, None);
    while let Some((before, after)) = rest.split_once('<') {
        kept.push_str(before);
        let name =
            after.split(|c: char| !(c.is_ascii_lowercase() || "-_".contains(c))).next().unwrap_or_default();
        let starts_line = kept.trim_end_matches(' ').chars().next_back().is_none_or(|c| c == '\n');
        let is_context =
            name == "system-reminder" || starts_line && (name.contains(['-', '_']) || name == "file");
        match is_context
            .then(|| searches.next().and_then(|_| after.split_once(&format!("</{name}>"))))
            .flatten()
        {
            Some((_, following)) => {
                envelope = envelope.or(Some((name, kept.len())));
                rest = following;
            }
            None => {
                kept.push('<');
                rest = after;
            }
        }
    }
    kept += rest;
    let heading = envelope.filter(|(name, start)| is_heading_of(name, kept[..*start].trim()));
    kept[heading.map_or(0, |(_, start)| start)..].trim().to_owned()
}

/// Whether `line` is a machine's own announcement of the element `name`, such as "Another session sent a message:".
fn is_heading_of(name: &str, line: &str) -> bool {
    let announces = name.ends_with("-message") && line.ends_with(':') && line.contains(" message");
    let is_banner = line.starts_with('[') && line.ends_with(']') && !line.contains(char::is_lowercase);
    !line.contains('\n') && (announces || is_banner)
}
