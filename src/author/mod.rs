//! Where do new cases come from?

pub(crate) mod generate;
pub(crate) mod mine;
