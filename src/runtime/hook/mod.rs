//! The prompt hook: how each agent is given one, what it sends, and what its model is told.

mod command;
mod extension;
pub(super) mod hookup;
mod protocol;
mod settings;
mod text;

use std::path::{Path, PathBuf};

pub(crate) use hookup::Call;
use hookup::{Form, Hookup};
pub(crate) use protocol::{Event, Input};
pub(crate) use text::{HookText, Offer};

use super::agents::{AGENTS, Agent};
use crate::Error;

/// An agent that takes a prompt hook.
#[derive(Clone, Copy)]
pub(crate) struct Hooked {
    pub name: &'static str,
    agent: &'static dyn Agent,
    hookup: Hookup,
}

impl Hooked {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        AGENTS
            .iter()
            .filter_map(|&agent| Some(Self { name: agent.profile().name, agent, hookup: agent.hookup()? }))
    }

    pub(crate) fn names() -> String {
        Self::all().map(|agent| agent.name).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn named(name: &str) -> Result<Self, Error> {
        Self::all().find(|agent| agent.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let nearest = crate::text::did_you_mean(name, Self::all().map(|agent| agent.name));
            let remedy = format!("{nearest}The agents with one are {}.", Self::names());
            Error::usage(format!("there is no hook for `{name}`"), remedy)
        })
    }

    pub(crate) fn to_activate(self) -> &'static str {
        self.hookup.to_activate
    }

    pub(crate) fn project_file(self, project: &Path) -> PathBuf {
        project.join(self.hookup.project_file)
    }

    /// `None` for a user without a home.
    pub(crate) fn user_file(self) -> Option<PathBuf> {
        Some(self.user_folder()?.join(self.hookup.user_file))
    }

    pub(crate) fn user_folder(self) -> Option<PathBuf> {
        let (usual, variable) = self.hookup.user_folder;
        super::drive::user_folder(variable, usual)
    }

    /// The name that `request` opens with, as one would invoke a skill. It may as well be a variable's.
    pub(crate) fn invoked(self, request: &str) -> Option<&str> {
        let rest = request.strip_prefix(self.hookup.skill_sign?)?;
        Some(rest.split(|c: char| !c.is_alphanumeric() && !"-_:".contains(c)).next()?.trim_end_matches(':'))
    }

    /// The project that the agent says it was started in.
    pub(crate) fn project_from_environment(self) -> Option<PathBuf> {
        std::env::var_os(self.hookup.project_variable?).map(PathBuf::from).filter(|folder| folder.is_dir())
    }

    /// Whether `folder` has skills or settings that the agent reads.
    pub(crate) fn is_project(self, folder: &Path) -> bool {
        let profile = self.agent.profile();
        let mut places = profile.folders.iter().chain(profile.settings_files);
        places.any(|place| !place.starts_with("~/") && folder.join(place).exists())
    }

    /// Whether the agent, at work in `project`, finds the skill in `file` by itself.
    pub(crate) fn finds(self, file: &Path, project: &Path) -> bool {
        let (profile, commands) = (self.agent.profile(), self.agent.search().command_folders());
        let home = std::env::home_dir();
        let place = |folder: &&str| match folder.strip_prefix("~/") {
            Some(in_home) => Some(home.as_ref()?.join(in_home)),
            None => Some(project.join(folder)),
        };
        // Installed plugins are kept there.
        let own = home.as_ref().map(|home| home.join(self.hookup.user_folder.0));
        profile
            .folders
            .iter()
            .chain(commands)
            .filter_map(place)
            .chain(own)
            .any(|folder| file.starts_with(folder))
    }

    /// The hook's text for `offers`, as [`Runtime::hook_text`](super::Runtime::hook_text) prices it.
    pub(crate) fn text(self, offers: &[Offer<'_>], tokens: fn(&str) -> usize) -> HookText {
        text::render(&self.agent.profile(), offers, tokens)
    }

    /// What the hook prints, so that the agent adds `text`, which names `skills`.
    pub(crate) fn reply(self, text: &str, skills: &[String]) -> String {
        protocol::reply(self.hookup.form, text, skills)
    }

    /// The text of the file at `path` once it holds `call`, or no hook of routeval's. `None` is no file.
    pub(crate) fn edited(
        self,
        path: &Path,
        old: Option<&str>,
        call: Option<&Call>,
    ) -> Result<Option<String>, Error> {
        match self.hookup.form {
            Form::Settings | Form::FlatSettings => {
                settings::edited(path, old, self.name, self.hookup.powershell_key, call)
            }
            Form::Extension => extension::edited(path, old, call),
        }
    }

    /// The text of that file as a diff may show it.
    pub(crate) fn to_show(self, text: &str) -> String {
        match self.hookup.form {
            Form::Settings | Form::FlatSettings => settings::to_show(text, self.name),
            Form::Extension => text.to_owned(),
        }
    }

    /// The command that the file at `path` has the agent run on each prompt, if it is routeval's.
    pub(crate) fn installed(self, path: &Path, text: &str) -> Result<Option<Vec<String>>, Error> {
        match self.hookup.form {
            Form::Settings | Form::FlatSettings => settings::installed(path, text, self.name),
            Form::Extension => Ok(extension::installed(text)),
        }
    }
}

impl super::Runtime {
    /// The setting under which the agent runs no hook, if it is in force.
    pub(crate) fn hooks_switched_off(&self) -> Option<&'static str> {
        let (key, off) = self.agent.hookup()?.off_switch?;
        (*self.host.get(key) == off).then_some(key)
    }
}
