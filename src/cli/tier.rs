//! `routeval tier`

use std::fs;
use std::path::{Path, PathBuf};

use super::cost::Counting;
use super::shared::{LibraryPath, Shared, TableOrJson};
use super::{Exit, console};
use crate::app::project::Project;
use crate::cost::plan::{Plan, Planner};
use crate::{Error, file, report};

/// Plan which skills to list and which to put behind the resolver, and replay the result
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  routeval tier --budget 2000\n  \
    routeval tier --budget 4000 --usage usage.csv --pin calendar --write plan")]
pub(super) struct Args {
    #[command(flatten)]
    library: LibraryPath,

    /// The most that tier A's manifest, which every turn pays for, may cost
    #[arg(long, value_name = "TOKENS")]
    budget: usize,

    /// Keep these skills in tier A, beside the always-on ones; repeatable
    #[arg(long, value_name = "SKILL", value_delimiter = ',')]
    pin: Vec<String>,

    /// Write RESOLVER.md and settings fragments into this folder
    #[arg(long, value_name = "DIR")]
    write: Option<PathBuf>,

    /// Replace a RESOLVER.md that DIR already has
    #[arg(long, requires = "write")]
    force: bool,

    #[command(flatten)]
    counting: Counting,

    /// What to print; JSON has each skill's tier and the reason
    #[arg(long, value_enum, default_value_t)]
    format: TableOrJson,

    /// List every skill and lost case, not only the first few
    #[arg(long)]
    all: bool,
}

pub(super) fn run(args: Args, shared: &Shared) -> Result<Exit, Error> {
    let subject = args.counting.open(&args.library.path, shared)?;
    let Project { catalog, config, .. } = &subject.project;
    if let Some(unknown) = args.pin.iter().find(|name| catalog.find(name).is_none()) {
        let remedy = format!("{}`routeval list` shows the skills.", catalog.did_you_mean(unknown));
        return Err(Error::usage(format!("--pin names `{unknown}`, which is not a loaded skill"), remedy));
    }
    let ids = |names: &[String]| names.iter().filter_map(|name| catalog.find(name)).collect::<Vec<_>>();
    let mut plan = Planner {
        counter: &subject.counter()?,
        catalog,
        usage: &subject.usage,
        cases: &subject.suite.cases,
        replay: &subject.replayer()?,
        gated_router: &subject.project.gated_router().0,
        always_on: ids(&config.always_on),
        pinned: [ids(&config.runtime.tiers.pinned), ids(&args.pin)].concat(),
        off: ids(&config.runtime.tiers.c),
        budget: args.budget,
        turns: config.cost.turns(),
    }
    .plan()?;
    match &args.write {
        Some(folder) if plan.passed() => plan.written = write(&plan, folder, args.force)?,
        Some(_) => console::notice("Nothing was written, as the plan failed."),
        None => {}
    }
    console::print(&match args.format {
        TableOrJson::Table => report::cost::plan(&plan, args.all, console::terminal()),
        TableOrJson::Json => report::json::render(&plan),
    })?;
    let replayed = plan.before.routers.iter().chain(&plan.after.routers).all(|router| router.errors == 0);
    Ok(Exit::passed_if(plan.passed() && replayed && subject.is_whole()))
}

/// Checks every target before it writes one, so that a refusal leaves the folder as it was.
fn write(plan: &Plan, folder: &Path, force: bool) -> Result<Vec<String>, Error> {
    let fragments = plan.fragments.iter().map(|fragment| (folder.join(fragment.name), &fragment.text));
    let resolver = folder.join("RESOLVER.md");
    if !force && resolver.exists() && !fs::read(&resolver).is_ok_and(|old| old == plan.resolver.as_bytes()) {
        let problem = format!("{} exists, and may be in use or hold your edits", file::display(&resolver));
        return Err(Error::usage(problem, "Write to another folder, or replace it with --force."));
    }
    let files: Vec<_> = [(resolver, &plan.resolver)].into_iter().chain(fragments).collect();
    if let Some((link, _)) = files.iter().find(|(path, _)| path.is_symlink()) {
        let problem = format!("{} is a symlink, and may lead to a live file", file::display(link));
        return Err(Error::usage(problem, "Write to another folder."));
    }
    fs::create_dir_all(folder).map_err(|source| Error::Write { path: folder.to_owned(), source })?;
    let write = |(path, text): &(PathBuf, &String)| {
        file::write_atomic(path, text.as_bytes()).map(|()| file::display(path))
    };
    files.iter().map(write).collect()
}
