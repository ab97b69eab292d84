//! Numbers, lists and text as a message shows them.

use std::borrow::Cow;

/// "1 case", "2,000 cases".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", thousands(number), if number == 1 { "" } else { "s" })
}

/// `text` cut to `limit` characters, between words: half a name could no longer be told for one, and masked.
pub(crate) fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    let Cow::Owned(short) = cut(text, limit) else { return text.into() };
    let is_in_word = |c: char| c.is_alphanumeric() && !super::is_unspaced(c);
    let kept = &text[..short.len() - "...".len()];
    match kept.trim_end_matches(is_in_word).trim_end() {
        words if !words.is_empty() && text[kept.len()..].starts_with(is_in_word) => {
            format!("{words}...").into()
        }
        _ => short.into(),
    }
}

/// `text` cut to `limit` characters, but not within a long code: half a secret could no longer be told for one.
pub(crate) fn cut(text: &str, limit: usize) -> Cow<'_, str> {
    if text.chars().nth(limit).is_none() {
        return text.into();
    }
    let cut = text.char_indices().nth(limit.saturating_sub(3)).map_or(0, |(at, _)| at);
    let is_in_code = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let start = text[..cut].trim_end_matches(is_in_code).len();
    let word = text[start..].split(|c| !is_in_code(c)).next().unwrap_or_default();
    let is_code = word.len() >= 16 && word.contains(|c: char| c.is_ascii_digit());
    format!("{}...", text[..if is_code { start } else { cut }].trim_end()).into()
}

/// "a, b, c and 2 more", given the first of `total` items.
pub(crate) fn listed(items: impl Iterator<Item = String>, total: usize) -> String {
    let mut named: Vec<_> = items.take(3).collect();
    if total > named.len() {
        named.push(format!("{} more", thousands(total - named.len())));
    }
    let last = named.pop().unwrap_or_default();
    if named.is_empty() { last } else { format!("{} and {last}", named.join(", ")) }
}

pub(crate) fn thousands(number: usize) -> String {
    let digits = number.to_string();
    let mut grouped = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// A ratio as a percentage, or `-` when undefined. Only exactly 0 and 1 show as 0% and 100%.
pub(crate) fn percent(ratio: Option<f64>) -> String {
    match ratio {
        None => "-".to_owned(),
        Some(ratio) if ratio > 0.0 && ratio < 1.0 => format!("{:.1}%", (ratio * 100.0).clamp(0.1, 99.9)),
        Some(ratio) => format!("{:.0}%", ratio * 100.0),
    }
}

pub(crate) fn escape_xml(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&apos;")
}

/// How much of a budget is taken, rounded up so that what is over it never shows as 100%.
pub(crate) fn percent_used(needed: usize, limit: usize) -> String {
    format!("{}%", thousands((100 * needed).div_ceil(limit.max(1))))
}

/// Two scores, with enough digits to tell them apart.
pub(crate) fn scores(high: f32, low: f32) -> (String, String) {
    let show = |digits: usize| (format!("{high:.digits$}"), format!("{low:.digits$}"));
    (3..8).map(show).find(|(high, low)| high != low).unwrap_or_else(|| show(3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_shortened_between_words() {
        for (text, short) in [
            ("ask Zorblat", "ask Zorblat"),
            ("write to Zorblat today", "write to..."),
            ("ask Zorblat about it", "ask Zorblat..."),
            ("Donaudampfschifffahrt", "Donaudampfs..."),
            ("请帮我给妈妈选一个合适的生日礼物", "请帮我给妈妈选一个合适..."),
        ] {
            assert_eq!(shorten(text, 14), short);
        }
    }

    #[test]
    fn a_percentage_never_rounds_to_perfect() {
        assert_eq!(percent(Some(0.99999)), "99.9%");
        assert_eq!(percent(Some(1.0)), "100%");
        assert_eq!(percent(None), "-");
    }
}
