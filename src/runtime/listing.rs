//! The manifest: some skills in a runtime's layout, with or without its budget.

mod codex;
mod lines;
mod xml;

use std::borrow::Cow;

use super::discover::relative_folder;
use super::{Profile, Runtime};
use crate::catalog::{Catalog, Skill};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cap {
    Budgeted,
    Uncapped,
}

/// The size of a runtime's own instructions. Their wording is its maker's, and is not reproduced.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Fixed {
    pub chars: usize,
    /// Under o200k. Plain English comes within a few tokens of that under cl100k.
    pub tokens: usize,
}

/// One skill in a listing.
#[derive(Debug, Clone)]
pub(crate) struct Entry<'a> {
    pub skill: &'a Skill,
    name: &'a str,
    /// As the model sees it.
    pub description: Cow<'a, str>,
    /// The budget took some of the description, or all of it.
    pub shortened: bool,
    root: String,
    /// The skill's folder, from `root` on.
    folder: String,
}

#[derive(Debug, Default)]
pub(crate) struct Listing<'a> {
    /// Without the fixed instructions.
    pub text: String,
    pub fixed: Fixed,
    pub entries: Vec<Entry<'a>>,
    pub dropped: Vec<&'a Skill>,
    /// The skills did not fit together, as opposed to one description being too long.
    pub overflowed: bool,
    /// The budget, in words; empty when there is none.
    pub budget: String,
}

impl Listing<'_> {
    pub(crate) fn is_cut(&self) -> bool {
        !self.dropped.is_empty() || self.entries.iter().any(|entry| entry.shortened)
    }
}

impl Entry<'_> {
    fn path(&self) -> String {
        format!("{}/{}/SKILL.md", self.root, self.folder)
    }

    /// Cuts a description of over `limit` characters to that length, `ellipsis` included.
    fn cut(&mut self, limit: usize, ellipsis: &str) {
        if self.description.chars().nth(limit).is_some() {
            let kept = self.description.chars().take(limit.saturating_sub(ellipsis.chars().count()));
            self.description = kept.chain(ellipsis.chars().take(limit)).collect::<String>().into();
            self.shortened = true;
        }
    }
}

/// Length as JavaScript measures it, which is what the budgets count.
pub(crate) fn utf16_length(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The last of `range` that `fits`, given that all before it fit too.
pub(crate) fn largest(range: std::ops::RangeInclusive<usize>, fits: impl Fn(usize) -> bool) -> Option<usize> {
    let candidates: Vec<_> = range.collect();
    candidates.partition_point(|candidate| fits(*candidate)).checked_sub(1).map(|last| candidates[last])
}

impl Runtime<'_> {
    /// The listing of `skills`, which come from `catalog`, whatever their tier.
    pub(crate) fn list<'a>(
        &self,
        catalog: &Catalog,
        skills: impl IntoIterator<Item = &'a Skill>,
        cap: Cap,
    ) -> Listing<'a> {
        let entry = |skill: &'a Skill| Entry {
            skill,
            name: self.listed_name(skill),
            description: self.listed_description(skill),
            shortened: false,
            root: self.shown_root(catalog, skill),
            folder: relative_folder(catalog, skill),
        };
        let entries: Vec<_> = skills.into_iter().map(entry).collect();
        match self.profile {
            Profile::AgentSkills => xml::reference(entries),
            _ if entries.is_empty() => Listing::default(),
            Profile::OpenClaw => xml::openclaw(self, entries, cap),
            Profile::Pi | Profile::TypeClaw => xml::pi(entries),
            Profile::Codex => codex::list(self, entries, cap),
            Profile::ClaudeCode => lines::claude_code(self, entries, cap),
            Profile::Hermes => lines::hermes(self, entries, cap),
        }
    }

    pub(super) fn listed_name<'a>(&self, skill: &'a Skill) -> &'a str {
        skill.alias.as_deref().filter(|_| self.profile != Profile::ClaudeCode).unwrap_or(skill.name())
    }

    fn listed_description<'a>(&self, skill: &'a Skill) -> Cow<'a, str> {
        match self.profile {
            Profile::ClaudeCode if self.host.get(["skillOverrides", skill.name()]) == "name-only" => {
                "".into()
            }
            Profile::ClaudeCode => lines::claude_code_description(skill),
            Profile::Codex => on_one_line(&skill.description).into(),
            Profile::Hermes => skill.description.trim_matches(['"', '\'']).into(),
            _ => skill.description.as_str().into(),
        }
    }
}
