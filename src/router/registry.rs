//! Which routers exist, by name, and how each is built.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use serde::de::{DeserializeSeed, Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Router;
use super::bm25::{self, Bm25};
use super::chain::{self, Chain};
use super::exec::{self, Exec};
use super::fuzzy::{self, Fuzzy};
use super::gbrain::GbrainRouter;
use super::hybrid::{self, Hybrid};
#[cfg(feature = "llm")]
use super::llm::{self, Llm};
use super::replay::{self, Replay};
#[cfg(feature = "semantic")]
use super::semantic::{self, Semantic};
use super::trigger::TriggerRouter;
use crate::catalog::Catalog;
use crate::progress::Progress;
use crate::{Error, runtime, text};

/// The routers of a run that names none. They work offline.
pub(crate) const DEFAULT_ROUTERS: [&str; 3] = ["trigger", "bm25", "fuzzy"];

/// Each is also the name of a built-in router.
const KINDS: [&str; 10] =
    ["trigger", "bm25", "fuzzy", "gbrain", "semantic", "hybrid", "chain", "replay", "exec", "llm"];

/// Every member is built anew, so deep nesting would multiply the work.
const DEEPEST_NESTING: usize = 5;

/// The `[router.NAME]` tables of the configuration.
#[derive(Debug, Clone, Default)]
pub(crate) struct Definitions(BTreeMap<String, Definition>);

#[derive(Debug, Clone)]
enum Definition {
    Trigger,
    Bm25(bm25::Settings),
    Fuzzy(fuzzy::Settings),
    Gbrain,
    #[cfg(feature = "semantic")]
    Semantic(semantic::Settings),
    Hybrid(hybrid::Settings),
    Chain(chain::Settings),
    Replay(replay::Settings),
    Exec(exec::Settings),
    #[cfg(feature = "llm")]
    Llm(llm::Settings),
    /// A kind that this build lacks. Its table is no error until it is asked for.
    LeftOut(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoSettings {}

impl Definition {
    /// A table's `kind` defaults to its name.
    fn parse(name: &str, mut table: toml::Table) -> Result<Self, String> {
        let kind = table.remove("kind");
        let kind = kind.as_ref().map_or(Some(name), toml::Value::as_str).ok_or("`kind` must be text")?;
        if kind != name && KINDS.contains(&name) {
            return Err(format!("a built-in router keeps its kind, so give this {kind} router another name"));
        }
        let definition = match kind {
            "trigger" => table.try_into().map(|NoSettings {}| Self::Trigger),
            "bm25" => table.try_into().map(Self::Bm25),
            "fuzzy" => table.try_into().map(Self::Fuzzy),
            "gbrain" => table.try_into().map(|NoSettings {}| Self::Gbrain),
            #[cfg(feature = "semantic")]
            "semantic" => table.try_into().map(Self::Semantic),
            "hybrid" => table.try_into().map(Self::Hybrid),
            "chain" => table.try_into().map(Self::Chain),
            "replay" => table.try_into().map(Self::Replay),
            "exec" => table.try_into().map(Self::Exec),
            #[cfg(feature = "llm")]
            "llm" => table.try_into().map(Self::Llm),
            _ if KINDS.contains(&kind) => Ok(Self::LeftOut(kind.to_owned())),
            _ => return Err(format!("unknown kind `{kind}`, expected one of `{}`", KINDS.join("`, `"))),
        };
        // The whole text ends in the key at fault.
        definition.map_err(|error| error.to_string().trim().replace('\n', " "))
    }
}

impl<'de> Deserialize<'de> for Definitions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        /// Fails inside its own table, so that the error gets that table's line.
        struct Named<'a>(&'a str);
        impl<'de> DeserializeSeed<'de> for Named<'_> {
            type Value = Definition;

            fn deserialize<D: Deserializer<'de>>(self, table: D) -> Result<Definition, D::Error> {
                Definition::parse(self.0, toml::Table::deserialize(table)?)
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
    fn find(&self, name: &str) -> Result<Definition, Error> {
        let built_in = || Definition::parse(name, toml::Table::new()).ok();
        self.0.get(name).cloned().or_else(built_in).ok_or_else(|| {
            let configured = self.0.keys().map(String::as_str).filter(|name| !KINDS.contains(name));
            let names: Vec<_> = KINDS.into_iter().chain(configured).collect();
            let nearest = text::did_you_mean(name, names.iter().copied());
            let remedy = format!("{nearest}The routers are {}.", names.join(", "));
            Error::usage(format!("there is no router named `{name}`"), remedy)
        })
    }
}

/// What a router may draw on while it is built.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub catalog: &'a Catalog,
    pub definitions: &'a Definitions,
    #[cfg_attr(not(feature = "llm"), expect(dead_code))]
    pub runtime: &'a runtime::Settings,
    /// The folder that paths in the definitions are relative to.
    pub config_folder: &'a std::path::Path,
    /// Whether `--router` asked for it. Configuration alone must not start a program or call a host.
    pub consent: Option<crate::service::Consent>,
    pub progress: &'a dyn Progress,
}

