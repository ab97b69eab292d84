//! `routeval explain`

use std::path::Path;

use super::console::{self, Bar};
use super::shared::{LibraryPath, Shared, TableOrJson};
use super::{Exit, add};
use crate::app::project::Project;
use crate::diagnostic::Source;
use crate::fixture::{Case, Draft, Expected, Suite};
use crate::privacy::{self, Entity, Known, Mode};
use crate::repair::explain::Question;
use crate::report::repair::explain::{Report, VERSION, table};
use crate::{Error, report};

/// Show why each router decides as it does on one request
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval explain \"has my plane landed\" --expect flight-tracker\n  \
                        routeval explain \"good morning\" skills --expect none --router bm25")]
pub(super) struct Args {
    /// The request as it was typed
    text: String,

    #[command(flatten)]
    library: LibraryPath,

    /// The skill that should fire, or none [default: as a fixture with this text expects]
    #[arg(long, value_name = "SKILL|none")]
    expect: Option<String>,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,
}

pub(super) fn run(args: Args, shared: &Shared) -> Result<Exit, Error> {
    if args.text.trim().is_empty()
        || (args.text == "." || args.text.contains('/')) && Path::new(&args.text).is_dir()
    {
        return Err(Error::usage(
            "the first argument is not a request",
            "Write `routeval explain \"what the user typed\" PATH`.",
        ));
    }
    let project = shared.open(&args.library.path)?;
    let (catalog, suite) = (&project.catalog, project.suite_if_any()?);
    let expected = args.expect.as_deref().map(|label| add::expectation(&project, label)).transpose()?;
    // A fixture with this text may tolerate other skills, and `run` would judge by that.
    let fixture = suite.cases.iter().find(|case| {
        case.intent == args.text && expected.as_ref().is_none_or(|expected| *expected == case.expected)
    });
    let case = match fixture {
        Some(case) => case.clone(),
        None => Draft::new(1, args.text, expected.unwrap_or(Expected::Anything))
            .resolve(&Source::new("the request"), catalog)
            .map_err(|fault| Error::usage(fault.problem.replace("`intent`", "request"), fault.remedy))?,
    };

    let entities = entities(&project, &suite, &case)?;
    let hidden = if shared.reveal { &[][..] } else { &entities };
    let mut known = Known::default();
    hidden.iter().for_each(|entity| known.insert_with_words(&case.intent[entity.range.clone()], entity.kind));
    let shown = privacy::mask(&case.intent, hidden);
    let mask = |text: &str| if text == case.intent { shown.clone() } else { known.mask(text) };

    let always_on: Vec<_> = project.config.always_on.iter().filter_map(|name| catalog.find(name)).collect();
    let private = project.config.privacy.mode == Mode::Enforce && !entities.is_empty();
    let question = Question { catalog, case: &case, always_on: &always_on, private, mask: &mask };
    let decisions = {
        let bar = Bar::new();
        let routers = project.build_routers(&project.router_names(), catalog, &bar)?;
        routers.iter().map(|router| question.ask(router, &bar)).collect::<Result<Vec<_>, _>>()?
    };

    let label = |label: &std::sync::Arc<str>| {
        if catalog.find(label).is_some() || shared.reveal {
            label.to_string()
        } else {
            "(not loaded)".to_owned()
        }
    };
    let report = Report {
        version: VERSION,
        text: &shown,
        masked: !hidden.is_empty(),
        expected: (case.expected != Expected::Anything)
            .then(|| case.expected.skills().iter().map(label).collect()),
        not_skills: case.not_skills.iter().map(label).collect(),
        fixture: fixture.map(|case| &case.source),
        gated: project.gated_router().0,
        routers: decisions,
    };
    console::print(&match args.format {
        TableOrJson::Table => table(&report, console::terminal()),
        TableOrJson::Json => report::json::render(&report),
    })?;
    // A misroute is what was asked about, not a finding. A router's failure is one.
    Ok(Exit::passed_if(report.routers.iter().all(|decision| decision.error.is_none())))
}

/// What `run` would flag in the request, which includes the names that it finds in the fixtures.
fn entities(project: &Project, suite: &Suite, case: &Case) -> Result<Vec<Entity>, Error> {
    if project.config.privacy.mode == Mode::Off {
        return Ok(Vec::new());
    }
    let (detector, mut known) = (project.detector()?, Known::default());
    let audit = privacy::audit::Audit::new(&detector, suite, &project.catalog);
    audit.findings.iter().for_each(|finding| known.learn(&finding.text, finding.kind));
    for entity in detector.find(&case.intent, &case.allow_entities) {
        known.learn(&case.intent[entity.range], entity.kind);
    }
    Ok(detector.find_with(&case.intent, &case.allow_entities, &known))
}
