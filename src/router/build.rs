//! What a router may draw on while it is built: the library, other routers and the user's consent.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::Router;
use super::examples::ExampleSource;
use super::lexical::{Corpora, Corpus, Language};
use crate::catalog::Catalog;
use crate::progress::Progress;
use crate::service::{self, Consent};
use crate::text::{self, Redactor};
use crate::{Error, runtime};

/// Every member is built anew, so deep nesting would multiply the work.
pub(super) const DEEPEST_NESTING: usize = 5;

/// After an agent's name, it names that agent with routeval's prompt hook. The two share one table of settings.
pub(crate) const WITH_HOOK: &str = "+hook";

/// The way back to the registry, so that a router can have members without knowing any other.
pub(crate) trait Builder: Sync {
    fn build(&self, site: BuildContext<'_>) -> Result<Box<dyn Router>, Error>;

    fn is_built_in(&self, name: &str) -> bool;
}

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub catalog: &'a Catalog,
    /// Of `catalog`, when several routers are built on it.
    pub corpora: Option<&'a Corpora>,
    pub definitions: &'a dyn Builder,
    pub examples: &'a dyn ExampleSource,
    pub runtime: &'a runtime::Settings,
    /// The names of the skills whose loading does not end an agent's turn. The catalog may lack some.
    pub always_on: &'a [String],
    /// The folder that paths in the definitions are relative to.
    pub config_folder: &'a std::path::Path,
    /// Whether `--router` asked for it. Configuration alone must not start a program or call a host.
    pub consent: Option<Consent>,
    /// For all that a model is shown of the skills.
    pub redactor: &'a Redactor,
    /// The most tokens that a text has under any tokenizer. The hook keeps its text within a limit by it.
    pub most_tokens: fn(&str) -> usize,
    pub progress: &'a dyn Progress,
}

impl Context<'_> {
    pub(super) fn corpus(&self, bodies: bool, language: Option<Language>) -> Arc<Corpus> {
        self.corpora.unwrap_or(&Corpora::default()).of(self.catalog, bodies, language)
    }
}

pub(crate) fn build(name: &str, context: Context<'_>) -> Result<Box<dyn Router>, Error> {
    context.definitions.build(BuildContext::outermost(name, context))
}

/// One router being built, and its place among the routers that are built on it.
#[derive(Clone, Copy)]
pub(crate) struct BuildContext<'a> {
    pub name: &'a str,
    pub context: Context<'a>,
    /// As its kind declares.
    pub leaves_process: bool,
    /// Outermost first.
    within: &'a [&'a str],
}

impl<'a> BuildContext<'a> {
    pub(super) fn outermost(name: &'a str, context: Context<'a>) -> Self {
        Self { name, context, leaves_process: false, within: &[] }
    }

    /// Whether the agent is to run with routeval's prompt hook.
    pub(super) fn with_hook(self) -> bool {
        self.name.ends_with(WITH_HOOK)
    }

    /// The name of its table in the settings.
    fn table(self) -> &'a str {
        self.name.strip_suffix(WITH_HOOK).unwrap_or(self.name)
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
        let member = BuildContext { name, within: &within, ..self };
        self.context.definitions.build(member).map_err(|error| match error {
            Error::Usage { problem, remedy } => self.error(problem, remedy),
            other => other,
        })
    }

    /// Refuses `action` unless the command line asked for it. Asking for a built-in name is no
    /// consent, or a changed configuration could turn `--router hybrid` into anything.
    pub(super) fn require_consent(self, action: &str) -> Result<Consent, Error> {
        debug_assert!(self.leaves_process, "the router's kind must declare it");
        let outermost = self.within.first().copied();
        if let Some(built_in) = outermost.filter(|name| self.context.definitions.is_built_in(name)) {
            let problem = format!("it would {action}");
            let remedy = format!(
                "The built-in name `{built_in}` never allows that. Rename the table to [router.my-{built_in}], add kind = \"{built_in}\", and pass --router my-{built_in}."
            );
            return Err(Error::NotRequested { router: self.name.to_owned(), problem, remedy });
        }
        self.context.consent.ok_or_else(|| Error::NotRequested {
            router: self.name.to_owned(),
            problem: format!("it would {action}"),
            remedy: format!(
                "Settings alone never do that. If you trust them, pass --router {}.",
                outermost.unwrap_or(self.name)
            ),
        })
    }

    /// Says so if the model will choose by other text than the library's, since that can move a result.
    pub(super) fn warn_of_redaction(self) {
        let Context { catalog, redactor, progress, .. } = self.context;
        let redacted = catalog.skills.iter().filter(|skill| redactor.would_change(&skill.prose())).count();
        if redacted > 0 {
            let (name, descriptions) = (self.name, text::count(redacted, "description"));
            progress.announce(&format!("{name}: a secret or a denylisted name is masked in {descriptions}."));
        }
    }

    pub(super) fn settings<S: DeserializeOwned>(self, table: toml::Table) -> Result<S, Error> {
        table.try_into().map_err(|error| self.unfit(error.to_string()))
    }

    /// The error for a table that is not the settings of its kind.
    pub(super) fn unfit(self, problem: String) -> Error {
        self.error(problem, format!("Set it under [router.{}].", self.table()))
    }

    pub(super) fn failed(self, error: service::Error) -> Error {
        self.error(error.problem, error.remedy)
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

    pub(super) fn check<T: PartialOrd + Display>(
        self,
        key: &str,
        value: T,
        range: RangeInclusive<T>,
    ) -> Result<(), Error> {
        service::check(key, value, range).map_err(|error| self.failed(error))
    }
}
