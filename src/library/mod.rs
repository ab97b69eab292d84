//! A library and the agents that it is for. It is loaded once, and every command reads this one.

mod text;
mod view;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

pub(crate) use text::{RoutedText, without_triggers};
pub(crate) use view::{AgentView, Shown};

use crate::Error;
use crate::catalog::{Catalog, Files, Layout};
use crate::runtime::{self, Runtime, detect};

pub(crate) struct Library {
    /// The skills under test: the first agent's if it loads all that a general search finds, and else that search's.
    pub catalog: Arc<Catalog>,
    /// The named agent, or else those that the repository shows signs of, or else the assumed one.
    /// The first is the one that is priced and routed for.
    pub views: Vec<AgentView>,
    /// Whether triggers reach a model, through a resolver or a hook.
    pub shows_triggers: bool,
    /// That of the general search, which says where files about the whole library are kept.
    pub layout: Layout,
    /// The first agent, for listing `catalog` or a variant of it.
    pub runtime: Runtime,
    /// The general search's catalog, where `catalog` is an agent's.
    general: Option<Arc<Catalog>>,
    /// As the user gave them, with no agent detected.
    settings: runtime::Settings,
    /// What the general search read, for the usual agents to load from.
    files: Files,
    usual_views: OnceLock<Vec<AgentView>>,
    routed: OnceLock<Arc<Catalog>>,
    differs: OnceLock<bool>,
}

impl std::fmt::Debug for Library {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Library").field("catalog", &self.catalog).finish_non_exhaustive()
    }
}

impl Library {
    /// `path` is a repository, a skills folder or one skill's folder.
    pub(crate) fn load(path: &Path, settings: &runtime::Settings) -> Result<Self, Error> {
        if Layout::takes_for_tools(path) {
            // The other settings are about skills, of which the same repository may have some.
            let (name, context_window) = (Some("claude-code".to_owned()), settings.context_window);
            let own = runtime::Settings { name, context_window, ..Default::default() };
            return Ok(Self { shows_triggers: false, ..Self::of(runtime::load(path, &own)?, &own)? });
        }
        let mut detected = detect(&Layout::detect(path)?);
        if settings.name.is_some() {
            return Self::for_named(path, settings);
        }
        let files = Files::default();
        let general = runtime::load_with(path, settings, &files).and_then(Catalog::unless_empty);
        if detected.is_empty() && general.is_err() && runtime::may_hold_subagents(path) {
            detected.push(detect::Detected { name: "claude-code", mark: "agents" });
        }
        if detected.is_empty() {
            return Ok(Self { files, ..Self::of(general?, settings)? });
        }
        let agents: Vec<_> = detected.iter().map(|agent| (agent.name, Some(agent.mark))).collect();
        let mut views = load_views(path, settings, &agents, general.as_ref().ok(), &files)?;
        view::warn_of_unloaded(&mut views);
        let is_empty = |view: &AgentView| view.catalog.skills.is_empty();
        let general = match general {
            Err(Error::NoSkills { .. }) if !views.iter().all(is_empty) => None,
            general => Some(Arc::new(general?)),
        };
        let loads_all = |view: &AgentView| general.as_ref().is_none_or(|all| view.loads_all_of(all));
        if views.len() > 1 {
            views.sort_by_cached_key(|view| {
                (
                    !view.has_skills(),
                    general.is_none() && is_empty(view),
                    view.is_as_installed(),
                    view.runtime.profile.is_guest,
                    !loads_all(view),
                    !view.sends_descriptions(),
                )
            });
        }
        let is_whole = loads_all(&views[0]);
        if let Some(general) = general.as_ref().filter(|_| is_whole) {
            view::add_cases_of(general, Arc::make_mut(&mut views[0].catalog));
        }
        let delegating = views.iter().find(|view| !view.subagents().is_empty());
        let delegating = delegating.map(|view| Arc::clone(&view.catalog));
        let with_subagents = |catalog: &mut Arc<Catalog>| {
            if let Some(other) = delegating.as_ref().filter(|_| catalog.subagents().is_empty()) {
                Arc::make_mut(catalog).add_subagents_of(other);
            }
            Arc::clone(catalog)
        };
        let (catalog, general) = match general {
            Some(mut general) if !is_whole => {
                view::reconcile(&views, Arc::make_mut(&mut general));
                (with_subagents(&mut general), None)
            }
            general => (with_subagents(&mut views[0].catalog), general),
        };
        Self::new(catalog, general, views, settings)
    }

