//! The one normaliser that every router shares.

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
}
