//! Ways to write a phrase into a file, in the style of what is there. Some will not read back right.

use std::ops::Range;

use crate::catalog::{Origin, Skill, Trigger};
use crate::text::{self, Line};
use crate::yaml;

pub(super) const KEYS: [&str; 2] = ["triggers", "trigger"];

const QUOTES: [(&str, &str); 8] = [
    ("\\\"", "\\\""),
    ("\"", "\""),
    ("'", "'"),
    ("“", "”"),
    ("„", "“"),
    ("「", "」"),
    ("`", "`"),
    ("**", "**"),
];

/// One string may list many phrases, and some of them may hold the one that is looked for.
const PLACES_TRIED: usize = 8;

/// Versions of `text` with `phrase` after `anchor`, which follows `previous`.
pub(super) fn beside(text: &str, anchor: &Trigger, previous: Option<&Trigger>, phrase: &str) -> Vec<String> {
    let mut versions = Vec::new();
    if anchor.origin == Origin::Frontmatter
        && let Some(version) = as_list_item(text, anchor, phrase)
    {
        return vec![version];
    }
    for place in places(text, anchor) {
        let (before, after) = (&text[..place.start], &text[place.end..]);
        let line = before.rsplit(['\n', '\r']).next().unwrap_or_default();
        let between = previous.into_iter().flat_map(|previous| places(text, previous));
        let as_before = between.filter_map(|earlier| text.get(earlier.end..place.start)).filter(|between| {
            between.contains([',', '，', '、', '|', '/'])
                && !between.contains(|c: char| c.is_alphanumeric() || c == '#')
        });
        let mut separators: Vec<String> = as_before.map(str::to_owned).collect();
        let quotes = QUOTES.iter().find(|(open, close)| before.ends_with(open) && after.starts_with(close));
        match quotes {
            Some((open, close)) => separators.extend([", ", " | "].map(|gap| format!("{close}{gap}{open}"))),
            None if anchor.origin == Origin::Frontmatter => {
                let is_block_item = line.trim_start_matches([' ', '-']).is_empty();
                separators.extend(is_block_item.then(|| format!("{}{line}", line_end(text))));
            }
            None if line.trim_start().starts_with(['-', '*', '+']) => separators.push(" | ".to_owned()),
            None => {}
        }
        separators.extend([", ", "|"].map(str::to_owned));
        for separator in separators {
            let insert = |phrase| splice(text, place.end..place.end, &format!("{separator}{phrase}"));
            versions.extend(spellings(phrase).into_iter().map(insert));
        }
    }
    versions
}

/// A new line under the item of a block list.
fn as_list_item(text: &str, anchor: &Trigger, phrase: &str) -> Option<String> {
    let mut lines = text::lines(text).skip_while(|line| line.number < anchor.source.line);
    let item = lines.next()?;
    let (marker, value) = item.text.split_at(column_offset(item, anchor.source.column));
    if marker.trim() != "-" {
        return None;
    }
    let indent = |line: &Line<'_>| line.text.len() - line.text.trim_start().len();
    let last = lines.take_while(|line| indent(line) > indent(&item)).last().unwrap_or(item);
    let is_plain = phrase.starts_with(char::is_alphabetic)
        && !phrase.contains(['#', ':'])
        && !["true", "false", "null"].contains(&phrase);
    let written = match value.chars().next() {
        Some('\'') => yaml::quoted(phrase),
        Some(first) if first != '"' && is_plain => phrase.to_owned(),
        _ => quoted(phrase),
    };
    let end = last.start + last.text.len();
    Some(splice(text, end..end, &format!("{}{marker}{written}", line_end(text))))
}

