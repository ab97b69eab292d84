//! Keeps real people, companies and credentials out of fixtures.
//!
//! [`Detector`] combines three sources: shapes (`patterns`, `numbers`, `account`, `secret`, `password`), name data
//! read in context (`person`, `company`) and the user's own `denylist`. A name is cleared by how it is used (`thing`),
//! by the skills' `vocabulary`, or by an `allowance`.

mod account;
pub(crate) mod allowance;
pub(crate) mod audit;
mod company;
mod contacts;
mod denylist;
mod full_name;
mod known;
mod lexicon;
mod mask;
mod matching;
mod numbers;
mod password;
mod patterns;
mod person;
mod phrases;
mod placeholder;
mod random;
pub(crate) mod redact;
pub(crate) mod rewrite;
mod scan;
mod secret;
pub(crate) mod store;
mod thing;
mod vocabulary;
mod words;

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use self::denylist::Denylist;
pub(crate) use self::known::Known;
use self::lexicon::Class;
pub(crate) use self::mask::{Mask, Masked, Masker, Reveal};
use self::phrases::Phrases;
pub(crate) use self::scan::{Finding, unchecked};
pub(crate) use self::vocabulary::Vocabulary;
use self::words::{Words, fold_phrase};
use crate::Error;

/// The `[privacy]` table of routeval.toml.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub mode: Mode,
    /// Lists of names, contacts exports, folders of pages, or hashed lists.
    pub denylist: Vec<PathBuf>,
    /// Real names that may stay, and digests of what must not be copied.
    pub allow: Vec<String>,
    /// The project's own made-up names.
    pub placeholders: Vec<String>,
    /// The environment variable that holds the key of hashed denylists.
    pub key_env: Option<String>,
    /// What the denylists hold, once they are read.
    #[serde(skip)]
    names: OnceLock<Arc<Denylist>>,
}

impl Settings {
    fn names(&self) -> Result<Arc<Denylist>, Error> {
        if let Some(names) = self.names.get() {
            return Ok(Arc::clone(names));
        }
        let names = Denylist::load(self)?;
        Ok(Arc::clone(self.names.get_or_init(|| Arc::new(names))))
    }

    /// A command calls this before it shows anything, since a list that cannot be read would mask nothing.
    pub(crate) fn read_denylists(&self) -> Result<(), Error> {
        if self.mode == Mode::Off { Ok(()) } else { self.names().map(drop) }
    }

    fn key_variable(&self) -> &str {
        self.key_env.as_deref().unwrap_or("ROUTEVAL_DENYLIST_KEY")
    }
}

/// What a finding does to a run.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Mode {
    #[default]
    Enforce,
    Warn,
    Off,
}

/// What was found. Where findings overlap, the earlier kind names the whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Secret,
    Email,
    Url,
    Path,
    Iban,
    Card,
    Ssn,
    Phone,
    Address,
    Handle,
    Denylist,
    Company,
    Person,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A finding in a string.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Entity {
    pub kind: Kind,
    /// In bytes, without any possessive ending.
    pub range: Range<usize>,
}

impl Entity {
    /// The same entity in a longer text, where its own starts at `offset`.
    fn shifted(&self, offset: usize) -> Self {
        Self { kind: self.kind, range: offset + self.range.start..offset + self.range.end }
    }
}

/// Finds real entities in text, offline, in time linear in its length.
pub(crate) struct Detector<'a> {
    denylist: Arc<Denylist>,
    allowed: Phrases<()>,
    allowed_digests: HashSet<String>,
    placeholders: Phrases<()>,
    vocabulary: Vocabulary<'a>,
}

impl<'a> Detector<'a> {
    pub(crate) fn new(settings: &Settings, vocabulary: Vocabulary<'a>) -> Result<Self, Error> {
        Ok(Self {
            denylist: settings.names()?,
            allowed: Phrases::of(&settings.allow),
            allowed_digests: settings
                .allow
                .iter()
                .filter(|entry| allowance::is_digest(entry))
                .cloned()
                .collect(),
            placeholders: Phrases::of(&settings.placeholders),
            vocabulary,
        })
    }

