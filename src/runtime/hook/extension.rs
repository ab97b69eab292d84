//! The hook as a pi extension: a whole file of routeval's own.

use std::path::Path;

use super::Call;
use crate::{Error, file, text};

const TEMPLATE: &str = include_str!("extension.js");
const MARK: &str = "// Written by `routeval hook install";
const COMMAND: &str = "const COMMAND = ";
const TIMEOUT: &str = "const TIMEOUT_MS = ";

pub(super) fn edited(path: &Path, old: Option<&str>, call: Option<&Call>) -> Result<Option<String>, Error> {
    let refusal = |why: &str, remedy| Err(Error::usage(format!("{} {why}", file::display(path)), remedy));
    match (old, call) {
        (Some(old), None) if !old.starts_with(MARK) => Ok(Some(old.to_owned())),
        (Some(old), _) if !old.starts_with(MARK) => {
            refusal("exists, and routeval did not write it", "Rename it, and run the command again.")
        }
        (Some(old), _) if !code(old).eq(code(TEMPLATE)) => refusal(
            "was edited after routeval wrote it",
            "Nothing was changed. Move your part to an extension of its own, and delete this file.",
        ),
        (_, None) => Ok(None),
        (_, Some(call)) => {
            let new = text::unix_line_ends(TEMPLATE)
                .replacen(&format!("{TIMEOUT}0"), &format!("{TIMEOUT}{}", call.timeout_seconds * 1000), 1)
                .replacen(&format!("{COMMAND}[]"), &format!("{COMMAND}{}", serde_json::json!(call.words)), 1);
            // Git may have changed the line ends.
            Ok(Some(old.filter(|old| text::unix_line_ends(old) == new).map_or(new.clone(), str::to_owned)))
        }
    }
}

/// The lines that are the same in every installation.
fn code(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with(COMMAND) && !line.starts_with(TIMEOUT))
}

pub(super) fn installed(text: &str) -> Option<Vec<String>> {
    let (_, rest) = text.strip_prefix(MARK)?.split_once(COMMAND)?;
    serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()
}
