//! Takes a snapshot of a loaded library.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{AgentState, Facts, HOOK, ONCE_INSTALLED, RESOLVER, SkillState, Snapshot};
use crate::catalog::{Catalog, Skill, Tier};
use crate::library::{AgentView, Library, Shown};
use crate::runtime::Visibility;
use crate::{file, text};

impl Snapshot {
    /// The skills as `agents` list them. The facts that take settings or cases are the caller's to add.
    pub(crate) fn of(library: &Library, agents: &[AgentView]) -> Self {
        // An agent may load skills that the library's catalog lacks. A copy of a skill for another agent is that skill.
        let (mut skills, mut ids) = (BTreeMap::<String, SkillState>::new(), HashMap::default());
        for catalog in [&*library.catalog].into_iter().chain(agents.iter().map(|agent| &*agent.catalog)) {
            for skill in catalog.with_shadowed().filter(|skill| !is_the_users(skill, catalog)) {
                let id = *ids.entry(&skill.source).or_insert(skill.name());
                if !skills.contains_key(id) {
                    skills.insert(id.to_owned(), SkillState::of(skill, library));
                }
            }
        }
        for agent in agents {
            for state in skills.values_mut() {
                state.listed.insert(agent.name().to_owned(), Visibility::Absent);
            }
            let has_hook = agent.because.is_some() && agent.has_hook();
            for (skill, shown) in agent.skills() {
                // Two plugins may share a file, and each has it under its own id.
                let id = ids.get(&skill.source).filter(|_| !skills.contains_key(skill.name()));
                if let Some(state) = skills.get_mut(id.copied().unwrap_or(skill.name())) {
                    state.add(agent, skill, shown, has_hook);
                }
            }
        }
        let agents = agents.iter().map(|agent| {
            let state = AgentState {
                mark: agent.mark().map(str::to_owned),
                loads_in_place: !agent.is_as_installed(),
            };
            (agent.name().to_owned(), state)
        });
        let release = env!("CARGO_PKG_VERSION").to_owned();
        Self {
            facts: Facts { release, knows_subagents: true, agents: agents.collect(), ..Facts::default() },
            skills,
        }
    }
}

fn is_the_users(skill: &Skill, catalog: &Catalog) -> bool {
    catalog.layout.roots.get(skill.root).is_some_and(|root| root.is_in_home())
}

fn described_if(is_so: bool) -> Visibility {
    if is_so { Visibility::Described } else { Visibility::Absent }
}

impl SkillState {
    fn of(skill: &Skill, library: &Library) -> Self {
        let mut listed = BTreeMap::new();
        if library.shows_triggers {
            listed.insert(RESOLVER.to_owned(), described_if(skill.is_resolvable() && !skill.switched_off));
        }
        if !library.is_agents_own() {
            listed.insert(ONCE_INSTALLED.to_owned(), described_if(skill.tier == Tier::A));
        }
        Self {
            skill: skill.name.to_string(),
            is_subagent: skill.is_subagent(),
            file: file::display(skill.path.strip_prefix(&library.layout.base).unwrap_or(&skill.path)),
            description: skill.prose(),
            listed,
            ..Self::default()
        }
    }

    /// Takes in how `agent` shows this skill, or one copy of it.
    fn add(&mut self, agent: &AgentView, skill: &Skill, shown: &Shown, has_hook: bool) {
        if !skill.switched_off {
            self.listed.remove(ONCE_INSTALLED);
        }
        if has_hook && !skill.is_subagent() && !skill.switched_off && !shown.visibility.is_described() {
            self.listed.insert(HOOK.to_owned(), Visibility::Described);
        }
        let best = self.listed.entry(agent.name().to_owned()).or_default();
        if shown.visibility == Visibility::Absent || shown.visibility.is_below(*best) {
            return;
        }
        *best = shown.visibility;
        self.over_budget.extend(shown.is_over_budget.then(|| agent.name().to_owned()));
        let is_its_own_loss = shown.visibility == Visibility::Described || !shown.is_over_budget;
        let is_shorter = shown.visibility.is_described() && shown.description.len() < self.text().len();
        if agent.because.is_some()
            && is_its_own_loss
            && is_shorter
            && text::normalize(&shown.description) != text::normalize(&self.description)
        {
            self.shown = Some(shown.description.clone());
        }
    }
}
