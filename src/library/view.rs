//! A library as one agent loads and lists it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use crate::catalog::{Catalog, Role, Root, Skill, distinct_paths};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::runtime::hook::Hooked;
use crate::runtime::{self, Cap, EXTRA, Installation, Listing, Room, Runtime, Visibility};
use crate::text::{count, listed, percent_used};
use crate::{Error, file};

#[derive(Clone)]
pub(crate) struct AgentView {
    pub runtime: Runtime,
    pub catalog: Arc<Catalog>,
    /// What shows that the library is for this agent; `None` when that is only assumed.
    pub because: Option<String>,
    sent: OnceLock<Arc<Sent>>,
    skills_alone: OnceLock<Arc<Catalog>>,
}

/// The listing that the agent sends on every turn.
pub(crate) struct Sent {
    /// Without the agent's fixed instructions, which take `fixed_tokens`.
    pub text: String,
    pub fixed_tokens: usize,
    /// The budget, in words; empty when there is none.
    pub budget: String,
    /// That of the tightest installation.
    pub room: Option<Room>,
    pub installations: Vec<Installation>,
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
        let runtime = Runtime::new(&catalog.layout, &settings)?;
        Ok(Self {
            runtime,
            catalog: Arc::new(catalog),
            because,
            sent: OnceLock::new(),
            skills_alone: OnceLock::new(),
        })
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

    pub(crate) fn has_skills(&self) -> bool {
        !self.catalog.without_subagents().is_empty()
    }

    /// The catalog without its subagents, which are outside the listing that is priced and planned.
    pub(crate) fn skills_alone(&self) -> &Catalog {
        match self.catalog.subagents() {
            [] => &self.catalog,
            _ => self.skills_alone.get_or_init(|| Arc::new(self.catalog.skills_alone())),
        }
    }

    /// Those that its model is told of, whichever others the catalog has taken in.
    pub(crate) fn subagents(&self) -> &[Skill] {
        if self.runtime.has_subagents() { self.catalog.subagents() } else { &[] }
    }

    /// Whether it is credited with skills that users would first have to copy to a folder of its own.
    pub(crate) fn is_as_installed(&self) -> bool {
        let is_copied =
            |root: &Root| root.role == Role::Source && root.plugin.is_none() && root.label != EXTRA;
        let roots = &self.catalog.layout.roots;
        self.because.is_none()
            || self.catalog.skills.iter().any(|skill| roots.get(skill.root).is_some_and(is_copied))
    }

