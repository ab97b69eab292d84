//! The results of the gbrain drop-ins, as they may be shown.

use foldhash::HashSet;
use serde_json::Value;

use crate::Error;
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::gbrain::eval::{Evaluation, Outcome};
use crate::gbrain::fixtures::{Fixture, Malformed};
use crate::gbrain::{Library, resolvable};
use crate::privacy::audit::Audit;
use crate::privacy::{self, Detector, Mask, Masked, Masker, Mode};
use crate::project::{Flags, Settings};

/// What `routing-eval` found wrong.
pub(crate) struct Faults {
    pub failures: Vec<Failure>,
    pub diagnostics: Vec<Diagnostic>,
}

pub(crate) struct Failure {
    pub source: Source,
    pub outcome: Outcome,
    pub intent: String,
    pub expected: String,
    pub note: String,
    /// Each skill that should not have matched, with a trigger that did and its place.
    pub intruders: Vec<(String, String, Source)>,
}

impl Mask for Faults {
    fn mask(&mut self, masker: &Masker) {
        for Failure { intent, expected, intruders, .. } in &mut self.failures {
            let triggers = intruders.iter_mut().map(|(_, trigger, _)| trigger);
            triggers.chain([intent, expected]).for_each(|text| *text = masker.text(text));
        }
        masker.diagnostics(&mut self.diagnostics);
    }
}

pub(crate) fn faults(
    library: &Library,
    evaluation: &Evaluation<'_>,
    flags: &Flags,
) -> Result<Masked<Faults>, Error> {
    let failing = || evaluation.report.details.iter().filter(|detail| detail.outcome != Outcome::Pass);
    let failures = failing().map(|detail| Failure {
        source: detail.fixture.source.clone(),
        outcome: detail.outcome,
        intent: detail.fixture.intent().to_owned(),
        expected: detail.fixture.expected_skill().unwrap_or("no skill").to_owned(),
        note: detail.note.clone().unwrap_or_default(),
        intruders: detail
            .intruders
            .iter()
            .map(|by| (by.skill.clone(), by.trigger.clone(), by.source.clone()))
            .collect(),
    });
    let lint = evaluation.lint_issues.iter().map(|issue| {
        Diagnostic::error(
            Code::Gbrain(issue.reason),
            issue.fixture.source.clone(),
            &issue.detail,
            issue.remedy,
        )
    });
    let malformed = evaluation.malformed.iter().map(|line| {
        Diagnostic::error(
            Code::Gbrain("malformed_fixture"),
            line.source.clone(),
            &line.error,
            Malformed::REMEDY,
        )
    });
    let diagnostics: Vec<_> = lint.chain(malformed).collect();
    let linted = evaluation.lint_issues.iter().map(|issue| issue.fixture);
    let masker = masker(library, failing().map(|detail| detail.fixture).chain(linted), flags)?;
    Ok(masker.mask(Faults { failures: failures.collect(), diagnostics }))
}

/// The parts of `routing-eval --json` that quote cases.
pub(crate) struct Evaluated<'a> {
    pub report: Value,
    pub lint_issues: Value,
    skills: HashSet<&'a str>,
}

impl Mask for Evaluated<'_> {
    fn mask(&mut self, masker: &Masker) {
        fn hide(value: &mut Value, skills: &HashSet<&str>, masker: &Masker) {
            match value {
                Value::String(text) if !skills.contains(text.as_str()) => *text = masker.text(text),
                Value::Array(items) => items.iter_mut().for_each(|item| hide(item, skills, masker)),
                Value::Object(fields) => fields.values_mut().for_each(|field| hide(field, skills, masker)),
                _ => {}
            }
        }
        let lists = [&mut self.report["details"], &mut self.lint_issues];
        for entry in lists.into_iter().filter_map(Value::as_array_mut).flatten() {
            let written = entry["fixture"].as_object_mut().into_iter().flatten();
            written
                .filter(|(key, _)| *key != "source")
                .for_each(|(_, value)| hide(value, &self.skills, masker));
            entry.get_mut("detail").into_iter().for_each(|detail| hide(detail, &self.skills, masker));
        }
    }
}

pub(crate) fn evaluated<'a>(
    library: &'a Library,
    evaluation: &Evaluation<'_>,
    flags: &Flags,
) -> Result<Masked<Evaluated<'a>>, Error> {
    // Scripts match these entries to gbrain's by their requests, so a guessed name stays.
    Ok(masker(library, std::iter::empty(), flags)?.mask(Evaluated {
        report: serde_json::to_value(&evaluation.report).unwrap_or_default(),
        lint_issues: serde_json::to_value(&evaluation.lint_issues).unwrap_or_default(),
        skills: library.skills().collect(),
    }))
}

/// What `check-resolvable` found.
pub(crate) struct Checked {
    pub ok: bool,
    /// For its counts. The issues are shown from the two fields below.
    pub report: resolvable::Report,
    pub json: Value,
    pub diagnostics: Vec<Diagnostic>,
}

impl Mask for Checked {
    fn mask(&mut self, masker: &Masker) {
        self.json.mask(masker);
        masker.diagnostics(&mut self.diagnostics);
    }
}

pub(crate) fn check(library: &Library, strict: bool, flags: &Flags) -> Result<Masked<Checked>, Error> {
    let report = resolvable::check(library);
    let diagnostics: Vec<_> = report.issues.iter().map(resolvable::Issue::to_diagnostic).collect();
    // An issue quotes no request, but a label that names no skill is free text.
    let skills: HashSet<_> = library.skills().collect();
    let is_quoted = |case: &&Fixture| case.expected_skill().is_some_and(|label| !skills.contains(label));
    Ok(masker(library, library.fixtures.iter().filter(is_quoted), flags)?.mask(Checked {
        ok: report.ok && (!strict || report.warnings.is_empty()),
        json: serde_json::to_value(&report).unwrap_or_default(),
        diagnostics,
        report,
    }))
}

/// Covers the text of `cases`. With none, as in a passing run, it pays for no detector.
///
/// Of the settings, only `[privacy]` counts here, and it has no say on the verdict.
fn masker<'a>(
    library: &Library,
    cases: impl Iterator<Item = &'a Fixture>,
    flags: &Flags,
) -> Result<Masker, Error> {
    let settings = Settings::privacy_alone(&library.folder, flags)?;
    let redactor = privacy::redact::beside(&settings, library.skills())?;
    let (cases, mut audit): (Vec<_>, _) =
        (cases.map(|case| (case, case.allow_entities())).collect(), Audit::default());
    if !cases.is_empty() && settings.mode != Mode::Off {
        let skills: HashSet<_> = library.skills().collect();
        let mut texts = Vec::new();
        for (case, allowed) in &cases {
            let free = case.texts().into_iter().filter(|text| !skills.contains(text));
            texts.extend(free.map(|text| (text, allowed.as_slice())));
        }
        let triggers = library.routes.iter().map(|route| route.trigger.as_str());
        audit.include(&Detector::new(&settings, privacy::Vocabulary::of_triggers(triggers))?, &texts);
    }
    Ok(Masker::new(audit, redactor, flags.reveal))
}
