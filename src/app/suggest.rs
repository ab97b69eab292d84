//! Searches for trigger edits, and says what they do beyond the router that they were made for.
//! Where triggers reach no model, it says what to reword.

use serde::Serialize;

use crate::catalog::Catalog;
use crate::fixture::Suite;
use crate::improve::edit::Patch;
pub(crate) use crate::improve::suggest::Options;
use crate::improve::suggest::{Gain, SuggestInput, Suggestion};
use crate::library::{Library, without_triggers};
use crate::privacy::audit::Audit;
use crate::privacy::{Mask, Masked, Masker, Mode};
use crate::progress::{Progress, Silent};
use crate::project::{Flags, Project, Settings};
use crate::replay::Replay;
use crate::router::Router;
use crate::{Error, text};

#[derive(Serialize)]
pub(crate) struct Report {
    pub version: u32,
    pub router: String,
    /// Only failures that the baseline does not know were to be fixed.
    pub only_new: bool,
    /// Without that, there are rewordings and never edits.
    pub shows_triggers: bool,
    #[serde(skip)]
    pub has_baseline: bool,
    /// The agent that a user would ask.
    #[serde(skip)]
    pub agent: &'static str,
    /// The agent sends its model no descriptions.
    #[serde(skip)]
    pub sends_names_only: bool,
    #[serde(flatten)]
    pub suggestion: Suggestion,
    pub other_routers: Vec<Elsewhere>,
    #[serde(flatten)]
    pub patch: Patch,
}

/// What the edits do under a router that they were not made for.
#[derive(Serialize)]
pub(crate) struct Elsewhere {
    pub router: String,
    #[serde(flatten)]
    pub gain: Gain,
}

impl Mask for Report {
    fn mask(&mut self, masker: &Masker) {
        let Suggestion { edits, unfixed, rewordings, .. } = &mut self.suggestion;
        for rewording in rewordings {
            rewording.cases.iter_mut().for_each(|case| case.intent = masker.text(&case.intent));
            rewording.rivals.iter_mut().for_each(|rival| rival.text = masker.text(&rival.text));
        }
        let cases = edits
            .iter_mut()
            .flat_map(|edit| &mut edit.fixes)
            .chain(unfixed.iter_mut().map(|left| &mut left.case));
        cases.for_each(|case| case.intent = masker.text(&case.intent));
        unfixed.iter_mut().for_each(|left| left.reason = masker.text(&left.reason));
    }
}