    /// The entities of `text`, in order and apart. `allowed` is the case's `allow_entities`.
    pub(crate) fn find(&self, text: &str, allowed: &[String]) -> Vec<Entity> {
        self.find_with(text, allowed, &Known::default())
    }

    /// [`Self::find`], and also the `known` entities, wherever they are not part of a placeholder.
    pub(crate) fn find_with(&self, text: &str, allowed: &[String], known: &Known) -> Vec<Entity> {
        // Reading takes some 25 bytes for each of the text's. Pieces overlap, so that a cut hides no entity.
        const PIECE: usize = 1 << 18;
        const OVERLAP: usize = 1 << 13;
        if text.len() <= PIECE + OVERLAP {
            return self.find_in_piece(text, allowed, known);
        }
        let in_piece = |from: usize| {
            let start = text.floor_char_boundary(from.saturating_sub(OVERLAP));
            let piece = &text[start..text.floor_char_boundary(from + PIECE + OVERLAP)];
            let found = self.find_in_piece(piece, allowed, known).into_iter();
            found
                .map(move |entity| entity.shifted(start))
                .filter(move |entity| (from..from + PIECE).contains(&entity.range.start))
        };
        merged((0..text.len()).step_by(PIECE).flat_map(in_piece).collect())
    }

    fn find_in_piece(&self, text: &str, allowed: &[String], known: &Known) -> Vec<Entity> {
        let mut found = patterns::find(text);
        let mut placeholders = placeholder::spans(text);
        let own_placeholders: Vec<_> = self.placeholders.spans(text).collect();
        let addresses: Vec<_> = reserved_addresses(text).collect();
        let shapes = found.iter().map(|entity| &entity.range);
        let explained: Vec<_> =
            shapes.chain(&placeholders).chain(&own_placeholders).chain(&addresses).collect();
        let names = self.names(text, &explained);
        found.retain(|entity| entity.kind != Kind::Handle || !self.is_term(&text[entity.range.clone()]));
        found.extend(names);
        let denied = self.denylist.find(text).into_iter().map(|name| with_placeholder(name, &placeholders));
        found.extend(denied.map(|range| Entity { kind: Kind::Denylist, range }));
        placeholders.extend(addresses);
        let placeholders = Spans::new(placeholders);
        found.extend(known.find(text).filter(|entity| !placeholders.cover(&entity.range)));
        if found.is_empty() {
            return found;
        }

        let allowed = self.allowed.spans(text).chain(Phrases::of(allowed).spans(text));
        let exempt = Spans::new(allowed.chain(own_placeholders).collect());
        found.retain(|entity| {
            // Phrases are matched without the "@" or "+" around them.
            let name = &text[entity.range.clone()];
            let start = name.find(char::is_alphanumeric).unwrap_or(0);
            let end = name.trim_end_matches(|c: char| !c.is_alphanumeric()).len();
            !exempt.cover(&(entity.range.start + start..entity.range.start + end))
        });
        let mut found = merged(found);
        if !self.allowed_digests.is_empty() {
            found.retain(|entity| {
                !self.allowed_digests.contains(&allowance::digest(&text[entity.range.clone()]))
            });
        }
        found
    }

    /// The people and companies outside the `explained` spans.
    fn names(&self, text: &str, explained: &[&Range<usize>]) -> Vec<Entity> {
        let read = |terms: &[usize]| {
            let mut words = Words::new(text);
            terms.iter().for_each(|at| words.list[*at].class |= Class::LIBRARY);
            explained.iter().for_each(|span| words.take_span(span));
            let mut companies = company::find(text, &mut words);
            let people = person::find(&mut words);
            companies.extend(company::find_employers(&mut words, &people));
            let of = |kind| move |range| Entity { kind, range };
            let names =
                companies.into_iter().map(of(Kind::Company)).chain(people.into_iter().map(of(Kind::Person)));
            (words, names.collect::<Vec<_>>())
        };
        // The skills are asked only about flagged words. Clearing one can uncover its neighbour.
        const MOST_READINGS: usize = 4;
        let mut terms = Vec::new();
        for _ in 1..MOST_READINGS {
            let (words, names) = read(&terms);
            if names.is_empty() {
                return names;
            }
            let flagged = Spans::new(names.iter().map(|name| name.range.clone()).collect());
            let is_new_term = |at: &usize| {
                let word = &words.list[*at];
                flagged.cover(&word.range)
                    && !word.is(Class::LIBRARY)
                    && self.vocabulary.holds(word, words.key(*at))
            };
            let before = terms.len();
            terms.extend((0..words.list.len()).filter(is_new_term));
            if terms.len() == before {
                return names;
            }
        }
        read(&terms).1
    }

