//! Which words of a request a skill has in its file, but not in the agent's listing.

use std::sync::Arc;

use foldhash::HashSet;
use serde::Serialize;

use crate::catalog::{Catalog, Skill};
use crate::diagnostic::Source;
use crate::router::lexical::{self, Kind};
use crate::text;

#[derive(Debug, Serialize)]
pub(crate) struct Cut {
    pub skill: Arc<str>,
    pub words: Vec<String>,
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
    let stems_of = |skill: &Skill| -> HashSet<String> {
        let text = format!("{} {} {}", skill.name, skill.description, skill.when_to_use);
        topic_words(&text).into_iter().map(|(_, stem)| stem).collect()
    };
    let mut done = HashSet::default();
    let cut = |name: &Arc<str>| {
        let skill = whole.skill(whole.find(name)?);
        let (written, shown) =
            (stems_of(skill), seen.find(name).map(|id| stems_of(seen.skill(id))).unwrap_or_default());
        let lost = topic_words(request)
            .into_iter()
            .filter(|(_, stem)| written.contains(stem) && !shown.contains(stem));
        let words: Vec<_> = lost.map(|(word, _)| word).collect();
        (!words.is_empty() && skill.is_reachable()).then(|| Cut {
            skill: Arc::clone(&skill.name),
            words,
            source: skill.source_of("description"),
        })
    };
    skills.filter(|name| done.insert(*name)).filter_map(cut).collect()
}

/// Each word that carries a topic, with its stem.
fn topic_words(text: &str) -> Vec<(String, String)> {
    let normalized = text::normalize(text);
    let words = lexical::split(&normalized).into_iter().filter(|word| Kind::of(word) == Kind::Topic);
    words.map(|word| (word.to_owned(), lexical::with_stem(word, str::to_owned))).collect()
}
