//! Asks each router about one request.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::add;
use crate::Error;
use crate::diagnostic::Source;
use crate::fixture::{Draft, Expected};
use crate::improve::explain::budget::{self, Cut};
use crate::improve::explain::{Decision, Question};
use crate::library::RoutedText;
use crate::privacy::audit::Audit;
use crate::privacy::{Known, Mask, Masked, Masker, Mode};
use crate::progress::Progress;
use crate::project::Project;
use crate::replay::Replay;
use crate::text::{Turn, without_placeholders};

#[derive(Serialize)]
pub(crate) struct Report {
    pub version: u32,
    pub text: String,
    /// The case's earlier turns.
    pub before: Vec<Turn>,
    pub masked: bool,
    /// Empty when no skill may fire; null when any may.
    pub expected: Option<Vec<String>>,
    pub not_skills: Vec<String>,
    /// The case that the labels come from.
    pub fixture: Option<Source>,
    /// A case has this request, as typed or with its names replaced.
    #[serde(skip)]
    pub is_kept: bool,
    /// The command that `add` needs first.
    #[serde(skip)]
    pub conversion: Option<String>,
    /// The agent that a user would ask.
    #[serde(skip)]
    pub agent: &'static str,
    /// The labels that name no skill, and so are free text.
    #[serde(skip)]
    unloaded: Vec<String>,
    pub gated: String,
    #[serde(skip)]
    pub is_gated_a_proxy: bool,
    /// Whether `--router` named the routers.
    #[serde(skip)]
    pub are_named: bool,
    pub as_seen: bool,
    #[serde(skip)]
    pub reads_cut_text: bool,
    /// The skills that are expected or fired, and that no agent loads.
    #[serde(skip)]
    pub uninstalled: BTreeSet<String>,
    /// How many skills could not fire, because the agent lacks them and has the expected one.
    #[serde(skip)]
    pub absent_rivals: usize,
    /// Whether triggers reach a model.
    pub shows_triggers: bool,
    /// What says that the agent sends no descriptions.
    #[serde(skip)]
    pub notice: Option<String>,
    #[serde(skip)]
    pub kind: crate::catalog::Kind,
    /// Words of the request that the budget took from a skill which is expected, or fired.
    pub cut: Vec<Cut>,
    pub routers: Vec<Decision>,
    /// The routers whose stored answer to the request is stale, and that were not asked.
    pub stale: Vec<String>,
    /// The first agent or model that failed on it.
    #[serde(skip)]
    pub failing_model: Option<String>,
}

impl Mask for Report {
    /// The decisions are masked as they are worded, since they quote parts of the request.
    fn mask(&mut self, masker: &Masker) {
        let text = self.text.clone();
        let hide = masker.about(&text);
        self.cut.iter_mut().flat_map(|cut| &mut cut.words).for_each(|word| *word = hide(word));
        let shown = hide(&text);
        self.masked = shown != self.text;
        self.text = shown;
        self.before.iter_mut().for_each(|turn| turn.text = masker.text(&turn.text));
        let labels = self.expected.iter_mut().flatten().chain(&mut self.not_skills);
        labels.filter(|label| self.unloaded.contains(label)).for_each(|label| *label = "(not loaded)".into());
    }
}

pub(crate) fn require_request(text: &str, command: &str) -> Result<(), Error> {
    if text.trim().is_empty() || is_folder(text) {
        return Err(Error::usage(
            "the first argument is not a request",
            format!("Write `routeval {command} \"what the user typed\" PATH`."),
        ));
    }
    Ok(())
}

/// A bare word may be a request, even if a folder has that name.
pub(crate) fn is_folder(text: &str) -> bool {
    (matches!(text, "." | "..") || text.contains(std::path::is_separator)) && Path::new(text).is_dir()
}

