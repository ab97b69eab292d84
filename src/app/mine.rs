//! Proposes cases from the agents' transcripts, and keeps those that the user confirms.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::keep;
use crate::diagnostic::Source;
use crate::fixture::{Draft, Expected, Origin, Suite};
use crate::improve::mine::{self, Candidate, Wordings};
use crate::privacy::rewrite::Placeholders;
use crate::privacy::store::Placed;
use crate::privacy::{Known, Masked};
use crate::progress::Progress;
use crate::project::Project;
use crate::{Error, file};

#[derive(Serialize)]
pub(crate) struct Report {
    pub candidates: Vec<Candidate>,
    pub usage: Vec<Loads>,
    #[serde(skip)]
    pub summary: Summary,
}

#[derive(Serialize)]
pub(crate) struct Loads {
    pub skill: Arc<str>,
    pub loads: usize,
}

pub(crate) struct Summary {
    /// How many transcripts each agent wrote.
    pub agents: BTreeMap<&'static str, usize>,
    pub requests: usize,
    pub skills: usize,
    /// The candidates that the library has as cases.
    pub known: usize,
    pub notes: Vec<String>,
    /// Which agents' sessions were not read.
    pub gap: Option<String>,
}

/// How many cases went into each file.
pub(crate) struct Kept(pub BTreeMap<String, usize>);

/// A candidate to keep, and the skill that its case expects.
pub(crate) type Choice<'a> = (&'a Candidate, Option<Arc<str>>);

pub(crate) struct Mine {
    project: Project,
    suite: Suite,
    pub report: Masked<Report>,
}

impl Mine {
    /// Reads the transcripts under `from`, or else those in the agents' usual folders.
    pub(crate) fn run(
        project: Project,
        from: &[PathBuf],
        with_history: bool,
        progress: &dyn Progress,
    ) -> Result<Self, Error> {
        let suite = project.suite_if_any()?;
        let mined = mine::mine(project.catalog(), from, with_history, progress)?;
        let skills = mined.uses.skills().into_iter();
        let mut usage: Vec<_> = skills.map(|(skill, used)| Loads { skill, loads: used.loads }).collect();
        usage.sort_by_key(|used| std::cmp::Reverse(used.loads));
        let mut cases = Wordings::default();
        suite.cases.iter().for_each(|case| cases.insert(&case.conversation(), 0));
        let is_new = |candidate: &Candidate| cases.find(&candidate.conversation(), |_| true).is_none();
        // A case may hold a name that it allows, or the placeholder for one.
        let (new, known): (Vec<_>, Vec<_>) = mined.candidates.into_iter().partition(is_new);
        let (candidates, known_scrubbed): (Vec<_>, Vec<_>) =
            scrub(&project, new)?.into_iter().partition(is_new);
        let summary = Summary {
            gap: mined.reading.gap(),
            agents: mined.reading.agents,
            requests: mined.uses.requests(),
            skills: project.catalog().skills.len(),
            known: mine::fold([known, known_scrubbed].concat()).len(),
            notes: [mined.notes, mined.passed_over].concat(),
        };
        let report = project.masked(Report { candidates: mine::fold(candidates), usage, summary });
        Ok(Self { project, suite, report })
    }

