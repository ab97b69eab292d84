//! The lists of filler words, which are in `word-lists.txt`.

use std::sync::LazyLock;

use foldhash::HashSet;
use strum::{IntoStaticStr, VariantArray};

/// The data file says what each is for.
#[derive(Debug, Clone, Copy, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum WordList {
    EnglishGrammar,
    OtherGrammar,
    UnspacedGrammar,
    Deciding,
    Courtesy,
    Generic,
    Filler,
    Everyday,
    LeadIn,
    Padding,
}

impl WordList {
    /// In the order of the file.
    pub(crate) fn words(self) -> impl Iterator<Item = &'static str> {
        let name: &'static str = self.into();
        let lines = include_str!("word-lists.txt").lines();
        lines
            .filter_map(move |line| line.strip_prefix(name)?.strip_prefix(':'))
            .flat_map(str::split_whitespace)
    }

    pub(crate) fn has(self, word: &str) -> bool {
        static SETS: LazyLock<Vec<HashSet<&str>>> =
            LazyLock::new(|| WordList::VARIANTS.iter().map(|list| list.words().collect()).collect());
        SETS[self as usize].contains(word)
    }
}

/// Whether `word` is one of the words of `list`, which spaces separate.
pub(crate) fn is_among(word: &str, list: &str) -> bool {
    // Nearly every word is ruled out by the search, which is far quicker than splitting.
    list.contains(word) && list.split(' ').any(|listed| listed == word)
}
