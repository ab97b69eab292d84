//! The model that saw every example, in a record file from which a request reads only its own features.
//!
//! Record 0 is a [`Label`]. Each other holds the features that leave one remainder: for each, the
//! feature, its rarity, its number of weights, and then those. All are four bytes, little-endian.

use std::borrow::Cow;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::features::{self, Feature};
use super::model::{self, Weight, Weights};
use super::samples::Sample;
use super::{KIND, Learned};
use crate::Error;
use crate::catalog::SkillId;
use crate::router::build::{BuildContext, Context};
use crate::router::examples::Others;
use crate::router::refusal::{NegationFilter, Refusals};
use crate::router::{Request, Router, RouterFailure, Routing};
use crate::service::cache::record_file::{self, RecordFile};
use crate::service::cache::{self, Key};

const FEATURES_PER_RECORD: usize = 4;

/// All that a model would be fitted to.
pub(crate) struct TrainingSet {
    learned: Learned,
    refusals: Refusals,
}

/// What routing needs besides the model.
#[derive(Serialize, Deserialize)]
pub(crate) struct RouterParams {
    threshold: f32,
    refusals: Refusals,
}

#[derive(Serialize, Deserialize)]
struct Label {
    digest: Key,
    skills: usize,
    records: usize,
}

impl TrainingSet {
    pub(crate) const KIND: &str = KIND.name;

    /// Of the router `name`, whose `[router.NAME]` table this is.
    pub(crate) fn new(name: &str, mut table: toml::Table, context: Context<'_>) -> Result<Self, Error> {
        let site = BuildContext::outermost(name, context);
        table.remove("kind");
        let learned = Learned::new(site, KIND.name, site.settings(table)?, None)?;
        Ok(Self { learned, refusals: Refusals::new(context.catalog) })
    }

    /// Equal for two sets from which `program` fits the same model.
    pub(crate) fn digest(&self, program: u64) -> Key {
        let of_sample = |sample: &Sample| {
            let (is_forbidding, others) = match &sample.others {
                Others::WrongExcept(skills) => (false, skills),
                Others::Forbidden(skills) => (true, skills),
            };
            let sort = u32::from(is_forbidding) << 1 | u32::from(sample.is_example());
            let ids = |skills: &[SkillId]| bytes_of(skills.iter().map(|skill| skill.0));
            cache::digest(&[
                &bytes_of(sample.counted.iter().flat_map(|(feature, count)| [*feature, count.to_bits()])),
                &ids(&sample.expected),
                &ids(others),
                &bytes_of([sort, sample.weight.to_bits()]),
            ])
        };
        let samples: Vec<_> = self.learned.samples.par_iter().map(of_sample).collect();
        let skills = self.learned.samples_of.len();
        cache::digest(&[&program.to_le_bytes(), &skills.to_le_bytes(), samples.as_flattened()])
    }

    /// The model's record file, labelled with this set's digest.
    pub(crate) fn fit(&self, digest: Key) -> Vec<u8> {
        let model = self.learned.fit(self.learned.settings.folds, 8);
        let mut records = vec![Vec::new(); model.features.len() / FEATURES_PER_RECORD + 1];
        let label = Label { digest, skills: model.skills, records: records.len() };
        for (place, (feature, rarity)) in model.features.iter().zip(&model.rarities).enumerate() {
            let weights = model.weights.of(place);
            let words = weights.iter().flat_map(|(skill, weight)| [*skill, weight.to_bits()]);
            let words = [*feature, rarity.to_bits(), weights.len() as u32].into_iter().chain(words);
            records[*feature as usize % label.records].extend(bytes_of(words));
        }
        drop(model);
        records.insert(0, serde_json::to_vec(&label).expect("a label serialises"));
        record_file::pack(records)
    }

    pub(crate) fn into_params(self) -> RouterParams {
        RouterParams { threshold: self.learned.settings.threshold, refusals: self.refusals }
    }
}

fn bytes_of(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// A model in its record file. Damage shows only as it is read, so ask [`is_damaged`](Self::is_damaged) after routing.
pub(crate) struct Stored {
    file: RecordFile,
    label: Label,
}

impl Stored {
    /// `None` unless `file` holds the model of the training set with this digest.
    pub(crate) fn on(file: RecordFile, digest: &Key) -> Option<Self> {
        let label = file.json(0).filter(|label: &Label| label.digest == *digest && label.records > 0)?;
        Some(Self { file, label })
    }

    pub(crate) fn router(&self, params: &RouterParams) -> impl Router + use<'_> {
        NegationFilter::with(params.refusals.clone(), Ranking { model: self, threshold: params.threshold })
    }

    pub(crate) fn is_damaged(&self) -> bool {
        self.file.is_damaged()
    }
}

impl Weights for Stored {
    fn skills(&self) -> usize {
        self.label.skills
    }

    fn column(&self, wanted: Feature) -> Option<(f32, Cow<'_, [Weight]>)> {
        let record = self.file.record(1 + wanted as usize % self.label.records)?;
        let mut words: &[[u8; 4]] = record.as_chunks().0;
        loop {
            let ([feature, rarity, count], rest) = words.split_first_chunk()?;
            let (weights, rest) = rest.split_at_checked(2 * u32::from_le_bytes(*count) as usize)?;
            if u32::from_le_bytes(*feature) == wanted {
                let weight =
                    |[skill, weight]: &[_; 2]| (u32::from_le_bytes(*skill), f32::from_le_bytes(*weight));
                return Some((
                    f32::from_le_bytes(*rarity),
                    weights.as_chunks().0.iter().map(weight).collect(),
                ));
            }
            words = rest;
        }
    }
}

struct Ranking<'a> {
    model: &'a Stored,
    threshold: f32,
}

impl Router for Ranking<'_> {
    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        Ok(model::rank(self.model, features::counted(&request.normalized, &[]), depth, self.threshold))
    }

    fn threshold(&self) -> Option<f32> {
        Some(self.threshold)
    }
}
