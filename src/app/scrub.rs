//! Finds the real entities in the fixtures, and replaces them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use crate::catalog::distinct_paths;
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::fixture::{Case, CaseFiles, Suite};
use crate::privacy::audit::Audit;
use crate::privacy::rewrite::Rewrite;
use crate::privacy::{
    Detector, Finding, Kind, Mask, Masked, Masker, Mode, Settings, Vocabulary, allowance, store, unchecked,
};
use crate::progress::Progress;
use crate::project::Project;
use crate::project::settings;
use crate::record::Outcome;
use crate::router::registry::DEFAULT_ROUTERS;
use crate::{Error, file};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action<'a> {
    List,
    Preview,
    Fix,
    /// Records the findings with these places or texts as reviewed; with none, all that may be.
    Allow(&'a [String]),
}

#[derive(Default, Serialize)]
pub(crate) struct Report {
    pub version: u32,
    pub files: usize,
    pub findings: Vec<Shown>,
    /// Whether the files were changed.
    pub fixed: bool,
    /// With `--fix` or `--diff`: the cases that route otherwise once scrubbed.
    pub changed_outcomes: Vec<ChangedOutcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed: Option<Allowed>,
    /// What could not be checked or rewritten.
    pub diagnostics: Vec<Diagnostic>,
    #[serde(skip)]
    pub passed: bool,
    #[serde(skip)]
    pub is_masked: bool,
    #[serde(skip)]
    masked_diff: Option<String>,
    /// Findings that the rewrite could not replace.
    #[serde(skip)]
    left: Vec<Shown>,
}

#[derive(Serialize)]
pub(crate) struct Shown {
    #[serde(flatten)]
    pub source: Source,
    pub kind: Kind,
    pub text: String,
    /// The string that holds it, always masked.
    pub context: String,
    pub allow: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placeholder: Option<String>,
    #[serde(skip)]
    pub is_guarded: bool,
    #[serde(skip)]
    masked_allow: String,
}

/// What `--allow` recorded.
#[derive(Serialize)]
pub(crate) struct Allowed {
    pub file: String,
    pub findings: usize,
    pub entries: usize,
}

#[derive(Serialize)]
pub(crate) struct ChangedOutcome {
    pub file: Arc<str>,
    pub line: u32,
    pub router: Arc<str>,
    pub before: Outcome,
    pub after: Outcome,
}

impl Mask for Report {
    fn mask(&mut self, masker: &Masker) {
        for finding in self.findings.iter_mut().chain(&mut self.left) {
            (finding.text, finding.allow) = (format!("[{}]", finding.kind), finding.masked_allow.clone());
        }
        masker.diagnostics(&mut self.diagnostics);
        (self.diff, self.is_masked) = (self.masked_diff.take(), true);
    }
}

pub(crate) fn run(
    project: &Project,
    action: Action,
    progress: &dyn Progress,
) -> Result<Masked<Report>, Error> {
    let suite = every_file(project)?;
    let detector = project.detector()?;
    let mut audit = Audit::new(&detector, &suite, project.catalog());
    let mut allowed = None;
    if let Action::Allow(chosen) = action {
        let entries = allowance::entries(&audit.findings, chosen)?;
        if !entries.is_empty() {
            let (path, before) = (project.settings_path(), audit.findings.len());
            let mut settings = project.settings.privacy.clone();
            settings.allow = allow(&path, &entries)?;
            let detector = Detector::new(&settings, Vocabulary::of(project.catalog()))?;
            audit = Audit::new(&detector, &suite, project.catalog());
            let findings = before.saturating_sub(audit.findings.len());
            allowed = Some(Allowed { file: file::display(&path), findings, entries: entries.len() });
        }
    }
    let mut report = Report {
        version: 1,
        files: suite.files.len(),
        findings: audit.findings.iter().map(|finding| shown(finding, None)).collect(),
        allowed,
        diagnostics: unchecked(&suite),
        ..Report::default()
    };
    if matches!(action, Action::Preview | Action::Fix) && !audit.findings.is_empty() {
        let rewrite = Rewrite::new(
            &detector,
            &audit,
            &suite,
            project.catalog(),
            project.settings.flags.skill.as_deref(),
        )?;
        let replaced = rewrite.replacements.iter();
        report.findings = replaced.map(|(finding, placeholder)| shown(finding, Some(placeholder))).collect();
        report.changed_outcomes = changed_outcomes(project, &suite, &rewrite.suite, progress)?;
        let left = Audit::new(&detector, &rewrite.suite, project.catalog()).findings;
        report.left = left.iter().map(|finding| shown(finding, None)).collect();
        if action == Action::Preview {
            report.diff = Some(diff(&suite, suite.files.iter().map(|file| &file.text), &rewrite));
            report.masked_diff = Some(diff(&suite, rewrite.masked.iter(), &rewrite));
        } else {
            store::replace(&suite.files, &rewrite.suite.files)?;
            report.fixed = true;
        }
    }
    let is_clean = report.fixed || audit.findings.is_empty() || project.settings.privacy.mode == Mode::Warn;
    Ok(project.masker_of(audit).mask(report).map(|mut report| {
        report.diagnostics.extend(report.left.drain(..).map(|Shown { source, text, .. }| {
            let message = format!("{text} is split or escaped here, so it cannot be replaced");
            Diagnostic::error(Code::Privacy, source, message, "Replace it by hand.")
        }));
        Report { passed: is_clean && report.diagnostics.is_empty(), ..report }
    }))
}

