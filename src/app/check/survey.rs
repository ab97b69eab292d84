//! One look at a library: its agents' listings, its findings, and the snapshot that a later look is compared with.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use sha2::{Digest, Sha256};

use super::findings::{self, CERTAIN};
use crate::app::answers;
use crate::app::project::Project;
use crate::app::sight::{self, Loaded, Sight};
use crate::catalog::Skill;
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::fixture::Suite;
use crate::gate::harm::GATED_ROUTER;
use crate::gate::snapshot::{Facts, Presence, SkillState, Snapshot};
use crate::privacy::Masked;
use crate::progress::Progress;
use crate::record::{AgentView, Budget, Record};
use crate::runtime::{Cap, Listing};
use crate::{Error, file, text};

pub(crate) struct Survey {
    pub agents: Vec<Loaded>,
    pub views: Vec<AgentView>,
    pub routed_on: String,
    pub snapshot: Snapshot,
    /// By agent and skill: what keeps the skill or its description out of that listing.
    pub obstacles: HashMap<(String, String), Diagnostic>,
    /// For each error, by its code and place, a key for each place that has its cause.
    pub error_keys: HashMap<(String, Source), Vec<String>>,
}

impl Survey {
    /// Also replays the cases against `routers`, on the text that the model sees. The record has no verdict yet.
    pub(crate) fn of(
        project: &Project,
        routers: &[String],
        progress: &dyn Progress,
    ) -> Result<(Masked<Record>, Self), Error> {
        let (agents, suite) = rayon::join(|| sight::agents(project), || project.suite_if_any());
        let (agents, suite) = (agents?, suite?);
        let sight = Sight::of(project, &agents)?;
        let replay = || {
            let names = if suite.cases.is_empty() { &[] } else { routers };
            let (masker, routers) = rayon::join(
                || project.masker(&suite),
                || project.build_routers(names, &sight.catalog, progress),
            );
            let masker = masker?;
            Ok::<_, Error>((
                project.replay(&sight.catalog, &suite, &masker.audit, &routers?, progress)?,
                masker,
            ))
        };
        let look = || {
            let runtimes = agents.iter().map(Loaded::runtime).collect::<Result<Vec<_>, _>>()?;
            let listings = runtimes.iter().zip(&agents);
            let listings: Vec<_> =
                listings.map(|(runtime, agent)| runtime.manifest(&agent.catalog, Cap::Budgeted)).collect();
            Ok::<_, Error>((
                Self::of_listings(project, &agents, &listings, &sight)?,
                findings::of(project, &agents, &listings, &suite)?,
                project.headline(&suite)?,
            ))
        };
        let (replayed, looked) = rayon::join(replay, look);
        let ((mut record, masker), (mut survey, found, cost)) = (replayed?, looked?);
        let also: HashMap<_, _> =
            found.iter().map(|(one, also)| ((one.code.clone(), one.source.clone()), also.clone())).collect();
        (record.diagnostics, record.cost) = (found.into_iter().map(|(one, _)| one).collect(), cost);
        (record.library.skills, record.library.skills_with_triggers) =
            (project.catalog.skills.len(), project.catalog.with_triggers());
        record.answers = answers::summaries(project, &suite, &record, |_| true)?;
        let record = masker.record(record, project.config.privacy.mode);
        survey.key_errors(&record, &also, project, &suite);
        Ok((record, Self { agents, ..survey }))
    }

