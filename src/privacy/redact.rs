//! What is private wherever it stands, in a skill or in settings too: a secret, or a name from the denylist.
//!
//! Other names are guessed at, and only in cases. A skill's author publishes those on purpose.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::phrases::Phrases;
use super::{Entity, Kind, Mode, Settings, Spans, allowance, merged, patterns, with_kinds};
use crate::Error;
use crate::catalog::Catalog;
use crate::text::Redactor;

/// The settings that named each set of denylists. Their redactor is made when a message first needs it.
type Configured = BTreeMap<Vec<PathBuf>, (Settings, OnceLock<Redactor>)>;
static CONFIGURED: Mutex<Configured> = Mutex::new(BTreeMap::new());

/// Makes [`message`] hide the names on the denylists of `settings`. An error outlives its project, and may come before it.
pub(crate) fn remember(settings: &Settings) {
    if !settings.denylist.is_empty() {
        let mut configured = CONFIGURED.lock().unwrap_or_else(PoisonError::into_inner);
        configured.insert(settings.denylist.clone(), (settings.clone(), OnceLock::new()));
    }
}

/// An error or a notice, without secrets and without the names on any denylist that was configured.
pub(crate) fn message(text: &str) -> String {
    let mut text = of_secrets().text(text).into_owned();
    for (settings, redactor) in CONFIGURED.lock().unwrap_or_else(PoisonError::into_inner).values() {
        redactor.get_or_init(|| of(settings, None)).in_place(&mut text);
    }
    text
}

/// For text that belongs to no project, and so has no denylist.
pub(crate) fn of_secrets() -> Redactor {
    of(&Settings::default(), None)
}

/// For a library that is known only by the names of its `skills`, which stay.
pub(crate) fn beside<'a>(
    settings: &Settings,
    skills: impl Iterator<Item = &'a str>,
) -> Result<Redactor, Error> {
    settings.read_denylists()?;
    let mut settings = settings.clone();
    if !settings.denylist.is_empty() {
        settings.allow.extend(skills.map(str::to_owned));
    }
    Ok(of(&settings, None))
}

/// The names of `catalog`'s skills stay, since models and programs answer with them.
pub(crate) fn of(settings: &Settings, catalog: Option<&Catalog>) -> Redactor {
    if settings.mode == Mode::Off {
        return Redactor::OFF;
    }
    // On a list that cannot be read, `read_denylists` ends the command. Only that error is left to print.
    let denylist = settings.names().unwrap_or_default();
    let allow = settings.allow.clone();
    let mut allowed = Phrases::of(&[&allow[..], &settings.placeholders].concat());
    for skill in catalog.filter(|_| !settings.denylist.is_empty()).iter().flat_map(|all| &all.skills) {
        let names = [Some(skill.bare_name()), skill.plugin.as_deref(), skill.alias.as_deref()];
        names.into_iter().flatten().for_each(|name| allowed.insert(name, ()));
    }
    let words = catalog.map(|catalog| words_of_secrets(catalog, &allow)).unwrap_or_default();
    Redactor::new(move |text| {
        let secrets = patterns::secrets(text).into_iter().chain(words.spans(text));
        let secrets = secrets.map(|range| Entity { kind: Kind::Secret, range });
        let names = denylist.find(text).into_iter().map(|range| Entity { kind: Kind::Denylist, range });
        let mut found = merged(secrets.chain(names).collect());
        if !found.is_empty() {
            let allowed = Spans::new(allowed.spans(text).collect());
            found.retain(|Entity { range, .. }| {
                !allowed.cover(range)
                    && !allow.contains(&allowance::digest(&text[range.clone()]))
                    && !is_in_real_path(text, range)
            });
        }
        (!found.is_empty()).then(|| with_kinds(text, &found))
    })
}

/// Reports quote single words of a description, in lower case and without the "key" that gave them away.
fn words_of_secrets(catalog: &Catalog, allow: &[String]) -> Phrases<()> {
    fn telling_words(text: &str) -> impl Iterator<Item = &str> {
        const SHORTEST: usize = 8;
        let words = text.split(|c: char| !c.is_ascii_alphanumeric());
        words.filter(|word| word.len() >= SHORTEST && word.contains(|c: char| c.is_ascii_digit()))
    }
    let mut words = Phrases::default();
    let prose = catalog.skills.iter().flat_map(|skill| [&skill.description, &skill.when_to_use]);
    // Few descriptions have such a word, and the rest need no search.
    for text in prose.filter(|text| telling_words(text).next().is_some()) {
        let secrets = patterns::secrets(text).into_iter().map(|range| &text[range]);
        let secrets = secrets.filter(|secret| !allow.contains(&allowance::digest(secret)));
        secrets.flat_map(telling_words).for_each(|word| words.insert(word, ()));
    }
    words
}

/// A path to something that exists stays, or nobody could open it.
fn is_in_real_path(text: &str, range: &Range<usize>) -> bool {
    const LONGEST_PATH: usize = 4096;
    let ends_path = |c: char| c.is_whitespace() || "\"'`<>(),;".contains(c);
    let before = &text[text.floor_char_boundary(range.start.saturating_sub(LONGEST_PATH))..range.start];
    let start = range.start - before.rsplit(ends_path).next().map_or(0, str::len);
    let rest = &text[range.end..text.floor_char_boundary(range.end + LONGEST_PATH)];
    let length = rest.find(|c| ends_path(c) || "/:".contains(c)).unwrap_or(rest.len());
    let path = text[start..range.end + length].trim_end_matches('.');
    // A line and a column may follow the file's name.
    let is_place = |(_, after): &(&str, &str)| after.chars().all(|c| c.is_ascii_digit() || c == ':');
    let path = path
        .split_once(':')
        .filter(is_place)
        .filter(|(file, _)| start + file.len() > range.start)
        .map_or(path, |(file, _)| file);
    // On Windows, a look at `//host/share` would call that host.
    let is_local = !path.replace('\\', "/").starts_with("//");
    is_local && (path.contains('/') || rest[length..].starts_with('/')) && Path::new(path).exists()
}
