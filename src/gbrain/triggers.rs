//! The triggers that gbrain sees in a resolver and in a SKILL.md.

use crate::catalog::resolver::is_row_name;
use crate::text;
use crate::yaml::{self, Node, Value};

/// A target that starts so points outside the library.
const OUTSIDE: [&str; 3] = ["GStack:", "Check ", "Read "];

/// One trigger of a resolver row: a whole table cell, or one piece of a list row.
pub(super) struct Written<'a> {
    pub line: u32,
    pub trigger: &'a str,
    /// The part between `skills/` and `/SKILL.md`.
    pub skill: &'a str,
}

/// Reads each line alone, so rows in code fences and comments count, and wrapped rows do not.
pub(super) fn in_resolver(text: &str) -> Vec<Written<'_>> {
    let mut found = Vec::new();
    for line in text::lines(text) {
        let written = |trigger, skill| Written { line: line.number, trigger, skill };
        if let Some((trigger, skill)) = table_row(line.text) {
            found.push(written(trigger, skill));
        } else if let Some((skill, list)) = list_row(line.text) {
            let pieces = list.split('|').map(str::trim).filter(|piece| !matches!(*piece, "" | "..."));
            found.extend(pieces.map(|trigger| written(trigger, skill)));
        }
    }
    found
}

fn table_row(line: &str) -> Option<(&str, &str)> {
    let mut cells = line.strip_prefix('|')?.split('|').map(str::trim).filter(|cell| !cell.is_empty());
    let (trigger, target) = (cells.next()?, cells.next()?);
    if OUTSIDE.iter().any(|opening| target.starts_with(opening)) {
        return None;
    }
    let skill = target.split("`skills/").skip(1).find_map(|rest| {
        rest.split_once('`')?.0.strip_suffix("/SKILL.md").filter(|skill| !skill.is_empty())
    })?;
    Some((trigger, skill))
}

fn list_row(line: &str) -> Option<(&str, &str)> {
    let (label, list) = line.strip_prefix('-')?.strip_prefix([' ', '\t'])?.split_once(':')?;
    let label = label.trim();
    let name = label.strip_prefix("**").and_then(|bold| bold.strip_suffix("**")).unwrap_or(label);
    is_row_name(name).then(|| (name, without_path(list).unwrap_or(list)))
}

/// `list` without its trailing arrow and backticked path.
fn without_path(list: &str) -> Option<&str> {
    let (before, _) = list.trim_end().strip_suffix('`')?.rsplit_once('`')?;
    let before = before.trim_end();
    before.strip_suffix('→').or_else(|| before.strip_suffix("->"))
}

/// The items of the top-level `triggers` list, with their lines. No other key is parsed.
pub(super) fn in_frontmatter(text: &str) -> Vec<(u32, String)> {
    let mut lines = text::lines(text);
    if lines.next().is_none_or(|line| line.text != "---") {
        return Vec::new();
    }
    let mut fields = Vec::new();
    loop {
        match lines.next() {
            Some(line) if line.text.starts_with("---") => break,
            Some(line) => fields.push(line),
            None => return Vec::new(),
        }
    }
    let mut from_key = fields.into_iter().skip_while(|line| !line.text.starts_with("triggers:"));
    let Some(key) = from_key.next() else { return Vec::new() };
    let value: Vec<_> = from_key
        .take_while(|line| line.text.is_empty() || line.text.starts_with([' ', '\t', '-', '#', ']']))
        .collect();
    // Nearly every list is of plain quoted items, which need no YAML parser.
    let plain = value.iter().map(|line| {
        let item = line.text.trim().strip_prefix("- \"")?.strip_suffix('"')?;
        (!item.trim().is_empty() && !item.contains(['"', '\\'])).then(|| (line.number, item.to_owned()))
    });
    if key.text == "triggers:"
        && let Some(items) = plain.collect()
    {
        return items;
    }
    let end = value.last().map_or(key.start + key.text.len(), |last| last.start + last.text.len());
    let parsed = yaml::parse(&text[key.start..end], key.number).ok();
    let items = match parsed.as_ref().and_then(|fields| fields.get("triggers")) {
        Some(Node { value: Value::List(items), .. }) => {
            items.iter().map(|item| Some((item.line, item.text()?.to_owned()))).collect()
        }
        Some(_) => Some(Vec::new()),
        None => None,
    };
    // gbrain needs no valid YAML: `- add task: milk` is a phrase too.
    let as_written = || {
        let inline = key.text["triggers:".len()..].trim().strip_prefix('[').into_iter();
        let inline =
            inline.flat_map(|list| list.trim_end_matches(']').split(',')).map(|item| (key.number, item));
        let listed = value.iter().filter_map(|line| Some((line.number, line.text.trim().strip_prefix('-')?)));
        inline.chain(listed).map(|(line, item)| (line, unquoted(item.trim()).to_owned())).collect()
    };
    let mut items: Vec<(u32, String)> = items.unwrap_or_else(as_written);
    items.retain(|(_, item)| !item.trim().is_empty());
    items
}

