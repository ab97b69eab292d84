//! The agents that a redrafted description is for: their limits, and what their listing costs.

use foldhash::HashMap;

use crate::Error;
use crate::catalog::{Catalog, Skill, SkillId, Tier};
use crate::improve::describe::{Audience, Measure};
use crate::library::AgentView;
use crate::project::Project;
use crate::runtime::{Cap, Listing, Room, Runtime};

/// The agent that the router runs, if it runs one.
pub(super) fn driven(project: &Project, router: &str) -> Option<&'static str> {
    project.router_info(router).agent
}

/// The named agent, or else the one that judges, or else those that the library shows signs of.
pub(super) fn load(project: &Project, judge: &str) -> Result<Vec<AgentView>, Error> {
    if let Some(name) = driven(project, judge).filter(|_| project.settings.runtime.name.is_none()) {
        let mut view = project.library.view_of(name)?;
        view.because = Some("the router".to_owned());
        return Ok(vec![view]);
    }
    let agents = project.library.agents()?;
    Ok(if agents.is_empty() { project.library.views.clone() } else { agents.to_vec() })
}

pub(super) struct Agents<'a> {
    project: &'a Project,
    /// The one that is furthest over its budget comes first, and is the one measured.
    agents: Vec<(&'a AgentView, Runtime<'a>)>,
    /// The project's own, which set its tiers.
    usual: Runtime<'a>,
    /// In tokens a turn, in place of the agent's.
    budget: Option<usize>,
}

impl<'a> Agents<'a> {
    pub(super) fn new(
        project: &'a Project,
        loaded: &'a [AgentView],
        budget: Option<usize>,
    ) -> Result<Self, Error> {
        let mut agents = loaded
            .iter()
            .map(|agent| Ok((agent, agent.runtime.clone())))
            .collect::<Result<Vec<_>, Error>>()?;
        agents.sort_by_cached_key(|(agent, runtime)| {
            let Listing { room, notice, .. } = runtime.manifest(&agent.catalog, Cap::Budgeted);
            let overrun = room
                .filter(|room| room.needed > room.limit)
                .map(|room| room.needed * 100 / room.limit.max(1));
            (notice.is_some(), std::cmp::Reverse(overrun))
        });
        Ok(Self { project, agents, usual: project.library.runtime.clone(), budget })
    }

    /// That no agent here sends its model any description, and how to change that.
    pub(super) fn notice(&self) -> Option<String> {
        let (agent, runtime) = &self.agents[0];
        runtime.manifest(&agent.catalog, Cap::Budgeted).notice
    }

    pub(super) fn measured(&self) -> &'static str {
        self.agents[0].1.profile.name
    }
}

impl Audience for Agents<'_> {
    fn obstacle(&self, skill: &Skill) -> Option<String> {
        let (catalog, tiers) = (self.project.catalog(), &self.project.settings.runtime.tiers);
        if catalog.layout.roots.get(skill.root).is_some_and(|root| root.is_in_home()) {
            return Some("It is in the home folder, and no part of this library.".to_owned());
        }
        let is_set_aside = tiers.a.is_some()
            || tiers.b.iter().chain(&tiers.c).any(|name| catalog.find(name) == catalog.find(&skill.name));
        let only_lacks_one = skill.description.is_empty() && self.usual.drops(skill) && !is_set_aside;
        (skill.tier != Tier::A && !only_lacks_one).then(|| {
            "It is not listed, so no model reads its description. `routeval list` says why.".to_owned()
        })
    }

    fn shows_whole(&self, catalog: &Catalog, skill: SkillId) -> bool {
        let (old, new) = (self.project.catalog().skill(skill), catalog.skill(skill));
        self.agents.iter().all(|(_, runtime)| {
            let alone = runtime.list(catalog, [new], Cap::Budgeted);
            alone.entries.iter().all(|entry| {
                // A long `when_to_use` after it is cut whatever the description, which then must not grow.
                let is_no_worse = entry.description.starts_with(&new.description)
                    && new.description.len() <= old.description.len();
                // To lose all of it is a matter of room, not of length.
                !entry.shortened || entry.lost_all() || is_no_worse
            })
        })
    }

    fn measure(&self, variant: &Catalog) -> Measure {
        let (agent, runtime) = &self.agents[0];
        let pairs = variant.skills.iter().zip(&self.project.catalog().skills);
        let edited: HashMap<_, _> =
            pairs.filter(|(new, old)| new.text != old.text).map(|(new, _)| (&new.source.file, new)).collect();
        let mut catalog = Catalog::clone(&agent.catalog);
        for skill in &mut catalog.skills {
            if let Some(new) = edited.get(&skill.source.file) {
                skill.take_text_of(new);
            }
        }
        let tokens = |cap| {
            let listing = runtime.manifest(&catalog, cap);
            self.project.settings.cost.tokenizer.count(&listing.text) + listing.fixed.tokens
        };
        let listing = runtime.manifest(&catalog, Cap::Budgeted);
        let lost = listing.entries.iter().filter(|entry| entry.lost_all()).map(|entry| entry.skill);
        // The budget of an agent that is only assumed may not apply.
        let lost = lost
            .chain(listing.dropped.iter().copied())
            .filter(|_| agent.because.is_some() && listing.notice.is_none());
        let own = self.budget.map(|limit| Room { needed: tokens(Cap::Uncapped), limit, unit: "tokens" });
        Measure {
            tokens_per_turn: tokens(Cap::Budgeted),
            budget: own.or(listing.room),
            crowded_out: lost.map(|skill| skill.name.clone()).collect(),
        }
    }
}
