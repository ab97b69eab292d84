//! Tells this library's skills from other skills of the same name.
//!
//! A library is rightly used from any project, as a plugin or a copy. So a load counts unless the transcript or the
//! files on this machine show that another text was loaded.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};

use crate::catalog::{Catalog, Skill, SkillId};
use crate::runtime::transcript::{Mention, Place, projects_of};
use crate::{file, service, text};

/// Texts are compared by their runs of this many words.
const RUN: usize = 4;

/// Fewer runs in common may be chance.
const FEWEST_RUNS: usize = 10;

pub(super) struct Owner<'a> {
    catalog: &'a Catalog,
    /// The library's own folder, and its skills folders.
    base: PathBuf,
    roots: Vec<PathBuf>,
    /// For each skill, the project that it is confined to.
    projects: Vec<Option<PathBuf>>,
    /// The place of the latest turn.
    here: Here,
    elsewhere: HashMap<Place, bool>,
    copies: HashMap<(SkillId, PathBuf), bool>,
}

#[derive(Default)]
struct Here {
    place: Option<Place>,
    /// The working folder, if this machine has it.
    folder: Option<PathBuf>,
    /// Where the agent looks for skills, and for subagents.
    searched: [Vec<PathBuf>; 2],
}

impl<'a> Owner<'a> {
    pub(super) fn new(catalog: &'a Catalog) -> Self {
        let projects = projects_of(catalog.skills.iter().map(|skill| skill.path.as_path()));
        let unless_plugins =
            |(project, skill): (Option<PathBuf>, &Skill)| project.filter(|_| skill.plugin.is_none());
        Self {
            catalog,
            base: file::real(&catalog.layout.base),
            roots: catalog.layout.roots.iter().map(|root| file::real(&root.folder)).collect(),
            projects: projects.into_iter().zip(&catalog.skills).map(unless_plugins).collect(),
            here: Here::default(),
            elsewhere: HashMap::default(),
            copies: HashMap::default(),
        }
    }

    /// Names the place of the turns that follow.
    pub(super) fn go_to(&mut self, place: Option<&Place>) {
        if self.here.place.as_ref() == place {
            return;
        }
        let known = place.filter(|place| place.folder.is_absolute() && place.folder.is_dir());
        self.here = Here {
            place: place.cloned(),
            folder: known.map(|place| file::real(&place.folder)),
            searched: [false, true].map(|kind| known.map(|place| place.folders(kind)).unwrap_or_default()),
        };
    }

    /// Whether the library belongs to one project, and this is another, which has no copy of any of its skills.
    pub(super) fn is_elsewhere(&mut self) -> bool {
        let (Some(place), Some(folder)) = (&self.here.place, &self.here.folder) else { return false };
        if let Some(known) = self.elsewhere.get(place) {
            return *known;
        }
        let is_apart = |own: &PathBuf| !folder.starts_with(own) && !own.starts_with(folder);
        let is_apart =
            is_apart(&self.base) && self.projects.iter().all(|own| own.as_ref().is_some_and(is_apart));
        let (place, catalog) = (place.clone(), self.catalog);
        let is_elsewhere = is_apart
            && !catalog
                .skills()
                .any(|(id, skill)| self.namesakes(skill).iter().any(|file| self.is_copy(id, file)));
        *self.elsewhere.entry(place).or_insert(is_elsewhere)
    }

    /// Whether `mention`, which has the name of the skill `id`, is that skill.
    pub(super) fn is_own(&mut self, id: SkillId, mention: &Mention) -> bool {
        let skill = self.catalog.skill(id);
        if skill.plugin.as_ref().is_some_and(|plugin| mention.label.contains(&format!("{plugin}:"))) {
            return true;
        }
        let files = match &mention.file {
            Some(path) => {
                let (path, from) = (service::with_home(path.into()), self.here.place.as_ref());
                let path = file::real(&from.map_or(Path::new(""), |place| &place.folder).join(path));
                if self.roots.iter().any(|root| path.starts_with(root)) {
                    return true;
                }
                Vec::from_iter((path.is_absolute() && path.is_file()).then_some(path))
            }
            None => {
                let own_project = self.projects[id.index()].as_ref().zip(self.here.folder.as_ref());
                if own_project.is_some_and(|(project, folder)| folder.starts_with(project)) {
                    return true;
                }
                self.namesakes(skill)
            }
        };
        if files.iter().any(|file| self.is_copy(id, file)) {
            return true;
        }
        // The file may have changed since, so what the model was given comes first.
        let (shown, body) = (runs(&mention.text), runs(skill.body()));
        if shown.len().min(body.len()) < FEWEST_RUNS {
            return files.is_empty() && !self.is_elsewhere();
        }
        // A session from another machine may be of this project, from before the skill was rewritten.
        let may_be_rewritten = files.is_empty() && self.here.folder.is_none();
        may_be_rewritten || is_version(&body, &shown, 1) || is_version(&runs(&skill.text), &shown, 1)
    }

    /// The files that the agent would take here for the name of `skill`.
    fn namesakes(&self, skill: &Skill) -> Vec<PathBuf> {
        let name = skill.bare_name();
        let folders = &self.here.searched[usize::from(skill.is_subagent())];
        let tails = [format!("{name}/SKILL.md"), format!("{name}.md")];
        let files = folders.iter().flat_map(|folder| tails.iter().map(|tail| folder.join(tail)));
        files.filter(|file| file.is_file()).collect()
    }

    fn is_copy(&mut self, id: SkillId, path: &Path) -> bool {
        let skill = self.catalog.skill(id);
        *self.copies.entry((id, path.to_owned())).or_insert_with(|| {
            file::read_text(path, file::DOCUMENT_LIMIT).is_ok_and(|text| {
                let (own, other) = (runs(&skill.text), runs(&text));
                own == other || is_version(&own, &other, FEWEST_RUNS)
            })
        })
    }
}

fn runs(text: &str) -> HashSet<u64> {
    let normalized = text::normalize(text);
    text::words(&normalized).windows(RUN).map(|run| FixedState::default().hash_one(run)).collect()
}

/// Whether two texts share a fifth of the shorter one, and at least `fewest` runs.
///
/// Public skills keep over a quarter through two major releases, and unrelated ones of one name share under a seventh.
fn is_version(a: &HashSet<u64>, b: &HashSet<u64>, fewest: usize) -> bool {
    a.intersection(b).count() >= (a.len().min(b.len()) / 5).max(fewest)
}
