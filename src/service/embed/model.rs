//! An ONNX sentence encoder and its tokenizer: token vectors, pooled.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use rten::{ModelOptions, NodeId, RunOptions, ThreadPool};
use rten_tensor::prelude::*;
use rten_tensor::{NdTensor, Tensor};
use serde::{Deserialize, Serialize};
use tokenizers::{Tokenizer, TruncationParams};

use super::hub::Files;
use super::normalize;
use crate::file;
use crate::service::excerpt;

pub(crate) const REMEDY: &str = "`model` must be a sentence encoder in ONNX form with its tokenizer.json. \
                                 If a downloaded file is damaged, delete it and run again.";

/// What most sentence encoders are trained on.
pub(super) const USUAL_TOKENS: usize = 256;

/// A text is first cut to this many bytes for each token, so that a huge one is not tokenised whole.
const BYTES_PER_TOKEN: usize = 32;

/// Enough rows to keep a matrix product efficient, and few enough to stay in the processor's cache.
const BATCH_TOKENS: usize = 500;

/// The last layer was trained to blur wording, and this one still tells "get" from "list". It was measured only in a
/// model with [`LAYERS`], so no other model gives one. Layers count from 0.
const INNER_LAYER: usize = 3;
const LAYERS: usize = 6;
/// A text tends to say first what is to be done, and then give details. In the inner layer, the token at this place
/// counts half as much as the first.
const HALVED_AT: f32 = 2.0;

/// A text's vector, and that of the inner layer.
pub(super) type Vectors = (Vec<f32>, Vec<f32>);

/// Which token vectors make a text's vector.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Pooling {
    Mean,
    Cls,
    Last,
}

#[derive(Clone, Copy)]
enum Feed {
    Tokens,
    Constant(i32),
}

pub(super) struct Model {
    tokenizer: Tokenizer,
    network: rten::Model,
    inputs: Vec<(NodeId, Feed)>,
    output: NodeId,
    inner: Option<NodeId>,
    /// Without one, the model's own sentence vector counts, or else the mean.
    pooling: Option<Pooling>,
    most_tokens: usize,
    /// Such a model scales by the whole batch, so a text's vector would depend on its neighbours.
    quantizes_batches: bool,
}

