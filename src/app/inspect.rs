//! The one look at a library that `run`, `check`, `accept`, `compare` and `tune` share.

use std::sync::Arc;
use std::time::Instant;

use foldhash::HashMap;

use crate::catalog::{Catalog, tools};
use crate::diagnostic::{Code, Source};
use crate::fixture::{Case, Suite};
use crate::gate::baseline::Baseline;
use crate::gate::snapshot::Snapshot;
use crate::gate::{self, Inspection, Policy, Reference};
use crate::library::{AgentView, RoutedText, without_triggers};
use crate::lint::{self, Finding};
use crate::privacy::Masked;
use crate::privacy::audit::Audit;
use crate::progress::{Progress, Silent};
use crate::project::Project;
use crate::record::{self, Asked, Budget, ChangedCase, Check, LookAlike, Record};
use crate::replay::answers::Refresh;
use crate::replay::{NamedRouter, Replay};
use crate::router::registry::DEFAULT_ROUTERS;
use crate::runtime::Visibility;
use crate::{Error, cost, file, score};

/// How much is looked at. Each includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scope {
    /// The cases, and what loading has to say.
    Cases,
    /// The skills too, to compare them with a baseline's.
    Skills,
    /// Every agent's listing, every lint, and every stored answer.
    Library,
}

#[derive(Clone, Copy)]
pub(super) struct Inspector<'a> {
    pub project: &'a Project,
    pub suite: &'a Suite,
    pub scope: Scope,
    /// The outcomes that were accepted.
    pub baseline: Option<&'a Baseline>,
    pub progress: &'a dyn Progress,
}

/// What is known of a library without routing a case.
struct Facts {
    findings: Vec<Finding>,
    check: Option<Check>,
    cost: record::Cost,
    snapshot: Snapshot,
}

