//! Asks a language model, showing it what an agent's runtime would.

mod endpoint;
mod prompt;
mod settings;
mod store;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::registry::BuildContext;
use super::{Request, Router, RouterFailure, Routing, majority, named_skill, outside, recorded};
use crate::catalog::{Catalog, SkillId, Tier};
use crate::progress::{Progress, Silent};
use crate::{Error, runtime, text};
use endpoint::{CallError, Endpoint};
use prompt::Verdict;
pub(crate) use settings::Settings;
use settings::Show;
use store::{Answer, Key, Store};

/// After this many calls in a row find the server unavailable, the rest are not made.
const PATIENCE: usize = 10;

/// For the estimate before a run. The record has the server's own counts.
const BYTES_PER_TOKEN: usize = 4;

pub(super) struct Llm {
    name: String,
    settings: Settings,
    catalog: Catalog,
    runtime: runtime::Settings,
    /// Each is shown only when those before it had no match.
    listings: Vec<Listing>,
    endpoint: Endpoint,
    store: Store,
    ledger: Mutex<CallLog>,
}

enum Listing {
    Fixed(Arc<Prompt>),
    Shortlist(Box<dyn Router>, usize),
}

struct Prompt {
    text: String,
    hash: Key,
    /// Sorted. A lucky guess at any other name is no choice that an agent could act on.
    offered: Vec<SkillId>,
}

impl Prompt {
    fn new(listing: &str, offered: Vec<SkillId>) -> Arc<Self> {
        let text = prompt::system(listing);
        Arc::new(Self { hash: outside::digest(&[text.as_bytes()]), text, offered })
    }
}

struct Call<'a> {
    key: Key,
    prompt: Arc<Prompt>,
    intent: &'a str,
}

/// What this run has asked so far.
#[derive(Default)]
struct CallLog {
    answers: HashMap<Key, Result<Answer, RouterFailure>>,
    /// The answers that open an attempt; any other follows up on one of these.
    openings: HashSet<Key>,
    failures_in_a_row: usize,
    /// Why no more calls are made, and the remedy if that ends the run.
    stopped: Option<(String, Option<&'static str>)>,
    warned_of_store: bool,
}

/// How far one attempt at a request gets on the answers at hand.
enum Attempt<'a> {
    Done(Vec<SkillId>, Duration),
    Needs(Call<'a>),
}

impl Llm {
    pub(super) fn new(site: BuildContext<'_>, settings: Settings) -> Result<Self, Error> {
        let settings = settings.complete(site)?;
        let mut endpoint = Endpoint::new(site, &settings)?;
        site.require_consent(&format!("call {}", endpoint.address()))?;
        endpoint.read_key(site)?;
        let listings = listings(site, &settings)?;
        let key =
            settings.api_key_env.as_ref().map_or("no key".to_owned(), |name| format!("the key in {name}"));
        let (name, model, address) = (site.name, &settings.model, endpoint.address());
        site.context.progress.announce(&format!("{name}: will ask {model} at {address}, with {key}"));
        Ok(Self {
            name: name.to_owned(),
            catalog: site.context.catalog.clone(),
            runtime: site.context.runtime.clone(),
            store: Store::new(settings.cache),
            ledger: Mutex::default(),
            listings,
            endpoint,
            settings,
        })
    }

    fn ledger(&self) -> MutexGuard<'_, CallLog> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` when there is nothing to choose from.
    fn prompt(&self, listing: &Listing, request: &Request<'_>) -> Result<Option<Arc<Prompt>>, RouterFailure> {
        let (router, size) = match listing {
            Listing::Fixed(prompt) => return Ok(Some(Arc::clone(prompt))),
            Listing::Shortlist(router, size) => (router, *size),
        };
        let mut skills: Vec<_> =
            router.route(request, size)?.candidates.iter().map(|best| best.skill).collect();
        // In name order, as in a manifest: the other router's ranking would sway the model.
        skills.sort_unstable();
        let listing = runtime::manifest_text_of(&self.catalog, &skills, &self.runtime)
            .map_err(|error| RouterFailure(error.to_string()))?;
        Ok((!skills.is_empty()).then(|| Prompt::new(&listing, skills)))
    }

