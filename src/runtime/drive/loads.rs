//! Which skill a name leads to, for an agent whose tool takes the listed name alone.

use std::sync::Arc;

use super::Copied;
use crate::runtime::reading::LoadResult;
use crate::service::agent::Load;

#[derive(Clone)]
pub(in crate::runtime) struct Loads(Arc<[(String, Load)]>);

impl Loads {
    /// The skills must have been placed. `bundled` names those that ship with the agent.
    pub(in crate::runtime) fn of(skills: &[Copied<'_>], bundled: &[&str]) -> Self {
        // The tool refuses a skill that is kept from the model.
        let own = skills.iter().filter(|copy| !matches!(copy.entry.load_result, LoadResult::Unlisted(_)));
        let own = own.map(|copy| (copy.entry.name.to_string(), Load::Skill(copy.file.clone())));
        Self(own.chain(bundled.iter().map(|name| ((*name).to_owned(), Load::Bundled))).collect())
    }

    pub(in crate::runtime) fn find(&self, is_meant: impl Fn(&str) -> bool) -> Option<Load> {
        self.0.iter().find(|(name, _)| is_meant(name)).map(|(_, load)| load.clone())
    }
}
