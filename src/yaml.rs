//! A YAML tree that remembers positions, and refuses input that would exhaust the machine.

mod dialect;

use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScalarStyle, Span};

pub(crate) use dialect::{Dialect, Scalar, is_common_to_all, parse_as, quoted};

pub(crate) const MAX_NESTING: usize = 64;

/// What aliases may add to a document, and what anchors may hold, in [`Node::weight`].
const ALIAS_BUDGET: usize = 8 << 20;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Node {
    pub value: Value,
    pub line: u32,
    pub column: u32,
    /// A scalar with neither quotes nor a tag, whose type its spelling decides.
    pub is_plain: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum Value {
    #[default]
    Null,
    /// Any scalar, as written: `404` and `true` are text too.
    Text(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum YamlError {
    #[error("{reason}")]
    Syntax { line: u32, reason: String },
    #[error("it nests more than {MAX_NESTING} levels deep")]
    TooDeep { line: u32 },
    #[error("its aliases multiply beyond the limit of {} MiB", ALIAS_BUDGET >> 20)]
    AliasesMultiply { line: u32 },
}

impl YamlError {
    pub(crate) fn line(&self) -> u32 {
        let (Self::Syntax { line, .. } | Self::TooDeep { line } | Self::AliasesMultiply { line }) = self;
        *line
    }
}

impl Node {
    pub(crate) fn new(value: Value, line: u32, column: u32) -> Self {
        Self { value, line, column, is_plain: false }
    }

    /// The value under `key`. Of two equal keys the later wins.
    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().rev().find(|(name, _)| name == key).map(|(_, node)| node)
    }

    pub(crate) fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    /// The [`items`](Self::items) under `key`, or none.
    pub(crate) fn items_of(&self, key: &str) -> &[Node] {
        self.get(key).map_or(&[], Self::items)
    }

    /// Each key that an earlier one equals, with its value's line.
    pub(crate) fn repeated_keys(&self) -> impl Iterator<Item = (&str, u32)> {
        let mut seen = foldhash::HashSet::default();
        let keys = self.entries().iter().map(|(key, node)| (key.as_str(), node.line));
        // A key that is itself a list or a map has no text to compare.
        keys.filter(move |(key, _)| !key.is_empty() && !seen.insert(*key))
    }

    pub(crate) fn entries(&self) -> &[(String, Node)] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// A list's items. Any other value but null counts as a list of one.
    pub(crate) fn items(&self) -> &[Node] {
        match &self.value {
            Value::Null => &[],
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// Roughly the bytes that a copy takes.
    fn weight(&self) -> usize {
        size_of::<Self>()
            + match &self.value {
                Value::Null => 0,
                Value::Text(text) => text.len(),
                Value::List(items) => items.iter().map(Self::weight).sum(),
                Value::Map(entries) => entries.iter().map(|(key, node)| key.len() + node.weight()).sum(),
            }
    }

    fn depth(&self) -> usize {
        match &self.value {
            Value::List(items) => 1 + items.iter().map(Self::depth).max().unwrap_or(0),
            Value::Map(entries) => 1 + entries.iter().map(|(_, node)| node.depth()).max().unwrap_or(0),
            _ => 0,
        }
    }

    /// Changes this node and all under it.
    fn edit_all(&mut self, edit: &impl Fn(&mut Self)) {
        edit(self);
        match &mut self.value {
            Value::List(items) => items.iter_mut().for_each(|item| item.edit_all(edit)),
            Value::Map(entries) => entries.iter_mut().for_each(|(_, node)| node.edit_all(edit)),
            _ => {}
        }
    }

    /// JSON held in a YAML string, placed where that string is.
    pub(crate) fn from_json(json: &serde_json::Value, line: u32, column: u32) -> Self {
        let child = |json| Self::from_json(json, line, column);
        let value = match json {
            serde_json::Value::Null => Value::Null,
            serde_json::Value::String(text) => Value::Text(text.clone()),
            serde_json::Value::Array(items) => Value::List(items.iter().map(child).collect()),
            serde_json::Value::Object(map) => {
                Value::Map(map.iter().map(|(key, json)| (key.clone(), child(json))).collect())
            }
            scalar => Value::Text(scalar.to_string()),
        };
        Self::new(value, line, column)
    }
}

/// Whether a `key: value` line's value starts with a bracket or a quote; `None` for another line.
fn opens_a_value(line: &str) -> Option<bool> {
    let (key, value) = line.split_once(':')?;
    let is_key = key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
    is_key.then(|| value.trim_start().starts_with(['[', '{', '"', '\'']))
}

/// Parses the first document of `text`, which starts on line `first_line` of its file.
pub(crate) fn parse(text: &str, first_line: u32) -> Result<Node, YamlError> {
    Ok(parse_leniently(text, first_line, 1)?.pop().unwrap_or_default())
}

/// Parses each document of a file that is not empty.
pub(crate) fn parse_all(text: &str) -> Result<Vec<Node>, YamlError> {
    let mut documents = parse_leniently(text, 1, usize::MAX)?;
    documents.retain(|document| document.value != Value::Null);
    Ok(documents)
}

fn parse_leniently(text: &str, first_line: u32, most: usize) -> Result<Vec<Node>, YamlError> {
    let strict = parse_strictly(text, first_line, most, true);
    if !matches!(strict, Err(YamlError::Syntax { .. })) {
        return strict;
    }
    // Most YAML libraries let a bracketed or quoted value wrap to the first column. This one does not.
    let (mut indented, mut moved, mut is_open) = (String::new(), Vec::new(), false);
    for (line, number) in text.split_inclusive('\n').zip(first_line..) {
        match opens_a_value(line) {
            Some(opens) => is_open = opens,
            None if is_open && !line.starts_with(char::is_whitespace) => {
                indented.push(' ');
                moved.push(number);
            }
            None => {}
        }
        indented.push_str(line);
    }
    let Ok(mut documents) = parse_strictly(&indented, first_line, most, true) else { return strict };
    let unindent = |node: &mut Node| {
        node.column -= u32::from(node.column > 1 && moved.binary_search(&node.line).is_ok());
    };
    documents.iter_mut().for_each(|root| root.edit_all(&unindent));
    Ok(documents)
}

fn parse_strictly(text: &str, first_line: u32, most: usize, merges: bool) -> Result<Vec<Node>, YamlError> {
    let mut reader =
        Reader { events: Parser::new_from_str(text), first_line, merges, anchors: HashMap::new(), copied: 0 };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::DocumentEnd, _) if documents.len() >= most => return Ok(documents),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (Event::StreamEnd, _) => return Ok(documents),
            (event, span) => documents.push(reader.node(event, span, 0)?),
        }
    }
}

struct Reader<'a> {
    events: Parser<'a, saphyr_parser::StrInput<'a>>,
    first_line: u32,
    merges: bool,
    anchors: HashMap<usize, Node>,
    copied: usize,
}

