//! Asks an installed agent: within a cap on calls, and from the cache where it can.

mod fault;
mod session;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value;

pub(crate) use super::process::group::Line;
pub(crate) use session::{Answer, Choice, Launch, Listener, Next, PROJECT, Tokens, Turn};

use super::cache::{self, Key};
use super::process::group::SignalGuard;
use super::{Consent, Error, PATIENCE, check, pool};
use crate::progress::Progress;
use crate::{file, text};
use fault::Fault;
use session::Session;

/// The calls of each router so far. `sweep` and `tier` build one router many times.
static CALLS_MADE: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());

/// An agent's table in the configuration. It cannot name a program or an argument.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub model: Option<String>,
    pub repeats: u32,
    concurrency: usize,
    /// In seconds.
    timeout: f64,
    max_calls: usize,
    cache: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { model: None, repeats: 1, concurrency: 4, timeout: 120.0, max_calls: 1000, cache: true }
    }
}

impl Settings {
    pub(crate) fn check(&self) -> Result<(), Error> {
        // It becomes an argument, which on Windows may pass through a batch file.
        let is_name = |model: &str| {
            model.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '@')
                && model.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@[]+~".contains(c))
        };
        if let Some(model) = self.model.as_deref().filter(|model| !is_name(model)) {
            let remedy = "Give the name alone, as the agent's --model takes it, or leave `model` out.";
            return Err(Error::new(format!("model = {model:?} is not a model's name"), remedy));
        }
        check("repeats", self.repeats, 1..=100)?;
        check("concurrency", self.concurrency, 1..=64)?;
        check("timeout", self.timeout, 0.001..=86_400.0)
    }
}

pub(crate) struct Call<'a> {
    pub key: Key,
    intent: &'a str,
    read: Option<Reader<'a>>,
}

/// Gives what a reply means, or why it is of no use.
type Reader<'a> = Box<dyn Fn(&str) -> Result<Value, String> + Sync + 'a>;

impl<'a> Call<'a> {
    /// A call for the model's words. It is cached only if `read` accepts them.
    pub(crate) fn read_by(self, read: Reader<'a>) -> Self {
        Self { read: Some(read), ..self }
    }
}

type Outcome = Result<Answer, String>;

pub(crate) struct Client {
    /// Opens each message to the user.
    name: String,
    pub settings: Settings,
    session: Session,
    folder: Option<PathBuf>,
    log: Mutex<CallLog>,
    warned_of_cache: Once,
}

/// What this client has asked so far.
#[derive(Default)]
struct CallLog {
    outcomes: HashMap<Key, Outcome>,
    has_asked: bool,
    failures_in_a_row: usize,
    /// Why no more calls are made.
    stopped: Option<Fault>,
}

impl Client {
    /// Finds the program, lays out its scratch folder and asks for its version. No model is called.
    pub(crate) fn new(
        consent: Consent,
        name: &str,
        settings: Settings,
        launch: Launch,
    ) -> Result<Self, Error> {
        Ok(Self {
            name: name.to_owned(),
            session: Session::open(consent, launch)?,
            folder: cache::folder("agent-v1").filter(|_| settings.cache),
            log: Mutex::default(),
            warned_of_cache: Once::new(),
            settings,
        })
    }

    pub(crate) fn version(&self) -> &str {
        &self.session.version
    }

