//! The manifest: some skills in a runtime's layout, with or without its budget.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Arc;

use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::Runtime;
use super::reading::{LoadResult, Reading};
use crate::catalog::{Catalog, Role, Skill, Tier};
use crate::text::escape_xml;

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
    pub name: Cow<'a, str>,
    pub(super) alias: Option<String>,
    pub(super) load_result: LoadResult,
    /// A skill of tier B, which this agent names all the same.
    pub is_behind: bool,
    /// As the model sees it, less the listing's escapes.
    pub description: Cow<'a, str>,
    /// The budget took some of the description, or all of it.
    pub shortened: bool,
    /// The label of the skills folder that it was found in, and that folder as the listing shows it.
    pub label: &'a str,
    pub root: String,
    /// The skill's folder, from `root` on.
    pub folder: String,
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
    /// That of the tightest installation.
    pub room: Option<Room>,
    /// Empty when no budget is applied.
    pub installations: Vec<Installation>,
    /// What every user of this agent should hear once, such as that it sends no descriptions.
    pub notice: Option<String>,
}

/// Skills that users have together, and that so share one budget.
#[derive(Debug, Clone)]
pub(crate) struct Installation {
    /// The plugin that is installed alone; `None` for the project's own skills and the plugins that go with them.
    pub plugin: Option<Arc<str>>,
    pub room: Option<Room>,
    pub overflowed: bool,
}

impl Installation {
    /// Of several, the one with the least room, in words.
    pub(crate) fn tightest(parts: &[Self]) -> Option<String> {
        let rooms = parts.iter().filter_map(|part| Some((&part.plugin, part.room?)));
        let (plugin, _) = rooms.max_by_key(|(_, room)| room.needed).filter(|_| parts.len() > 1)?;
        Some(
            plugin
                .as_ref()
                .map_or("the skills outside any plugin".to_owned(), |name| format!("the plugin `{name}`")),
        )
    }
}

/// How a listing stands to the agent's budget.
#[derive(Debug, Clone, Copy, serde::Serialize)]
pub(crate) struct Room {
    /// What it would take with nothing left out, the agent's own skills included.
    pub needed: usize,
    pub limit: usize,
    /// `characters` or `tokens`.
    pub unit: &'static str,
}

/// How much of a skill an agent's model is shown. A baseline stores it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Visibility {
    Described,
    /// The budget took the end of its description. A baseline tells that by the text.
    #[serde(rename(serialize = "described"))]
    Cut,
    NameOnly,
    /// The budget left it only its name.
    Squeezed,
    /// The budget left it out.
    Dropped,
    #[default]
    Absent,
}

impl Visibility {
    pub(crate) fn is_listed(self) -> bool {
        !matches!(self, Self::Dropped | Self::Absent)
    }

    pub(crate) fn is_described(self) -> bool {
        matches!(self, Self::Described | Self::Cut)
    }

    /// Whether the budget took the whole description, or the whole entry.
    pub(crate) fn is_by_budget(self) -> bool {
        matches!(self, Self::Squeezed | Self::Dropped)
    }

    /// Whether the model loses the skill's name or its description, against `before`.
    pub(crate) fn is_below(self, before: Self) -> bool {
        (self.is_listed(), self.is_described()) < (before.is_listed(), before.is_described())
    }
}

impl<'a> Listing<'a> {
    pub(crate) fn visibility(&self, entry: &Entry<'_>) -> Visibility {
        // An agent that sends no descriptions has said so, and loses none to its budget.
        match (entry.description.is_empty(), entry.shortened && self.notice.is_none()) {
            (false, false) => Visibility::Described,
            (false, true) => Visibility::Cut,
            (true, false) => Visibility::NameOnly,
            (true, true) => Visibility::Squeezed,
        }
    }

    /// The entries that the model can choose without the resolver.
    pub(crate) fn in_front(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.iter().filter(|entry| !entry.is_behind)
    }
}

impl Entry<'_> {
    /// The budget left nothing of its description.
    pub(crate) fn lost_all(&self) -> bool {
        self.shortened && self.description.is_empty()
    }

    pub(super) fn is_listed(&self) -> bool {
        self.skill.tier == Tier::A
    }

    /// How the skill's folder ends where settings name it.
    pub(super) fn settings_path(&self) -> String {
        format!("{}/{}", if self.label.contains("skills") { self.label } else { "skills" }, self.folder)
    }

    pub(super) fn line(&self) -> String {
        let colon = if self.description.is_empty() { "" } else { ": " };
        format!("- {}{colon}{}", self.name, self.description)
    }

    pub(super) fn path(&self) -> String {
        format!("{}/{}/SKILL.md", self.root, self.folder)
    }

    /// Cuts a description of over `limit` characters to that length, `ellipsis` included.
    pub(super) fn cut(&mut self, limit: usize, ellipsis: &str) {
        if self.description.chars().nth(limit).is_some() {
            let kept = self.description.chars().take(limit.saturating_sub(ellipsis.chars().count()));
            self.description = kept.chain(ellipsis.chars().take(limit)).collect::<String>().into();
            self.shortened = true;
        }
    }
}

/// The agent reads a package's skills only once work reaches that package.
pub(crate) fn loads_later(catalog: &Catalog, skill: &Skill) -> bool {
    catalog.layout.roots.get(skill.root).is_some_and(|root| root.role == Role::Package)
}

