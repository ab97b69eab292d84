//! `routeval suggest`

use std::borrow::Cow;

use super::Exit;
use super::console::{self, Bar};
use super::shared::{LibraryPath, Shared};
use crate::app::project::{self, Project};
use crate::catalog::Catalog;
use crate::fixture::Suite;
use crate::privacy::Mode;
use crate::privacy::audit::Audit;
use crate::progress::Silent;
use crate::repair::suggest::{Options, SuggestInput};
use crate::report::repair::suggest::{Elsewhere, Report, VERSION, table};
use crate::router::Router;
use crate::{Error, report, text};

/// Propose trigger edits that fix failing cases and break none, verified by replay
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval suggest\n  routeval suggest --new --apply\n  \
                        routeval suggest --strict --format diff > triggers.patch")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// Write the edits into the skills and resolvers
    #[arg(long)]
    apply: bool,

    /// Fix only the failures that the baseline does not know
    #[arg(long)]
    new: bool,

    /// Leave out the edits that would be marked as weak
    #[arg(long)]
    strict: bool,

    /// Folds for the estimate on unseen cases; 0 skips it
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = folds)]
    folds: usize,

    /// Decides which case falls in which fold; the edits do not depend on it
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    /// List every case, not only the first few
    #[arg(long)]
    all: bool,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
    Diff,
}

fn folds(given: &str) -> Result<usize, &'static str> {
    given.parse().ok().filter(|folds| matches!(folds, 0 | 2..=100)).ok_or("give 0, or a number from 2 to 100")
}

pub(super) fn run(args: Args, shared: &Shared) -> Result<Exit, Error> {
    let project = shared.open(&args.library.path)?;
    let (suite, (router, _)) = (project.suite()?, project.gated_router());
    // Without --router, nothing starts a program or calls a host, which a search would do many times over.
    let plain = without_flags(&project, &project.catalog);
    let gated_before = plain.gated_router().0;
    let build = |name: &str, catalog: &Catalog| -> Result<Box<dyn Router>, Error> {
        Ok(plain.build_routers(&[name.to_owned()], catalog, &Silent)?.swap_remove(0).router)
    };
    plain.build_routers(std::slice::from_ref(&router), &project.catalog, &Bar::new()).map_err(|error| {
        match error {
            Error::NotRequested { router, .. } => Error::router(
                router,
                "it starts a program or calls a host, and suggest would replay every case many times",
                "Pass --router trigger or --router bm25, then check the edits with `routeval run`.",
            ),
            other => other,
        }
    })?;

    let (masked, shown) = intents(&project, &suite)?;
    let always_on: Vec<_> =
        project.config.always_on.iter().filter_map(|name| project.catalog.find(name)).collect();
    let subject = SuggestInput {
        catalog: &project.catalog,
        cases: &suite.cases,
        masked: &masked,
        shown: &shown,
        placeholders: &project.config.privacy.placeholders,
        always_on: &always_on,
    };
    let options = Options {
        only: args.new.then(|| new_failures(&project, &suite, &router)).transpose()?,
        strict: args.strict,
        first_triggers: room_for_triggers(&project, &router),
        folds: args.folds,
        seed: args.seed,
    };
    let suggestion = subject.suggest(&|catalog| build(&router, catalog), &options, &Bar::new())?;
    let draft = &suggestion.draft;

    let (mut notes, mut other_routers) = (Vec::new(), Vec::new());
    if !suggestion.edits.is_empty() {
        let gated_after = without_flags(&project, &draft.catalog).gated_router().0;
        let mut others = project.router_names();
        others.extend([&gated_before, &gated_after].into_iter().cloned());
        for name in others {
            let is_known =
                name == router || other_routers.iter().any(|other: &Elsewhere| other.router == name);
            // One that needs --router is left to `run`.
            if !is_known
                && let Ok(gain) = subject.gain_under(&|catalog| build(&name, catalog), &draft.catalog)
            {
                other_routers.push(Elsewhere { router: name, gain });
            }
        }
        if gated_after != gated_before {
            notes.push(format!(
                "With these edits most skills have triggers, so `routeval run` gates on {gated_after} instead of \
                 {gated_before}. To keep it, set router = \"{gated_before}\" under [gate] in routeval.toml."
            ));
        } else if gated_before != router {
            notes.push(format!(
                "These edits are verified for {router}, but `routeval run` gates on {gated_before}."
            ));
        }
    }
    if suggestion.was_capped {
        notes.push(format!(
            "Edits for further skills were held back: once most skills have triggers, the gate moves from {router} \
             to trigger. To lift the limit, set router = \"{router}\" under [gate] in routeval.toml."
        ));
    }
    if router != "trigger"
        && project.catalog.short_of_half_with_triggers().is_some()
        && suggestion.in_sample.failing > 0
    {
        notes.push(format!(
            "Most skills here have only a description. {router} reads added triggers, but an agent that is shown \
             descriptions alone does not, so work the phrases into them. suggest never edits a description, so it \
             cannot stop one from attracting a request."
        ));
    }
    notes.extend(caveats(&project, &suite));
    if let files @ [_, ..] = draft.unpatchable_files().as_slice() {
        notes.push(format!("Not UTF-8, so use --apply rather than the diff: {}.", files.join(", ")));
    }

    if args.apply && !suggestion.edits.is_empty() {
        draft.save()?;
    }
    let report = Report {
        version: VERSION,
        router,
        applied: args.apply && !suggestion.edits.is_empty(),
        only_new: args.new,
        files: draft.changed_files(),
        other_routers,
        notes,
        diff: draft.diff(),
        suggestion: &suggestion,
    };
    console::print(&match args.format {
        Format::Table => table(&report, args.all, console::terminal()),
        Format::Json => report::json::render(&report),
        Format::Diff => {
            report.notes.iter().for_each(|note| console::notice(&format!("note: {note}")));
            report::repair::suggest::patch(&report.diff, console::terminal())
        }
    })?;
    Ok(Exit::Passed)
}

