//! Replays the fixtures, and gates them against the baseline.

use super::project::Project;
use crate::Error;
use crate::privacy::Masked;
use crate::progress::Progress;
use crate::record::Record;

pub(crate) fn run(project: &Project, progress: &dyn Progress) -> Result<Masked<Record>, Error> {
    let mut baseline = project.baseline()?;
    // Trying out a router should not need a new baseline. One that the settings gate on does.
    if let Some(router) = project.options.routers.first()
        && baseline.take_if(|baseline| baseline.require(router).is_err()).is_some()
    {
        progress.announce(&format!(
            "warning: the baseline has no outcomes for `{router}`, so this run is gated without it."
        ));
    }
    project.evaluate(baseline.as_ref(), progress)
}
