//! Which folders a runtime searches for skills.

mod obstacles;
mod plugins;

use std::path::{Path, PathBuf};

use super::{Profile, Runtime, Settings};
use crate::catalog::{
    Catalog, Files, Layout, Plugin, PluginRules, Reach, Role, Root, Skill, Tier, files_in, holds_skills,
    link_fault,
};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::{Error, file};
use plugins::Holdings;

/// The label of a folder that settings add.
pub(crate) const EXTRA: &str = "extra";

/// The places that `pattern` names. The home folder has none without `--user`.
pub(super) fn expand(pattern: &str, base: &Path, settings: &Settings) -> Vec<Root> {
    if let Some(in_home) = pattern.strip_prefix("~/") {
        let home = std::env::home_dir().filter(|_| settings.user);
        return home.map(|home| Root::new(home.join(in_home), pattern)).into_iter().collect();
    }
    let Some((before, after)) = pattern.split_once("/*/") else {
        return vec![Root::new(base.join(pattern), pattern)];
    };
    let each = files_in(&base.join(before), |name| !name.starts_with('.')).into_iter();
    each.map(|folder| Root::new(folder.join(after), &pattern.replacen('*', &file::name(&folder), 1)))
        .collect()
}

/// Where the agent's settings may be.
pub(super) fn settings_files(profile: &Profile, base: &Path, settings: &Settings) -> Vec<Root> {
    let places = |pattern: &&str| match settings.agent_home.as_ref().filter(|_| pattern.starts_with("~/")) {
        Some(home) => vec![Root::new(home.join(file::name(Path::new(pattern))), pattern)],
        None => expand(pattern, base, settings),
    };
    profile.settings_files.iter().flat_map(places).collect()
}

/// How an agent finds skills, beyond the folders of its profile.
pub(super) trait Search: Sync {
    /// Its rules for the skills folder with this label.
    fn reach(&self, _label: &str) -> Option<Reach> {
        None
    }

    /// Where each Markdown file is a command that the model may call. On a name clash the earlier wins.
    fn command_folders(&self) -> &'static [&'static str] {
        &[]
    }

    /// The same for subagents.
    fn subagent_folders(&self) -> &'static [&'static str] {
        &[]
    }

    /// The skills folders that its settings add.
    fn added_folders(&self, _: &Runtime, _base: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The skills folders of the package that the repository is; `None` when it is none of this agent's.
    fn package_folders(&self, _base: &Path, _: &mut Vec<Diagnostic>) -> Option<Vec<PathBuf>> {
        None
    }

    /// `None` for an agent without plugins.
    fn plugin_rules(&self) -> Option<PluginRules> {
        None
    }

    /// The manifests that give their prefix to any skill below them, installed or not.
    fn prefixing_manifests(&self) -> &'static [&'static str] {
        &[]
    }

    /// The plugins that the user has installed and enabled.
    fn installed(&self, _: &Runtime, _home: &Path, _: &mut Vec<Diagnostic>) -> Vec<Plugin> {
        Vec::new()
    }

    /// How many workflows it lists beside the skills. They are programs, which routeval does not read.
    fn workflows(&self, _: &Layout) -> usize {
        0
    }

    /// The files within its reach that it does not load after all.
    fn passes_over(&self, _: &Catalog, _: &mut Vec<Diagnostic>) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// The search of an agent with no rules of its own.
pub(super) struct Usual;

impl Search for Usual {}

/// Loads the library as the runtime finds it.
pub(crate) fn load(path: &Path, settings: &Settings) -> Result<Catalog, Error> {
    load_with(path, settings, &Files::uncached())?.unless_empty()
}

/// Whether PATH, should it hold no skill, is searched for subagents.
pub(crate) fn may_hold_subagents(path: &Path) -> bool {
    crate::file::name(&crate::file::real(path)) == "agents"
}

