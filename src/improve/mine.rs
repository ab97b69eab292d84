//! Pairs each request in the transcripts with the skills that were loaded for it, and with what the user did next.
//!
//! Tool results, injected context, built-in commands and subagents' turns are no requests. What loads after a bare
//! reply belongs to the request before it. A damaged, huge or unknown record costs only a note.

mod fold;
mod request;
mod tally;

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashSet;
use serde::Serialize;

pub(crate) use fold::{Wordings, fold};

use crate::Error;
use crate::catalog::{Catalog, name_in_label};
use crate::progress::Progress;
use crate::runtime::transcript::{self, Listener, Mention, REMEMBERED_TURNS, Reading, Turn};
use tally::Tally;

/// A model that opens more skills for one request is looking through the library.
const MOST_LOADS: usize = 5;

/// The likeliest misroutes come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Reason {
    /// Nothing was loaded, and the user then invoked a skill.
    Missed,
    /// A skill was loaded, and the user then invoked another.
    Corrected,
    Fired,
    None,
}

impl Reason {
    /// Whether the user gave the label. The others only record what the agent did.
    pub(crate) fn is_misroute(self) -> bool {
        self <= Self::Corrected
    }
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Candidate {
    pub intent: String,
    pub fired: Vec<Arc<str>>,
    pub proposed: Option<Arc<str>>,
    pub reason: Reason,
    /// Once scrubbed, it still has a value that could be a secret, so only a review may keep it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub doubtful: bool,
    /// How many requests it stands for.
    #[serde(skip)]
    pub times: usize,
}

/// What one pass over the transcripts gave. Its text is raw.
pub(crate) struct Mined {
    pub candidates: Vec<Candidate>,
    /// How many requests used each set of the library's skills, loaded or invoked. The empty set needed none.
    pub turns: BTreeMap<Vec<Arc<str>>, usize>,
    pub requests: usize,
    pub reading: Reading,
    pub notes: Vec<String>,
}

impl Mined {
    /// Each skill that was used, with the number of requests, the most used first.
    pub(crate) fn loads(&self) -> Vec<(Arc<str>, usize)> {
        let mut loads = BTreeMap::new();
        for (skills, times) in &self.turns {
            skills.iter().for_each(|skill| *loads.entry(Arc::clone(skill)).or_default() += times);
        }
        let mut loads: Vec<_> = loads.into_iter().collect();
        loads.sort_by_key(|(_, times)| std::cmp::Reverse(*times));
        loads
    }
}

/// Reads the transcripts under `from`, or else those in the agents' usual folders.
pub(crate) fn mine(catalog: &Catalog, from: &[PathBuf], progress: &dyn Progress) -> Result<Mined, Error> {
    let mut miner =
        Miner { catalog, recent: VecDeque::new(), copies: Copies::default(), tally: Tally::default() };
    let reading = transcript::read(from, &mut miner, progress)?;
    Ok(miner.tally.finish(reading))
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Used {
    name: Arc<str>,
    is_in_library: bool,
}

/// A request with its bare replies, which a later turn may still challenge.
struct Exchange {
    /// The numbers of its turns.
    turns: Vec<usize>,
    /// `None` if it is too long.
    request: Option<String>,
    /// By the model.
    loaded: Vec<Used>,
    edited: Vec<Used>,
    /// By the user, in it or to challenge it.
    invoked: Vec<Used>,
    /// The user named a skill at once, or sent only a picture, so no words were routed.
    is_manual: bool,
    /// What the model did says nothing: it was stopped, a load failed, or it was at work on the skills themselves.
    is_inconclusive: bool,
    /// Another file has it too, and it was counted there.
    is_copy: bool,
}

/// The turns of the earlier transcripts, and of this one.
#[derive(Default)]
struct Copies {
    earlier: HashSet<u64>,
    current: Vec<u64>,
}

struct Miner<'a> {
    catalog: &'a Catalog,
    recent: VecDeque<Exchange>,
    copies: Copies,
    tally: Tally,
}

impl Miner<'_> {
    fn resolve<'m>(&self, mentions: impl IntoIterator<Item = &'m Mention>) -> Vec<Used> {
        let mut skills = Vec::new();
        for Mention { label, is_bundled } in mentions {
            let own = self.catalog.find(label).filter(|_| !is_bundled).map(|id| &self.catalog.skill(id).name);
            let foreign = || if label.contains('/') { name_in_label(label) } else { label }.into();
            add(
                &mut skills,
                Used { name: own.map_or_else(foreign, Arc::clone), is_in_library: own.is_some() },
            );
        }
        skills
    }

    fn exchange(&mut self, turn: &Turn) -> Exchange {
        let (edited, mut loaded) =
            (self.resolve(&turn.edited), self.resolve(turn.loaded.iter().map(|load| &load.0)));
        loaded.retain(|skill| !edited.contains(skill));
        let is_survey = loaded.len() > MOST_LOADS;
        loaded.retain(|_| !is_survey);
        self.copies.current.extend(turn.identity);
        Exchange {
            turns: vec![turn.number],
            request: request::gist(&turn.request),
            is_inconclusive: loaded.is_empty()
                && (!turn.is_answered || turn.has_failed_load || is_survey || !edited.is_empty()),
            loaded,
            edited,
            invoked: self.resolve(&turn.invoked),
            is_manual: !turn.invoked.is_empty() || turn.request.is_empty(),
            is_copy: turn.identity.is_some_and(|identity| self.copies.earlier.contains(&identity)),
        }
    }

    /// The exchange that the invocation in `new` challenges. `before` is the one that it follows.
    fn challenged(&self, new: &Exchange, before: Option<usize>) -> Option<usize> {
        let words = new.request.as_deref()?;
        let is_open = |index: &usize| self.recent[*index].invoked.is_empty();
        if request::is_reply(words) {
            // A skill that no model may load, or a command of some other kind, is the user's next step.
            let could_fire = |skill: &Used| {
                let id = self.catalog.find(&skill.name).filter(|_| skill.is_in_library);
                id.is_some_and(|id| self.catalog.skill(id).is_reachable())
            };
            return before.filter(is_open).filter(|_| new.invoked.iter().any(could_fire));
        }
        // To go back and ask again leaves the first attempt on another branch, just before in the file.
        let attempts = before.into_iter().chain(self.recent.len().checked_sub(1));
        attempts.filter(is_open).find(|index| {
            self.recent[*index].request.as_deref().is_some_and(|request| request::repeats(words, request))
        })
    }
}

