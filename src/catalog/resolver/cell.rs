//! What the row forms have in common: quoted phrases, skill paths and dispatcher lists.

use super::markdown::Joined;
use super::{Phrase, Wording};
use crate::catalog::name::id_in_label;
use crate::text;

const LINE_BREAKS: [&str; 4] = ["<br>", "<br/>", "<br />", "<BR>"];

/// The phrases of `cell`, a slice of `row`: those in quotes, or else the cell itself.
pub(super) fn wording(row: &Joined, cell: &str) -> Option<Wording> {
    let quoted = phrases(row, quoted(cell));
    if !quoted.is_empty() {
        return Some(Wording::Quoted(quoted));
    }
    if LINE_BREAKS.iter().any(|tag| cell.contains(tag)) {
        let lines = LINE_BREAKS
            .iter()
            .fold(vec![cell], |lines, tag| lines.iter().flat_map(|line| line.split(tag)).collect());
        let items =
            lines.into_iter().map(|line| line.trim().trim_start_matches(['-', '•']).trim_end_matches(','));
        return Some(Wording::Listed(phrases(row, items)));
    }
    let whole = phrases(row, [cell]).pop()?;
    let pieces = cell
        .split([',', '，', '、'])
        .flat_map(|piece| piece.split(" / "))
        .flat_map(|piece| piece.split("\\|"));
    Some(Wording::Unquoted { whole, pieces: phrases(row, pieces) })
}

/// The pieces between the bars that no backslash escapes.
pub(super) fn split_at_bars(text: &str) -> impl Iterator<Item = &str> {
    let mut previous = ' ';
    text.split(move |c: char| std::mem::replace(&mut previous, c) != '\\' && c == '|')
}

/// `pieces` without their markup. Those with no word, such as `...`, are dropped.
pub(super) fn phrases<'a>(row: &Joined, pieces: impl IntoIterator<Item = &'a str>) -> Vec<Phrase> {
    let tidy = |piece: &'a str| {
        let piece = piece.trim();
        let wrapped = |(open, close): (&str, &str)| {
            piece.strip_prefix(open)?.strip_suffix(close).filter(|inner| !inner.contains(close))
        };
        [("`", "`"), ("\"", "\""), ("“", "”"), ("**", "**")]
            .into_iter()
            .find_map(wrapped)
            .unwrap_or(piece)
            .trim()
    };
    pieces
        .into_iter()
        .map(tidy)
        .filter(|piece| piece.contains(char::is_alphanumeric))
        .map(|piece| row.phrase(piece))
        .collect()
}

/// The phrases in quotes, but for those that the cell turns away, as in `"a" (not "b" or "c")`.
fn quoted(cell: &str) -> Vec<&str> {
    let (mut found, mut rest, mut is_negated) = (Vec::new(), cell, false);
    while let Some((offset, open)) = rest.char_indices().find(|(_, c)| matches!(c, '"' | '“' | '„' | '「'))
    {
        let closers: &[char] = if open == '「' { &['」'] } else { &['"', '”', '“'] };
        let Some((phrase, after)) = rest[offset + open.len_utf8()..].split_once(closers) else { break };
        let gap = &rest[..offset];
        let lead_in = text::normalize(gap.rsplit(['(', ')', ',', ';', '—', '>']).next().unwrap_or_default());
        let lead_in = lead_in.trim_start_matches("but ").trim_end_matches(" for");
        let goes_on = is_negated && !gap.contains([')', ';', '>']) && matches!(lead_in, "" | "or" | "nor");
        is_negated = goes_on || (matches!(lead_in, "not" | "never" | "except") && !found.is_empty());
        found.extend((!is_negated).then_some(phrase));
        rest = after;
    }
    found
}

/// The folder's name in the first path to a SKILL.md.
pub(super) fn skill_in_path(text: &str) -> Option<&str> {
    let is_path = |token: &&str| {
        let name = token.rsplit(['/', '\\']).next().unwrap_or_default();
        name.len() < token.len() && name.eq_ignore_ascii_case("SKILL.md")
    };
    // A path in backticks may hold spaces.
    let in_code = text.split('`').skip(1).step_by(2).find(is_path);
    let bare = || {
        text.split([' ', '`', '(', ')', '[', ']', '<', '>', '#', ','])
            .map(|token| token.trim_end_matches('.'))
            .find(is_path)
    };
    in_code.or_else(bare).map(id_in_label)
}

/// The name that `text` consists of, in backticks, bold or a link. A remark may follow marked-up names.
pub(super) fn bare_name(text: &str) -> Option<&str> {
    let text = text.trim();
    let marked = [("`", "`"), ("**", "**"), ("[", "]")]
        .into_iter()
        .find_map(|(open, close)| Some(text.strip_prefix(open)?.split_once(close)?.0));
    let name = id_in_label(marked.unwrap_or(text).trim_matches(['`', '*']));
    let is_name = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | ':'));
    (is_name && !marked.unwrap_or(text).contains(' ')).then_some(name)
}

/// The name in `use gift`, ``the `pdf` skill`` or `flight (see notes)`. Any other word makes it a sentence.
pub(super) fn name_in_instruction(text: &str) -> Option<&str> {
    let text = text.split(" (").next().unwrap_or_default().trim_end_matches('.');
    let is_filler = |word: &&str| {
        ["use", "read", "load", "run", "invoke", "call", "the", "skill"]
            .iter()
            .any(|filler| filler.eq_ignore_ascii_case(word))
    };
    let mut words = text.split_whitespace().filter(|word| !is_filler(word));
    words.next().filter(|_| words.next().is_none()).and_then(bare_name)
}

/// Cuts `(dispatcher for: a, b)` and whatever follows it off `text`.
pub(super) fn split_dispatcher(text: &str) -> (&str, Vec<String>) {
    let Some((before, rest)) = text.split_once("(dispatcher for:") else { return (text, Vec::new()) };
    let list = rest.split(')').next().unwrap_or_default();
    (before.trim_end(), list.split(',').filter_map(bare_name).map(str::to_owned).collect())
}
