//! What does each agent runtime show its model?

mod agents;
mod availability;
pub(crate) mod detect;
mod discover;
pub(crate) mod drive;
pub(crate) mod hook;
mod host;
mod installation;
mod listing;
mod patch;
mod profile;
mod reading;
mod resolver;
mod settings;
mod tiers;
pub(crate) mod transcript;

use foldhash::HashMap;

pub(crate) use agents::tools;
pub(crate) use availability::{Availability, within_reach};
pub(crate) use detect::detect;
pub(crate) use discover::{EXTRA, load, load_with, may_hold_subagents, premises};
pub(crate) use listing::{
    Cap, Entry, Installation, Listing, Room, Visibility, largest, loads_later, utf16_length,
};
pub(crate) use patch::SettingsPatch;
pub(crate) use resolver::{resolver_row, resolver_text};
pub(crate) use settings::Settings;

use crate::catalog::{Catalog, Layout, Origin, Skill, Tier, distinct_paths};
use crate::{Error, text};
use agents::{AGENTS, Agent};
use host::{HostSettings, Scope};
use profile::Profile;
use reading::LoadResult;

/// Every value of `--runtime`, the default first.
pub(crate) fn names() -> Vec<&'static str> {
    AGENTS.iter().map(|agent| agent.profile().name).collect()
}

pub(crate) fn is_name(name: &str) -> bool {
    AGENTS.iter().any(|agent| agent.profile().name.eq_ignore_ascii_case(name))
}

fn agent_named(name: &str) -> Result<&'static dyn Agent, Error> {
    AGENTS.iter().copied().find(|agent| agent.profile().name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let remedy = format!("{}The agents are {}.", text::did_you_mean(name, names()), names().join(", "));
        Error::usage(format!("there is no agent named `{name}`"), remedy)
    })
}

/// An agent with its settings.
#[derive(Clone)]
pub(crate) struct Runtime {
    agent: &'static dyn Agent,
    pub profile: Profile,
    settings: Settings,
    pub host: HostSettings,
    copied_roots: Vec<Option<String>>,
    /// All the repository's plugins share one listing, whatever the settings say.
    installs_all: bool,
}

impl Runtime {
    /// Reads the runtime's own settings files for the library in `layout`.
    pub(crate) fn new(layout: &Layout, settings: &Settings) -> Result<Self, Error> {
        let mut own = settings.clone();
        let agent = agent_named(own.name.as_deref().unwrap_or(AGENTS[0].profile().name))?;
        let agent: &'static dyn Agent = if layout.is_tools { &tools::Tools } else { agent };
        let tiered = own.tiers.runtime.as_deref().map(agent_named).transpose()?;
        if own.name.is_some() && tiered.is_some_and(|tiered| tiered.profile().name != agent.profile().name) {
            own.tiers = settings::Tiers { pinned: own.tiers.pinned, ..Default::default() };
        }
        let settings = &own;
        let profile = agent.profile();
        let mut places = discover::settings_files(&profile, &layout.base, settings);
        places.retain(|place| place.folder.is_file());
        let with_scope = |path: std::path::PathBuf| {
            let is_at_home = places.iter().any(|place| place.folder == path && place.label.starts_with("~/"));
            (path, if is_at_home { Scope::Home } else { Scope::Project })
        };
        let files = match &settings.config {
            Some(file) => vec![(file.clone(), Scope::Both)],
            None => distinct_paths(places.iter().map(|place| place.folder.clone()))
                .into_iter()
                .map(with_scope)
                .collect(),
        };
        let (host, copied_roots) = (HostSettings::read(files, &profile)?, agent.copied_roots(layout));
        Ok(Self { agent, host, profile, settings: own, copied_roots, installs_all: false })
    }

    /// The agent by whose rules `skill` is read.
    fn reader_of(&self, skill: &Skill) -> &'static dyn Agent {
        if skill.is_subagent() { agents::DELEGATING } else { self.agent }
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    fn with_setting(&self, key: Option<&str>, value: serde_json::Value) -> Self {
        let mut runtime = self.clone();
        if let Some(key) = key {
            runtime.host.set(key, value);
        }
        runtime
    }

    pub(crate) fn is_named(&self) -> bool {
        self.settings.name.is_some()
    }

