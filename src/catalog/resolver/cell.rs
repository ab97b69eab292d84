//! What the row forms have in common: quoted phrases, skill paths and dispatcher lists.

use super::markdown::Joined;
use super::{Phrase, Wording};
use crate::catalog::name_in_label;

/// The phrases of `cell`, a slice of `row`: those in quotes, or else the cell itself.
pub(super) fn wording(row: &Joined, cell: &str) -> Option<Wording> {
    let quoted = phrases(row, quoted(cell));
    if !quoted.is_empty() {
        return Some(Wording::Quoted(quoted));
    }
    let whole = phrases(row, [cell]).pop()?;
    let pieces = cell
        .split([',', '，', '、'])
        .flat_map(|piece| piece.split(" / "))
        .flat_map(|piece| piece.split("\\|"));
    Some(Wording::Unquoted { whole, pieces: phrases(row, pieces) })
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

fn quoted(cell: &str) -> Vec<&str> {
    let (mut found, mut rest) = (Vec::new(), cell);
    while let Some((offset, open)) = rest.char_indices().find(|(_, c)| matches!(c, '"' | '“' | '„' | '「'))
    {
        let closers: &[char] = if open == '「' { &['」'] } else { &['"', '”', '“'] };
        let Some((phrase, after)) = rest[offset + open.len_utf8()..].split_once(closers) else { break };
        found.push(phrase);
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
    in_code.or_else(bare).map(name_in_label)
}

/// The name that `text` consists of, in backticks, bold or a link. A remark may follow marked-up names.
pub(super) fn bare_name(text: &str) -> Option<&str> {
    let text = text.trim();
    let marked = [("`", "`"), ("**", "**"), ("[", "]")]
        .into_iter()
        .find_map(|(open, close)| Some(text.strip_prefix(open)?.split_once(close)?.0));
    let name = name_in_label(marked.unwrap_or(text).trim_matches(['`', '*']));
    let is_name = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'));
    (is_name && !marked.unwrap_or(text).contains(' ')).then_some(name)
}

/// Cuts `(dispatcher for: a, b)` and whatever follows it off `text`.
pub(super) fn split_dispatcher(text: &str) -> (&str, Vec<String>) {
    let Some((before, rest)) = text.split_once("(dispatcher for:") else { return (text, Vec::new()) };
    let list = rest.split(')').next().unwrap_or_default();
    (before.trim_end(), list.split(',').filter_map(bare_name).map(str::to_owned).collect())
}
