//! Discards drafts before they cost a call: by the gate's harm rule, the offline routers and the agent's limits.

use std::collections::BTreeMap;

use super::judge::{Answer, ask};
use super::{Input, Measure};
use crate::Error;
use crate::catalog::{Catalog, SkillId};
use crate::gate::harm;
use crate::progress::Silent;
use crate::text::{self, count};

/// One case under a proxy is noise, and so is a small share of many.
const LEAST_TAKEN: usize = 2;
const LEAST_SHARE: usize = 10;

pub(super) struct Screen<'a> {
    input: &'a Input<'a>,
    /// Each proxy's answers on the library as it is.
    before: Vec<Vec<Answer>>,
    /// `None` when shortening, which only makes room.
    listing: Option<Measure>,
}

pub(super) struct Objection {
    pub reason: String,
    /// The skills that it is about.
    pub skills: Vec<SkillId>,
}

impl<'a> Screen<'a> {
    pub(super) fn new(input: &'a Input<'a>, listing: Option<Measure>) -> Result<Self, Error> {
        Ok(Self { input, before: replay(input, input.catalog)?, listing })
    }

    /// What is wrong with the text itself.
    pub(super) fn fault_in(&self, skill: SkillId, draft: &str) -> Option<&'static str> {
        let old = &self.input.catalog.skill(skill).description;
        let is_loud = |text: &str| {
            let count = |is: fn(char) -> bool| text.chars().filter(|c| is(*c)).count();
            count(char::is_uppercase) > count(char::is_lowercase).max(20)
        };
        if text::normalize(draft) == text::normalize(old) {
            Some("it is the old description")
        } else if is_loud(draft) && !is_loud(old) {
            Some("it is mostly in capitals")
        } else if (self.input.is_flagged)(draft) && !(self.input.is_flagged)(old) {
            Some("it holds a flagged name")
        } else if text::placeholders(draft).any(|name| !old.contains(name)) {
            Some("it holds a case's made-up name")
        } else {
            None
        }
    }

    /// Why `variant`, in which `edited` have new descriptions, is not worth asking about.
    pub(super) fn objection(
        &self,
        variant: &Catalog,
        edited: &[SkillId],
    ) -> Result<Option<Objection>, Error> {
        let input = self.input;
        if let Some(cut) = edited.iter().find(|id| !input.audience.shows_whole(variant, **id)) {
            return Ok(Some(Objection { reason: "the agent would cut it short".into(), skills: vec![*cut] }));
        }
        if let Some(harm) = harm::of_rewording(input.catalog, variant, input.cases).into_iter().next() {
            let named = [Some(&harm.skill), harm.rival.as_ref()].into_iter().flatten();
            let skills = named.filter_map(|name| variant.find(name)).collect();
            return Ok(Some(Objection {
                reason: format!("it would fail the gate: {}", harm.diagnostic.message),
                skills,
            }));
        }
        if let Some(before) = &self.listing
            && let Some(lost) =
                input.audience.measure(variant).crowded_out.difference(&before.crowded_out).next()
        {
            let reason = format!("the agent's budget would no longer hold the description of {lost}");
            return Ok(Some(Objection { reason, skills: Vec::new() }));
        }
        self.theft(variant, edited)
    }

    /// A neighbour whose cases go to an edited skill under every proxy.
    fn theft(&self, variant: &Catalog, edited: &[SkillId]) -> Result<Option<Objection>, Error> {
        let (input, after) = (self.input, replay(self.input, variant)?);
        let mut neighbours = BTreeMap::<Option<SkillId>, (usize, Vec<SkillId>)>::new();
        for case in
            (0..input.cases.len()).filter(|case| self.before.iter().all(|answers| answers[*case].passed()))
        {
            let takes = |id: &&SkillId| after.iter().all(|answers| answers[case].intruders.contains(id));
            let taker = edited.iter().find(takes);
            for owner in input.owners(case) {
                let (passed, takers) = neighbours.entry(owner).or_default();
                *passed += 1;
                takers.extend(taker);
            }
        }
        let robbed = neighbours
            .into_iter()
            .find(|(_, (passed, takers))| takers.len() >= LEAST_TAKEN.max(passed / LEAST_SHARE));
        Ok(robbed.map(|(owner, (_, skills))| {
            let (cases, owner) = (count(skills.len(), "case"), input.owner_name(owner));
            Objection { reason: format!("under the offline routers it takes {cases} from {owner}"), skills }
        }))
    }
}

fn replay(input: &Input<'_>, catalog: &Catalog) -> Result<Vec<Vec<Answer>>, Error> {
    let all: Vec<_> = (0..input.cases.len()).map(|case| (case, 0)).collect();
    input.proxies.iter().map(|build| ask(input, &*build(catalog)?, &all, &Silent)).collect()
}
