//! Discards drafts before they cost a call: by the gate's harm rule, the offline routers and the agent's limits.

use std::collections::BTreeMap;

use super::{Input, Measure, Objection, owners};
use crate::Error;
use crate::catalog::{Catalog, SkillId};
use crate::gate::harm;
use crate::improve::verifier::Verifier;
use crate::text::{self, count};

/// One case under a proxy is noise, and so is a small share of many.
const LEAST_TAKEN: usize = 2;
const LEAST_SHARE: usize = 10;

pub(super) struct Screen<'a> {
    input: &'a Input<'a>,
    proxies: Vec<Verifier<'a>>,
    /// `None` when shortening, which only makes room.
    listing: Option<Measure>,
}

impl<'a> Screen<'a> {
    pub(super) fn new(input: &'a Input<'a>, listing: Option<Measure>) -> Result<Self, Error> {
        let proxies = input.proxies.iter().map(|build| Verifier::offline(input.cases, *build));
        Ok(Self { input, proxies: proxies.collect::<Result<_, _>>()?, listing })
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
        } else if text::has_redaction_mark(draft) && !text::has_redaction_mark(old) {
            Some("it holds the mark of a masked name or secret")
        } else if text::placeholders(draft).any(|name| !old.contains(name)) {
            Some("it holds a case's made-up name")
        } else {
            None
        }
    }

    /// Why `variant`, in which `edited` have new descriptions, is not worth asking about.
    pub(super) fn objection(
        &mut self,
        variant: &Catalog,
        edited: &[SkillId],
    ) -> Result<Option<Objection>, Error> {
        let input = self.input;
        if let Some(cut) = edited.iter().find(|id| !input.listings.shows_whole(variant, **id)) {
            return Ok(Some(Objection {
                skills: vec![*cut],
                ..Objection::new("the agent would cut it short")
            }));
        }
        if let Some(harm) = harm::of_rewording(input.catalog, variant, input.cases.cases).into_iter().next() {
            let named = [Some(&harm.skill), harm.rival.as_ref()].into_iter().flatten();
            let skills = named.filter_map(|name| variant.find(name)).collect();
            let reason = format!("it would fail the gate: {}", harm.diagnostic.message);
            return Ok(Some(Objection { skills, ..Objection::new(reason) }));
        }
        if let Some(before) = &self.listing
            && let Some(lost) =
                input.listings.measure(variant).crowded_out.difference(&before.crowded_out).next()
        {
            let reason = format!("the agent's budget would no longer hold the description of {lost}");
            return Ok(Some(Objection::new(reason)));
        }
        self.takeover(variant, edited)
    }

    /// A neighbour whose cases go to an edited skill under every proxy.
    fn takeover(&mut self, variant: &Catalog, edited: &[SkillId]) -> Result<Option<Objection>, Error> {
        let (mut passing, mut broken) = (self.input.cases.indices(), Vec::new());
        passing.retain(|case| self.proxies.iter().all(|proxy| proxy.before(*case).passed()));
        for proxy in &mut self.proxies {
            broken.push(proxy.effect(&mut proxy.trial(variant)?, edited, &passing)?.broken);
        }
        let mut neighbours = BTreeMap::<Option<SkillId>, (usize, Vec<SkillId>)>::new();
        for case in passing {
            let takes =
                |id: &&SkillId| broken.iter().all(|by| by.get(&case).is_some_and(|ids| ids.contains(id)));
            let taker = edited.iter().find(takes);
            for owner in owners(self.input.cases, case) {
                let (passed, takers) = neighbours.entry(owner).or_default();
                *passed += 1;
                takers.extend(taker);
            }
        }
        let loser = neighbours
            .into_iter()
            .find(|(_, (passed, takers))| takers.len() >= LEAST_TAKEN.max(passed / LEAST_SHARE));
        Ok(loser.map(|(owner, (_, skills))| {
            let (cases, owner) = (count(skills.len(), "case"), self.input.owner_name(owner));
            Objection {
                skills,
                ..Objection::new(format!("under the offline routers it takes {cases} from {owner}"))
            }
        }))
    }
}
