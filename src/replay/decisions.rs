//! `routing-decisions.jsonl`: what agents and models answered, kept in the repository like a lock file.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_jsonlines::WriteExt;

use crate::router::Ending;
use crate::{Error, file, text};

pub(crate) const FILE_NAME: &str = "routing-decisions.jsonl";

const VERSION: u32 = 2;

const CONFLICT_MARKS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
}

/// One router's answer to one case. It holds no intent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Decision {
    pub id: String,
    pub router: String,
    /// The skills that each attempt loaded.
    pub votes: Vec<Vec<String>>,
    /// One for each vote of an agent. A line with none is from when the turn ended at the first reply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub endings: Vec<Ending>,
    /// For an agent with the prompt hook: a short hash of what the hook offered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offer: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_version: Option<String>,
    pub model: Option<String>,
    /// The mean size of a prompt in the run that asked it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    #[serde(flatten)]
    pub fingerprint: Fingerprint,
}

/// Short hashes of what an answer rested on. Those of entries are separated by spaces.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    #[serde(flatten)]
    pub setup: Setup,
    /// The listing entries of the expected skills, those that fired, and the nearest rivals.
    pub entries: String,
    /// The next nearest. They may move up unchanged, as the weights of words shift, and stale nothing.
    pub beyond: String,
    /// Which entries hold each of the request's rarer words. One that gains or loses such a word is near it.
    pub words: String,
}

/// What bears on every answer. A line keeps the form of version 1 until its own router runs and finds it fresh.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Setup {
    Current(SetupHashes),
    V1 { setup: String },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SetupHashes {
    /// The router's settings that can change an answer.
    pub settings: String,
    /// Every entry of the listing.
    pub listing: String,
    /// The blanket instructions in the listing.
    pub blanket: String,
}

impl Decision {
    pub(super) fn is_of_version_1(&self) -> bool {
        matches!(self.fingerprint.setup, Setup::V1 { .. })
    }
}

/// By router and case id. A merge may leave several answers to one case.
#[derive(Debug, Clone, Default)]
pub(crate) struct Decisions(BTreeMap<String, BTreeMap<String, Vec<Decision>>>);

impl Decisions {
    /// Empty when there is no file. A merge conflict needs no mending: both sides are read, and the fresh answer counts.
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let mut decisions = Self::default();
        if path.symlink_metadata().is_err() {
            return Ok(decisions);
        }
        let text = file::read_text(path, file::DATA_LIMIT)?;
        let is_content = |line: &text::Line<'_>| {
            !line.text.trim().is_empty() && !CONFLICT_MARKS.iter().any(|mark| line.text.starts_with(mark))
        };
        let mut has_header = false;
        for line in text::lines(&text).filter(is_content) {
            let decision = serde_json::from_str::<Decision>(line.text).ok();
            if let Some(decision) = decision.filter(|decision| has_header && !decision.votes.is_empty()) {
                let cases = decisions.0.entry(decision.router.clone()).or_default();
                cases.entry(decision.id.clone()).or_default().push(decision);
                continue;
            }
            let invalid =
                |problem: &str, remedy: &str| Err(Error::invalid(path, line.number, problem, remedy));
            match serde_json::from_str(line.text) {
                Ok(Header { version: ..=VERSION }) => has_header = true,
                Ok(Header { version }) => {
                    let problem = format!(
                        "the decisions have version {version}, and this routeval reads up to {VERSION}"
                    );
                    return invalid(&problem, "Upgrade routeval.");
                }
                Err(_) if has_header => {
                    let remedy =
                        "Restore it from version control, or delete the line: its case is then asked again.";
                    return invalid("this line is not a decision", remedy);
                }
                Err(_) => {
                    let remedy =
                        "Restore it from version control. A log for the `replay` router needs another name.";
                    return invalid("the decisions do not start with their version", remedy);
                }
            }
        }
        Ok(decisions)
    }

    pub(crate) fn routers(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(crate) fn of(&self, router: &str, id: &str) -> &[Decision] {
        self.0.get(router).and_then(|cases| cases.get(id)).map_or(&[], Vec::as_slice)
    }

    /// Puts `new` into the file as it is now, since another router may have written meanwhile.
    /// Of this router's other lines, those stay that `keeps`.
    pub(crate) fn update(
        path: &Path,
        router: &str,
        new: Vec<Decision>,
        keeps: impl Fn(&str) -> bool,
    ) -> Result<(), Error> {
        let mut changes = file::Changes::begin([path])?;
        let mut decisions = Self::read(path)?;
        let own = decisions.0.entry(router.to_owned()).or_default();
        own.retain(|id, _| keeps(id));
        own.extend(new.into_iter().map(|decision| (decision.id.clone(), vec![decision])));
        let mut lines: Vec<_> = decisions.0.values().flat_map(BTreeMap::values).flatten().collect();
        lines.sort_by_key(|decision| (&decision.id, &decision.router));
        lines.dedup();
        let mut bytes = Vec::new();
        let written = bytes
            .write_json_lines([Header { version: VERSION }])
            .and_then(|()| bytes.write_json_lines(&lines));
        written.map_err(|source| Error::Write { path: path.to_owned(), source })?;
        if std::fs::read(path).map_or(!lines.is_empty(), |old| old != bytes) {
            changes.put(path, bytes);
            changes.commit()?;
        }
        Ok(())
    }
}
