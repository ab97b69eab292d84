//! `learned`, joined with what the embeddings of the same texts say.
//!
//! With few examples, the skills' centres and `bm25` know most. With many, the words and the neighbours do.

mod head;

use std::sync::OnceLock;

use serde::Deserialize;
use serde_json::Value;

use super::build::{BuildContext, Context};
use super::hybrid::blind_spots::BlindSpots;
use super::kind::{Kind, factory};
use super::learned::model::Scores;
use super::learned::{self, Learned};
use super::refusal::NegationFilter;
use super::{Evidence, Request, Router, RouterFailure, Routing, bm25, semantic};
use crate::Error;
use crate::catalog::SkillId;
use crate::progress::{Progress, Silent};
use crate::service::embed::{DEFAULT_MODEL, Embedder, Embedding};
use head::{Head, Text};

pub(super) const KIND: Kind = Kind::learner("learned-semantic", |table| {
    factory(table, |site, settings| {
        Ok(NegationFilter::new(site.context.catalog, LearnedSemantic::new(site, settings)?))
    })
});

const REMEDY: &str = "Check the embedding model, or use --router learned, which needs none.";

/// One for the words, the centre, the neighbours' vote, `bm25`, and the inner layer's centre and vote.
type Parts = [f32; 6];

/// What they count for with no examples, and with very many. The inner layer goes by wording, so it gains from examples.
const UNTAUGHT: Parts = [0.6, 1.0, 0.4, 0.6, 0.2, 0.2];
const TAUGHT: Parts = [1.0, 0.3, 1.0, 0.0, 0.6, 0.8];
/// With this many examples a skill, the shares are halfway between the two.
const HALF_TAUGHT: f32 = 10.0;

/// Few everyday prompts come this near to any skill's centre.
const CENTRE_BAR: f32 = 0.4;

/// How many skills `bm25` scores.
const POOL: usize = 40;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    threshold: f32,
    folds: u8,
    bodies: bool,
    /// As for `semantic`.
    model: String,
    revision: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        let learned::Settings { threshold, folds, bodies } = learned::Settings::default();
        Self { threshold, folds, bodies, model: DEFAULT_MODEL.to_owned(), revision: None }
    }
}

struct LearnedSemantic {
    name: String,
    threshold: f32,
    words: Learned,
    bm25: Box<dyn Router>,
    embedder: Embedder,
    blind_spots: Option<BlindSpots>,
    /// Each skill's, by the model's last layer and by its inner one.
    texts: [Vec<Vec<Text>>; 2],
    /// Those without each fold, then those that saw everything, with their shares.
    heads: Vec<OnceLock<([Head; 2], Parts)>>,
}

impl LearnedSemantic {
    fn new(site: BuildContext<'_>, settings: Settings) -> Result<Self, Error> {
        let Settings { threshold, folds, bodies, model, revision } = settings;
        let Context { catalog, progress, .. } = site.context;
        let words = Learned::new(site, KIND.name, learned::Settings { threshold, folds, bodies })?;
        let bm25 = site.member(bm25::KIND.name)?;
        let samples: Vec<_> = words.samples.iter().filter(|sample| !sample.expected.is_empty()).collect();
        let inputs: Vec<_> = samples.iter().map(|sample| semantic::input("", &sample.text, false)).collect();
        let _turn = semantic::TURN.lock();
        let embedder = semantic::embedder(site, &model, revision.as_deref(), None, None)?;
        let embedded = embedder.embed(&inputs, "embedding examples", progress);
        let embedded = embedded.map_err(|problem| site.error(problem, REMEDY))?;
        let mut texts = [(); 2].map(|()| vec![Vec::new(); catalog.skills.len()]);
        for (sample, Embedding { vector, inner, .. }) in samples.into_iter().zip(embedded) {
            for (texts, vector) in texts.iter_mut().zip([vector, inner]) {
                let text = Text { vector, weight: sample.weight, fold: sample.fold };
                sample.expected.iter().for_each(|skill| texts[skill.index()].push(text.clone()));
            }
        }
        let blind_spots = BlindSpots::of(&embedder.fingerprint, catalog);
        let (name, heads) = (site.name.to_owned(), (0..=folds).map(|_| OnceLock::new()).collect());
        Ok(Self { name, threshold, words, bm25, embedder, blind_spots, texts, heads })
    }