impl Inspector<'_> {
    /// Replays the cases against the routers of these names, and judges them by `policy`.
    pub(super) fn judge(
        &self,
        names: &[String],
        before: Option<&Reference>,
        policy: &Policy,
    ) -> Result<Masked<Record>, Error> {
        Ok(self.inspect(names)?.map(|now| gate::decide(&now, before, policy).added_to(now.record)))
    }

    pub(super) fn inspect(&self, names: &[String]) -> Result<Masked<Inspection>, Error> {
        let names = if self.suite.cases.is_empty() && self.scope == Scope::Library { &[] } else { names };
        self.inspect_with(|| self.project.routers(names, self.progress))
    }

    pub(super) fn inspect_with(
        &self,
        routers: impl FnOnce() -> Result<Vec<NamedRouter>, Error> + Send,
    ) -> Result<Masked<Inspection>, Error> {
        let (Self { project, suite, .. }, started) = (*self, Instant::now());
        let ((masker, facts), routers) =
            rayon::join(|| rayon::join(|| project.masker(suite), || self.facts()), routers);
        let (masker, Facts { findings, check, cost, snapshot }) = (masker?, facts?);
        let mut record = Record { check, cost, ..self.replay(routers?, &masker.audit)? };
        record.library.skills_with_triggers = project.catalog().with_triggers();
        let view = project.library.view();
        record.library.routed_on = match project.settings.flags.as_seen {
            true => format!("what {} shows its model", view.name()),
            false => project.library.routed_on(),
        };
        record.library.not_loaded_by =
            (record.library.skills > 0 && !view.has_skills()).then(|| view.name().to_owned());

        let mut lost_to_this_agent = Vec::new();
        if project.settings.flags.as_seen {
            // Triggers that no model sees are not the budget's doing.
            let whole = project.catalog().clone();
            let uncut = if project.library.shows_triggers { whole } else { without_triggers(whole) };
            record.lost_to_truncation = Some(self.passing_only_on(&uncut, &record, &masker.audit)?);
        } else if self.baseline.is_some_and(|baseline| baseline.agent() != record.cost.runtime)
            && project.library.routed_text() != RoutedText::DescriptionsAndTriggers
        {
            lost_to_this_agent = self.passing_only_on(project.catalog(), &record, &masker.audit)?;
        }

        let stale = findings.iter().filter(|found| found.diagnostic.code == Code::StalePluginEntry);
        let stale_entries =
            stale.filter_map(|found| Some((found.skills.first()?.clone(), found.diagnostic.source.clone())));
        let (stale_entries, mut also) = (stale_entries.collect(), HashMap::default());
        if self.scope >= Scope::Skills {
            gate::inspection::place_cases(&mut record, project.catalog());
        }
        for Finding { mut diagnostic, skills, also: places, .. } in findings {
            if skills.len() > 1 {
                diagnostic.about = skills.into();
            }
            also.extend(
                (!places.is_empty()).then(|| ((diagnostic.code.clone(), diagnostic.source.clone()), places)),
            );
            record.diagnostics.push(diagnostic);
        }
        let (library, settings_file) = (&project.library, project.settings.path.as_deref());
        let agents = self.agents()?;
        Ok(masker.record(record, project.settings.privacy.mode).map(|mut record| {
            record.timing.total_ms = started.elapsed().as_micros() as f64 / 1e3;
            let mut now = Inspection {
                snapshot,
                obstacles: gate::inspection::obstacles(&library.catalog, agents),
                other_agents: library.views[1..]
                    .iter()
                    .map(|view| (view.name().into(), self.tokens(view)))
                    .collect(),
                guests: gate::inspection::Guest::all_of(library),
                is_assumed: !library.has_known_agent(),
                is_agent_named: project.settings.runtime.name.is_some(),
                base: library.layout.base.clone(),
                agent_settings: library.runtime.host.files.last().map(|path| Source::of(path)),
                overflows: if self.scope == Scope::Library {
                    gate::inspection::overflows(agents)
                } else {
                    Vec::new()
                },
                stale_entries,
                is_partial: project.is_partial(),
                usual_gate: project.usual_gate().router.name,
                settings_file: settings_file.and_then(|path| {
                    Some((Source::of(path), file::read_text(path, file::DOCUMENT_LIMIT).ok()?))
                }),
                decisions_file: Source::of(&project.answers().path),
                lost_to_this_agent: lost_to_this_agent.iter().map(|lost| lost.case).collect(),
                ..Inspection::of(record, Arc::clone(&library.catalog))
            };
            now.key_errors(suite, &also);
            let stale = now.record.answers.iter().flat_map(|answers| answers.stale_keys.iter().cloned());
            now.snapshot.facts.stale_answers = stale.collect();
            now
        }))
    }

    fn agents(&self) -> Result<&[AgentView], Error> {
        let library = &self.project.library;
        if self.scope == Scope::Library { library.agents() } else { Ok(&library.views) }
    }

    fn facts(&self) -> Result<Facts, Error> {
        let (Project { library, settings, .. }, suite) = (self.project, self.suite);
        let agents = self.agents()?;
        let find = || match self.scope {
            Scope::Library => lint::worth_a_change(library, suite, &self.project.always_on(), &settings.lint),
            _ => Ok(lint::of_loading(library, suite, &settings.lint)),
        };
        // A limit on tokens must not pass because the agent has yet to be given the skills.
        let installed = library.as_if_installed()?;
        let priced = installed.as_ref().unwrap_or(library).view();
        let price = || cost::headline(priced, &suite.cases, &settings.cost);
        let list = || {
            let rows: Vec<_> =
                agents.iter().filter(|_| self.scope == Scope::Library).map(|view| self.row(view)).collect();
            let mut snapshot = Snapshot::default();
            if self.scope >= Scope::Skills {
                snapshot = Snapshot::of(library, agents);
                if let Some(accepted) = self.baseline.and_then(Baseline::snapshot) {
                    let new =
                        snapshot.skills.values().filter(|state| !accepted.skills.contains_key(&state.skill));
                    // `accept` leaves these out, so a harm that they do could never be accepted.
                    for skill in self.project.ignored_skills(new) {
                        snapshot.skills.remove(&skill);
                    }
                }
                snapshot.facts.selection = self.project.selection();
                snapshot.facts.settings = self.project.deciding_settings();
                snapshot.facts.listing_tokens =
                    rows.iter().map(|row| (row.name.clone(), row.tokens_per_turn)).collect();
            }
            (rows, snapshot)
        };
        let (found, (cost, (agents, snapshot))) = rayon::join(find, || rayon::join(price, list));
        let lint::Findings { findings, look_alikes } = found?;
        let look_alikes = look_alikes.into_iter().map(|pair| LookAlike {
            skills: pair.skills.map(|id| library.catalog.skill(id).name.clone()),
            similarity: pair.similarity,
            shared: pair.shared,
        });
        let would_drop = if self.scope == Scope::Library { library.would_drop()? } else { Vec::new() };
        let check = (self.scope == Scope::Library).then(|| Check {
            agents,
            if_installed: installed.as_ref().map(|installed| self.row(installed.view())),
            routed_on: library.routed_on(),
            is_proxy: self.project.offline_gate().router.is_proxy,
            look_alikes: look_alikes.collect(),
            would_drop: would_drop.iter().map(|drops| (drops.agent.to_owned(), drops.skills)).collect(),
            first_dropped: would_drop
                .into_iter()
                .map(|drops| (drops.agent.to_owned(), drops.first))
                .collect(),
            uncounted: tools::uncounted(&library.catalog.layout),
        });
        let subagents = cost::subagents::of(library, settings.cost.tokenizer);
        Ok(Facts { findings, check, cost: record::Cost { subagents, ..cost? }, snapshot })
    }

    fn tokens(&self, view: &AgentView) -> usize {
        self.project.settings.cost.tokenizer.count(&view.sent().text) + view.sent().fixed_tokens
    }

    fn row(&self, view: &AgentView) -> record::AgentView {
        let with = |is: fn(Visibility) -> bool| {
            view.skills().filter(|(skill, shown)| !skill.is_subagent() && is(shown.visibility)).count()
        };
        let (listed, sent) = (with(Visibility::is_listed), view.sent());
        record::AgentView {
            name: view.name().to_owned(),
            describes: view.runtime.profile.describes.to_owned(),
            because: view.because.clone(),
            // Some agents list each copy of a skill.
            skills: view
                .catalog
                .without_subagents()
                .len()
                .max(with(|visibility| visibility != Visibility::Absent)),
            listed,
            left_out: view.left_out(self.project.catalog()),
            without_description: listed - with(Visibility::is_described),
            shortened: with(|visibility| visibility == Visibility::Cut),
            tokens_per_turn: self.tokens(view),
            budget: sent.room.map(|room| Budget {
                needed: room.needed,
                limit: room.limit,
                unit: room.unit.into(),
            }),
            notice: sent.notice.clone(),
            remarks: view.remarks(),
        }
    }

    /// A model is asked only about the cases that have no fresh stored answer.
    fn replay(&self, routers: Vec<NamedRouter>, audit: &Audit) -> Result<Record, Error> {
        let Self { project, suite, progress, .. } = *self;
        let (store, flags) = (project.answers(), &project.settings.flags);
        let is_private = &|case: &Case| project.is_private(audit, case);
        let replay = Replay { catalog: project.catalog(), always_on: &store.always_on, is_private, progress };
        let refresh = Refresh {
            cases: &suite.cases,
            // A line that cannot be read today may be a case again tomorrow.
            may_have_more: project.is_partial() || suite.diagnostics.iter().any(|found| found.is_error()),
            asks_all: flags.fresh,
            accepted: &|id, router| self.baseline?.outcome(id, router),
        };
        let (mut asked, mut ready) = (HashMap::<String, Asked>::default(), Vec::new());
        for router in routers {
            // What is stored holds for the library as it is, not for a variant of it.
            ready.push(if project.router_info(&router.name).stores_answers && !flags.as_seen {
                let (router, calls) = replay.refresh(&store, router, &refresh)?;
                asked.insert(router.name.to_string(), calls);
                router
            } else {
                router
            });
        }
        let mut record = project.replay(project.library.routed(), suite, audit, ready, progress)?;
        if self.scope < Scope::Library && asked.is_empty() {
            return Ok(record);
        }
        let stored =
            store.read(&suite.cases, |router| self.scope == Scope::Library || asked.contains_key(router))?;
        let lacks_proxies =
            !stored.is_empty() && record.routers.iter().all(|router| router.is_proxy != Some(true));
        let proxies = lacks_proxies.then(|| self.under_proxies()).transpose()?;
        let summaries = stored.iter().map(|stored| record::Answers {
            asked: asked.get(&stored.router).copied(),
            ..score::answers::summary(
                stored,
                &suite.cases,
                project.catalog(),
                proxies.as_ref().unwrap_or(&record),
            )
        });
        record.answers = summaries.collect();
        Ok(record)
    }

    /// The cases under the default routers that read descriptions, to compare a model's answers with.
    fn under_proxies(&self) -> Result<Record, Error> {
        let project = self.project;
        let names = DEFAULT_ROUTERS.into_iter().filter(|name| !project.router_info(name).reads_only_triggers);
        let routers = project.routers(&names.map(str::to_owned).collect::<Vec<_>>(), &Silent)?;
        project.replay(project.library.routed(), self.suite, &Audit::default(), routers, &Silent)
    }

    /// The cases that the gated router fails in `record`, and passes when it reads all of `text`.
    fn passing_only_on(
        &self,
        text: &Catalog,
        record: &Record,
        audit: &Audit,
    ) -> Result<Vec<ChangedCase>, Error> {
        let Self { project, suite, progress, .. } = *self;
        let gated = project.offline_gate().router;
        if record.router(&gated.name).is_none() || !(gated.is_proxy || project.settings.flags.as_seen) {
            return Ok(Vec::new());
        }
        let routers = project.build_routers(std::slice::from_ref(&gated.name), text, progress)?;
        let other = project.replay(text, suite, audit, routers, progress)?;
        let pairs = record.results(&gated.name).zip(other.results(&gated.name)).enumerate();
        let lost =
            pairs.filter(|(_, ((_, here), (_, there)))| there.outcome.passed() && !here.outcome.passed());
        Ok(lost.map(|(place, ((case, result), _))| ChangedCase::new(place, case, result)).collect())
    }
}
