//! Asks a language model, showing it what an agent's runtime would.
//!
//! The listing precedes the request, so that the server's prompt cache can hold it. A shortlist differs from case
//! to case, and gains little from that.

mod offer;
mod prompt;
mod settings;

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::build::BuildContext;
use super::kind::{Kind, factory};
use super::writer::Writer;
use super::{Request, Router, RouterFailure, Routing, majority, named_skill, recorded};
use crate::catalog::{Catalog, SkillId, Tier};
use crate::progress::Progress;
use crate::runtime::Runtime;
use crate::service::client::{Call, Client, Task, ledger};
use crate::service::llm::Endpoint;
use crate::text::Redactor;
use crate::{Error, runtime};
use offer::Offer;
use prompt::Verdict;
use settings::{Settings, Show};

pub(super) const KIND: Kind = Kind::model("llm", |table| factory(table, Llm::new), writer);

struct Llm {
    name: String,
    settings: Settings,
    catalog: Arc<Catalog>,
    runtime: runtime::Settings,
    redactor: Redactor,
    /// Each is shown only when those before it had no match.
    listings: Vec<Listing>,
    client: Client<Verdict>,
}

enum Listing {
    Fixed(Task<'static, Verdict>),
    Shortlist(Box<dyn Router>, usize),
}

/// How far one attempt at a request gets on the answers at hand.
enum Attempt<'a> {
    Done(Vec<SkillId>, Duration),
    Needs(Call<'a, Verdict>),
}

/// Reads the key, and tells the user whom it will ask.
fn connect(site: BuildContext<'_>, settings: &Settings) -> Result<Endpoint, Error> {
    let connection = &settings.connection;
    let address = connection.address().map_err(|error| site.failed(error))?;
    let consent = site.require_consent(&format!("call {address}"))?;
    let endpoint = Endpoint::new(consent, connection.clone()).map_err(|error| site.failed(error))?;
    let key =
        connection.api_key_env.as_ref().map_or("no key".to_owned(), |name| format!("the key in {name}"));
    let plan = format!("{}: will ask {} at {address}, with {key}", site.name, connection.model);
    site.context.progress.announce(&plan);
    Ok(endpoint)
}

fn writer(site: BuildContext<'_>, table: toml::Table) -> Result<Writer, Error> {
    let settings = site.settings::<Settings>(table)?.complete(site)?;
    let client = Client::new(site.name, connect(site, &settings)?, settings.connection.limits());
    Ok(Writer { client, redactor: site.context.redactor.clone() })
}

impl Llm {
    fn new(site: BuildContext<'_>, settings: Settings) -> Result<Self, Error> {
        let settings = settings.complete(site)?;
        let client = Client::new(site.name, connect(site, &settings)?, settings.connection.limits());
        site.warn_of_redaction();
        let catalog = Arc::new(site.context.catalog.clone());
        Ok(Self {
            name: site.name.to_owned(),
            client,
            listings: listings(site, &settings, &catalog)?,
            runtime: site.context.runtime.clone(),
            redactor: site.context.redactor.clone(),
            catalog,
            settings,
        })
    }

    /// `None` when there is nothing to choose from.
    fn task(
        &self,
        listing: &Listing,
        request: &Request<'_>,
    ) -> Result<Option<Task<'static, Verdict>>, RouterFailure> {
        let (router, size) = match listing {
            Listing::Fixed(task) => return Ok(Some(task.clone())),
            Listing::Shortlist(router, size) => (router, *size),
        };
        let mut skills: Vec<_> =
            router.route(request, size)?.candidates.iter().map(|best| best.skill).collect();
        // In name order, as in a manifest: the other router's ranking would sway the model.
        skills.sort_unstable();
        let runtime = Runtime::new(&self.catalog.layout, &self.runtime)
            .map_err(|error| RouterFailure(error.to_string()))?
            .with_all_installed();
        let skills = skills.iter().map(|id| self.catalog.skill(*id));
        let offer =
            Offer::of_manifest(runtime.list(&self.catalog, skills, runtime.usual_cap()), &self.catalog);
        Ok((!offer.is_empty())
            .then(|| prompt::task(offer, self.settings.connection.reply, &self.catalog, &self.redactor)))
    }

    fn attempt<'a>(&self, request: &Request<'a>, repeat: u32) -> Result<Attempt<'a>, RouterFailure> {
        let intent = request.text_to_send()?;
        let mut took = Duration::ZERO;
        for (stage, listing) in self.listings.iter().enumerate() {
            let Some(task) = self.task(listing, request)? else { continue };
            let mut call = self.client.call(task.after(request.before), intent, repeat, request.round);
            call.follows_up = stage > 0;
            let Some(outcome) = self.client.recall(&call) else { return Ok(Attempt::Needs(call)) };
            took += Duration::from_micros(outcome.spent.microseconds);
            let Verdict::Skills(names) = outcome.verdict.map_err(|failure| RouterFailure(failure.reason))?;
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
        self.client.pending(attempts.filter_map(|attempt| match attempt {
            Ok(Attempt::Needs(call)) => Some(call),
            _ => None,
        }))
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
        let runtime = Runtime::new(&catalog.layout, site.context.runtime)?.with_all_installed();
        offers.push(
            Offer::of_manifest(runtime.manifest(catalog, runtime.usual_cap()), catalog)
                .with_subagents(catalog),
        );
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
        Listing::Fixed(prompt::task(offer, settings.connection.reply, catalog, site.context.redactor))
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
                let purpose = if stage == 0 { "to make" } else { "more with the resolver" };
                progress.announce(&self.client.estimate(&calls, purpose));
            }
            self.client.make(&calls, progress)?;
            ledger::expect_up_to(&self.name, calls.len() * (self.listings.len() - stage - 1));
        }
        Ok(())
    }

    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let (mut attempts, mut total) = (Vec::new(), Duration::ZERO);
        while attempts.len() < self.settings.repeats() as usize {
            match self.attempt(request, attempts.len() as u32)? {
                Attempt::Needs(call) => _ = self.client.outcome(&call),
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

    fn usage(&self) -> Option<Value> {
        Some(self.client.usage())
    }
}