impl<'a> Reader<'a> {
    fn line(&self, line_in_text: usize) -> u32 {
        self.first_line + (line_in_text as u32).saturating_sub(1)
    }

    fn next(&mut self) -> Result<(Event<'a>, Span), YamlError> {
        match self.events.next_event() {
            Some(Ok(event)) => Ok(event),
            Some(Err(error)) => {
                let line = self.line(error.marker().line());
                // The scanner looks ahead, so it can meet its own depth limit before ours applies.
                Err(if error.info().contains("recursion limit") {
                    YamlError::TooDeep { line }
                } else {
                    YamlError::Syntax { line, reason: error.info().to_owned() }
                })
            }
            None => Err(YamlError::Syntax { line: self.first_line, reason: "it ends too early".into() }),
        }
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node, YamlError> {
        let (line, column) = (self.line(span.start.line()), span.start.col() as u32 + 1);
        let is_plain = matches!(event, Event::Scalar(_, ScalarStyle::Plain, _, None));
        let (value, anchor) = match event {
            Event::SequenceStart(..) | Event::MappingStart(..) if depth >= MAX_NESTING => {
                return Err(YamlError::TooDeep { line });
            }
            Event::Scalar(text, ScalarStyle::Plain, anchor, _)
                if matches!(&*text, "" | "~" | "null" | "Null" | "NULL") =>
            {
                (Value::Null, anchor)
            }
            // A copy, since the parser leaves much room to spare, and a library keeps every frontmatter.
            Event::Scalar(text, _, anchor, _) => (Value::Text((*text).to_owned()), anchor),
            Event::SequenceStart(anchor, _) => (self.list(depth + 1)?, anchor),
            Event::MappingStart(anchor, _) => (self.map(depth + 1)?, anchor),
            Event::Alias(anchor) => {
                let node = self.anchors.get(&anchor).cloned().unwrap_or_default();
                if depth + node.depth() > MAX_NESTING {
                    return Err(YamlError::TooDeep { line });
                }
                self.charge(&node, line)?;
                return Ok(node);
            }
            _ => (Value::Null, 0),
        };
        let node = Node { value, line, column, is_plain };
        if anchor != 0 {
            self.charge(&node, line)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn charge(&mut self, copy: &Node, line: u32) -> Result<(), YamlError> {
        self.copied += copy.weight();
        if self.copied > ALIAS_BUDGET { Err(YamlError::AliasesMultiply { line }) } else { Ok(()) }
    }

    fn list(&mut self, depth: usize) -> Result<Value, YamlError> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(Value::List(items.into_boxed_slice().into())),
                (event, span) => items.push(self.node(event, span, depth)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Value, YamlError> {
        let (mut merged, mut entries) = (Vec::new(), Vec::new());
        loop {
            let key = match self.next()? {
                (Event::MappingEnd, _) => break,
                (event, span) => self.node(event, span, depth)?,
            };
            let (event, span) = self.next()?;
            let value = self.node(event, span, depth)?;
            match key.text() {
                Some("<<") if self.merges => {
                    merged.extend(value.items().iter().rev().flat_map(Node::entries).cloned())
                }
                key => entries.push((key.unwrap_or_default().to_owned(), value)),
            }
        }
        merged.reserve_exact(entries.len());
        merged.append(&mut entries);
        Ok(Value::Map(merged))
    }
}
