//! The one normaliser that every router shares, and small text helpers.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Folds case, width and accents, and leaves words with one space between them.
///
/// Letters of every script survive. A change between a spaced and an unspaced script is a word
/// break, so `UI页面` is `ui 页面`. `c++` and `c#` stay apart from `c`.
pub(crate) fn normalize(text: &str) -> String {
    if text.is_ascii() && !text.contains('+') && !text.contains('#') {
        return plain_words(text);
    }
    let mut folded = String::with_capacity(text.len());
    let mut accents_are_optional = true;
    for c in text.nfkd().flat_map(char::to_lowercase).filter(|c| !is_invisible(*c)) {
        if is_combining_mark(c) {
            // In kana, Thai and Indic scripts a mark makes another letter, so it stays.
            if !accents_are_optional {
                folded.push(c);
            }
            continue;
        }
        accents_are_optional = c < '\u{0780}' || !c.is_alphanumeric();
        match c {
            'ß' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' => folded.push('d'),
            'ı' => folded.push('i'),
            'ς' => folded.push('σ'),
            _ => folded.push(c),
        }
    }
    join_words(folded.nfc(), folded.len())
}

/// The same for plain English, without a branch on each byte.
fn plain_words(text: &str) -> String {
    let (mut words, mut length, mut after_space) = (vec![0; text.len()], 0, true);
    for byte in text.bytes() {
        let is_space = !byte.is_ascii_alphanumeric();
        words[length] = if is_space { b' ' } else { byte.to_ascii_lowercase() };
        length += usize::from(!(is_space & after_space));
        after_space = is_space;
    }
    words.truncate(length.saturating_sub(usize::from(after_space)));
    String::from_utf8(words).unwrap_or_default()
}

fn join_words(chars: impl Iterator<Item = char>, capacity: usize) -> String {
    let mut words = String::with_capacity(capacity);
    // The last character of the word being written, and the `+` or `#` signs after it.
    let mut last: Option<char> = None;
    let mut signs = String::new();
    for c in chars.chain([' ']) {
        if !c.is_ascii() && is_combining_mark(c) {
            words.extend(last.map(|_| c));
            continue;
        }
        if matches!(c, '+' | '#') && last.is_some_and(|last| last.is_ascii_alphabetic()) {
            signs.push(c);
            continue;
        }
        let in_word = c.is_alphanumeric();
        if !signs.is_empty() {
            if signs == "++" || (signs == "#" && (!in_word || is_unspaced(c))) {
                words.push_str(&signs);
            }
            signs.clear();
            last = None;
        }
        if !in_word {
            last = None;
            continue;
        }
        if !words.is_empty() && last.is_none_or(|last| is_unspaced(last) != is_unspaced(c)) {
            words.push(' ');
        }
        words.push(c);
        last = Some(c);
    }
    words
}

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200c}'..='\u{200f}' | '\u{2060}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}')
}

/// Whether words in this character's script run together, or take endings without a space:
/// Chinese, Japanese, Korean, Thai, Lao, Burmese and Khmer.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{0e00}'..='\u{0eff}' | '\u{1000}'..='\u{109f}' | '\u{1100}'..='\u{11ff}'
        | '\u{1780}'..='\u{17ff}' | '\u{3005}'..='\u{3007}' | '\u{3040}'..='\u{31ff}'
        | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7ff}' | '\u{f900}'..='\u{faff}'
        | '\u{20000}'..='\u{323af}')
}

/// Normalised text in the form where a phrase matches by plain substring search.
///
/// Each spaced word gets a space on both sides, which makes a match whole-word. Unspaced words
/// get none, so they match inside a sentence, however it is spaced.
pub(crate) fn phrase_key(normalized: &str) -> String {
    if normalized.is_ascii() && !normalized.is_empty() {
        return [" ", normalized, " "].concat();
    }
    let mut key = String::with_capacity(normalized.len() + 2);
    for word in normalized.split_ascii_whitespace() {
        if word.starts_with(is_unspaced) {
            key.push_str(word);
            continue;
        }
        if !key.ends_with(' ') {
            key.push(' ');
        }
        key.push_str(word);
        key.push(' ');
    }
    key
}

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

/// How many slips make `key`, in lower case, of `known`; `None` when it is another word.
///
/// Short keys are too like other words (`index`, `content`) to allow two slips.
pub(crate) fn slips(key: &str, known: &str) -> Option<usize> {
    (key.len() < 40).then(|| strsim::osa_distance(key, known)).filter(|slips| *slips <= known.len() / 5)
}