impl Model {
    pub(super) fn load(files: &Files, pooling: Option<Pooling>, most_tokens: usize) -> Result<Self, String> {
        let unusable = |path: &Path, reason: &dyn ToString| {
            format!("cannot load {}: {}", file::display(path), excerpt(&reason.to_string()))
        };
        let bad_tokenizer = |error| unusable(&files.tokenizer, &error);
        let mut tokenizer = Tokenizer::from_file(&files.tokenizer).map_err(bad_tokenizer)?;
        let truncation = TruncationParams { max_length: most_tokens, ..TruncationParams::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(bad_tokenizer)?;

        let bad_weights = |reason: &dyn ToString| unusable(&files.weights, reason);
        let bytes = fs::read(&files.weights).map_err(|error| bad_weights(&error))?;
        let dynamic = regex::bytes::Regex::new("DynamicQuantize").expect("the pattern is valid");
        let quantizes_batches = dynamic.is_match(&bytes);
        let network = ModelOptions::with_all_ops().prepack_weights(true).load(bytes);
        let network = network.map_err(|error| bad_weights(&error))?;
        let feed = |id: &NodeId| match network.node_info(*id).and_then(|node| node.name()).unwrap_or_default()
        {
            "input_ids" => Ok((*id, Feed::Tokens)),
            "attention_mask" => Ok((*id, Feed::Constant(1))),
            "token_type_ids" => Ok((*id, Feed::Constant(0))),
            other => {
                Err(bad_weights(&format!("it needs the input `{other}`, which a text encoder does not")))
            }
        };
        let inputs = network.input_ids().iter().map(feed).collect::<Result<_, _>>()?;
        let pooled = network.find_node("sentence_embedding");
        let by_token = network.output_ids().iter().copied().find(|output| Some(*output) != pooled);
        let output = if pooling.is_some() { by_token.or(pooled) } else { pooled.or(by_token) };
        let output = output.ok_or_else(|| bad_weights(&"it has no output"))?;
        // As PyTorch names a BERT's layers. The last has the output's name instead.
        let layer =
            |number| network.find_node(&format!("/encoder/layer.{number}/output/LayerNorm/Add_1_output_0"));
        let inner = layer(INNER_LAYER).filter(|_| layer(LAYERS - 2).is_some() && layer(LAYERS - 1).is_none());
        let mut model =
            Self { tokenizer, network, inputs, output, inner, pooling, most_tokens, quantizes_batches };
        // rten may have fused the layer's output away.
        model.inner =
            inner.filter(|_| model.run(&[&[0; 3]], &Arc::new(ThreadPool::with_num_threads(1))).is_ok());
        Ok(model)
    }

    pub(super) fn tokens(&self, text: &str) -> Result<Vec<i32>, String> {
        let encoded = self
            .tokenizer
            .encode_fast(&text[..text.floor_char_boundary(self.most_tokens * BYTES_PER_TOKEN)], true);
        let encoded = encoded.map_err(|error| format!("the tokenizer failed: {error}"))?;
        Ok(encoded.get_ids().iter().map(|id| id.cast_signed()).collect())
    }

    /// How many texts of `length` tokens go in one batch. A lone token takes another route through
    /// a matrix product than several do, and would round differently.
    pub(super) fn batch_size(&self, length: usize) -> usize {
        if self.quantizes_batches || length < 2 { 1 } else { BATCH_TOKENS.div_ceil(length) }
    }

    /// Unit vectors for texts that all have the same number of tokens. Without padding, each is
    /// bit for bit what it would be alone.
    pub(super) fn run(&self, texts: &[&[i32]], thread: &Arc<ThreadPool>) -> Result<Vec<Vectors>, String> {
        let shape = [texts.len(), texts.first().map_or(0, |tokens| tokens.len())];
        if shape[1] == 0 {
            return Ok(vec![Vectors::default(); texts.len()]);
        }
        let inputs = self.inputs.iter().map(|(id, feed)| match feed {
            Feed::Tokens => (*id, NdTensor::from_data(shape, texts.concat()).into()),
            Feed::Constant(value) => (*id, NdTensor::full(shape, *value).into()),
        });
        let options = RunOptions::default().with_thread_pool(Some(Arc::clone(thread)));
        let failed = |error: &dyn ToString| format!("the model failed: {}", excerpt(&error.to_string()));
        let outputs: Vec<_> = [self.output].into_iter().chain(self.inner).collect();
        let outputs = self.network.run(inputs.collect(), &outputs, Some(options)).map_err(|e| failed(&e))?;
        let mut vectors = vec![Vectors::default(); texts.len()];
        for (output, is_inner) in outputs.into_iter().zip([false, true]) {
            let output = Tensor::<f32>::try_from(output).map_err(|error| failed(&error))?;
            let (rows, width) = match *output.shape() {
                [_, _] if self.pooling.is_some() => {
                    return Err(failed(&"it pools by itself, so remove `pooling`"));
                }
                [batch, width] if batch == texts.len() && width > 0 => (1, width),
                [batch, rows, width] if [batch, rows] == shape && width > 0 => (rows, width),
                _ => return Err(failed(&"its output is not a vector for each text or token")),
            };
            let values = output.into_data();
            if !values.iter().all(|value| value.is_finite()) {
                return Err(failed(&"its output is not finite"));
            }
            let pooled = match self.pooling {
                // Without the marks at both ends, which would weigh most in a short text.
                _ if is_inner && rows > 2 => 1..rows - 1,
                Some(Pooling::Cls) => 0..1,
                Some(Pooling::Last) => rows - 1..rows,
                Some(Pooling::Mean) | None => 0..rows,
            };
            for (text, (last, inner)) in values.chunks(rows * width).zip(&mut vectors) {
                let sum = if is_inner { inner } else { last };
                sum.resize(width, 0.0);
                for (place, row) in text[pooled.start * width..pooled.end * width].chunks(width).enumerate() {
                    let weight = if is_inner { 1.0 / (1.0 + place as f32 / HALVED_AT) } else { 1.0 };
                    sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
                }
                normalize(sum);
            }
        }
        Ok(vectors)
    }
}
