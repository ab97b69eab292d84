//! The one way that flagged text is kept out of reports.
//!
//! A report can be rendered only from a [`Masked`] value, and only a [`Masker`] makes one. The value carries a
//! [`Redactor`], through which the renderers pass every string. A result that quotes cases also implements [`Mask`].

use std::ops::Deref;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::audit::Audit;
use super::{Finding, Kind, Known, Mode, merged, redact, with_kinds};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::record::{Privacy, Record};
use crate::text::Redactor;

/// `--reveal`. Only a [`Masker`] can read it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Reveal(bool);

impl From<bool> for Reveal {
    fn from(given: bool) -> Self {
        Self(given)
    }
}

/// A result that quotes fixtures, where more is flagged than a [`Redactor`] finds.
pub(crate) trait Mask {
    /// Passes each part that may through `masker`. It is not called under `--reveal`.
    fn mask(&mut self, masker: &Masker);
}

/// A result that may be shown.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub(crate) struct Masked<T> {
    value: T,
    #[serde(skip)]
    redactor: Redactor,
}

impl<T> Masked<T> {
    /// A result that holds no case, and was made without a project's settings.
    pub(crate) fn without_project(value: T) -> Self {
        Self { value, redactor: redact::of_secrets() }
    }

    pub(crate) fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// What `derive` makes of this value. It must take fixtures' text from nowhere else.
    pub(crate) fn map<U>(self, derive: impl FnOnce(T) -> U) -> Masked<U> {
        Masked { value: derive(self.value), redactor: self.redactor }
    }

    /// [`Self::map`], for a step that can fail.
    pub(crate) fn try_map<U, E>(self, derive: impl FnOnce(T) -> Result<U, E>) -> Result<Masked<U>, E> {
        Ok(Masked { value: derive(self.value)?, redactor: self.redactor })
    }

    pub(crate) fn zip<U>(self, other: Masked<U>) -> Masked<(T, U)> {
        self.map(|value| (value, other.value))
    }

    pub(crate) fn by_ref(&self) -> Masked<&T> {
        Masked { value: &self.value, redactor: self.redactor.clone() }
    }

    pub(crate) fn into_inner(self) -> T {
        self.value
    }
}

impl<T> Deref for Masked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// Hides what an audit found.
#[derive(Debug)]
pub(crate) struct Masker {
    pub audit: Audit,
    redactor: Redactor,
    reveal: Reveal,
    /// The audit's distinctive names, and the text of every finding.
    hidden: OnceLock<Known>,
    /// Finds the audit's labels in any text.
    labels: OnceLock<AhoCorasick>,
}

impl Masker {
    pub(crate) fn new(audit: Audit, redactor: Redactor, reveal: Reveal) -> Self {
        let redactor = if reveal.0 { Redactor::OFF } else { redactor };
        Self { audit, redactor, reveal, hidden: OnceLock::new(), labels: OnceLock::new() }
    }

    pub(crate) fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// A result that quotes no fixture, or only requests that were scrubbed.
    pub(crate) fn wrap<T>(&self, value: T) -> Masked<T> {
        Masked { value, redactor: self.redactor.clone() }
    }

    pub(crate) fn mask<T: Mask>(&self, mut result: T) -> Masked<T> {
        if !self.reveal.0 {
            result.mask(self);
        }
        self.wrap(result)
    }

    /// A run's record, with the findings added to it.
    pub(crate) fn record(&self, record: Record, mode: Mode) -> Masked<Record> {
        let (Reveal(reveal), findings) = (self.reveal, &self.audit.findings);
        let severity = if mode == Mode::Enforce { Severity::Error } else { Severity::Warning };
        let diagnostic = |finding: &Finding| {
            let (message, name) = match reveal {
                true => (format!("{}: {}", describe(finding.kind), finding.text), finding.text.as_str()),
                false => (format!("{} (masked; --reveal shows it)", describe(finding.kind)), "..."),
            };
            let help = format!(
                "Replace it with `routeval scrub --fix`. To keep it, {}.",
                finding.how_to_allow(name)
            );
            Diagnostic::new(severity, Code::Privacy, finding.source.clone(), message, help)
        };
        self.mask(record).map(|mut record| {
            let revealed = findings.iter().filter(|_| reveal);
            record.privacy = Privacy {
                checked: mode != Mode::Off,
                findings: findings.len(),
                revealed: revealed.map(|finding| (finding.kind.to_string(), finding.text.clone())).collect(),
            };
            record.diagnostics.extend(findings.iter().map(diagnostic));
            record
        })
    }

    /// A record from a file, which may have been saved with `--reveal`.
    pub(crate) fn saved(
        mut record: Record,
        redactor: Redactor,
        reveal: Reveal,
    ) -> serde_json::Result<Masked<Record>> {
        let mut masker = Self::new(Audit::default(), redactor, reveal);
        if reveal.0 || record.privacy.revealed.is_empty() {
            return Ok(masker.wrap(record));
        }
        for (kind, text) in std::mem::take(&mut record.privacy.revealed) {
            let kind = Kind::deserialize(Value::from(kind)).unwrap_or(Kind::Secret);
            masker.audit.known.learn(&text, kind);
            masker.audit.known.insert(&text, kind);
        }
        masker.mask(serde_json::to_value(record)?).try_map(serde_json::from_value)
    }

