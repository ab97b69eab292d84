//! Stand-ins for real entities: which words are one, and the supply that a rewrite draws on.

use std::ops::Range;

use super::Kind;
use super::patterns::is_one_of;

const SUFFIX: &str = "-example";
const FIXED: &str = "widget-co fund-a fund-b fund-c a-founder a-company";
const PEOPLE: &str = "alice bob carol dave erin frank grace heidi ivan judy mallory niaj olivia peggy rupert sybil trent victor walter";
const COMPANIES: &str = "acme globex initech hooli contoso fabrikam vandelay wonka tyrell cyberdyne";

/// Whether a whole word is a placeholder that needs no configuration.
pub(super) fn is_builtin(word: &str) -> bool {
    word.len() > SUFFIX.len() && has_suffix_at(word, word.len() - SUFFIX.len()) || is_one_of(word, FIXED)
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
        Some(start..start + length.or(is_one_of(compound, FIXED).then_some(compound.len()))?)
    };
    compounds.filter_map(span).collect()
}

/// The placeholder numbered `index`, from 0, for a kind of entity. No two are equal.
pub(super) fn nth(kind: Kind, index: usize) -> String {
    let from = |names: &str| {
        let count = names.split(' ').count();
        let name = names.split(' ').nth(index % count).unwrap_or(names);
        if index < count { name.to_owned() } else { format!("{name}-{}", index / count + 1) }
    };
    match kind {
        Kind::Person | Kind::Denylist => from(PEOPLE) + SUFFIX,
        Kind::Company => from(COMPANIES) + SUFFIX,
        Kind::Email => from(PEOPLE) + "@example.com",
        Kind::Handle => format!("@{}{SUFFIX}", from(PEOPLE)),
        Kind::Path => format!("/home/{}{SUFFIX}", from(PEOPLE)),
        Kind::Url => format!("https://example.com/{}", index + 1),
        Kind::Phone if index < 100 => format!("555-01{index:02}"),
        Kind::Phone | Kind::Card | Kind::Iban | Kind::Ssn | Kind::Secret => from(&kind.to_string()) + SUFFIX,
    }
}