    /// Where the named agent loads nothing, the skills under test are those of the general search.
    fn for_named(path: &Path, settings: &runtime::Settings) -> Result<Self, Error> {
        let own = runtime::load_with(path, settings, &Files::uncached())?;
        let unnamed = runtime::Settings { name: None, config: None, ..settings.clone() };
        match own.without_subagents().is_empty().then(|| runtime::load(path, &unnamed)) {
            Some(Ok(mut general)) => {
                general.add_subagents_of(&own);
                Self::new(Arc::new(general), None, Self::of(own, settings)?.views, &unnamed)
            }
            _ => Self::of(own.unless_empty()?, settings),
        }
    }

    /// `catalog` alone, which was loaded with `settings`.
    pub(crate) fn of(catalog: Catalog, settings: &runtime::Settings) -> Result<Self, Error> {
        let because = settings.name.as_ref().map(|_| "as named".to_owned());
        let view = AgentView::new(catalog, settings.clone(), because)?;
        Self::new(Arc::clone(&view.catalog), None, vec![view], settings)
    }

    fn new(
        catalog: Arc<Catalog>,
        general: Option<Arc<Catalog>>,
        views: Vec<AgentView>,
        settings: &runtime::Settings,
    ) -> Result<Self, Error> {
        Ok(Self {
            shows_triggers: detect::shows_triggers(&catalog) || !settings.tiers.b.is_empty(),
            layout: general.as_ref().unwrap_or(&catalog).layout.clone(),
            runtime: Runtime::new(&catalog.layout, views[0].runtime.settings())?,
            settings: settings.clone(),
            files: Files::uncached(),
            usual_views: OnceLock::new(),
            routed: OnceLock::new(),
            differs: OnceLock::new(),
            catalog,
            general,
            views,
        })
    }

    /// The agent that is priced and routed for.
    pub(crate) fn view(&self) -> &AgentView {
        &self.views[0]
    }

    /// Whether the user named an agent, or the repository shows one.
    pub(crate) fn has_known_agent(&self) -> bool {
        self.view().because.is_some()
    }

    /// Whether `catalog` is the first agent's own.
    pub(crate) fn is_agents_own(&self) -> bool {
        Arc::ptr_eq(&self.catalog, &self.view().catalog)
    }

    /// The settings that load `catalog` again.
    pub(crate) fn loaded_with(&self) -> &runtime::Settings {
        if self.is_agents_own() { self.view().runtime.settings() } else { &self.settings }
    }

    /// What a search that knows no agent finds; the named agent's catalog if there is one.
    pub(crate) fn general(&self) -> &Catalog {
        self.general.as_ref().unwrap_or(&self.catalog)
    }

    /// The known agents. With none, the library as each of the usual agents would have it, the assumed one first.
    pub(crate) fn agents(&self) -> Result<&[AgentView], Error> {
        if self.has_known_agent() {
            return Ok(&self.views);
        }
        if let Some(views) = self.usual_views.get() {
            return Ok(views);
        }
        let (path, agents) = (&self.layout.path, detect::USUAL.map(|name| (name, None)));
        let mut views = load_views(path, &self.settings, &agents, Some(&self.catalog), &self.files)?;
        views.retain(AgentView::has_skills);
        Ok(self.usual_views.get_or_init(|| views))
    }

    /// What each agent would drop, of those that [`agents`](Self::agents) do not show it with.
    /// To name an agent is to ask about that one alone.
    pub(crate) fn would_drop(&self) -> Result<Vec<detect::Drops>, Error> {
        if self.settings.name.is_some() {
            return Ok(Vec::new());
        }
        let mut shown = foldhash::HashSet::default();
        for view in self.agents()? {
            shown.extend(view.catalog.with_shadowed().map(|skill| (view.name(), &*skill.source.file)));
        }
        Ok(detect::would_drop(&self.catalog, |agent, skill| shown.contains(&(agent, &*skill.source.file))))
    }

