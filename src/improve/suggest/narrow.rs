//! Longer phrases to put in the place of a greedy trigger. Each holds it, so none can fire on more.

use foldhash::HashMap;

use super::phrases::Vocabulary;
use crate::catalog::{Field, Skill, SkillId, Trigger};
use crate::improve::words::{self, Role, Run, holds, is_determiner};
use crate::text::{self, is_among};

/// Grammar after which a trigger may stop, as "remind me to" does.
const LINKS: &str = "to for about on in with of from this my";

/// A phrase and its quality.
pub(super) type Longer = (String, f32);

/// The spans of `runs` that hold the trigger and up to two more words.
pub(super) fn extensions(
    vocabulary: &Vocabulary,
    skill: SkillId,
    trigger: &str,
    runs: &[Run<'_>],
) -> Vec<Longer> {
    let length = |phrase: &str| {
        let characters = phrase.chars().filter(|c| text::is_unspaced(*c)).count();
        phrase.split(' ').filter(|word| !word.starts_with(text::is_unspaced)).count() + characters.div_ceil(2)
    };
    let own = words::stems(trigger);
    let mut found = Vec::new();
    for run in runs.iter().filter(|run| holds(&text::normalize(&run.whole()), trigger)) {
        for span in run.spans(length(trigger) + 2) {
            let phrase = run.phrase(span.clone());
            let normalized = text::normalize(&phrase);
            if normalized == trigger || !holds(&normalized, trigger) {
                continue;
            }
            let (first, last) = (span.start, span.end - 1);
            let mut quality = -0.3 * length(&normalized).saturating_sub(length(trigger)) as f32;
            if !normalized.ends_with(trigger) && run.tokens[last].role != Role::Topic {
                if !is_among(&run.word(last), LINKS) {
                    continue;
                }
                quality -= 0.1;
            }
            if !normalized.starts_with(trigger) {
                quality -= match run.tokens[first].role {
                    Role::Grammar if is_among(&run.word(first), "my this our") => 0.2,
                    Role::Grammar => 1.0,
                    _ => 0.1,
                };
            }
            let added = words::topics(&normalized).filter(|(stem, _)| !own.contains(stem));
            let supports = added.map(|(stem, _)| vocabulary.support(skill, &stem));
            // A word that the skill never uses belongs to one request, not to its kind.
            quality += supports.map(|support| support - 0.4).sum::<f32>().min(0.6);
            found.push((phrase, quality));
        }
    }
    found
}

/// For a trigger that no case of its skill uses: phrases from the skill's own text, or made of its words.
pub(super) fn from_own_text(
    vocabulary: &Vocabulary,
    id: SkillId,
    skill: &Skill,
    trigger: &Trigger,
) -> Vec<Longer> {
    let mut passages = skill.passages();
    for name in passages.iter_mut().filter(|passage| passage.field == Field::Name) {
        name.text = skill.bare_name().replace(['-', '_'], " ");
    }
    let texts: Vec<_> = passages.iter().map(|passage| passage.text.replace('\n', " ")).collect();
    let summary: Vec<_> = texts.iter().flat_map(|text| words::runs(text, &|_, _| false)).collect();
    let mut found = extensions(vocabulary, id, &trigger.normalized, &summary);
    let in_body = extensions(vocabulary, id, &trigger.normalized, &words::runs(skill.body(), &|_, _| false));
    found.extend(in_body.into_iter().map(|(phrase, quality)| (phrase, quality - 0.4)));

    let phrase = &trigger.phrase;
    let runs = words::runs(phrase, &|_, _| false);
    let [run] = runs.as_slice() else { return found };
    if run.whole().len() != phrase.len() || !phrase.is_ascii() {
        return found;
    }
    let (phrase, last) = (run.whole(), run.tokens.len() - 1);
    if last > 0 && run.tokens.iter().all(|token| token.role != Role::Grammar) {
        // "create a skill" and "new skill" make "create a new skill".
        for other in summary.iter().filter(|other| other.tokens.len() > 2) {
            let is_verb_and_object = other.tokens[0].role != Role::Grammar && is_determiner(&other.word(1));
            if is_verb_and_object && other.word(2) == run.word(last) && other.word(0) != run.word(0) {
                found.push((format!("{} {phrase}", other.phrase(0..2)), -0.2));
            }
        }
    }
    let ends_in_grammar = run.tokens[last].role == Role::Grammar;
    let article = match ends_in_grammar {
        true if is_determiner(&run.word(last)) => Some(("", 0.3)),
        true => Some(("the ", 0.8)),
        false => (last == 0).then_some(("this ", 0.6)),
    };
    if let Some((article, doubt)) = article {
        let objects = nouns(vocabulary, id, &summary).into_iter().filter(|(noun, _)| !phrase.contains(noun));
        found.extend(objects.map(|(noun, quality)| (format!("{phrase} {article}{noun}"), quality - doubt)));
    }
    if !ends_in_grammar {
        found.extend(
            [("for", -0.9), ("in", -1.0)].map(|(link, quality)| (format!("{phrase} {link}"), quality)),
        );
    }
    found
}

/// The things that a skill works on: words that follow a determiner, or end a phrase, in its text.
fn nouns(vocabulary: &Vocabulary, skill: SkillId, runs: &[Run<'_>]) -> Vec<Longer> {
    let mut found: HashMap<String, f32> = HashMap::default();
    for run in runs {
        for token in (1..run.tokens.len()).filter(|token| run.tokens[*token].role == Role::Topic) {
            let word = run.word(token);
            // The "creator" of skill-creator is the skill itself.
            let is_doer =
                (word.ends_with("er") || word.ends_with("or")) && !is_determiner(&run.word(token - 1));
            let is_head = run.tokens.get(token + 1).is_none_or(|next| next.role != Role::Topic);
            if is_head
                && word.is_ascii()
                && !is_doer
                && !["s", "ed", "ing", "ly"].iter().any(|end| word.ends_with(end))
            {
                *found.entry(word).or_default() +=
                    if is_determiner(&run.word(token - 1)) { 2.0 } else { 0.5 };
            }
        }
    }
    let rate = |(noun, uses): (String, f32)| {
        let support: f32 =
            words::topics(&noun).take(1).map(|(stem, _)| vocabulary.support(skill, &stem)).sum();
        (noun, 0.1 * uses.min(5.0) * support)
    };
    found.into_iter().map(rate).collect()
}
