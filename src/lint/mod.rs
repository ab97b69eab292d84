//! What is wrong with the library, short of routing it?

mod budget;
mod finding;
mod graph;
mod loaded;
mod placeholder;
mod rule_scope;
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

use crate::catalog::{Catalog, Kind, Skill, SkillId};
use crate::diagnostic::{Code, Diagnostic, Severity, Source};
use crate::fixture::Suite;
use crate::library::Library;
use crate::text::listed;
use crate::{Error, file};
use rule_scope::RuleScope;

/// How many items of a list a message names.
const NAMED: usize = 3;

#[derive(Debug, Serialize)]
pub(crate) struct Summary {
    pub passed: bool,
    #[serde(skip)]
    pub kind: Kind,
    pub skills: usize,
    pub subagents: usize,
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
            kind: catalog.kind(),
            skills: catalog.without_subagents().len(),
            subagents: catalog.subagents().len(),
            cases: suite.cases.len(),
            errors,
            warnings,
            notes: count(Severity::Note),
        }
    }
}

#[derive(Default)]
pub(crate) struct Findings {
    /// Labels in them are not masked.
    pub findings: Vec<Finding>,
    /// The closest first.
    pub look_alikes: Vec<LookAlike>,
}

/// What loading the library and its cases has to say, one finding a place. A rule that is off gives notes.
pub(crate) fn of_loading(library: &Library, suite: &Suite, settings: &Settings) -> Findings {
    let mut findings = loaded::findings(library, suite);
    findings.retain_mut(|Finding { diagnostic, is_optional, .. }| {
        let usual = if *is_optional { Severity::Note } else { diagnostic.severity };
        settings
            .severity(&diagnostic.code, Some(usual))
            .map(|severity| diagnostic.severity = severity)
            .is_some()
    });
    Findings { findings, ..Findings::default() }
}

/// Every rule that is on. One finding for each cause: the most severe first, then by code and place.
pub(crate) fn all(library: &Library, suite: &Suite, always_on: &[SkillId], settings: &Settings) -> Findings {
    let Findings { findings, look_alikes } = apply(library, suite, always_on, settings);
    Findings { findings: settle(findings, library, suite, settings, &[]), look_alikes }
}

/// The errors and warnings of [`all`]. Also why a known agent lists only some of the skills, or with none known,
/// what the usual ones would lose.
pub(crate) fn worth_a_change(
    library: &Library,
    suite: &Suite,
    always_on: &[SkillId],
    settings: &Settings,
) -> Result<Findings, Error> {
    let (found, agents) = rayon::join(|| apply(library, suite, always_on, settings), || library.agents());
    let notes = if library.has_known_agent() { &[Code::UnlistedSkill, Code::NotSearched][..] } else { &[] };
    let mut findings = settle(found.findings, library, suite, settings, notes);
    findings.retain(|Finding { diagnostic, .. }| {
        diagnostic.severity != Severity::Note || notes.iter().any(|code| diagnostic.code == *code)
    });
    if !library.has_known_agent() {
        let errors = findings.iter().filter(|found| found.diagnostic.is_error());
        let places = errors.flat_map(|error| error.also.iter().chain([&error.diagnostic.source]));
        let with_errors: HashSet<_> = places.map(|place| place.file.clone()).collect();
        let mut losses = loaded::if_installed(library, agents?);
        losses.retain(|loss| !with_errors.contains(&loss.diagnostic.source.file));
        findings.extend(settle(losses, library, suite, settings, &[]));
    }
    Ok(Findings { findings, look_alikes: found.look_alikes })
}

/// Whether the rule of this code gives errors, unless the settings lower it.
pub(crate) fn fails_by_default(code: &str) -> bool {
    Rule::find(code).is_some_and(|rule| rule.severity == Severity::Error)
}

/// Every finding of every rule, be it on or off.
fn apply(library: &Library, suite: &Suite, always_on: &[SkillId], settings: &Settings) -> Findings {
    let (catalog, scope) = (&*library.catalog, RuleScope::of(library));
    let look_alikes = look_alikes(catalog);
    let run = |check: rules::Check, catalog| {
        let (findings, hints) = Default::default();
        let mut checker = Checker {
            catalog,
            suite,
            settings,
            scope,
            always_on,
            look_alikes: &look_alikes,
            findings,
            hints,
        };
        check(&mut checker);
        checker.findings
    };
    let topics = if catalog.layout.is_tools { rules::TOPICS_OF_TOOLS } else { rules::TOPICS };
    let mut findings: Vec<_> = topics.par_iter().flat_map_iter(|topic| run(topic.check, catalog)).collect();
    // Another agent may load skills that `catalog` lacks.
    for view in library.views.iter().filter(|view| !std::ptr::eq(&*view.catalog, catalog)) {
        let mut seen: HashSet<_> = catalog.with_shadowed().map(|skill| skill.source.file.clone()).collect();
        seen.extend(findings.iter().map(|found| found.diagnostic.source.file.clone()));
        let found = run(rules::undescribed, &view.catalog).into_iter();
        findings.extend(found.filter(|found| !seen.contains(&found.diagnostic.source.file)));
    }
    findings.extend(loaded::findings(library, suite));
    // Tools have no budget, and `long-description` tells of one that is cut.
    let known = library.views.iter().filter(|_| library.has_known_agent() && !catalog.layout.is_tools);
    findings.extend(known.flat_map(budget::over_budget).map(Finding::new));
    Findings { findings, look_alikes }
}

/// Those whose rule is on or `also_on`, at the level of the settings, and one for each cause.
fn settle(
    mut findings: Vec<Finding>,
    library: &Library,
    suite: &Suite,
    settings: &Settings,
    also_on: &[Code],
) -> Vec<Finding> {
    if library.catalog.layout.focused {
        keep_focused(&mut findings, &library.catalog, suite);
    }
    findings.retain_mut(|Finding { diagnostic, is_optional, .. }| {
        let is_on = !rules::is_off(&diagnostic.code) || also_on.iter().any(|code| diagnostic.code == *code);
        let severity =
            settings.severity(&diagnostic.code, (is_on && !*is_optional).then_some(diagnostic.severity));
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
    settings: &'a Settings,
    scope: RuleScope<'a>,
    always_on: &'a [SkillId],
    look_alikes: &'a [LookAlike],
    findings: Vec<Finding>,
    hints: HashMap<String, String>,
}

impl Checker<'_> {
    /// The finding's help is the rule's fix, unless [`Finding::help`] gives another.
    fn report(&mut self, rule: &Rule, source: &Source, message: impl Into<String>) -> &mut Finding {
        let help = self.catalog.kind().say(rule.fix);
        let finding = self.add(Diagnostic::new(rule.severity, rule.code, source.clone(), message, help));
        finding.fix = Some(rule.fix);
        finding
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
