//! One agent's library with the turns that it serves, which is all that a price depends on.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::Path;

use super::turns::Turn;
use super::{Settings, Usage};
use crate::catalog::{Catalog, Skill, Tier};
use crate::diagnostic::Diagnostic;
use crate::fixture::Case;
use crate::library::AgentView;
use crate::runtime::{Cap, Entry, Listing, Runtime};

const ASSUMED_WINDOW: usize = 200_000;

/// A variant of the library, such as a sample or a tier plan, is the same view with another `catalog`.
#[derive(Clone, Copy)]
pub(crate) struct PricedView<'a> {
    pub runtime: &'a Runtime,
    pub catalog: &'a Catalog,
    pub settings: &'a Settings,
    pub cases: &'a [Case],
    pub usage: &'a Usage,
    /// The turns that went through the hook's router. Without any, the hook is free and no share is known.
    pub(super) routed: &'a [Turn],
}

impl<'a> PricedView<'a> {
    pub(crate) fn new(
        agent: &'a AgentView,
        settings: &'a Settings,
        cases: &'a [Case],
        usage: &'a Usage,
    ) -> Self {
        Self { runtime: &agent.runtime, catalog: agent.skills_alone(), settings, cases, usage, routed: &[] }
    }

    /// The same library when the agent has other settings.
    pub(crate) fn under(self, runtime: &'a Runtime) -> Self {
        Self { runtime, ..self }
    }

    /// What is wrong with the library, its cases or its usage.
    pub(super) fn diagnostics(&self) -> Vec<Diagnostic> {
        self.catalog.diagnostics.iter().chain(&self.usage.diagnostics).cloned().collect()
    }

    /// The model's context window, in tokens.
    pub(super) fn window(&self) -> usize {
        self.runtime.settings().context_window.map_or(ASSUMED_WINDOW, NonZeroUsize::get)
    }

    pub(super) fn count(&self, text: &str) -> usize {
        self.settings.tokenizer.count(text)
    }

    pub(super) fn manifest(&self, cap: Cap) -> Listing<'a> {
        self.runtime.manifest(self.catalog, cap)
    }

    /// The tokens that one more skill adds to a listing.
    pub(crate) fn weight(&self, skill: &Skill, cap: Cap) -> usize {
        self.growth(|times| self.runtime.list(self.catalog, std::iter::repeat_n(skill, times), cap).text)
    }

    /// The tokens of the listing that the agent sends, and those of each skill in it, by its file.
    pub(crate) fn as_sent(&self) -> (usize, BTreeMap<&'a Path, usize>) {
        let (sent, whole) = (self.manifest(self.runtime.usual_cap()), self.manifest(Cap::Uncapped));
        let whole: BTreeMap<_, _> = whole.entries.iter().map(|entry| (&entry.skill.path, entry)).collect();
        let weight = |entry: &Entry<'a>| {
            let cut = whole.get(&entry.skill.path).filter(|_| entry.shortened).map_or(0, |whole| {
                self.count(&whole.description).saturating_sub(self.count(&entry.description))
            });
            let weight = if entry.is_behind {
                self.weight_behind(entry.skill)
            } else {
                self.weight(entry.skill, Cap::Uncapped)
            };
            weight.saturating_sub(cut)
        };
        let weighed = sent.entries.iter().map(|entry| (entry, weight(entry)));
        let (cut, uncut): (Vec<_>, Vec<_>) = weighed.partition(|(entry, _)| entry.shortened);
        // An agent may also drop the markup around a cut description, so those share what the others leave.
        let frame = sent.entries.first().map_or(0, |first| {
            let alone = self.runtime.list(self.catalog, [first.skill], Cap::Uncapped).text;
            self.count(&alone).saturating_sub(self.weight(first.skill, Cap::Uncapped))
        });
        let [estimated, taken] =
            [&cut, &uncut].map(|part| part.iter().map(|(_, weight)| weight).sum::<usize>());
        let total = self.count(&sent.text);
        let room = total.saturating_sub(frame + taken).min(estimated);
        let cut = cut
            .into_iter()
            .map(|(entry, weight)| (entry, (weight * room).checked_div(estimated).unwrap_or(0)));
        let each = cut.chain(uncut).map(|(entry, weight)| (entry.skill.path.as_path(), weight));
        (total + sent.fixed.tokens, each.collect())
    }

    /// Whether the agent's budget drops a skill or shortens a description.
    pub(crate) fn is_cut(&self) -> bool {
        let sent = self.manifest(self.runtime.usual_cap());
        !sent.dropped.is_empty() || sent.entries.iter().any(|entry| entry.shortened)
    }

    /// A budget for `tier` that holds every listed skill but the unused. `None` if it could move none of those.
    pub(crate) fn budget_without(&self, is_unused: impl Fn(&Skill) -> bool) -> Option<usize> {
        let is_fixed = |skill: &Skill| skill.plugin.is_some() && self.runtime.profile.plugins_are_fixed;
        let moves = |skill: &Skill| skill.tier == Tier::A && is_unused(skill) && !is_fixed(skill);
        let reachable = self.catalog.skills.iter().filter(|skill| skill.tier != Tier::C);
        let (behind, kept): (Vec<_>, Vec<_>) =
            reachable.partition(|skill| skill.tier == Tier::B || moves(skill));
        let listing = self.runtime.list_tiers(self.catalog, kept, behind, Cap::Budgeted);
        // The planner adds up estimates, so an exact figure could leave a used skill no room.
        let tokens = (self.count(&listing.text) + listing.fixed.tokens + 5).next_multiple_of(10);
        self.catalog.skills.iter().any(moves).then_some(tokens)
    }

    /// The part of [`weight`](Self::weight) that a skill keeps in tier B.
    pub(crate) fn weight_behind(&self, skill: &Skill) -> usize {
        let behind = |times| std::iter::repeat_n(skill, times);
        self.growth(|times| self.runtime.list_tiers(self.catalog, [], behind(times), Cap::Uncapped).text)
    }

    /// The difference between listing a skill twice and once, which leaves out the listing's frame.
    fn growth(&self, listed: impl Fn(usize) -> String) -> usize {
        self.count(&listed(2)).saturating_sub(self.count(&listed(1)))
    }
}
