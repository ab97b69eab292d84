//! Turns the files that the search found into skills, each under its id.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::discover::Layout;
use super::files::Files;
use super::folder::{is_skill_file, skill_file_in};
use super::manifest::{Manifest, name_in};
use super::reach::Miss;
use super::root::{Role, Root};
use super::{Kind, Skill, Tier, copies};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::file;

pub(super) struct Found {
    /// The index of its root.
    pub root: usize,
    pub path: PathBuf,
    /// With symlinks resolved.
    pub real: PathBuf,
    pub miss: Option<Miss>,
}

/// The skills, in order of precedence. One that the agent does not load is switched off.
pub(super) fn load(
    found: Vec<Found>,
    layout: &Layout,
    files: &Files,
    fixtures: &mut Vec<PathBuf>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Skill> {
    let loaded: Vec<_> = found.par_iter().map(|found| load_one(found, layout, files)).collect();
    let taken =
        found.iter().filter(|found| found.miss.is_none() && layout.roots[found.root].role != Role::Unread);
    let taken: HashSet<_> = taken.map(|found| &found.real).collect();
    let (mut skills, mut missed) = (Vec::with_capacity(loaded.len()), Vec::new());
    let (mut prefixes, mut seen) = (HashMap::default(), HashSet::default());
    for (found, (skill, problems)) in found.iter().zip(loaded) {
        let root = &layout.roots[found.root];
        // A symlink, or a plugin's list of paths, may bring a file within reach.
        let is_leftover = root.role == Role::Unread && root.plugin.is_none();
        if (found.miss.is_some() && taken.contains(&found.real))
            || (is_leftover && seen.contains(&found.real))
        {
            continue;
        }
        seen.insert(&found.real);
        diagnostics
            .extend(problems.into_iter().filter(|problem| root.role != Role::Rival || problem.is_error()));
        let Some(mut skill) = skill else { continue };
        let enclosing = || enclosing_plugin(&file::parent(&found.real), layout, &mut prefixes);
        if let Some(plugin) = root.plugin.clone().or_else(enclosing).filter(|_| !skill.is_subagent()) {
            skill.put_under(plugin);
        }
        if found.miss.is_some() || root.role == Role::Unread {
            (skill.tier, skill.switched_off) = (Tier::C, true);
        }
        match found.miss {
            Some(miss) => missed.push((skill, miss)),
            None => skills.push(skill),
        }
    }
    copies::merge(&mut skills, layout, fixtures, diagnostics);
    diagnostics.extend(in_no_plugin(&skills, layout));
    tell_packages_apart(&mut skills, layout);
    let names: HashSet<_> = skills.iter().map(|skill| Arc::clone(&skill.name)).collect();
    let loaded: HashSet<_> =
        skills.iter().filter(|skill| !skill.switched_off).map(|skill| Arc::clone(&skill.name)).collect();
    for (skill, miss) in missed {
        let (root, is_spare) = (&layout.roots[skill.root], names.contains(&skill.name));
        // A skill's own documents may have any name.
        let mut groups = skill
            .path
            .ancestors()
            .skip(2)
            .take_while(|group| *group != root.folder && group.starts_with(&root.folder));
        if matches!(miss, Miss::WrongName | Miss::WrongCase)
            && groups.any(|group| skill_file_in(group).is_some())
        {
            continue;
        }
        let Some(reach) = &root.reach else {
            let help = format!("If it is a skill, move it to {}/SKILL.md.", skill.bare_name());
            let message = "not loaded: a skill is a folder with a SKILL.md";
            diagnostics.push(Diagnostic::note(Code::NotSearched, skill.source, message, help));
            continue;
        };
        if root.role != Role::Rival {
            let is_sure = matches!(root.role, Role::Read | Role::Package) && !loaded.contains(&skill.name);
            diagnostics.push(miss.report(reach, &skill.path, &root.folder, skill.bare_name(), is_sure));
            skills.extend((!is_spare).then_some(skill));
        }
    }
    skills
}

/// A note on each skill that lies beside the plugins.
fn in_no_plugin(skills: &[Skill], layout: &Layout) -> Vec<Diagnostic> {
    let is_leftover = |root: &Root| root.role == Role::Unread && root.plugin.is_none();
    let note = |skill: &Skill| {
        let help = "To have it installed, add its folder to a plugin's `skills`.";
        Diagnostic::note(Code::UnlistedSkill, skill.source.clone(), "no plugin has this skill", help)
    };
    skills.iter().filter(|skill| is_leftover(&layout.roots[skill.root])).map(note).collect()
}

fn load_one(found: &Found, layout: &Layout, files: &Files) -> (Option<Skill>, Vec<Diagnostic>) {
    let root = &layout.roots[found.root];
    let source = copies::source_file(&found.path, root, layout);
    let (skill, problems) = files.skill(source.as_ref().unwrap_or(&found.path), found.root);
    if root.holds_subagents {
        return match skill.map(|file| super::subagents::of(file, &found.path, root)) {
            Some(None) if file::name(&found.path).eq_ignore_ascii_case("README.md") => (None, Vec::new()),
            Some(None) => {
                let message = "not loaded as a subagent: it has no `name` and no `description`";
                let help = "If it is one, start the file with both, between two lines of `---`.";
                (None, vec![Diagnostic::note(Code::UnlistedSkill, Source::of(&found.path), message, help)])
            }
            subagent => (subagent.flatten(), problems),
        };
    }
    let is_loose = !root.holds_commands && !is_skill_file(&file::name(&found.path));
    let Some(mut skill) = skill else { return (None, if is_loose { Vec::new() } else { problems }) };
    let is_unmeant = skill.description.is_empty() || (found.miss.is_some() && skill.alias.is_none());
    if root.holds_commands {
        (skill.name, skill.kind, skill.alias) = (command_name(&found.path, root).into(), Kind::Command, None);
    } else if is_loose && is_unmeant {
        return (None, Vec::new());
    } else if is_loose && found.miss.is_some() {
        skill.name = found.path.file_stem().unwrap_or_default().to_string_lossy().into();
    } else if is_loose || found.miss == Some(Miss::NoFolder) || is_whole_project(&skill, layout) {
        skill.name = skill.alias.as_deref().map_or(skill.name, Arc::from);
    } else if skill.alias.is_none()
        && root.reach.is_some_and(|reach| reach.names_links_by_target)
        && found.miss.is_none()
    {
        skill.name = file::name(&file::parent(&found.real)).into();
    }
    (Some(skill), if found.miss.is_some() { Vec::new() } else { problems })
}

/// The folder of such a skill is named by whoever checks it out or installs it.
fn is_whole_project(skill: &Skill, layout: &Layout) -> bool {
    let (folder, root) = (skill.folder(), &layout.roots[skill.root]);
    let is_declared =
        root.plugin.is_some() && root.reach.is_some_and(|reach| reach.frontmatter_names_own_file);
    let is_its_plugin = || layout.plugins.iter().any(|plugin| plugin.folder == folder);
    root.folder == folder && (is_declared || layout.is_one_skill(&folder) || is_its_plugin())
}

/// `a:b` for `commands/a/b.md`, and for `commands/a/b/SKILL.md`.
fn command_name(path: &Path, root: &Root) -> String {
    let is_folder = is_skill_file(&file::name(path)) && root.reach.is_none_or(|reach| !reach.enters_skills);
    let named = if is_folder { file::parent(path) } else { path.with_extension("") };
    match named.strip_prefix(&root.folder) {
        Ok(below) if !below.as_os_str().is_empty() => {
            below.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join(":")
        }
        _ => file::name(&named),
    }
}

/// The name in the nearest of the layout's prefixing manifests, from `folder` up to its repository's top.
fn enclosing_plugin(
    folder: &Path,
    layout: &Layout,
    known: &mut HashMap<PathBuf, Option<Arc<str>>>,
) -> Option<Arc<str>> {
    if layout.prefixing_manifests.is_empty() {
        return None;
    }
    if let Some(name) = known.get(folder) {
        return name.clone();
    }
    let mut manifests = layout.prefixing_manifests.iter().map(|manifest| folder.join(manifest));
    let manifest = manifests.find(|path| path.is_file());
    let name = match manifest.and_then(|path| Manifest::read(&path, Code::UnloadablePlugin).ok()) {
        Some(manifest) => Some(name_in(&manifest.json).map_or_else(|| file::name(folder).into(), Arc::from)),
        None if folder.join(".git").exists() => None,
        None => folder.parent().and_then(|above| enclosing_plugin(above, layout, known)),
    };
    known.insert(folder.to_owned(), name.clone());
    name
}

/// Packages may each have their own `deploy`, so a package's namesake is `packages/api:deploy`.
fn tell_packages_apart(skills: &mut [Skill], layout: &Layout) {
    let mut firsts = HashMap::default();
    let mut namesakes = Vec::new();
    for (index, skill) in skills.iter().enumerate() {
        let first: &Skill = firsts.entry(&skill.name).or_insert(skill);
        let package = layout.roots[skill.root].package.as_ref();
        let is_apart = package != layout.roots[first.root].package.as_ref() && first.text != skill.text;
        namesakes
            .extend(package.filter(|_| is_apart && skill.plugin.is_none()).map(|package| (index, package)));
    }
    namesakes.into_iter().for_each(|(index, package)| skills[index].put_under(Arc::clone(package)));
}
