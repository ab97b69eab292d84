//! The requests and skills that a member's embedding model cannot read.

use std::sync::Arc;

use super::Trust;
use crate::catalog::{Catalog, SkillId};
use crate::router::{Request, Router};
use crate::service::embed::{Legibility, Reader};

/// The share of a text that the model must know for its vector to mean something.
const LEGIBLE: f32 = 0.6;

/// Below this share, a skill has enough foreign text to attract any foreign request.
const CLEAN: f32 = 0.85;

/// A short text counts as if it went on for this many bytes in the library's manner, so that one term of
/// art does not make it foreign.
const BENEFIT_OF_DOUBT: f32 = 24.0;

pub(super) struct BlindSpots {
    reader: Arc<Reader>,
    /// The share that it reads of all skills' text, and of each one's.
    library: f32,
    skills: Vec<f32>,
}

impl BlindSpots {
    /// `None` for a router without an embedding model.
    pub(super) fn of(router: &dyn Router, catalog: &Catalog) -> Option<Self> {
        let reader = Reader::of(router.settings()["model_fingerprint"].as_str()?)?;
        let texts = catalog.skills.iter().map(|skill| {
            let passages: Vec<_> = skill.passages().into_iter().map(|passage| passage.text).collect();
            reader.legibility(&passages.join("\n"))
        });
        let texts: Vec<_> = texts.collect();
        let (read, all) = texts.iter().fold((0, 0), |(read, all), text| (read + text.read, all + text.all));
        let library = if all == 0 { 1.0 } else { read as f32 / all as f32 };
        let skills = texts.into_iter().map(|text| share(text, library)).collect();
        Some(Self { reader, library, skills })
    }

    pub(super) fn on(&self, request: &Request<'_>) -> impl Fn(SkillId) -> Trust + use<'_> {
        let is_read = share(self.reader.legibility(request.text), self.library) >= LEGIBLE;
        move |skill| match (is_read, self.skills[skill.index()]) {
            (true, LEGIBLE..) => Trust::Full,
            (true, _) | (false, CLEAN..) => Trust::Partial,
            (false, _) => Trust::Nil,
        }
    }
}

fn share(text: Legibility, usual: f32) -> f32 {
    (text.read as f32 + BENEFIT_OF_DOUBT * usual) / (text.all as f32 + BENEFIT_OF_DOUBT)
}
