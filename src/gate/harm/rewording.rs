//! The harm rule, for descriptions that are not written yet.

use std::collections::BTreeMap;

use super::{pairs, wording};
use crate::catalog::{Catalog, Skill, Tier};
use crate::diagnostic::Source;
use crate::fixture::{Case, Expected};
use crate::gate::snapshot::{SkillState, of_kind};
use crate::record::Harm;
use crate::runtime::Visibility;

/// What would fail the gate if `before` were reworded into `after`: a lost margin, or a blanket instruction.
pub(crate) fn of_rewording(before: &Catalog, after: &Catalog, cases: &[Case]) -> Vec<Harm> {
    let mut requests = foldhash::HashMap::<&str, Vec<&str>>::default();
    for case in cases {
        if let Expected::Skill(skill) = &case.expected {
            requests.entry(skill).or_default().push(&case.intent);
        }
    }
    let source_of = |skill: &str| {
        after
            .find(skill)
            .map_or_else(|| Source::of(&after.layout.path), |id| after.skill(id).source_of("description"))
    };
    let body_of = |skill: &str| after.find(skill).map_or("", |id| after.skill(id).body());
    let (old, new) = (states(before), states(after));
    let among = |subagents| {
        let (old, new) = (of_kind(&old, subagents), of_kind(&new, subagents));
        wording::harms(&pairs::pair(&old, &new, &BTreeMap::new()), &requests, &source_of, &body_of)
    };
    [false, true].into_iter().flat_map(among).filter(|harm| harm.diagnostic.is_error()).collect()
}

fn states(catalog: &Catalog) -> BTreeMap<String, SkillState> {
    let state = |skill: &Skill| {
        let visibility = if skill.tier == Tier::A { Visibility::Described } else { Visibility::Absent };
        let state = SkillState {
            skill: skill.name.to_string(),
            is_subagent: skill.is_subagent(),
            file: skill.source.file.to_string(),
            description: skill.prose(),
            listed: [(String::new(), visibility)].into(),
            ..SkillState::default()
        };
        (state.skill.clone(), state)
    };
    catalog.skills.iter().map(state).collect()
}
