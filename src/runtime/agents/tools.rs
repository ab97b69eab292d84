//! How Claude Code lists the tools of an MCP server. No `--runtime` names this: a list of tools as PATH does.

use serde_json::Value;

use super::{Agent, Cap, Entry, Listing, Profile, Reading, Runtime, Skill};
use crate::catalog::tools::{ALWAYS_LOAD, SCHEMA};
use crate::runtime::listing::{utf16_length, utf16_prefix};

/// Of a description that is sent in full.
pub(crate) const LONGEST_DESCRIPTION: usize = 4096;

/// Each user names the server in their own settings, so one word stands for that name.
const PREFIX: &str = "mcp__server__";

pub(in crate::runtime) struct Tools;

impl Agent for Tools {
    fn profile(&self) -> Profile {
        let Profile { name, describes, marks, token_caveat, .. } = super::claude_code::ClaudeCode.profile();
        Profile { name, describes, marks, token_caveat, ..Profile::default() }
    }

    fn read<'a>(&self, tool: &'a Skill) -> Reading<'a> {
        let name = tool.name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        Reading { name: format!("{PREFIX}{name}").into(), ..Reading::as_loaded(tool) }
    }

    fn list<'a>(&self, _: &Runtime, mut entries: Vec<Entry<'a>>, _: Cap) -> Listing<'a> {
        for entry in entries.iter_mut().filter(|entry| utf16_length(&entry.description) > LONGEST_DESCRIPTION)
        {
            let kept = utf16_prefix(&entry.description, LONGEST_DESCRIPTION, char::REPLACEMENT_CHARACTER);
            (entry.description, entry.shortened) = ((kept + "… [truncated]").into(), true);
        }
        Listing { text: entries.iter().map(in_full).collect(), entries, ..Listing::default() }
    }
}

pub(crate) fn schema(tool: &Skill) -> &str {
    tool.frontmatter.text_of(SCHEMA).unwrap_or("{}")
}

/// The tool's definition in a request, as one line.
pub(crate) fn in_full(entry: &Entry<'_>) -> String {
    let (name, description) = (Value::from(&*entry.name), Value::from(&*entry.description));
    format!("{{\"name\":{name},\"description\":{description},\"input_schema\":{}}}\n", schema(entry.skill))
}

/// What stands for the tool until the model searches for it. A server can exempt a tool from that.
pub(crate) fn deferred(entry: &Entry<'_>) -> String {
    match entry.skill.frontmatter.text_of(ALWAYS_LOAD) {
        Some("true") => in_full(entry),
        _ => format!("{}\n", entry.name),
    }
}
