//! YAML as the agents' own libraries read it, where that differs from ours.

use super::{MAX_NESTING, Node, Value, YamlError, opens_a_value, parse_strictly};

/// Our parser refuses a byte-order mark inside a text. Meanwhile this noncharacter stands for it.
const HIDDEN_BOM: &str = "\u{fdd0}";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// Bun's: YAML 1.2 with merge keys.
    Bun,
    /// npm's `yaml`: YAML 1.2.
    Npm,
    /// libyaml: a bracketed or quoted value may wrap to any column, and no line starts with a tab.
    Libyaml,
}

/// A scalar, typed as YAML 1.2 types it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scalar<'a> {
    Text(&'a str),
    Bool(bool),
    Number(f64),
}

impl Node {
    pub(crate) fn scalar(&self) -> Option<Scalar<'_>> {
        Some(match self.text()? {
            text if !self.is_plain => Scalar::Text(text),
            "true" | "True" | "TRUE" => Scalar::Bool(true),
            "false" | "False" | "FALSE" => Scalar::Bool(false),
            text => number(text).map_or(Scalar::Text(text), Scalar::Number),
        })
    }
}

fn restore_bom(node: &mut Node) {
    if let Value::Text(text) = &mut node.value {
        *text = text.replace(HIDDEN_BOM, "\u{feff}");
    }
}

fn number(text: &str) -> Option<f64> {
    let in_base = |prefix, base| u128::from_str_radix(text.strip_prefix(prefix)?, base).ok();
    match text.strip_prefix(['+', '-']).unwrap_or(text) {
        ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN" => text.replace('.', "").parse().ok(),
        digits if digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') => {
            in_base("0x", 16).or(in_base("0o", 8)).map(|whole| whole as f64).or(text.parse().ok())
        }
        _ => None,
    }
}

/// One line of text as a scalar that means just that.
pub(crate) fn quoted(line: &str) -> String {
    format!("'{}'", line.replace('\'', "''"))
}

/// Whether every dialect reads `text` as [`parse`](super::parse) does, if that can read it: each line is a key or is indented.
pub(crate) fn is_common_to_all(text: &str) -> bool {
    let is_key = |line: &str| line.starts_with(char::is_alphabetic) && opens_a_value(line).is_some();
    !text.contains("<<") && text.lines().all(|line| line.is_empty() || line.starts_with(' ') || is_key(line))
}

/// Parses the one document of `text` as another library would, refusing what that refuses.
pub(crate) fn parse_as(text: &str, first_line: u32, dialect: Dialect) -> Result<Node, YamlError> {
    let refused = |line, reason: &str| Err(YamlError::Syntax { line, reason: reason.to_owned() });
    let parse = |text: &str| parse_strictly(text, first_line, 2, dialect == Dialect::Bun);
    let retry = |error| {
        let mut documents = parse(&in_our_terms(text, dialect)).map_err(|_| error)?;
        documents.iter_mut().for_each(|root| root.edit_all(&restore_bom));
        Ok(documents)
    };
    let mut documents = parse(text).or_else(retry)?.into_iter();
    let first = documents.next().unwrap_or_default();
    if let Some(second) = documents.next() {
        return refused(second.line, "a second document starts");
    }
    if dialect == Dialect::Libyaml {
        for (line, number) in text.lines().zip(first_line..) {
            if line.starts_with('\t') && line.trim().is_empty() {
                return refused(number, "a blank line holds a tab");
            } else if line.starts_with(": ") && first.get("").is_some() {
                return refused(number, "a value has no key");
            }
        }
    }
    Ok(first)
}

/// Rewrites what `dialect` allows and our parser does not. Every line keeps its number.
fn in_our_terms(text: &str, dialect: Dialect) -> String {
    let (mut rewritten, mut is_open, mut has_bracket) = (String::new(), false, false);
    for line in text.replace('\u{feff}', HIDDEN_BOM).split_inclusive('\n') {
        let content = line.trim_start_matches(' ');
        let opens = opens_a_value(content);
        is_open = opens.unwrap_or(is_open);
        let is_closer = has_bracket && content.starts_with([']', '}']);
        if is_closer || (dialect == Dialect::Libyaml && is_open && opens.is_none()) {
            rewritten += &" ".repeat(MAX_NESTING);
        }
        let value = content.split_once(": ").map_or(content, |(_, value)| value.trim_start());
        has_bracket |= value.starts_with(['[', '{']) || content.starts_with(['[', '{']);
        rewritten += &match (dialect, line.rsplit_once("\"#")) {
            // A comment may touch a closing quote.
            (Dialect::Libyaml, Some((before, comment)))
                if value.starts_with('"') && !comment.contains('"') =>
            {
                format!("{before}\" #{comment}")
            }
            (Dialect::Bun | Dialect::Npm, _) if value.starts_with('"') => with_surrogates_joined(line),
            _ => line.to_owned(),
        };
    }
    rewritten
}

/// JSON writers spell an emoji as two `\u` escapes.
fn with_surrogates_joined(line: &str) -> String {
    let (mut joined, mut rest) = (String::new(), line);
    while let Some(at) = rest.find("\\u") {
        let pair =
            rest.get(at..at + 12).and_then(|pair| serde_json::from_str::<char>(&format!("\"{pair}\"")).ok());
        joined += &rest[..at];
        joined += &pair.map_or("\\u".to_owned(), String::from);
        rest = &rest[at + if pair.is_some() { 12 } else { 2 }..];
    }
    joined + rest
}
