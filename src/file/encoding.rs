//! Tells which encoding a file has, and converts both ways without loss.

use super::ReadError;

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
