//! Turns an answer into a line of the decisions file, and back.

use serde_json::Value;

use super::{Stored, routing};
use crate::catalog::Catalog;
use crate::fixture::Case;
use crate::replay::decisions::Decision;
use crate::router::{Router, Routing};

impl Stored {
    /// The answer to the case at `place`, if it is fresh.
    pub(crate) fn routing(&self, place: usize, catalog: &Catalog) -> Option<Routing> {
        routing(&self.answers[place].as_ref().filter(|answer| answer.is_fresh)?.decision, catalog)
    }

    /// Makes the line for an answer that `router` has given to a case.
    pub(crate) fn lines<'a>(
        &'a self,
        router: &dyn Router,
        catalog: &'a Catalog,
    ) -> impl Fn(&Case, &Routing) -> Decision + use<'a> {
        let (settings, usage) = (router.settings(), router.usage().unwrap_or_default());
        let text = |value: &Value| value.as_str().map(str::to_owned);
        move |case, routing| {
            let names = |vote: &Vec<_>| vote.iter().map(|id| catalog.skill(*id).name.to_string()).collect();
            let votes: Vec<Vec<_>> = routing.votes.iter().map(names).collect();
            Decision {
                id: case.id.clone(),
                router: self.router.clone(),
                fingerprint: self.fingerprints.of(case, &votes),
                votes,
                endings: routing.endings.clone(),
                offer: self.offers.get(&case.id).cloned(),
                agent_version: text(&settings["agent_version"]),
                model: text(&usage["model"]).or(text(&settings["model"])),
                tokens: usage["prompt_tokens_per_request"].as_f64().map(|tokens| tokens.round() as u64),
            }
        }
    }
}
