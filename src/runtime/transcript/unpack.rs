//! Opens a transcript, also one that Codex has compressed with Zstandard, or that opencode has exported.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use ruzstd::decoding::{FrameDecoder, StreamingDecoder};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::file;

const ZSTANDARD: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// A compressed file does not count while its original is still beside it.
pub(super) fn is_transcript(path: &Path) -> bool {
    let original = path.with_extension("");
    match file::extension(path).as_str() {
        "zst" => file::extension(&original) == "jsonl" && !original.exists(),
        "json" => File::open(path).is_ok_and(|file| BufReader::new(file).fill_buf().is_ok_and(is_export)),
        other => other == "jsonl",
    }
}

pub(super) fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let mut file = BufReader::new(File::open(path)?);
    Ok(match file.fill_buf()? {
        start if start.starts_with(&ZSTANDARD) => Box::new(Frames::of(file)?),
        start if is_export(start) => Box::new(Cursor::new(export_as_lines(file)?)),
        _ => Box::new(file),
    })
}

fn is_export(start: &[u8]) -> bool {
    let opening = br#"{"info":{"id":"ses_"#;
    start.iter().filter(|byte| !byte.is_ascii_whitespace()).take(opening.len()).eq(opening)
}

/// An export is one JSON document. This makes a line of its header, and one of each message.
fn export_as_lines(file: impl Read) -> io::Result<String> {
    #[derive(Deserialize)]
    struct Export {
        info: Box<RawValue>,
        messages: Vec<Box<RawValue>>,
    }
    let Export { info, messages } = serde_json::from_reader(file)?;
    Ok([info].into_iter().chain(messages).map(|record| record.get().replace('\n', " ") + "\n").collect())
}

/// A file may hold several frames, and a decoder ends with its own.
struct Frames(Option<StreamingDecoder<BufReader<File>, FrameDecoder>>);

impl Frames {
    fn of(mut rest: BufReader<File>) -> io::Result<Self> {
        let has_more = !rest.fill_buf()?.is_empty();
        has_more.then(|| StreamingDecoder::new(rest)).transpose().map(Self).map_err(io::Error::other)
    }
}

impl Read for Frames {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(frame) = &mut self.0 {
            let length = frame.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            if let Some(ended) = self.0.take() {
                *self = Self::of(ended.into_inner())?;
            }
        }
        Ok(0)
    }
}
