//! Puts new cases into the files that a later run reads them from.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::catalog::is_fixture_name;
use crate::diagnostic::Source;
use crate::file::{self, Changes};
use crate::fixture::{self, Case, Expected, Suite, Syntax};
use crate::privacy::store::{self, Placed};
use crate::project::Project;

/// Appends each scrubbed case to its skill's file, all or none. The text beside a case is its intent
/// before scrubbing, which is only compared. Returns each one's file and place, in their order.
pub(crate) fn cases(
    project: &Project,
    suite: &Suite,
    new: &[(&Case, &str)],
    dry_run: bool,
) -> Result<Vec<(PathBuf, Placed)>, Error> {
    with_examples(project, suite, new, &[], dry_run)
}

/// [`cases`], and in the same change `examples` to the library's file of them. Their places come last.
pub(crate) fn with_examples(
    project: &Project,
    suite: &Suite,
    cases: &[(&Case, &str)],
    examples: &[(&Case, &str)],
    dry_run: bool,
) -> Result<Vec<(PathBuf, Placed)>, Error> {
    let mut by_file: BTreeMap<PathBuf, Vec<usize>> = BTreeMap::new();
    let mut known = foldhash::HashMap::default();
    for (index, (case, _)) in cases.iter().enumerate() {
        let skill = case.expected.skills().first();
        let path = match known.entry(skill) {
            Entry::Occupied(path) => path.into_mut(),
            Entry::Vacant(place) => place.insert(destination(project, suite, &case.expected)?),
        };
        by_file.entry(path.clone()).or_default().push(index);
    }
    let new = [cases, examples].concat();
    if !examples.is_empty() {
        by_file.entry(project.examples_path()).or_default().extend(cases.len()..new.len());
    }
    let mut changes = Changes::begin(by_file.keys().filter(|_| !dry_run))?;
    let mut appender = store::Appender::new(suite, project.catalog());
    let mut places = BTreeMap::new();
    for (path, indices) in &by_file {
        let cases: Vec<_> = indices.iter().map(|index| new[*index]).collect();
        let placed = appender.append(&mut changes, path, &cases)?;
        places.extend(indices.iter().zip(placed).map(|(index, place)| (index, (path.clone(), place))));
    }
    if !dry_run {
        changes.commit()?;
    }
    Ok(places.into_values().collect())
}

fn import_command(project: &Project) -> String {
    match file::shell_word(&project.catalog().layout.path).as_ref() {
        "." => "routeval import --write".to_owned(),
        path => format!("routeval import --write --into {path}"),
    }
}

/// The command that must come before a case can be added, if the library's cases are another tool's.
pub(crate) fn conversion(project: &Project, suite: &Suite) -> Option<String> {
    foreign_case(suite).filter(|_| project.settings.fixtures.is_empty()).map(|_| import_command(project))
}

fn foreign_case(suite: &Suite) -> Option<&Case> {
    suite.cases.iter().find(|case| !is_own_fixture(&case.source))
}

/// The file that a later run will read the case from.
pub(crate) fn destination(project: &Project, suite: &Suite, expected: &Expected) -> Result<PathBuf, Error> {
    let catalog = project.catalog();
    let folder = expected
        .skills()
        .first()
        .and_then(|name| catalog.find(name))
        .map(|skill| catalog.skill(skill).folder());
    if !project.settings.fixtures.is_empty() {
        let real = |path: &Path| dunce::canonicalize(path).ok();
        let mut chosen = suite.files.iter().filter(|file| file.syntax == Syntax::Json);
        let own =
            chosen.clone().find(|file| real(&file::parent(&file.path)) == folder.as_deref().and_then(real));
        let remedy = "Name a JSON Lines file with --fixtures, or convert the cases with `routeval import`.";
        let file = own
            .or(chosen.next())
            .ok_or_else(|| Error::usage("none of the chosen fixtures is JSON Lines", remedy))?;
        return Ok(file.path.clone());
    }
    if let Some(foreign) = foreign_case(suite) {
        return Err(Error::usage(
            format!(
                "the cases here are in another tool's format, such as {}, and a {} would hide them from `run`",
                foreign.source.file,
                fixture::FILE_NAME
            ),
            format!(
                "Convert them first with `{}`, or add the case to that file by hand.",
                import_command(project)
            ),
        ));
    }
    Ok(match folder {
        Some(folder) => folder.join(fixture::FILE_NAME),
        None => catalog.layout.library_file(fixture::FILE_NAME),
    })
}

fn is_own_fixture(source: &Source) -> bool {
    is_fixture_name(&file::name(Path::new(&*source.file)))
}
