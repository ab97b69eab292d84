//! Replays the fixtures, and gates them against the baseline.

use super::details::{self, Details};
use super::inspect::{Inspector, Scope};
use crate::fixture::Suite;
use crate::gate::{self, HarmRule, Policy, Reference};
use crate::privacy::Masked;
use crate::progress::{Progress, Silent};
use crate::project::{Gated, Project};
use crate::record::{Cost, Record};
use crate::replay::NamedRouter;
use crate::router::Router;
use crate::router::kind::RouterInfo;
use crate::{Error, cost};

pub(crate) fn run(
    project: &Project,
    details: Details,
    progress: &dyn Progress,
) -> Result<Masked<Record>, Error> {
    let (suite, Gated { router, because }) = (project.suite()?, project.gated_router());
    let (mut baseline, mut is_set_aside) = (project.baseline(&suite)?, false);
    if let Some(Err(lacking)) = baseline.as_ref().map(|baseline| baseline.require(&router.name)) {
        // Trying out a router should not need a new baseline. One that the settings gate on does.
        if project.settings.flags.routers.is_empty() {
            return Err(lacking);
        }
        (baseline, is_set_aside) = (None, true);
    }
    let before = baseline.map(Reference::from);
    let policy = Policy::run(router, because, project.settings.gate.clone(), before.is_some());
    let policy = Policy { deletions: super::check::deletions(project), ..policy };
    let scope = match (policy.harms, &before) {
        (HarmRule::All, _) => Scope::Library,
        (HarmRule::Coverage, Some(_)) => Scope::Skills,
        (HarmRule::Coverage, None) => Scope::Cases,
    };
    let baseline = before.as_ref().map(Reference::newest);
    let inspector = Inspector { project, suite: &suite, scope, baseline, progress };
    let record = inspector.judge(&project.router_names(), before.as_ref(), &policy)?;
    let record = record.try_map(|record| priced_for_router(record, project, &suite))?;
    if is_set_aside && !crate::dry_run::is_on() {
        let name = &policy.router.name;
        progress.announce(&format!(
            "warning: the baseline has no outcomes for `{name}`, so this run is gated without it."
        ));
    }
    // The agents' table is what makes a report that of `check`.
    details::add(record.map(|record| Record { check: None, ..record }), project, details, progress)
}

/// `record` with the tokens of the agent that was run, unless the user named another or limits the tokens of the library's.
fn priced_for_router(mut record: Record, project: &Project, suite: &Suite) -> Result<Record, Error> {
    let settings = &project.settings;
    let is_free = settings.runtime.name.is_none() && settings.gate.max_tokens.is_none();
    let driven = &settings.runtime.driven;
    if let Some(agent) = driven.first().filter(|_| is_free && !driven.contains(&record.cost.runtime)) {
        let priced = cost::headline(&project.library.view_of(agent)?, &suite.cases, &settings.cost)?;
        record.cost = Cost { subagents: record.cost.subagents, ..priced };
        record.baseline.iter_mut().for_each(|changes| changes.tokens_per_turn_before = None);
    }
    Ok(record)
}

/// A run of `suite` with no baseline, for a command that goes on from its outcomes.
pub(super) fn without_baseline(
    project: &Project,
    suite: &Suite,
    progress: &dyn Progress,
) -> Result<Masked<Record>, Error> {
    let Gated { router, because } = project.gated_router();
    let policy = Policy::run(router, because, project.settings.gate.clone(), false);
    Inspector { project, suite, scope: Scope::Cases, baseline: None, progress }.judge(
        &project.router_names(),
        None,
        &policy,
    )
}

impl Project {
    /// Does what `routeval run` does.
    pub fn run(&self) -> Result<Record, Error> {
        run(self, Details::None, &Silent).map(Masked::into_inner)
    }

    /// Replays the fixtures against `router` alone, and gates it without a baseline.
    pub fn run_router(&self, name: &str, router: impl Router + 'static) -> Result<Record, Error> {
        let limits = gate::Settings { rule: None, ..self.settings.gate.clone() };
        let policy = Policy::run(RouterInfo::foreign(name), "it is the only one", limits, false);
        let inspector = Inspector {
            project: self,
            suite: &self.suite()?,
            scope: Scope::Cases,
            baseline: None,
            progress: &Silent,
        };
        let now = inspector
            .inspect_with(|| Ok(vec![NamedRouter { name: name.into(), router: Box::new(router) }]))?;
        let now = now.into_inner();
        Ok(gate::decide(&now, None, &policy).added_to(now.record))
    }

    /// A built-in router, or one that the settings define, over the text that `routeval run` gives it.
    ///
    /// One that would start a program or call a host is an error, since only the command line can allow that.
    pub fn router(&self, name: &str) -> Result<Box<dyn Router>, Error> {
        Ok(self.routers(&[name.to_owned()], &Silent)?.swap_remove(0).router)
    }
}
