//! Ranks skills by the cosine between sentence embeddings of the request and of their phrases.
//!
//! The score blends the cosine to the centre of a skill's phrases, which generalises, with the
//! cosine to the nearest one, which rewards a close match. Whitened vectors of two layers decide the order. The best
//! skill keeps its plain score, so that a threshold means the same in every library.

use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::build::{BuildContext, Context};
use super::kind::{Kind, factory};
use super::profile::{Profile, Whitening};
use super::refusal::NegationFilter;
use super::{Candidate, Evidence, Request, Router, RouterFailure, Routing, phrases, recorded};
use crate::catalog::SkillId;
use crate::progress::{Progress, Silent};
use crate::service::embed::{
    self, DEFAULT_MODEL, Embedder, Embedding, Input, Pooling, REMEDY, dot, normalize,
};
use crate::{Error, text};

pub(super) const KIND: Kind = Kind::proxy("semantic", |table| {
    factory(table, |site, settings| {
        Ok(NegationFilter::new(site.context.catalog, Semantic::new(site, settings)?))
    })
});

/// The nearest phrase's share of the score.
const NEAREST_SHARE: f32 = 0.2;

/// What the inner layer's cosine counts beside the last one's. It tells apart siblings that differ in a verb.
const INNER_WEIGHT: f32 = 0.2;

/// Only the skills with the closest centres have each phrase compared.
const POOL: usize = 64;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// A Hugging Face repository, or a folder.
    model: String,
    /// The repository's branch, tag or commit.
    #[serde(skip_serializing)]
    revision: Option<String>,
    /// The score from which the best skill fires.
    threshold: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pooling: Option<Pooling>,
    /// The rest of a text is cut off.
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<usize>,
    /// What the model was trained to find before a query, and before a document.
    #[serde(skip_serializing_if = "String::is_empty")]
    request_prefix: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    skill_prefix: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: DEFAULT_MODEL.to_owned(),
            revision: None,
            threshold: 0.4,
            pooling: None,
            max_tokens: None,
            request_prefix: String::new(),
            skill_prefix: String::new(),
        }
    }
}

struct Semantic {
    name: String,
    settings: Settings,
    embedder: Embedder,
    /// For the model's last layer and for its inner one.
    whitenings: [Whitening; 2],
    plain: Vec<Profile>,
    whitened: Vec<Profile>,
    /// How to cite each text of each skill.
    phrases: Vec<Vec<phrases::Phrase>>,
}

/// Routers are built side by side. Taking turns, the second finds what the first has cached.
/// Its holder must not wait for rayon, which could hand it another router to build.
pub(super) static TURN: Mutex<()> = Mutex::new(());

pub(super) fn embedder(
    site: BuildContext<'_>,
    model: &str,
    revision: Option<&str>,
    pooling: Option<Pooling>,
    max_tokens: Option<usize>,
) -> Result<Embedder, Error> {
    let files = embed::locate(site.name, model, revision, site.context.config_folder, site.context.progress);
    let files = files.map_err(|error| site.failed(error))?;
    Embedder::new(files, pooling, max_tokens).map_err(|problem| site.error(problem, REMEDY))
}

impl Semantic {
    fn new(site: BuildContext<'_>, settings: Settings) -> Result<Self, Error> {
        site.check("threshold", settings.threshold, 0.0..=1.0)?;
        settings.max_tokens.map_or(Ok(()), |most| site.check("max_tokens", most, 4..=32_768))?;
        let Context { catalog, progress, .. } = site.context;
        let mut referrals = catalog.referrals();
        let phrases =
            catalog.skills().map(|(id, skill)| phrases::of(skill, referrals.remove(&id).unwrap_or_default()));
        let phrases: Vec<_> = phrases.collect();
        let turn = TURN.lock();
        let embedder = embedder(
            site,
            &settings.model,
            settings.revision.as_deref(),
            settings.pooling,
            settings.max_tokens,
        )?;
        let inputs: Vec<_> = phrases
            .iter()
            .flatten()
            .map(|phrase| input(&settings.skill_prefix, &phrase.evidence.text, false))
            .collect();
        let embeddings = embedder.embed(&inputs, "embedding skills", progress);
        let mut embeddings = embeddings.map_err(|problem| site.error(problem, REMEDY))?.into_iter();
        drop(turn);
        let profiles = |phrases: &Vec<phrases::Phrase>| {
            let texts = phrases.iter().map(|phrase| phrase.weight).zip(embeddings.by_ref());
            let (last, inner) =
                texts.map(|(weight, text)| ((text.vector, weight), (text.inner, weight))).unzip();
            (Profile::new(last), Profile::new(inner))
        };
        let (plain, inner): (Vec<_>, Vec<_>) = phrases.iter().map(profiles).unzip();
        let whitenings = rayon::join(|| Whitening::new(&plain), || Whitening::centred(&inner)).into();
        let whitened = plain.par_iter().zip(inner).map(|(last, inner)| {
            let texts = last.texts.iter().zip(inner.texts);
            let texts =
                texts.map(|((last, weight), (inner, _))| (joined(&whitenings, last, &inner), *weight));
            Profile::new(texts.collect())
        });
        let whitened = whitened.collect();
        Ok(Self { name: site.name.to_owned(), settings, embedder, whitenings, plain, whitened, phrases })
    }

