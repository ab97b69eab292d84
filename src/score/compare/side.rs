//! One router of one record, and its own figures.

use std::collections::hash_map::Entry;

use serde::Serialize;

use crate::record::{CaseKind, Outcome, Record, RouterRecord};
use crate::router::kind::Kind;
use crate::router::registry::recorded_kind;
use crate::score::{Scored, ndcg, ratio, wilson};

pub(crate) struct Side<'a> {
    pub(super) name: String,
    pub(super) record: &'a Record,
    pub(super) router: &'a str,
    pub(super) results: Vec<Scored<'a>>,
}

/// A side's figures on the cases that all sides have. Each copy of a case counts, as it does in a run.
#[derive(Debug, Serialize)]
pub(crate) struct Contender {
    pub name: String,
    pub cases: usize,
    pub passed: usize,
    pub errors: usize,
    pub accuracy: Option<f64>,
    pub accuracy_interval: Option<[f64; 2]>,
    pub paraphrase_accuracy: Option<f64>,
    pub ndcg_at_5: Option<f64>,
    pub p50_ms: Option<f64>,
    pub p99_ms: Option<f64>,
    pub tokens_per_turn: Option<usize>,
    /// The text that those tokens are of.
    pub tokens_of: Option<&'static str>,
}

impl<'a> Side<'a> {
    pub(super) fn new(name: String, record: &'a Record, router: &'a str) -> Self {
        Self { name, record, router, results: distinct(record, router) }
    }

    /// Whether the router finds nothing for any case, as `trigger` does in a library without triggers.
    pub(super) fn is_idle(&self) -> bool {
        let recorded = self.record.router(self.router);
        recorded.and_then(|it| recorded_kind(&it.name, &it.settings)).is_some_and(|it| it.reads_only_triggers)
            && self.results.iter().all(|(_, result)| result.ranking.is_empty() && result.fired.is_empty())
    }

    pub(super) fn contender(&self, shared: &foldhash::HashSet<&str>) -> Contender {
        let results: Vec<_> =
            self.record.results(self.router).filter(|(case, _)| shared.contains(&*case.id)).collect();
        let results = results.iter().copied();
        let passes = |(_, result): &Scored<'_>| result.outcome.passed();
        let (cases, passed) = (results.clone().count(), results.clone().filter(passes).count());
        let paraphrases = results.clone().filter(|(case, _)| case.kind == CaseKind::Paraphrase);
        let latency = self.record.timing.routers.get(self.router).copied().unwrap_or_default();
        let tokens = self.record.router(self.router).and_then(|router| tokens(self.record, router));
        Contender {
            name: self.name.clone(),
            cases,
            passed,
            ndcg_at_5: ndcg(results.clone()),
            errors: results.filter(|(_, result)| result.outcome == Outcome::Error).count(),
            accuracy: ratio(passed, cases),
            accuracy_interval: wilson(passed, cases),
            paraphrase_accuracy: ratio(paraphrases.clone().filter(passes).count(), paraphrases.count()),
            p50_ms: latency.p50_ms,
            p99_ms: latency.p99_ms,
            tokens_per_turn: tokens.map(|(tokens, _)| tokens),
            tokens_of: tokens.map(|(_, text)| text),
        }
    }
}

/// Each different case once. Of its copies the worst result stands, whatever their order.
pub(in crate::score) fn distinct<'a>(record: &'a Record, router: &'a str) -> Vec<Scored<'a>> {
    let badness = |(_, result): Scored<'_>| (result.outcome == Outcome::Error, !result.outcome.passed());
    let mut places = foldhash::HashMap::default();
    let mut results: Vec<Scored<'a>> = Vec::with_capacity(record.cases.len());
    for scored in record.judged(router) {
        match places.entry(&scored.0.id) {
            Entry::Vacant(place) => {
                place.insert(results.len());
                results.push(scored);
            }
            Entry::Occupied(place) if badness(scored) > badness(results[*place.get()]) => {
                results[*place.get()] = scored;
            }
            Entry::Occupied(_) => {}
        }
    }
    results
}

pub(super) fn library_tokens(record: &Record) -> Option<usize> {
    (!record.cost.strategies.is_empty()).then_some(record.cost.tokens_per_turn)
}

/// What the agent pays on a turn to route this way.
///
/// An offline router sends no prompt, so it is charged for the text that the model it stands in for
/// would read. What a user's own router reads is unknown.
fn tokens(record: &Record, router: &RouterRecord) -> Option<(usize, &'static str)> {
    let strategy = |name: &str| record.cost.strategies.iter().find(|strategy| strategy.name == name);
    if let Some(tokens) = router.usage.as_ref().and_then(|usage| usage["prompt_tokens_per_request"].as_f64())
    {
        return Some((tokens.round() as usize, "prompt"));
    }
    match recorded_kind(&router.name, &router.settings) {
        Some(Kind { is_proxy: false, .. }) => None,
        Some(Kind { reads_only_triggers: true, .. }) => Some((strategy("resolver")?.tokens, "resolver")),
        _ => Some((library_tokens(record)?, "manifest")),
    }
}
