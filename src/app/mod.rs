//! What each command does, short of parsing its flags and showing its result: one file a command.

pub(crate) mod accept;
pub(crate) mod add;
mod answers;
pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod config;
pub(crate) mod cost;
pub(crate) mod describe;
pub(crate) mod details;
mod examples;
pub(crate) mod explain;
pub(crate) mod gbrain;
pub(crate) mod generate;
pub(crate) mod hook;
pub(crate) mod import;
pub(crate) mod init;
pub(crate) mod keep;
pub(crate) mod lint;
pub(crate) mod list;
pub(crate) mod mine;
pub(crate) mod project;
pub(crate) mod route;
pub(crate) mod run;
pub(crate) mod scrub;
mod setup;
mod sight;
pub(crate) mod starter;
pub(crate) mod suggest;
pub(crate) mod sweep;
pub(crate) mod tier;
pub(crate) mod tune;
pub(crate) mod watch;

pub(crate) use setup::Setup;
