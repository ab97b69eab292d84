//! The shared flags, and how they override the settings file.

use std::path::{Path, PathBuf};

use super::config::Config;
use super::project::{Options, Project};
use crate::Error;
use crate::privacy::{Masked, Masker, Mode};
use crate::record::Record;

#[derive(Debug, Clone, Default)]
pub(crate) struct Setup {
    pub config_file: Option<PathBuf>,
    pub fixtures: Vec<PathBuf>,
    pub examples: Vec<PathBuf>,
    pub privacy: Option<Mode>,
    pub denylist: Vec<PathBuf>,
    pub runtime: Option<String>,
    pub user: bool,
    pub plugins: Vec<String>,
    pub options: Options,
}

impl Setup {
    /// The settings for the library at `path`.
    pub(crate) fn config(&self, path: &Path) -> Result<Config, Error> {
        let mut config = self.config_file.as_deref().map_or_else(|| Config::find(path), Config::read)?;
        if !self.fixtures.is_empty() {
            config.fixtures = self.fixtures.clone();
        }
        if !self.examples.is_empty() {
            config.examples = self.examples.clone();
        }
        config.privacy.mode = self.privacy.unwrap_or(config.privacy.mode);
        config.privacy.denylist.extend(self.denylist.iter().cloned());
        config.runtime.name = self.runtime.clone().or(config.runtime.name);
        config.runtime.user = self.user;
        config.runtime.plugins = self.plugins.clone();
        Ok(config)
    }

    pub(crate) fn open(&self, path: &Path) -> Result<Project, Error> {
        self.open_with(path, |_, _| {})
    }

    /// [`Self::open`], after `adjust` has applied a command's own flags.
    pub(crate) fn open_with(
        &self,
        path: &Path,
        adjust: impl FnOnce(&mut Config, &mut Options),
    ) -> Result<Project, Error> {
        let (mut config, mut options) = (self.config(path)?, self.options.clone());
        adjust(&mut config, &mut options);
        Project::with(path, config, options)
    }

    /// A record that `run` saved.
    pub(crate) fn record(&self, path: &Path) -> Result<Masked<Record>, Error> {
        Masker::saved(Record::read(path)?, self.options.reveal).map_err(|_| {
            let problem = "this record holds flagged text that cannot be masked";
            Error::invalid(path, 1, problem, "Pass --reveal, or run again without it.")
        })
    }
}
