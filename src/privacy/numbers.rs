//! Finds numbers that identify someone: cards, bank accounts, social security and phone numbers.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::matching::{ascii_regex, is_one_of};

fn digits(text: &str) -> Vec<u8> {
    text.bytes().filter(u8::is_ascii_digit).map(|digit| digit - b'0').collect()
}

fn has_digits(text: &str, at_least: usize) -> bool {
    text.bytes().filter(u8::is_ascii_digit).count() >= at_least
}

/// Not a part of a longer identifier, a decimal or a price.
fn stands_alone(text: &str, range: &Range<usize>) -> bool {
    let continues = |near: Option<u8>, far: Option<u8>| match near {
        Some(b'.') => far.is_some_and(|byte| byte.is_ascii_digit()),
        Some(b'-' | b'_') => far.is_some_and(|byte| byte.is_ascii_alphanumeric()),
        Some(byte) => byte.is_ascii_alphanumeric() || byte == b'$',
        None => false,
    };
    let mut before = text[..range.start].bytes().rev();
    let mut after = text[range.end..].bytes();
    !continues(before.next(), before.next()) && !continues(after.next(), after.next())
}

/// Whether one of the last four words before `at` is in the list.
fn is_introduced_by(text: &str, at: usize, list: &str) -> bool {
    let near = &text[text.floor_char_boundary(at.saturating_sub(48))..at];
    let words = near.rsplit(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    words.take(4).any(|word| is_one_of(word, list))
}

/// The ends of the groups of a number that starts at `start`, with its length in symbols so far.
fn group_ends(text: &str, start: usize, is_symbol: fn(&u8) -> bool, most: usize) -> Vec<(usize, usize)> {
    let bytes = text.as_bytes();
    let (mut at, mut symbols, mut ends) = (start, 0, Vec::new());
    loop {
        let length = bytes[at..].iter().take(most + 1).take_while(|byte| is_symbol(byte)).count();
        symbols += length;
        if length == 0 || symbols > most {
            return ends;
        }
        at += length;
        ends.push((at, symbols));
        match [" - ", "  ", " ", "-", "."].iter().find(|gap| text[at..].starts_with(**gap)) {
            Some(gap) => at += gap.len(),
            None => return ends,
        }
    }
}

/// Whether a word of the list ends at `at`, or one hyphen or underscore before it.
fn is_glued_to(text: &str, at: usize, labels: &[&str]) -> bool {
    let before = &text.as_bytes()[..at];
    let before = before.strip_suffix(b"-").or(before.strip_suffix(b"_")).unwrap_or(before);
    labels.iter().any(|label| {
        let (rest, end) = before.split_at(before.len().saturating_sub(label.len()));
        end.eq_ignore_ascii_case(label.as_bytes()) && !rest.last().is_some_and(u8::is_ascii_alphanumeric)
    })
}

/// Tries `end_of` at the start of every word and after any of `labels`, and goes on after each number that it accepts.
fn scan(text: &str, labels: &[&str], end_of: impl Fn(usize) -> Option<usize>) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut found: Vec<Range<usize>> = Vec::new();
    for start in 0..bytes.len() {
        let starts_word = bytes[start].is_ascii_alphanumeric()
            && (start == 0 || !bytes[start - 1].is_ascii_alphanumeric() || is_glued_to(text, start, labels));
        if starts_word && found.last().is_none_or(|last| last.end <= start) {
            found.extend(end_of(start).map(|end| start..end));
        }
    }
    found
}