    fn of_listings(
        project: &Project,
        agents: &[Loaded],
        listings: &[Listing<'_>],
        sight: &Sight,
    ) -> Result<Self, Error> {
        let catalog = &project.catalog;
        // An agent may load skills that the general search does not, and the user's own are no part of the library.
        let own = agents.iter().map(|agent| &agent.catalog).chain([catalog]).flat_map(|catalog| {
            catalog
                .skills
                .iter()
                .filter(|skill| !catalog.layout.roots.get(skill.root).is_some_and(|root| root.is_in_home()))
        });
        let by_file: BTreeMap<_, _> = own.map(|skill| (&*skill.source.file, skill)).collect();
        let state = |skill: &Skill| {
            let description = skill.prose();
            let shown = sight.catalog.find(&skill.name).map(|id| sight.catalog.skill(id).prose());
            let is_alike = |shown: &String| {
                *shown == description || text::normalize(shown) == text::normalize(&description)
            };
            let file = file::display(skill.path.strip_prefix(&catalog.layout.base).unwrap_or(&skill.path));
            SkillState {
                skill: skill.name.to_string(),
                file,
                shown: shown.filter(|shown| !is_alike(shown)),
                description,
                listed: BTreeMap::new(),
            }
        };
        let mut states: BTreeMap<_, _> = by_file.iter().map(|(file, skill)| (*file, state(skill))).collect();
        let (mut views, mut obstacles) = (Vec::new(), HashMap::default());
        for (agent, listing) in agents.iter().zip(listings) {
            let (name, presences) = (agent.runtime()?.profile.name, presences(listing));
            for (file, state) in &mut states {
                state
                    .listed
                    .insert(name.to_owned(), presences.get(file).copied().unwrap_or(Presence::Absent));
            }
            let reasons = [Code::UnloadableSkill, Code::UnlistedSkill, Code::LostDescription];
            for found in agent
                .catalog
                .diagnostics
                .iter()
                .filter(|found| reasons.iter().any(|code| found.code == *code))
            {
                obstacles.extend(
                    states
                        .get(&*found.source.file)
                        .map(|state| ((name.to_owned(), state.skill.clone()), found.clone())),
                );
            }
            views.push(view(project, agent, listing)?);
        }
        if project.shows_triggers() {
            for (state, skill) in states.values_mut().zip(by_file.values()) {
                let is_routed = skill.is_resolvable() && !skill.switched_off;
                state.listed.insert(
                    "the resolver".to_owned(),
                    if is_routed { Presence::Described } else { Presence::Absent },
                );
            }
        }
        let facts = Facts {
            release: env!("CARGO_PKG_VERSION").to_owned(),
            settings: deciding_settings(project),
            listing_tokens: views.iter().map(|view| (view.name.clone(), view.tokens_per_turn)).collect(),
            errors: Vec::new(),
        };
        let skills = states.into_values().map(|state| (state.skill.clone(), state)).collect();
        Ok(Self {
            agents: Vec::new(),
            views,
            routed_on: sight.what.clone(),
            snapshot: Snapshot { facts, skills },
            obstacles,
            error_keys: HashMap::default(),
        })
    }

    /// An error stays the same one when its line moves: it goes by its skill, or by the text of its case's line.
    fn key_errors(
        &mut self,
        record: &Record,
        also: &HashMap<(String, Source), Vec<Source>>,
        project: &Project,
        suite: &Suite,
    ) {
        let errors = || record.diagnostics.iter().filter(|found| found.is_error());
        let files: HashSet<_> = errors().map(|error| &error.source.file).collect();
        let with_errors = suite.files.iter().filter(|file| files.contains(&file.source.file));
        let lines: HashMap<_, Vec<_>> =
            with_errors.map(|file| (&file.source.file, text::lines(&file.text).collect())).collect();
        let skills: HashMap<_, _> =
            project.catalog.skills.iter().map(|skill| (&skill.source.file, skill.name())).collect();
        let subject = |place: &Source| match lines
            .get(&place.file)
            .and_then(|lines| lines.get(place.line as usize - 1))
        {
            Some(line) => {
                Sha256::digest(line.text.trim())[..8].iter().map(|byte| format!("{byte:02x}")).collect()
            }
            None => {
                skills.get(&place.file).map_or_else(|| last_two_parts(&place.file), |name| (*name).to_owned())
            }
        };
        for error in errors() {
            let id = (error.code.clone(), error.source.clone());
            let places = [&error.source].into_iter().chain(also.get(&id).into_iter().flatten());
            let keys: Vec<_> = places.map(|place| format!("{} {}", error.code, subject(place))).collect();
            self.snapshot.facts.errors.extend(keys.iter().cloned());
            self.error_keys.insert(id, keys);
        }
        self.snapshot.facts.errors.sort();
    }
}

/// Enough of a path to tell files apart, and the same from any working folder.
fn last_two_parts(path: &str) -> String {
    let path = std::path::absolute(path).unwrap_or_default();
    format!("{}/{}", file::name(&file::parent(&path)), file::name(&path))
}

/// By file.
fn presences<'a>(listing: &Listing<'a>) -> HashMap<&'a str, Presence> {
    let entries = listing.entries.iter().map(|entry| {
        let presence = match (entry.description.is_empty(), entry.shortened && listing.notice.is_none()) {
            (false, _) => Presence::Described,
            (true, true) => Presence::Squeezed,
            (true, false) => Presence::NameOnly,
        };
        (&*entry.skill.source.file, presence)
    });
    entries.chain(listing.dropped.iter().map(|skill| (&*skill.source.file, Presence::Dropped))).collect()
}

/// The settings that could hide a harm, from the file alone: a flag holds for one run.
pub(crate) fn deciding_settings(project: &Project) -> BTreeMap<String, String> {
    let (config, gated) = (&project.config, project.usual_gate().0);
    let mut settings = BTreeMap::new();
    let mut add = |prefix: &str, table: Option<&toml::Value>, decides: &dyn Fn(&str) -> bool| {
        let entries =
            table.and_then(toml::Value::as_table).into_iter().flatten().filter(|(key, _)| decides(key));
        settings.extend(entries.map(|(key, value)| (format!("{prefix}.{key}"), value.to_string())));
    };
    add("gate", config.written.get("gate"), &|key| !["rule", "router"].contains(&key));
    add(
        &format!("router.{gated}"),
        config.written.get("router").and_then(|routers| routers.get(&gated)),
        &|_| true,
    );
    add("privacy", config.written.get("privacy"), &|key| key == "mode");
    add("runtime", config.written.get("runtime"), &|key| key == "name");
    add("lint", config.written.get("lint"), &|key| CERTAIN.iter().any(|code| code.name() == key));
    if config.gate.router.is_some() || !config.routers.is_empty() {
        settings.insert(GATED_ROUTER.to_owned(), gated);
    }
    let names = project.always_on_under_check();
    let always_on: std::collections::BTreeSet<_> =
        names.iter().filter_map(|name| project.catalog.find(name)).collect();
    let always_on: Vec<_> = always_on.into_iter().map(|id| project.catalog.skill(id).name()).collect();
    settings.extend((!always_on.is_empty()).then(|| ("always_on".to_owned(), always_on.join(", "))));
    settings
}

fn view(project: &Project, agent: &Loaded, listing: &Listing<'_>) -> Result<AgentView, Error> {
    let runtime = agent.runtime()?;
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