/// Length as JavaScript measures it, which is what the budgets count.
pub(crate) fn utf16_length(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

/// The first `units` of `text`, as JavaScript cuts. Half of a character becomes `half`.
pub(super) fn utf16_prefix(text: &str, units: usize, half: char) -> String {
    char::decode_utf16(text.encode_utf16().take(units)).map(|c| c.unwrap_or(half)).collect()
}

/// English collation, near enough for names: signs, digits, then letters; accents and case only break ties.
pub(super) fn collation_key(name: &str) -> (Vec<u32>, String, Reverse<String>) {
    const SIGNS: &str = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
    let weight = |c: char| {
        if c.is_alphanumeric() { None } else { SIGNS.find(c) }.map_or(c as u32 + 64, |at| at as u32)
    };
    let lower = name.to_lowercase();
    (lower.nfd().filter(|c| !is_combining_mark(*c)).map(weight).collect(), lower, Reverse(name.to_owned()))
}

pub(super) fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The last of `range` that `fits`, given that all before it fit too.
pub(crate) fn largest(range: std::ops::RangeInclusive<usize>, fits: impl Fn(usize) -> bool) -> Option<usize> {
    let candidates: Vec<_> = range.collect();
    candidates.partition_point(|candidate| fits(*candidate)).checked_sub(1).map(|last| candidates[last])
}

/// The `<available_skills>` element, with one `<skill>` an entry.
pub(super) fn xml(entries: &[Entry<'_>]) -> String {
    xml_with(entries, escape_xml)
}

/// The same for an agent that escapes otherwise.
pub(super) fn xml_with(entries: &[Entry<'_>], escape: fn(&str) -> String) -> String {
    if entries.is_empty() {
        return String::new();
    }
    let block = |entry: &Entry<'_>| {
        let description = match &*entry.description {
            "" => String::new(),
            text => format!("    <description>{}</description>\n", escape(text)),
        };
        let (name, path) = (escape(&entry.name), escape(&entry.path()));
        format!(
            "  <skill>\n    <name>{name}</name>\n{description}    <location>{path}</location>\n  </skill>\n"
        )
    };
    let blocks: String = entries.par_iter().with_min_len(1024).map(block).collect();
    format!("<available_skills>\n{blocks}</available_skills>")
}

impl Runtime {
    /// The listing of `skills`, which come from `catalog`, whatever their tier.
    pub(crate) fn list<'a>(
        &self,
        catalog: &'a Catalog,
        skills: impl IntoIterator<Item = &'a Skill>,
        cap: Cap,
    ) -> Listing<'a> {
        self.list_tiers(catalog, skills, [], cap)
    }

    /// The same, with `behind` as tier B, of which some agents keep the names.
    pub(crate) fn list_tiers<'a>(
        &self,
        catalog: &'a Catalog,
        skills: impl IntoIterator<Item = &'a Skill>,
        behind: impl IntoIterator<Item = &'a Skill>,
        cap: Cap,
    ) -> Listing<'a> {
        let mut entries = self.entries(catalog, skills.into_iter().filter(|skill| !skill.is_subagent()));
        if self.profile.names_tier_b {
            let mut named = self.entries(catalog, behind);
            named.retain(|entry| {
                entry.load_result.obstacle().is_none()
                    && !entry.skill.switched_off
                    && !loads_later(catalog, entry.skill)
            });
            self.agent.keep_enabled(self, &mut named);
            entries.extend(named.into_iter().map(|entry| Entry { is_behind: true, ..entry }));
        }
        if entries.is_empty() && !self.profile.lists_when_empty {
            return Listing::default();
        }
        match cap {
            Cap::Budgeted => self.list_by_installation(&catalog.layout, entries),
            Cap::Uncapped => self.agent.list(self, entries, cap),
        }
    }

    /// `text`, a name or a description, exactly as the listing writes it.
    pub(crate) fn escaped(&self, text: &str) -> String {
        self.agent.escape(text)
    }

    pub(super) fn entries<'a>(
        &self,
        catalog: &'a Catalog,
        skills: impl IntoIterator<Item = &'a Skill>,
    ) -> Vec<Entry<'a>> {
        let skills = Vec::from_iter(skills);
        skills.into_par_iter().with_min_len(16).map(|skill| self.entry(catalog, skill)).collect()
    }

    fn entry<'a>(&self, catalog: &'a Catalog, skill: &'a Skill) -> Entry<'a> {
        let Reading { name, alias, description, load_result } =
            self.reader_of(skill).read(skill).checked(skill);
        let (label, mut folder) = (catalog.root_label(skill), catalog.relative_folder(skill));
        let copy = self.copied_roots.get(skill.root).cloned().flatten();
        // A manifest may name the skill's own folder.
        if copy.is_some() && catalog.layout.roots[skill.root].folder == skill.folder() {
            folder.clear();
        }
        let root =
            copy.filter(|_| self.settings.path_prefix.is_none()).unwrap_or_else(|| self.shown_root(label));
        Entry {
            skill,
            name,
            alias,
            load_result,
            is_behind: false,
            description,
            shortened: false,
            label,
            root,
            folder,
        }
    }
}
