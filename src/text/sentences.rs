//! The one sentence splitter.

/// The sentences of `text` as trimmed slices of it, each with its stop. None is empty.
pub(crate) fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let pieces = std::iter::from_fn(move || {
        let from = (start < text.len()).then_some(start)?;
        start = sentence_end(text, from);
        Some(text[from..start].trim())
    });
    pieces.filter(|sentence| !sentence.is_empty())
}

/// Where the sentence from `start` ends: at its stop, a blank line, a heading or a list item. A wrapped line goes on.
pub(crate) fn sentence_end(text: &str, start: usize) -> usize {
    let is_title = is_heading(&text[start..]);
    for (offset, c) in text[start..].char_indices() {
        let end = start + offset + c.len_utf8();
        let (before, after) = (&text[..end], &text[end..]);
        let stops = match c {
            '。' | '！' | '？' => true,
            '.' | '!' | '?' => {
                after.starts_with(char::is_whitespace)
                    && !["e.g.", "i.e.", " vs.", " incl.", "(incl.", "z. B.", " z.", "z.B.", "p. ej."]
                        .iter()
                        .any(|short| before.ends_with(short))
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

pub(crate) fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
}

pub(crate) fn is_list_item(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t']);
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    line.starts_with(['-', '*', '•'])
        || (after_number.len() < line.len() && after_number.starts_with(['.', ')']))
}

/// A line such as `Triggers: ...` starts anew even when the one before has no full stop.
fn starts_with_label(line: &str) -> bool {
    line.starts_with(char::is_uppercase) && line.chars().take(24).take_while(|c| *c != '\n').any(|c| c == ':')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_at_stops_and_blocks_but_not_at_abbreviations_or_wraps() {
        for (text, expected) in [
            (" \n", ""),
            (
                "Draws charts, e.g. bars. Why?\nBecause v1.2 does!",
                "Draws charts, e.g. bars.|Why?|Because v1.2 does!",
            ),
            ("Bars, pies, etc. and more; maps etc. Then", "Bars, pies, etc. and more; maps etc.|Then"),
            ("A wrapped\nline\n\nand a block", "A wrapped\nline|and a block"),
            (
                "# Charts\nUse for:\n- bars\n2) pies\nTriggers: plot",
                "# Charts|Use for:|- bars|2) pies|Triggers: plot",
            ),
            ("画图。发信！", "画图。|发信！"),
        ] {
            assert_eq!(sentences(text).collect::<Vec<_>>().join("|"), expected);
        }
    }
}
