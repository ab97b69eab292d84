//! What the agents' listings allow a redrafted description, and what they cost with it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;

use crate::Error;
use crate::catalog::{Catalog, Skill, SkillId, Tier};
use crate::cost::Tokenizer;
use crate::library::{AgentView, Library};
use crate::runtime::{Cap, Room};

/// One agent's listing.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Measure {
    pub tokens_per_turn: usize,
    pub budget: Option<Room>,
    /// The skills whose descriptions the budget leaves out.
    #[serde(skip)]
    pub crowded_out: BTreeSet<Arc<str>>,
}

impl Measure {
    /// In the budget's unit.
    pub(crate) fn excess(&self) -> usize {
        self.budget.map_or(0, |room| room.needed.saturating_sub(room.limit))
    }
}

pub(crate) struct Listings<'a> {
    library: &'a Library,
    views: Vec<AgentView>,
    /// In tokens a turn, in place of the agent's.
    budget: Option<usize>,
    pub tokenizer: Tokenizer,
}

impl<'a> Listings<'a> {
    /// Those of the library's agents, or else that of the agent which is the `judge`.
    pub(crate) fn new(
        library: &'a Library,
        judge: Option<&str>,
        budget: Option<usize>,
        tokenizer: Tokenizer,
    ) -> Result<Self, Error> {
        let mut views = match judge {
            Some(agent) => {
                let mut view = library.view_of(agent)?;
                view.because = Some("the router".to_owned());
                vec![view]
            }
            None if library.agents()?.is_empty() => library.views.clone(),
            None => library.agents()?.to_vec(),
        };
        views.sort_by_cached_key(|view| {
            let room = view.runtime.manifest(&view.catalog, Cap::Budgeted).room;
            let overrun = room.filter(|room| room.needed > room.limit);
            (!view.sends_descriptions(), Reverse(overrun.map(|room| room.needed * 100 / room.limit.max(1))))
        });
        Ok(Self { library, views, budget, tokenizer })
    }

    /// The agent that is furthest over its budget, or else the first that sends descriptions.
    pub(crate) fn measured(&self) -> &AgentView {
        &self.views[0]
    }

    /// Why no description of this skill would reach a model.
    pub(super) fn obstacle(&self, skill: &Skill) -> Option<String> {
        let (catalog, runtime) = (&self.library.catalog, &self.library.runtime);
        let tiers = &runtime.settings().tiers;
        if catalog.layout.roots.get(skill.root).is_some_and(|root| root.is_in_home()) {
            return Some("It is in the home folder, and no part of this library.".to_owned());
        }
        let is_set_aside = tiers.a.is_some()
            || tiers.b.iter().chain(&tiers.c).any(|name| catalog.find(name) == catalog.find(&skill.name));
        let only_lacks_one = skill.description.is_empty() && runtime.drops(skill) && !is_set_aside;
        (skill.tier != Tier::A && !only_lacks_one).then(|| {
            "It is not listed, so no model reads its description. `routeval list` says why.".to_owned()
        })
    }

    /// Whether every agent would show the skill's description in `catalog` uncut, room permitting.
    pub(super) fn shows_whole(&self, catalog: &Catalog, skill: SkillId) -> bool {
        let (old, new) = (self.library.catalog.skill(skill), catalog.skill(skill));
        self.views.iter().all(|view| {
            let alone = view.runtime.list(catalog, [new], Cap::Budgeted);
            alone.entries.iter().all(|entry| {
                // A long `when_to_use` after it is cut whatever the description, which then must not grow.
                let is_no_worse = entry.description.starts_with(&new.description)
                    && new.description.len() <= old.description.len();
                // To lose all of it is a matter of room, not of length.
                !entry.shortened || entry.lost_all() || is_no_worse
            })
        })
    }

    pub(crate) fn measure(&self, variant: &Catalog) -> Measure {
        let (agent, runtime) = (self.measured(), &self.measured().runtime);
        let pairs = variant.skills.iter().zip(&self.library.catalog.skills);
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
            self.tokenizer.count(&listing.text) + listing.fixed.tokens
        };
        let listing = runtime.manifest(&catalog, Cap::Budgeted);
        let lost = listing.entries.iter().filter(|entry| entry.lost_all()).map(|entry| entry.skill);
        // The budget of an agent that is only assumed may not apply.
        let lost = lost
            .chain(listing.dropped.iter().copied())
            .filter(|_| agent.because.is_some() && listing.notice.is_none());
        let own = self.budget.map(|limit| Room { needed: tokens(Cap::Uncapped), limit, unit: "tokens" });
        Measure {
            tokens_per_turn: tokens(runtime.usual_cap()),
            budget: own.or(listing.room),
            crowded_out: lost.map(|skill| skill.name.clone()).collect(),
        }
    }
}
