//! What the harm rule needs to know of a library. A baseline stores it, and holds no score.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::catalog::Skill;
use crate::diagnostic::Code;
use crate::library::{AgentView, Library};
use crate::runtime::Visibility;
use crate::{file, text};

/// Stands among the agents of [`SkillState::listed`].
const RESOLVER: &str = "the resolver";

#[derive(Debug, Clone, Default)]
pub(crate) struct Snapshot {
    pub facts: Facts,
    /// By id.
    pub skills: BTreeMap<String, SkillState>,
}

/// What holds for the library as a whole.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Facts {
    /// The release of routeval that took the snapshot.
    pub release: String,
    /// The settings that decide a verdict, by their keys in routeval.toml.
    pub settings: BTreeMap<String, String>,
    /// What a turn costs under each agent.
    pub listing_tokens: BTreeMap<String, usize>,
    /// A key for each error of `check`, with no position and no text of a case.
    pub errors: Vec<String>,
}

impl Facts {
    /// No baseline excuses a real name or a secret.
    pub(super) fn drop_privacy_errors(&mut self) {
        self.errors.retain(|key| key.split(' ').next() != Some(Code::Privacy.name()));
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SkillState {
    pub skill: String,
    /// From the library's top folder.
    pub file: String,
    /// With its `when_to_use`.
    pub description: String,
    /// What the model reads instead, where that is known and differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown: Option<String>,
    /// By agent. A resolver counts as one.
    pub listed: BTreeMap<String, Visibility>,
}

impl Snapshot {
    /// The skills as `agents` list them. The facts are the caller's to add.
    pub(crate) fn of(library: &Library, agents: &[AgentView]) -> Self {
        // An agent may load skills that the general search does not, and the user's own are no part of the library.
        let catalogs = agents.iter().map(|agent| &*agent.catalog).chain([&*library.catalog]);
        let own = catalogs.flat_map(|catalog| {
            let is_at_home =
                |skill: &Skill| catalog.layout.roots.get(skill.root).is_some_and(|root| root.is_in_home());
            catalog.skills.iter().filter(move |skill| !is_at_home(skill))
        });
        let by_file: BTreeMap<_, _> = own.map(|skill| (&*skill.source.file, skill)).collect();
        let mut states: BTreeMap<_, _> =
            by_file.iter().map(|(file, skill)| (*file, SkillState::of(skill, library))).collect();
        for agent in agents {
            for state in states.values_mut() {
                state.listed.insert(agent.name().to_owned(), Visibility::Absent);
            }
            for (skill, shown) in agent.skills().filter(|(_, shown)| shown.visibility != Visibility::Absent) {
                if let Some(state) = states.get_mut(&*skill.source.file) {
                    state.listed.insert(agent.name().to_owned(), shown.visibility);
                }
            }
        }
        let skills = states.into_values().map(|state| (state.skill.clone(), state)).collect();
        Self { facts: Facts { release: env!("CARGO_PKG_VERSION").to_owned(), ..Facts::default() }, skills }
    }

    /// With each skill's whole description as the text that its model reads.
    pub(super) fn uncut(&self) -> Self {
        let mut snapshot = self.clone();
        snapshot.skills.values_mut().for_each(|state| state.shown = None);
        snapshot
    }
}

impl SkillState {
    fn of(skill: &Skill, library: &Library) -> Self {
        let (description, routed) = (skill.prose(), library.routed());
        let shown = routed.find(&skill.name).map(|id| routed.skill(id)).filter(|seen| seen.is_reachable());
        let is_alike =
            |shown: &String| *shown == description || text::normalize(shown) == text::normalize(&description);
        let has_row = skill.is_resolvable() && !skill.switched_off;
        let row = (RESOLVER.to_owned(), if has_row { Visibility::Described } else { Visibility::Absent });
        Self {
            skill: skill.name.to_string(),
            file: file::display(skill.path.strip_prefix(&library.layout.base).unwrap_or(&skill.path)),
            shown: shown.map(Skill::prose).filter(|shown| !is_alike(shown)),
            description,
            listed: library.shows_triggers.then_some(row).into_iter().collect(),
        }
    }

    pub(crate) fn text(&self) -> &str {
        self.shown.as_deref().unwrap_or(&self.description)
    }

    pub(crate) fn is_listed(&self) -> bool {
        self.listed.values().any(|visibility| visibility.is_listed())
    }
}
