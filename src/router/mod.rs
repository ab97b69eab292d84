//! Which skill does a request go to? Routers see the catalog and the request, never a label.

// One router each.
mod agent;
mod bm25;
mod chain;
mod exec;
pub(crate) mod fuzzy;
pub(crate) mod gbrain;
mod hybrid;
pub(crate) mod learned;
#[cfg(feature = "semantic")]
mod learned_semantic;
#[cfg(feature = "llm")]
mod llm;
mod replay;
#[cfg(feature = "semantic")]
mod semantic;
mod trigger;

// What they share.
mod build;
mod by_kind;
pub(crate) mod examples;
pub(crate) mod hook;
pub(crate) mod kind;
pub(crate) mod lexical;
pub(crate) mod paste;
mod phases;
mod phrases;
#[cfg(feature = "semantic")]
mod profile;
pub(crate) mod recorded;
mod refusal;
pub(crate) mod registry;
pub(crate) mod shortlist;
pub(crate) mod writer;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::catalog::{Catalog, Citation, Field, Passage, SkillId};
use crate::diagnostic::Source;
use crate::progress::Progress;
use crate::service::excerpt;
use crate::text::Turn;
use crate::{Error, text};
pub(crate) use phases::Phases;
pub(crate) use refusal::parts::rules_out;

/// Ranks skills for a request. A router is built once from a catalog and shared by threads.
pub trait Router: Send + Sync {
    /// The best `depth` candidates, best first, with ties in name order.
    ///
    /// A failure makes this one case an `error`; the other cases go on.
    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure>;

    /// Called with all requests before they are routed, for work that is best done in bulk.
    /// [`route`](Self::route) must give the same answer without it.
    fn prepare(&self, _requests: &[Request<'_>], _progress: &dyn Progress) -> Result<(), Error> {
        Ok(())
    }

    /// What in `skill` drew the request to it, weightiest first.
    fn evidence(&self, _request: &Request<'_>, _skill: SkillId) -> Vec<Evidence> {
        Vec::new()
    }

    /// The score from which a candidate clears the bar, for a router that has one.
    fn threshold(&self) -> Option<f32> {
        None
    }

    /// The settings in force, for the record.
    fn settings(&self) -> serde_json::Value {
        serde_json::Value::Object(serde_json::Map::new())
    }

    /// What the routing so far has consumed, such as a model's tokens, for the record.
    fn usage(&self) -> Option<serde_json::Value> {
        None
    }
}

/// What a user asked.
#[derive(Debug, Clone)]
pub struct Request<'a> {
    pub(crate) text: &'a str,
    pub(crate) normalized: String,
    /// The earlier turns, oldest first. They are as private as the text, and offline routers ignore them.
    pub(crate) before: &'a [Turn],
    /// It holds a real entity, and must not leave this process.
    pub(crate) private: bool,
    /// A router that remembers its answers asks anew for each round.
    pub(crate) round: u64,
    pub(crate) identity: Identity,
}

/// What a router that learns knows an example by, however the request was cut since.
#[derive(Debug, Clone)]
pub(crate) enum Identity {
    Own,
    /// A part of this normalised request.
    PartOf(String),
    /// To be served, not scored, so it is none of the examples.
    Live,
}

impl<'a> Request<'a> {
    /// A request as a user typed it.
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            normalized: text::normalize(&text::without_placeholders(text)),
            before: &[],
            private: false,
            round: 0,
            identity: Identity::Own,
        }
    }

    /// A request that follows these turns.
    pub(crate) fn of(text: &'a str, before: &'a [Turn]) -> Self {
        Self { before, ..Self::new(text) }
    }

    pub(crate) fn live(text: &'a str) -> Self {
        Self { identity: Identity::Live, ..Self::new(text) }
    }

    /// A part of this request, or the same in other words.
    fn part<'b>(&'b self, text: &'b str) -> Request<'b> {
        let identity = self.identity().map_or(Identity::Live, |whole| Identity::PartOf(whole.to_owned()));
        Request {
            before: self.before,
            private: self.private,
            round: self.round,
            identity,
            ..Request::new(text)
        }
    }

    fn identity(&self) -> Option<&str> {
        match &self.identity {
            Identity::Own => Some(&self.normalized),
            Identity::PartOf(whole) => Some(whole),
            Identity::Live => None,
        }
    }

    /// The text, for a router that sends it to another program or host.
    fn text_to_send(&self) -> Result<&'a str, RouterFailure> {
        let reason = "not sent: the request holds a real name or a credential. Run `routeval scrub --fix`";
        if self.private { Err(RouterFailure(reason.to_owned())) } else { Ok(self.text) }
    }

    /// The request as typed.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// Its words with case and accents folded, and one space between them. A placeholder such as
    /// `alice-example` is replaced by a word that means nothing, as the name it stands for would.
    pub fn normalized(&self) -> &str {
        &self.normalized
    }
}