/// [`load`], but the catalog may be empty. It shares what has been read with the other loads that use `files`.
pub(crate) fn load_with(path: &Path, settings: &Settings, files: &Files) -> Result<Catalog, Error> {
    let mut layout = Layout::detect(path)?;
    if layout.is_tools {
        return crate::catalog::tools::load(layout);
    }
    let runtime = Runtime::new(&layout, settings)?;
    let diagnostics = runtime.arrange(&mut layout)?;
    let mut catalog = Catalog::load_with(layout, diagnostics, files);
    runtime.find_obstacles(&mut catalog, files);
    let is_bare = catalog.skills.is_empty() && catalog.obstacles.is_empty();
    if is_bare && runtime.has_subagents() && may_hold_subagents(path) {
        let root =
            Root { holds_subagents: true, role: Role::Read, ..Root::new(&catalog.layout.path, "agents") };
        catalog = Catalog::load_with(Layout { roots: vec![root], ..catalog.layout }, Vec::new(), files);
    }
    if catalog.skills.is_empty() {
        return Ok(catalog);
    }
    let mut diagnostics = Vec::new();
    let unloaded: foldhash::HashSet<_> =
        runtime.agent.search().passes_over(&catalog, &mut diagnostics).into_iter().collect();
    for skill in catalog.skills.iter_mut().chain(&mut catalog.shadowed) {
        skill.switched_off |= unloaded.contains(&skill.path);
    }
    runtime.assign_tiers(&mut catalog)?;
    // A package's skills are within reach, but not in the listing that a session starts with.
    for skill in catalog.skills.iter_mut().chain(&mut catalog.shadowed) {
        if skill.tier == Tier::A && catalog.layout.roots[skill.root].role == Role::Package {
            skill.tier = Tier::B;
        }
    }
    runtime.agent.warn(&catalog, &mut diagnostics);
    catalog.diagnostics.extend(diagnostics);
    catalog.diagnostics.sort_by(|a, b| a.source.cmp(&b.source));
    plugins::choose(catalog, &settings.plugins)
}

/// All that [`load`] goes by before it looks into a skills folder, as text to compare.
pub(crate) fn premises(path: &Path, settings: &Settings) -> Result<String, Error> {
    let mut layout = Layout::detect(path)?;
    let runtime = Runtime::new(&layout, settings)?;
    runtime.arrange(&mut layout)?;
    Ok(format!("{layout:?} {:?}", runtime.host))
}

impl Runtime {
    /// Its settings files and usual folders, whether or not they exist.
    pub(crate) fn watched(&self, base: &Path) -> Vec<PathBuf> {
        let folders = self.profile.folders.iter().chain(self.agent.search().command_folders());
        let places = folders.flat_map(|pattern| expand(pattern, base, &self.settings));
        let places = places.chain(settings_files(&self.profile, base, &self.settings));
        places.map(|place| place.folder).chain(self.settings.config.clone()).collect()
    }

    /// Replaces the usual folders of `layout` with this runtime's, and adds those of plugins and packages.
    fn arrange(&self, layout: &mut Layout) -> Result<Vec<Diagnostic>, Error> {
        let mut diagnostics = Vec::new();
        let Holdings { mut plugins, packages, unread } = self.holdings(layout, &mut diagnostics);
        self.take_own_folders(layout, &plugins, &mut diagnostics)?;
        layout.unread.extend(unread);
        diagnostics.extend(packages.iter().filter(|_| self.is_named()).map(|root| self.late_folder(root)));
        let of_plugins = plugins.iter().flat_map(|plugin| plugin.roots.iter().cloned());
        // A plugin must take its skills before a search of the folder around them does.
        // A PATH inside the repository is spelt otherwise than the plugins' folders are.
        let is_repository = layout.base == layout.path;
        let spelt = |root: &Root| if is_repository { root.folder.clone() } else { file::real(&root.folder) };
        let is_around = |root: &Root| {
            root.reach.is_none() && of_plugins.clone().any(|own| spelt(&own).starts_with(spelt(root)))
        };
        let place = layout.roots.iter().position(is_around).unwrap_or(layout.roots.len());
        layout.roots.splice(place..place, of_plugins);
        layout.roots.extend(packages.into_iter().map(|root| Root { reach: self.reach(&root.label), ..root }));
        let rivals = self.rivals(&plugins, &mut diagnostics);
        let holds_rival = |root: &Root| rivals.iter().any(|rival| rival.folder.starts_with(&root.folder));
        let place = layout.roots.iter().position(|root| root.is_in_home() && holds_rival(root));
        let place = place.unwrap_or(layout.roots.len());
        layout.roots.splice(place..place, rivals.iter().flat_map(|plugin| plugin.roots.iter().cloned()));
        plugins.extend(rivals);
        layout.plugins = plugins;
        layout.prefixing_manifests = self.agent.search().prefixing_manifests();
        Ok(diagnostics)
    }

    fn reach(&self, label: &str) -> Option<Reach> {
        self.agent.search().reach(label)
    }

