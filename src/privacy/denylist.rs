//! The user's own list of names, in the clear or as keyed hashes.
//!
//! A name is stored with each of its prefixes, so a text costs one look-up a word.

use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

use foldhash::HashMap;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::contacts::{self, Role};
use super::lexicon::{self, Class};
use super::words::{fold_into, fold_phrase, humps, is_invisible, is_unspaced, pieces};
use super::{Settings, placeholder};
use crate::{Error, file};

const HASHED_HEADER: &str = "routeval-denylist";
const HASHED_VERSION: &str = "1";
/// Hashed beside the names, so that a wrong key is an error and not an empty list.
const KEY_CHECK: &str = "\0key check";
/// Names are easy to guess, so the key has to be hard.
const SHORTEST_KEY: usize = 16;

/// The first half of an HMAC-SHA-256.
type Digest = u128;

/// What a phrase is to the list, as a set of bits.
type Marks = u8;
/// A longer name starts with it.
const PREFIX: Marks = 1;
const NAME: Marks = 2;
/// A contact's given name or surname alone.
const PART: Marks = 4;
const COMPANY: Marks = 8;

#[derive(Default)]
pub(super) struct Denylist {
    clear: HashMap<String, Marks>,
    hashed: HashMap<Digest, Marks>,
    key: Option<Hmac<Sha256>>,
}

impl std::fmt::Debug for Denylist {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Denylist")
    }
}

impl Denylist {
    pub(super) fn load(settings: &Settings) -> Result<Self, Error> {
        let mut list = Self::default();
        for path in &settings.denylist {
            let names = if path.is_dir() {
                contacts::from_pages(path)?
            } else {
                let file::Decoded { text, encoding } = file::read(path, file::DATA_LIMIT)
                    .map_err(|source| Error::Read { path: path.clone(), source })?;
                if is_hashed(&text) {
                    list.add_hashes(path, &text, settings)?;
                    continue;
                }
                let mut names = contacts::from_text(path, &text)?;
                // The code page is a guess. In UTF-8 with a stray byte, it would garble every other name.
                if matches!(encoding, file::Encoding::Legacy(_)) {
                    let intact =
                        contacts::from_text(path, &encoding.misread_as_utf8(&text)).unwrap_or_default();
                    names.extend(
                        intact.into_iter().filter(|(name, _)| !name.contains(char::REPLACEMENT_CHARACTER)),
                    );
                }
                names
            };
            if names.iter().all(|(name, _)| pieces(name).next().is_none()) {
                return Err(Error::usage(
                    format!("the denylist {} holds no names", file::display(path)),
                    "Give a file with one name a line, a CSV or vCard export, or a folder with people/ or companies/.",
                ));
            }
            names.iter().for_each(|(name, role)| list.add_name(name, *role));
        }
        Ok(list)
    }

    fn add_name(&mut self, name: &str, role: Role) {
        let phrase = fold_phrase(name);
        let mut words: Vec<&str> = phrase.split(' ').collect();
        let marks = if role == Role::Company { NAME | COMPANY } else { NAME };
        self.add_phrase(&words, marks);
        let is_ordinary = |word: &str| lexicon::classify(word).has(Class::WORD | Class::PARTICLE);
        let joined = words.concat();
        if words.len() > 1 && !is_ordinary(&joined) {
            self.add_phrase(&[&joined], marks);
        }
        if role == Role::Company && words.pop().is_some_and(|last| lexicon::classify(last).has(Class::LEGAL))
        {
            // People say "Initech" for "Initech Inc".
            if words.len() > 1 || words.iter().any(|word| !is_ordinary(word)) {
                self.add_phrase(&words, marks);
            }
        } else if role == Role::Person {
            let parts: Vec<String> = name
                .split([' ', ',', '-', '_', '\u{3000}'])
                .map(fold_phrase)
                .filter(|part| !part.is_empty())
                .collect();
            if let [first, .., last] = parts.as_slice() {
                for (one, other) in [(first, last), (last, first)] {
                    self.add_phrase(&one.split(' ').chain(other.split(' ')).collect::<Vec<_>>(), NAME);
                }
            }
            for part in parts.iter().filter(|part| part.chars().count() > 2 && !is_ordinary(part)) {
                if part.contains(char::is_alphabetic) {
                    self.add_phrase(&part.split(' ').collect::<Vec<_>>(), PART);
                }
            }
        }
    }

    fn add_phrase(&mut self, words: &[&str], marks: Marks) {
        for length in 1..=words.len() {
            let phrase = words[..length].join(" ");
            if !phrase.is_empty() {
                *self.clear.entry(phrase).or_default() |= if length == words.len() { marks } else { PREFIX };
            }
        }
    }

