//! How Codex reads a SKILL.md: three typed fields, and one attempt to repair prose.

use std::sync::Arc;

use crate::catalog::Skill;
use crate::file::Encoding;
use crate::runtime::listing::on_one_line;
use crate::runtime::reading::{Fault, LoadResult, Reading};
use crate::text;
use crate::yaml::{self, Dialect, Node, Value};

const MAX_NAME: usize = 64;
const DIALECT: Dialect = Dialect::Libyaml;
const COMMAND_PREFIX: &str = "source-command-";

pub(super) fn read(skill: &Skill) -> Reading<'_> {
    let mut reading = match skill.is_command() {
        true => command(skill),
        false => skill_file(skill).unwrap_or_else(|fault| Reading::dropped(skill, fault)),
    };
    if let Some(plugin) = &skill.plugin {
        reading.name = format!("{plugin}:{}", reading.name).into();
    }
    reading
}

/// Installing a plugin turns each command that has a description into a skill.
fn command(skill: &Skill) -> Reading<'_> {
    let words = skill.bare_name().split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let path = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    let load_result = match skill.description.is_empty() {
        true => LoadResult::Unlisted("it is a command with no description".to_owned()),
        false => LoadResult::Listed,
    };
    let (name, description) =
        (format!("{COMMAND_PREFIX}{path}").trim_end_matches('-').to_owned(), on_one_line(&skill.description));
    Reading { name: name.into(), alias: None, description: description.into(), load_result }
}

fn skill_file(skill: &Skill) -> Result<Reading<'_>, Fault> {
    let block = block(skill)?;
    let fields = fields(skill, &block)
        .or_else(|fault| fields(skill, &with_prose_quoted(&block)).map_err(|_| fault))?;
    let field = |key| fields.get(key)?.text().map(on_one_line).filter(|text| !text.is_empty());
    let name = field("name").map_or(skill.bare_name().into(), std::borrow::Cow::from);
    if name.chars().count() > MAX_NAME {
        let reason = format!("its name is over {MAX_NAME} characters");
        return Err(Fault::new(skill.source_of("name").line, reason, "Shorten the name."));
    }
    let description = field("description").ok_or_else(|| Fault::no_description(skill, &fields))?;
    Ok(Reading { name, alias: None, description: description.into(), load_result: LoadResult::Listed })
}

fn block(skill: &Skill) -> Result<String, Fault> {
    match skill.encoding {
        Encoding::Utf8 { bom: false } => {}
        Encoding::Utf8 { bom: true } => {
            let reason = "a byte-order mark hides its frontmatter";
            return Err(Fault::new(1, reason, "Save the file as UTF-8 without a byte-order mark."));
        }
        _ => return Err(Fault::encoding(1)),
    }
    let (mut lines, is_fence) = (skill.text.split('\n'), |line: &&str| line.trim() == "---");
    let fences = lines.next().filter(is_fence).zip(lines.find(is_fence));
    let (opening, closing) = fences.ok_or_else(|| Fault::no_frontmatter(skill))?;
    let block = &skill.text[opening.len() + 1..text::offset_in(&skill.text, closing)];
    let is_refused = |c: char| c.is_control() && !matches!(c, '\t' | '\n' | '\u{85}');
    if let Some(line) = text::lines(block).find(|line| line.text.contains(is_refused)) {
        return Err(Fault::new(line.number + 1, "its frontmatter holds a control character", "Remove it."));
    }
    // These end a line in YAML 1.1.
    Ok(block.replace(['\r', '\u{85}', '\u{2028}', '\u{2029}'], "\n"))
}

/// A key that Codex reads must stand once and have the right shape. It ignores the others.
fn fields(skill: &Skill, block: &str) -> Result<Arc<Node>, Fault> {
    let fields = skill.parse_as(block, DIALECT).map_err(|error| Fault::invalid_yaml(&error, block))?;
    let metadata = fields.get("metadata");
    if let Some(node) = metadata.filter(|node| matches!(node.value, Value::Text(_) | Value::List(_))) {
        let fix = "Write `metadata` as indented `key: value` lines, or remove it.";
        return Err(Fault::new(node.line, "its `metadata` is not a map", fix));
    }
    let top = (&*fields, &["name", "description", "metadata"][..]);
    for (map, keys) in [top].into_iter().chain(metadata.map(|map| (map, &["short-description"][..]))) {
        if let Some((key, line)) = map.repeated_keys().find(|(key, _)| keys.contains(key)) {
            return Err(Fault::repeated(key, line));
        }
        let mut texts = map.entries().iter().filter(|(key, _)| key != "metadata" && keys.contains(&&**key));
        if let Some((key, node)) =
            texts.find(|(_, node)| matches!(node.value, Value::List(_) | Value::Map(_)))
        {
            let reason = format!("YAML does not read its `{key}` as text");
            return Err(Fault::new(node.line, reason, "Put the whole value in double quotes."));
        }
    }
    Ok(fields)
}

/// Quotes each one-line value, at any depth, that holds `: ` or only looks like YAML's brackets.
fn with_prose_quoted(block: &str) -> String {
    let (mut repaired, mut block_scalar_at) = (String::new(), None);
    for line in block.lines() {
        let indent = line.len() - line.trim_start_matches(' ').len();
        block_scalar_at = block_scalar_at.filter(|at| indent > *at || line.trim().is_empty());
        let entry = line.split_once(':').filter(|(key, rest)| {
            block_scalar_at.is_none() && !key.trim().is_empty() && rest.starts_with(char::is_whitespace)
        });
        match entry.map(|(key, rest)| (key, before_comment(rest).trim())) {
            Some((key, value)) if is_prose(value) => repaired += &format!("{key}: {}", yaml::quoted(value)),
            Some((_, value)) if value.starts_with(['|', '>']) => {
                block_scalar_at = Some(indent);
                repaired += line;
            }
            _ => repaired += line,
        }
        repaired.push('\n');
    }
    repaired
}

fn before_comment(value: &str) -> &str {
    let mut hashes = value.match_indices('#').map(|(at, _)| &value[..at]);
    hashes.find(|before| before.ends_with(char::is_whitespace)).unwrap_or(value)
}

fn is_prose(value: &str) -> bool {
    let has_colon = value.split(':').skip(1).any(|after| after.starts_with(char::is_whitespace));
    let is_false_start =
        || value.starts_with(['[', '{', '@', '`']) && yaml::parse_as(value, 1, DIALECT).is_err();
    !value.starts_with(['"', '\'', '|', '>']) && (has_colon || is_false_start())
}
