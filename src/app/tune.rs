//! Fits the routers' thresholds, and puts them in the settings.

use std::path::Path;

use serde::Serialize;
use toml_edit::{DocumentMut, Item, Table, Value};

use crate::fixture::Expected;
use crate::privacy::Masked;
use crate::progress::Progress;
use crate::project::Project;
use crate::project::settings;
use crate::score::tune::{Folds, Tuning};
use crate::{Error, dry_run, file, text};

#[derive(Serialize)]
pub(crate) struct Report {
    #[serde(flatten)]
    pub tuning: Tuning,
    /// The router whose answers stood in for the labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fitted_to: Option<String>,
    /// The thresholds, as TOML.
    pub config: String,
    /// The file that they belong in.
    #[serde(skip)]
    pub file: String,
    /// That file, once they are in it.
    pub written: Option<String>,
}

/// `None` for a dry run, which lacks the answers to fit to.
pub(crate) fn run(
    project: &Project,
    split: Folds,
    labels_from: Option<String>,
    is_to_write: bool,
    progress: &dyn Progress,
) -> Result<Option<Masked<Report>>, Error> {
    let path = project.settings_path();
    let suite = match &labels_from {
        Some(router) => project.answers().relabelled(project.suite()?, router)?,
        None => project.suite()?,
    };
    // Before any router is paid for.
    let nulls = suite.cases.iter().filter(|case| case.expected == Expected::Nothing).count();
    split.require(suite.cases.iter().filter(|case| !case.expected.skills().is_empty()).count(), nulls)?;
    let record = super::run::without_baseline(project, &suite, progress)?;
    if dry_run::is_on() {
        return Ok(None);
    }
    let report = record.try_map(|record| {
        let (tuning, file) = (Tuning::of(&record, split)?, file::display(&path));
        let config = with_thresholds("", &tuning, &path)?;
        let written = is_to_write.then(|| write(&path, &tuning).map(|()| file.clone())).transpose()?;
        Ok(Report { tuning, fitted_to: labels_from, config, file, written })
    });
    report.map(Some)
}

/// Keeps the file's comments, encoding and line ends.
fn write(path: &Path, tuning: &Tuning) -> Result<(), Error> {
    let mut changes = file::Changes::begin([path])?;
    let old = settings::text_or_start(path)?;
    let new = with_thresholds(&text::unix_line_ends(&old.text), tuning, path)?;
    toml::from_str::<settings::Settings>(&new).map_err(|error| cannot_edit(path, error.message()))?;
    let new = if old.text.contains("\r\n") { new.replace('\n', "\r\n") } else { new };
    let bytes =
        old.encoding.encode(&new).ok_or_else(|| cannot_edit(path, "its encoding lacks a character"))?;
    changes.put(path, bytes);
    changes.commit()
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
