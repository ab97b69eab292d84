//! How opencode reads a SKILL.md: as YAML, with one attempt to repair a colon.

use crate::catalog::Skill;
use crate::runtime::reading::{Fault, JS_YAML, Reading, strict_fields, string_of};

pub(super) fn read(skill: &Skill) -> Result<Reading<'_>, Fault> {
    let text = skill.encoding.misread_as_utf8(&skill.text);
    let opened = text.strip_prefix("---").and_then(|rest| rest.split_once('\n'));
    let (_, rest) = opened
        .filter(|(language, _)| ["", "yaml"].contains(&language.trim()))
        .ok_or_else(|| Fault::no_frontmatter(skill))?;
    // Any line that starts with `---` ends it.
    let block = rest.find("\n---").map_or(rest, |end| &rest[..=end]);
    let fields = strict_fields(skill, block, &JS_YAML).or_else(|fault| {
        let repaired: String = block.lines().map(|line| repaired(line) + "\n").collect();
        strict_fields(skill, &repaired, &JS_YAML).map_err(|_| fault)
    })?;
    let string = |key| {
        let text = string_of(&fields, key)?;
        (!(fields.get(key)?.is_plain && is_date(text))).then(|| text.to_owned())
    };
    let description = string("description").ok_or_else(|| Fault::no_description(skill, &fields))?;
    Ok(Reading::listed(string("name").ok_or_else(|| Fault::no_name(skill))?, description))
}

/// A top-level value with a colon in it becomes a block. Its parser also skips leading tabs, and takes what follows
/// a closing quote for the next key.
fn repaired(line: &str) -> String {
    let is_key = |key: &str| key.trim_end().chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match line.split_once(':').map(|(key, value)| (key, value.trim())) {
        Some((key, value)) if is_key(key) && value.contains(':') => match value.split_once("\" ") {
            _ if !value.starts_with(['"', '\'']) => format!("{key}: |-\n  {value}"),
            Some((quoted, rest)) if !rest.contains('"') => format!("{key}: {quoted}\"\n{rest}"),
            _ => line.to_owned(),
        },
        _ => line.trim_start_matches('\t').to_owned(),
    }
}

fn is_date(text: &str) -> bool {
    text.len() == 10
        && text.char_indices().all(|(at, c)| if at == 4 || at == 7 { c == '-' } else { c.is_ascii_digit() })
}
