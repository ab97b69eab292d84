//! Pairs each request in the transcripts with the skills that were loaded for it, and with what the user did next.
//!
//! Tool results, injected context, built-in commands and subagents' turns are no requests. What loads after a bare
//! reply belongs to the request before it, unless earlier turns are kept. A damaged, huge or unknown record costs only a note.

mod fold;
mod owner;
mod request;
mod tally;
mod uses;

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashSet;
use serde::Serialize;
use time::OffsetDateTime;

pub(crate) use fold::{Wordings, fold};
pub(crate) use uses::{Use, Uses};

use crate::Error;
use crate::catalog::{Catalog, Kind, name_in_label};
use crate::progress::Progress;
use crate::runtime::transcript::{self, Listener, Mention, REMEMBERED_TURNS, Reading, Turn};
use crate::text::{self, Role};
use owner::Owner;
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub before: Vec<text::Turn>,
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

impl Candidate {
    /// Each earlier turn, and then the intent.
    pub(crate) fn conversation(&self) -> String {
        self.before.iter().map(|turn| format!("{}\n", turn.text)).chain([self.intent.clone()]).collect()
    }
}

/// What one pass over the transcripts gave. Its text is raw.
pub(crate) struct Mined {
    pub candidates: Vec<Candidate>,
    pub uses: Uses,
    pub reading: Reading,
    /// What the counts of use leave out.
    pub notes: Vec<String>,
    /// Which requests gave no candidate.
    pub passed_over: Vec<String>,
}

/// Reads the transcripts under `from`, or else those in the agents' usual folders.
/// `with_history` makes a follow-up that led to a load a request of its own, with the turn before it.
pub(crate) fn mine(
    catalog: &Catalog,
    from: &[PathBuf],
    with_history: bool,
    progress: &dyn Progress,
) -> Result<Mined, Error> {
    let mut miner = Miner {
        catalog,
        with_history,
        owner: Owner::new(catalog),
        namesakes: BTreeSet::new(),
        skipping: None,
        has_counted: false,
        skipped: Vec::new(),
        recent: VecDeque::new(),
        copies: Copies::default(),
        edited: Vec::new(),
        tally: Tally::default(),
    };
    let mut reading = transcript::read(from, &mut miner, progress)?;
    let Miner { tally, namesakes, skipped, .. } = miner;
    for (agent, files) in &mut reading.agents {
        *files = files.saturating_sub(skipped.iter().filter(|other| *other == agent).count());
    }
    reading.agents.retain(|_, files| *files > 0);
    let (mut notes, others) = (reading.notes(), text::count(skipped.len(), "transcript"));
    if reading.agents.is_empty() {
        return Err(Error::usage(
            format!("found {others}, but none from a project that has these skills"),
            reading.gap().unwrap_or_else(|| {
                "Work with your agent in this project, and try again. --user adds the skills in your home folder."
                    .to_owned()
            }),
        ));
    }
    if !skipped.is_empty() {
        notes.push(format!("skipped {others} from other projects, which do not have these skills"));
    }
    if !namesakes.is_empty() {
        let names = text::listed(namesakes.iter().map(|name| format!("`{name}`")), namesakes.len());
        notes.push(format!("skipped the loads of other skills that share a name with {names}"));
    }
    Ok(tally.finish(reading, notes))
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
    /// The same in each file that has a copy of it.
    identity: Option<u64>,
    time: Option<OffsetDateTime>,
    is_unasked: bool,
    /// `None` if it is too long.
    request: Option<String>,
    /// The exchange before it, if the request needs that.
    before: Vec<text::Turn>,
    /// The end of the model's last words in it.
    answer: String,
    /// By the model.
    loaded: Vec<Used>,
    /// Those of `loaded` that it asked for by name.
    called: Vec<Used>,
    edited: Vec<Used>,
    /// By the user, in it or to challenge it.
    invoked: Vec<Used>,
    /// The user named a skill at once, or sent only a picture, so no words were routed.
    is_manual: bool,
    /// What the model did says nothing: it was stopped, a load failed, or it was at work on the skills themselves.
    is_inconclusive: bool,
    /// The model used tools for it, and was not stopped.
    is_carried_out: bool,
    /// Another file has it too, and its candidate was counted there.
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
    with_history: bool,
    owner: Owner<'a>,
    /// The library's skills whose names the transcripts also use for other skills.
    namesakes: BTreeSet<Arc<str>>,
    /// The agent of this transcript, once a turn of it was skipped as another project's.
    skipping: Option<&'static str>,
    /// A turn of this transcript was not skipped.
    has_counted: bool,
    /// The agent of each transcript that was skipped whole.
    skipped: Vec<&'static str>,
    recent: VecDeque<Exchange>,
    copies: Copies,
    /// The skills that this transcript has changed so far.
    edited: Vec<Used>,
    tally: Tally,
}

