//! Writes a new description into a SKILL.md, in the style of the old one, and leaves every other byte alone.

use std::sync::LazyLock;

use regex::Regex;

use super::Draft;
use super::splice::{line_end, quoted, splice};
use crate::catalog::{Skill, SkillId, Tier, skill_file};
use crate::runtime;
use crate::text::{self, Line};
use crate::yaml::{self, Node, Value};

#[cfg(test)]
mod tests;

const KEY: &str = "description";
const FOLDED_WIDTH: usize = 90;

static KEY_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^[ \t]*["']?([\w.-]+)["']?[ \t]*:(?:[ \t]|$)"#).expect("the pattern is valid")
});

/// `text` as one line that any agent's reader can be given.
///
/// Claude Code ends the frontmatter at `---` wherever it stands, and Codex refuses a control character.
pub(crate) fn writable(text: &str) -> String {
    static PARTS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r"\x1b\[[0-?]*[ -/]*[@-~]|[\p{C}\x{fffd}--\x{200c}\x{200d}]", "-{3,}"]
            .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let [invisible, fence] = &*PARTS;
    fence
        .replace_all(&invisible.replace_all(text, " "), "--")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

impl Draft {
    /// Gives the skill a [`writable`] description. False, with nothing changed, when that cannot be done safely.
    pub(crate) fn describe(&mut self, id: SkillId, description: &str) -> bool {
        let old = self.catalog.skill(id).clone();
        let Some(saved) = self.text(&old.path) else { return false };
        let Some(new) = rewritten(&old, &saved, description) else { return false };
        self.set(id, &old.path, new);
        let skill = &mut self.catalog.skills[id.index()];
        skill.encoding = old.encoding;
        // It was the want of a description that kept it out of the listing.
        if old.description.is_empty() {
            (skill.tier, skill.switched_off) = (Tier::A, false);
        }
        true
    }
}

/// `saved`, the text of the skill's file, with the first spelling of `description` that reads back as meant.
fn rewritten(old: &Skill, saved: &str, description: &str) -> Option<String> {
    let read = |text: &str| {
        let skill = skill_file::parse(text.to_owned(), old.path.clone(), old.root).0?;
        Some(Skill { encoding: old.encoding, ..old.replaced_by(skill) })
    };
    let is_right = |text: &String| {
        read(text).is_some_and(|new| {
            new.frontmatter.text_of(KEY) == Some(description)
                && new.body() == old.body()
                && (old.recovered || !new.recovered)
                && others(&new).map(|(key, _)| key).eq(others(old).map(|(key, _)| key))
                && others(&new).zip(others(old)).all(|((_, a), (_, b))| is_same(a, b))
                && runtime::all_read_description(old, &new)
        }) && old.encoding.encode(text).is_some()
    };
    // The file may have been edited since the library was loaded.
    read(saved).filter(|now| now.text == old.text && !description.is_empty())?;
    versions(old, saved, description).into_iter().find(is_right)
}

fn others(skill: &Skill) -> impl Iterator<Item = &(String, Node)> {
    skill.frontmatter.entries().iter().filter(|(key, _)| key != KEY)
}

/// Whether two values are equal, wherever they stand.
fn is_same(a: &Node, b: &Node) -> bool {
    match (&a.value, &b.value) {
        (Value::List(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b)),
        (Value::Map(a), Value::Map(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && is_same(&a.1, &b.1))
        }
        (a, b) => a == b,
    }
}

