//! Compares routers, or a library before and after an edit.

use std::path::Path;

use serde::Serialize;

use crate::cost::Strategy;
use crate::cost::offer::Offering;
use crate::diagnostic::Code;
use crate::fixture::Suite;
use crate::privacy::Masked;
use crate::progress::Progress;
use crate::project::{Flags, Project};
use crate::record::Record;
use crate::router::registry::WITH_HOOK;
use crate::score::compare::Comparison;
use crate::score::compare::hook::{self, HookEffect};
use crate::{Error, file, score, text};

/// What `compare --format json` prints.
#[derive(Debug, Serialize)]
pub(crate) struct Compared {
    #[serde(flatten)]
    pub comparison: Comparison,
    /// One for each side that is a library. A saved record has no skills to route.
    pub libraries: Vec<Library>,
    /// One for each agent that has stored answers with the prompt hook.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hook: Vec<HookEffect>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Library {
    /// As in `records`; null when there is only one side.
    pub name: Option<String>,
    #[serde(flatten)]
    pub offering: Offering,
}

/// Pricing the hook trains a router, so it is done only `with_tokens`.
pub(crate) fn run(
    flags: &Flags,
    path: &Path,
    after: Option<&Path>,
    with_tokens: bool,
    progress: &dyn Progress,
) -> Result<Masked<Compared>, Error> {
    if !flags.fixtures.is_empty() && is_record(path) && after.is_none_or(is_record) {
        let remedy = "Pass --fixtures to the `routeval run` that writes the record.";
        return Err(Error::usage("--fixtures cannot change the cases of a saved record", remedy));
    }
    let names = after.map(|after| labels([path, after]));
    let (mut libraries, mut notes) = (Vec::new(), Vec::new());
    let mut load = |side: usize, path: &Path| {
        if is_record(path) {
            return super::saved::record(path, flags);
        }
        let project = Project::load(path, flags)?;
        if after.is_none() && project.router_names().len() < 2 {
            return Err(too_few("Name two or more, as in --router bm25,fuzzy."));
        }
        let suite = project.suite()?;
        notes.extend(unseen(&project).filter(|note| !notes.contains(note)));
        let unread = suite.diagnostics.iter().filter(|found| found.code == Code::UnreadFixtures);
        notes.extend(unread.map(|found| format!("{}: {}.", found.source.file, found.message)).take(1));
        let record = super::run::without_baseline(&project, &suite, progress)?;
        let record = record.try_map(|record| with_hook_answers(record, &project, &suite))?;
        // No hook offers tools.
        if project.library.layout.is_tools || !with_tokens {
            return Ok(record);
        }
        let name = names.as_ref().map(|names| names[side].clone());
        let offering =
            project.price_with_hook(progress, |view, hook| Offering::new(view, hook, &Strategy::RIVALS))?;
        libraries.push(Library { name, offering });
        Ok(record)
    };
    let record = load(0, path)?;
    let mut hook = hook::effects(&record, &record);
    let comparison = match after {
        Some(after) => {
            let later = load(1, after)?;
            // A record of one run has one side's answers alone.
            hook = hook::effects(&later, &later);
            if hook.iter().all(|effect| effect.cases == 0) {
                hook = hook::effects(&record, &later);
            }
            record.zip(later).try_map(|(old, new)| versions([path, after], old, new, flags))
        }
        None => record.try_map(|record| match chosen(&record, path, flags)?.as_slice() {
            [] | [_] => Err(too_few(
                "Give a record with several routers, or two records: routeval compare A.json B.json",
            )),
            routers => Ok(Comparison::of_routers(&record, routers)),
        }),
    }?;
    Ok(comparison.map(|mut comparison| {
        libraries.iter().for_each(|library| charge_for_the_hook(&mut comparison, library));
        comparison.notes.extend(notes);
        Compared { comparison, libraries, hook }
    }))
}

/// What the agent's model does not read, and that bears on the figures.
fn unseen(project: &Project) -> Option<String> {
    let (skills, agent) = (&project.library.routed().skills, project.library.view().name());
    let cut = skills.iter().filter(|skill| skill.is_cut).count();
    let uninstalled = skills.iter().filter(|skill| skill.is_uninstalled).count();
    match (cut, uninstalled) {
        _ if !project.library.view().has_skills() => {
            Some(format!("{agent} does not load these skills, so the figures are for them as if installed."))
        }
        (0, 0) => None,
        (_, 0) => Some(format!(
            "The budget of {agent} cuts or removes {}, and the routers read only what is left.",
            text::count(cut, "description")
        )),
        _ => Some(format!(
            "{agent} does not load {}. The accuracy takes them as installed, and the tokens do not.",
            text::count(uninstalled, "skill")
        )),
    }
}

