//! Counts what a library costs, for `cost`, `tier`, `sweep` and `compare`.

use std::path::PathBuf;

use crate::catalog::Catalog;
use crate::cost::shortlist::Shortlister;
use crate::cost::statement::{self, CostReport};
use crate::cost::tools::ToolsReport;
use crate::cost::{PricedView, Strategy, Usage, measure};
use crate::diagnostic::Diagnostic;
use crate::fixture::{Case, Suite};
use crate::improve::mine;
use crate::privacy::{Mask, Masked, Masker};
use crate::progress::{Progress, Silent, Unrepeated};
use crate::project::Project;
use crate::record::Record;
use crate::replay::NamedRouter;
use crate::router::examples::{Example, ExampleSource};
use crate::router::registry::{self, Context};
use crate::router::shortlist::TOP;
use crate::serve::route;
use crate::service::client::ledger;
use crate::{Error, dry_run};

type BuildRouters = fn(&Project, &[String], &Catalog, &dyn Progress) -> Result<Vec<NamedRouter>, Error>;

/// A library with its cases, if it has any, and its share of turns.
pub(crate) struct CostInput {
    pub(super) project: Project,
    pub(super) suite: Suite,
    pub(super) usage: Masked<Usage>,
}

impl Mask for Usage {
    fn mask(&mut self, masker: &Masker) {
        masker.diagnostics(&mut self.diagnostics);
    }
}

impl CostInput {
    pub(crate) fn new(project: Project) -> Result<Self, Error> {
        let suite = project.suite_if_any()?;
        let usage = Usage::find(project.priced(), &suite.cases, &project.settings.cost)?;
        Self::with(project, suite, usage)
    }

    /// With the usage in the transcripts under `from`, or else in the agents' usual folders.
    pub(crate) fn observed(
        project: Project,
        from: &[PathBuf],
        progress: &dyn Progress,
    ) -> Result<Self, Error> {
        let (suite, mined) = (project.suite_if_any()?, mine::mine(project.priced(), from, false, progress)?);
        let notes = mined.notes.iter().cloned().chain(mined.reading.gap());
        notes.for_each(|note| progress.announce(&format!("note: {note}")));
        Self::with(project, suite, Usage::observed(mined.uses.turns(), mined.reading.transcripts())?)
    }

    pub(super) fn with(project: Project, mut suite: Suite, mut usage: Usage) -> Result<Self, Error> {
        if project.library.view().subagents().is_empty() {
            project.library.require_priced_skills()?;
        }
        suite.cases.retain(|case| !case.expects_subagent(project.catalog()));
        // A case that could not be read is missing from the shares and from every replay.
        let errors: Vec<_> = suite.diagnostics.iter().filter(|found| found.is_error()).cloned().collect();
        let masker =
            if errors.is_empty() { project.masker_of(Default::default()) } else { project.masker(&suite)? };
        usage.diagnostics.extend(errors);
        Ok(Self { project, suite, usage: masker.mask(usage) })
    }

    /// What `price` makes of the library. Its diagnostics are masked, as the usage's are.
    pub(super) fn price<'a, T>(
        &'a self,
        price: impl FnOnce(PricedView<'a>) -> Result<T, Error>,
    ) -> Result<Masked<T>, Error> {
        let (agent, settings) = (self.project.library.view(), &self.project.settings.cost);
        self.usage.by_ref().try_map(|usage| price(PricedView::new(agent, settings, &self.suite.cases, usage)))
    }

    fn check_prices(&self) -> Result<(), Error> {
        let settings = &self.project.settings.cost;
        if settings.price.is_none() && settings.cached_price.or(settings.cache_write_price).is_some() {
            return Err(Error::usage("a cache price needs the plain price beside it", "Add --price."));
        }
        Ok(())
    }

