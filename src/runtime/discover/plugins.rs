//! Adds a repository's plugins and packages to its skills folders, and leaves out the plugins not chosen.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::catalog::{
    Catalog, Layout, Plugin, PluginRules, Role, Root, SKILL_FOLDERS, plugins_in, roots_in, scan,
};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::file::real;
use crate::runtime::Runtime;
use crate::{Error, file, text};

/// What a repository holds besides the skills folders at its top.
#[derive(Default)]
pub(super) struct Holdings {
    pub plugins: Vec<Plugin>,
    pub packages: Vec<Root>,
    /// The skills folders of packages that the agent never looks in.
    pub unread: Vec<Root>,
}

impl Runtime {
    pub(super) fn holdings(&self, layout: &Layout, diagnostics: &mut Vec<Diagnostic>) -> Holdings {
        let rules = if self.is_named() { self.agent.search().plugin_rules() } else { Some(PluginRules::ANY) };
        let of_project = self.profile.folders.iter().copied().filter(|folder| folder.starts_with('.'));
        let own: Vec<_> = if self.is_named() { of_project.collect() } else { SKILL_FOLDERS.into() };
        let mut folders = own.clone();
        folders.extend(SKILL_FOLDERS.into_iter().filter(|folder| !own.contains(folder)));
        let is_repository = !layout.focused && layout.base == layout.path;
        let found = if is_repository { scan(&layout.base, &folders) } else { Default::default() };
        let mut plugins = rules
            .map(|rules| plugins_in(&layout.base, &found.plugins, &rules, diagnostics))
            .unwrap_or_default();
        if !is_repository && !layout.focused {
            let is_in_path = |root: &Root| real(&root.folder).starts_with(real(&layout.path));
            plugins.iter_mut().for_each(|plugin| plugin.roots.retain(is_in_path));
        }
        if !self.is_named() {
            diagnostics.extend(leave_out_commands(&mut plugins));
        }
        // A file that several plugins share goes to the first, which must not be one that is left out.
        plugins.sort_by_key(|plugin| !self.settings.plugins.iter().any(|name| *name == *plugin.name));
        plugins.retain(|plugin| is_repository || !plugin.roots.is_empty());
        for plugin in &mut plugins {
            if let Some(note) = self.switched_off(plugin) {
                plugin.switch_off(note.clone());
                diagnostics.push(note);
            }
        }
        // A search of all PATH finds each plain `skills` folder by itself.
        let searches_all = layout.roots.iter().any(|root| root.folder == layout.path);
        folders.retain(|folder| !searches_all || folder.starts_with('.'));
        let is_known = !self.is_named() || self.agent.search().reach("").is_some();
        // The home folder's skills are the user's, wherever it lies.
        let home = std::env::home_dir().map(|home| real(&home));
        let role = if self.is_named() { Role::Package } else { Role::Source };
        let roots = found.packages.iter().filter(|folder| Some(real(folder)) != home).flat_map(|folder| {
            let package: Arc<str> = file::display(folder.strip_prefix(&layout.base).unwrap_or(folder)).into();
            let roots = roots_in(folder, &folders).into_iter();
            roots.map(move |root| Root { package: Some(Arc::clone(&package)), role, ..root })
        });
        let (packages, unread) = roots.partition(|root| is_known && own.contains(&&*root.label));
        Holdings { plugins, packages, unread }
    }

    /// The setting that switches `plugin` off, unless `--plugin` asks for it.
    fn switched_off(&self, plugin: &Plugin) -> Option<Diagnostic> {
        let is_chosen = self.settings.plugins.iter().any(|name| *name == *plugin.name);
        let key =
            self.profile.plugins_key.filter(|_| !is_chosen && self.is_enabled(plugin) == Some(false))?;
        let place = self.host.place_of(key, plugin.id.as_deref()?)?;
        let (name, agent) = (&plugin.name, self.profile.name);
        let message =
            format!("`{key}` switches the plugin `{name}` off, so {agent} lists none of its skills");
        let help = format!("Nothing to do if that is meant. `--plugin {name}` tests it all the same.");
        Some(Diagnostic::note(Code::UnlistedSkill, place, message, help))
    }

