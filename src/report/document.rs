//! A report for people, laid out once and written for a terminal or as Markdown.
//!
//! Every string in a document is plain text. It is redacted and escaped at the end, so no layout has to.

mod markdown;
mod wrapped;

use anstyle::Style;

use super::terminal::{BOLD, DIM, GREEN, PLAIN, RED, Terminal, YELLOW};
use crate::diagnostic::{Diagnostic, Severity};
use crate::privacy::Masked;
use crate::text::{Redactor, thousands};

/// What a document is written for.
#[derive(Debug, Clone, Copy)]
pub(super) enum Medium {
    Terminal(Terminal),
    Markdown,
}

impl From<Terminal> for Medium {
    fn from(terminal: Terminal) -> Self {
        Self::Terminal(terminal)
    }
}

pub(super) struct Document {
    medium: Medium,
    redactor: Redactor,
    blocks: Vec<Block>,
}

enum Block {
    Gap,
    /// The blocks from here on give the verdict.
    Conclusion {
        word: &'static str,
    },
    Heading(String),
    Text {
        indent: usize,
        spans: Vec<(Style, String)>,
    },
    Verbatim(Style, String),
    Table(Table),
    Entry(Entry),
}

impl Block {
    fn texts(&mut self) -> Vec<&mut String> {
        match self {
            Self::Gap | Self::Conclusion { .. } => Vec::new(),
            Self::Heading(text) | Self::Verbatim(_, text) => vec![text],
            Self::Text { spans, .. } => spans.iter_mut().map(|(_, text)| text).collect(),
            Self::Table(table) => table.rows.iter_mut().flatten().collect(),
            Self::Entry(entry) => entry.lines.iter_mut().chain(&mut entry.remarks).collect(),
        }
    }
}

struct Table {
    titles: Vec<String>,
    text_columns: usize,
    rows: Vec<Vec<String>>,
}

/// A problem at a place in a file. A terminal shows it as a paragraph, and Markdown as a row.
pub(super) struct Entry {
    /// Of the row's columns: the place, the label, each of `lines`, and the remarks.
    pub titles: &'static [&'static str],
    pub place: String,
    pub style: Style,
    pub label: String,
    pub lines: Vec<String>,
    pub remarks: Vec<String>,
}

impl Document {
    pub(super) fn new<T>(about: &Masked<T>, medium: impl Into<Medium>) -> Self {
        Self { medium: medium.into(), redactor: about.redactor().clone(), blocks: Vec::new() }
    }

    pub(super) fn finish(mut self) -> String {
        // Before wrapping and escaping, which could split a secret.
        self.blocks.iter_mut().flat_map(Block::texts).for_each(|text| self.redactor.in_place(text));
        match self.medium {
            Medium::Terminal(terminal) => wrapped::write(&self.blocks, terminal),
            Medium::Markdown => markdown::write(&self.blocks),
        }
    }

    /// A blank line, unless the document is empty or already ends in one.
    pub(super) fn gap(&mut self) {
        self.blocks.push(Block::Gap);
    }

    pub(super) fn heading(&mut self, title: impl AsRef<str>) {
        self.blocks.push(Block::Heading(title.as_ref().to_owned()));
    }

    /// Starts the part that gives the verdict. It ends a terminal's report, and opens one in Markdown.
    pub(super) fn conclusion(&mut self, passed: bool) {
        self.blocks.push(Block::Conclusion { word: if passed { "passed" } else { "failed" } });
    }

    /// The same, for a run that neither passed nor failed.
    pub(super) fn conclusion_without_gate(&mut self) {
        self.blocks.push(Block::Conclusion { word: "not gated" });
    }

    /// PASS or FAIL, and what that is about.
    pub(super) fn verdict(&mut self, passed: bool, text: impl AsRef<str>) {
        self.spans(0, &[if passed { (GREEN, "PASS") } else { (RED, "FAIL") }, (PLAIN, text.as_ref())]);
    }

    /// The one thing to do next, which ends a report.
    pub(super) fn next(&mut self, step: impl AsRef<str>) {
        self.labelled(BOLD, "Next:", self.hint(step.as_ref()));
    }

    fn hint(&self, text: &str) -> String {
        super::hint::with_path(text, matches!(self.medium, Medium::Markdown))
    }

    pub(super) fn text(&mut self, text: impl AsRef<str>) {
        self.styled(0, PLAIN, text);
    }

    /// An indented line under a heading or a paragraph. In Markdown it is an item of a list.
    pub(super) fn item(&mut self, text: impl AsRef<str>) {
        self.styled(2, PLAIN, text);
    }

    /// Dim text, on how to read what stands above it.
    pub(super) fn note(&mut self, text: impl AsRef<str>) {
        self.styled(0, DIM, self.hint(text.as_ref()));
    }

