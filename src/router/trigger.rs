//! Fires every skill with a trigger phrase that the request contains as whole words, or with a hook rule that it meets.

pub(super) mod finder;

use foldhash::HashMap;
use regex::Regex;

use super::build::BuildContext;
use super::kind::{Kind, NoSettings, factory};
use super::refusal::Refusals;
use super::{Evidence, Request, Router, RouterFailure, Routing};
use crate::catalog::{Field, Origin, SkillId};
use crate::diagnostic::Source;
use crate::{Error, text};
use finder::Finder;

pub(super) const KIND: Kind =
    Kind { reads_only_triggers: true, ..Kind::proxy("trigger", |table| factory(table, TriggerRouter::new)) };

struct TriggerRouter {
    finder: Finder,
    /// For each pattern, the skills that have it.
    owners: Vec<Vec<Owner>>,
    hooks: Vec<(HookRule, Owner)>,
    refusals: Refusals,
}

/// A rule of `skill-rules.json`, matched as its hook does: on the request as typed, in any case.
enum HookRule {
    Keyword(String),
    Pattern(Regex),
}

struct Owner {
    skill: SkillId,
    /// The phrase's length in characters: the longer match is the more specific.
    length: f32,
    evidence: Evidence,
}

impl Owner {
    fn new(skill: SkillId, length: usize, text: &str, source: &Source) -> Self {
        let evidence = Evidence { text: text.to_owned(), field: Field::Trigger, source: source.clone() };
        Self { skill, length: length as f32, evidence }
    }
}

impl TriggerRouter {
    fn new(site: BuildContext<'_>, _: NoSettings) -> Result<Self, Error> {
        let catalog = site.context.catalog;
        let (mut patterns, mut owners) = (Vec::new(), Vec::<Vec<Owner>>::new());
        let (mut known, mut hooks) = (HashMap::default(), Vec::new());
        for (id, skill) in catalog.skills().filter(|(_, skill)| skill.is_reachable()) {
            let owner = |text: &str, source: &Source| {
                let length = text.chars().filter(|c| c.is_alphanumeric() || *c == ' ').count().max(1);
                Owner::new(id, length, text, source)
            };
            for keyword in skill.triggers.iter().filter(|trigger| trigger.origin == Origin::Hook) {
                let rule = HookRule::Keyword(keyword.phrase.to_lowercase());
                hooks.push((rule, owner(&keyword.phrase, &keyword.source)));
            }
            for pattern in &skill.patterns {
                let rule = HookRule::Pattern(pattern.regex.clone());
                hooks.push((rule, owner(pattern.regex.as_str(), &pattern.source)));
            }
            let phrases = skill.distinct_triggers().filter(|trigger| trigger.origin != Origin::Hook);
            for trigger in phrases.filter(|trigger| !trigger.normalized.is_empty()) {
                let pattern = *known.entry(text::phrase_key(&trigger.normalized)).or_insert_with_key(|key| {
                    patterns.push(key.clone());
                    owners.push(Vec::with_capacity(1));
                    owners.len() - 1
                });
                let length = trigger.normalized.chars().count();
                owners[pattern].push(Owner::new(id, length, &trigger.phrase, &trigger.source));
            }
        }
        Ok(Self { finder: Finder::new(patterns), owners, hooks, refusals: Refusals::new(catalog) })
    }

    /// Each phrase that matched, once, in order of mention.
    fn matches(&self, request: &Request<'_>) -> Vec<&Owner> {
        // A hook heeds no refusal, so only the phrases are kept from them.
        let phrases = self.refusals.with_asked(request, |asked| self.phrases(asked)).unwrap_or_default();
        let typed = if self.hooks.is_empty() { String::new() } else { request.text.to_lowercase() };
        let hooked = self.hooks.iter().filter(|(rule, _)| match rule {
            HookRule::Keyword(keyword) => typed.contains(keyword),
            HookRule::Pattern(regex) => regex.is_match(request.text),
        });
        phrases.into_iter().chain(hooked.map(|(_, owner)| owner)).collect()
    }

    fn phrases(&self, request: &Request<'_>) -> Vec<&Owner> {
        let key = text::phrase_key(&request.normalized);
        let mut found: Vec<_> = self.finder.all_in(&key).collect();
        // Part of a placeholder matches nothing, but a trigger may spell one out in full.
        let key_of = |text: &str| text::phrase_key(&text::normalize(text));
        let placeholders: foldhash::HashSet<_> = text::placeholders(request.text).map(key_of).collect();
        if !placeholders.is_empty() {
            let key = key_of(request.text);
            let spells_one = |part: &str| placeholders.iter().any(|whole| part.contains(whole));
            found.extend(self.finder.all_in(&key).filter(|(_, place)| spells_one(&key[place.clone()])));
        }
        found.sort_unstable_by_key(|(pattern, place)| (*pattern, place.start));
        found.dedup_by_key(|(pattern, _)| *pattern);
        found.sort_by_key(|(_, place)| place.start);
        found.into_iter().flat_map(|(pattern, _)| &self.owners[pattern]).collect()
    }
}

impl Router for TriggerRouter {
    fn route(&self, request: &Request<'_>, depth: usize) -> Result<Routing, RouterFailure> {
        Ok(Routing::matched(self.matches(request).iter().map(|owner| (owner.skill, owner.length)), depth))
    }

    fn settings(&self) -> serde_json::Value {
        serde_json::json!({"kind": KIND.name})
    }

    fn evidence(&self, request: &Request<'_>, skill: SkillId) -> Vec<Evidence> {
        let mut owners = self.matches(request);
        owners.retain(|owner| owner.skill == skill);
        owners.sort_by(|a, b| b.length.total_cmp(&a.length));
        owners.into_iter().map(|owner| owner.evidence.clone()).collect()
    }
}
