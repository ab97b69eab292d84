//! Stands in for an agent or a model, with the votes that it has already given.

use foldhash::HashMap;
use serde_json::Value;

use super::{Request, Router, RouterFailure, Routing, majority};
use crate::text::Turn;

pub(crate) struct Recorded {
    /// By intent and earlier turns. A routing has its votes, and the time that they took if they were given in this run.
    pub answers: HashMap<(String, Vec<Turn>), Result<Routing, RouterFailure>>,
    pub settings: Value,
    pub usage: Option<Value>,
}

impl Router for Recorded {
    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let answer = self.answers.get(&(request.text.to_owned(), request.before.to_vec()));
        let answer = answer.ok_or_else(|| RouterFailure("it was not asked".to_owned()))?;
        let Routing { votes, endings, prepared_in, .. } = answer.as_ref().map_err(Clone::clone)?;
        Ok(Routing { prepared_in: *prepared_in, endings: endings.clone(), ..majority(votes, depth) })
    }

    fn settings(&self) -> Value {
        self.settings.clone()
    }

    fn usage(&self) -> Option<Value> {
        self.usage.clone()
    }
}