    /// The candidates whose label the user gave by invoking a skill, and that are safe to write unread.
    pub(crate) fn misroutes(&self) -> Vec<Choice<'_>> {
        let misroutes = self.report.candidates.iter().filter(|candidate| candidate.reason.is_misroute());
        misroutes
            .filter(|candidate| !candidate.doubtful)
            .map(|candidate| (candidate, candidate.proposed.clone()))
            .collect()
    }

    /// Fails if cases cannot be added to this library, before anyone spends time on a review.
    pub(crate) fn require_a_place(&self) -> Result<(), Error> {
        keep::destination(&self.project, &self.suite, &Expected::Nothing).map(drop)
    }

    /// The skill that a user means by `label`, which may be `none` or the start of one name. Otherwise, what to tell them.
    pub(crate) fn label(&self, label: &str) -> Result<Option<Arc<str>>, String> {
        let (catalog, start) = (self.project.catalog(), label.to_lowercase());
        let started = catalog.skills().filter(|(_, skill)| skill.bare_name().starts_with(&start));
        let started: Vec<_> = started.map(|(id, _)| id).take(5).collect();
        match (catalog.find(label), &started[..]) {
            _ if start == "none" => Ok(None),
            (Some(id), _) | (None, &[id]) => Ok(Some(Arc::clone(&catalog.skill(id).name))),
            (None, []) => Err(format!("There is no such skill. {}", catalog.did_you_mean(label))),
            (None, several) => Err(format!("Did you mean {}?", catalog.either_of(several))),
        }
    }

    pub(crate) fn keep(&self, choices: &[Choice<'_>]) -> Result<Masked<Kept>, Error> {
        let (catalog, source) = (self.project.catalog(), Source::new("a transcript"));
        let case = |(candidate, skill): &Choice<'_>| {
            let expected = skill.clone().map_or(Expected::Nothing, Expected::Skill);
            let mut draft = Draft { origin: Origin::Mined, ..Draft::new(1, &candidate.intent, expected) };
            draft.before.clone_from(&candidate.before);
            // To confirm one of several loads is not to reject the others.
            if *skill == candidate.proposed && !candidate.reason.is_misroute() {
                let is_other =
                    |name: &&Arc<str>| Some(*name) != skill.as_ref() && catalog.find(name).is_some();
                draft.ambiguous_with = candidate.fired.iter().filter(is_other).cloned().collect();
            }
            draft.resolve(&source, catalog).map_err(|fault| Error::usage(fault.problem, fault.remedy))
        };
        let cases = choices.iter().map(case).collect::<Result<Vec<_>, _>>()?;
        let new: Vec<_> = cases.iter().map(|case| (case, case.intent.as_str())).collect();
        let mut files = BTreeMap::new();
        for (path, place) in keep::cases(&self.project, &self.suite, &new, false)? {
            if matches!(place, Placed::At(_)) {
                *files.entry(file::display(&path)).or_default() += 1;
            }
        }
        Ok(self.project.masked(Kept(files)))
    }
}

/// Whatever the privacy mode: it governs what a library may hold, and nobody chose to put this text there.
fn scrub(project: &Project, candidates: Vec<Candidate>) -> Result<Vec<Candidate>, Error> {
    let (detector, mut known) = (project.detector()?, Known::default());
    let turns = candidates.iter().flat_map(|candidate| &candidate.before).map(|turn| &turn.text);
    let texts: Vec<_> = candidates.iter().map(|candidate| &candidate.intent).chain(turns).collect();
    let found: Vec<_> = texts.par_iter().map(|text| detector.find(text, &[])).collect();
    for (text, entities) in texts.into_iter().zip(found) {
        entities.into_iter().for_each(|entity| known.learn(&text[entity.range], entity.kind));
    }
    // Each candidate has placeholders of its own, so that it reads the same whatever else is mined with it.
    let scrubbed = candidates.into_par_iter().map(|mut candidate| {
        let mut placeholders = Placeholders::new(&detector, [candidate.conversation().as_str()].into_iter());
        let mut clean = |text: &str| placeholders.scrub(text, &[], &known).map(|(text, _)| text);
        for text in candidate.before.iter_mut().map(|turn| &mut turn.text).chain([&mut candidate.intent]) {
            *text = clean(text)?;
            candidate.doubtful |= detector.has_doubtful_value(text);
        }
        for name in candidate.fired.iter_mut().filter(|name| project.catalog().find(name).is_none()) {
            *name = clean(name)?.into();
        }
        Ok(candidate)
    });
    scrubbed.collect()
}
