//! Splits a SKILL.md into frontmatter and body, and recovers what it can of broken YAML.

use crate::text::{self, Line};
use crate::yaml::{self, Node, Value, YamlError};

#[derive(Debug, Default)]
pub(super) struct Frontmatter {
    /// A map, or null when the file has no frontmatter.
    pub fields: Node,
    pub body_start: usize,
    /// The line and the reason, when the fields were recovered from broken YAML.
    pub broken: Option<(u32, String)>,
}

/// Fails only on YAML that exceeds a limit. `text` has LF line ends.
pub(super) fn parse(text: &str) -> Result<Frontmatter, YamlError> {
    let preamble = comments_length(text);
    let mut lines = text::lines(text).skip_while(|line| line.start < preamble || line.text.trim().is_empty());
    let Some(opening) = lines.next().filter(|line| line.text.trim() == "---") else {
        return Ok(Frontmatter::default());
    };
    let is_fence = |line: &str| matches!(line, "---" | "...") || line == opening.text.trim_end();
    let end_of = |line: &Line<'_>| (line.start + line.text.len() + 1).min(text.len());
    let start = end_of(&opening);
    let Some(closing) = lines.find(|line| is_fence(line.text.trim_end())) else {
        // With no closing fence, the fields reach to the first blank line.
        let end = text[start..].find("\n\n").map_or(text.len(), |length| start + length + 1);
        let fields = recover(&text[start..end], opening.number + 1)?;
        let broken = Some((opening.number, "it has no closing `---`".to_owned()));
        return Ok(Frontmatter { fields, body_start: end, broken });
    };
    let (block, first_line) = (&text[start..closing.start], opening.number + 1);
    let broken = match yaml::parse(block, first_line) {
        Ok(fields @ Node { value: Value::Map(_) | Value::Null, .. }) => {
            let broken = (preamble > 0).then(|| (1, "a comment stands above its opening `---`".to_owned()));
            // A merge key brings keys that the block's own may override.
            let broken = broken.or_else(|| repeated_key(&fields).filter(|_| !block.contains("<<")));
            return Ok(Frontmatter { fields, body_start: end_of(&closing), broken });
        }
        Ok(_) => (first_line, "it is not a set of `key: value` lines".to_owned()),
        Err(YamlError::Syntax { line, reason }) => (line.min(closing.number - 1), reason),
        Err(limit) => return Err(limit),
    };
    Ok(Frontmatter {
        fields: recover(block, first_line)?,
        body_start: end_of(&closing),
        broken: Some(broken),
    })
}

fn repeated_key(fields: &Node) -> Option<(u32, String)> {
    fields.repeated_keys().next().map(|(key, line)| (line, format!("the key `{key}` appears twice")))
}

/// The length of the HTML comments that open `text`, such as a licence header.
fn comments_length(text: &str) -> usize {
    let mut rest = text;
    while let Some((_, after)) =
        rest.trim_start().strip_prefix("<!--").and_then(|open| open.split_once("-->"))
    {
        rest = after;
    }
    text.len() - rest.len()
}

/// Reads each top-level key on its own, so that one broken value costs only its own syntax.
fn recover(block: &str, first_line: u32) -> Result<Node, YamlError> {
    let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let mut keys: Vec<_> = text::lines(block)
        .filter_map(|line| Some((line, key_of(&line.text[indent_of(line.text)..])?)))
        .collect();
    let indent = keys.iter().map(|(line, _)| indent_of(line.text)).min().unwrap_or(0);
    keys.retain(|(line, _)| indent_of(line.text) == indent);
    let mut entries = Vec::new();
    for (index, (line, key)) in keys.iter().enumerate() {
        let end = keys.get(index + 1).map_or(block.len(), |(next, _)| next.start);
        let (entry, number) = (&block[line.start..end], first_line + line.number - 1);
        // Aliases stay unexpanded here: every key would get a budget of its own.
        let parsed = if entry.contains('&') && entry.contains('*') {
            Ok(Node::default())
        } else {
            yaml::parse(entry, number)
        };
        let value = match parsed {
            Ok(node) => node.get(key).cloned(),
            Err(YamlError::Syntax { .. }) => None,
            Err(limit) => return Err(limit),
        };
        let written = entry.split_once(':').map_or("", |(_, value)| value);
        entries.push((
            (*key).to_owned(),
            value.unwrap_or_else(|| as_written(written, number, (indent + key.len()) as u32 + 3)),
        ));
    }
    Ok(Node::new(Value::Map(entries), first_line, 1))
}

fn key_of(line: &str) -> Option<&str> {
    let (key, value) = line.split_once(':')?;
    let key = key.trim_end();
    let is_word = key.starts_with(char::is_alphabetic)
        && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
    (is_word && !value.starts_with("//")).then_some(key)
}

/// A value that is not YAML: its `- item` lines if it is a list, and otherwise its text.
fn as_written(value: &str, line: u32, column: u32) -> Node {
    let text_node = |text: &str, line, column| Node::new(Value::Text(unquote(text).to_owned()), line, column);
    let lines: Vec<_> = text::lines(value)
        .map(|part| (line + part.number - 1, part.text, part.text.trim()))
        .filter(|(number, _, text)| !text.is_empty() && (*number == line || !text.starts_with('#')))
        .collect();
    if lines.first().is_some_and(|(number, _, text)| *number > line && text.starts_with('-')) {
        let items = lines.iter().filter_map(|(number, whole, text)| {
            let item = text.strip_prefix('-')?.trim();
            Some(text_node(item, *number, text::offset_in(whole, item) as u32 + 1))
        });
        return Node::new(Value::List(items.collect()), line, column);
    }
    let is_block_marker = |text: &str| matches!(text, "|" | ">" | "|-" | ">-" | "|+" | ">+");
    let words: Vec<_> =
        lines.iter().map(|(_, _, text)| *text).skip_while(|text| is_block_marker(text)).collect();
    text_node(&words.join(" "), line, column)
}

/// Strips one pair of quotes around the whole of `text`, but not from a list such as `"a", "b"`.
fn unquote(text: &str) -> &str {
    for quote in ['"', '\''] {
        if let Some(inner) = text.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote))
            && !inner.contains(&format!("{quote}, {quote}"))
            && !inner.contains(&format!("{quote},{quote}"))
        {
            return inner;
        }
    }
    text
}
