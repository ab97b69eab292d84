//! Builds turns from what an agent's records say, in words that all agents share.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::quality::FixedState;
use time::OffsetDateTime;

use super::shell;

/// How far back a branch can start and still be followed.
pub(crate) const REMEMBERED_TURNS: usize = 200;

/// More in one turn are not kept.
const MOST_LOADS: usize = 64;

/// In bytes.
const LONGEST_ANSWER: usize = 1000;

/// In bytes. The start of a skill is enough to tell it from another.
const LONGEST_TEXT: usize = 8000;

/// Where a conversation took place.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    /// The agent's title.
    pub agent: &'static str,
    /// The working folder, as the transcript gives it.
    pub folder: PathBuf,
}

/// A skill as a transcript names it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Mention {
    /// Its name, or the path of its file.
    pub label: String,
    /// It ships with the agent, so it is not the library's skill of that name.
    pub is_bundled: bool,
    /// The path of its file, if the transcript gives it.
    pub file: Option<String>,
    /// The start of what the model was given, if the transcript has it.
    pub text: String,
}

impl From<&str> for Mention {
    fn from(label: &str) -> Self {
        Self {
            label: label.to_owned(),
            is_bundled: label.split(['/', '\\']).any(|part| part == ".system"),
            file: label.ends_with(shell::SKILL_FILE).then(|| label.to_owned()),
            text: String::new(),
        }
    }
}

impl Mention {
    /// The model opened the skill's file, and did not ask for the skill by name.
    pub(crate) fn is_file(&self) -> bool {
        self.label.ends_with(shell::SKILL_FILE)
    }

    pub(in crate::runtime) fn showing(mut self, text: &str) -> Self {
        self.show(text);
        self
    }

    /// Adds to what the model was given.
    pub(in crate::runtime) fn show(&mut self, text: &str) {
        self.text += &text[..text.floor_char_boundary(LONGEST_TEXT.saturating_sub(self.text.len()))];
    }
}

/// One message of the user's, and what the agent did until the next.
#[derive(Debug, Default)]
pub(crate) struct Turn {
    /// From 1, in the order of the file. What was loaded before any request is in turn 0.
    pub number: usize,
    /// The turn that it comes after in its branch; 0 if none.
    pub follows: usize,
    /// The same in each file that a fork or a resumption copied the turn to.
    pub identity: Option<u64>,
    /// `None` if the transcript names no working folder.
    pub place: Option<Arc<Place>>,
    /// When it started.
    pub time: Option<OffsetDateTime>,
    /// No user asked for it, as in a subagent's transcript. Only its loads count.
    pub is_unasked: bool,
    /// The user's own words.
    pub request: String,
    /// The end of what the model said last.
    pub answer: String,
    /// By the user.
    pub invoked: Vec<Mention>,
    /// By the model, in order, each with the id of its call.
    pub loaded: Vec<(Mention, String)>,
    /// The skill files that the model changed. It read them to do that, not to use them.
    pub edited: Vec<Mention>,
    /// How many tools the model called, those that load included.
    pub calls: usize,
    /// It has searched or worked in the project's files.
    pub has_looked_around: bool,
    /// The model had its say, and was not stopped.
    pub is_answered: bool,
    /// It tried to load a skill, and could not.
    pub has_failed_load: bool,
}

#[derive(Default)]
pub(in crate::runtime) struct Conversation {
    /// The whole file is a subagent's, whose requests a model wrote.
    pub is_subagents: bool,
    /// A hook has told the model where a skill's file is.
    pub has_pointers: bool,
    /// The title of the agent that wrote the file.
    pub(super) agent: &'static str,
    place: Option<Arc<Place>>,
    turn: Turn,
    finished: Vec<Turn>,
    /// The ids of the latest records, each with its turn.
    records: VecDeque<(u64, usize)>,
    starts_afresh: bool,
    has_just_asked: bool,
    /// The time of the latest record.
    now: Option<OffsetDateTime>,
    /// The calls that load a skill and run other programs too, so that their status may be another's.
    compound: Vec<String>,
    /// What this conversation's subagents did. Each joins the turn in which it started.
    pub(super) delegated: Vec<Turn>,
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

impl Conversation {
    /// Starts a turn, which `id` and `time` tell from others. `parent` is the id of the record before it, in an agent whose conversations branch.
    pub(in crate::runtime) fn ask(&mut self, request: String, id: &str, time: &str, parent: Option<&str>) {
        let previous = self.turn.number;
        let follows = if std::mem::take(&mut self.starts_afresh) { 0 } else { self.turn_of(parent) };
        let identity = (!id.is_empty()).then(|| hash((id, time, &request)));
        let now = self.now;
        self.close(|part| part.time.zip(now).is_some_and(|(start, now)| start < now));
        self.has_just_asked = true;
        self.turn =
            Turn { number: previous + 1, follows, identity, time: self.now, request, ..Turn::default() };
    }

    /// Gives the time of the record that is about to be read.
    pub(in crate::runtime) fn at(&mut self, time: Option<OffsetDateTime>) {
        self.now = time.or(self.now);
        self.turn.time = self.turn.time.or(self.now);
    }