    fn add_hashes(&mut self, path: &Path, text: &str, settings: &Settings) -> Result<(), Error> {
        let remake = "Make it again with `routeval scrub --denylist NAMES --hash-denylist FILE`.";
        let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        let header: Vec<&str> =
            lines.next().map_or(Vec::new(), |(_, line)| line.split_whitespace().collect());
        let [_, HASHED_VERSION, check, count] = header[..] else {
            let problem = "this hashed denylist is damaged, or from a newer routeval";
            return Err(Error::invalid(path, 1, problem, remake));
        };
        let key = key_from_environment(settings, &format!("the denylist {} is hashed", file::display(path)))?;
        if Digest::from_str_radix(check, 16) != Ok(digest(&key, KEY_CHECK)) {
            return Err(Error::usage(
                format!(
                    "{} is not the key that {} was hashed with",
                    settings.key_variable(),
                    file::display(path)
                ),
                format!("Set it to that key. If the key is lost: {remake}"),
            ));
        }
        let mut entries = 0;
        for (number, line) in lines {
            let entry =
                line.trim().split_once(' ').filter(|(hash, _)| hash.len() == 32).and_then(|(hash, marks)| {
                    Some((Digest::from_str_radix(hash, 16).ok()?, Marks::from_str_radix(marks, 16).ok()?))
                });
            let (hash, marks) =
                entry.ok_or_else(|| Error::invalid(path, number, "this line is not a hash", remake))?;
            *self.hashed.entry(hash).or_default() |= marks;
            entries += 1;
        }
        if count.parse() != Ok(entries) {
            return Err(Error::invalid(path, 1, "this hashed denylist has lost or gained lines", remake));
        }
        self.key = Some(key);
        Ok(())
    }

    /// The whole list as a file that reveals no name.
    pub(super) fn to_hashed_file(&self, settings: &Settings) -> Result<String, Error> {
        let key = key_from_environment(settings, "hashing a denylist needs a key")?;
        let mut entries: std::collections::BTreeMap<Digest, Marks> =
            self.hashed.clone().into_iter().collect();
        for (phrase, marks) in &self.clear {
            *entries.entry(digest(&key, phrase)).or_default() |= marks;
        }
        let check = digest(&key, KEY_CHECK);
        let mut text = format!("{HASHED_HEADER} {HASHED_VERSION} {check:032x} {}\n", entries.len());
        for (hash, marks) in entries {
            let _ = writeln!(text, "{hash:032x} {marks:x}");
        }
        Ok(text)
    }

    fn marks(&self, phrase: &str) -> Marks {
        let hashed = self.key.as_ref().and_then(|key| self.hashed.get(&digest(key, phrase)));
        self.clear.get(phrase).unwrap_or(&0) | hashed.unwrap_or(&0)
    }

    pub(super) fn is_company(&self, name: &str) -> bool {
        self.marks(&fold_phrase(name)) & COMPANY != 0
    }

    /// Where the listed names stand, the longest at each place.
    pub(super) fn find(&self, text: &str) -> Vec<Range<usize>> {
        if self.clear.is_empty() && self.hashed.is_empty() {
            return Vec::new();
        }
        let whole: Vec<_> = pieces(text).collect();
        let mut found = self.find_among(text, &whole);
        let humps: Vec<_> = whole.iter().flat_map(|piece| humps(text, piece.clone())).collect();
        if humps.len() > whole.len() {
            found.extend(self.find_among(text, &humps));
        }
        found
    }

    fn find_among(&self, text: &str, pieces: &[Range<usize>]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        let mut phrase = String::new();
        for (first, start) in pieces.iter().enumerate() {
            phrase.clear();
            let mut longest = None;
            let mut end = start.start;
            for piece in &pieces[first..] {
                if text[end..piece.start].chars().filter(|c| !c.is_whitespace() && !is_invisible(*c)).count()
                    > 2
                {
                    break;
                }
                end = piece.end;
                fold_into(&mut phrase, &text[piece.clone()]);
                let marks = self.marks(&phrase);
                // One contact named Alice must not outlaw alice-example, nor "Don" every "don't".
                let is_contraction = ["'t", "’t"].iter().any(|ending| text[end..].starts_with(ending));
                let is_stock =
                    || placeholder::is_stock_name(&phrase) && placeholder::has_suffix_at(text, end);
                let is_listed = marks & NAME != 0 || marks & PART != 0 && !is_stock();
                if is_listed && !is_contraction || marks == 0 && is_listed_without_its_s(self, &phrase) {
                    longest = Some(start.start..end);
                }
                if marks & PREFIX == 0 {
                    break;
                }
                phrase.push(' ');
            }
            found.extend(longest);
        }
        found
    }
}

pub(super) fn is_hashed(text: &str) -> bool {
    text.trim_start().starts_with(HASHED_HEADER)
}

/// "priyas notes": a possessive typed without its apostrophe.
fn is_listed_without_its_s(list: &Denylist, phrase: &str) -> bool {
    phrase.strip_suffix('s').is_some_and(|name| {
        name.len() > 3
            && !name.ends_with(is_unspaced)
            && list.marks(name) & (NAME | PART) != 0
            && !lexicon::classify(phrase).has(Class::WORD)
    })
}

fn digest(key: &Hmac<Sha256>, phrase: &str) -> Digest {
    let bytes = key.clone().chain_update(phrase).finalize().into_bytes();
    bytes.iter().take(16).fold(0, |digest, byte| digest << 8 | Digest::from(*byte))
}

fn key_from_environment(settings: &Settings, why: &str) -> Result<Hmac<Sha256>, Error> {
    let variable = settings.key_variable();
    let key = std::env::var(variable).unwrap_or_default();
    // A secret pasted into a CI setting often gains a line end.
    let key = key.trim();
    let state = match key.len() {
        0 => "is not set".to_owned(),
        _ => format!("is shorter than {SHORTEST_KEY} characters"),
    };
    Hmac::new_from_slice(key.as_bytes()).ok().filter(|_| key.len() >= SHORTEST_KEY).ok_or_else(|| {
        Error::usage(
            format!("{why}, and {variable} {state}"),
            format!("Set {variable} to the list's key (in CI, from a secret). `openssl rand -hex 32` makes a new one."),
        )
    })
}
