//! A model that is asked only what the decisions file has no fresh answer to. Nothing is stored.

use foldhash::HashMap;
use serde_json::Value;

use super::{Judged, Store, routing};
use crate::Error;
use crate::fixture::Case;
use crate::progress::Progress;
use crate::router::{Request, Router, RouterFailure, Routing};
use crate::text::{Turn, count};

struct StoredFirst {
    name: String,
    /// By the request and the turns before it.
    answers: HashMap<(String, Vec<Turn>), Routing>,
    model: Box<dyn Router>,
}

impl Store<'_> {
    /// `model`, which is the router `name` over the library as it is, behind its fresh answers to `cases`.
    pub(crate) fn ahead_of(
        &self,
        name: &str,
        model: Box<dyn Router>,
        cases: &[Case],
    ) -> Result<Box<dyn Router>, Error> {
        let repeats = model.settings()["repeats"].as_u64().unwrap_or(1) as usize;
        let answer = |(case, judged): (&Case, &Option<Judged>)| {
            let judged = judged.as_ref().filter(|judged| judged.spares_a_call(repeats))?;
            Some((
                key(&Request::of(&case.intent, &case.before)),
                routing(&judged.decision, &self.library.catalog)?,
            ))
        };
        let stored = self.read(cases, |router| router == name)?;
        let answers = stored.iter().flat_map(|stored| cases.iter().zip(&stored.answers)).filter_map(answer);
        Ok(Box::new(StoredFirst { name: name.to_owned(), answers: answers.collect(), model }))
    }
}

fn key(request: &Request<'_>) -> (String, Vec<Turn>) {
    (request.text.to_owned(), request.before.to_vec())
}

impl StoredFirst {
    /// A later round wants another opinion.
    fn stored(&self, request: &Request<'_>) -> Option<&Routing> {
        self.answers.get(&key(request)).filter(|_| request.round == 0)
    }
}

impl Router for StoredFirst {
    fn prepare(&self, requests: &[Request<'_>], progress: &dyn Progress) -> Result<(), Error> {
        let due: Vec<_> = requests.iter().filter(|request| self.stored(request).is_none()).cloned().collect();
        if due.len() < requests.len() {
            let stored = count(requests.len() - due.len(), "stored answer");
            progress.announce(&format!("{}: {stored} still fresh.", self.name));
        }
        if due.is_empty() { Ok(()) } else { self.model.prepare(&due, progress) }
    }

    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let Some(mut routing) = self.stored(request).cloned() else {
            return self.model.route(request, depth);
        };
        routing.candidates.truncate(depth);
        Ok(routing)
    }

    fn settings(&self) -> Value {
        self.model.settings()
    }

    fn usage(&self) -> Option<Value> {
        self.model.usage()
    }
}
