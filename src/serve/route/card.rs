//! What is said of a skill that may be offered.

use serde::{Deserialize, Serialize};

use super::{Offer, absolute};
use crate::catalog::{Catalog, SkillId};
use crate::file;
use crate::improve::explain::plan::Flow;
use crate::runtime::{Availability, Visibility};
use crate::text::Redactor;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Card {
    pub id: String,
    name: String,
    file: String,
    summary: String,
    visibility: Visibility,
    pub flow: Flow,
}

impl Card {
    /// `None` for a skill that may not be offered.
    pub(super) fn of(
        catalog: &Catalog,
        availabilities: &[Availability],
        id: SkillId,
        redactor: &Redactor,
    ) -> Option<Self> {
        let (skill, availability) = (catalog.skill(id), &availabilities[id.index()]);
        availability.may_offer.then(|| Self {
            id: skill.name().to_owned(),
            name: availability.name.clone(),
            file: absolute(&skill.path).to_string_lossy().into_owned(),
            summary: redactor.text(&skill.summary()).into_owned(),
            visibility: availability.visibility,
            flow: Flow::of(catalog, id, &|hooked| availabilities[hooked.index()].may_offer),
        })
    }

    pub(super) fn offer(self, score: f32) -> Offer {
        let Self { id, name, file, summary, visibility, .. } = self;
        Offer { id, score, path: file::display(file.as_ref()), summary, name, visibility, file: file.into() }
    }
}