    /// Gives the working folder. The first counts, as the agent finds its skills from where it starts.
    pub(in crate::runtime) fn works_in(&mut self, folder: &str) {
        if self.place.is_none() && !folder.is_empty() {
            self.place = Some(Arc::new(Place { agent: self.agent, folder: folder.into() }));
        }
    }

    /// The skill that `call` loaded, if it loaded just one.
    pub(in crate::runtime) fn loaded_by(&mut self, call: &str) -> Option<&mut Mention> {
        let mut skills = self.turn.loaded.iter_mut().filter(|(_, id)| id == call);
        skills.next().filter(|_| skills.next().is_none()).map(|(skill, _)| skill)
    }

    /// Notes a record that was just read. Unless it is a request, it is part of its parent's turn.
    pub(in crate::runtime) fn record(&mut self, id: &str, parent: Option<&str>) {
        let turn =
            if std::mem::take(&mut self.has_just_asked) { self.turn.number } else { self.turn_of(parent) };
        if self.records.len() == 5 * REMEMBERED_TURNS {
            self.records.pop_front();
        }
        self.records.push_back((hash(id), turn));
    }

    /// The current turn, unless the record is known to be in another.
    fn turn_of(&self, record: Option<&str>) -> usize {
        let known = record.map(hash).and_then(|record| self.records.iter().rfind(|(id, _)| *id == record));
        known.map_or(self.turn.number, |(_, turn)| *turn)
    }

    /// The next request has nothing to do with those before it.
    pub(in crate::runtime) fn clear(&mut self) {
        self.starts_afresh = true;
    }

    pub(in crate::runtime) fn turn(&mut self) -> &mut Turn {
        &mut self.turn
    }

    /// Keeps the last paragraph or, if that is long, its last line or sentences. A cut elsewhere could leave part
    /// of a name or a secret, which no scrubber would know.
    pub(in crate::runtime) fn say(&mut self, text: &str) {
        let Some(paragraph) = text.trim().rsplit("\n\n").next().filter(|last| !last.is_empty()) else {
            return;
        };
        let line = paragraph.lines().next_back().unwrap_or_default();
        let tail = &line[line.ceil_char_boundary(line.len().saturating_sub(LONGEST_ANSWER))..];
        let ends = [paragraph, line, tail.split_once(". ").map_or("", |(_, sentences)| sentences)];
        self.turn.answer =
            ends.into_iter().find(|end| end.len() <= LONGEST_ANSWER).unwrap_or_default().to_owned();
    }

    pub(in crate::runtime) fn load(&mut self, skill: Mention, call: &str) {
        if self.turn.loaded.len() < MOST_LOADS {
            self.turn.loaded.push((skill, call.to_owned()));
        }
    }

    pub(in crate::runtime) fn edit(&mut self, skill: Mention) {
        if self.turn.edited.len() < MOST_LOADS {
            self.turn.edited.push(skill);
        }
    }

    pub(in crate::runtime) fn touch(&mut self, touched: &shell::Touched, call: &str) {
        touched.read.iter().for_each(|file| self.load(file.as_str().into(), call));
        touched.written.iter().for_each(|file| self.edit(file.as_str().into()));
    }

    /// Notes a shell command. `folder` is where it runs, if that is known.
    pub(in crate::runtime) fn run(&mut self, command: &str, folder: &str, call: &str) {
        let touched = shell::touched(command, folder);
        if !touched.read.is_empty() && shell::is_compound(command) && self.compound.len() < MOST_LOADS {
            self.compound.push(call.to_owned());
        }
        self.touch(&touched, call);
    }

    /// Notes how a call that did run has ended.
    pub(in crate::runtime) fn ended(
        &mut self,
        call: &str,
        has_failed: bool,
        output: impl FnOnce() -> String,
    ) {
        if self.compound.iter().any(|id| id == call) {
            if shell::misses_skill_file(&output()) {
                self.fail(call);
            }
        } else if has_failed {
            self.fail(call);
        } else if let Some(skill) = self.loaded_by(call).filter(|skill| skill.is_file()) {
            skill.show(&output());
        }
    }

    /// Takes back the loads of a call that failed.
    pub(in crate::runtime) fn fail(&mut self, call: &str) {
        let before = self.turn.loaded.len();
        self.turn.loaded.retain(|(_, id)| id != call);
        self.turn.has_failed_load |= self.turn.loaded.len() < before;
    }

    pub(super) fn end(&mut self) {
        self.close(|_| true);
    }

    /// `has_started` tells the subagents that belong to this turn from those of later ones.
    fn close(&mut self, has_started: impl Fn(&Turn) -> bool) {
        let mut turn = std::mem::take(&mut self.turn);
        turn.place.clone_from(&self.place);
        self.compound.clear();
        for part in self.delegated.extract_if(.., |part| has_started(part)) {
            turn.loaded.extend(part.loaded);
            turn.edited.extend(part.edited);
        }
        if turn.number == 0 {
            turn.identity = turn.loaded.first().map(|(_, call)| hash((call, turn.time)));
        }
        turn.is_unasked = turn.number == 0 || self.is_subagents;
        if !turn.is_unasked || !turn.loaded.is_empty() || !turn.edited.is_empty() {
            self.finished.push(turn);
        }
    }

    pub(super) fn finished(&mut self) -> impl Iterator<Item = Turn> {
        self.finished.drain(..)
    }
}
