//! Finds out which cases an edit fixes and breaks, and tells that from a router's noise.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::catalog::{Catalog, SkillId};
use crate::fixture::Case;
use crate::progress::{Progress, Silent};
use crate::replay::{PreparedCases, Trial, Verdict};
use crate::router::{Router, Routing};

/// Builds one router over a variant of the library.
pub(crate) type Build<'a> = &'a (dyn Fn(&Catalog) -> Result<Box<dyn Router>, Error> + Sync);

/// What some edits did to some cases.
#[derive(Default)]
pub(super) struct Effect {
    pub fixed: BTreeSet<usize>,
    /// With the skills that took each.
    pub broken: BTreeMap<usize, Vec<SkillId>>,
    /// The cases that passed, or might have, and now have no answer.
    pub unanswered: BTreeSet<usize>,
    /// A case that failed has no answer now, so it may have been fixed.
    pub has_errors: bool,
}

/// Some cases, before and after. An error is never a pass.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub cases: usize,
    pub passed_before: usize,
    pub passed_after: usize,
    pub fixed: usize,
    pub broken: usize,
}

/// A case as a report cites it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct CaseRef {
    pub id: String,
    pub file: Arc<str>,
    pub line: u32,
    pub intent: String,
}

#[derive(Clone)]
pub(super) struct Verifier<'a> {
    pub cases: &'a PreparedCases<'a>,
    build: Build<'a>,
    /// How often the router is asked about a case whose outcome changed, on each side.
    rounds: usize,
    progress: &'a dyn Progress,
    /// What edits are compared with. It has answered every case.
    base: Trial<'a>,
    /// The reason for each answer that the router did not give.
    pub errors: Vec<String>,
}

impl<'a> Verifier<'a> {
    /// Routes every case that has no `stored` answer, on the library as it is.
    pub(super) fn new(
        cases: &'a PreparedCases<'a>,
        build: Build<'a>,
        rounds: usize,
        stored: &[(usize, Routing)],
        progress: &'a dyn Progress,
    ) -> Result<Self, Error> {
        let mut base = Trial::new(cases, build(cases.catalog)?);
        stored.iter().for_each(|(case, routing)| base.know(*case, routing, rounds));
        let errors = base.ask(&cases.indices(), 1, progress)?;
        Ok(Self { cases, build, rounds, progress, base, errors })
    }

    /// For a router that always answers alike, and at once.
    pub(super) fn offline(cases: &'a PreparedCases<'a>, build: Build<'a>) -> Result<Self, Error> {
        Self::new(cases, build, 1, &[], &Silent)
    }

    pub(super) fn before(&self, case: usize) -> &Verdict {
        self.base.verdict(case)
    }

    pub(super) fn trial(&self, variant: &Catalog) -> Result<Trial<'a>, Error> {
        Ok(Trial::new(self.cases, (self.build)(variant)?))
    }

    /// Compares all later trials with this one.
    pub(super) fn adopt(&mut self, mut trial: Trial<'a>) -> Result<(), Error> {
        self.errors.extend(trial.ask(&self.cases.indices(), 1, self.progress)?);
        self.base = trial;
        Ok(())
    }

    pub(super) fn into_base(self) -> Trial<'a> {
        self.base
    }

    /// A fix counts only if every round agrees, on both sides. For a break, most of them will do.
    ///
    /// A case that had no answer before can break only by going to one of the `edited` skills.
    pub(super) fn effect(
        &mut self,
        trial: &mut Trial<'a>,
        edited: &[SkillId],
        chosen: &[usize],
    ) -> Result<Effect, Error> {
        self.effect_trusting(trial, edited, chosen, &|_| false)
    }

    /// The same, but one answer is enough to fix a case that `is_trusted`.
    pub(super) fn effect_trusting(
        &mut self,
        trial: &mut Trial<'a>,
        edited: &[SkillId],
        chosen: &[usize],
        is_trusted: &dyn Fn(usize) -> bool,
    ) -> Result<Effect, Error> {
        self.errors.extend(trial.ask(chosen, 1, self.progress)?);
        let (mut effect, mut changed) = (Effect::default(), Vec::new());
        for &case in chosen {
            let (before, after) = (self.before(case), trial.verdict(case));
            effect.has_errors |= before.failed() && after.error.is_some();
            let differs = match before.error {
                Some(_) => self.cases.intruders(case, after).iter().any(|id| edited.contains(id)),
                None => before.passed() != after.passed(),
            };
            if before.failed() && is_trusted(case) && after.passed() {
                effect.fixed.insert(case);
            } else if differs {
                changed.push(case);
            }
        }
        self.errors.extend(self.base.ask(&changed, self.rounds, self.progress)?);
        self.errors.extend(trial.ask(&changed, self.rounds, self.progress)?);
        for case in changed {
            let count = |side: &Trial<'_>, is: fn(&Verdict) -> bool| {
                side.rounds(case).filter(|verdict| is(verdict)).count()
            };
            let (failed_before, passed_after) =
                (count(&self.base, Verdict::failed), count(trial, Verdict::passed));
            let is_most = |rounds: usize| 2 * rounds > self.rounds;
            if failed_before == self.rounds && passed_after == self.rounds {
                effect.fixed.insert(case);
            } else if self.before(case).failed() {
                let mut answers = self.base.rounds(case).chain(trial.rounds(case));
                effect.has_errors |= answers.any(|verdict| verdict.error.is_some());
            } else if !is_most(failed_before) && !is_most(passed_after) {
                let takers = trial.rounds(case).flat_map(|verdict| self.cases.intruders(case, verdict));
                effect.broken.insert(case, takers.collect());
                effect.unanswered.extend((!is_most(count(trial, Verdict::failed))).then_some(case));
            }
        }
        Ok(effect)
    }

    pub(super) fn tally(&self, effect: &Effect, chosen: impl IntoIterator<Item = usize>) -> Tally {
        let mut tally = Tally::default();
        for case in chosen {
            let (passed, is_fixed) = (self.before(case).passed(), effect.fixed.contains(&case));
            let is_broken = effect.broken.contains_key(&case);
            tally.cases += 1;
            tally.passed_before += usize::from(passed);
            tally.passed_after += usize::from(is_fixed || (passed && !is_broken));
            tally.fixed += usize::from(is_fixed);
            tally.broken += usize::from(is_broken);
        }
        tally
    }

    pub(super) fn cite(&self, case: usize) -> CaseRef {
        let Case { id, source, intent, .. } = &self.cases.cases[case];
        CaseRef { id: id.clone(), file: Arc::clone(&source.file), line: source.line, intent: intent.clone() }
    }
}
