//! Turns one SKILL.md into a [`Skill`].

use std::path::PathBuf;

use super::folder::folder_name;
use super::{Kind, Origin, Skill, Tier, Trigger, frontmatter};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::yaml::{MAX_NESTING, Node, Value};
use crate::{file, text};

const TRIGGER_KEYS: [&str; 2] = ["triggers", "trigger"];

/// Keys under which a structured trigger holds its phrases.
const PHRASE_KEYS: [&str; 8] =
    ["phrase", "phrases", "keyword", "keywords", "pattern", "patterns", "text", "command"];

/// The skill, unless it cannot be read, and what is wrong with the file.
pub(super) fn load(path: PathBuf, root: usize) -> (Option<Skill>, Vec<Diagnostic>) {
    let file::Decoded { text, encoding } = match file::read(&path, file::DOCUMENT_LIMIT) {
        Ok(decoded) => decoded,
        Err(error) => return (None, vec![Diagnostic::unreadable(Source::of(&path), &error)]),
    };
    let guess = Diagnostic::guessed_encoding(&Source::of(&path), &text, encoding);
    let (skill, mut diagnostics) = parse(text, path, root);
    diagnostics.extend(guess);
    (skill.map(|skill| Skill { encoding, ..skill }), diagnostics)
}

pub(crate) fn parse(mut text: String, path: PathBuf, root: usize) -> (Option<Skill>, Vec<Diagnostic>) {
    let source = Source::of(&path);
    let mut with_lf = None;
    if text.contains('\r') {
        text = without_crlf(&text);
        // Byte for byte, so that offsets hold in both.
        with_lf = Some(text.replace('\r', "\n"));
    }
    let frontmatter = match frontmatter::parse(with_lf.as_deref().unwrap_or(&text)) {
        Ok(frontmatter) => frontmatter,
        Err(limit) => {
            let message = format!("not loaded: the frontmatter is refused because {limit}");
            let help = "Write the values out plainly, without deep nesting or aliases.";
            let source = source.at(limit.line(), 1);
            return (None, vec![Diagnostic::error(Code::FrontmatterLimit, source, message, help)]);
        }
    };
    let mut diagnostics = Vec::new();
    if let Some((line, reason)) = &frontmatter.broken {
        diagnostics.push(Diagnostic::warning(
            Code::InvalidFrontmatter,
            source.at(*line, 1),
            format!("the frontmatter is not valid YAML ({reason}); it was read line by line, but strict agents drop this skill"),
            "Start the file with `---`, write each key once, quote a value that holds `: ` or starts with a symbol, and indent with spaces.",
        ));
    }
    let mut fields = frontmatter.fields;
    let was_tidied = tidy(&mut fields);
    diagnostics.extend(misspelt_keys(&fields, &source));
    let prose = |key| fields.get(key).map(flatten).unwrap_or_default().trim().to_owned();
    let mut triggers = Triggers { source: &source, found: Vec::new(), diagnostics };
    triggers.read_all(&fields);
    let Triggers { found: mut triggers, diagnostics, .. } = triggers;
    triggers.shrink_to_fit();
    let skill = Skill {
        name: folder_name(&path).into(),

        alias: Some(prose("name")).filter(|name| !name.is_empty()),
        description: prose("description"),
        when_to_use: prose("when_to_use"),
        triggers,

        recovered: frontmatter.broken.is_some(),
        was_tidied,
        frontmatter: fields.into(),
        body_start: frontmatter.body_start,
        text: text.into(),
        root,
        ..blank(path, source)
    };
    (Some(skill), diagnostics)
}

/// A listed skill with no name and no text yet.
pub(super) fn blank(path: PathBuf, source: Source) -> Skill {
    Skill {
        name: "".into(),
        plugin: None,
        kind: Kind::Skill,
        encoding: file::Encoding::Utf8 { bom: false },
        alias: None,
        description: String::new(),
        when_to_use: String::new(),
        triggers: Vec::new(),
        patterns: Vec::new(),
        dispatched_from: Vec::new(),
        recovered: false,
        was_tidied: false,
        frontmatter: Default::default(),
        body_start: 0,
        text: Default::default(),
        path,
        source,
        root: 0,
        tier: Tier::A,
        switched_off: false,
        is_uninstalled: false,
        is_cut: false,
        library_names: Default::default(),
    }
}

/// Each CR that stands before an LF ends one line, so the numbers of lines stay.
fn without_crlf(text: &str) -> String {
    let with_lf = |line: &str| match line.strip_suffix('\n') {
        Some(line) => {
            let words = line.trim_end_matches('\r');
            words.to_owned() + &"\n".repeat((line.len() - words.len()).max(1))
        }
        None => line.to_owned(),
    };
    text.split_inclusive('\n').map(with_lf).collect()
}

