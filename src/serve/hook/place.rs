//! Which library a hook serves. The agent may be at work anywhere below the project.

use std::path::{Path, PathBuf};

use crate::project::settings;
use crate::runtime::hook::Hooked;
use crate::{Error, file, service};

/// Both are absolute.
#[derive(Debug)]
pub(super) struct Place {
    pub project: PathBuf,
    pub library: PathBuf,
}

impl Place {
    /// `path` is PATH, which may be relative to the project.
    pub(super) fn find(
        agent: Hooked,
        start: &Path,
        path: Option<&Path>,
        is_users: bool,
    ) -> Result<Self, Error> {
        let start = file::real(start);
        let project = project_around(agent, &start);
        let library = match (path, &project) {
            (Some(path), _) => {
                let in_project =
                    project.as_ref().map(|project| project.join(path)).filter(|path| path.exists());
                file::real(&in_project.unwrap_or_else(|| start.join(path)))
            }
            (None, Some(project)) => project.clone(),
            (None, None) if is_users => service::hook::empty_project()?,
            (None, None) => start.clone(),
        };
        Ok(Self { project: project.unwrap_or(start), library })
    }
}

/// The nearest folder with the hook's file, or else with skills or settings, within the repository.
pub(super) fn project_around(agent: Hooked, start: &Path) -> Option<PathBuf> {
    let (top, home) = (file::repository_of(start), std::env::home_dir().map(|home| file::real(&home)));
    // The agent's folder in the home folder is the user's, and no project's.
    let is_inside = |folder: &&Path| {
        top.as_ref().is_none_or(|top| folder.starts_with(top)) && Some(*folder) != home.as_deref()
    };
    let folders = || start.ancestors().take_while(is_inside);
    let has_library = |folder: &&Path| agent.is_project(folder) || folder.join(settings::FILE_NAME).exists();
    let with_hook = folders().find(|folder| agent.project_file(folder).exists());
    with_hook.or_else(|| folders().find(has_library)).map(Path::to_owned)
}
