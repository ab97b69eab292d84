//! A library with its settings: its cases, routers and stored files, as every command sees them.

mod examples;
mod flags;
mod inputs;
mod mistakes;
mod routers;
pub(crate) mod settings;
mod stored;
mod stored_first;

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

pub(crate) use flags::Flags;
pub(crate) use inputs::Inputs;
pub(crate) use routers::Gated;
pub(crate) use settings::Settings;

use crate::catalog::{Catalog, Layout, SkillId};
use crate::fixture::Suite;
use crate::library::Library;
use crate::privacy::audit::Audit;
use crate::privacy::{Detector, Masked, Masker, Mode, Vocabulary, redact};
use crate::text::Redactor;
use crate::{Error, gbrain};

/// A skill library and its `routeval.toml`.
#[derive(Debug)]
pub struct Project {
    pub(crate) settings: Settings,
    pub(crate) library: Arc<Library>,
    /// The gated router of the baseline.
    accepted_gate: OnceLock<Option<String>>,
    redactor: OnceLock<Redactor>,
}

impl Project {
    /// Loads the library at `path`: a repository, a skills folder or one skill's folder.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load(path.as_ref(), &Flags::default())
    }

    pub(crate) fn load(path: &Path, flags: &Flags) -> Result<Self, Error> {
        Self::load_with(path, flags, |_| {})
    }

    /// [`load`](Self::load), after `adjust` has applied a command's own options.
    pub(crate) fn load_with(
        path: &Path,
        flags: &Flags,
        adjust: impl FnOnce(&mut Settings),
    ) -> Result<Self, Error> {
        let mut settings = Settings::load(path, flags)?;
        adjust(&mut settings);
        settings.privacy.read_denylists()?;
        if let Some(name) =
            flags.runtime.as_ref().filter(|name| *name != "claude-code" && Layout::takes_for_tools(path))
        {
            let problem = format!("routeval knows how Claude Code lists MCP tools, and not how {name} does");
            return Err(Error::usage(problem, "Leave out --runtime."));
        }
        Ok(Self::new(Library::load(path, &settings.runtime)?, settings))
    }

    pub(crate) fn new(library: impl Into<Arc<Library>>, settings: Settings) -> Self {
        Self { settings, library: library.into(), accepted_gate: OnceLock::new(), redactor: OnceLock::new() }
    }

    /// The skills, which a [`Router`](crate::Router) is built from.
    pub fn catalog(&self) -> &Catalog {
        &self.library.catalog
    }

    /// The skills that are never a wrong answer.
    pub(crate) fn always_on(&self) -> Vec<SkillId> {
        self.always_on_in(self.catalog())
    }

    /// The same in a variant of the library.
    pub(crate) fn always_on_in(&self, catalog: &Catalog) -> Vec<SkillId> {
        self.always_on_names().iter().filter_map(|name| catalog.find(name)).collect()
    }

    /// gbrain's names mean nothing where there is no resolver.
    fn always_on_names(&self) -> &[String] {
        static OF_GBRAIN: LazyLock<Vec<String>> =
            LazyLock::new(|| gbrain::ALWAYS_ON.iter().map(|name| (*name).to_owned()).collect());
        match &self.settings.always_on {
            Some(names) => names,
            None if self.library.shows_triggers => &OF_GBRAIN,
            None => &[],
        }
    }

    /// The cases; an error when there are none.
    pub(crate) fn suite(&self) -> Result<Suite, Error> {
        Suite::select(self.catalog(), &self.settings.fixtures, self.settings.flags.skill.as_deref())
    }

    /// The cases, for a command that also works without any.
    pub(crate) fn suite_if_any(&self) -> Result<Suite, Error> {
        Suite::read(self.catalog(), &self.settings.fixtures, self.settings.flags.skill.as_deref())
    }

    pub(crate) fn detector(&self) -> Result<Detector<'_>, Error> {
        Detector::new(&self.settings.privacy, Vocabulary::of(self.catalog()))
    }

    /// For what is stored or sent, which `--reveal` has no say on.
    pub(crate) fn redactor(&self) -> &Redactor {
        self.redactor.get_or_init(|| redact::of(&self.settings.privacy, Some(self.catalog())))
    }

    /// Hides what `audit` found. With an empty one, only secrets and denylisted names are hidden.
    pub(crate) fn masker_of(&self, audit: Audit) -> Masker {
        Masker::new(audit, self.redactor().clone(), self.settings.flags.reveal)
    }

    /// A result that quotes no fixture, or only requests that were scrubbed.
    pub(crate) fn masked<T>(&self, result: T) -> Masked<T> {
        self.masker_of(Audit::default()).wrap(result)
    }

    /// Hides the real entities in the fixtures; none when privacy is off.
    pub(crate) fn masker(&self, suite: &Suite) -> Result<Masker, Error> {
        let mut audit = match self.settings.privacy.mode {
            Mode::Off => Audit::default(),
            _ => Audit::new(&self.detector()?, suite, self.catalog()),
        };
        // Another tool's file with no routing case is no fixture. Only `scrub` has a say on it.
        audit.findings.retain(|finding| !suite.unrelated.contains(&finding.source.file));
        if suite.cases.iter().all(|case| case.allow_entities.is_empty()) {
            return Ok(self.masker_of(audit));
        }
        let mut privacy = self.settings.privacy.clone();
        privacy.allow.extend(suite.cases.iter().flat_map(|case| case.allow_entities.clone()));
        Ok(Masker::new(audit, redact::of(&privacy, Some(self.catalog())), self.settings.flags.reveal))
    }

    /// The settings file, or where a new one belongs.
    pub(crate) fn settings_path(&self) -> PathBuf {
        self.settings.path.clone().unwrap_or_else(|| self.library.layout.top().join(settings::FILE_NAME))
    }
}
