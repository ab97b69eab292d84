//! Makes the calls that cost money: within a cap, from the cache where it can, and on one bill.

mod backend;
mod bill;
pub(crate) mod ledger;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use foldhash::HashSet;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use backend::{Backend, Fault, Prompt, Reply};
pub(crate) use bill::{Bill, Spent, Tokens};

use super::cache::{self, Key};
use super::process::group;
use super::{MOST_FAULTS_IN_A_ROW, pool};
use crate::progress::{Progress, Silent};
use crate::{Error, dry_run, file, text};

/// For the estimate before a run. The record has the provider's own counts.
const BYTES_PER_TOKEN: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub max_calls: usize,
    pub concurrency: usize,
    pub cache: bool,
}

/// Gives what a reply means, or why it is of no use. Only that meaning is cached: the words may repeat the request.
pub(crate) type Reader<'a, T> = Arc<dyn Fn(&Reply) -> Result<T, String> + Send + Sync + 'a>;

/// What the calls that differ only in their message share.
#[derive(Clone)]
pub(crate) struct Task<'a, T> {
    pub prompt: Arc<Prompt>,
    pub read: Reader<'a, T>,
}

impl<T> Task<'_, T> {
    /// The same task, for a message that follows these turns.
    pub(crate) fn after(mut self, before: &[text::Turn]) -> Self {
        if !before.is_empty() {
            Arc::make_mut(&mut self.prompt).before = before.to_vec();
        }
        self
    }
}

pub(crate) struct Call<'a, T> {
    key: Key,
    task: Task<'a, T>,
    message: Cow<'a, str>,
    /// It is not the first call for its request.
    pub follows_up: bool,
}

impl<T> Call<'_, T> {
    /// 0 for an agent that is left to its own prompt, whose size is not known.
    fn bytes(&self) -> usize {
        let Prompt { bytes, before, .. } = &*self.task.prompt;
        let earlier: usize = before.iter().map(|turn| turn.text.len()).sum();
        if *bytes == 0 { 0 } else { bytes + earlier + self.message.len() }
    }
}

/// Why a call has no verdict. Those of calls that were made sort first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[error("{reason}")]
pub(crate) struct Failure {
    /// The cap or earlier faults kept the call from being made, so it cost nothing.
    pub is_held_back: bool,
    pub reason: String,
}

#[derive(Clone)]
pub(crate) struct Outcome<T> {
    pub verdict: Result<T, Failure>,
    pub spent: Spent,
    follows_up: bool,
}

/// An answer in the cache. Agents' entries once had their verdict in `choice` or, for written text, in `meaning`.
#[derive(Serialize, Deserialize)]
struct Entry<T> {
    #[serde(alias = "choice")]
    verdict: T,
    #[serde(skip_serializing)]
    meaning: Option<Result<T, String>>,
    #[serde(flatten)]
    spent: Spent,
}

impl<T: DeserializeOwned> Entry<T> {
    fn parse(json: &str) -> Option<(T, Spent)> {
        let Self { verdict, meaning, spent } = serde_json::from_str(json).ok()?;
        Some((meaning.unwrap_or(Ok(verdict)).ok()?, spent))
    }
}

pub(crate) struct Client<T> {
    /// The router's, which opens each message to the user.
    name: String,
    backend: Box<dyn Backend>,
    limits: Limits,
    folder: Option<PathBuf>,
    log: Mutex<Log<T>>,
    warned_of_cache: Once,
    warned_of_loss: Once,
    warned_of_wait: Once,
}

/// What a client has asked so far.
struct Log<T> {
    /// Sorted, so that no sum depends on the order in which threads finished.
    outcomes: BTreeMap<Key, Outcome<T>>,
    has_asked: bool,
    faults_in_a_row: usize,
    /// Why no more calls are made.
    stopped: Option<Fault>,
    /// The tokens that the server counted, and those estimated, of a prompt that seems cut.
    loss: Option<(u64, usize)>,
}

