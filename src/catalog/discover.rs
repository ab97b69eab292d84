//! Which folders hold the library, given the PATH that the user typed.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::folder::{MAX_GROUPS, distinct_paths, files_in, holds_skills, skill_file_in};
use super::plugin::Plugin;
use super::root::{Role, Root};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::{Error, file};

/// Where a repository keeps skills. On a name clash the earlier wins.
pub(crate) const SKILL_FOLDERS: [&str; 5] =
    ["skills", ".claude/skills", ".agents/skills", ".codex/skills", ".cursor/skills"];

/// What a skills folder is called in any agent's dot folder. OpenCode also takes the singular.
pub(super) const FOLDER_NAMES: [&str; 2] = ["skills", "skill"];

/// The folders that make up a library.
#[derive(Debug, Clone, Default)]
pub(crate) struct Layout {
    /// PATH as given.
    pub path: PathBuf,
    /// The folder that the skills folders belong to, such as the repository.
    pub base: PathBuf,
    /// On a name clash the earlier wins.
    pub roots: Vec<Root>,
    /// The usual skills folders that the agent never looks in.
    pub unread: Vec<Root>,
    /// PATH is one skill's folder in a larger library. The others compete, but only its cases run.
    pub focused: bool,
    /// PATH is a file that lists the tools of an MCP server, and `base` is its folder.
    pub is_tools: bool,
    /// Their folders are among `roots`.
    pub plugins: Vec<Plugin>,
    /// One of these in a skill's folder or above it gives the skill that plugin's prefix.
    pub prefixing_manifests: &'static [&'static str],
}

impl Layout {
    pub(crate) fn detect(path: &Path) -> Result<Self, Error> {
        if Self::takes_for_tools(path) {
            return Ok(Self {
                path: path.to_owned(),
                base: file::parent(path),
                is_tools: true,
                ..Self::default()
            });
        }
        let path = folder_of(path)?;
        let real = file::real(&path);
        let is_skill = skill_file_in(&path).is_some();
        if is_skill && let Some((library, hides_the_skill)) = enclosing_library(&path, &real) {
            return Ok(Self::around(path, library, hides_the_skill));
        }
        if file::name(&real) == "skills" && !path.join("skills").is_dir() {
            let roots = vec![Root::new(&path, "skills")];
            return Ok(Self { base: base_of(&path), roots, path, ..Self::default() });
        }
        let mut roots = roots_in(&path, SKILL_FOLDERS);
        if roots.is_empty() && !is_skill {
            roots = other_agents_roots(&path);
        }
        let has_skills_folder = roots.first().is_some_and(|root| root.label == "skills");
        if roots.is_empty() || is_skill || (!has_skills_folder && holds_skills(&path)) {
            roots.push(Root::new(&path, "skills"));
        }
        Ok(Self { base: path.clone(), path, roots, ..Self::default() })
    }

    pub(crate) fn takes_for_tools(path: &Path) -> bool {
        file::extension(path) == "json" && path.is_file()
    }

    /// One skill's folder, with all its rivals: those of its skills folder, then the repository's others.
    fn around(path: PathBuf, library: PathBuf, hides_the_skill: bool) -> Self {
        let base = base_of(&library);
        let own = hides_the_skill.then_some(&path).into_iter().chain([&library]);
        let mut roots: Vec<_> = own.map(|folder| Root::new(folder, "skills")).collect();
        let real = |folder: &Path| dunce::canonicalize(folder).ok();
        let others = roots_in(&base, SKILL_FOLDERS).into_iter();
        roots.extend(others.filter(|root| real(&root.folder) != real(&library)));
        Self { path, base, roots, focused: true, ..Self::default() }
    }

    /// For a collection that keeps all its skills in folders such as `skills/.curated`, to be copied from there.
    pub(super) fn add_hidden_folders(&mut self) -> Vec<Diagnostic> {
        let sources = self.roots.iter().filter(|root| root.role == Role::Source && root.is_shared());
        let hidden = sources.flat_map(|root| {
            let folders = files_in(&root.folder, |name| name.starts_with('.') && name != ".git").into_iter();
            folders.filter(|folder| holds_skills(folder)).map(|folder| Root { folder, ..root.clone() })
        });
        let hidden: Vec<_> = hidden.collect();
        let note = |root: &Root| {
            let message =
                "loaded, though agents skip folders whose name starts with a dot: there is no other skill";
            let help = "Nothing to do if users install these skills one by one.";
            Diagnostic::note(Code::HiddenSkill, Source::of(&root.folder), message, help)
        };
        let notes = hidden.iter().map(note).collect();
        self.roots.extend(hidden);
        notes
    }

    /// Whether the skill in `folder` is all that PATH is, as in a repository of one skill.
    pub(crate) fn is_one_skill(&self, folder: &Path) -> bool {
        !self.focused && folder == self.path && folder == self.base
    }

    /// The plugins and packages below the top that hold the file which reports show as `shown`.
    pub(crate) fn scopes_of(&self, shown: &Path) -> Vec<Arc<str>> {
        let plugins = self.plugins.iter().map(|plugin| (&plugin.name, plugin.folder.clone()));
        let packages = self.roots.iter().filter_map(|root| root.package.as_ref());
        let scopes = plugins.chain(packages.map(|package| (package, self.base.join(&**package))));
        let holding =
            scopes.filter(|(_, folder)| *folder != self.base && shown.starts_with(file::display(folder)));
        holding.map(|(name, _)| Arc::clone(name)).collect()
    }

