//! The labelled requests that a learning router may be trained on. It is never asked about one that it saw.

use crate::Error;
use crate::catalog::{Catalog, SkillId};
use crate::diagnostic::Source;

#[derive(Clone)]
pub(crate) struct Example {
    /// Without its real names, since what is learned from it may be stored.
    pub text: String,
    /// The request as [`Request::normalized`](super::Request::normalized) gives it, to know it again.
    pub identity: String,
    /// The same for near-duplicates, and otherwise as good as random. It decides the fold.
    pub cluster: u64,
    pub expected: Vec<SkillId>,
    pub others: Others,
    pub source: Source,
}

/// What an example says of the skills that it does not expect.
#[derive(Clone)]
pub(crate) enum Others {
    WrongExcept(Vec<SkillId>),
    /// Only these are wrong.
    Forbidden(Vec<SkillId>),
}

impl Others {
    pub(super) fn includes(&self, skill: SkillId) -> bool {
        match self {
            Self::WrongExcept(tolerated) => !tolerated.contains(&skill),
            Self::Forbidden(forbidden) => forbidden.contains(&skill),
        }
    }
}

/// Reads the examples only for a router that learns.
pub(crate) trait ExampleSource: Sync {
    /// With the skills numbered as in `catalog`.
    fn examples(&self, catalog: &Catalog) -> Result<Vec<Example>, Error>;
}

/// Examples that are already numbered as in the library that is asked about.
impl ExampleSource for Vec<Example> {
    fn examples(&self, _: &Catalog) -> Result<Vec<Example>, Error> {
        Ok(self.clone())
    }
}