impl<T: Clone + Send + Serialize + DeserializeOwned> Client<T> {
    pub(crate) fn new(name: &str, backend: impl Backend + 'static, limits: Limits) -> Self {
        ledger::open(name, limits.max_calls);
        let log = Log {
            outcomes: BTreeMap::new(),
            has_asked: false,
            faults_in_a_row: 0,
            stopped: None,
            loss: None,
        };
        Self {
            name: name.to_owned(),
            folder: cache::folder(backend.cache_name()).filter(|_| limits.cache),
            backend: Box::new(backend),
            limits,
            log: Mutex::new(log),
            warned_of_cache: Once::new(),
            warned_of_loss: Once::new(),
            warned_of_wait: Once::new(),
        }
    }

    fn log(&self) -> MutexGuard<'_, Log<T>> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Each repeat of each round is a call of its own.
    pub(crate) fn call<'a>(
        &self,
        task: Task<'a, T>,
        message: impl Into<Cow<'a, str>>,
        repeat: u32,
        round: u64,
    ) -> Call<'a, T> {
        let message = message.into();
        let mut key = self.backend.key(&task.prompt, &message, repeat, round);
        for text::Turn { role, text } in &task.prompt.before {
            key = cache::digest(&[&key, role.name().as_bytes(), text.as_bytes()]);
        }
        Call { key, task, message, follows_up: false }
    }

    /// `None` for a call that is yet to be made.
    pub(crate) fn recall(&self, call: &Call<'_, T>) -> Option<Outcome<T>> {
        let known = self.log().outcomes.get(&call.key).cloned();
        known.or_else(|| {
            let (verdict, spent) = Entry::parse(&cache::get(self.folder.as_ref()?, &call.key)?)?;
            Some(self.log().keep(call, Ok(verdict), spent))
        })
    }

    /// Makes the call if need be. A fatal fault shows only as its failure.
    pub(crate) fn outcome(&self, call: &Call<'_, T>) -> Outcome<T> {
        loop {
            match self.recall(call) {
                Some(outcome) => return outcome,
                None => _ = self.make(std::slice::from_ref(call), &Silent),
            }
        }
    }

    /// The distinct `calls` that are yet to be made, in their order.
    pub(crate) fn pending<'a>(&self, calls: impl IntoIterator<Item = Call<'a, T>>) -> Vec<Call<'a, T>> {
        let mut seen = HashSet::default();
        calls.into_iter().filter(|call| seen.insert(call.key) && self.recall(call).is_none()).collect()
    }

    /// How many more calls the cap lets through.
    pub(crate) fn calls_left(&self) -> usize {
        ledger::calls_left(&self.name)
    }

    /// What to tell the user before `calls` are made. `purpose` follows their number.
    pub(crate) fn estimate(&self, calls: &[Call<'_, T>], purpose: &str) -> String {
        let (allowed, over) = calls.split_at(calls.len().min(self.calls_left()));
        let mut estimate = format!("{}: {} {purpose}", self.name, text::count(allowed.len(), "call"));
        let bytes: usize = allowed.iter().map(Call::bytes).sum();
        if bytes > 0 {
            let tokens = text::thousands(bytes / BYTES_PER_TOKEN);
            estimate += &format!(", about {tokens} input tokens (at {BYTES_PER_TOKEN} bytes a token)");
        }
        if !over.is_empty() {
            estimate += &format!("; max_calls leaves out {} more", text::thousands(over.len()));
        }
        estimate
    }

    /// Leaves an outcome to recall for each of `calls`, of which the cap lets the first through.
    /// The `Error` is a fault that the user must mend before any call can succeed.
    pub(crate) fn make(&self, calls: &[Call<'_, T>], progress: &dyn Progress) -> Result<(), Error> {
        let Limits { max_calls, cache, concurrency } = self.limits;
        if dry_run::is_on() {
            for call in calls {
                ledger::plan(&self.name, cache.then_some(call.key), call.bytes());
                self.log().hold_back(call, dry_run::NOT_ASKED.to_owned());
            }
            return Ok(());
        }
        let (allowed, over) = calls.split_at(ledger::reserve(&self.name, calls.len()));
        let next_step = if cache && max_calls > 0 { "Run again to go on, or raise it" } else { "Raise it" };
        let capped = format!("not asked: the run reached max_calls = {max_calls}. {next_step}");
        over.iter().for_each(|call| self.log().hold_back(call, capped.clone()));
        group::watch_signals();
        progress.start(&self.name, allowed.len() as u64);
        // The first goes alone: it fills the provider's prompt cache, and renews an agent's login.
        let (first, rest) = allowed.split_at(allowed.len().min(usize::from(!self.log().has_asked)));
        for calls in [first, rest] {
            pool::for_each_parallel(calls, concurrency, || {
                |call: &Call<'_, T>| {
                    self.ask(call, progress);
                    progress.advance(1);
                }
            });
        }
        self.conclude(progress)
    }

    fn ask(&self, call: &Call<'_, T>, progress: &dyn Progress) {
        let stopped = self.log().stopped.clone();
        if let Some(fault) = stopped {
            ledger::release(&self.name);
            return self.log().hold_back(call, format!("not asked, because {}", fault.problem()));
        }
        let mut spent = Spent::default();
        let on_wait = |seconds: f64| {
            let notice = format!(
                "{}: the server turned a call away, so it is sent again in {seconds:.0} s.",
                self.name
            );
            self.warned_of_wait.call_once(|| progress.announce(&notice));
        };
        ledger::begin(&self.name);
        let reply = self.backend.ask(&call.task.prompt, &call.message, &mut spent, &on_wait);
        let verdict = match &reply {
            Ok(reply) => (call.task.read)(reply),
            Err(fault) => Err(fault.problem().to_owned()),
        };
        ledger::charge(&self.name, &spent, verdict.is_err());
        // A model that is always cut off would be paid for every case, and answer none.
        let cut_off = verdict.as_ref().err().filter(|_| reply.as_ref().is_ok_and(|reply| reply.cut_off));
        let cut_off = cut_off.cloned().map(Fault::Unavailable);
        self.log().note(reply.as_ref().err().or(cut_off.as_ref()));
        // A reply that was unreadable or cut off may come out better next time.
        if let (Some(folder), Ok(verdict), Ok(Reply { cut_off: false, .. })) =
            (&self.folder, &verdict, &reply)
            && let Ok(json) = serde_json::to_string(&Entry { verdict, meaning: None, spent: spent.clone() })
            && !cache::put(folder, &call.key, &json)
        {
            let remedy = "Set ROUTEVAL_CACHE_DIR, or the next run pays for them again.";
            let warning =
                format!("{}: cannot keep the answers in {}. {remedy}", self.name, file::display(folder));
            self.warned_of_cache.call_once(|| progress.announce(&warning));
        }
        self.log().keep(call, verdict.map_err(|reason| Failure { is_held_back: false, reason }), spent);
    }

    /// Tells the user what went wrong.
    fn conclude(&self, progress: &dyn Progress) -> Result<(), Error> {
        let (name, log) = (&self.name, self.log());
        if let Some((counted, sent)) = log.loss {
            let warning = format!(
                "{name}: the server counted {counted} input tokens for a prompt of about {sent}, so the model may not \
                 have seen all of it. Raise the server's context length, then ask again with cache = false."
            );
            self.warned_of_loss.call_once(|| progress.announce(&warning));
        }
        let Some(Fault::Fatal(error)) = &log.stopped else { return Ok(()) };
        let is_kept = self.folder.is_some() && log.outcomes.values().any(|outcome| outcome.verdict.is_ok());
        let kept = if is_kept { " The answers so far are kept." } else { "" };
        Err(Error::router(name, &error.problem, format!("{}{kept}", error.remedy)))
    }

    /// Of every call so far.
    pub(crate) fn outcomes(&self) -> Vec<Outcome<T>> {
        self.log().outcomes.values().cloned().collect()
    }

    /// Of the calls made, failed ones too, and of the cached answers used, so that a resumed run has the same record.
    pub(crate) fn bill(&self) -> Bill {
        let mut bill = Bill::default();
        for Outcome { verdict, spent, .. } in self.log().outcomes.values() {
            if !matches!(verdict, Err(Failure { is_held_back: true, .. })) {
                bill.add(spent, verdict.is_err());
            }
        }
        bill
    }

    /// The bill, as the record has it. A request's price is taken from the calls that were answered.
    pub(crate) fn usage(&self) -> Value {
        let (bill, log) = (self.bill(), self.log());
        let answered = log.outcomes.values().filter(|outcome| outcome.verdict.is_ok());
        let requests = answered.clone().filter(|outcome| !outcome.follows_up).count();
        let counted: Option<u64> = answered.map(|outcome| outcome.spent.prompt_tokens()).sum();
        json!({
            "calls": bill.calls,
            "replies": bill.replies,
            "calls_without_usage": bill.calls_without_usage,
            "prompt_tokens_per_request": counted.filter(|_| requests > 0).map(|input| input as f64 / requests as f64),
            "input_tokens": bill.total.tokens.map(|tokens| tokens.input),
            "cached_input_tokens": bill.total.tokens.map(|tokens| tokens.cached_input),
            "output_tokens": bill.total.tokens.map(|tokens| tokens.output),
        })
    }
}

