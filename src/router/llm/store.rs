//! The model's answers on disk, one file each, so that an interrupted run resumes.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::endpoint::Usage;
use super::prompt::Verdict;
use crate::file;
use crate::router::outside::{self, hex};

/// The hash of the address, the whole request body and the repeat's number.
pub(super) type Key = [u8; 32];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Answer {
    pub verdict: Verdict,
    /// `None` when the server reported none.
    pub usage: Option<Usage>,
    pub microseconds: u64,
}

/// A file is a line of JSON, then a line that checks it. One that fails the check is asked again.
pub(super) struct Store(Option<PathBuf>);

impl Store {
    pub(super) fn new(enabled: bool) -> Self {
        Self(outside::cache_folder("llm-v1").filter(|_| enabled))
    }

    pub(super) fn get(&self, key: &Key) -> Option<Answer> {
        let stored = file::read(&self.0.as_ref()?.join(hex(key)), file::MIB).ok()?.text;
        let json = stored.lines().next()?;
        serde_json::from_str(json).ok().filter(|_| stored == checked(key, json))
    }

    pub(super) fn put(&self, key: &Key, answer: &Answer) -> Result<(), String> {
        let (Some(folder), Ok(json)) = (&self.0, serde_json::to_string(answer)) else { return Ok(()) };
        let written = fs::create_dir_all(folder).is_ok()
            && file::write_atomic(&folder.join(hex(key)), checked(key, &json).as_bytes()).is_ok();
        if written { Ok(()) } else { Err(file::display(folder)) }
    }
}

fn checked(key: &Key, json: &str) -> String {
    format!("{json}\n{}\n", hex(&outside::digest(&[key, json.as_bytes()])[..8]))
}
