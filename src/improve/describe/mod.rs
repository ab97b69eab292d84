//! Has a model redraft descriptions, and keeps the drafts that hold on cases which it was never shown.
//!
//! `subject` picks the skills and splits their cases, `prompt` and `reply` talk to the model, `screen` discards
//! drafts for nothing, and `search` has the rest verified.
//!
//! A skill gets three drafts. A gain is weak when a sign test gives p over 0.05.

mod prompt;
mod reply;
mod screen;
mod search;
mod subject;
mod twins;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;

use super::edit::Draft;
use super::verifier::{Build, CaseRef, Tally};
use crate::Error;
use crate::catalog::{Catalog, Skill, SkillId};
use crate::cost::Tokenizer;
use crate::diagnostic::Source;
use crate::fixture::Case;
use crate::progress::Progress;
use crate::replay::PreparedCases;
use crate::router::writer::Writer;
use crate::runtime::Room;

pub(crate) struct Input<'a> {
    pub catalog: &'a Catalog,
    /// Only those that may leave the machine, and whose labels name loaded skills.
    pub cases: &'a [Case],
    pub always_on: &'a [SkillId],
    pub judge: Router<'a>,
    pub writer: &'a Writer,
    /// The offline routers.
    pub proxies: &'a [Build<'a>],
    pub audience: &'a dyn Audience,
    pub tokenizer: Tokenizer,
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
}

/// The agents that list the library. `catalog` is the library, or a variant of it.
pub(crate) trait Audience {
    /// Why no description of this skill would reach a model.
    fn obstacle(&self, skill: &Skill) -> Option<String>;

    /// Whether every agent would show the skill's description uncut, room permitting.
    fn shows_whole(&self, catalog: &Catalog, skill: SkillId) -> bool;

    fn measure(&self, catalog: &Catalog) -> Measure;
}

/// One agent's listing.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Measure {
    pub tokens_per_turn: usize,
    pub budget: Option<Room>,
    /// The skills whose descriptions the budget leaves out.
    #[serde(skip)]
    pub crowded_out: BTreeSet<Arc<str>>,
}

impl Measure {
    /// In the budget's unit.
    pub(crate) fn excess(&self) -> usize {
        self.budget.map_or(0, |room| room.needed.saturating_sub(room.limit))
    }
}

pub(crate) struct Options {
    /// Bring the listing under its budget, rather than fix cases.
    pub shorten: bool,
    /// Leave out the weak proposals.
    pub strict: bool,
    pub most_skills: usize,
    pub seed: u64,
}

#[derive(Debug, Serialize)]
pub(crate) struct Findings {
    pub proposals: Vec<Proposal>,
    /// The skills that were to be redrafted, and keep their descriptions.
    pub unchanged: Vec<Unchanged>,
    /// Skills beyond the limit of one run.
    pub not_tried: usize,
    /// Under the judge, before any edit.
    pub failing: usize,
    /// With all proposals in place.
    pub held_out: Tally,
    /// The cases that a draft was made from, and their near-duplicates.
    pub shown: Tally,
    pub broken: Vec<CaseRef>,
    /// How many answers the judge did not give, and its first reason.
    pub judge_errors: usize,
    pub first_error: Option<String>,
    #[serde(skip)]
    pub draft: Draft,
}

#[derive(Debug, Serialize)]
pub(crate) struct Proposal {
    pub skill: Arc<str>,
    #[serde(flatten)]
    pub source: Source,
    pub before: String,
    pub after: String,
    pub tokens_before: usize,
    pub tokens_after: usize,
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

#[derive(Debug, Serialize)]
pub(crate) struct Unchanged {
    pub skill: Arc<str>,
    pub cause: Cause,
    pub reason: String,
    pub drafts: Vec<Discarded>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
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

#[derive(Debug, Clone, Serialize)]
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
