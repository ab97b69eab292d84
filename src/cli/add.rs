//! `routeval add`

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::scrub::route;
use super::shared::{LibraryPath, Shared, TableOrJson};
use super::{Exit, console};
use crate::app::project::Project;
use crate::catalog::is_fixture_name;
use crate::diagnostic::Source;
use crate::file::{self, ReadError};
use crate::fixture::{self, Case, Draft, Expected, Suite, Syntax};
use crate::privacy::Known;
use crate::privacy::rewrite::{Placeholders, Replacement};
use crate::privacy::store::{self, Placed};
use crate::record::Outcome;
use crate::report::terminal::{BOLD, DIM, GREEN, PLAIN, RED, YELLOW};
use crate::{Error, report, text};

const VERSION: u32 = 1;

/// Turn a misrouted request into a scrubbed fixture
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval add \"is Priya's plane late\" --expect flight-tracker\n  \
                        routeval add \"good morning\" --expect none --dry-run\n  \
                        routeval add - skills --expect calendar < requests.txt")]
pub(super) struct Args {
    /// The request as it was typed; - reads one a line from standard input
    #[arg(default_value = "-")]
    text: String,

    #[command(flatten)]
    library: LibraryPath,

    /// The skill that should fire, or none
    #[arg(long, value_name = "SKILL|none")]
    expect: String,

    /// A name to replace that detection misses; repeatable
    #[arg(long, value_name = "TEXT")]
    entity: Vec<String>,

    /// A name to keep, which the case will list in allow_entities; repeatable
    #[arg(long, value_name = "TEXT")]
    allow: Vec<String>,

    /// Show the case, and write nothing
    #[arg(long)]
    dry_run: bool,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,
}

#[derive(Serialize)]
struct Report {
    version: u32,
    file: String,
    router: String,
    dry_run: bool,
    cases: Vec<Addition>,
}

#[derive(Serialize)]
struct Addition {
    /// Scrubbed.
    intent: String,
    replaced: Vec<Replacement>,
    /// Under the gated router. The first is `error` for a router that the raw text must not reach.
    outcome_before: Outcome,
    outcome: Outcome,
    fired: Vec<Arc<str>>,
    /// Where it stands in the file; null for a duplicate.
    line: Option<u32>,
    duplicate_of: Option<Source>,
    #[serde(skip)]
    case: Case,
    #[serde(skip)]
    raw: String,
}

pub(super) fn run(args: Args, shared: &Shared) -> Result<Exit, Error> {
    let project = shared.open(&args.library.path)?;
    let expected = expectation(&project, &args.expect)?;
    let requests = requests(&args.text)?;
    let suite = project.suite_if_any()?;
    let path = destination(&project, &suite, &expected)?;
    let router = project.gated_router().0;
    let mut cases = scrub_and_route(&project, &args, &requests, &expected, &router)?;
    let new: Vec<_> = cases.iter().map(|addition| (&addition.case, addition.raw.as_str())).collect();
    let places = store::append(&path, &new, &suite, &project.catalog, args.dry_run)?;
    for (addition, place) in cases.iter_mut().zip(places) {
        match place {
            Placed::At(line) => addition.line = Some(line),
            Placed::DuplicateOf(original) => addition.duplicate_of = Some(original),
        }
    }

    let report =
        Report { version: VERSION, file: file::display(&path), router, dry_run: args.dry_run, cases };
    console::print(&match args.format {
        TableOrJson::Table => table(&report),
        TableOrJson::Json => report::json::render(&report),
    })?;
    Ok(Exit::passed_if(report.cases.iter().all(|case| case.duplicate_of.is_none())))
}

pub(super) fn expectation(project: &Project, label: &str) -> Result<Expected, Error> {
    let catalog = &project.catalog;
    match catalog.find(label) {
        _ if label.eq_ignore_ascii_case("none") => Ok(Expected::Nothing),
        Some(skill) => Ok(Expected::Skill(Arc::clone(&catalog.skill(skill).name))),
        None => Err(Error::usage(
            format!("there is no skill named `{label}`"),
            format!(
                "{}`routeval list` shows the skills; --expect none is for a request that needs no skill.",
                catalog.did_you_mean(label)
            ),
        )),
    }
}

