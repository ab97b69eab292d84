//! Stand-ins for real entities: which words are one, and the supply that a rewrite draws on.

use std::ops::Range;

use super::Kind;
use super::matching::is_one_of;

const SUFFIX: &str = "-example";
const PEOPLE: &str = "alice bob carol dave erin frank grace heidi ivan judy mallory niaj olivia peggy rupert sybil trent victor walter";
const COMPANIES: &str = "acme globex initech hooli contoso fabrikam vandelay wonka tyrell cyberdyne";

/// Whether a whole word is a placeholder that needs no configuration.
pub(super) fn is_builtin(word: &str) -> bool {
    word.len() > SUFFIX.len() && has_suffix_at(word, word.len() - SUFFIX.len()) || is_fixed(word)
}

fn is_fixed(word: &str) -> bool {
    crate::text::FIXED_PLACEHOLDERS.iter().any(|fixed| fixed.eq_ignore_ascii_case(word))
}

/// Whether a rewrite would use this name, with the suffix, as a placeholder.
pub(super) fn is_stock_name(name: &str) -> bool {
    is_one_of(name, PEOPLE) || is_one_of(name, COMPANIES)
}

pub(super) fn has_suffix_at(text: &str, at: usize) -> bool {
    let end = at + SUFFIX.len();
    text.get(at..end).is_some_and(|suffix| suffix.eq_ignore_ascii_case(SUFFIX))
        && !text[end..].starts_with(|c: char| c.is_ascii_alphanumeric())
}

/// Where the built-in placeholders stand, in order.
pub(super) fn spans(text: &str) -> Vec<Range<usize>> {
    if !text.contains('-') {
        return Vec::new();
    }
    let is_inside = |c: char| c == '-' || c.is_alphanumeric() && !super::words::is_unspaced(c);
    let compounds = text.split(|c| !is_inside(c)).filter(|word| word.contains('-'));
    let span = |compound: &str| {
        let start = crate::text::offset_in(text, compound);
        // "acme-example-owned" starts with a placeholder.
        let suffix = compound.rmatch_indices('-').find(|(at, _)| *at > 0 && has_suffix_at(compound, *at));
        let length = suffix.map(|(at, _)| at + SUFFIX.len());
        Some(start..start + length.or(is_fixed(compound).then_some(compound.len()))?)
    };
    compounds.filter_map(span).collect()
}

/// The kind whose supply of stems `kind` draws on. Accounts draw on that of people, so that
/// alice-example and alice@example.com are never two strangers.
pub(super) fn supply(kind: Kind) -> Kind {
    match kind {
        Kind::Email | Kind::Handle | Kind::Path | Kind::Denylist => Kind::Person,
        _ => kind,
    }
}

/// The part of a placeholder that tells it from the others, numbered from 0.
pub(super) fn stem(kind: Kind, index: usize) -> String {
    let from = |names: &str| {
        let count = names.split(' ').count();
        let name = names.split(' ').nth(index % count).unwrap_or(names);
        if index < count { name.to_owned() } else { format!("{name}-{}", index / count + 1) }
    };
    match supply(kind) {
        Kind::Person => from(PEOPLE),
        Kind::Company => from(COMPANIES),
        Kind::Phone if index < 100 => format!("555-01{index:02}"),
        Kind::Url => from("link"),
        other => from(&other.to_string()),
    }
}

/// The placeholder with this stem. That of a path or a handle is only the account's name.
pub(super) fn around(kind: Kind, stem: &str) -> String {
    match kind {
        Kind::Email => format!("{stem}@example.com"),
        Kind::Url => format!("https://{stem}{SUFFIX}"),
        Kind::Phone if stem.starts_with("555") => stem.to_owned(),
        _ => format!("{stem}{SUFFIX}"),
    }
}

/// The stems of the placeholders that a text holds.
pub(super) fn stems_in(text: &str) -> Vec<String> {
    let text = text.to_ascii_lowercase();
    let mut stems = Vec::new();
    for (end, _) in text.match_indices(SUFFIX).chain(text.match_indices("@example.")) {
        // A stem is a word, or a word and a number. The "n" of an escaped line end may be stuck to it.
        let word_start = |end: usize| text[..end].trim_end_matches(|c: char| c.is_ascii_alphanumeric()).len();
        let mut start = word_start(end);
        if text[start..].starts_with(|c: char| c.is_ascii_digit()) && text[..start].ends_with('-') {
            start = word_start(start - 1);
        }
        let is_escape = start < end && text[..start].ends_with('\\') && !is_stock_name(&text[start..end]);
        stems.push(text[start + usize::from(is_escape)..end].to_owned());
    }
    stems.extend(text.match_indices("555-01").filter_map(|(at, _)| text.get(at..at + 8)).map(str::to_owned));
    stems
}

/// Domains kept for documentation and tests (RFC 2606), and ones built on a placeholder.
pub(super) fn is_reserved_host(host: &str) -> bool {
    let mut labels = host.rsplit('.');
    let (top, second) = (labels.next().unwrap_or(""), labels.next().unwrap_or(""));
    is_one_of(top, "example test invalid localhost")
        || second.eq_ignore_ascii_case("example") && is_one_of(top, "com org net edu")
        || host.split('.').any(is_builtin)
}
