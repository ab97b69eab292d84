//! The front door: what each agent makes of the library, with or without cases.

mod findings;

use std::time::Instant;

use super::project::Project;
use super::sight::{self, Loaded, Sight};
use crate::privacy::Masked;
use crate::progress::Progress;
use crate::record::{AgentView, Budget, Check, LookAlike, Record};
use crate::router::kind::Reads;
use crate::runtime::Cap;
use crate::{Error, gate, lint};

pub(crate) fn run(project: &Project, progress: &dyn Progress) -> Result<Masked<Record>, Error> {
    let started = Instant::now();
    let (agents, suite) = rayon::join(|| sight::agents(project), || project.suite_if_any());
    let (agents, suite) = (agents?, suite?);
    let sight = Sight::of(project, &agents)?;
    let (gated, because) = gated_router(project);
    let names = if suite.cases.is_empty() { Vec::new() } else { router_names(project, &gated) };
    let replay = || {
        let (masker, routers) = rayon::join(
            || project.masker(&suite),
            || project.build_routers(&names, &sight.catalog, progress),
        );
        let masker = masker?;
        Ok::<_, Error>((project.replay(&sight.catalog, &suite, &masker.audit, &routers?, progress)?, masker))
    };
    let survey = || {
        let check = Check {
            agents: agents.iter().map(|agent| view(project, agent)).collect::<Result<_, _>>()?,
            routed_on: sight.what.clone(),
            is_proxy: project.is_proxy(&gated),
            look_alikes: look_alikes(project),
        };
        Ok::<_, Error>((check, findings::of(project, &agents, &suite)?, project.headline(&suite)?))
    };
    let (replayed, surveyed) = rayon::join(replay, survey);
    let ((mut record, masker), (check, diagnostics, cost)) = (replayed?, surveyed?);
    (record.check, record.diagnostics, record.cost) = (Some(check), diagnostics, cost);
    (record.gate.router, record.gate.chosen_because) = (gated, because.to_owned());
    (record.library.skills, record.library.skills_with_triggers) =
        (project.catalog.skills.len(), project.catalog.with_triggers());
    Ok(masker.record(record, project.config.privacy.mode).map(|mut record| {
        gate::judge_certain(&mut record, &project.config.gate);
        record.timing.total_ms = started.elapsed().as_micros() as f64 / 1e3;
        record
    }))
}

/// Whether `check` can run the router unasked, and on text that the agent's model sees.
fn is_usable(project: &Project, name: &str) -> bool {
    let is_asked_for = project.options.routers.iter().any(|asked| asked == name);
    is_asked_for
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

fn view(project: &Project, agent: &Loaded) -> Result<AgentView, Error> {
    let runtime = agent.runtime()?;
    let listing = runtime.manifest(&agent.catalog, Cap::Budgeted);
    let (bare, described): (Vec<_>, Vec<_>) =
        listing.entries.iter().partition(|entry| entry.description.is_empty());
    Ok(AgentView {
        name: runtime.profile.name.to_owned(),
        describes: runtime.profile.describes.to_owned(),
        because: agent.because.clone(),
        skills: agent.catalog.skills.len().max(listing.entries.len()),
        listed: listing.entries.len(),
        without_description: bare.len(),
        shortened: described.iter().filter(|entry| entry.shortened).count(),
        tokens_per_turn: project.config.cost.tokenizer.count(&listing.text) + listing.fixed.tokens,
        budget: listing.room.map(|room| Budget {
            needed: room.needed,
            limit: room.limit,
            unit: room.unit.into(),
        }),
        notice: listing.notice.clone(),
    })
}

fn look_alikes(project: &Project) -> Vec<LookAlike> {
    let pairs = lint::look_alikes(&project.catalog).into_iter().map(|pair| LookAlike {
        skills: pair.skills.map(|id| project.catalog.skill(id).name.clone()),
        similarity: pair.similarity,
        shared: pair.shared,
    });
    pairs.collect()
}
