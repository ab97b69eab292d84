//! Holds a router's answer against a case's labels.

use std::sync::Arc;

use crate::catalog::{Catalog, Citation, SkillId};
use crate::fixture::{Case, Expected};
use crate::record::{CaseResult, Outcome, RANKING_LENGTH, Ranked, Reason};
use crate::router::{Candidate, Ending, Evidence, RouterFailure, Routing, majority};

/// How many wrong skills of one case are explained, and with how many passages each.
const EXPLAINED_SKILLS: usize = 3;
const REASONS_PER_SKILL: usize = 2;

/// A judged answer, without the ranking and the evidence that a record keeps.
#[derive(Debug, Clone)]
pub(crate) struct Verdict {
    pub outcome: Outcome,
    pub fired: Vec<SkillId>,
    /// Why the router gave no answer.
    pub error: Option<String>,
    /// The answer itself, where it is one that can be stored.
    pub paid: Option<Box<Routing>>,
}

impl Verdict {
    pub(crate) fn passed(&self) -> bool {
        self.outcome.passed()
    }

    /// An error is neither a pass nor a failure.
    pub(crate) fn failed(&self) -> bool {
        !self.passed() && self.outcome != Outcome::Error
    }
}

/// One case, with its labels looked up.
pub(crate) struct Judge<'a> {
    pub case: &'a Case,
    catalog: &'a Catalog,
    /// Shorter than the case's list when the library lacks one of them.
    expected: Vec<SkillId>,
    forbidden: Vec<SkillId>,
    tolerated: Vec<SkillId>,
    /// May fire in place of the one expected skill.
    stand_ins: Vec<SkillId>,
    always_on: &'a [SkillId],
}

impl<'a> Judge<'a> {
    pub(crate) fn new(case: &'a Case, catalog: &'a Catalog, always_on: &'a [SkillId]) -> Self {
        let ids = |labels: &[Arc<str>]| labels.iter().filter_map(|label| catalog.find(label)).collect();
        let tolerated =
            if case.expected == Expected::Nothing { Vec::new() } else { ids(&case.ambiguous_with) };
        let expects_one = matches!(case.expected, Expected::Skill(_));
        Self {
            case,
            catalog,
            expected: ids(case.expected.skills()),
            forbidden: ids(&case.not_skills),
            tolerated,
            stand_ins: if expects_one { ids(&case.leeway.instead) } else { Vec::new() },
            always_on,
        }
    }

    pub(crate) fn is_neutral(&self, skill: SkillId) -> bool {
        (self.always_on.contains(&skill) || self.tolerated.contains(&skill))
            && !self.expected.contains(&skill)
            && !self.stand_ins.contains(&skill)
            && !self.forbidden.contains(&skill)
    }

    /// A skill that the agent lacks cannot take a request from those that it has.
    fn is_no_rival(&self, id: SkillId) -> bool {
        let is_uninstalled =
            |id: &SkillId| self.catalog.skills.get(id.index()).is_some_and(|skill| skill.is_uninstalled);
        is_uninstalled(&id) && !self.expected.is_empty() && !self.named().any(is_uninstalled)
    }

    fn named(&self) -> impl Iterator<Item = &SkillId> + Clone {
        self.expected.iter().chain(&self.stand_ins).chain(&self.forbidden)
    }

    /// The skill that the case names, if `id` is another plugin's copy of it.
    fn as_named(&self, id: SkillId) -> SkillId {
        let mut named = self.named().chain(&self.tolerated);
        let Some(skill) =
            self.catalog.skills.get(id.index()).filter(|_| !named.clone().any(|own| *own == id))
        else {
            return id;
        };
        let is_original = |own: &&SkillId| {
            skill.is_copy_of(self.catalog.skill(**own)) && self.catalog.skill(**own).is_reachable()
        };
        named.find(is_original).copied().unwrap_or(id)
    }

    /// Whether `id` is forbidden, or of a kind that the case expects. A null case is about skills, if there are any.
    fn counts(&self, id: SkillId) -> bool {
        let is_subagent = |id: &SkillId| self.catalog.skill(*id).is_subagent();
        let is_of_its_kind = match &self.expected[..] {
            [] => !is_subagent(&id) || self.catalog.without_subagents().is_empty(),
            expected => {
                expected.iter().chain(&self.stand_ins).any(|own| is_subagent(own) == is_subagent(&id))
            }
        };
        is_of_its_kind || self.forbidden.contains(&id) || self.is_unlabelled()
    }

