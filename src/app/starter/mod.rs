//! The files that `routeval init` starts a library with.

pub(crate) mod job;

use serde_json::Value;

use crate::Error;
use crate::catalog::Skill;
use crate::fixture::{Draft, Expected, Suite};
use crate::progress::Silent;
use crate::project::Project;

pub(crate) const CONFIG: &str = include_str!("routeval.toml");
pub(crate) const SKILL: &str = include_str!("SKILL.md");

/// Enough to show the format. More would only pad the accuracy.
const EXAMPLES: usize = 5;

/// A few cases made of the library's own words: those that name nobody, and pass.
pub(crate) fn fixtures(project: &Project) -> Result<String, Error> {
    let catalog = project.catalog();
    let installed = || catalog.skills.iter().filter(|skill| !skill.is_uninstalled);
    let echoes = installed()
        .take(10 * EXAMPLES)
        .map(|skill| (echo(skill, project.library.shows_triggers), Expected::Skill(skill.name.clone())));
    let nulls = ["good morning", "thanks, that is all"].map(|intent| (intent.to_owned(), Expected::Nothing));
    let source = crate::diagnostic::Source::new("");
    let detector = project.detector()?;
    let drafts = nulls.into_iter().chain(echoes).filter(|(intent, _)| detector.find(intent, &[]).is_empty());
    let cases = drafts
        .filter_map(|(intent, expected)| Draft::new(1, intent, expected).resolve(&source, catalog).ok());
    let suite = Suite { cases: cases.collect(), ..Suite::default() };

    let router = project.offline_gate().router.name;
    let routers = project.routers(std::slice::from_ref(&router), &Silent)?;
    let record = project.replay(catalog, &suite, &Default::default(), &routers, &Silent)?;
    let passing =
        suite.cases.iter().zip(record.results(&router)).filter(|(_, (_, result))| result.outcome.passed());
    let lines: String = passing.take(EXAMPLES + 2).map(|(case, _)| case.to_line() + "\n").collect();
    let skill = Value::from(installed().next().map(Skill::name));
    Ok(format!(
        "// One case a line: a request, and the skill that should take it (null for none).\n\
         // These starters repeat the skills' own words, so they prove little. Add requests as people type them:\n\
         // {{\"intent\": \"a request in other words\", \"expected_skill\": {skill}}}\n{lines}"
    ))
}

/// With no resolver, it passes whether or not triggers are routed.
fn echo(skill: &Skill, shows_triggers: bool) -> String {
    let name = skill.bare_name().replace(['-', '_'], " ");
    match skill.triggers().next() {
        Some(trigger) if shows_triggers => format!("{trigger}, please"),
        Some(trigger) => format!("{name}: {trigger}, please"),
        None => format!("{name}, please"),
    }
}
