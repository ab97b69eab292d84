//! Lines, whichever way they end, and offsets in a text.

use std::borrow::Cow;

/// Text with CRLF and lone CR line ends turned into LF.
pub(crate) fn unix_line_ends(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}

/// One line of a text, without its line end.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Line<'a> {
    pub number: u32,
    /// The byte offset of the line in the whole text.
    pub start: usize,
    pub text: &'a str,
}

/// Splits at LF, CRLF and lone CR.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let (mut start, mut number) = (0, 0);
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let length = rest.bytes().position(|byte| byte == b'\n' || byte == b'\r').unwrap_or(rest.len());
        number += 1;
        let line = Line { number, start, text: &rest[..length] };
        start += length + if rest[length..].starts_with("\r\n") { 2 } else { 1 };
        Some(line)
    })
}

/// The number and trimmed text of each line of a JSON Lines file that is neither blank nor a comment.
pub(crate) fn json_lines(text: &str) -> impl Iterator<Item = (u32, &str)> {
    let is_padding = |c: char| c.is_whitespace() || c == '\u{feff}';
    let trimmed = lines(text).map(move |line| (line.number, line.text.trim_matches(is_padding)));
    trimmed.filter(|(_, json)| !(json.is_empty() || json.starts_with('#') || json.starts_with("//")))
}

/// Turns byte offsets into line numbers.
pub(crate) struct LineIndex(Vec<usize>);

impl LineIndex {
    pub(crate) fn new(text: &str) -> Self {
        Self(lines(text).map(|line| line.start).collect())
    }

    pub(crate) fn line(&self, offset: usize) -> u32 {
        self.0.partition_point(|start| *start <= offset).max(1) as u32
    }
}

/// Where `part`, a slice of `whole`, starts in it.
pub(crate) fn offset_in(whole: &str, part: &str) -> usize {
    (part.as_ptr() as usize).saturating_sub(whole.as_ptr() as usize)
}
