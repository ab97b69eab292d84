//! Stands in for an agent or a model, with the votes that it has already given.

use foldhash::HashMap;
use serde_json::Value;

use super::{Request, Router, RouterFailure, Routing, majority};

pub(crate) struct Recorded {
    /// By intent. A routing has its votes, and the time that they took if they were given in this run.
    pub answers: HashMap<String, Result<Routing, RouterFailure>>,
    pub settings: Value,
    pub usage: Option<Value>,
}

impl Router for Recorded {
    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let answer =
            self.answers.get(request.text).ok_or_else(|| RouterFailure("it was not asked".to_owned()))?;
        let Routing { votes, prepared_in, .. } = answer.as_ref().map_err(Clone::clone)?;
        Ok(Routing { prepared_in: *prepared_in, ..majority(votes, depth) })
    }

    fn settings(&self) -> Value {
        self.settings.clone()
    }

    fn usage(&self) -> Option<Value> {
        self.usage.clone()
    }
}
