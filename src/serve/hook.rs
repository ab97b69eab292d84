//! The prompt hook: from what an agent sent to what its model is told.

pub(crate) mod install;
mod place;
pub(crate) mod status;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::route::{self, Query, Shortlist};
use crate::progress::Silent;
use crate::project::Flags;
use crate::runtime::hook::{self, Event, Hooked, Input};
use crate::service::hook::{Build, Memory};
use crate::{Error, cost};
use place::Place;

/// The share of the deadline that a request waits for a new index when there is an old one.
const WAITING_SHARE_IF_STALE: f32 = 0.15;

/// The share of the deadline that may go on waiting for the index. The rest is for the answer.
const WAITING_SHARE: f32 = 0.9;

/// One agent's hook, as its command line sets it up.
pub(crate) struct Hook {
    pub agent: Hooked,
    flags: Flags,
    /// PATH, if it was given.
    path: Option<PathBuf>,
    top: usize,
}

/// How a call ended that met no fault.
#[derive(Debug)]
pub(crate) enum Outcome {
    Offered(Reply),
    NothingFits,
    AlreadyOffered,
    Building,
    Command,
    NotTyped,
    Forgot,
    OtherEvent,
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub output: String,
    skills: Vec<String>,
    memory: Option<Memory>,
}

impl Reply {
    /// Call this once the agent has the output, so that a missed deadline uses up no skill.
    pub(crate) fn remember(self) -> Result<(), Error> {
        self.memory.map_or(Ok(()), |memory| memory.add(&self.skills)).map_err(|error| {
            Error::usage(
                format!("cannot remember what was offered: {error}"),
                "Free some space for the cache.",
            )
        })
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Offered(reply) => return write!(f, "offered {}", reply.skills.join(", ")),
            Self::NothingFits => "no skill fits",
            Self::AlreadyOffered => "this conversation was already offered all that fits",
            Self::Building => "the index is still being built, for later requests",
            Self::Command => "the prompt is a command, not a request",
            Self::NotTyped => "the prompt holds no words of the user's",
            Self::Forgot => "the conversation was compacted or cleared, so its skills may be offered again",
            Self::OtherEvent => "the event is not a prompt",
        })
    }
}

impl Hook {
    pub(crate) fn new(agent: Hooked, flags: &Flags, path: Option<PathBuf>, top: usize) -> Self {
        let mut flags = Flags { runtime: Some(agent.name.to_owned()), ..flags.clone() };
        // The command line was written once, and each repository decides what a router's name in it means.
        flags.consent = None;
        // A project's hook too must leave out what this user switched off.
        flags.agent_home = agent.user_folder();
        Self { agent, flags, path, top }
    }

    /// Checks and builds the index, if this process was started in the background for that.
    pub(crate) fn build_if_asked(&self) -> Option<Result<(), Error>> {
        Build::asked_for().map(|library| route::refresh(&self.flags, &library))
    }

    pub(crate) fn answer(&self, input: &str, started: Instant, deadline: Duration) -> Result<Outcome, Error> {
        let input = Input::parse(input)?;
        let text = match input.event() {
            Event::NotTyped => return Ok(Outcome::NotTyped),
            Event::Request(text) => text,
            Event::Command => return Ok(Outcome::Command),
            Event::Other => return Ok(Outcome::OtherEvent),
            Event::Forgetting => {
                input.conversation().map(|id| Memory::forget(self.agent.name, id)).transpose()?;
                return Ok(Outcome::Forgot);
            }
        };
        let start = self.agent.project_from_environment().or(input.cwd.clone().filter(|cwd| cwd.is_dir()));
        let place = self.place(start.as_deref().unwrap_or(Path::new(".")))?;
        let invoked =
            self.agent.invoked(&text).map(|name| route::has_skill(&self.flags, &place.library, name));
        if invoked.transpose()? == Some(true) {
            return Ok(Outcome::Command);
        }
        let mut found = self.shortlist(&place.library, &text, started, deadline).map_err(for_the_hook)?;
        let is_stale = found.needs_rebuild;
        found.skills.retain(|skill| !self.is_stray(&skill.file, &place));
        if found.skills.is_empty() {
            return Ok(if is_stale { Outcome::Building } else { Outcome::NothingFits });
        }
        let conversation = input.conversation().filter(|_| input.offered.is_none());
        let memory = conversation.map(|id| Memory::open(self.agent.name, id)).transpose()?;
        // No poorer skill moves up into the place of one that was offered.
        found.skills.retain(|skill| {
            !input.offered.iter().flatten().any(|name| *name == skill.name)
                && !memory.as_ref().is_some_and(|memory| memory.has(&skill.name))
        });
        Ok(match found.skills.is_empty() {
            true => Outcome::AlreadyOffered,
            false => self.reply(&found.skills, &place, memory).map_or(Outcome::NothingFits, Outcome::Offered),
        })
    }

