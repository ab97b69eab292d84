//! What is said of a skill that is offered.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Offer;
use crate::catalog::{Skill, Tier};
use crate::file;
use crate::runtime::{Listed, Standing};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Card {
    pub id: String,
    name: String,
    pub file: PathBuf,
    summary: String,
    tier: Tier,
    listed: Listed,
    pub may_offer: bool,
}

impl Card {
    pub(super) fn of(skill: &Skill, standing: &Standing) -> Self {
        Self {
            id: skill.name().to_owned(),
            name: standing.name.clone(),
            file: std::path::absolute(&skill.path).unwrap_or_else(|_| skill.path.clone()),
            summary: skill.summary(),
            tier: skill.tier,
            listed: standing.listed,
            may_offer: standing.may_offer,
        }
    }

    pub(super) fn offer(self, score: f32) -> Offer {
        let Self { id, name, file, summary, tier, listed, .. } = self;
        Offer { id, score, path: file::display(&file), summary, name, tier, listed, file }
    }
}
