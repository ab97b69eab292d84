//! What is known about a word: whether it is ordinary English, a name, a place or a cue.
//!
//! The generated lexicon is sorted text that is searched where it lies, so it costs nothing to load.

use std::hash::BuildHasher;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashMap;
use foldhash::quality::FixedState;

const LEXICON: &[u8] = include_bytes!("data/lexicon.tsv");
const CUES: &str = include_str!("data/cues.txt");

bitflags::bitflags! {
    /// A set of word classes.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub(super) struct Class: u64 {
        // From the lexicon, by letter.
        /// `w`: an ordinary English word.
        const WORD = 1;
        /// `g`: a given name, though rare or also a word.
        const GIVEN = 1 << 1;
        /// `G`: a given name and little else; on a word, a name about as often as not.
        const SURE_GIVEN = 1 << 2;
        /// `s`: a surname.
        const SURNAME = 1 << 3;
        /// `S`: the surname of someone well known.
        const FAMOUS = 1 << 4;
        /// `c`: a company, though also something else.
        const COMPANY = 1 << 5;
        /// `C`: a company and little else.
        const SURE_COMPANY = 1 << 6;
        /// `p`: a place, a language, a holiday: capitalised, but nobody.
        const PLACE = 1 << 7;
        /// `t`: software, or its jargon.
        const TECH = 1 << 8;
        /// `+`: the start of a longer entry.
        const STARTS_PHRASE = 1 << 9;
        /// `r`: a name that few people bear, which counts only with a capital and some other sign.
        const RARE_NAME = 1 << 10;
        /// `P`: a given name that very many people bear.
        const POPULAR = 1 << 11;
        /// `v`: a company that developers name for what it makes.
        const VENDOR = 1 << 12;

        // From the cue file, by heading.
        const DETERMINER = 1 << 16;
        /// Grammar, which is never part of a name and never the noun of a compound.
        const FUNCTION = 1 << 17;
        const CALENDAR = 1 << 18;
        /// "Dr" X.
        const TITLE = 1 << 19;
        /// My "friend" X.
        const RELATION = 1 << 20;
        /// "Email" X.
        const ADDRESS = 1 << 21;
        /// "Reply" to X, "message" from X.
        const CORRESPONDENCE = 1 << 22;
        /// "Lunch" with X.
        const ENCOUNTER = 1 << 23;
        /// X "said".
        const SPEECH = 1 << 24;
        /// X's "birthday".
        const PERSONAL = 1 << 25;
        /// X's "law": an idea that bears a name.
        const EPONYM = 1 << 26;
        /// X "Street": a place that bears a name.
        const VENUE = 1 << 27;
        /// X "van" Y.
        const PARTICLE = 1 << 28;
        /// X "Inc".
        const LEGAL = 1 << 29;
        /// X "Ventures".
        const TRADE = 1 << 30;
        /// "Works" at X.
        const EMPLOYMENT = 1 << 31;
        /// "CEO" of X.
        const OFFICER = 1 << 32;
        /// X "earnings".
        const MARKET = 1 << 33;
        /// "Refund" from X.
        const COMMERCE = 1 << 34;
        /// Our "competitor" X.
        const COUNTERPARTY = 1 << 35;
        /// Software that is a finding only where the sentence treats it as a firm.
        const TOOL = 1 << 36;
        /// An everyday word that is also a famous firm.
        const BRAND = 1 << 37;
        /// A firm, whatever else the word can be.
        const HOUSEHOLD_COMPANY = 1 << 38;
        /// A person, whatever else the word can be.
        const HOUSEHOLD_PERSON = 1 << 39;
        /// "With" goes before these more often in a recipe than in company.
        const FOOD = 1 << 40;

        /// A word that shows a text to be about code.
        const CODE = 1 << 41;
        /// X "SDK".
        const PRODUCT = 1 << 42;
        /// "Install" X.
        const USAGE = 1 << 43;
        /// The X "account".
        const ENGAGEMENT = 1 << 44;
        /// X "announced".
        const CORPORATE = 1 << 45;
        /// X "took": a verb that its ending does not give away.
        const VERB = 1 << 46;

        /// X "Grill".
        const SHOP = 1 << 48;
        /// Xs-"laptop".
        const DEVICE = 1 << 49;

        /// Not from the data: the library's own skills use this word as a term.
        const LIBRARY = 1 << 47;
    }
}

impl Class {
    /// Whether any of `other`'s classes is in the set.
    pub(super) fn has(self, other: Self) -> bool {
        self.intersects(other)
    }

    /// Without the classes of English words.
    pub(super) fn names_only(self) -> Self {
        Self::from_bits_retain(self.bits() & 0xffff) - Self::WORD
    }

    fn from_letter(letter: u8) -> Self {
        match letter {
            b'w' => Self::WORD,
            b'g' => Self::GIVEN,
            b'G' => Self::GIVEN | Self::SURE_GIVEN,
            b's' => Self::SURNAME,
            b'S' => Self::SURNAME | Self::FAMOUS,
            b'r' => Self::RARE_NAME,
            b'P' => Self::POPULAR,
            b'v' => Self::VENDOR,
            b'c' => Self::COMPANY,
            b'C' => Self::COMPANY | Self::SURE_COMPANY,
            b'p' => Self::PLACE,
            b't' => Self::TECH,
            b'+' => Self::STARTS_PHRASE,
            _ => Self::empty(),
        }
    }

