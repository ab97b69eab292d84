//! What a library is compared with: its baseline, or itself at a git revision.

use std::collections::BTreeMap;

use super::baseline::Baseline;
use super::inspection::{Guest, Inspection};
use super::policy::{CaseRule, HarmRule, Policy};
use super::{harm, significance};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::file;
use crate::record::{BaselineChanges, Changes, Harm};

pub(crate) struct Reference {
    /// The baseline's file, or the revision.
    pub name: String,
    pub before: Baseline,
    /// A baseline accepted since the revision. What it already holds was meant.
    pub accepted: Option<Baseline>,
    /// The baseline that the revision itself has.
    pub stored_before: Option<Baseline>,
    /// The new id of each skill whose file was renamed, by its old one.
    pub renamed: BTreeMap<String, String>,
    pub is_revision: bool,
}

impl From<Baseline> for Reference {
    fn from(before: Baseline) -> Self {
        Self {
            name: file::display(before.path()),
            before,
            accepted: None,
            stored_before: None,
            renamed: BTreeMap::new(),
            is_revision: false,
        }
    }
}

impl Reference {
    pub(crate) fn newest(&self) -> &Baseline {
        self.accepted.as_ref().unwrap_or(&self.before)
    }

    /// What differs, and which of it is a harm.
    pub(super) fn changes(&self, now: &Inspection, policy: &Policy) -> Changes {
        let assess = |before: &Baseline, is_partial| {
            let mut changes = harm::assess(before, now, policy, &self.renamed, is_partial);
            if policy.harms == HarmRule::All || policy.cases == CaseRule::Significant {
                changes.harms.extend(significance::harms(now, before, policy));
            }
            changes
        };
        // A revision is looked at with the same flags and PATH.
        let is_partial = !self.is_revision && now.is_part_of(&self.before);
        let mut changes = Changes {
            since: self.name.clone(),
            has_newer_baseline: self.accepted.is_some(),
            ..assess(&self.before, is_partial)
        };
        let Some(accepted) = &self.accepted else { return changes };
        let unaccepted = assess(accepted, now.is_part_of(accepted));
        // One harm to a skill may hide another, so any that is new excuses none.
        let still_fails = |harm: &Harm| {
            unaccepted.harms.iter().filter(|other| other.diagnostic.is_error()).any(|other| {
                [harm, other].iter().all(|harm| harm.diagnostic.code == Code::FewerCases)
                    || other.skills.iter().any(|skill| harm.skills.contains(skill))
            })
        };
        for harm in changes.harms.iter_mut().filter(|harm| harm.diagnostic.is_error()) {
            if !still_fails(harm) && self.was_reviewed(harm, accepted, now) {
                harm.diagnostic.severity = Severity::Note;
                harm.diagnostic.help = "Accepted with this change.".to_owned();
            }
        }
        // A skill that the revision did not list has no old side there, but has one in the baseline.
        let is_missed = |harm: &&Harm| {
            harm.diagnostic.code == Code::TooVague
                && changes.harms.iter().all(|known| !known.skills.contains(&harm.skill))
        };
        let missed: Vec<_> = unaccepted.harms.iter().filter(is_missed).cloned().collect();
        changes.harms.extend(missed);
        changes
    }

    /// Whether `accept` saw the skills of `harm`. A baseline that lacks them, or only has their old lines, shows no
    /// harm to them and yet excuses none.
    fn was_reviewed(&self, harm: &Harm, accepted: &Baseline, now: &Inspection) -> bool {
        let line = |baseline: &Baseline, skill: &String| baseline.snapshot()?.skills.get(skill).cloned();
        let is_renewed = |skill: &String| {
            let old = self.stored_before.as_ref().and_then(|before| line(before, skill));
            line(accepted, skill).is_some_and(|new| !new.is_unreviewed && Some(new) != old)
        };
        let is_of_skills = [Code::LeftListing, Code::LostGround, Code::TooVague, Code::SteeringWording]
            .iter()
            .any(|code| harm.diagnostic.code == *code);
        let has_other_agents = accepted.snapshot().is_some_and(|new| {
            let old = self.stored_before.as_ref().and_then(Baseline::snapshot);
            old.is_some_and(|old| old.facts.agents != new.facts.agents)
                && new.facts.agents == now.snapshot.facts.agents
        });
        !is_of_skills
            || (harm.skills.iter().all(|skill| line(accepted, skill).is_some())
                && (harm.skills.iter().all(is_renewed)
                    || harm.rival.iter().any(is_renewed)
                    || has_other_agents))
    }

