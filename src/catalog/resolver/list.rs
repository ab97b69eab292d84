//! Rows written as bullets: `- **skill**: a | b`, and ``- a, b → `skill` ``.

use super::markdown::Joined;
use super::{IsSkill, Row, Wording, cell};

pub(super) fn row(bullet: &Joined, is_skill: IsSkill<'_>) -> Option<Row> {
    let (text, dispatches) = cell::split_dispatcher(&bullet.text);
    let (text, pointer) = split_pointer(text);
    let label = split_label(text);
    let named = label.filter(|(label, _)| is_row_name(label) || (label.contains('_') && is_skill(label)));
    let (target, phrases) = match (named, &pointer) {
        (Some((name, phrases)), Some(pointer)) if !is_skill(name) && is_skill(pointer.skill) => {
            (pointer.skill, phrases)
        }
        (Some((name, phrases)), _) => (name, phrases),
        (None, Some(pointer)) => {
            let after_bold_label = label.filter(|_| text.starts_with("**")).map(|(_, phrases)| phrases);
            (pointer.skill, after_bold_label.unwrap_or(text))
        }
        (None, None) => return None,
    };
    let is_piped = phrases.replace("\\|", "").contains('|');
    let wording = if is_piped {
        let mut previous = ' ';
        let pieces = phrases.split(|c: char| std::mem::replace(&mut previous, c) != '\\' && c == '|');
        Wording::Listed(cell::phrases(bullet, pieces))
    } else {
        cell::wording(bullet, phrases)?
    };
    let certain = is_piped || !dispatches.is_empty() || pointer.is_some_and(|pointer| pointer.is_path);
    Some(Row { line: bullet.line(), target: target.to_owned(), wording, dispatches, certain })
}

/// `[a-z][a-z0-9-]+`, so that `- **Note**: ...` is prose.
fn is_row_name(label: &str) -> bool {
    label.len() > 1
        && label.starts_with(|c: char| c.is_ascii_lowercase())
        && label.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

/// `**label**: rest`, `**label:** rest` or `label: rest`.
fn split_label(text: &str) -> Option<(&str, &str)> {
    let (label, rest) = text.split_once([':', '：'])?;
    let rest =
        if label.starts_with("**") && !label.ends_with("**") { rest.strip_prefix("**")? } else { rest };
    (!rest.starts_with("//")).then(|| (label.trim_matches(['*', '`', ' ']), rest.trim()))
}

struct Pointer<'a> {
    skill: &'a str,
    is_path: bool,
}

/// Cuts off a trailing arrow with a path or a backticked name after it.
fn split_pointer(text: &str) -> (&str, Option<Pointer<'_>>) {
    let splits = ["→", "->", "=>"].into_iter().filter_map(|arrow| text.rsplit_once(arrow));
    let Some((before, after)) = splits.min_by_key(|(_, after)| after.len()) else { return (text, None) };
    let (before, after) = (before.trim_end(), after.trim());
    if let Some(skill) = cell::skill_in_path(after) {
        return (before, Some(Pointer { skill, is_path: true }));
    }
    // Anything but a remark in brackets after the name makes the line a sentence.
    let code = after.strip_prefix('`').and_then(|rest| rest.split_once('`'));
    let Some((code, _)) =
        code.filter(|(_, rest)| matches!(rest.trim(), "" | ".") || rest.trim().starts_with('('))
    else {
        return (text, None);
    };
    (
        before,
        cell::bare_name(code).filter(|name| *name == code).map(|skill| Pointer { skill, is_path: false }),
    )
}
