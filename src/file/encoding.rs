//! Tells which encoding a file has, and converts both ways without loss.

use std::borrow::Cow;
use std::string::FromUtf8Error;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{ISO_8859_2, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1250, WINDOWS_1252};

use super::ReadError;
use crate::Error;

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
    /// A code page, such as Windows-1250 or GBK.
    Legacy(&'static encoding_rs::Encoding),
}

impl Encoding {
    /// `None` when the bytes would not be read back as `text`: the encoding lacks one of its
    /// characters, or would be taken for another.
    pub(crate) fn encode(self, text: &str) -> Option<Vec<u8>> {
        let marked = |bom: bool| if bom { format!("\u{feff}{text}") } else { text.to_owned() };
        let bytes = match self {
            Self::Utf8 { bom } => marked(bom).into_bytes(),
            Self::Utf16 { big_endian, bom } => {
                let bytes = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                marked(bom).encode_utf16().flat_map(bytes).collect()
            }
            Self::Legacy(codec) => codec.encode(text).0.into_owned(),
        };
        decode(bytes.clone()).is_ok_and(|read| read.text == text).then_some(bytes)
    }

    /// A file's `text` as a program sees it that takes every file for UTF-8, less a UTF-8 byte-order mark.
    pub(crate) fn misread_as_utf8(self, text: &str) -> Cow<'_, str> {
        let bytes = match self {
            Self::Utf8 { .. } => None,
            Self::Legacy(codec) => Some(codec.encode(text).0.into_owned()),
            Self::Utf16 { .. } => self.encode(text),
        };
        bytes.map_or(text.into(), |bytes| String::from_utf8_lossy(&bytes).into_owned().into())
    }

    /// [`encode`](Self::encode), for the file at `path`.
    pub(crate) fn encode_for(self, path: &std::path::Path, text: &str) -> Result<Vec<u8>, Error> {
        self.encode(text).ok_or_else(|| {
            let problem = format!("the encoding of {} cannot hold the new text", super::display(path));
            Error::usage(problem, "Save the file as UTF-8.")
        })
    }
}

/// A file's text with its line ends as they were, and no byte-order mark.
#[derive(Debug, Clone)]
pub(crate) struct Decoded {
    pub text: String,
    pub encoding: Encoding,
}

/// A byte-order mark decides. Without one, bytes that are not Unicode have their code page guessed.
pub(crate) fn decode(mut bytes: Vec<u8>) -> Result<Decoded, ReadError> {
    let (marked, mark_length) = encoding_rs::Encoding::for_bom(&bytes).unzip();
    bytes.drain(..mark_length.unwrap_or(0));
    let decoded = match marked.or_else(|| unmarked_utf16(&bytes)) {
        Some(codec) if codec != UTF_8 => {
            let text = codec.decode_without_bom_handling_and_without_replacement(&bytes);
            let encoding = Encoding::Utf16 { big_endian: codec == UTF_16BE, bom: marked.is_some() };
            Decoded { text: text.ok_or(ReadError::Binary)?.into_owned(), encoding }
        }
        _ => match String::from_utf8(bytes) {
            Ok(text) => Decoded { text, encoding: Encoding::Utf8 { bom: marked.is_some() } },
            Err(error) if marked.is_some() => {
                return Err(ReadError::MixedEncoding(first_invalid_line(&error)));
            }
            Err(error) => decode_legacy(&error)?,
        },
    };
    if decoded.text.contains('\0') { Err(ReadError::Binary) } else { Ok(decoded) }
}

fn decode_legacy(error: &FromUtf8Error) -> Result<Decoded, ReadError> {
    let codec = code_page(error.as_bytes());
    let text = codec.decode_without_bom_handling_and_without_replacement(error.as_bytes());
    let text = text.ok_or_else(|| ReadError::UnknownEncoding(first_invalid_line(error)))?;
    Ok(Decoded { text: text.into_owned(), encoding: Encoding::Legacy(codec) })
}

/// Without a mark, UTF-16 shows as ASCII with a NUL in every other byte.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static encoding_rs::Encoding> {
    match bytes {
        [9..=126, 0, 9..=126, 0, ..] => Some(UTF_16LE),
        [0, 9..=126, 0, 9..=126, ..] => Some(UTF_16BE),
        _ => None,
    }
}

fn code_page(bytes: &[u8]) -> &'static encoding_rs::Encoding {
    if !has_foreign_run(bytes) && is_western(&WINDOWS_1252.decode_without_bom_handling(bytes).0) {
        return WINDOWS_1252;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    match detector.guess(None, Utf8Detection::Deny) {
        // The detector mixes these two up, and it is the second that spreadsheets write.
        guess if guess == ISO_8859_2 => WINDOWS_1250,
        guess => guess,
    }
}

/// Western text has few bytes beyond ASCII in a row: at most some accents, a quote and a no-break space.
fn has_foreign_run(bytes: &[u8]) -> bool {
    bytes.split(u8::is_ascii).any(|run| {
        let is_long = run.len() > 4 || (run.len() == 4 && run.iter().all(|byte| *byte > 0xa0));
        is_long && run.iter().any(|byte| *byte != run[0])
    })
}

/// Whether each word is spelled in one Western alphabet. Stored Windows-1252 files must keep their text,
/// and so their case ids, but with few accents to go by the detector takes "£5" for Polish "Ł5".
/// Its hint for a Western domain would misread whole Czech and Turkish sentences instead.
fn is_western(text: &str) -> bool {
    const ALPHABETS: &str = "àâæçéèêëîïôûüÿ œé áéíñóúü áâãàçéêíóôõú çïòóü äöüßé åäæéöø áæðéíóöúýþ äõöüšž";
    const SIGNS: &str = "‘’“”„«»–—…•·´¨€£¥¢©®™°×÷±§¶†‡¦¬¼½¾²µ\u{a0}\u{ad}";
    text.split(|c: char| c.is_ascii() && !c.is_ascii_alphabetic() || SIGNS.contains(c)).all(|word| {
        let word = word.trim_start_matches(['¿', '¡']).to_lowercase();
        let word = word.trim_end_matches(['º', 'ª', '¹', '³', 'ì', 'ù']);
        let fits = |alphabet: &str| word.chars().all(|c| c.is_ascii() || alphabet.contains(c));
        word.chars().count() == 1 || ALPHABETS.split(' ').any(fits)
    })
}

fn first_invalid_line(error: &FromUtf8Error) -> u32 {
    let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
    valid.iter().filter(|byte| **byte == b'\n').count() as u32 + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_no_text_is_refused() {
        for (bytes, refusal) in [
            (&b"\x89PNG\r\n\x1a\n\0"[..], "it is a binary file, not text"),
            (b"\xff\xfea\0b", "it is a binary file, not text"),
            (b"\xef\xbb\xbfone\ncaf\xe9", "line 2 is not valid UTF-8, though other lines are"),
        ] {
            assert_eq!(decode(bytes.to_vec()).unwrap_err().to_string(), refusal);
        }
    }
}