/// A skill that a router considered.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// The skill.
    pub skill: SkillId,
    /// Higher is better.
    pub score: f32,
    /// Whether it is good enough to fire.
    pub clears: bool,
}

impl Candidate {
    /// A candidate that fires only if it `clears` the router's bar.
    pub fn new(skill: SkillId, score: f32, clears: bool) -> Self {
        Self { skill, score, clears }
    }
}

/// How an agent's turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Ending {
    /// It loaded a skill of the library, after this many calls of other tools.
    Loaded { after: u32 },
    /// It answered, and had loaded no skill but always-on ones.
    Answered,
    /// It was still calling other tools in its last reply.
    OutOfReplies,
    /// It loaded a skill from outside the library, such as one that comes with the agent.
    OtherSkill,
}

/// A router's answer to one request.
#[derive(Debug, Clone, Default)]
pub struct Routing {
    pub(crate) candidates: Vec<Candidate>,
    /// The skills that fire, in order. Without a plan, the best candidate that clears the bar fires.
    pub(crate) plan: Option<Vec<SkillId>>,
    /// The order that the request's own words give them.
    pub(crate) phases: Phases,
    /// An offline router's answer among the subagents, where the library has skills too. All else is about those.
    pub(crate) among_subagents: Option<Box<Routing>>,
    /// Repeated attempts disagreed.
    pub(crate) flaky: bool,
    /// The answers that as many attempts gave as this one. A case passes only if each would.
    pub(crate) tied: Vec<Routing>,
    /// What each attempt answered.
    pub(crate) votes: Vec<Vec<SkillId>>,
    /// One for each vote of an agent. Other routers have none.
    pub(crate) endings: Vec<Ending>,
    /// This request's share of the time spent in [`Router::prepare`].
    pub(crate) prepared_in: Duration,
}

impl Routing {
    /// The skills that the router considered, best first.
    pub fn candidates(&self) -> &[Candidate] {
        &self.candidates
    }

    /// The best `depth` of `candidates`, in any order. The best one that clears the bar fires.
    pub fn ranked(mut candidates: Vec<Candidate>, depth: usize) -> Self {
        let best_first =
            |a: &Candidate, b: &Candidate| b.score.total_cmp(&a.score).then(a.skill.cmp(&b.skill));
        if candidates.len() > depth {
            candidates.select_nth_unstable_by(depth, best_first);
            candidates.truncate(depth);
        }
        candidates.sort_unstable_by(best_first);
        Self { candidates, ..Self::default() }
    }

    /// Makes all of `skills` fire, in this order, rather than the best candidate alone.
    #[must_use]
    pub fn firing(self, skills: Vec<SkillId>) -> Self {
        Self { plan: Some(skills), ..self }
    }

    /// A router's bare decision: each of `skills` fires once, and ranks by its place.
    fn decided(skills: &[SkillId], depth: usize) -> Self {
        let skills = distinct(skills.iter().copied());
        let by_place =
            skills.iter().zip(1_u32..).map(|(skill, place)| Candidate::new(*skill, 1.0 / place as f32, true));
        Self::ranked(by_place.collect(), depth).firing(skills)
    }

    /// Every skill that matched fires, in the order given, and scores its longest match.
    fn matched(lengths: impl Iterator<Item = (SkillId, f32)> + Clone, depth: usize) -> Self {
        let in_order_of_mention = distinct(lengths.clone().map(|(skill, _)| skill));
        Self::ranked(best_of_each(lengths, |_| true), depth).firing(in_order_of_mention)
    }

    /// Puts `name_of` each skill in its place. Of those that become one, the first stays.
    pub(crate) fn rename(&mut self, name_of: &impl Fn(SkillId) -> SkillId) {
        let is_renamed = |skill: &SkillId| name_of(*skill) != *skill;
        if self.candidates.iter().any(|candidate| is_renamed(&candidate.skill)) {
            let mut seen = foldhash::HashSet::default();
            self.candidates.retain_mut(|candidate| {
                candidate.skill = name_of(candidate.skill);
                seen.insert(candidate.skill)
            });
        }
        for skills in
            self.plan.iter_mut().chain(&mut self.votes).filter(|skills| skills.iter().any(is_renamed))
        {
            *skills = distinct(skills.iter().copied().map(name_of));
        }
        self.tied
            .iter_mut()
            .chain(self.among_subagents.as_deref_mut())
            .for_each(|other| other.rename(name_of));
    }

