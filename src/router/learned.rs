//! Learns from each skill's own text and from the labelled examples.
//!
//! The examples fall into folds. A request that is one of them goes to a model fitted without its fold, whichever
//! command asks, so nothing is ever scored by a model that saw it.

pub(crate) mod features;
mod fit;
pub(crate) mod model;
mod samples;
pub(crate) mod stored;

use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::build::BuildContext;
use super::kind::{Kind, factory};
use super::refusal::NegationFilter;
use super::{Evidence, Request, Router, RouterFailure, Routing, recorded};
use crate::Error;
use crate::catalog::SkillId;
use crate::progress::{Progress, Silent};
use features::Vector;
use model::{Model, Weights};
use samples::Sample;

pub(super) const KIND: Kind = Kind::learner("learned", |table| {
    factory(table, |site, settings| {
        Ok(NegationFilter::new(site.context.catalog, Learned::new(site, KIND.name, settings, None)?))
    })
});

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Settings {
    /// The confidence from which the best skill fires.
    pub threshold: f32,
    pub folds: u8,
}

impl Default for Settings {
    fn default() -> Self {
        Self { threshold: 0.5, folds: 5 }
    }
}

/// Turns texts into embeddings, under a label for the progress bar. The flag says that a text must stay off the disk.
pub(super) type Embed =
    Box<dyn Fn(&[(&str, bool)], &str, &dyn Progress) -> Result<Vec<Vec<f32>>, String> + Send + Sync>;

pub(super) struct Learned {
    name: String,
    kind: &'static str,
    settings: Settings,
    embedder: Option<Embed>,
    /// The mean embedding of the skills' texts. Less it, unrelated texts score about 0 under any model.
    mean_embedding: Vec<f32>,
    samples: Vec<Sample>,
    /// Each skill's.
    samples_of: Vec<Vec<usize>>,
    fold_of: HashMap<String, u8>,
    /// One without each fold, then the one that saw everything.
    models: Vec<OnceLock<Model>>,
}

impl Learned {
    pub(super) fn new(
        site: BuildContext<'_>,
        kind: &'static str,
        settings: Settings,
        embedder: Option<Embed>,
    ) -> Result<Self, Error> {
        site.check("threshold", settings.threshold, 0.0..=1.0)?;
        site.check("folds", settings.folds, 2..=20)?;
        let catalog = site.context.catalog;
        let (mut samples, mut fold_of) = (samples::of_skills(catalog), HashMap::default());
        let own = samples.len();
        for example in site.context.examples.examples(catalog)? {
            let fold = (example.cluster % u64::from(settings.folds)) as u8;
            fold_of.insert(example.identity.clone(), fold);
            samples.push(samples::of_example(example, fold, catalog));
        }
        let texts: Vec<_> = samples.iter().map(|(text, _)| (text.as_str(), false)).collect();
        let embedded =
            embedder.as_ref().map(|embed| embed(&texts, "embedding examples", site.context.progress));
        let embedded = embedded.unwrap_or_else(|| Ok(vec![Vec::new(); texts.len()]));
        let embedded = embedded.map_err(|problem| site.error(problem, EMBEDDING_REMEDY))?;
        let mean = |dimension| {
            embedded[..own].iter().map(|embedding| embedding[dimension]).sum::<f32>() / own.max(1) as f32
        };
        let mean_embedding: Vec<_> = (0..embedded.first().map_or(0, Vec::len)).map(mean).collect();
        let count = |((text, sample), embedding): ((String, Sample), Vec<f32>)| Sample {
            counted: features::counted(&Request::new(&text).normalized, &less(embedding, &mean_embedding)),
            ..sample
        };
        let samples: Vec<_> = samples.into_par_iter().zip(embedded).map(count).collect();
        let mut samples_of = vec![Vec::new(); catalog.skills.len()];
        for (number, sample) in samples.iter().enumerate() {
            sample.expected.iter().for_each(|skill| samples_of[skill.index()].push(number));
        }
        let (name, models) = (site.name.to_owned(), (0..=settings.folds).map(|_| OnceLock::new()).collect());
        Ok(Self { name, kind, settings, embedder, mean_embedding, samples, samples_of, fold_of, models })
    }

    /// The fold that the request's model must not have seen; one past the last for a new request.
    fn held_out(&self, request: &Request<'_>) -> u8 {
        request
            .identity()
            .and_then(|identity| self.fold_of.get(identity))
            .copied()
            .unwrap_or(self.settings.folds)
    }

    fn fit(&self, held_out: u8, least_batch: usize) -> Model {
        let samples: Vec<_> = self.samples.iter().filter(|sample| sample.fold != Some(held_out)).collect();
        fit::fit(&samples, self.samples_of.len(), least_batch)
    }

    fn model(&self, held_out: u8) -> &Model {
        // On one thread: while it waited for others it could take up a request that needs this very model.
        self.models[usize::from(held_out)].get_or_init(|| self.fit(held_out, usize::MAX))
    }

    fn counted(&self, request: &Request<'_>) -> Result<Vector, RouterFailure> {
        let embed = |embed: &Embed| embed(&[(request.text, request.private)], "", &Silent);
        let embedding = self.embedder.as_ref().map(embed).transpose().map_err(RouterFailure)?;
        Ok(features::counted(
            &request.normalized,
            &less(embedding.unwrap_or_default().concat(), &self.mean_embedding),
        ))
    }
}

fn less(mut embedding: Vec<f32>, usual: &[f32]) -> Vec<f32> {
    embedding.iter_mut().zip(usual).for_each(|(value, usual)| *value -= usual);
    embedding
}

const EMBEDDING_REMEDY: &str = "Check the embedding model, or use --router learned, which needs none.";

impl Router for Learned {
    fn prepare(&self, requests: &[Request<'_>], progress: &dyn Progress) -> Result<(), Error> {
        if let Some(embedder) = &self.embedder {
            let texts: Vec<_> = requests.iter().map(|request| (request.text, request.private)).collect();
            let embedded = embedder(&texts, "embedding requests", progress);
            embedded.map_err(|problem| Error::router(&self.name, problem, EMBEDDING_REMEDY))?;
        }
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
        Ok(model::rank(
            self.model(self.held_out(request)),
            self.counted(request)?,
            depth,
            self.settings.threshold,
        ))
    }

    /// The skill's three texts or examples that share most with the request.
    fn evidence(&self, request: &Request<'_>, skill: SkillId) -> Vec<Evidence> {
        let (held_out, asked) = (self.held_out(request), self.counted(request).unwrap_or_default());
        let model = self.model(held_out);
        let weighted = asked
            .iter()
            .filter_map(|(feature, count)| Some((*feature, count * model.column(*feature)?.0.powi(2))));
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
            seen.filter_map(|sample| Some((likeness(sample), sample.evidence.as_ref()?))).collect();
        alike.retain(|(likeness, _)| *likeness > 0.0);
        alike.sort_by(|a, b| b.0.total_cmp(&a.0));
        alike.into_iter().take(3).map(|(_, shown)| shown.clone()).collect()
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
