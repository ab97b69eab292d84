//! The skills as loaded.

use super::project::Project;
use crate::catalog::Catalog;
use crate::privacy::{Mask, Masked, Masker};

impl Mask for Catalog {
    /// Skills are published as they are written.
    fn mask(&mut self, _: &Masker) {}
}

pub(crate) fn run(project: Project) -> Masked<Catalog> {
    Masker::default().mask(project.catalog)
}
