//! Which files it loads as skills.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use super::{Agent, Pi};
use crate::catalog::{
    Catalog, GENERATED, Layout, LooseFiles, Manifest, Reach, Role, Skill, path_within, strings,
};
use crate::diagnostic::{Code, Diagnostic};
use crate::runtime::Runtime;
use crate::runtime::discover::Search;
use crate::{file, text};

pub(super) struct Rules;

impl Search for Rules {
    fn reach(&self, label: &str) -> Option<Reach> {
        let is_shared = label.ends_with(".agents/skills");
        Some(Reach {
            depth: usize::MAX,
            takes_own_file: true,
            follows_linked_files: true,
            takes_links_in_turn: true,
            obeys_ignore_files: true,
            loose_files: if is_shared { LooseFiles::BelowTheTop } else { LooseFiles::AtTheTop },
            ..Reach::of("pi")
        })
    }

    /// Once `pi` in package.json names anything, only its `skills` load. A glob is searched from the folder that it starts in.
    fn package_folders(&self, base: &Path, diagnostics: &mut Vec<Diagnostic>) -> Option<Vec<PathBuf>> {
        let manifest = Manifest::read(&base.join("package.json"), Code::UnloadablePlugin).ok()?;
        let (pi, usual) = (&manifest.json["pi"], base.join("skills"));
        if ["extensions", "skills", "prompts", "themes"].iter().all(|key| pi[key].is_null()) {
            let is_package =
                pi.is_object() || strings(&manifest.json["keywords"]).any(|word| word == "pi-package");
            return (is_package && usual.is_dir()).then(|| vec![usual]);
        }
        let mut folders = Vec::new();
        for written in strings(&pi["skills"]).filter(|entry| !entry.starts_with(['!', '+', '-'])) {
            let fixed: Vec<_> = written.split('/').take_while(|part| !part.contains(['*', '?'])).collect();
            let problem = match path_within(base, &fixed.join("/"), base) {
                Some(path) if path.exists() => {
                    folders.push(if path.is_dir() { path } else { file::parent(&path) });
                    continue;
                }
                // A template names the usual folder whether or not there is one, and a build may make another.
                Some(path) if path == usual || fixed.iter().any(|part| GENERATED.contains(part)) => continue,
                Some(_) => "does not exist",
                None => "is outside the package",
            };
            let message = format!("`pi.skills` names {written}, which {problem}");
            let help = "Write it as \"./PATH\", from the folder of package.json, or remove it.";
            diagnostics.push(Diagnostic::warning(
                Code::UnloadablePlugin,
                manifest.place_of(written),
                message,
                help,
            ));
        }
        Some(folders)
    }

    /// The package's skills that no entry of `pi.skills` matches, or that one excludes.
    fn passes_over(&self, catalog: &Catalog, diagnostics: &mut Vec<Diagnostic>) -> Vec<PathBuf> {
        let Layout { base, roots, .. } = &catalog.layout;
        let Ok(manifest) = Manifest::read(&base.join("package.json"), Code::UnloadablePlugin) else {
            return Vec::new();
        };
        let entries = || strings(&manifest.json["pi"]["skills"]);
        if !entries().any(|entry| entry.starts_with(['!', '-']) || entry.contains(['*', '?'])) {
            return Vec::new();
        }
        let [excluded, restored, removed] = ['!', '+', '-'].map(|sign| super::rules(entries(), sign));
        let globs = entries().filter(|entry| !entry.starts_with(['!', '+', '-'])).filter_map(|entry| {
            let path = entry.trim_start_matches("./").trim_end_matches('/');
            GlobBuilder::new(if path == "." { "" } else { path }).literal_separator(true).build().ok()
        });
        let included = GlobSet::new(globs.collect::<Vec<_>>()).unwrap_or_default();
        let is_out = |skill: &&Skill| {
            let (root, path) = (&roots[skill.root], skill.path.strip_prefix(base).unwrap_or(&skill.path));
            let is_packages = root.role == Role::Read && !Pi.profile().folders.contains(&&*root.label);
            let folder = file::parent(path);
            is_packages
                && (!path.ancestors().any(|above| included.is_match(above))
                    || removed.is_match(&folder)
                    || (excluded.is_match(&folder) && !restored.is_match(&folder)))
        };
        let out: Vec<_> = catalog.with_shadowed().filter(is_out).map(|skill| skill.path.clone()).collect();
        if !out.is_empty() {
            let message = format!("`pi.skills` leaves out {}", text::count(out.len(), "skill"));
            let (place, help) = (manifest.place_of("skills"), "Nothing to do if that is meant.");
            diagnostics.push(Diagnostic::note(Code::UnlistedSkill, place, message, help));
        }
        out
    }

    /// An entry of `skills` that is no pattern.
    fn added_folders(&self, runtime: &Runtime, base: &Path) -> Vec<PathBuf> {
        let is_plain = |entry: &&str| !entry.starts_with(['!', '+', '-']) && !entry.contains(['*', '?']);
        let entries = runtime.host.strings("skills").filter(is_plain);
        // An absolute path belongs to one machine, as the home folder does.
        let folders = entries.filter_map(|entry| match entry.strip_prefix("~/") {
            Some(in_home) => Some(std::env::home_dir().filter(|_| runtime.settings.user)?.join(in_home)),
            None if Path::new(entry).is_absolute() => runtime.settings.user.then(|| entry.into()),
            None => Some(
                entry.strip_prefix("../").map_or_else(|| base.join(".pi").join(entry), |up| base.join(up)),
            ),
        });
        folders.filter(|folder| folder.is_dir()).collect()
    }
}
