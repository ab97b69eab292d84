//! The text that a model chooses by, which is what a router that stands in for it may read.

use std::borrow::Cow;
use std::sync::Arc;

use super::Library;
use crate::catalog::{Catalog, Skill, Tier};
use crate::runtime::{self, drive::DRIVEN};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RoutedText {
    /// A resolver shows the triggers, or no agent is known that would hide them.
    DescriptionsAndTriggers,
    /// What the agent lists, after its budget.
    Listed,
    /// The agent sends no descriptions, loads no skill or lacks another agent's, so its listing cannot stand for them.
    Descriptions,
}

impl Library {
    pub(crate) fn routed_text(&self) -> RoutedText {
        if self.shows_triggers || !self.has_known_agent() {
            RoutedText::DescriptionsAndTriggers
        } else if self.has_one_listing() && self.view().sends_descriptions() {
            RoutedText::Listed
        } else {
            RoutedText::Descriptions
        }
    }

    /// The agent to suggest as a router: the library's own, if routeval can run it.
    pub(crate) fn agent_to_ask(&self) -> &'static str {
        let own = DRIVEN.into_iter().find(|agent| self.has_known_agent() && *agent == self.view().name());
        own.unwrap_or(DRIVEN[0])
    }

    /// Whether the first agent has every skill that any agent has.
    pub(crate) fn has_one_listing(&self) -> bool {
        self.is_agents_own()
            || (self.views.len() == 1 && self.catalog.skills.iter().any(|skill| skill.is_uninstalled))
    }

    /// What the first agent's budget leaves of `catalog`. The skills that it lacks take no room, and stay whole.
    fn listed(&self, catalog: &Catalog) -> Catalog {
        if !catalog.skills.iter().any(|skill| skill.is_uninstalled) {
            return self.runtime.as_seen(catalog);
        }
        let mut own = catalog.clone();
        own.skills.iter_mut().filter(|skill| skill.is_uninstalled).for_each(|skill| skill.tier = Tier::C);
        let mut seen = self.runtime.as_seen(&own);
        for (seen, skill) in
            seen.skills.iter_mut().zip(&catalog.skills).filter(|(_, skill)| skill.is_uninstalled)
        {
            seen.clone_from(skill);
        }
        catalog.with_skills(seen.skills)
    }

    /// The routed text, in words.
    pub(crate) fn routed_on(&self) -> String {
        match self.routed_text() {
            RoutedText::DescriptionsAndTriggers if self.catalog.with_triggers() > 0 => {
                "descriptions and triggers".to_owned()
            }
            RoutedText::Listed if !self.is_agents_own() => {
                format!("what {} shows its model, and the skills that it leaves out", self.view().name())
            }
            RoutedText::Listed if !self.layout.is_tools => {
                format!("what {} shows its model", self.view().name())
            }
            _ => "whole descriptions".to_owned(),
        }
    }

    /// The catalog with only the routed text. Every skill keeps its id.
    pub(crate) fn routed(&self) -> &Catalog {
        self.routed.get().unwrap_or_else(|| {
            let routed = match self.routed_variant(&self.catalog) {
                Cow::Borrowed(_) => Arc::clone(&self.catalog),
                Cow::Owned(routed) => Arc::new(routed),
            };
            self.routed.get_or_init(|| routed)
        })
    }

    /// The same of a variant of the catalog, such as one with an edited description.
    pub(crate) fn routed_variant<'a>(&self, variant: &'a Catalog) -> Cow<'a, Catalog> {
        let mut routed = match self.routed_text() {
            RoutedText::DescriptionsAndTriggers => return Cow::Borrowed(variant),
            RoutedText::Listed => without_triggers(self.listed(variant)),
            RoutedText::Descriptions => without_triggers(variant.clone()),
        };
        // A package's skills are listed once work reaches them, as the work of their cases does.
        for (seen, skill) in routed.skills.iter_mut().zip(&variant.skills) {
            if skill.tier == Tier::B && runtime::loads_later(variant, skill) {
                *seen = Skill { tier: Tier::A, triggers: Vec::new(), ..skill.clone() };
            }
        }
        Cow::Owned(routed)
    }

    /// For `--as-seen`: only what survives the agent's budget, be the agent known or not.
    pub(crate) fn as_seen(&self) -> Catalog {
        let mut seen = self.listed(&self.catalog);
        seen.skills.iter_mut().for_each(|skill| skill.body_start = skill.text.len());
        if self.shows_triggers { seen } else { without_triggers(seen) }
    }
}

/// Without its triggers, nothing leads to a skill that is not listed.
pub(crate) fn without_triggers(mut catalog: Catalog) -> Catalog {
    for skill in &mut catalog.skills {
        skill.triggers.clear();
        skill.tier = if skill.tier == Tier::A { Tier::A } else { Tier::C };
    }
    catalog
}
