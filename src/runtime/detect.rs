//! Which agents a repository is meant for.

use super::agents::AGENTS;
use crate::catalog::Layout;

/// An agent, and the file or folder that speaks for it.
#[derive(Debug, Clone)]
pub(crate) struct Detected {
    pub name: &'static str,
    pub mark: &'static str,
}

pub(crate) fn detect(layout: &Layout) -> Vec<Detected> {
    let marked = AGENTS.iter().map(|agent| agent.profile()).filter_map(|profile| {
        let mark = profile.marks.iter().find(|mark| layout.base.join(mark).exists())?;
        Some(Detected { name: profile.name, mark })
    });
    marked.collect()
}
