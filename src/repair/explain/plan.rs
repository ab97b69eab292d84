//! The order in which the skills that fire can run, and what follows each by its hooks.

use std::sync::Arc;

use serde::Serialize;

use crate::catalog::{Catalog, SkillId};

#[derive(Debug, Serialize)]
pub(crate) struct Step {
    /// From 1. The steps of one stage need nothing of each other, so they can run side by side.
    pub stage: usize,
    pub skill: Arc<str>,
    pub waits_for: Vec<Link>,
    pub post: Vec<Hook>,
    pub on_error: Vec<Hook>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Link {
    pub skill: Arc<str>,
    pub event: String,
}

#[derive(Debug, Serialize)]
pub(crate) struct Hook {
    pub skill: String,
    pub loaded: bool,
}

/// Empty when there is nothing to order: one skill without hooks, or none.
pub(super) fn of(catalog: &Catalog, fired: &[SkillId]) -> Vec<Step> {
    let order = catalog.in_event_order(fired);
    let mut steps: Vec<Step> = Vec::new();
    for id in &order {
        let skill = catalog.skill(*id);
        let (mut stage, mut waits_for) = (1, Vec::new());
        for (earlier, step) in order.iter().zip(&steps) {
            let (emitted, taken) = (catalog.skill(*earlier).events_out(), skill.events_in());
            if let Some(event) =
                emitted.iter().find(|event| taken.iter().any(|other| other.name == event.name))
            {
                stage = stage.max(step.stage + 1);
                waits_for.push(Link { skill: Arc::clone(&step.skill), event: event.name.to_owned() });
            }
        }
        let hooks = |when| {
            let hooks = skill.hooks(when).into_iter();
            hooks
                .map(|hook| Hook { skill: hook.name.to_owned(), loaded: catalog.find(hook.name).is_some() })
                .collect()
        };
        steps.push(Step {
            stage,
            skill: Arc::clone(&skill.name),
            waits_for,
            post: hooks("post"),
            on_error: hooks("on_error"),
        });
    }
    steps.sort_by_key(|step| step.stage);
    steps.retain(|step| order.len() > 1 || !step.post.is_empty() || !step.on_error.is_empty());
    steps
}
