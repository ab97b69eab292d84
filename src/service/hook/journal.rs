//! How the hook's latest calls ended, since an agent shows nothing of a hook that exits 0.

use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::file;

const CURRENT: &str = "calls.jsonl";
const PREVIOUS: &str = "calls.old.jsonl";

/// In bytes. A longer journal replaces the previous one.
const LONGEST: u64 = 64 * 1024;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// In seconds since 1970.
    pub time: u64,
    pub milliseconds: u64,
    /// `None` when the command line could not be read.
    pub agent: Option<String>,
    pub folder: String,
    pub is_fault: bool,
    pub outcome: String,
}

pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// A journal that cannot be written is not worth a shortlist.
pub(crate) fn add(agent: Option<&str>, took: Duration, is_fault: bool, outcome: String) {
    let Ok(journal) = super::folder("journal") else { return };
    let path = journal.join(CURRENT);
    if fs::metadata(&path).is_ok_and(|metadata| metadata.len() > LONGEST) {
        _ = fs::rename(&path, journal.join(PREVIOUS));
    }
    let folder = std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned();
    let (agent, milliseconds) = (agent.map(str::to_owned), took.as_millis() as u64);
    let line = serde_json::json!(Entry { time: now(), milliseconds, agent, folder, is_fault, outcome });
    // In one write, so that two conversations cannot mix their lines.
    let opened = File::options().create(true).append(true).open(path);
    _ = opened.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes()));
}

/// The oldest first.
pub(crate) fn read() -> Vec<Entry> {
    let Ok(journal) = super::folder("journal") else { return Vec::new() };
    let read = |name| file::read_bytes(&journal.join(name), file::MIB).ok();
    let bytes: Vec<u8> = [PREVIOUS, CURRENT].into_iter().filter_map(read).flatten().collect();
    bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}
