//! Fuses the confidences of other routers.
//!
//! A skill's score is the weighted root mean square of its confidences. Squaring lets a member
//! that is sure outvote one that guesses. Unlike ranks or z-scores, the result stays low when no
//! member finds anything, so a threshold on it tells null cases apart.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::build::BuildContext;
use super::kind::{Kind, Reads, factory};
use super::{Candidate, Evidence, Request, Router, RouterFailure, Routing, recorded};
use crate::Error;
use crate::catalog::SkillId;
use crate::progress::Progress;

pub(super) const KIND: Kind = Kind::proxy("hybrid", Reads::Descriptions, |table| factory(table, Hybrid::new));

/// How many candidates each member contributes.
const POOL: usize = 40;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// The members, by name. Only the ratios matter.
    weights: BTreeMap<String, f32>,
    /// The score from which the best skill fires.
    threshold: f32,
}

impl Default for Settings {
    fn default() -> Self {
        let weights = [("semantic", 1.0), ("fuzzy", 0.3), ("bm25", 0.05)];
        Self { weights: weights.map(|(name, weight)| (name.to_owned(), weight)).into(), threshold: 0.4 }
    }
}

struct Hybrid {
    settings: Settings,
    /// Weightiest first.
    members: Vec<Member>,
}

struct Member {
    name: String,
    /// Its part of the total weight.
    share: f32,
    router: Box<dyn Router>,
}

impl Hybrid {
    fn new(site: BuildContext<'_>, settings: Settings) -> Result<Self, Error> {
        site.check("threshold", settings.threshold, 0.0..=1.0)?;
        for (name, weight) in &settings.weights {
            site.check(&format!("weights.{name}"), *weight, 0.0..=1000.0)?;
        }
        let total: f32 = settings.weights.values().sum();
        if total == 0.0 {
            return Err(site.missing("weights", "{ semantic = 1.0, bm25 = 0.4 }"));
        }
        let mut members = Vec::new();
        for (name, weight) in settings.weights.iter().filter(|(_, weight)| **weight > 0.0) {
            members.push(Member { name: name.clone(), share: weight / total, router: site.member(name)? });
        }
        members.sort_by(|a, b| b.share.total_cmp(&a.share));
        Ok(Self { settings, members })
    }

    fn by_member(&self, value: impl Fn(&dyn Router) -> Option<Value>) -> Map<String, Value> {
        self.members
            .iter()
            .filter_map(|member| Some((member.name.clone(), value(&*member.router)?)))
            .collect()
    }
}

/// A member's view of each skill, from 0 to 1.
fn confidences(routing: &Routing) -> Vec<(SkillId, f32)> {
    match &routing.plan {
        // A router that decides rather than ranks is sure of what it fires.
        Some(plan) => plan.iter().map(|skill| (*skill, 1.0)).collect(),
        None => {
            // Scores on a larger scale keep their order and their ratios.
            let scale = routing.candidates.first().map_or(1.0, |best| best.score.max(1.0));
            routing.candidates.iter().map(|each| (each.skill, each.score.max(0.0) / scale)).collect()
        }
    }
}

impl Router for Hybrid {
    fn prepare(&self, requests: &[Request<'_>], progress: &dyn Progress) -> Result<(), Error> {
        self.members.iter().try_for_each(|member| member.router.prepare(requests, progress))
    }

    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let mut squares = HashMap::<SkillId, f32>::default();
        let (mut flaky, mut prepared_in) = Default::default();
        for Member { name, share, router } in &self.members {
            let routing = router.route(request, POOL);
            let routing = routing.map_err(|reason| RouterFailure(format!("{name}: {reason}")))?;
            for (skill, confidence) in confidences(&routing) {
                *squares.entry(skill).or_default() += share * confidence * confidence;
            }
            flaky |= routing.flaky;
            prepared_in += routing.prepared_in;
        }
        let scores = squares.into_iter().map(|(skill, square)| (skill, square.sqrt().min(1.0)));
        let candidates = scores
            .filter(|(_, score)| *score > 0.0)
            .map(|(skill, score)| Candidate::new(skill, score, score >= self.settings.threshold));
        Ok(Routing { flaky, prepared_in, ..Routing::ranked(candidates.collect(), depth) })
    }

    /// The members take turns, so that the first few reasons show more than one view.
    fn evidence(&self, request: &Request<'_>, skill: SkillId) -> Vec<Evidence> {
        let views = self
            .members
            .iter()
            .flat_map(|member| member.router.evidence(request, skill).into_iter().enumerate());
        let mut views: Vec<_> = views.collect();
        views.sort_by_key(|(place, _)| *place);
        let mut evidence = Vec::new();
        for (_, view) in views {
            if !evidence.contains(&view) {
                evidence.push(view);
            }
        }
        evidence
    }

    fn threshold(&self) -> Option<f32> {
        Some(self.settings.threshold)
    }

    fn settings(&self) -> Value {
        let mut settings = recorded(KIND.name, &self.settings);
        settings["member_settings"] = json!(self.by_member(|router| Some(router.settings())));
        settings
    }

    fn usage(&self) -> Option<Value> {
        let usage = self.by_member(|router| router.usage());
        (!usage.is_empty()).then(|| usage.into())
    }
}
