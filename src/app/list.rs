//! The skills as loaded, and as the agent lists them.

use std::path::PathBuf;

use foldhash::HashMap;

use super::project::Project;
use crate::Error;
use crate::catalog::{Catalog, Skill};
use crate::privacy::{Mask, Masked, Masker};
use crate::runtime::{Room, Runtime};

pub(crate) struct Inventory {
    pub catalog: Catalog,
    /// By each listed skill's root and path: two plugins may share a file.
    listed: HashMap<(usize, PathBuf), Shown>,
    /// Whether the user named the runtime.
    pub is_named: bool,
    pub room: Option<Room>,
    pub notice: Option<String>,
}

/// A skill in the agent's listing.
pub(crate) struct Shown {
    /// These two are exactly as sent, with escapes.
    pub name: String,
    pub description: String,
    pub unescaped: String,
}

impl Inventory {
    pub(crate) fn shown(&self, skill: &Skill) -> Option<&Shown> {
        self.listed.get(&(skill.root, skill.path.clone()))
    }
}

impl Mask for Inventory {
    /// Skills are published as they are written.
    fn mask(&mut self, _: &Masker) {}
}

pub(crate) fn run(project: Project) -> Result<Masked<Inventory>, Error> {
    let Project { catalog, config, .. } = project;
    let runtime = Runtime::new(&catalog.layout, &config.runtime)?;
    let manifest = runtime.manifest(&catalog, runtime.usual_cap());
    let listed = manifest.entries.into_iter().map(|entry| {
        let (name, description) = (runtime.escaped(&entry.name), runtime.escaped(&entry.description));
        (
            (entry.skill.root, entry.skill.path.clone()),
            Shown { name, description, unescaped: entry.description.into_owned() },
        )
    });
    let (listed, room, notice) = (listed.collect(), manifest.room, manifest.notice);
    Ok(Masker::default().mask(Inventory { catalog, listed, is_named: runtime.is_named(), room, notice }))
}
