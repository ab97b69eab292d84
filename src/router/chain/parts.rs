//! Cuts a compound request into its parts, and tells those that say what not to do.

use std::sync::LazyLock;

use regex::Regex;

use crate::text;

/// A quotation, which is skipped; a joint, which is dropped; or a word that opens a refusal.
static BREAKS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?xi)
        (?<quotation> "[^"\n]*" | “[^”\n]*” | `[^`]*` | 「[^」]*」
            | \b(?:e\.g|i\.e|vs|mr|mrs|ms|dr|st)\. )
        | [.?!;,]+ (?:\s+|$) | [\n。？！；，] | \s[-–&]\s | —
        | (?:^|\s) (?:and|then|also|but|plus|additionally|afterwards?|after\ that|(?:after|before|once)\ you|as\ well\ as|followed\ by) (?:,|\s|$)
        | 然后|然後|并且|並且|接着|それから|그리고
        | \s (?<refusal> without|instead\ of|rather\ than) \s
    "#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// These match normalised text, where an apostrophe is a space.
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)^
        (?:(?:and|then|also|but|please|just|so|definitely)\ )*
        (?: (?: (?:don\ t|dont|do\ not|never) (?:\ (?<verb>\w+))?
              | (?:i|we|you)\ (?:don\ t|dont|do\ not)\ (?:want|need)
              | (?:there\ s\ |there\ is\ )?no\ need | without | instead\ of | rather\ than
              | (?<afterthought> no|not|skip)\ (?<next>\w+) ) \b
          | (?:请|請|但是|但)?(?:不要|不用|无需|無需) )";
    Regex::new(pattern).expect("the pattern is valid")
});

/// After a negation these still ask for something: "don't forget to", "not sure how".
const STILL_ASKING: [&str; 13] = [
    "forget",
    "let",
    "know",
    "remember",
    "understand",
    "hesitate",
    "you",
    "sure",
    "only",
    "just",
    "idea",
    "later",
    "more",
];

/// One clause of a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Part<'a> {
    pub text: &'a str,
    /// It says what not to do.
    pub negated: bool,
}

/// The parts that have a word, in order of mention.
pub(crate) fn split(request: &str) -> Vec<Part<'_>> {
    let request = request.trim();
    let unquoted = request.strip_prefix(['"', '“']).and_then(|rest| rest.strip_suffix(['"', '”']));
    let request = unquoted.filter(|inner| !inner.contains(['"', '“'])).unwrap_or(request);
    let (mut pieces, mut start) = (Vec::new(), 0);
    // Searching what is left lets a joint follow a joint, as in ", and then".
    let mut searched = 0;
    while let Some(found) = BREAKS.captures(&request[searched..]) {
        let (whole, offset) = (found.get_match(), searched);
        searched += whole.end();
        if found.name("quotation").is_none() {
            pieces.push(&request[start..offset + whole.start()]);
            start = found.name("refusal").map_or(searched, |refusal| offset + refusal.start());
        }
    }
    pieces.push(&request[start..]);
    let worded = pieces.into_iter().map(str::trim).filter(|piece| piece.contains(char::is_alphanumeric));
    let texts: Vec<_> = worded.collect();
    let mut parts: Vec<Part<'_>> = Vec::new();
    for (place, text) in texts.iter().enumerate() {
        let is_contrasted = texts
            .get(place + 1)
            .is_some_and(|next| ["just ", "only "].iter().any(|word| next.starts_with(word)));
        let continues_refusal =
            parts.last().is_some_and(|last| last.negated) && is_in_a_list(&texts[place..]);
        parts.push(Part {
            text,
            negated: continues_refusal || is_negated(text, place == 0 && !is_contrasted),
        });
    }
    parts
}

/// Whether the first of `parts` is an item of a list that ends in "or", as in "no slides, chart or changelog".
fn is_in_a_list(parts: &[&str]) -> bool {
    const LONGEST_ITEM: usize = 3;
    const MOST_ITEMS: usize = 8;
    let is_item = |text: &str| text.split_whitespace().count() <= LONGEST_ITEM;
    for part in parts.iter().take(MOST_ITEMS) {
        match part.strip_prefix("or ").map(|last| ("", last)).or_else(|| part.split_once(" or ")) {
            Some((item, last)) => return is_item(item) && is_item(last),
            None if !is_item(part) => break,
            None => {}
        }
    }
    false
}

/// A bare "no" or "not" refuses only as an afterthought: "no sound on my laptop" is a request.
fn is_negated(part: &str, first: bool) -> bool {
    REFUSAL.captures(&text::normalize(part)).is_some_and(|found| {
        let next = found.name("verb").or(found.name("next")).map_or("", |word| word.as_str());
        !(STILL_ASKING.contains(&next) || (first && found.name("afterthought").is_some()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_at_joints_and_marks_refusals() {
        for (request, expected) in [
            ("Study our rivals and make a card post", "Study our rivals|make a card post"),
            ("tidy it, and then chart it. Also, mail it!", "tidy it|chart it|mail it"),
            ("review this, don't refactor", "review this|-don't refactor"),
            ("review this but please DO NOT refactor", "review this|-please DO NOT refactor"),
            ("review this without refactoring", "review this|-without refactoring"),
            ("a chart, not slides; I don’t want mail", "a chart|-not slides|-I don’t want mail"),
            ("book it and don't forget to mail me", "book it|don't forget to mail me"),
            ("no sound, not sure why; my tests don't pass", "no sound|not sure why|my tests don't pass"),
            (
                "translate \"salt and pepper, please\" then say it",
                "translate \"salt and pepper, please\"|say it",
            ),
            ("\"Buy. Sell.\"", "Buy|Sell"),
            ("send 1,000.50 to a.b e.g. by drag-and-drop", "send 1,000.50 to a.b e.g. by drag-and-drop"),
            ("审查代码然后发邮件，不要重构", "审查代码|发邮件|-不要重构"),
            ("do not make slides, a chart or a changelog", "-do not make slides|-a chart or a changelog"),
            ("no slides, just review this", "-no slides|just review this"),
            ("review this but skip the changelog", "review this|-skip the changelog"),
            ("skip this song", "skip this song"),
            ("chart it after you proofread it", "chart it|proofread it"),
            ("and, ...", ""),
        ] {
            let shown = |part: &Part<'_>| format!("{}{}", if part.negated { "-" } else { "" }, part.text);
            assert_eq!(split(request).iter().map(shown).collect::<Vec<_>>().join("|"), expected);
        }
    }

    #[test]
    fn only_joints_are_lost() {
        let words =
            ["plan", "é礼", "and", "then", "without", "don't", ",", ". ", " ", " ", "\"", "“", "`", "\n"];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let request: String = (0..rng.usize(..12)).map(|_| words[rng.usize(..words.len())]).collect();
            let kept: String = split(&request).iter().map(|part| part.text).collect();
            for word in ["plan", "é礼", "without", "don't"] {
                assert_eq!(kept.matches(word).count(), request.matches(word).count(), "{request:?}");
            }
        }
    }
}
