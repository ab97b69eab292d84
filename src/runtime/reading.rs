//! What an agent makes of one skill's file, which may differ from what routeval recovers of it.

use std::borrow::Cow;
use std::sync::Arc;

use crate::catalog::Skill;
use crate::file::Encoding;
use crate::text;
use crate::yaml::{Dialect, Node, Scalar, Value, YamlError};

pub(super) const MANUAL_KEY: &str = "disable-model-invocation";
pub(super) const MANUAL_ONLY: &str = "it sets `disable-model-invocation`";
pub(super) const QUOTE_IT: &str = "Put the whole description in double quotes.";
const ADD_IT: &str = "Add a `description:` that says what the skill does and when to use it.";

#[derive(Debug, Clone)]
pub(super) struct Reading<'a> {
    /// Its name in the listing, and a second one that the listing may add.
    pub name: Cow<'a, str>,
    pub alias: Option<String>,
    pub description: Cow<'a, str>,
    pub load_result: LoadResult,
}

#[derive(Debug, Clone)]
pub(super) enum LoadResult {
    Listed,
    /// Listed, but not with the description that its author wrote.
    Garbled(Fault),
    /// Left out, as its author meant.
    Unlisted(String),
    /// Left out by accident.
    Dropped(Fault),
}

/// A slip in how a file is written.
#[derive(Debug, Clone)]
pub(super) struct Fault {
    pub line: u32,
    pub reason: String,
    pub fix: &'static str,
}

impl<'a> Reading<'a> {
    /// For an agent whose own reader is not modelled.
    pub(super) fn as_loaded(skill: &'a Skill) -> Self {
        let name = skill.alias.as_deref().unwrap_or(skill.name()).into();
        Self { name, alias: None, description: skill.description().into(), load_result: LoadResult::Listed }
    }

    pub(super) fn listed(name: String, description: String) -> Self {
        Self {
            name: name.into(),
            alias: None,
            description: description.into(),
            load_result: LoadResult::Listed,
        }
    }

    pub(super) fn dropped(skill: &'a Skill, fault: Fault) -> Self {
        Self { load_result: LoadResult::Dropped(fault), ..Self::as_loaded(skill) }
    }

    /// [`as_loaded`](Self::as_loaded), for an agent that needs a description.
    pub(super) fn if_described(skill: &'a Skill) -> Self {
        match skill.description.is_empty() {
            true => Self::dropped(skill, Fault::no_description(skill, &skill.frontmatter)),
            false => Self::as_loaded(skill),
        }
    }

    /// Adds the losses that befall every reader of YAML.
    pub(super) fn checked(mut self, skill: &Skill) -> Self {
        if matches!(self.load_result, LoadResult::Listed) {
            let is_garbled =
                !matches!(skill.encoding, Encoding::Utf8 { .. }) && self.description.contains('\u{fffd}');
            let garbled = is_garbled.then(|| Fault::encoding(skill.source_of("description").line));
            let fault = garbled.or_else(|| cut_at_hash(skill, &self.description));
            self.load_result = fault.map_or(LoadResult::Listed, LoadResult::Garbled);
        }
        self
    }
}

impl LoadResult {
    /// Why the skill is not listed.
    pub(super) fn obstacle(&self) -> Option<&str> {
        match self {
            Self::Listed | Self::Garbled(_) => None,
            Self::Unlisted(reason) | Self::Dropped(Fault { reason, .. }) => Some(reason),
        }
    }
}

impl Fault {
    pub(super) fn new(line: u32, reason: impl Into<String>, fix: &'static str) -> Self {
        Self { line, reason: reason.into(), fix }
    }

    pub(super) fn encoding(line: u32) -> Self {
        Self::new(line, "the file is not UTF-8", "Save it as UTF-8, without a byte-order mark.")
    }

    /// The agent found no block between two `---`.
    pub(super) fn no_frontmatter(skill: &Skill) -> Self {
        let first = skill.text.lines().next().unwrap_or_default();
        match skill.encoding {
            Encoding::Utf16 { .. } => Self::encoding(1),
            _ if first.trim_end().contains('\r') => {
                Self::new(1, "its lines end in a lone carriage return", "Save it with LF or CRLF line ends.")
            }
            _ if first.trim_end() == "---" => Self::new(
                1,
                "its frontmatter has no closing `---`",
                "End the frontmatter with a line that holds only `---`.",
            ),
            _ if skill.text.lines().take(40).any(|line| line.trim_start().starts_with("description:")) => {
                let fix = "Make `---` the very first line, with nothing above or beside it.";
                Self::new(1, "the file does not start with `---`", fix)
            }
            _ => Self::new(
                1,
                "it has no frontmatter",
                "Start the file with `---`, a `description:` and `---`.",
            ),
        }
    }

    /// `block` starts on the file's second line.
    pub(super) fn invalid_yaml(error: &YamlError, block: &str) -> Self {
        let line = error.line().min(block.lines().count() as u32 + 1);
        let written = block.lines().nth((line as usize).saturating_sub(2)).unwrap_or_default();
        let fix = match written.trim_start_matches(' ').starts_with('\t') {
            true => "Indent with spaces, not tabs.",
            false => "Put the whole value in one pair of quotes, and indent each line that it wraps onto.",
        };
        let cause = match written.split_once(": ") {
            Some((key, value)) if value.contains(": ") && value.starts_with(char::is_alphanumeric) => {
                format!("`{}` has an unquoted `: `", key.trim())
            }
            _ => error.to_string(),
        };
        Self::new(line, format!("its frontmatter is not valid YAML ({cause})"), fix)
    }