/// Adds the stored answers of the agents, if any was run with the prompt hook. None is asked.
fn with_hook_answers(mut record: Record, project: &Project, suite: &Suite) -> Result<Record, Error> {
    let store = project.answers();
    let is_new = |router: &str| record.answers.iter().all(|answers| answers.router != router);
    let hooked = store.read(&suite.cases, |router| router.ends_with(WITH_HOOK) && is_new(router))?;
    let has_twin = |agent: &str| {
        let (twin, ran) =
            (format!("{agent}{WITH_HOOK}"), record.answers.iter().map(|answers| &answers.router));
        hooked.iter().map(|stored| &stored.router).chain(ran).any(|router| *router == twin)
    };
    let plain = store.read(&suite.cases, |router| has_twin(router) && is_new(router))?;
    let summary = |stored| score::answers::summary(stored, &suite.cases, project.catalog(), &record);
    let summaries: Vec<_> = plain.iter().chain(&hooked).map(summary).collect();
    record.answers.extend(summaries);
    Ok(record)
}

/// The router behind the hook stands in for no model: it is what runs, and costs what its shortlist does.
fn charge_for_the_hook(comparison: &mut Comparison, Library { name, offering }: &Library) {
    let router = &offering.shortlist_router;
    let side = name.as_ref().map_or(router.clone(), |name| format!("{router} ({name})"));
    let contender = comparison.routers.iter_mut().find(|contender| contender.name == side);
    let shortlist = offering.strategies.iter().find(|point| point.name == Strategy::Shortlist.name());
    if let Some((contender, shortlist)) = contender.zip(shortlist) {
        (contender.tokens_per_turn, contender.tokens_of) = (Some(shortlist.tokens), Some(shortlist.name));
    }
}

fn too_few(remedy: &str) -> Error {
    Error::usage("there is only one router, and nothing to compare it with", remedy)
}

fn versions(paths: [&Path; 2], before: Record, after: Record, flags: &Flags) -> Result<Comparison, Error> {
    let (earlier, later) = (chosen(&before, paths[0], flags)?, chosen(&after, paths[1], flags)?);
    let mut routers: Vec<_> =
        later.iter().filter(|name| earlier.contains(name)).map(|name| [*name; 2]).collect();
    if routers.is_empty() {
        routers.push([&before.gate.router, &after.gate.router]);
    }
    let names = labels(paths);
    let Some(mut comparison) = Comparison::of_records([(&names[0], &before), (&names[1], &after)], &routers)
    else {
        return Err(Error::usage(
            format!("{} and {} have no case in common", file::display(paths[0]), file::display(paths[1])),
            "Cases pair by their request and expectation. Run both on the same cases.",
        ));
    };
    for (side, all) in [earlier, later].into_iter().enumerate() {
        let alone: Vec<_> =
            all.into_iter().filter(|name| routers.iter().all(|pair| pair[side] != *name)).collect();
        if !alone.is_empty() {
            comparison.notes.push(format!(
                "Left out {}, which only \"{}\" has.",
                alone.join(", "),
                names[side]
            ));
        }
    }
    Ok(comparison)
}

/// A library is a folder, or the Markdown file of a skill.
pub(crate) fn is_record(path: &Path) -> bool {
    let has = |extension: &str| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension));
    !path.is_dir() && (has("json") || path.exists() && !has("md")) && !crate::catalog::tools::are_in(path)
}

/// The routers of `record` that `--router` names, or else all of them.
fn chosen<'a>(record: &'a Record, path: &Path, flags: &Flags) -> Result<Vec<&'a str>, Error> {
    let present: Vec<_> = record.routers.iter().map(|router| &*router.name).collect();
    let mut chosen = Vec::new();
    for name in &flags.routers {
        let Some(router) = present.iter().find(|router| **router == name) else {
            let hint = text::did_you_mean(name, present.iter().copied());
            let problem = format!("{} has no router named `{name}`", file::display(path));
            return Err(Error::usage(problem, format!("{hint}Its routers are {}.", present.join(", "))));
        };
        if !chosen.contains(router) {
            chosen.push(*router);
        }
    }
    Ok(if chosen.is_empty() { present } else { chosen })
}

/// Short names that tell the two apart.
fn labels(paths: [&Path; 2]) -> [String; 2] {
    let is_mixed = is_record(paths[0]) != is_record(paths[1]);
    let stems = paths.map(|path| {
        let name = if is_record(path) { path.file_stem() } else { path.file_name().filter(|_| !is_mixed) };
        name.map_or("now".into(), |name| name.to_string_lossy().into_owned())
    });
    if stems[0] == stems[1] { ["first", "second"].map(str::to_owned) } else { stems }
}
