//! Tells what a user typed from what they pasted, since a paste drowns the few words that ask.

use std::borrow::Cow;

/// In bytes. Only this much of each end of a request is read.
const LONGEST_END: usize = 1_000;

/// In bytes: what is asked before or after pasted prose, and the least of that prose.
const LONGEST_ASK: usize = 300;
const SHORTEST_PROSE: usize = 200;

const SENTENCE_ENDS: [&str; 6] = [". ", "? ", "! ", ": ", "。", "："];

/// How the lines of a quotation, a terminal, a diff, a table or code start.
const PASTED_STARTS: [&str; 13] =
    [">", "$ ", "@@", "+", "diff -", "|", "[", "{", "}", "<", "//", "#!", "at "];

pub(super) fn is_long(text: &str) -> bool {
    text.trim().len() > LONGEST_END
}

/// All that a shortlist reads of `text`. That spares the normalising of a megabyte.
pub(crate) fn clip(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if text.len() <= 2 * LONGEST_END + 1 {
        return text.into();
    }
    let (head, tail) =
        (text.floor_char_boundary(LONGEST_END), text.ceil_char_boundary(text.len() - LONGEST_END));
    format!("{}\n{}", &text[..head], &text[tail..]).into()
}

/// `text` without its code, logs and quotations. `None` unless it has both those and typed words.
pub(super) fn typed(text: &str) -> Option<String> {
    // Each line, with whether it is in a fenced block. A block that never closes is judged by its lines.
    let mut lines: Vec<_> = text.lines().map(|line| (line, false)).collect();
    let is_fence = |place: &usize| ["```", "~~~"].iter().any(|fence| lines[*place].0.contains(fence));
    let fences: Vec<_> = (0..lines.len()).filter(is_fence).collect();
    for [open, close] in fences.as_chunks::<2>().0 {
        lines[*open..=*close].iter_mut().for_each(|line| line.1 = true);
        lines[*open].0 = lines[*open].0.split(['`', '~']).next().unwrap_or_default();
        lines[*open].1 = false;
    }
    let (mut kept, mut has_paste) = (Vec::new(), fences.len() > 1);
    let paragraphs: Vec<_> = lines.split(|(line, is_fenced)| *is_fenced || line.trim().is_empty()).collect();
    for (number, paragraph) in paragraphs.iter().enumerate() {
        let pasted = paragraph.iter().filter(|(line, _)| looks_pasted(line)).count();
        let is_paste = pasted > 0 && 3 * pasted >= paragraph.len();
        has_paste |= is_paste;
        for (place, (line, _)) in paragraph.iter().enumerate() {
            // People leave out the empty line between their words and a paste.
            let is_edge =
                number + place == 0 || (number + 1 == paragraphs.len() && place + 1 == paragraph.len());
            kept.extend((!is_paste || (is_edge && !looks_pasted(line))).then_some(*line));
        }
    }
    (has_paste && !kept.is_empty()).then(|| kept.join("\n"))
}

/// Whether a program wrote the line, by how it starts or by how few of its words are plain ones.
fn looks_pasted(line: &str) -> bool {
    let trimmed = line.trim();
    let is_marker = |word: &str| word.len() <= 3 && word.ends_with(['-', '*', '.', ')']);
    let is_item = trimmed.split_whitespace().next().is_some_and(is_marker);
    let words: Vec<_> = trimmed.split_whitespace().skip(is_item.into()).collect();
    let is_plain = |word: &str| {
        let word = word.trim_matches(|c| ".,?!:()\"'`*".contains(c));
        !word.is_ascii() || word.chars().all(|c| c.is_ascii_alphabetic() || "'-".contains(c))
    };
    let first = words.first().copied().unwrap_or_default();
    let is_time =
        first.starts_with(|c: char| c.is_ascii_digit()) && first.matches(['-', ':', '/']).count() > 1;
    let is_level =
        crate::text::is_among(first.trim_end_matches(':'), "TRACE DEBUG INFO WARN WARNING ERROR FATAL")
            || ["Error:", "error:", "Exception:", "warning:"].iter().any(|end| first.ends_with(end));
    let is_marked = line.starts_with("  ")
        || line.starts_with('\t')
        || PASTED_STARTS.iter().any(|start| trimmed.starts_with(start))
        || trimmed.ends_with([';', '{', '}']);
    (is_marked && !is_item)
        || is_time
        || is_level
        || 5 * words.iter().filter(|word| !is_plain(word)).count() > 2 * words.len()
}

