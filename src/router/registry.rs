//! Which routers exist, by name.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{DeserializeSeed, Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

pub(crate) use super::build::{BuildContext, Builder, Context, WITH_HOOK, build};

use super::Router;
use super::build::DEEPEST_NESTING;
use super::kind::{Kind, RouterInfo};
use super::writer::Writer;
use crate::runtime::drive::DRIVEN;
use crate::{Error, text};

/// The routers of a run that names none. They work offline.
pub(crate) const DEFAULT_ROUTERS: [&str; 3] = ["trigger", "bm25", "fuzzy"];

const KINDS: &[Kind] = &[
    super::trigger::KIND,
    super::bm25::KIND,
    super::fuzzy::KIND,
    super::gbrain::KIND,
    #[cfg(feature = "semantic")]
    super::semantic::KIND,
    #[cfg(not(feature = "semantic"))]
    Kind::proxy("semantic", |_| Ok(Box::new(|site| left_out(site, "semantic")))),
    super::hybrid::KIND,
    super::learned::KIND,
    #[cfg(feature = "semantic")]
    super::learned_semantic::KIND,
    #[cfg(not(feature = "semantic"))]
    Kind::learner("learned-semantic", |_| Ok(Box::new(|site| left_out(site, "semantic")))),
    super::chain::KIND,
    super::replay::KIND,
    super::exec::KIND,
    #[cfg(feature = "llm")]
    super::llm::KIND,
    #[cfg(not(feature = "llm"))]
    Kind::model("llm", |_| Ok(Box::new(|site| left_out(site, "llm"))), |site, _| left_out(site, "llm")),
    super::agent::kind::<0>(),
    super::agent::kind::<1>(),
    super::agent::kind::<2>(),
    super::agent::kind::<3>(),
    super::agent::kind::<4>(),
    super::agent::kind::<5>(),
];

/// The table of a kind that this build lacks is no error until it is asked for.
#[cfg(not(all(feature = "llm", feature = "semantic")))]
fn left_out<T>(site: BuildContext<'_>, feature: &str) -> Result<T, Error> {
    let remedy = format!("Install it with its default features, or with `--features {feature}`.");
    Err(site.error(format!("this routeval was built without `{feature}`"), remedy))
}

fn built_in(name: &str) -> Option<Kind> {
    KINDS.iter().copied().find(|kind| kind.name == name)
}

pub(crate) fn is_built_in(name: &str) -> bool {
    built_in(name).is_some()
}

/// The kind of a router in a record. `None` for one from outside the crate, and for a renamed
/// `bm25` or `fuzzy`, whose settings do not say.
pub(crate) fn recorded_kind(name: &str, settings: &serde_json::Value) -> Option<Kind> {
    built_in(settings["kind"].as_str().unwrap_or(name))
}

/// Whether a router looks for triggers word for word, itself or through the router that it wraps.
pub(crate) fn matches_phrases(settings: &serde_json::Value) -> bool {
    settings["kind"].as_str().and_then(built_in).is_some_and(|kind| {
        kind.reads_only_triggers || settings.get("router_settings").is_some_and(matches_phrases)
    })
}

/// The `[router.NAME]` tables of the configuration, as they are written. Each has passed [`check`].
#[derive(Debug, Clone, Default)]
pub(crate) struct Definitions(BTreeMap<String, toml::Table>);

pub(crate) fn without_hook(name: &str) -> &str {
    name.strip_suffix(WITH_HOOK).unwrap_or(name)
}

/// A table's kind, which defaults to its name, and the rest of it.
fn split(name: &str, mut table: toml::Table) -> Result<(Kind, toml::Table), String> {
    let (is_hooked, name) = (name.ends_with(WITH_HOOK), without_hook(name));
    let kind = table.remove("kind");
    let kind = kind.as_ref().map_or(Some(name), toml::Value::as_str).ok_or("`kind` must be text")?;
    if kind != name && built_in(name).is_some() {
        return Err(format!("a built-in router keeps its kind, so give this {kind} router another name"));
    }
    if is_hooked && !DRIVEN.contains(&kind) {
        return Err(format!("only an agent runs with the hook, and `{name}` is none"));
    }
    let kinds: Vec<_> = KINDS.iter().map(|kind| kind.name).collect();
    let unknown = || format!("unknown kind `{kind}`, expected one of `{}`", kinds.join("`, `"));
    Ok((built_in(kind).ok_or_else(unknown)?, table))
}

