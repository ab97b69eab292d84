//! The parts of a description that send requests to other skills, as in "For drafts, see review".

use super::reply;
use crate::catalog::{Catalog, Skill, SkillId, affirmative};
use crate::improve::edit::writable;
use crate::text;

/// The skills that `skill` would send requests to, if it had `description`.
pub(super) fn targets(catalog: &Catalog, skill: SkillId, description: &str) -> Vec<SkillId> {
    let reworded = Skill { description: description.to_owned(), ..catalog.skill(skill).clone() };
    let lower = reworded.prose().to_lowercase();
    let named = catalog.skills().filter(|(_, other)| lower.contains(&other.bare_name().to_lowercase()));
    named.filter(|(_, other)| reworded.refers_to(other)).map(|(id, _)| id).collect()
}

/// The skills that the present description sends requests to, and `draft` does not.
pub(super) fn dropped(catalog: &Catalog, skill: SkillId, draft: &str) -> Vec<SkillId> {
    let (mut before, after) =
        (targets(catalog, skill, &catalog.skill(skill).description), targets(catalog, skill, draft));
    before.retain(|target| !after.contains(target));
    before
}

/// `draft` with the sentences that held the redirects which it dropped, if that can be done in `limit` characters.
///
/// A redirect to one of the `suspects` stays out: it may be what sends the skill's own requests away.
pub(super) fn restored(
    catalog: &Catalog,
    skill: SkillId,
    draft: &str,
    suspects: &[SkillId],
    limit: usize,
) -> Option<String> {
    let (old, mut missing) = (catalog.skill(skill), dropped(catalog, skill, draft));
    missing.retain(|target| !suspects.contains(target));
    let is_rival = |word: &str| word != old.bare_name() && old.library_names.contains(word);
    let sentences: Vec<_> = text::sentences(&old.description).collect();
    let mut wanted = vec![false; sentences.len()];
    for place in 0..sentences.len() {
        // "Not for X. Use other-skill instead." takes two sentences.
        let holds_one = |first: &usize| {
            // The opening sentence of a description is read as the skill's own topic.
            let text = format!("Own. {}", sentences[*first..=place].join(" "));
            affirmative(&text, old.bare_name(), &is_rival) == "Own."
                && targets(catalog, skill, &text).iter().any(|target| missing.contains(target))
        };
        if let Some(first) = [place, place.saturating_sub(1)].into_iter().find(holds_one)
            && (first == place || !wanted[first])
        {
            wanted[first..=place].fill(true);
        }
    }
    let tail: Vec<_> =
        sentences.into_iter().zip(wanted).filter(|(_, wanted)| *wanted).map(|it| it.0).collect();
    let tail = Some(writable(&tail.join(" "))).filter(|tail| !tail.is_empty())?;
    let head = reply::within(draft, limit.checked_sub(tail.chars().count() + 2)?)?;
    let stop = if head.ends_with(char::is_alphanumeric) { "." } else { "" };
    Some(format!("{head}{stop} {tail}"))
}