    /// A heading is the name of a class, and most classes hold English words.
    fn from_heading(heading: &str) -> Self {
        match heading {
            "determiner" => Self::DETERMINER | Self::FUNCTION | Self::WORD,
            "particle" => Self::PARTICLE,
            "tool" => Self::TOOL | Self::TECH,
            "tech" => Self::TECH,
            "product" => Self::PRODUCT | Self::CODE | Self::WORD,
            "vendor" => Self::VENDOR,
            "company" => Self::HOUSEHOLD_COMPANY | Self::COMPANY,
            "brand" => Self::BRAND | Self::COMPANY,
            "person" => Self::HOUSEHOLD_PERSON | Self::SURNAME,
            "given" => Self::GIVEN,
            _ => Self::from_name(&heading.to_uppercase()).map_or(Self::empty(), |class| class | Self::WORD),
        }
    }
}

/// The classes of a folded word, or of a phrase whose words are joined by single spaces.
pub(super) fn classify(key: &str) -> Class {
    static CUE_CLASSES: LazyLock<HashMap<String, Class>> = LazyLock::new(read_cues);
    static CLASSES: Memo<{ 1 << 14 }> = Memo::new();
    if key.starts_with(|c: char| c.is_ascii_digit()) {
        return Class::empty();
    }
    Class::from_bits_retain(CLASSES.get(key, || with_inflections(LEXICON, key).bits()))
        | CUE_CLASSES.get(key).copied().unwrap_or_default()
}

fn read_cues() -> HashMap<String, Class> {
    let mut classes = HashMap::<String, Class>::with_capacity_and_hasher(1024, Default::default());
    let mut add = |key: String, class: Class| *classes.entry(key).or_default() |= class;
    let mut class = Class::empty();
    let lines = CUES.lines().filter(|line| !line.starts_with('#'));
    for entry in lines.flat_map(str::split_whitespace) {
        if let Some(heading) = entry.strip_prefix('[') {
            class = Class::from_heading(heading.trim_end_matches(']'));
            continue;
        }
        for (end, _) in entry.match_indices('_') {
            add(entry[..end].replace('_', " "), Class::STARTS_PHRASE);
        }
        add(entry.replace('_', " "), class);
    }
    classes
}

/// Answers about words, which threads share without a lock.
/// A slot holds the top 48 bits of a word's hash, and 16 bits of answer.
struct Memo<const SLOTS: usize>([AtomicU64; SLOTS]);

impl<const SLOTS: usize> Memo<SLOTS> {
    const fn new() -> Self {
        Self([const { AtomicU64::new(0) }; SLOTS])
    }

    fn get(&self, key: &str, compute: impl FnOnce() -> u64) -> u64 {
        const ANSWER: u64 = 0xffff;
        let hash = FixedState::default().hash_one(key);
        let slot = &self.0[hash as usize % SLOTS];
        let cached = slot.load(Relaxed);
        if cached & !ANSWER == hash & !ANSWER {
            return cached & ANSWER;
        }
        let answer = compute();
        slot.store(hash & !ANSWER | answer, Relaxed);
        answer
    }
}

/// Regular forms of a word have no entry of their own. `entries` is whole lines of the lexicon.
fn with_inflections(entries: &[u8], key: &str) -> Class {
    const ENDINGS: [(&str, &str); 9] = [
        ("s", ""),
        ("es", ""),
        ("ies", "y"),
        ("ed", ""),
        ("ed", "e"),
        ("ied", "y"),
        ("ing", ""),
        ("ing", "e"),
        ("ly", ""),
    ];
    let is_word = |stem: &str| search(entries, stem).is_some_and(|class| class.has(Class::WORD));
    let is_inflected = || {
        ENDINGS.iter().any(|(ending, restored)| {
            key.strip_suffix(ending)
                .is_some_and(|stem| stem.len() >= 3 && is_word(&[stem, restored].concat()))
        })
    };
    search(entries, key)
        .unwrap_or_else(|| if !key.contains(' ') && is_inflected() { Class::WORD } else { Class::empty() })
}

/// The lines from the first that does not sort before `key`.
fn from_key<'a>(entries: &'a [u8], key: &[u8]) -> &'a [u8] {
    let (mut low, mut high) = (0, entries.len());
    while low < high {
        let middle = low + (high - low) / 2;
        let line = entries[..middle].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        // A tab sorts before every letter, so the comparison never runs past the entry.
        match entries[line..].iter().zip(key).find(|(have, want)| have != want) {
            Some((have, want)) if have < want => low = middle + 1,
            _ => high = line,
        }
    }
    &entries[low..]
}

