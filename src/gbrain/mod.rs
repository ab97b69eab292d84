//! What would gbrain 0.46.28 say of this folder? Its two checks, flaws included, for the drop-in commands.
//!
//! They read files as strictly as gbrain does, so they do not use the catalog, which is more tolerant.

pub(crate) mod eval;
pub(crate) mod fixtures;
mod folder;
pub(crate) mod resolvable;
mod triggers;

pub(crate) use folder::{Library, Unusable, find_skills_folder};

fn is_always_on(skill: &str) -> bool {
    crate::run::DEFAULT_ALWAYS_ON.contains(&skill)
}
