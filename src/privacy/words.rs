//! Splits text into words that know their spelling, their classes and what stands before them.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::lexicon::{self, Class};

/// Characters that take no room, so that a name reads the same with or without them.
pub(super) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

/// Scripts that put no space around a name, or glue particles to it.
pub(super) fn is_unspaced(c: char) -> bool {
    // Half-width katakana has not been folded yet when text is split.
    !c.is_ascii() && (crate::text::is_unspaced(c) || matches!(c, '\u{ff66}'..='\u{ff9f}'))
}

/// Appends `text` in lower case, without accents or apostrophes.
///
/// Hashed denylists are digests of this spelling, so a change here needs a new version of that
/// format. That is why the routers' normaliser, which is free to improve, is not used.
pub(super) fn fold_into(folded: &mut String, text: &str) {
    if text.is_ascii() {
        for byte in text.bytes().filter(|byte| *byte != b'\'') {
            folded.push(char::from(byte.to_ascii_lowercase()));
        }
        return;
    }
    let is_accent =
        |c: char| matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}');
    let kept = text.nfkd().filter(|c| !is_accent(*c) && !is_invisible(*c) && !matches!(c, '\'' | '’'));
    for c in kept.nfc().flat_map(char::to_lowercase) {
        match c {
            'ß' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'þ' => folded.push_str("th"),
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' | 'ð' => folded.push('d'),
            'ı' => folded.push('i'),
            'ς' => folded.push('σ'),
            _ => folded.push(c),
        }
    }
}

/// Runs of letters, runs of digits, and single characters of unspaced scripts.
pub(super) fn pieces(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let start = done + text[done..].find(char::is_alphanumeric)?;
        let first = text[start..].chars().next()?;
        let letters = text.as_bytes()[start..].iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let mut end = start + letters.max(first.len_utf8());
        done = end;
        if letters > 0 && text.as_bytes().get(end).is_none_or(u8::is_ascii) {
            return Some(start..end);
        }
        let continues = |c: char| {
            if !c.is_ascii() {
                // Marks, decomposed Hangul and half-width voicing belong to the character before.
                let is_tail = matches!(c, '\u{1160}'..='\u{11ff}' | '\u{ff9e}' | '\u{ff9f}');
                if is_tail || is_combining_mark(c) || is_invisible(c) {
                    return true;
                }
            }
            c.is_alphanumeric()
                && c.is_numeric() == first.is_numeric()
                && !is_unspaced(first)
                && !is_unspaced(c)
        };
        for c in text[done..].chars().take_while(|c| continues(*c)) {
            done += c.len_utf8();
            if !is_invisible(c) {
                end = done;
            }
        }
        Some(start..end)
    })
}

/// The folded pieces of `text`, joined by spaces: equal for any two spellings of one name.
pub(super) fn fold_phrase(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for piece in pieces(text) {
        if !folded.is_empty() {
            folded.push(' ');
        }
        fold_into(&mut folded, &text[piece]);
    }
    folded
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Case {
    Lower,
    /// "Ada", "O'Neil", "J".
    Title,
    /// "SQL".
    Upper,
    /// "McKay", "iPhone".
    Mixed,
    /// Has a digit, or a script without case.
    Other,
}

/// What separates a word from the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Gap {
    /// The start of the text, a sentence or a quotation, where any word may have a capital.
    Start,
    /// A full stop and a space: a new sentence, unless the word before is an abbreviation.
    Stop,
    Space,
    Hyphen,
    /// A dot, slash or underscore inside a file name or an identifier.
    Joiner,
    Comma,
    Ampersand,
    Other,
}

/// How firmly the neighbouring words say that a person, or a company, stands here.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cue {
    None,
    /// "for X": any noun fits.
    Faint,
    /// "with X", "our client X": a name fits better than a place.
    Fair,
    /// "email X", "works at X".
    Strong,
    /// "Dr X", "my name is X".
    Certain,
}

#[derive(Debug, Clone)]
pub(super) struct Word {
    /// Without any "'s" or "'ll".
    pub range: Range<usize>,
    key: Range<usize>,
    pub class: Class,
    pub case: Case,
    pub gap: Gap,
    pub possessive: bool,
    /// Between backticks, called as a function, or a flag.
    pub in_code: bool,
    /// Already explained: part of a placeholder, a place's name or another finding.
    pub taken: bool,
}

