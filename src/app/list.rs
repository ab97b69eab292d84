//! The skills as loaded, and as the agent lists them.

use crate::catalog::Catalog;
use crate::fixture::Suite;
use crate::library::AgentView;
use crate::lint;
use crate::privacy::Masked;
use crate::project::Project;

pub(crate) struct Inventory {
    pub catalog: Catalog,
    pub view: AgentView,
    /// Whether the agent is named or detected.
    pub is_named: bool,
}

pub(crate) fn run(project: &Project) -> Masked<Inventory> {
    let (library, mut catalog) = (&project.library, project.catalog().clone());
    let findings = lint::of_loading(library, &Suite::default(), &project.settings.lint).findings;
    catalog.diagnostics = findings.into_iter().map(|finding| finding.diagnostic).collect();
    project.masked(Inventory { catalog, view: library.view().clone(), is_named: library.has_known_agent() })
}
