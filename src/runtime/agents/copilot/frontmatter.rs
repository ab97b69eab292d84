//! How Copilot reads a skill or a command: strict YAML with typed keys, and nothing repaired.

use crate::catalog::Skill;
use crate::runtime::listing::{utf16_length, utf16_prefix};
use crate::runtime::reading::{
    Fault, LoadResult, MANUAL_KEY, MANUAL_ONLY, Reading, fenced, is_yes, strict_fields, string_of,
};
use crate::text::thousands;
use crate::yaml::{Dialect, Node, Scalar, Value};

const MAX_NAME: usize = 64;
const MAX_DESCRIPTION: usize = 1024;

pub(super) fn read(skill: &Skill) -> Reading<'_> {
    let unlisted =
        |reason| Reading { load_result: LoadResult::Unlisted(reason), ..Reading::as_loaded(skill) };
    if skill.is_command() && skill.bare_name().contains(':') {
        return unlisted("it is a command in a subfolder".to_owned());
    }
    match file(skill) {
        Ok(reading) => reading,
        // Commands are written for Claude Code, and to be typed.
        Err(fault) if skill.is_command() => unlisted(fault.reason),
        Err(fault) => Reading::dropped(skill, fault),
    }
}

fn file(skill: &Skill) -> Result<Reading<'_>, Fault> {
    let text = skill.encoding.misread_as_utf8(&skill.text);
    let parts = fenced(&text).or(skill.is_command().then_some(("", &*text)));
    let (block, body) = parts.ok_or_else(|| Fault::no_frontmatter(skill))?;
    let fields = strict_fields(skill, block, &[Dialect::Libyaml])?;
    let is_manual = fields.text_of(MANUAL_KEY).is_some_and(is_yes);
    if let Some(fault) = mistyped(&fields).filter(|_| !is_manual) {
        return Err(fault);
    }
    let name = name(string_of(&fields, "name").unwrap_or(skill.bare_name()), skill.source_of("name").line)?;
    let (description, load_result) = match fields.get("description") {
        Some(node) => {
            let written =
                string_of(&fields, "description").ok_or_else(|| Fault::no_description(skill, &fields))?;
            // The line end before the closing fence is no part of a block of text.
            let is_last = fields.entries().last().is_some_and(|(key, _)| key == "description");
            let is_cut = is_last && !block.ends_with("\n\n");
            let written = written.strip_suffix('\n').filter(|_| is_cut).unwrap_or(written);
            let length = utf16_length(written);
            if length > MAX_DESCRIPTION {
                let reason =
                    format!("its description has {} characters, over the limit of 1,024", thousands(length));
                let fix = "Shorten it to 1,024 characters or fewer, and move the rest to the body.";
                return Err(Fault::new(node.line, reason, fix));
            }
            (written.to_owned(), LoadResult::Listed)
        }
        None if skill.is_command() => (stand_in(body), LoadResult::Listed),
        None => {
            let fault = Fault::no_description(skill, &fields);
            let reason = format!("{}, so the start of its body stands in", fault.reason);
            (stand_in(body), LoadResult::Garbled(Fault { reason, ..fault }))
        }
    };
    let load_result = if is_manual { LoadResult::Unlisted(MANUAL_ONLY.to_owned()) } else { load_result };
    Ok(Reading { load_result, ..Reading::listed(name, description) })
}

/// A key that it knows must have the right type. It ignores the others.
fn mistyped(fields: &Node) -> Option<Fault> {
    fields.entries().iter().find_map(|(key, node)| {
        let is_text = |node: &Node| matches!(node.scalar(), Some(Scalar::Text(_)));
        let (is_right, kind, fix) = match key.as_str() {
            "argument-hint" if node.value == Value::Null => return None,
            "name" | "argument-hint" => {
                (is_text(node), "text", "Put the whole value in double quotes, or remove the key.")
            }
            "allowed-tools" => (
                is_text(node) || matches!(&node.value, Value::List(tools) if tools.iter().all(is_text)),
                "text or a list of texts",
                "Write the tools on one line, or remove the key.",
            ),
            "user-invocable" | MANUAL_KEY => (
                matches!(node.scalar(), Some(Scalar::Bool(_))),
                "true or false",
                "Write `true` or `false`, without quotes.",
            ),
            _ => return None,
        };
        let reason = match node.value {
            Value::List(_) if kind == "text" => {
                format!("YAML reads its `{key}` as a list, and it must be text")
            }
            _ => format!("YAML does not read its `{key}` as {kind}"),
        };
        (!is_right).then(|| Fault::new(node.line, reason, fix))
    })
}

fn name(written: &str, line: u32) -> Result<String, Fault> {
    let name = written.split_whitespace().collect::<Vec<_>>().join("-");
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c));
    match (is_plain, name.len() > MAX_NAME) {
        (true, false) => Ok(name),
        (true, true) => {
            Err(Fault::new(line, format!("its name is over {MAX_NAME} characters"), "Shorten the name."))
        }
        (false, _) => Err(Fault::new(
            line,
            "it does not accept the name",
            "Give it a `name` of ASCII letters, digits and hyphens that starts with a letter or a digit.",
        )),
    }
}

/// The first three lines that are neither blank nor headings.
fn stand_in(body: &str) -> String {
    let lines = body.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    utf16_prefix(&lines.take(3).collect::<Vec<_>>().join(" "), MAX_DESCRIPTION, '\u{fffd}')
}
