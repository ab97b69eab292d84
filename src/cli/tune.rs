//! `routeval tune`

use std::path::Path;

use serde::Serialize;
use toml_edit::{DocumentMut, Item, Table, Value};

use super::Exit;
use super::console::{self, Bar};
use super::shared::{LibraryPath, Shared, TableOrJson};
use crate::app::config::{self, Config};
use crate::score::tune::{Folds, Tuning};
use crate::{Error, file, report, text};

/// Fit each router's threshold to this library, by cross-validation
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval tune\n  routeval tune --router hybrid --write")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// Put the thresholds in routeval.toml, keeping the rest of it
    #[arg(long)]
    write: bool,

    /// How many parts to split the cases into; each is held out in turn
    #[arg(long, value_name = "K", default_value_t = 5, value_parser = clap::value_parser!(u8).range(2..=100))]
    folds: u8,

    /// Decides which case falls in which fold
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    tuning: &'a Tuning,
    /// The thresholds, as TOML.
    config: &'a str,
    /// The file that `--write` put them in.
    written: Option<&'a str>,
}

pub(super) fn run(args: Args, shared: &Shared) -> Result<Exit, Error> {
    let project = shared.open(&args.library.path)?;
    let record = project.evaluate(None, &Bar::new())?;
    let tuning = Tuning::of(&record, Folds { folds: args.folds.into(), seed: args.seed })?;
    let layout = &project.catalog.layout;
    // A file in one skill's folder would not be found by a run of the whole library.
    let folder = if layout.focused { &layout.base } else { &layout.path };
    let path = project.config.path.clone().unwrap_or_else(|| folder.join(config::FILE_NAME));
    let settings = with_thresholds("", &tuning, &path)?;
    if args.write {
        write(&path, &tuning)?;
    }
    let file = file::display(&path);
    console::print(&match args.format {
        TableOrJson::Table => {
            report::compare::tune::render(&tuning, &settings, &file, args.write, console::terminal())
        }
        TableOrJson::Json => report::json::render(&Json {
            tuning: &tuning,
            config: &settings,
            written: args.write.then_some(&file),
        }),
    })?;
    Ok(Exit::Passed)
}

/// Keeps the file's comments, encoding and line ends.
fn write(path: &Path, tuning: &Tuning) -> Result<(), Error> {
    let old = if path.exists() {
        file::read(path, file::DOCUMENT_LIMIT)
            .map_err(|source| Error::Read { path: path.to_owned(), source })?
    } else {
        file::Decoded { text: "version = 1\n".to_owned(), encoding: file::Encoding::Utf8 { bom: false } }
    };
    let new = with_thresholds(&text::unix_line_ends(&old.text), tuning, path)?;
    toml::from_str::<Config>(&new).map_err(|error| cannot_edit(path, error.message()))?;
    let new = if old.text.contains("\r\n") { new.replace('\n', "\r\n") } else { new };
    let bytes =
        old.encoding.encode(&new).ok_or_else(|| cannot_edit(path, "its encoding lacks a character"))?;
    file::write_atomic(path, &bytes)
}

fn with_thresholds(settings: &str, tuning: &Tuning, path: &Path) -> Result<String, Error> {
    let mut document = settings.parse::<DocumentMut>().map_err(|error| cannot_edit(path, error.message()))?;
    let adds_table = tuning
        .routers
        .iter()
        .any(|router| document.get("router").and_then(|routers| routers.get(&*router.name)).is_none());
    // Comments at the end belong to the last table, so a new table goes below them.
    let mut closing = document.trailing().as_str().unwrap_or_default().to_owned();
    let has_headers = document
        .get("router")
        .is_none_or(|routers| routers.as_table().is_some_and(|table| !table.is_dotted()));
    if adds_table && has_headers && !closing.trim().is_empty() {
        document.set_trailing("");
        closing = format!("{}\n\n", closing.trim_end());
    } else {
        closing.clear();
    }
    let mut container = Table::new();
    container.set_implicit(true);
    let routers = document.entry("router").or_insert(Item::Table(container));
    for router in &tuning.routers {
        if has_headers && routers.get(&*router.name).is_none() {
            let mut table = Table::new();
            table.set_position(Some(isize::MAX));
            if !closing.is_empty() {
                table.decor_mut().set_prefix(std::mem::take(&mut closing));
            }
            routers[&*router.name] = Item::Table(table);
        }
        let slot = routers.get_mut(&*router.name).and_then(|table| table.get_mut("threshold"));
        let slot = slot.ok_or_else(|| cannot_edit(path, "its routers are not tables"))?;
        let mut value = Value::from(router.threshold);
        if let Some(old) = slot.as_value() {
            *value.decor_mut() = old.decor().clone();
        }
        *slot = Item::Value(value);
    }
    Ok(document.to_string())
}

fn cannot_edit(path: &Path, reason: &str) -> Error {
    let problem = format!("cannot put the thresholds in {}: {}", file::display(path), reason.trim());
    Error::usage(problem, "Run without --write, and copy them in by hand.")
}
