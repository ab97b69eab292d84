//! What users asked their agents, and which skills were then loaded. Transcripts are only read, a line at a time.

mod conversation;
pub(super) mod format;
mod lines;
mod place;
mod prune;
pub(super) mod shell;
mod unpack;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::{io, thread};

use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

pub(crate) use conversation::{Mention, Place, REMEMBERED_TURNS, Turn};
pub(super) use format::Format;
pub(crate) use place::projects_of;

use super::agents::AGENTS;
use crate::progress::Progress;
use crate::{Error, file, text};
use conversation::Conversation;
use lines::Lines;

/// A file whose first lines hold no agent's record is something else.
const LINES_TO_RECOGNISE: usize = 200;

/// How many turns the parser may be ahead of the listener.
const TURNS_AHEAD: usize = 64;

const EXPORTING: &str =
    "To count opencode's sessions, save each with `opencode export ID > DIR/ID.json` and pass --from DIR.";

/// Takes the turns of one transcript after another.
pub(crate) trait Listener {
    fn turn(&mut self, turn: Turn);
    fn end_of_transcript(&mut self);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Flaw {
    Unreadable,
    NoTranscript,
    Database,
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
    /// The agents that have sessions on this machine, in a form that cannot be read.
    pub unread: Vec<&'static str>,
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

    /// The name of the agent that wrote most of the transcripts.
    pub(crate) fn chief_agent(&self) -> Option<&'static str> {
        let (title, _) = self.agents.iter().max_by_key(|(_, files)| **files)?;
        AGENTS
            .iter()
            .map(|agent| agent.profile())
            .find(|profile| profile.title() == *title)
            .map(|profile| profile.name)
    }