/// The candidate that `word` is most likely a slip for.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > 200 {
        return None;
    }
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&word, &candidate.to_lowercase()), candidate))
        .filter(|(similarity, _)| *similarity >= 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)))
        .map(|(_, candidate)| candidate)
}

/// "Did you mean `x`? ", or nothing: the opening of a remedy.
pub(crate) fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, candidates).map(|found| format!("Did you mean `{found}`? ")).unwrap_or_default()
}

/// The remedy for a line that a parser rejected, when it shows the marks of copy and paste.
pub(crate) fn pasting_remedy(line: &str) -> Option<&'static str> {
    let outside_quotes: String = line.split('"').step_by(2).collect();
    if line.trim_start().starts_with("```") {
        Some("Remove the Markdown code fence around the content.")
    } else if outside_quotes.contains(['“', '”']) {
        Some("Use straight double quotes (\"), not curly ones.")
    } else if outside_quotes.contains('\u{a0}') {
        Some("Replace the no-break space on this line with a plain one.")
    } else {
        None
    }
}

/// "1 case", "2,000 cases".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", thousands(number), if number == 1 { "" } else { "s" })
}

/// `text` cut to `limit` characters.
pub(crate) fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some(_) => {
            format!("{}...", text.chars().take(limit.saturating_sub(3)).collect::<String>().trim_end()).into()
        }
        None => text.into(),
    }
}

/// Whether `word` is one of the words of `list`, which spaces separate.
pub(crate) fn is_among(word: &str, list: &str) -> bool {
    // Nearly every word is ruled out by the search, which is far quicker than splitting.
    list.contains(word) && list.split(' ').any(|listed| listed == word)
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

/// Text with CRLF and lone CR line ends turned into LF.
pub(crate) fn unix_line_ends(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}

/// One line of a text, without its line end.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Line<'a> {
    pub number: u32,
    /// The byte offset of the line in the whole text.
    pub start: usize,
    pub text: &'a str,
}

/// Splits at LF, CRLF and lone CR.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let (mut start, mut number) = (0, 0);
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let length = rest.bytes().position(|byte| byte == b'\n' || byte == b'\r').unwrap_or(rest.len());
        number += 1;
        let line = Line { number, start, text: &rest[..length] };
        start += length + if rest[length..].starts_with("\r\n") { 2 } else { 1 };
        Some(line)
    })
}

/// Turns byte offsets into line numbers.
pub(crate) struct LineIndex(Vec<usize>);

impl LineIndex {
    pub(crate) fn new(text: &str) -> Self {
        Self(lines(text).map(|line| line.start).collect())
    }

    pub(crate) fn line(&self, offset: usize) -> u32 {
        self.0.partition_point(|start| *start <= offset).max(1) as u32
    }
}

/// Where `part`, a slice of `whole`, starts in it.
pub(crate) fn offset_in(whole: &str, part: &str) -> usize {
    (part.as_ptr() as usize).saturating_sub(whole.as_ptr() as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folds_case_width_and_accents_but_keeps_every_script() {
        for (text, expected) in [
            ("  What's the PLAN?! ", "what s the plan"),
            ("Café STRAßE Ｆｕｌｌ İstanbul", "cafe strasse full istanbul"),
            ("UI页面、선물 추천", "ui 页面 선물 추천"),
            ("がぎ हिन्दी", "がぎ हिन्दी"),
            ("C++, C# and a+b #tag pr#1", "c++ c# and a b tag pr 1"),
            ("Ёлка ΟΔΌΣ 🎁", "елка οδοσ"),
        ] {
            assert_eq!(normalize(text), expected);
        }
    }

    #[test]
    fn normalising_twice_changes_nothing() {
        let alphabet: Vec<char> = "aZc é\u{301}+#ß礼が한ก\u{e31}-_'\n\u{200d}1½İ™".chars().collect();
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let text: String = (0..rng.usize(..10)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect();
            let once = normalize(&text);
            assert_eq!(normalize(&once), once, "{text:?}");
            // A dash that is not ASCII keeps the text off the quick path.
            assert_eq!(normalize(&format!("{text}—")), once, "{text:?}");
        }
    }

    #[test]
    fn a_percentage_never_rounds_to_perfect() {
        assert_eq!(percent(Some(0.99999)), "99.9%");
        assert_eq!(percent(Some(1.0)), "100%");
        assert_eq!(percent(None), "-");
    }
}