/// Adds entries to the settings' `allow`, and returns that list.
fn allow(path: &Path, entries: &[String]) -> Result<Vec<String>, Error> {
    let mut changes = file::Changes::begin([path])?;
    let old = settings::text_or_start(path)?;
    let edited = allowance::with_entries(&old.text, entries).and_then(|text| {
        Some((toml::from_str::<settings::Settings>(&crate::text::unix_line_ends(&text)).ok()?, text))
    });
    let Some((config, text)) = edited else {
        let problem = format!("cannot add to `allow` in {}, so nothing was changed", file::display(path));
        return Err(Error::usage(
            problem,
            "Give it a [privacy] table with the line allow = [], and try again.",
        ));
    };
    changes.put(path, old.encoding.encode_for(path, &text)?);
    changes.commit().map(|()| config.privacy.allow)
}

/// A file that `run` does not read is published all the same. Only `--fixtures` narrows the check.
fn every_file(project: &Project) -> Result<Suite, Error> {
    let (catalog, chosen) = (project.catalog(), &project.settings.fixtures);
    let mut suite = if chosen.is_empty() { Suite::default() } else { project.suite_if_any()? };
    if !project.settings.flags.select_cases() {
        let paths = distinct_paths(chosen.iter().cloned().chain(CaseFiles::of(catalog).all(catalog)));
        suite = Suite::read_found(paths, catalog, project.settings.flags.skill.as_deref());
    }
    if suite.files.is_empty() { project.suite() } else { Ok(suite) }
}

fn shown(finding: &Finding, placeholder: Option<&String>) -> Shown {
    let Finding { source, kind, text, context, .. } = finding.clone();
    let (allow, masked_allow) = (finding.how_to_allow(&text), finding.how_to_allow("..."));
    Shown {
        source,
        kind,
        text,
        context,
        allow,
        placeholder: placeholder.cloned(),
        is_guarded: finding.is_guarded(),
        masked_allow,
    }
}

pub(crate) fn hash_denylist(mut settings: Settings, destination: &Path) -> Result<(), Error> {
    let is_destination = |list: &PathBuf| {
        list == destination
            || dunce::canonicalize(list)
                .is_ok_and(|list| dunce::canonicalize(destination).is_ok_and(|real| real == list))
    };
    // The settings may already name the file that is about to be made.
    settings.denylist.retain(|list| {
        !is_destination(list) && std::path::absolute(list).ok() != std::path::absolute(destination).ok()
    });
    if settings.denylist.is_empty() {
        return Err(Error::usage(
            "there is no denylist to hash",
            "Name the file of names with --denylist, and another file to write.",
        ));
    }
    store::write_hashed_denylist(&settings, destination)
}

fn changed_outcomes(
    project: &Project,
    before: &Suite,
    after: &Suite,
    progress: &dyn Progress,
) -> Result<Vec<ChangedOutcome>, Error> {
    let pairs = before.cases.iter().zip(&after.cases).filter(|(old, new)| old.texts().ne(new.texts()));
    let (old, new): (Vec<Case>, Vec<Case>) = pairs.map(|(old, new)| (old.clone(), new.clone())).unzip();
    if old.is_empty() {
        return Ok(Vec::new());
    }
    let build = |names: &[String]| project.routers(names, progress);
    // A real name must not stay because a model is missing, or a program was not asked for.
    let routers = match build(&project.router_names()) {
        Err(_) if project.settings.flags.routers.is_empty() => {
            progress.announce(
                "note: a configured router cannot run here, so outcomes are compared under the default routers.",
            );
            build(&DEFAULT_ROUTERS.map(str::to_owned))?
        }
        routers => routers?,
    };
    let (old, new) =
        (project.route(&routers, &old, true, progress)?, project.route(&routers, &new, false, progress)?);
    let mut changes = Vec::new();
    for (old, new) in old.cases.iter().zip(&new.cases) {
        for ((router, before), (_, after)) in old.results.0.iter().zip(&new.results.0) {
            if before.outcome != after.outcome && before.outcome != Outcome::Error {
                let (file, router) = (Arc::clone(&new.file), Arc::clone(router));
                changes.push(ChangedOutcome {
                    file,
                    line: new.line,
                    router,
                    before: before.outcome,
                    after: after.outcome,
                });
            }
        }
    }
    Ok(changes)
}

/// A unified diff without context, in which `shown` stands for each old file.
fn diff<'a>(suite: &Suite, shown: impl Iterator<Item = &'a String>, rewrite: &Rewrite) -> String {
    let mut diff = String::new();
    for ((old, shown), new) in suite.files.iter().zip(shown).zip(&rewrite.suite.files) {
        if old.text != new.text {
            let version = |text| file::Version { name: &old.source.file, text };
            diff += &file::unified_diff(version(shown), version(&new.text), 0);
        }
    }
    diff
}
