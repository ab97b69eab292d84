//! `routeval compare`

use std::path::{Path, PathBuf};

use super::Exit;
use super::console::{self, Bar};
use super::shared::{Shared, TableOrJson};
use crate::record::Record;
use crate::score::compare::Comparison;
use crate::{Error, file, report, text};

/// Compare routers, or a library before and after an edit, case by case
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  routeval compare --router bm25,hybrid\n  routeval compare record.json\n  \
                        routeval compare before.json after.json\n  routeval compare before.json ."
)]
pub(super) struct Args {
    /// A library, or a record that `run --format json` printed
    #[arg(default_value = ".")]
    path: PathBuf,

    /// A later library or record. Each router is then compared with itself, on the cases that both have
    after: Option<PathBuf>,

    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,

    /// List every case where they differ, not only the first few
    #[arg(long)]
    all: bool,
}

pub(super) fn run(args: Args, shared: &Shared) -> Result<Exit, Error> {
    if !shared.fixtures.is_empty() && is_record(&args.path) && args.after.as_deref().is_none_or(is_record) {
        let remedy = "Pass --fixtures to the `routeval run` that writes the record.";
        return Err(Error::usage("--fixtures cannot change the cases of a saved record", remedy));
    }
    let comparison = match &args.after {
        None => routers(&args.path, shared)?,
        Some(after) => versions([&args.path, after], shared)?,
    };
    console::print(&match args.format {
        TableOrJson::Table => report::compare::render(&comparison, args.all, console::terminal()),
        TableOrJson::Json => report::json::render(&comparison),
    })?;
    Ok(Exit::Passed)
}

fn routers(path: &Path, shared: &Shared) -> Result<Comparison, Error> {
    let too_few = |remedy| Error::usage("there is only one router, and nothing to compare it with", remedy);
    let record = if is_record(path) {
        shared.record(path)?
    } else {
        let project = shared.open(path)?;
        if project.router_names().len() < 2 {
            return Err(too_few("Name two or more, as in --router bm25,fuzzy."));
        }
        project.evaluate(None, &Bar::new())?
    };
    match chosen(&record, path, shared)?.as_slice() {
        [_] => {
            Err(too_few("Give a record with several routers, or two records: routeval compare A.json B.json"))
        }
        routers => Ok(Comparison::of_routers(&record, routers)),
    }
}

fn versions(paths: [&Path; 2], shared: &Shared) -> Result<Comparison, Error> {
    let load = |path: &Path| match is_record(path) {
        true => shared.record(path),
        false => shared.open(path)?.evaluate(None, &Bar::new()),
    };
    let (before, after) = (load(paths[0])?, load(paths[1])?);
    let (earlier, later) = (chosen(&before, paths[0], shared)?, chosen(&after, paths[1], shared)?);
    let mut routers: Vec<_> =
        later.iter().filter(|name| earlier.contains(name)).map(|name| [*name; 2]).collect();
    if routers.is_empty() {
        routers.push([&before.gate.router, &after.gate.router]);
    }
    let names = labels(paths);
    let Some(mut comparison) = Comparison::of_records([(&names[0], &before), (&names[1], &after)], &routers)
    else {
        return Err(Error::usage(
            format!("{} and {} have no case in common", file::display(paths[0]), file::display(paths[1])),
            "Cases pair by their intent and expectation. Run both on the same fixtures.",
        ));
    };
    for (side, all) in [earlier, later].into_iter().enumerate() {
        let alone: Vec<_> =
            all.into_iter().filter(|name| routers.iter().all(|pair| pair[side] != *name)).collect();
        if !alone.is_empty() {
            comparison.notes.push(format!("Left out {}, which only {} has.", alone.join(", "), names[side]));
        }
    }
    Ok(comparison)
}

/// A library is a folder, or the Markdown file of a skill.
fn is_record(path: &Path) -> bool {
    let has = |extension: &str| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension));
    !path.is_dir() && (has("json") || path.exists() && !has("md"))
}

/// The routers of `record` that `--router` names, or else all of them.
fn chosen<'a>(record: &'a Record, path: &Path, shared: &Shared) -> Result<Vec<&'a str>, Error> {
    let present: Vec<_> = record.routers.iter().map(|router| &*router.name).collect();
    let mut chosen = Vec::new();
    for name in shared.options().routers {
        let Some(router) = present.iter().find(|router| **router == name) else {
            let hint = text::did_you_mean(&name, present.iter().copied());
            let problem = format!("{} has no router named `{name}`", file::display(path));
            return Err(Error::usage(problem, format!("{hint}Its routers are {}.", present.join(", "))));
        };
        if !chosen.contains(router) {
            chosen.push(*router);
        }
    }
    Ok(if chosen.is_empty() { present } else { chosen })
}

/// Short names that tell the two apart.
fn labels(paths: [&Path; 2]) -> [String; 2] {
    let is_mixed = is_record(paths[0]) != is_record(paths[1]);
    let stems = paths.map(|path| {
        let name = if is_record(path) { path.file_stem() } else { path.file_name().filter(|_| !is_mixed) };
        name.map_or("now".into(), |name| name.to_string_lossy().into_owned())
    });
    if stems[0] == stems[1] { ["first", "second"].map(str::to_owned) } else { stems }
}
