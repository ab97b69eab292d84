//! Replays samples of the library at growing sizes.

use super::cost::CostInput;
use crate::Error;
use crate::cost::sweep::{Curve, Options, Sweep};
use crate::privacy::Masked;
use crate::progress::Progress;
use crate::project::Project;
use crate::router::registry::DEFAULT_ROUTERS;

/// The curve, and whether every case went into it.
pub(crate) fn run(
    input: &CostInput,
    options: Options,
    progress: &dyn Progress,
) -> Result<(Masked<Curve>, bool), Error> {
    let (project, mut quick) = (&input.project, input.project.router_names());
    project.catalog().require_skills()?;
    quick.retain(|name| DEFAULT_ROUTERS.contains(&project.router_info(name).kind));
    let shortlister = &project.shortlister(progress)?;
    let curve = input.announcing(progress, |progress| {
        let replayer = |routers| input.replayer(routers, Project::routers_over, progress);
        let (replay, replay_padded) = (&replayer(project.router_names())?, &replayer(quick.clone())?);
        input.price(|view| Sweep { view, replay, replay_padded, shortlister, options: options.clone() }.run())
    })?;
    let replayed = curve.points.iter().flat_map(|point| &point.routers).all(|router| router.errors == 0);
    Ok((curve, replayed && input.is_whole()))
}
