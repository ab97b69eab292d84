//! Removes the clauses of a description that turn requests away, so that they attract none.

mod cue;
mod foreign;
mod redirect;

use std::ops::Range;

use crate::text::{is_heading, is_list_item, sentence_end};

/// Korean, Japanese and Turkish negate at the end, so these void the whole sentence before them. German may too.
const FINAL_EXCLUSIONS: &[&str] = &[
    "사용하지 않",
    "사용하지 마",
    "使用しない",
    "使用しません",
    "使わない",
    "対象外",
    "için kullanma",
    "için değil",
    "nicht geeignet.",
    "nicht gedacht.",
    "nicht zuständig.",
    "nicht verwenden.",
];

/// After an exclusion, one of these turns back to what the skill is for.
const RESUMPTIONS: &[&str] =
    &["use when", "use it when", "use it for", "use this", "use only", "only use", "only when", "only for"];

const CONDITIONS: [&str; 3] = ["for", "when", "if"];

const BRACKETS: [char; 4] = ['(', '（', ')', '）'];

/// In bytes. Anything longer is read in pieces.
const LONGEST_SENTENCE: usize = 2048;

/// Tells whether a word names another skill of the library.
type IsRival<'a> = &'a dyn Fn(&str) -> bool;

/// A description, parted into what its skill is for and what it sends elsewhere.
pub(super) struct Parted<'a> {
    /// Without its "Not for X", "Do not use when X" and "For X, use other-skill" clauses.
    pub affirmative: String,
    /// Each other skill that it sends requests to, with the words for those requests.
    pub referrals: Vec<(String, &'a str)>,
}

pub(super) fn part<'a>(description: &'a str, skill: &str, is_rival: IsRival<'_>) -> Parted<'a> {
    let lower = lower_case(description);
    let (mut dropped, mut referrals) = (exclusions(description, &lower, is_rival), Vec::new());
    for found in redirects(description, &lower, skill, is_rival) {
        let topic = found.topic.map_or("", |topic| &description[topic]);
        let topic = topic.trim_matches(|c: char| c.is_whitespace() || ",;:(-—–".contains(c));
        if topic.contains(char::is_alphanumeric) {
            referrals.extend(found.skills.into_iter().map(|skill| (skill, topic)));
        }
        dropped.push(found.clause);
    }
    Parted { affirmative: without(description, dropped), referrals }
}

/// `description` without the clauses that turn requests away.
pub(crate) fn affirmative(description: &str, skill: &str, is_rival: IsRival<'_>) -> String {
    part(description, skill, is_rival).affirmative
}

fn without(description: &str, mut dropped: Vec<Range<usize>>) -> String {
    dropped.sort_by_key(|clause| clause.start);
    let (mut kept, mut start) = (String::with_capacity(description.len()), 0);
    for clause in dropped {
        let piece = &description[start..clause.start.max(start)];
        if piece.contains(char::is_alphanumeric) {
            kept.extend([piece, " "]);
        }
        start = start.max(clause.end);
    }
    let rest = &description[start..];
    kept.push_str(if start == 0 || rest.contains(char::is_alphanumeric) { rest } else { "" });
    kept.trim().to_owned()
}

/// On one line, and of the same length in bytes, so that offsets carry over.
fn lower_case(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase().replace('\n', " ");
    }
    let lower =
        |c: char| c.to_lowercase().next().filter(|lower| lower.len_utf8() == c.len_utf8()).unwrap_or(c);
    text.chars().map(|c| if c == '\n' { ' ' } else { lower(c) }).collect()
}

fn redirects(description: &str, lower: &str, skill: &str, is_rival: IsRival<'_>) -> Vec<redirect::Redirect> {
    let (mut found, mut start, mut end) = (Vec::new(), 0, 0);
    // What the sentence before turned away, for "Not for X. Use other-skill instead."
    let mut excluded: Option<Range<usize>> = None;
    while start < description.len() {
        if end <= start {
            end = sentence_end(description, start);
        }
        let reach = end.min(description.floor_char_boundary(start + LONGEST_SENTENCE));
        let (written, lower) = (&description[start..reach], &lower[start..reach]);
        let (is_first, follows_exclusion) = (start == 0, excluded.is_some());
        let here =
            redirect::Sentence { written, lower, skill, is_rival, is_first, follows_exclusion }.redirects();
        let place = |range: Range<usize>| start + range.start..start + range.end;
        let before = excluded.take();
        if here.is_empty() && reach < description.len() {
            excluded = cue::first(written, lower).map(|cue| start + cue.end..reach);
        }
        found.extend(here.into_iter().map(|each| redirect::Redirect {
            clause: place(each.clause),
            topic: each.topic.map(place).or(before.clone()),
            skills: each.skills,
        }));
        start = reach;
    }
    found
}

