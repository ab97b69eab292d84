//! Routes each part of a compound request through another router, and puts the skills in order.

use std::sync::OnceLock;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::build::BuildContext;
use super::kind::{Kind, factory};
use super::refusal::{self, Refusals};
use super::{Evidence, Phases, Request, Router, RouterFailure, Routing, distinct, recorded};
use crate::catalog::{Catalog, Skill, SkillId};
use crate::progress::Progress;
use crate::{Error, text};

pub(super) const KIND: Kind = Kind {
    members: |table| vec![table.try_into::<Settings>().unwrap_or_default().router],
    ..Kind::proxy("chain", |table| factory(table, Chain::new))
};

/// A part's skill must be among this many best for the whole request. That keeps out what a few
/// words suggest only when they stand alone.
const PLAUSIBLE: usize = 5;

/// A request with more parts is a document, and is routed whole.
pub(super) const MOST_PARTS: usize = 24;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// The router for each part.
    router: String,
    /// The share of its threshold that is enough in a compound request, of which any one skill
    /// explains only some.
    threshold_share: f32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { router: "fuzzy".to_owned(), threshold_share: 0.8 }
    }
}

struct Chain {
    settings: Settings,
    inner: Box<dyn Router>,
    /// The score that is enough in a compound request, if the inner router has a threshold.
    bar: Option<f32>,
    catalog: Catalog,
    /// The stems of each skill's words, made on first use.
    stems: Vec<OnceLock<HashSet<String>>>,
    refusals: Refusals,
}

/// What the inner router is asked about one request.
struct Reading<'a> {
    /// The request without its refusals; `None` when nothing else is left.
    whole: Option<String>,
    /// Empty unless there are several.
    parts: Vec<&'a str>,
    of: Request<'a>,
}

impl Reading<'_> {
    /// The whole, then each part.
    fn requests(&self) -> impl Iterator<Item = Request<'_>> {
        let texts = self.whole.as_deref().into_iter().chain(self.parts.iter().copied());
        texts.map(|text| self.of.part(text))
    }
}

impl Chain {
    fn new(site: BuildContext<'_>, settings: Settings) -> Result<Self, Error> {
        let catalog = site.context.catalog;
        site.check("threshold_share", settings.threshold_share, 0.0..=1.0)?;
        let inner = site.member(&settings.router)?;
        Ok(Self {
            bar: inner.threshold().map(|threshold| threshold * settings.threshold_share),
            inner,
            stems: catalog.skills.iter().map(|_| OnceLock::new()).collect(),
            refusals: Refusals::new(catalog),
            catalog: catalog.clone(),
            settings,
        })
    }

