//! Embeds texts: from memory, else from the cache on disk, else with the model, loaded only then.

mod cholesky;
mod hub;
mod legibility;
mod model;
mod store;

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};
use std::time::Instant;

use foldhash::{HashMap, HashSet};
use rten::ThreadPool;

pub(crate) use cholesky::Cholesky;
pub(crate) use hub::{DEFAULT_MODEL, locate};
pub(crate) use legibility::{Legibility, Reader};
pub(crate) use model::{Pooling, REMEDY};
pub(crate) use store::Embedding;

use super::pool::for_each_parallel;
use crate::progress::Progress;
use hub::Files;
use model::{Model, USUAL_TOKENS};
use store::{Key, Store};

pub(crate) struct Input {
    pub text: String,
    /// A vector gives away much of its text, so this one stays off the disk.
    pub private: bool,
}

pub(crate) struct Embedder {
    /// Of the content of the model's files.
    pub fingerprint: String,
    files: Files,
    pooling: Option<Pooling>,
    most_tokens: usize,
    model: OnceLock<Result<Model, String>>,
    store: Store,
    known: RwLock<HashMap<Key, Embedding>>,
}

/// A text that the model has yet to see.
struct Pending {
    key: Key,
    tokens: Vec<i32>,
    private: bool,
}

impl Embedder {
    pub(crate) fn new(
        files: Files,
        pooling: Option<Pooling>,
        most_tokens: Option<usize>,
    ) -> Result<Self, String> {
        let (model, most_tokens) = (OnceLock::new(), most_tokens.unwrap_or(USUAL_TOKENS));
        let fingerprint =
            store::fingerprint(&files, || _ = model.set(Model::load(&files, pooling, most_tokens)))?;
        legibility::register(&fingerprint, &files.tokenizer);
        let store = Store::new(&match (pooling, most_tokens) {
            (None, USUAL_TOKENS) => fingerprint.clone(),
            (None, _) => format!("{fingerprint}-{most_tokens}"),
            (Some(pooling), _) => format!("{fingerprint}-{most_tokens}-{pooling}"),
        });
        Ok(Self { fingerprint, files, pooling, most_tokens, model, store, known: RwLock::default() })
    }

    /// One embedding for each input, in order.
    pub(crate) fn embed(
        &self,
        inputs: &[Input],
        label: &str,
        progress: &dyn Progress,
    ) -> Result<Vec<Embedding>, String> {
        let keys: Vec<_> = inputs.iter().map(|input| store::hash(input.text.as_bytes())).collect();
        let known = || self.known.read().unwrap_or_else(PoisonError::into_inner);
        let mut missing: HashSet<Key> = {
            let known = known();
            keys.iter().filter(|key| !known.contains_key(*key)).copied().collect()
        };
        if !missing.is_empty() {
            self.remember(self.store.take(&mut missing));
        }
        let unseen: Vec<_> = keys.iter().zip(inputs).filter(|(key, _)| missing.remove(*key)).collect();
        if !unseen.is_empty() {
            progress.start(label, unseen.len() as u64);
            let model = self.model()?;
            let pending = unseen.into_iter().map(|(key, input)| {
                Ok(Pending { key: *key, tokens: model.tokens(&input.text)?, private: input.private })
            });
            self.compute(model, pending.collect::<Result<_, String>>()?, progress)?;
        }
        let known = known();
        Ok(keys.iter().filter_map(|key| known.get(key).cloned()).collect())
    }

    fn model(&self) -> Result<&Model, String> {
        let model = || self.model.get_or_init(|| Model::load(&self.files, self.pooling, self.most_tokens));
        // On a thread of its own, because loading waits for rten's pool: see `for_each_parallel`.
        for_each_parallel(&[()], 1, || |_: &()| _ = model());
        model().as_ref().map_err(String::clone)
    }

    fn remember(&self, embeddings: Vec<(Key, Embedding)>) {
        self.known.write().unwrap_or_else(PoisonError::into_inner).extend(embeddings);
    }

    /// Each batch runs on one thread, which beats splitting every operator among them.
    fn compute(
        &self,
        model: &Model,
        mut pending: Vec<Pending>,
        progress: &dyn Progress,
    ) -> Result<(), String> {
        // The longest first, so that the threads finish together.
        pending.sort_by_key(|text| Reverse(text.tokens.len()));
        let lengths = pending.chunk_by(|a, b| a.tokens.len() == b.tokens.len());
        let batches: Vec<_> =
            lengths.flat_map(|texts| texts.chunks(model.batch_size(texts[0].tokens.len()))).collect();
        let failure = OnceLock::new();
        for_each_parallel(&batches, rayon::current_num_threads(), || {
            let (thread, failure) = (Arc::new(ThreadPool::with_num_threads(1)), &failure);
            move |batch: &&[Pending]| {
                if failure.get().is_some() {
                    return;
                }
                match embed_batch(model, batch, &thread) {
                    Ok(embeddings) => {
                        let public = embeddings.iter().zip(*batch).filter(|(_, text)| !text.private);
                        self.store.add(public.map(|(embedding, _)| embedding), progress);
                        self.remember(embeddings);
                    }
                    Err(problem) => _ = failure.set(problem),
                }
                progress.advance(batch.len() as u64);
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }
}

fn embed_batch(
    model: &Model,
    batch: &[Pending],
    thread: &Arc<ThreadPool>,
) -> Result<Vec<(Key, Embedding)>, String> {
    let started = Instant::now();
    let vectors = model.run(&batch.iter().map(|text| &text.tokens[..]).collect::<Vec<_>>(), thread)?;
    let took = started.elapsed() / batch.len() as u32;
    Ok(batch
        .iter()
        .zip(vectors)
        .map(|(text, (vector, inner))| {
            (text.key, Embedding { vector: vector.into(), inner: inner.into(), took })
        })
        .collect())
}

/// Summed in fixed lanes, which compiles to SIMD and rounds alike every time.
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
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

pub(crate) fn normalize(vector: &mut [f32]) {
    let length = dot(vector, vector).sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
}
