//! Routes each part of a compound request through another router, and puts the skills in order.

pub(crate) mod parts;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::registry::Site;
use super::{Evidence, Request, Router, RouterFailure, Routing, distinct};
use crate::catalog::{Catalog, SkillId};
use crate::progress::Progress;
use crate::{Error, text};
use parts::Part;

/// A part's skill must be among this many best for the whole request. That keeps out what a few
/// words suggest only when they stand alone.
const PLAUSIBLE: usize = 5;

/// A request with more parts is a document, and is routed whole.
const MOST_PARTS: usize = 24;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// The router for each part.
    router: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self { router: "fuzzy".to_owned() }
    }
}

pub(super) struct Chain {
    settings: Settings,
    inner: Box<dyn Router>,
    catalog: Catalog,
    /// Triggers that read as refusals, such as "do not disturb", as phrase keys.
    negative_triggers: Vec<String>,
}

/// What the inner router is asked about one request.
struct Reading<'a> {
    /// The request without its refusals; `None` when nothing else is left.
    whole: Option<String>,
    /// Empty unless there are several.
    parts: Vec<&'a str>,
    private: bool,
}

impl Reading<'_> {
    /// The whole, then each part.
    fn requests(&self) -> impl Iterator<Item = Request<'_>> {
        let texts = self.whole.as_deref().into_iter().chain(self.parts.iter().copied());
        texts.map(|text| Request { private: self.private, ..Request::new(text) })
    }
}

impl Chain {
    pub(super) fn new(site: Site<'_>, settings: Settings) -> Result<Self, Error> {
        let catalog = site.context.catalog;
        let triggers = catalog.skills.iter().flat_map(|skill| skill.triggers());
        let refusals = triggers.flat_map(parts::split).filter(|part| part.negated);
        Ok(Self {
            inner: site.member(&settings.router)?,
            negative_triggers: refusals.map(|part| key(part.text)).collect(),
            catalog: catalog.clone(),
            settings,
        })
    }

    fn read<'a>(&self, request: &Request<'a>) -> Reading<'a> {
        let is_trigger = |part: String| self.negative_triggers.iter().any(|trigger| part.contains(trigger));
        let is_asked = |part: &&Part<'_>| !part.negated || is_trigger(key(part.text));
        let all = parts::split(request.text);
        let mut parts: Vec<_> = all.iter().filter(is_asked).map(|part| part.text).collect();
        let whole = if parts.len() == all.len() {
            Some(request.text.to_owned())
        } else {
            (!parts.is_empty()).then(|| parts.join(", "))
        };
        if !(2..=MOST_PARTS).contains(&parts.len()) {
            parts.clear();
        }
        Reading { whole, parts, private: request.private }
    }
}

fn key(phrase: &str) -> String {
    text::phrase_key(&text::normalize(phrase))
}

impl Router for Chain {
    fn prepare(&self, requests: &[Request<'_>], progress: &dyn Progress) -> Result<(), Error> {
        let readings: Vec<_> = requests.iter().map(|request| self.read(request)).collect();
        self.inner.prepare(&readings.iter().flat_map(Reading::requests).collect::<Vec<_>>(), progress)
    }

    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let reading = self.read(request);
        let mut routings = reading.requests().map(|request| self.inner.route(&request, depth.max(PLAUSIBLE)));
        let Some(mut whole) = routings.next().transpose()? else { return Ok(Routing::default()) };
        let mut steps = Vec::new();
        for part in routings {
            let part = part?;
            let is_plausible = |skill: &SkillId| {
                part.plan.is_some()
                    || whole.candidates.iter().take(PLAUSIBLE).any(|best| best.skill == *skill)
            };
            steps.extend(part.fired(|_| false).into_iter().filter(is_plausible));
            whole.flaky |= part.flaky;
            whole.prepared_in += part.prepared_in;
        }
        // A cut may run through a trigger, as in "pros and cons", so the whole's own plan counts too.
        steps.extend(whole.plan.iter().flatten());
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
        json!({"kind": "chain", "router": self.settings.router, "router_settings": self.inner.settings()})
    }

    fn usage(&self) -> Option<Value> {
        self.inner.usage()
    }
}
