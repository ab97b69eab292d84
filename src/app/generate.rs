//! Has a model write the cases that a library lacks.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::keep;
use crate::catalog::{Kind, SkillId};
use crate::diagnostic::Source;
use crate::fixture::{Case, Draft, Expected, Origin, Suite};
use crate::improve::generate::{
    Dropped, Estimate, Generated, Generator, Kept, Plan, Reason, Step, Targets, takes_cases,
};
use crate::privacy::Masked;
use crate::privacy::store::Placed;
use crate::progress::Progress;
use crate::project::Project;
use crate::router::writer::{self, Writer};
use crate::{Error, file, text};

pub(crate) struct Options<'a> {
    pub cases: usize,
    pub none: Option<usize>,
    pub only: &'a [String],
    pub seed: u64,
    pub dry_run: bool,
}

#[derive(Serialize)]
pub(crate) struct Report {
    pub version: u32,
    /// Only a dry run may have none.
    pub router: Option<String>,
    pub dry_run: bool,
    #[serde(skip)]
    pub kind: Kind,
    pub seed: u64,
    pub cases_per_skill: usize,
    pub skills_with_enough: usize,
    pub needs: Vec<Need>,
    pub estimate: Estimate,
    /// Those made, not counting what the cache answered.
    pub calls: usize,
    /// `max_calls` left some out.
    pub capped: bool,
    pub cases: Vec<Addition>,
    /// The spare requests, which only teach the learned routers.
    pub examples: Vec<Addition>,
    pub dropped: BTreeMap<Reason, usize>,
    pub dropped_requests: Vec<DroppedRequest>,
    pub notes: Vec<Note>,
}

#[derive(Serialize)]
pub(crate) struct Need {
    /// Null for the requests that need no skill.
    pub skill: Option<Arc<str>>,
    pub had: usize,
    pub missing: usize,
    pub added: usize,
}

#[derive(Serialize)]
pub(crate) struct Addition {
    pub intent: String,
    pub expected_skill: Option<Arc<str>>,
    /// The rival that a near miss must not go to.
    pub not_skills: Vec<Arc<str>>,
    pub file: String,
    pub line: u32,
}

#[derive(Serialize)]
pub(crate) struct DroppedRequest {
    /// Null where it holds a real name.
    pub intent: Option<String>,
    pub written_for: Option<Arc<str>>,
    pub reason: Reason,
    /// With `disagreed`, the skill that was named in its place. Null for none.
    pub second_label: Option<String>,
}

/// Calls that gave nothing, for one reason.
#[derive(Serialize)]
pub(crate) struct Note {
    pub step: Step,
    pub reason: String,
    pub calls: usize,
    pub skills: Vec<Option<Arc<str>>>,
}

impl Report {
    /// Not if the cap stopped it, or if failed calls left it with nothing.
    pub(crate) fn is_done(&self) -> bool {
        !self.capped && (self.notes.is_empty() || !self.cases.is_empty())
    }
}

pub(crate) fn run(
    project: &Project,
    options: &Options<'_>,
    progress: &dyn Progress,
) -> Result<Masked<Report>, Error> {
    let (catalog, suite) = (project.catalog(), project.suite_if_any()?);
    catalog.require_skills()?;
    let Options { cases, none, seed, dry_run, .. } = *options;
    if catalog.layout.focused && none > Some(0) {
        let problem = "requests for no skill belong to the whole library, and PATH is one skill";
        return Err(Error::usage(problem, "Leave --none out, or pass the library's folder."));
    }
    let only = options.only.iter().map(|name| chosen(project, name.trim())).collect::<Result<_, _>>()?;
    let router = router(project, dry_run)?;
    let writer = router.map(|name| project.writer(name, progress)).transpose()?;
    let (finders, always_on) =
        (project.build_routers(&["bm25".to_owned()], catalog, progress)?, project.always_on());
    let plan = Plan::new(
        catalog,
        &suite.cases,
        &Targets { cases, none, only, seed },
        &*finders[0].router,
        &always_on,
    );
    // Before anything is paid for.
    if let Some(order) = plan.orders.first() {
        keep::destination(project, &suite, &expected(project, order.skill))?;
    }
    let stored = project.stored_examples()?;
    let known: Vec<_> = suite.cases.iter().chain(&stored.cases).map(|case| case.intent.as_str()).collect();
    let estimate = Estimate::of(&plan, writer.as_ref());
    let mut generated = match router.zip(writer).filter(|_| !plan.orders.is_empty()) {
        Some((name, writer)) if dry_run => {
            estimate.rehearse(&plan, name, &writer, progress)?;
            Generated::default()
        }
        Some((name, writer)) => {
            progress.announce(&announcement(name, estimate, &writer));
            let generated =
                Generator { plan: &plan, writer: &writer, detector: &project.detector()?, progress }
                    .run(&known)?;
            answered(name, generated)?
        }
        None => Generated::default(),
    };
    let [added, examples] = store(project, &suite, &mut generated)?;
    let name = |skill: Option<SkillId>| skill.map(|id| Arc::clone(&catalog.skill(id).name));
    let needs = plan.orders.iter().map(|order| {
        let skill = name(order.skill);
        let added = added.iter().filter(|case| case.expected_skill == skill).count();
        Need { skill, had: order.has, missing: order.missing, added }
    });
    let notes = generated.failures.into_iter().map(|((step, failure), mut skills)| {
        let calls = skills.len();
        skills.sort_unstable_by_key(|skill| (skill.is_none(), *skill));
        skills.dedup();
        Note { step, reason: failure.reason, calls, skills: skills.into_iter().map(name).collect() }
    });
    generated.dropped.sort_by_key(|dropped| dropped.reason);
    let count =
        |reason| (reason, generated.dropped.iter().filter(|dropped| dropped.reason == reason).count());
    let dropped = Reason::ALL.map(count).into();
    let dropped_requests =
        generated.dropped.into_iter().map(|Dropped { intent, skill, reason, second_label }| DroppedRequest {
            intent,
            written_for: name(skill),
            reason,
            second_label,
        });
    Ok(project.masked(Report {
        version: 1,
        router: router.map(str::to_owned),
        dry_run,
        kind: catalog.kind(),
        seed,
        cases_per_skill: cases,
        skills_with_enough: plan.enough,
        needs: needs.collect(),
        estimate,
        calls: generated.calls,
        capped: generated.is_capped,
        cases: added,
        examples,
        dropped,
        dropped_requests: dropped_requests.collect(),
        notes: notes.collect(),
    }))
}

