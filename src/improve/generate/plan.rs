//! Which skills lack cases, and what to ask the model for.

use foldhash::HashMap;

use super::{material, prompt};
use crate::catalog::{Catalog, Role, Skill, SkillId};
use crate::fixture::{Case, Expected};
use crate::router::writer::Prompt;
use crate::router::{Request, Router};
use crate::{file, lint};

/// A small model loses its way in a longer list.
const BATCH: usize = 10;
/// Asked for beyond the need, since some will be dropped. The rest become examples.
const SPARE: usize = 3;
const RIVALS: usize = 2;
/// How many skills the second labelling chooses from, for a skill's request and for one that any skill might claim.
const CHOICES: usize = 4;
const NULL_CHOICES: usize = 10;
/// By default, there is one request for no skill to this many others.
const CASES_PER_NULL: usize = 6;
const USUAL_NULLS: (usize, usize) = (3, 50);

pub(crate) struct Targets {
    /// How many cases each skill should have.
    pub cases: usize,
    /// How many that expect no skill the library should have.
    pub none: Option<usize>,
    /// Empty for all.
    pub only: Vec<SkillId>,
    pub seed: u64,
}

/// What one skill lacks, or the library in requests for no skill.
pub(crate) struct Order {
    pub skill: Option<SkillId>,
    pub has: usize,
    pub missing: usize,
    pub(super) batches: Vec<Batch>,
}

pub(super) struct Batch {
    /// It does not depend on what is missing, so a run that follows a partial one finds it cached.
    prompt: Prompt,
    pub rival: Option<SkillId>,
    /// Its requests are meant to lie close to another label.
    is_borderline: bool,
    /// Batches take turns to give a request, and one with a longer stride gives fewer.
    pub stride: usize,
}

impl Order {
    /// One for each case, and a few for those that are dropped.
    pub(super) fn most_labels(&self) -> usize {
        self.missing + self.missing.div_ceil(4)
    }
}

