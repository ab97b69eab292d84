//! Removes the clauses of a description that turn requests away, so that they attract none.

/// From one of these to the end of its sentence or bracket, the text says what the skill is not for.
const EXCLUSIONS: &[&str] = &[
    "not for",
    "never for",
    "not intended for",
    "not meant for",
    "not suitable for",
    "not designed for",
    "not to be used",
    "not when",
    "not if",
    "do not use",
    "don't use",
    "dont use",
    "never use",
    "do not trigger",
    "don't trigger",
    "never trigger",
    "does not trigger",
    "do not invoke",
    "don't invoke",
    "do not activate",
    "do not load",
    "should not be used",
    "must not be used",
    "should not trigger",
    "does not handle",
    "doesn't handle",
    "does not cover",
    "doesn't cover",
    "does not apply",
    "when not to use",
    "avoid using",
    "avoid for",
    "avoid when",
    "skip for",
    "skip when",
    "skip if",
    "skip this skill",
    "except for",
    "except when",
    "out of scope:",
    "excludes:",
];

/// The same in scripts without word breaks.
const UNSPACED_EXCLUSIONS: &[&str] =
    &["不适用", "不適用", "不用于", "不用於", "不要用于", "不适合", "请勿用于"];

/// Korean and Japanese negate at the end, so these void the whole sentence before them.
const FINAL_EXCLUSIONS: &[&str] = &["사용하지 않", "사용하지 마", "使用しない", "使わない"];

/// After an exclusion, one of these turns back to what the skill is for.
const RESUMPTIONS: &[&str] =
    &["use when", "use it when", "use it for", "use this", "use only", "only use", "only when", "only for"];

/// `description` without its "Not for X", "Do not use when X" and "For X, use other-skill" clauses.
pub(super) fn affirmative(description: &str, skill: &str) -> String {
    // The same length in bytes as the description, so offsets carry over.
    let lower = description.to_ascii_lowercase().replace('\n', " ");
    let mut kept = String::with_capacity(description.len());
    let mut start = 0;
    while start < description.len() {
        let end = sentence_end(description, start);
        let sentence = &lower[start..end];
        if redirects(sentence, skill) || FINAL_EXCLUSIONS.iter().any(|cue| sentence.contains(cue)) {
            start = end;
        } else if let Some((cue, length)) = first_exclusion(sentence) {
            kept.push_str(&description[start..start + cue]);
            kept.push(' ');
            start = exclusion_end(description, &lower, start + cue + length, end);
        } else {
            kept.push_str(&description[start..end]);
            start = end;
        }
    }
    kept.trim().to_owned()
}

/// A sentence ends at its stop, a blank line or a list item; a wrapped line goes on.
fn sentence_end(text: &str, start: usize) -> usize {
    for (offset, c) in text[start..].char_indices() {
        let end = start + offset + c.len_utf8();
        let (before, after) = (&text[..end], &text[end..]);
        let stops = match c {
            '。' | '！' | '？' => true,
            '.' | '!' | '?' => {
                after.starts_with(char::is_whitespace)
                    && !["e.g.", "i.e.", " vs."].iter().any(|short| before.ends_with(short))
            }
            '\n' => after.starts_with('\n') || is_list_item(after) || starts_with_label(after),
            _ => false,
        };
        if stops {
            return end;
        }
    }
    text.len()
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

/// The offset and length of the earliest cue.
fn first_exclusion(sentence: &str) -> Option<(usize, usize)> {
    let curly = ["don’t use", "don’t trigger", "doesn’t handle", "doesn’t cover"];
    let spaced =
        EXCLUSIONS.iter().chain(&curly).filter_map(|cue| Some((find_words(sentence, cue)?, cue.len())));
    let unspaced = UNSPACED_EXCLUSIONS.iter().filter_map(|cue| Some((sentence.find(cue)?, cue.len())));
    spaced.chain(unspaced).min()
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

/// Where the excluded text that starts at `from`, in a sentence that stops at `end`, is over.
fn exclusion_end(text: &str, lower: &str, from: usize, mut end: usize) -> usize {
    let clause = &lower[from..end];
    let mut depth = 0;
    let bracket = clause.char_indices().find(|(_, c)| {
        depth += i32::from(matches!(c, '(' | '（')) - i32::from(matches!(c, ')' | '）'));
        depth < 0
    });
    let resumption = RESUMPTIONS
        .iter()
        .filter_map(|cue| find_words(clause, cue))
        .filter(|offset| clause[..*offset].trim_end().ends_with([';', ',', '-', '—']));
    let opened =
        lower[..from].rfind(['(', '（', ')', '）']).is_some_and(|at| lower[at..].starts_with(['(', '（']));
    if let Some(offset) = resumption.chain(bracket.filter(|_| opened).map(|(offset, _)| offset)).min() {
        return from + offset;
    }
    // "Not for:" takes the list under it along.
    if clause.trim_end_matches([' ', '*']).ends_with([':', '：']) {
        while end < text.len() && is_list_item(&text[end..]) {
            end = text[end..].find('\n').map_or(text.len(), |length| end + length + 1);
        }
    }
    end
}

/// "For X, use other-skill" and "To X, use Y instead" describe another skill's work.
fn redirects(sentence: &str, skill: &str) -> bool {
    let sentence = sentence.trim_start();
    if !["for ", "to ", "if ", "when "].iter().any(|opening| sentence.starts_with(opening)) {
        return false;
    }
    [", use ", ", see ", ", prefer "].iter().filter_map(|verb| sentence.split_once(verb)).any(|(_, rest)| {
        let mut words = rest.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        let target = words.find(|word| *word != "the").unwrap_or_default();
        let names_a_skill =
            target.contains(['-', '_']) || words.next() == Some("skill") || rest.contains("instead");
        names_a_skill && !["this", "it", "me"].contains(&target) && !target.eq_ignore_ascii_case(skill)
    })
}

#[cfg(test)]
mod tests {
    use super::affirmative;
    use crate::text::normalize;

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
            assert_eq!(normalize(&affirmative(description, "slides")), expected);
        }
    }
}