    /// Whether scrubbed text still has a value that could be a secret, on evidence too weak for a finding.
    pub(crate) fn has_doubtful_value(&self, text: &str) -> bool {
        let allowed = Spans::new(self.allowed.spans(text).collect());
        secret::find(text, secret::Certainty::Doubtful).iter().any(|value| !allowed.cover(value))
    }

    fn denies(&self, text: &str) -> bool {
        !self.denylist.find(text).is_empty()
    }

    /// Whether a handle is a word of the skills: a decorator, or the project that they are about.
    fn is_term(&self, handle: &str) -> bool {
        let words = Words::new(handle);
        let is_term = |at: usize| self.vocabulary.holds(&words.list[at], words.key(at));
        let all = 0..words.list.len();
        !account::reads_as_person(handle)
            && all.clone().any(is_term)
            && all.into_iter().all(|at| words.list[at].is(Class::WORD) || is_term(at))
    }

    /// Whether a name that came without a kind is that of a company or of a person.
    pub(crate) fn kind_of_name(&self, name: &str) -> Kind {
        let phrase = fold_phrase(name);
        let (whole, last) =
            (lexicon::classify(&phrase), lexicon::classify(phrase.rsplit(' ').next().unwrap_or("")));
        let is_company =
            whole.has(Class::COMPANY) && !whole.has(Class::GIVEN) || last.has(Class::LEGAL | Class::TRADE);
        if is_company || self.denylist.is_company(name) { Kind::Company } else { Kind::Person }
    }
}

/// Spans of a text, which may overlap.
struct Spans(Vec<Range<usize>>);

impl Spans {
    fn new(mut spans: Vec<Range<usize>>) -> Self {
        spans.sort_by_key(|span| span.start);
        // Each now reaches as far as any that starts before it, so one search settles a question.
        for at in 1..spans.len() {
            spans[at].end = spans[at].end.max(spans[at - 1].end);
        }
        Self(spans)
    }

    fn cover(&self, range: &Range<usize>) -> bool {
        let started = &self.0[..self.0.partition_point(|span| span.start <= range.start)];
        started.last().is_some_and(|span| range.end <= span.end)
    }
}

/// The "bob" of bob@example.com.
fn reserved_addresses(text: &str) -> impl Iterator<Item = Range<usize>> {
    let start = |at: usize| {
        text[..at].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "._+-".contains(c)).len()
    };
    text.match_indices('@').map(move |(at, _)| start(at)..at)
}

/// A listed name with "-example" stuck on is one finding, suffix and all.
fn with_placeholder(name: Range<usize>, placeholders: &[Range<usize>]) -> Range<usize> {
    let touching = placeholders.get(placeholders.partition_point(|span| span.end < name.end));
    match touching.filter(|span| span.start < name.end) {
        Some(span) => name.start.min(span.start)..span.end,
        None => name,
    }
}

/// Joins findings that overlap, so that no part of either is left in the clear.
fn merged(mut found: Vec<Entity>) -> Vec<Entity> {
    found.sort_by_key(|entity| entity.range.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
            kept.kind = kept.kind.min(next.kind);
        }
        overlaps
    });
    found
}

/// `text` with each entity replaced by its kind, such as "[person]".
fn with_kinds(text: &str, entities: &[Entity]) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for entity in entities {
        masked.push_str(&text[done..entity.range.start]);
        masked.push_str(&format!("[{}]", entity.kind));
        done = entity.range.end;
    }
    masked + &text[done..]
}