    /// As a request of `explain` may be.
    fn is_unlabelled(&self) -> bool {
        self.case.expected == Expected::Anything && self.case.not_skills.is_empty()
    }

    /// Of a router's two rankings, those of the kinds that the case names, with the case's names for copies.
    pub(super) fn concerned(&self, mut routing: Routing) -> Routing {
        routing.rename(&|id| self.as_named(id));
        // A router that names what fired, as a log does, is taken at its word.
        if routing.plan.is_none() {
            routing.candidates.retain(|candidate| !self.is_no_rival(candidate.skill));
        }
        let Some(other) = routing.among_subagents.take() else { return routing };
        let subagents = self.named().filter(|id| self.catalog.skill(**id).is_subagent()).count();
        if subagents == 0 && !self.is_unlabelled() {
            return routing;
        }
        if subagents == self.named().count().max(1) && self.case.expected != Expected::Nothing {
            return *other;
        }
        let fired = [&routing, &*other].map(|each| each.fired(|skill| self.is_neutral(skill))).concat();
        routing.candidates.extend(other.candidates);
        routing.firing(fired)
    }

    /// What fired and counts. Where a model chose the other kind in place of the expected one, that choice does.
    pub(crate) fn fired(&self, routing: &Routing) -> Vec<SkillId> {
        let mut fired = routing.fired(|skill| self.is_neutral(skill));
        let is_known = |id: &SkillId| id.index() < self.catalog.skills.len();
        let counts = |id: &SkillId| !is_known(id) || self.counts(*id);
        if routing.votes.is_empty() || self.expected.is_empty() || fired.iter().any(counts) {
            fired.retain(counts);
        }
        fired
    }

    fn is_right(&self, skill: SkillId) -> bool {
        self.expected.contains(&skill) || self.stand_ins.contains(&skill)
    }

    /// The outcome when `fired`, which holds no neutral skill, is what fired.
    pub(crate) fn outcome(&self, fired: &[SkillId]) -> Outcome {
        if fired.iter().any(|skill| self.forbidden.contains(skill)) {
            return Outcome::FalsePositive;
        }
        let wanted = self.case.expected.skills().len();
        let right = fired.iter().filter(|skill| self.is_right(**skill)).count();
        match &self.case.expected {
            Expected::Anything => Outcome::Pass,
            Expected::Nothing if fired.is_empty() => Outcome::Pass,
            Expected::Nothing => Outcome::FalsePositive,
            _ if right < fired.len() && right < wanted => Outcome::Misrouted,
            _ if right < fired.len() && !self.case.leeway.others_too => Outcome::Ambiguous,
            _ if right < wanted => Outcome::Missed,
            Expected::Chain(_) if !fired.iter().filter(|skill| self.is_right(**skill)).eq(&self.expected) => {
                Outcome::Misrouted
            }
            _ => Outcome::Pass,
        }
    }

    /// The outcome of `answer`, whose attempts `whole` has. An agent's turn ends at its first load, so a right start
    /// on several skills says nothing of the rest.
    fn outcome_of(&self, answer: &Routing, whole: &Routing) -> Outcome {
        let fired = self.fired(answer);
        let ending = answer.plan.as_ref().and_then(|skills| whole.ending_with(skills));
        let is_right_start = !fired.is_empty()
            && self.expected.len() == self.case.expected.skills().len()
            && (self.expected.starts_with(&fired) || !matches!(self.case.expected, Expected::Chain(_)));
        match (self.outcome(&fired), ending) {
            (Outcome::Missed, Some(Ending::Loaded { .. })) if is_right_start => Outcome::Unjudged,
            (outcome, _) => outcome,
        }
    }

    /// The part of [`result`](Self::result) that is quick to make.
    pub(super) fn verdict(&self, routing: Result<Routing, RouterFailure>) -> Verdict {
        let routing = match routing {
            Ok(routing) => self.concerned(routing),
            Err(failure) => {
                return Verdict {
                    outcome: Outcome::Error,
                    fired: Vec::new(),
                    error: Some(failure.0),
                    paid: None,
                };
            }
        };
        let is_judged = self.fault(&routing).is_none();
        let paid = (!routing.votes.is_empty()).then(|| Box::new(routing.clone()));
        let routing = self.worst_of(routing);
        Verdict {
            outcome: if is_judged { self.outcome_of(&routing, &routing) } else { Outcome::Error },
            fired: self.fired(&routing),
            error: None,
            paid,
        }
    }