pub(super) fn cards(text: &str) -> Vec<Range<usize>> {
    const LABELS: [&str; 7] = ["card", "cc", "visa", "mastercard", "mc", "amex", "pan"];
    scan(text, &LABELS, |start| {
        let ends = group_ends(text, start, u8::is_ascii_digit, 19);
        // Shorter first groups are dates and lists, and millisecond timestamps start with a 1.
        let is_issued = ends.first()?.1 >= 4 && !text[start..].starts_with(['0', '1']);
        let is_card = |(end, length): &(usize, usize)| {
            let goes_on =
                text[*end..].trim_start_matches([' ', '-']).starts_with(|c: char| c.is_ascii_digit());
            // A date may follow four groups of four. With a first digit that few cards have, it is a parcel's number.
            let is_usual = text[start..].starts_with(['2', '3', '4', '5', '6']);
            let is_grouped =
                ends.iter().map(|(_, length)| *length).take(4).eq([4, 8, 12, 16]) && *length == 16;
            let from = if is_glued_to(text, start, &LABELS) { start } else { 0 };
            let until = if is_grouped && goes_on { *end } else { text.len() };
            *length >= 13
                && passes_luhn(&digits(&text[start..*end]))
                && (is_usual || !goes_on)
                && stands_alone(&text[from..until], &(start - from..end - from))
        };
        // Sixteen digits first: a security code may follow.
        let usual = ends.iter().filter(|(_, length)| *length == 16);
        usual.chain(ends.iter().rev()).copied().find(is_card).filter(|_| is_issued).map(|(end, _)| end)
    })
}

fn passes_luhn(digits: &[u8]) -> bool {
    const DOUBLED: [u8; 10] = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9];
    let weighted = digits
        .iter()
        .rev()
        .enumerate()
        .map(|(at, digit)| if at % 2 == 1 { DOUBLED[usize::from(*digit)] } else { *digit });
    weighted.map(u32::from).sum::<u32>() % 10 == 0
}

pub(super) fn ibans(text: &str) -> Vec<Range<usize>> {
    scan(text, &["iban"], |start| {
        let head = text.as_bytes().get(start..start + 4)?;
        if !head[..2].iter().all(u8::is_ascii_alphabetic) || !head[2..].iter().all(u8::is_ascii_digit) {
            return None;
        }
        let is_iban = |(end, length): &(usize, usize)| {
            let account = &text[start..*end];
            let is_grouped_in_fours =
                account.rsplit([' ', '-', '.']).skip(1).all(|group| matches!(group.len(), 0 | 4));
            // One string in 97 passes the check, so a commit hash must not get that far.
            let is_hash = *length == 32 && account.bytes().all(|byte| byte.is_ascii_hexdigit());
            *length >= 15
                && !is_hash
                && has_digits(account, if is_grouped_in_fours { 6 } else { 12 })
                && passes_mod_97(account)
        };
        group_ends(text, start, u8::is_ascii_alphanumeric, 34)
            .into_iter()
            .rev()
            .find(is_iban)
            .map(|(end, _)| end)
    })
}

fn passes_mod_97(account: &str) -> bool {
    let (head, tail) = account.split_at(4);
    let values = tail.chars().chain(head.chars()).filter_map(|c| c.to_digit(36));
    values.fold(0, |rest, value| (rest * if value < 10 { 10 } else { 100 } + value) % 97) == 1
}

pub(super) fn social_security_numbers(text: &str) -> Vec<Range<usize>> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r"\b\d{3}(?:-\d\d-| \d\d |\d\d)\d{4}\b"));
    let is_real = |range: &Range<usize>| {
        let number = digits(&text[range.clone()]);
        let is_issued = [&number[..3], &number[3..5], &number[5..]]
            .iter()
            .all(|group| group.iter().any(|digit| *digit > 0));
        let is_marked =
            text[range.clone()].contains('-') || is_introduced_by(text, range.start, "ssn social itin");
        is_issued && is_marked && stands_alone(text, range)
    };
    NUMBER.find_iter(text.as_bytes()).map(|number| number.range()).filter(is_real).collect()
}

