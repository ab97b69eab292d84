//! Learns from each skill's own text and from the labelled examples, and from ordinary talk when to be silent.
//!
//! The examples fall into folds. A request that is one of them goes to a model fitted without its fold, whichever
//! command asks, so nothing is ever scored by a model that saw it.

mod background;
mod body;
pub(crate) mod features;
mod fit;
pub(crate) mod model;
mod samples;
mod silence;
pub(crate) mod stored;
mod svm;
mod traits;

use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::build::BuildContext;
use super::examples::Example;
use super::kind::{Kind, factory};
use super::refusal::NegationFilter;
use super::{Evidence, Request, Router, RouterFailure, Routing, recorded};
use crate::Error;
use crate::catalog::SkillId;
use crate::progress::Progress;
use features::Vector;
use model::{Model, Scores, Weights};
use samples::Sample;

pub(super) const KIND: Kind = Kind::learner("learned", |table| {
    factory(table, |site, settings| {
        Ok(NegationFilter::new(site.context.catalog, Learned::new(site, KIND.name, settings)?))
    })
});

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Settings {
    /// The confidence from which the best skill fires.
    pub threshold: f32,
    pub folds: u8,
    /// Whether it reads the skills' bodies too.
    pub bodies: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { threshold: 0.5, folds: 5, bodies: true }
    }
}

pub(super) struct Learned {
    kind: &'static str,
    settings: Settings,
    pub(super) samples: Vec<Sample>,
    /// What each skill's body adds to its weights.
    bodies: Vec<Vector>,
    body_lines: Vec<body::Lines>,
    /// Each skill's.
    samples_of: Vec<Vec<usize>>,
    fold_of: HashMap<String, u8>,
    /// One without each fold, then the one that saw everything.
    models: Vec<OnceLock<Model>>,
}

impl Learned {
    pub(super) fn new(site: BuildContext<'_>, kind: &'static str, settings: Settings) -> Result<Self, Error> {
        site.check("threshold", settings.threshold, 0.0..=1.0)?;
        site.check("folds", settings.folds, 2..=20)?;
        let catalog = site.context.catalog;
        let examples = site.context.examples.examples(catalog)?;
        let fold = |example: &Example| (example.cluster % u64::from(settings.folds)) as u8;
        let fold_of = examples.iter().map(|example| (example.identity.clone(), fold(example))).collect();
        let mut samples = samples::of_skills(catalog);
        samples.par_extend(examples.into_par_iter().map(|example| {
            let fold = fold(&example);
            samples::of_example(example, fold, catalog)
        }));
        let bodies =
            if settings.bodies { body::weights(catalog) } else { vec![Vector::new(); catalog.skills.len()] };
        let mut samples_of = vec![Vec::new(); catalog.skills.len()];
        for (number, sample) in samples.iter().enumerate() {
            sample.expected.iter().for_each(|skill| samples_of[skill.index()].push(number));
        }
        let models = (0..=settings.folds).map(|_| OnceLock::new()).collect();
        let body_lines = if settings.bodies { body::Lines::of(catalog) } else { Vec::new() };
        Ok(Self { kind, settings, samples, bodies, body_lines, samples_of, fold_of, models })
    }

    /// The fold that the request's model must not have seen; one past the last for a new request.
    pub(super) fn held_out(&self, request: &Request<'_>) -> u8 {
        request
            .identity()
            .and_then(|identity| self.fold_of.get(identity))
            .copied()
            .unwrap_or(self.settings.folds)
    }

    fn fit(&self, held_out: u8, least_batch: usize) -> Model {
        let samples: Vec<_> = self.samples.iter().filter(|sample| sample.fold != Some(held_out)).collect();
        fit::fit(&samples, &self.bodies, least_batch)
    }

    fn model(&self, held_out: u8) -> &Model {
        // On one thread: while it waited for others it could take up a request that needs this very model.
        self.models[usize::from(held_out)].get_or_init(|| self.fit(held_out, usize::MAX))
    }

    pub(super) fn scores(&self, request: &Request<'_>) -> Scores {
        Scores::new(self.model(self.held_out(request)), &features::counted(&request.normalized))
    }
}

impl Router for Learned {
    fn prepare(&self, requests: &[Request<'_>], progress: &dyn Progress) -> Result<(), Error> {
        let mut needed: HashSet<_> = requests.iter().map(|request| self.held_out(request)).collect();
        needed.retain(|fold| self.models[usize::from(*fold)].get().is_none());
        progress.start("learning", needed.len() as u64);
        for fold in needed {
            _ = self.models[usize::from(fold)].set(self.fit(fold, 8));
            progress.advance(1);
        }
        Ok(())
    }

    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        Ok(self.scores(request).routing(depth, self.settings.threshold))
    }

    /// The skill's three texts or examples that share most with the request, and a line of its body for the words that
    /// none of them has.
    fn evidence(&self, request: &Request<'_>, skill: SkillId) -> Vec<Evidence> {
        let (held_out, asked) = (self.held_out(request), features::counted(&request.normalized));
        let model = self.model(held_out);
        let weighted = asked.iter().filter_map(|(feature, count)| {
            Some((*feature, count * model.column(*feature)?.0.rarity.powi(2)))
        });
        let asked: HashMap<_, _> = weighted.collect();
        let sources =
            self.samples_of.get(skill.index()).into_iter().flatten().map(|sample| &self.samples[*sample]);
        let likeness = |sample: &Sample| {
            let shared =
                sample.counted.iter().filter_map(|(feature, count)| Some(count * asked.get(feature)?));
            shared.sum::<f32>() / (sample.counted.len() as f32).sqrt()
        };
        let seen = sources.filter(|sample| sample.fold != Some(held_out));
        let mut alike: Vec<_> =
            seen.clone().filter_map(|sample| Some((likeness(sample), sample.evidence.as_ref()?))).collect();
        alike.retain(|(likeness, _)| *likeness > 0.0);
        alike.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut evidence: Vec<_> = alike.into_iter().take(3).map(|(_, shown)| shown.clone()).collect();
        let stems = features::topics(&request.normalized).map(|(stem, _)| stem);
        let (told, untold): (HashSet<_>, HashSet<_>) = stems.partition(|stem| {
            seen.clone().any(|sample| sample.counted.binary_search_by_key(stem, |(known, _)| *known).is_ok())
        });
        let weights = self.bodies.get(skill.index()).into_iter().flatten();
        let wanted: Vec<_> = weights.filter(|(stem, _)| untold.contains(stem)).copied().collect();
        let lines = self.body_lines.get(skill.index()).filter(|_| !wanted.is_empty());
        if let Some(line) = lines.and_then(|lines| lines.cite(&wanted)) {
            evidence.insert(usize::from(!told.is_empty()).min(evidence.len()), line);
        }
        evidence
    }

    fn threshold(&self) -> Option<f32> {
        Some(self.settings.threshold)
    }

    fn settings(&self) -> Value {
        let mut settings = recorded(self.kind, &self.settings);
        settings["examples"] = self.samples.iter().filter(|sample| sample.is_example()).count().into();
        settings
    }
}
