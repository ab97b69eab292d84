//! Every module's settings: the optional `routeval.toml`, with the command line's flags over it.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::flags::Flags;
use super::mistakes::{explain, line_of_key};
use crate::router::registry::Definitions;
use crate::{Error, cost, file, gate, lint, privacy, runtime, text};

pub(crate) const FILE_NAME: &str = "routeval.toml";

const VERSION: i64 = 1;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Checked before the rest is read.
    #[serde(rename = "version")]
    pub _version: u32,
    /// The routers to run; empty for the default ones.
    pub routers: Vec<String>,
    /// Replaces the search for fixtures.
    pub fixtures: Vec<PathBuf>,
    /// The cases that `learned` trains on, in place of the fixtures.
    pub examples: Vec<PathBuf>,
    pub always_on: Option<Vec<String>>,
    pub gate: gate::Settings,
    pub privacy: privacy::Settings,
    pub router: Definitions,
    pub runtime: runtime::Settings,
    pub cost: cost::Settings,
    pub lint: lint::Settings,
    #[serde(skip)]
    pub flags: Flags,
    /// The file as it is written, with no default or flag, to tell when it has changed.
    #[serde(skip)]
    pub written: toml::Table,
    /// The file that these settings came from.
    #[serde(skip)]
    pub path: Option<PathBuf>,
}

impl Settings {
    /// For the library at `path`.
    pub(crate) fn load(path: &Path, flags: &Flags) -> Result<Self, Error> {
        let source = flags.config_file.clone().or_else(|| Self::find(path));
        let read = source.as_deref().map_or_else(|| Ok(Self::default()), Self::read);
        let mut privacy = match &read {
            Ok(settings) => settings.privacy.clone(),
            Err(_) => source.as_deref().and_then(denylists_of_broken).unwrap_or_default(),
        };
        privacy.mode = flags.privacy.unwrap_or(privacy.mode);
        privacy.denylist.extend(flags.denylist.iter().cloned());
        privacy::redact::remember(&privacy);
        // An error in the file may quote a denylisted name.
        let read = read.or_else(|error| privacy.read_denylists().and(Err(error)))?;
        let mut settings = Self { privacy, ..read };
        if !flags.fixtures.is_empty() {
            settings.fixtures = flags.fixtures.clone();
        }
        if !flags.examples.is_empty() {
            settings.examples = flags.examples.clone();
        }
        settings.runtime.name = flags.runtime.clone().or(settings.runtime.name);
        settings.runtime.user = flags.user;
        settings.runtime.agent_home = flags.agent_home.clone();
        let driven = flags.routers.iter().filter_map(|name| settings.router.info(name).agent);
        settings.runtime.driven = driven.map(str::to_owned).collect();
        settings.runtime.plugins = flags.plugins.clone();
        Ok(Self { flags: flags.clone(), ..settings })
    }

    /// The folder that the file's paths are relative to.
    pub(crate) fn folder(&self) -> &Path {
        let folder = self.path.as_deref().and_then(Path::parent);
        folder.filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    /// For a command that uses no other settings, and so does not fail for a fault in those.
    pub(crate) fn privacy_alone(path: &Path, flags: &Flags) -> Result<privacy::Settings, Error> {
        Self::load(path, flags).map(|settings| settings.privacy).or_else(|error| {
            let source = flags.config_file.clone().or_else(|| Self::find(path));
            let mut privacy = source.as_deref().and_then(denylists_of_broken).ok_or(error)?;
            privacy.mode = flags.privacy.unwrap_or(privacy.mode);
            privacy.denylist.extend(flags.denylist.iter().cloned());
            Ok(privacy)
        })
    }

    /// The nearest file at or above `path`, no higher than the top of its repository.
    fn find(path: &Path) -> Option<PathBuf> {
        let real = file::real(path);
        for folder in real.ancestors() {
            if folder.join(FILE_NAME).exists() {
                return Some(if folder == real { path } else { folder }.join(FILE_NAME));
            }
            if folder.join(".git").exists() {
                break;
            }
        }
        None
    }

    fn read(path: &Path) -> Result<Self, Error> {
        let text = file::read_text(path, file::DOCUMENT_LIMIT)?;
        let text = text::unix_line_ends(&text);
        let table: toml::Table = toml::from_str(&text).map_err(|error| explain(path, &text, &error))?;
        if let Some(version) =
            table.get("version").and_then(toml::Value::as_integer).filter(|version| *version > VERSION)
        {
            let problem =
                format!("these settings have version {version}, and this routeval reads up to {VERSION}");
            return Err(Error::invalid(path, line_of_key(&text, 1, "version"), problem, "Upgrade routeval."));
        }
        let mut settings: Self = toml::from_str(&text).map_err(|error| explain(path, &text, &error))?;
        (settings.written, settings.path) = (table, Some(path.to_owned()));
        let folder = file::parent(path);
        let Self { fixtures, examples, privacy, .. } = &mut settings;
        for relative in fixtures.iter_mut().chain(examples).chain(&mut privacy.denylist) {
            *relative = folder.join(&relative);
        }
        settings.runtime.resolve_paths(&folder);
        settings.cost.resolve_paths(&folder);
        Ok(settings)
    }
}

/// The denylists of a file that is TOML, but has a wrong key or value.
fn denylists_of_broken(path: &Path) -> Option<privacy::Settings> {
    let text = file::read_text(path, file::DOCUMENT_LIMIT).ok()?;
    let mut table: toml::Table = toml::from_str(&text::unix_line_ends(&text)).ok()?;
    let mut table: toml::Table =
        table.remove("privacy").map_or(Ok(Default::default()), |own| own.try_into()).ok()?;
    table.retain(|key, _| ["denylist", "key_env"].contains(&key));
    let mut privacy: privacy::Settings = table.try_into().ok()?;
    privacy.denylist.iter_mut().for_each(|list| *list = file::parent(path).join(&list));
    Some(privacy)
}

/// The settings file as it was saved, or the start of a new one.
pub(crate) fn text_or_start(path: &Path) -> Result<file::Decoded, Error> {
    if !path.exists() {
        let encoding = file::Encoding::Utf8 { bom: false };
        return Ok(file::Decoded { text: format!("version = {VERSION}\n"), encoding });
    }
    file::read(path, file::DOCUMENT_LIMIT).map_err(|source| Error::Read { path: path.to_owned(), source })
}
