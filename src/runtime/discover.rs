//! Which folders a runtime searches for skills.

use std::path::{Path, PathBuf};

use super::host::strings;
use super::{Profile, Runtime, Settings};
use crate::catalog::{Catalog, Layout, Root, Skill, files_in};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::{Error, file};

const RESERVED_PREFIX: &str = "typeclaw-";

/// The places that `pattern` names. The home folder has none without `--user`.
pub(super) fn expand(pattern: &str, base: &Path, settings: &Settings) -> Vec<(String, PathBuf)> {
    if let Some(in_home) = pattern.strip_prefix("~/") {
        let home = std::env::home_dir().filter(|_| settings.user);
        return home.map(|home| (pattern.to_owned(), home.join(in_home))).into_iter().collect();
    }
    let Some((before, after)) = pattern.split_once("/*/") else {
        return vec![(pattern.to_owned(), base.join(pattern))];
    };
    let each = files_in(&base.join(before), |name| !name.starts_with('.')).into_iter();
    each.map(|folder| (format!("{before}/{}/{after}", file::name(&folder)), folder.join(after))).collect()
}

impl Runtime<'_> {
    /// Replaces the usual folders of `layout` with this runtime's.
    pub(super) fn arrange(&self, layout: &mut Layout) -> Result<Vec<Diagnostic>, Error> {
        let in_home = |root: &Root| root.label.starts_with("~/");
        let mut usual = std::mem::take(&mut layout.roots);
        let mut own: Vec<_> = (self.profile.facts().folders.iter())
            .flat_map(|pattern| expand(pattern, &layout.base, self.settings))
            .filter(|(_, folder)| folder.is_dir())
            .map(|(label, folder)| Root { folder, label })
            .collect();
        let is_repository = !layout.focused && layout.base == layout.path;
        let mut diagnostics = Vec::new();
        if self.is_named() && is_repository && !own.iter().all(in_home) {
            usual
                .retain(|root| root.folder != layout.path && own.iter().all(|own| own.folder != root.folder));
            diagnostics.extend(usual.iter().map(|root| self.foreign_folder(root, "not searched")));
        } else {
            if self.is_named() {
                // Around one skill, the repository's other folders compete only if this runtime reads them.
                let is_read = |root: &Root| own.iter().any(|own| own.folder == root.folder);
                let real = |folder: &Path| dunce::canonicalize(folder).unwrap_or_default();
                let holds_path = |root: &Root| real(&layout.path).starts_with(real(&root.folder));
                usual.retain(|root| !layout.focused || holds_path(root) || is_read(root));
                for root in &mut usual {
                    root.label = self.label_of(root);
                    if is_repository && root.label.starts_with('.') && root.folder != layout.path {
                        diagnostics.push(self.foreign_folder(root, "counted as if it were moved"));
                    }
                }
            }
            // The project takes the place of the runtime's project folders among the home folders.
            let place = usize::from(self.profile == Profile::ClaudeCode && own.first().is_some_and(in_home));
            own.retain(in_home);
            own.splice(place..place, usual);
        }
        own.extend(self.extra_roots(&layout.base)?);
        layout.roots = own;
        Ok(diagnostics)
    }

    /// Which of the runtime's folders a PATH is, such as TypeClaw's `memory/skills`.
    fn label_of(&self, root: &Root) -> String {
        let real = dunce::canonicalize(&root.folder).unwrap_or_default();
        let known = self.profile.facts().folders.iter().filter(|folder| real.ends_with(folder));
        match known.max_by_key(|folder| folder.len()) {
            Some(folder) => (*folder).to_owned(),
            None if root.label == "skills" => String::new(),
            None => root.label.clone(),
        }
    }

    fn foreign_folder(&self, root: &Root, fate: &str) -> Diagnostic {
        Diagnostic::note(
            Code::NotSearched,
            Source::of(&root.folder),
            format!("{fate}: {} does not look in this folder", self.profile.name()),
            format!("Move the skills to {}, or pass this folder as PATH.", self.profile.facts().usual_folder),
        )
    }

    fn extra_roots(&self, base: &Path) -> Result<Vec<Root>, Error> {
        if let Some(missing) = self.settings.extra_dirs.iter().find(|folder| !folder.is_dir()) {
            let problem = format!("`extra_dirs` names {}, which is not a folder", file::display(missing));
            return Err(Error::usage(problem, "Correct it under [runtime] in routeval.toml."));
        }
        let configured = match self.profile {
            Profile::OpenClaw if self.is_named() => self.host.get(["skills", "load", "extraDirs"]),
            Profile::Hermes => self.host.get(["skills", "external_dirs"]),
            _ => &serde_json::Value::Null,
        };
        // An absolute path belongs to one machine, as the home folder does.
        let folders = strings(configured)
            .filter(|folder| self.settings.user || Path::new(folder).is_relative())
            .flat_map(|folder| expand(folder, base, self.settings))
            .map(|(_, folder)| folder)
            .chain(self.settings.extra_dirs.iter().cloned());
        let label = if self.profile == Profile::TypeClaw { "plugins" } else { "extra" };
        Ok(folders.map(|folder| Root { folder, label: label.to_owned() }).collect())
    }

    /// What a cost report calls the place that `skill` comes from.
    pub(crate) fn source_of<'a>(&self, catalog: &'a Catalog, skill: &Skill) -> &'a str {
        match (self.profile, label(catalog, skill)) {
            (Profile::TypeClaw, label) if label.ends_with("src/skills") => "bundled",
            (Profile::TypeClaw, label) if label.starts_with("plugins") => "plugins",
            (_, "") => "skills",
            (_, label) => label,
        }
    }

    /// The folder that a listing shows `skill` under. It is the same on every machine.
    pub(super) fn shown_root(&self, catalog: &Catalog, skill: &Skill) -> String {
        let facts = self.profile.facts();
        match (&self.settings.path_prefix, label(catalog, skill)) {
            (Some(prefix), _) => prefix.trim_end_matches('/').to_owned(),
            (_, label) if label.starts_with("~/") && self.profile == Profile::OpenClaw => label.to_owned(),
            (_, label) if label.starts_with("~/") => label.replacen('~', "/home/user", 1),
            (_, label)
                if self.is_named() && (facts.folders.contains(&label) || label.starts_with("plugins/")) =>
            {
                format!("{}/{label}", facts.workspace)
            }
            _ => format!("{}/{}", facts.workspace, facts.usual_folder),
        }
    }

    pub(super) fn typeclaw_lints(&self, catalog: &Catalog) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        for skill in catalog.skills.iter().chain(&catalog.shadowed) {
            if label(catalog, skill) == "skills" {
                diagnostics.push(Diagnostic::warning(
                    Code::UnsupportedSkillsFolder,
                    skill.source.clone(),
                    format!(
                        "`{}` is in the agent's skills/ folder, which TypeClaw does not support",
                        skill.name
                    ),
                    "Move it to .agents/skills.",
                ));
            }
            let mut names = [Some(skill.name()), skill.alias.as_deref()].into_iter().flatten();
            if let Some(name) = names.find(|name| name.starts_with(RESERVED_PREFIX))
                && self.source_of(catalog, skill) != "bundled"
            {
                diagnostics.push(Diagnostic::warning(
                    Code::ReservedPrefix,
                    skill.source_of("name"),
                    format!("`{name}` starts with `{RESERVED_PREFIX}`, which is reserved for bundled skills"),
                    "Rename the skill, so that no TypeClaw release can take its name.",
                ));
            }
        }
        diagnostics
    }
}

pub(super) fn label<'a>(catalog: &'a Catalog, skill: &Skill) -> &'a str {
    catalog.layout.roots.get(skill.root).map_or("", |root| &root.label)
}

/// The skill's folder from its root on, with forward slashes.
pub(super) fn relative_folder(catalog: &Catalog, skill: &Skill) -> String {
    let root = catalog.layout.roots.get(skill.root);
    let relative = root.and_then(|root| skill.path.parent()?.strip_prefix(&root.folder).ok());
    match relative.filter(|relative| !relative.as_os_str().is_empty()) {
        Some(relative) => relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
        None => skill.name.to_string(),
    }
}
