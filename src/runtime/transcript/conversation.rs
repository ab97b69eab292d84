//! Builds turns from what an agent's records say, in words that all agents share.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;

/// How far back a branch can start and still be followed.
pub(crate) const REMEMBERED_TURNS: usize = 200;

/// More in one turn are not kept.
const MOST_LOADS: usize = 64;

/// A skill as a transcript names it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Mention {
    /// Its name, or the path of its file.
    pub label: String,
    /// It ships with the agent, so it is not the library's skill of that name.
    pub is_bundled: bool,
}

impl From<&str> for Mention {
    fn from(label: &str) -> Self {
        Self { label: label.to_owned(), is_bundled: false }
    }
}

/// One message of the user's, and what the agent did until the next.
#[derive(Debug, Default)]
pub(crate) struct Turn {
    /// From 1, in the order of the file.
    pub number: usize,
    /// The turn that it comes after in its branch; 0 if none.
    pub follows: usize,
    /// The same in each file that a fork or a resumption copied the turn to.
    pub identity: Option<u64>,
    /// The user's own words.
    pub request: String,
    /// By the user.
    pub invoked: Vec<Mention>,
    /// By the model, in order, each with the id of its call.
    pub loaded: Vec<(Mention, String)>,
    /// The skill files that the model changed. It read them to do that, not to use them.
    pub edited: Vec<Mention>,
    /// The model had its say, and was not stopped.
    pub is_answered: bool,
    /// It tried to load a skill, and could not.
    pub has_failed_load: bool,
}

#[derive(Default)]
pub(in crate::runtime) struct Conversation {
    /// The whole file is a subagent's, whose requests a model wrote.
    pub is_subagents: bool,
    turn: Turn,
    finished: Vec<Turn>,
    /// The ids of the latest records, each with its turn.
    records: VecDeque<(u64, usize)>,
    starts_afresh: bool,
    has_just_asked: bool,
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
        self.close();
        self.has_just_asked = true;
        self.turn = Turn { number: previous + 1, follows, identity, request, ..Turn::default() };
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

    /// Takes back the loads of a call that failed.
    pub(in crate::runtime) fn fail(&mut self, call: &str) {
        let before = self.turn.loaded.len();
        self.turn.loaded.retain(|(_, id)| id != call);
        self.turn.has_failed_load |= self.turn.loaded.len() < before;
    }

    pub(super) fn close(&mut self) {
        let turn = std::mem::take(&mut self.turn);
        self.finished.extend((turn.number > 0).then_some(turn));
    }

    pub(super) fn finished(&mut self) -> impl Iterator<Item = Turn> {
        self.finished.drain(..)
    }
}
