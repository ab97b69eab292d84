//! The model that saw every example, in a record file from which a request reads only its own features.
//!
//! Record 0 is a [`Label`]. Each other holds the features that leave one remainder. For each there is the feature in
//! four bytes, its traits in three, and the length of its weights. A weight is the distance from the last one's skill,
//! and a byte. Lengths and distances take seven bits a byte.

use std::borrow::Cow;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::features::{self, Feature};
use super::model::{Scores, Weight, Weights};
use super::samples::Sample;
use super::traits::{Traits, from_byte, to_byte};
use super::{KIND, Learned};
use crate::Error;
use crate::catalog::SkillId;
use crate::router::build::{BuildContext, Context};
use crate::router::examples::Others;
use crate::router::refusal::{NegationFilter, Refusals};
use crate::router::{Request, Router, RouterFailure, Routing};
use crate::service::cache::record_file::{self, RecordFile};
use crate::service::cache::{self, Key};

const FEATURES_PER_RECORD: usize = 16;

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
    usual: f32,
}

impl TrainingSet {
    pub(crate) const KIND: &str = KIND.name;

    /// Of the router `name`, whose `[router.NAME]` table this is.
    pub(crate) fn new(name: &str, mut table: toml::Table, context: Context<'_>) -> Result<Self, Error> {
        let site = BuildContext::outermost(name, context);
        table.remove("kind");
        let learned = Learned::new(site, KIND.name, site.settings(table)?)?;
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
                &bytes_of_vector(&sample.counted),
                &ids(&sample.expected),
                &ids(others),
                &bytes_of([sort, sample.weight.to_bits()]),
            ])
        };
        let samples: Vec<_> = self.learned.samples.par_iter().map(of_sample).collect();
        let bodies: Vec<_> =
            self.learned.bodies.par_iter().map(|body| cache::digest(&[&bytes_of_vector(body)])).collect();
        cache::digest(&[&program.to_le_bytes(), bodies.as_flattened(), samples.as_flattened()])
    }

    /// The model's record file, labelled with this set's digest.
    pub(crate) fn fit(&self, digest: Key) -> Vec<u8> {
        let model = self.learned.fit(self.learned.settings.folds, 8);
        let mut records = vec![Vec::new(); model.features.len() / FEATURES_PER_RECORD + 1];
        let label = Label { digest, skills: model.skills, records: records.len(), usual: model.usual };
        let mut column = Vec::new();
        for (place, (feature, traits)) in model.features.iter().zip(&model.traits).enumerate() {
            let mut last = 0;
            for (skill, weight) in model.weights.of(place) {
                put_number(&mut column, skill - std::mem::replace(&mut last, *skill));
                column.push(to_byte(*weight));
            }
            let record = &mut records[*feature as usize % label.records];
            record.extend(feature.to_le_bytes().iter().chain(traits));
            put_number(record, column.len() as u32);
            record.append(&mut column);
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

fn bytes_of_vector(vector: &[(Feature, f32)]) -> Vec<u8> {
    bytes_of(vector.iter().flat_map(|(feature, weight)| [*feature, weight.to_bits()]))
}

fn put_number(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn take_number(bytes: &mut &[u8]) -> Option<u32> {
    let last = bytes.iter().position(|byte| *byte < 0x80)?;
    let number = bytes.split_off(..=last)?;
    Some(number.iter().rfold(0, |number, byte| number << 7 | u32::from(byte & 0x7f)))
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

    fn usual(&self) -> f32 {
        self.label.usual
    }

    fn column(&self, wanted: Feature) -> Option<(Traits, Cow<'_, [Weight]>)> {
        let record = self.file.record(1 + wanted as usize % self.label.records)?;
        let mut rest = &record[..];
        loop {
            let (feature, traits) = (rest.split_off(..4)?, rest.split_off(..3)?);
            let length = take_number(&mut rest)? as usize;
            let mut column = rest.split_off(..length)?;
            if feature == wanted.to_le_bytes() {
                let mut skill = 0_u32;
                let weights = std::iter::from_fn(|| {
                    skill = skill.checked_add(take_number(&mut column)?)?;
                    Some((skill, from_byte(*column.split_off_first()?)))
                });
                return Some((Traits::from_bytes(traits.try_into().ok()?), weights.collect()));
            }
        }
    }
}

struct Ranking<'a> {
    model: &'a Stored,
    threshold: f32,
}

impl Router for Ranking<'_> {
    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        Ok(Scores::new(self.model, &features::counted(&request.normalized)).routing(depth, self.threshold))
    }

    fn threshold(&self) -> Option<f32> {
        Some(self.threshold)
    }
}