    /// The library as `agent` has it when it is run, whether or not the repository is for that one.
    pub(crate) fn view_of(&self, agent: &str) -> Result<AgentView, Error> {
        // To run an agent is to name it, which may give it skills that it lacks when it is only detected.
        let is_same = |view: &&AgentView| {
            view.because.is_some() && view.name() == agent && view.loads_all_of(self.general())
        };
        match self.views.iter().find(is_same) {
            Some(view) => Ok(view.clone()),
            None => Ok(load_views(
                &self.layout.path,
                &self.settings,
                &[(agent, None)],
                Some(self.general()),
                &self.files,
            )?
            .swap_remove(0)),
        }
    }

    /// Where the priced agent loads none of the skills, the library that it would have once they are installed.
    pub(crate) fn as_if_installed(&self) -> Result<Option<Self>, Error> {
        if self.view().has_skills() || self.catalog.without_subagents().is_empty() {
            return Ok(None);
        }
        let named = runtime::Settings { detected: None, ..self.view().runtime.settings().clone() };
        let own = runtime::load_with(&self.layout.path, &named, &Files::uncached())?;
        let catalog = if own.without_subagents().is_empty() { Catalog::clone(&self.catalog) } else { own };
        Self::of(catalog, &named).map(Some)
    }

    /// Whether PATH is a skills folder whose repository has other skills or cases, or shows them otherwise to its agents.
    pub(crate) fn differs_from_repository(&self) -> bool {
        let Layout { path, base, focused, is_tools, .. } = &self.layout;
        let outline = |library: &Self| {
            let skills = library.catalog.skills.iter().map(|skill| Arc::clone(&skill.name));
            let agents = library.views.iter().map(|view| (view.name(), view.is_as_installed()));
            (Vec::from_iter(skills), Vec::from_iter(agents), library.catalog.fixture_files.len())
        };
        let differs =
            || !Self::load(base, &self.settings).is_ok_and(|whole| outline(&whole) == outline(self));
        // Loading uses the thread pool, which could come back here while a `get_or_init` holds the cell.
        self.differs.get().copied().unwrap_or_else(|| {
            let differs = base != path && !focused && !is_tools && differs();
            *self.differs.get_or_init(|| differs)
        })
    }

    /// For a command that would only print zeros if the priced agent had no skill.
    pub(crate) fn require_priced_skills(&self) -> Result<(), Error> {
        let view = self.view();
        if view.has_skills() {
            return Ok(());
        }
        self.catalog.require_skills()?;
        let problem = format!("{} loads none of these skills, so there is no manifest to price", view.name());
        let remedy = "`routeval check` says why. To price them as if installed, pass their folder as PATH.";
        Err(Error::usage(problem, remedy))
    }
}

/// Each agent comes with the file or folder that speaks for it, if there is one.
fn load_views(
    path: &Path,
    settings: &runtime::Settings,
    agents: &[(&str, Option<&str>)],
    general: Option<&Catalog>,
    files: &Files,
) -> Result<Vec<AgentView>, Error> {
    let load = |(name, mark): &(&str, Option<&str>)| {
        let settings = if mark.is_some() { settings.for_detected(name) } else { settings.for_agent(name) };
        let mut catalog = runtime::load_with(path, &settings, files)?;
        general.inspect(|general| view::show_links_as_in(general, &mut catalog));
        AgentView::new(catalog, settings, mark.map(str::to_owned))
    };
    // In order, so that the same error is reported every time.
    agents.par_iter().map(load).collect::<Vec<_>>().into_iter().collect()
}

/// All that [`Library::load`] goes by before it looks into a skills folder, as text to compare.
pub(crate) fn premises(path: &Path, settings: &runtime::Settings) -> Result<String, Error> {
    let mut premises = runtime::premises(path, settings)?;
    if settings.name.is_none() {
        for agent in detect(&Layout::detect(path)?) {
            premises += &runtime::premises(path, &settings.for_detected(agent.name))?;
        }
    }
    Ok(premises)
}