fn unquoted(item: &str) -> &str {
    let item = item.strip_prefix(['"', '\'']).unwrap_or(item);
    item.strip_suffix(['"', '\'']).unwrap_or(item)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_only_the_two_row_forms() {
        let resolver = "| Trigger | Skill |\n|---|---|\n\
            | \"a\", \"b\" | `gbrain x`, then `skills/one/SKILL.md` or `skills/two/SKILL.md` |\n\
            | c | Read `skills/one/SKILL.md` |\n| d | `one` |\n| `skills/one/SKILL.md` | e |\n\
            - **two**: f, g | ... || h → `skills/one/SKILL.md`\n- two: i -> j\n\
            - **Note**: k\n- **two:** l\n* two: m\n  - two: n\n- x: o\n";
        let found: Vec<_> =
            in_resolver(resolver).iter().map(|row| (row.line, row.trigger, row.skill)).collect();
        assert_eq!(
            found,
            [(3, "\"a\", \"b\"", "one"), (7, "f, g", "two"), (7, "h", "two"), (8, "i -> j", "two")]
        );
    }

    #[test]
    fn reads_only_the_top_level_list() {
        for (fields, expected) in [
            ("description: a: b\ntriggers:\n  - \"a\"\n  - b\ntools:\n  - c", &["a", "b"][..]),
            ("triggers: [a, 'say \"b\"']", &["a", "say \"b\""]),
            ("triggers:\r\n- a\r\n- add task: milk\r", &["a", "add task: milk"]),
            ("triggers:\n  - \"a: b\"\n  - \"c\"\nname: d", &["a: b", "c"]),
            ("triggers: [@a, b]", &["@a", "b"]),
            ("triggers: a, b\ntrigger: [c]\nmetadata:\n  triggers: [d]", &[]),
        ] {
            let found = in_frontmatter(&format!("---\n{fields}\n---\ntriggers: [body]\n"));
            assert_eq!(found.iter().map(|(_, item)| item).collect::<Vec<_>>(), expected, "{fields}");
        }
        assert!(in_frontmatter("---\ntriggers: [unclosed]\n").is_empty());
    }

    #[test]
    fn no_text_makes_a_reader_panic() {
        let parts = [
            "---\n",
            "triggers:",
            "\n",
            "\r",
            "- ",
            "|",
            "`",
            "skills/",
            "/SKILL.md",
            "→",
            "é",
            "\"",
            "[",
            "ab",
            ":",
            "**",
        ];
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..3000 {
            let text: String = (0..rng.usize(..14)).map(|_| parts[rng.usize(..parts.len())]).collect();
            assert!(in_resolver(&text).iter().all(|row| !row.trigger.is_empty()));
            let items = in_frontmatter(&format!("---\ntriggers:{text}\n---\n"));
            assert!(items.iter().all(|(line, item)| *line > 1 && !item.is_empty()));
        }
    }
}
