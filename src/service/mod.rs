//! Everything outside this process: programs, hosts, models and the cache.

pub(crate) mod agent;
pub(crate) mod cache;
pub(crate) mod client;
#[cfg(feature = "semantic")]
pub(crate) mod embed;
pub(crate) mod git;
pub(crate) mod hook;
#[cfg(any(feature = "llm", feature = "semantic"))]
mod http;
#[cfg(feature = "llm")]
pub(crate) mod llm;
pub(crate) mod mcp;
mod pool;
pub(crate) mod process;
pub(crate) mod round;

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;

/// After this many calls in a row to a program or a server fail, the rest are not made.
pub(crate) const MOST_FAULTS_IN_A_ROW: usize = 10;

/// The user's leave to start a program or call a host. A file in the repository cannot give it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Consent(());

impl Consent {
    /// Only `cli` may call this, which `tests/it/layers.rs` holds.
    pub(crate) fn from_command_line() -> Self {
        Self(())
    }
}

/// Why a service cannot be used. The caller adds who wanted it.
#[derive(Debug, Clone)]
pub(crate) struct Error {
    pub problem: String,
    pub remedy: String,
}

impl Error {
    pub(crate) fn new(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { problem: problem.into(), remedy: remedy.into() }
    }
}

/// Refuses a setting that is out of range.
pub(crate) fn check<T: PartialOrd + Display>(
    key: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), Error> {
    let remedy = || format!("Give a number from {} to {}.", range.start(), range.end());
    if range.contains(&value) {
        Ok(())
    } else {
        Err(Error::new(format!("{key} = {value} is out of range"), remedy()))
    }
}

/// Expands a leading `~`, which no shell has done for a path in a settings file or a quoted variable.
pub(crate) fn with_home(path: PathBuf) -> PathBuf {
    let expanded = path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    expanded.unwrap_or(path)
}

/// The start of another program's text, on one line.
pub(crate) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 200;
    let cut = text.floor_char_boundary(LONGEST);
    let start = text[..cut].split_whitespace().collect::<Vec<_>>().join(" ");
    // Half a word could be half a name, which masking would no longer know.
    match start.rsplit_once(' ') {
        _ if cut == text.len() => start,
        Some((whole_words, _)) => format!("{whole_words} ..."),
        None => format!("{start}..."),
    }
}
