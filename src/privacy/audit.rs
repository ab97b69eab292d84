//! What the detector finds in a library's fixture files, and how to keep it out of reports.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use rayon::prelude::*;

use super::scan::{Finding, only_in_cases, scan};
use super::{Detector, Entity, Kind, Known, mask};
use crate::catalog::Catalog;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::fixture::{Case, Suite, Syntax};
use crate::record::Record;

#[derive(Debug, Default)]
pub(crate) struct Audit {
    /// In file order.
    pub findings: Vec<Finding>,
    /// The distinctive names among the findings, which are hidden wherever else they stand.
    pub(super) known: Known,
    /// The entities of each intent that has any.
    intents: HashMap<String, Vec<Entity>>,
    /// Labels that name no skill are free text. These hold an entity, and this is how they are shown.
    labels: HashMap<Arc<str>, Arc<str>>,
    /// `known`, and the text of every finding.
    hidden: OnceLock<Known>,
}

impl Audit {
    pub(crate) fn new(detector: &Detector, suite: &Suite, catalog: &Catalog) -> Self {
        let mut findings = scan(detector, &Known::default(), suite, catalog);
        // Every intent of a JSON file is one of its strings, so a clean file needs no second look.
        if findings.is_empty() && suite.files.iter().all(|file| file.syntax == Syntax::Json) {
            return Self::default();
        }
        findings.extend(only_in_cases(detector, suite, &findings));
        let mut known = Known::default();
        findings.iter().for_each(|finding| known.learn(&finding.text, finding.kind));
        let entities_of = |case: &Case| {
            let entities = detector.find_with(&case.intent, &case.allow_entities, &known);
            (!entities.is_empty()).then(|| (case.intent.clone(), entities))
        };
        let flagged: Vec<_> = suite.cases.par_iter().with_min_len(256).filter_map(entities_of).collect();
        let mut intents: HashMap<String, Vec<Entity>> = HashMap::default();
        for (intent, entities) in flagged {
            // Two cases with one intent may allow different things.
            let all = intents.entry(intent).or_default();
            all.extend(entities);
            *all = super::merged(std::mem::take(all));
        }
        let mut labels = HashMap::default();
        for case in &suite.cases {
            let all = case.expected.skills().iter().chain(&case.ambiguous_with).chain(&case.not_skills);
            for label in all.filter(|label| catalog.find(label).is_none()) {
                let entities = detector.find_with(label, &case.allow_entities, &known);
                if !entities.is_empty() {
                    labels.insert(Arc::clone(label), mask(label, &entities).into());
                }
            }
        }
        Self { findings, known, intents, labels, hidden: OnceLock::new() }
    }

    /// Whether the case's intent holds a real entity.
    pub(crate) fn flags(&self, case: &Case) -> bool {
        self.intents.contains_key(&case.intent)
    }

    /// An intent, or any text that may quote a fixture, with every finding replaced by its kind.
    pub(crate) fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if let Some(entities) = self.intents.get(text) {
            return mask(text, entities).into();
        }
        let hidden = self.hidden.get_or_init(|| {
            let mut hidden = self.known.clone();
            self.findings.iter().for_each(|finding| hidden.insert(&finding.text, finding.kind));
            hidden
        });
        Some(hidden.mask(text)).filter(|masked| masked != text).map_or(text.into(), Cow::Owned)
    }

    pub(crate) fn diagnostics(&self, severity: Severity, reveal: bool) -> Vec<Diagnostic> {
        let diagnostic = |finding: &Finding| {
            let message = match reveal {
                true => format!("{}: {}", describe(finding.kind), finding.text),
                false => format!("{} (masked; --reveal shows it)", describe(finding.kind)),
            };
            let help =
                format!("Replace it with `routeval scrub --fix`, or {}.", finding.how_to_allow(reveal));
            Diagnostic::new(severity, Code::Privacy, finding.source.clone(), message, help)
        };
        self.findings.iter().map(diagnostic).collect()
    }

    /// Masks what diagnostics quote from lines with a finding, such as an unknown key or label.
    pub(crate) fn mask_diagnostics(&self, diagnostics: &mut [Diagnostic]) {
        let by_line = self.by_line();
        for diagnostic in diagnostics {
            diagnostic.message = self.known.mask(&self.without_labels(&diagnostic.message));
            diagnostic.help = self.known.mask(&diagnostic.help);
            if let Some(hidden) = by_line.get(&(&*diagnostic.source.file, diagnostic.source.line)) {
                diagnostic.message = hidden.mask(&diagnostic.message);
                diagnostic.help = hidden.mask(&diagnostic.help);
            }
        }
    }

    /// Masks everything in the record that came from a fixture, or could repeat one.
    pub(crate) fn mask_record(&self, record: &mut Record) {
        if self.findings.is_empty() {
            return;
        }
        self.mask_diagnostics(&mut record.diagnostics);
        self.mask_labels(record);
        for case in &mut record.cases {
            let entities = self.intents.get(&case.intent).map_or(&[][..], Vec::as_slice);
            let mut hidden = Known::default();
            for entity in entities {
                hidden.insert_with_words(&case.intent[entity.range.clone()], entity.kind);
            }
            for (_, result) in &mut case.results.0 {
                if !entities.is_empty() {
                    result.why.iter_mut().for_each(|reason| reason.text = hidden.mask(&reason.text));
                }
                result.error = result.error.take().map(|error| hidden.mask(&self.without_labels(&error)));
            }
            case.intent = mask(&case.intent, entities);
        }
    }

    fn mask_labels(&self, record: &mut Record) {
        if self.labels.is_empty() {
            return;
        }
        for case in &mut record.cases {
            let lists = [
                &mut case.expected_skills,
                &mut case.expected_chain,
                &mut case.ambiguous_with,
                &mut case.not_skills,
            ];
            for label in case.expected_skill.iter_mut().chain(lists.into_iter().flatten()) {
                *label = Arc::clone(self.labels.get(label).unwrap_or(label));
            }
        }
        // The metrics name skills by these labels.
        crate::score::score(record);
    }

    /// Masks the labels that a message quotes.
    fn without_labels(&self, message: &str) -> String {
        let parts: Vec<&str> =
            message.split('`').map(|part| self.labels.get(part).map_or(part, |shown| shown)).collect();
        parts.join("`")
    }

    fn by_line(&self) -> HashMap<(&str, u32), Known> {
        let mut lines: HashMap<_, Known> = HashMap::default();
        for finding in &self.findings {
            lines
                .entry((&*finding.source.file, finding.source.line))
                .or_default()
                .insert(&finding.text, finding.kind);
        }
        lines
    }
}

fn describe(kind: Kind) -> &'static str {
    match kind {
        Kind::Secret => "a secret",
        Kind::Email => "an email address",
        Kind::Url => "a profile link or private host (url)",
        Kind::Path => "a home folder's path",
        Kind::Iban => "a bank account (IBAN)",
        Kind::Card => "a card number",
        Kind::Ssn => "a social security number (SSN)",
        Kind::Phone => "a phone number",
        Kind::Handle => "an account's handle",
        Kind::Denylist => "a name from the denylist",
        Kind::Company => "a company's name",
        Kind::Person => "a person's name",
    }
}
