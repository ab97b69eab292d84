//! Why an agent does not load skills that the repository has: a plugin that is off, a broken link, another folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::catalog::{Catalog, Files, Root, Skill, skill_files};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::file;
use crate::runtime::Runtime;
use crate::text::listed;

pub(super) fn is_loading_fault(found: &Diagnostic) -> bool {
    found.code == Code::BrokenLink || found.code == Code::UnloadablePlugin
}

impl Runtime {
    /// Fills in the catalog's `obstacles`, and reports each folder with skills that the agent never reads.
    pub(super) fn find_obstacles(&self, catalog: &mut Catalog, files: &Files) {
        let Catalog { skills, layout, obstacles, .. } = &mut *catalog;
        let off = layout.plugins.iter().filter_map(|plugin| Some((&plugin.name, plugin.obstacle.as_ref()?)));
        let off: HashMap<_, _> = off.collect();
        obstacles.extend(skills.iter().filter_map(|skill| {
            Some((skill.path.clone(), Arc::clone(off.get(layout.roots[skill.root].plugin.as_ref()?)?)))
        }));
        let unread = catalog.layout.unread.clone();
        let missed = missed(catalog, &unread, files);
        // The search's own notes on these places say less, or point to a folder with nothing new in it.
        let places = missed.iter().flat_map(|(_, path)| path.ancestors());
        let places: HashSet<_> =
            places.chain(unread.iter().map(|root| &*root.folder)).map(Source::of).collect();
        catalog
            .diagnostics
            .retain(|found| found.code != Code::NotSearched || !places.contains(&found.source));
        let mut by_folder = BTreeMap::<_, Vec<_>>::new();
        let faults = faults(catalog);
        for (root, path) in missed {
            let below = path.strip_prefix(&catalog.layout.base).unwrap_or(&path);
            let by_folder_name = below.iter().rev().find_map(|name| faults.get(name.to_str()?));
            if let Some(fault) = by_folder_name.or(faults.get("skills")) {
                catalog.obstacles.insert(path, Arc::clone(fault));
            } else {
                let is_all = root.folder == catalog.layout.path;
                let folder = match file::parent(&path) {
                    _ if !is_all => root.folder.clone(),
                    own if own == root.folder || own == Path::new(".") => path.clone(),
                    // Skills in groups are one library, with one cause.
                    own => {
                        let mut above = own.ancestors().skip(1).take_while(|above| *above != root.folder);
                        let library = above.find(|above| file::name(above) == "skills");
                        library.map_or_else(|| file::parent(&own), Path::to_owned)
                    }
                };
                by_folder.entry((folder, root.label.starts_with('.'))).or_default().push(path);
            }
        }
        for ((folder, is_another_agents), paths) in by_folder {
            let found = self.unread_folder(catalog, &folder, &paths, is_another_agents);
            let cause = Arc::new(found.clone());
            catalog.obstacles.extend(paths.into_iter().map(|path| (path, Arc::clone(&cause))));
            catalog.diagnostics.push(found);
        }
    }

    /// A note, unless it leaves the agent with no skill. Where agents are detected, another may yet load a plain folder.
    fn unread_folder(
        &self,
        catalog: &Catalog,
        folder: &Path,
        paths: &[PathBuf],
        is_another_agents: bool,
    ) -> Diagnostic {
        let names = listed(paths.iter().map(|path| skill_name(path)), paths.len());
        let has_plugins = !catalog.layout.plugins.iter().all(|plugin| plugin.is_installed);
        let target = if has_plugins { "a plugin's skills folder" } else { self.profile.usual_folder };
        let agent = self.profile.name;
        let to_test = format!("`routeval check {}` tests them as installed", file::shell_word(folder));
        let (message, help) = match folder.is_file() {
            true => (
                format!("{agent} does not load this skill, because it lies at the top of the repository"),
                format!("If the agent should have it, move it to a folder of its own in {target}."),
            ),
            false if is_another_agents => (
                format!("{agent} does not look here, so it does not load {names}"),
                format!(
                    "If {agent} should have them, move the skills to {target}, or link to them from there."
                ),
            ),
            false if has_plugins => (
                format!("{agent} loads only the skills that are in a plugin, which leaves out {names}"),
                format!(
                    "Add each folder to a plugin's `skills`, in marketplace.json or plugin.json. If people install these skills in another way, {to_test}."
                ),
            ),
            false => (
                format!("{agent} does not look here, so it does not load {names}"),
                format!(
                    "Move the skills to {target}, or link to them from there. If they are for others to install, {to_test}."
                ),
            ),
        };
        let source = Source::of(if catalog.layout.path.starts_with(folder) { &paths[0] } else { folder });
        let is_projects = |skill: &Skill| skill.is_skill() && !catalog.layout.roots[skill.root].is_in_home();
        match !catalog.skills.iter().any(is_projects) && (is_another_agents || !self.settings.is_detected()) {
            true => Diagnostic::warning(Code::UnsupportedSkillsFolder, source, message, help),
            false => Diagnostic::note(Code::NotSearched, source, message, help),
        }
    }
}

fn skill_name(path: &Path) -> String {
    file::name(&file::real(&file::parent(path)))
}

/// The skills in `unread` that the agent has neither through a link nor as a copy.
fn missed<'a>(catalog: &Catalog, unread: &'a [Root], files: &Files) -> Vec<(&'a Root, PathBuf)> {
    let mut missed = skill_files(unread, files);
    if !missed.is_empty() {
        let names: HashSet<_> =
            catalog.skills.iter().filter(|skill| skill.is_skill()).map(Skill::bare_name).collect();
        missed.retain(|(_, path)| !names.contains(&*file::name(&file::parent(path))));
    }
    if !missed.is_empty() {
        let loaded: HashSet<_> = catalog.with_shadowed().map(|skill| file::real(&skill.path)).collect();
        missed.retain(|(_, path)| !loaded.contains(&file::real(path)));
    }
    missed
}

/// What may keep skills out, by the name of a skill or a plugin. What may keep all of them out is under `skills`.
fn faults(catalog: &Catalog) -> HashMap<String, Arc<Diagnostic>> {
    let has_plugin =
        catalog.without_subagents().iter().any(|skill| skill.plugin.is_some() && !skill.switched_off);
    let name = |fault: &Diagnostic| match fault.code == Code::BrokenLink {
        true => Some(file::name(Path::new(&*fault.source.file))),
        false => (!has_plugin).then(|| "skills".to_owned()),
    };
    let faults = catalog.diagnostics.iter().rev().filter(|found| is_loading_fault(found));
    let plugins = catalog.layout.plugins.iter();
    let of_plugins = plugins.filter_map(|plugin| Some((plugin.name.to_string(), plugin.obstacle.clone()?)));
    // A plugin that is only switched off has all its own skills in the catalog.
    let of_plugins = of_plugins.filter(|(_, obstacle)| is_loading_fault(obstacle));
    faults.filter_map(|fault| Some((name(fault)?, Arc::new(fault.clone())))).chain(of_plugins).collect()
}
