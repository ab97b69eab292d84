//! Which agents a repository is meant for.

use rayon::prelude::*;

use super::agents::{AGENTS, Agent};
use super::reading::LoadResult;
use crate::catalog::{Catalog, Layout, Origin, Skill, is_present};
use crate::file;

/// The agents that most libraries end up in, for one that shows no sign of any. The first is the assumed one.
pub(crate) const USUAL: [&str; 3] = ["openclaw", "claude-code", "codex"];

/// Those whose reading of a file is compared with the real program's.
const CHECKED: [&str; 6] = ["claude-code", "codex", "pi", "copilot", "opencode", "gemini"];

/// An agent, and the file or folder that speaks for it.
#[derive(Debug, Clone)]
pub(crate) struct Detected {
    pub name: &'static str,
    pub mark: &'static str,
}

pub(crate) fn detect(layout: &Layout) -> Vec<Detected> {
    // PATH may itself be the folder, or a skill in it.
    let folder = file::real(layout.skills_folder());
    let marked = AGENTS.iter().map(|agent| agent.profile()).filter_map(|profile| {
        let is_there = |mark: &&&str| {
            is_present(&layout.base.join(mark)) || (profile.is_guest && folder.ends_with(mark))
        };
        let mark = profile.marks.iter().find(is_there)?;
        Some(Detected { name: profile.name, mark })
    });
    marked.collect()
}

/// The skills that an agent would drop for a slip in the file, if it had them.
pub(crate) struct Drops {
    pub agent: &'static str,
    pub skills: usize,
    /// The first of them, and why.
    pub first: String,
}

/// It opens no file. `has` says whether an agent has a skill already.
pub(crate) fn would_drop(catalog: &Catalog, has: impl Fn(&str, &Skill) -> bool + Sync) -> Vec<Drops> {
    let dropped = |agent: &&'static dyn Agent| {
        let name = Some(agent.profile().name).filter(|name| CHECKED.contains(name))?;
        let is_news = |skill: &&Skill| skill.is_skill() && !skill.switched_off && !has(name, skill);
        let why = |skill: &Skill| match agent.read(skill).load_result {
            LoadResult::Dropped(fault) if !fault.is_omission(skill) => {
                Some(format!("{} ({})", skill.source.file, fault.reason))
            }
            _ => None,
        };
        let all: Vec<_> = catalog.skills.par_iter().filter(is_news).filter_map(why).collect();
        Some(Drops { agent: name, skills: all.len(), first: all.into_iter().next()? })
    };
    AGENTS.iter().filter_map(dropped).collect()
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
