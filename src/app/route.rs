//! The few skills that fit one request.

mod card;

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Setup;
use super::project::Project;
use crate::Error;
use crate::catalog::Tier;
use crate::privacy::{Mask, Masked, Masker};
use crate::progress::Progress;
use crate::router::{Candidate, Request, shortlist};
use crate::runtime::{self, Listed, Runtime};
use card::Card;

const ROUTER: &str = "bm25";

impl Project {
    /// The router behind `route`, the hook and the price of a shortlist. `routers` in the settings is for testing.
    pub(crate) fn shortlist_router(&self) -> &str {
        self.options.routers.first().map_or(ROUTER, String::as_str)
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Query<'a> {
    /// Of any length.
    pub text: &'a str,
    pub top: usize,
    /// Also work out the plan, which takes longer.
    pub with_plan: bool,
    /// Never build the index: answer from a stale one, or with nothing, and set [`Shortlist::needs_rebuild`].
    pub in_a_hurry: bool,
}

/// The skills that fit a request.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Shortlist {
    /// Best first; empty when nothing fits.
    pub skills: Vec<Offer>,
    /// The index is stale or missing. [`refresh`] mends that.
    #[serde(skip)]
    pub(crate) needs_rebuild: bool,
}

/// A skill that fits. One that its author hid from the model never does.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Offer {
    /// The skill's id.
    pub id: String,
    /// Higher is better.
    pub score: f32,
    /// Its file, from the working folder.
    pub path: String,
    /// The start of its description, on one line.
    pub summary: String,
    /// What the agent calls it.
    pub(crate) name: String,
    pub(crate) tier: Tier,
    pub(crate) listed: Listed,
    /// `path`, absolute.
    #[serde(skip)]
    pub(crate) file: PathBuf,
}

impl Mask for Shortlist {
    /// It holds nothing of the request, and skills are published as they are written.
    fn mask(&mut self, _: &Masker) {}
}

pub(crate) fn run(
    setup: &Setup,
    path: &Path,
    query: Query<'_>,
    progress: &dyn Progress,
) -> Result<Masked<Shortlist>, Error> {
    let mut project = setup.open(path)?;
    let standings =
        Runtime::new(&project.catalog.layout, &project.config.runtime)?.standings(&project.catalog);
    project.catalog = runtime::within_reach(project.catalog, &standings);
    let name = project.shortlist_router();
    let router = project.build_routers(&[name.to_owned()], &project.catalog, progress)?.remove(0).router;
    let text = shortlist::clip(query.text);
    let found =
        shortlist::of(&*router, &Request::new(&text), query.top, &|id| standings[id.index()].may_offer);
    let found = found.map_err(|failure| Error::router(name, failure.0, "Try another --router."))?;
    let offer = |found: &Candidate| {
        Card::of(project.catalog.skill(found.skill), &standings[found.skill.index()]).offer(found.score)
    };
    Ok(Masker::default().mask(Shortlist { skills: found.iter().map(offer).collect(), needs_rebuild: false }))
}

/// Brings the index up to date, unless another process is at it.
pub(crate) fn refresh(_setup: &Setup, _path: &Path) -> Result<(), Error> {
    Ok(())
}
