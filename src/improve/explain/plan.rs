//! The order in which the skills that fire can run, and what follows each by its hooks.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, SkillId, in_order};
use crate::router::Phases;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Step {
    /// From 1. The steps of one stage need nothing of each other, so they can run side by side.
    pub stage: usize,
    pub skill: Arc<str>,
    pub waits_for: Vec<Link>,
    pub post: Vec<Hook>,
    pub on_error: Vec<Hook>,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Link {
    pub skill: Arc<str>,
    /// `None` where that skill names this one as a hook, or the request puts it first.
    pub event: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Hook {
    pub skill: String,
    pub loaded: bool,
}

/// All that a plan needs to know of one skill.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Flow {
    skill: Arc<str>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    events_in: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    events_out: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    post: Vec<Hook>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    on_error: Vec<Hook>,
    /// The ids of the skills that its hooks name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    hooked: Vec<Arc<str>>,
    #[serde(skip)]
    phase: Option<i32>,
}

impl Flow {
    /// A hook to a skill is left out unless `may_name` allows it.
    pub(crate) fn of(catalog: &Catalog, id: SkillId, may_name: &dyn Fn(SkillId) -> bool) -> Self {
        let (skill, mut hooked) = (catalog.skill(id), Vec::new());
        let [post, on_error] = ["post", "on_error"].map(|when| {
            let hooks = skill.hooks(when).into_iter().map(|hook| (hook.name, catalog.find(hook.name)));
            let hooks = hooks.filter(|(_, found)| found.is_none_or(may_name)).map(|(name, found)| {
                hooked.extend(found.map(|found| Arc::clone(&catalog.skill(found).name)));
                Hook { skill: name.to_owned(), loaded: found.is_some() }
            });
            hooks.collect()
        });
        let [events_in, events_out] = [skill.events_in(), skill.events_out()]
            .map(|events| events.iter().map(|event| event.name.to_owned()).collect());
        Self { skill: Arc::clone(&skill.name), events_in, events_out, post, on_error, hooked, phase: None }
    }

    /// Why `later` must wait for this skill, if it must. What the skills declare outweighs a request's "then".
    fn link_to(&self, later: &Self) -> Option<Link> {
        let is_told = self.phase.zip(later.phase).is_some_and(|(own, other)| own < other);
        let told = || Link { skill: Arc::clone(&self.skill), event: None };
        self.declared_link_to(later)
            .or_else(|| (is_told && later.declared_link_to(self).is_none()).then(told))
    }

    fn declared_link_to(&self, later: &Self) -> Option<Link> {
        let event = self.events_out.iter().find(|event| later.events_in.contains(event));
        (event.is_some() || self.hooked.contains(&later.skill))
            .then(|| Link { skill: Arc::clone(&self.skill), event: event.cloned() })
    }
}

pub(super) fn of(catalog: &Catalog, fired: &[SkillId], phases: &Phases) -> Vec<Step> {
    in_stages(fired.iter().map(|id| (*id, Flow::of(catalog, *id, &|_| true))), phases)
}

/// From skills in order of mention. Empty when there is nothing to order: one skill without hooks, or none.
pub(crate) fn in_stages(fired: impl Iterator<Item = (SkillId, Flow)>, phases: &Phases) -> Vec<Step> {
    let fired = fired.map(|(id, flow)| Flow { phase: phases.of(id), ..flow }).collect();
    let order = in_order::<Flow>(fired, |earlier, later| earlier.link_to(later).is_some());
    let mut steps: Vec<Step> = Vec::new();
    for flow in &order {
        let (mut stage, mut waits_for) = (1, Vec::new());
        for (earlier, step) in order.iter().zip(&steps) {
            if let Some(link) = earlier.link_to(flow) {
                stage = stage.max(step.stage + 1);
                waits_for.push(link);
            }
        }
        let (skill, post, on_error) = (Arc::clone(&flow.skill), flow.post.clone(), flow.on_error.clone());
        steps.push(Step { stage, skill, waits_for, post, on_error });
    }
    steps.sort_by_key(|step| step.stage);
    steps.retain(|step| order.len() > 1 || !step.post.is_empty() || !step.on_error.is_empty());
    steps
}