/// The project as a plain `routeval run` would see it, over `catalog`.
fn without_flags(project: &Project, catalog: &Catalog) -> Project {
    let options = project::Options { routers: Vec::new(), consent: None, ..project.options.clone() };
    Project { config: project.config.clone(), catalog: catalog.clone(), options }
}

/// How many more skills can have triggers before that moves the gate away from `router`.
fn room_for_triggers(project: &Project, router: &str) -> Option<usize> {
    project
        .catalog
        .short_of_half_with_triggers()
        .filter(|_| project.fixed_gate().is_none() && router != "trigger")
}

/// The intents masked, and as they may be shown. Even with privacy off, a real name makes a poor trigger.
fn intents(project: &Project, suite: &Suite) -> Result<(Vec<String>, Vec<String>), Error> {
    let is_off = project.config.privacy.mode == Mode::Off;
    let audit = match project.detector() {
        Ok(detector) => Audit::new(&detector, suite, &project.catalog),
        Err(_) if is_off => Audit::default(),
        Err(error) => return Err(error),
    };
    let raw = || suite.cases.iter().map(|case| &case.intent);
    let masked: Vec<_> = raw().map(|intent| audit.mask(intent)).map(Cow::into_owned).collect();
    let shown = if is_off || project.options.reveal { raw().cloned().collect() } else { masked.clone() };
    Ok((masked, shown))
}

/// The cases that are new or broken since the baseline.
fn new_failures(project: &Project, suite: &Suite, router: &str) -> Result<foldhash::HashSet<usize>, Error> {
    let baseline = project.baseline()?.ok_or_else(|| {
        Error::usage(
            "--new needs a baseline, and there is none",
            "Drop --new, or write one with `routeval accept`.",
        )
    })?;
    baseline.require(router)?;
    let routers = project.build_routers(&[router.to_owned()], &project.catalog, &Silent)?;
    let mut record = project.replay(&project.catalog, suite, &Audit::default(), &routers, &Silent)?;
    router.clone_into(&mut record.gate.router);
    let changes = baseline.changes(&record, true);
    Ok(changes.broken.iter().chain(&changes.new).map(|changed| changed.case).collect())
}

/// What the replay did not cover.
fn caveats(project: &Project, suite: &Suite) -> Vec<String> {
    let mut notes = Vec::new();
    if project.is_partial() {
        notes.push(
            "Only the chosen cases were replayed, and others may break. Run suggest on the whole library to cover all."
                .to_owned(),
        );
    }
    let unread = suite.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    if unread > 0 {
        notes.push(format!(
            "The fixtures have {}, and those cases protect nothing. `routeval run` lists them.",
            text::count(unread, "error")
        ));
    }
    notes
}
