//! Reading text as people save it, and writing it back whole or not at all.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::Error;

pub(crate) const MIB: u64 = 1 << 20;

/// The largest SKILL.md, resolver or settings file.
pub(crate) const DOCUMENT_LIMIT: u64 = 4 * MIB;

/// The largest file of cases or results.
pub(crate) const DATA_LIMIT: u64 = 128 * MIB;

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
    /// Not text in any encoding that routeval reads.
    #[error("it is a binary file, not text")]
    Binary,
    /// Mostly UTF-8, but not on this line: no single encoding reads it right.
    #[error("line {0} is not valid UTF-8, though other lines are")]
    MixedEncoding(u32),
    /// This line has more bytes beyond ASCII in a row than a Western language has.
    #[error("line {0} is in neither UTF-8 nor Windows-1252, but perhaps in GBK, Shift JIS or Windows-1251")]
    UnknownEncoding(u32),
}

impl ReadError {
    pub(crate) fn remedy(&self) -> &'static str {
        match self {
            Self::Io(error) if error.kind() == io::ErrorKind::NotFound => "Check the path.",
            Self::Io(_) => "Check the file's permissions.",
            Self::NotAFile => "Put a text file in its place, or remove it.",
            Self::TooLarge(_) => "Split it, or move the bulk to another file.",
            Self::Binary => "Save it as UTF-8 text (from a spreadsheet, as CSV).",
            Self::UnknownEncoding(_) => "Save it as UTF-8 (from a spreadsheet, as \"CSV UTF-8\").",
            Self::MixedEncoding(_) => "Retype that line and save the file as UTF-8.",
        }
    }
}

/// How a file's text was stored, so that a rewrite can store it the same way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8 {
        bom: bool,
    },
    Utf16 {
        big_endian: bool,
        bom: bool,
    },
    Windows1252,
    /// UTF-8 with stray bytes, which were read as U+FFFD. Writing it back would lose them.
    Damaged,
}

impl Encoding {
    /// `None` when `text` holds a character that this encoding lacks.
    pub(crate) fn encode(self, text: &str) -> Option<Vec<u8>> {
        let marked = |bom: bool| if bom { format!("\u{feff}{text}") } else { text.to_owned() };
        match self {
            Self::Utf8 { bom } => Some(marked(bom).into_bytes()),
            Self::Utf16 { big_endian, bom } => {
                let bytes = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                Some(marked(bom).encode_utf16().flat_map(bytes).collect())
            }
            Self::Damaged => None,
            Self::Windows1252 => {
                let (bytes, _, lossy) = encoding_rs::WINDOWS_1252.encode(text);
                (!lossy).then(|| bytes.into_owned())
            }
        }
    }
}

/// A file's text with its line ends as they were, and no byte-order mark.
#[derive(Debug, Clone)]
pub(crate) struct Decoded {
    pub text: String,
    pub encoding: Encoding,
}

/// Reads a text file of at most `limit` bytes.
pub(crate) fn read(path: &Path, limit: u64) -> Result<Decoded, ReadError> {
    decode(read_bytes(path, limit)?)
}

/// [`read`], for a file whose other lines are of use when one has a stray byte.
pub(crate) fn read_despite_damage(path: &Path, limit: u64) -> Result<Decoded, ReadError> {
    match read(path, limit) {
        Err(ReadError::MixedEncoding(_)) => {
            let text =
                String::from_utf8_lossy(&read_bytes(path, limit)?).trim_start_matches('\u{feff}').to_owned();
            Ok(Decoded { text, encoding: Encoding::Damaged })
        }
        decoded => decoded,
    }
}

fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, ReadError> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(ReadError::NotAFile);
    }
    if metadata.len() > limit {
        return Err(ReadError::TooLarge(limit));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    fs::File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(ReadError::TooLarge(limit));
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

pub(crate) fn decode(mut bytes: Vec<u8>) -> Result<Decoded, ReadError> {
    if let Some(encoding @ Encoding::Utf16 { big_endian, .. }) = sniff_utf16(&bytes) {
        let codec = if big_endian { encoding_rs::UTF_16BE } else { encoding_rs::UTF_16LE };
        let (text, malformed) = codec.decode_with_bom_removal(&bytes);
        if malformed || text.contains('\0') {
            return Err(ReadError::Binary);
        }
        return Ok(Decoded { text: text.into_owned(), encoding });
    }
    if bytes.contains(&0) {
        return Err(ReadError::Binary);
    }
    let bom = bytes.starts_with("\u{feff}".as_bytes());
    if bom {
        bytes.drain(..3);
    }
    match String::from_utf8(bytes) {
        Ok(text) => Ok(Decoded { text, encoding: Encoding::Utf8 { bom } }),
        Err(error) => decode_legacy(error.as_bytes(), error.utf8_error().valid_up_to(), bom),
    }
}

fn decode_legacy(bytes: &[u8], first_invalid: usize, bom: bool) -> Result<Decoded, ReadError> {
    let controls = bytes.iter().filter(|byte| **byte < 9 || (14..27).contains(*byte)).count();
    if controls * 50 > bytes.len() {
        return Err(ReadError::Binary);
    }
    // Windows-1252 would turn the valid multi-byte characters into garbage without a word.
    let (mut valid, mut invalid) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        valid += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        invalid += usize::from(!chunk.invalid().is_empty());
    }
    let line_of = |offset: usize| bytes[..offset].iter().filter(|byte| **byte == b'\n').count() as u32 + 1;
    let is_foreign = |line: &&[u8]| str::from_utf8(line).is_err() && has_foreign_run(line);
    let foreign = bytes.split_inclusive(|byte| *byte == b'\n').find(is_foreign);
    if bom || (valid >= invalid && foreign.is_none()) {
        return Err(ReadError::MixedEncoding(line_of(first_invalid)));
    }
    if let Some(line) = foreign {
        return Err(ReadError::UnknownEncoding(line_of(line.as_ptr().addr() - bytes.as_ptr().addr())));
    }
    let (text, _) = encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes);
    Ok(Decoded { text: text.into_owned(), encoding: Encoding::Windows1252 })
}

