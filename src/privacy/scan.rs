//! Runs the detector over every string and comment of the fixture files, keeping positions.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::{Detector, Entity, Kind, Known, with_kinds};
use crate::catalog::Catalog;
use crate::diagnostic::{Code, Diagnostic, Source};
use crate::file::DOCUMENT_LIMIT;
use crate::fixture::{Case, FileText, FixtureFile, Suite, Syntax, TextKind};

/// A real entity at a place in a fixture file.
#[derive(Debug, Clone)]
pub(crate) struct Finding {
    pub source: Source,
    pub kind: Kind,
    /// The entity itself.
    pub text: String,
    /// The string or comment that holds it, masked, and cut down if it is long.
    pub context: String,
    /// Whether `allow_entities` can cover it; a comment belongs to no case.
    pub in_case: bool,
    /// Whether it holds a denylisted name, which a finding of any kind can.
    pub(super) is_denied: bool,
    /// Absent when the file spells it otherwise than the case does, as folded YAML can.
    pub(super) place: Option<Place>,
}

#[derive(Debug, Clone)]
pub(super) struct Place {
    /// An index into the suite's files.
    pub file: usize,
    /// In that file's text.
    pub range: Range<usize>,
    /// A JSON number, so a placeholder needs quotes.
    pub is_number: bool,
}

impl Finding {
    /// Too harmful to be allowed along with all the rest.
    pub(crate) fn is_guarded(&self) -> bool {
        self.is_denied
            || matches!(self.kind, Kind::Secret | Kind::Card | Kind::Iban | Kind::Ssn | Kind::Denylist)
    }

    /// How to let it stay. `name` is its text as that may be shown.
    pub(crate) fn how_to_allow(&self, name: &str) -> String {
        let list = serde_json::json!([name]);
        let place = self.source.to_string();
        let is_plain = place.chars().all(|c| c.is_alphanumeric() || "/._:-".contains(c));
        let place = if is_plain { place } else { format!("'{}'", place.replace('\'', r"'\''")) };
        let command = format!("run `routeval scrub --allow {place}`");
        if self.in_case {
            format!("{command}, or add \"allow_entities\": {list} to the case")
        } else {
            command
        }
    }
}

/// The findings in every string and comment of the suite's files.
pub(super) fn scan(detector: &Detector, known: &Known, suite: &Suite, catalog: &Catalog) -> Vec<Finding> {
    let mut cases: HashMap<&str, Vec<&Case>> = HashMap::default();
    for run in suite.cases.chunk_by(|a, b| a.source.file == b.source.file) {
        cases.entry(&run[0].source.file).or_default().extend(run);
    }
    cases.values_mut().for_each(|cases| cases.sort_by_key(|case| case.source.line));
    let scan_file = |(index, file): (usize, &FixtureFile)| {
        let cases = cases.get(&*file.source.file).map_or(&[][..], Vec::as_slice);
        let scan_text = |text: &FileText| {
            let is_ours = match text.kind {
                TextKind::Key => {
                    matches!(&*text.text, "intent" | "expected_skill" | "ambiguous_with" | "not_skills")
                }
                // Rewriting a label would break its case.
                TextKind::Value => {
                    !matches!(text.key, Some("intent" | "text"))
                        && text.text.len() < 100
                        && catalog.find(&text.text).is_some()
                }
                TextKind::Plain => false,
            };
            if is_ours || refusal_of(text, file, suite).is_some() {
                return Vec::new();
            }
            let case = owner(cases, file, text);
            let entities =
                detector.find_with(&text.text, case.map_or(&[], |case| &case.allow_entities), known);
            locate(detector, &entities, text, file, index, case.is_some())
        };
        file.texts().par_iter().with_min_len(512).flat_map_iter(scan_text).collect::<Vec<_>>()
    };
    let mut findings: Vec<Finding> = suite.files.par_iter().enumerate().flat_map_iter(scan_file).collect();
    set_columns(&mut findings, suite);
    findings
}

/// The error of a text that is past every limit. It is never shown, and its findings could fill the memory.
fn refusal_of<'a>(text: &FileText, file: &FixtureFile, suite: &'a Suite) -> Option<&'a Diagnostic> {
    if text.text.len() as u64 <= DOCUMENT_LIMIT {
        return None;
    }
    let is_here = |at: &Source| at.file == file.source.file && at.line == text.line;
    suite.diagnostics.iter().find(|found| found.is_error() && is_here(&found.source))
}

/// Why some files or lines were not checked.
pub(crate) fn unchecked(suite: &Suite) -> Vec<Diagnostic> {
    let unread = suite.diagnostics.iter().filter(|found| found.code == Code::UnreadableFile);
    let large = suite.files.iter().filter(|file| file.text.len() as u64 > DOCUMENT_LIMIT);
    let refused =
        large.flat_map(|file| file.texts().into_iter().filter_map(|text| refusal_of(&text, file, suite)));
    unread.chain(refused).cloned().collect()
}