impl Word {
    pub(super) fn is(&self, class: Class) -> bool {
        self.class.has(class)
    }

    pub(super) fn starts_sentence(&self) -> bool {
        matches!(self.gap, Gap::Start | Gap::Stop)
    }

    /// Written as a name is. "TypeError" is not, but "McKay" is.
    pub(super) fn is_capitalised(&self) -> bool {
        self.case == Case::Title
            || self.case == Case::Mixed && self.is(Class::GIVEN | Class::SURNAME | Class::COMPANY)
    }

    /// In no list at all.
    pub(super) fn is_unknown(&self) -> bool {
        let known = Class::WORD | Class::PLACE | Class::TECH | Class::LIBRARY;
        self.case != Case::Other && !self.is(known | Class::GIVEN | Class::SURNAME | Class::COMPANY)
    }
}

/// The words of one string.
pub(super) struct Words {
    pub list: Vec<Word>,
    keys: String,
    /// Mostly words that English lacks, so an unknown word is no sign of a name.
    pub is_foreign: bool,
    /// Nearly Every Word Has A Capital, so a capital is no sign of a name.
    pub is_heading: bool,
    /// About code, so a capital or an unknown word is a weak sign of a name.
    pub is_technical: bool,
}

impl Words {
    pub(super) fn new(text: &str) -> Self {
        let mut list: Vec<Word> = Vec::with_capacity(text.len() / 4 + 1);
        let mut keys = String::with_capacity(text.len());
        let is_shouted = text.contains(' ') && !text.chars().any(char::is_lowercase);
        let mut pieces = pieces(text).peekable();
        let mut previous_end = None;
        let code = super::Spans::new(code_spans(text));
        while let Some(mut range) = pieces.next() {
            let gap = previous_end.map_or(Gap::Start, |end| gap_of(&text[end..range.start]));
            let mut possessive = false;
            let mut end = range.end;
            while let Some(next) = pieces.next_if(|next| joins(text, range.start..end, next)) {
                let ending = if next.start > end { &text[next.clone()] } else { "" };
                possessive = ending.eq_ignore_ascii_case("s");
                if !["s", "ll", "d", "ve", "re", "m"].iter().any(|clitic| ending.eq_ignore_ascii_case(clitic))
                {
                    range.end = next.end;
                }
                end = next.end;
            }
            previous_end = Some(end);
            let key_start = keys.len();
            fold_into(&mut keys, &text[range.clone()]);
            let key = key_start..keys.len();
            let case = match case_of(&text[range.clone()]) {
                Case::Upper | Case::Title if is_shouted => Case::Lower,
                case => case,
            };
            let mut class = lexicon::classify(&keys[key.clone()]);
            if case == Case::Title
                && !text[range.clone()].is_ascii()
                && !text[range.clone()].contains('’')
                && !text[range.clone()].ends_with('é')
            {
                // "Thị" and "Đỗ" are English words only once their accents are gone.
                class = class.names_only();
            }
            if case == Case::Mixed && !is_cased_like_a_name(&text[range.clone()]) {
                class -= Class::GIVEN | Class::SURE_GIVEN | Class::SURNAME | Class::FAMOUS | Class::RARE_NAME;
            } else if class.is_empty()
                && case == Case::Title
                && lexicon::ends_like_a_surname(&keys[key.clone()])
            {
                class = Class::RARE_NAME;
            }
            let (before, after) = (&text[..range.start], &text[range.end..]);
            let in_code = code.cover(&range)
                || ["(", "::", "[", "="].iter().any(|sign| after.starts_with(sign)) && case != Case::Title
                || after.starts_with("()")
                || [" --", "::", "->"].iter().any(|sign| before.ends_with(sign));
            list.push(Word { range, key, class, case, gap, possessive, in_code, taken: false });
        }
        let count = |test: fn(&Word) -> bool| list.iter().filter(|word| test(word)).count();
        let strange = count(|word| word.case == Case::Lower && word.is_unknown());
        let grammar = count(|word| word.is(Class::FUNCTION) && word.key.len() > 2);
        let english = count(|word| word.is(Class::WORD) && word.key.len() > 3);
        let is_foreign = strange >= 2 && strange > grammar + english / 2;
        let capitals = count(|word| {
            word.case == Case::Title && word.is(Class::WORD) && !word.is(Class::GIVEN | Class::SURNAME)
        });
        let is_heading = capitals >= 3 && count(|word| word.case == Case::Lower && word.key.len() > 4) == 0;
        let jargon = count(|word| {
            word.is(Class::TECH) && !word.is(Class::TOOL | Class::COMPANY | Class::GIVEN | Class::SURNAME)
                || word.case == Case::Mixed && word.is_unknown()
                || word.case == Case::Upper && word.is_unknown() && word.key.len() > 2
        });
        let is_technical = jargon >= 2 || count(|word| word.in_code || word.is(Class::CODE)) > 0;
        Self { list, keys, is_foreign, is_heading, is_technical }
    }