    /// By the same ids, but for a plugin's file, which the agent may name otherwise or take from another plugin.
    pub(super) fn loads_all_of(&self, general: &Catalog) -> bool {
        let of_plugins = self.catalog.skills.iter().filter(|skill| skill.plugin.is_some());
        let files: foldhash::HashSet<_> = of_plugins.map(|skill| &skill.source.file).collect();
        let has =
            |skill: &Skill| self.catalog.with_id(&skill.name).is_some() || files.contains(&skill.source.file);
        general.without_subagents().iter().all(has) && self.catalog.resolvers.len() >= general.resolvers.len()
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
            let sent = Arc::new(Sent::of(self));
            self.sent.get_or_init(|| sent)
        })
    }

    /// Every skill that the agent came upon, shadowed ones too, and how it is listed.
    pub(crate) fn skills(&self) -> impl Iterator<Item = (&Skill, &Shown)> {
        self.catalog.with_shadowed().zip(&self.sent().skills)
    }

    /// Its own skills that it does not list, and those of `library` that it lacks even as a copy.
    pub(crate) fn left_out(&self, library: &Catalog) -> Vec<Arc<str>> {
        let listed = self.skills().filter(|(_, shown)| shown.visibility.is_listed());
        let listed: foldhash::HashSet<_> = listed.map(|(skill, _)| &skill.name).collect();
        let own = self.names_and_files();
        let unlisted = self.catalog.without_subagents().iter().filter(|skill| !listed.contains(&skill.name));
        unlisted
            .chain(library.without_subagents().iter().filter(|skill| is_lacked(&own, skill)))
            .map(|skill| skill.name.clone())
            .collect()
    }

    fn names_and_files(&self) -> foldhash::HashSet<&str> {
        self.catalog.with_shadowed().flat_map(|skill| [skill.bare_name(), &*skill.source.file]).collect()
    }

    /// What a reader must know in order not to misread the agent's counts and budget.
    pub(crate) fn remarks(&self) -> Vec<String> {
        let profile = &self.runtime.profile;
        let unchecked = profile.token_caveat.filter(|_| profile.is_unchecked).map(str::to_owned);
        [
            self.in_packages(),
            self.nested(),
            self.workflows(),
            self.listed_twice(),
            self.shared_with_plugins(),
            self.separate_budgets(),
            unchecked,
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// A known agent has a note on each such folder instead.
    fn in_packages(&self) -> Option<String> {
        let roots = self.catalog.skills.iter().filter_map(|skill| self.catalog.layout.roots.get(skill.root));
        let later = roots.filter(|root| root.role == Role::Package && self.because.is_none());
        let packages: Vec<_> = later.filter_map(|root| root.package.as_deref()).collect();
        let distinct: std::collections::BTreeSet<_> = packages.iter().copied().collect();
        let names = listed(distinct.iter().map(|package| (*package).to_owned()), distinct.len());
        let (agent, skills) = (self.name(), count(packages.len(), "skill"));
        (!packages.is_empty()).then(|| format!("{agent} lists {skills} only while it works in {names}."))
    }

    /// These are no skills of the library, so no count has them.
    fn nested(&self) -> Option<String> {
        let nested = self.catalog.diagnostics.iter().filter(|found| found.code == Code::NestedSkill);
        let files: foldhash::HashSet<_> =
            nested.map(|found| file::real(Path::new(&*found.source.file))).collect();
        (!files.is_empty() && self.because.is_some()).then(|| {
            format!(
                "{} also skips {} inside other skills' folders (`routeval list --all` names them).",
                self.name(),
                count(files.len(), "SKILL.md file")
            )
        })
    }

    fn workflows(&self) -> Option<String> {
        let workflows = self.runtime.workflows(&self.catalog.layout);
        (workflows > 0 && self.because.is_some()).then(|| {
            let (agent, workflows) = (self.name(), count(workflows, "workflow"));
            format!("{agent} also lists {workflows} in its manifest. These figures leave workflows out.")
        })
    }

    fn shared_with_plugins(&self) -> Option<String> {
        let listed = self.skills().filter(|(_, shown)| shown.visibility.is_listed()).map(|(skill, _)| skill);
        let (own, of_plugins): (Vec<_>, Vec<_>) = listed.partition(|skill| skill.plugin.is_none());
        let own: foldhash::HashMap<_, _> = own.into_iter().map(|skill| (skill.last_name(), skill)).collect();
        let is_copy = |skill: &&&Skill| own.get(skill.last_name()).is_some_and(|own| skill.is_copy_of(own));
        let (agent, copies) = (self.name(), of_plugins.iter().filter(is_copy).count());
        (copies > 0).then(|| {
            format!(
                "The plugins repeat {} of the project. With them installed, {agent} lists both copies, so the figures count both.",
                count(copies, "skill")
            )
        })
    }

    fn listed_twice(&self) -> Option<String> {
        let namesakes = self.skills().skip(self.catalog.skills.len());
        let mut twice =
            namesakes.filter(|(_, shown)| shown.visibility.is_listed()).filter_map(|(copy, _)| {
                let id = self.catalog.find(&copy.name)?;
                self.sent().skills[id.index()].visibility.is_listed().then(|| [self.catalog.skill(id), copy])
            });
        let [first, second] = twice.next()?.map(|skill| self.runtime.source_of(&self.catalog, skill));
        let places = if first == second { first.to_owned() } else { format!("{first} and {second}") };
        let (agent, skills) = (self.name(), count(1 + twice.count(), "skill"));
        Some(format!(
            "{agent} lists {skills} twice, as it keeps every skill of one name that it finds in {places}."
        ))
    }

    fn separate_budgets(&self) -> Option<String> {
        let tightest = Installation::tightest(&self.sent().installations)?;
        let total = self.runtime.with_all_installed().manifest(&self.catalog, Cap::Budgeted).room;
        let (Room { needed, limit, .. }, agent) = (total?, self.name());
        let plugins = self.sent().installations.iter().filter(|part| part.plugin.is_some()).count();
        let cut = if needed > limit {
            " The agent would then cut it. To test some plugins together, pass --plugin A,B."
        } else {
            ""
        };
        (plugins > 1 || needed > limit).then(|| {
            format!(
                "People install plugins one by one, so each has the whole budget. \"budget used\" is for {tightest}, \
                 which uses the most. With every plugin installed, the manifest of {agent} would take {} of the budget.{cut}",
                percent_used(needed, limit)
            )
        })
    }
}

impl Sent {
    fn of(agent: &AgentView) -> Self {
        let (listing, catalog) = (agent.listing(), &agent.catalog);
        let alone = agent.runtime.installed_alone(&catalog.layout);
        let over = listing.installations.iter().filter(|part| part.overflowed).map(|part| &part.plugin);
        let over: foldhash::HashSet<_> = over.collect();
        let shown = |skill: &Skill, visibility, name: &str, description: &str| {
            let installation = alone.get(skill.root).cloned().flatten();
            let (name, description, is_over_budget) = (
                name.to_owned(),
                description.to_owned(),
                !skill.is_subagent() && over.contains(&installation),
            );
            (std::ptr::from_ref(skill), Shown { visibility, name, description, installation, is_over_budget })
        };
        let subagents = agent.runtime.list_subagents(catalog, agent.subagents());
        let entries = listing.entries.iter().chain(&subagents.entries);
        let entries = entries
            .map(|entry| shown(entry.skill, listing.visibility(entry), &entry.name, &entry.description));
        let dropped = listing.dropped.iter().map(|skill| shown(skill, Visibility::Dropped, "", ""));
        let mut by_skill: HashMap<_, _> = entries.chain(dropped).collect();
        let skills = catalog.with_shadowed().map(|skill| by_skill.remove(&std::ptr::from_ref(skill)));
        let skills = skills.map(Option::unwrap_or_default).collect();
        let Listing { text, fixed, budget, room, installations, notice, .. } = listing;
        Self { text, fixed_tokens: fixed.tokens, budget, room, installations, notice, skills }
    }
}

/// Makes a warning of the note on a plain folder whose skills none of the detected agents loads.
/// A dot folder may be for an agent that routeval does not know.
pub(super) fn warn_of_unloaded(views: &mut [AgentView]) {
    let skills = views.iter().flat_map(|view| view.catalog.without_subagents());
    let loaded: foldhash::HashSet<_> = skills.map(|skill| skill.bare_name().to_owned()).collect();
    for view in views {
        let Catalog { obstacles, diagnostics, layout, .. } = Arc::make_mut(&mut view.catalog);
        let is_lost = |path: &Path| {
            path.strip_prefix(&layout.base)
                .is_ok_and(|below| !below.iter().any(|part| part.to_string_lossy().starts_with('.')))
                && !loaded.contains(&file::name(&file::parent(path)))
        };
        let lost = obstacles.iter().filter(|(path, _)| is_lost(path)).map(|(_, cause)| &cause.source);
        let lost: foldhash::HashSet<_> = lost.collect();
        for found in diagnostics
            .iter_mut()
            .filter(|found| found.code == Code::NotSearched && lost.contains(&found.source))
        {
            let Diagnostic { source, message, help, .. } = found.clone();
            *found = Diagnostic::warning(Code::UnsupportedSkillsFolder, source, message, help);
        }
    }
}

/// Marks the skills of `general` that no agent has, even as a copy, and adds the commands that compete with the rest.
/// A library with a resolver is left alone, as that may lead to any skill.
pub(super) fn reconcile(views: &[AgentView], general: &mut Catalog) {
    if views.iter().any(AgentView::has_skills) && !runtime::detect::shows_triggers(general) {
        let had: Vec<_> = views.iter().map(AgentView::names_and_files).collect();
        for skill in general.skills.iter_mut().filter(|skill| !skill.is_subagent()) {
            skill.is_uninstalled = had.iter().all(|own| is_lacked(own, skill));
        }
        if let [only] = views
            && only.catalog.skills.iter().any(Skill::is_skill)
        {
            general.add_commands_of(&only.catalog);
        }
    }
}

fn is_lacked(names_and_files: &foldhash::HashSet<&str>, skill: &Skill) -> bool {
    !names_and_files.contains(skill.bare_name()) && !names_and_files.contains(&*skill.source.file)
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
