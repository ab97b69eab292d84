//! A library as its agents have it, and the text that their models choose by.

use rayon::prelude::*;

use super::project::Project;
use crate::Error;
use crate::catalog::{Catalog, Skill, Tier};
use crate::runtime::{self, Cap, Runtime, detect};

/// The library, loaded as one agent loads it.
pub(crate) struct Loaded {
    /// What shows that the library is for this agent; `None` when that is only assumed.
    pub because: Option<String>,
    pub settings: runtime::Settings,
    pub catalog: Catalog,
}

impl Loaded {
    pub(crate) fn runtime(&self) -> Result<Runtime<'_>, Error> {
        Runtime::new(&self.catalog.layout, &self.settings)
    }
}

/// The named agent, or else those that the repository shows signs of, or else the usual ones.
pub(crate) fn agents(project: &Project) -> Result<Vec<Loaded>, Error> {
    let (catalog, settings) = (&project.catalog, &project.config.runtime);
    if settings.name.is_some() {
        let because = Some("as named".to_owned());
        return Ok(vec![Loaded { because, settings: settings.clone(), catalog: catalog.clone() }]);
    }
    let detected = detect::detect(&catalog.layout).into_iter();
    let mut agents: Vec<_> = detected.map(|agent| (agent.name, Some(agent.mark.to_owned()))).collect();
    if agents.is_empty() {
        agents = detect::ASSUMED.map(|name| (name, None)).into();
    }
    let load = |(name, because): (&str, Option<String>)| {
        let settings = runtime::Settings { name: Some(name.to_owned()), ..settings.clone() };
        let catalog = match runtime::load(&catalog.layout.path, &settings) {
            Err(Error::NoSkills { .. }) => Catalog::empty(&catalog.layout.path),
            catalog => catalog?,
        };
        Ok(Loaded { because, settings, catalog })
    };
    let mut agents = agents
        .into_par_iter()
        .map(load)
        .collect::<Vec<_>>()
        .into_iter()
        .collect::<Result<Vec<_>, Error>>()?;
    agents.retain(|agent| agent.because.is_some() || !agent.catalog.skills.is_empty());
    Ok(agents)
}

/// What a model chooses by.
pub(crate) struct Sight {
    pub catalog: Catalog,
    /// That text, in words.
    pub what: String,
}

impl Sight {
    pub(crate) fn of(project: &Project, agents: &[Loaded]) -> Result<Self, Error> {
        let whole = &project.catalog;
        if project.shows_triggers() {
            return Ok(Self { catalog: whole.clone(), what: "descriptions and triggers".into() });
        }
        if let [agent] = agents
            && whole.skills.iter().all(|skill| agent.catalog.find(&skill.name).is_some())
        {
            let runtime = agent.runtime()?;
            if runtime.manifest(&agent.catalog, Cap::Budgeted).notice.is_none() {
                let what = format!("what {} shows its model", runtime.profile.name);
                return Ok(Self { catalog: without_triggers(&runtime.as_seen(&agent.catalog)), what });
            }
        }
        Ok(Self { catalog: without_triggers(whole), what: "whole descriptions".into() })
    }
}

/// Without its triggers, nothing leads to a skill that is not listed.
pub(super) fn without_triggers(catalog: &Catalog) -> Catalog {
    let bare = |skill: &Skill| {
        let tier = if skill.tier == Tier::A { Tier::A } else { Tier::C };
        Skill { triggers: Vec::new(), tier, ..skill.clone() }
    };
    catalog.with_skills(catalog.skills.iter().map(bare).collect())
}