/// The case whose `allow_entities` apply to a text. `cases` is sorted by line.
fn owner<'a>(cases: &[&'a Case], file: &FixtureFile, text: &FileText) -> Option<&'a Case> {
    let started = &cases[..cases.partition_point(|case| case.source.line <= text.line)];
    let latest = *started.last()?;
    if latest.source.line == text.line {
        // A minified array has all its cases on one line.
        let on_line = started.iter().rev().take_while(|case| case.source.line == text.line).take(4096);
        let mut holders = on_line.filter(|case| {
            case.texts().any(|said| said == text.text)
                || text.key == Some("allow_entities")
                    && case.allow_entities.iter().any(|allowed| *allowed == text.text)
        });
        return holders.next().copied().or(Some(latest));
    }
    let is_comment = text.kind == TextKind::Plain && text.text.trim_start().starts_with(['#', '/']);
    let before = file.text.as_bytes()[..text.range.start].iter().rev().take(4096);
    let line_start = before
        .take_while(|byte| !matches!(byte, b'\n' | b'\r'))
        .filter(|byte| !byte.is_ascii_whitespace())
        .last();
    // A line that opens an object of its own, and is no case, is a malformed one.
    let is_turn = latest.before.iter().any(|turn| turn.text == text.text);
    (!is_comment && (line_start != Some(&b'{') || is_turn)).then_some(latest)
}

fn locate(
    detector: &Detector,
    entities: &[Entity],
    text: &FileText,
    file: &FixtureFile,
    index: usize,
    in_case: bool,
) -> Vec<Finding> {
    if entities.is_empty() {
        return Vec::new();
    }

    let written = &file.text[text.range.clone()];
    let offsets = (written != text.text).then(|| written_offsets(written, &text.text));
    let in_file =
        |offset: usize| text.range.start + offsets.as_ref().map_or(offset, |offsets| offsets[offset]);
    let is_number = file.syntax == Syntax::Json
        && text.kind == TextKind::Plain
        && written.chars().all(|c| c.is_ascii_digit() || c.is_whitespace() || "{}[]:,".contains(c));
    let finding = |(entity, context): (&Entity, String)| Finding {
        source: file.source.at(text.line, 1),
        kind: entity.kind,
        text: text.text[entity.range.clone()].to_owned(),
        context,
        in_case,
        is_denied: detector.denies(&text.text[entity.range.clone()]),
        place: Some(Place {
            file: index,
            range: in_file(entity.range.start)..in_file(entity.range.end),
            is_number,
        }),
    };
    entities.iter().zip(contexts(&text.text, entities)).map(finding).collect()
}

/// For each entity, the masked text around it.
fn contexts(text: &str, entities: &[Entity]) -> Vec<String> {
    const REACH: usize = 120;
    let masked = with_kinds(text, entities);
    let (mut in_text, mut in_masked) = (0, 0);
    let context = |entity: &Entity| {
        let at = in_masked + entity.range.start - in_text;
        (in_text, in_masked) = (entity.range.end, at + format!("[{}]", entity.kind).len());
        if masked.len() <= 2 * REACH {
            return masked.trim().to_owned();
        }
        let (start, end) =
            (masked.floor_char_boundary(at.saturating_sub(REACH)), masked.floor_char_boundary(at + REACH));
        let dots = |is_cut| if is_cut { "..." } else { "" };
        format!("{}{}{}", dots(start > 0), &masked[start..end], dots(end < masked.len()))
    };
    entities.iter().map(context).collect()
}

/// For each byte offset of a decoded JSON string, the offset in the string as written with escapes.
fn written_offsets(written: &str, decoded: &str) -> Vec<usize> {
    let mut offsets = Vec::with_capacity(decoded.len() + 1);
    let mut at = 0;
    for c in decoded.chars() {
        offsets.resize(offsets.len() + c.len_utf8(), at);
        at += match written.as_bytes()[at..] {
            [b'\\', b'u', ..] => 6 * c.len_utf16(),
            [b'\\', ..] => 2,
            _ => c.len_utf8(),
        };
    }
    offsets.push(at);
    offsets
}

/// Counts on from the finding before, so that one long line is read once.
fn set_columns(findings: &mut [Finding], suite: &Suite) {
    let (mut line, mut offset, mut column) = (None, 0, 1);
    for finding in findings {
        let Some(place) = &finding.place else { continue };
        let before = &suite.files[place.file].text[..place.range.start];
        if line.replace((place.file, finding.source.line)) != line {
            (offset, column) = (before.rfind(['\n', '\r']).map_or(0, |end| end + 1), 1);
        }
        column += before[offset..].chars().count() as u32;
        offset = before.len();
        finding.source.column = column;
    }
}

/// Entities that show only once YAML or CSV is parsed: a name folded over two lines, or escaped.
pub(super) fn only_in_cases(detector: &Detector, suite: &Suite, found: &[Finding]) -> Vec<Finding> {
    let parsed: HashSet<&str> = suite
        .files
        .iter()
        .filter(|file| file.syntax != Syntax::Json)
        .map(|file| &*file.source.file)
        .collect();
    let seen: HashSet<(&str, &str)> =
        found.iter().map(|finding| (&*finding.source.file, &*finding.text)).collect();
    let mut findings = Vec::new();
    for case in suite.cases.iter().filter(|case| parsed.contains(&*case.source.file)) {
        let entities = detector.find(&case.intent, &case.allow_entities);
        let contexts = contexts(&case.intent, &entities);
        for (Entity { kind, range }, context) in entities.into_iter().zip(contexts) {
            let text = &case.intent[range];
            if !seen.contains(&(&*case.source.file, text)) {
                let source = case.source.clone();
                findings.push(Finding {
                    source,
                    kind,
                    text: text.to_owned(),
                    context,
                    in_case: true,
                    is_denied: detector.denies(text),
                    place: None,
                });
            }
        }
    }
    findings
}
