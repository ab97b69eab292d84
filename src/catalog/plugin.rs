//! A plugin: its name, and the folders that hold its skills, commands and subagents.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::folder::{distinct_paths, files_in, skill_file_in};
use super::link::{is_present, link_fault};
use super::manifest::{Manifest, name_in, path_within, strings};
use super::marketplace::{Marketplace, Offer};
use super::reach::{Reach, is_aside};
use super::root::{Role, Root};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::file;

/// How one agent reads plugins.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PluginRules {
    /// Of each, the first that exists counts.
    pub marketplaces: &'static [&'static str],
    pub manifests: &'static [&'static str],
    /// A plugin needs a manifest with its entry's name, unless the entry has keys that can stand in for one.
    pub needs_manifest: bool,
    /// Declared paths replace `skills/` and `commands/`. Otherwise only a manifest's `commands` do.
    pub paths_replace: bool,
    /// The plugin's own folder may be a skill, or a folder of skills.
    pub takes_own_folder: bool,
    /// A bare `source` lies under the marketplace's `metadata.pluginRoot`.
    pub reads_plugin_root: bool,
    /// It refuses a marketplace without an owner, a `local` source, and a `skills` that holds anything but paths.
    pub is_strict: bool,
    pub loads_subagents: bool,
    /// A path need not start with `./`, and of a marketplace's entry only the `source` counts.
    pub is_lenient: bool,
    /// `None` when no agent is named: then whatever some agent could load counts.
    pub reach: Option<Reach>,
}

impl PluginRules {
    pub(crate) const ANY: Self = Self {
        marketplaces: &[".claude-plugin/marketplace.json", ".agents/plugins/marketplace.json"],
        manifests: &[".claude-plugin/plugin.json", ".codex-plugin/plugin.json", ".cursor-plugin/plugin.json"],
        needs_manifest: false,
        paths_replace: false,
        takes_own_folder: true,
        reads_plugin_root: true,
        is_strict: false,
        is_lenient: false,
        loads_subagents: false,
        reach: None,
    };