    /// `None` unless the library is a list of tools.
    pub(crate) fn of_tools(&self) -> Result<Option<Masked<ToolsReport<'_>>>, Error> {
        self.check_prices()?;
        self.project
            .library
            .layout
            .is_tools
            .then(|| self.price(|view| Ok(ToolsReport::new(view))))
            .transpose()
    }

    pub(crate) fn report(&self, progress: &dyn Progress) -> Result<Masked<CostReport<'_>>, Error> {
        self.check_prices()?;
        let subagents =
            crate::cost::subagents::of(&self.project.library, self.project.settings.cost.tokenizer);
        self.price(|view| {
            Ok(CostReport { subagents, ..CostReport::new(view, &self.project.shortlister(progress)?)? })
        })
    }

    /// The exact listing that is counted.
    pub(crate) fn listing(&self, strategy: Strategy, progress: &dyn Progress) -> Result<String, Error> {
        if self.project.library.layout.is_tools && strategy != Strategy::Manifest {
            return Err(Error::usage(
                "tools have no tiers, resolver or hook",
                "`--print manifest` prints them in full.",
            ));
        }
        let text = self.price(|view| match strategy.has_hook() {
            true => statement::hook_text(view, &self.project.shortlister(progress)?, strategy),
            false => Ok(measure(view, strategy).text),
        });
        text.map(|text| text.redactor().text(&text).into_owned())
    }

    /// Routes cases over a variant of the library, with `routers` as `build` makes them for it.
    pub(super) fn replayer(
        &self,
        routers: Vec<String>,
        build: BuildRouters,
        progress: &dyn Progress,
    ) -> Result<impl Fn(&Catalog, Vec<Case>) -> Result<Record, Error>, Error> {
        let (project, masker) = (&self.project, self.project.masker(&self.suite)?);
        Ok(move |catalog: &Catalog, cases: Vec<Case>| {
            let routers = build(project, &routers, catalog, progress)?;
            let suite = Suite { cases, ..Suite::default() };
            Ok(masker.mask(project.replay(catalog, &suite, &masker.audit, &routers, progress)?).into_inner())
        })
    }

    /// Does `work`, which replays many variants of the library. A dry run of it first tells the user all its calls.
    pub(super) fn announcing<T>(
        &self,
        progress: &dyn Progress,
        work: impl Fn(&dyn Progress) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let project = &self.project;
        if !dry_run::is_on() && project.router_names().iter().any(|name| project.router_info(name).is_noisy) {
            dry_run::of(|| work(&Silent))?;
            progress.announce(&format!("In all, this is expected to make {}.", ledger::take_plan()));
        }
        work(&Unrepeated::new(progress))
    }

    /// Whether every skill and case could be read, so that the figures are whole.
    pub(crate) fn is_whole(&self) -> bool {
        !self.project.catalog().diagnostics.iter().chain(&self.usage.diagnostics).any(Diagnostic::is_error)
    }
}

impl Project {
    /// The skills of the agent that is priced.
    pub(super) fn priced(&self) -> &Catalog {
        self.library.view().skills_alone()
    }

    /// What `price` makes of the library and the hook's router, for a command that has no [`CostInput`].
    pub(super) fn price_with_hook<T>(
        &self,
        progress: &dyn Progress,
        price: impl FnOnce(PricedView<'_>, &Shortlister<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if let Some(installed) = self.library.as_if_installed()?.filter(|it| it.view().has_skills()) {
            return Project::new(installed, self.settings.clone()).price_with_hook(progress, price);
        }
        self.library.require_priced_skills()?;
        let (cases, settings) = (self.suite_if_any()?.cases, &self.settings.cost);
        let usage = Usage::find(self.priced(), &cases, settings)?;
        price(PricedView::new(self.library.view(), settings, &cases, &usage), &self.shortlister(progress)?)
    }

    /// The router behind the hook. `--router` has no say, since it names those under test.
    pub(super) fn shortlister<'a>(&'a self, progress: &'a dyn Progress) -> Result<Shortlister<'a>, Error> {
        let name = self.settings.cost.shortlist_router.as_deref().unwrap_or(route::USUAL_ROUTER);
        if self.router_info(name).leaves_process {
            let problem =
                format!("the hook cannot be measured with `{name}`, which asks a program or a model");
            return Err(Error::usage(problem, "Name an offline router, such as `learned`."));
        }
        let build = move |catalog: &Catalog, examples: Vec<Example>| {
            let context = self.context(catalog, progress);
            registry::build(name, Context { examples: &examples, consent: None, ..context })
        };
        let examples = self.examples(self.priced())?;
        Ok(Shortlister { name, build: Box::new(build), top: TOP, examples, progress })
    }
}
