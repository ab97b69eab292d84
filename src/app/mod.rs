//! What each command does, step by step, short of parsing its flags and showing its result.

pub(crate) mod accept;
pub(crate) mod add;
pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod cost;
pub(crate) mod describe;
pub(crate) mod details;
pub(crate) mod explain;
pub(crate) mod gbrain;
pub(crate) mod generate;
pub(crate) mod import;
pub(crate) mod init;
mod inspect;
pub(crate) mod keep;
pub(crate) mod lint;
pub(crate) mod list;
pub(crate) mod mine;
mod revision;
pub(crate) mod run;
pub(crate) mod saved;
pub(crate) mod scrub;
pub(crate) mod starter;
pub(crate) mod suggest;
pub(crate) mod sweep;
pub(crate) mod tier;
pub(crate) mod tune;
pub(crate) mod watch;
