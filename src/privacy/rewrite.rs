//! Replaces entities with placeholders, and leaves every other byte alone.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::audit::Audit;
use super::lexicon::{self, Class};
use super::scan::{Finding, scan};
use super::words::{fold_phrase, is_unspaced};
use super::{Detector, Kind, Known, account, placeholder};
use crate::catalog::Catalog;
use crate::fixture::{Case, FixtureFile, Suite};
use crate::{Error, file};

/// A replacement changes the context of its neighbours, and can uncover one more entity.
const MOST_PASSES: usize = 8;

#[derive(Debug, serde::Serialize)]
pub(crate) struct Replacement {
    pub kind: Kind,
    pub placeholder: String,
}

/// Gives each entity one placeholder, and no two entities the same.
pub(crate) struct Placeholders<'a> {
    detector: &'a Detector<'a>,
    given: HashMap<(Kind, String), String>,
    /// Stems that the text already uses for something else.
    in_use: HashSet<String>,
    /// The next number to try in each supply.
    next: HashMap<Kind, usize>,
}

impl<'a> Placeholders<'a> {
    /// The placeholders that `texts` already hold are never handed out.
    pub(crate) fn new<'t>(detector: &'a Detector<'a>, texts: impl Iterator<Item = &'t str>) -> Self {
        let in_use = texts.flat_map(placeholder::stems_in).collect();
        Self { detector, given: HashMap::default(), in_use, next: HashMap::default() }
    }

    /// Keeps a real Carol from becoming carol-example.
    fn avoid(&mut self, entity: &str) {
        let words = fold_phrase(entity);
        self.in_use
            .extend(words.split(' ').filter(|word| placeholder::is_stock_name(word)).map(str::to_owned));
    }

    fn of(&mut self, kind: Kind, text: &str) -> String {
        let has_root = matches!(kind, Kind::Path | Kind::Handle);
        let (root, account) = text.split_at(if has_root { account::start_in(text) } else { 0 });
        let identity = identity(kind, account);
        let kind = if kind == Kind::Denylist { self.detector.kind_of_name(text) } else { kind };
        if let Some(given) = self.given.get(&identity) {
            return format!("{root}{given}");
        }
        let next = self.next.entry(placeholder::supply(kind)).or_default();
        let mut refusals = 0;
        let chosen = loop {
            let stem = placeholder::stem(kind, *next);
            *next += 1;
            if self.in_use.contains(&stem) {
                continue;
            }
            // A denylist may hold "Alice", and a skill may be about "grace periods".
            let candidate = placeholder::around(kind, &stem);
            let is_library_word =
                placeholder::is_stock_name(&stem) && self.detector.vocabulary.attracts(&stem);
            refusals += 1;
            if !is_library_word && self.detector.find(&candidate, &[]).is_empty() || refusals > 64 {
                break candidate;
            }
        };
        format!("{root}{}", self.given.entry(identity).or_insert(chosen))
    }

    /// Scrubs one text. Returns it with what was replaced.
    pub(crate) fn scrub(
        &mut self,
        text: &str,
        allowed: &[String],
        known: &Known,
    ) -> Result<(String, Vec<Replacement>), Error> {
        let (mut text, mut replaced) = (text.to_owned(), Vec::new());
        for _ in 0..MOST_PASSES {
            let entities = self.detector.find_with(&text, allowed, known);
            if entities.is_empty() {
                return Ok((text, replaced));
            }
            entities.iter().for_each(|entity| self.avoid(&text[entity.range.clone()]));
            let mut edits = Vec::new();
            for entity in entities {
                let placeholder = self.of(entity.kind, &text[entity.range.clone()]);
                edits.push((entity.range.clone(), set_apart(&placeholder, &text, entity.range)));
                replaced.push(Replacement { kind: entity.kind, placeholder });
            }
            text = apply(&text, &edits);
        }
        Err(placeholders_are_denied())
    }
}

