//! Where do new cases come from?

pub(crate) mod mine;
