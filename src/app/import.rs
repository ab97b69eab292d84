//! Converts other tools' cases to fixtures.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use crate::catalog::{Catalog, distinct_paths};
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::fixture::{self, Case, CaseFiles, Suite};
use crate::library::Library;
use crate::privacy::rewrite::Placeholders;
use crate::privacy::store::{self, Placed};
use crate::privacy::{Known, Mask, Masked, Masker, Mode};
use crate::project::Flags;
use crate::project::{Project, Settings};
use crate::{Error, file};

#[derive(Default)]
pub(crate) struct Imported {
    /// The scrubbed cases, unless they went into a file.
    pub lines: String,
    pub file: Option<String>,
    pub kept: usize,
    pub replaced: usize,
    pub duplicates: usize,
    pub unlabelled: usize,
    pub malformed: usize,
    pub diagnostics: Vec<Diagnostic>,
    /// How many of other tools' cases `run` stops reading, now that the library has a fixture file.
    pub hidden: usize,
}

impl Mask for Imported {
    fn mask(&mut self, masker: &Masker) {
        masker.diagnostics(&mut self.diagnostics);
    }
}

pub(crate) fn run(
    flags: &Flags,
    files: &[PathBuf],
    into: &Path,
    write: bool,
) -> Result<Masked<Imported>, Error> {
    let project = match Project::load(into, flags) {
        // Converting needs no skills: the labels then stay as they are written.
        Err(Error::NoSkills { .. }) if !write && !files.is_empty() => {
            let settings = Settings::load(into, flags)?;
            Project::new(Library::of(Catalog::empty(into), &settings.runtime)?, settings)
        }
        project => project?,
    };
    let catalog = project.catalog();
    let skill = flags.skill.as_deref();
    let mut imported =
        if files.is_empty() { found(catalog, skill)? } else { Suite::read(catalog, files, skill)? };
    let masker = project.masker(&imported)?;
    for case in imported.cases.extract_if(.., |case| masker.audit.flags_label(case)) {
        let (problem, remedy) = (
            "this case's skill is text that holds a real name",
            "Name a skill there. Are the columns swapped?",
        );
        imported.diagnostics.push(Diagnostic::error(Code::MalformedFixture, case.source, problem, remedy));
    }
    let existing = own_cases(catalog, files)?;
    let (scrubbed, replaced) = scrub(&project, &imported.cases)?;

    let mut seen: HashSet<&str> = existing.cases.iter().map(|case| case.id.as_str()).collect();
    let pairs = scrubbed.iter().zip(&imported.cases);
    let new: Vec<_> = pairs
        .filter(|(case, raw)| !seen.contains(&*raw.id) && seen.insert(&case.id))
        .map(|(case, raw)| (case, raw.intent.as_str()))
        .collect();
    let mut result =
        Imported { kept: new.len(), replaced, unlabelled: imported.left_out, ..Imported::default() };
    if write {
        let path = catalog.layout.library_file(fixture::FILE_NAME);
        let mut changes = file::Changes::begin([&path])?;
        let places = store::Appender::new(&existing, catalog).append(&mut changes, &path, &new)?;
        changes.commit()?;
        result.kept = places.iter().filter(|place| matches!(place, Placed::At(_))).count();
        result.file = Some(file::display(&path));
        imported.diagnostics.extend(conflicts(&existing, &new, &places, &path));
        if result.kept > 0 && catalog.fixture_files.is_empty() {
            let converted: Vec<_> = imported.files.iter().map(|file| file.path.clone()).collect();
            let rest = except(CaseFiles::of(catalog).of_other_tools(), &converted);
            result.hidden = Suite::read_found(rest, catalog, None).cases.len();
        }
    } else {
        result.lines = new.iter().map(|(case, _)| case.to_line() + "\n").collect();
    }
    result.duplicates = imported.cases.len() - result.kept;
    result.diagnostics = imported.diagnostics;
    result.diagnostics.retain(|found| found.code != Code::UnknownSkill || !catalog.skills.is_empty());
    result.malformed = result.diagnostics.iter().filter(|found| found.code == Code::MalformedFixture).count();
    Ok(masker.mask(result))
}

/// The cases in all of the library's files of other tools.
fn found(catalog: &Catalog, skill: Option<&str>) -> Result<Suite, Error> {
    let paths = CaseFiles::of(catalog).of_other_tools();
    if paths.is_empty() {
        let problem = format!("found no cases of other tools in {}", file::display(&catalog.layout.path));
        return Err(Error::usage(problem, "Name the file, as in `routeval import cases.csv --write`."));
    }
    Ok(Suite::read_found(paths, catalog, skill))
}

/// A warning for each of `new` that was left out although the case with its request has other labels.
fn conflicts(existing: &Suite, new: &[(&Case, &str)], places: &[Placed], path: &Path) -> Vec<Diagnostic> {
    let mut kept: HashMap<_, _> = existing.cases.iter().map(|case| (case.source.clone(), case)).collect();
    let mut found = Vec::new();
    for ((case, _), place) in new.iter().zip(places) {
        match place {
            Placed::At(line) => _ = kept.insert(Source::of(path).at(*line, 1), case),
            Placed::DuplicateOf(original) => {
                let differs = |other: &&&Case| {
                    (&other.expected, &other.not_skills) != (&case.expected, &case.not_skills)
                };
                found.extend(kept.get(original).filter(differs).map(|_| {
                    let message = format!("not imported: {original} has this request with another label");
                    let help = "Decide which is right, and edit that line. If both are, name one under `ambiguous_with`.";
                    Diagnostic::warning(Code::DuplicateCase, case.source.clone(), message, help)
                }));
            }
        }
    }
    found
}

fn except(paths: Vec<PathBuf>, converted: &[PathBuf]) -> Vec<PathBuf> {
    let converted = distinct_paths(converted.iter().cloned());
    distinct_paths(converted.iter().cloned().chain(paths)).split_off(converted.len())
}

/// The library's fixtures, but for those being converted.
fn own_cases(catalog: &Catalog, converted: &[PathBuf]) -> Result<Suite, Error> {
    let own = except(catalog.fixture_files.clone(), converted);
    if own.is_empty() { Ok(Suite::default()) } else { Suite::read(catalog, &own, None) }
}

/// The cases with placeholders for their entities, and how many were replaced.
fn scrub(project: &Project, cases: &[Case]) -> Result<(Vec<Case>, usize), Error> {
    if project.settings.privacy.mode == Mode::Off {
        let kept = cases.iter().map(|case| case.reworded(|text| Ok(text.to_owned())));
        return Ok((kept.collect::<Result<_, Error>>()?, 0));
    }
    let detector = project.detector()?;
    let mut known = Known::default();
    for (case, text) in cases.iter().flat_map(|case| case.texts().map(move |text| (case, text))) {
        for entity in detector.find(text, &case.allow_entities) {
            known.learn(&text[entity.range], entity.kind);
        }
    }
    let mut placeholders = Placeholders::new(&detector, cases.iter().flat_map(Case::texts));
    let mut replaced = 0;
    let scrubbed = cases.iter().map(|case| {
        case.reworded(|text| {
            let (text, replacements) = placeholders.scrub(text, &case.allow_entities, &known)?;
            replaced += replacements.len();
            Ok(text)
        })
    });
    Ok((scrubbed.collect::<Result<_, Error>>()?, replaced))
}
