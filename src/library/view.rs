//! A library as one agent loads and lists it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use crate::catalog::{Catalog, Role, Root, Skill, distinct_paths};
use crate::diagnostic::Source;
use crate::runtime::hook::Hooked;
use crate::runtime::{self, EXTRA, Listing, Room, Runtime, Visibility};
use crate::{Error, file};

#[derive(Clone)]
pub(crate) struct AgentView {
    pub runtime: Runtime<'static>,
    pub catalog: Arc<Catalog>,
    /// What shows that the library is for this agent; `None` when that is only assumed.
    pub because: Option<String>,
    sent: OnceLock<Arc<Sent>>,
}

/// The listing that the agent sends on every turn.
pub(crate) struct Sent {
    /// Without the agent's fixed instructions, which take `fixed_tokens`.
    pub text: String,
    pub fixed_tokens: usize,
    /// The budget, in words; empty when there is none.
    pub budget: String,
    pub room: Option<Room>,
    /// The skills did not fit together, as opposed to one description being too long.
    pub overflowed: bool,
    /// What every user of this agent should hear once, such as that it sends no descriptions.
    pub notice: Option<String>,
    /// One for each skill of [`Catalog::with_shadowed`].
    skills: Vec<Shown>,
}

/// One skill in a listing. The texts lack the listing's escapes.
#[derive(Debug, Clone, Default)]
pub(crate) struct Shown {
    pub visibility: Visibility,
    pub name: String,
    pub description: String,
    /// The plugin that is installed alone, and so has a budget of its own; `None` for the project's own skills.
    pub installation: Option<Arc<str>>,
    /// The skills of that installation do not fit together.
    pub is_over_budget: bool,
}

impl AgentView {
    pub(super) fn new(
        catalog: Catalog,
        settings: runtime::Settings,
        because: Option<String>,
    ) -> Result<Self, Error> {
        let runtime = Runtime::owning(&catalog.layout, settings)?;
        Ok(Self { runtime, catalog: Arc::new(catalog), because, sent: OnceLock::new() })
    }

    pub(crate) fn name(&self) -> &'static str {
        self.runtime.profile.name
    }

    /// The file or folder that speaks for it; `None` if it is named or assumed.
    pub(crate) fn mark(&self) -> Option<&str> {
        self.because.as_deref().filter(|because| self.runtime.profile.marks.contains(because))
    }

    /// Whether the project's settings for this agent hold routeval's prompt hook.
    pub(crate) fn has_hook(&self) -> bool {
        let Ok(agent) = Hooked::named(self.name()) else { return false };
        let path = agent.project_file(&self.catalog.layout.base);
        let text = file::read_text(&path, file::DOCUMENT_LIMIT);
        text.is_ok_and(|text| agent.installed(&path, &text).is_ok_and(|command| command.is_some()))
            && self.runtime.hooks_switched_off().is_none()
    }

    pub(super) fn has_skills(&self) -> bool {
        !self.catalog.skills.is_empty()
    }

    /// Whether it is credited with skills that users would first have to copy to a folder of its own.
    pub(crate) fn is_as_installed(&self) -> bool {
        let is_copied =
            |root: &Root| root.role == Role::Source && root.plugin.is_none() && root.label != EXTRA;
        self.because.is_none() || self.catalog.layout.roots.iter().any(is_copied)
    }

    /// By the same ids, so that a case has one id whichever of the two it is read with.
    pub(super) fn loads_all_of(&self, general: &Catalog) -> bool {
        let has =
            |skill: &Skill| self.catalog.skills.binary_search_by(|own| own.name.cmp(&skill.name)).is_ok();
        general.skills.iter().all(has) && self.catalog.resolvers.len() >= general.resolvers.len()
    }

    pub(crate) fn sends_descriptions(&self) -> bool {
        self.sent().notice.is_none()
    }

    /// Renders the listing anew, with its entries. [`sent`](Self::sent) keeps it.
    pub(crate) fn listing(&self) -> Listing<'_> {
        self.runtime.manifest(&self.catalog, self.runtime.usual_cap())
    }

    pub(crate) fn sent(&self) -> &Sent {
        // Rendering uses the thread pool, which could come back here while a `get_or_init` holds the cell.
        self.sent.get().unwrap_or_else(|| {
            let sent = Arc::new(Sent::of(self.listing(), &self.catalog));
            self.sent.get_or_init(|| sent)
        })
    }

    /// Every skill that the agent came upon, shadowed ones too, and how it is listed.
    pub(crate) fn skills(&self) -> impl Iterator<Item = (&Skill, &Shown)> {
        self.catalog.with_shadowed().zip(&self.sent().skills)
    }
}

