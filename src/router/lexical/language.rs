//! The languages that a library is written in, each with tantivy's stemmer and stop words.

use std::cell::RefCell;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use strum::{EnumCount, VariantArray};
use tantivy::tokenizer::{self, RawTokenizer, Stemmer, StopWordFilter, TextAnalyzer};

use crate::catalog::Skill;
use crate::text::{WordList, is_among};

/// Of two languages that fit a text equally, the earlier is taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, EnumCount, VariantArray)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Language {
    English,
    Spanish,
    German,
    French,
    Portuguese,
    Italian,
    Russian,
    Dutch,
    Swedish,
    Danish,
    Norwegian,
    Finnish,
    Hungarian,
    // tantivy has no stop words for the rest, so they are never detected.
    Arabic,
    Greek,
    Romanian,
    Tamil,
    Turkish,
}

/// In bytes. No longer word is a common one.
const LONGEST_STOP_WORD: usize = 16;

/// One stop word of another language may be a name or an abbreviation.
const ENOUGH_STOP_WORDS: usize = 2;

/// What the normaliser makes of the letters in stop words.
const FOLDED: [(&str, &str); 8] = [
    ("a", "áàâãäå"),
    ("e", "éèê"),
    ("i", "íì"),
    ("o", "óòôöøő"),
    ("u", "úùüű"),
    ("ae", "æ"),
    ("ss", "ß"),
    ("и", "й"),
];

struct Analyzers {
    stemmer: TextAnalyzer,
    stop_words: Option<TextAnalyzer>,
}

impl Language {
    fn analyzers<T>(self, then: impl FnOnce(&mut Analyzers) -> T) -> T {
        thread_local! {
            static MADE: RefCell<[Option<Analyzers>; Language::COUNT]> = RefCell::default();
        }
        let make = || {
            let (language, builder) = (self.in_tantivy(), || TextAnalyzer::builder(RawTokenizer::default()));
            Analyzers {
                stemmer: builder().filter(Stemmer::new(language)).build(),
                stop_words: StopWordFilter::new(language).map(|filter| builder().filter(filter).build()),
            }
        };
        MADE.with_borrow_mut(|made| then(made[self as usize].get_or_insert_with(make)))
    }

    /// tantivy's enum has the same names. Detection asks for every language, so any test would show one missing.
    fn in_tantivy(self) -> tokenizer::Language {
        serde_json::from_value(format!("{self:?}").into()).expect("tantivy has this language")
    }

    /// What frames any request, as "please", "help" and "need" do, and is no stop word of tantivy's. Normalised.
    fn framing_words(self) -> &'static str {
        match self {
            Self::Spanish => "favor ayuda ayudame necesito quiero puedes puedo dame dime usa usar usalo hoy",
            Self::German => "bitte hilf hilfe hilft brauche mochte kannst gib sag verwende verwenden heute",
            Self::French => "plait aide besoin veux voudrais peux pouvez est quand comment utiliser utilisez",
            Self::Portuguese => "favor ajuda ajude preciso quero pode posso usar hoje",
            Self::Italian => "favore aiuto aiutami bisogno voglio vorrei puoi quando usa usare oggi",
            Self::Russian => "пожалуиста помоги нужно хочу можешь это используи сегодня",
            Self::Dutch => "alsjeblieft graag nodig kun wanneer gebruik vandaag",
            _ => "",
        }
    }

    pub(super) fn stem(self, word: &str) -> String {
        self.analyzers(|made| {
            made.stemmer.token_stream(word).next().map_or(word, |stem| &stem.text).to_owned()
        })
    }

    fn lists(self, written: &str) -> bool {
        self.analyzers(|made| {
            made.stop_words.as_mut().is_some_and(|filter| !filter.token_stream(written).advance())
        })
    }

    /// For a normalised word. tantivy's lists keep their accents and can only be asked, so each accent is tried.
    pub(super) fn has_function_word(self, word: &str) -> bool {
        let with_accents = |&(plain, accented): &(&str, &str)| {
            accented.matches(|_| true).any(|letter| {
                let at = |(start, _)| [&word[..start], letter, &word[start + plain.len()..]].concat();
                word.match_indices(plain)
                    .map(at)
                    .chain([word.replace(plain, letter)])
                    .any(|word| self.lists(&word))
            })
        };
        word.len() <= LONGEST_STOP_WORD
            && (self.lists(word)
                || is_among(word, self.framing_words())
                || FOLDED.iter().filter(|(plain, _)| word.contains(plain)).any(with_accents))
    }
}

/// How many of a text's words are function words of each language.
#[derive(Clone, Copy, Default)]
struct Votes([usize; Language::COUNT]);

impl Votes {
    /// `known` remembers, as bits, which languages have a word.
    fn of<'a>(skill: &'a Skill, known: &mut HashMap<&'a str, u32>) -> Self {
        let (mut votes, mut seen) = (Self::default(), Vec::new());
        let words =
            [&skill.description, &skill.when_to_use].into_iter().flat_map(|text| text.split_whitespace());
        for word in words.filter(|word| (2..=LONGEST_STOP_WORD).contains(&word.len())) {
            let languages = *known.entry(word).or_insert_with(|| languages_with(word));
            if languages != 0 && !seen.contains(&word) {
                seen.push(word);
                for (bit, count) in votes.0.iter_mut().enumerate() {
                    *count += (languages >> bit & 1) as usize;
                }
            }
        }
        votes
    }

    fn of_language(self, language: Language) -> usize {
        self.0[language as usize]
    }

    /// `None` when the text is too terse to tell.
    fn winner(self) -> Option<Language> {
        let best = Language::VARIANTS.iter().copied().rev().max_by_key(|each| self.of_language(*each))?;
        let enough = if best == Language::English { 1 } else { ENOUGH_STOP_WORDS };
        (self.of_language(best) >= enough).then_some(best)
    }
}

fn languages_with(written: &str) -> u32 {
    // "OS" and "AI" are no Portuguese and Italian.
    if written.chars().skip(1).any(char::is_uppercase) {
        return 0;
    }
    let word = written.to_lowercase();
    if WordList::EnglishGrammar.has(&word) {
        // Others have "in", "no" and "was" too, so only the longer words speak for English.
        return u32::from(word.len() > 2 || matches!(word.as_str(), "to" | "of" | "or" | "it" | "by"));
    }
    let others = Language::VARIANTS[1..].iter().filter(|language| language.lists(&word));
    others.fold(0, |bits, language| bits | 1 << *language as u32)
}

/// The language of each skill. One that is too terse to tell has the library's.
pub(super) fn detect(skills: &[Skill]) -> Vec<Language> {
    let mut known = HashMap::default();
    let votes: Vec<_> = skills.iter().map(|skill| Votes::of(skill, &mut known)).collect();
    let total = Votes(std::array::from_fn(|language| votes.iter().map(|votes| votes.0[language]).sum()));
    let main = total.winner().unwrap_or(Language::English);
    let language = |votes: &Votes| match votes.winner() {
        // Related languages share many words, so a narrow lead over the library's own is chance.
        Some(best)
            if best == Language::English || 3 * votes.of_language(main) < 2 * votes.of_language(best) =>
        {
            best
        }
        Some(best) if main == Language::English => best,
        _ => main,
    };
    votes.iter().map(language).collect()
}
