//! A library with its settings: the steps from files to a judged record, in order.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use foldhash::HashSet;

use super::answers;
use super::config::Config;
use super::details::Details;
use crate::catalog::{Catalog, Layout, SkillId, files_in, is_fixture_name};
use crate::diagnostic::{Code, Diagnostic};
use crate::fixture::{Case, Suite};
use crate::gate::baseline::{self, Baseline};
use crate::privacy::audit::Audit;
use crate::privacy::{Detector, Masked, Masker, Mode, Reveal, Vocabulary};
use crate::progress::{Progress, Silent};
use crate::record::{ChangedCase, Harm, Record};
use crate::replay::{NamedRouter, Replay, Routers};
use crate::router::Router;
use crate::router::kind::Reads;
use crate::router::lexical::Corpora;
use crate::router::registry::{self, Context, DEFAULT_ROUTERS};
use crate::router::writer::Writer;
use crate::service::Consent;
use crate::{Error, cost, gate, runtime, score};

const AS_ACCEPTED: &str = "as when the baseline was accepted";

/// A skill library and its `routeval.toml`.
#[derive(Debug)]
pub struct Project {
    pub(crate) config: Config,
    pub(crate) catalog: Catalog,
    pub(crate) options: Options,
}

/// Choices that only the command line can make.
#[derive(Debug, Clone, Default)]
pub(crate) struct Options {
    /// `--router`; the first is gated.
    pub routers: Vec<String>,
    pub consent: Option<Consent>,
    /// The skill that another tool's file is about.
    pub skill: Option<String>,
    /// `--fixtures` chose the cases, so others may exist.
    pub selected_fixtures: bool,
    pub reveal: Reveal,
    /// Route on the text that survives the runtime's budget.
    pub as_seen: bool,
    pub no_baseline: bool,
    /// Ask an agent or a model about every case, whatever is stored.
    pub fresh: bool,
    /// Label the cases with this router's stored answers.
    pub labels_from: Option<String>,
    /// A library with no cases is no error.
    pub cases_optional: bool,
    pub details: Details,
}

