//! Opens a transcript, also one that Codex has compressed with Zstandard.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

use crate::file;

const ZSTANDARD: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// A compressed file does not count while its original is still beside it.
pub(super) fn is_transcript(path: &Path) -> bool {
    let original = path.with_extension("");
    match file::extension(path).as_str() {
        "zst" => file::extension(&original) == "jsonl" && !original.exists(),
        other => other == "jsonl",
    }
}

pub(super) fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let mut file = BufReader::new(File::open(path)?);
    Ok(match file.fill_buf()?.starts_with(&ZSTANDARD) {
        true => Box::new(Frames::of(file)?),
        false => Box::new(file),
    })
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
