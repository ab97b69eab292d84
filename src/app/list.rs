//! The skills as loaded, and as the agent lists them.

use std::sync::Arc;

use foldhash::HashMap;

use crate::catalog::{Catalog, Skill};
use crate::fixture::Suite;
use crate::lint;
use crate::privacy::Masked;
use crate::project::Project;
use crate::runtime::Room;

pub(crate) struct Inventory {
    pub catalog: Catalog,
    /// By each listed skill's id and file: two plugins may share a file, and two files an id.
    listed: HashMap<(Arc<str>, Arc<str>), Shown>,
    pub runtime: &'static str,
    /// Whether the agent is named or detected.
    pub is_named: bool,
    pub room: Option<Room>,
    pub notice: Option<String>,
}

/// A skill in the agent's listing.
pub(crate) struct Shown {
    /// These two are exactly as sent, with escapes.
    pub name: String,
    pub description: String,
    pub unescaped: String,
}

fn key(skill: &Skill) -> (Arc<str>, Arc<str>) {
    (skill.name.clone(), skill.source.file.clone())
}

impl Inventory {
    pub(crate) fn shown(&self, skill: &Skill) -> Option<&Shown> {
        self.listed.get(&key(skill))
    }
}

pub(crate) fn run(project: &Project) -> Masked<Inventory> {
    let (library, view) = (&project.library, project.library.view());
    let listed = view.skills().filter(|(_, shown)| shown.visibility.is_listed()).map(|(skill, shown)| {
        let (name, description) =
            (view.runtime.escaped(&shown.name), view.runtime.escaped(&shown.description));
        (key(skill), Shown { name, description, unescaped: shown.description.clone() })
    });
    let (listed, mut catalog): (HashMap<_, _>, _) = (listed.collect(), project.catalog().clone());
    let findings = lint::of_loading(library, &Suite::default(), &project.settings.lint).findings;
    catalog.diagnostics = findings.into_iter().map(|finding| finding.diagnostic).collect();
    let (room, notice, is_named) = (view.sent().room, view.sent().notice.clone(), library.has_known_agent());
    project.masked(Inventory { catalog, listed, runtime: view.name(), is_named, room, notice })
}