    fn place(&self, start: &Path) -> Result<Place, Error> {
        Place::find(self.agent, start, self.path.as_deref(), self.flags.user)
    }

    /// The user's hook runs in every repository, where a SKILL.md that the agent never loads may be anything.
    fn is_stray(&self, file: &Path, place: &Place) -> bool {
        self.flags.user
            && self.path.is_none()
            && file.starts_with(&place.library)
            && !self.agent.finds(file, &place.project)
    }

    /// From a fresh index if there can be one in time, and else from what there is.
    fn shortlist(
        &self,
        library: &Path,
        text: &str,
        started: Instant,
        deadline: Duration,
    ) -> Result<Shortlist, Error> {
        let query = Query { text, top: self.top, with_plan: false, in_a_hurry: true };
        let ask = || route::run(&self.flags, library, query, &Silent).map(|found| found.into_inner());
        let start = || {
            Build::start(library).map_err(|error| {
                Error::usage(
                    format!("cannot start a build of the index: {error}"),
                    "Run `routeval hook status`, which builds it.",
                )
            })
        };
        let (patience, asked) = (deadline.mul_f32(WAITING_SHARE_IF_STALE), Instant::now());
        // Checking a large stale library can outlast the deadline, and its index would then never be built.
        let (found, early) = thread::scope(|scope| {
            let (answered, wait) = mpsc::channel::<()>();
            let early = scope
                .spawn(move || (wait.recv_timeout(patience) == Err(RecvTimeoutError::Timeout)).then(start));
            let found = ask();
            drop(answered);
            (found, early.join().ok().flatten())
        });
        let (mut found, to_ask) = (found?, asked.elapsed());
        if !found.needs_rebuild {
            // The answer stands even if the check cannot start.
            _ = (found.needs_check && early.is_none()).then(start);
            return Ok(found);
        }
        let mut build = early.unwrap_or_else(start)?;
        let until = started + if found.lacks_index { deadline.mul_f32(WAITING_SHARE) } else { patience };
        let mut pause = Duration::from_millis(3);
        while Instant::now() + pause + to_ask < until {
            thread::sleep(pause);
            let Some(succeeded) = build.result() else { continue };
            if !succeeded {
                // It had nowhere to say why.
                route::refresh(&self.flags, library)?;
            }
            found = ask()?;
            if !found.needs_rebuild {
                break;
            }
            // Another conversation is building it, or the library was still changing.
            (build, pause) = (start()?, (pause * 3).min(Duration::from_millis(150)));
        }
        Ok(found)
    }

    /// `None` when not even a name and a path stay within the limit.
    fn reply(&self, skills: &[route::Offer], place: &Place, memory: Option<Memory>) -> Option<Reply> {
        let paths: Vec<_> = skills.iter().map(|skill| skill.file.to_string_lossy()).collect();
        let offers = skills.iter().zip(&paths).map(|(skill, path)| {
            let is_installed = skill.visibility.is_listed() && self.agent.finds(&skill.file, &place.project);
            let summary = if is_installed && skill.visibility.is_described() { "" } else { &skill.summary };
            hook::Offer { name: &skill.name, summary, path, is_installed }
        });
        let written = self.agent.text(&offers.collect::<Vec<_>>(), cost::most_tokens);
        let skills: Vec<_> = written.named.iter().map(|place| skills[*place].name.clone()).collect();
        (!skills.is_empty()).then(|| Reply {
            output: self.agent.reply(&written.text, &skills),
            skills,
            memory,
        })
    }
}

/// The usual remedy for a router that leaves the process is `--router`, which allows the hook nothing.
fn for_the_hook(error: Error) -> Error {
    match error {
        Error::NotRequested { router, problem, .. } => {
            Error::router(router, problem, "The hook never does that. Install it without --router.")
        }
        other => other,
    }
}
