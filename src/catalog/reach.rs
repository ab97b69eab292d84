//! How far an agent searches a skills folder, and why it passes over a file there.

use std::path::Path;

use crate::diagnostic::{Code, Diagnostic, Source};
use crate::file;

/// What lies under a folder of one of these names is not meant to load.
const ASIDE: [&str; 22] = [
    "archive",
    "archived",
    "backup",
    "deprecated",
    "disabled",
    "draft",
    "drafts",
    "e2e",
    "example",
    "examples",
    "fixture",
    "fixtures",
    "old",
    "sample",
    "samples",
    "template",
    "templates",
    "test",
    "test-fixtures",
    "testdata",
    "tests",
    "wip",
];

/// One agent's rules for one skills folder. All of them want the name `SKILL.md` in just that case.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Reach {
    pub agent: &'static str,
    /// How many folders deep a skill may lie: 1 is `NAME/SKILL.md`.
    pub depth: usize,
    /// A SKILL.md in the skills folder itself is a skill.
    pub takes_own_file: bool,
    /// Such a file does not hide the folders beside it.
    pub looks_beside_own_file: bool,
    pub enters_dot_folders: bool,
    /// It goes on below a SKILL.md.
    pub enters_skills: bool,
    pub enters_node_modules: bool,
    /// A SKILL.md may itself be a symlink.
    pub follows_linked_files: bool,
    pub skips_linked_folders: bool,
    /// Of a link and its target, the first by name loads. Otherwise the target does.
    pub takes_links_in_turn: bool,
    /// A linked folder without a `name` has that of its target.
    pub names_links_by_target: bool,
    /// A file that two plugins name loads under each.
    pub lists_shared_files_twice: bool,
    /// A plugin's path that is itself a skill goes by its `name`.
    pub frontmatter_names_own_file: bool,
    /// In a plugin, a command shadows the skill of its name.
    pub plugin_commands_win: bool,
    pub obeys_ignore_files: bool,
    pub loose_files: LooseFiles,
}

/// Where a Markdown file of another name is a skill, if it has a description.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LooseFiles {
    Nowhere,
    AtTheTop,
    BelowTheTop,
}

impl Reach {
    /// The narrowest search.
    pub(crate) const fn of(agent: &'static str) -> Self {
        Self {
            agent,
            depth: 1,
            takes_own_file: false,
            looks_beside_own_file: false,
            enters_dot_folders: false,
            enters_skills: false,
            enters_node_modules: false,
            follows_linked_files: false,
            skips_linked_folders: false,
            takes_links_in_turn: false,
            names_links_by_target: false,
            lists_shared_files_twice: false,
            frontmatter_names_own_file: false,
            plugin_commands_win: false,
            obeys_ignore_files: false,
            loose_files: LooseFiles::Nowhere,
        }
    }

    pub(super) fn takes_loose_files_at(&self, depth: usize) -> bool {
        self.loose_files == if depth == 0 { LooseFiles::AtTheTop } else { LooseFiles::BelowTheTop }
    }
}

/// Why an agent does not load a file that looks like a skill.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Miss {
    TooDeep,
    WrongCase,
    NoFolder,
    WrongName,
    LinkedFile,
    LinkedFolder,
    Ignored,
}

impl Miss {
    /// A warning when the author surely meant `name` to load, and otherwise a note.
    pub(super) fn report(
        self,
        reach: &Reach,
        path: &Path,
        root: &Path,
        name: &str,
        is_sure: bool,
    ) -> Diagnostic {
        let move_it = |what: &str, to: &Path| format!("Move {what} to {}.", file::display(to));
        let rename = || "Rename it to SKILL.md.".to_owned();
        let (why, help) = match self {
            Self::TooDeep if reach.depth == 1 => {
                ("it does not look inside group folders".to_owned(), move_it("its folder", &root.join(name)))
            }
            Self::TooDeep => (
                format!("it looks only {} folders deep", reach.depth),
                move_it("its folder", &root.join(name)),
            ),
            Self::WrongCase => ("the file's name must be SKILL.md, in capitals".to_owned(), rename()),
            Self::WrongName => ("the file's name must be SKILL.md".to_owned(), rename()),
            Self::NoFolder => (
                "a skill needs a folder of its own".to_owned(),
                move_it("it", &root.join(name).join("SKILL.md")),
            ),
            Self::LinkedFile => (
                "it skips a SKILL.md that is a symlink".to_owned(),
                "Link the skill's folder instead, or put the file itself here.".to_owned(),
            ),
            Self::LinkedFolder => (
                "installing a plugin drops its symlinks".to_owned(),
                "Put the folder itself here.".to_owned(),
            ),
            Self::Ignored => (
                "a .gitignore, .ignore or .fdignore in the skills folder covers it".to_owned(),
                "To load it, remove that rule.".to_owned(),
            ),
        };
        let message = format!("{} does not load this skill: {why}", reach.agent);
        let below = path.strip_prefix(root).unwrap_or(path).iter();
        if is_sure && self != Self::Ignored && !lies_aside(below) {
            Diagnostic::warning(Code::UnloadableSkill, Source::of(path), message, help)
        } else {
            Diagnostic::note(Code::UnlistedSkill, Source::of(path), message, help)
        }
    }
}

/// Whether any of the `parts` of a path [`is_aside`].
pub(super) fn lies_aside<'a>(mut parts: impl Iterator<Item = &'a std::ffi::OsStr>) -> bool {
    parts.any(|part| is_aside(&part.to_string_lossy()))
}

/// Whether a file or folder of this name holds templates, test data or retired work.
pub(super) fn is_aside(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let stem = name.trim_end_matches(".md");
    name.starts_with(['_', '.']) || ASIDE.contains(&stem) || stem.ends_with("-template")
}
