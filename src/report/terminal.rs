//! A terminal's width and colours, and the escapes that keep users' text from acting on it or on a CI runner.

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};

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
