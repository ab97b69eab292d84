//! How Gemini CLI reads a SKILL.md: as YAML, or else line by line.

use crate::catalog::Skill;
use crate::file::Encoding;
use crate::runtime::reading::{Fault, JS_YAML, Reading, fenced, strict_fields, string_of};

pub(super) fn read(skill: &Skill) -> Result<Reading<'_>, Fault> {
    let text = match skill.encoding {
        Encoding::Utf16 { .. } => skill.text.as_str().into(),
        encoding => encoding.misread_as_utf8(&skill.text),
    };
    let (block, _) = fenced(&text).ok_or_else(|| Fault::no_frontmatter(skill))?;
    let parsed = strict_fields(skill, block, &JS_YAML).ok().and_then(|fields| {
        let [name, description] =
            ["name", "description"].map(|key| string_of(&fields, key).map(str::to_owned));
        name.zip(description)
    });
    let (name, description) = parsed.map_or_else(|| by_lines(skill, block), Ok)?;
    Ok(Reading::listed(name.replace(|c| ":\\/<>*?\"|".contains(c), "-"), description))
}

/// The last `name` and `description`, at any depth and in any case.
fn by_lines(skill: &Skill, block: &str) -> Result<(String, String), Fault> {
    let (mut name, mut description, mut lines) = (None, None, block.lines().peekable());
    while let Some(line) = lines.next() {
        name = value_of("name", line).map(unquoted).or(name);
        let Some(first) = value_of("description", line) else { continue };
        let goes_on = |next: &&str| {
            let is_word = |key: &str| {
                !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
            };
            let is_key = next.split_once(':').is_some_and(|(key, _)| is_word(key.trim()));
            let is_known = value_of("name", next).or(value_of("description", next)).is_some();
            let is_blank = next.trim().is_empty() || next.trim().starts_with('#');
            !(is_blank || is_known || (is_key && indent(next) <= indent(line)))
        };
        let mut parts = Vec::from_iter(
            Some(first).filter(|first| !["", ">", ">-", ">+", "|", "|-", "|+"].contains(first)),
        );
        parts.extend(std::iter::from_fn(|| lines.next_if(goes_on)).map(str::trim));
        description = Some(unquoted(&parts.join(" ")));
    }
    let description = description.ok_or_else(|| Fault::no_description(skill, &skill.frontmatter))?;
    Ok((name.ok_or_else(|| Fault::no_name(skill))?, description))
}

fn value_of<'a>(key: &str, line: &'a str) -> Option<&'a str> {
    let (written, value) = line.split_once(':')?;
    written.trim().eq_ignore_ascii_case(key).then(|| value.trim())
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn unquoted(value: &str) -> String {
    let inside = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    inside.unwrap_or(value).to_owned()
}
