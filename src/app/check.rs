//! What each agent makes of the library, with or without cases, and whether a change harms it.

use super::details::{self, Details};
use super::inspect::{Inspector, Scope};
use super::revision;
use crate::Error;
use crate::diagnostic::{Code, Severity};
use crate::gate::{Policy, Reference};
use crate::privacy::Masked;
use crate::progress::{Progress, Silent};
use crate::project::{Gated, Project};
use crate::record::Record;

/// What [`Project::check`] compares the library with.
#[derive(Debug, Clone, Default)]
pub struct Since(Option<String>);

impl Since {
    /// `routing-baseline.jsonl`. Without that file nothing is compared.
    pub fn baseline() -> Self {
        Self(None)
    }

    /// The library at the commit where its history leaves this git revision, such as `origin/main`. This runs `git`.
    pub fn rev(revision: impl Into<String>) -> Self {
        Self(Some(revision.into()))
    }
}

#[derive(Default)]
pub(crate) struct Options {
    pub since: Since,
    pub require_fresh: bool,
    pub details: Details,
}

impl Project {
    /// Does what `routeval check` does.
    pub fn check(&self, since: Since) -> Result<Record, Error> {
        run(self, &Options { since, ..Options::default() }, &Silent).map(Masked::into_inner)
    }
}

pub(crate) fn run(
    project: &Project,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Masked<Record>, Error> {
    let suite = project.suite_if_any()?;
    let before = match &options.since.0 {
        Some(name) => revision::reference(project, &suite, name, progress)?,
        None => project.baseline(&suite)?.map(Reference::from),
    };
    let policy = Policy { requires_fresh: options.require_fresh, ..policy(project, before.is_some()) };
    let mut names = project.router_names();
    names.retain(|name| project.may_run(&project.router_info(name)));
    if !names.contains(&policy.router.name) {
        names.insert(0, policy.router.name.clone());
    }
    let baseline = before.as_ref().map(Reference::newest);
    let inspector = Inspector { project, suite: &suite, scope: Scope::Library, baseline, progress };
    details::add(inspector.judge(&names, before.as_ref(), &policy)?, project, options.details, progress)
}

pub(super) fn policy(project: &Project, is_compared: bool) -> Policy {
    let Gated { router, because } = project.offline_gate();
    let policy = Policy::check(router, because, project.settings.gate.clone(), is_compared);
    Policy { limited_router: project.gated_router().router.name, deletions: deletions(project), ..policy }
}

pub(super) fn deletions(project: &Project) -> Option<Severity> {
    project.settings.lint.severity(Code::DeletedSkill.name(), None)
}
