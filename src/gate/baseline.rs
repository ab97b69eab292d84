//! The accepted outcomes: `routing-baseline.jsonl`, and how a run differs from it.

mod read;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_jsonlines::WriteExt;

use super::snapshot::{Facts, Snapshot};
use crate::record::{BaselineChanges, ChangedCase, Outcome, Record, RemovedCase};
use crate::{Error, file, text};

pub(crate) const FILE_NAME: &str = "routing-baseline.jsonl";

const VERSION: u32 = 2;

/// The first line.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Header {
    version: u32,
    routers: Vec<String>,
    /// The router that a run gates on when nothing else names one.
    gated: String,
    runtime: String,
    tokenizer: String,
    tokens_per_turn: usize,
}

/// The first line as it is written.
#[derive(Serialize, Deserialize)]
struct FirstLine {
    #[serde(flatten)]
    header: Header,
    #[serde(flatten)]
    facts: Facts,
}

/// A case's line. The skills' lines follow these. It holds no intent, and no position that an edit elsewhere would shift.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Entry {
    id: String,
    expected: String,
    outcomes: BTreeMap<String, Outcome>,
    /// The skill whose folder holds it, if it expects another or none. It goes with that skill.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    beside: Option<String>,
    /// Its request is still there, under another label.
    #[serde(skip)]
    is_relabelled: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Baseline {
    path: PathBuf,
    header: Header,
    entries: BTreeMap<String, Entry>,
    /// Version 1 has none.
    snapshot: Option<Snapshot>,
}

impl Baseline {
    /// The outcomes in `record`, to be kept at `path`.
    pub(crate) fn of(record: &Record, gated: &str, snapshot: Snapshot, path: PathBuf) -> Self {
        let mut entries = BTreeMap::new();
        for (place, case) in record.cases.iter().enumerate() {
            let blank = || Entry {
                id: case.id.clone(),
                expected: case.expectation(),
                outcomes: BTreeMap::new(),
                beside: case.beside.as_deref().map(str::to_owned),
                is_relabelled: false,
            };
            let entry = entries.entry(case.id.clone()).or_insert_with(blank);
            // A stale outcome would be held against whoever refreshes it.
            let stored = record.answers.iter().filter_map(|answers| {
                let answer = answers.outcomes[place].as_ref().filter(|answer| answer.is_fresh)?;
                Some((answers.router.clone(), answer.outcome))
            });
            entry.outcomes.extend(stored.filter(|(router, _)| record.router(router).is_none()));
            for (router, result) in &case.results.0 {
                // Twins that differ in `ambiguous_with` share an id. Keeping the failure lets both through.
                let outcome = entry.outcomes.entry(router.to_string()).or_insert(result.outcome);
                if outcome.passed() {
                    *outcome = result.outcome;
                }
            }
        }
        let mut routers: Vec<_> = record.routers.iter().map(|router| router.name.to_string()).collect();
        routers.sort();
        let cost = record.cost.clone();
        let header = Header {
            version: VERSION,
            routers,
            gated: gated.to_owned(),
            runtime: cost.runtime,
            tokenizer: cost.tokenizer,
            tokens_per_turn: cost.tokens_per_turn,
        };
        Self { path, header, entries, snapshot: Some(snapshot) }
    }

    /// This baseline, with the outcomes of `part`, a run of only some of the cases, and with the skills that it `covers`.
    pub(crate) fn updated_by(mut self, part: Self, covers: impl Fn(&str) -> bool) -> Result<Self, Error> {
        if part.header.routers != self.header.routers {
            let known = self.header.routers.join(",");
            return Err(Error::invalid(
                &self.path,
                1,
                "this run covers only some of the baseline's cases, and has other routers",
                format!("Pass --router {known}, or accept the whole library."),
            ));
        }
        self.entries.extend(part.entries);
        self.header.version = VERSION;
        match (&mut self.snapshot, part.snapshot) {
            (Some(old), Some(new)) => {
                for (id, state) in new.skills.into_iter().filter(|(id, _)| covers(id)) {
                    old.update(id, state, &new.facts);
                }
                old.facts.stale_answers.extend(new.facts.stale_answers);
                let errors = new.facts.errors.into_iter().filter(|key| !old.facts.errors.contains(key));
                old.facts.errors.extend(errors.collect::<Vec<_>>());
                old.facts.errors.sort();
            }
            (old, new) => *old = new,
        }
        Ok(self)
    }

    /// Removes these skills, with the cases that go with them and the errors that name them.
    pub(crate) fn leave_out(&mut self, skills: &[String]) {
        let is_kept = |entry: &Entry| {
            !skills.iter().any(|skill| entry.expected == *skill || entry.beside.as_ref() == Some(skill))
        };
        self.entries.retain(|_, entry| is_kept(entry));
        let Some(snapshot) = &mut self.snapshot else { return };
        let is_named = |subject: &str| skills.iter().any(|skill| skill == subject);
        snapshot.skills.retain(|skill, _| !is_named(skill));
        snapshot
            .facts
            .errors
            .retain(|key| !key.split_once(' ').is_some_and(|(_, subject)| is_named(subject)));
    }

    /// The gated router of the baseline at `path`. Whoever needs more of the file reports its faults.
    pub(crate) fn gated_in(path: &Path) -> Option<String> {
        let text = file::read_text(path, file::DATA_LIMIT).ok()?;
        let first = text::lines(&text).find(|line| !line.text.trim().is_empty())?;
        Some(serde_json::from_str::<Header>(first.text).ok()?.gated)
    }

