//! Copies of the skills in `skills/`, made for a plugin or for another agent. A source and its copies are one skill.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::discover::Layout;
use super::renames::is_half_the_same;
use super::root::{Role, Root};
use super::{Skill, Tier};
use crate::diagnostic::{Code, Diagnostic};
use crate::file;

/// What lies in these folders of a repository is made from its other files.
const BUILD_FOLDERS: [&str; 4] = ["dist", "build", "out", "target"];

/// Whether `path` lies below a build folder.
fn is_build_output(path: &Path, layout: &Layout) -> bool {
    let top = path.strip_prefix(&layout.base).ok().and_then(|below| below.iter().next());
    top.is_some_and(|top| BUILD_FOLDERS.iter().any(|name| top == *name))
}

fn is_built(root: &Root, layout: &Layout) -> bool {
    root.plugin.is_some() && is_build_output(&root.folder, layout)
}

/// Only a search that knows no agent comes upon one outside a plugin.
pub(super) fn is_built_skill(skill: &Skill, layout: &Layout) -> bool {
    layout.roots[skill.root].reach.is_none() && skill.plugin.is_none() && is_build_output(&skill.path, layout)
}

/// Where the skills are written.
fn sources_folder(layout: &Layout) -> PathBuf {
    let (usual, inner) = (layout.base.join("skills"), layout.base.join("src/skills"));
    if !usual.is_dir() && inner.is_dir() { inner } else { usual }
}

/// The repository's file that a built plugin's command or subagent is made from.
pub(super) fn source_file(path: &Path, root: &Root, layout: &Layout) -> Option<PathBuf> {
    if !(root.holds_commands || root.holds_subagents) || !is_built(root, layout) {
        return None;
    }
    let plugin = layout.plugins.iter().find(|plugin| root.plugin.as_ref() == Some(&plugin.name))?;
    Some(layout.base.join(path.strip_prefix(&plugin.folder).ok()?)).filter(|source| source.is_file())
}

/// Leaves one of each source and its copies: under the id that the agent has for it, and with the file that the
/// author edits. What was said of the other files goes with them, and so do their copies of fixtures.
pub(super) fn merge(
    skills: &mut Vec<Skill>,
    layout: &Layout,
    fixtures: &mut Vec<PathBuf>,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let (mut gone, mut unread, mut found) = (HashSet::default(), HashSet::default(), Vec::new());
    let mut copied_folders = HashMap::default();
    for (at, from) in copies(skills, layout) {
        let (copy, source, root) = (&skills[at], &skills[from], &layout.roots[skills[at].root]);
        let (place, folder) = (copy.source.clone(), file::shell_word(&sources_folder(layout)));
        let is_same = copy.text == source.text;
        if root.plugin.is_some() && !is_same && !is_built(root, layout) {
            // Either file may be the one that was edited, and the agent loads the plugin's.
            if gone.insert(from) {
                let message = "the gate ignores edits to this file, because the agent loads the plugin's copy, which differs";
                let help = format!(
                    "Bring each edit into the plugin's copy. To gate this file too, also run `routeval check {folder}`."
                );
                found.push(Diagnostic::warning(Code::ShadowedSkill, source.source.clone(), message, help));
            }
            continue;
        }
        unread.insert(place.file.clone());
        copied_folders.insert(copy.folder(), (source.folder(), is_built(root, layout)));
        if root.plugin.is_none() {
            let message = format!("not loaded: a copy of {}", source.source.file);
            found.push(Diagnostic::note(Code::CopiedSkill, place, message, "Nothing to do."));
            gone.insert(at);
            continue;
        }
        if copy.prose() != source.prose() {
            let message =
                format!("this copy has another description than its source in {folder}, which was judged");
            let help = "Build the plugin again. Until then, the agent loads this copy.";
            found.push(Diagnostic::warning(Code::ShadowedSkill, place, message, help));
        }
        skills[at] = Skill { root: copy.root, ..copy.replaced_by(source.clone()) };
        gone.insert(from);
    }
    diagnostics.retain(|found| !unread.contains(&found.source.file));
    diagnostics.extend(found);
    fixtures.retain(|path| {
        let Some((folder, is_built)) = copied_folders.get(&file::parent(path)) else { return true };
        let source = folder.join(file::name(path));
        !(source.is_file() && (*is_built || adds_no_line(path, &source)))
    });
    let kept = std::mem::take(skills).into_iter().enumerate().filter(|(index, _)| !gone.contains(index));
    skills.extend(kept.map(|(_, skill)| skill));
}

fn adds_no_line(copy: &Path, source: &Path) -> bool {
    let [Ok(copy), Ok(source)] = [copy, source].map(|path| file::read_text(path, file::DATA_LIMIT)) else {
        return false;
    };
    let known: HashSet<_> = source.lines().collect();
    copy.lines().all(|line| known.contains(line))
}

/// The place of each copy, with that of its source.
fn copies(skills: &[Skill], layout: &Layout) -> Vec<(usize, usize)> {
    let is_copy_root = |root: &Root| match root.plugin {
        Some(_) => root.role != Role::Rival,
        None => root.package.is_some() && root.label == "skills",
    };
    let is_copy = |skill: &Skill| is_copy_root(&layout.roots[skill.root]) || is_built_skill(skill, layout);
    if !skills.iter().any(is_copy) {
        return Vec::new();
    }
    let top = sources_folder(layout);
    let is_top = |root: &Root| {
        root.folder.starts_with(&top) || (root.plugin.is_none() && file::is_same(&root.folder, &top))
    };
    let at_top: Vec<_> = layout.roots.iter().map(is_top).collect();
    // A search of the whole repository has its sources below its root.
    let is_source =
        |skill: &Skill| at_top[skill.root] || (skill.plugin.is_none() && skill.path.starts_with(&top));
    let all = || skills.iter().enumerate().filter(|(_, skill)| skill.is_skill());
    let mut sources = HashMap::default();
    for (from, skill) in all().filter(|(_, skill)| is_source(skill)) {
        sources.entry(skill.own_folder_name()).or_insert(from);
    }
    // For each root: how many more of its skills are like their namesakes than are not.
    let (mut pairs, mut lead) = (Vec::new(), vec![0; layout.roots.len()]);
    for (at, copy) in all().filter(|(_, skill)| !is_source(skill)) {
        let root = &layout.roots[copy.root];
        // An agent that reads the source where it lies has both, and a plugin that is off stands for no listed skill.
        let may_merge = |source: &Skill| {
            let own = &layout.roots[source.root];
            let is_loose = own.plugin.is_none() && matches!(own.role, Role::Source | Role::Unread);
            root.plugin.is_none() || (is_loose && (copy.tier != Tier::C || own.role == Role::Unread))
        };
        let from = sources.get(&copy.own_folder_name()).copied();
        let from = from.filter(|from| is_copy(copy) && may_merge(&skills[*from]));
        let is_like = from.map(|from| &skills[from]).is_some_and(|source| {
            is_build_output(&copy.path, layout) || copy.text == source.text || is_half_the_same(copy, source)
        });
        lead[copy.root] += if is_like { 1 } else { -1 };
        pairs.extend(from.map(|from| (at, from, is_like)));
    }
    pairs.retain(|(at, _, is_like)| *is_like || lead[skills[*at].root] > 0);
    pairs.into_iter().map(|(at, from, _)| (at, from)).collect()
}