fn placeholders_are_denied() -> Error {
    Error::usage(
        "the placeholders are themselves flagged, so nothing was changed",
        "Take the word \"example\" off the denylist.",
    )
}

/// Equal for two spellings of one entity.
fn identity(kind: Kind, text: &str) -> (Kind, String) {
    match kind {
        Kind::Person | Kind::Company | Kind::Denylist => {
            let phrase = fold_phrase(text);
            let is_ending = |word: &str| word == "example" || lexicon::classify(word).has(Class::LEGAL);
            let name = phrase
                .rsplit_once(' ')
                .filter(|(_, last)| is_ending(last))
                .map_or(&*phrase, |(name, _)| name);
            (Kind::Person, name.to_owned())
        }
        Kind::Phone => {
            let digits = fold_phrase(text).replace(' ', "");
            (kind, digits.strip_prefix('1').filter(|rest| rest.len() == 10).unwrap_or(&digits).to_owned())
        }
        Kind::Card | Kind::Iban | Kind::Ssn | Kind::Address => (kind, fold_phrase(text).replace(' ', "")),
        Kind::Email | Kind::Handle | Kind::Path => (kind, text.to_lowercase()),
        Kind::Url | Kind::Secret => (kind, text.to_owned()),
    }
}

/// Keeps a placeholder a word of its own where the entity was part of one, as in "jane2024".
fn set_apart(placeholder: &str, text: &str, entity: Range<usize>) -> String {
    let is_letter = |c: char| c.is_alphanumeric() && !is_unspaced(c);
    let (before, after) = (&text[..entity.start], &text[entity.end..]);
    let ends_in_escape = before.strip_suffix(['n', 'r', 't']).is_some_and(|rest| rest.ends_with('\\'))
        || before
            .len()
            .checked_sub(6)
            .and_then(|start| before.get(start..))
            .is_some_and(|end| end.starts_with("\\u"));
    let hyphen = |is_needed| if is_needed { "-" } else { "" };
    let is_flags_value = before.ends_with(" -p") || before.ends_with(" -P");
    let is_glued = before.ends_with(is_letter)
        && !ends_in_escape
        && !is_flags_value
        && placeholder.starts_with(is_letter);
    format!("{}{placeholder}{}", hyphen(is_glued), hyphen(after.starts_with(is_letter)))
}

/// `edits` are in order and apart.
fn apply(text: &str, edits: &[(Range<usize>, String)]) -> String {
    let mut edited = String::with_capacity(text.len());
    let mut done = 0;
    for (range, replacement) in edits {
        edited.push_str(&text[done..range.start]);
        edited.push_str(replacement);
        done = range.end;
    }
    edited + &text[done..]
}

/// A suite's files with their entities replaced. Nothing is written yet.
pub(crate) struct Rewrite {
    /// The same files and the same cases, in the same order.
    pub suite: Suite,
    /// Each entity with its placeholder. A name found once is replaced wherever else it stands.
    pub replacements: Vec<(Finding, String)>,
    /// The files as they were, but masked, for a preview that publishes nothing.
    pub masked: Vec<String>,
}