    pub(crate) fn notes(&self) -> Vec<String> {
        let note = |(flaw, (times, place)): (&Flaw, &(usize, String))| {
            let (verb, noun, why) = match flaw {
                Flaw::Unreadable => ("skipped", "path", " that could not be read"),
                Flaw::NoTranscript => ("skipped", "file", " in no known agent's format"),
                Flaw::Database => ("skipped", "SQLite database", ", since routeval cannot read one"),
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

    /// Which agents' loads are missing from every count, if any are.
    pub(crate) fn gap(&self) -> Option<String> {
        let agents = text::listed(self.unread.iter().map(|agent| (*agent).to_owned()), self.unread.len());
        let remedy = if self.unread.contains(&"opencode") { EXPORTING } else { "" };
        let gap = format!("The sessions of {agents} were not read, so their loads are missing. {remedy}");
        (!self.unread.is_empty()).then(|| gap.trim_end().to_owned())
    }

    /// The error for finding no transcript under `roots`, which the user has `named` or not.
    fn none_in(&self, roots: &[PathBuf], is_named: bool) -> Error {
        let notes: String = self.notes().iter().map(|note| format!("; {note}")).collect();
        let searched: String = roots.iter().map(|root| format!("\n  {}", file::display(root))).collect();
        let titles: Vec<_> = formats().filter(|(_, format)| !format.folders().is_empty()).collect();
        let titles = titles.iter().map(|(title, _)| *title).collect::<Vec<_>>().join(", ");
        let remedy = match is_named {
            true => format!(
                "--from takes a transcript, or a folder of them, from one of these agents:\n{titles}.\n{EXPORTING}"
            ),
            false => format!(
                "A transcript is the file in which an agent records a session. routeval reads\nthose of {titles}.\n{}\
                Work with one of them and try again, or name a folder of transcripts with --from.\n\
                Without any, `routeval cost` prices your skills and `routeval add` adds a case.",
                self.gap().map(|gap| gap + "\n").unwrap_or_default()
            ),
        };
        Error::usage(format!("found no transcript{notes}. Looked in:{searched}"), remedy)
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
    if from.is_empty() {
        let unread = AGENTS.iter().filter(|agent| agent.unread_sessions().iter().any(|path| path.exists()));
        reading.unread = unread.map(|agent| agent.profile().title()).collect();
    }
    let mut files = find(roots, &mut reading);
    let read_with_session: foldhash::HashSet<_> = files.iter().map(|path| subagents_folder(path)).collect();
    files.retain(|path| !path.ancestors().any(|folder| read_with_session.contains(folder)));
    progress.start("Reading transcripts", files.len() as u64);
    // The listener works on this thread while another parses. `None` ends a transcript.
    let (sender, turns) = mpsc::sync_channel(TURNS_AHEAD);
    thread::scope(|scope| {
        let reading = &mut reading;
        scope.spawn(move || {
            for path in files {
                read_session(&path, &mut |turn| _ = sender.send(Some(turn)), reading);
                _ = sender.send(None);
                progress.advance(1);
            }
        });
        for turn in turns {
            match turn {
                Some(turn) => listener.turn(turn),
                None => listener.end_of_transcript(),
            }
        }
    });
    if reading.agents.is_empty() {
        return Err(reading.none_in(roots, !from.is_empty()));
    }
    Ok(reading)
}

fn find(roots: &[PathBuf], reading: &mut Reading) -> Vec<PathBuf> {
    let mut found = BTreeMap::new();
    for root in roots.iter().filter(|root| root.exists()) {
        for entry in ignore::WalkBuilder::new(root).standard_filters(false).follow_links(true).build() {
            match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
                Ok((about, entry)) => {
                    if about.is_file() && (entry.depth() == 0 || unpack::is_transcript(entry.path())) {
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
    let (mut lines, mut is_empty) = (Lines::new(unpack::open(path)?), true);
    while let Some(line) = lines.next()?.filter(|line| line.number <= LINES_TO_RECOGNISE) {
        if line.bytes.starts_with(b"SQLite format 3\0") {
            reading.note(Flaw::Database, path, None);
            return Ok(None);
        }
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

fn subagents_folder(session: &Path) -> PathBuf {
    session.with_extension("").join("subagents")
}

/// Reads a transcript together with those of its subagents.
fn read_session(path: &Path, on_turn: &mut dyn FnMut(Turn), reading: &mut Reading) {
    let mut conversation = Conversation::default();
    for part in find(&[subagents_folder(path)], reading) {
        let mut keep = |turn| conversation.delegated.push(turn);
        if read_file(&part, Conversation::default(), &mut keep, reading).is_err() {
            reading.note(Flaw::Unreadable, &part, None);
        }
    }
    match read_file(path, conversation, on_turn, reading) {
        Ok(Some(agent)) => *reading.agents.entry(agent).or_default() += 1,
        Ok(None) => {}
        Err(_) => reading.note(Flaw::Unreadable, path, None),
    }
}

/// Returns the agent that wrote the file.
fn read_file(
    path: &Path,
    mut conversation: Conversation,
    on_turn: &mut dyn FnMut(Turn),
    reading: &mut Reading,
) -> io::Result<Option<&'static str>> {
    let Some((agent, format)) = recognise(path, reading)? else { return Ok(None) };
    conversation.agent = agent;
    conversation.works_in(&format.working_folder(path).unwrap_or_default());
    let mut lines = Lines::new(unpack::open(path)?);
    while let Some(line) = lines.next()? {
        let record = prune::parse(line.bytes, &|key| key == "timestamp" || format.needs(key));
        if let Some(time) = record.as_ref().ok().and_then(|record| record["timestamp"].as_str()) {
            conversation.at(OffsetDateTime::parse(time, &Rfc3339).ok());
        }
        let flaw = match record {
            Ok(record) if !format.read(&record, &mut conversation) => Some(Flaw::Unknown),
            _ if line.is_shortened => Some(Flaw::Long),
            Ok(_) => None,
            Err(_) if line.has_end => Some(Flaw::Damaged),
            Err(_) => Some(Flaw::CutOff),
        };
        flaw.into_iter().for_each(|flaw| reading.note(flaw, path, Some(line.number)));
        conversation.finished().for_each(&mut *on_turn);
    }
    conversation.end();
    conversation.finished().for_each(on_turn);
    Ok(Some(agent))
}
