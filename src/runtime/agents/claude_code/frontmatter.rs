//! How Claude Code reads a skill or a command. It repairs bad YAML once, or else ignores every key.

use std::borrow::Cow;
use std::sync::Arc;

use crate::catalog::Skill;
use crate::runtime::listing::{on_one_line, utf16_length, utf16_prefix};
use crate::runtime::reading::{Fault, LoadResult, MANUAL_KEY, MANUAL_ONLY, Reading, is_yes};
use crate::yaml::{self, Dialect, Node, Scalar, Value};

const DIALECT: Dialect = Dialect::Bun;
const MAX_FILE_BYTES: usize = 1_000_000;
const MAX_STAND_IN: usize = 100;

pub(super) fn read(skill: &Skill) -> Reading<'_> {
    if skill.text.len() > MAX_FILE_BYTES {
        let fault =
            Fault::new(1, "the file is over 1,000,000 bytes", "Move most of the body to files beside it.");
        return Reading { name: listed_name(skill), ..Reading::dropped(skill, fault) };
    }
    let text = skill.encoding.misread_as_utf8(&skill.text);
    let (block, body) = split(&text).map_or((None, &*text), |(block, body)| (Some(block), body));
    let parsed = block.ok_or_else(|| Fault::no_frontmatter(skill)).and_then(|block| fields(skill, block));
    let (fields, unread) = parsed.map_or_else(|fault| (Arc::default(), Some(fault)), |fields| (fields, None));
    let field = |key| fields.get(key).map(as_string).filter(|text| !text.trim().is_empty());
    let written = field("description").filter(|_| fields.get("description").and_then(Node::text).is_some());
    let when = field("when_to_use");

    let early_end = block.and_then(|block| early_end(skill, block));
    let fault = match &written {
        Some(read) => early_end.filter(|_| on_one_line(read) != on_one_line(&skill.description)),
        None => early_end.or(unread).or_else(|| Some(Fault::no_description(skill, &fields))),
    };
    let needs_description = skill.plugin.is_some() && written.is_none() && when.is_none();
    let load_result = match fault {
        _ if fields.get(MANUAL_KEY).and_then(Node::text).is_some_and(is_yes) => {
            LoadResult::Unlisted(MANUAL_ONLY.to_owned())
        }
        _ if skill.plugin.is_none() && skill.is_skill() && waits_for_a_file(&fields) => {
            LoadResult::Unlisted("its `paths` make it wait for a matching file".to_owned())
        }
        // A command is there to be typed, so it needs no description.
        Some(fault) if skill.is_command() && fault.is_omission(skill) => match needs_description {
            true => LoadResult::Unlisted("it is a plugin's command with no description".to_owned()),
            false => LoadResult::Listed,
        },
        Some(fault) if needs_description => LoadResult::Dropped(fault),
        Some(fault) if written.is_none() => LoadResult::Garbled(Fault {
            reason: format!("{}, so a line of the file stands in", fault.reason),
            ..fault
        }),
        Some(fault) => LoadResult::Garbled(fault),
        None => LoadResult::Listed,
    };
    let mut description = written.map_or_else(|| stand_in(skill, body), |text| text.trim().to_owned());
    description.extend(when.map(|when| format!(" - {when}")));
    let alias = field("name").and_then(|name| alias(skill, name));
    Reading { name: listed_name(skill), alias, description: description.into(), load_result }
}

/// A plugin's skill keeps only the letters, digits, `_` and `-` of its folder's name.
fn listed_name(skill: &Skill) -> Cow<'_, str> {
    let Some(plugin) = skill.plugin.as_deref().filter(|_| skill.is_skill()) else {
        return skill.name().into();
    };
    let units = skill.bare_name().encode_utf16().map(|unit| u8::try_from(unit).map_or('-', char::from));
    let name: String = units.map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' }).collect();
    format!("{plugin}:{name}").into()
}

/// The frontmatter and the body. The first `---` ends the frontmatter, wherever in a line it stands.
pub(super) fn split(text: &str) -> Option<(&str, &str)> {
    let (opening, rest) = text.split_once('\n')?;
    rest.split_once("---").filter(|_| opening.trim_end() == "---")
}