    fn log(&self) -> MutexGuard<'_, CallLog> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn call<'a>(&self, intent: &'a str, repeat: u32, round: u64) -> Call<'a> {
        let parts: [&[u8]; 4] =
            [&self.session.identity, intent.as_bytes(), &repeat.to_le_bytes(), &round.to_le_bytes()];
        Call { key: cache::digest(&parts), intent, read: None }
    }

    /// `None` for a call that is yet to be made.
    pub(crate) fn recall(&self, call: &Call<'_>) -> Option<Outcome> {
        let known = self.log().outcomes.get(&call.key).cloned();
        known.or_else(|| {
            let answer = serde_json::from_str(&cache::get(self.folder.as_ref()?, &call.key)?).ok()?;
            Some(self.log().outcomes.entry(call.key).or_insert(Ok(answer)).clone())
        })
    }

    /// How many of `wanted` calls the cap lets through, after it has counted `taken` more.
    fn allow(&self, wanted: usize, taken: usize) -> usize {
        let mut all = CALLS_MADE.lock().unwrap_or_else(PoisonError::into_inner);
        let made = all.entry(self.name.clone()).or_default();
        let left = self.settings.max_calls.saturating_sub(*made);
        *made += taken;
        wanted.min(left)
    }

    /// How many more calls the cap lets through.
    pub(crate) fn calls_left(&self) -> usize {
        self.allow(usize::MAX, 0)
    }

    pub(crate) fn estimate(&self, calls: &[Call<'_>]) -> String {
        let allowed = self.allow(calls.len(), 0);
        let over = match calls.len() - allowed {
            0 => String::new(),
            over => format!("; max_calls leaves out {} more", text::thousands(over)),
        };
        format!("{}: {} to make{over}", self.name, text::count(allowed, "call"))
    }

    /// What the agent says that `calls` took, if it says.
    pub(crate) fn bill(&self, calls: &[Call<'_>]) -> Option<String> {
        let answers: Vec<_> = calls.iter().filter_map(|call| self.recall(call)?.ok()).collect();
        let tokens = answers.iter().filter_map(|answer| answer.tokens).map(|it| (it.input, it.output));
        let (input, output) = tokens.reduce(|a, b| (a.0.saturating_add(b.0), a.1.saturating_add(b.1)))?;
        let [input, output] = [input, output].map(|tokens| text::thousands(tokens as usize));
        let cost = answers.iter().filter_map(|answer| answer.cost_usd).reduce(|sum, cost| sum + cost);
        let cost = cost.map(|cost| format!(", and ${cost:.3}")).unwrap_or_default();
        Some(format!("{}: the agent reports {input} input and {output} output tokens{cost}", self.name))
    }

    /// Leaves an outcome to recall for each of `calls`. The cap lets the first through.
    pub(crate) fn make(&self, calls: &[Call<'_>], progress: &dyn Progress) {
        let Settings { max_calls: cap, cache, concurrency, .. } = self.settings;
        let (allowed, over) = calls.split_at(self.allow(calls.len(), calls.len()));
        let next_step = if cache && cap > 0 { "Run again to go on, or raise it" } else { "Raise it" };
        let capped = format!("not asked: the run reached max_calls = {cap}. {next_step}");
        self.log().outcomes.extend(over.iter().map(|call| (call.key, Err(capped.clone()))));
        // The first goes alone: it renews the login, sets up the scratch home and fills the provider's cache.
        let (first, rest) = allowed.split_at(allowed.len().min(usize::from(!self.log().has_asked)));
        for calls in [first, rest] {
            pool::for_each_parallel(calls, concurrency, || {
                |call: &Call<'_>| {
                    let outcome = self.ask(call, progress);
                    self.log().outcomes.entry(call.key).or_insert(outcome);
                    progress.advance(1);
                }
            });
        }
    }

    fn ask(&self, call: &Call<'_>, progress: &dyn Progress) -> Outcome {
        if let Some(fault) = &self.log().stopped {
            return Err(format!("not asked, because {}", fault.problem));
        }
        self.log().has_asked = true;
        let shield = SignalGuard::raise();
        let answer = self.session.ask(&shield, call, Duration::from_secs_f64(self.settings.timeout));
        let answer = answer.map_err(|fault| self.log().note(fault))?;
        self.log().failures_in_a_row = 0;
        if let Some(folder) = &self.folder
            && !matches!(answer.meaning, Some(Err(_)))
            && let Ok(json) = serde_json::to_string(&answer)
            && !cache::put(folder, &call.key, &json)
        {
            let remedy = "Set ROUTEVAL_CACHE_DIR, or the next run pays for them again.";
            let warning =
                format!("{}: cannot keep the answers in {}. {remedy}", self.name, file::display(folder));
            self.warned_of_cache.call_once(|| progress.announce(&warning));
        }
        Ok(answer)
    }

    /// A fault that the user must mend before any call can succeed.
    pub(crate) fn fatal(&self) -> Option<Error> {
        let Fault { problem, remedy } = self.log().stopped.clone()?;
        let is_kept = self.folder.is_some() && !self.answers().is_empty();
        Some(Error::new(problem, remedy? + if is_kept { " The answers so far are kept." } else { "" }))
    }

    /// Every answer used, from the cache or not, in an order that does not depend on threads.
    pub(crate) fn answers(&self) -> Vec<Answer> {
        let log = self.log();
        let sorted: BTreeMap<_, _> = log.outcomes.iter().collect();
        sorted.into_values().flatten().cloned().collect()
    }
}

impl CallLog {
    fn note(&mut self, fault: Fault) -> String {
        let problem = fault.problem.clone();
        self.failures_in_a_row += 1;
        if fault.remedy.is_some() {
            self.stopped = Some(fault);
        } else if self.failures_in_a_row >= PATIENCE {
            self.stopped
                .get_or_insert(Fault::passing(format!("{PATIENCE} calls in a row failed: {problem}")));
        }
        problem
    }
}
