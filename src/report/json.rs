//! JSON with one case, skill or diagnostic a line: small, and easy to read, grep and diff.

use std::io::{self, Write};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::ser::Formatter;

use super::terminal::{is_unsafe, respell_ci_commands};
use crate::privacy::Masked;
use crate::record::{CaseRecord, Record};
use crate::text::Redactor;

/// Containers nested deeper than this stay on one line.
const BROKEN_DEPTH: usize = 2;

pub(crate) fn render(result: &Masked<impl Serialize>) -> String {
    of(result, result.redactor())
}

pub(super) fn of(value: &impl Serialize, redactor: &Redactor) -> String {
    let mut bytes = Vec::new();
    write(value, 0, &mut bytes);
    bytes.push(b'\n');
    finished(bytes, redactor)
}

/// [`render`] in parts, which are made in parallel and a few at a time: the whole is larger than the record.
pub(crate) fn in_parts(record: &Masked<Record>) -> impl Iterator<Item = String> {
    const CASES_A_PART: usize = 128;
    const OPENING: &str = "\n  \"cases\": [";
    let mut head = of(&record.without_cases(), record.redactor());
    let mut tail = head.split_off(head.find(OPENING).map_or(0, |start| start + OPENING.len()));
    tail.insert_str(0, if record.cases.is_empty() { "" } else { "\n  " });
    let part = |cases: &[CaseRecord]| {
        let mut bytes = Vec::with_capacity(cases.len() << 10);
        for case in cases {
            bytes.extend(if std::ptr::eq(case, &record.cases[0]) { &b"\n    "[..] } else { b",\n    " });
            write(case, BROKEN_DEPTH, &mut bytes);
        }
        finished(bytes, record.redactor())
    };
    let batches = record.cases.chunks(16 * CASES_A_PART);
    let cases = batches.flat_map(move |cases| cases.par_chunks(CASES_A_PART).map(part).collect::<Vec<_>>());
    [head].into_iter().chain(cases).chain([tail])
}

fn write(value: &impl Serialize, depth: usize, bytes: &mut Vec<u8>) {
    let mut serializer = serde_json::Serializer::with_formatter(bytes, Shallow { depth, is_empty: false });
    // Writing to memory fails only on a map whose keys are not strings, and no result has one.
    value.serialize(&mut serializer).expect("results serialise");
}

fn finished(bytes: Vec<u8>, redactor: &Redactor) -> String {
    inert(String::from_utf8(bytes).expect("serde_json writes UTF-8"), redactor)
}

/// The same value, redacted and fit to print.
pub(super) fn inert(json: String, redactor: &Redactor) -> String {
    with_escapes(redactor.json(json))
}

/// Escapes what a terminal or a CI runner would obey. That can only stand in a string.
fn with_escapes(json: String) -> String {
    let needs_escape = |c: char| c >= '\x7f' && is_unsafe(c);
    let is_plain = |block: &[u8]| block.iter().fold(0, |most, byte| most.max(*byte)) < 0x7f;
    let is_harmless = |line: &str| is_plain(line.as_bytes()) || !line.contains(needs_escape);
    if json.split('\n').all(is_harmless) {
        return respell_ci_commands(json, "", r"#\u0023");
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        match needs_escape(c) {
            true => escaped += &format!("\\u{:04x}", u32::from(c)),
            false => escaped.push(c),
        }
    }
    with_escapes(escaped)
}

struct Shallow {
    depth: usize,
    is_empty: bool,
}

impl Shallow {
    fn open<W: ?Sized + Write>(&mut self, writer: &mut W, bracket: &[u8]) -> io::Result<()> {
        self.depth += 1;
        self.is_empty = true;
        writer.write_all(bracket)
    }

    fn member<W: ?Sized + Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        self.is_empty = false;
        match (self.depth > BROKEN_DEPTH, first) {
            (true, true) => Ok(()),
            (true, false) => writer.write_all(b", "),
            (false, _) => {
                write!(writer, "{}\n{:indent$}", if first { "" } else { "," }, "", indent = 2 * self.depth)
            }
        }
    }

    fn close<W: ?Sized + Write>(&mut self, writer: &mut W, bracket: &[u8]) -> io::Result<()> {
        self.depth -= 1;
        if !std::mem::take(&mut self.is_empty) && self.depth < BROKEN_DEPTH {
            write!(writer, "\n{:indent$}", "", indent = 2 * self.depth)?;
        }
        writer.write_all(bracket)
    }
}

impl Formatter for Shallow {
    fn begin_array<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open(writer, b"[")
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        self.member(writer, first)
    }

    fn end_array<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.close(writer, b"]")
    }

    fn begin_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open(writer, b"{")
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        self.member(writer, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }

    fn end_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.close(writer, b"}")
    }
}