    /// The places to name when nothing is found.
    pub(super) fn searched(&self) -> Vec<String> {
        let roots = distinct_paths(self.roots.iter().map(|root| root.folder.clone()));
        let mut folders: Vec<_> = roots.iter().map(|folder| file::display(folder)).collect();
        if self.base == self.path {
            let usual = SKILL_FOLDERS.iter().map(|folder| file::display(&self.base.join(folder)));
            folders.extend(usual.filter(|folder| !folders.contains(folder)).collect::<Vec<_>>());
        }
        folders
    }

    /// PATH, or the folder of a list of tools.
    pub(crate) fn folder(&self) -> &Path {
        if self.is_tools { &self.base } else { &self.path }
    }

    /// PATH, each skills folder and the base: where files about the whole library may be.
    pub(crate) fn homes(&self) -> Vec<PathBuf> {
        let roots = self.roots.iter().filter(|root| root.is_shared()).map(|root| &root.folder);
        distinct_paths([self.folder().to_owned()].into_iter().chain(roots.chain([&self.base]).cloned()))
    }

    /// Where a new baseline or settings file goes: PATH, unless that is one skill of a library.
    pub(crate) fn top(&self) -> &Path {
        if self.focused { &self.base } else { self.folder() }
    }

    /// The first skills folder.
    pub(crate) fn skills_folder(&self) -> &Path {
        let mut folders = self.roots.iter().filter(|root| root.is_shared()).map(|root| &root.folder);
        folders.find(|folder| !self.focused || **folder != self.path).map_or(self.folder(), PathBuf::as_path)
    }

    /// The whole library's file of this name: the one that exists, or else a new one in the skills folder.
    pub(crate) fn library_file(&self, name: &str) -> PathBuf {
        let homes = self.homes().into_iter().filter(|home| !self.focused || *home != self.path);
        // Beside plugins, an agent's own folder holds just the skills for working on them.
        let has_plugins = !self.focused && self.plugins.iter().any(|plugin| !plugin.is_installed);
        let is_aside = has_plugins && file::name(&file::parent(self.skills_folder())).starts_with('.');
        let usual = if is_aside { self.folder() } else { self.skills_folder() };
        homes.map(|home| home.join(name)).find(|path| path.is_file()).unwrap_or_else(|| usual.join(name))
    }
}

fn folder_of(path: &Path) -> Result<PathBuf, Error> {
    let remedy = "PATH is a repository, a skills folder, one skill's folder or a .json file of MCP tools.";
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => Ok(path.components().collect()),
        Ok(_) if file::name(path).eq_ignore_ascii_case("SKILL.md") => Ok(file::parent(path)),
        Ok(_) => Err(Error::usage(
            format!("{} is a file, not a folder", file::display(path)),
            format!("{remedy} Pass a file of cases with --fixtures."),
        )),
        Err(error) => Err(Error::usage(format!("cannot open {}: {error}", file::display(path)), remedy)),
    }
}

/// `.github/skills`, `.gemini/skills` and the like.
fn other_agents_roots(repository: &Path) -> Vec<Root> {
    let hidden = files_in(repository, |name| name.starts_with('.') && name != ".git");
    let labels =
        hidden.iter().flat_map(|folder| FOLDER_NAMES.map(|name| format!("{}/{name}", file::name(folder))));
    roots_in(repository, labels)
}

pub(crate) fn roots_in(repository: &Path, labels: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Root> {
    let roots = labels.into_iter().map(|label| Root::new(repository.join(label.as_ref()), label.as_ref()));
    let is_library =
        |folder: &Path| folder.is_dir() && (skill_file_in(folder).is_none() || holds_skills(folder));
    roots.filter(|root| is_library(&root.folder)).collect()
}

/// The skills folder above a skill, which would look too good without its rivals. Also whether a search
/// from there would skip the skill, for being in a hidden folder or in another skill.
fn enclosing_library(skill_folder: &Path, real: &Path) -> Option<(PathBuf, bool)> {
    let (mut folder, mut hides_the_skill) = (skill_folder.to_owned(), false);
    for (level, ancestor) in real.ancestors().enumerate().take(MAX_GROUPS + 2) {
        let is_collection = || {
            let skills = files_in(ancestor, |_| true).into_iter().filter_map(|folder| skill_file_in(&folder));
            // A search of the repository would not look at its top if it had a `skills` folder.
            let is_searched = ancestor.join(".git").exists() && !ancestor.join("skills").is_dir();
            is_searched && skill_file_in(ancestor).is_none() && skills.count() > 1
        };
        let is_library = file::name(ancestor) == "skills"
            || (level == 1 && (ancestor.join("RESOLVER.md").is_file() || is_collection()));
        if level > 0 && is_library {
            // Through a symlink, the folder above the typed path is not the one above the real path.
            let typed_leads_there = dunce::canonicalize(&folder).is_ok_and(|found| found == ancestor);
            let folder = if typed_leads_there { folder } else { ancestor.to_owned() };
            return Some((folder, hides_the_skill));
        }
        if level > 0 && ancestor.join(".git").exists() {
            return None;
        }
        hides_the_skill |=
            file::name(ancestor).starts_with('.') || (level > 0 && skill_file_in(ancestor).is_some());
        folder = file::parent(&folder);
    }
    None
}

/// The repository of `skills` or `.claude/skills`; any other folder is its own base.
fn base_of(skills_folder: &Path) -> PathBuf {
    let real = file::real(skills_folder);
    match SKILL_FOLDERS.iter().rposition(|usual| real.ends_with(usual)) {
        Some(0) => file::parent(skills_folder),
        Some(_) => file::parent(&file::parent(skills_folder)),
        None => skills_folder.to_owned(),
    }
}
