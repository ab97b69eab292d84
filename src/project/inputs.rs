//! Which files of a repository the library may depend on, as it is or as it was at some revision.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::{Project, settings};
use crate::catalog::{Catalog, is_fixture_name};
use crate::fixture::{CaseFiles, EXAMPLES_FILE_NAME, Suite};
use crate::gate::baseline;
use crate::replay::decisions;
use crate::service::git::{Kind, Revision, State};
use crate::{Error, file};

/// Files that count wherever they lie, in lower case.
const NAMES: [&str; 13] = [
    "skill.md",
    "resolver.md",
    "description.md",
    "openai.yaml",
    "plugin.json",
    "marketplace.json",
    "gemini-extension.json",
    "skill-rules.json",
    "plugin-exclusions.json",
    settings::FILE_NAME,
    baseline::FILE_NAME,
    decisions::FILE_NAME,
    EXAMPLES_FILE_NAME,
];

/// Files that count only beside the library or in a dot folder, by their name up to its first inner dot.
const STEMS: [&str; 13] = [
    "settings",
    "config",
    "hooks",
    "manifest",
    "package",
    "openclaw",
    "opencode",
    "typeclaw",
    "gbrain",
    "gitignore",
    "ignore",
    "fdignore",
    "git",
];

const SKILL_FOLDERS: [&str; 5] = ["skills", "skill", "commands", "plugins", "agents"];
const CASE_FOLDERS: [&str; 3] = ["evals", "tests", "testing"];
const CASE_ENDINGS: [&str; 7] = ["txt", "json", "jsonl", "yaml", "yml", "csv", "tsv"];

/// Its paths start at the top of the repository.
#[derive(Default)]
pub(crate) struct Inputs {
    base: PathBuf,
    files: HashSet<PathBuf>,
    /// Those on the way to an input.
    folders: HashSet<PathBuf>,
}

impl Inputs {
    /// What `project` reads today, both through links and where they lead.
    pub(crate) fn of(project: &Project, suite: &Suite, revision: &Revision) -> Result<Self, Error> {
        let Project { library, settings, .. } = project;
        let base = &library.layout.base;
        let (mut files, mut folders) = (HashSet::default(), HashSet::default());
        let agents = library.agents()?.iter().map(|view| &*view.catalog);
        let catalogs: Vec<&Catalog> = agents.chain([library.general(), project.catalog()]).collect();
        for catalog in catalogs {
            folders.extend(catalog.layout.roots.iter().map(|root| root.folder.clone()));
            folders.extend(catalog.layout.plugins.iter().map(|plugin| plugin.folder.clone()));
            for skill in catalog.with_shadowed() {
                files.insert(skill.path.clone());
                // Without its script, a skill would have had the error that deleting the script causes.
                let run = skill.frontmatter.get("run").into_iter().flat_map(|run| run.items());
                let words = run.filter_map(|node| node.text()).flat_map(|text| text.split([' ', '"', '\'']));
                files.extend(words.flat_map(|word| [skill.folder().join(word), base.join(word)]));
            }
        }
        files.extend(CaseFiles::of(project.catalog()).all(project.catalog()));
        files.extend(suite.files.iter().map(|file| file.path.clone()));
        files.extend(settings.examples.iter().chain(&settings.path).chain(&settings.runtime.config).cloned());

        let mut inputs = Self { base: revision.relative(base).unwrap_or_default(), ..Self::default() };
        for (paths, kind) in [(files, Kind::File), (folders, Kind::Folder)] {
            for path in paths.into_iter().flat_map(|path| [file::real(&path), path]) {
                if let Some(path) = revision.relative(&path) {
                    inputs.add(&path, kind);
                }
            }
        }
        Ok(inputs)
    }

    /// Returns whether it is new.
    pub(crate) fn add(&mut self, path: &Path, kind: Kind) -> bool {
        self.folders.extend(path.ancestors().skip(1).map(Path::to_owned));
        if kind == Kind::File { &mut self.files } else { &mut self.folders }.insert(path.to_owned())
    }

    pub(crate) fn includes(&self, path: &Path, kind: Kind, state: State) -> bool {
        let (name, parent) = (file::name(path).to_lowercase(), path.parent().unwrap_or(path));
        let lies_in = |names: &[&str]| parent.iter().any(|part| names.iter().any(|name| part == *name));
        let is_folder = || self.folders.contains(path) || SKILL_FOLDERS.contains(&&*name);
        let is_beside = self.folders.contains(parent) || file::name(parent).starts_with('.');
        let is_file = || {
            let (ending, stem) = (file::extension(path), name.trim_start_matches('.').split('.').next());
            let may_hold_cases = CASE_ENDINGS.contains(&&*ending)
                && (is_beside || lies_in(&CASE_FOLDERS) || lies_in(&SKILL_FOLDERS));
            self.files.contains(path)
                || NAMES.contains(&&*name)
                || is_fixture_name(&name)
                || (ending == "md"
                    && (is_beside || lies_in(&["commands", "agents"]) || parent.ends_with("skills")))
                || ((is_beside || state == State::Gone) && stem.is_some_and(|stem| STEMS.contains(&stem)))
                || (state == State::Gone && (ending == "md" || may_hold_cases))
        };
        match kind {
            _ if state == State::NotCheckedOut && !path.starts_with(&self.base) => false,
            // A link that git checked out as text is a file where a folder belongs.
            Kind::File => is_file() || is_folder() || parent.ends_with("skills"),
            Kind::Folder => is_folder() || name.starts_with('.'),
            Kind::Submodule => is_folder() || lies_in(&SKILL_FOLDERS),
            Kind::Link => is_file() || is_folder() || is_beside || path.extension().is_none(),
        }
    }
}
