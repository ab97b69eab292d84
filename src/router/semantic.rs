//! Ranks skills by the cosine between sentence embeddings of the request and of their phrases.
//!
//! The score blends the cosine to the centre of a skill's phrases, which generalises, with the
//! cosine to the nearest one, which rewards a close match. Neither depends on other skills.

mod embedder;
mod hub;
mod model;
mod phrases;
mod store;

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::registry::BuildContext;
use super::{Candidate, Evidence, Request, Router, RouterFailure, Routing, recorded};
use crate::catalog::SkillId;
use crate::progress::{Progress, Silent};
use crate::{Error, text};
use embedder::{Embedder, Embedding, Input};

const DEFAULT_MODEL: &str = "Xenova/all-MiniLM-L6-v2";

/// The nearest phrase's share of the score.
const NEAREST_SHARE: f32 = 0.2;

/// Only the skills with the closest centres have each phrase compared.
const POOL: usize = 64;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// A Hugging Face repository, or a folder.
    model: String,
    /// The repository's branch, tag or commit.
    #[serde(skip_serializing)]
    revision: String,
    /// The score from which the best skill fires.
    threshold: f32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { model: DEFAULT_MODEL.to_owned(), revision: "main".to_owned(), threshold: 0.4 }
    }
}

/// Where a model is on disk.
struct Files {
    weights: PathBuf,
    tokenizer: PathBuf,
}

pub(super) struct Semantic {
    name: String,
    settings: Settings,
    embedder: Embedder,
    skills: Vec<Profile>,
}

/// One skill, embedded.
struct Profile {
    centre: Vec<f32>,
    phrases: Vec<(Arc<[f32]>, Evidence)>,
}

impl Semantic {
    pub(super) fn new(site: BuildContext<'_>, settings: Settings) -> Result<Self, Error> {
        site.check("threshold", settings.threshold, 0.0..=1.0)?;
        // Routers are built side by side. Taking turns, the second finds what the first has cached.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock();
        let files = hub::locate(site, &settings.model, &settings.revision)?;
        let embedder = Embedder::new(files).map_err(|problem| site.error(problem, model::REMEDY))?;
        let phrases: Vec<_> = site.context.catalog.skills.iter().map(phrases::of).collect();
        let inputs: Vec<_> =
            phrases.iter().flatten().map(|phrase| input(&phrase.evidence.text, false)).collect();
        let embeddings = embedder.embed(&inputs, "embedding skills", site.context.progress);
        let mut embeddings = embeddings.map_err(|problem| site.error(problem, model::REMEDY))?.into_iter();
        let profile = |phrases: Vec<phrases::Phrase>| {
            let mut profile = Profile { centre: Vec::new(), phrases: Vec::with_capacity(phrases.len()) };
            for (phrase, Embedding { vector, .. }) in phrases.into_iter().zip(embeddings.by_ref()) {
                profile.centre.resize(vector.len(), 0.0);
                profile
                    .centre
                    .iter_mut()
                    .zip(&*vector)
                    .for_each(|(sum, value)| *sum += phrase.weight * value);
                profile.phrases.push((vector, phrase.evidence));
            }
            normalize(&mut profile.centre);
            profile
        };
        let skills = phrases.into_iter().map(profile).collect();
        Ok(Self { name: site.name.to_owned(), settings, embedder, skills })
    }

    fn embedding(&self, request: &Request<'_>) -> Result<Embedding, RouterFailure> {
        let embedded = self.embedder.embed(&[input(request.text, request.private)], "", &Silent);
        embedded.map_err(RouterFailure)?.pop().ok_or_else(|| RouterFailure("no embedding".to_owned()))
    }
}

/// A placeholder becomes a word that is at home in any sentence and about nothing.
fn input(text: &str, private: bool) -> Input<'_> {
    let mut plain = Cow::Borrowed(text);
    let placeholders: Vec<_> = text::placeholders(text).collect();
    for placeholder in placeholders.into_iter().rev() {
        let start = text::offset_in(text, placeholder);
        plain.to_mut().replace_range(start..start + placeholder.len(), "them");
    }
    Input { text: plain, private }
}

/// Summed in fixed lanes, which compiles to SIMD and rounds alike every time.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    const LANES: usize = 16;
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

fn normalize(vector: &mut [f32]) {
    let length = dot(vector, vector).sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
}

impl Router for Semantic {
    fn prepare(&self, requests: &[Request<'_>], progress: &dyn Progress) -> Result<(), Error> {
        let inputs: Vec<_> = requests.iter().map(|request| input(request.text, request.private)).collect();
        let embedded = self.embedder.embed(&inputs, "embedding requests", progress);
        embedded.map(drop).map_err(|problem| Error::router(&self.name, problem, model::REMEDY))
    }

    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let Embedding { vector, took } = self.embedding(request)?;
        let centres = self.skills.iter().zip(0..);
        let centres =
            centres.map(|(skill, id)| Candidate::new(SkillId(id), dot(&vector, &skill.centre), false));
        let pool = Routing::ranked(centres.collect(), POOL.max(depth)).candidates;
        let candidates = pool.into_iter().filter_map(|Candidate { skill, score: centre, .. }| {
            let cosines = self.skills[skill.index()].phrases.iter().map(|(phrase, _)| dot(&vector, phrase));
            let nearest = cosines.fold(-1.0, f32::max);
            let score = ((1.0 - NEAREST_SHARE) * centre + NEAREST_SHARE * nearest).min(1.0);
            (score > 0.0).then(|| Candidate::new(skill, score, score >= self.settings.threshold))
        });
        Ok(Routing { prepared_in: took, ..Routing::ranked(candidates.collect(), depth) })
    }

    /// The skill's three nearest phrases.
    fn evidence(&self, request: &Request<'_>, skill: SkillId) -> Vec<Evidence> {
        let (Ok(Embedding { vector, .. }), Some(skill)) =
            (self.embedding(request), self.skills.get(skill.index()))
        else {
            return Vec::new();
        };
        let mut phrases: Vec<_> =
            skill.phrases.iter().map(|(phrase, shown)| (dot(&vector, phrase), shown)).collect();
        phrases.sort_by(|a, b| b.0.total_cmp(&a.0));
        phrases
            .into_iter()
            .take(3)
            .filter(|(cosine, _)| *cosine > 0.0)
            .map(|(_, shown)| shown.clone())
            .collect()
    }

    fn threshold(&self) -> Option<f32> {
        Some(self.settings.threshold)
    }

    fn settings(&self) -> Value {
        let mut settings = recorded("semantic", &self.settings);
        settings["model_fingerprint"] = self.embedder.fingerprint.as_str().into();
        settings
    }
}
