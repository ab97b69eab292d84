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

/// Each matches what to cut at, or else something to pass over.
static SENTENCE_ENDS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"e\.g\.|i\.e\.| vs\.|[.!?](?<cut>\s+)|[。！？](?<after>)|(?<block>\n\n|\n *[-*•] )";
    Regex::new(pattern).expect("the pattern is valid")
});
static ITEM_ENDS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?<cut>,?\s(?:and|or)\s|[,;:]\s|[，；：、])").expect("the pattern is valid")
});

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
                let sentences = cut(&text, &SENTENCE_ENDS);
                for (number, sentence) in sentences.iter().enumerate() {
                    add(sentence, if number == 0 && description == Some(place) { lead } else { 1.0 });
                }
                let items = sentences.iter().flat_map(|sentence| cut(sentence, &ITEM_ENDS));
                items.take(MOST_PIECES).for_each(|item| add(item, ITEM_WEIGHT));
            }
        }
    }
    phrases
}

/// The pieces that have a word.
fn cut<'a>(text: &'a str, ends: &Regex) -> Vec<&'a str> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for gap in ends.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next()) {
        pieces.push(&text[start..gap.start()]);
        start = gap.end();
    }
    pieces.push(&text[start..]);
    let worded = pieces.into_iter().map(str::trim).filter(|piece| piece.contains(char::is_alphanumeric));
    worded.take(MOST_PIECES).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_sentences_and_items() {
        let text = "Draws charts, e.g. bars. Why?\nBecause v1.2 does.\n- lines\n画图。发信。";
        let sentences =
            ["Draws charts, e.g. bars.", "Why?", "Because v1.2 does.", "- lines\n画图。", "发信。"];
        assert_eq!(cut(text, &SENTENCE_ENDS), sentences);
        assert_eq!(
            cut("Reads 1,000 files, mail, and chat or news", &ITEM_ENDS),
            ["Reads 1,000 files", "mail", "chat", "news"]
        );
    }
}