fn exclusions(description: &str, lower: &str, is_rival: IsRival<'_>) -> Vec<Range<usize>> {
    let (mut found, mut start, mut end) = (Vec::new(), 0, 0);
    while start < description.len() {
        if end <= start {
            end = sentence_end(description, start);
        }
        // Several cues in one sentence each look at the rest of it, which must not take the square.
        let reach = end.min(description.floor_char_boundary(start + LONGEST_SENTENCE));
        let sentence = &lower[start..reach];
        if FINAL_EXCLUSIONS.iter().any(|cue| sentence.contains(cue)) {
            found.push(start..reach);
            start = reach;
        } else if let Some(cue) = cue::first(&description[start..reach], sentence) {
            let (opening, from) = (start + cue.start, start + cue.end);
            let is_bracketed = sentence[..cue.start]
                .rfind(BRACKETS)
                .is_some_and(|at| sentence[at..].starts_with(['(', '（']));
            start = match clause_length(&lower[from..reach], is_bracketed, is_rival) {
                Some(length) => from + length,
                None => block_end(description, start, reach),
            };
            found.push(opening..start);
        } else {
            start = reach;
        }
    }
    found
}

fn find_words(text: &str, words: &str) -> Option<usize> {
    if !text.contains(words) {
        return None;
    }
    text.match_indices(words).map(|(offset, _)| offset).find(|offset| {
        !text[..*offset].ends_with(char::is_alphanumeric)
            && !text[offset + words.len()..].starts_with(char::is_alphanumeric)
    })
}

/// How much of `rest`, the sentence after a cue, is excluded; `None` for all of it.
fn clause_length(rest: &str, is_bracketed: bool, is_rival: IsRival<'_>) -> Option<usize> {
    let mut depth = 0;
    let bracket = rest.find(|c: char| {
        depth += i32::from(matches!(c, '(' | '（')) - i32::from(matches!(c, ')' | '）'));
        depth < 0
    });
    let resumptions = RESUMPTIONS
        .iter()
        .filter_map(|cue| find_words(rest, cue))
        .filter(|offset| rest[..*offset].trim_end().ends_with([';', ',', '-', '—']));
    // Semicolons also part the items of a list, and what follows one often names the better skill.
    let semicolon = rest.find("; ").filter(|at| rest.matches(';').count() == 1 && !rest[..*at].contains(':'));
    let turn = semicolon.or_else(|| rest.find(", but ")).filter(|at| {
        let mut words = words(&rest[*at..]).peekable();
        let goes_on = words
            .peek()
            .is_some_and(|word| ["or", "nor", "and", "use", "see", "that", "those", "these"].contains(word));
        let is_outside_brackets = rest[..*at].matches('(').count() <= rest[..*at].matches(')').count();
        is_outside_brackets && !goes_on && !words.any(|word| word == "instead" || is_rival(word))
    });
    resumptions.chain(bracket.filter(|_| is_bracketed)).chain(turn).min()
}

