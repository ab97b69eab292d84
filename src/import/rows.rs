//! The rows of a CSV, with their lines. A quote that is never closed costs only its own row.

use crate::text::LineIndex;

/// Each stray quote means reading on from its line again, so a file of them could take the square.
const MAX_RESTARTS: usize = 100;

pub(super) struct Row {
    pub line: u32,
    /// Trimmed. At least one is not empty.
    pub cells: Vec<String>,
    pub has_open_quote: bool,
}

pub(super) struct Rows<'a> {
    text: &'a str,
    separator: u8,
    lines: LineIndex,
    reader: csv::Reader<&'a [u8]>,
    /// Where in `text` the reader started.
    offset: usize,
    restarts: usize,
}

impl<'a> Rows<'a> {
    pub(super) fn new(text: &'a str, separator: u8) -> Self {
        Self {
            text,
            separator,
            lines: LineIndex::new(text),
            reader: reader(text, separator),
            offset: 0,
            restarts: 0,
        }
    }

    fn bytes_read(&self) -> usize {
        self.offset + self.reader.position().byte() as usize
    }

    /// Whether a quoted cell of `written`, one row, runs over a line end and has no closing quote of its own.
    fn has_open_quote(&self, written: &str) -> bool {
        let mut rest = written;
        loop {
            if let Some(quoted) = rest.strip_prefix('"') {
                let mut quotes = 0;
                let closing = quoted.find(|c: char| {
                    let is_after_closing = c != '"' && quotes % 2 == 1;
                    quotes = if c == '"' { quotes + 1 } else { 0 };
                    is_after_closing
                });
                let Some(end) = closing else { return quotes % 2 == 0 };
                rest = quoted[end..].trim_start_matches(' ');
                if quoted[..end].contains(['\n', '\r'])
                    && !rest.starts_with([self.separator.into(), '\n', '\r'])
                {
                    return !rest.is_empty();
                }
            }
            let Some((_, next)) = rest.split_once(char::from(self.separator)) else { return false };
            rest = next;
        }
    }
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
}

impl Iterator for Rows<'_> {
    type Item = Row;

    fn next(&mut self) -> Option<Row> {
        let mut record = csv::StringRecord::new();
        loop {
            let before = self.bytes_read();
            // With flexible rows and valid UTF-8 in memory, the reader has no way to fail.
            self.reader.read_record(&mut record).ok().filter(|more| *more)?;
            let written =
                self.text.get(before..self.bytes_read())?.trim_start_matches(['\r', '\n', '\u{feff}']);
            let start = self.bytes_read() - written.len();
            let has_open_quote = self.has_open_quote(written);
            if has_open_quote
                && self.restarts < MAX_RESTARTS
                && let Some(length) = written.find(['\n', '\r'])
            {
                self.restarts += 1;
                self.offset = start + length;
                self.reader = reader(&self.text[self.offset..], self.separator);
            }
            let cells: Vec<_> = record.iter().map(|cell| cell.trim().to_owned()).collect();
            if cells.iter().any(|cell| !cell.is_empty()) {
                return Some(Row { line: self.lines.line(start), cells, has_open_quote });
            }
        }
    }
}