impl<T: Clone> Log<T> {
    /// The first outcome of a call stands.
    fn keep(&mut self, call: &Call<'_, T>, verdict: Result<T, Failure>, spent: Spent) -> Outcome<T> {
        let prompt = &call.task.prompt;
        // A server that does not count says 0.
        if let Some(counted) = spent.prompt_tokens().filter(|input| (1..prompt.fewest_tokens).contains(input))
        {
            self.loss = Some((counted, prompt.text.len() / BYTES_PER_TOKEN));
        }
        self.outcomes
            .entry(call.key)
            .or_insert(Outcome { verdict, spent, follows_up: call.follows_up })
            .clone()
    }

    fn hold_back(&mut self, call: &Call<'_, T>, reason: String) {
        self.keep(call, Err(Failure { is_held_back: true, reason }), Spent::default());
    }

    /// Notes how a call ended, and whether that ends the calls.
    fn note(&mut self, fault: Option<&Fault>) {
        self.has_asked = true;
        match fault {
            None => self.faults_in_a_row = 0,
            Some(Fault::Rejected(_)) => {}
            Some(Fault::Fatal(_)) => self.stopped = fault.cloned(),
            Some(Fault::Unavailable(problem)) => {
                self.faults_in_a_row += 1;
                if self.faults_in_a_row >= MOST_FAULTS_IN_A_ROW {
                    let problem = format!("{MOST_FAULTS_IN_A_ROW} calls in a row failed: {problem}");
                    self.stopped.get_or_insert(Fault::Unavailable(problem));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_form_of_entry_that_a_release_wrote() {
        let tokens = json!({"input": 9, "cached_input": 0, "output": 1});
        for mut stored in [
            json!({"verdict": "kept", "usage": tokens}),
            json!({"choice": "kept", "tokens": tokens, "cost_usd": 0.25, "model": "m"}),
            json!({"choice": "nothing", "tokens": tokens, "cost_usd": null, "meaning": {"Ok": "kept"}}),
        ] {
            stored["microseconds"] = json!(7);
            let (verdict, spent) = Entry::<Value>::parse(&stored.to_string()).unwrap();
            assert_eq!((verdict, spent.tokens.unwrap().input, spent.microseconds), (json!("kept"), 9, 7));
        }
    }
}
