//! Reading text as people save it, and writing it back whole or not at all.

mod changes;
mod diff;
mod encoding;
mod path;

use std::fs;
use std::io::{self, Read};
use std::path::Path;

pub(crate) use changes::{Changes, write_atomic, write_cached};
pub(crate) use diff::{Version, unified_diff};
pub(crate) use encoding::{Decoded, Encoding, decode};
pub(crate) use path::{display, extension, in_repository, is_same, name, parent, real, repository_of};

use crate::Error;

pub(crate) const MIB: u64 = 1 << 20;

/// The largest SKILL.md, resolver or settings file.
pub(crate) const DOCUMENT_LIMIT: u64 = 4 * MIB;

/// The largest file of cases or results.
pub(crate) const DATA_LIMIT: u64 = 128 * MIB;

/// The most lines of such a file; it may have twice as many separators. Each costs its reader tens of bytes, so a
/// file of nothing else would fill the memory.
const MOST_LINES: usize = 4_000_000;

/// Why a file could not be read as text.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The system refused.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// A folder, FIFO, socket or device; reading one could block for ever.
    #[error("it is not a regular file")]
    NotAFile,
    /// Larger than the limit, given in bytes.
    #[error("it is larger than the limit of {} MiB", .0 / MIB)]
    TooLarge(u64),
    /// More lines or values than the limit, which is given with what it counts.
    #[error("it has more than the limit of {} {}", crate::text::thousands(*.0), .1)]
    TooMany(usize, &'static str),
    /// Not text in any encoding that routeval reads.
    #[error("it is a binary file, not text")]
    Binary,
    /// Marked as UTF-8, but not valid on this line.
    #[error("line {0} is not valid UTF-8, though other lines are")]
    MixedEncoding(u32),
    /// Not Unicode from this line on, and not valid in the likeliest code page either.
    #[error("line {0} is neither UTF-8 nor in a code page that routeval can tell")]
    UnknownEncoding(u32),
}

impl ReadError {
    pub(crate) fn remedy(&self) -> &'static str {
        match self {
            Self::Io(error) if error.kind() == io::ErrorKind::NotFound => "Check the path.",
            Self::Io(_) => "Check the file's permissions.",
            Self::NotAFile => "Put a text file in its place, or remove it.",
            Self::TooLarge(_) | Self::TooMany(..) => "Split it, or move the bulk to another file.",
            Self::Binary => "Save it as UTF-8 text (from a spreadsheet, as CSV).",
            Self::UnknownEncoding(_) => "Save it as UTF-8 (from a spreadsheet, as \"CSV UTF-8\").",
            Self::MixedEncoding(_) => "Retype that line and save the file as UTF-8.",
        }
    }
}

/// Reads a text file of at most `limit` bytes.
pub(crate) fn read(path: &Path, limit: u64) -> Result<Decoded, ReadError> {
    decode(read_bytes(path, limit)?)
}

/// [`read`], for a file that need not exist.
pub(crate) fn read_if_present(path: &Path, limit: u64) -> Result<Option<Decoded>, ReadError> {
    match read(path, limit) {
        Err(ReadError::Io(error))
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            Ok(None)
        }
        read => read.map(Some),
    }
}

/// The bytes of a regular file, if there are at most `limit`.
pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, ReadError> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(ReadError::NotAFile);
    }
    if metadata.len() > limit {
        return Err(ReadError::TooLarge(limit));
    }
    read_within(fs::File::open(path)?, metadata.len() as usize + 1, limit)
}

/// All of `reader`, unless it is past `limit` bytes or the limits that follow from that.
pub(crate) fn read_within(reader: impl Read, expected: usize, limit: u64) -> Result<Vec<u8>, ReadError> {
    let mut bytes = Vec::with_capacity(expected);
    reader.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(ReadError::TooLarge(limit));
    }
    // A record has a higher limit, and its reader keeps no lines.
    if limit <= DATA_LIMIT && bytes.len() > MOST_LINES {
        let mut counts = [0_usize; 256];
        bytes.iter().for_each(|byte| counts[usize::from(*byte)] += 1);
        let most_of = |marks: &[u8]| marks.iter().map(|mark| counts[usize::from(*mark)]).max().unwrap_or(0);
        if most_of(b"\n\r") > MOST_LINES {
            return Err(ReadError::TooMany(MOST_LINES, "lines"));
        }
        if most_of(b",;|\t") > 2 * MOST_LINES {
            return Err(ReadError::TooMany(2 * MOST_LINES, "values"));
        }
    }
    Ok(bytes)
}

/// [`read`], for a file that the command cannot do without.
pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String, Error> {
    match read(path, limit) {
        Ok(decoded) => Ok(decoded.text),
        Err(source) => Err(Error::Read { path: path.to_owned(), source }),
    }
}

/// A path as one word of a command that a message suggests.
pub(crate) fn shell_word(path: &std::path::Path) -> String {
    let shown = display(path);
    shlex::try_quote(&shown).map_or_else(|_| shown.clone(), |word| word.into_owned())
}