    /// How the turn ended in the first attempt that loaded just `skills`.
    pub(crate) fn ending_with(&self, skills: &[SkillId]) -> Option<Ending> {
        let mut attempts = self.votes.iter().zip(&self.endings);
        attempts.find(|(vote, _)| distinct(vote.iter().copied()) == skills).map(|(_, ending)| *ending)
    }

    /// The skills that fire once those that `is_neutral` are set aside.
    pub(crate) fn fired(&self, is_neutral: impl Fn(SkillId) -> bool) -> Vec<SkillId> {
        match &self.plan {
            Some(plan) => plan.iter().copied().filter(|skill| !is_neutral(*skill)).collect(),
            None => {
                let best =
                    self.candidates.iter().find(|candidate| candidate.clears && !is_neutral(candidate.skill));
                best.map(|candidate| candidate.skill).into_iter().collect()
            }
        }
    }
}

/// Settings for the record. Going through text keeps an `f32` of 1.2 from becoming 1.2000000476837158.
fn to_json(settings: &impl serde::Serialize) -> serde_json::Value {
    serde_json::to_string(settings).and_then(|json| serde_json::from_str(&json)).unwrap_or_default()
}

/// Settings for the record, with the kind, which a router's own name may not show.
fn recorded(kind: &str, settings: &impl serde::Serialize) -> serde_json::Value {
    let mut settings = to_json(settings);
    settings["kind"] = kind.into();
    settings
}

/// The first occurrence of each skill.
fn distinct(skills: impl IntoIterator<Item = SkillId>) -> Vec<SkillId> {
    let mut seen = foldhash::HashSet::default();
    skills.into_iter().filter(|skill| seen.insert(*skill)).collect()
}

/// Each skill once, with the highest of its scores.
fn best_of_each(
    scores: impl IntoIterator<Item = (SkillId, f32)>,
    clears: impl Fn(f32) -> bool,
) -> Vec<Candidate> {
    let mut best = foldhash::HashMap::<SkillId, f32>::default();
    for (skill, score) in scores {
        best.entry(skill).and_modify(|best| *best = best.max(score)).or_insert(score);
    }
    best.into_iter().map(|(skill, score)| Candidate::new(skill, score, clears(score))).collect()
}

/// The most calls that one answer takes, by a model's recorded settings.
pub(crate) fn calls_per_answer(settings: &serde_json::Value) -> usize {
    let listings = if settings["show"] == "tiered" { 2 } else { 1 };
    listings * settings["repeats"].as_u64().unwrap_or(1) as usize
}

/// The answer that most attempts gave, in any order of its skills.
/// It is flaky unless all gave it.
pub(crate) fn majority(attempts: &[Vec<SkillId>], depth: usize) -> Routing {
    let sets: Vec<BTreeSet<_>> = attempts.iter().map(|skills| skills.iter().collect()).collect();
    let mut votes = BTreeMap::<_, usize>::new();
    sets.iter().for_each(|set| *votes.entry(set).or_default() += 1);
    let (flaky, most) = (votes.len() > 1, votes.values().copied().max());
    let mut winners = (attempts.iter().zip(&sets))
        .filter(|(_, set)| votes.remove(set) == most)
        .map(|(skills, _)| Routing { flaky, ..Routing::decided(skills, depth) });
    let first = winners.next().unwrap_or_else(|| Routing::decided(&[], depth));
    Routing { tied: winners.collect(), votes: attempts.to_vec(), ..first }
}

/// The skill that another program or a log calls `label`.
fn named_skill(catalog: &Catalog, label: &str) -> Result<SkillId, RouterFailure> {
    catalog.find(label).ok_or_else(|| {
        let reason =
            format!("the library has no skill `{}`. {}", excerpt(label), catalog.did_you_mean(label));
        RouterFailure(reason.trim_end().to_owned())
    })
}

/// A phrase or some words of a skill that counted, and where they are written.
#[derive(Debug, Clone, PartialEq)]
pub struct Evidence {
    pub(crate) text: String,
    pub(crate) field: Field,
    pub(crate) source: Source,
}

impl Evidence {
    /// Its words by the line that they are on. It is evidence for `skill`.
    pub(crate) fn cited(self, catalog: &Catalog, skill: SkillId) -> Vec<Citation> {
        catalog.cite(skill, Passage { text: self.text, field: self.field, source: self.source })
    }
}

/// Why a router had no answer for one request.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct RouterFailure(pub String);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_keeps_the_privacy_round_and_identity_of_its_request() {
        let whole = Request { private: true, round: 2, ..Request::new("Plot it and mail it") };
        let part = whole.part("mail it");
        assert_eq!((part.private, part.round, part.identity()), (true, 2, Some("plot it and mail it")));
    }
}
