//! The made-up names that stand for real ones in a case.

use std::borrow::Cow;

use super::offset_in;

/// The placeholders that do not end in `-example`.
pub(crate) const FIXED_PLACEHOLDERS: [&str; 4] = ["widget-co", "fund-a", "a-founder", "a-company"];

/// The made-up names and addresses in `text`, in order.
pub(crate) fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    let searched = if text.contains(['-', '@']) { text } else { "" };
    let tokens = searched.split(|c: char| !(c.is_ascii_alphanumeric() || matches!(c, '-' | '@' | '.' | '_')));
    tokens.filter_map(|token| {
        let token = token.trim_matches(['.', '-', '@', '_']);
        if !token.contains(['-', '@']) {
            return None;
        }
        let lower = token.to_ascii_lowercase();
        if FIXED_PLACEHOLDERS.contains(&lower.as_str()) || lower.ends_with("@example.com") {
            return Some(token);
        }
        // In `alice-example.md` or `alice-example-notes`, the tail is the user's own word.
        let mut ends = lower.rmatch_indices("-example").map(|(start, suffix)| start + suffix.len());
        ends.find(|end| !lower[*end..].starts_with(char::is_alphanumeric)).map(|end| &token[..end])
    })
}

/// `text` with a meaningless word for each placeholder, so that "example" or "fund" attracts no skill.
pub(crate) fn without_placeholders(text: &str) -> Cow<'_, str> {
    let (mut replaced, mut copied) = (String::new(), 0);
    for placeholder in placeholders(text) {
        let start = offset_in(text, placeholder);
        replaced.push_str(&text[copied..start]);
        replaced.push_str("qqq");
        copied = start + placeholder.len();
    }
    if copied == 0 { text.into() } else { (replaced + &text[copied..]).into() }
}
