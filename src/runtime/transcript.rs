//! What users asked their agents, and which skills were then loaded. Transcripts are only read, a line at a time.

mod conversation;
mod lines;
mod prune;
mod relay;
pub(super) mod shell;

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub(super) use conversation::Conversation;
pub(crate) use conversation::{Mention, REMEMBERED_TURNS, Turn};

use super::agents::AGENTS;
use crate::progress::Progress;
use crate::{Error, file, text};
use lines::Lines;
use relay::Heard;

/// A file whose first lines hold no agent's record is something else.
const LINES_TO_RECOGNISE: usize = 200;

/// How one agent writes its conversations down.
pub(super) trait Format: Sync {
    /// Where it keeps them.
    fn folders(&self) -> Vec<PathBuf>;

    /// Whether no other agent would write this record.
    fn recognises(&self, record: &Value) -> bool;

    /// Whether [`Self::read`] looks at fields of this name, at any depth. The others are never built.
    fn needs(&self, key: &str) -> bool;

    /// Tells `conversation` what the record says. Returns whether its type is a known one.
    fn read(&self, record: &Value, conversation: &mut Conversation) -> bool;
}

/// Takes the turns of one transcript after another.
pub(crate) trait Listener {
    fn turn(&mut self, turn: Turn);
    fn end_of_transcript(&mut self);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Flaw {
    Unreadable,
    NoTranscript,
    CutOff,
    Damaged,
    Long,
    Unknown,
}

/// What was read, and what could not be.
#[derive(Debug, Default)]
pub(crate) struct Reading {
    /// How many transcripts each agent wrote.
    pub agents: BTreeMap<&'static str, usize>,
    /// How often each came up, and where first.
    flaws: BTreeMap<Flaw, (usize, String)>,
}

impl Reading {
    /// The place is the file's name alone, as the folders around it name the user and their projects.
    fn note(&mut self, flaw: Flaw, path: &Path, line: Option<usize>) {
        let place = || file::name(path) + &line.map(|line| format!(":{line}")).unwrap_or_default();
        self.flaws.entry(flaw).or_insert_with(|| (0, place())).0 += 1;
    }

    pub(crate) fn transcripts(&self) -> usize {
        self.agents.values().sum()
    }

    pub(crate) fn notes(&self) -> Vec<String> {
        let note = |(flaw, (times, place)): (&Flaw, &(usize, String))| {
            let (verb, noun, why) = match flaw {
                Flaw::Unreadable => ("skipped", "path", " that could not be read"),
                Flaw::NoTranscript => ("skipped", "file", " in no known agent's format"),
                Flaw::CutOff => ("skipped", "cut-off last line", ""),
                Flaw::Damaged => ("skipped", "line", " that could not be read as JSON"),
                Flaw::Long => ("read only part of", "very long line", ""),
                Flaw::Unknown => ("skipped", "record", " of an unknown type"),
            };
            let first = if *times > 1 { "the first " } else { "" };
            format!("{verb} {}{why}, {first}at {place}", text::count(*times, noun))
        };
        self.flaws.iter().map(note).collect()
    }
}

fn formats() -> impl Iterator<Item = (&'static str, &'static dyn Format)> {
    AGENTS.iter().filter_map(|agent| Some((agent.profile().title(), agent.transcripts()?)))
}

/// Reads the transcripts under `from`, or else in each agent's usual folders, the newest first.
pub(crate) fn read(
    from: &[PathBuf],
    listener: &mut dyn Listener,
    progress: &dyn Progress,
) -> Result<Reading, Error> {
    for path in from {
        path.metadata().map_err(|error| Error::Read { path: path.clone(), source: error.into() })?;
    }
    let usual: Vec<_> = formats().flat_map(|(_, format)| format.folders()).collect();
    let (roots, mut reading) = (if from.is_empty() { &usual } else { from }, Reading::default());
    let files = find(roots, &mut reading);
    progress.start("Reading transcripts", files.len() as u64);
    let read_all = |hear: &mut dyn FnMut(Heard)| {
        for path in files {
            if read_file(&path, hear, &mut reading).is_err() {
                reading.note(Flaw::Unreadable, &path, None);
            }
            hear(Heard::End);
            progress.advance(1);
        }
    };
    relay::alongside(read_all, listener);
    if reading.agents.is_empty() {
        let searched: Vec<_> = roots.iter().map(|root| file::display(root)).collect();
        let agents: Vec<_> = formats().map(|(title, _)| title).collect();
        let notes: String = reading.notes().iter().map(|note| format!("; {note}")).collect();
        return Err(Error::usage(
            format!("found no transcript in {}{notes}", searched.join(", ")),
            format!("Name a .jsonl file of one of {}, or a folder of them, with --from.", agents.join(", ")),
        ));
    }
    Ok(reading)
}

fn find(roots: &[PathBuf], reading: &mut Reading) -> Vec<PathBuf> {
    let mut found = BTreeMap::new();
    for root in roots.iter().filter(|root| root.exists()) {
        for entry in ignore::WalkBuilder::new(root).standard_filters(false).follow_links(true).build() {
            match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
                Ok((about, entry)) => {
                    if about.is_file() && (entry.depth() == 0 || file::extension(entry.path()) == "jsonl") {
                        found.insert(file::real(entry.path()), about.modified().ok());
                    }
                }
                Err(ignore::Error::WithPath { path, .. }) => reading.note(Flaw::Unreadable, &path, None),
                Err(_) => reading.note(Flaw::Unreadable, root, None),
            }
        }
    }
    let mut files: Vec<_> = found.into_iter().collect();
    files.sort_by_key(|(_, modified)| std::cmp::Reverse(*modified));
    files.into_iter().map(|(path, _)| path).collect()
}

