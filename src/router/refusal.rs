//! Keeps what a request refuses, as in "don't refactor", away from the routers that go by its words.

pub(super) mod parts;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Evidence, Request, Router, RouterFailure, Routing};
use crate::catalog::{Catalog, SkillId};
use crate::progress::Progress;
use crate::{Error, text};
use parts::Part;

/// Tells a refusal from a request that is worded like one.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Refusals {
    /// Triggers that read as refusals, such as "do not disturb", and descriptions' promises.
    /// They are hashes of phrase keys, because `route` stores them and they may hold a private name.
    negative_triggers: BTreeSet<u64>,
    /// The lengths of those keys, in bytes.
    lengths: BTreeSet<usize>,
}

impl Refusals {
    pub(super) fn new(catalog: &Catalog) -> Self {
        let triggers = catalog.skills.iter().flat_map(|skill| skill.distinct_triggers());
        let triggers = triggers.filter(|trigger| parts::may_refuse(&trigger.normalized));
        let refusals = triggers.flat_map(|trigger| parts::split(&trigger.phrase)).filter(|part| part.negated);
        let promises = catalog.skills.iter().flat_map(|skill| promises(&skill.description));
        let keys = refusals.map(|part| key(part.text)).chain(promises).filter(|key| !key.is_empty());
        let (negative_triggers, lengths) = keys.map(|key| (hash(key.as_bytes()), key.len())).unzip();
        Self { negative_triggers, lengths }
    }

    /// The parts of `request`, of which only true refusals are negated.
    pub(super) fn split<'a>(&self, request: &'a str) -> Vec<Part<'a>> {
        let mut parts = parts::split(request);
        for part in parts.iter_mut().filter(|part| part.negated) {
            let key = key(part.text);
            let mut pieces = self.lengths.iter().flat_map(|length| key.as_bytes().windows(*length));
            part.negated = !pieces.any(|piece| self.negative_triggers.contains(&hash(piece)));
        }
        parts
    }

    fn asked<'a>(&self, request: &Request<'a>) -> Option<Cow<'a, str>> {
        if !parts::may_refuse(&request.normalized) {
            return Some(request.text.into());
        }
        asked(request.text, &self.split(request.text))
    }

    /// Calls `then` with what `request` asks for, unless that is nothing.
    pub(super) fn with_asked<T>(
        &self,
        request: &Request<'_>,
        then: impl FnOnce(&Request<'_>) -> T,
    ) -> Option<T> {
        Some(match self.asked(request)? {
            Cow::Borrowed(_) => then(request),
            Cow::Owned(text) => then(&request.part(&text)),
        })
    }
}

/// A request that repeats a description's "without losing quality" asks for that skill.
fn promises(description: &str) -> impl Iterator<Item = String> {
    const WORDS: usize = 3;
    description.match_indices("without ").filter_map(|(start, _)| {
        let clause = description[start..].split(['.', ',', ';', ')']).next()?;
        let words: Vec<_> = clause.split_whitespace().take(WORDS).collect();
        (words.len() == WORDS).then(|| key(&words.join(" ")))
    })
}

fn key(phrase: &str) -> String {
    text::phrase_key(&text::normalize(phrase))
}

fn hash(key: &[u8]) -> u64 {
    FixedState::default().hash_one(key)
}

/// `request` without those of its `parts` that are negated; `None` when nothing else is left.
pub(super) fn asked<'a>(request: &'a str, parts: &[Part<'a>]) -> Option<Cow<'a, str>> {
    if !parts.iter().any(|part| part.negated) {
        return Some(request.into());
    }
    // Neighbours keep their joint, which may be part of a phrase such as "pros and cons".
    let runs = parts.chunk_by(|a, b| a.negated == b.negated).filter(|run| !run[0].negated).map(|run| {
        let last = run[run.len() - 1].text;
        &request[text::offset_in(request, run[0].text)..text::offset_in(request, last) + last.len()]
    });
    let runs: Vec<_> = runs.collect();
    (!runs.is_empty()).then(|| runs.join(", ").into())
}

/// A router that is shown only what a request asks for.
pub(super) struct NegationFilter<R> {
    refusals: Refusals,
    inner: R,
    /// It has nothing to prepare, so the requests need not be read an extra time.
    is_ready: bool,
}

impl<R> NegationFilter<R> {
    pub(super) fn new(catalog: &Catalog, inner: R) -> Self {
        Self::with(Refusals::new(catalog), inner)
    }

    pub(super) fn with(refusals: Refusals, inner: R) -> Self {
        Self { refusals, inner, is_ready: false }
    }

    pub(super) fn ready(catalog: &Catalog, inner: R) -> Self {
        Self { is_ready: true, ..Self::new(catalog, inner) }
    }
}

impl<R: Router> Router for NegationFilter<R> {
    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        self.refusals
            .with_asked(request, |asked| self.inner.route(asked, depth))
            .unwrap_or_else(|| Ok(Routing::default()))
    }

    fn prepare(&self, requests: &[Request<'_>], progress: &dyn Progress) -> Result<(), Error> {
        if self.is_ready {
            return Ok(());
        }
        let texts: Vec<_> = requests.iter().map(|request| self.refusals.asked(request)).collect();
        let asked = requests.iter().zip(&texts).filter_map(|(request, text)| match text.as_ref()? {
            Cow::Borrowed(_) => Some(request.clone()),
            Cow::Owned(text) => Some(request.part(text)),
        });
        self.inner.prepare(&asked.collect::<Vec<_>>(), progress)
    }

    fn evidence(&self, request: &Request<'_>, skill: SkillId) -> Vec<Evidence> {
        self.refusals.with_asked(request, |asked| self.inner.evidence(asked, skill)).unwrap_or_default()
    }

    fn threshold(&self) -> Option<f32> {
        self.inner.threshold()
    }

    fn settings(&self) -> Value {
        self.inner.settings()
    }
}
