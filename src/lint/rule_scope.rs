//! Who reads the library, and so which rules apply to it?

use crate::catalog::resolver::Resolver;
use crate::catalog::{Catalog, Origin, Skill};
use crate::library::Library;
use crate::runtime::Runtime;

#[derive(Clone, Copy)]
pub(super) struct RuleScope<'a> {
    /// The agent that the catalog was loaded under, if one is known.
    pub agent: Option<&'a Runtime>,
    has_resolver: bool,
    /// No agent is known, so the Agent Skills specification is all there is to go by.
    pub follows_specification: bool,
}

/// The resolver that claims to lead to every skill. An AGENTS.md with a row or two does not.
pub(super) fn main_resolver(catalog: &Catalog) -> Option<&Resolver> {
    let in_rows = |skill: &&Skill| skill.triggers.iter().any(|trigger| trigger.origin != Origin::Frontmatter);
    let covers_most = catalog.skills.iter().filter(in_rows).count() * 2 > catalog.without_subagents().len();
    let whole = |resolver: &&Resolver| !resolver.rows.is_empty() && (covers_most || resolver.is_dedicated());
    catalog.resolvers.iter().filter(whole).max_by_key(|resolver| resolver.rows.len())
}

impl<'a> RuleScope<'a> {
    pub(super) fn of(library: &'a Library) -> Self {
        let runtime = &library.view().runtime;
        Self {
            agent: Some(runtime).filter(|_| library.has_known_agent() && library.is_agents_own()),
            has_resolver: library.shows_triggers
                || library.catalog.resolvers.iter().any(Resolver::is_dedicated),
            // Every program leaves a mark in a repository. The specification has none.
            follows_specification: !library.has_known_agent() || runtime.profile.marks.is_empty(),
        }
    }

    /// Whether keys such as `triggers`, `events_in` and `run` may have a reader. No agent is one by itself.
    pub(super) fn reads_routing_keys(self) -> bool {
        self.has_resolver || self.follows_specification
    }

    /// Whether requests are matched against triggers: by a resolver, or by the router that gates `run`.
    pub(super) fn matches_triggers(self, catalog: &Catalog) -> bool {
        self.has_resolver || (self.follows_specification && catalog.short_of_half_with_triggers().is_none())
    }
}