fn search(entries: &[u8], key: &str) -> Option<Class> {
    let letters = from_key(entries, key.as_bytes()).strip_prefix(key.as_bytes())?.strip_prefix(b"\t")?;
    letters
        .iter()
        .take_while(|letter| **letter != b'\n')
        .map(|letter| Class::from_letter(*letter))
        .reduce(Class::union)
}

/// Whether English could have built the word: "dedupe", "reentrancy", "startswith".
pub(super) fn is_derived(key: &str) -> bool {
    const PREFIXES: [&str; 9] = ["re", "de", "un", "pre", "sub", "non", "auto", "multi", "inter"];
    const ENDINGS: &str =
        "ancy ency tion tions ness ity ities able ible ment ize ized izer ise ify ing ings less ism";
    let is_word = |part: &str| classify(part).has(Class::WORD);
    let is_compound = |(head, tail): (&str, &str)| {
        (PREFIXES.contains(&head) || head.len() > 3 && is_word(head)) && tail.len() > 3 && is_word(tail)
    };
    (5..=24).contains(&key.len())
        && (ENDINGS.split(' ').any(|ending| key.len() > ending.len() + 3 && key.ends_with(ending))
            || (2..key.len()).filter_map(|at| key.split_at_checked(at)).any(is_compound))
}

/// Whether the word is a known firm's name with one letter too many.
pub(super) fn is_misspelt_company(key: &str) -> bool {
    let without = |at: usize| classify(&[&key[..at], &key[at + 1..]].concat());
    key.is_ascii()
        && key.len() <= 20
        && (1..key.len()).any(|at| {
            without(at).has(Class::HOUSEHOLD_COMPANY)
                || without(at).has(Class::SURE_COMPANY) && classify(key).is_empty()
        })
}

/// Whether the word ends as surnames do in some language, and little else does.
pub(super) fn ends_like_a_surname(key: &str) -> bool {
    const ENDINGS: &str = "ova ovna ovich evich enko chuk ski ska sky wicz czyk czak vic sson sen dottir qvist quist \
        strom berg stein mann meyer meier bauer escu eanu oglu poulos akis idis iadis shvili dze nen elli etti ucci \
        moto mura yama kawa zawa zaki guchi swamy murthy";
    ENDINGS.split(' ').any(|ending| key.len() > ending.len() + 2 && key.ends_with(ending))
}

/// Whether one slip (two letters swapped, one dropped or one doubled) turns a word into `key`.
pub(super) fn is_typo(key: &str) -> bool {
    static TYPOS: Memo<1024> = Memo::new();
    // Short names are nearly all one letter away from some word.
    let has_slip = || is_swapped_or_doubled(key) || key.len() >= 5 && lacks_a_letter(key);
    key.is_ascii() && (4..=20).contains(&key.len()) && TYPOS.get(key, || has_slip().into()) == 1
}

fn is_swapped_or_doubled(key: &str) -> bool {
    (1..key.len()).any(|at| {
        let (head, left, right, tail) = (&key[..at - 1], &key[at - 1..at], &key[at..=at], &key[at + 1..]);
        let word = [head, if left == right { "" } else { right }, left, tail].concat();
        with_inflections(LEXICON, &word).has(Class::WORD)
    })
}

fn lacks_a_letter(key: &str) -> bool {
    let mut entries = LEXICON;
    let mut word = String::new();
    (1..=key.len()).any(|at| {
        // Only entries that start as the key does can help, less any ending that it may have.
        let start = &key.as_bytes()[..at.min(key.len() - 3)];
        entries = from_key(entries, start);
        entries = &entries[..entries.len() - from_key(entries, &[start, b"\xff"].concat()).len()];
        !entries.is_empty()
            && ('a'..='z').any(|letter| {
                word.replace_range(.., key);
                word.insert(at, letter);
                with_inflections(entries, &word).has(Class::WORD)
            })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_of_the_lexicon_can_be_found() {
        let text = std::str::from_utf8(LEXICON).unwrap();
        let entries: Vec<_> = text.lines().map(|line| line.split_once('\t').unwrap()).collect();
        assert!(entries.is_sorted_by(|a, b| a.0 < b.0));
        for (entry, letters) in entries.iter().step_by(37).chain(entries.last()) {
            assert!(letters.bytes().all(|letter| Class::from_letter(letter) != Class::empty()));
            assert!(search(LEXICON, entry).is_some(), "{entry}");
        }
        assert_eq!(search(LEXICON, ""), None);
        assert_eq!(search(LEXICON, "\u{10ffff}"), None);
    }

    #[test]
    fn every_heading_of_the_cue_file_is_a_class() {
        for heading in CUES.lines().filter_map(|line| line.strip_prefix('[')) {
            assert_ne!(Class::from_heading(heading.trim_end_matches(']')), Class::empty(), "{heading}");
        }
    }

    #[test]
    fn inflections_and_typos_lead_back_to_a_word() {
        assert!(classify("scheduled").has(Class::WORD));
        assert!(!classify("james").has(Class::WORD));
        assert!(["reprot", "calendr", "invoicce"].into_iter().all(is_typo));
        assert!(!is_typo("oluwaseun"));
    }
}