pub(crate) fn run(
    project: &Project,
    text: String,
    expect: Option<&str>,
    progress: &dyn Progress,
) -> Result<Masked<Report>, Error> {
    let (catalog, suite) = (project.catalog(), project.suite_if_any()?);
    let expected = expect.map(|label| add::expectation(project, label)).transpose()?;
    // A fixture with this text may tolerate other skills, and `run` would judge by that.
    let alike = suite.cases.iter().filter(|case| {
        case.intent == text && expected.as_ref().is_none_or(|expected| *expected == case.expected)
    });
    let fixture = alike.min_by_key(|case| !case.before.is_empty());
    let case = match fixture {
        Some(case) => case.clone(),
        None => Draft::new(1, text, expected.unwrap_or(Expected::Anything))
            .resolve(&Source::new("the request"), catalog)
            .map_err(|fault| Error::usage(fault.problem.replace("`intent`", "request"), fault.remedy))?,
    };

    let (mut audit, mut is_kept) = (Audit::default(), fixture.is_some());
    if project.settings.privacy.mode != Mode::Off {
        let detector = project.detector()?;
        audit = Audit::new(&detector, &suite, catalog);
        audit.include(&detector, &[(&case.intent, &case.allow_entities)]);
        let mut alike = suite.cases.iter().filter(|kept| kept.expected == case.expected);
        let scrubbed = add::without_names(&detector, &case.intent, &Known::default());
        is_kept |= alike.any(|kept| scrubbed.as_deref() == Some(&*without_placeholders(&kept.intent)));
    }
    let private = project.settings.privacy.mode == Mode::Enforce && audit.flags(&case);
    let masker = project.masker_of(audit);
    let (library, as_seen) = (&project.library, project.settings.flags.as_seen);
    let seen =
        (as_seen || (library.has_known_agent() && library.has_one_listing())).then(|| library.as_seen());
    let routed = seen.as_ref().filter(|_| as_seen).unwrap_or(library.routed());
    let always_on = project.always_on();
    let mask = &masker.about(&case.intent);
    let shows_triggers = project.library.shows_triggers;
    let replay = Replay { catalog: routed, always_on: &always_on, is_private: &|_| private, progress };
    let names_only =
        (library.has_known_agent() && !library.view().sends_descriptions()).then(|| library.view().name());
    let question =
        Question { cases: &replay.prepare(std::slice::from_ref(&case)), shows_triggers, names_only, mask };
    // Without --router, every stored answer is shown. One that was given under another label is as good.
    let (names, shows_all) = (project.router_names(), project.settings.flags.routers.is_empty());
    let twin =
        fixture.or_else(|| suite.cases.iter().find(|one| one.intent == case.intent && one.before.is_empty()));
    let is_wanted = |name: &str| {
        project.router_info(name).stores_answers && (shows_all || names.iter().any(|it| it == name))
    };
    let (mut decisions, mut stale) = (Vec::new(), Vec::new());
    for stored in project.answers().read(twin.map_or(&[], std::slice::from_ref), is_wanted)? {
        match stored.routing(0, routed) {
            Some(answer) => decisions.push(question.recall(&stored.router, answer)?),
            None if stored.answers[0].is_some() && !names.contains(&stored.router) => {
                stale.push(stored.router)
            }
            None => {}
        }
    }
    let mut to_ask = names.clone();
    to_ask.retain(|name| decisions.iter().all(|decision| *decision.name != **name));
    for router in project.routers(&to_ask, progress)? {
        decisions.push(question.ask(&router, progress)?);
    }
    decisions.sort_by_key(|decision| {
        names.iter().position(|name| **name == *decision.name).unwrap_or(names.len())
    });
    let mut failing = decisions.iter().filter(|decision| !decision.causes.is_empty());
    let failing_model =
        failing.find(|it| project.router_info(&it.name).is_noisy).map(|it| it.name.to_string());
    let concerned =
        case.expected.skills().iter().chain(decisions.iter().flat_map(|decision| &decision.fired));
    let cut =
        seen.as_ref().map(|seen| budget::cuts(&case.intent, concerned, catalog, seen)).unwrap_or_default();

    let labels = case.expected.skills().iter().chain(&case.not_skills);
    let concerned =
        case.expected.skills().iter().chain(decisions.iter().flat_map(|decision| &decision.fired));
    let is_uninstalled =
        |name: &&Arc<str>| catalog.find(name).is_some_and(|id| catalog.skill(id).is_uninstalled);
    let uninstalled: BTreeSet<_> = concerned.filter(is_uninstalled).map(ToString::to_string).collect();
    let is_among_installed =
        !case.expected.skills().is_empty() && !labels.clone().any(|name| is_uninstalled(&name));
    let absent_rivals =
        catalog.skills.iter().filter(|skill| is_among_installed && skill.is_uninstalled).count();
    let gated = project.gated_router().router;
    Ok(masker.mask(Report {
        version: 1,
        conversion: super::keep::conversion(project, &suite),
        agent: project.library.agent_to_ask(),
        text: case.intent.clone(),
        before: case.before.clone(),
        masked: false,
        expected: (case.expected != Expected::Anything)
            .then(|| case.expected.skills().iter().map(ToString::to_string).collect()),
        not_skills: case.not_skills.iter().map(ToString::to_string).collect(),
        fixture: fixture.map(|case| case.source.clone()),
        unloaded: labels.filter(|label| catalog.find(label).is_none()).map(ToString::to_string).collect(),
        is_kept,
        is_gated_a_proxy: gated.is_proxy,
        gated: gated.name,
        are_named: !shows_all,
        as_seen: project.settings.flags.as_seen,
        uninstalled,
        absent_rivals,
        reads_cut_text: as_seen || library.routed_text() == RoutedText::Listed,
        shows_triggers,
        notice: names_only.and(library.view().sent().notice.clone()),
        kind: catalog.kind(),
        cut,
        routers: decisions,
        stale,
        failing_model,
    }))
}