fn early_end(skill: &Skill, block: &str) -> Option<Fault> {
    let last = block.rsplit('\n').next().unwrap_or_default();
    let is_early = !last.trim().is_empty() || (!last.is_empty() && !skill.recovered);
    let (line, fix) = (block.matches('\n').count() as u32 + 2, "Write a dash or `--` in its place.");
    is_early.then(|| Fault::new(line, "`---` inside a line ends its frontmatter", fix))
}

pub(super) fn fields(skill: &Skill, block: &str) -> Result<Arc<Node>, Fault> {
    skill.parse_as(block, DIALECT).or_else(|error| {
        let repaired: String = block.lines().map(|line| repaired(line) + "\n").collect();
        skill.parse_as(&repaired, DIALECT).map_err(|_| Fault::invalid_yaml(&error, block))
    })
}

/// Leading tabs become spaces, and a top-level value with one of YAML's signs in it is quoted.
fn repaired(line: &str) -> String {
    let is_key =
        |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphabetic() || "_-".contains(c));
    let entry =
        line.split_once(':').filter(|(key, rest)| is_key(key) && rest.starts_with(char::is_whitespace));
    match entry.map(|(key, rest)| (key, rest.trim_start())) {
        Some((key, value)) if needs_quotes(value) => format!("{key}: {}", yaml::quoted(value)),
        _ => {
            let rest = line.trim_start_matches('\t');
            "  ".repeat(line.len() - rest.len()) + rest
        }
    }
}

fn needs_quotes(value: &str) -> bool {
    let has_sign = value.contains(|c| "{}[]*&#!|>%@`".contains(c)) || value.contains(": ");
    let looks_quoted =
        ['"', '\''].into_iter().any(|quote| value.starts_with(quote) && value.ends_with(quote));
    let is_whole = || {
        value.starts_with(['"', '\'', '[']) && yaml::parse_as(&format!("key: {value}"), 1, DIALECT).is_ok()
    };
    value.starts_with(',') || (has_sign && !looks_quoted && !is_whole())
}

/// A value as JavaScript prints it.
pub(super) fn as_string(node: &Node) -> String {
    match (node.scalar(), &node.value) {
        (Some(Scalar::Text(text)), _) => text.to_owned(),
        (Some(Scalar::Bool(flag)), _) => flag.to_string(),
        (Some(Scalar::Number(number)), _) => match number.abs() {
            f64::INFINITY => number.to_string().replace("inf", "Infinity"),
            1e21.. => format!("{number:e}").replace('e', "e+"),
            0.0 => "0".to_owned(),
            ..1e-6 => format!("{number:e}"),
            _ => number.to_string(),
        },
        (_, Value::List(items)) => items.iter().map(as_string).collect::<Vec<_>>().join(","),
        (_, Value::Map(_)) => "[object Object]".to_owned(),
        _ => String::new(),
    }
}

/// Patterns that match every file do not count.
fn waits_for_a_file(fields: &Node) -> bool {
    let lists =
        fields.get("paths").into_iter().flat_map(Node::items).filter_map(|item| match item.scalar()? {
            Scalar::Text(list) => Some(list),
            _ => None,
        });
    lists
        .flat_map(|list| list.split(','))
        .any(|path| !matches!(path.trim().trim_end_matches("/**"), "" | "**"))
}

/// The first line of `body` that holds anything, less a heading's marks.
fn stand_in(skill: &Skill, body: &str) -> String {
    let Some(line) = body.lines().map(str::trim).find(|line| !line.is_empty()) else {
        return if skill.is_command() { "Custom command" } else { "Skill" }.to_owned();
    };
    let title = line.trim_start_matches('#');
    let line = if title.starts_with(char::is_whitespace) { title.trim_start() } else { line };
    match utf16_length(line) > MAX_STAND_IN {
        true => utf16_prefix(line, MAX_STAND_IN - 3, ' ') + "...",
        false => line.to_owned(),
    }
}

/// The frontmatter's name, if it could be typed as a command.
fn alias(skill: &Skill, name: String) -> Option<String> {
    let is_typable = name.chars().all(|c| c.is_alphanumeric() || "_-.:".contains(c));
    let alias = match skill.plugin.as_deref().map(|plugin| format!("{plugin}:")) {
        Some(prefix) if !name.starts_with(&prefix) => prefix + &name,
        None if skill.is_command() => return None,
        _ => name,
    };
    is_typable.then_some(alias)
}