/// Ways to write it, the smallest change first.
fn versions(old: &Skill, saved: &str, description: &str) -> Vec<String> {
    let line_end = line_end(saved);
    let head_length = text::lines(&old.text[..old.body_start]).count();
    let head: Vec<_> = text::lines(saved).take(head_length).collect();
    let keys = || head.iter().enumerate().filter_map(|(place, line)| Some((place, line, key_of(line)?)));
    let top = keys().map(|(_, line, _)| indent(line)).min_by_key(|indent| indent.len()).unwrap_or_default();
    let place_of = |name: &str| {
        let found = keys().rfind(|(_, line, key)| indent(line) == top && key.eq_ignore_ascii_case(name));
        found.map(|(place, ..)| place)
    };

    let Some(place) = place_of(KEY) else {
        let entries =
            spellings("", description).into_iter().map(|value| format!("{top}{KEY}: {value}{line_end}"));
        let Some(fence) = head.last() else {
            return entries.map(|entry| format!("---{line_end}{entry}---{line_end}{saved}")).collect();
        };
        let after_name = place_of("name").and_then(|place| head.get(place + 1));
        let starts: Vec<_> = after_name.into_iter().chain([fence]).map(|line| line.start).collect();
        return entries
            .flat_map(|entry| starts.iter().map(|at| splice(saved, *at..*at, &entry)).collect::<Vec<_>>())
            .collect();
    };
    let is_next = |line: &&Line<'_>| {
        matches!(line.text.trim_end(), "---" | "...")
            || (indent(line).len() <= top.len() && key_of(line).is_some())
    };
    let entry = &head[place..=place + head[place + 1..].iter().take_while(|line| !is_next(line)).count()];
    let colon = entry[0].start + entry[0].text.find(':').unwrap_or_default() + 1;
    let rest = &saved[colon..entry[0].start + entry[0].text.len()];
    let value = rest.trim_start();
    let gap =
        if value.is_empty() || value.starts_with('#') { " " } else { &rest[..rest.len() - value.len()] };

    let mut versions = Vec::new();
    for end in ends(old, saved, entry, colon) {
        let block =
            as_block(value, &entry[1..], top, description, line_end).filter(|_| end >= colon + rest.len());
        let values = block.into_iter().chain(spellings(saved[colon..end].trim_start(), description));
        versions.extend(values.map(|value| splice(saved, colon..end, &format!("{gap}{value}"))));
    }
    versions
}

/// Where the old value may end. The comments and blank lines after it are no part of it.
fn ends(old: &Skill, saved: &str, entry: &[Line<'_>], colon: usize) -> Vec<usize> {
    let end_of = |line: &Line<'_>| line.start + line.text.trim_end().len();
    let places = entry.iter().flat_map(|line| {
        let hashes = line.text.match_indices('#').map(|(at, _)| &line.text[..at]);
        let before_comments =
            hashes.filter(|before| before.ends_with([' ', '\t']) && !before.trim().is_empty());
        before_comments.map(|before| line.start + before.trim_end().len()).chain([end_of(line)])
    });
    let is_whole = |end: &usize| {
        let read = yaml::parse(&text::unix_line_ends(&format!("{}\n", &saved[entry[0].start..*end])), 1);
        read.is_ok_and(|read| {
            read.entries()
                .first()
                .is_some_and(|(_, node)| node.text().unwrap_or_default().trim() == old.description)
        })
    };
    // What is not YAML reaches to the next key.
    let last = entry.iter().rfind(|line| !line.text.trim().is_empty() && !line.text.starts_with('#'));
    places.filter(|end| *end >= colon).find(is_whole).into_iter().chain(last.map(end_of)).collect()
}

/// One-line scalars, that in the style of `old` first.
fn spellings(old: &str, description: &str) -> Vec<String> {
    let is_plain = description.starts_with(char::is_alphabetic)
        && description.contains(' ')
        && !description.contains("...")
        && description.chars().all(|c| c.is_alphanumeric() || " ,.;()/-'\"?+_".contains(c));
    let (single, double) = (yaml::quoted(description), quoted(description));
    match old.chars().next() {
        Some('"') => vec![double, single],
        Some('\'') => vec![single, double],
        _ if is_plain => vec![description.to_owned(), double, single],
        _ if description.contains(['"', '\\']) => vec![single, double],
        _ => vec![double, single],
    }
}

/// The description as a block like the old one, if `header` opens one. Its comment stays.
fn as_block(
    header: &str,
    lines: &[Line<'_>],
    top: &str,
    description: &str,
    line_end: &str,
) -> Option<String> {
    let style = header.chars().next().filter(|style| matches!(style, '>' | '|'))?;
    let comment = header[1..].trim_start_matches(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-'));
    let first = lines.iter().find(|line| !line.text.trim().is_empty()).map(indent);
    let margin =
        first.filter(|margin| margin.len() > top.len()).map_or_else(|| format!("{top}  "), str::to_owned);
    // Without the `-`, some agents would read a line end into it.
    let (mut block, mut width) = (format!("{style}-{comment}"), 0);
    for word in description.split(' ') {
        if width == 0 || (style == '>' && width + word.len() > FOLDED_WIDTH) {
            block += &format!("{line_end}{margin}");
            width = 0;
        } else {
            block.push(' ');
        }
        block += word;
        width += word.len() + 1;
    }
    Some(block)
}

fn key_of<'a>(line: &Line<'a>) -> Option<&'a str> {
    Some(KEY_LINE.captures(line.text)?.get(1)?.as_str())
}

fn indent<'a>(line: &Line<'a>) -> &'a str {
    &line.text[..line.text.len() - line.text.trim_start_matches([' ', '\t']).len()]
}
