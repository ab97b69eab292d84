//! Why a hook is silent: whether it is installed, whether it can work, and how its latest calls ended.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Hook;
use super::install::{installed, named_or_all};
use super::place::project_around;
use crate::privacy::Masked;
use crate::project::{Flags, Project};
use crate::runtime::hook::Hooked;
use crate::serve::route;
use crate::service::hook::journal::{self, Entry};
use crate::{Error, file, text};

const CALLS_SHOWN: usize = 10;

#[derive(Debug, Serialize)]
pub(crate) struct Status {
    pub hooks: Vec<Installed>,
    /// In any project, the oldest first.
    pub calls: Vec<Entry>,
    /// In seconds since 1970.
    pub time: u64,
}

#[derive(Debug, Serialize)]
pub(crate) struct Installed {
    pub agent: &'static str,
    pub file: String,
    pub command: Vec<String>,
    pub works: bool,
    pub notes: Vec<String>,
}

/// Reads a hook's command as the command line would.
pub(crate) type Parse<'a> = &'a dyn Fn(&[String]) -> Result<Hook, Error>;

pub(crate) fn run(
    flags: &Flags,
    agent: Option<&str>,
    path: &Path,
    parse: Parse<'_>,
) -> Result<Masked<Status>, Error> {
    let (agents, start) = (named_or_all(agent, flags)?, file::real(path));
    let mut calls = journal::read();
    calls.retain(|call| call.agent.as_ref().is_none_or(|name| agents.iter().any(|agent| agent.name == name)));
    let mut hooks = Vec::new();
    for agent in agents {
        let has_run = calls.iter().any(|call| call.agent.as_deref() == Some(agent.name));
        for file in files_of(agent, &start) {
            let Some(command) = installed(agent, &file)? else { continue };
            let program = command.first().map_or("", String::as_str);
            let readiness = which::which(program)
                .map_err(|_| {
                    Error::usage(
                        format!("there is no program `{program}`"),
                        "Run `routeval hook install` again.",
                    )
                })
                .and_then(|_| parse(&command)?.readiness(&start));
            let works = readiness.is_ok();
            let mut notes = vec![readiness.unwrap_or_else(|error| format!("The hook stays silent: {error}"))];
            notes.extend(
                (!has_run).then(|| format!("The agent has not run it lately. {}", agent.to_activate())),
            );
            hooks.push(Installed { agent: agent.name, file: file::display(&file), command, works, notes });
        }
    }
    calls.drain(..calls.len().saturating_sub(CALLS_SHOWN));
    Ok(Masked::without_project(Status { hooks, calls, time: journal::now() }))
}

fn files_of(agent: Hooked, start: &Path) -> impl Iterator<Item = PathBuf> {
    project_around(agent, start)
        .map(|project| agent.project_file(&project))
        .into_iter()
        .chain(agent.user_file())
}

impl Hook {
    /// Builds the index that a prompt in `start` would use, and says what it holds.
    pub(super) fn readiness(&self, start: &Path) -> Result<String, Error> {
        let place = self.place(start)?;
        let project = Project::load(&place.library, &self.flags)?;
        let runtime = &project.library.runtime;
        if let Some(key) = runtime.hooks_switched_off() {
            return Err(Error::usage(
                format!("the agent's settings switch hooks off with `{key}`"),
                "Remove that key.",
            ));
        }
        route::refresh(&self.flags, &place.library).map_err(super::for_the_hook)?;
        let availabilities = runtime.availabilities(project.catalog());
        let skills = project.catalog().without_subagents().iter().zip(&availabilities);
        let own: Vec<_> = skills.filter(|(skill, _)| !self.is_stray(&skill.path, &place)).collect();
        let withheld: Vec<_> = own.iter().filter(|(_, availability)| !availability.may_offer).collect();
        let mut said =
            format!("The hook chooses among {}.", text::count(own.len() - withheld.len(), "skill"));
        if !withheld.is_empty() {
            let names = withheld.iter().map(|(_, availability)| availability.name.clone());
            said += &format!(
                " These are hidden or switched off, and never offered: {}.",
                text::listed(names, withheld.len())
            );
        }
        Ok(said)
    }
}
