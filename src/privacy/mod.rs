//! Keeps real people, companies and credentials out of fixtures.
//!
//! [`Detector`] combines three sources: shapes (`patterns`, `numbers`), name data read in context
//! (`person`, `company`) and the user's own `denylist`.

mod company;
mod contacts;
mod denylist;
mod full_name;
mod lexicon;
mod numbers;
mod patterns;
mod person;
mod placeholder;
mod words;

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use self::denylist::Denylist;
use self::lexicon::Class;
use self::words::{Words, fold_into, fold_phrase, pieces};
use crate::Error;

/// The `[privacy]` table of routeval.toml.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub mode: Mode,
    /// Lists of names, contacts exports, folders of pages, or hashed lists.
    pub denylist: Vec<PathBuf>,
    /// Real names that may stay.
    pub allow: Vec<String>,
    /// The project's own made-up names.
    pub placeholders: Vec<String>,
    /// The environment variable that holds the key of hashed denylists.
    pub key_env: Option<String>,
}

impl Settings {
    fn key_variable(&self) -> &str {
        self.key_env.as_deref().unwrap_or("ROUTEVAL_DENYLIST_KEY")
    }
}

/// What a finding does to a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    #[default]
    Enforce,
    Warn,
    Off,
}

/// What was found. Where findings overlap, the earlier kind names the whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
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

/// Finds real entities in text, offline, in time linear in its length.
pub(crate) struct Detector {
    denylist: Denylist,
    /// Folded phrases.
    allowed: HashSet<String>,
    placeholders: HashSet<String>,
    /// Folded words of the library's skills, which name the tools that it is about.
    library: HashSet<String>,
    /// Those that it writes with a capital inside a sentence.
    library_proper: HashSet<String>,
}

impl Detector {
    /// `library_text` is the skills' names, descriptions and triggers.
    pub(crate) fn new<'a>(
        settings: &Settings,
        library_text: impl Iterator<Item = &'a str>,
    ) -> Result<Self, Error> {
        let (mut library, mut library_proper) = (HashSet::default(), HashSet::default());
        let mut key = String::new();
        for text in library_text {
            let is_skill_name = !text.contains(' ');
            for piece in pieces(text) {
                key.clear();
                fold_into(&mut key, &text[piece.clone()]);
                if !library.contains(&key) {
                    library.insert(key.clone());
                }
                let starts_sentence = piece.start == 0
                    || [". ", ": ", "\n"].iter().any(|stop| text[..piece.start].ends_with(stop));
                let is_proper = text[piece].starts_with(char::is_uppercase) && !starts_sentence;
                if (is_proper || is_skill_name) && !library_proper.contains(&key) {
                    library_proper.insert(key.clone());
                }
            }
        }
        Ok(Self {
            denylist: Denylist::load(settings)?,
            allowed: folded(&settings.allow),
            placeholders: folded(&settings.placeholders),
            library,
            library_proper,
        })
    }

    /// The entities of `text`, in order and apart. `allowed` is the case's `allow_entities`.
    pub(crate) fn find(&self, text: &str, allowed: &[String]) -> Vec<Entity> {
        let mut found = patterns::find(text);
        let mut words = Words::new(text);
        for at in 0..words.list.len() {
            let (word, key) = (&words.list[at], words.key(at));
            // A library that says "target" or "mark" is not thereby about Target or Mark.
            let vocabulary = if word.is(Class::WORD) && !word.is(Class::TOOL | Class::BRAND) {
                &self.library_proper
            } else {
                &self.library
            };
            let is_everyday = word.is(Class::WORD)
                && word.case == words::Case::Lower
                && !word.is(Class::COMPANY | Class::TOOL);
            if !is_everyday && vocabulary.contains(key) {
                words.list[at].class = word.class | Class::LIBRARY;
            }
        }
        let placeholders = placeholder::spans(text);
        let own_placeholders = occurrences(text, &self.placeholders);
        for span in found.iter().map(|entity| &entity.range).chain(&placeholders).chain(&own_placeholders) {
            words.take_span(span);
        }
        // An address that is no finding is a reserved one, such as bob@example.com.
        for (at, _) in text.match_indices('@') {
            words.take_span(
                &(text[..at].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "._+-".contains(c)).len()
                    ..at),
            );
        }
        let mut add = |kind, ranges: Vec<Range<usize>>| {
            found.extend(ranges.into_iter().map(|range| Entity { kind, range }))
        };
        add(Kind::Company, company::find(text, &mut words));
        add(Kind::Person, person::find(&mut words));
        let denied = self.denylist.find(text).into_iter().map(|name| with_placeholder(name, &placeholders));
        add(Kind::Denylist, denied.collect());
        if found.is_empty() {
            return found;
        }

        let mut exempt = own_placeholders;
        exempt.extend(occurrences(text, &self.allowed));
        exempt.extend(occurrences(text, &folded(allowed)));
        exempt.sort_by_key(|span| span.start);
        // Each span now reaches as far as any that starts before it, so one search settles an entity.
        for at in 1..exempt.len() {
            exempt[at].end = exempt[at].end.max(exempt[at - 1].end);
        }
        found.retain(|entity| {
            let name = &text[entity.range.clone()];
            let start = entity.range.start + name.find(char::is_alphanumeric).unwrap_or(0);
            let end = entity.range.start + name.trim_end_matches(|c: char| !c.is_alphanumeric()).len();
            let before = exempt.partition_point(|span| span.start <= start);
            !exempt[..before].last().is_some_and(|span| end <= span.end)
        });
        merged(found)
    }
}

fn folded(phrases: &[String]) -> HashSet<String> {
    let mut set = HashSet::default();
    for phrase in phrases.iter().map(|phrase| fold_phrase(phrase)) {
        // A trailing space marks a phrase that a longer one starts with.
        set.extend(phrase.match_indices(' ').map(|(at, _)| phrase[..=at].to_owned()));
        set.insert(phrase);
    }
    set
}

/// Where phrases from [`folded`] stand in `text`, whatever their case, accents and punctuation.
fn occurrences(text: &str, phrases: &HashSet<String>) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    if phrases.is_empty() {
        return found;
    }
    let pieces: Vec<Range<usize>> = pieces(text).collect();
    let mut phrase = String::new();
    for (first, start) in pieces.iter().enumerate() {
        phrase.clear();
        for piece in &pieces[first..] {
            fold_into(&mut phrase, &text[piece.clone()]);
            if phrases.contains(&phrase) {
                found.push(start.start..piece.end);
            }
            phrase.push(' ');
            if !phrases.contains(&phrase) {
                break;
            }
        }
    }
    found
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
pub(crate) fn mask(text: &str, entities: &[Entity]) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for entity in entities {
        masked.push_str(&text[done..entity.range.start]);
        masked.push_str(&format!("[{}]", entity.kind));
        done = entity.range.end;
    }
    masked + &text[done..]
}