    pub(super) fn warning(&mut self, text: impl AsRef<str>) {
        self.styled(0, YELLOW, self.hint(text.as_ref()));
    }

    pub(super) fn error(&mut self, text: impl AsRef<str>) {
        self.styled(0, RED, text);
    }

    /// Plain text after a word or two in `style`.
    pub(super) fn labelled(&mut self, style: Style, label: &str, text: impl AsRef<str>) {
        self.spans(0, &[(style, label), (PLAIN, text.as_ref())]);
    }

    pub(super) fn line(&mut self, indent: usize, text: impl AsRef<str>) {
        self.styled(indent, PLAIN, text);
    }

    pub(super) fn styled(&mut self, indent: usize, style: Style, text: impl AsRef<str>) {
        self.spans(indent, &[(style, text.as_ref())]);
    }

    /// Wrapped text in several styles, with a space between them. A path is never split.
    pub(super) fn spans(&mut self, indent: usize, spans: &[(Style, &str)]) {
        let spans = spans.iter().map(|(style, text)| (*style, (*text).to_owned())).collect();
        self.blocks.push(Block::Text { indent, spans });
    }

    /// One line as it is, never wrapped: a command to copy, or a line of a diff.
    pub(super) fn verbatim(&mut self, style: Style, line: impl AsRef<str>) {
        self.blocks.push(Block::Verbatim(style, line.as_ref().to_owned()));
    }

    /// A table, set off from all but its heading. Its first `text_columns` align left, and the rest right.
    pub(super) fn table(
        &mut self,
        titles: &[&str],
        text_columns: usize,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        if !matches!(self.blocks.last(), Some(Block::Heading(_))) {
            self.gap();
        }
        let titles = titles.iter().map(|title| (*title).to_owned()).collect();
        self.blocks.push(Block::Table(Table { titles, text_columns, rows: rows.into_iter().collect() }));
    }

    /// The first `limit` of `items`, and how many that leaves out.
    pub(super) fn list(&mut self, items: impl IntoIterator<Item = String>, limit: usize) {
        let mut items = items.into_iter();
        items.by_ref().take(limit).for_each(|item| self.item(item));
        self.more(2, items.count(), 0);
    }

    /// Says how many of `total` entries a list left out, if any.
    pub(super) fn more(&mut self, indent: usize, total: usize, shown: usize) {
        if total > shown {
            self.styled(indent, DIM, format!("... and {} more (--all lists them)", thousands(total - shown)));
        }
    }

    pub(super) fn entry(&mut self, entry: Entry) {
        self.blocks.push(Block::Entry(entry));
    }

    /// Diagnostics, the most severe first, and at most `per_code` of each kind.
    pub(super) fn diagnostics<'a>(
        &mut self,
        diagnostics: impl IntoIterator<Item = &'a Diagnostic>,
        per_code: usize,
    ) {
        let mut sorted: Vec<_> = diagnostics.into_iter().collect();
        sorted.sort_by_key(|diagnostic| (diagnostic.severity, &diagnostic.code));
        for kind in sorted.chunk_by(|a, b| (a.severity, &a.code) == (b.severity, &b.code)) {
            self.gap();
            kind.iter().take(per_code).for_each(|found| self.finding(found, per_code == usize::MAX));
            if kind.len() > per_code {
                let more = thousands(kind.len() - per_code);
                self.note(format!("... and {more} more {} (--all lists them)", kind[0].code));
            }
        }
    }

    /// With `all`, it also names every skill that its message only counts.
    pub(super) fn finding(&mut self, found: &Diagnostic, all: bool) {
        if !all || found.about.iter().all(|skill| found.message.contains(&**skill)) {
            return self.diagnostic(found);
        }
        let message = format!("{}. All {}: {}", found.message, found.about.len(), found.about.join(", "));
        self.diagnostic(&Diagnostic { message, ..found.clone() });
    }

    pub(super) fn diagnostic(
        &mut self,
        Diagnostic { severity, code, source, message, help, .. }: &Diagnostic,
    ) {
        self.entry(Entry {
            titles: &["place", "kind", "problem", "what to do"],
            place: format!("{source}:{}:", source.column),
            style: match severity {
                Severity::Error => RED,
                Severity::Warning => YELLOW,
                Severity::Note => DIM,
            },
            label: format!("{severity}[{code}]"),
            lines: vec![message.clone()],
            remarks: vec![self.hint(help)],
        });
    }
}

/// The style of one line of a unified diff.
pub(super) fn diff_style(line: &str) -> Style {
    match line.as_bytes() {
        [b'-', b'-', b'-', b' ', ..] | [b'+', b'+', b'+', b' ', ..] => BOLD,
        [b'-', ..] => RED,
        [b'+', ..] => GREEN,
        _ => DIM,
    }
}
