//! The words that a library's skills use for the things they are about.
//!
//! It is asked only about flagged words, so clean fixtures never pay for an index.

use std::ops::Range;
use std::sync::OnceLock;

use compact_str::CompactString;
use foldhash::HashMap;

use super::lexicon::Class;
use super::matching::is_one_of;
use super::words::{Case, Word, Words, fold_into, pieces};
use super::{Kind, patterns, person};
use crate::catalog::Catalog;

/// How many mentions of a word are weighed, with a capital and without.
const SAMPLE: u8 = 5;
/// How far around a mention its line is read, in bytes.
const REACH: usize = 120;

/// What stands before the name of an author.
const CREDITS: &str = "author authors maintainer maintainers maintained contributor contributors copyright \
    credit credits thanks owner owners contact by";

#[derive(Default)]
pub(crate) struct Vocabulary<'a> {
    /// Names, descriptions and triggers.
    listed: Index<'a>,
    /// The rest of the frontmatter is left out: it names authors.
    bodies: Index<'a>,
}

impl<'a> Vocabulary<'a> {
    pub(crate) fn of(catalog: &'a Catalog) -> Self {
        // Choosing a plugin must not change what counts as a name.
        let skills = || catalog.skills.iter().chain(catalog.left_out.iter().flat_map(|rest| &rest.skills));
        let listed = skills().flat_map(|skill| {
            let triggers = skill.triggers.iter().map(|trigger| trigger.phrase.as_str());
            [skill.name(), skill.description(), skill.when_to_use.as_str()].into_iter().chain(triggers)
        });
        Self { listed: Index::of(listed), bodies: Index::of(skills().map(|skill| skill.body())) }
    }

    pub(crate) fn of_triggers(triggers: impl Iterator<Item = &'a str>) -> Self {
        Self { listed: Index::of(triggers), ..Self::default() }
    }

    /// Whether a router could match the folded word.
    pub(super) fn attracts(&self, key: &str) -> bool {
        self.listed.mentions(key).is_some()
    }

    /// Whether the skills use a request's word, spelled `key`, as a term of their own.
    pub(super) fn holds(&self, word: &Word, key: &str) -> bool {
        // A library that says "target" or "mark" is not thereby about Target or Mark.
        let is_english = word.is(Class::WORD) && !word.is(Class::TOOL | Class::BRAND);
        if is_english && word.case == Case::Lower && !word.is(Class::COMPANY) {
            return false;
        }
        let needed = if is_english { Use::Name } else { Use::Term };
        let has = |index: &Index| index.mentions(key).is_some_and(|mentions| mentions.usage() >= needed);
        // The "Sarah" of an example in a body is anybody's.
        has(&self.listed) || !word.is(Class::POPULAR) && has(&self.bodies)
    }
}

#[derive(Default)]
struct Index<'a> {
    texts: Vec<&'a str>,
    words: OnceLock<HashMap<CompactString, Places>>,
}

impl<'a> Index<'a> {
    fn of(texts: impl Iterator<Item = &'a str>) -> Self {
        Self { texts: texts.collect(), words: OnceLock::new() }
    }

    fn mentions(&self, key: &str) -> Option<Mentions<'_>> {
        // Not in parallel: a worker that waited here could steal a job which waits for it.
        let words = self.words.get_or_init(|| {
            let (mut words, mut key) = (HashMap::<CompactString, Places>::default(), String::new());
            for (index, text) in self.texts.iter().enumerate() {
                for piece in pieces(text).filter(|piece| !text.as_bytes()[piece.start].is_ascii_digit()) {
                    key.clear();
                    fold_into(&mut key, &text[piece.clone()]);
                    let places = match words.get_mut(key.as_str()) {
                        Some(places) => places,
                        None => words.entry(key.as_str().into()).or_default(),
                    };
                    let is_capital = text[piece.start..].starts_with(char::is_uppercase);
                    let taken = &mut places.taken[usize::from(is_capital)];
                    if *taken < SAMPLE {
                        *taken += 1;
                        places.sample.push((index, piece));
                    }
                }
            }
            words
        });
        words.get(key).map(|places| Mentions { texts: &self.texts, places })
    }
}

#[derive(Default)]
struct Places {
    /// Which text, and where in it.
    sample: Vec<(usize, Range<usize>)>,
    /// How many of them are in lower case, and how many have a capital.
    taken: [u8; 2],
    usage: OnceLock<Use>,
}

struct Mentions<'a> {
    texts: &'a [&'a str],
    places: &'a Places,
}

impl Mentions<'_> {
    fn usage(&self) -> Use {
        *self.places.usage.get_or_init(|| {
            let sample = self.places.sample.iter();
            let uses: Vec<_> = sample.map(|(text, word)| use_at(self.texts[*text], word)).collect();
            let personal = uses.iter().filter(|usage| **usage == Use::Personal).count();
            uses.iter().copied().max().filter(|_| 2 * personal < uses.len()).unwrap_or(Use::Personal)
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    /// An author, somebody spoken of, or a part of an address, a path or a credential.
    Personal,
    Term,
    /// With a capital inside a sentence, or in a skill's name.
    Name,
}

fn use_at(text: &str, word: &Range<usize>) -> Use {
    let from = text.floor_char_boundary(word.start.saturating_sub(REACH));
    let from = text[from..word.start].rfind('\n').map_or(from, |end| from + end + 1);
    let until = text.floor_char_boundary(word.end + REACH);
    let line = text[from..until].lines().next().unwrap_or_default();
    let start = word.start - from;
    let shapes = patterns::find(line);
    let mut shapes = shapes.iter().filter(|shape| shape.range.contains(&start));
    let words = Words::new(line);
    let at = words.list.partition_point(|word| word.range.end <= start);
    let Some(found) = words.list.get(at) else { return Use::Term };
    // "Author: Ada Obi", "by @ada": only the rest of the name may stand between.
    let before = (at.saturating_sub(4)..at).rev();
    let mut before = before.scan(true, |goes_on, earlier| {
        let word = &words.list[earlier];
        std::mem::replace(goes_on, word.case != Case::Lower).then(|| words.key(earlier))
    });
    let is_credited = before.any(|key| is_one_of(key, CREDITS));
    let is_in_link = line[..start].rsplit(' ').next().is_some_and(|token| token.contains("://"));
    let is_personal = is_credited
        || is_in_link && found.is(Class::GIVEN | Class::SURNAME | Class::RARE_NAME)
        || shapes.any(|shape| shape.kind != Kind::Handle || !line.contains('`'))
        || person::is_spoken_of(&words, at);
    if is_personal {
        Use::Personal
    } else if !text.contains(' ') || found.case != Case::Lower && !found.starts_sentence() {
        Use::Name
    } else {
        Use::Term
    }
}