impl Sent {
    fn of(listing: Listing<'_>, catalog: &Catalog) -> Self {
        let is_over_budget = listing.overflowed;
        let entries = listing.entries.iter().map(|entry| {
            let (name, description) = (entry.name.to_string(), entry.description.to_string());
            (
                entry.skill,
                Shown {
                    visibility: listing.visibility(entry),
                    name,
                    description,
                    installation: None,
                    is_over_budget,
                },
            )
        });
        let dropped = Shown { visibility: Visibility::Dropped, is_over_budget, ..Shown::default() };
        let dropped = listing.dropped.iter().map(|skill| (*skill, dropped.clone()));
        let mut by_skill: HashMap<_, _> =
            entries.chain(dropped).map(|(skill, shown)| (std::ptr::from_ref(skill), shown)).collect();
        let skills = catalog.with_shadowed().map(|skill| by_skill.remove(&std::ptr::from_ref(skill)));
        let skills = skills.map(Option::unwrap_or_default).collect();
        let Listing { text, fixed, budget, room, overflowed, notice, .. } = listing;
        Self { text, fixed_tokens: fixed.tokens, budget, room, overflowed, notice, skills }
    }
}

/// Cases may be kept in a folder that the agent does not read. A copy of a file that it has adds none.
pub(super) fn add_cases_of(general: &Catalog, catalog: &mut Catalog) {
    let own = std::mem::take(&mut catalog.fixture_files);
    if own == general.fixture_files {
        catalog.fixture_files = own;
        return;
    }
    let content = |path: &PathBuf| (file::name(&file::parent(path)), std::fs::read(path).ok());
    let mut known: foldhash::HashSet<_> = own.iter().map(content).collect();
    let real: foldhash::HashSet<_> = own.iter().map(|path| file::real(path)).collect();
    // The general search's path is the one that a diff has, where a link gives a file two.
    let is_news = |path: &&PathBuf| real.contains(&file::real(path)) || known.insert(content(path));
    catalog.fixture_files = distinct_paths(general.fixture_files.iter().filter(is_news).chain(&own).cloned());
}

/// Has reports show a file that an agent reaches through a link by the path that `general` has for it.
/// One file then has one name in every view, and it is the name that a diff has.
pub(super) fn show_links_as_in(general: &Catalog, catalog: &mut Catalog) {
    let known: foldhash::HashSet<_> = general.with_shadowed().map(|skill| &skill.source.file).collect();
    let others: Vec<_> =
        catalog.with_shadowed().filter(|skill| !known.contains(&skill.source.file)).collect();
    if others.is_empty() {
        return;
    }
    let by_target: HashMap<_, _> =
        general.with_shadowed().map(|skill| (file::real(&skill.path), &skill.source.file)).collect();
    let shown_as =
        |skill: &Skill| Some((skill.source.file.clone(), *by_target.get(&file::real(&skill.path))?));
    let renamed: HashMap<_, _> = others.into_iter().filter_map(shown_as).collect();
    let rename = |source: &mut Source| {
        if let Some(file) = renamed.get(&source.file) {
            source.file = Arc::clone(file);
        }
    };
    for skill in catalog.skills.iter_mut().chain(&mut catalog.shadowed) {
        rename(&mut skill.source);
        skill.triggers.iter_mut().for_each(|trigger| rename(&mut trigger.source));
    }
    catalog.diagnostics.iter_mut().for_each(|found| rename(&mut found.source));
}