    /// The user's enabled plugins, but for those that the repository is the source of.
    pub(super) fn rivals(&self, own: &[Plugin], diagnostics: &mut Vec<Diagnostic>) -> Vec<Plugin> {
        let Some(home) = std::env::home_dir().filter(|_| self.settings.user) else { return Vec::new() };
        let mut installed = self.agent.search().installed(self, &home, diagnostics);
        installed.retain(|plugin| own.iter().all(|own| own.name != plugin.name));
        installed
    }
}

/// Each agent lists commands in its own way, and most not at all.
fn leave_out_commands(plugins: &mut [Plugin]) -> Option<Diagnostic> {
    let mut roots = plugins.iter().flat_map(|plugin| &plugin.roots);
    let first = Source::of(&roots.find(|root| root.holds_commands)?.folder);
    plugins.iter_mut().for_each(|plugin| plugin.roots.retain(|root| !root.holds_commands));
    let message = "not searched: a plugin's commands compete with its skills only in some agents";
    Some(Diagnostic::note(
        Code::NotSearched,
        first,
        message,
        "To count them, pass --runtime claude-code or codex.",
    ))
}

/// The catalog without the repository's plugins that `chosen` does not name.
pub(super) fn choose(catalog: Catalog, chosen: &[String]) -> Result<Catalog, Error> {
    if chosen.is_empty() {
        return Ok(catalog);
    }
    let layout = &catalog.layout;
    let own = layout.plugins.iter().filter(|plugin| !plugin.is_installed);
    let mut unchosen: BTreeSet<&str> = own.map(|plugin| &*plugin.name).collect();
    if let Some(unknown) = chosen.iter().find(|name| !unchosen.contains(name.as_str())) {
        let choices = unchosen.iter().copied().collect::<Vec<_>>();
        let remedy = match choices.is_empty() {
            true => "This library has none that the agent installs. Leave --plugin out.".to_owned(),
            false => {
                format!("{}The plugins are {}.", text::did_you_mean(unknown, unchosen), choices.join(", "))
            }
        };
        return Err(Error::usage(format!("there is no plugin named `{unknown}`"), remedy));
    }
    unchosen.retain(|name| !chosen.iter().any(|chosen| chosen == name));
    let is_out = |plugin: &Option<Arc<str>>| plugin.as_deref().is_some_and(|name| unchosen.contains(name));
    let is_left_out = |skill: &crate::catalog::Skill| is_out(&layout.roots[skill.root].plugin);
    let (out, kept): (Vec<_>, Vec<_>) = catalog.skills.iter().cloned().partition(is_left_out);
    // Another agent may yet load a plugin that has only subagents.
    let has_subagents = |plugin: &Plugin| {
        chosen.iter().any(|name| *name == *plugin.name) && plugin.folder.join("agents").is_dir()
    };
    if kept.is_empty() && !layout.plugins.iter().any(has_subagents) {
        let problem = format!("there is no skill in {}", chosen.join(" or "));
        return Err(Error::usage(problem, "Name another plugin; `routeval list` shows each one's skills."));
    }
    let mut smaller = catalog.with_skills(kept);
    smaller.shadowed = catalog.shadowed.iter().filter(|skill| !is_left_out(skill)).cloned().collect();
    smaller.obstacles = catalog.obstacles.clone();
    smaller.left_out = Some(Arc::new(catalog.with_skills(out)));
    let diagnostics = catalog.diagnostics.iter().filter(|found| !smaller.is_left_out(&found.source.file));
    smaller.diagnostics = diagnostics.cloned().collect();
    Ok(smaller)
}
