//! Which skills lose their cases, and to whom.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Scored, ratio};
use crate::record::{Confusion, SkillMetrics, WrongSkill};

pub(super) fn per_skill(results: &[Scored<'_>]) -> Vec<SkillMetrics> {
    let mut counts: HashMap<&Arc<str>, SkillMetrics> = HashMap::default();
    for (case, result) in results {
        for skill in case.expected() {
            let counts = counts.entry(skill).or_default();
            counts.cases += 1;
            counts.correct += usize::from(result.fired.contains(skill));
        }
        for skill in case.intruders(result) {
            counts.entry(skill).or_default().stolen += 1;
        }
    }
    let complete = |(skill, counts): (_, SkillMetrics)| SkillMetrics {
        skill: Arc::clone(skill),
        precision: ratio(counts.correct, counts.correct + counts.stolen),
        recall: ratio(counts.correct, counts.cases),
        ..counts
    };
    let mut skills: Vec<_> = counts.into_iter().map(complete).collect();
    skills.sort_unstable_by(|a, b| a.skill.cmp(&b.skill));
    skills
}

pub(super) fn confusions(results: &[Scored<'_>]) -> Vec<Confusion> {
    let mut counts: HashMap<_, usize> = HashMap::default();
    for (case, result) in results {
        if let Some(expected) = case.expected_alone() {
            for fired in case.intruders(result) {
                *counts.entry((expected, fired)).or_default() += 1;
            }
        }
    }
    let mut pairs: Vec<_> = counts.into_iter().collect();
    pairs.sort_unstable_by_key(|(pair, cases)| (Reverse(*cases), *pair));
    let confusion = |((expected, fired), cases)| Confusion {
        expected: Arc::clone(expected),
        fired: Arc::clone(fired),
        cases,
    };
    pairs.into_iter().map(confusion).collect()
}

/// A skill that fires beside all that a case expects has taken the case from nobody.
pub(super) fn thieves(results: &[Scored<'_>]) -> Vec<WrongSkill> {
    let mut counts: HashMap<&Arc<str>, usize> = HashMap::default();
    for (case, result) in results {
        let expected = case.expected();
        if expected.is_empty() || expected.iter().any(|skill| !result.fired.contains(skill)) {
            for skill in case.intruders(result) {
                *counts.entry(skill).or_default() += 1;
            }
        }
    }
    let mut thieves: Vec<_> = counts.into_iter().collect();
    thieves.sort_unstable_by_key(|(skill, cases)| (Reverse(*cases), *skill));
    thieves.into_iter().map(|(skill, cases)| WrongSkill { skill: Arc::clone(skill), cases }).collect()
}
