//! Where an agent looks for skills, from the place of a conversation.

use std::path::{Path, PathBuf};

use super::conversation::Place;
use crate::file;
use crate::runtime::agents::{AGENTS, Agent};

fn patterns(agent: &dyn Agent, of_subagents: bool) -> Vec<&'static str> {
    match of_subagents {
        true => agent.search().subagent_folders().to_vec(),
        false => [agent.profile().folders, agent.search().command_folders()].concat(),
    }
}

impl Place {
    /// The folders on this machine in which the agent finds skills and commands, or else subagents.
    pub(crate) fn folders(&self, of_subagents: bool) -> Vec<PathBuf> {
        let agents = AGENTS.iter().filter(|agent| agent.profile().title() == self.agent);
        let expand = |pattern: &str| match pattern.strip_prefix("~/") {
            Some(in_home) => Vec::from_iter(std::env::home_dir().map(|home| home.join(in_home))),
            None => self.folder.ancestors().map(|above| above.join(pattern)).collect(),
        };
        let folders = agents.flat_map(|agent| patterns(*agent, of_subagents)).flat_map(expand);
        folders.filter(|folder| folder.is_dir()).collect()
    }
}

/// For each of `files`, the project that has it in an agent's own folder, such as `.claude/skills`.
/// No other project loads such a file. The home folder is no project.
pub(crate) fn projects_of<'a>(files: impl Iterator<Item = &'a Path>) -> Vec<Option<PathBuf>> {
    let all = AGENTS.iter().flat_map(|agent| [patterns(*agent, false), patterns(*agent, true)]).flatten();
    let hidden: foldhash::HashSet<_> = all.filter(|pattern| pattern.starts_with('.')).collect();
    let home = std::env::home_dir().map(|home| file::real(&home));
    let project_of = |path: &Path| {
        let path = file::real(path);
        let has_it = |above: &&Path| {
            path.strip_prefix(above).is_ok_and(|below| hidden.iter().any(|folder| below.starts_with(folder)))
        };
        path.ancestors().find(has_it).filter(|project| Some(*project) != home.as_deref()).map(Path::to_owned)
    };
    files.map(project_of).collect()
}