    pub(crate) fn result(
        &self,
        routing: Result<Routing, RouterFailure>,
        evidence: impl Fn(SkillId) -> Vec<Evidence>,
    ) -> CaseResult {
        let routing = routing.map(|routing| self.concerned(routing));
        let routing = match routing.map(|routing| (self.fault(&routing), routing)) {
            Ok((None, routing)) => self.worst_of(routing),
            Ok((Some(reason), _)) | Err(RouterFailure(reason)) => {
                return CaseResult { error: Some(reason), ..CaseResult::of(Outcome::Error, Vec::new()) };
            }
        };
        let name = |skill: SkillId| Arc::clone(&self.catalog.skill(skill).name);
        let ranked = |candidate: &Candidate| Ranked { skill: name(candidate.skill), score: candidate.score };
        let contenders = || routing.candidates.iter().filter(|candidate| !self.is_neutral(candidate.skill));
        let fired = self.fired(&routing);
        let outcome = self.outcome_of(&routing, &routing);
        let rank = match self.case.expected.skills() {
            [_] => contenders().take(RANKING_LENGTH).position(|candidate| self.is_right(candidate.skill)),
            _ => None,
        };
        let to_explain: Vec<SkillId> = match outcome {
            Outcome::Pass => Vec::new(),
            _ if fired.is_empty() => contenders().take(1).map(|candidate| candidate.skill).collect(),
            _ => {
                fired.iter().copied().filter(|skill| !self.is_right(*skill)).take(EXPLAINED_SKILLS).collect()
            }
        };
        let why = to_explain.into_iter().flat_map(|skill| {
            let cited = evidence(skill).into_iter().flat_map(move |found| found.cited(self.catalog, skill));
            cited.take(REASONS_PER_SKILL).map(move |Citation { text, field, source, redirect_from }| Reason {
                redirect_from,
                skill: name(skill),
                text,
                field,
                file: source.file,
                line: source.line,
            })
        });
        CaseResult {
            outcome,
            ranking: routing.candidates.iter().take(RANKING_LENGTH).map(ranked).collect(),
            rank: rank.map(|index| index as u8 + 1),
            best: contenders().next().map(ranked),
            // A record keeps one for each failure, so none has room to spare.
            why: why.collect::<Box<[_]>>().into(),
            fired: fired.into_iter().map(name).collect(),
            error: None,
            flaky: routing.flaky,
            ending: routing.plan.as_ref().and_then(|skills| routing.ending_with(skills)),
        }
    }

    /// Why an answer cannot be judged.
    fn fault(&self, routing: &Routing) -> Option<String> {
        let planned = routing.plan.iter().flatten().copied();
        let mut skills = routing.candidates.iter().map(|candidate| candidate.skill).chain(planned);
        if skills.any(|skill| skill.index() >= self.catalog.skills.len()) {
            return Some("the router named a skill of another catalog".to_owned());
        }
        let unknown = self.case.unknown_forbidden.as_ref()?;
        Some(format!("the forbidden skill `{unknown}` is not loaded, so the case proves nothing"))
    }

    /// A tie must not pass by the order in which its answers came.
    fn worst_of(&self, mut routing: Routing) -> Routing {
        let tied = std::mem::take(&mut routing.tied);
        let badness = |answer: &Routing| {
            let outcome = self.outcome_of(answer, &routing);
            (!outcome.passed(), outcome != Outcome::Pass)
        };
        let worst = tied.into_iter().rev().max_by_key(badness);
        match worst.filter(|worst| badness(worst) >= badness(&routing).max((false, true))) {
            Some(worse) => Routing { votes: routing.votes, endings: routing.endings, ..worse },
            None => routing,
        }
    }

    /// Whether there were several attempts, and none passed.
    pub(crate) fn always_fails(&self, routing: &Routing) -> bool {
        let fails = |vote: &Vec<SkillId>| {
            !self.outcome_of(&majority(std::slice::from_ref(vote), usize::MAX), routing).passed()
        };
        routing.votes.len() > 1 && routing.votes.iter().all(fails)
    }
}