    fn input(&self, request: &Request<'_>) -> Input {
        input(&self.settings.request_prefix, request.text, request.private)
    }

    fn embedding(&self, request: &Request<'_>) -> Result<Embedding, RouterFailure> {
        let embedded = self.embedder.embed(&[self.input(request)], "", &Silent);
        embedded.map_err(RouterFailure)?.pop().ok_or_else(|| RouterFailure("no embedding".to_owned()))
    }
}

/// A text's two vectors, whitened and end to end.
fn joined([of_last, of_inner]: &[Whitening; 2], last: &[f32], inner: &[f32]) -> Arc<[f32]> {
    let mut vector = of_last.vector(last).to_vec();
    vector.extend(of_inner.vector(inner).iter().map(|value| INNER_WEIGHT.sqrt() * value));
    normalize(&mut vector);
    vector.into()
}

fn score(request: &[f32], skill: &Profile) -> f32 {
    let nearest = skill.texts.iter().map(|(phrase, _)| dot(request, phrase)).fold(-1.0, f32::max);
    ((1.0 - NEAREST_SHARE) * dot(request, &skill.centre) + NEAREST_SHARE * nearest).min(1.0)
}

/// A placeholder becomes a word that is at home in any sentence and about nothing.
pub(super) fn input(prefix: &str, text: &str, private: bool) -> Input {
    let mut plain = format!("{prefix}{text}");
    let placeholders: Vec<_> = text::placeholders(text).collect();
    for placeholder in placeholders.into_iter().rev() {
        let start = prefix.len() + text::offset_in(text, placeholder);
        plain.replace_range(start..start + placeholder.len(), "them");
    }
    Input { text: plain, private }
}

impl Router for Semantic {
    fn prepare(&self, requests: &[Request<'_>], progress: &dyn Progress) -> Result<(), Error> {
        let inputs: Vec<_> = requests.iter().map(|request| self.input(request)).collect();
        let embedded = self.embedder.embed(&inputs, "embedding requests", progress);
        embedded.map(drop).map_err(|problem| Error::router(&self.name, problem, REMEDY))
    }

    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        let Embedding { vector, inner, took } = self.embedding(request)?;
        let whitened = joined(&self.whitenings, &vector, &inner);
        let centres = self.whitened.iter().zip(0..);
        let centres =
            centres.map(|(skill, id)| Candidate::new(SkillId(id), dot(&whitened, &skill.centre), false));
        let mut pool = Routing::ranked(centres.collect(), POOL.max(depth)).candidates;
        pool.iter_mut().for_each(|each| each.score = score(&whitened, &self.whitened[each.skill.index()]));
        pool.retain(|each| each.score > 0.0);
        let mut routing = Routing { prepared_in: took, ..Routing::ranked(pool, depth) };
        if let Some(&best) = routing.candidates.first() {
            let plain = score(&vector, &self.plain[best.skill.index()]).max(f32::EPSILON);
            for each in &mut routing.candidates {
                each.score = each.score / best.score * plain;
                each.clears = each.score >= self.settings.threshold;
            }
        }
        Ok(routing)
    }

    /// The skill's three nearest phrases.
    fn evidence(&self, request: &Request<'_>, skill: SkillId) -> Vec<Evidence> {
        let (Ok(Embedding { vector, .. }), Some(profile)) =
            (self.embedding(request), self.plain.get(skill.index()))
        else {
            return Vec::new();
        };
        let phrases = profile.texts.iter().zip(&self.phrases[skill.index()]);
        let mut phrases: Vec<_> =
            phrases.map(|((text, _), phrase)| (dot(&vector, text), &phrase.evidence)).collect();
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
        let mut settings = recorded(KIND.name, &self.settings);
        settings["model_fingerprint"] = self.embedder.fingerprint.as_str().into();
        settings
    }
}
