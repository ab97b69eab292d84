//! JSON with one case, skill or diagnostic a line: small, and easy to read, grep and diff.

use std::io::{self, Write};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::ser::Formatter;

use crate::record::Record;

/// Containers nested deeper than this stay on one line.
const BROKEN_DEPTH: usize = 2;

/// Cases that one thread writes at a time.
const CHUNK: usize = 64;

pub(crate) fn render(value: &impl Serialize) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes, value, 0);
    bytes.push(b'\n');
    into_text(bytes)
}

/// The same text as [`render`] gives, with the cases, which are nearly all of it, written in parallel.
pub(super) fn record(record: &Record) -> String {
    let frame = render(&record.without_cases());
    let (Some((before, after)), false) = (frame.split_once("\n  \"cases\": [],"), record.cases.is_empty())
    else {
        return frame;
    };
    let chunks = record.cases.par_chunks(CHUNK).map(|cases| {
        let mut bytes = Vec::with_capacity(CHUNK << 10);
        for case in cases {
            bytes.extend(b"\n    ");
            write(&mut bytes, case, BROKEN_DEPTH);
            bytes.push(b',');
        }
        into_text(bytes)
    });
    let chunks: Vec<_> = chunks.collect();
    let mut json = String::with_capacity(frame.len() + chunks.iter().map(String::len).sum::<usize>() + 2);
    json.extend([before, "\n  \"cases\": ["]);
    json.extend(chunks);
    json.pop();
    json + "\n  ]," + after
}

fn write(bytes: &mut Vec<u8>, value: &impl Serialize, depth: usize) {
    let mut serializer = serde_json::Serializer::with_formatter(bytes, Shallow { depth, is_empty: false });
    // Writing to memory fails only on a map whose keys are not strings, and no result has one.
    value.serialize(&mut serializer).expect("results serialise");
}

fn into_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).expect("serde_json writes UTF-8")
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_record_written_in_parallel_is_the_same_text() {
        let record = crate::Project::open("fixtures/assistant").unwrap().run().unwrap();
        assert_eq!(super::record(&record), super::render(&record));
    }
}
