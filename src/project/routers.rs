//! Which routers run, which of them is gated, and on what text.

use std::borrow::Borrow;
use std::sync::Arc;

use super::Project;
use super::stored_first::StoredFirst;
use crate::catalog::Catalog;
use crate::fixture::{Case, Suite};
use crate::gate::baseline::Baseline;
use crate::library::RoutedText;
use crate::privacy::Mode;
use crate::privacy::audit::Audit;
use crate::progress::{Progress, Silent};
use crate::record::Record;
use crate::replay::answers::Hook;
use crate::replay::{NamedRouter, Replay};
use crate::router::Request;
use crate::router::hook::hook_offers;
use crate::router::kind::RouterInfo;
use crate::router::lexical::Corpora;
use crate::router::registry::{self, Context, DEFAULT_ROUTERS, WITH_HOOK, without_hook};
use crate::router::writer::Writer;
use crate::{Error, score};

/// The offline router that reads descriptions, for where the gated one cannot serve.
const STAND_IN: &str = "bm25";

/// The one router that decides the gate.
#[derive(Debug, Clone)]
pub(crate) struct Gated {
    pub router: RouterInfo,
    pub because: &'static str,
}

impl Hook for Project {
    fn offers(&self, agent: &str, cases: &[Case]) -> Result<Vec<String>, Error> {
        let requests: Vec<_> = cases.iter().map(|case| Request::of(&case.intent, &case.before)).collect();
        let context =
            Context { runtime: self.library.loaded_with(), ..self.context(self.catalog(), &Silent) };
        hook_offers(agent, context, &requests)
    }
}

impl Project {
    pub(crate) fn router_info(&self, name: &str) -> RouterInfo {
        let info = self.settings.router.info(name);
        // A resolver is matched as `trigger` matches it.
        let is_the_real_thing = info.reads_only_triggers && self.library.shows_triggers;
        RouterInfo { is_proxy: info.is_proxy && !is_the_real_thing, ..info }
    }

    /// The routers that `--router` or the settings name, or else the default ones. The gated one is among them.
    pub(crate) fn router_names(&self) -> Vec<String> {
        let named = [&self.settings.flags.routers, &self.settings.routers];
        let named = named.into_iter().find(|names| !names.is_empty());
        let mut names = named.cloned().unwrap_or_else(|| DEFAULT_ROUTERS.map(str::to_owned).into());
        if named.is_none() && self.library.layout.is_tools {
            names.retain(|name| !self.router_info(name).reads_only_triggers);
        }
        names.push(self.gated_router().router.name);
        let mut seen = foldhash::HashSet::default();
        names.retain(|name| seen.insert(name.clone()));
        names
    }

    /// Has each agent that `--router` names run with the prompt hook.
    pub(crate) fn add_hook_to_agents(&mut self) -> Result<(), Error> {
        let mut has_agent = false;
        for name in &mut self.settings.flags.routers {
            let info = self.settings.router.info(name);
            if info.agent.is_some() && info.stores_answers {
                (*name, has_agent) = (format!("{}{WITH_HOOK}", without_hook(name)), true);
            }
        }
        let remedy = "Add --router claude-code, codex, pi or copilot.";
        has_agent.then_some(()).ok_or_else(|| Error::usage("--with-hook needs an agent to run", remedy))
    }

    pub(crate) fn gated_router(&self) -> Gated {
        match self.settings.flags.routers.first() {
            Some(name) => self.gated(name, "it is first in --router"),
            None => self.usual_gate(),
        }
    }

    /// The gated router of a command without `--router`.
    pub(crate) fn usual_gate(&self) -> Gated {
        self.usual_gate_after(self.accepted_gate())
    }

    /// The same, once a baseline is `accepted` under this router. That fixes the gate, or the edit that breaks
    /// a case could also move it to a router that passes.
    pub(crate) fn usual_gate_after(&self, accepted: Option<&str>) -> Gated {
        let by_library = match self.catalog().short_of_half_with_triggers() {
            _ if self.library.layout.is_tools => self.gated(STAND_IN, "tools have no triggers"),
            None => self.gated("trigger", "most skills have triggers"),
            Some(_) => self.gated(STAND_IN, "most skills have no triggers"),
        };
        let accepted =
            accepted.filter(|name| DEFAULT_ROUTERS.contains(name) && *name != by_library.router.name);
        let gated = match (self.configured_gate(), accepted) {
            (Some(name), _) => self.gated(name, "the settings name it"),
            (None, Some(name)) => self.gated(name, "the baseline was accepted under it"),
            (None, None) => by_library,
        };
        match gated.router.reads_only_triggers && !self.routes_triggers() {
            true => self.gated(STAND_IN, "no manifest shows triggers"),
            false => gated,
        }
    }

    /// The gated router, unless it would start a program or call a host that `--router` did not ask for.
    pub(crate) fn offline_gate(&self) -> Gated {
        match self.gated_router() {
            gated if self.may_run(&gated.router) => gated,
            _ => self.gated(STAND_IN, "the one in the settings runs only when --router names it"),
        }
    }

    pub(crate) fn may_run(&self, router: &RouterInfo) -> bool {
        !router.leaves_process || self.settings.flags.consent.is_some()
    }

    /// Whether no edit to a skill can change the gated router.
    pub(crate) fn is_gate_fixed(&self) -> bool {
        self.configured_gate().is_some()
            || self.accepted_gate().is_some_and(|name| DEFAULT_ROUTERS.contains(&name))
    }

