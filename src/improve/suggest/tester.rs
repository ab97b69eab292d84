//! Replays cases with edits in place, and says which skills a case welcomes.

use std::sync::OnceLock;

use rayon::prelude::*;

use crate::Error;
use crate::catalog::{Catalog, Origin, SkillId, Trigger};
use crate::fixture::Case;
use crate::improve::edit::{Edit, is_hooked};
use crate::progress::Silent;
use crate::record::{Outcome, RANKING_LENGTH};
use crate::replay::Judge;
use crate::router::{Request, Router};

/// Builds one router over a variant of the library.
pub(crate) type Build<'a> = &'a (dyn Fn(&Catalog) -> Result<Box<dyn Router>, Error> + Sync);

#[derive(Debug, Clone)]
pub(super) struct Verdict {
    pub outcome: Outcome,
    pub fired: Vec<SkillId>,
}

impl Verdict {
    pub(super) fn passed(&self) -> bool {
        self.outcome.passed()
    }
}

/// A replay that routes a case only when it is asked for. Most trials are given up after a part of the cases.
pub(super) struct Trial<'a> {
    tester: &'a EditTester<'a>,
    router: Box<dyn Router>,
    verdicts: Vec<OnceLock<Verdict>>,
}

impl Trial<'_> {
    pub(super) fn verdict(&self, case: usize) -> &Verdict {
        self.verdicts[case].get_or_init(|| {
            let EditTester { requests, judges, depth, .. } = self.tester;
            let (outcome, fired) = judges[case].verdict(self.router.route(&requests[case], *depth));
            Verdict { outcome, fired }
        })
    }

    pub(super) fn into_verdicts(self) -> Vec<Verdict> {
        (0..self.verdicts.len()).into_par_iter().with_min_len(256).for_each(|case| _ = self.verdict(case));
        self.verdicts.into_iter().filter_map(OnceLock::into_inner).collect()
    }
}

pub(super) struct EditTester<'a> {
    pub catalog: &'a Catalog,
    pub cases: &'a [Case],
    pub requests: Vec<Request<'a>>,
    /// The expected skills of each case that the library has.
    pub expected: Vec<Vec<SkillId>>,
    judges: Vec<Judge<'a>>,
    depth: usize,
    build: Build<'a>,
}

impl<'a> EditTester<'a> {
    pub(super) fn new(
        catalog: &'a Catalog,
        cases: &'a [Case],
        always_on: &'a [SkillId],
        build: Build<'a>,
    ) -> Self {
        let tolerated = cases.iter().map(|case| case.ambiguous_with.len()).max().unwrap_or(0);
        let ids =
            |case: &Case| case.expected.skills().iter().filter_map(|label| catalog.find(label)).collect();
        Self {
            catalog,
            cases,
            requests: cases.iter().map(|case| Request::new(&case.intent)).collect(),
            expected: cases.iter().map(ids).collect(),
            judges: cases.iter().map(|case| Judge::new(case, catalog, always_on)).collect(),
            depth: RANKING_LENGTH + always_on.len() + tolerated,
            build,
        }
    }

    /// Every case's verdict on `catalog`, which has the same skills as the tester's own.
    pub(super) fn replay(&self, catalog: &Catalog) -> Result<Vec<Verdict>, Error> {
        Ok(self.trial(catalog)?.into_verdicts())
    }

    pub(super) fn trial(&self, catalog: &Catalog) -> Result<Trial<'_>, Error> {
        let router = (self.build)(catalog)?;
        router.prepare(&self.requests, &Silent)?;
        Ok(Trial { tester: self, router, verdicts: vec![OnceLock::new(); self.cases.len()] })
    }

    /// Gives `scratch`, a copy of the catalog, the triggers that it would have after `edits`.
    pub(super) fn stage<'e>(&self, scratch: &mut Catalog, edits: impl IntoIterator<Item = &'e Edit>) {
        for (copy, skill) in scratch.skills.iter_mut().zip(&self.catalog.skills) {
            copy.triggers.clone_from(&skill.triggers);
        }
        for edit in edits {
            let is_keyword = is_hooked(self.catalog, self.catalog.skill(edit.skill));
            let origin = if is_keyword { Origin::Hook } else { Origin::Frontmatter };
            let skill = &mut scratch.skills[edit.skill.index()];
            skill.triggers.retain(|trigger| Some(&trigger.normalized) != edit.narrows.as_ref());
            let trigger = |phrase: &String| Trigger::new(phrase, origin, skill.source.clone());
            let added: Vec<_> = edit.phrases.iter().map(trigger).collect();
            skill.triggers.extend(added);
        }
    }

    /// Whether the case fails whenever `skill` fires.
    pub(super) fn rejects(&self, case: usize, skill: SkillId) -> bool {
        let judge = &self.judges[case];
        !judge.is_neutral(skill)
            && !self.expected[case].contains(&skill)
            && judge.outcome(&[skill]) != Outcome::Pass
    }

    /// Whether every skill that the case names is loaded. No edit helps a case that names another.
    pub(super) fn can_pass(&self, case: usize) -> bool {
        let labels = &self.cases[case];
        labels.unknown_forbidden.is_none() && self.expected[case].len() == labels.expected.skills().len()
    }
}