/// "Not for:" takes the list under it along, and a heading its whole section.
fn block_end(text: &str, start: usize, mut end: usize) -> usize {
    let sentence = &text[start..end];
    let is_section = is_heading(sentence);
    if is_section || sentence.trim_end_matches([' ', '*', '\n']).ends_with([':', '：']) {
        for line in text[end..].split_inclusive('\n') {
            let belongs = line.trim().is_empty() || is_list_item(line) || line.starts_with([' ', '\t']);
            let is_label = line.starts_with("**") || is_heading(line);
            if is_label || !(is_section || belongs) {
                break;
            }
            end += line.len();
        }
    }
    end
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    words.filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::{affirmative, part};
    use crate::text::normalize;

    fn is_rival(word: &str) -> bool {
        ["mail", "xlsx", "pdf-tools"].contains(&word)
    }

    fn kept(description: &str) -> String {
        normalize(&affirmative(description, "slides", &is_rival))
    }

    fn sent(description: &str) -> String {
        let sent = part(description, "slides", &is_rival).referrals;
        sent.iter()
            .map(|(skill, topic)| format!("{}>{skill}", normalize(topic)))
            .collect::<Vec<_>>()
            .join("|")
    }

    #[test]
    fn a_redirect_moves_its_topic_to_the_skill_that_it_names() {
        for redirect in [
            "For sheets use xlsx.",
            "For sheets, use the `xlsx` skill instead.",
            "For sheets→xlsx.",
            "Sheets -> xlsx.",
            "For sheets: xlsx.",
            "For sheets - see /office:xlsx.",
            "For sheets, switch to xlsx.",
            "(For sheets, prefer xlsx.)",
            "Use xlsx for sheets.",
            "Sheets belong to xlsx.",
            "Not for sheets (xlsx).",
            "Not for sheets (use xlsx for that).",
            "Not for sheets; use xlsx.",
            "Not for sheets. Use xlsx instead.",
            "Not for budgets; for sheets use xlsx.",
            "Für Sheets xlsx verwenden.",
            "Para sheets, usa xlsx.",
        ] {
            let description = format!("Decks. {redirect}\n\nTalks.");
            assert_eq!(
                [kept(&description), sent(&description)],
                ["decks talks", "sheets>xlsx"],
                "{redirect}"
            );
        }
        for list in ["for sheets→xlsx, scans→pdf-tools", "use xlsx for sheets and pdf-tools for scans"] {
            let description = format!("Decks; {list}.");
            assert_eq!([kept(&description), sent(&description)], ["decks", "sheets>xlsx|scans>pdf-tools"]);
        }
    }

    #[test]
    fn any_text_is_read_without_a_fault() {
        let pieces =
            "for |For |not |use |xlsx|pdf-tools|→|->|(|)|, |; |. |\n|İ|请用|or |nicht |verwenden|:|-| |and ";
        let (pieces, mut rng) = (pieces.split('|').collect::<Vec<_>>(), fastrand::Rng::with_seed(1));
        for _ in 0..5000 {
            let text: String = (0..rng.usize(..14)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            assert!(kept(&text).matches("xlsx").count() <= text.matches("xlsx").count(), "{text:?}");
            assert!(
                part(&text, "slides", &is_rival).referrals.iter().all(|(skill, _)| is_rival(skill)),
                "{text:?}"
            );
        }
    }

    #[test]
    fn keeps_only_what_the_skill_is_for() {
        for (description, expected) in [
            (
                "Makes slides. Not for spreadsheets, e.g. budgets. Use for decks.",
                "makes slides use for decks",
            ),
            ("Makes slides; do NOT use when\nthe user wants a sheet", "makes slides"),
            ("Sends mail (not for chats) to anyone.", "sends mail to anyone"),
            ("Not for: (1) sheets, (2) mail. Decks.", "decks"),
            ("Decks.\nNot for:\n- sheets\n- mail\nUse for talks.", "decks use for talks"),
            ("Don’t use for sheets; use when a deck is due.", "use when a deck is due"),
            ("Decks. For budgets, use sheet-editor instead.", "decks"),
            ("For any talk, use this skill.", "for any talk use this skill"),
            ("Helps you not forget a knot for sailing.", "helps you not forget a knot for sailing"),
            ("制作幻灯片。不适用于表格。", "制作幻灯片"),
        ] {
            assert_eq!(kept(description), expected);
        }
    }

    #[test]
    fn an_exclusion_may_be_worded_many_ways() {
        for exclusion in [
            "Do **not** use for sheets.",
            "Do  not\n  use for sheets.",
            "Not for budgets, invoices, etc. or sheets.",
            "Not for:\n\n- sheets\n  and tables\n\n- budgets\n\n",
            "\n## When NOT to use\n\nSheets. Budgets.\n- tables\n## ",
            "\n## Out of scope\n- sheets\n## ",
            "For sheets, see mail.",
            "For sheets, use xlsx.",
            "For sheets, see sheet-editor.",
            "Use mail instead for sheets.",
            "Use xlsx for sheets.",
            "Not used for sheets.",
            "Should not be triggered for sheets.",
            "Shouldn't trigger on sheets.",
            "SKIP: sheets.",
            "Do not use for sheets; use the table tool.",
            "Do not use for sheets; xlsx does those.",
            "Not for sheets; budgets; tables.",
            "Not for sheets; for tables use the workbook tool.",
            "Not for sheets. For tables, use a workbook.",
            "Nicht für Tabellen.",
            "Nicht verwenden, wenn es um Tabellen geht.",
            "Für Tabellen nicht geeignet.",
            "No usar para tablas.",
            "No lo uses cuando haya tablas.",
            "Não use para planilhas.",
            "Ne pas utiliser pour les tableaux.",
            "Non usare per tabelle.",
            "Niet bedoeld voor tabellen.",
            "Не использовать для таблиц.",
            "表格请使用 xlsx。",
            "Not for sheets (old; new) or tables.",
        ] {
            assert_eq!(
                kept(&format!(
                    "Decks. {exclusion}{}Talks.",
                    if exclusion.ends_with(['\n', ' ']) { "" } else { " " }
                )),
                "decks talks",
                "{exclusion}"
            );
        }
    }

    #[test]
    fn what_only_resembles_an_exclusion_stays() {
        for description in [
            "To build a deck, use python-pptx.",
            "For charts, use built-in themes.",
            "Use when users do not use templates.",
            "Use when a build does not trigger.",
            "Finds styles that are not used for anything.",
            "Helps you avoid using clip art.",
            "Use mail merge to fill a deck.",
            "Use the deck skill for talks.",
            "Converts Markdown → xlsx.",
            "Decks. Draft → mail → archive.",
            "For teams that use mail.",
            "When the user wants to use xlsx in a deck.",
            "Decks with no per-user fee.",
            "Úsalo cuando el proyector no funciona.",
            "Use this instead of a word processor.",
            "Does not use the network to draw charts.",
        ] {
            assert_eq!(kept(description), normalize(description));
        }
        assert_eq!(kept("Not for sheets; makes decks."), "makes decks");
        assert_eq!(kept("Not for sheets, but good at decks."), "but good at decks");
    }
}
