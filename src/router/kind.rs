//! What each sort of router declares about itself, so that no other code checks a router's name.

use std::panic::RefUnwindSafe;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::Router;
use super::build::BuildContext;
use super::writer::Writer;
use crate::Error;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Kind {
    /// Also the name of its built-in router.
    pub name: &'static str,
    pub reads: Reads,
    /// It stands in for the agent's model, and is charged for the text that the model would read.
    pub is_proxy: bool,
    /// It starts a program or sends requests to a host, which takes consent.
    pub leaves_process: bool,
    /// Its answers cost money and vary, so they are kept in the decisions file and judged on evidence.
    pub is_noisy: bool,
    /// It is taught by the cases, which outweigh the descriptions, so it cannot judge an edit to one.
    pub learns: bool,
    /// The routers that it combines, by its table.
    pub(super) members: fn(&toml::Table) -> Vec<String>,
    pub(super) parse: Parse,
}

/// One router's properties. A router that is built on others takes them from those.
#[derive(Debug, Clone)]
pub(crate) struct RouterInfo {
    pub name: String,
    /// Empty for a router that the settings do not know.
    pub kind: &'static str,
    pub reads_only_triggers: bool,
    /// These four are as in [`Kind`].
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
        Self {
            name: name.to_owned(),
            kind: "",
            reads_only_triggers: false,
            is_proxy: false,
            leaves_process: false,
            is_noisy: false,
            learns: false,
            stores_answers: false,
            agent: None,
        }
    }

    pub(super) fn of(name: &str, kind: Kind, members: &[Self]) -> Self {
        let any = |has: fn(&Self) -> bool| members.iter().any(has);
        let has_members = !members.is_empty();
        let own_agent = crate::runtime::drive::DRIVEN.into_iter().find(|agent| *agent == kind.name);
        Self {
            name: name.to_owned(),
            kind: kind.name,
            reads_only_triggers: kind.reads == Reads::Triggers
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

/// What of a skill a router decides by.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reads {
    /// Only these, word for word.
    Triggers,
    /// And names and triggers.
    Descriptions,
    /// It wraps one router, whose settings it records as `router_settings`.
    LikeItsMember,
    Unknown,
}

/// Reads a `[router.NAME]` table.
type Parse = fn(toml::Table) -> Result<Factory, String>;

/// Builds what one table describes, as often as asked.
#[derive(Clone)]
pub(super) struct Factory {
    pub router: Build<Box<dyn Router>>,
    /// Only a model can write.
    pub writer: Option<Build<Writer>>,
}

type Build<T> = Arc<dyn Fn(BuildContext<'_>) -> Result<T, Error> + Send + Sync + RefUnwindSafe>;

#[derive(Clone, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NoSettings {}

impl Kind {
    pub(super) const fn proxy(name: &'static str, reads: Reads, parse: Parse) -> Self {
        let (leaves_process, is_noisy, learns) = (false, false, false);
        Self { name, reads, is_proxy: true, leaves_process, is_noisy, learns, members: |_| Vec::new(), parse }
    }

    pub(super) const fn learner(name: &'static str, parse: Parse) -> Self {
        Self { learns: true, ..Self::proxy(name, Reads::Descriptions, parse) }
    }

    pub(super) const fn outside(name: &'static str, reads: Reads, parse: Parse) -> Self {
        Self { is_proxy: false, leaves_process: true, ..Self::proxy(name, reads, parse) }
    }

    pub(super) const fn model(name: &'static str, parse: Parse) -> Self {
        Self { is_noisy: true, ..Self::outside(name, Reads::Descriptions, parse) }
    }
}

/// Reads `table` as the settings that `new` takes.
pub(super) fn factory<S, R>(
    table: toml::Table,
    new: fn(BuildContext<'_>, S) -> Result<R, Error>,
) -> Result<Factory, String>
where
    S: DeserializeOwned + Clone + Send + Sync + RefUnwindSafe + 'static,
    R: Router + 'static,
{
    model_factory(table, new, None)
}

type NewWriter<S> = fn(BuildContext<'_>, S) -> Result<Writer, Error>;

/// Like [`factory`]. The router and the writer get the same settings, and so share one cap on calls.
pub(super) fn model_factory<S, R>(
    table: toml::Table,
    new: fn(BuildContext<'_>, S) -> Result<R, Error>,
    writer: Option<NewWriter<S>>,
) -> Result<Factory, String>
where
    S: DeserializeOwned + Clone + Send + Sync + RefUnwindSafe + 'static,
    R: Router + 'static,
{
    let settings: S = table.try_into().map_err(|error| error.to_string())?;
    let same = settings.clone();
    Ok(Factory {
        router: Arc::new(move |site| Ok(Box::new(new(site, settings.clone())?))),
        writer: writer.map(|new| -> Build<Writer> { Arc::new(move |site| new(site, same.clone())) }),
    })
}