/// What may be asked before and after pasted prose, which has no look of its own.
pub(super) fn asks(text: &str) -> impl Iterator<Item = &str> {
    let (first, last) = (opening(text), closing(text));
    let opens = text[first.len()..].starts_with(['\n', '\r', ':', '：']);
    let closes = text[..crate::text::offset_in(text, last)].ends_with(['\n', '\r']);
    let is_ask = move |(ask, is_set_apart): &(&str, bool)| {
        is_long(text) || (*is_set_apart && text.len() - ask.len() >= SHORTEST_PROSE.max(2 * ask.len()))
    };
    [(first, opens), (last, closes)].into_iter().filter(is_ask).map(|(ask, _)| ask)
}

/// The first line, or the first sentence of a long one.
fn opening(text: &str) -> &str {
    let near = &text[..text.floor_char_boundary(LONGEST_ASK)];
    let sentence = || SENTENCE_ENDS.iter().filter_map(|end| near.find(end)).min();
    &near[..near.find(['\n', '\r']).or_else(sentence).unwrap_or(near.len())]
}

/// The last line, or the last sentence of a long one.
fn closing(text: &str) -> &str {
    let near = &text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST_ASK))..];
    let near = near.trim_end_matches('。');
    let sentence = || SENTENCE_ENDS.iter().filter_map(|end| Some(near.rfind(end)? + end.len())).max();
    &near[near.rfind(['\n', '\r']).map(|end| end + 1).or_else(sentence).unwrap_or(0)..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_typed_words_before_between_and_after_pastes() {
        for (text, expected) in [
            ("name this\n\n```diff\nrenew the keys\n\nby hand\n```", Some("name this")),
            ("name this: ```\nrenew the keys\n```\nand be brief", Some("name this: \nand be brief")),
            ("2025-03-01 10:00:02 the disk is full\nERROR no room to write\nwhy?", Some("why?")),
            ("why?\nTraceback:\n  File \"a.py\", line 1\nKeyError: no such key", Some("why?")),
            ("> we will be late\n\nanswer her\n\n> and sorry", Some("answer her")),
            ("修一下\n\nlet x = y(1);", Some("修一下")),
            ("two things:\n  - rename src/a.rs to something short\n  2) add a test\n\nthanks", None),
            ("fix a.rs:12", None),
            ("ERROR the disk is full\nERROR no room", None),
        ] {
            assert_eq!(typed(text).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn an_ask_is_set_apart_from_much_more_prose() {
        let prose = "We met at noon and spoke of the harvest. ".repeat(9);
        let found = |text: String| asks(text.trim()).map(str::to_owned).collect::<Vec<_>>();
        assert_eq!(found(format!("proofread this: {prose}")), ["proofread this"]);
        assert_eq!(found(format!("{prose}\n\nproofread that")), ["proofread that"]);
        assert!(found(prose).is_empty() && found("one thing\nand another".to_owned()).is_empty());
    }

    #[test]
    fn clipping_twice_changes_nothing_and_no_character_is_cut() {
        let pieces = ["a", "é", "礼", "。", ". ", "\n", " ", "🙂", "```", "："];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let text: String = (0..rng.usize(..2500)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let ends = clip(&text);
            assert_eq!((clip(&ends), is_long(&ends)), (ends.clone(), is_long(&text)));
            assert!(asks(&ends).all(|ask| ask.len() <= LONGEST_ASK));
            assert!(typed(&ends).is_none_or(|typed| typed.len() < ends.len()));
        }
    }
}
