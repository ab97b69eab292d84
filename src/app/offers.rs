//! Measures the hook on cases, for `route` with no request.

use std::path::Path;

use super::cost::CostInput;
use crate::Error;
use crate::cost::offer::OfferReport;
use crate::cost::shortlist::Shortlister;
use crate::cost::{Settings, Usage};
use crate::fixture::Suite;
use crate::privacy::Masked;
use crate::progress::Progress;
use crate::project::{Flags, Project};

/// The report, and whether every skill and case could be read.
pub(crate) fn run(
    flags: &Flags,
    path: &Path,
    top: usize,
    progress: &dyn Progress,
) -> Result<(Masked<OfferReport>, bool), Error> {
    // The installed hook learns from the library's own cases. Taught the given ones too, it would look better.
    let as_installed = Flags { fixtures: Vec::new(), ..flags.clone() };
    let project = Project::load_with(path, &as_installed, |settings| {
        let router = &mut settings.cost.shortlist_router;
        *router = flags.routers.first().cloned().or(router.take());
    })?;
    let files = if flags.fixtures.is_empty() { &project.settings.fixtures } else { &flags.fixtures };
    let suite = Suite::select(project.catalog(), files, flags.skill.as_deref())?;
    // A usage file would leave out the cases of the skills that it does not name.
    let usage = Usage::find(project.priced(), &suite.cases, &Settings::default())?;
    let input = CostInput::with(project, suite, usage)?;
    let shortlister = Shortlister { top, ..input.project.shortlister(progress)? };
    let report = input.price(|view| OfferReport::new(view, &shortlister))?;
    Ok((report, input.is_whole()))
}
