//! Tells which encoding a file has, and converts both ways without loss.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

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
    /// UTF-8 with stray bytes, which were read as U+FFFD. Writing it back would lose them.
    Damaged,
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
            Self::Damaged => return None,
        };
        decode(bytes.clone()).is_ok_and(|read| read.text == text).then_some(bytes)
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
    // UTF-8 with a stray byte is still Unicode: a code page would garble the rest without a word.
    let runs = || bytes.split(u8::is_ascii).map(str::from_utf8);
    let intact: usize = runs().flatten().map(|run| run.chars().count()).sum();
    let line = bytes[..first_invalid].iter().filter(|byte| **byte == b'\n').count() as u32 + 1;
    if bom || intact >= runs().filter(Result::is_err).count() {
        return Err(ReadError::MixedEncoding(line));
    }
    let mut codec = encoding_rs::WINDOWS_1252;
    let may_be_western = !has_foreign_run(bytes);
    if !may_be_western || !is_western(&codec.decode_without_bom_handling(bytes).0) {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        codec = match detector.guess(None, Utf8Detection::Deny) {
            // The detector mixes these two up, and it is the second that spreadsheets write.
            guess if guess == encoding_rs::ISO_8859_2 => encoding_rs::WINDOWS_1250,
            guess if guess == encoding_rs::WINDOWS_1252 && !may_be_western => {
                return Err(ReadError::UnknownEncoding(line));
            }
            guess => guess,
        };
    }
    let text = codec.decode_without_bom_handling_and_without_replacement(bytes);
    let text = text.ok_or(ReadError::UnknownEncoding(line))?.into_owned();
    Ok(Decoded { text, encoding: Encoding::Legacy(codec) })
}

/// Western text has few bytes beyond ASCII in a row: at most some accents, a quote and a no-break space.
fn has_foreign_run(bytes: &[u8]) -> bool {
    bytes.split(u8::is_ascii).any(|run| {
        let is_long = run.len() > 4 || (run.len() == 4 && run.iter().all(|byte| *byte > 0xa0));
        is_long && run.iter().any(|byte| *byte != run[0])
    })
}

/// Whether each word is spelled in one Western alphabet. Stored Windows-1252 files must keep their text,
/// and so their case ids, but with few accents to go by the detector takes "così" for Czech "cosě".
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
