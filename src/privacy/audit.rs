//! What the detector finds in a library's fixture files.

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::scan::{Finding, only_in_cases, scan};
use super::{Detector, Entity, Kind, Known};
use crate::catalog::Catalog;
use crate::fixture::{Case, Suite, Syntax};

#[derive(Debug, Default)]
pub(crate) struct Audit {
    /// In file order.
    pub findings: Vec<Finding>,
    /// The distinctive names among the findings, which are hidden wherever else they stand.
    pub(super) known: Known,
    /// The entities of each intent or earlier turn that has any.
    pub(super) intents: HashMap<String, Vec<Entity>>,
    /// Labels that name no skill are free text. These are the entities of each that has any.
    pub(super) labels: HashMap<Arc<str>, Vec<Entity>>,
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
            let found =
                case.texts().map(|text| (text, detector.find_with(text, &case.allow_entities, &known)));
            let flagged = found.filter(|(_, entities)| !entities.is_empty());
            flagged.map(|(text, entities)| (text.to_owned(), entities)).collect::<Vec<_>>()
        };
        let flagged: Vec<_> = suite.cases.par_iter().with_min_len(256).flat_map_iter(entities_of).collect();
        let mut intents: HashMap<String, Vec<Entity>> = HashMap::default();
        for (intent, entities) in flagged {
            // Two cases with one intent may allow different things.
            let all = intents.entry(intent).or_default();
            all.extend(entities);
            *all = super::merged(std::mem::take(all));
        }
        let mut labels = HashMap::default();
        for case in &suite.cases {
            for label in labels_of(case).filter(|label| catalog.find(label).is_none()) {
                let entities = detector.find_with(label, &case.allow_entities, &known);
                if !entities.is_empty() {
                    labels.insert(Arc::clone(label), entities);
                }
            }
        }
        Self { findings, known, intents, labels }
    }

    /// Whether the case's intent or an earlier turn holds a real entity.
    pub(crate) fn flags(&self, case: &Case) -> bool {
        case.texts().any(|text| self.intents.contains_key(text))
    }

    /// Also covers `texts`, which are in no fixture file that it read. Each comes with the names that it may hold.
    pub(crate) fn include(&mut self, detector: &Detector, texts: &[(&str, &[String])]) {
        let flagged = |known: &Known| -> Vec<_> {
            let texts = texts.par_iter().with_min_len(256);
            let found = texts.map(|(text, allowed)| (*text, detector.find_with(text, allowed, known)));
            found.filter(|(_, entities)| !entities.is_empty()).collect()
        };
        let first = flagged(&Known::default());
        if first.is_empty() && self.findings.is_empty() {
            return;
        }
        for (text, entities) in first {
            entities.into_iter().for_each(|entity| self.known.learn(&text[entity.range], entity.kind));
        }
        for (text, entities) in flagged(&self.known) {
            self.labels.insert(text.into(), entities.clone());
            self.intents.insert(text.to_owned(), entities);
        }
    }

    /// Whether a label of the case is no name at all, but text that holds a real entity.
    pub(crate) fn flags_label(&self, case: &Case) -> bool {
        let is_name = |label: &str| label.chars().all(|c| c.is_alphanumeric() || "-_:./".contains(c));
        // A skill may be called "priya-notes", but not by a key, a path or a number.
        let is_a_name = |entity: &Entity| matches!(entity.kind, Kind::Person | Kind::Company);
        labels_of(case).any(|label| {
            self.labels.get(label).is_some_and(|entities| !is_name(label) || !entities.iter().all(is_a_name))
        })
    }
}

fn labels_of(case: &Case) -> impl Iterator<Item = &Arc<str>> {
    case.expected.skills().iter().chain(&case.ambiguous_with).chain(&case.not_skills)
}
