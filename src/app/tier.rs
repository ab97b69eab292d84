//! Plans the tiers, and writes the plan's files.

use std::fs;
use std::path::Path;

use super::cost::CostInput;
use crate::cost::plan::{Plan, Planner};
use crate::library::RoutedText;
use crate::privacy::Masked;
use crate::progress::Progress;
use crate::project::Project;
use crate::{Error, dry_run, file};

pub(crate) struct Options<'a> {
    pub budget: usize,
    pub pin: &'a [String],
    pub write: Option<&'a Path>,
    pub force: bool,
}

/// The plan, and whether it passed on whole figures.
pub(crate) fn run(
    input: &CostInput,
    options: &Options<'_>,
    progress: &dyn Progress,
) -> Result<(Masked<Plan>, bool), Error> {
    let (project, catalog) = (&input.project, input.project.priced());
    project.catalog().require_skills()?;
    if let Some(unknown) = options.pin.iter().find(|name| catalog.find(name).is_none()) {
        let remedy = format!("{}`routeval list` shows the skills.", catalog.did_you_mean(unknown));
        return Err(Error::usage(format!("--pin names `{unknown}`, which is not a loaded skill"), remedy));
    }
    let ids = |names: &[String]| names.iter().filter_map(|name| catalog.find(name)).collect::<Vec<_>>();
    let plan = input.announcing(progress, |progress| {
        input.price(|today| {
            let (patched, tiers) = (today.runtime.once_patched(), &today.runtime.settings().tiers);
            let mut plan = Planner {
                view: today.under(&patched),
                today: today.runtime,
                // The planner itself cuts each state down to the text that the model would see.
                replay: &input.replayer(project.router_names(), Project::build_routers, progress)?,
                redactor: project.redactor(),
                hides_triggers: project.library.routed_text() != RoutedText::DescriptionsAndTriggers,
                gated_router: &project.gated_router().router.name,
                always_on: project.always_on_in(catalog),
                pinned: [ids(&tiers.pinned), ids(options.pin)].concat(),
                off: ids(&tiers.c),
                budget: options.budget,
            }
            .plan()?;
            match options.write.filter(|_| !dry_run::is_on()) {
                Some(folder) if plan.passed() => plan.written = write(&plan, folder, options.force)?,
                Some(_) => progress.announce("Nothing was written, as the plan failed."),
                None => {}
            }
            Ok(plan)
        })
    })?;
    let replayed = plan.before.routers.iter().chain(&plan.after.routers).all(|router| router.errors == 0);
    let passed = plan.passed() && replayed && input.is_whole();
    Ok((plan, passed))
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
    let mut changes = file::Changes::begin(files.iter().map(|(path, _)| path))?;
    files.iter().for_each(|(path, text)| changes.put(path, text.as_bytes()));
    changes.commit()?;
    Ok(files.iter().map(|(path, _)| file::display(path)).collect())
}
