//! Rows written as bullets: `- **skill**: a | b`, and ``- a, b → `skill` ``.

use super::markdown::Joined;
use super::{IsSkill, Row, Wording, cell};

const ARROWS: [&str; 3] = ["→", "->", "=>"];

pub(super) fn row(bullet: &Joined, is_skill: IsSkill<'_>) -> Option<Row> {
    let (text, dispatches) = cell::split_dispatcher(&bullet.text);
    let (text, pointer) = split_pointer(text, is_skill);
    let label = split_dashed_label(text, is_skill)
        .or_else(|| split_prefixed_label(text, is_skill))
        .or_else(|| split_label(text));
    let named =
        label.filter(|(label, _)| is_row_name(label) || (label.contains(['_', ':']) && is_skill(label)));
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
        Wording::Listed(cell::phrases(bullet, cell::split_at_bars(phrases)))
    } else {
        cell::wording(bullet, phrases)?
    };
    let is_unmarked =
        pointer.is_none() && !text.starts_with("**") && matches!(wording, Wording::Unquoted { .. });
    let certain = is_piped || !dispatches.is_empty() || pointer.is_some_and(|pointer| pointer.is_path);
    let row = Row::new(bullet.line(), target, wording, certain);
    Some(Row { dispatches, is_aside: is_unmarked && !certain, ..row })
}

/// `[a-z][a-z0-9-]+`, so that `- **Note**: ...` is prose.
pub(crate) fn is_row_name(label: &str) -> bool {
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

/// `**plugin:skill**: rest`, where the first colon is part of the name.
fn split_prefixed_label<'a>(text: &'a str, is_skill: IsSkill<'_>) -> Option<(&'a str, &'a str)> {
    let (word, rest) = text.split_once(' ')?;
    let label = word.trim_end_matches('*').strip_suffix(':')?.trim_matches(['*', '`']);
    (label.contains(':') && is_skill(label)).then(|| (label, rest.trim()))
}

/// `**skill** — a | b`. Without pipes or quotes, what follows the dash describes the skill.
fn split_dashed_label<'a>(text: &'a str, is_skill: IsSkill<'_>) -> Option<(&'a str, &'a str)> {
    let (label, rest) = text.split_once(' ')?;
    let rest = rest.trim_start().strip_prefix(['—', '–', '-'])?.strip_prefix(' ')?.trim();
    let label = label.trim_matches(['*', '`']);
    (is_skill(label) && (rest.contains('|') || rest.starts_with(['"', '“']))).then_some((label, rest))
}

struct Pointer<'a> {
    skill: &'a str,
    is_path: bool,
}

/// Text before an arrow that describes a situation, where a row would list phrases.
fn is_advice(text: &str) -> bool {
    let is_phrase = text.starts_with(|c: char| c.is_alphanumeric() || "\"“「*".contains(c));
    let is_sentence = !is_phrase || text.starts_with(char::is_uppercase) && text.split(' ').count() > 3;
    is_sentence || text.contains('`') || ARROWS.iter().any(|arrow| text.contains(arrow))
}

/// Cuts off a trailing arrow with a path, a backticked name or a skill of the library after it.
fn split_pointer<'a>(text: &'a str, is_skill: IsSkill<'_>) -> (&'a str, Option<Pointer<'a>>) {
    let splits = ARROWS.into_iter().filter_map(|arrow| text.rsplit_once(arrow));
    let Some((before, after)) = splits.min_by_key(|(_, after)| after.len()) else { return (text, None) };
    let (before, after) = (before.trim_end(), after.trim());
    if let Some(skill) = cell::skill_in_path(after) {
        return (before, Some(Pointer { skill, is_path: true }));
    }
    // In `- convert: docx -> pdf` the arrow is part of a phrase.
    let is_in_a_phrase =
        !after.contains('`') && split_label(before).is_some_and(|(label, _)| is_row_name(label));
    let is_pointer = !is_in_a_phrase && !is_advice(before);
    if let Some(skill) = cell::name_in_instruction(after).filter(|name| is_pointer && is_skill(name)) {
        return (before, Some(Pointer { skill, is_path: false }));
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