    pub(super) fn configured_gate(&self) -> Option<&str> {
        // One that learns from the cases cannot judge a description, so only its own key makes it a listing's gate.
        let can_judge = |name: &&String| !self.router_info(name).learns || self.library.shows_triggers;
        self.settings
            .gate
            .router
            .as_ref()
            .or(self.settings.routers.iter().find(can_judge))
            .map(String::as_str)
    }

    fn accepted_gate(&self) -> Option<&str> {
        self.accepted_gate.get_or_init(|| Baseline::gated_in(&self.baseline_path()?)).as_deref()
    }

    fn gated(&self, name: &str, because: &'static str) -> Gated {
        Gated { router: self.router_info(name), because }
    }

    /// Whether the routed text has the skills' triggers.
    pub(crate) fn routes_triggers(&self) -> bool {
        self.library.shows_triggers
            || (self.library.routed_text() == RoutedText::DescriptionsAndTriggers
                && !self.settings.flags.as_seen)
    }

    pub(crate) fn context<'a>(&'a self, catalog: &'a Catalog, progress: &'a dyn Progress) -> Context<'a> {
        Context {
            catalog,
            corpora: None,
            definitions: &self.settings.router,
            examples: self,
            runtime: self.library.runtime.settings(),
            always_on: self.always_on_names(),
            config_folder: self.settings.folder(),
            consent: self.settings.flags.consent,
            redactor: self.redactor(),
            most_tokens: crate::cost::most_tokens,
            progress,
        }
    }

    /// The model behind the router `name`, to write text. No call is made yet.
    pub(crate) fn writer(&self, name: &str, progress: &dyn Progress) -> Result<Writer, Error> {
        self.settings.router.writer(name, self.context(self.catalog(), progress))
    }

    /// Routers over the library, each on the text that it may read. A model among `names` is asked every request,
    /// for a caller that keeps its stored answers. Elsewhere a model gives those first.
    pub(crate) fn routers(
        &self,
        names: &[String],
        progress: &dyn Progress,
    ) -> Result<Vec<NamedRouter>, Error> {
        match self.settings.flags.as_seen {
            true => self.build_routers(names, &self.library.as_seen(), progress),
            false => self.build_each(names, self.catalog(), self.library.routed(), true, progress),
        }
    }

    /// The same over a variant of the library, such as one with an edited description.
    pub(crate) fn routers_over(
        &self,
        names: &[String],
        variant: &Catalog,
        progress: &dyn Progress,
    ) -> Result<Vec<NamedRouter>, Error> {
        self.build_each(names, variant, &self.library.routed_variant(variant), false, progress)
    }

    /// Routers that read all of `catalog`, whatever the agent would show of it.
    pub(crate) fn build_routers(
        &self,
        names: &[String],
        catalog: &Catalog,
        progress: &dyn Progress,
    ) -> Result<Vec<NamedRouter>, Error> {
        self.build_each(names, catalog, catalog, false, progress)
    }

    /// A router that stands in for the agent's model reads `routed`. Any other is a program in its own right.
    fn build_each(
        &self,
        names: &[String],
        whole: &Catalog,
        routed: &Catalog,
        is_bare: bool,
        progress: &dyn Progress,
    ) -> Result<Vec<NamedRouter>, Error> {
        let corpora = Corpora::default();
        let build = |name: &String| {
            let info = self.router_info(name);
            if info.agent.is_some() && whole.layout.is_tools {
                let problem =
                    "an agent would need the server itself, and routeval has only a list of its tools";
                return Err(Error::router(name.as_str(), problem, "To ask a model, use --router llm."));
            }
            let catalog = if info.is_proxy && !info.learns { routed } else { whole };
            let definitions = &StoredFirst { project: self, except: is_bare.then_some(name.as_str()) };
            let mut context = Context { definitions, ..self.context(catalog, progress) };
            context.corpora = std::ptr::eq(catalog, routed).then_some(&corpora);
            if info.agent.is_some() {
                // An agent's run loads the library again, to tell what was edited.
                context.runtime = self.library.loaded_with();
            }
            Ok(NamedRouter { name: Arc::from(name.as_str()), router: registry::build(name, context)? })
        };
        // In turn, so that the later ones find the corpus made.
        names.iter().map(build).collect()
    }

    /// Whether a case must not leave this process.
    pub(crate) fn is_private(&self, audit: &Audit, case: &Case) -> bool {
        self.settings.privacy.mode == Mode::Enforce && audit.flags(case)
    }

    /// Outcomes and metrics on `catalog`. Nothing is masked, and no gate is decided.
    pub(crate) fn replay(
        &self,
        catalog: &Catalog,
        suite: &Suite,
        audit: &Audit,
        routers: impl IntoIterator<Item: Borrow<NamedRouter>>,
        progress: &dyn Progress,
    ) -> Result<Record, Error> {
        let (always_on, is_private) =
            (&self.always_on_in(catalog), &|case: &Case| self.is_private(audit, case));
        let mut record = Replay { catalog, always_on, is_private, progress }.run(&suite.cases, routers)?;
        for router in &mut record.routers {
            let info = self.router_info(&router.name);
            (router.is_proxy, router.learns) = (Some(info.is_proxy), info.learns);
        }
        score::score(&mut record);
        Ok(record)
    }

    /// Outcomes alone. A `private` intent never leaves this process, so a remote router reports an error for it.
    pub(crate) fn route(
        &self,
        routers: &[NamedRouter],
        cases: &[Case],
        private: bool,
        progress: &dyn Progress,
    ) -> Result<Record, Error> {
        let (catalog, always_on) = (self.catalog(), &self.always_on());
        Replay { catalog, always_on, is_private: &|_| private, progress }.run(cases, routers)
    }
}
