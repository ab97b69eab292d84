//! Claude Code's subagents, which have a listing of their own with no budget.

use std::sync::Arc;

use serde_json::json;

use super::DENY_KEY;
use super::frontmatter::{as_string, fields, split};
use crate::catalog::Skill;
use crate::runtime::Runtime;
use crate::runtime::listing::{Entry, Listing, collation_key};
use crate::runtime::reading::{Fault, LoadResult, Reading};
use crate::yaml::{Node, Scalar};

fn keys(subagent: &Skill) -> Result<Arc<Node>, Fault> {
    let text = subagent.encoding.misread_as_utf8(&subagent.text);
    let (block, _) = split(&text).ok_or_else(|| Fault::no_frontmatter(subagent))?;
    fields(subagent, block)
}

pub(super) fn read(subagent: &Skill) -> Reading<'_> {
    let (keys, unread) =
        keys(subagent).map_or_else(|fault| (Arc::default(), Some(fault)), |keys| (keys, None));
    let fault = || unread.clone().unwrap_or_else(|| Fault::no_description(subagent, &keys));
    let reading = |name, description: String, load_result| Reading {
        name,
        alias: None,
        description: description.into(),
        load_result,
    };
    let name = subagent.full_name();
    if let Some(plugin) = &subagent.plugin {
        let written = |key: &str| {
            let node = keys.get(key).filter(|node| node.text().is_some())?;
            Some(as_string(node).trim().to_owned()).filter(|text| !text.is_empty())
        };
        if let Some(description) = written("description").or_else(|| written("when_to_use")) {
            return reading(name.into(), description, LoadResult::Listed);
        }
        // With its frontmatter unread, it goes by its file's name.
        let stem = subagent.path.file_stem().filter(|_| unread.is_some()).map(|stem| stem.to_string_lossy());
        let by_file = name.rsplit_once(':').zip(stem).map(|((groups, _), stem)| format!("{groups}:{stem}"));
        let name = by_file.map_or(name.into(), Into::into);
        return reading(name, format!("Agent from {plugin} plugin"), LoadResult::Garbled(fault()));
    }
    let text = |key: &str| match keys.get(key)?.scalar()? {
        Scalar::Text(text) if !text.is_empty() => Some(text.to_owned()),
        _ => None,
    };
    let misnamed = |reason: &str| {
        let fix = "Give it a `name:` of lower-case letters and hyphens.";
        Fault::new(subagent.source_of("name").line, reason, fix)
    };
    let fault = match (text("name"), text("description")) {
        (_, None) => fault(),
        (None, _) => misnamed("it has no `name`"),
        (Some(written), _) if written.contains(':') => misnamed("its `name` holds a colon"),
        (_, Some(description)) => {
            return reading(name.into(), description.replace("\\n", "\n"), LoadResult::Listed);
        }
    };
    Reading { name: name.into(), ..Reading::dropped(subagent, fault) }
}

/// The rule that hides it, if there is one. The Agent tool was once called Task.
pub(super) fn obstacle(runtime: &Runtime, subagent: &Skill) -> Option<String> {
    let denies = |rule: &&str| {
        let rest = rule.strip_prefix("Agent").or_else(|| rule.strip_prefix("Task"));
        let name = rest.and_then(|rest| rest.strip_prefix('(')?.strip_suffix(')'));
        *rule == "*" || rest == Some("") || name == Some("*") || name == Some(subagent.full_name())
    };
    runtime.host.strings(DENY_KEY).find(denies).map(|rule| format!("`{DENY_KEY}` has `{rule}`"))
}

/// The tools under `key`. Commas and spaces part them, except within brackets.
fn tools(keys: &Node, key: &str) -> Vec<String> {
    let mut is_within = false;
    let mut parts = |c: char| {
        is_within = c == '(' || (is_within && c != ')');
        !is_within && (c == ',' || c == ' ')
    };
    let mut tools = Vec::new();
    for list in keys.get(key).into_iter().flat_map(Node::items).filter_map(Node::text) {
        tools
            .extend(list.split(&mut parts).map(str::trim).filter(|tool| !tool.is_empty()).map(str::to_owned));
    }
    if tools.iter().any(|tool| tool == "*") { Vec::new() } else { tools }
}

/// A plugin's text keeps a `<` only before a number, and in its example tags if each of those is closed.
pub(super) fn escape(subagent: &Skill, text: &str) -> String {
    if subagent.plugin.is_none() {
        return text.to_owned();
    }
    let mut pieces = text.split('<');
    let mut escaped = pieces.next().unwrap_or_default().to_owned();
    let mut open = Vec::new();
    let mut nests = |tag: &'static str| match tag.strip_prefix('/') {
        Some(name) => open.pop() == Some(name),
        None => {
            open.push(tag);
            true
        }
    };
    let are_closed = pieces.clone().filter_map(example_tag).all(&mut nests) && open.is_empty();
    for piece in pieces {
        let rest = piece.strip_prefix('=').unwrap_or(piece);
        let is_number =
            rest.strip_prefix([' ', '\t']).unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit());
        escaped += if is_number || (are_closed && example_tag(piece).is_some()) { "<" } else { "&lt;" };
        escaped += piece;
    }
    escaped
}

/// The one that the text after a `<` starts with.
fn example_tag(text: &str) -> Option<&'static str> {
    ["example>", "/example>", "commentary>", "/commentary>"].into_iter().find(|tag| text.starts_with(tag))
}

pub(super) fn list(mut entries: Vec<Entry<'_>>) -> Listing<'_> {
    entries.sort_by_cached_key(|entry| collation_key(&entry.name));
    let line = |entry: &Entry<'_>| {
        let keys = keys(entry.skill).unwrap_or_default();
        let (mut allowed, denied) = (tools(&keys, "tools"), tools(&keys, "disallowedTools"));
        let has_all = allowed.is_empty();
        allowed.retain(|tool| !denied.contains(tool));
        let tools = match (has_all, denied.is_empty()) {
            (true, true) => "All tools".to_owned(),
            (true, false) => format!("All tools except {}", denied.join(", ")),
            _ if allowed.is_empty() => "None".to_owned(),
            _ => allowed.join(", "),
        };
        format!("- {}: {} (Tools: {tools})", entry.name, escape(entry.skill, &entry.description))
    };
    let lines: Vec<_> = entries.iter().map(line).collect();
    Listing { text: lines.join("\n"), entries, ..Listing::default() }
}

/// A file that is listed as `entry` is. It has none of the keys that start a hook or a server.
pub(super) fn copy(entry: &Entry<'_>) -> String {
    let keys = keys(entry.skill).unwrap_or_default();
    let own = entry.skill.plugin.as_deref().map_or(0, |plugin| plugin.len() + 1);
    let mut lines =
        format!("name: {}\ndescription: {}\n", json!(entry.name[own..]), json!(entry.description));
    for (key, tools) in ["tools", "disallowedTools"].map(|key| (key, tools(&keys, key))) {
        lines.extend((!tools.is_empty()).then(|| format!("{key}: {}\n", json!(tools))));
    }
    format!("---\n{lines}---\nDo the task.\n")
}