    /// The agents that were not detected when the baseline was taken. A revision is looked at by this release.
    pub(super) fn new_guests<'a>(&self, now: &'a Inspection) -> Vec<&'a Guest> {
        let snapshot = self.before.snapshot();
        let is_known = |agent: &str| snapshot.is_some_and(|old| old.facts.listing_tokens.contains_key(agent));
        now.guests.iter().filter(|guest| !self.is_revision && !is_known(guest.agent)).collect()
    }

    /// The inspection's diagnostics, with a warning for each error that was already there.
    pub(super) fn forgive_known(&self, now: &Inspection) -> Vec<Diagnostic> {
        let mut known = foldhash::HashMap::<&str, usize>::default();
        for snapshot in [&self.before].into_iter().chain(&self.accepted).filter_map(Baseline::snapshot) {
            for same in snapshot.facts.errors.chunk_by(|a, b| a == b) {
                let times = known.entry(&same[0]).or_default();
                *times = same.len().max(*times);
            }
        }
        let mut take = |key: &String| {
            known.get_mut(key.as_str()).filter(|times| **times > 0).map(|times| *times -= 1).is_some()
        };
        // A baseline that never looked for subagents cannot tell which of their errors are new.
        let is_blind = self.before.snapshot().is_none_or(|snapshot| !snapshot.facts.knows_subagents);
        let unjudged: foldhash::HashSet<_> = now
            .catalog
            .subagents()
            .iter()
            .filter(|_| is_blind)
            .map(|subagent| &subagent.source.file)
            .collect();
        let (mut diagnostics, guests) = (now.record.diagnostics.clone(), self.new_guests(now));
        for error in diagnostics.iter_mut().filter(|found| found.is_error()) {
            let keys = now.error_keys.get(&(error.code.clone(), error.source.clone()));
            let is_unjudged = unjudged.contains(&error.source.file) && error.code != Code::Privacy;
            if is_unjudged || keys.is_some_and(|keys| keys.iter().all(&mut take)) {
                error.severity = Severity::Warning;
                error.message += " (a known error, so only a warning)";
            } else if let Some(guest) = guests.iter().find(|guest| guest.brings(error)) {
                error.severity = Severity::Warning;
                error.message += &format!(" (the baseline does not know {})", guest.agent);
            }
        }
        diagnostics
    }

    /// `None` unless both sides have outcomes of `router`.
    pub(super) fn case_changes(&self, now: &Inspection, router: &str) -> Option<BaselineChanges> {
        self.newest().require(router).ok().and(now.record.router(router))?;
        let mut changes =
            self.newest().changes(&now.record, router, !self.is_revision && now.is_part_of(self.newest()));
        let lost =
            changes.broken.extract_if(.., |broken| now.lost_to_this_agent.contains(&broken.case)).count();
        changes.known_failures += lost;
        Some(changes)
    }

    /// What about the baseline itself may explain the verdict.
    pub(super) fn advice(&self, now: &Inspection, policy: &Policy, has_passed: bool) -> Vec<String> {
        let (baseline, agent) = (self.newest(), &now.record.cost.runtime);
        let mut advice = Vec::new();
        if baseline.agent() != agent {
            let is_stored = !self.is_revision || self.accepted.is_some();
            advice.push(format!(
                "{} was made for {}, and this run is for {agent}. That alone can change a case's outcome, and the tokens are not compared with it.{}",
                if is_stored { "The baseline" } else { &self.name },
                baseline.agent(),
                if is_stored { " `routeval accept` renews it." } else { "" }
            ));
        }
        let old = self.before.snapshot().filter(|_| !self.is_revision);
        let is_unlisted_then =
            |agent: &&String| old.is_some_and(|old| old.facts.listing_tokens.get(*agent) == Some(&0));
        if let Some(agent) =
            old.and_then(|old| old.facts.agents_in_place_unlike(&now.snapshot.facts).find(is_unlisted_then))
        {
            advice.push(format!(
                "The baseline is that of the whole repository, where {agent} lists no skill. To see what the budget newly cuts, add --since origin/main."
            ));
        }
        let guests: Vec<_> = self.new_guests(now).iter().map(|guest| guest.agent).collect();
        if !guests.is_empty() {
            advice.push(format!(
                "Nothing fails for {} until `routeval accept` has renewed the baseline.",
                guests.join(" or ")
            ));
        }
        if !has_passed && baseline.is_of_another_release() {
            advice.push(
                "The baseline is from another release of routeval, so the upgrade may be the cause. \
                 `routeval accept` on the main branch settles it."
                    .to_owned(),
            );
        } else if baseline.snapshot().is_none() && policy.harms == HarmRule::All {
            advice.push(
                "The baseline is of version 1 and holds no descriptions, so edits to them are not checked. \
                 `routeval accept` on the main branch adds them."
                    .to_owned(),
            );
        }
        advice
    }
}
