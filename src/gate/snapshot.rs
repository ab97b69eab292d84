//! What the harm rule needs to know of a library. A baseline stores it, and holds no score.

mod take;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::diagnostic::Code;
use crate::runtime::Visibility;
use crate::text::{self, Redactor};

/// These stand among the agents of [`SkillState::listed`], for the other ways in which a model may learn of a skill.
pub(super) const RESOLVER: &str = "the resolver";
pub(super) const HOOK: &str = "the prompt hook";
/// For a skill that no known agent loads where it lies, and that users install elsewhere.
pub(super) const ONCE_INSTALLED: &str = "any agent that installs it";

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
    /// Earlier releases did not look for subagents, so none in their snapshots is no news.
    pub knows_subagents: bool,
    /// The settings that decide a verdict, by their keys in routeval.toml.
    pub settings: BTreeMap<String, String>,
    /// What a turn costs under each agent.
    pub listing_tokens: BTreeMap<String, usize>,
    /// A key for each error of `check`, with no position and no text of a case.
    pub errors: Vec<String>,
    /// Empty in a baseline that does not say.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub agents: BTreeMap<String, AgentState>,
    /// A key for each stored answer that is stale.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub stale_answers: BTreeSet<String>,
    /// The flags that chose the cases, if any did.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub selection: Vec<String>,
    /// It was accepted for a skills folder, and the repository around that folder is another library.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub folder_alone: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct AgentState {
    /// The file or folder that speaks for it; none if it was named or assumed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mark: Option<String>,
    /// It loads the skills where they lie, and is not just shown them as if they were installed.
    pub loads_in_place: bool,
}

impl Facts {
    /// No baseline excuses a real name or a secret.
    pub(super) fn drop_privacy_errors(&mut self) {
        self.errors.retain(|key| key.split(' ').next() != Some(Code::Privacy.name()));
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SkillState {
    pub skill: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_subagent: bool,
    /// From the library's top folder.
    pub file: String,
    /// With its `when_to_use`.
    pub description: String,
    /// What a model reads instead, where that is known and differs. The loss to an overfull listing is not in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown: Option<String>,
    /// By agent.
    pub listed: BTreeMap<String, Visibility>,
    /// The agents under which the listing that holds it is over its budget.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub over_budget: BTreeSet<String>,
    /// A first `accept` of another skill recorded it, so its line excuses nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unreviewed: bool,
}

/// The subagents among `states`, or else the rest. Each has rivals only of its own kind.
pub(super) fn of_kind(
    states: &BTreeMap<String, SkillState>,
    subagents: bool,
) -> BTreeMap<String, SkillState> {
    let own = states.iter().filter(|(_, state)| state.is_subagent == subagents);
    own.map(|(id, state)| (id.clone(), state.clone())).collect()
}

/// A skill's id without its plugin.
pub(super) fn bare_name(id: &str) -> &str {
    id.rsplit(':').next().unwrap_or(id)
}

impl Snapshot {
    /// Takes secrets and denylisted names out of it, for the baseline's file.
    pub(super) fn redact(&mut self, redactor: &Redactor) {
        let skills =
            self.skills.values_mut().flat_map(|state| state.shown.iter_mut().chain([&mut state.description]));
        skills.chain(self.facts.settings.values_mut()).for_each(|text| redactor.for_storing(text));
    }

    /// With what was redacted put back wherever the text is the same `today`, so that it does not read as an edit.
    pub(super) fn restored(&self, today: &Self) -> Cow<'_, Self> {
        let mut snapshot = Cow::Borrowed(self);
        for (id, old) in &self.skills {
            let states = today.skills.get(id).into_iter().chain(today.skills.values());
            let texts = || states.clone().flat_map(|state| [&*state.description, state.text()]);
            let [description, shown] = [&old.description, old.text()].map(|old| text::restored(old, texts()));
            if description.or(shown).is_some() {
                let shown = old.shown.as_deref().map(|old| shown.unwrap_or(old).to_owned());
                let description = description.unwrap_or(&old.description).to_owned();
                snapshot.to_mut().skills.insert(id.clone(), SkillState { description, shown, ..old.clone() });
            }
        }
        snapshot
    }

    /// Takes in a skill from a snapshot with the facts `theirs`. A PATH inside the repository is taken as installed,
    /// which says nothing of what an agent loads from the repository.
    pub(super) fn update(&mut self, id: String, mut state: SkillState, theirs: &Facts) {
        let (old, is_listed) = (self.skills.get(&id), state.is_listed());
        for agent in self.facts.agents_in_place_unlike(theirs) {
            let was = old.and_then(|old| old.listed.get(agent)).copied().unwrap_or(Visibility::Absent);
            if !was.is_listed() {
                let once_installed = if is_listed { Visibility::Described } else { Visibility::Absent };
                state.listed.extend([(agent.clone(), was), (ONCE_INSTALLED.to_owned(), once_installed)]);
                state.over_budget.remove(agent);
                state.shown = None;
            }
        }
        self.skills.insert(id, state);
    }

    /// With each skill's whole description as the text that its model reads.
    pub(super) fn uncut(&self) -> Self {
        let mut snapshot = self.clone();
        snapshot.skills.values_mut().for_each(|state| state.shown = None);
        snapshot
    }
}

impl Facts {
    /// The agents that load the skills where they lie here, and are only shown them as if installed in `other`.
    pub(super) fn agents_in_place_unlike<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a String> {
        let is_as_installed =
            |agent: &String| other.agents.get(agent).is_some_and(|state| !state.loads_in_place);
        self.agents
            .iter()
            .filter(move |(agent, state)| state.loads_in_place && is_as_installed(agent))
            .map(|(agent, _)| agent)
    }

    /// Whether `--plugin` chose the same plugins, and so the same manifest.
    pub(super) fn has_plugins_of(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|facts| {
            BTreeSet::from_iter(facts.selection.iter().filter(|flag| flag.starts_with("--plugin ")))
        });
        own == others
    }
}

impl SkillState {
    pub(crate) fn text(&self) -> &str {
        self.shown.as_deref().unwrap_or(&self.description)
    }

    pub(crate) fn is_listed(&self) -> bool {
        self.listed.values().any(|visibility| visibility.is_listed())
    }
}
