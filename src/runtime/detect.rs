//! Which agents a repository is meant for.

use super::agents::AGENTS;
use crate::catalog::{Catalog, Layout, Origin, Skill, is_present};

/// The agents that most libraries end up in, for one that shows no sign of any. The first is the assumed one.
pub(crate) const USUAL: [&str; 3] = ["openclaw", "claude-code", "codex"];

/// An agent, and the file or folder that speaks for it.
#[derive(Debug, Clone)]
pub(crate) struct Detected {
    pub name: &'static str,
    pub mark: &'static str,
}

pub(crate) fn detect(layout: &Layout) -> Vec<Detected> {
    let marked = AGENTS.iter().map(|agent| agent.profile()).filter_map(|profile| {
        let mark = profile.marks.iter().find(|mark| is_present(&layout.base.join(mark)))?;
        Some(Detected { name: profile.name, mark })
    });
    marked.collect()
}

/// Whether triggers reach a model. No agent's listing has them, so it takes a resolver, a hook or gbrain.
pub(crate) fn shows_triggers(catalog: &Catalog) -> bool {
    let is_routed =
        |skill: &Skill| skill.triggers.iter().any(|trigger| trigger.origin != Origin::Frontmatter);
    catalog.skills.iter().any(is_routed)
        || ["gbrain.yml", ".gbrain", "skills/RESOLVER.md"]
            .iter()
            .any(|mark| catalog.layout.base.join(mark).exists())
}