/// The requests to add, each with its line of the input.
fn requests(argument: &str) -> Result<Vec<(u32, String)>, Error> {
    let nothing = || {
        Error::usage("there is no request to add", "Give it as the first argument, or pipe in one a line.")
    };
    if argument != "-" {
        // A request of one word may be the name of some folder, but hardly of a library.
        let path = Path::new(argument);
        let is_library =
            argument == "skills" || ["skills", ".claude"].iter().any(|inner| path.join(inner).is_dir());
        if (argument == "." || argument.contains('/') || is_library) && path.is_dir() {
            return Err(Error::usage(
                "the first argument is a folder, not a request",
                "To read standard input, write `routeval add - PATH`.",
            ));
        }
        return if argument.trim().is_empty() {
            Err(nothing())
        } else {
            Ok(vec![(1, argument.trim().to_owned())])
        };
    }
    if io::stdin().is_terminal() {
        return Err(nothing());
    }
    let read = || {
        let mut bytes = Vec::new();
        io::stdin().take(file::DATA_LIMIT + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > file::DATA_LIMIT {
            Err(ReadError::TooLarge(file::DATA_LIMIT))
        } else {
            file::decode(bytes)
        }
    };
    let input = read().map_err(|source| Error::Read { path: "standard input".into(), source })?.text;
    let lines = text::lines(&input).map(|line| (line.number, line.text.trim().to_owned()));
    let requests: Vec<_> = lines.filter(|(_, request)| !request.is_empty()).collect();
    if requests.is_empty() { Err(nothing()) } else { Ok(requests) }
}

/// The file that a later run will read the case from.
fn destination(project: &Project, suite: &Suite, expected: &Expected) -> Result<PathBuf, Error> {
    let catalog = &project.catalog;
    let folder = expected
        .skills()
        .first()
        .and_then(|name| catalog.find(name))
        .map(|skill| catalog.skill(skill).folder());
    if !project.config.fixtures.is_empty() {
        let real = |path: &Path| dunce::canonicalize(path).ok();
        let mut chosen = suite.files.iter().filter(|file| file.syntax == Syntax::Json);
        let own =
            chosen.clone().find(|file| real(&file::parent(&file.path)) == folder.as_deref().and_then(real));
        let remedy = "Name a JSON Lines file with --fixtures, or convert the cases with `routeval import`.";
        let file = own
            .or(chosen.next())
            .ok_or_else(|| Error::usage("none of the chosen fixture files is JSON Lines", remedy))?;
        return Ok(file.path.clone());
    }
    if let Some(foreign) = suite.cases.iter().find(|case| !is_own_fixture(&case.source)) {
        return Err(Error::usage(
            format!(
                "the cases here are in another tool's format, such as {}, and a {} would hide them from `run`",
                foreign.source.file,
                fixture::FILE_NAME
            ),
            format!(
                "Convert them first, as with `routeval import {} --write`, or add the case to that file by hand.",
                foreign.source.file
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

fn scrub_and_route(
    project: &Project,
    args: &Args,
    requests: &[(u32, String)],
    expected: &Expected,
    router: &str,
) -> Result<Vec<Addition>, Error> {
    let detector = project.detector()?;
    let mut known = Known::default();
    for (number, entity) in (1..).zip(&args.entity) {
        // A slip here would let the name through, so it is an error.
        if !requests.iter().any(|(_, request)| Known::mentions(request, entity)) {
            return Err(Error::usage(
                format!("--entity number {number} is not in the text"),
                "Give whole words, spelt as the text has them.",
            ));
        }
        known.insert(entity, detector.kind_of_name(entity));
    }
    for (_, request) in requests {
        for entity in detector.find(request, &args.allow) {
            known.learn(&request[entity.range], entity.kind);
        }
    }

    let input = Source::new(if args.text == "-" { "standard input" } else { "the request" });
    let mut placeholders = Placeholders::new(&detector, requests.iter().map(|(_, request)| request.as_str()));
    let (mut raw, mut scrubbed, mut replacements) = (Vec::new(), Vec::new(), Vec::new());
    for (line, request) in requests {
        let case = |intent: &str| -> Result<Case, Error> {
            let allow_entities =
                args.allow.iter().filter(|name| Known::mentions(intent, name)).cloned().collect();
            let draft = Draft { allow_entities, ..Draft::new(*line, intent, expected.clone()) };
            draft.resolve(&input, &project.catalog).map_err(|fault| {
                Error::invalid(Path::new(&*input.file), fault.line, fault.problem, fault.remedy)
            })
        };
        raw.push(case(request)?);
        let (intent, replaced) = placeholders.scrub(request, &args.allow, &known)?;
        scrubbed.push(case(&intent)?);
        replacements.push(replaced);
    }

    let routers = project.build_routers(&[router.to_owned()], &project.catalog, &console::Bar::new())?;
    let (before, after) =
        (route(project, &routers, &raw, true)?, route(project, &routers, &scrubbed, false)?);
    let results = before.results(router).zip(after.results(router));
    let additions = scrubbed.into_iter().zip(replacements).zip(results).map(
        |((case, replaced), ((raw, before), (_, after)))| Addition {
            replaced,
            outcome_before: before.outcome,
            outcome: after.outcome,
            fired: after.fired.clone(),
            line: None,
            duplicate_of: None,
            raw: raw.intent.clone(),
            intent: case.intent.clone(),
            case,
        },
    );
    Ok(additions.collect())
}

fn table(report: &Report) -> String {
    let mut page = console::terminal().page();
    let router = &report.router;
    for case in &report.cases {
        page.gap();
        match (&case.duplicate_of, case.line) {
            (Some(original), _) => page
                .spans(0, &[(RED, "Not added:"), (PLAIN, "a duplicate of"), (BOLD, &original.to_string())]),
            (None, line) => {
                let verb = if report.dry_run { "Would add" } else { "Added" };
                page.spans(0, &[(GREEN, verb), (BOLD, &format!("{}:{}", report.file, line.unwrap_or(1)))]);
            }
        }
        page.verbatim(PLAIN, &format!("  {}", case.case.to_line()));
        if case.duplicate_of.is_some() {
            page.styled(2, DIM, "To change what it expects, edit that line.");
            continue;
        }
        let replaced: Vec<_> =
            case.replaced.iter().map(|one| format!("{} -> {}", one.kind, one.placeholder)).collect();
        page.line(
            2,
            &if replaced.is_empty() {
                "Found nothing to scrub.".to_owned()
            } else {
                format!("Scrubbed: {}.", replaced.join(", "))
            },
        );
        let fired = if case.fired.is_empty() { "nothing".to_owned() } else { case.fired.join(", ") };
        match (case.outcome_before, case.outcome) {
            (_, Outcome::Error) => {
                page.styled(2, YELLOW, &format!("Not checked: the {router} router failed on it."))
            }
            (Outcome::Pass | Outcome::Error, Outcome::Pass) => {
                page.styled(2, YELLOW, &format!("It does not misroute: it already passes under {router}, so it guards against a regression."));
            }
            (_, Outcome::Pass) => {
                page.styled(2, YELLOW, &format!("Once scrubbed it no longer misroutes under {router}: the real name caused that. Keep a public name with --allow."));
            }
            (Outcome::Pass, after) => {
                page.styled(2, YELLOW, &format!("It passed under {router} until it was scrubbed, and is now {after}. Keep a public name with --allow."));
            }
            (_, after) => {
                page.line(2, &format!("It still misroutes under {router}: {after}, {fired} fired."))
            }
        }
    }
    if report.cases.iter().any(|case| case.line.is_some()) {
        page.gap();
        page.styled(0, DIM, "Read the text for names that were missed; --entity TEXT replaces one.");
        if !report.dry_run && report.cases.iter().any(|case| case.line.is_some() && !case.outcome.passed()) {
            page.styled(0, DIM, "`routeval suggest` proposes a fix.");
        }
    }
    page.finish()
}