/// Western text has few bytes beyond ASCII in a row: at most some accents, a quote and a no-break space.
fn has_foreign_run(line: &[u8]) -> bool {
    line.split(u8::is_ascii).any(|run| {
        let is_long = run.len() > 4 || (run.len() == 4 && run.iter().all(|byte| *byte > 0xa0));
        is_long && run.iter().any(|byte| *byte != run[0])
    })
}

/// Without a mark, UTF-16 shows as ASCII with a NUL in every other byte.
fn sniff_utf16(bytes: &[u8]) -> Option<Encoding> {
    let (big_endian, bom) = match bytes {
        [0xff, 0xfe, ..] => (false, true),
        [0xfe, 0xff, ..] => (true, true),
        [9..=126, 0, 9..=126, 0, ..] => (false, false),
        [0, 9..=126, 0, 9..=126, ..] => (true, false),
        _ => return None,
    };
    Some(Encoding::Utf16 { big_endian, bom })
}

/// Replaces `path` in one step, keeping its permissions and any symlink that leads to it.
pub(crate) fn write_atomic(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let write = || -> io::Result<()> {
        let target = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let existing = fs::metadata(&target).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            // A device or a pipe must be written to, not replaced.
            return fs::write(path, bytes);
        }
        let create = |path: &Path| fs::File::create_new(path);
        let mut draft = tempfile::Builder::new().prefix(".routeval-").make_in(parent(&target), create)?;
        if let Some(metadata) = existing {
            draft.as_file().set_permissions(metadata.permissions())?;
        }
        draft.write_all(bytes)?;
        draft.as_file().sync_all()?;
        draft.persist(&target)?;
        Ok(())
    };
    write().map_err(|source| Error::Write { path: path.to_owned(), source })
}

/// The folder that holds `path`, also for `.`, `..` and a bare name.
pub(crate) fn parent(path: &Path) -> PathBuf {
    match (path.file_name(), path.parent()) {
        (Some(_), Some(parent)) if parent.as_os_str().is_empty() => PathBuf::from("."),
        (Some(_), Some(parent)) => parent.to_owned(),
        _ => path.join(".."),
    }
}

/// The last component of `path`, or nothing.
pub(crate) fn name(path: &Path) -> String {
    path.file_name().map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
}

/// A path as reports show it: with forward slashes, and relative when it is under the working folder.
pub(crate) fn display(path: &Path) -> String {
    static WORKING_FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::current_dir().ok());
    let relative = WORKING_FOLDER
        .as_deref()
        .filter(|folder| folder.parent().is_some())
        .and_then(|folder| path.strip_prefix(folder).ok())
        .unwrap_or(path);
    let shown = relative.strip_prefix(".").unwrap_or(relative).to_string_lossy();
    if shown.is_empty() {
        return ".".to_owned();
    }
    shown.replace(std::path::MAIN_SEPARATOR, "/")
}

/// The top of the Git repository that holds `folder`, with symlinks resolved.
pub(crate) fn repository_of(folder: &Path) -> Option<PathBuf> {
    dunce::canonicalize(folder)
        .ok()?
        .ancestors()
        .find(|above| above.join(".git").exists())
        .map(Path::to_owned)
}

/// A [`display`]ed path as a CI service wants it: from the top of the repository, if it is a file there.
pub(crate) fn in_repository(shown: &str) -> String {
    static TOP: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        repository_of(Path::new("."))
            .or_else(|| dunce::canonicalize(std::env::var_os("GITHUB_WORKSPACE")?).ok())
    });
    let real = dunce::canonicalize(shown).ok();
    let relative = real.as_deref().zip(TOP.as_deref()).and_then(|(real, top)| real.strip_prefix(top).ok());
    relative.map_or_else(|| shown.to_owned(), display)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_decodes_and_encodes_back() {
        let text = "{\"intent\": \"café “quoted”\"}\r\n";
        for bom in [true, false] {
            for encoding in [
                Encoding::Utf8 { bom },
                Encoding::Utf16 { big_endian: true, bom },
                Encoding::Utf16 { big_endian: false, bom },
                Encoding::Windows1252,
            ] {
                let decoded = decode(encoding.encode(text).unwrap()).unwrap();
                assert_eq!((decoded.text.as_str(), decoded.encoding), (text, encoding));
            }
        }
    }

    #[test]
    fn one_stray_byte_does_not_garble_a_utf8_file() {
        let mut bytes = "礼物\ncaf".as_bytes().to_vec();
        bytes.push(0xe9);
        assert!(matches!(decode(bytes), Err(ReadError::MixedEncoding(2))));
    }
}