pub(crate) fn run(
    project: &Project,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Masked<Report>, Error> {
    let (mut suite, gated) = (project.suite()?, project.gated_router().router);
    // A trigger made of "yes, do that" would fire on every such reply.
    suite.cases.retain(|case| case.before.is_empty());
    let shows_triggers = project.library.shows_triggers;
    let edits_triggers = shows_triggers && !options.descriptions;
    let router = options.router(&gated, edits_triggers).to_owned();
    let reads_only_triggers = project.router_info(&router).reads_only_triggers;
    let bare = (!edits_triggers).then(|| without_triggers(project.library.routed().clone()));
    let catalog = bare.as_ref().unwrap_or(project.catalog());
    // Without --router, nothing starts a program or calls a host, which a search would do many times over.
    let plain = Project::new(project.library.clone(), without_flags(project));
    let gated_before = plain.gated_router().router.name;
    let build = |name: &str, catalog: &Catalog| -> Result<Box<dyn Router>, Error> {
        Ok(plain.build_routers(&[name.to_owned()], catalog, &Silent)?.swap_remove(0).router)
    };
    plain.build_routers(std::slice::from_ref(&router), catalog, progress).map_err(|error| match error {
        Error::NotRequested { router, .. } => Error::router(
            router,
            "it starts a program or calls a host, and suggest would replay every case many times",
            "Pass --router trigger or --router bm25, then check the edits with `routeval run`. \
             To have a model redraft descriptions, pass --descriptions and name it in --router.",
        ),
        other => other,
    })?;

    // Even with privacy off, a real name makes a poor trigger.
    let is_off = project.settings.privacy.mode == Mode::Off;
    let audit = match project.detector() {
        Err(_) if is_off => Audit::default(),
        detector => Audit::new(&detector?, &suite, project.catalog()),
    };
    let masker = project.masker_of(audit);
    let masked: Vec<_> = suite.cases.iter().map(|case| masker.text(&case.intent)).collect();
    let replay = Replay { catalog, always_on: &project.always_on(), is_private: &|_| false, progress };
    // How many more skills can have triggers before that moves the gate to `trigger`.
    let room = project.catalog().short_of_half_with_triggers().filter(|_| !reads_only_triggers);
    let subject = SuggestInput {
        cases: &replay.prepare(&suite.cases),
        masked: &masked,
        placeholders: &project.settings.privacy.placeholders,
        only: options.new.then(|| new_failures(project, &suite, &gated.name)).transpose()?,
        first_triggers: room.filter(|_| !project.is_gate_fixed()),
    };
    let suggestion = match edits_triggers {
        true => subject.suggest(&|catalog| build(&router, catalog), options, progress)?,
        false => subject.reword(&|catalog| build(&router, catalog))?,
    };
    let draft = &suggestion.draft;

    let (mut notes, mut other_routers) = (Vec::new(), Vec::new());
    if !suggestion.edits.is_empty() {
        let edited = Library::of(draft.catalog.clone(), project.library.loaded_with())?;
        let gated_after = Project::new(edited, without_flags(project)).gated_router().router.name;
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
    let has_triggers = project.catalog().with_triggers() > 0;
    if !shows_triggers && project.routes_triggers() && (has_triggers || gated.name != router) {
        notes.push(format!(
            "No agent lists `triggers:`, and no resolver or hook here reads them, so these cases were routed by \
             {router} on descriptions alone. `routeval run` counts triggers under {}, and may differ.",
            gated.name
        ));
    } else if shows_triggers && options.descriptions {
        notes.push(format!(
            "These cases were routed by {router} on descriptions alone, without the triggers."
        ));
    } else if edits_triggers && room.is_some() && suggestion.in_sample.failing > 0 {
        notes.push(format!(
            "Most skills here have only a description. {router} reads added triggers, but an agent that is shown \
             descriptions alone does not, so work the phrases into them. `routeval suggest --descriptions` \
             works on those."
        ));
    }
    for stored in project.answers().read(&suite.cases, |name| project.router_info(name).stores_answers)? {
        let (name, failing) =
            (&stored.router, stored.fresh().filter(|(_, result)| !result.outcome.passed()).count());
        notes.extend((failing > 0).then(|| {
            format!(
                "By its stored answers, {name} fails {}, which may not be those that {router} fails. \
                 `routeval suggest --descriptions --router {name}` works on them.",
                text::count(failing, "case")
            )
        }));
    }
    notes.extend(caveats(project, &suite));
    let agent = project.library.view();
    notes.extend(agent.because.as_ref().and(agent.sent().notice.clone()));
    let (patch, only_new) = (draft.finish(options.apply, notes, masker.redactor())?, options.new);
    let has_baseline = project.baseline_path().is_some();
    let sends_names_only = project.library.has_known_agent() && !agent.sends_descriptions();
    let report = Report {
        version: 1,
        router,
        only_new,
        shows_triggers,
        has_baseline,
        agent: project.library.agent_to_ask(),
        sends_names_only,
        suggestion,
        other_routers,
        patch,
    };
    Ok(if is_off { masker.wrap(report) } else { masker.mask(report) })
}

/// The settings of a plain `routeval run`.
fn without_flags(project: &Project) -> Settings {
    let flags = Flags { routers: Vec::new(), consent: None, ..project.settings.flags.clone() };
    Settings { flags, ..project.settings.clone() }
}

/// The cases that are new or broken since the baseline.
fn new_failures(project: &Project, suite: &Suite, router: &str) -> Result<foldhash::HashSet<usize>, Error> {
    let baseline = project.baseline(suite)?.ok_or_else(|| {
        Error::usage(
            "--new needs a baseline to tell new failures from old ones, and there is none",
            "Leave out --new, to work on every failing case.",
        )
    })?;
    baseline.require(router)?;
    let routers = project.routers(&[router.to_owned()], &Silent)?;
    let record = project.replay(project.catalog(), suite, &Audit::default(), &routers, &Silent)?;
    let changes = baseline.changes(&record, router, true);
    Ok(changes.broken.iter().chain(&changes.new).map(|changed| changed.case).collect())
}

/// What the replay did not cover.
pub(super) fn caveats(project: &Project, suite: &Suite) -> Vec<String> {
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
