//! The few skills that fit one request.

mod card;
mod index;
mod sources;

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::Error;
use crate::catalog::{Catalog, SkillId};
use crate::improve::explain::plan::{self, Step};
use crate::privacy::{Masked, Reveal};
use crate::progress::{Progress, Silent};
use crate::project::{Flags, Project};
use crate::router::{Request, Router, RouterFailure, paste, shortlist};
use crate::runtime::{self, Availability, Visibility};
use card::Card;
use index::IndexCache;

/// The router behind `route`, the hook and the price of a shortlist. `routers` in the settings is for testing.
pub(crate) const USUAL_ROUTER: &str = "learned";

fn router_of(flags: &Flags) -> &str {
    flags.routers.first().map_or(USUAL_ROUTER, String::as_str)
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Query<'a> {
    /// Of any length.
    pub text: &'a str,
    pub top: usize,
    /// Also work out the plan. The skills are the same without it.
    pub with_plan: bool,
    /// Check only a bounded part of the library, and never build the index: answer from a stale one, or with
    /// nothing, and set [`Shortlist::needs_rebuild`].
    pub in_a_hurry: bool,
}

/// The skills that fit a request.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Shortlist {
    /// Best first; empty when nothing fits.
    pub skills: Vec<Offer>,
    pub(crate) plan: Vec<Step>,
    /// The index is stale or missing. [`refresh`] mends that.
    #[serde(skip)]
    pub(crate) needs_rebuild: bool,
    /// There was not even a stale one to answer from.
    #[serde(skip)]
    pub(crate) lacks_index: bool,
    /// It is time for [`refresh`] to check the rest of the library. Only one caller is told so.
    #[serde(skip)]
    pub(crate) needs_check: bool,
}

impl Shortlist {
    /// The ids of the skills that a compound request asks for, in the order that its words and their events and hooks imply.
    ///
    /// Each is among [`skills`](Self::skills). There are none for a request that asks for one skill without hooks.
    pub fn plan(&self) -> impl ExactSizeIterator<Item = &str> {
        self.plan.iter().map(|step| &*step.skill)
    }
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
    #[serde(skip)]
    pub summary: String,
    /// What the agent calls it.
    #[serde(skip)]
    pub(crate) name: String,
    #[serde(skip)]
    pub(crate) visibility: Visibility,
    /// `path`, absolute.
    #[serde(skip)]
    pub(crate) file: PathBuf,
}

/// Does what `routeval route` does: at most `top` skills of the library at `path` that fit `request`.
///
/// The first call learns the library and keeps an index in the user's cache. Later ones notice any edit.
///
/// ```
/// let shortlist = routeval::route("has my flight landed", "fixtures/assistant", 5)?;
/// assert_eq!(shortlist.skills[0].id, "flight-tracker");
/// # Ok::<(), routeval::Error>(())
/// ```
pub fn route(request: &str, path: impl AsRef<Path>, top: usize) -> Result<Shortlist, Error> {
    let query = Query { text: request, top, with_plan: true, in_a_hurry: false };
    run(&Flags::default(), path.as_ref(), query, &Silent).map(Masked::into_inner)
}

pub(crate) fn run(
    flags: &Flags,
    path: &Path,
    query: Query<'_>,
    progress: &dyn Progress,
) -> Result<Masked<Shortlist>, Error> {
    let shortlist = match IndexCache::new(flags, path)? {
        Some(cache) if query.in_a_hurry => cache.shortlist_in_a_hurry(query)?,
        Some(cache) => cache.shortlist(query, progress)?,
        None => LoadedLibrary::open(flags, path)?.shortlist(query, progress)?,
    };
    Ok(Masked::without_project(shortlist))
}

/// Brings the index up to date, unless another process is at it.
pub(crate) fn refresh(flags: &Flags, path: &Path) -> Result<(), Error> {
    IndexCache::new(flags, path)?.map_or(Ok(()), |cache| cache.refresh())
}

/// Whether the agent has a skill of this name, be it hidden or not.
pub(crate) fn has_skill(flags: &Flags, path: &Path, name: &str) -> Result<bool, Error> {
    let names = match IndexCache::new(flags, path)?.and_then(|cache| cache.names()) {
        Some(names) => names,
        None => LoadedLibrary::open(flags, path)?.names(),
    };
    Ok(names.iter().any(|own| own == name))
}

