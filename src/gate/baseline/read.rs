//! Reads a baseline of any version, and the two sides of one that a merge left in conflict.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;

use super::{Baseline, Entry, FirstLine, VERSION};
use crate::catalog::Catalog;
use crate::fixture::Case;
use crate::gate::snapshot::{SkillState, Snapshot, bare_name};
use crate::record::NO_SKILL;
use crate::text::{self, Line};
use crate::{Error, file};

const CONFLICT: &str = "<<<<<<<";

impl Baseline {
    /// Each of `cases` that it holds is under that case's present id.
    pub(crate) fn read(path: &Path, cases: &[Case], catalog: &Catalog) -> Result<Self, Error> {
        let text = file::read_text(path, file::DATA_LIMIT)?;
        if let Some(marker) = text::lines(&text).find(|line| line.text.starts_with(CONFLICT)) {
            let remedy = "`routeval accept` compares with both sides, and says what it takes in. Read that before you commit.";
            return Err(Error::invalid(
                path,
                marker.number,
                "the baseline is corrupt: it has an unresolved merge conflict",
                remedy,
            ));
        }
        let mut baseline = Self::parse(path, text::lines(&text))?;
        baseline.migrate_ids(cases, catalog);
        Ok(baseline)
    }

    /// A case's id holds its skill's id, which a release, a plugin's prefix or a link may have changed.
    pub(crate) fn migrate_ids(&mut self, cases: &[Case], catalog: &Catalog) {
        let present: foldhash::HashSet<_> = cases.iter().map(|case| &case.id).collect();
        if self.entries.keys().all(|id| present.contains(id)) {
            return;
        }
        for case in cases {
            if self.entries.contains_key(&case.id) {
                continue;
            }
            let mut former = case.former_ids(catalog).into_iter().filter(|id| !present.contains(id));
            if let Some(entry) = former.find_map(|id| self.entries.remove(&id)) {
                self.entries.insert(case.id.clone(), Entry { id: case.id.clone(), ..entry });
            }
        }
        self.follow_labels(cases, &present, catalog);
    }

    /// Finds the cases that are still there under another label. One whose skill was renamed keeps its outcomes.
    fn follow_labels(&mut self, cases: &[Case], present: &foldhash::HashSet<&String>, catalog: &Catalog) {
        /// Each new case is tried under each label that lost one.
        const MOST_TRIES: usize = 1_000_000;
        let gone = self.entries.values().filter(|entry| !present.contains(&entry.id));
        let labels: BTreeSet<_> = gone.map(|entry| entry.expected.clone()).collect();
        let new: Vec<_> = cases.iter().filter(|case| !self.entries.contains_key(&case.id)).collect();
        for case in new.into_iter().take(MOST_TRIES / labels.len().max(1)) {
            for label in &labels {
                let skill = Some(label.as_str()).filter(|label| *label != NO_SKILL);
                // While a plugin's skill was there, its cases' ids held its name without the plugin's.
                let ids = [skill, skill.map(bare_name)].map(|name| case.id_if_expecting(name, catalog));
                let is_lost = |id: &String| self.entries.contains_key(id) && !present.contains(id);
                let Some(id) = ids.into_iter().find(is_lost) else { continue };
                self.entries.entry(id.clone()).and_modify(|entry| entry.is_relabelled = true);
                if skill.is_some_and(|skill| catalog.find(skill).is_none()) {
                    let entry = self.entries.remove(&id).map(|entry| Entry { id: case.id.clone(), ..entry });
                    self.entries.extend(entry.map(|entry| (case.id.clone(), entry)));
                }
                break;
            }
        }
    }

    /// The sides that can be read, each with git's word for it. None when there is no conflict.
    pub(crate) fn sides(path: &Path) -> Vec<(&'static str, Self)> {
        let text = file::read_text(path, file::DATA_LIMIT).unwrap_or_default();
        let side = |name: &'static str| {
            let mut section = None;
            let lines = text::lines(&text).filter(|line| {
                section = match line.text.get(..CONFLICT.len()) {
                    Some(CONFLICT) => Some("ours"),
                    Some("|||||||") => Some("base"),
                    Some("=======") => Some("theirs"),
                    Some(">>>>>>>") => None,
                    _ => return section.is_none_or(|section| section == name),
                };
                false
            });
            Some((name, Self::parse(path, lines).ok()?))
        };
        let is_conflicted = text::lines(&text).any(|line| line.text.starts_with(CONFLICT));
        ["ours", "theirs"].into_iter().filter(|_| is_conflicted).filter_map(side).collect()
    }

    fn parse<'a>(path: &Path, lines: impl Iterator<Item = Line<'a>>) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let corrupt = |line: u32, reason: &str| {
            let remedy = "Restore it from version control, or write it anew with `routeval accept`.";
            Error::invalid(path, line, format!("the baseline is corrupt: {reason}"), remedy)
        };
        let mut lines = lines.filter(|line| !line.text.trim().is_empty());
        let first = lines.next().ok_or_else(|| corrupt(1, "it is empty"))?;
        if let Ok(Versioned { version }) = serde_json::from_str(first.text)
            && version > VERSION
        {
            let problem =
                format!("the baseline has version {version}, and this routeval reads up to {VERSION}");
            return Err(Error::invalid(
                path,
                first.number,
                problem,
                "Upgrade routeval, or write the baseline anew with `routeval accept`.",
            ));
        }
        let FirstLine { header, mut facts } = serde_json::from_str(first.text)
            .map_err(|_| corrupt(first.number, "its first line is not its header"))?;
        facts.drop_privacy_errors();
        let mut entries = BTreeMap::new();
        let mut skills = BTreeMap::new();
        for line in lines {
            if let Ok(skill) = serde_json::from_str::<SkillState>(line.text) {
                if skills.insert(skill.skill.clone(), skill).is_some() {
                    return Err(corrupt(line.number, "this skill has two lines"));
                }
                continue;
            }
            let entry = serde_json::from_str::<Entry>(line.text)
                .ok()
                .filter(|entry| header.routers.iter().all(|router| entry.outcomes.contains_key(router)))
                .ok_or_else(|| {
                    corrupt(line.number, "this line is not a case with an outcome for each router")
                })?;
            if entries.insert(entry.id.clone(), entry).is_some() {
                return Err(corrupt(line.number, "this case has two lines"));
            }
        }
        let snapshot = (header.version > 1).then_some(Snapshot { facts, skills });
        Ok(Self { path: path.to_owned(), header, entries, snapshot })
    }
}
