//! Applies the lint rules.

use std::path::Path;

use foldhash::HashSet;
use serde::Serialize;

use super::Setup;
use super::config::Config;
use super::project::Project;
use crate::catalog::{Catalog, Layout, Skill};
use crate::diagnostic::Code;
use crate::fixture::Suite;
use crate::lint::{self, Finding, Rule, Summary};
use crate::privacy::{Mask, Masked, Masker};
use crate::runtime::{self, Runtime};
use crate::{Error, text};

#[derive(Serialize)]
pub(crate) struct Linted {
    version: u32,
    pub summary: Summary,
    /// The agent that the library was judged as.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime: Option<&'static str>,
    /// In order of severity and code.
    pub diagnostics: Vec<Finding>,
    /// The places in `diagnostics` of those that may quote a fixture.
    #[serde(skip)]
    quoting: HashSet<usize>,
}

impl Mask for Linted {
    fn mask(&mut self, masker: &Masker) {
        let quoting =
            self.diagnostics.iter_mut().enumerate().filter(|(place, _)| self.quoting.contains(place));
        masker.diagnostics(quoting.map(|(_, finding)| &mut finding.diagnostic));
    }
}

/// The library as its agent loads it: the named one, or else a detected one that sees all of it.
pub(crate) fn open(setup: &Setup, path: &Path) -> Result<Project, Error> {
    let plain = setup.open(path);
    let detected = match &plain {
        Ok(project) if project.config.runtime.name.is_some() => return plain,
        Ok(project) => runtime::detect(&project.catalog.layout),
        Err(_) => Layout::detect(path).map(|layout| runtime::detect(&layout)).unwrap_or_default(),
    };
    let mut views = detected.iter().filter_map(|agent| {
        let name = |config: &mut Config, _: &mut _| config.runtime.name = Some(agent.name.to_owned());
        setup.open_with(path, name).ok()
    });
    let mut plain = match plain {
        Ok(plain) => plain,
        Err(error) => return views.next().ok_or(error),
    };
    let (whole, partial): (Vec<_>, Vec<_>) = views.partition(|view| covers(&view.catalog, &plain.catalog));
    let skipped = |view: &Project| {
        view.catalog.diagnostics.iter().filter(|found| found.code == Code::NotSearched).count()
    };
    if let Some(view) = whole.into_iter().min_by_key(skipped) {
        return Ok(view);
    }
    defer_to(&partial, &mut plain.catalog);
    Ok(plain)
}

/// Where agents each see a part of `whole`, their verdict on a file replaces the general one.
fn defer_to(views: &[Project], whole: &mut Catalog) {
    let loaded: HashSet<_> =
        views.iter().flat_map(|view| view.catalog.with_shadowed()).map(|skill| &skill.source.file).collect();
    whole
        .diagnostics
        .retain(|found| found.code != Code::InvalidFrontmatter || !loaded.contains(&found.source.file));
    let verdicts =
        [Code::InvalidFrontmatter, Code::UnloadableSkill, Code::LostDescription, Code::UnloadablePlugin];
    let mut seen: HashSet<_> =
        whole.diagnostics.iter().map(|found| (found.code.clone(), found.source.clone())).collect();
    let added = views.iter().flat_map(|view| &view.catalog.diagnostics).filter(|found| {
        verdicts.iter().any(|code| found.code == *code)
            && seen.insert((found.code.clone(), found.source.clone()))
    });
    whole.diagnostics.extend(added.cloned());
}

/// Whether an agent's `view` loads each skill of `whole`, or says what is wrong with its file.
/// Otherwise some skills are for another agent, and would go unchecked.
fn covers(view: &Catalog, whole: &Catalog) -> bool {
    let names: HashSet<_> = view.with_shadowed().map(Skill::bare_name).collect();
    let files =
        view.with_shadowed().map(|skill| &skill.source).chain(view.diagnostics.iter().map(|d| &d.source));
    let files: HashSet<_> = files.map(|source| &source.file).collect();
    whole.skills.iter().all(|skill| {
        files.contains(&skill.source.file)
            || names.contains(skill.bare_name())
            || lint::is_template(whole, skill)
    })
}

pub(crate) fn run(project: &Project, strict: bool) -> Result<Masked<Linted>, Error> {
    let suite = project.suite_if_any()?;
    let (catalog, config) = (&project.catalog, &project.config);
    let runtime = Runtime::new(&catalog.layout, &config.runtime)?;
    let diagnostics = lint::check(catalog, &suite, &runtime, &config.always_on, &config.lint);
    let runtime = runtime.is_named().then_some(runtime.profile.name);
    let summary = Summary::of(&diagnostics, &project.catalog, &suite, strict);
    let quoting = quoting(&diagnostics, project, &suite);
    let masker = if quoting.is_empty() { Masker::default() } else { project.masker(&suite)? };
    Ok(masker.mask(Linted { version: 1, summary, runtime, diagnostics, quoting }))
}

/// No finding quotes an intent, but one about a fixture may quote a key or label, which is free text too.
fn quoting(findings: &[Finding], project: &Project, suite: &Suite) -> HashSet<usize> {
    let files: HashSet<_> = suite.files.iter().map(|file| &file.source.file).collect();
    let is_free_text =
        |quoted| project.catalog.find(quoted).is_none_or(|id| project.catalog.skill(id).name() != quoted);
    let quotes = |place: &usize| {
        let Finding { diagnostic, skills, .. } = &findings[*place];
        skills.is_empty()
            && files.contains(&diagnostic.source.file)
            && diagnostic.message.split('`').skip(1).step_by(2).any(is_free_text)
    };
    (0..findings.len()).filter(quotes).collect()
}

pub(crate) fn rule(code: &str) -> Result<&'static Rule, Error> {
    Rule::find(code).ok_or_else(|| {
        let nearest = text::did_you_mean(code, Rule::all().map(|rule| rule.code.name()));
        Error::usage(
            format!("there is no lint rule `{code}`"),
            format!("{nearest}`routeval lint --explain` lists the rules."),
        )
    })
}