/// A library as it is now, with what the agent does with each skill.
struct LoadedLibrary {
    project: Project,
    /// The project's, with each skill that may be offered within a router's reach.
    catalog: Catalog,
    availabilities: Vec<Availability>,
}

impl LoadedLibrary {
    fn open(flags: &Flags, path: &Path) -> Result<Self, Error> {
        // What is learned is stored, so no flag may put real names into it.
        let project = Project::load_with(path, flags, |settings| settings.flags.reveal = Reveal::default())?;
        project.catalog().require_skills()?;
        let catalog = project.catalog().skills_alone();
        let availabilities = project.library.runtime.availabilities(&catalog);
        let catalog = runtime::within_reach(catalog, &availabilities);
        Ok(Self { project, catalog, availabilities })
    }

    fn names(&self) -> Vec<String> {
        self.availabilities.iter().map(|availability| availability.name.clone()).collect()
    }

    fn card(&self, id: SkillId) -> Option<Card> {
        Card::of(&self.catalog, &self.availabilities, id, self.project.redactor())
    }

    /// With no index.
    fn shortlist(&self, query: Query<'_>, progress: &dyn Progress) -> Result<Shortlist, Error> {
        let (project, name) = (&self.project, router_of(&self.project.settings.flags));
        let router = project.build_routers(&[name.to_owned()], &self.catalog, progress)?.remove(0).router;
        if project.router_info(name).is_noisy {
            router.prepare(&[Request::live(&paste::clip(query.text))], progress)?;
        }
        match shortlist_of(&*router, query, self.catalog.skills.len(), &|id| self.card(id)) {
            Err(_) if crate::dry_run::is_on() => Ok(Shortlist::default()),
            found => found.map_err(|failure| Error::router(name, failure.0, "Try another --router.")),
        }
    }
}

fn shortlist_of(
    router: &dyn Router,
    query: Query<'_>,
    skills: usize,
    card: &dyn Fn(SkillId) -> Option<Card>,
) -> Result<Shortlist, RouterFailure> {
    let text = paste::clip(query.text);
    let fitting = shortlist::of(router, &Request::live(&text), query.top, skills, &|id| card(id).is_some())?;
    let skills = fitting.skills.iter().filter_map(|found| Some(card(found.skill)?.offer(found.score)));
    let steps =
        fitting.steps.iter().filter(|_| query.with_plan).filter_map(|id| Some((*id, card(*id)?.flow)));
    let plan = plan::in_stages(steps, &fitting.phases);
    Ok(Shortlist { skills: skills.collect(), plan, ..Shortlist::default() })
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(dunce::simplified(path))
        .map_or_else(|_| path.to_owned(), |path| path.components().collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::router::learned::stored::{Stored, TrainingSet};
    use crate::service::cache::record_file::RecordFile;

    #[test]
    fn the_stored_model_ranks_exactly_as_the_one_in_memory() {
        let project = Project::open("fixtures/assistant").unwrap();
        let in_memory = project.build_routers(&["learned".to_owned()], project.catalog(), &Silent).unwrap();
        let training =
            TrainingSet::new("learned", toml::Table::new(), project.context(project.catalog(), &Silent));
        let (training, label) = (training.unwrap(), [7; 32]);
        let model = Stored::on(RecordFile::in_memory(training.fit(label)), &label).unwrap();
        let stored = model.router(&training.into_params());
        let cases = project.suite().unwrap().cases;
        let mut ranked = 0;
        for pair in cases.windows(2) {
            let (first, second) = (&pair[0].intent, &pair[1].intent);
            for text in [first.to_string(), format!("{first} zqx 礼物, but don't {second}")] {
                let rank = |router: &dyn Router| router.route(&Request::live(&text), 99).unwrap().candidates;
                let expected = rank(&*in_memory[0].router);
                assert_eq!(rank(&stored), expected, "{text}");
                ranked += expected.len();
            }
        }
        assert!(ranked > cases.len() && !model.is_damaged());
    }
}
