//! A listing, and the skills that it lets the model choose.

use crate::catalog::{Catalog, SkillId, Tier};
use crate::runtime::{self, Listing};

/// Holds only what the text shows. A schema with any other name would tell the model more than an
/// agent's is told, and a lucky guess at one is no choice that an agent could act on.
pub(super) struct Offer {
    pub text: String,
    /// Each skill under the name that `text` gives it, sorted by that name.
    skills: Vec<(String, SkillId)>,
}

impl Offer {
    fn new(text: String, skills: impl Iterator<Item = (String, SkillId)>) -> Self {
        let mut skills: Vec<_> = skills.collect();
        skills.sort_unstable();
        skills.dedup();
        Self { text, skills }
    }

    pub(super) fn of_manifest(manifest: Listing<'_>, catalog: &Catalog) -> Self {
        let skills: Vec<_> = (manifest.in_front())
            .filter_map(|entry| Some((entry.name.to_string(), catalog.find(entry.skill.name())?)))
            .collect();
        Self::new(manifest.text, skills.into_iter())
    }

    /// With the listed subagents after it, each under its id.
    pub(super) fn with_subagents(mut self, catalog: &Catalog) -> Self {
        for (id, subagent) in catalog.skills().filter(|(_, it)| it.is_subagent() && it.tier == Tier::A) {
            self.text += &format!("\n- {}: {}", subagent.name, subagent.description);
            self.skills.push((subagent.name.to_string(), id));
        }
        Self::new(self.text, self.skills.into_iter())
    }

    /// The resolver for `skills`, which are sorted. It also has rows for their dispatchers.
    pub(super) fn of_resolver(skills: &[SkillId], catalog: &Catalog) -> Self {
        let text = runtime::resolver_text(catalog, skills);
        let has_triggers = |id: &SkillId| !catalog.skill(*id).triggers.is_empty();
        let is_wanted = |id: &SkillId| skills.binary_search(id).is_ok();
        let mut shown: Vec<_> = skills.iter().copied().filter(has_triggers).collect();
        for row in catalog.resolvers.iter().flat_map(|resolver| &resolver.rows) {
            let Some(dispatcher) = catalog.find(&row.target).filter(has_triggers) else { continue };
            let dispatched = row.dispatches.iter().filter_map(|label| catalog.find(label));
            let named = dispatched.filter(|id| is_wanted(id) && !has_triggers(id));
            shown.extend(named.flat_map(|id| [id, dispatcher]));
        }
        Self::new(text, shown.into_iter().map(|id| (catalog.skill(id).name().to_owned(), id)))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.skills.is_empty()
    }

    pub(super) fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.skills.iter().map(|(name, _)| name.as_str()).collect();
        names.dedup();
        names
    }

    /// The skill listed as `label`, or else the one on offer that the library knows by it.
    pub(super) fn find(&self, label: &str, catalog: &Catalog) -> Option<SkillId> {
        let mut listed = self.skills.iter().filter(|(name, _)| name == label);
        match (listed.next(), listed.next()) {
            (Some((_, only)), None) => Some(*only),
            _ => catalog.find(label).filter(|found| self.skills.iter().any(|(_, id)| id == found)),
        }
    }
}
