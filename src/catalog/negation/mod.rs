//! Removes the clauses of a description that turn requests away, so that they attract none.

mod cue;

/// Korean and Japanese negate at the end, so these void the whole sentence before them.
const FINAL_EXCLUSIONS: &[&str] = &["사용하지 않", "사용하지 마", "使用しない", "使わない"];

/// After an exclusion, one of these turns back to what the skill is for.
const RESUMPTIONS: &[&str] =
    &["use when", "use it when", "use it for", "use this", "use only", "only use", "only when", "only for"];

const CONDITIONS: [&str; 3] = ["for", "when", "if"];

const BRACKETS: [char; 4] = ['(', '（', ')', '）'];

/// In bytes. Anything longer is read in pieces.
const LONGEST_SENTENCE: usize = 2048;

/// Tells whether a word names another skill of the library.
type IsRival<'a> = &'a dyn Fn(&str) -> bool;

/// `description` without its "Not for X", "Do not use when X" and "For X, use other-skill" clauses.
pub(crate) fn affirmative(description: &str, skill: &str, is_rival: IsRival<'_>) -> String {
    // The same length in bytes as the description, so offsets carry over.
    let lower = description.to_ascii_lowercase().replace('\n', " ");
    let mut kept = String::with_capacity(description.len());
    let (mut start, mut end) = (0, 0);
    while start < description.len() {
        if end <= start {
            end = sentence_end(description, start);
        }
        // Several cues in one sentence each look at the rest of it, which must not take the square.
        let reach = end.min(description.floor_char_boundary(start + LONGEST_SENTENCE));
        let sentence = &lower[start..reach];
        if redirects(sentence, skill, is_rival) || FINAL_EXCLUSIONS.iter().any(|cue| sentence.contains(cue)) {
            start = reach;
        } else if let Some(cue) = cue::first(&description[start..reach], sentence) {
            kept.push_str(&description[start..start + cue.start]);
            kept.push(' ');
            let from = start + cue.end;
            let is_bracketed = sentence[..cue.start]
                .rfind(BRACKETS)
                .is_some_and(|at| sentence[at..].starts_with(['(', '（']));
            start = match clause_length(&lower[from..reach], is_bracketed, is_rival) {
                Some(length) => from + length,
                None => block_end(description, start, reach),
            };
        } else {
            kept.push_str(&description[start..reach]);
            start = reach;
        }
    }
    kept.trim().to_owned()
}

/// A sentence ends at its stop, a blank line, a heading or a list item; a wrapped line goes on.
fn sentence_end(text: &str, start: usize) -> usize {
    let is_title = is_heading(&text[start..]);
    for (offset, c) in text[start..].char_indices() {
        let end = start + offset + c.len_utf8();
        let (before, after) = (&text[..end], &text[end..]);
        let stops = match c {
            '。' | '！' | '？' => true,
            '.' | '!' | '?' => {
                after.starts_with(char::is_whitespace)
                    && !["e.g.", "i.e.", " vs.", " incl."].iter().any(|short| before.ends_with(short))
                    && !(before.ends_with("etc.")
                        && after.trim_start_matches(' ').starts_with(char::is_lowercase))
            }
            '\n' => {
                is_title
                    || after.starts_with('\n')
                    || is_heading(after)
                    || is_list_item(after)
                    || starts_with_label(after)
            }
            _ => false,
        };
        if stops {
            return end;
        }
    }
    text.len()
}

fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
}

fn is_list_item(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t']);
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    line.starts_with(['-', '*', '•'])
        || (after_number.len() < line.len() && after_number.starts_with(['.', ')']))
}

/// A line such as `Triggers: ...` starts anew even when the one before has no full stop.
fn starts_with_label(line: &str) -> bool {
    line.starts_with(char::is_uppercase) && line.chars().take(24).take_while(|c| *c != '\n').any(|c| c == ':')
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

/// "For X, use other-skill" and "Use Y instead for X" describe another skill's work.
fn redirects(sentence: &str, skill: &str, is_rival: IsRival<'_>) -> bool {
    let sentence = sentence.trim_start();
    let points_away = |verb: &str, rest: &str, is_opening: bool| {
        let mut words = words(rest);
        let target = words.find(|word| *word != "the").unwrap_or_default();
        let next = words.next().unwrap_or_default();
        let is_instead = rest.contains("instead") && !rest.contains("instead of");
        // "Use mail merge to ..." does not mean the skill `mail`, and "use python-pptx" may mean a package.
        let names_a_skill = if is_opening {
            (is_instead && next == "instead")
                || (is_rival(target) && (next == "skill" || CONDITIONS.contains(&next)))
        } else {
            is_instead
                || is_rival(target)
                || next == "skill"
                || (verb != "use " && target.contains(['-', '_']))
        };
        names_a_skill
            && !["this", "it", "me", "when", "for"].contains(&target)
            && !target.eq_ignore_ascii_case(skill)
    };
    let is_conditional = ["for ", "to ", "if ", "when "].iter().any(|opening| sentence.starts_with(opening));
    ["use ", "see ", "prefer "].into_iter().any(|verb| match sentence.strip_prefix(verb) {
        Some(rest) => points_away(verb, rest, true),
        None => {
            let mut clauses = sentence.split(", ").skip(1).filter(|_| is_conditional);
            clauses.any(|clause| clause.strip_prefix(verb).is_some_and(|rest| points_away(verb, rest, false)))
        }
    })
}

#[cfg(test)]
mod tests {
    use super::affirmative;
    use crate::text::normalize;

    fn kept(description: &str) -> String {
        normalize(&affirmative(description, "slides", &|word| ["mail", "xlsx"].contains(&word)))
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
            "Use this instead of a word processor.",
            "Does not use the network to draw charts.",
        ] {
            assert_eq!(kept(description), normalize(description));
        }
        assert_eq!(kept("Not for sheets; makes decks."), "makes decks");
        assert_eq!(kept("Not for sheets, but good at decks."), "but good at decks");
    }
}
