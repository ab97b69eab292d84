//! Counts what a library costs, for `cost`, `tier`, `sweep` and `compare`.

use std::path::PathBuf;

use crate::Error;
use crate::catalog::Catalog;
use crate::cost::offer::Offering;
use crate::cost::shortlist::Shortlister;
use crate::cost::statement::{CostReport, WithHook};
use crate::cost::{self, Strategy, TokenCounter, Usage};
use crate::diagnostic::Diagnostic;
use crate::fixture::{Case, Suite};
use crate::improve::mine;
use crate::privacy::{Mask, Masked, Masker};
use crate::progress::Progress;
use crate::project::Project;
use crate::record::Record;
use crate::router::examples::{Example, ExampleSource};
use crate::router::registry::{self, Context};
use crate::serve::route;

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
        let (suite, mined) = (project.suite_if_any()?, mine::mine(project.priced(), from, progress)?);
        mined.reading.notes().iter().for_each(|note| progress.announce(&format!("note: {note}")));
        Self::with(project, suite, Usage::observed(mined.turns, mined.reading.transcripts())?)
    }

    fn with(project: Project, suite: Suite, mut usage: Usage) -> Result<Self, Error> {
        // A case that could not be read is missing from the shares and from every replay.
        let errors: Vec<_> = suite.diagnostics.iter().filter(|found| found.is_error()).cloned().collect();
        let masker = if errors.is_empty() { Masker::default() } else { project.masker(&suite)? };
        usage.diagnostics.extend(errors);
        Ok(Self { project, suite, usage: masker.mask(usage) })
    }

    pub(crate) fn report(&self, progress: &dyn Progress) -> Result<Masked<CostReport<'_>>, Error> {
        let (counter, catalog, config) = (self.counter()?, self.project.priced(), &self.project.settings);
        let settings = &config.cost;
        if settings.price.is_none() && settings.cached_price.or(settings.cache_write_price).is_some() {
            return Err(Error::usage("a cache price needs the plain price beside it", "Add --price."));
        }
        let (window, hooked) = (config.runtime.context_window, self.with_hook(progress)?);
        Ok(self
            .usage
            .by_ref()
            .map(|usage| CostReport::new(&counter, catalog, usage, hooked, settings, window)))
    }

    /// The exact listing that is counted.
    pub(crate) fn listing(&self, strategy: Strategy, progress: &dyn Progress) -> Result<String, Error> {
        Ok(match strategy.has_hook() {
            true => self.with_hook(progress)?.text(strategy).to_owned(),
            false => self.counter()?.text(self.project.priced(), strategy),
        })
    }

    fn with_hook(&self, progress: &dyn Progress) -> Result<WithHook, Error> {
        let (counter, turns) = (self.counter()?, self.project.settings.cost.turns());
        self.project.shortlisting(progress, |router| {
            WithHook::new(&counter, router, (&self.suite.cases, &self.usage), turns)
        })
    }

    pub(super) fn counter(&self) -> Result<TokenCounter<'_>, Error> {
        TokenCounter::new(
            self.project.priced(),
            self.project.library.runtime.settings(),
            &self.project.settings.cost,
        )
    }

    /// Routes cases over a variant of the library.
    pub(super) fn replayer(
        &self,
        progress: &dyn Progress,
    ) -> Result<impl Fn(&Catalog, Vec<Case>) -> Result<Record, Error>, Error> {
        self.replayer_of(self.project.router_names(), progress)
    }

    pub(super) fn replayer_of(
        &self,
        routers: Vec<String>,
        progress: &dyn Progress,
    ) -> Result<impl Fn(&Catalog, Vec<Case>) -> Result<Record, Error>, Error> {
        let (project, masker) = (&self.project, self.project.masker(&self.suite)?);
        Ok(move |catalog: &Catalog, cases: Vec<Case>| {
            let routers = project.build_routers(&routers, catalog, progress)?;
            let suite = Suite { cases, ..Suite::default() };
            Ok(masker.mask(project.replay(catalog, &suite, &masker.audit, &routers, progress)?).into_inner())
        })
    }

    /// Whether every skill and case could be read, so that the figures are whole.
    pub(crate) fn is_whole(&self) -> bool {
        !self.project.catalog().diagnostics.iter().chain(&self.usage.diagnostics).any(Diagnostic::is_error)
    }
}

/// Examples that are already numbered as in the library that is asked about.
struct Prepared(Vec<Example>);

impl ExampleSource for Prepared {
    fn examples(&self, _: &Catalog) -> Result<Vec<Example>, Error> {
        Ok(self.0.clone())
    }
}

impl Project {
    /// The skills of the agent that is priced.
    pub(super) fn priced(&self) -> &Catalog {
        &self.library.view().catalog
    }

    /// The manifest, the resolver, tiers and the shortlist: what each costs and puts on offer. It fits the router.
    pub(crate) fn offering(&self, progress: &dyn Progress) -> Result<Offering, Error> {
        let (catalog, config, suite) = (self.priced(), &self.settings, self.suite_if_any()?);
        let counter = TokenCounter::new(catalog, self.library.runtime.settings(), &config.cost)?;
        let usage = Usage::find(catalog, &suite.cases, &config.cost)?;
        let conversation = (config.cost.turns(), cost::window(&config.runtime));
        self.shortlisting(progress, |router| {
            Offering::new(&counter, router, (&suite.cases, &usage), conversation)
        })
    }

    /// Lends `price` the router behind the hook. `--router` has no say, since it names those under test.
    pub(super) fn shortlisting<T>(
        &self,
        progress: &dyn Progress,
        price: impl FnOnce(&Shortlister<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let name = self.settings.cost.shortlist_router.as_deref().unwrap_or(route::USUAL_ROUTER);
        if self.router_info(name).leaves_process {
            let problem =
                format!("a shortlist cannot be priced with `{name}`, which asks a program or a model");
            return Err(Error::usage(problem, "Name an offline router, as in --shortlist-router learned."));
        }
        let build = |catalog: &Catalog, examples| {
            let context = self.context(catalog, progress);
            registry::build(name, Context { examples: &Prepared(examples), consent: None, ..context })
        };
        let (library, examples) = (self.priced(), self.examples(self.priced())?);
        price(&Shortlister { name, build: &build, library, examples, progress })
    }
}