impl Rewrite {
    /// `skill` is the subject of another tool's file, as it was when the suite was read.
    pub(crate) fn new(
        detector: &Detector,
        audit: &Audit,
        suite: &Suite,
        catalog: &Catalog,
        skill: Option<&str>,
    ) -> Result<Self, Error> {
        // When only part of the library is scrubbed, the rest has placeholders too.
        let chosen: HashSet<_> = suite.files.iter().map(|file| &file.path).collect();
        let others = catalog.fixture_files.iter().filter(|path| !chosen.contains(path));
        let others: Vec<_> = others.filter_map(|path| file::read_text(path, file::DATA_LIMIT).ok()).collect();
        let texts = suite.files.iter().map(|file| &file.text).chain(&others);
        let mut placeholders = Placeholders::new(detector, texts.map(String::as_str));
        let mut rewrite = Self { suite: suite.clone(), replacements: Vec::new(), masked: Vec::new() };
        let mut in_first_pass = None;
        for _ in 0..MOST_PASSES {
            let findings = scan(detector, &audit.known, &rewrite.suite, catalog);
            let in_first_pass = *in_first_pass.get_or_insert(findings.len());
            if findings.is_empty() {
                let (first_pass, later) = rewrite.replacements.split_at(in_first_pass);
                rewrite.masked = masked_texts(suite, first_pass, later);
                // Replacing a name with a stray backslash in it can mend a malformed line. That case has no "before".
                let lines: HashSet<_> = suite.cases.iter().map(|case| &case.source).collect();
                rewrite.suite.cases.retain(|case| lines.contains(&case.source));
                return check_cases(suite, &rewrite.suite, catalog).map(|()| rewrite);
            }
            findings.iter().for_each(|finding| placeholders.avoid(&finding.text));
            let mut edits = vec![Vec::new(); suite.files.len()];
            for finding in findings {
                let Some(place) = &finding.place else { continue };
                let (file, placeholder) =
                    (&rewrite.suite.files[place.file], placeholders.of(finding.kind, &finding.text));
                let written = if place.is_number {
                    format!("\"{placeholder}\"")
                } else if finding.kind == Kind::Path {
                    // The root keeps the escapes that the file gave it.
                    let root = account::start_in;
                    let old = &file.text[place.range.clone()];
                    let old = &old[..old.find("\\u").unwrap_or(old.len())];
                    format!("{}{}", &old[..root(old)], &placeholder[root(&placeholder)..])
                } else {
                    set_apart(&placeholder, &file.text, place.range.clone())
                };
                edits[place.file].push((place.range.clone(), written));
                rewrite.replacements.push((finding, placeholder));
            }
            let files = std::mem::take(&mut rewrite.suite.files).into_iter().zip(edits);
            let files = files.map(|(file, edits)| FixtureFile { text: apply(&file.text, &edits), ..file });
            rewrite.suite = suite.with_files(files.collect(), catalog, skill);
        }
        Err(placeholders_are_denied())
    }
}

/// Each file's text with whatever was replaced in it masked.
fn masked_texts(suite: &Suite, first_pass: &[(Finding, String)], later: &[(Finding, String)]) -> Vec<String> {
    let mut edits = vec![Vec::new(); suite.files.len()];
    for (finding, _) in first_pass {
        if let Some(place) = &finding.place {
            edits[place.file].push((place.range.clone(), format!("[{}]", finding.kind)));
        }
    }
    // Their places are in a text that was already edited.
    let mut uncovered = Known::default();
    later.iter().for_each(|(finding, _)| uncovered.insert(&finding.text, finding.kind));
    suite.files.iter().zip(edits).map(|(file, edits)| uncovered.mask(&apply(&file.text, &edits))).collect()
}

/// A rewrite must not cost a case or a label, as it could where YAML or CSV is scanned as plain lines.
fn check_cases(before: &Suite, after: &Suite, catalog: &Catalog) -> Result<(), Error> {
    let skills = |case: &Case| -> Vec<_> {
        case.expected.skills().iter().chain(&case.not_skills).map(|label| catalog.find(label)).collect()
    };
    let lost = before.cases.iter().enumerate().find(|(index, case)| {
        after
            .cases
            .get(*index)
            .is_none_or(|new| new.source.file != case.source.file || skills(new) != skills(case))
    });
    match lost {
        None => Ok(()),
        Some((_, case)) => Err(Error::Invalid {
            file: case.source.file.to_string(),
            line: case.source.line,
            problem: "a placeholder would break this case, so nothing was changed".to_owned(),
            remedy: "Replace the entities here by hand, then run the command again.".to_owned(),
        }),
    }
}
