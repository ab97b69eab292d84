//! Tells values that a machine drew at random from words, identifiers and hashes, by their spelling alone.

use super::matching::run_start;

/// The letters that commonly follow each of a to z: the 260 commonest pairs in the lexicon's words.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwy",
    "abeilorsu",
    "acehiklortuy",
    "adeilorsu",
    "abcdefgilmnoprstuvwxy",
    "aefilortu",
    "aeghilnorsu",
    "aeiortuy",
    "abcdefglmnoprstvz",
    "",
    "aeis",
    "adeilostuy",
    "abeimopu",
    "acdefgiknostuv",
    "abcdfgiklmnoprstuvwx",
    "aehiloprstuy",
    "u",
    "abcdegiklmnoprstuvy",
    "acehiklmnopstuwy",
    "acehiloprstuy",
    "abcdegilmnprst",
    "aeio",
    "aehino",
    "t",
    "ps",
    "ae",
];

/// Whether words and identifiers seldom go on from the first character to the second.
fn is_odd_pair(text: &[u8]) -> bool {
    let (first, second) = (text[0], text[1]);
    if first.is_ascii_digit() || second.is_ascii_digit() {
        return first.is_ascii_digit() != second.is_ascii_digit();
    }
    if first.is_ascii_lowercase() && second.is_ascii_uppercase() {
        // A hump of camelCase starts a word.
        return !text.get(2..4).is_some_and(|next| next.iter().all(u8::is_ascii_lowercase));
    }
    let followers = FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')];
    first != second && !followers.as_bytes().contains(&second.to_ascii_lowercase())
}

/// The runs of ASCII letters and digits, without the escapes of a link.
pub(super) fn runs(value: &str) -> impl Iterator<Item = &str> {
    let unescaped = value.split('%').enumerate().map(|(at, part)| part.get(at.min(1) * 2..).unwrap_or(""));
    unescaped.flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric())).filter(|run| !run.is_empty())
}

/// Whether at least `fewest` pairs of neighbouring characters are odd, and one in three.
/// Of random characters about seven pairs in ten are, and of an identifier's one.
pub(super) fn is_noise(value: &str, fewest: usize) -> bool {
    let pairs = runs(value).flat_map(|run| (1..run.len()).map(|at| &run.as_bytes()[at - 1..]));
    let (odd, all) = pairs.fold((0, 0), |(odd, all), pair| (odd + usize::from(is_odd_pair(pair)), all + 1));
    odd >= fewest && 3 * odd >= all
}

pub(super) fn is_hex(run: &str) -> bool {
    run.trim_start_matches("0x").bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// How many digits the longest hash or UUID in the value has.
pub(super) fn hash_length(value: &str) -> usize {
    // A mark may be stuck on: "0x", "SK".
    let runs: Vec<_> = runs(value).map(|run| &run[run_start(run, |c| c.is_ascii_hexdigit())..]).collect();
    let has_uuid = runs.windows(5).any(|five| five.iter().map(|run| run.len()).eq([8, 4, 4, 4, 12]));
    let hashes = runs.iter().filter(|run| is_noise(run, 3) || run.len() >= 16 && has_digit_and_letter(run));
    hashes.map(|run| run.len()).chain(has_uuid.then_some(UUID)).max().unwrap_or(0)
}

/// Four or more groups of one length, as in a licence key.
pub(super) fn is_grouped(value: &str) -> bool {
    let length = value.find('-').unwrap_or(0);
    length >= 4
        && value.split('-').count() >= 4
        && value.split('-').all(|group| group.len() == length)
        && is_noise(value, 4)
}

pub(super) const COMMIT: usize = 40;
/// With its hyphens. No common hash has this length.
pub(super) const UUID: usize = 36;

pub(super) fn has_digit_and_letter(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit()) && value.contains(|c: char| c.is_ascii_alphabetic())
}