    fn attempt<'a>(&self, request: &Request<'a>, repeat: u32) -> Result<Attempt<'a>, RouterFailure> {
        let intent = request.text_to_send()?;
        let mut took = Duration::ZERO;
        for (round, listing) in self.listings.iter().enumerate() {
            let Some(prompt) = self.prompt(listing, request)? else { continue };
            let (address, body) = (self.endpoint.address(), self.endpoint.body("", intent).to_string());
            let key =
                outside::digest(&[address.as_bytes(), body.as_bytes(), &prompt.hash, &repeat.to_le_bytes()]);
            let Some(answer) = self.recall(&key).transpose()? else {
                return Ok(Attempt::Needs(Call { key, prompt, intent }));
            };
            self.ledger().openings.extend((round == 0).then_some(key));
            took += Duration::from_micros(answer.microseconds);
            let skills = self.skills(answer.verdict)?;
            if !skills.is_empty() {
                return Ok(Attempt::Done(skills, took));
            }
        }
        Ok(Attempt::Done(Vec::new(), took))
    }

    fn recall(&self, key: &Key) -> Option<Result<Answer, RouterFailure>> {
        let known = self.ledger().answers.get(key).cloned();
        known.or_else(|| {
            let stored = self.store.get(key)?;
            Some(self.ledger().answers.entry(*key).or_insert(Ok(stored)).clone())
        })
    }

    fn skills(&self, verdict: Verdict) -> Result<Vec<SkillId>, RouterFailure> {
        let reason = match verdict {
            Verdict::Skills(names) => {
                return names.iter().map(|name| named_skill(&self.catalog, name)).collect();
            }
            Verdict::CutOff => "the model reached `max_tokens` before it named a skill",
            Verdict::Unreadable => "the model's reply is neither a list of the skills shown nor `none`",
        };
        Err(RouterFailure(reason.to_owned()))
    }

    /// Leaves an answer or a failure in the ledger for each of `calls`. The cap lets the first through.
    fn make(&self, calls: &[Call<'_>], progress: &dyn Progress) {
        let mut ledger = self.ledger();
        let cap = self.settings.max_calls;
        let before = self.settings.calls.fetch_add(calls.len(), Relaxed);
        let (allowed, over) = calls.split_at(calls.len().min(cap.saturating_sub(before)));
        let next_step =
            if self.settings.cache && cap > 0 { "Run again to go on, or raise it" } else { "Raise it" };
        let capped = RouterFailure(format!("not asked: the run reached max_calls = {cap}. {next_step}"));
        ledger.answers.extend(over.iter().map(|call| (call.key, Err(capped.clone()))));
        drop(ledger);
        outside::for_each_parallel(allowed, self.settings.concurrency, || {
            |call: &Call<'_>| {
                let answer = self.ask(call, progress);
                self.ledger().answers.insert(call.key, answer);
                progress.advance(1);
            }
        });
    }

    fn ask(&self, call: &Call<'_>, progress: &dyn Progress) -> Result<Answer, RouterFailure> {
        if let Some((problem, _)) = &self.ledger().stopped {
            return Err(RouterFailure(format!("not asked, because {problem}")));
        }
        let completion = self.endpoint.complete(&self.endpoint.body(&call.prompt.text, call.intent));
        let completion = completion.map_err(|fault| self.ledger().note(fault))?;
        self.ledger().failures_in_a_row = 0;
        let answer = Answer {
            verdict: prompt::read(&completion, &self.catalog, &call.prompt.offered),
            usage: completion.usage,
            microseconds: completion.took.as_micros() as u64,
        };
        if let Err(folder) = self.store.put(&call.key, &answer)
            && !std::mem::replace(&mut self.ledger().warned_of_store, true)
        {
            let remedy = "Set ROUTEVAL_CACHE_DIR, or the next run pays for them again.";
            progress.announce(&format!("{}: cannot keep the answers in {folder}. {remedy}", self.name));
        }
        Ok(answer)
    }

    /// The distinct calls that `requests` need next, in their order.
    fn next_calls<'a>(&self, requests: &[Request<'a>]) -> Vec<Call<'a>> {
        let attempts = requests
            .iter()
            .flat_map(|request| (0..self.settings.repeats).map(move |repeat| self.attempt(request, repeat)));
        let mut seen = HashSet::default();
        let needed = |attempt| match attempt {
            Ok(Attempt::Needs(call)) if seen.insert(call.key) => Some(call),
            _ => None,
        };
        attempts.filter_map(needed).collect()
    }

    fn estimate(&self, calls: &[Call<'_>], purpose: &str) -> String {
        let allowed =
            calls.len().min(self.settings.max_calls.saturating_sub(self.settings.calls.load(Relaxed)));
        let bytes: usize =
            calls[..allowed].iter().map(|call| call.prompt.text.len() + call.intent.len()).sum();
        let over = match calls.len() - allowed {
            0 => String::new(),
            over => format!("; max_calls leaves out {} more", text::thousands(over)),
        };
        format!(
            "{}: {}{purpose}, about {} input tokens (at {BYTES_PER_TOKEN} bytes a token){over}",
            self.name,
            text::count(allowed, "call"),
            text::thousands(bytes / BYTES_PER_TOKEN),
        )
    }
}

