//! Writes scrubbed text to disk: whole, in the file's own encoding, and losing no concurrent edit.

use std::path::Path;

use foldhash::HashMap;

use super::Settings;
use super::denylist::{self, Denylist};
use crate::catalog::Catalog;
use crate::diagnostic::Source;
use crate::file::{self, Changes, Decoded, Encoding, ReadError};
use crate::fixture::{Case, EXAMPLES_FILE_NAME, Expected, FORMAT_VERSION, FixtureFile, Suite, Syntax};
use crate::{Error, text};

/// Writes each of `new` that differs from its counterpart in `old`.
pub(crate) fn replace(old: &[FixtureFile], new: &[FixtureFile]) -> Result<(), Error> {
    let changed = old.iter().zip(new).filter(|(old, new)| old.text != new.text);
    let mut changes = Changes::begin(changed.clone().map(|(old, _)| &old.path))?;
    for (old, new) in changed {
        changes.replace(&old.path, &Decoded { text: old.text.clone(), encoding: old.encoding }, &new.text)?;
    }
    changes.commit()
}

/// What became of a new case.
pub(crate) enum Placed {
    /// On this line of the file.
    At(u32),
    DuplicateOf(Source),
}

/// Appends cases to files, leaving out those that the library or an earlier call already has.
pub(crate) struct Appender<'a> {
    catalog: &'a Catalog,
    seen: HashMap<String, Source>,
}

impl<'a> Appender<'a> {
    pub(crate) fn new(suite: &Suite, catalog: &'a Catalog) -> Self {
        Self { catalog, seen: suite.cases.iter().map(keyed).collect() }
    }

    /// Creates the file if need be. Each case comes with its intent as it was before scrubbing, which is only compared.
    pub(crate) fn append(
        &mut self,
        changes: &mut Changes,
        path: &Path,
        new: &[(&Case, &str)],
    ) -> Result<Vec<Placed>, Error> {
        let Self { catalog, seen } = self;
        let mut file = read_or_start(path)?;
        let read = |file: &FixtureFile| file.clone().into_suite(catalog, None).cases;
        // The suite was read before the lock was held.
        let current = read(&file);
        seen.extend(current.iter().map(keyed));

        let line_end = if file.text.contains("\r\n") { "\r\n" } else { "\n" };
        if !file.text.is_empty() && !file.text.ends_with(['\n', '\r']) {
            file.text.push_str(line_end);
        }
        let lines = text::lines(&file.text).count();
        let opening = match path.ends_with(EXAMPLES_FILE_NAME) {
            true => format!("{{\"format_version\": {FORMAT_VERSION}, "),
            false => "{".to_owned(),
        };
        let (mut places, mut added) = (Vec::new(), 0);
        for (case, raw) in new {
            let scrubbed = key(case, &case.intent);
            if let Some(original) = seen.get(&scrubbed).or_else(|| seen.get(&key(case, raw))) {
                places.push(Placed::DuplicateOf(original.clone()));
                continue;
            }
            added += 1;
            let line = (lines + added) as u32;
            places.push(Placed::At(line));
            seen.insert(scrubbed, file.source.at(line, 1));
            file.text.extend([&case.to_line().replacen('{', &opening, 1), line_end]);
        }
        if file.text.trim_start().starts_with('[') || read(&file).len() != current.len() + added {
            let problem =
                format!("{} does not hold one case a line, so a line cannot be appended", file.source.file);
            return Err(Error::usage(
                problem,
                "Convert it with `routeval import`, or name another file with --fixtures.",
            ));
        }
        if added > 0 {
            changes.put(path, file.encoding.encode_for(path, &file.text)?);
        }
        Ok(places)
    }
}

fn keyed(case: &Case) -> (String, Source) {
    (key(case, &case.intent), case.source.clone())
}

/// Equal for requests that differ only in case, accents and punctuation.
fn key(case: &Case, intent: &str) -> String {
    let words = Some(text::normalize(intent)).filter(|words| !words.is_empty());
    let words = words.as_deref().unwrap_or(intent);
    // A request has one right answer, but may be forbidden to any number of skills.
    let forbidden =
        if case.expected == Expected::Anything { case.not_skills.join(" ") } else { String::new() };
    format!("{words}\n{forbidden}\n{:?}", case.before)
}

fn read_or_start(path: &Path) -> Result<FixtureFile, Error> {
    let old = file::read_if_present(path, file::DATA_LIMIT)
        .map_err(|source| Error::Read { path: path.to_owned(), source })?;
    let Decoded { text, encoding } =
        old.unwrap_or(Decoded { text: String::new(), encoding: Encoding::Utf8 { bom: false } });
    Ok(FixtureFile { path: path.to_owned(), source: Source::of(path), text, encoding, syntax: Syntax::Json })
}

/// Stores the denylists of `settings` as one file of keyed hashes.
pub(crate) fn write_hashed_denylist(settings: &Settings, destination: &Path) -> Result<(), Error> {
    let is_replaceable = match file::read(destination, file::DATA_LIMIT) {
        Ok(old) => old.text.trim().is_empty() || denylist::is_hashed(&old.text),
        Err(error) => matches!(error, ReadError::Io(_)),
    };
    if !is_replaceable {
        let problem = format!("{} exists and is not a hashed denylist", file::display(destination));
        return Err(Error::usage(
            problem,
            "Give --hash-denylist a new file; the names cannot be had back from the hashes.",
        ));
    }
    file::write_atomic(destination, Denylist::load(settings)?.to_hashed_file(settings)?.as_bytes())
}
