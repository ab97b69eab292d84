//! Keeps the descriptions that were proposed last, so that `--apply` writes those and asks nobody.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Options;
use crate::fixture::Case;
use crate::improve::describe::{Answers, Findings};
use crate::improve::edit::Draft;
use crate::project::Project;
use crate::replay::Trial;
use crate::replay::answers::Stored;
use crate::replay::decisions::{Decision, Decisions};
use crate::service::cache::{self, Slot};
use crate::text::{count, listed};
use crate::{Error, file};

/// Another form of entry takes another name.
const CACHE: &str = "proposals-v1";
const REMEDY: &str = "Run the command without --apply, read the new proposal, and then apply that.";

#[derive(Serialize, Deserialize)]
pub(super) struct Proposal {
    /// A hash of each thing that it was made from, by the words for that thing.
    inputs: BTreeMap<String, String>,
    pub findings: Findings,
    pub paid: Paid,
}

/// The judge's answers that the decisions file lacks.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Paid {
    /// To the library as it was, for the cases that were not asked again.
    before: Vec<Decision>,
    /// To the new descriptions. Their fingerprints can be taken only once those are written.
    after: Vec<Decision>,
}

/// Each command line that would search differently has a proposal of its own.
pub(super) fn slot(project: &Project, options: &Options) -> Slot {
    let (flags, Options { budget, shorten, strict, most_skills, seed, .. }) =
        (&project.settings.flags, options);
    let search =
        (budget, shorten, strict, most_skills, seed, &flags.routers, &flags.runtime, project.selection());
    let path = file::real(&project.library.layout.path);
    let search = serde_json::json!(search).to_string();
    Slot::new(CACHE, cache::digest(&[path.as_os_str().as_encoded_bytes(), search.as_bytes()]))
}

/// The whole file of each edited skill, what the others list, the cases and the settings.
fn inputs(project: &Project, cases: &[Case], findings: &Findings) -> BTreeMap<String, String> {
    let skills = project.catalog().skills.iter().map(|skill| {
        let is_edited = findings.proposals.iter().any(|proposal| proposal.skill == skill.name);
        (format!("the skill {}", skill.name), if is_edited { skill.text.to_string() } else { skill.prose() })
    });
    let others = [
        ("the cases".to_owned(), cases.iter().map(|case| case.id.as_str()).collect()),
        ("the settings".to_owned(), project.settings.written.to_string()),
    ];
    let hashed = |(name, text): (_, String)| (name, cache::hex(&cache::digest(&[text.as_bytes()])[..8]));
    skills.chain(others).map(hashed).collect()
}

impl Proposal {
    pub(super) fn new(project: &Project, cases: &[Case], findings: Findings, paid: Paid) -> Self {
        Self { inputs: inputs(project, cases, &findings), findings, paid }
    }

    /// Whether it could be kept. Like any entry of the cache, it holds no request.
    pub(super) fn keep(&self, slot: &Slot, project: &Project) -> bool {
        let mut findings = self.findings.clone();
        findings.cases_mut().for_each(|case| case.intent.clear());
        findings.remarks_mut().for_each(|text| *text = project.redactor().prompt(text));
        let entry = serde_json::json!({"inputs": self.inputs, "findings": findings, "paid": self.paid});
        slot.put(&entry.to_string())
    }

    /// The one in `slot`, with the edits that it makes. An error if what it was made from has changed.
    pub(super) fn recall(
        slot: &Slot,
        project: &Project,
        cases: &[Case],
    ) -> Result<Option<(Self, Draft)>, Error> {
        let Some(mut kept) = slot.get().and_then(|entry| serde_json::from_str::<Self>(&entry).ok()) else {
            return Ok(None);
        };
        let (then, now) = (&kept.inputs, inputs(project, cases, &kept.findings));
        let gone = then.keys().filter(|name| !now.contains_key(*name));
        let changed = now.keys().filter(|name| then.get(*name) != now.get(*name));
        let mut changed: Vec<_> = changed.chain(gone).cloned().collect();
        let mut draft = Draft::new(project.catalog());
        for proposal in &kept.findings.proposals {
            let id = project.catalog().find(&proposal.skill);
            if changed.is_empty() && !id.is_some_and(|id| draft.describe(id, &proposal.after)) {
                changed.push(format!("the skill {}", proposal.skill));
            }
        }
        if !changed.is_empty() {
            let changed = listed(changed.iter().cloned(), changed.len());
            let problem = format!("{changed} changed since the proposal was made, so nothing was written");
            return Err(Error::usage(problem, REMEDY));
        }
        for cited in kept.findings.cases_mut() {
            cited.intent.extend(cases.iter().find(|case| case.id == cited.id).map(|case| &*case.intent));
        }
        Ok(Some((kept, draft)))
    }
}

impl Paid {
    pub(super) fn of(project: &Project, cases: &[Case], stored: &Stored, answers: &Answers<'_>) -> Self {
        let lines = |trial: &Trial<'_>, is_wanted: &dyn Fn(usize) -> bool| {
            let line = stored.lines(trial.router(), project.catalog());
            let wanted = cases.iter().enumerate().filter(|(place, _)| is_wanted(*place));
            wanted.filter_map(|(place, case)| Some(line(case, &trial.paid(place)?))).collect()
        };
        Self {
            before: lines(&answers.before, &|place| answers.after.paid(place).is_none()),
            after: lines(&answers.after, &|_| true),
        }
    }

    /// Puts them into the decisions file, once the descriptions are written. Returns a note that says so.
    pub(super) fn store(
        self,
        project: &Project,
        cases: &[Case],
        router: &str,
    ) -> Result<Option<String>, Error> {
        let Self { mut before, after } = self;
        if after.is_empty() {
            return Ok(None);
        }
        let edited = Project::load(&project.library.layout.path, &project.settings.flags)?;
        let store = edited.answers();
        let fingerprints = store.of(router, &[])?.fingerprints;
        before.extend(after.into_iter().filter_map(|line| {
            let case = cases.iter().find(|case| case.id == line.id)?;
            Some(Decision { fingerprint: fingerprints.of(case, &line.votes), ..line })
        }));
        let answers = count(before.len(), "answer");
        Decisions::update(&store.path, router, before, |_| true)?;
        Ok(Some(format!(
            "{answers} of {router} went into {}, so no run pays for them again.",
            file::display(&store.path)
        )))
    }
}
