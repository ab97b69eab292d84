//! Has a model redraft descriptions, and keeps the drafts that hold on cases which it was never shown.
//!
//! `subject` picks the skills and splits their cases, `leaks` tells which of those the model has as good as
//! seen, `listings` has the agents' limits, `prompt` and `reply` talk to the model,
//! `redirects` keeps what a description sends elsewhere, `screen` discards drafts for nothing, and `search` has
//! the rest verified on the cases that `reach` picks.
//!
//! A skill gets three drafts. A gain is weak when a sign test gives p over 0.05.

mod leaks;
mod listings;
mod prompt;
mod reach;
mod redirects;
mod reply;
mod screen;
mod search;
mod subject;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use listings::{Listings, Measure};

use super::edit::Draft;
use super::verifier::{Build, CaseRef, Tally};
use crate::Error;
use crate::catalog::{Catalog, SkillId};
use crate::diagnostic::Source;
use crate::fixture::Case;
use crate::privacy::audit::Audit;
use crate::progress::Progress;
use crate::replay::{PreparedCases, Trial};
use crate::router::Routing;
use crate::router::writer::Writer;
use crate::score::statistics::ALPHA;
use crate::text::count;

/// How many failing skills one run redrafts, unless told otherwise.
const USUAL_SKILLS: usize = 5;

/// How many held-out cases the best of a skill's drafts must fix, breaking none, for its gain not to be weak.
pub(crate) fn fixes_needed() -> usize {
    (prompt::TO_REPAIR.len() as f64 / ALPHA).log2().ceil() as usize
}

pub(crate) struct Input<'a> {
    pub catalog: &'a Catalog,
    /// The [`usable`] ones.
    pub cases: &'a PreparedCases<'a>,
    pub judge: Router<'a>,
    pub writer: &'a Writer,
    /// The offline routers.
    pub proxies: &'a [Build<'a>],
    pub listings: &'a Listings<'a>,
    /// A skill's description before its last edit.
    pub earlier: &'a dyn Fn(SkillId) -> Option<String>,
    /// Whether a text holds what the cases have flagged.
    pub is_flagged: &'a dyn Fn(&str) -> bool,
    pub progress: &'a dyn Progress,
}

/// The router that judges.
pub(crate) struct Router<'a> {
    pub name: &'a str,
    pub build: Build<'a>,
    /// An answer that changes is asked for again.
    pub is_noisy: bool,
    /// What one answer can take; 0 for a router that calls nothing.
    pub calls_per_answer: usize,
    /// Its fresh answers in the decisions file, each after the place of its case.
    pub stored: &'a [(usize, Routing)],
}

/// What the judge answered, on the library as it is and with all proposals in place.
pub(crate) struct Answers<'a> {
    pub before: Trial<'a>,
    pub after: Trial<'a>,
}

pub(crate) struct Options {
    pub apply: bool,
    /// In tokens a turn, in place of the agent's own.
    pub budget: Option<usize>,
    /// Bring the listing under its budget, rather than fix cases.
    pub shorten: bool,
    /// Leave out the weak proposals.
    pub strict: bool,
    pub most_skills: Option<usize>,
    pub seed: u64,
}