/// Spells the keys that routeval reads one way, and opens a `metadata` that is a string of JSON.
/// Returns whether that changed anything.
fn tidy(fields: &mut Node) -> bool {
    let Value::Map(entries) = &mut fields.value else { return false };
    let mut has_changed = false;
    for (key, node) in entries {
        let folded = key.to_ascii_lowercase().replace('-', "_");
        if matches!(
            folded.as_str(),
            "name" | "description" | "when_to_use" | "triggers" | "trigger" | "metadata"
        ) {
            has_changed |= *key != folded;
            *key = folded;
        }
        if key == "metadata"
            && let Some(json) = node.text().filter(|json| json.matches(['{', '[']).count() <= MAX_NESTING)
            && let Ok(json) = json5::from_str::<serde_json::Value>(json)
        {
            *node = Node::from_json(&json, node.line, node.column);
            has_changed = true;
        }
    }
    has_changed
}

/// A slip in one of these keys would silently cost the skill its routing.
fn misspelt_keys<'a>(fields: &'a Node, source: &'a Source) -> impl Iterator<Item = Diagnostic> + 'a {
    fields
        .entries()
        .iter()
        .filter(|(key, _)| key.len() < 40 && !TRIGGER_KEYS.contains(&key.as_str()))
        .filter_map(|(key, node)| {
            let is_meant = |known: &&str| {
                fields.get(known).is_none() && text::slips(&key.to_lowercase(), known).is_some()
            };
            let meant = ["description", "triggers", "when_to_use"].into_iter().find(is_meant)?;
            let (message, help) =
                (format!("the key `{key}` is ignored"), format!("Did you mean `{meant}`? Rename the key."));
            Some(Diagnostic::warning(Code::MisspeltKey, source.at(node.line, 1), message, help))
        })
}

/// Prose that YAML took for structure, such as `description: [TODO: write this]`, as text again.
fn flatten(node: &Node) -> String {
    match &node.value {
        Value::Null => String::new(),
        Value::Text(text) => text.clone(),
        Value::List(items) => items.iter().map(flatten).collect::<Vec<_>>().join(", "),
        Value::Map(entries) => entries
            .iter()
            .map(|(key, node)| format!("{key}: {}", flatten(node)))
            .collect::<Vec<_>>()
            .join(", "),
    }
}

struct Triggers<'a> {
    source: &'a Source,
    found: Vec<Trigger>,
    diagnostics: Vec<Diagnostic>,
}

impl Triggers<'_> {
    /// Triggers stand at the top, under `metadata`, or under a runtime's name in `metadata`.
    fn read_all(&mut self, fields: &Node) {
        let metadata = fields.get("metadata");
        let per_runtime = metadata.into_iter().flat_map(Node::entries).map(|(_, node)| node);
        for holder in [fields].into_iter().chain(metadata).chain(per_runtime) {
            for (_, node) in holder.entries().iter().filter(|(key, _)| TRIGGER_KEYS.contains(&key.as_str())) {
                match node.text() {
                    Some(list) => split_list(list).into_iter().for_each(|phrase| self.push(phrase, node)),
                    None => self.read(node),
                }
            }
        }
    }

    fn read(&mut self, node: &Node) {
        match &node.value {
            Value::Null => {}
            Value::Text(phrase) => self.push(phrase, node),
            Value::List(items) => items.iter().for_each(|item| self.read(item)),
            Value::Map(entries) => {
                let holders: Vec<_> =
                    entries.iter().filter(|(key, _)| PHRASE_KEYS.contains(&key.as_str())).collect();
                for (key, node) in &holders {
                    match node.text().filter(|_| key == "pattern") {
                        Some(alternatives) => {
                            alternatives.split('|').for_each(|phrase| self.push(phrase, node))
                        }
                        None => self.read(node),
                    }
                }
                match entries.as_slice() {
                    _ if !holders.is_empty() => {}
                    // `- add task: milk` is a phrase with a colon in it.
                    [(_, Node { value: Value::Text(_) | Value::Null, .. })] => {
                        self.push(&flatten(node), node)
                    }
                    _ => self.diagnostics.push(Diagnostic::warning(
                        Code::UnreadableTrigger,
                        self.source.at(node.line, node.column),
                        "this trigger is a map with no phrase in it, so it is ignored",
                        "Write triggers as a list of phrases.",
                    )),
                }
            }
        }
    }

    fn push(&mut self, phrase: &str, node: &Node) {
        let trigger =
            Trigger::new(phrase.trim(), Origin::Frontmatter, self.source.at(node.line, node.column));
        self.found.extend((!trigger.phrase.is_empty()).then_some(trigger));
    }
}

/// The phrases of one string: split at commas, pipes and line ends, but not inside quotes.
pub(super) fn split_list(list: &str) -> Vec<&str> {
    let list = list.trim();
    let list = list.strip_prefix('[').map_or(list, |inner| inner.strip_suffix(']').unwrap_or(inner));
    let mut quoted = false;
    list.split(|c: char| {
        quoted ^= matches!(c, '"' | '“' | '”');
        !quoted && matches!(c, ',' | '，' | '、' | '|' | '\n')
    })
    .map(|phrase| phrase.trim().trim_start_matches("- ").trim_matches(['"', '“', '”', '\'', '`']).trim())
    .filter(|phrase| !matches!(*phrase, "" | "..." | "…"))
    .collect()
}
