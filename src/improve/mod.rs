//! Makes a library better: explains a misroute, proposes and verifies edits, and finds new cases.
//!
//! `suggest` proposes triggers and `describe` proposes descriptions. Both keep cases from their proposer with
//! `holdout`, ask `verifier` what an edit does, and write it with `edit`.

pub(crate) mod describe;
pub(crate) mod edit;
pub(crate) mod explain;
pub(crate) mod generate;
mod holdout;
pub(crate) mod mine;
pub(crate) mod suggest;
pub(crate) mod verifier;
mod words;
