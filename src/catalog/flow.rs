//! How skills hand work to each other: events and hooks.

use super::{Catalog, Skill, SkillId, skill_file::split_list};
use crate::diagnostic::Source;
use crate::yaml::Node;

/// An event's or a skill's name in the frontmatter.
#[derive(Debug, Clone)]
pub(crate) struct Mention<'a> {
    pub name: &'a str,
    pub source: Source,
}

impl Skill {
    pub(crate) fn events_in(&self) -> Vec<Mention<'_>> {
        self.mentions(self.frontmatter.get("events_in"))
    }

    pub(crate) fn events_out(&self) -> Vec<Mention<'_>> {
        self.mentions(self.frontmatter.get("events_out"))
    }

    /// The skills under `hooks: {WHEN: [...]}`, where `when` is `post` or `on_error`.
    pub(crate) fn hooks(&self, when: &str) -> Vec<Mention<'_>> {
        self.mentions(self.frontmatter.get("hooks").and_then(|hooks| hooks.get(when)))
    }

    fn mentions<'a>(&self, list: Option<&'a Node>) -> Vec<Mention<'a>> {
        let items = list.map_or(&[][..], Node::items).iter();
        let names = items.flat_map(|item| {
            split_list(item.text().unwrap_or_default()).into_iter().map(move |name| (name, item))
        });
        names.map(|(name, item)| Mention { name, source: self.source.at(item.line, item.column) }).collect()
    }
}

impl Catalog {
    /// `skills`, given in order of mention, with each moved behind those that feed it.
    /// In a cycle the first mentioned goes first.
    pub(crate) fn in_event_order(&self, skills: &[SkillId]) -> Vec<SkillId> {
        let feeds = |from: SkillId, to: SkillId| {
            let taken = self.skill(to).events_in();
            self.skill(from).events_out().iter().any(|sent| taken.iter().any(|event| event.name == sent.name))
        };
        in_order(skills.to_vec(), |from, to| feeds(*from, *to))
    }
}

/// `waiting`, with each moved behind those that lead to it. In a cycle the first goes first.
pub(crate) fn in_order<T>(mut waiting: Vec<T>, leads: impl Fn(&T, &T) -> bool) -> Vec<T> {
    let mut ordered = Vec::with_capacity(waiting.len());
    while !waiting.is_empty() {
        let places = 0..waiting.len();
        let is_ready = |next: &usize| {
            !places.clone().any(|other| other != *next && leads(&waiting[other], &waiting[*next]))
        };
        let next = places.clone().find(is_ready).unwrap_or(0);
        ordered.push(waiting.remove(next));
    }
    ordered
}