pub(crate) fn build(name: &str, context: Context<'_>) -> Result<Box<dyn Router>, Error> {
    BuildContext { name, context, within: &[] }.build()
}

/// One router being built, and its place among the routers that are built on it.
#[derive(Clone, Copy)]
pub(super) struct BuildContext<'a> {
    pub name: &'a str,
    pub context: Context<'a>,
    /// Outermost first.
    within: &'a [&'a str],
}

impl BuildContext<'_> {
    fn build(self) -> Result<Box<dyn Router>, Error> {
        let catalog = self.context.catalog;
        // The lexical routers know their kind, but not the name that they go by.
        let renamed = |error| match error {
            Error::Router { problem, remedy, .. } => self.error(problem, remedy),
            other => other,
        };
        Ok(match self.context.definitions.find(self.name)? {
            Definition::Trigger => Box::new(TriggerRouter::new(catalog).map_err(renamed)?),
            Definition::Bm25(settings) => Box::new(Bm25::new(catalog, &settings).map_err(renamed)?),
            Definition::Fuzzy(settings) => Box::new(Fuzzy::new(catalog, &settings).map_err(renamed)?),
            Definition::Gbrain => Box::new(GbrainRouter::new(catalog).map_err(renamed)?),
            #[cfg(feature = "semantic")]
            Definition::Semantic(settings) => Box::new(Semantic::new(self, settings)?),
            Definition::Hybrid(settings) => Box::new(Hybrid::new(self, settings)?),
            Definition::Chain(settings) => Box::new(Chain::new(self, settings)?),
            Definition::Replay(settings) => Box::new(Replay::new(self, settings)?),
            Definition::Exec(settings) => Box::new(Exec::new(self, settings)?),
            #[cfg(feature = "llm")]
            Definition::Llm(settings) => Box::new(Llm::new(self, settings)?),
            Definition::LeftOut(feature) => {
                let remedy = format!("Install it with its default features, or with `--features {feature}`.");
                return Err(self.error(format!("this routeval was built without `{feature}`"), remedy));
            }
        })
    }

    /// Builds a router that this one is built on.
    pub(super) fn member(self, name: &str) -> Result<Box<dyn Router>, Error> {
        let within = [self.within, &[self.name]].concat();
        let trail = || format!("{} > {name}", within.join(" > "));
        if within.contains(&name) {
            let problem = format!("routers are built on each other in a cycle: {}", trail());
            return Err(self.error(problem, "Name another router in one of these tables."));
        }
        if within.len() >= DEEPEST_NESTING {
            let problem = format!("routers nest more than {DEEPEST_NESTING} deep: {}", trail());
            return Err(self.error(problem, "List the members in one hybrid."));
        }
        BuildContext { name, context: self.context, within: &within }.build().map_err(|error| match error {
            Error::Usage { problem, remedy } => self.error(problem, remedy),
            other => other,
        })
    }

    /// Refuses `action` unless the command line asked for it. Asking for a built-in name is no
    /// consent, or a changed configuration could turn `--router hybrid` into anything.
    pub(super) fn require_consent(self, action: &str) -> Result<(), Error> {
        let outermost = self.within.first().copied();
        if let Some(built_in) = outermost.filter(|name| KINDS.contains(name)) {
            let problem = format!("it would {action}, which the built-in name `{built_in}` never allows");
            let remedy = format!(
                "Rename the table to [router.my-{built_in}], add kind = \"{built_in}\", and pass --router my-{built_in}."
            );
            return Err(Error::NotRequested { router: self.name.to_owned(), problem, remedy });
        }
        if !self.context.consent.is_some() {
            let problem = format!("it would {action}, which settings alone never do");
            let remedy =
                format!("If you trust these settings, pass --router {}.", outermost.unwrap_or(self.name));
            return Err(Error::NotRequested { router: self.name.to_owned(), problem, remedy });
        }
        Ok(())
    }

    pub(super) fn error(self, problem: impl Into<String>, remedy: impl Into<String>) -> Error {
        Error::router(self.name, problem, remedy)
    }

    /// The error for a setting that has no default.
    pub(super) fn missing(self, key: &str, example: &str) -> Error {
        let remedy = format!(
            "In routeval.toml, under [router.{}], write for example:\n  {key} = {example}",
            self.name
        );
        self.error(format!("`{key}` is not set"), remedy)
    }

    pub(super) fn check<T: PartialOrd + fmt::Display>(
        self,
        key: &str,
        value: T,
        range: RangeInclusive<T>,
    ) -> Result<(), Error> {
        if range.contains(&value) {
            return Ok(());
        }
        let remedy = format!("Give a number from {} to {}.", range.start(), range.end());
        Err(self.error(format!("{key} = {value} is out of range"), remedy))
    }
}
