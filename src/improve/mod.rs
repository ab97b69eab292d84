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

use crate::catalog::{Catalog, Skill};

/// Why no wording can lead to `skill`, and what to do about it.
pub(crate) fn out_of_reach(catalog: &Catalog, skill: &Skill) -> Option<(String, String)> {
    const MANUAL_KEY: &str = "disable-model-invocation";
    if let Some(unloaded) = catalog.unloaded(skill) {
        return Some((unloaded.cause, unloaded.remedy));
    }
    let remedy = match skill.frontmatter.text_of(MANUAL_KEY) {
        Some("true") => {
            format!("Remove `{MANUAL_KEY}` ({}), or expect another skill.", skill.source_of(MANUAL_KEY))
        }
        _ => "Undo what hides it, or expect another skill. The cause is in `routeval list --all`, or under \
              [runtime.tiers] in routeval.toml."
            .to_owned(),
    };
    (!skill.is_reachable())
        .then(|| (format!("{} is hidden from the model, so no request can reach it.", skill.name), remedy))
}
