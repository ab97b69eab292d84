//! What skills does this library have, and which phrases lead to each?

mod discover;
mod flow;
mod frontmatter;
mod name;
mod negation;
pub(crate) mod resolver;
mod skill;
pub(crate) mod skill_file;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

pub(crate) use discover::{Layout, Root, distinct_paths};
pub(crate) use name::name_in_label;
pub(crate) use skill::{Field, Origin, Passage, Tier, Trigger};
pub use skill::{Skill, SkillId};
pub(crate) use walk::{files_in, is_fixture_name};

use crate::diagnostic::{Code, Diagnostic, Source};
use crate::{Error, file};
use resolver::Resolver;

/// A skill library, loaded.
#[derive(Debug, Clone)]
pub struct Catalog {
    /// Sorted by name; no two share one.
    pub(crate) skills: Vec<Skill>,
    /// Skills that lost their name to one of `skills`.
    pub(crate) shadowed: Vec<Skill>,
    pub(crate) resolvers: Vec<Resolver>,
    /// The fixture files that the search for skills came across.
    pub(crate) fixture_files: Vec<PathBuf>,
    pub(crate) layout: Layout,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// Normalised names and aliases.
    spellings: HashMap<String, SkillId>,
}

impl Catalog {
    /// Loads the library at `path`: a repository, a skills folder or one skill's folder.
    #[cfg(test)]
    pub(crate) fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load_from(Layout::detect(path.as_ref())?)
    }

    pub(crate) fn load_from(layout: Layout) -> Result<Self, Error> {
        let found = walk::walk(&layout);
        let mut diagnostics = found.diagnostics;
        let loaded: Vec<_> =
            found.skills.into_par_iter().map(|(root, path)| skill_file::load(path, root)).collect();
        let mut skills = Vec::with_capacity(loaded.len());
        for (skill, problems) in loaded {
            skills.extend(skill);
            diagnostics.extend(problems);
        }
        if skills.is_empty() {
            let skipped =
                diagnostics.iter().take(5).map(|d| format!("{}: {}. {}", d.source.file, d.message, d.help));
            return Err(Error::NoSkills { searched: layout.searched(), skipped: skipped.collect() });
        }
        let (skills, shadowed) = settle_name_clashes(skills, &mut diagnostics);
        let mut catalog =
            Self { shadowed, fixture_files: found.fixtures, diagnostics, ..Self::of(layout, skills) };
        resolver::read_into(&mut catalog);
        let names = Arc::new(catalog.skills.iter().map(|skill| Arc::clone(&skill.name)).collect());
        catalog.skills.iter_mut().for_each(|skill| skill.library_names = Arc::clone(&names));
        catalog.diagnostics.sort_by(|a, b| a.source.cmp(&b.source));
        Ok(catalog)
    }

    /// A library at `path` with nothing in it.
    pub(crate) fn empty(path: &Path) -> Self {
        Self::of(Layout { path: path.to_owned(), base: path.to_owned(), ..Layout::default() }, Vec::new())
    }

    fn of(layout: Layout, mut skills: Vec<Skill>) -> Self {
        skills.sort_by(|a, b| a.name.cmp(&b.name));
        let (shadowed, resolvers, fixture_files, diagnostics) = Default::default();
        let spellings = name::spellings(&skills);
        Self { skills, shadowed, resolvers, fixture_files, layout, diagnostics, spellings }
    }

    /// The same library with other skills, such as a sample of them or edited copies.
    pub(crate) fn with_skills(&self, skills: Vec<Skill>) -> Self {
        Self {
            resolvers: self.resolvers.clone(),
            fixture_files: self.fixture_files.clone(),
            diagnostics: self.diagnostics.clone(),
            ..Self::of(self.layout.clone(), skills)
        }
    }

    /// Every skill with its id, in name order.
    pub fn skills(&self) -> impl ExactSizeIterator<Item = (SkillId, &Skill)> {
        self.skills.iter().enumerate().map(|(index, skill)| (SkillId(index as u32), skill))
    }

    pub(crate) fn with_shadowed(&self) -> impl Iterator<Item = &Skill> {
        self.skills.iter().chain(&self.shadowed)
    }

    pub(crate) fn root_label(&self, skill: &Skill) -> &str {
        self.layout.roots.get(skill.root).map_or("", |root| &root.label)
    }

    /// The skill's folder from its root on, with forward slashes.
    pub(crate) fn relative_folder(&self, skill: &Skill) -> String {
        let root = self.layout.roots.get(skill.root);
        let relative = root.and_then(|root| skill.path.parent()?.strip_prefix(&root.folder).ok());
        match relative.filter(|relative| !relative.as_os_str().is_empty()) {
            Some(relative) => relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            None => skill.name.to_string(),
        }
    }

    /// What was skipped or repaired while loading.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub(crate) fn with_triggers(&self) -> usize {
        self.skills.iter().filter(|skill| !skill.triggers.is_empty()).count()
    }

    /// How many more skills can get triggers before most have some; `None` when most do.
    pub(crate) fn short_of_half_with_triggers(&self) -> Option<usize> {
        (self.skills.len() / 2).checked_sub(self.with_triggers())
    }

    pub(crate) fn skill(&self, id: SkillId) -> &Skill {
        &self.skills[id.index()]
    }
}

/// Of skills with one name, the first found wins. Returns the winners, sorted, and the rest.
fn settle_name_clashes(
    mut skills: Vec<Skill>,
    diagnostics: &mut Vec<Diagnostic>,
) -> (Vec<Skill>, Vec<Skill>) {
    skills.sort_by(|a, b| a.name.cmp(&b.name));
    let (mut winners, mut shadowed) = (Vec::<Skill>::with_capacity(skills.len()), Vec::new());
    for skill in skills {
        let Some(winner) = winners.last().filter(|winner| winner.name == skill.name) else {
            winners.push(skill);
            continue;
        };
        let (source, first) = (Source::clone(&skill.source), file::display(&winner.path));
        diagnostics.push(if winner.text == skill.text {
            let message = format!("not loaded: a copy of {first}, which shadows it");
            Diagnostic::note(Code::CopiedSkill, source, message, "Nothing to do while the two stay equal.")
        } else {
            let message = format!("not loaded: shadowed by {first}, which has the same name");
            let help = "Rename or remove one of the two folders.";
            Diagnostic::warning(Code::ShadowedSkill, source, message, help)
        });
        shadowed.push(skill);
    }
    (winners, shadowed)
}
