//! Which folders a runtime searches for skills.

use std::path::Path;

use super::{Runtime, Settings};
use crate::catalog::{Catalog, Layout, Root, Skill, files_in};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::{Error, file};

/// The label of a folder that settings add.
pub(super) const EXTRA: &str = "extra";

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

/// How an agent finds skills, beyond the folders of its profile.
pub(super) trait Search: Sync {}

/// The search of an agent with no rules of its own.
pub(super) struct Usual;

impl Search for Usual {}

/// Loads the library as the runtime finds it.
pub(crate) fn load(path: &Path, settings: &Settings) -> Result<Catalog, Error> {
    let mut layout = Layout::detect(path)?;
    let runtime = Runtime::new(&layout, settings)?;
    let mut diagnostics = runtime.arrange(&mut layout)?;
    let mut catalog = Catalog::load_from(layout)?;
    runtime.assign_tiers(&mut catalog)?;
    runtime.agent.warn(&catalog, &mut diagnostics);
    // The runtime's reason for skipping a folder replaces the general one.
    let is_explained =
        |old: &Diagnostic| diagnostics.iter().any(|new| (&new.code, &new.source) == (&old.code, &old.source));
    catalog.diagnostics.retain(|old| old.code != Code::NotSearched || !is_explained(old));
    catalog.diagnostics.extend(diagnostics);
    catalog.diagnostics.sort_by(|a, b| a.source.cmp(&b.source));
    Ok(catalog)
}

impl Runtime<'_> {
    /// Replaces the usual folders of `layout` with this runtime's.
    pub(super) fn arrange(&self, layout: &mut Layout) -> Result<Vec<Diagnostic>, Error> {
        let mut usual = std::mem::take(&mut layout.roots);
        let mut own: Vec<_> = (self.profile.folders.iter())
            .flat_map(|pattern| expand(pattern, &layout.base, self.settings))
            .filter(|root| root.folder.is_dir())
            .collect();
        let is_read = |root: &Root| own.iter().any(|own| own.folder == root.folder);
        let is_repository = !layout.focused && layout.base == layout.path;
        let mut diagnostics = Vec::new();
        if self.is_named() && is_repository && !own.iter().all(Root::is_in_home) {
            usual.retain(|root| root.folder != layout.path && !is_read(root));
            diagnostics.extend(usual.iter().map(|root| self.foreign_folder(root, "not searched")));
        } else {
            if self.is_named() {
                // Around one skill, the repository's other folders compete only if this runtime reads them.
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
            own.retain(Root::is_in_home);
            let leading = || self.profile.folders.iter().take_while(|folder| folder.starts_with("~/"));
            let place = own.partition_point(|root| leading().any(|folder| *folder == root.label));
            own.splice(place..place, usual);
        }
        own.extend(self.extra_roots(&layout.base)?);
        layout.roots = own;
        Ok(diagnostics)
    }

    /// Which of the runtime's folders a PATH is, such as `memory/skills`.
    fn label_of(&self, root: &Root) -> String {
        let real = dunce::canonicalize(&root.folder).unwrap_or_default();
        let known = self.profile.folders.iter().filter(|folder| real.ends_with(folder));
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
            format!("{fate}: {} does not look in this folder", self.profile.name),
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
            .flat_map(|folder| expand(folder, base, self.settings))
            .map(|root| root.folder);
        Ok(folders.chain(self.settings.extra_dirs.clone()).map(|folder| Root::new(folder, EXTRA)).collect())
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