fn router(project: &Project, dry_run: bool) -> Result<Option<&str>, Error> {
    match &project.settings.flags.routers[..] {
        [name] => Ok(Some(name)),
        [] if dry_run => Ok(None),
        [] => Err(Error::usage("`generate` needs a model to write the cases", writer::REMEDY)),
        _ => Err(Error::usage("`generate` asks one model", "Give --router one name.")),
    }
}

fn chosen(project: &Project, name: &str) -> Result<SkillId, Error> {
    let catalog = project.catalog();
    let id = catalog.find(name).ok_or_else(|| {
        let remedy = format!("{}`routeval list` shows the skills.", catalog.did_you_mean(name));
        Error::usage(format!("there is no skill named `{name}`"), remedy)
    })?;
    takes_cases(catalog, catalog.skill(id)).then_some(id).ok_or_else(|| {
        let problem =
            format!("`{name}` gets no cases: it is unlisted, empty, a command, a template or outside PATH");
        Error::usage(problem, "Leave it out of --only. `routeval list` shows the skills.")
    })
}

fn announcement(router: &str, estimate: Estimate, writer: &Writer) -> String {
    let left = writer.calls_left();
    match estimate.most() > left {
        true => format!(
            "{router}: {estimate}. max_calls stops it at {}, and the next run goes on",
            text::thousands(left)
        ),
        false => format!("{router}: {estimate}"),
    }
}

/// A model that never answered is a fault of the set-up, not of one batch.
fn answered(router: &str, generated: Generated) -> Result<Generated, Error> {
    let failures = generated.failures.keys().map(|(_, failure)| failure);
    match failures.min_by_key(|failure| failure.is_held_back).filter(|_| !generated.had_reply) {
        Some(failure) => {
            let remedy = format!("Check the model and the settings under [router.{router}], then run again.");
            Err(Error::router(router, format!("no call gave a reply: {failure}"), remedy))
        }
        None => Ok(generated),
    }
}

fn expected(project: &Project, skill: Option<SkillId>) -> Expected {
    skill.map_or(Expected::Nothing, |id| Expected::Skill(Arc::clone(&project.catalog().skill(id).name)))
}

/// Returns the cases and the examples that were added.
fn store(project: &Project, suite: &Suite, generated: &mut Generated) -> Result<[Vec<Addition>; 2], Error> {
    let (catalog, source) = (project.catalog(), Source::new("the model's reply"));
    let case = |Kept { intent, skill, rival }| {
        let not_skills = Vec::from_iter(rival.map(|id| Arc::clone(&catalog.skill(id).name)));
        let draft = Draft {
            not_skills,
            origin: Origin::Generated,
            ..Draft::new(1, intent, expected(project, skill))
        };
        draft.resolve(&source, catalog).map_err(|fault| Error::usage(fault.problem, fault.remedy))
    };
    let count = generated.kept.len();
    let all = generated.kept.drain(..).chain(generated.spares.drain(..));
    let all: Vec<Case> = all.map(case).collect::<Result<_, _>>()?;
    let new: Vec<_> = all.iter().map(|case| (case, case.intent.as_str())).collect();
    let places = match new.split_at(count) {
        ([], _) => Vec::new(),
        (cases, examples) => keep::with_examples(project, suite, cases, examples, false)?,
    };
    let mut added = [Vec::new(), Vec::new()];
    for (index, (case, (path, place))) in all.into_iter().zip(places).enumerate() {
        match place {
            Placed::At(line) => added[usize::from(index >= count)].push(Addition {
                expected_skill: case.expected.skills().first().cloned(),
                intent: case.intent,
                not_skills: case.not_skills,
                file: file::display(&path),
                line,
            }),
            Placed::DuplicateOf(_) => {
                let skill = case.expected.skills().first().and_then(|name| catalog.find(name));
                generated.dropped.push(Dropped::new(Some(case.intent), skill, Reason::Duplicate));
            }
        }
    }
    Ok(added)
}