/// Versions of a SKILL.md with `phrase` under an empty `triggers` key, a new key, or a new frontmatter.
pub(super) fn under_key(text: &str, skill: &Skill, phrase: &str) -> Vec<String> {
    let (end, phrase) = (line_end(text), quoted(phrase));
    if skill.body_start == 0 {
        return vec![format!("---{end}triggers:{end}  - {phrase}{end}---{end}{text}")];
    }
    let length = text::lines(&skill.text[..skill.body_start]).count();
    let lines: Vec<_> = text::lines(text).take(length).collect();
    let mut versions = Vec::new();
    for line in &lines {
        let Some((key, value)) = line.text.split_once(':') else { continue };
        if !KEYS.contains(&key.trim_end().to_ascii_lowercase().as_str()) {
            continue;
        }
        let (start, stop) = (line.start + key.len() + 1, line.start + line.text.len());
        let value = value.split(" #").next().unwrap_or_default().trim_end();
        versions.push(match value.trim() {
            "" => splice(text, stop..stop, &format!("{end}  - {phrase}")),
            _ => splice(text, start..start + value.len(), &format!(" [{phrase}]")),
        });
    }
    if let Some(last) = lines.last().filter(|_| skill.frontmatter.get("triggers").is_none()) {
        let fields = lines.iter().map(|line| line.text).filter(|line| line.contains(':'));
        let indent = fields.map(|line| line.len() - line.trim_start().len()).min().unwrap_or(0);
        let key = format!("{0}triggers:{end}{0}  - {phrase}", " ".repeat(indent));
        // Without a closing fence, the last line is a field.
        let stop = last.start + last.text.len();
        versions.push(match last.text.trim_end() {
            "---" | "..." if lines.len() > 1 => splice(text, last.start..last.start, &format!("{key}{end}")),
            _ => splice(text, stop..stop, &format!("{end}{key}")),
        });
    }
    versions
}

/// Versions of `text` with `phrase` in the place of `trigger`.
pub(super) fn instead(text: &str, trigger: &Trigger, phrase: &str) -> Vec<String> {
    let replace = |place: Range<usize>| {
        spellings(phrase).into_iter().map(move |phrase| splice(text, place.clone(), &phrase))
    };
    places(text, trigger).into_iter().flat_map(replace).collect()
}

/// Where the trigger may be written. Its position is that of its string, which may list others first.
fn places(text: &str, trigger: &Trigger) -> Vec<Range<usize>> {
    let Some(line) = text::lines(text).find(|line| line.number == trigger.source.line) else {
        return Vec::new();
    };
    // In a very long resolver row, columns are too far right.
    let from =
        line.start + if line.text.len() > 2000 { 0 } else { column_offset(line, trigger.source.column) };
    let escaped = regex_for(&trigger.phrase);
    let found = escaped.iter().flat_map(|pattern| pattern.find_iter(&text[from..]));
    let is_whole = |place: &Range<usize>| {
        !text[..place.start].trim_end_matches(' ').ends_with(char::is_alphanumeric)
            && !text[place.end..].starts_with(char::is_alphanumeric)
    };
    let places = found.map(|found| from + found.start()..from + found.end());
    places.filter(|place| place.start == from || is_whole(place)).take(PLACES_TRIED).collect()
}

/// Matches the phrase however it is escaped or wrapped.
fn regex_for(phrase: &str) -> Option<regex::Regex> {
    let part = |c: char| match c {
        ' ' => r"[ \t\r\n]+".to_owned(),
        '\'' => "''?".to_owned(),
        '"' | '|' | '\\' => format!(r"\\?{}", regex::escape(&c.to_string())),
        _ => regex::escape(&c.to_string()),
    };
    regex::Regex::new(&phrase.chars().map(part).collect::<String>()).ok()
}

/// Inside single quotes, YAML doubles an apostrophe.
fn spellings(phrase: &str) -> Vec<String> {
    let mut spellings = vec![phrase.to_owned(), phrase.replace('\'', "''")];
    spellings.dedup();
    spellings
}

pub(super) fn quoted(phrase: &str) -> String {
    serde_json::Value::from(phrase).to_string()
}

fn column_offset(line: Line<'_>, column: u32) -> usize {
    let mut offsets = line.text.char_indices().map(|(offset, _)| offset);
    offsets.nth(column.saturating_sub(1) as usize).unwrap_or(line.text.len())
}

pub(super) fn line_end(text: &str) -> &'static str {
    match text.find(['\r', '\n']).map(|at| &text[at..]) {
        Some(rest) if rest.starts_with("\r\n") => "\r\n",
        Some(rest) if rest.starts_with('\r') => "\r",
        _ => "\n",
    }
}

pub(super) fn splice(text: &str, range: Range<usize>, with: &str) -> String {
    [&text[..range.start], with, &text[range.end..]].concat()
}
