//! Fuses the confidences of other routers.
//!
//! A skill's score is the weighted root mean square of its confidences. Squaring lets a member
//! that is sure outvote one that guesses. Unlike ranks or z-scores, the result stays low when no
//! member finds anything, so a threshold on it tells null cases apart.
//!
//! On text that an embedding model cannot read, the other members decide alone.

#[cfg(feature = "semantic")]
pub(super) mod blind_spots;

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::build::BuildContext;
use super::kind::{Kind, factory};
use super::{Candidate, Evidence, Request, Router, RouterFailure, Routing, bm25, fuzzy, lexical, recorded};
use crate::catalog::SkillId;
use crate::progress::Progress;
use crate::{Error, text};

pub(super) const KIND: Kind = Kind {
    members: |table| {
        let weights = table.try_into::<Settings>().unwrap_or_default().weights;
        weights.into_iter().filter(|(_, weight)| *weight > 0.0).map(|(name, _)| name).collect()
    },
    ..Kind::proxy("hybrid", |table| factory(table, Hybrid::new))
};

/// How many candidates each member contributes.
const POOL: usize = 40;

const DEFAULT_THRESHOLD: f32 = 0.4;

/// Members that decide without the model are scaled so that their usual bar falls on this router's.
const UNAIDED_SCALE: f32 = DEFAULT_THRESHOLD / lexical::DEFAULT_THRESHOLD;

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
        let weights = [("semantic", 1.0), ("fuzzy", 0.5), ("bm25", 0.1)];
        Self {
            weights: weights.map(|(name, weight)| (name.to_owned(), weight)).into(),
            threshold: DEFAULT_THRESHOLD,
        }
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
    #[cfg(feature = "semantic")]
    blind_spots: Option<blind_spots::BlindSpots>,
}

/// What a member's confidence in one skill is worth on one request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Trust {
    Full,
    /// It reads one of the two. A likeness that it finds is real, but finding none says nothing.
    #[cfg_attr(not(feature = "semantic"), expect(dead_code))]
    Partial,
    /// It cannot read the request, and such texts all look alike to it.
    Nil,
}

impl Member {
    #[cfg(feature = "semantic")]
    fn trust(&self, request: &Request<'_>) -> impl Fn(SkillId) -> Trust + use<'_> {
        let trust = self.blind_spots.as_ref().map(|spots| spots.on(request));
        move |skill| trust.as_ref().map_or(Trust::Full, |trust| trust(skill))
    }

    #[cfg(feature = "semantic")]
    fn reads(&self, request: &Request<'_>) -> bool {
        self.blind_spots.as_ref().is_none_or(|spots| spots.reads(request))
    }

    #[cfg(not(feature = "semantic"))]
    fn trust(&self, _: &Request<'_>) -> impl Fn(SkillId) -> Trust + use<'_> {
        |_| Trust::Full
    }

    #[cfg(not(feature = "semantic"))]
    fn reads(&self, _: &Request<'_>) -> bool {
        true
    }
}

/// One skill's score from each member's share, confidence and trust, weightiest first.
fn fuse(votes: impl Iterator<Item = (f32, f32, Trust)> + Clone) -> f32 {
    let sums = |counts: fn(Trust) -> bool| {
        let counted = votes.clone().filter(|(.., trust)| counts(*trust));
        counted.fold((0.0, 0.0), |(shares, squares): (f32, f32), (share, confidence, _)| {
            (shares + share, squares + share * confidence * confidence)
        })
    };
    let ((shares, squares), (trusted_shares, trusted_squares)) =
        (sums(|_| true), sums(|trust| trust == Trust::Full));
    if trusted_shares == shares || trusted_shares == 0.0 {
        return squares.sqrt();
    }
    // With so few voices left, a lighter one's silence must not undo what the weightiest finds.
    let weightiest = votes.clone().find(|(.., trust)| *trust == Trust::Full).map_or(0.0, |(_, sure, _)| sure);
    let unaided = UNAIDED_SCALE * (trusted_squares / trusted_shares).sqrt().max(weightiest);
    unaided.max(sums(|trust| trust != Trust::Nil).1.sqrt())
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
            let router = site.member(name)?;
            members.push(Member {
                name: name.clone(),
                share: weight / total,
                #[cfg(feature = "semantic")]
                blind_spots: router.settings()["model_fingerprint"]
                    .as_str()
                    .and_then(|model| blind_spots::BlindSpots::of(model, site.context.catalog)),
                router,
            });
        }
        members.sort_by(|a, b| b.share.total_cmp(&a.share));
        Ok(Self { settings, members })
    }

    /// Each member's trust. A script without spaces has no spelling to forgive, so there `fuzzy` is only a
    /// cruder `bm25`, and must not outvote it when the model drops out.
    fn trusts(&self, request: &Request<'_>) -> Vec<impl Fn(SkillId) -> Trust + use<'_>> {
        let bm25_leads = request.text.contains(text::is_unspaced)
            && self.members.iter().any(|member| member.name == bm25::KIND.name)
            && !self.members.iter().all(|member| member.reads(request));
        let trusts = self.members.iter().map(|member| {
            let (abstains, trust) = (bm25_leads && member.name == fuzzy::KIND.name, member.trust(request));
            move |skill| if abstains { Trust::Nil } else { trust(skill) }
        });
        trusts.collect()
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
        let mut views = HashMap::<SkillId, Vec<f32>>::default();
        let (mut flaky, mut prepared_in) = Default::default();
        for (index, Member { name, router, .. }) in self.members.iter().enumerate() {
            let routing = router.route(request, POOL);
            let routing = routing.map_err(|reason| RouterFailure(format!("{name}: {reason}")))?;
            for (skill, confidence) in confidences(&routing) {
                views.entry(skill).or_insert_with(|| vec![0.0; self.members.len()])[index] = confidence;
            }
            flaky |= routing.flaky;
            prepared_in += routing.prepared_in;
        }
        let voters: Vec<_> =
            self.members.iter().map(|member| member.share).zip(self.trusts(request)).collect();
        let scores = views.into_iter().map(|(skill, view)| {
            let votes = voters.iter().zip(&view).map(|((share, trust), sure)| (*share, *sure, trust(skill)));
            (skill, fuse(votes).min(1.0))
        });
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
            .zip(self.trusts(request))
            .filter(|(_, trust)| self.members.len() == 1 || trust(skill) != Trust::Nil)
            .flat_map(|(member, _)| member.router.evidence(request, skill).into_iter().enumerate());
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
