//! Asks a language model, showing it what an agent's runtime would.
//!
//! The listing precedes the request, so that the server's prompt cache can hold it. A shortlist differs from case
//! to case, and gains little from that.

mod offer;
mod prompt;
mod settings;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::HashSet;
use serde_json::{Value, json};

use super::build::BuildContext;
use super::kind::{Kind, model_factory};
use super::writer::Writer;
use super::{Request, Router, RouterFailure, Routing, majority, named_skill, recorded};
use crate::catalog::{Catalog, SkillId, Tier};
use crate::progress::{Progress, Silent};
use crate::runtime::Runtime;
use crate::service::llm::{Call, Client, Prompt, Usage};
use crate::{Error, runtime};
use offer::Offer;
use prompt::Verdict;
use settings::{Settings, Show};

pub(super) const KIND: Kind = Kind::model("llm", |table| model_factory(table, Llm::new, Some(writer)));

struct Llm {
    name: String,
    settings: Settings,
    catalog: Arc<Catalog>,
    runtime: runtime::Settings,
    /// Each is shown only when those before it had no match.
    listings: Vec<Listing>,
    client: Client<Verdict>,
    /// The calls that open an attempt; any other follows up on one of these.
    openings: Mutex<HashSet<[u8; 32]>>,
}

enum Listing {
    Fixed(Arc<Prompt<'static, Verdict>>),
    Shortlist(Box<dyn Router>, usize),
}

/// How far one attempt at a request gets on the answers at hand.
enum Attempt<'a> {
    Done(Vec<SkillId>, Duration),
    Needs(Call<'a, Verdict>),
}

fn connect<T>(site: BuildContext<'_>, settings: &Settings) -> Result<Client<T>, Error>
where
    T: Clone + Send + serde::Serialize + serde::de::DeserializeOwned,
{
    let address = settings.connection.address().map_err(|error| site.failed(error))?;
    let consent = site.require_consent(&format!("call {address}"))?;
    let client = Client::new(consent, site.name, settings.connection.clone(), site.context.progress);
    client.map_err(|error| site.failed(error))
}

fn writer(site: BuildContext<'_>, settings: Settings) -> Result<Writer, Error> {
    Ok(Writer::of_endpoint(site.name, connect(site, &settings.complete(site)?)?))
}

impl Llm {
    fn new(site: BuildContext<'_>, settings: Settings) -> Result<Self, Error> {
        let settings = settings.complete(site)?;
        let client = connect(site, &settings)?;
        let catalog = Arc::new(site.context.catalog.clone());
        Ok(Self {
            name: site.name.to_owned(),
            client,
            listings: listings(site, &settings, &catalog)?,
            runtime: site.context.runtime.clone(),
            openings: Mutex::default(),
            catalog,
            settings,
        })
    }

    fn openings(&self) -> MutexGuard<'_, HashSet<[u8; 32]>> {
        self.openings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` when there is nothing to choose from.
    fn prompt(
        &self,
        listing: &Listing,
        request: &Request<'_>,
    ) -> Result<Option<Arc<Prompt<'static, Verdict>>>, RouterFailure> {
        let (router, size) = match listing {
            Listing::Fixed(prompt) => return Ok(Some(Arc::clone(prompt))),
            Listing::Shortlist(router, size) => (router, *size),
        };
        let mut skills: Vec<_> =
            router.route(request, size)?.candidates.iter().map(|best| best.skill).collect();
        // In name order, as in a manifest: the other router's ranking would sway the model.
        skills.sort_unstable();
        let runtime = Runtime::new(&self.catalog.layout, &self.runtime)
            .map_err(|error| RouterFailure(error.to_string()))?;
        let skills = skills.iter().map(|id| self.catalog.skill(*id));
        let offer =
            Offer::of_manifest(runtime.list(&self.catalog, skills, runtime.usual_cap()), &self.catalog);
        Ok((!offer.is_empty()).then(|| prompt::new(offer, self.settings.connection.reply, &self.catalog)))
    }

    fn attempt<'a>(&self, request: &Request<'a>, repeat: u32) -> Result<Attempt<'a>, RouterFailure> {
        let intent = request.text_to_send()?;
        let mut took = Duration::ZERO;
        for (stage, listing) in self.listings.iter().enumerate() {
            let Some(prompt) = self.prompt(listing, request)? else { continue };
            let call = self.client.call(prompt, intent, repeat, request.round);
            let Some(answer) = self.client.recall(&call) else { return Ok(Attempt::Needs(call)) };
            let answer = answer.map_err(RouterFailure)?;
            self.openings().extend((stage == 0).then_some(call.key));
            took += Duration::from_micros(answer.microseconds);
            let Verdict::Skills(names) = answer.verdict.map_err(RouterFailure)?;
            if !names.is_empty() {
                let skills = names.iter().map(|name| named_skill(&self.catalog, name));
                return Ok(Attempt::Done(skills.collect::<Result<_, _>>()?, took));
            }
        }
        Ok(Attempt::Done(Vec::new(), took))
    }

    /// The distinct calls that `requests` need next, in their order.
    fn next_calls<'a>(&self, requests: &[Request<'a>]) -> Vec<Call<'a, Verdict>> {
        let attempts = requests.iter().flat_map(|request| {
            (0..self.settings.repeats()).map(move |repeat| self.attempt(request, repeat))
        });
        let mut seen = HashSet::default();
        let needed = |attempt| match attempt {
            Ok(Attempt::Needs(call)) if seen.insert(call.key) => Some(call),
            _ => None,
        };
        attempts.filter_map(needed).collect()
    }
}

fn listings(
    site: BuildContext<'_>,
    settings: &Settings,
    catalog: &Arc<Catalog>,
) -> Result<Vec<Listing>, Error> {
    if let (Some(router), Some(size)) = (&settings.shortlist_router, settings.shortlist_size) {
        return Ok(vec![Listing::Shortlist(site.member(router)?, size)]);
    }
    let in_tiers = |tiers: &[Tier]| -> Vec<_> {
        catalog.skills().filter(|(_, skill)| tiers.contains(&skill.tier)).map(|(id, _)| id).collect()
    };
    let mut offers = Vec::new();
    if settings.show != Show::Resolver {
        let runtime = Runtime::new(&catalog.layout, site.context.runtime)?;
        offers.push(Offer::of_manifest(runtime.manifest(catalog, runtime.usual_cap()), catalog));
    }
    match settings.show {
        Show::Resolver => offers.push(Offer::of_resolver(&in_tiers(&[Tier::A, Tier::B]), catalog)),
        Show::Tiered => offers.push(Offer::of_resolver(&in_tiers(&[Tier::B]), catalog)),
        Show::Manifest | Show::Shortlist => {}
    }
    offers.retain(|offer| !offer.is_empty() && !offer.text.trim().is_empty());
    if offers.is_empty() {
        let remedy = "A manifest needs skills with descriptions, and a resolver skills with triggers. \
             Change `show`: to test tiers, as `routeval tier` does, set it to \"tiered\".";
        return Err(site.error("the model would be shown no skill", remedy));
    }
    let fixed = |mut offer: Offer| {
        offer.text.truncate(offer.text.trim_end().len());
        Listing::Fixed(prompt::new(offer, settings.connection.reply, catalog))
    };
    Ok(offers.into_iter().map(fixed).collect())
}

impl Router for Llm {
    fn prepare(&self, requests: &[Request<'_>], progress: &dyn Progress) -> Result<(), Error> {
        for (stage, listing) in self.listings.iter().enumerate() {
            if let Listing::Shortlist(router, _) = listing {
                router.prepare(requests, progress)?;
            }
            let calls = self.next_calls(requests);
            if stage == 0 || !calls.is_empty() {
                let purpose = if stage == 0 { " to make" } else { " more with the resolver" };
                progress.announce(&self.client.estimate(&calls, purpose));
            }
            progress.start(&self.name, calls.len() as u64);
            self.client.make(&calls, progress);
            if let Some(error) = self.client.fatal() {
                return Err(Error::router(&self.name, error.problem, error.remedy));
            }
        }
        Ok(())
    }

    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let (mut attempts, mut total) = (Vec::new(), Duration::ZERO);
        while attempts.len() < self.settings.repeats() as usize {
            match self.attempt(request, attempts.len() as u32)? {
                Attempt::Needs(call) => self.client.make(&[call], &Silent),
                Attempt::Done(skills, took) => {
                    attempts.push(skills);
                    total += took;
                }
            }
        }
        Ok(Routing { prepared_in: total / self.settings.repeats(), ..majority(&attempts, depth) })
    }

    fn settings(&self) -> Value {
        recorded(KIND.name, &self.settings.recorded())
    }

    /// Of every answer used, from the cache or not, so that a resumed run has the same record.
    fn usage(&self) -> Option<Value> {
        let (answers, openings) = (self.client.usage(), self.openings().len());
        let counted: Vec<_> = answers.iter().flatten().copied().collect();
        let sum =
            |part: fn(&Usage) -> u64| (!counted.is_empty()).then(|| counted.iter().map(part).sum::<u64>());
        let (calls, input) = (answers.len(), sum(|usage| usage.input));
        let per_request = input.filter(|_| calls == counted.len() && openings > 0);
        Some(json!({
            "calls": calls,
            "calls_without_usage": calls - counted.len(),
            "prompt_tokens_per_request": per_request.map(|input| input as f64 / openings as f64),
            "input_tokens": input,
            "cached_input_tokens": sum(|usage| usage.cached_input),
            "output_tokens": sum(|usage| usage.output),
        }))
    }
}