fn check(name: &str, table: toml::Table) -> Result<toml::Table, String> {
    if name.ends_with(WITH_HOOK) {
        return Err(format!("it shares its settings, so put them under [router.{}]", without_hook(name)));
    }
    let (kind, settings) = split(name, table.clone())?;
    // The whole text ends in the key at fault.
    (kind.parse)(settings).map(|_| table).map_err(|error| error.trim().replace('\n', " "))
}

impl<'de> Deserialize<'de> for Definitions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        /// Fails inside its own table, so that the error gets that table's line.
        struct Named<'a>(&'a str);
        impl<'de> DeserializeSeed<'de> for Named<'_> {
            type Value = toml::Table;

            fn deserialize<D: Deserializer<'de>>(self, table: D) -> Result<toml::Table, D::Error> {
                check(self.0, toml::Table::deserialize(table)?)
                    .map_err(|problem| D::Error::custom(format!("[router.{}]: {problem}", self.0)))
            }
        }

        struct Tables;
        impl<'de> Visitor<'de> for Tables {
            type Value = Definitions;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("[router.NAME] tables; the list of routers to run is `routers`")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut tables: A) -> Result<Definitions, A::Error> {
                let mut definitions = BTreeMap::new();
                while let Some(name) = tables.next_key::<String>()? {
                    let definition = tables.next_value_seed(Named(&name))?;
                    definitions.insert(name, definition);
                }
                Ok(Definitions(definitions))
            }
        }
        deserializer.deserialize_map(Tables)
    }
}

impl Definitions {
    /// The router's table as it is written; empty when it has none.
    pub(crate) fn table(&self, name: &str) -> toml::Table {
        self.0.get(without_hook(name)).cloned().unwrap_or_default()
    }

    /// An unknown name, or a cycle, is an error only once the router is built.
    pub(crate) fn info(&self, name: &str) -> RouterInfo {
        self.info_within(name, DEEPEST_NESTING)
    }

    fn info_within(&self, name: &str, depth: usize) -> RouterInfo {
        let (Ok((kind, table)), 1..) = (split(name, self.table(name)), depth) else {
            return RouterInfo::foreign(name);
        };
        let members = (kind.members)(table);
        let members: Vec<_> = members.iter().map(|member| self.info_within(member, depth - 1)).collect();
        RouterInfo::of(name, kind, &members)
    }

    fn unknown(&self, name: &str) -> Error {
        let configured = self.0.keys().map(String::as_str).filter(|name| !self.is_built_in(name));
        let names: Vec<_> = KINDS.iter().map(|kind| kind.name).chain(configured).collect();
        let nearest = match crate::runtime::is_name(name) && !is_built_in(&name.to_lowercase()) {
            true => format!("routeval cannot run that agent; --runtime {name} lists the skills as it does. "),
            false => text::did_you_mean(name, names.iter().copied()),
        };
        let remedy = format!("{nearest}The routers are {}.", names.join(", "));
        Error::usage(format!("there is no router named `{name}`"), remedy)
    }

    /// The kind and the settings of the router that `site` names.
    fn resolve(&self, site: &mut BuildContext<'_>) -> Result<(Kind, toml::Table), Error> {
        let (kind, table) = split(site.name, self.table(site.name)).map_err(|_| self.unknown(site.name))?;
        site.leaves_process = kind.leaves_process;
        Ok((kind, table))
    }

    /// The model behind the router `name`.
    pub(crate) fn writer(&self, name: &str, context: Context<'_>) -> Result<Writer, Error> {
        let mut site = BuildContext::outermost(name, context);
        let (kind, table) = self.resolve(&mut site)?;
        (kind.writer)(site, table)
    }
}

impl Builder for Definitions {
    fn build(&self, mut site: BuildContext<'_>) -> Result<Box<dyn Router>, Error> {
        let (kind, table) = self.resolve(&mut site)?;
        let (info, catalog) = (self.info(site.name), site.context.catalog);
        if info.is_proxy && !catalog.subagents().is_empty() && !catalog.without_subagents().is_empty() {
            return super::by_kind::build(self, site, info.reads_only_triggers);
        }
        (kind.parse)(table).map_err(|problem| site.unfit(problem))?(site)
    }

    fn is_built_in(&self, name: &str) -> bool {
        is_built_in(name)
    }
}
