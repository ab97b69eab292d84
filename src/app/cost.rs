//! Counts what a library costs, for `cost`, `tier` and `sweep`.

use std::path::PathBuf;

use super::project::Project;
use crate::Error;
use crate::author::mine;
use crate::catalog::Catalog;
use crate::cost::statement::CostReport;
use crate::cost::{Strategy, TokenCounter, Usage};
use crate::diagnostic::Diagnostic;
use crate::fixture::{Case, Suite};
use crate::privacy::{Mask, Masked, Masker};
use crate::progress::Progress;
use crate::record::Record;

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
        let usage = Usage::find(&project.catalog, &suite.cases, &project.config.cost)?;
        Self::with(project, suite, usage)
    }

    /// With the usage in the transcripts under `from`, or else in the agents' usual folders.
    pub(crate) fn observed(
        project: Project,
        from: &[PathBuf],
        progress: &dyn Progress,
    ) -> Result<Self, Error> {
        let (suite, mined) = (project.suite_if_any()?, mine::mine(&project.catalog, from, progress)?);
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

    pub(crate) fn report(&self) -> Result<Masked<CostReport<'_>>, Error> {
        let (counter, Project { catalog, config, .. }) = (self.counter()?, &self.project);
        let settings = &config.cost;
        if settings.price.is_none() && settings.cached_price.or(settings.cache_write_price).is_some() {
            return Err(Error::usage("a cache price needs the plain price beside it", "Add --price."));
        }
        let window = config.runtime.context_window;
        Ok(self.usage.by_ref().map(|usage| CostReport::new(&counter, catalog, usage, settings, window)))
    }

    /// The exact listing that is counted.
    pub(crate) fn listing(&self, strategy: Strategy) -> Result<String, Error> {
        Ok(self.counter()?.text(&self.project.catalog, strategy))
    }

    pub(super) fn counter(&self) -> Result<TokenCounter<'_>, Error> {
        TokenCounter::new(&self.project.catalog, &self.project.config.runtime, &self.project.config.cost)
    }

    /// Routes cases over a variant of the library.
    pub(super) fn replayer(
        &self,
        progress: &dyn Progress,
    ) -> Result<impl Fn(&Catalog, Vec<Case>) -> Result<Record, Error>, Error> {
        let (project, masker) = (&self.project, self.project.masker(&self.suite)?);
        Ok(move |catalog: &Catalog, cases: Vec<Case>| {
            let routers = project.build_routers(&project.router_names(), catalog, progress)?;
            let suite = Suite { cases, ..Suite::default() };
            Ok(masker.mask(project.replay(catalog, &suite, &masker.audit, &routers, progress)?).into_inner())
        })
    }

    /// Whether every skill and case could be read, so that the figures are whole.
    pub(crate) fn is_whole(&self) -> bool {
        !self.project.catalog.diagnostics.iter().chain(&self.usage.diagnostics).any(Diagnostic::is_error)
    }
}