pub(crate) struct Plan<'a> {
    pub(super) catalog: &'a Catalog,
    /// Finds the skills closest to a text.
    finder: &'a dyn Router,
    always_on: &'a [SkillId],
    pub orders: Vec<Order>,
    /// The skills under test that have their cases.
    pub enough: usize,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(
        catalog: &'a Catalog,
        cases: &[Case],
        targets: &Targets,
        finder: &'a dyn Router,
        always_on: &'a [SkillId],
    ) -> Self {
        let mut plan = Self { catalog, finder, always_on, orders: Vec::new(), enough: 0 };
        let mut counts = HashMap::<_, usize>::default();
        cases
            .iter()
            .flat_map(|case| case.expected.skills())
            .for_each(|name| *counts.entry(name).or_default() += 1);
        let is_chosen = |id| targets.only.is_empty() || targets.only.contains(&id);
        for (id, skill) in
            catalog.skills().filter(|(id, skill)| is_chosen(*id) && takes_cases(catalog, skill))
        {
            let has = counts.get(&skill.name).copied().unwrap_or(0);
            match targets.cases.saturating_sub(has) {
                0 => plan.enough += 1,
                missing => {
                    let rivals = plan.rivals(id);
                    // A rival's turn comes after the first paraphrase, so a small need leaves none for it.
                    let batches = plan.batches_for(id, &rivals[..rivals.len().min(missing / 2)], targets);
                    plan.orders.push(Order { skill: Some(id), has, missing, batches });
                }
            }
        }
        let usual = ((plan.enough + plan.orders.len()) * targets.cases / CASES_PER_NULL)
            .clamp(USUAL_NULLS.0, USUAL_NULLS.1);
        let is_whole = targets.only.is_empty() && !catalog.layout.focused;
        let wanted = targets.none.unwrap_or(if is_whole { usual } else { 0 });
        let has = cases.iter().filter(|case| case.expected == Expected::Nothing).count();
        if has < wanted {
            let batches = plan.null_batches(wanted, targets.seed);
            plan.orders.push(Order { skill: None, has, missing: wanted - has, batches });
        }
        plan
    }

    pub(super) fn prompts(&self) -> Vec<Prompt> {
        self.orders.iter().flat_map(|order| &order.batches).map(|batch| batch.prompt.clone()).collect()
    }

    fn batches_for(&self, id: SkillId, rivals: &[SkillId], targets: &Targets) -> Vec<Batch> {
        let (skill, wanted) = (self.catalog.skill(id), targets.cases + SPARE);
        let parts = wanted.div_ceil(BATCH);
        let paraphrases = (0..parts).map(|part| Batch {
            prompt: prompt::paraphrases(skill, wanted.div_ceil(parts), targets.seed, part),
            rival: None,
            is_borderline: false,
            stride: parts,
        });
        let count = (targets.cases / 5 + SPARE).min(BATCH);
        let near_misses = rivals.iter().map(|&rival| Batch {
            prompt: prompt::near_misses(skill, self.catalog.skill(rival), count, targets.seed),
            rival: Some(rival),
            is_borderline: true,
            stride: 3,
        });
        paraphrases.chain(near_misses).collect()
    }

    fn null_batches(&self, wanted: usize, seed: u64) -> Vec<Batch> {
        let all: Vec<_> = self.contenders().collect();
        // Every other batch stays near some of the skills, and each of those near different ones.
        let batch = |part: usize| {
            let mut sample = fastrand::Rng::with_seed(seed ^ (part as u64) << 32)
                .choose_multiple(all.iter().copied(), NULL_CHOICES);
            sample.sort_unstable();
            let prompt = prompt::nulls(self.catalog, &sample, BATCH, seed, part);
            Batch { prompt, rival: None, is_borderline: prompt::is_near(part), stride: 1 }
        };
        (0..(2 * wanted).div_ceil(BATCH).max(2)).map(batch).collect()
    }

    /// The skills that could be a request's one right answer.
    fn contenders(&self) -> impl Iterator<Item = SkillId> {
        self.catalog.skills().map(|(id, _)| id).filter(|id| self.contends(*id))
    }

    fn contends(&self, id: SkillId) -> bool {
        let skill = self.catalog.skill(id);
        skill.is_reachable()
            && !skill.is_subagent()
            && !self.always_on.contains(&id)
            && !lint::is_template(self.catalog, skill)
    }

    fn closest(&self, text: &str) -> impl Iterator<Item = SkillId> {
        let routing = self.finder.route(&Request::new(text), 2 * NULL_CHOICES).unwrap_or_default();
        let matches = routing.candidates.into_iter().filter(|candidate| candidate.score > 0.0);
        matches.map(|candidate| candidate.skill).filter(|id| self.contends(*id))
    }

    /// Closest first, by what the agent reads: that is where it would confuse them.
    fn rivals(&self, id: SkillId) -> Vec<SkillId> {
        let skill = self.catalog.skill(id);
        let passages: Vec<_> = skill.passages().into_iter().map(|passage| passage.text).collect();
        let is_other = |other: &SkillId| {
            let other = self.catalog.skill(*other);
            other.bare_name() != skill.bare_name() && !other.description.trim().is_empty()
        };
        self.closest(&passages.join(" ")).filter(is_other).take(RIVALS).collect()
    }

    /// Whether a second label could well differ: the request was meant to be close, or its words call another skill.
    pub(super) fn is_in_doubt(&self, request: &str, order: &Order, batch: &Batch) -> bool {
        let routing = self.finder.route(&Request::new(request), NULL_CHOICES).unwrap_or_default();
        batch.is_borderline
            || routing.fired(|id| !self.contends(id)).iter().any(|id| Some(*id) != order.skill)
    }

    /// What the second labelling chooses from, in an order that does not tell the first label.
    pub(super) fn choices(&self, request: &str, order: &Order, batch: &Batch) -> Vec<SkillId> {
        let own = order.skill.into_iter().chain(batch.rival);
        let most = if order.skill.is_some() { CHOICES } else { NULL_CHOICES };
        let mut choices: Vec<SkillId> = Vec::new();
        for id in own.chain(self.closest(request)).chain(self.contenders()) {
            // One skill that several plugins ship is one choice.
            let name = self.catalog.skill(id).bare_name();
            if choices.iter().all(|chosen| self.catalog.skill(*chosen).bare_name() != name) {
                choices.push(id);
            }
            if choices.len() == most {
                break;
            }
        }
        choices.sort_unstable();
        choices
    }
}

/// Whether the skill is under test, says what it does, and has a folder from which a run reads cases.
pub(crate) fn takes_cases(catalog: &Catalog, skill: &Skill) -> bool {
    let (layout, says_what_it_does) = (&catalog.layout, || !material::of(skill, 100).is_empty());
    // Tools lie in one file, under no root.
    let Some(root) = layout.roots.get(skill.root) else { return says_what_it_does() };
    let is_inside = || file::real(&skill.folder()).starts_with(file::real(&layout.path));
    skill.is_reachable()
        && !skill.is_command()
        && !skill.is_subagent()
        && root.role != Role::Rival
        && (!(layout.focused || root.is_in_home()) || is_inside())
        && !lint::is_template(catalog, skill)
        && says_what_it_does()
}