pub(super) fn phones(text: &str) -> Vec<Range<usize>> {
    const CUES: &str = "call phone tel telephone mobile cell dial text sms whatsapp fax ring reach contact";
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        ascii_regex(concat!(
            r"(?P<international>\+ ?[1-9]\d*(?:[ .-]?\(\d{1,4}\)[ .-]?\d+)?(?:[ .-]\d+)*)",
            r"|(?P<american>(?:\b1[ .-]?)?(?:\(\d{3}\)[ .-]?|\b\d{3}[ .-])\d{3}[ .-]\d{4}\b)",
            r"|(?P<national>(?:\(0\d{1,4}\) ?|\b0\d{1,4}[ .-])\d{2,8}(?:[ .-]\d{2,6}){0,3}\b)",
            r"|\b\d{3,}(?:[ -]\d{3,}){0,2}\b",
        ))
    });
    let phone = |candidate: regex::bytes::Captures| {
        let mut range = candidate.get(0)?.range();
        if candidate.name("international").is_some() {
            // A time or a count may follow the number.
            let most = if text[range.clone()].starts_with("+1") { 11 } else { 14 };
            let is_cut_short =
                |range: &Range<usize>| text[range.end..].starts_with(|c: char| c.is_ascii_alphabetic());
            range.end = text.floor_char_boundary(range.end.min(range.start + 40));
            while has_digits(&text[range.clone()], most + 1) || is_cut_short(&range) {
                let Some(space) = text[range.clone()].rfind(' ') else { break };
                range.end = range.start + space;
            }
        }
        let written = &text[range.clone()];
        let number = digits(written);
        let is_phone = if candidate.name("international").is_some() {
            (8..=15).contains(&number.len())
        } else if candidate.name("american").is_some() {
            true
        } else if candidate.name("national").is_some() {
            (9..=13).contains(&number.len()) && !is_date(written) && !number.starts_with(&[0, 0, 0])
        } else {
            let is_local = written.len() == 8 && written.as_bytes()[3] == b'-';
            let is_id =
                is_introduced_by(text, range.start, "id order parcel tracking ticket invoice sku run job");
            let is_british = written.len() == 11 && matches!(number[..], [0, 1..=9, ..]);
            // Bare, these are as likely the ids of CI runs.
            let is_chinese = matches!(number[..], [1, 3..=9, ..])
                && number.len() == 11
                && (written.split([' ', '-']).map(str::len).eq([3, 4, 4])
                    || has_chinese_nearby(text, &range));
            let is_mobile = (is_british || is_chinese) && !is_id;
            let is_introduced = is_introduced_by(text, range.start, CUES)
                || number.len() == 10
                    && is_introduced_by(text, range.start, "number")
                    && !is_introduced_by(text, range.start, "order tracking ticket invoice");
            is_mobile || is_introduced && (is_local || (7..=12).contains(&number.len()) && !is_date(written))
        };
        (is_phone && stands_alone(text, &range) && !is_fictional(&number) && !written.contains("555-01"))
            .then_some(range)
    };
    NUMBER.captures_iter(text.as_bytes()).filter_map(phone).collect()
}

fn has_chinese_nearby(text: &str, range: &Range<usize>) -> bool {
    let (before, after) = (text[..range.start].chars().rev().take(12), text[range.end..].chars().take(12));
    before.chain(after).any(|c| matches!(c, '\u{4e00}'..='\u{9fff}'))
}

/// "01-02-2024 10", "2023-2024".
fn is_date(written: &str) -> bool {
    let is_year = |group: &str| group.len() == 4 && (group.starts_with("19") || group.starts_with("20"));
    let groups: Vec<&str> = written.split([' ', '-', '.']).collect();
    match groups.as_slice() {
        [day, month, year, ..] => day.len() == 2 && month.len() == 2 && is_year(year),
        [from, to] => is_year(from) && is_year(to),
        _ => false,
    }
}

/// 555-0100 to 555-0199 are kept for fiction.
fn is_fictional(number: &[u8]) -> bool {
    matches!(number, [.., 5, 5, 5, 0, 1, _, _])
}