    /// An intent, a label, or any text that may quote one, with every finding replaced by its kind.
    pub(crate) fn text(&self, text: &str) -> String {
        if let Some(entities) = self.audit.intents.get(text) {
            return with_kinds(text, entities);
        }
        let hidden = self.hidden.get_or_init(|| {
            let mut hidden = self.audit.known.clone();
            self.audit.findings.iter().for_each(|finding| hidden.insert(&finding.text, finding.kind));
            hidden
        });
        self.hide(text, [hidden])
    }

    /// Masks text that may repeat `intent`, or single words of it.
    pub(crate) fn about<'a>(&'a self, intent: &'a str) -> impl Fn(&str) -> String + 'a {
        let entities =
            self.audit.intents.get(intent).filter(|_| !self.reveal.0).map_or(&[][..], Vec::as_slice);
        let mut words = Known::default();
        entities
            .iter()
            .for_each(|entity| words.insert_with_words(&intent[entity.range.clone()], entity.kind));
        move |text| if text == intent { with_kinds(text, entities) } else { words.mask(text) }
    }

    /// Masks what diagnostics quote from lines with a finding, such as an unknown key or label.
    pub(crate) fn diagnostics<'a>(&self, diagnostics: impl IntoIterator<Item = &'a mut Diagnostic>) {
        let mut by_line: HashMap<_, Known> = HashMap::default();
        for Finding { source, text, kind, .. } in &self.audit.findings {
            by_line.entry((&*source.file, source.line)).or_default().insert(text, *kind);
        }
        for Diagnostic { source, message, help, .. } in diagnostics {
            let known = [&self.audit.known].into_iter().chain(by_line.get(&(&*source.file, source.line)));
            (*message, *help) = (self.hide(message, known.clone()), self.hide(help, known));
        }
    }

    /// Masks what `known` finds, and the entities of each flagged label that stands whole in `text`.
    fn hide<'a>(&self, text: &str, known: impl IntoIterator<Item = &'a Known>) -> String {
        let labels = self.labels.get_or_init(|| {
            AhoCorasick::new(self.audit.labels.keys().map(|label| label.as_bytes()))
                .expect("labels are within the limit of a file")
        });
        let whole = labels.find_overlapping_iter(text).filter(|label| {
            !text[..label.start()].ends_with(char::is_alphanumeric)
                && !text[label.end()..].starts_with(char::is_alphanumeric)
        });
        let in_labels = whole.flat_map(|label| {
            self.audit.labels[&text[label.range()]].iter().map(move |entity| entity.shifted(label.start()))
        });
        with_kinds(
            text,
            &merged(known.into_iter().flat_map(|known| known.find(text)).chain(in_labels).collect()),
        )
    }
}

impl Mask for Record {
    fn mask(&mut self, masker: &Masker) {
        let Audit { findings, labels, .. } = &masker.audit;
        if findings.is_empty() {
            return;
        }
        masker.diagnostics(&mut self.diagnostics);
        for case in &mut self.cases {
            let intent = std::mem::take(&mut case.intent);
            let hide = masker.about(&intent);
            case.intent = hide(&intent);
            for turn in &mut case.before {
                let masked = masker.about(&turn.text)(&turn.text);
                turn.text = masked;
            }
            for (_, result) in &mut case.results.0 {
                result.why.iter_mut().for_each(|reason| reason.text = hide(&reason.text));
                result.error = result.error.take().map(|error| hide(&masker.hide(&error, [])));
            }
            let lists = [
                &mut case.expected_skills,
                &mut case.expected_chain,
                &mut case.ambiguous_with,
                &mut case.not_skills,
            ];
            for label in case.expected_skill.iter_mut().chain(lists.into_iter().flatten()) {
                if let Some(entities) = labels.get(label) {
                    *label = with_kinds(label, entities).into();
                }
            }
        }
        if !labels.is_empty() {
            // The metrics name skills by these labels.
            crate::score::score(self);
        }
    }
}

/// Fields that quote no fixture, and must stay as they are even when a finding has their words.
const OWN_FIELDS: [&str; 10] =
    ["id", "file", "code", "severity", "kind", "outcome", "field", "router", "name", "role"];

impl Mask for Value {
    fn mask(&mut self, masker: &Masker) {
        match self {
            Self::String(text) => *text = masker.text(text),
            Self::Array(items) => items.iter_mut().for_each(|item| item.mask(masker)),
            Self::Object(fields) => {
                let quoting = fields.iter_mut().filter(|(key, _)| !OWN_FIELDS.contains(&key.as_str()));
                quoting.for_each(|(_, field)| field.mask(masker));
            }
            _ => {}
        }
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
        Kind::Address => "a street address",
        Kind::Handle => "an account's handle",
        Kind::Denylist => "a name from the denylist",
        Kind::Company => "a company's name",
        Kind::Person => "a person's name",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::privacy::Entity;

    #[test]
    fn a_label_is_masked_however_a_message_quotes_it() {
        let labels = [("Mark", 0..4), ("ask `Priya`", 5..10)];
        let person = |range| vec![Entity { kind: Kind::Person, range }];
        let labels = labels.into_iter().map(|(label, range)| (label.into(), person(range))).collect();
        let masker = Masker::new(Audit { labels, ..Audit::default() }, Redactor::OFF, Reveal::default());
        for (message, shown) in [
            ("expects `Mark`, not Markdown", "expects `[person]`, not Markdown"),
            ("expects \"Mark\"", "expects \"[person]\""),
            ("expects `ask `Priya``", "expects `ask `[person]``"),
        ] {
            assert_eq!(masker.text(message), shown);
        }
    }
}
