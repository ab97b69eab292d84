//! Saves the tools of an MCP server as a file that can be PATH.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use crate::catalog::tools;
use crate::privacy::{Masked, redact};
use crate::project::{Flags, Settings};
use crate::service::{Consent, mcp};
use crate::{Error, file};

pub(crate) struct Saved {
    pub file: String,
    pub tools: usize,
    /// A secret or a denylisted name was taken out.
    pub is_masked: bool,
}

/// `into` is the file, or the folder for it. The file stays as it was unless the whole list has come.
pub(crate) fn run(
    consent: Consent,
    flags: &Flags,
    command: &str,
    into: &Path,
    timeout: Duration,
) -> Result<Masked<Saved>, Error> {
    let is_file = file::extension(into) == "json" && !into.is_dir();
    let path = if is_file { into.to_owned() } else { into.join(tools::FILE_NAME) };
    let has_content = path.metadata().is_ok_and(|found| found.len() > 0);
    if has_content && file::name(&path) != tools::FILE_NAME && !tools::are_in(&path) {
        let problem = format!("{} exists, and is no list of tools", file::display(&path));
        return Err(Error::usage(problem, "Name another file with --into, or remove this one."));
    }
    let redactor = redact::beside(&Settings::load(&file::parent(&path), flags)?.privacy, std::iter::empty())?;
    let folder =
        std::env::current_dir().map_err(|source| Error::Read { path: ".".into(), source: source.into() })?;
    let mut list = mcp::tools(consent, &words(command)?, &folder, timeout)
        .map_err(|error| Error::usage(redactor.text(&error.problem), error.remedy))?;
    if list.is_empty() || list.iter().any(|tool| !tool["name"].is_string()) {
        let problem = if list.is_empty() { "no tools" } else { "a tool without a name" };
        let remedy = "Check that it has the settings and keys that it needs.";
        return Err(Error::usage(format!("the server listed {problem}, so nothing was saved"), remedy));
    }
    list.iter_mut().for_each(put_keys_in_order);
    list.sort_by(|a, b| a["name"].as_str().cmp(&b["name"].as_str()));
    let text = format!("{:#}\n", json!({"tools": list}));
    let masked = redactor.json(text.clone());
    let saved = Saved { file: file::display(&path), tools: list.len(), is_masked: masked != text };
    let mut changes = file::Changes::begin([&path])?;
    changes.create(&path, masked)?;
    changes.commit()?;
    Ok(Masked::without_project(saved))
}

fn words(command: &str) -> Result<Vec<String>, Error> {
    if ["http://", "https://"].iter().any(|scheme| command.starts_with(scheme)) {
        let remedy = "Save the server's `tools/list` reply with an MCP client, and pass that file as PATH.";
        return Err(Error::usage("--mcp takes the command of a stdio server, not an address", remedy));
    }
    // On Windows a backslash parts folders.
    let words = shlex::split(&if cfg!(windows) { command.replace('\\', "/") } else { command.to_owned() });
    words.filter(|words| !words.is_empty()).ok_or_else(|| {
        let remedy = "Give the program and its arguments as one text: --mcp \"python server.py\".";
        Error::usage("the command of --mcp is empty, or has a quote that is not closed", remedy)
    })
}

/// A server's order of keys can change from one start to the next, and would show in every diff.
fn put_keys_in_order(tool: &mut Value) {
    tool.sort_all_objects();
    let Some(fields) = tool.as_object_mut() else { return };
    for key in ["description", "title", "name"] {
        if let Some(value) = fields.shift_remove(key) {
            fields.shift_insert(0, key.to_owned(), value);
        }
    }
}
