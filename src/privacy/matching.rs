//! Small matchers that the detectors share.

use regex::bytes::{Regex, RegexBuilder};

use super::words::is_unspaced;

/// Compiles a pattern of this crate, over ASCII: Unicode classes take milliseconds to build.
pub(super) fn ascii_regex(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("built-in patterns are valid")
}

pub(super) fn is_one_of(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Where the run of `allowed` characters that ends `text` starts.
pub(super) fn run_start(text: &str, allowed: impl Fn(char) -> bool) -> usize {
    text.trim_end_matches(allowed).len()
}

pub(super) fn run_length(text: &str, allowed: impl Fn(char) -> bool) -> usize {
    text.find(|c| !allowed(c)).unwrap_or(text.len())
}

pub(super) fn is_spaced_letter(c: char) -> bool {
    c.is_alphanumeric() && !is_unspaced(c) || matches!(c, '\u{300}'..='\u{36f}')
}