impl Options {
    fn skill_limit(&self) -> usize {
        self.most_skills.unwrap_or(if self.shorten { usize::MAX } else { USUAL_SKILLS })
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Findings {
    pub proposals: Vec<Proposal>,
    /// The skills that were to be redrafted, and keep their descriptions.
    pub unchanged: Vec<Unchanged>,
    /// Skills beyond the limit of one run.
    pub not_tried: usize,
    /// Under the judge, before any edit.
    pub failing: usize,
    /// The cases that are too far from every edit to be asked again.
    pub not_asked: usize,
    /// The others, with all proposals in place.
    pub held_out: Tally,
    /// The cases that a draft was made from, and their near-duplicates.
    pub shown: Tally,
    pub broken: Vec<CaseRef>,
    /// How many answers the judge did not give, and its first reason.
    pub judge_errors: usize,
    pub first_error: Option<String>,
}

impl Findings {
    pub(crate) fn cases_mut(&mut self) -> impl Iterator<Item = &mut CaseRef> {
        self.proposals.iter_mut().flat_map(|proposal| &mut proposal.fixes).chain(&mut self.broken)
    }

    /// The other texts that may repeat a request.
    pub(crate) fn remarks_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let drafts = self.unchanged.iter_mut().flat_map(|one| &mut one.drafts);
        let drafts = drafts.flat_map(|draft| draft.description.iter_mut().chain([&mut draft.reason]));
        drafts.chain(&mut self.first_error)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Proposal {
    pub skill: Arc<str>,
    #[serde(flatten)]
    pub source: Source,
    pub before: String,
    pub after: String,
    pub tokens_before: usize,
    pub tokens_after: usize,
    /// The skills that the old description sent requests to, and the new one does not.
    pub dropped_redirects: Vec<Arc<str>>,
    /// The other half of a confused pair, when only both edits together help.
    pub with: Option<Arc<str>>,
    /// Its own cases, and those that it took from others.
    pub held_out: Tally,
    pub fixes: Vec<CaseRef>,
    /// The chance of such a gain from drafts that are no better: a sign test, times the drafts judged.
    pub p_value: Option<f64>,
    /// The gain could be chance; or, when shortening, few cases would have shown a loss.
    pub weak: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Unchanged {
    pub skill: Arc<str>,
    pub cause: Cause,
    pub reason: String,
    pub drafts: Vec<Discarded>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cause {
    TooFewCases,
    NotEditable,
    /// Another proposal does what was asked of it.
    NotNeeded,
    /// The model wrote nothing, or the judge gave no answer.
    NotJudged,
    NoDraftHeld,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Discarded {
    /// Null when the model wrote none.
    pub description: Option<String>,
    pub reason: String,
    #[serde(skip)]
    pub is_for_an_error: bool,
}

/// Why a draft is discarded.
#[derive(Clone)]
struct Objection {
    reason: String,
    /// The skills that it is about, where several drafts could be to blame.
    skills: Vec<SkillId>,
    /// It is for want of an answer, and so no fault of the draft.
    is_for_an_error: bool,
}

impl Objection {
    fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), skills: Vec::new(), is_for_an_error: false }
    }
}

/// New descriptions, in the order that they were made.
type Edits = Vec<(SkillId, String)>;

impl Input<'_> {
    /// The library with `edits`.
    fn with(&self, edits: &[(SkillId, String)]) -> Result<Draft, Error> {
        let mut draft = Draft::new(self.catalog);
        match edits.iter().find(|(id, description)| !draft.describe(*id, description)) {
            None => Ok(draft),
            Some((id, _)) => Err(Error::usage(
                format!(
                    "{} changed during the search, so nothing is proposed",
                    self.catalog.skill(*id).source.file
                ),
                "Run the command again. The answers so far are cached.",
            )),
        }
    }

    fn name(&self, id: SkillId) -> &str {
        self.catalog.skill(id).name()
    }

    fn owner_name(&self, owner: Option<SkillId>) -> &str {
        owner.map_or("the requests for no skill", |id| self.name(id))
    }
}

/// The skills that lose when the case breaks; `None` stands for the requests that want no skill.
fn owners(cases: &PreparedCases<'_>, case: usize) -> Vec<Option<SkillId>> {
    let skills: Vec<_> = cases.expected[case].iter().copied().map(Some).collect();
    if skills.is_empty() { vec![None] } else { skills }
}

/// The cases that may be sent, and that some wording could pass. A flagged one stays here in any mode that flags.
pub(crate) fn usable(
    all: &[Case],
    catalog: &Catalog,
    audit: &Audit,
    notes: &mut Vec<String>,
) -> Result<Vec<Case>, Error> {
    let (flagged, clean): (Vec<_>, Vec<_>) = all.iter().partition(|case| audit.flags(case));
    let (usable, mislabelled): (Vec<_>, Vec<_>) = clean.into_iter().partition(|case| {
        case.unknown_forbidden.is_none()
            && case.expected.skills().iter().all(|label| catalog.find(label).is_some())
    });
    let left_out = [
        (flagged.len(), "a real name or a credential. `routeval scrub --fix` replaces those"),
        (mislabelled.len(), "a label that is no loaded skill. `routeval lint` lists those"),
    ];
    let left_out = left_out.into_iter().filter(|(cases, _)| *cases > 0);
    let left_out: Vec<_> = left_out
        .map(|(cases, why)| format!("The drafts were not tried on {} with {why}.", count(cases, "case")))
        .collect();
    if usable.is_empty() {
        return Err(Error::usage("no case is left to judge a description by", left_out.join(" ")));
    }
    notes.extend(left_out);
    Ok(usable.into_iter().cloned().collect())
}
