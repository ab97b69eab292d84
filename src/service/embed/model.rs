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
        Ok(Self { tokenizer, network, inputs, output, pooling, most_tokens, quantizes_batches })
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
    pub(super) fn run(&self, texts: &[&[i32]], thread: &Arc<ThreadPool>) -> Result<Vec<Vec<f32>>, String> {
        let shape = [texts.len(), texts.first().map_or(0, |tokens| tokens.len())];
        if shape[1] == 0 {
            return Ok(vec![Vec::new(); texts.len()]);
        }
        let inputs = self.inputs.iter().map(|(id, feed)| match feed {
            Feed::Tokens => (*id, NdTensor::from_data(shape, texts.concat()).into()),
            Feed::Constant(value) => (*id, NdTensor::full(shape, *value).into()),
        });
        let options = RunOptions::default().with_thread_pool(Some(Arc::clone(thread)));
        let failed = |error: &dyn ToString| format!("the model failed: {}", excerpt(&error.to_string()));
        let [output] =
            self.network.run_n(inputs.collect(), [self.output], Some(options)).map_err(|e| failed(&e))?;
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
        let pooled = values.chunks(rows * width).map(|text| {
            let text = match self.pooling {
                Some(Pooling::Cls) => &text[..width],
                Some(Pooling::Last) => &text[text.len() - width..],
                Some(Pooling::Mean) | None => text,
            };
            let mut sum = vec![0.0; width];
            for row in text.chunks(width) {
                sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
            }
            normalize(&mut sum);
            sum
        });
        Ok(pooled.collect())
    }
}