    pub(super) fn no_name(skill: &Skill) -> Self {
        let fix = "Add `name:` with the name of its folder, in quotes if that is a number.";
        Self::new(skill.source_of("name").line, "its frontmatter has no `name`", fix)
    }

    pub(super) fn repeated(key: &str, line: u32) -> Self {
        Self::new(line, format!("the key `{key}` appears twice"), "Remove one of the two.")
    }

    /// `fields`, as the agent read them, hold no description that it takes.
    pub(super) fn no_description(skill: &Skill, fields: &Node) -> Self {
        let line = skill.source_of("description").line;
        match fields.get("description") {
            Some(node)
                if !node.items().is_empty() && node.text().is_none_or(|text| !text.trim().is_empty()) =>
            {
                Self::new(node.line, "YAML does not read its description as text", QUOTE_IT)
            }
            None if !skill.description.is_empty() => Self::new(
                line,
                "it has no key spelt exactly `description`",
                "Write `description: ` in lower case, with a space after the colon.",
            ),
            _ => cut_at_hash(skill, "").unwrap_or_else(|| Self::new(line, "it has no description", ADD_IT)),
        }
    }

    /// Whether the author wrote no description at all.
    pub(super) fn is_omission(&self, skill: &Skill) -> bool {
        skill.description.is_empty() && !skill.recovered && self.fix != QUOTE_IT
    }
}

/// The frontmatter and the body, where each fence is `---` alone on its line.
pub(super) fn fenced(text: &str) -> Option<(&str, &str)> {
    let (mut lines, is_fence) = (text.split_inclusive('\n'), |line: &&str| line.trim_end() == "---");
    let (opening, closing) = lines.next().filter(is_fence).zip(lines.find(is_fence))?;
    let end = text::offset_in(text, closing);
    Some((&text[opening.len()..end], &text[end + closing.len()..]))
}

/// `block` as the first of `dialects` that can reads it, for a library that refuses a repeated key.
/// The last line end belongs to the closing fence.
pub(super) fn strict_fields(skill: &Skill, block: &str, dialects: &[Dialect]) -> Result<Arc<Node>, Fault> {
    let block = block.strip_suffix('\n').filter(|rest| rest.ends_with('\n')).unwrap_or(block);
    let first = skill.parse_as(block, dialects[0]);
    let parsed =
        dialects[1..].iter().fold(first, |so_far, next| so_far.or_else(|_| skill.parse_as(block, *next)));
    let fields = parsed.map_err(|error| Fault::invalid_yaml(&error, block))?;
    repeated_key(&fields).map_or(Ok(fields), Err)
}

/// js-yaml takes what either of these does.
pub(super) const JS_YAML: [Dialect; 2] = [Dialect::Npm, Dialect::Libyaml];

pub(super) fn repeated_key(node: &Node) -> Option<Fault> {
    match &node.value {
        Value::List(items) => items.iter().find_map(repeated_key),
        _ => (node.repeated_keys().next().map(|(key, line)| Fault::repeated(key, line)))
            .or_else(|| node.entries().iter().find_map(|(_, node)| repeated_key(node))),
    }
}

/// The value of `key`, if YAML types it as text.
pub(super) fn string_of<'a>(fields: &'a Node, key: &str) -> Option<&'a str> {
    match fields.get(key)?.scalar()? {
        Scalar::Text(text) => Some(text),
        _ => None,
    }
}

pub(super) fn is_yes(flag: &str) -> bool {
    ["true", "yes", "on", "1"].iter().any(|yes| yes.eq_ignore_ascii_case(flag.trim()))
}

/// In an unquoted value ` #` starts a comment. One that is set off as `  # remark` is taken as meant.
fn cut_at_hash(skill: &Skill, read: &str) -> Option<Fault> {
    let head = skill.text.get(..skill.body_start).filter(|head| head.contains(" #"))?;
    let mut lines = text::lines(head).skip_while(|line| !line.text.starts_with("description:"));
    let first = lines.next()?;
    let wrapped = lines.take_while(|line| line.text.starts_with(' ') && !line.text.trim().starts_with("# "));
    let mut parts = [(first.number, &first.text["description:".len()..])]
        .into_iter()
        .chain(wrapped.map(|line| (line.number, line.text)))
        .filter(|(_, part)| !part.trim().is_empty())
        .peekable();
    if parts.peek()?.1.trim_start().starts_with(['"', '\'', '|', '>']) {
        return None;
    }
    let (line, (kept, lost)) = parts.find_map(|(line, part)| Some((line, part.split_once(" #")?)))?;
    let is_remark = kept.ends_with(' ') && lost.starts_with(' ');
    let reason = "` #` starts a YAML comment, which ends the description";
    let is_kept = read.contains(&format!("#{}", lost.trim_end()));
    (!is_remark && !is_kept).then(|| Fault::new(line, reason, QUOTE_IT))
}