    fn fit(&self, held_out: u8, least_batch: usize) -> ([Head; 2], Parts) {
        let [skills, _] = &self.texts;
        let is_taught = |text: &&Text| text.fold.is_some_and(|fold| fold != held_out);
        let examples = skills.iter().flatten().filter(is_taught).count() as f32;
        let taught = examples / (examples + HALF_TAUGHT * skills.len().max(1) as f32);
        let shares = std::array::from_fn(|part| (1.0 - taught) * UNTAUGHT[part] + taught * TAUGHT[part]);
        (self.texts.each_ref().map(|skills| Head::new(skills, held_out, least_batch)), shares)
    }

    fn reads(&self, request: &Request<'_>) -> bool {
        self.blind_spots.as_ref().is_none_or(|spots| spots.reads(request))
    }
}

impl Router for LearnedSemantic {
    fn prepare(&self, requests: &[Request<'_>], progress: &dyn Progress) -> Result<(), Error> {
        let read: Vec<_> = requests.iter().filter(|request| self.reads(request)).collect();
        let inputs: Vec<_> =
            read.iter().map(|request| semantic::input("", request.text, request.private)).collect();
        let embedded = self.embedder.embed(&inputs, "embedding requests", progress);
        embedded.map_err(|problem| Error::router(&self.name, problem, REMEDY))?;
        for fold in read.into_iter().map(|request| self.words.held_out(request)) {
            let head = &self.heads[usize::from(fold)];
            if head.get().is_none() {
                _ = head.set(self.fit(fold, 8));
            }
        }
        self.words.prepare(requests, progress)
    }

    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        if !self.reads(request) {
            return self.words.route(request, depth);
        }
        let embedded =
            self.embedder.embed(&[semantic::input("", request.text, request.private)], "", &Silent);
        let embedding = embedded.map_err(RouterFailure)?.pop();
        let Embedding { vector, inner, took } =
            embedding.ok_or_else(|| RouterFailure("no embedding".to_owned()))?;
        let held_out = self.words.held_out(request);
        // On one thread: while it waited for others it could take up a request that needs this very head.
        let (heads, shares) =
            self.heads[usize::from(held_out)].get_or_init(|| self.fit(held_out, usize::MAX));
        let words = self.words.scores(request);
        let parts = words.sums.iter().zip(heads[0].likenesses(&vector)).zip(heads[1].likenesses(&inner));
        let mut parts: Vec<_> = parts
            .map(|((sum, last), inner)| [*sum, last.centre, last.vote, 0.0, inner.centre, inner.vote])
            .collect();
        for each in self.bm25.route(request, POOL)?.candidates {
            parts[each.skill.index()][3] = each.score.powi(2);
        }
        let sum = |parts: &Parts| parts.iter().zip(shares).map(|(part, share)| part * share).sum::<f32>();
        let sums: Vec<_> = parts.iter().map(sum).collect();
        // The best skill fires if either its words or its centre reach their bar.
        let best = parts.iter().max_by(|a, b| sum(a).total_cmp(&sum(b))).copied().unwrap_or_default();
        let [by_words, centre, ..] = best.map(|part| part.max(0.0));
        let by_words = words.fit * by_words / words.sums.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        let fit = by_words.max(words.bar * centre / CENTRE_BAR).max(f32::EPSILON);
        let routing = Scores { sums, fit, ..words }.routing(depth, self.threshold);
        Ok(Routing { prepared_in: took, ..routing })
    }

    fn evidence(&self, request: &Request<'_>, skill: SkillId) -> Vec<Evidence> {
        self.words.evidence(request, skill)
    }

    fn threshold(&self) -> Option<f32> {
        Some(self.threshold)
    }

    fn settings(&self) -> Value {
        self.words.settings()
    }
}
