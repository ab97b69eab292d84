//! A file of numbered records, of which a reader pays only for those that it asks for.
//!
//! After the format's name and the number of records come their offsets and the file's length, all as little-endian
//! `u64`. Each record ends in a CRC-32 of its number and its bytes.

use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::de::DeserializeOwned;

const FORMAT: &[u8; 16] = b"routeval shelf 1";
const WORD: usize = size_of::<u64>();
const OFFSETS: usize = FORMAT.len() + WORD;

trait Source: Read + Seek + Send {}
impl<T: Read + Seek + Send> Source for T {}

pub(crate) struct RecordFile {
    source: Mutex<Box<dyn Source>>,
    length: u64,
    is_damaged: AtomicBool,
}

/// The bytes of a record file.
pub(crate) fn pack(records: Vec<Vec<u8>>) -> Vec<u8> {
    let mut bytes = [&FORMAT[..], &(records.len() as u64).to_le_bytes()].concat();
    let mut offset = OFFSETS + (records.len() + 1) * WORD;
    for record in &records {
        bytes.extend((offset as u64).to_le_bytes());
        offset += record.len() + size_of::<u32>();
    }
    bytes.extend((offset as u64).to_le_bytes());
    bytes.reserve_exact(offset - bytes.len());
    for (number, record) in records.into_iter().enumerate() {
        bytes.extend(&record);
        bytes.extend(checksum(number, &record));
    }
    bytes
}

fn checksum(number: usize, record: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&(number as u64).to_le_bytes());
    hasher.update(record);
    hasher.finalize().to_le_bytes()
}

impl RecordFile {
    /// `None` for a file that is missing, cut short or of another format.
    pub(super) fn open(path: &Path) -> Option<Self> {
        // Opening a FIFO would block.
        let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
        let opened = Self::over(file.metadata().ok()?.len(), file);
        let [count] = opened.words(FORMAT.len() as u64)?;
        let [end] = opened.words(count.checked_mul(WORD as u64)?.checked_add(OFFSETS as u64)?)?;
        (opened.bytes(0, FORMAT.len() as u64)? == FORMAT && end == opened.length).then_some(opened)
    }

    /// Over what [`pack`] gave.
    pub(crate) fn in_memory(bytes: Vec<u8>) -> Self {
        Self::over(bytes.len() as u64, Cursor::new(bytes))
    }

    fn over(length: u64, source: impl Source + 'static) -> Self {
        Self { source: Mutex::new(Box::new(source)), length, is_damaged: AtomicBool::new(false) }
    }

    /// `None` for one that is damaged.
    pub(crate) fn record(&self, number: usize) -> Option<Vec<u8>> {
        let read = || {
            let [start, end] = self.words((OFFSETS + number * WORD) as u64)?;
            let mut record = self.bytes(start, end)?;
            let stated = record.split_off(record.len().checked_sub(size_of::<u32>())?);
            (stated == checksum(number, &record)).then_some(record)
        };
        self.noting_damage(read())
    }

    pub(crate) fn json<T: DeserializeOwned>(&self, number: usize) -> Option<T> {
        self.noting_damage(serde_json::from_slice(&self.record(number)?).ok())
    }

    /// Whether any record that was asked for could not be read.
    pub(crate) fn is_damaged(&self) -> bool {
        self.is_damaged.load(Ordering::Relaxed)
    }

    fn noting_damage<T>(&self, read: Option<T>) -> Option<T> {
        self.is_damaged.fetch_or(read.is_none(), Ordering::Relaxed);
        read
    }

    fn words<const N: usize>(&self, start: u64) -> Option<[u64; N]> {
        let bytes = self.bytes(start, start.checked_add((N * WORD) as u64)?)?;
        Some(<[[u8; WORD]; N]>::try_from(bytes.as_chunks().0).ok()?.map(u64::from_le_bytes))
    }

    fn bytes(&self, start: u64, end: u64) -> Option<Vec<u8>> {
        let length = end.checked_sub(start).filter(|_| end <= self.length)?;
        let (mut bytes, mut source) = (vec![0; usize::try_from(length).ok()?], self.source.lock().ok()?);
        source.seek(SeekFrom::Start(start)).and_then(|_| source.read_exact(&mut bytes)).ok()?;
        Some(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_anywhere_is_noticed_and_never_read_as_a_record() {
        let records = vec![b"tide".to_vec(), Vec::new(), vec![0; 9], b"tide".to_vec()];
        let (whole, file) = (pack(records.clone()), tempfile::NamedTempFile::new().unwrap());
        let is_sound = |bytes: &[u8]| {
            std::fs::write(&file, bytes).unwrap();
            RecordFile::open(file.path()).is_some_and(|opened| {
                for (number, record) in records.iter().enumerate() {
                    assert!(opened.record(number).is_none_or(|read| read == *record));
                }
                !opened.is_damaged()
            })
        };
        assert!(is_sound(&whole));
        for place in 0..whole.len() {
            assert!(!is_sound(&whole[..place]));
            for flipped in [0x01, 0x80, 0xff] {
                let mut bytes = whole.clone();
                bytes[place] ^= flipped;
                assert!(!is_sound(&bytes), "byte {place}");
            }
        }
    }
}