impl CallLog {
    fn note(&mut self, fault: CallError) -> RouterFailure {
        RouterFailure(match fault {
            CallError::Rejected(problem) => problem,
            CallError::Unavailable(problem) => {
                self.failures_in_a_row += 1;
                if self.failures_in_a_row >= PATIENCE {
                    self.stopped
                        .get_or_insert((format!("{PATIENCE} calls in a row failed: {problem}"), None));
                }
                problem
            }
            CallError::Fatal { problem, remedy } => {
                self.stopped = Some((problem.clone(), Some(remedy)));
                problem
            }
        })
    }
}

fn listings(site: BuildContext<'_>, settings: &Settings) -> Result<Vec<Listing>, Error> {
    if let (Some(router), Some(size)) = (&settings.shortlist_router, settings.shortlist_size) {
        return Ok(vec![Listing::Shortlist(site.member(router)?, size)]);
    }
    let catalog = site.context.catalog;
    let in_tiers = |tiers: &[Tier]| -> Vec<_> {
        catalog.skills().filter(|(_, skill)| tiers.contains(&skill.tier)).map(|(id, _)| id).collect()
    };
    let mut texts = Vec::new();
    let (listed, enabled) = (in_tiers(&[Tier::A]), in_tiers(&[Tier::A, Tier::B]));
    if settings.show != Show::Resolver && !listed.is_empty() {
        texts.push((runtime::manifest_text(catalog, site.context.runtime)?, listed));
    }
    match settings.show {
        Show::Resolver => texts.push((runtime::resolver_text(catalog, &enabled), enabled)),
        Show::Tiered => texts.push((runtime::resolver_text(catalog, &in_tiers(&[Tier::B])), enabled)),
        Show::Manifest | Show::Shortlist => {}
    }
    texts.retain(|(text, _)| !text.trim().is_empty());
    if texts.is_empty() {
        let remedy = "A manifest needs skills with descriptions, and a resolver skills with triggers. \
             Change `show`: to test tiers, as `routeval tier` does, set it to \"tiered\".";
        return Err(site.error("the model would be shown no skill", remedy));
    }
    Ok(texts
        .into_iter()
        .map(|(text, offered)| Listing::Fixed(Prompt::new(text.trim_end(), offered)))
        .collect())
}

impl Router for Llm {
    fn prepare(&self, requests: &[Request<'_>], progress: &dyn Progress) -> Result<(), Error> {
        for (round, listing) in self.listings.iter().enumerate() {
            if let Listing::Shortlist(router, _) = listing {
                router.prepare(requests, progress)?;
            }
            let calls = self.next_calls(requests);
            if round == 0 || !calls.is_empty() {
                let purpose = if round == 0 { " to make" } else { " more with the resolver" };
                progress.announce(&self.estimate(&calls, purpose));
            }
            progress.start(&self.name, calls.len() as u64);
            self.make(&calls, progress);
            if let Some((problem, Some(remedy))) = &self.ledger().stopped {
                return Err(Error::router(&self.name, problem, *remedy));
            }
        }
        Ok(())
    }

    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let (mut attempts, mut total) = (Vec::new(), Duration::ZERO);
        while attempts.len() < self.settings.repeats as usize {
            match self.attempt(request, attempts.len() as u32)? {
                Attempt::Needs(call) => self.make(&[call], &Silent),
                Attempt::Done(skills, took) => {
                    attempts.push(skills);
                    total += took;
                }
            }
        }
        Ok(Routing { prepared_in: total / self.settings.repeats, ..majority(&attempts, depth) })
    }

    fn settings(&self) -> Value {
        recorded("llm", &self.settings)
    }

    /// Of every answer used, from the cache or not, so that a resumed run has the same record.
    fn usage(&self) -> Option<Value> {
        let ledger = self.ledger();
        let answers = ledger.answers.values().flatten();
        let counted: Vec<_> = answers.clone().filter_map(|answer| answer.usage).collect();
        let sum = |part: fn(&endpoint::Usage) -> u64| {
            (!counted.is_empty()).then(|| counted.iter().map(part).sum::<u64>())
        };
        let (calls, input) = (answers.count(), sum(|usage| usage.input));
        let per_request = input.filter(|_| calls == counted.len() && !ledger.openings.is_empty());
        Some(json!({
            "calls": calls,
            "calls_without_usage": calls - counted.len(),
            "prompt_tokens_per_request": per_request.map(|input| input as f64 / ledger.openings.len() as f64),
            "input_tokens": input,
            "cached_input_tokens": sum(|usage| usage.cached_input),
            "output_tokens": sum(|usage| usage.output),
        }))
    }
}
