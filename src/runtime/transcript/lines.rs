//! The lines of a file of any size, in bounded memory.

use std::io::{self, BufRead, BufReader, Read};

const LONGEST_LINE: usize = 4 << 20;

/// How much is kept of each string in a longer line.
const LONGEST_STRING: usize = 64 << 10;

pub(super) struct Line<'a> {
    pub number: usize,
    pub bytes: &'a [u8],
    pub is_shortened: bool,
    pub has_end: bool,
}

pub(super) struct Lines<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
    number: usize,
}

impl<R: Read> Lines<R> {
    pub(super) fn new(reader: R) -> Self {
        Self { reader: BufReader::with_capacity(64 << 10, reader), line: Vec::new(), number: 0 }
    }

    /// The next line that is not blank.
    ///
    /// One that is too long is still JSON, with its strings cut short: it may be the request that a load answers.
    pub(super) fn next(&mut self) -> io::Result<Option<Line<'_>>> {
        loop {
            self.number += 1;
            if self.read_part()? == 0 {
                return Ok(None);
            }
            if !self.line.trim_ascii().is_empty() {
                break;
            }
        }
        let is_shortened = self.line.len() == LONGEST_LINE && !self.line.ends_with(b"\n");
        if is_shortened {
            let mut short = Shortener::default();
            loop {
                self.line.iter().for_each(|byte| short.push(*byte));
                if self.line.ends_with(b"\n") || self.read_part()? == 0 {
                    break;
                }
            }
            self.line = short.kept;
        }
        let bytes = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        Ok(Some(Line { number: self.number, bytes, is_shortened, has_end: bytes.ends_with(b"\n") }))
    }

    fn read_part(&mut self) -> io::Result<usize> {
        self.line.clear();
        (&mut self.reader).take(LONGEST_LINE as u64).read_until(b'\n', &mut self.line)
    }
}

#[derive(Default)]
struct Shortener {
    kept: Vec<u8>,
    /// Where in `kept` the open string starts.
    string: Option<usize>,
    is_escaped: bool,
    is_dropping: bool,
}

impl Shortener {
    fn push(&mut self, byte: u8) {
        if byte == b'"' && !self.is_escaped {
            (self.string, self.is_dropping) = (self.string.xor(Some(self.kept.len())), false);
        } else if !self.is_dropping
            && self.string.is_some_and(|start| self.kept.len() - start > LONGEST_STRING)
        {
            // Neither a character nor an escape, which may be a pair of `\uXXXX`, is cut in two.
            let is_in_escape =
                byte == b'\\' || self.kept.iter().rev().take(5).any(|earlier| *earlier == b'\\');
            self.is_dropping = !is_in_escape && byte & 0xc0 != 0x80;
        }
        self.is_escaped = byte == b'\\' && !self.is_escaped;
        if !self.is_dropping && self.kept.len() < LONGEST_LINE {
            self.kept.push(byte);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shortened_line_is_json_whose_strings_start_as_they_did() {
        let pieces = ["a", " ", "é", "礼", "\\\"", "\\\\", "\\n", "\\u00e9", "\\ud83c\\udf81", "plain words"];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..40 {
            let long: String = (0..30_000).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let (line, mut short) = (format!(r#"["{long}","end"]"#), Shortener::default());
            line.bytes().for_each(|byte| short.push(byte));
            let [whole, _]: [String; 2] = serde_json::from_str(&line).unwrap();
            let [start, end]: [String; 2] = serde_json::from_slice(&short.kept).unwrap();
            assert!(whole.starts_with(&start) && start.len() < whole.len() && end == "end");
        }
    }
}