    pub(crate) fn manifest_in(&self, folder: &Path) -> Option<PathBuf> {
        self.manifests.iter().map(|manifest| folder.join(manifest)).find(|path| is_present(path))
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Plugin {
    pub name: Arc<str>,
    pub folder: PathBuf,
    /// Its links may lead anywhere in this folder, which is its repository.
    top: PathBuf,
    pub roots: Vec<Root>,
    /// The user installed it, so it is a rival and not under test.
    pub is_installed: bool,
    /// `plugin@marketplace`, if the repository's marketplace offers it.
    pub id: Option<String>,
    pub version: Option<String>,
    /// Why the agent lists none of its skills.
    pub obstacle: Option<Arc<Diagnostic>>,
}

/// The plugins of the repository at `top`: its marketplace's, its own, and those in the folders `others`.
pub(crate) fn plugins_in(
    top: &Path,
    others: &[PathBuf],
    rules: &PluginRules,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Plugin> {
    let mut plugins = Vec::<Plugin>::new();
    // The faults of the whole marketplace, and those of the entries that lead to no folder.
    let (mut refusal, mut lost) = (None, BTreeMap::new());
    let files = rules.marketplaces.iter().filter(|relative| is_present(&top.join(relative)));
    for relative in files.take(if rules.reach.is_some() { 1 } else { usize::MAX }) {
        let marketplace = Marketplace::read(top, relative);
        refusal = match (&marketplace, rules.reach) {
            (Ok(marketplace), Some(reach)) => {
                diagnostics.extend(marketplace.reserved_name(reach.agent).filter(|_| rules.is_strict));
                marketplace.refusal(reach.agent, rules.is_strict)
            }
            (marketplace, _) => marketplace.as_ref().err().cloned(),
        };
        diagnostics.extend(refusal.clone());
        let Ok(marketplace) = marketplace else { continue };
        for (offer, folder) in marketplace.local(rules.reads_plugin_root, diagnostics) {
            match folder {
                Ok(folder) => {
                    plugins.push(Plugin::read(top, folder, offer.name, Some(offer), rules, diagnostics))
                }
                Err(fault) => {
                    lost.insert(offer.name.to_owned(), fault.clone());
                    diagnostics.push(fault);
                }
            }
        }
    }
    let offered: foldhash::HashSet<_> =
        plugins.iter().filter_map(|plugin| dunce::canonicalize(&plugin.folder).ok()).collect();
    for folder in [top].into_iter().chain(others.iter().map(PathBuf::as_path)) {
        let is_offered = dunce::canonicalize(folder).is_ok_and(|real| offered.contains(&real));
        let Some(manifest) = rules.manifest_in(folder).filter(|_| !is_offered) else { continue };
        let name = file::name(&file::real(folder));
        let mut plugin = Plugin::read(top, folder.to_owned(), &name, None, rules, diagnostics);
        if let Some(fault) = lost.remove(&*plugin.name).filter(|_| rules.reach.is_some()) {
            plugin.switch_off(fault);
        } else if rules.reach.is_some() && !offered.is_empty() && !plugin.roots.is_empty() {
            let name = &plugin.name;
            let (message, help) = match plugins.iter().find(|other| other.name == *name) {
                Some(other) => (
                    format!(
                        "the marketplace installs `{name}` from {}, and not from here",
                        file::display(&other.folder)
                    ),
                    "Nothing to do if that folder has the skills too.",
                ),
                None => (
                    format!("the marketplace does not offer `{name}`, so no one can install it"),
                    "Add it to marketplace.json, or pass its folder as PATH to test it alone.",
                ),
            };
            let note = Diagnostic::note(Code::UnlistedSkill, Source::of(&manifest), message, help);
            plugin.switch_off(note.clone());
            diagnostics.push(note);
        }
        plugins.push(plugin);
    }
    // An entry that leads nowhere is still the reason why the skills in a folder of its name do not load.
    plugins.extend(lost.into_iter().filter(|_| rules.reach.is_some()).map(|(name, fault)| Plugin {
        name: name.into(),
        folder: top.to_owned(),
        obstacle: Some(Arc::new(fault)),
        ..Plugin::default()
    }));
    if let Some(refusal) = refusal.filter(|_| rules.reach.is_some()) {
        plugins.iter_mut().for_each(|plugin| plugin.switch_off(refusal.clone()));
    }
    plugins
}

impl Plugin {
    /// A plugin of the user's. Its faults are not this repository's.
    pub(crate) fn installed(
        folder: PathBuf,
        name: &str,
        offer: Option<Offer<'_>>,
        rules: &PluginRules,
    ) -> Self {
        let mut plugin = Self::read(&folder, folder.clone(), name, offer, rules, &mut Vec::new());
        plugin.roots.retain(|root| root.role != Role::Unread);
        plugin.roots.iter_mut().for_each(|root| root.role = Role::Rival);
        Self { is_installed: true, ..plugin }
    }

    /// It is called `name` unless its manifest says otherwise.
    fn read(
        top: &Path,
        folder: PathBuf,
        name: &str,
        offer: Option<Offer<'_>>,
        rules: &PluginRules,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let read = rules.manifest_in(&folder).map(|path| Manifest::read(&path, Code::UnloadablePlugin));
        let (id, offer) = (offer.and_then(|offer| offer.id()), offer.filter(|_| !rules.is_lenient));
        let (manifest, fault) = match read.transpose() {
            Ok(manifest) => {
                let fault = offer.and_then(|offer| conflict(offer, manifest.as_ref(), rules));
                let fault = fault.or_else(|| bad_paths(manifest.as_ref()?, rules));
                (manifest, fault)
            }
            Err(fault) => (None, Some(fault)),
        };
        let name = manifest.as_ref().and_then(|manifest| name_in(&manifest.json)).unwrap_or(name);
        let version =
            manifest.as_ref().and_then(|manifest| Some(manifest.json["version"].as_str()?.to_owned()));
        let mut plugin =
            Self { name: name.into(), folder, top: top.to_owned(), id, version, ..Self::default() };
        let own = manifest.as_ref().map(|manifest| (manifest, &manifest.json));
        let entry = offer.map(|offer| (&offer.marketplace.manifest, offer.json));
        let declarations: Vec<_> = match rules.needs_manifest {
            true => own.or(entry).into_iter().collect(),
            false => own.into_iter().chain(entry).collect(),
        };
        // Plugins that share the repository's top would otherwise each have all its skills.
        let is_share = offer.is_some_and(|offer| offer.is_at_top() && !offer.json["skills"].is_null());
        plugin.add_skills(&declarations, is_share, rules, diagnostics);
        let commands = plugin.files("commands", &declarations, rules, diagnostics).into_iter();
        plugin.roots.extend(commands.map(|root| Root { holds_commands: true, ..root }));
        if rules.loads_subagents {
            // The agent passes over a path that leads nowhere, and loads the rest.
            let mut faults = Vec::new();
            let subagents = plugin.files("agents", &declarations, rules, &mut faults).into_iter();
            plugin.roots.extend(subagents.map(|root| Root { holds_subagents: true, ..root }));
            diagnostics.extend(faults.into_iter().map(|Diagnostic { source, message, help, .. }| {
                Diagnostic::warning(Code::StalePluginEntry, source, message, help)
            }));
        }
        diagnostics.extend(offer.and_then(|offer| plugin.undeclared_skills(offer, rules)));
        if rules.reach.is_some_and(|reach| reach.plugin_commands_win) {
            plugin.roots.sort_by_key(|root| !root.holds_commands);
        }
        if let Some(fault) = fault.as_ref().filter(|_| rules.reach.is_some()) {
            plugin.switch_off(fault.clone());
        }
        // A plugin of servers or hooks alone has no skill to lose.
        diagnostics.extend(
            fault.filter(|_| rules.manifest_in(&plugin.folder).is_some() || !plugin.roots.is_empty()),
        );
        plugin
    }

    /// An entry that leads straight to a folder of skills installs nothing, as the agent looks in `skills` below it.
    fn undeclared_skills(&self, offer: Offer<'_>, rules: &PluginRules) -> Option<Diagnostic> {
        let agent = rules.reach.filter(|_| rules.is_strict && self.roots.is_empty())?.agent;
        let folders = files_in(&self.folder, |name| !name.starts_with('.') && !is_aside(name));
        folders.iter().find_map(|folder| skill_file_in(folder))?;
        let (name, usual) = (&self.name, file::display(&self.folder.join("skills")));
        let message =
            format!("{agent} finds no skill in the plugin `{name}`, because it looks for them in {usual}");
        let help = "Add \"skills\": \"./\" to this entry, so that it looks in the plugin's own folder.";
        Some(offer.marketplace.manifest.unloadable(offer.name, message, help))
    }

    pub(crate) fn switch_off(&mut self, cause: Diagnostic) {
        self.obstacle = Some(Arc::new(cause));
        self.roots.iter_mut().for_each(|root| root.role = Role::Unread);
    }

    fn root(&self, folder: PathBuf, reach: Option<Reach>) -> Root {
        let label = format!("plugin {}", self.name);
        Root { plugin: Some(Arc::clone(&self.name)), reach, ..Root::new(folder, &label) }
    }

    fn add_skills(
        &mut self,
        declarations: &[(&Manifest, &Value)],
        is_share: bool,
        rules: &PluginRules,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        let declared = self.declared("skills", declarations, rules, diagnostics);
        let usual = self.folder.join("skills");
        let takes_usual = declared.is_none() || !(rules.paths_replace || is_share);
        diagnostics.extend(link_fault(&usual, Code::BrokenLink));
        let is_skill = declared.is_none() && rules.takes_own_folder && skill_file_in(&self.folder).is_some();
        let is_skill = is_skill && (rules.reach.is_none() || !usual.is_dir());
        let mut folders = declared.unwrap_or_default();
        folders.retain(|folder| rules.takes_own_folder || *folder != self.folder);
        folders.extend((takes_usual && usual.is_dir()).then(|| usual.clone()));
        folders.extend(is_skill.then(|| self.folder.clone()));
        // A skill that its skills folder brings keeps its folder's name, even if it is declared too.
        let all = folders.clone();
        folders.retain(|folder| !all.contains(&file::parent(folder)) || skill_file_in(folder).is_none());
        // A group folder that is declared must be searched before the folder around it, which would skip it.
        folders.sort_by_key(|folder| Reverse(folder.components().count()));
        for folder in distinct_paths(folders) {
            let is_usual = folder == usual;
            let reach =
                rules.reach.map(|reach| Reach { takes_own_file: reach.takes_own_file || !is_usual, ..reach });
            // The plugin's whole folder holds much that is no skill.
            let role = if folder == self.folder { Role::Source } else { Role::Read };
            self.roots.push(Root { role, ..self.root(folder, reach) });
        }
    }

    /// Where its `commands` or its `agents` are, each of which is one file.
    fn files(
        &self,
        key: &str,
        declarations: &[(&Manifest, &Value)],
        rules: &PluginRules,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Vec<Root> {
        let declared = self.declared(key, declarations, rules, diagnostics);
        let is_manifests = |(manifest, _): &(&Manifest, &Value)| !manifest.json[key].is_null();
        let is_replaced =
            declared.is_some() && (rules.paths_replace || declarations.iter().any(is_manifests));
        let usual = Some(self.folder.join(key)).filter(|folder| !is_replaced && folder.is_dir());
        // A file is named from the nearest path that is declared.
        let mut declared = declared.unwrap_or_default();
        let all = declared.clone();
        declared.sort_by_key(|path| Reverse(all.iter().filter(|above| path.starts_with(above)).count()));
        let paths = usual.into_iter().chain(declared);
        paths.map(|path| Root { role: Role::Read, ..self.root(path, rules.reach) }).collect()
    }

    /// The paths under `key` that exist; `None` when there is no such key.
    fn declared(
        &self,
        key: &str,
        declarations: &[(&Manifest, &Value)],
        rules: &PluginRules,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<Vec<PathBuf>> {
        let mut paths = None::<Vec<_>>;
        for (manifest, json) in declarations {
            let named = json[key].as_object().into_iter().flat_map(|map| map.values());
            for written in strings(&json[key]).chain(named.filter_map(|item| item["source"].as_str())) {
                let problem = match path_within(&self.folder, written, &self.top) {
                    None if self.folder.join(written).is_symlink() => "is a link that leaves the repository",
                    None => "is outside the plugin's folder",
                    Some(_) if rules.paths_replace && !rules.is_lenient && !written.starts_with("./") => {
                        "does not start with ./"
                    }
                    Some(path) => {
                        let paths = paths.get_or_insert_default();
                        if path.is_dir() || (key != "skills" && path.is_file()) {
                            paths.push(path);
                            continue;
                        }
                        // Generated manifests name the usual folder whether or not there is one.
                        if path == self.folder.join(key) {
                            continue;
                        }
                        if let Some(fault) = link_fault(&path, Code::UnloadablePlugin) {
                            diagnostics.push(fault);
                            continue;
                        }
                        if path.is_file() {
                            diagnostics.push(self.file_for_folder(manifest, json, written, rules));
                            continue;
                        }
                        "does not exist"
                    }
                };
                diagnostics.push(manifest.unloadable(
                    written,
                    format!("`{key}` of the plugin `{}` names {written}, which {problem}", self.name),
                    "Write it as \"./PATH\", from the plugin's folder, or remove it.",
                ));
            }
        }
        paths
    }

    /// The agent passes over such an entry. That loses nothing if it finds the skill in `skills` anyway.
    fn file_for_folder(
        &self,
        manifest: &Manifest,
        json: &Value,
        written: &str,
        rules: &PluginRules,
    ) -> Diagnostic {
        let folder = written.rsplit_once('/').map_or(".", |(folder, _)| folder);
        let message =
            format!("`skills` of the plugin `{}` names {written}, which is a file, not a folder", self.name);
        let fault = manifest.unloadable(written, message, format!("Name its folder instead: {folder}/"));
        let is_share = self.folder == self.top && !std::ptr::eq(json, &manifest.json);
        let takes_usual = !(rules.paths_replace || is_share);
        if !takes_usual || file::parent(&self.folder.join(folder)) != self.folder.join("skills") {
            return fault;
        }
        let help = "Remove the entry. The agent finds that skill without it.";
        Diagnostic::warning(Code::StalePluginEntry, fault.source, fault.message, help)
    }
}

/// Whether `skills` is there, and is neither a path nor a list of paths.
fn has_odd_skills(json: &Value) -> bool {
    json.get("skills").is_some_and(|skills| strings(skills).count() < skills.as_array().map_or(1, Vec::len))
}

const PATHS_REMEDY: &str = "Write each path as \"./PATH\", from the plugin's folder.";

/// An agent that does not ignore a malformed path refuses the whole plugin for it.
fn bad_paths(manifest: &Manifest, rules: &PluginRules) -> Option<Diagnostic> {
    let agent = rules.reach.filter(|_| rules.is_strict)?.agent;
    let mut paths = ["skills", "commands", "agents"].into_iter().flat_map(|key| strings(&manifest.json[key]));
    let (at, problem) = match paths.find(|path| !path.starts_with("./") && *path != ".") {
        Some(bare) => (bare, format!("the path {bare} does not start with ./")),
        None if has_odd_skills(&manifest.json) => {
            ("skills", "`skills` is neither a path nor a list of paths".to_owned())
        }
        None => {
            let folder = strings(&manifest.json["agents"]).find(|path| !path.ends_with(".md"))?;
            let message = format!(
                "{agent} does not load this plugin: its key `agents` names {folder}, and must name .md files"
            );
            let help = "List each subagent's file there. If they all lie in a folder named agents, just remove the key.";
            return Some(manifest.unloadable(folder, message, help));
        }
    };
    let message = format!("{agent} does not load this plugin: {problem}");
    Some(manifest.unloadable(at, message, PATHS_REMEDY))
}

/// What keeps the named agent from installing a plugin whose files are each well formed.
fn conflict(offer: Offer<'_>, manifest: Option<&Manifest>, rules: &PluginRules) -> Option<Diagnostic> {
    let agent = rules.reach?.agent;
    let has_skills = !offer.json["skills"].is_null();
    let mut keys = offer.json.as_object().into_iter().flat_map(|entry| entry.keys());
    let describes_plugin = keys.any(|key| !["name", "source"].contains(&key.as_str()));
    let declared = manifest.and_then(|manifest| manifest.json["name"].as_str());
    let (problem, help) = match (rules.needs_manifest, manifest) {
        (true, None) if !describes_plugin => {
            ("it has no plugin.json", format!("Add {} with its `name`.", rules.manifests.first()?))
        }
        (true, Some(_)) if declared.is_some_and(|name| name != offer.name) => {
            ("its plugin.json has another `name`", "Make the two the same.".to_owned())
        }
        (false, Some(_)) if has_skills && offer.json["strict"] == false => (
            "with `\"strict\": false`, its entry may not have `skills` beside a plugin.json",
            "Remove `strict`, or move `skills` to plugin.json.".to_owned(),
        ),
        _ if rules.is_strict && has_odd_skills(offer.json) => {
            ("its `skills` is neither a path nor a list of paths", PATHS_REMEDY.to_owned())
        }
        _ => offer.source_fault(rules.is_strict, rules.reads_plugin_root)?,
    };
    let message = format!("{agent} does not load the plugin `{}`: {problem}", offer.name);
    Some(offer.marketplace.manifest.unloadable(offer.name, message, help))
}