    /// No budget applies where the agent is only assumed.
    pub(crate) fn usual_cap(&self) -> Cap {
        if self.is_named() { Cap::Budgeted } else { Cap::Uncapped }
    }

    /// Tier A's listing. It holds a shadowed skill too where the runtime would.
    pub(crate) fn manifest<'c>(&self, catalog: &'c Catalog, cap: Cap) -> Listing<'c> {
        let in_tier =
            |tier| catalog.with_shadowed().filter(move |skill| skill.tier == tier && !skill.switched_off);
        // A package's skills are not even named until work reaches them.
        let is_known = |skill: &&Skill| {
            catalog.layout.roots.get(skill.root).is_none_or(|root| root.role != crate::catalog::Role::Package)
        };
        self.list_tiers(catalog, in_tier(Tier::A), in_tier(Tier::B).filter(is_known), cap)
    }

    /// The agent's limit on the skills of one folder, if a folder has more.
    pub(crate) fn load_limit_passed(&self, catalog: &Catalog) -> Option<usize> {
        let limit = self.host.limit(self.profile.load_limit?);
        let in_root = |root| catalog.skills.iter().filter(|skill| skill.root == root).count();
        (0..catalog.layout.roots.len()).any(|root| in_root(root) > limit).then_some(limit)
    }

    /// What a report says when [`load_limit_passed`](Self::load_limit_passed).
    pub(crate) fn load_limit_warning(&self, catalog: &Catalog) -> Option<String> {
        let (limit, (key, _)) = (text::thousands(self.load_limit_passed(catalog)?), self.profile.load_limit?);
        let agent = self.profile.title();
        Some(format!(
            "{agent} loads only {limit} skills from one folder. These figures assume that you raise {key}."
        ))
    }

    /// What is left of `catalog` for the model to choose from.
    ///
    /// A listed skill has the description that the listing shows. An unlisted one has only its name
    /// and triggers, and is switched off when no resolver has those. Every skill keeps its id.
    pub(crate) fn as_seen(&self, catalog: &Catalog) -> Catalog {
        let manifest = self.manifest(catalog, Cap::Budgeted);
        let subagents = self.list_subagents(catalog, catalog.subagents());
        let shown: HashMap<_, _> = manifest
            .entries
            .iter()
            .chain(&subagents.entries)
            .map(|entry| (entry.skill.key(), entry))
            .collect();
        let seen = catalog.skills.iter().map(|skill| {
            let (description, tier, is_cut) = match (shown.get(&skill.key()), skill.tier) {
                (Some(entry), tier) => {
                    let is_cut = entry.shortened || (entry.description.is_empty() && !entry.is_behind);
                    (entry.description.to_string(), tier, is_cut)
                }
                (None, Tier::B) => (String::new(), Tier::B, false),
                // The budget dropped it, and triggers in frontmatter reach no prompt by themselves.
                (None, Tier::A) if has_resolver_row(skill) => (String::new(), Tier::B, true),
                (None, _) => (String::new(), Tier::C, false),
            };
            let switched_off = tier == Tier::C;
            Skill { description, when_to_use: String::new(), tier, switched_off, is_cut, ..skill.clone() }
        });
        catalog.with_skills(seen.collect())
    }
}

pub(crate) fn has_resolver_row(skill: &Skill) -> bool {
    !skill.dispatched_from.is_empty()
        || skill.triggers.iter().any(|trigger| trigger.origin != Origin::Frontmatter)
}

/// Whether each agent whose reader is modelled reads from `new` the description that routeval does.
///
/// One that cannot read `old` either, as for a byte-order mark, is excused.
pub(crate) fn all_read_description(old: &Skill, new: &Skill) -> bool {
    let is_faulty =
        |load_result: &LoadResult| matches!(load_result, LoadResult::Dropped(_) | LoadResult::Garbled(_));
    AGENTS.iter().filter(|agent| agent.profile().has_own_reader).all(|agent| {
        let reading = agent.read(new).checked(new);
        // An agent may add `when_to_use`.
        let rest = reading.description.strip_prefix(&new.description);
        match is_faulty(&reading.load_result) {
            true => is_faulty(&agent.read(old).checked(old).load_result),
            false => rest.is_some_and(|rest| rest.is_empty() || !new.when_to_use.is_empty()),
        }
    })
}
