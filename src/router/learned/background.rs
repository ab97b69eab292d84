//! Ordinary talk to a coding agent. Most prompts are like it, and need no skill.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::features::{self, Feature, Vector};
use crate::text;

/// So few lines stand for all talk that even one with a feature says much: it counts as this many.
const SIGHTING: f32 = 5.0;

pub(super) struct Background {
    pub lines: Vec<Vector>,
    commonness: HashMap<Feature, f32>,
}

pub(super) static BACKGROUND: LazyLock<Background> = LazyLock::new(|| {
    let lines = include_str!("background.txt").lines().filter(|line| !line.starts_with('#'));
    let lines: Vec<_> = lines.map(|line| features::counted(&text::normalize(line))).collect();
    let mut commonness = HashMap::<Feature, f32>::default();
    lines.iter().flatten().for_each(|(feature, _)| *commonness.entry(*feature).or_default() += 1.0);
    let most = (SIGHTING * lines.len() as f32).ln_1p();
    commonness.values_mut().for_each(|count| *count = (SIGHTING * *count).ln_1p() / most);
    Background { lines, commonness }
});

impl Background {
    /// From 0 for a feature that no line has, to 1 for one that all have.
    pub(super) fn commonness(&self, feature: Feature) -> f32 {
        self.commonness.get(&feature).copied().unwrap_or_default()
    }

    pub(super) fn features(&self) -> impl Iterator<Item = Feature> {
        self.commonness.keys().copied()
    }
}
