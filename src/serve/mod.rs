//! Serves live requests: the few skills that fit one, from an index, and the prompt hook that offers them.

pub(crate) mod hook;
pub(crate) mod route;
