//! Which words of a request a skill has in its file, but not in the agent's listing.

use std::sync::Arc;

use foldhash::HashSet;
use serde::Serialize;

use crate::catalog::Catalog;
use crate::diagnostic::Source;
use crate::improve::words::{listed_stems, topics};
use crate::text;

#[derive(Debug, Serialize)]
pub(crate) struct Cut {
    pub skill: Arc<str>,
    pub words: Vec<String>,
    /// Nothing of the description is left.
    #[serde(skip)]
    pub is_whole: bool,
    #[serde(flatten)]
    pub source: Source,
}

/// `seen` is what the budget leaves of `whole`.
pub(crate) fn cuts<'a>(
    request: &str,
    skills: impl Iterator<Item = &'a Arc<str>>,
    whole: &Catalog,
    seen: &Catalog,
) -> Vec<Cut> {
    let request = text::normalize(request);
    let mut done = HashSet::default();
    let cut = |name: &Arc<str>| {
        let skill = whole.skill(whole.find(name)?);
        let written = listed_stems(skill);
        let shown = seen.find(name).map(|id| listed_stems(seen.skill(id))).unwrap_or_default();
        let lost = topics(&request).filter(|(stem, _)| written.contains(stem) && !shown.contains(stem));
        let words: Vec<_> = lost.map(|(_, word)| word.to_owned()).collect();
        (!words.is_empty() && skill.is_reachable()).then(|| Cut {
            skill: Arc::clone(&skill.name),
            words,
            is_whole: seen.find(name).is_none_or(|id| seen.skill(id).description.is_empty()),
            source: skill.source_of("description"),
        })
    };
    skills.filter(|name| done.insert(*name)).filter_map(cut).collect()
}