impl Miner<'_> {
    fn resolve<'m>(&mut self, mentions: impl IntoIterator<Item = &'m Mention>) -> Vec<Used> {
        let mut skills = Vec::new();
        for mention in mentions {
            let (label, catalog) = (&mention.label, self.catalog);
            let is_delegation = label.starts_with("agent:");
            let named = catalog.find(label).filter(|_| !mention.is_bundled);
            let named = named.filter(|id| (catalog.skill(*id).kind == Kind::Subagent) == is_delegation);
            let own = named.filter(|id| self.owner.is_own(*id, mention)).map(|id| &catalog.skill(id).name);
            let namesake = named.filter(|_| own.is_none()).map(|id| &catalog.skill(id).name);
            self.namesakes.extend(namesake.filter(|_| !self.owner.is_elsewhere()).cloned());
            // The agent's own subagents, such as the one that explores, are tools like any other.
            if is_delegation && own.is_none() {
                continue;
            }
            let foreign = || -> Arc<str> {
                match namesake {
                    Some(name) => format!("another {name}").into(),
                    None => if label.contains('/') { name_in_label(label) } else { label }.into(),
                }
            };
            add(
                &mut skills,
                Used { name: own.map_or_else(foreign, Arc::clone), is_in_library: own.is_some() },
            );
        }
        skills
    }

    fn exchange(&mut self, turn: &Turn) -> Exchange {
        let mentions = || turn.loaded.iter().map(|load| &load.0);
        let (edited, mut loaded) = (self.resolve(&turn.edited), self.resolve(mentions()));
        let (called, all) = (self.resolve(mentions().filter(|mention| !mention.is_file())), loaded.len());
        edited.iter().for_each(|skill| add(&mut self.edited, skill.clone()));
        let is_at_work_on_skills = !edited.is_empty() || all - called.len() > MOST_LOADS;
        loaded
            .retain(|skill| called.contains(skill) || !is_at_work_on_skills && !self.edited.contains(skill));
        self.copies.current.extend(turn.identity);
        let (request, mut invoked) = (request::gist(&turn.request), self.resolve(&turn.invoked));
        let ordered = called.iter().filter(|skill| request::orders(&turn.request, &skill.name));
        ordered.for_each(|skill| add(&mut invoked, skill.clone()));
        Exchange {
            turns: vec![turn.number],
            identity: turn.identity,
            time: turn.time,
            is_unasked: turn.is_unasked,
            is_manual: turn.is_unasked
                || !turn.invoked.is_empty()
                || !invoked.is_empty()
                || request.as_deref() == Some(""),
            request: if turn.is_unasked { None } else { request },
            before: Vec::new(),
            answer: turn.answer.clone(),
            is_inconclusive: loaded.is_empty()
                && (!turn.is_answered || turn.has_failed_load || is_at_work_on_skills || all > 0),
            is_carried_out: turn.is_answered && turn.calls > all,
            loaded,
            called,
            edited,
            invoked,
            is_copy: turn.identity.is_some_and(|identity| self.copies.earlier.contains(&identity)),
        }
    }

    /// The exchange that the invocation in `new` challenges. `before` is the one that it follows.
    fn challenged(&self, new: &Exchange, before: Option<usize>) -> Option<usize> {
        let words = new.request.as_deref()?;
        let is_open =
            |index: &usize| self.recent[*index].invoked.is_empty() && !self.recent[*index].is_manual;
        if request::is_reply(words) {
            let index = before.filter(is_open)?;
            let Exchange { request, is_carried_out, .. } = &self.recent[index];
            // A skill that no model may load is the user's next step. Once the work is done, so is one that the request does not name.
            let was_wanted = |skill: &Used| {
                let id = self.catalog.find(&skill.name).filter(|_| skill.is_in_library);
                id.map(|id| self.catalog.skill(id)).is_some_and(|skill| {
                    let is_named =
                        || request::names(request.as_deref().unwrap_or_default(), skill.bare_name());
                    skill.is_reachable() && (!is_carried_out || is_named())
                })
            };
            return new.invoked.iter().any(was_wanted).then_some(index);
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
        self.owner.go_to(turn.place.as_deref());
        let mut new = self.exchange(&turn);
        // That no skill loaded says nothing where none could.
        if self.owner.is_elsewhere()
            && !new.loaded.iter().chain(&new.invoked).any(|skill| skill.is_in_library)
        {
            self.skipping = turn.place.map(|place| place.agent);
            return;
        }
        self.has_counted = true;
        let before = self.recent.iter().rposition(|exchange| exchange.turns.contains(&turn.follows));
        let is_command = new.is_manual
            && !turn.is_answered
            && new.loaded.is_empty()
            && new.invoked.iter().all(|skill| !skill.is_in_library);
        let mut is_reply = !new.is_manual && new.request.as_deref().is_some_and(request::is_reply);
        let is_follow_up =
            self.with_history && !new.is_manual && new.request.as_deref().is_some_and(request::is_follow_up);
        if let Some(earlier) = before.filter(|_| is_follow_up).map(|index| &mut self.recent[index])
            && new.loaded.iter().any(|skill| !earlier.loaded.contains(skill))
        {
            let said = [
                (Role::User, earlier.request.clone().unwrap_or_default()),
                (Role::Assistant, earlier.answer.clone()),
            ];
            let said = said.into_iter().filter(|(_, text)| !text.is_empty());
            new.before = said.map(|(role, text)| text::Turn { role, text }).collect();
            // The model may only have asked first, which is no sign that the request needs no skill.
            earlier.is_inconclusive |= is_reply;
            is_reply &= new.before.is_empty();
        }
        if let Some(earlier) = before.filter(|_| is_reply || is_command).map(|index| &mut self.recent[index])
        {
            earlier.turns.truncate(REMEMBERED_TURNS);
            earlier.turns.push(turn.number);
            if is_reply {
                (earlier.answer, earlier.is_carried_out) = (new.answer, new.is_carried_out);
            }
            earlier.called.extend(new.called);
            earlier.loaded.retain(|skill| new.edited.is_empty() || earlier.called.contains(skill));
            earlier.is_inconclusive |= !new.edited.is_empty();
            return new.loaded.into_iter().for_each(|skill| add(&mut earlier.loaded, skill));
        }
        if is_command || is_reply && new.loaded.is_empty() {
            return;
        }
        if let Some(index) = (!new.invoked.is_empty()).then(|| self.challenged(&new, before)).flatten() {
            let earlier = &mut self.recent[index];
            earlier.invoked.clone_from(&new.invoked);
            // The invocation is counted with its request.
            new.loaded.retain(|skill| !earlier.invoked.contains(skill));
            new.invoked.clear();
            if new.loaded.is_empty() {
                return;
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
        self.edited.clear();
        let has_counted = std::mem::take(&mut self.has_counted);
        self.skipped.extend(self.skipping.take().filter(|_| !has_counted));
        self.copies.earlier.extend(self.copies.current.drain(..));
    }
}

fn add(skills: &mut Vec<Used>, skill: Used) {
    if !skills.contains(&skill) {
        skills.push(skill);
    }
}
