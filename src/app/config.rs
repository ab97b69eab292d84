//! `routeval.toml`: every module's settings in one optional file.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::router::registry::Definitions;
use crate::{Error, cost, file, gate, lint, privacy, replay, runtime, text};

pub(crate) const FILE_NAME: &str = "routeval.toml";

const VERSION: i64 = 1;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// Checked before the rest is read.
    #[serde(rename = "version")]
    _version: u32,
    /// The routers to run; empty for the default ones.
    pub routers: Vec<String>,
    /// Replaces the search for fixtures.
    pub fixtures: Vec<PathBuf>,
    /// The cases that teach `learned`, in place of the fixtures.
    pub examples: Vec<PathBuf>,
    pub always_on: Vec<String>,
    pub gate: gate::Settings,
    pub privacy: privacy::Settings,
    pub router: Definitions,
    pub runtime: runtime::Settings,
    pub cost: cost::Settings,
    pub lint: lint::Settings,
    /// The settings as the file has them, with no default or flag.
    #[serde(skip)]
    pub written: toml::Table,
    /// The file that these settings came from.
    #[serde(skip)]
    pub path: Option<PathBuf>,
    /// The folder that its paths are relative to.
    #[serde(skip)]
    pub folder: PathBuf,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            _version: 1,
            routers: Vec::new(),
            fixtures: Vec::new(),
            examples: Vec::new(),
            always_on: replay::DEFAULT_ALWAYS_ON.map(str::to_owned).into(),
            gate: gate::Settings::default(),
            privacy: privacy::Settings::default(),
            router: Definitions::default(),
            runtime: runtime::Settings::default(),
            cost: cost::Settings::default(),
            lint: lint::Settings::default(),
            written: toml::Table::new(),
            path: None,
            folder: PathBuf::from("."),
        }
    }
}

impl Config {
    /// The nearest file at or above `path`, no higher than the top of its repository; else the defaults.
    pub(crate) fn find(path: &Path) -> Result<Self, Error> {
        let real = dunce::canonicalize(path).unwrap_or_default();
        for folder in real.ancestors() {
            if folder.join(FILE_NAME).exists() {
                return Self::read(&if folder == real { path } else { folder }.join(FILE_NAME));
            }
            if folder.join(".git").exists() {
                break;
            }
        }
        Ok(Self::default())
    }

    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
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
        let mut config: Self = toml::from_str(&text).map_err(|error| explain(path, &text, &error))?;
        config.written = table;
        config.folder = file::parent(path);
        config.path = Some(path.to_owned());
        for relative in
            config.fixtures.iter_mut().chain(&mut config.examples).chain(&mut config.privacy.denylist)
        {
            *relative = config.folder.join(&relative);
        }
        config.runtime.resolve_paths(&config.folder);
        config.cost.resolve_paths(&config.folder);
        Ok(config)
    }
}

/// The settings file as it was saved, or the start of a new one.
pub(crate) fn text_or_start(path: &Path) -> Result<file::Decoded, Error> {
    if !path.exists() {
        let encoding = file::Encoding::Utf8 { bom: false };
        return Ok(file::Decoded { text: format!("version = {VERSION}\n"), encoding });
    }
    file::read(path, file::DOCUMENT_LIMIT).map_err(|source| Error::Read { path: path.to_owned(), source })
}

/// Tables with settings of their own, for a key that stands under the wrong one.
const HOMES: [(&str, &[&str]); 3] = [
    (
        "under [gate]",
        &["min_accuracy", "min_paraphrase_accuracy", "min_recall", "max_false_positive_rate", "max_tokens"],
    ),
    ("under [privacy]", &["denylist", "allow", "placeholders"]),
    ("above the first [table]", &["routers", "fixtures", "examples", "always_on"]),
];

fn explain(path: &Path, text: &str, error: &toml::de::Error) -> Error {
    let mut line = text::LineIndex::new(text).line(error.span().map_or(0, |span| span.start));
    let message = error.message().trim();
    // serde words these "unknown field `x`, expected one of `a`, `b`".
    let mut quoted = message.split('`').skip(1).step_by(2);
    let Some(unknown) = quoted.next().filter(|_| message.contains("unknown ")) else {
        let written = text::lines(text).find(|written| written.number == line);
        let remedy = written.and_then(|written| text::pasting_remedy(written.text));
        let remedy = remedy.unwrap_or("Correct this line. Text goes in quotes, and numbers do not.");
        return Error::invalid(path, line, message.replace('\n', "; "), remedy);
    };
    let known: Vec<_> = quoted.collect();
    if let Some((table, _)) = message.split_once("]: ") {
        line = text::lines(text)
            .find(|found| found.text.trim_start().starts_with(table))
            .map_or(line, |found| found.number);
    }
    let problem = message
        .split(", ")
        .next()
        .unwrap_or(message)
        .replace("unknown field", "unknown key")
        .replace("unknown variant", "unknown value");
    let nearby = text::did_you_mean(unknown, known.iter().copied());
    let home =
        HOMES.iter().find_map(|(home, keys)| Some((home, text::nearest(unknown, keys.iter().copied())?)));
    let remedy = match home {
        Some((home, key)) if !known.contains(&key) && (nearby.is_empty() || key == unknown) => {
            format!("Did you mean `{key}`? It belongs {home}.")
        }
        _ if known.is_empty() => "Remove it.".to_owned(),
        _ => format!("{nearby}The choices here are {}.", known.join(", ")),
    };
    Error::invalid(path, line_of_key(text, line, unknown), problem, remedy)
}

/// The first line from `from` on that mentions `key`.
fn line_of_key(text: &str, from: u32, key: &str) -> u32 {
    let mentions = |line: &text::Line<'_>| {
        line.number >= from && line.text.split('#').next().is_some_and(|code| code.contains(key))
    };
    text::lines(text).find(mentions).map_or(from, |line| line.number)
}
