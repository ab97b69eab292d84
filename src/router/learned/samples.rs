//! What the router learns from: each skill's own text, piece by piece, and the examples.

use rayon::prelude::*;

use super::features::{self, Vector};
use crate::catalog::{Catalog, Field, SkillId};
use crate::router::examples::{Example, Others};
use crate::router::{Evidence, Request, phrases};

pub(in crate::router) struct Sample {
    #[cfg_attr(not(feature = "semantic"), expect(dead_code))]
    pub text: String,
    pub counted: Vector,
    pub expected: Vec<SkillId>,
    pub others: Others,
    /// How much a mistake on it matters.
    pub weight: f32,
    /// An example's. A skill's own text is in none.
    pub fold: Option<u8>,
    /// How to cite it.
    pub evidence: Option<Evidence>,
}

impl Sample {
    pub(super) fn is_example(&self) -> bool {
        self.fold.is_some()
    }
}

pub(super) fn of_skills(catalog: &Catalog) -> Vec<Sample> {
    let referrals = catalog.referrals();
    let skills: Vec<_> = catalog.skills().filter(|(_, skill)| skill.is_reachable()).collect();
    let samples = skills.into_par_iter().flat_map_iter(|(id, skill)| {
        let sample = move |text: String, weight: f32, evidence| {
            let (expected, others) = (vec![id], Others::WrongExcept(Vec::new()));
            Sample { counted: counted(&text), text, expected, others, weight, fold: None, evidence }
        };
        let prose = skill.passages().into_iter().filter(|passage| passage.field != Field::Trigger);
        let whole = prose.map(|passage| passage.text).collect::<Vec<_>>().join(". ");
        let pieces = phrases::of(skill, referrals.get(&id).cloned().unwrap_or_default()).into_iter();
        let pieces = pieces.map(move |piece| {
            sample(piece.evidence.text.clone(), piece.weight.min(1.0), Some(piece.evidence))
        });
        [sample(whole, 1.0, None)].into_iter().chain(pieces)
    });
    samples.collect()
}

pub(super) fn of_example(example: Example, fold: u8, catalog: &Catalog) -> Sample {
    let Example { text, mut expected, others, source, .. } = example;
    expected.retain(|skill| catalog.skill(*skill).is_reachable());
    // Each of several skills explains only a part of the request.
    let weight = 1.0 / expected.len().max(1) as f32;
    // Not its words, which a report would have to mask.
    let evidence = Some(Evidence { text: "a request like it".to_owned(), field: Field::Example, source });
    Sample { counted: counted(&text), text, expected, others, weight, fold: Some(fold), evidence }
}

fn counted(text: &str) -> Vector {
    features::counted(&Request::new(text).normalized)
}
