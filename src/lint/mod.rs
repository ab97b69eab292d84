//! What is wrong with the library, short of routing it?

mod audience;
mod finding;
mod graph;
mod placeholder;
mod rules;
mod settings;
mod similar;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::Serialize;

pub(crate) use finding::Finding;
pub(crate) use placeholder::is_template;
pub(crate) use rules::Rule;
pub(crate) use settings::Settings;
pub(crate) use similar::{LookAlike, look_alikes};

use crate::catalog::{Catalog, Skill, SkillId};
use crate::diagnostic::{Diagnostic, Severity, Source};
use crate::file;
use crate::fixture::Suite;
use crate::runtime::Runtime;
use crate::text::listed;
use audience::Audience;

/// How many items of a list a message names.
const NAMED: usize = 3;

#[derive(Debug, Serialize)]
pub(crate) struct Summary {
    pub passed: bool,
    pub skills: usize,
    pub cases: usize,
    pub errors: usize,
    pub warnings: usize,
    pub notes: usize,
}

impl Summary {
    /// Errors fail, and when `strict` so do warnings.
    pub(crate) fn of(findings: &[Finding], catalog: &Catalog, suite: &Suite, strict: bool) -> Self {
        let count =
            |severity| findings.iter().filter(|finding| finding.diagnostic.severity == severity).count();
        let (errors, warnings) = (count(Severity::Error), count(Severity::Warning));
        Self {
            passed: errors == 0 && !(strict && warnings > 0),
            skills: catalog.skills.len(),
            cases: suite.cases.len(),
            errors,
            warnings,
            notes: count(Severity::Note),
        }
    }
}

/// One finding for each cause: the most severe first, then by code and place. Labels in them are not masked.
pub(crate) fn check(
    catalog: &Catalog,
    suite: &Suite,
    runtime: &Runtime<'_>,
    always_on: &[String],
    settings: &Settings,
) -> Vec<Finding> {
    let checks: Vec<_> = rules::TOPICS.iter().map(|topic| topic.check).collect();
    apply(&checks, catalog, suite, Audience::of(catalog, Some(runtime)), always_on, settings)
}

/// The part of [`check`] that takes no judgement: what the loaders report, and descriptions that are
/// missing or placeholders.
pub(crate) fn certain(
    catalog: &Catalog,
    suite: &Suite,
    always_on: &[String],
    settings: &Settings,
) -> Vec<Finding> {
    apply(rules::CERTAIN, catalog, suite, Audience::of(catalog, None), always_on, settings)
}

fn apply(
    checks: &[rules::Check],
    catalog: &Catalog,
    suite: &Suite,
    audience: Audience<'_>,
    always_on: &[String],
    settings: &Settings,
) -> Vec<Finding> {
    let always_on: Vec<_> = always_on.iter().filter_map(|name| catalog.find(name)).collect();
    let found = checks.par_iter().flat_map_iter(|check| {
        let mut checker = Checker {
            catalog,
            suite,
            audience,
            always_on: &always_on,
            findings: Vec::new(),
            hints: HashMap::default(),
        };
        check(&mut checker);
        checker.findings
    });
    let mut findings: Vec<Finding> = found.collect();
    if catalog.layout.focused {
        keep_focused(&mut findings, catalog, suite);
    }
    findings.retain_mut(|Finding { diagnostic, is_optional, .. }| {
        let is_on = !*is_optional && !rules::is_off(&diagnostic.code);
        let severity = settings.severity(&diagnostic.code, is_on.then_some(diagnostic.severity));
        severity.map(|severity| diagnostic.severity = severity).is_some()
    });
    finding::by_cause(findings)
}

/// When PATH is one skill's folder, the rest of the library matters only where it touches that skill.
fn keep_focused(findings: &mut Vec<Finding>, catalog: &Catalog, suite: &Suite) {
    let Ok(real) = dunce::canonicalize(&catalog.layout.path) else { return };
    let name = file::name(&real);
    let is_own = |skill: &&Skill| {
        skill.bare_name() == name || dunce::canonicalize(skill.folder()).is_ok_and(|folder| folder == real)
    };
    let own: Vec<_> = catalog.with_shadowed().filter(is_own).collect();
    let files: HashSet<&str> = own
        .iter()
        .map(|skill| &*skill.source.file)
        .chain(suite.files.iter().map(|file| &*file.source.file))
        .collect();
    findings.retain(|Finding { diagnostic, skills, .. }| {
        let file = &*diagnostic.source.file;
        own.iter().any(|skill| skills.contains(&skill.name))
            || files.contains(file)
            || (skills.is_empty()
                && dunce::canonicalize(file::parent(file.as_ref()))
                    .is_ok_and(|folder| folder.starts_with(&real)))
    });
}

/// What one topic's check reads, and where it reports.
struct Checker<'a> {
    catalog: &'a Catalog,
    suite: &'a Suite,
    audience: Audience<'a>,
    always_on: &'a [SkillId],
    findings: Vec<Finding>,
    hints: HashMap<String, String>,
}

impl Checker<'_> {
    /// The finding's help is the rule's fix, unless [`Finding::help`] gives another.
    fn report(&mut self, rule: &Rule, source: &Source, message: impl Into<String>) -> &mut Finding {
        self.add(Diagnostic::new(rule.severity, rule.code, source.clone(), message, rule.fix))
    }

    fn add(&mut self, diagnostic: Diagnostic) -> &mut Finding {
        let index = self.findings.len();
        self.findings.push(Finding::new(diagnostic));
        &mut self.findings[index]
    }

    /// Keeps what has been found so far for those who ask for its rule.
    fn optional_if(&mut self, is_optional: bool) {
        self.findings.iter_mut().for_each(|finding| finding.is_optional |= is_optional);
    }

    /// "Did you mean ...?" for `word`. A search reads every name, so only the first few words get one.
    fn hint(&mut self, word: &str, search: impl FnOnce() -> String) -> String {
        const SEARCHES: usize = 30;
        if self.hints.len() < SEARCHES {
            return self.hints.entry(word.to_owned()).or_insert_with(search).clone();
        }
        self.hints.get(word).cloned().unwrap_or_default()
    }
}

/// Some of the library's text, in quotes, and cut short when it is long.
fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("\"{}...\"", &text[..end]),
        None => format!("\"{text}\""),
    }
}