impl Project {
    /// Loads the library at `path`: a repository, a skills folder or one skill's folder.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::with(path.as_ref(), Config::find(path.as_ref())?, Options::default())
    }

    pub(crate) fn with(path: &Path, config: Config, options: Options) -> Result<Self, Error> {
        Ok(Self { catalog: runtime::load(path, &config.runtime)?, config, options })
    }

    /// The skills, which a [`Router`] is built from.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Does what `routeval run` does.
    pub fn run(&self) -> Result<Record, Error> {
        super::run::run(self, &Silent).map(Masked::into_inner)
    }

    /// Replays the fixtures against `router` alone, and gates it without a baseline.
    pub fn run_router(&self, name: &str, router: impl Router + 'static) -> Result<Record, Error> {
        let routers = [NamedRouter { name: name.into(), router: Box::new(router) }];
        let suite = self.suite()?;
        let masker = self.masker(&suite)?;
        let record = self.replay(&self.catalog, &suite, &masker.audit, &routers, &Silent)?;
        let record = Record { cost: self.headline(&suite)?, ..record };
        Ok(self.conclude(record, &suite, &masker, (name.to_owned(), "the only router"), None).into_inner())
    }

    /// Whether triggers reach a model at all. Settings that put skills behind a resolver say that they do.
    pub(crate) fn shows_triggers(&self) -> bool {
        runtime::detect::shows_triggers(&self.catalog) || !self.config.runtime.tiers.b.is_empty()
    }

    /// Whether the router only stands in for the agent's model. A resolver is matched as `trigger` matches it.
    pub(crate) fn is_proxy(&self, router: &str) -> bool {
        let kind = self.config.router.kind(router);
        kind.is_some_and(|kind| kind.is_proxy && !(kind.reads == Reads::Triggers && self.shows_triggers()))
    }

    /// The library with only the text that reaches the runtime's model.
    pub(crate) fn seen(&self) -> Result<Catalog, Error> {
        let seen = runtime::as_seen(&self.catalog, &self.config.runtime)?;
        Ok(if self.shows_triggers() { seen } else { super::sight::without_triggers(&seen) })
    }

    pub(crate) fn is_noisy(&self, router: &str) -> bool {
        self.config.router.kind(router).is_some_and(|kind| kind.is_noisy)
    }

    pub(crate) fn learns(&self, router: &str) -> bool {
        self.config.router.kind(router).is_some_and(|kind| kind.learns)
    }

    pub(crate) fn reads_only_triggers(&self, router: &str) -> bool {
        self.config.router.kind(router).is_some_and(|kind| kind.reads == Reads::Triggers)
    }

    /// gbrain's names mean nothing in a library with no resolver.
    pub(crate) fn always_on_under_check(&self) -> Vec<String> {
        let applies = self.config.written.contains_key("always_on") || self.shows_triggers();
        if applies { self.config.always_on.clone() } else { Vec::new() }
    }

    pub(crate) fn changed_settings(&self, before: &Baseline) -> Vec<Harm> {
        let (settings, file) = (super::check::deciding_settings(self), self.config.path.as_deref());
        gate::harm::changed_settings(before, settings, &self.usual_gate().0, file)
    }

    pub(crate) fn always_on(&self) -> Vec<SkillId> {
        self.config.always_on.iter().filter_map(|name| self.catalog.find(name)).collect()
    }

    /// The cases; an error when there are none.
    pub(crate) fn suite(&self) -> Result<Suite, Error> {
        if self.options.cases_optional {
            return self.suite_if_any();
        }
        let suite = Suite::select(&self.catalog, &self.config.fixtures, self.options.skill.as_deref())?;
        match &self.options.labels_from {
            Some(router) => answers::relabelled(self, suite, router),
            None => Ok(suite),
        }
    }

    /// The cases, for a command that also works without any.
    pub(crate) fn suite_if_any(&self) -> Result<Suite, Error> {
        Suite::read(&self.catalog, &self.config.fixtures, self.options.skill.as_deref())
    }

    pub(crate) fn detector(&self) -> Result<Detector<'_>, Error> {
        Detector::new(&self.config.privacy, Vocabulary::of(&self.catalog))
    }

    /// The settings file, or where a new one belongs.
    pub(crate) fn settings_path(&self) -> PathBuf {
        let layout = &self.catalog.layout;
        // A file in one skill's folder would not be found by a run of the whole library.
        let folder = if layout.focused { &layout.base } else { &layout.path };
        self.config.path.clone().unwrap_or_else(|| folder.join(super::config::FILE_NAME))
    }

    /// Hides the real entities in the fixtures; none when privacy is off.
    pub(crate) fn masker(&self, suite: &Suite) -> Result<Masker, Error> {
        let mut audit = match self.config.privacy.mode {
            Mode::Off => Audit::default(),
            _ => Audit::new(&self.detector()?, suite, &self.catalog),
        };
        // Another tool's file with no routing case is no fixture. Only `scrub` has a say on it.
        audit.findings.retain(|finding| !suite.unrelated.contains(&finding.source.file));
        Ok(Masker::new(audit, self.options.reveal))
    }

    /// The routers that `--router` or the configuration names, or else the default ones.
    pub(crate) fn router_names(&self) -> Vec<String> {
        let named = [&self.options.routers, &self.config.routers].into_iter().find(|names| !names.is_empty());
        let mut names = named.cloned().unwrap_or_else(|| DEFAULT_ROUTERS.map(str::to_owned).into());
        if self.options.routers.is_empty()
            && (self.config.gate.router.is_some() || names.iter().all(|name| self.learns(name)))
        {
            names.push(self.usual_gate().0);
        }
        let mut seen = HashSet::default();
        names.retain(|name| seen.insert(name.clone()));
        names
    }

    /// The one router that decides the gate, and why it is that one.
    pub(crate) fn gated_router(&self) -> (String, &'static str) {
        match self.options.routers.first() {
            Some(name) => (name.clone(), "first in --router"),
            None => self.usual_gate(),
        }
    }

    /// The gated router of a run without `--router`.
    pub(crate) fn usual_gate(&self) -> (String, &'static str) {
        let (by_library, because) = match self.catalog.short_of_half_with_triggers() {
            None if self.options.as_seen && !self.shows_triggers() => ("bm25", "no listing shows triggers"),
            None => ("trigger", "most skills have triggers"),
            Some(_) => ("bm25", "most skills have no triggers"),
        };
        match self.fixed_gate() {
            Some((name, AS_ACCEPTED)) if name == by_library => (name, because),
            Some(fixed) => fixed,
            None => (by_library.to_owned(), because),
        }
    }

    /// The gated router, when no edit to a skill can change it.
    ///
    /// A baseline fixes it, or the edit that breaks a case could also move the gate to a router that passes it.
    pub(crate) fn fixed_gate(&self) -> Option<(String, &'static str)> {
        // One that learns from the cases cannot judge a description, so only its own key makes it a manifest's gate.
        let can_judge = |name: &&String| !self.learns(name) || self.shows_triggers();
        let configured = self.config.gate.router.as_ref().or(self.config.routers.iter().find(can_judge));
        configured.map(|name| (name.clone(), "chosen in the settings")).or_else(|| {
            let accepted = Baseline::gated_in(&self.baseline_path()?)?;
            DEFAULT_ROUTERS.contains(&accepted.as_str()).then_some((accepted, AS_ACCEPTED))
        })
    }

    pub(super) fn context<'a>(&'a self, catalog: &'a Catalog, progress: &'a dyn Progress) -> Context<'a> {
        Context {
            catalog,
            corpora: None,
            definitions: &self.config.router,
            examples: self,
            runtime: &self.config.runtime,
            config_folder: &self.config.folder,
            consent: self.options.consent,
            progress,
        }
    }

    /// The model behind the router `name`, to write text. No call is made yet.
    pub(crate) fn writer(&self, name: &str, progress: &dyn Progress) -> Result<Writer, Error> {
        self.config.router.writer(name, self.context(&self.catalog, progress))
    }

    /// Builds routers over `catalog`, which is this library or a variant of it.
    pub(crate) fn build_routers(
        &self,
        names: &[String],
        catalog: &Catalog,
        progress: &dyn Progress,
    ) -> Result<Vec<NamedRouter>, Error> {
        let corpora = Corpora::default();
        let context = Context { corpora: Some(&corpora), ..self.context(catalog, progress) };
        let build = |name: &String| {
            Ok(NamedRouter { name: Arc::from(name.as_str()), router: registry::build(name, context)? })
        };
        // In turn, so that the later ones find the corpus made.
        names.iter().map(build).collect()
    }

    /// Outcomes and metrics on `catalog`. Nothing is masked, and no gate is decided.
    pub(crate) fn replay(
        &self,
        catalog: &Catalog,
        suite: &Suite,
        audit: &Audit,
        routers: impl Routers,
        progress: &dyn Progress,
    ) -> Result<Record, Error> {
        let enforced = self.config.privacy.mode == Mode::Enforce;
        let replay = Replay {
            catalog,
            always_on: &self.config.always_on,
            is_private: &|case| enforced && audit.flags(case),
            progress,
        };
        let mut record = replay.run(&suite.cases, routers)?;
        record.routers.iter_mut().for_each(|router| router.is_proxy = Some(self.is_proxy(&router.name)));
        score::score(&mut record);
        Ok(record)
    }

    /// Outcomes alone. A `private` intent never leaves this process, so a remote router reports an error for it.
    pub(crate) fn route(
        &self,
        routers: &[NamedRouter],
        cases: &[Case],
        private: bool,
        progress: &dyn Progress,
    ) -> Result<Record, Error> {
        let (catalog, always_on) = (&self.catalog, &self.config.always_on);
        Replay { catalog, always_on, is_private: &|_| private, progress }.run(cases, routers)
    }

    /// The baseline in PATH, or else the one of the library that PATH is part of.
    pub(crate) fn baseline_path(&self) -> Option<PathBuf> {
        let mut paths = self.catalog.layout.homes().into_iter().map(|home| home.join(baseline::FILE_NAME));
        paths.find(|path| !self.options.no_baseline && path.symlink_metadata().is_ok())
    }

    pub(crate) fn baseline(&self) -> Result<Option<Baseline>, Error> {
        self.baseline_path().map(|path| Baseline::read(&path)).transpose()
    }

    /// Whether the library may have cases that this run does not see.
    pub(crate) fn is_partial(&self) -> bool {
        let layout = &self.catalog.layout;
        // A skills folder as PATH leaves out whatever else the repository around it has.
        let has_more = || {
            !files_in(&layout.base, is_fixture_name).is_empty()
                || Layout::detect(&layout.base).is_ok_and(|whole| whole.roots.len() > 1)
        };
        let is_around = |baseline: PathBuf| {
            layout.base != layout.path && baseline.parent() == Some(&layout.base) && has_more()
        };
        layout.focused || self.options.selected_fixtures || self.baseline_path().is_some_and(is_around)
    }

    /// The whole run: a masked record with metrics, cost and the gate's verdict.
    pub(crate) fn evaluate(
        &self,
        baseline: Option<&Baseline>,
        progress: &dyn Progress,
    ) -> Result<Masked<Record>, Error> {
        let started = Instant::now();
        let gated = self.gated_router();
        let seen = self.options.as_seen.then(|| self.seen()).transpose()?;
        let catalog = seen.as_ref().unwrap_or(&self.catalog);
        let (cases, routers) = rayon::join(
            || self.suite().and_then(|suite| Ok((self.masker(&suite)?, self.headline(&suite)?, suite))),
            || self.build_routers(&self.router_names(), catalog, progress),
        );
        let ((masker, cost, suite), routers) = (cases?, routers?);
        baseline.map(|baseline| baseline.require(&gated.0)).transpose()?;
        let mut asked = foldhash::HashMap::default();
        // What is stored holds for the library as it is, not for a variant of it.
        let through_the_file = |router: NamedRouter| match self.is_noisy(&router.name) && seen.is_none() {
            true => answers::refresh(self, (&suite, &masker.audit), router, baseline, progress).map(
                |(router, calls)| {
                    asked.insert(router.name.to_string(), calls);
                    router
                },
            ),
            false => Ok(router),
        };
        let routers = routers.into_iter().map(through_the_file).collect::<Result<Vec<_>, _>>()?;
        let mut record = Record { cost, ..self.replay(catalog, &suite, &masker.audit, routers, progress)? };
        if !asked.is_empty() {
            record.answers = answers::summaries(self, &suite, &record, |router| asked.contains_key(router))?;
            record.answers.iter_mut().for_each(|answers| answers.asked = asked.remove(&answers.router));
        }
        if seen.is_some() {
            // Triggers that no model sees are not the budget's doing.
            let bare = (!self.shows_triggers()).then(|| super::sight::without_triggers(&self.catalog));
            let uncut = bare.as_ref().unwrap_or(&self.catalog);
            let routers = self.build_routers(std::slice::from_ref(&gated.0), uncut, progress)?;
            let whole = self.replay(uncut, &suite, &masker.audit, &routers, progress)?;
            let pairs = record.results(&gated.0).zip(whole.results(&gated.0)).enumerate();
            let lost =
                pairs.filter(|(_, (seen, whole))| whole.1.outcome.passed() && !seen.1.outcome.passed());
            record.lost_to_truncation = Some(
                lost.map(|(index, ((case, result), _))| ChangedCase::new(index, case, result)).collect(),
            );
        }
        Ok(self.conclude(record, &suite, &masker, gated, baseline).map(|mut record| {
            record.timing.total_ms = started.elapsed().as_micros() as f64 / 1e3;
            record
        }))
    }

    pub(super) fn headline(&self, suite: &Suite) -> Result<crate::record::Cost, Error> {
        cost::headline(&self.catalog, &suite.cases, &self.config.runtime, &self.config.cost)
    }

    /// Under a named agent, cases that can pass on triggers which its model never sees.
    fn unseen_triggers(&self, suite: &Suite) -> Option<Diagnostic> {
        let agent = self.config.runtime.name.as_ref().filter(|_| !self.shows_triggers())?;
        let expected: HashSet<_> = suite.cases.iter().flat_map(|case| case.expected.skills()).collect();
        let mut skills = self.catalog.skills.iter().filter(|skill| expected.contains(&skill.name));
        let trigger = skills.find_map(|skill| skill.triggers.first())?;
        let message = format!(
            "{agent} never shows `triggers:` to its model, and no resolver does, so a case that passes on one proves nothing"
        );
        let help =
            "Work the phrases into the descriptions. `routeval check` routes on what the model is shown.";
        Some(Diagnostic::warning(Code::UnseenTriggers, trigger.source.clone(), message, help))
    }

    /// Adds the diagnostics, masks, and decides the gate.
    fn conclude(
        &self,
        mut record: Record,
        suite: &Suite,
        masker: &Masker,
        gated: (String, &str),
        baseline: Option<&Baseline>,
    ) -> Masked<Record> {
        record.diagnostics = suite.loading_diagnostics(&self.catalog).cloned().collect();
        record.diagnostics.extend(self.unseen_triggers(suite));
        masker.record(record, self.config.privacy.mode).map(|mut record| {
            (record.gate.router, record.gate.chosen_because) = (gated.0, gated.1.to_owned());
            let baseline = baseline.map(|baseline| baseline.following(&suite.cases, &self.catalog));
            record.baseline = baseline.map(|baseline| baseline.changes(&record, self.is_partial()));
            gate::judge(&mut record, &self.config.gate, gate::Terms::STRICT);
            record
        })
    }
}
