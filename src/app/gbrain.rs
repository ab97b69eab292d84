//! The results of the gbrain drop-ins, as they may be shown.

use serde_json::Value;

use crate::Error;
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::gbrain::eval::{Evaluation, Outcome};
use crate::gbrain::fixtures::Malformed;
use crate::gbrain::{Library, resolvable};
use crate::privacy::audit::Audit;
use crate::privacy::{self, Detector, Mask, Masked, Masker, Reveal};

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
    reveal: Reveal,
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
    let masker = masker(library, failing().map(|detail| detail.fixture.intent()), reveal)?;
    Ok(masker.mask(Faults { failures: failures.collect(), diagnostics }))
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

pub(crate) fn check(library: &Library, strict: bool, reveal: Reveal) -> Result<Masked<Checked>, Error> {
    let report = resolvable::check(library);
    let diagnostics: Vec<_> = report.issues.iter().map(resolvable::Issue::to_diagnostic).collect();
    Ok(masker(library, std::iter::empty(), reveal)?.mask(Checked {
        ok: report.ok && (!strict || report.warnings.is_empty()),
        json: serde_json::to_value(&report).unwrap_or_default(),
        diagnostics,
        report,
    }))
}

/// Covers `intents`, and the labels that name no skill. A passing run has neither, and pays for no detector.
fn masker<'a>(
    library: &'a Library,
    intents: impl Iterator<Item = &'a str>,
    reveal: Reveal,
) -> Result<Masker, Error> {
    let texts: Vec<_> = intents.chain(library.unknown_labels()).collect();
    let mut audit = Audit::default();
    if !texts.is_empty() {
        let triggers = library.routes.iter().map(|route| route.trigger.as_str());
        let detector =
            Detector::new(&privacy::Settings::default(), privacy::Vocabulary::of_triggers(triggers))?;
        texts.iter().for_each(|text| audit.include(&detector, text, &[]));
    }
    Ok(Masker::new(audit, privacy::redact::of_secrets(), reveal))
}
