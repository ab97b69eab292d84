//! What each sort of router declares about itself, so that no other code checks a router's name.

use serde::de::DeserializeOwned;

use super::Router;
use super::build::BuildContext;
use super::writer::{self, Writer};
use crate::Error;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Kind {
    /// Also the name of its built-in router.
    pub name: &'static str,
    /// It looks for triggers word for word, and reads nothing else of a skill.
    pub reads_only_triggers: bool,
    /// It stands in for the agent's model, and is charged for the text that the model would read.
    pub is_proxy: bool,
    /// It starts a program or sends requests to a host, which takes consent.
    pub leaves_process: bool,
    /// Its answers cost money and vary, so they are kept in the decisions file and judged on evidence.
    pub is_noisy: bool,
    /// It is taught by the cases, which outweigh the descriptions, so it cannot judge an edit to one.
    pub learns: bool,
    /// The routers that it combines, by its table.
    pub(super) members: fn(toml::Table) -> Vec<String>,
    pub(super) parse: Parse,
    pub(super) writer: NewWriter,
}

/// One router's properties. A router that is built on others takes them from those.
#[derive(Debug, Clone, Default)]
pub(crate) struct RouterInfo {
    pub name: String,
    /// Empty for a router that the settings do not know.
    pub kind: &'static str,
    /// These five are as in [`Kind`].
    pub reads_only_triggers: bool,
    pub is_proxy: bool,
    pub leaves_process: bool,
    pub is_noisy: bool,
    pub learns: bool,
    /// It is a model itself, so the decisions file holds its answers.
    pub stores_answers: bool,
    /// The agent whose program it runs.
    pub agent: Option<&'static str>,
}

impl RouterInfo {
    /// For a router from outside the crate, of which nothing is known.
    pub(crate) fn foreign(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub(super) fn of(name: &str, kind: Kind, members: &[Self]) -> Self {
        let any = |has: fn(&Self) -> bool| members.iter().any(has);
        let has_members = !members.is_empty();
        let own_agent = crate::runtime::drive::DRIVEN.into_iter().find(|agent| *agent == kind.name);
        Self {
            name: name.to_owned(),
            kind: kind.name,
            reads_only_triggers: kind.reads_only_triggers
                || (has_members && !any(|member| !member.reads_only_triggers)),
            is_proxy: kind.is_proxy && !any(|member| !member.is_proxy),
            leaves_process: kind.leaves_process || any(|member| member.leaves_process),
            is_noisy: kind.is_noisy || any(|member| member.is_noisy),
            learns: kind.learns || any(|member| member.learns),
            stores_answers: kind.is_noisy,
            agent: own_agent.or_else(|| members.iter().find_map(|member| member.agent)),
        }
    }
}

/// Reads a `[router.NAME]` table. That is apart from building, so that loading the settings finds a mistake.
type Parse = fn(toml::Table) -> Result<Factory, String>;

/// Builds the router that one table describes.
pub(super) type Factory = Box<dyn FnOnce(BuildContext<'_>) -> Result<Box<dyn Router>, Error>>;

type NewWriter = fn(BuildContext<'_>, toml::Table) -> Result<Writer, Error>;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NoSettings {}

impl Kind {
    pub(super) const fn proxy(name: &'static str, parse: Parse) -> Self {
        Self {
            name,
            reads_only_triggers: false,
            is_proxy: true,
            leaves_process: false,
            is_noisy: false,
            learns: false,
            members: |_| Vec::new(),
            parse,
            writer: |site, _| Err(site.error("it is no model, so it cannot write text", writer::REMEDY)),
        }
    }

    pub(super) const fn learner(name: &'static str, parse: Parse) -> Self {
        Self { learns: true, ..Self::proxy(name, parse) }
    }

    pub(super) const fn outside(name: &'static str, parse: Parse) -> Self {
        Self { is_proxy: false, leaves_process: true, ..Self::proxy(name, parse) }
    }

    pub(super) const fn model(name: &'static str, parse: Parse, writer: NewWriter) -> Self {
        Self { is_noisy: true, writer, ..Self::outside(name, parse) }
    }
}

/// Reads `table` as the settings that `new` takes.
pub(super) fn factory<S: DeserializeOwned + 'static, R: Router + 'static>(
    table: toml::Table,
    new: fn(BuildContext<'_>, S) -> Result<R, Error>,
) -> Result<Factory, String> {
    let settings: S = table.try_into().map_err(|error| error.to_string())?;
    Ok(Box::new(move |site| Ok(Box::new(new(site, settings)?))))
}
