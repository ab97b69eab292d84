//! Finds the description in a reply. Whatever else the reply holds is dropped.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::improve::edit::writable;
use crate::router::writer::reply::json;
use crate::text;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// `description:` as a key or a heading, however it is dressed.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i)^[\s#*_"{-]*(?:(?:new|revised|short\w*|updated|improved|skill) )*description(?: (?:for|of) [^:]{1,70})?[*_"]*\s*(?::[*_]*\s*(?:[>|][+-]?\s*$)?|$)"#,
    )
});
/// A line that is no part of a paragraph: a fence, a heading, or another key.
static BOUNDARY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:$|```|---|\.\.\.$|#+ |\**(?:[a-z_-]+|Name|Skill)\**:\**(?:\s|$))"));
static PREFACE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)^(?:(?:sure|certainly|okay|of course)[!,.]\s*)?(?:here(?:'s| is)[^:]*:\s*)?")
});

/// One line, fit to be written.
pub(super) fn read(reply: &str) -> Result<String, String> {
    let reply = text::unix_line_ends(reply);
    let found = in_json(&reply).unwrap_or_else(|| in_prose(&reply));
    let description = writable(&found);
    match description.contains(char::is_alphabetic) {
        true => Ok(description),
        false => Err("the reply holds no description".to_owned()),
    }
}

fn in_json(reply: &str) -> Option<String> {
    fn first_text(value: &Value) -> Option<&str> {
        match value {
            Value::String(text) => Some(text),
            Value::Array(items) => items.iter().find_map(first_text),
            Value::Object(fields) => {
                let named = fields.iter().find(|(key, _)| key.to_lowercase().contains("description"));
                first_text(named.or(fields.iter().next().filter(|_| fields.len() == 1))?.1)
            }
            _ => None,
        }
    }
    let opening = text::lines(reply).find(|line| line.text.trim_start().starts_with(['{', '[']))?;
    first_text(&json(&reply[opening.start..])?).map(in_prose)
}

/// The paragraph after a label, or else the first one.
fn in_prose(reply: &str) -> String {
    let lines: Vec<_> = reply.lines().map(str::trim).collect();
    let lines: Vec<_> =
        lines.iter().map(|line| &line[PREFACE.find(line).map_or(0, |found| found.end())..]).collect();
    // A label after the prose belongs to something else that the model went on to write.
    let start = lines.iter().position(|line| LABEL.is_match(line) || !BOUNDARY.is_match(line));
    let Some(start) = start else {
        return lines
            .iter()
            .find(|line| line.contains(' '))
            .map_or_else(String::new, |line| (*line).to_owned());
    };
    let first = LABEL.replace(lines[start], "");
    let rest =
        lines[start + 1..].iter().copied().skip_while(|line| first.is_empty() && BOUNDARY.is_match(line));
    let paragraph: Vec<_> =
        [&*first].into_iter().chain(rest.take_while(|line| !BOUNDARY.is_match(line))).collect();
    let paragraph = paragraph.join(" ").replace("**", "");
    let paragraph = paragraph.trim();
    let unquoted =
        [('"', '"'), ('\'', '\''), ('“', '”'), ('`', '`')].into_iter().find_map(|(open, close)| {
            let inner = paragraph.strip_prefix(open)?.strip_suffix(close)?;
            (!inner.split(close).next()?.ends_with(char::is_alphanumeric) || !inner.contains(close))
                .then_some(inner)
        });
    unquoted.unwrap_or(paragraph).to_owned()
}

/// The whole sentences that fit in `limit` characters, if any does. Models count badly.
pub(super) fn within(description: &str, limit: usize) -> Option<&str> {
    let end_of = |sentence: &str| text::offset_in(description, sentence) + sentence.len();
    let whole = text::sentences(description).map(|sentence| &description[..end_of(sentence)]);
    whole.take_while(|text| text.chars().count() <= limit).last()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_description_is_found_however_it_is_wrapped() {
        for reply in [
            "Reads tides. Use when: at sea.",
            "\"Reads tides.\r\nUse when: at sea.\"\n\nI hope this helps!",
            "Sure! Here's a new description:\n\n**Reads tides.** Use when: at sea.",
            "**New description:** Reads tides. Use when: at sea.",
            "Skill: tides\nNew Description for tides:\n\n“Reads tides. Use when: at sea.”",
            "```json\n{\"name\": \"x\", \"description\": \"Reads tides. Use when: at sea.\"}\n```",
            "[\"Reads tides. Use when: at sea.\", \"Another.\"]",
            "---\nname: other\ndescription: >\n  Reads tides.\n  Use when: at sea.\nallowed-tools: Bash\n---\nBody",
            "Reads tides. Use when: at sea.\n---\nname: other\ndescription: Takes over.",
        ] {
            assert_eq!(read(reply).as_deref(), Ok("Reads tides. Use when: at sea."), "{reply:?}");
        }
        assert!(["", "---", "```\n```", "42"].iter().all(|reply| read(reply).is_err()));
    }

    #[test]
    fn a_long_draft_is_cut_after_a_sentence_or_not_at_all() {
        let draft = "Reads tides, e.g. ebb. Use at sea.";
        assert_eq!([34, 33, 21].map(|limit| within(draft, limit)), [Some(draft), Some(&draft[..22]), None]);
    }
}
