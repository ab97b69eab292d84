//! The requests and skills that an embedding model cannot read.

use std::sync::Arc;

use super::Trust;
use crate::catalog::{Catalog, SkillId};
use crate::router::Request;
use crate::service::embed::{Legibility, Reader};

/// The share of a text that the model must know for its vector to mean something.
const LEGIBLE: f32 = 0.6;

/// Below this share, a skill has enough foreign text to attract any foreign request.
const CLEAN: f32 = 0.85;

/// A short text counts as if it went on for this many bytes in the library's manner, so that one term of
/// art does not make it foreign. Such terms are in ASCII, so a text in another script gets none of this.
const BENEFIT_OF_DOUBT: f32 = 24.0;

pub(in crate::router) struct BlindSpots {
    reader: Arc<Reader>,
    /// The share that it reads of all skills' text, and of each one's.
    library: f32,
    skills: Vec<f32>,
}

impl BlindSpots {
    /// `None` for a model that no router has opened.
    pub(in crate::router) fn of(fingerprint: &str, catalog: &Catalog) -> Option<Self> {
        let reader = Reader::of(fingerprint)?;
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

    pub(in crate::router) fn reads(&self, request: &Request<'_>) -> bool {
        share(self.reader.legibility(request.text), self.library) >= LEGIBLE
    }

    pub(super) fn on(&self, request: &Request<'_>) -> impl Fn(SkillId) -> Trust + use<'_> {
        let text = self.reader.legibility(request.text);
        let is_read = share(text, self.library) >= LEGIBLE;
        // A language in the same alphabet shares pieces of words with the model's own. Another script shares nothing.
        let is_akin = ascii_share(text) >= LEGIBLE;
        move |skill| match (is_read, self.skills[skill.index()]) {
            (true, LEGIBLE..) => Trust::Full,
            (true, _) => Trust::Partial,
            (false, CLEAN..) if is_akin => Trust::Partial,
            (false, _) => Trust::Nil,
        }
    }
}

fn share(text: Legibility, usual: f32) -> f32 {
    let doubt = BENEFIT_OF_DOUBT * ascii_share(text);
    (text.read as f32 + doubt * usual) / (text.all as f32 + doubt)
}

fn ascii_share(text: Legibility) -> f32 {
    if text.all == 0 { 1.0 } else { text.ascii as f32 / text.all as f32 }
}
