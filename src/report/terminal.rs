//! The pieces that every terminal report is made of. Users' text stays text in all of them.

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};
use comfy_table::{CellAlignment, ContentArrangement, Table};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::diagnostic::{Diagnostic, Severity};
use crate::text;
pub(crate) use crate::text::shorten;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const RED: Style = AnsiColor::Red.on_default().bold();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default().bold();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default().bold();

/// Where a report will be shown.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Terminal {
    pub width: usize,
    pub color: bool,
}

impl Terminal {
    /// A file or a pipe.
    pub(crate) const PLAIN: Self = Self { width: 80, color: false };

    pub(super) fn page(self) -> Page {
        Page { terminal: self, text: String::new() }
    }
}

/// A report being written.
pub(super) struct Page {
    terminal: Terminal,
    text: String,
}

impl Page {
    /// A blank line, unless the page is empty or already ends in one.
    pub(crate) fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub(crate) fn heading(&mut self, title: &str) {
        self.gap();
        self.styled(0, BOLD, title);
    }

    /// Wrapped text, with every line indented by `indent`.
    pub(crate) fn line(&mut self, indent: usize, text: &str) {
        self.styled(indent, PLAIN, text);
    }

    pub(crate) fn styled(&mut self, indent: usize, style: Style, text: &str) {
        self.spans(indent, &[(style, text)]);
    }

    /// Wrapped text in several styles, with a space between them. A path is never split.
    pub(crate) fn spans(&mut self, indent: usize, spans: &[(Style, &str)]) {
        let room = self.terminal.width.saturating_sub(indent).max(20);
        let mut used = 0;
        self.text.extend(std::iter::repeat_n(' ', indent));
        for (style, text) in spans {
            let mut run = String::new();
            for word in
                safe(text).split(' ').filter(|word| !word.is_empty()).flat_map(|word| fitted(word, room))
            {
                if used > 0 && used + 1 + word.width() > room {
                    self.paint(*style, &std::mem::take(&mut run));
                    self.text.push('\n');
                    self.text.extend(std::iter::repeat_n(' ', indent));
                    used = 0;
                } else if used > 0 {
                    run.push(' ');
                    used += 1;
                }
                run.push_str(word);
                used += word.width();
            }
            self.paint(*style, &run);
        }
        self.text.push('\n');
    }

    /// One line as it is, never wrapped: a command to copy, or a line of a diff.
    pub(crate) fn verbatim(&mut self, style: Style, text: &str) {
        self.paint(style, &safe(text));
        self.text.push('\n');
    }

    /// A table that fits the width. Its first `text_columns` align left, and the rest, numbers, right.
    pub(crate) fn table(
        &mut self,
        header: &[&str],
        text_columns: usize,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        let mut table = Table::new();
        table.load_style(comfy_table::presets::NOTHING);
        table
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_width(self.terminal.width.try_into().unwrap_or(u16::MAX));
        table.set_header(header.iter().map(|title| safe(title)));
        table.add_rows(
            rows.into_iter().map(|row| row.iter().map(|cell| safe(cell).into_owned()).collect::<Vec<_>>()),
        );
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((if index == 0 { 0 } else { 2 }, 0));
            column.set_cell_alignment(if index < text_columns {
                CellAlignment::Left
            } else {
                CellAlignment::Right
            });
        }
        for (index, line) in table.lines().enumerate() {
            self.paint(if index == 0 { DIM } else { PLAIN }, line.trim_end());
            self.text.push('\n');
        }
    }

    /// Diagnostics, the most severe first, and at most `per_code` of each kind.
    pub(crate) fn diagnostics<'a>(
        &mut self,
        diagnostics: impl IntoIterator<Item = &'a Diagnostic>,
        per_code: usize,
    ) {
        let mut sorted: Vec<_> = diagnostics.into_iter().collect();
        sorted.sort_by_key(|diagnostic| (diagnostic.severity, &diagnostic.code));
        for kind in sorted.chunk_by(|a, b| (a.severity, &a.code) == (b.severity, &b.code)) {
            self.gap();
            kind.iter().take(per_code).for_each(|diagnostic| self.diagnostic(diagnostic));
            if kind.len() > per_code {
                let more = text::thousands(kind.len() - per_code);
                self.styled(0, DIM, &format!("... and {more} more {} (--all lists them)", kind[0].code));
            }
        }
    }

    pub(crate) fn diagnostic(&mut self, diagnostic: &Diagnostic) {
        let style = match diagnostic.severity {
            Severity::Error => RED,
            Severity::Warning => YELLOW,
            Severity::Note => DIM,
        };
        let place = format!("{}:{}:", diagnostic.source, diagnostic.source.column);
        self.spans(0, &[(BOLD, &place), (style, &format!("{}[{}]", diagnostic.severity, diagnostic.code))]);
        self.line(2, &diagnostic.message);
        self.styled(2, DIM, &diagnostic.help);
    }

    /// Says how many of `total` entries a list left out, if any.
    pub(crate) fn more(&mut self, indent: usize, total: usize, shown: usize) {
        if total > shown {
            self.styled(
                indent,
                DIM,
                &format!("... and {} more (--all lists them)", text::thousands(total - shown)),
            );
        }
    }

    fn paint(&mut self, style: Style, text: &str) {
        if self.terminal.color && !text.is_empty() {
            self.text.push_str(&format!("{style}{text}{style:#}"));
        } else {
            self.text.push_str(text);
        }
    }

    pub(crate) fn finish(self) -> String {
        without_ci_commands(self.text)
    }
}

/// CI runners obey a log line that starts with `::`, or holds `##[` or `##vso[`.
pub(crate) fn without_ci_commands(text: String) -> String {
    respell_ci_commands(text, ": :", "## ")
}

/// [`without_ci_commands`], for a format with escapes of its own for the two colons and the two hashes.
pub(super) fn respell_ci_commands(text: String, colons: &str, hashes: &str) -> String {
    if !text.contains("::") && !text.contains("##") {
        return text;
    }
    let lines = text.split_inclusive('\n').map(|line| {
        let line = line.replace("##[", &format!("{hashes}[")).replace("##vso[", &format!("{hashes}vso["));
        if line.trim_start().starts_with("::") { line.replacen("::", colons, 1) } else { line }
    });
    lines.collect()
}

/// `word` in parts that fit `room`, unless it is a path, which must stay whole to be clicked.
fn fitted(word: &str, room: usize) -> Vec<&str> {
    if word.len() <= room || word.contains('/') {
        return vec![word];
    }
    let (mut parts, mut start, mut used) = (Vec::new(), 0, 0);
    for (offset, c) in word.char_indices() {
        let width = c.width().unwrap_or(0);
        if used + width > room {
            parts.push(&word[start..offset]);
            (start, used) = (offset, 0);
        }
        used += width;
    }
    parts.push(&word[start..]);
    parts
}

/// Whether it could move the cursor or reorder a line.
pub(super) fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// `text` with control and direction characters spelt out.
pub(crate) fn safe(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect::<String>()
        .into()
}