    /// The folders among `patterns` that exist.
    fn own_folders(&self, patterns: &[&str], base: &Path) -> Vec<Root> {
        let roots = patterns.iter().flat_map(|pattern| expand(pattern, base, &self.settings));
        let existing = roots.filter(|root| root.folder.is_dir());
        existing.map(|root| Root { role: Role::Read, reach: self.reach(&root.label), ..root }).collect()
    }

    /// `diagnostics` has what the manifests of `plugins` gave.
    fn take_own_folders(
        &self,
        layout: &mut Layout,
        plugins: &[Plugin],
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<(), Error> {
        let has_plugins = plugins.iter().flat_map(|plugin| &plugin.roots).any(|root| !root.holds_subagents);
        let mut usual = std::mem::take(&mut layout.roots);
        let mut own = self.own_folders(self.profile.folders, &layout.base);
        let mut commands = self.own_folders(self.agent.search().command_folders(), &layout.base);
        commands.iter_mut().for_each(|root| root.holds_commands = true);
        let subagents = self.own_folders(self.agent.search().subagent_folders(), &layout.base);
        commands.extend(subagents.into_iter().map(|root| Root { holds_subagents: true, ..root }));
        commands.retain(|root| root.is_in_home() || layout.focused || layout.base == layout.path);
        let is_repository = self.is_named() && !layout.focused && layout.base == layout.path;
        let mut package = None;
        if is_repository {
            let folders = self.profile.folders.iter().filter(|folder| !folder.starts_with("~/"));
            diagnostics
                .extend(folders.filter_map(|folder| link_fault(&layout.base.join(folder), Code::BrokenLink)));
            package = self.agent.search().package_folders(&layout.base, diagnostics);
        }
        // A link or a manifest that is broken still shows where the skills were meant to load from.
        let is_broken = diagnostics.iter().any(obstacles::is_loading_fault);
        // A plugin somewhere among a collection of skills says nothing of how the others are installed.
        let is_collection = !self.profile.is_set_up_in(layout) && holds_skills(&layout.path);
        let loads_in_place = (has_plugins && !is_collection)
            || package.is_some()
            || is_broken
            || !own.iter().all(Root::is_in_home);
        own.extend(package.into_iter().flatten().map(|folder| {
            let label = file::display(folder.strip_prefix(&layout.base).unwrap_or(&folder));
            Root { role: Role::Read, reach: self.reach(EXTRA), ..Root::new(folder, &label) }
        }));
        let is_read = |root: &Root| own.iter().any(|own| own.folder == root.folder);
        if is_repository && loads_in_place {
            // Plugins take their skills from `skills/`. Any that they leave there are shown, switched off.
            let shared = Root::new(layout.base.join("skills"), "skills");
            usual.retain(|root| !(is_read(root) || (has_plugins && root.folder == shared.folder)));
            layout.unread = usual;
            own.extend(
                (has_plugins && shared.folder.is_dir()).then_some(Root { role: Role::Unread, ..shared }),
            );
        } else {
            // A plugin that the marketplace fetches from elsewhere may be this very repository.
            let has_remote = diagnostics.iter().any(|found| found.code == Code::NotSearched);
            if is_repository && !has_remote && self.profile.is_set_up_in(layout) {
                let (kept, unread) = usual
                    .into_iter()
                    .partition(|root| self.is_taken_as_installed(root, &layout.path, plugins));
                (usual, layout.unread) = (kept, unread);
            }
            if self.is_named() {
                // Around one skill, the repository's other folders compete only if this runtime reads them.
                let holds_path = |root: &Root| file::real(&layout.path).starts_with(file::real(&root.folder));
                usual.retain(|root| !layout.focused || holds_path(root) || is_read(root));
                for root in &mut usual {
                    root.label = self.label_of(root);
                    self.set_reach(root, &layout.path, has_plugins);
                    if is_repository && root.label.starts_with('.') && root.folder != layout.path {
                        diagnostics.push(self.moved_folder(root));
                    }
                }
            }
            // The project takes the place of the runtime's project folders among the home folders.
            own.retain(Root::is_in_home);
            let leading = || self.profile.folders.iter().take_while(|folder| folder.starts_with("~/"));
            let place = own.partition_point(|root| leading().any(|folder| *folder == root.label));
            own.splice(place..place, usual);
        }
        own.extend(commands);
        let added = self.agent.search().added_folders(self, &layout.base).into_iter();
        own.extend(added.map(|folder| Root { reach: self.reach(EXTRA), ..Root::new(folder, EXTRA) }));
        own.extend(self.extra_roots(&layout.base)?);
        layout.roots = own;
        Ok(())
    }

    /// For a folder that the agent does not read, in a repository that is set up for it. To name the agent asks
    /// how it would list a plain folder's skills, and a PATH of skills always stands for its own folder.
    fn is_taken_as_installed(&self, root: &Root, path: &Path, plugins: &[Plugin]) -> bool {
        let is_asked = !self.settings.is_detected();
        match root.folder == path {
            true => plugins.is_empty() && (is_asked || holds_skills(path) || path.join("SKILL.md").exists()),
            false => is_asked && !root.label.starts_with('.'),
        }
    }

    /// The agent's rules hold in its own folder, and in a PATH of skills, which stands for that folder.
    /// From any other, users copy skills one by one.
    fn set_reach(&self, root: &mut Root, path: &Path, has_plugins: bool) {
        if self.profile.folders.contains(&root.label.as_str()) {
            (root.role, root.reach) = (Role::Read, self.reach(&root.label));
        } else if root.folder == path && !has_plugins && holds_skills(path) && !path.join("SKILL.md").exists()
        {
            root.reach = self.reach(self.profile.usual_folder);
        }
    }

    fn late_folder(&self, root: &Root) -> Diagnostic {
        let (agent, package) = (self.profile.name, root.package.as_deref().unwrap_or_default());
        Diagnostic::note(
            Code::UnlistedSkill,
            Source::of(&root.folder),
            format!("{agent} lists these skills only when it works in {package}, so they are in tier B"),
            "Requests are routed to them too, but they cost no tokens until then. To test them alone, pass that folder as PATH.",
        )
    }

    /// Which of the runtime's folders a PATH is, such as `memory/skills`.
    fn label_of(&self, root: &Root) -> String {
        let real = file::real(&root.folder);
        let known = self.profile.folders.iter().filter(|folder| real.ends_with(folder));
        match known.max_by_key(|folder| folder.len()) {
            Some(folder) => (*folder).to_owned(),
            None if root.label == "skills" => String::new(),
            None => root.label.clone(),
        }
    }

    fn moved_folder(&self, root: &Root) -> Diagnostic {
        Diagnostic::note(
            Code::NotSearched,
            Source::of(&root.folder),
            format!("counted as if it were moved: {} does not look in this folder", self.profile.name),
            format!("Move the skills to {}, or pass this folder as PATH.", self.profile.usual_folder),
        )
    }

    fn extra_roots(&self, base: &Path) -> Result<Vec<Root>, Error> {
        if let Some(missing) = self.settings.extra_dirs.iter().find(|folder| !folder.is_dir()) {
            let problem = format!("`extra_dirs` names {}, which is not a folder", file::display(missing));
            return Err(Error::usage(problem, "Correct it under [runtime] in routeval.toml."));
        }
        let key = self.profile.folders_key.filter(|_| self.is_named());
        // An absolute path belongs to one machine, as the home folder does.
        let folders = (key.into_iter().flat_map(|key| self.host.strings(key)))
            .filter(|folder| self.settings.user || Path::new(folder).is_relative())
            .flat_map(|folder| expand(folder, base, &self.settings))
            .map(|root| root.folder);
        Ok(folders.chain(self.settings.extra_dirs.clone()).map(|folder| Root::new(folder, EXTRA)).collect())
    }

    pub(crate) fn workflows(&self, layout: &Layout) -> usize {
        self.agent.search().workflows(layout)
    }

    /// What a cost report calls the place that `skill` comes from.
    pub(crate) fn source_of<'a>(&self, catalog: &'a Catalog, skill: &Skill) -> &'a str {
        let label = catalog.root_label(skill);
        self.agent.source_name(label).unwrap_or(if label.is_empty() { "skills" } else { label })
    }

    /// How a listing shows the skills folder with this label. It is the same on every machine.
    pub(super) fn shown_root(&self, label: &str) -> String {
        let (profile, workspace) = (&self.profile, self.profile.workspace.unwrap_or("/workspace"));
        let is_own = |folder: &&str| {
            *folder == label || folder.split_once('*').is_some_and(|(start, _)| label.starts_with(start))
        };
        match &self.settings.path_prefix {
            Some(prefix) => prefix.trim_end_matches('/').to_owned(),
            None if label.starts_with("~/") => label.replacen('~', profile.home.unwrap_or("/home/user"), 1),
            None if self.is_named() && profile.folders.iter().any(is_own) => {
                format!("{workspace}/{label}")
            }
            None => format!("{workspace}/{}", profile.usual_folder),
        }
    }
}
