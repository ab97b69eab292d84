//! `routeval import`

use std::path::PathBuf;

use foldhash::HashSet;

use super::shared::Shared;
use super::{Exit, console};
use crate::app::project::Project;
use crate::catalog::{Catalog, distinct_paths};
use crate::diagnostic::Code;
use crate::fixture::{self, Case, Suite};
use crate::privacy::rewrite::Placeholders;
use crate::privacy::store::{self, Placed};
use crate::privacy::{Known, Mode};
use crate::report::terminal::{Page, Terminal};
use crate::text::count;
use crate::{Error, file};

/// Convert other tools' test cases to fixtures, scrubbed and without duplicates
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval import evals/cases/*.json --write\n  \
                        routeval import trigger-eval.json --skill calendar > calendar.routing-eval.jsonl")]
pub(super) struct Args {
    /// Files of skill-creator, agent-skills, pm-skills, NVIDIA skills, waza or skill-reach; or CSV or TSV
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The library that the cases are for
    #[arg(long, value_name = "PATH", default_value = ".")]
    into: PathBuf,

    /// Append the cases to the library's routing-eval.jsonl instead of printing them
    #[arg(long)]
    write: bool,
}

pub(super) fn run(args: Args, shared: &Shared) -> Result<Exit, Error> {
    let project = match shared.open(&args.into) {
        // Converting needs no skills: the labels then stay as they are written.
        Err(Error::NoSkills { .. }) if !args.write => Project {
            catalog: Catalog::empty(&args.into),
            config: shared.config(&args.into)?,
            options: shared.options(),
        },
        project => project?,
    };
    let catalog = &project.catalog;
    let mut imported = Suite::read(catalog, &args.files, shared.skill.as_deref())?;
    let existing = own_cases(catalog, &args.files)?;
    let (scrubbed, replaced) = scrub(&project, &imported.cases)?;

    let mut seen: HashSet<&str> = existing.cases.iter().map(|case| case.id.as_str()).collect();
    let pairs = scrubbed.iter().zip(&imported.cases);
    let new: Vec<_> = pairs
        .filter(|(case, raw)| !seen.contains(&*raw.id) && seen.insert(&case.id))
        .map(|(case, raw)| (case, raw.intent.as_str()))
        .collect();
    let (kept, destination) = if args.write {
        let path = catalog.layout.library_file(fixture::FILE_NAME);
        let places = store::append(&path, &new, &existing, catalog, false)?;
        (
            places.iter().filter(|place| matches!(place, Placed::At(_))).count(),
            format!(" into {}", file::display(&path)),
        )
    } else {
        console::print(&new.iter().map(|(case, _)| case.to_line() + "\n").collect::<String>())?;
        (new.len(), String::new())
    };

    imported
        .diagnostics
        .retain(|diagnostic| diagnostic.code != Code::UnknownSkill || !catalog.skills.is_empty());
    if !shared.reveal && !imported.diagnostics.is_empty() {
        project.audit(&imported)?.mask_diagnostics(&mut imported.diagnostics);
    }
    let malformed =
        imported.diagnostics.iter().filter(|diagnostic| diagnostic.code == Code::MalformedFixture).count();
    let mut page = Terminal::PLAIN.page();
    page.diagnostics(&imported.diagnostics, usize::MAX);
    page.gap();
    page.line(
        0,
        &format!(
            "Imported {}{destination}, with {} replaced.",
            count(kept, "case"),
            count(replaced, "real name")
        ),
    );
    let duplicates = count(imported.cases.len() - kept, "duplicate");
    page.line(
        0,
        &format!(
            "Left out: {duplicates}, {} with no routing label, {malformed} malformed.",
            imported.left_out
        ),
    );
    if args.write && kept > 0 && catalog.fixture_files.is_empty() {
        warn_of_hidden_files(&mut page, catalog, &args.files);
    }
    console::notice(&page.finish());
    Ok(Exit::passed_if(malformed == 0))
}

/// A library's first fixture file ends the search for other tools' cases.
fn warn_of_hidden_files(page: &mut Page, catalog: &Catalog, converted: &[PathBuf]) {
    let hidden = except(fixture::format::discover(catalog), converted);
    if let Some(first) = hidden.first() {
        let (files, first) = (count(hidden.len(), "file"), file::display(first));
        page.line(
            0,
            &format!(
                "`run` no longer reads other tools' cases. Import the rest too: {files}, such as {first}."
            ),
        );
    }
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
    if project.config.privacy.mode == Mode::Off {
        return Ok((cases.to_vec(), 0));
    }
    let detector = project.detector()?;
    let mut known = Known::default();
    for case in cases {
        for entity in detector.find(&case.intent, &case.allow_entities) {
            known.learn(&case.intent[entity.range], entity.kind);
        }
    }
    let mut placeholders = Placeholders::new(&detector, cases.iter().map(|case| case.intent.as_str()));
    let mut replaced = 0;
    let scrubbed = cases.iter().map(|case| {
        let (intent, replacements) = placeholders.scrub(&case.intent, &case.allow_entities, &known)?;
        replaced += replacements.len();
        Ok(case.with_intent(intent))
    });
    Ok((scrubbed.collect::<Result<_, Error>>()?, replaced))
}
