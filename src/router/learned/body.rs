//! What each skill's body adds to its weights: the words that set it apart from the other bodies.
//!
//! The listed text counts as a part of the body, so a skill with no body stands up to those with one.

use std::sync::OnceLock;

use foldhash::HashMap;
use rayon::prelude::*;

use super::background::BACKGROUND;
use super::features::{self, Feature, Sort, Vector};
use super::fit::{keep_weightiest, room};
use crate::catalog::resolver::without_code_and_comments;
use crate::catalog::{Catalog, Field, Skill};
use crate::router::Evidence;
use crate::router::lexical::list;
use crate::text;

/// The length of a skill's weights where bodies say much. It is spread over thousands of features.
const SHARE: f32 = 11.0;
/// Bodies whose own words have this length get seven tenths of the share. Most libraries' have a little more.
const SHORT: f32 = 5.0;
/// What a word of the name, the description or a trigger counts.
const LISTED: f32 = 4.0;
/// In bytes: how much is read of one body, and of all together.
const MOST_READ: (usize, usize) = (32 << 10, 16 << 20);
/// What a word counts in a heading, or in a section that says when to use the skill.
const PROMINENT: f32 = 3.0;
const CODE: f32 = 0.3;
/// A body turns from its purpose to details. A word this many bytes in counts half.
const HALVED_AT: f32 = 4000.0;
/// A word that is said this often has half of the weight that it can have.
const SATURATION: f32 = 2.0;
/// How much of its weight the commonest word of ordinary talk loses.
const FOR_COMMONNESS: f32 = 0.7;

/// For each skill, in order.
pub(super) fn weights(catalog: &Catalog) -> Vec<Vector> {
    let skills = catalog.skills.len();
    let most = most_read(catalog);
    let count = |skill: &Skill| {
        let mut listed = Vector::new();
        for passage in skill.passages() {
            features::each(&text::normalize(&passage.text), |feature, _| listed.push((feature, LISTED)));
        }
        let listed = features::summed(listed);
        (features::summed([occurrences(skill, most), listed.clone()].concat()), listed)
    };
    let count = |skill: &Skill| if skill.is_reachable() { count(skill) } else { Default::default() };
    let (mut bodies, listed): (Vec<_>, Vec<_>) = catalog.skills.par_iter().map(count).unzip();
    let mut worth = HashMap::<Feature, f32>::default();
    bodies.iter().flatten().for_each(|(feature, _)| *worth.entry(*feature).or_default() += 1.0);
    // What every body says, such as a template's headings, is worth nothing.
    let all = bodies.iter().filter(|body| !body.is_empty()).count().max(2) as f32;
    let idf = |holders: f32| ((1.0 + all) / (1.0 + holders)).ln();
    for (feature, worth) in &mut worth {
        let unusual = 1.0 - FOR_COMMONNESS * BACKGROUND.commonness(*feature);
        *worth = (idf(*worth) / idf(1.0)).powf(0.75) * unusual * Sort::of(*feature).weight();
    }
    let weigh = |(body, listed): (&mut Vector, Vector)| {
        body.iter_mut().for_each(|(feature, count)| *count *= worth[&*feature] / (*count + SATURATION));
        let mut own = body.clone();
        own.retain(|(feature, _)| listed.binary_search_by_key(feature, |(feature, _)| *feature).is_err());
        let length = features::length(&own);
        length / length.hypot(SHORT)
    };
    let fullness: Vec<_> = bodies.par_iter_mut().zip(listed).map(weigh).collect();
    let share = SHARE * fullness.iter().sum::<f32>() / all;
    bodies.par_iter_mut().for_each(|body| {
        let scale = share / features::length(body).max(1.0);
        body.iter_mut().for_each(|(_, weight)| *weight *= scale);
        body.retain(|(_, weight)| *weight > 0.0);
        keep_weightiest(body, room(skills) / 2);
    });
    bodies
}

