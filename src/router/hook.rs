//! What routeval's prompt hook offers for a case.
//!
//! The installed hook has learned every case, and would hand an agent the label. Here its router holds the case out.

use super::build::{Context, build};
use super::{Request, Router, RouterFailure, learned, shortlist};
use crate::Error;
use crate::runtime::drive::{self, Offers};

pub(super) struct Hook {
    offers: Offers,
    pub router: Box<dyn Router>,
    most_tokens: fn(&str) -> usize,
}

impl Hook {
    pub(super) fn new(offers: Offers, context: Context<'_>) -> Result<Self, Error> {
        let own = Context { catalog: &offers.catalog, corpora: None, consent: None, ..context };
        let router = build(learned::KIND.name, own)?;
        Ok(Self { offers, router, most_tokens: context.most_tokens })
    }

    /// What the hook prints for `request`, if anything.
    pub(super) fn output(&self, request: &Request<'_>) -> Result<Option<String>, RouterFailure> {
        let (skills, may_offer) =
            (self.offers.catalog.skills.len(), |skill| self.offers.file(skill).is_some());
        let found = shortlist::of(&*self.router, request, shortlist::TOP, skills, &may_offer)?;
        let skills: Vec<_> = found.skills.iter().map(|found| found.skill).collect();
        Ok(self.offers.output(&skills, self.most_tokens))
    }
}

/// What the hook prints to `agent` for each request, or nothing. It needs no agent, and is the same on every machine.
pub(crate) fn hook_offers(
    agent: &str,
    context: Context<'_>,
    requests: &[Request<'_>],
) -> Result<Vec<String>, Error> {
    let hook = Hook::new(drive::offers(agent, context.catalog, context.runtime, context.redactor)?, context)?;
    hook.router.prepare(requests, context.progress)?;
    let outputs: Result<_, _> =
        requests.iter().map(|request| hook.output(request).map(Option::unwrap_or_default)).collect();
    outputs.map_err(|failure| Error::router(learned::KIND.name, failure.0, "Run without --with-hook."))
}
