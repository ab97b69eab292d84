//! The texts that stand for a skill.
//!
//! One vector blurs a long description, so it is embedded by sentence and by listed item.

use std::sync::LazyLock;

use regex::Regex;

use crate::catalog::{Field, Passage, Skill};
use crate::router::Evidence;
use crate::text;

/// An item of a list says less than a sentence does.
const ITEM_WEIGHT: f32 = 0.5;

/// The first sentence says what a skill is for, and the rest add detail. Where there are triggers, they say it.
const LEAD_WEIGHT: f32 = 2.0;

/// The sentences, and the items, that are taken from one text.
const MOST_PIECES: usize = 32;

static ITEM_ENDS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r",?\s(?:and|or)\s|[,;:]\s|[，；：、]").expect("the pattern is valid"));

pub(super) struct Phrase {
    /// Its pull on the skill's centre.
    pub weight: f32,
    pub evidence: Evidence,
}

pub(super) fn of(skill: &Skill, referrals: Vec<Passage>) -> Vec<Phrase> {
    let (mut phrases, mut seen) = (Vec::new(), foldhash::HashSet::default());
    let mut passages = skill.passages();
    let description = passages.iter().position(|passage| passage.field == Field::Description);
    let lead = if skill.triggers.is_empty() { LEAD_WEIGHT } else { 1.0 };
    passages.extend(referrals.into_iter().take(MOST_PIECES));
    for (place, Passage { field, text, source }) in
        passages.into_iter().enumerate().filter(|_| skill.is_reachable())
    {
        let mut add = |text: &str, weight| {
            if seen.insert(text::normalize(text)) {
                let evidence = Evidence { text: text.to_owned(), field, source: source.clone() };
                phrases.push(Phrase { weight, evidence });
            }
        };
        match field {
            Field::Name => add(&text.replace(['-', '_'], " "), 1.0),
            Field::Trigger | Field::Body | Field::Example => add(&text, 1.0),
            Field::Description | Field::WhenToUse => {
                let sentences = worded(text::sentences(&text).map(without_bullet));
                for (number, sentence) in sentences.iter().enumerate() {
                    add(sentence, if number == 0 && description == Some(place) { lead } else { 1.0 });
                }
                let items = sentences.iter().flat_map(|sentence| worded(ITEM_ENDS.split(sentence)));
                items.take(MOST_PIECES).for_each(|item| add(item, ITEM_WEIGHT));
            }
        }
    }
    phrases
}

fn without_bullet(sentence: &str) -> &str {
    sentence.strip_prefix(['-', '*', '•']).filter(|rest| rest.starts_with(' ')).unwrap_or(sentence)
}

/// The first of the pieces that have a word.
fn worded<'a>(pieces: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    pieces.map(str::trim).filter(|piece| piece.contains(char::is_alphanumeric)).take(MOST_PIECES).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_a_sentence_into_items() {
        let items = worded(ITEM_ENDS.split(without_bullet("- Reads 1,000 files, mail, and chat or news")));
        assert_eq!(items, ["Reads 1,000 files", "mail", "chat", "news"]);
    }
}
