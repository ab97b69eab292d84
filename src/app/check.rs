//! The front door: what each agent makes of the library, with or without cases.

mod against;
mod findings;
mod survey;

use std::time::Instant;

pub(crate) use against::Against;
pub(super) use survey::{Survey, deciding_settings};

use super::answers;
use super::project::Project;
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::gate::{self, Terms};
use crate::privacy::Masked;
use crate::progress::Progress;
use crate::record::{Answers, Check, LookAlike, Record};
use crate::replay::decisions;
use crate::router::kind::Reads;
use crate::{Error, lint};

pub(crate) fn run(
    project: &mut Project,
    against: Option<&Against>,
    require_fresh: bool,
    progress: &dyn Progress,
) -> Result<Masked<Record>, Error> {
    let started = Instant::now();
    project.config.always_on = project.always_on_under_check();
    refresh_answers(project, against, progress)?;
    let (gated, because) = gated_router(project);
    let routers = router_names(project, &gated);
    let (examined, look_alikes) =
        rayon::join(|| Survey::of(project, &routers, progress), || look_alikes(project));
    let (record, survey) = examined?;
    let record = super::details::add(record, project, &survey.agents, progress)?;
    let is_proxy = project.is_proxy(&gated);
    Ok(record.map(|mut record| {
        let (agents, routed_on) = (survey.views.clone(), survey.routed_on.clone());
        record.check = Some(Check { agents, routed_on, is_proxy, look_alikes });
        (record.gate.router, record.gate.chosen_because) = (gated, because.to_owned());
        if let Some(against) = against {
            against.compare(&mut record, project, &survey);
            record.baseline = against.case_changes(&record, project).filter(|_| !is_proxy);
        }
        record
            .diagnostics
            .extend(require_fresh.then(|| stale_answers(&record, project)).into_iter().flatten());
        let terms =
            Terms { rule: Some(rule(against)), by_case: record.baseline.is_some(), router_errors: !is_proxy };
        // The floors are on a router's figures, which are `run`'s business.
        let limits = gate::Settings { max_tokens: project.config.gate.max_tokens, ..Default::default() };
        gate::judge(&mut record, &limits, terms);
        record.gate.advice.extend(against.and_then(|against| against.advice(&record)));
        record.timing.total_ms = started.elapsed().as_micros() as f64 / 1e3;
        record
    }))
}

/// Asks the agents and models that `--router` names.
fn refresh_answers(
    project: &Project,
    against: Option<&Against>,
    progress: &dyn Progress,
) -> Result<(), Error> {
    let names: Vec<_> =
        project.options.routers.iter().filter(|name| project.is_noisy(name)).cloned().collect();
    if names.is_empty() {
        return Ok(());
    }
    let suite = project.suite()?;
    let masker = project.masker(&suite)?;
    for router in project.build_routers(&names, &project.catalog, progress)? {
        answers::refresh(project, (&suite, &masker.audit), router, against.map(Against::newest), progress)?;
    }
    Ok(())
}

fn stale_answers(record: &Record, project: &Project) -> Vec<Diagnostic> {
    let error = |message, router: &str| {
        let help = format!("Run `routeval run --router {router}`, and commit {}.", decisions::FILE_NAME);
        Diagnostic::error(Code::StaleAnswers, Source::of(&answers::path(project)), message, help)
    };
    if record.answers.is_empty() {
        return vec![error("--require-fresh finds no stored answers".to_owned(), "AGENT")];
    }
    let lacking = record.answers.iter().filter(|answers| answers.stale + answers.unasked > 0);
    let describe = |answers: &Answers| {
        format!(
            "of the answers of {}, {} are stale and {} not yet asked",
            answers.router, answers.stale, answers.unasked
        )
    };
    lacking.map(|answers| error(describe(answers), &answers.router)).collect()
}

/// What the harm rule asks, in words.
pub(super) fn rule(against: Option<&Against>) -> &'static str {
    if against.is_some() {
        "no skill may be harmed, and no new error may appear"
    } else {
        "only what is certain fails"
    }
}

/// Whether `check` can run the router unasked, and on text that the agent's model sees.
fn is_usable(project: &Project, name: &str) -> bool {
    let is_asked_for = project.options.routers.iter().any(|asked| asked == name);
    // A model's answers come through the decisions file.
    (is_asked_for && !project.is_noisy(name))
        || project.config.router.kind(name).is_none_or(|kind| {
            !kind.leaves_process && (kind.reads != Reads::Triggers || project.shows_triggers())
        })
}

fn gated_router(project: &Project) -> (String, &'static str) {
    match project.gated_router() {
        (name, _) if !is_usable(project, &name) => ("bm25".to_owned(), "it reads what the model is shown"),
        gated => gated,
    }
}

fn router_names(project: &Project, gated: &str) -> Vec<String> {
    let others = project.router_names().into_iter().filter(|name| name != gated && is_usable(project, name));
    [gated.to_owned()].into_iter().chain(others).collect()
}

fn look_alikes(project: &Project) -> Vec<LookAlike> {
    let pairs = lint::look_alikes(&project.catalog).into_iter().map(|pair| LookAlike {
        skills: pair.skills.map(|id| project.catalog.skill(id).name.clone()),
        similarity: pair.similarity,
        shared: pair.shared,
    });
    pairs.collect()
}
