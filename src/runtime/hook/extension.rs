//! The hook as a pi extension: a whole file of routeval's own.

use std::path::Path;

use super::Call;
use crate::{Error, file, text};

const TEMPLATE: &str = include_str!("extension.js");
const MARK: &str = "// Written by `routeval hook install";
const COMMAND: &str = "const COMMAND = ";

pub(super) fn edited(path: &Path, old: Option<&str>, call: Option<&Call>) -> Result<Option<String>, Error> {
    let is_foreign = old.is_some_and(|old| !old.starts_with(MARK));
    match call {
        None => Ok(old.filter(|_| is_foreign).map(str::to_owned)),
        Some(_) if is_foreign => Err(Error::usage(
            format!("{} exists, and routeval did not write it", file::display(path)),
            "Rename it, and run the command again.",
        )),
        Some(call) => {
            let new = text::unix_line_ends(TEMPLATE)
                .replacen("TIMEOUT_MS = 0", &format!("TIMEOUT_MS = {}", call.timeout_seconds * 1000), 1)
                .replacen(&format!("{COMMAND}[]"), &format!("{COMMAND}{}", serde_json::json!(call.words)), 1);
            // Git may have changed the line ends.
            Ok(Some(old.filter(|old| text::unix_line_ends(old) == new).map_or(new.clone(), str::to_owned)))
        }
    }
}

pub(super) fn installed(text: &str) -> Option<Vec<String>> {
    let (_, rest) = text.strip_prefix(MARK)?.split_once(COMMAND)?;
    serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()
}