/// Each occurrence of a feature in the first `most` bytes, with the weight of its line.
fn occurrences(skill: &Skill, most: usize) -> Vec<(Feature, f32)> {
    let mut found = Vector::new();
    each_line(skill, most, |_, normalized, weight| {
        features::each(normalized, |feature, _| found.push((feature, weight)));
    });
    found
}

/// Calls `found` with each line that counts: its number within the body, its normalised text and its weight.
fn each_line(skill: &Skill, most: usize, mut found: impl FnMut(u32, &str, f32)) {
    let body = skill.body();
    let body = &body[..body.floor_char_boundary(most)];
    let (prose, mut section) = (without_code_and_comments(body), 1.0);
    for (line, prose) in text::lines(body).zip(prose.lines()) {
        let (normalized, is_heading) = (text::normalize(line.text), text::is_heading(prose));
        if is_heading || normalized.starts_with("when not ") {
            section = of_section(&normalized);
        }
        // Such a line is about the other skill's work.
        let mut names = prose.split(|c: char| !c.is_alphanumeric() && c != '-');
        if section == 0.0 || names.any(|word| word.contains('-') && skill.is_rival(word)) {
            continue;
        }
        let kind = match prose.trim() {
            "" => CODE,
            _ if is_heading => PROMINENT,
            _ => 1.0,
        };
        let weight = section * kind / (1.0 + line.start as f32 / HALVED_AT);
        found(line.number, &normalized, weight);
    }
}

/// A body, for citing its lines. They are read when the first is asked for.
pub(super) struct Lines {
    skill: Skill,
    most: usize,
    /// Each one's number within the body, its weight and its words.
    read: OnceLock<Vec<(u32, f32, Vec<Feature>)>>,
}

impl Lines {
    pub(super) fn of(catalog: &Catalog) -> Vec<Self> {
        let most = most_read(catalog);
        catalog
            .skills
            .iter()
            .map(|skill| Self { skill: skill.clone(), most, read: OnceLock::new() })
            .collect()
    }

    /// The line in which `wanted` weigh most, with those words as it spells them.
    pub(super) fn cite(&self, wanted: &[(Feature, f32)]) -> Option<Evidence> {
        let Self { skill, most, read } = self;
        let lines = read.get_or_init(|| {
            let mut lines = Vec::new();
            each_line(skill, *most, |number, normalized, weight| {
                lines.push((number, weight, features::topics(normalized).map(|(stem, _)| stem).collect()));
            });
            lines
        });
        let weighed = lines.iter().map(|(number, weight, stems)| {
            let shared = wanted.iter().filter(|(stem, _)| stems.contains(stem));
            (*number, weight * shared.map(|(_, weight)| weight).sum::<f32>())
        });
        let (number, _) = weighed.filter(|(_, weight)| *weight > 0.0).min_by(|a, b| b.1.total_cmp(&a.1))?;
        let normalized = text::normalize(text::lines(skill.body()).nth(number as usize - 1)?.text);
        let mut left: HashMap<_, _> = wanted.iter().copied().collect();
        let shared = features::topics(&normalized).filter(|(stem, _)| left.remove(stem).is_some());
        let above = text::lines(&skill.text[..skill.body_start]).count() as u32;
        let source = skill.source.at(above + number, 1);
        Some(Evidence { text: list(shared.map(|(_, word)| word)), field: Field::Body, source })
    }
}

/// In bytes, of each body.
fn most_read(catalog: &Catalog) -> usize {
    MOST_READ.0.min(MOST_READ.1 / catalog.skills.len().max(1))
}

/// The weight of the section under a normalised heading.
fn of_section(heading: &str) -> f32 {
    let heading = text::phrase_key(heading);
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| heading.contains(phrase));
    if has(&[" not ", " don t ", " related ", " see also ", "不适用"]) {
        0.0
    } else if has(&[" when to ", " use when ", " trigger", "适用", "何时"]) {
        PROMINENT
    } else {
        1.0
    }
}
