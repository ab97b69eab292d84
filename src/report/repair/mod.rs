//! The reports of `explain` and `suggest`.

pub(crate) mod explain;
pub(crate) mod suggest;