impl Listener for Miner<'_> {
    fn turn(&mut self, turn: Turn) {
        let mut new = self.exchange(&turn);
        let before = self.recent.iter().rposition(|exchange| exchange.turns.contains(&turn.follows));
        let is_command =
            new.is_manual && !turn.is_answered && new.invoked.iter().all(|skill| !skill.is_in_library);
        let is_reply = !new.is_manual && new.request.as_deref().is_some_and(request::is_reply);
        if let Some(earlier) = before.filter(|_| is_reply || is_command).map(|index| &mut self.recent[index])
        {
            earlier.turns.truncate(REMEMBERED_TURNS);
            earlier.turns.push(turn.number);
            earlier.loaded.retain(|skill| !new.edited.contains(skill));
            earlier.is_inconclusive |= !new.edited.is_empty();
            return new.loaded.into_iter().for_each(|skill| add(&mut earlier.loaded, skill));
        }
        if is_command || is_reply && new.loaded.is_empty() {
            return;
        }
        if let Some(index) = new.is_manual.then(|| self.challenged(&new, before)).flatten() {
            let earlier = &mut self.recent[index];
            earlier.invoked.clone_from(&new.invoked);
            // The invocation is counted with its request, unless another file has counted the request alone.
            if !earlier.is_copy || new.is_copy {
                new.loaded.retain(|skill| !earlier.invoked.contains(skill));
                new.invoked.clear();
                if new.loaded.is_empty() {
                    return;
                }
            }
        }
        new.is_manual |= is_reply;
        self.recent.push_back(new);
        if let Some(oldest) =
            (self.recent.len() > REMEMBERED_TURNS).then(|| self.recent.pop_front()).flatten()
        {
            self.tally.add(oldest);
        }
    }

    fn end_of_transcript(&mut self) {
        self.recent.drain(..).for_each(|exchange| self.tally.add(exchange));
        self.copies.earlier.extend(self.copies.current.drain(..));
    }
}

fn add(skills: &mut Vec<Used>, skill: Used) {
    if !skills.contains(&skill) {
        skills.push(skill);
    }
}