    /// The folded spelling of a word; empty past the end.
    pub(super) fn key(&self, at: usize) -> &str {
        self.list.get(at).map_or("", |word| &self.keys[word.key.clone()])
    }

    /// The word before, when only a space separates the two.
    pub(super) fn before(&self, at: usize) -> Option<&Word> {
        self.list.get(at.checked_sub(1)?).filter(|_| self.list[at].gap == Gap::Space)
    }

    /// The spelling of [`Self::before`], or nothing.
    pub(super) fn key_before(&self, at: usize) -> &str {
        self.before(at).map_or("", |_| self.key(at - 1))
    }

    /// The word after, when only a space separates the two.
    pub(super) fn after(&self, at: usize) -> Option<&Word> {
        self.list.get(at + 1).filter(|word| word.gap == Gap::Space)
    }

    pub(super) fn follows(&self, at: usize, class: Class) -> bool {
        self.before(at).is_some_and(|word| word.is(class))
    }

    pub(super) fn precedes(&self, at: usize, class: Class) -> bool {
        self.after(at).is_some_and(|word| word.is(class))
    }

    /// Whether one of the `reach` words before `at`, in the same sentence, has the class.
    pub(super) fn recently(&self, at: usize, reach: usize, class: Class) -> bool {
        (at.saturating_sub(reach)..at)
            .rev()
            .take_while(|earlier| !self.list[earlier + 1].starts_sentence())
            .any(|earlier| self.list[earlier].is(class))
    }

    /// Whether the word ends its phrase, unlike "bill" in "bill payments" or "max" in "max-width".
    pub(super) fn ends_phrase(&self, at: usize) -> bool {
        self.list[at].possessive
            || self.list.get(at + 1).is_none_or(|next| match next.gap {
                Gap::Space => {
                    next.is(Class::FUNCTION | Class::CALENDAR | Class::SPEECH)
                        || matches!(
                            self.key(at + 1),
                            "asking" | "telling" | "letting" | "know" | "sent" | "right"
                        )
                }
                Gap::Hyphen | Gap::Joiner => false,
                _ => true,
            })
    }

    /// Whether a verb in the past follows, or one that only people are the subject of.
    pub(super) fn acts(&self, at: usize) -> bool {
        self.after(at).is_some_and(|next| {
            let key = self.key(at + 1);
            let is_past = key.len() > 4 && key.ends_with("ed") && !key.ends_with("eed") && key != "based";
            next.case == Case::Lower
                && (next.is(Class::SPEECH | Class::VERB) || is_past && next.is(Class::WORD))
        })
    }

    /// Whether the word only says which kind the next is: "Kalman filter".
    pub(super) fn modifies(&self, at: usize) -> bool {
        !self.ends_phrase(at) && !self.acts(at)
    }

    /// Whether a capital here was the writer's choice, and so marks a proper name.
    pub(super) fn is_proper(&self, at: usize) -> bool {
        let word = &self.list[at];
        word.is_capitalised() && !word.starts_sentence() && !self.is_heading
    }

    /// Marks the words as explained and returns the text that they span.
    pub(super) fn take(&mut self, words: Range<usize>) -> Range<usize> {
        let span = self.list[words.start].range.start..self.list[words.end - 1].range.end;
        self.list[words].iter_mut().for_each(|word| word.taken = true);
        span
    }

