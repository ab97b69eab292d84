//! Embeddings on disk, by model and by the hash of the text.
//!
//! A model has a folder for each pooling and length, with a file `WIDTH+INNER.vectors` of fixed-size records that only
//! grows. A record is a key, the microseconds that it took, the two vectors and a checksum, all little-endian. One that
//! is torn or damaged fails its checksum and is embedded again.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};
use std::thread;
use std::time::Duration;

use foldhash::HashSet;
use sha2::{Digest, Sha256};

use super::hub::Files;
use crate::file::{self, MIB};
use crate::progress::Progress;
use crate::service::cache::{self, hex};

/// The number goes up with any change to the records, or to how a text becomes a vector.
const FOLDER: &str = "embeddings-v3";

/// A file that outgrows this starts afresh.
const LARGEST_FILE: u64 = 2048 * MIB;

const KEY_BYTES: usize = 16;
const CHECKSUM_BYTES: usize = 8;

pub(super) type Key = [u8; KEY_BYTES];

/// The first bytes of the SHA-256: a text's key, or a record's checksum.
pub(super) fn hash<const N: usize>(content: &[u8]) -> [u8; N] {
    let hash = Sha256::digest(content);
    std::array::from_fn(|index| hash[index])
}

#[derive(Clone)]
pub(crate) struct Embedding {
    /// A unit vector. That of a text without a token is empty.
    pub vector: Arc<[f32]>,
    /// The same from an inner layer, which keeps more of the wording, and most of the first words. Empty if the model gives none.
    pub inner: Arc<[f32]>,
    /// The model's time, kept in the cache so that a warm run does not flatter the latency.
    pub took: Duration,
}

pub(super) struct Store {
    folder: Option<PathBuf>,
    warned: Once,
}

impl Store {
    pub(super) fn new(name: &str) -> Self {
        Self { folder: cache::folder(FOLDER).map(|folder| folder.join(name)), warned: Once::new() }
    }

    /// The embeddings that are stored. Their keys leave `wanted`.
    pub(super) fn take(&self, wanted: &mut HashSet<Key>) -> Vec<(Key, Embedding)> {
        let mut found = Vec::new();
        for entry in self.folder.iter().flat_map(fs::read_dir).flatten().flatten() {
            let path = entry.path();
            let Some(((width, inner), Ok(file))) = widths(&file::name(&path))
                .filter(|_| path.is_file())
                .map(|widths| (widths, File::open(&path)))
            else {
                continue;
            };
            let mut file = BufReader::with_capacity(1 << 18, file);
            let mut record = vec![0; KEY_BYTES + 4 + 4 * (width + inner) + CHECKSUM_BYTES];
            while !wanted.is_empty() && file.read_exact(&mut record).is_ok() {
                let key = record.first_chunk().filter(|key| wanted.contains(*key));
                if let Some((key, embedding)) = key.and_then(|key| Some((*key, decode(&record, width)?))) {
                    wanted.remove(&key);
                    found.push((key, embedding));
                }
            }
        }
        found
    }

    /// Takes embeddings of one width. A cache that cannot be written costs time, and nothing else.
    pub(super) fn add<'a>(
        &self,
        embeddings: impl Iterator<Item = &'a (Key, Embedding)>,
        progress: &dyn Progress,
    ) {
        let mut embeddings = embeddings.peekable();
        let (Some(folder), Some((_, first))) = (&self.folder, embeddings.peek()) else { return };
        let path = folder.join(format!("{}+{}.vectors", first.vector.len(), first.inner.len()));
        let records: Vec<_> = embeddings.map(|(key, embedding)| encode(key, embedding)).collect();
        if let Err(error) = fs::create_dir_all(folder).and_then(|()| append(&path, &records)) {
            let (folder, remedy) =
                (file::display(folder), "Set ROUTEVAL_CACHE_DIR to speed up the next run.");
            self.warned
                .call_once(|| progress.announce(&format!("cannot cache in {folder}: {error}. {remedy}")));
        }
    }
}