    fn read<'a>(&self, request: &Request<'a>) -> Reading<'a> {
        let all = self.refusals.split(request.text);
        let whole = refusal::asked(request.text, &all).map(String::from);
        let mut parts: Vec<_> = all.iter().filter(|part| !part.negated).map(|part| part.text).collect();
        if !(2..=MOST_PARTS).contains(&parts.len()) {
            parts.clear();
        }
        Reading { whole, parts, of: request.clone() }
    }

    /// What `routing` fires as a piece of a compound request.
    fn picks(&self, routing: &Routing) -> Vec<SkillId> {
        let best = routing.candidates.first();
        let best = best.filter(|best| best.clears || self.bar.is_some_and(|bar| best.score >= bar));
        routing.plan.clone().unwrap_or_else(|| best.map(|best| best.skill).into_iter().collect())
    }

    /// The whole's routing, and the skills that it and the parts ask for, in order of mention.
    fn steps(&self, reading: &Reading<'_>, depth: usize) -> Result<(Routing, Vec<SkillId>), RouterFailure> {
        let mut routings = reading.requests().map(|request| self.inner.route(&request, depth.max(PLAUSIBLE)));
        let mut whole = routings.next().transpose()?.unwrap_or_default();
        if reading.parts.is_empty() {
            let steps = whole.plan.clone().unwrap_or_default();
            return Ok((whole, steps));
        }
        // An answer to the whole alone is no rival to the plan.
        whole.tied.clear();
        whole.phases = Phases::default();
        let mut steps = Vec::new();
        for (part, text) in routings.zip(&reading.parts) {
            let part = part?;
            let is_plausible = |skill: &SkillId| {
                part.plan.is_some()
                    || whole.candidates.iter().take(PLAUSIBLE).any(|best| best.skill == *skill)
            };
            let picks: Vec<_> = self.picks(&part).into_iter().filter(is_plausible).collect();
            whole.phases.add(reading.of.text, text, picks.iter().copied());
            steps.extend(picks);
            whole.flaky |= part.flaky;
            whole.prepared_in += part.prepared_in;
        }
        // A cut may run through a phrase, as in "pros and cons", so the whole has its say too.
        steps.extend(self.picks(&whole));
        Ok((whole, distinct(steps)))
    }

    /// When one skill won every part, it may have drowned out a second: the request without its words.
    fn remainder(&self, reading: &Reading<'_>, whole: &Routing, steps: &[SkillId]) -> Option<String> {
        let is_ranked = !reading.parts.is_empty() && whole.plan.is_none() && self.bar.is_some();
        let (true, [only]) = (is_ranked, steps) else { return None };
        let taken = self.stems.get(only.index())?.get_or_init(|| stems_of(self.catalog.skill(*only)));
        let words = reading.whole.as_ref()?.split_whitespace();
        let left: Vec<_> =
            words.filter(|word| stems(word).iter().all(|stem| !taken.contains(stem))).collect();
        (!left.is_empty()).then(|| left.join(" "))
    }
}

fn stems(phrase: &str) -> Vec<String> {
    let normalized = text::normalize(phrase);
    text::words(&normalized).into_iter().map(|word| text::with_stem(word, str::to_owned)).collect()
}

fn stems_of(skill: &Skill) -> HashSet<String> {
    skill.passages().iter().flat_map(|passage| stems(&passage.text)).collect()
}

impl Router for Chain {
    fn prepare(&self, requests: &[Request<'_>], progress: &dyn Progress) -> Result<(), Error> {
        let readings: Vec<_> = requests.iter().map(|request| self.read(request)).collect();
        self.inner.prepare(&readings.iter().flat_map(Reading::requests).collect::<Vec<_>>(), progress)?;
        let compound = readings.iter().filter(|reading| self.bar.is_some() && !reading.parts.is_empty());
        let remainders = compound.filter_map(|reading| {
            let (whole, steps) = self.steps(reading, 0).ok()?;
            Some((reading, self.remainder(reading, &whole, &steps)?))
        });
        let remainders: Vec<_> = remainders.collect();
        let requests: Vec<_> = remainders.iter().map(|(reading, text)| reading.of.part(text)).collect();
        if requests.is_empty() { Ok(()) } else { self.inner.prepare(&requests, progress) }
    }

    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let reading = self.read(request);
        let (mut whole, mut steps) = self.steps(&reading, depth)?;
        if let Some(remainder) = self.remainder(&reading, &whole, &steps) {
            let rest = self.inner.route(&reading.of.part(&remainder), 1)?;
            steps.extend(self.picks(&rest));
            whole.prepared_in += rest.prepared_in;
        }
        // With no step, the whole request's best skill fires, as it would without this router.
        whole.plan =
            (!steps.is_empty()).then(|| self.catalog.in_event_order(&distinct(steps))).or(whole.plan);
        whole.candidates.truncate(depth);
        Ok(whole)
    }

    fn evidence(&self, request: &Request<'_>, skill: SkillId) -> Vec<Evidence> {
        let reading = self.read(request);
        let mut found = reading.requests().map(|request| self.inner.evidence(&request, skill));
        found.find(|evidence| !evidence.is_empty()).unwrap_or_default()
    }

    fn settings(&self) -> Value {
        let mut settings = recorded(KIND.name, &self.settings);
        settings["router_settings"] = self.inner.settings();
        settings
    }

    fn usage(&self) -> Option<Value> {
        self.inner.usage()
    }
}
