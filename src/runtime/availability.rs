//! What the agent does with each skill, and whether a shortlist may offer it.

use foldhash::{HashMap, HashSet};

use super::reading::{LoadResult, MANUAL_KEY, is_yes};
use super::{AGENTS, Runtime, Visibility};
use crate::catalog::{Catalog, Skill, SkillId, Tier};
use crate::yaml::Node;

#[derive(Debug, Clone)]
pub(crate) struct Availability {
    /// What the agent calls it.
    pub name: String,
    /// Its file, as a listing would give it: the same on every machine.
    pub location: String,
    pub visibility: Visibility,
    /// False for one that its author hid from the model, that is switched off, or that cannot work here.
    pub may_offer: bool,
}

impl Runtime {
    /// One for each skill, in order.
    pub(crate) fn availabilities(&self, catalog: &Catalog) -> Vec<Availability> {
        self.availabilities_under(catalog, &self.manifest(catalog, self.usual_cap()))
    }

    /// The same, when the agent sends `manifest`.
    pub(crate) fn availabilities_under(
        &self,
        catalog: &Catalog,
        manifest: &super::Listing<'_>,
    ) -> Vec<Availability> {
        let shown: HashMap<_, _> = manifest.entries.iter().map(|entry| (entry.skill.key(), entry)).collect();
        let entries = self.entries(catalog, &catalog.skills);
        let mut enabled = entries.clone();
        self.agent.keep_enabled(self, &mut enabled);
        let enabled: HashSet<_> = enabled.iter().map(|entry| &entry.skill.path).collect();
        let tiers = &self.settings.tiers;
        let behind: HashSet<_> = tiers.b.iter().filter_map(|name| catalog.find(name)).collect();
        let availability = |(id, entry): (u32, &super::listing::Entry<'_>)| {
            let skill = entry.skill;
            let is_put_behind = tiers.a.is_some() || behind.contains(&SkillId(id));
            // Most agents can only unlist a skill by disabling it. One that can keep its name means it.
            // Under a hook, it is also meant unless a tier or a resolver says otherwise.
            let is_meant = self.profile.names_tier_b
                || (self.agent.hookup().is_some() && !is_put_behind && !super::has_resolver_row(skill));
            let is_disabled = is_meant && !enabled.contains(&skill.path);
            let may_offer = (skill.is_reachable() || (is_put_behind && !skill.switched_off))
                && !is_disabled
                && !matches!(entry.load_result, LoadResult::Unlisted(_))
                && !self.is_hidden(skill)
                && self.agent.obstacle(self, catalog, skill).is_none();
            let visibility = match shown.get(&skill.key()) {
                Some(shown) => manifest.visibility(shown),
                // With no resolver it counts as tier C, yet the agent keeps its name.
                None if may_offer && self.agent.is_name_only(self, entry) => Visibility::NameOnly,
                None => Visibility::Absent,
            };
            Availability { name: entry.name.to_string(), location: entry.path(), visibility, may_offer }
        };
        (0..).zip(&entries).map(availability).collect()
    }

    /// Whether its author wants it started only by hand. That holds even for an agent that ignores the key.
    fn is_hidden(&self, skill: &Skill) -> bool {
        skill.frontmatter.get(MANUAL_KEY).and_then(Node::text).is_some_and(is_yes)
            || (!self.is_named() && AGENTS.iter().any(|agent| agent.is_hidden_by_a_file(skill)))
    }
}

/// The library under a shortlist, which also leads to a skill that neither the manifest nor a resolver does.
/// Every skill keeps its id.
pub(crate) fn within_reach(mut catalog: Catalog, availabilities: &[Availability]) -> Catalog {
    for (skill, availability) in catalog.skills.iter_mut().zip(availabilities) {
        if availability.may_offer && skill.tier == Tier::C {
            skill.tier = Tier::B;
        }
    }
    catalog
}