/// Of the two vectors in a file of this name.
fn widths(name: &str) -> Option<(usize, usize)> {
    let (width, inner) = name.strip_suffix(".vectors")?.split_once('+')?;
    Some((width.parse::<u16>().ok()?.into(), inner.parse::<u16>().ok()?.into()))
}

fn append(path: &Path, records: &[Vec<u8>]) -> io::Result<()> {
    let mut file = File::options().create(true).write(true).truncate(false).open(path)?;
    // Where locks do not work, two writers spoil each other's records, which the checksums catch.
    let _ = file.lock();
    let (length, size) = (file.metadata()?.len(), records.first().map_or(1, Vec::len) as u64);
    let end = if length > LARGEST_FILE { 0 } else { length - length % size };
    if end != length {
        file.set_len(end)?;
    }
    io::Seek::seek(&mut file, io::SeekFrom::Start(end))?;
    file.write_all(&records.concat())
}

fn encode(key: &Key, embedding: &Embedding) -> Vec<u8> {
    let mut record = key.to_vec();
    record.extend(u32::try_from(embedding.took.as_micros()).unwrap_or(u32::MAX).to_le_bytes());
    record.extend(embedding.vector.iter().chain(&*embedding.inner).flat_map(|value| value.to_le_bytes()));
    record.extend(hash::<CHECKSUM_BYTES>(&record));
    record
}

fn decode(record: &[u8], width: usize) -> Option<Embedding> {
    let (content, _) =
        record.split_last_chunk().filter(|(content, sum)| hash::<CHECKSUM_BYTES>(content) == **sum)?;
    let (took, vectors) = content.get(KEY_BYTES..)?.as_chunks().0.split_first()?;
    let [vector, inner] = <[_; 2]>::from(vectors.split_at_checked(width)?)
        .map(|vector| vector.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect());
    Some(Embedding { vector, inner, took: Duration::from_micros(u32::from_le_bytes(*took).into()) })
}

/// Identifies a model by the content of its files. Hashing them would take longer than the rest of
/// a warm run, so the result is kept under their paths, sizes and times. When it is not at hand, the
/// run is most likely cold, and `meanwhile` runs beside the hashing.
pub(super) fn fingerprint(files: &Files, meanwhile: impl FnOnce() + Send) -> Result<String, String> {
    let paths = [&files.weights, &files.tokenizer];
    let stamps = paths.map(|path| {
        (fs::canonicalize(path).ok(), fs::metadata(path).ok().map(|file| (file.len(), file.modified().ok())))
    });
    let stamp = cache::digest(&[format!("{stamps:?}").as_bytes()]);
    let memos = cache::folder(FOLDER).map(|folder| folder.join("models"));
    if let Some(fingerprint) = memos.as_ref().and_then(|memos| cache::get(memos, &stamp)) {
        return Ok(fingerprint);
    }
    let fingerprint = thread::scope(|scope| {
        // Without a thread, the caller does that work when it needs it.
        let _ = thread::Builder::new().spawn_scoped(scope, meanwhile);
        let mut hasher = Sha256::new();
        for path in paths {
            hash_file(path, &mut hasher)
                .map_err(|error| format!("cannot read {}: {error}", file::display(path)))?;
        }
        Ok::<_, String>(hex(&hasher.finalize()[..KEY_BYTES]))
    })?;
    // If it cannot be kept, the next run hashes again.
    memos.inspect(|memos| _ = cache::put(memos, &stamp, &fingerprint));
    Ok(fingerprint)
}

fn hash_file(path: &Path, hasher: &mut Sha256) -> io::Result<()> {
    let mut file = File::open(path)?;
    hasher.update(file.metadata()?.len().to_le_bytes());
    let mut piece = vec![0; 1 << 16];
    while let length @ 1.. = file.read(&mut piece)? {
        hasher.update(&piece[..length]);
    }
    Ok(())
}
