//! What each command does, short of parsing its flags and showing its result.

pub(crate) mod config;
pub(crate) mod project;
pub(crate) mod starter;