    pub(crate) fn routers_not_in(&self, record: &Record) -> Vec<String> {
        self.header.routers.iter().filter(|name| record.router(name).is_none()).cloned().collect()
    }

    /// The routers whose outcomes it took from stored answers.
    pub(crate) fn answering_routers(&self) -> BTreeSet<&str> {
        let all = self.entries.values().flat_map(|entry| entry.outcomes.keys());
        all.filter(|router| !self.header.routers.contains(router)).map(String::as_str).collect()
    }

    /// Uses the cases of `other`, for a router that was not run for this one.
    pub(crate) fn take_outcomes(&mut self, other: Option<Self>) {
        if let Some(other) = other {
            (self.header.routers, self.entries) = (other.header.routers, other.entries);
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The agent that it was priced and routed for.
    pub(crate) fn agent(&self) -> &str {
        &self.header.runtime
    }

    pub(crate) fn gated(&self) -> &str {
        &self.header.gated
    }

    pub(crate) fn snapshot(&self) -> Option<&Snapshot> {
        self.snapshot.as_ref()
    }

    /// Whether another release wrote it, whose routers may have decided otherwise.
    pub(crate) fn is_of_another_release(&self) -> bool {
        self.snapshot.as_ref().is_none_or(|snapshot| snapshot.facts.release != env!("CARGO_PKG_VERSION"))
    }

    pub(crate) fn outcome(&self, id: &str, router: &str) -> Option<Outcome> {
        self.entries.get(id)?.outcomes.get(router).copied()
    }

    /// What each case that was not relabelled since expects, in words, and the other skill that it goes with.
    pub(crate) fn expectations(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let kept = self.entries.values().filter(|entry| !entry.is_relabelled);
        kept.map(|entry| (entry.expected.as_str(), entry.beside.as_deref()))
    }

    /// Whether flags chose its cases, and the same ones as those of `snapshot`.
    pub(crate) fn has_selection_of(&self, snapshot: &Snapshot) -> bool {
        let selection = &snapshot.facts.selection;
        !selection.is_empty() && self.snapshot.as_ref().is_some_and(|own| own.facts.selection == *selection)
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn write(&self, mut changes: file::Changes, redactor: &text::Redactor) -> Result<(), Error> {
        let mut bytes = Vec::new();
        let mut snapshot = self.snapshot.clone().unwrap_or_default();
        snapshot.redact(redactor);
        let Snapshot { mut facts, skills } = snapshot;
        facts.drop_privacy_errors();
        let written = bytes
            .write_json_lines([FirstLine { header: self.header.clone(), facts }])
            .and_then(|()| bytes.write_json_lines(self.entries.values()))
            .and_then(|()| bytes.write_json_lines(skills.values()));
        written.map_err(|source| Error::Write { path: self.path.clone(), source })?;
        changes.put(&self.path, bytes);
        changes.commit()
    }

    /// Fails unless the baseline has outcomes for `router`.
    pub(crate) fn require(&self, router: &str) -> Result<(), Error> {
        let has_answers = || self.entries.values().any(|entry| entry.outcomes.contains_key(router));
        if self.header.routers.iter().any(|known| known == router) || has_answers() {
            return Ok(());
        }
        let known = self.header.routers.join(",");
        Err(Error::invalid(
            &self.path,
            1,
            format!("the baseline has no outcomes for `{router}`, the gated router"),
            format!(
                "Pass --no-baseline, or add the router with `routeval accept --router {known},{router}`."
            ),
        ))
    }

    /// How the outcomes of `router` differ. In a `partial` run an absent case is not a removed one.
    pub(crate) fn changes(&self, record: &Record, router: &str, partial: bool) -> BaselineChanges {
        let counted_alike =
            (&self.header.runtime, &self.header.tokenizer) == (&record.cost.runtime, &record.cost.tokenizer);
        let mut changes = BaselineChanges {
            file: file::display(&self.path),
            tokens_per_turn_before: counted_alike.then_some(self.header.tokens_per_turn),
            ..BaselineChanges::default()
        };
        let mut all_twins_pass = foldhash::HashMap::default();
        for (case, result) in record.results(router) {
            *all_twins_pass.entry(&case.id).or_insert(true) &= result.outcome.passed();
        }
        for (index, (case, result)) in record.results(router).enumerate() {
            let change = || ChangedCase::new(index, case, result);
            let before = self.entries.get(&case.id).and_then(|entry| entry.outcomes.get(router));
            match (before.map(|outcome| outcome.passed()), result.outcome.passed()) {
                (None, _) => changes.new.push(change()),
                (Some(true), false) => changes.broken.push(change()),
                (Some(false), false) => changes.known_failures += 1,
                (Some(false), true) if all_twins_pass[&case.id] => changes.fixed.push(change()),
                (Some(_), true) => {}
            }
        }
        let absent =
            self.entries.values().filter(|entry| !partial && !all_twins_pass.contains_key(&entry.id));
        let removed = absent.filter_map(|entry| {
            Some(RemovedCase {
                id: entry.id.clone(),
                expected: entry.expected.clone(),
                outcome: *entry.outcomes.get(router)?,
            })
        });
        changes.removed = removed.collect();
        changes
    }
}