    /// Marks the words that touch a span of the text as explained.
    pub(super) fn take_span(&mut self, span: &Range<usize>) {
        let first = self.list.partition_point(|word| word.range.end <= span.start);
        for word in self.list[first..].iter_mut().take_while(|word| word.range.start < span.end) {
            word.taken = true;
        }
    }
}

/// What stands between backticks. One without its partner opens nothing.
pub(super) fn code_spans(text: &str) -> Vec<Range<usize>> {
    let (mut spans, mut open, mut done) = (Vec::new(), None, 0);
    while let Some(start) = text[done..].find('`').map(|at| done + at) {
        let ticks = text[start..].bytes().take_while(|byte| *byte == b'`').count();
        done = start + ticks;
        // Some keyboards make an apostrophe this way: "Ada`s".
        let is_apostrophe = text[..start].ends_with(char::is_alphabetic) && open.is_none();
        match open {
            Some((from, opened_with)) if opened_with == ticks => {
                spans.push(from..start);
                open = None;
            }
            None if !is_apostrophe => open = Some((done, ticks)),
            _ => {}
        }
    }
    spans
}

/// "DiMarco" and "MaryAnn", but not "NeMo" or "MoE".
fn is_cased_like_a_name(word: &str) -> bool {
    word.starts_with(char::is_uppercase) && word.chars().rev().take_while(|c| c.is_lowercase()).count() >= 2
}

/// Whether `next` continues the word: "b2b", "O'Neil", "Ada's".
fn joins(text: &str, word: Range<usize>, next: &Range<usize>) -> bool {
    if text.as_bytes()[word.end] == b' ' {
        return false;
    }
    let (head, tail) = (&text[word.clone()], &text[next.clone()]);
    if tail.starts_with(is_unspaced) || head.starts_with(is_unspaced) {
        return false;
    }
    let is_elision = matches!(head, "d" | "l" | "qu") && tail.starts_with(char::is_uppercase);
    match &text[word.end..next.start] {
        "" => true,
        "'" | "’" => !is_elision,
        _ => false,
    }
}

fn gap_of(between: &str) -> Gap {
    match between {
        " " => Gap::Space,
        "-" | "‐" | "‑" => Gap::Hyphen,
        "." | "_" | "/" | "\\" => Gap::Joiner,
        _ if between.contains(['\n', '!', '?', ':', '"', '“', '|', '#', '。']) => Gap::Start,
        _ => match between.trim() {
            "" | "'" | "’" if between.ends_with(char::is_whitespace) => Gap::Space,
            "." => Gap::Stop,
            "," => Gap::Comma,
            "&" => Gap::Ampersand,
            rest if rest.contains(['.', '\'', '‘']) => Gap::Start,
            _ => Gap::Other,
        },
    }
}

fn case_of(word: &str) -> Case {
    if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return Case::Lower;
    }
    let (mut upper, mut lower) = (0, 0);
    for c in word.chars() {
        if c.is_numeric() {
            return Case::Other;
        }
        upper += usize::from(c.is_uppercase());
        lower += usize::from(c.is_lowercase());
    }
    match (upper, lower) {
        (0, 0) => Case::Other,
        (0, _) => Case::Lower,
        (2.., 0) => Case::Upper,
        (1, _) if word.starts_with(char::is_uppercase) => Case::Title,
        (2, _)
            if word.contains(['\'', '’'])
                || ["Mc", "Mac", "De", "La"].iter().any(|prefix| word.starts_with(prefix)) =>
        {
            Case::Title
        }
        // "LoRA", "CVs".
        _ if word.as_bytes().windows(2).any(|pair| pair.iter().all(u8::is_ascii_uppercase)) => Case::Upper,
        _ => Case::Mixed,
    }
}

/// The words of one written in CamelCase.
pub(super) fn humps(text: &str, word: Range<usize>) -> Vec<Range<usize>> {
    let (mut humps, mut start) = (Vec::new(), word.start);
    for (offset, _) in text[word.clone()].match_indices(char::is_uppercase) {
        let at = word.start + offset;
        if text[start..at].ends_with(char::is_lowercase) {
            humps.push(std::mem::replace(&mut start, at)..at);
        }
    }
    humps.push(start..word.end);
    humps
}