/// The agent that wrote the file. An empty file has none, and is no flaw.
fn recognise(path: &Path, reading: &mut Reading) -> io::Result<Option<(&'static str, &'static dyn Format)>> {
    let (mut lines, mut is_empty) = (Lines::new(File::open(path)?), true);
    while let Some(line) = lines.next()?.filter(|line| line.number <= LINES_TO_RECOGNISE) {
        is_empty = false;
        let needs = |key: &str| formats().any(|(_, format)| format.needs(key));
        let Ok(record) = prune::parse(line.bytes, &needs) else { continue };
        if let Some(found) = formats().find(|(_, format)| format.recognises(&record)) {
            return Ok(Some(found));
        }
    }
    if !is_empty {
        reading.note(Flaw::NoTranscript, path, None);
    }
    Ok(None)
}

fn read_file(path: &Path, hear: &mut dyn FnMut(Heard), reading: &mut Reading) -> io::Result<()> {
    let Some((agent, format)) = recognise(path, reading)? else { return Ok(()) };
    *reading.agents.entry(agent).or_default() += 1;
    let (mut lines, mut conversation) = (Lines::new(File::open(path)?), Conversation::default());
    while let Some(line) = lines.next()?.filter(|_| !conversation.is_subagents) {
        let flaw = match prune::parse(line.bytes, &|key| format.needs(key)) {
            Ok(record) if !format.read(&record, &mut conversation) => Some(Flaw::Unknown),
            _ if line.is_shortened => Some(Flaw::Long),
            Ok(_) => None,
            Err(_) if line.has_end => Some(Flaw::Damaged),
            Err(_) => Some(Flaw::CutOff),
        };
        flaw.into_iter().for_each(|flaw| reading.note(flaw, path, Some(line.number)));
        conversation.finished().for_each(|turn| hear(Heard::Turn(turn)));
    }
    conversation.close();
    conversation.finished().for_each(|turn| hear(Heard::Turn(turn)));
    Ok(())
}

/// The items of a list; none of anything else.
pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

/// A string; nothing for anything else.
pub(super) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A message's content, which is a string or a list of blocks.
pub(super) fn text_of(content: &Value) -> String {
    let blocks = items(content).filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
}

/// What stands between the first `open` and the next `close`.
pub(super) fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    Some(text.split_once(open)?.1.split_once(close)?.0)
}

/// `text` without the elements that agents, editors and hooks put around a request.
///
/// Their names keep changing, but each starts a line and, unlike HTML's, has several words.
pub(super) fn without_context(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    // An element that never closes costs a search of all the rest.
    let mut searches = 0..64;
    while let Some((before, after)) = rest.split_once('<') {
        kept.push_str(before);
        let name =
            after.split(|c: char| !(c.is_ascii_lowercase() || "-_".contains(c))).next().unwrap_or_default();
        let starts_line = kept.trim_end_matches(' ').chars().next_back().is_none_or(|c| c == '\n');
        let is_context =
            name == "system-reminder" || starts_line && (name.contains(['-', '_']) || name == "file");
        match is_context
            .then(|| searches.next().and_then(|_| after.split_once(&format!("</{name}>"))))
            .flatten()
        {
            Some((_, following)) => rest = following,
            None => {
                kept.push('<');
                rest = after;
            }
        }
    }
    (kept + rest).trim().to_owned()
}
