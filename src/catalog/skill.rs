//! One skill, as loaded.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::negation;
use crate::diagnostic::Source;
use crate::{text, yaml};

/// What a subagent's id starts with.
pub(super) const SUBAGENT_PREFIX: &str = "agent:";

/// A skill's place in its [`Catalog`](super::Catalog). Skills are sorted by name, so ids are too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SkillId(pub(crate) u32);

impl SkillId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// How the agent's model comes to know of a skill.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Tier {
    /// Listed in the manifest, on every turn.
    A,
    /// Behind the resolver.
    B,
    /// Neither.
    C,
}

/// What an entry of the library is to the agent.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Kind {
    #[default]
    Skill,
    /// A file under `commands/`, whose name is its path there: `a:b` for `a/b.md`.
    Command,
    /// A file under `agents/`, to which the agent can hand a task.
    Subagent,
    /// A tool of an MCP server.
    Tool,
}

impl Kind {
    pub(crate) fn is_tool(self) -> bool {
        self == Self::Tool
    }

    /// One of routeval's own sentences on skills, for entries of this kind. It is static, so no user's text is reworded.
    pub(crate) fn say(self, sentence: &'static str) -> String {
        match self {
            Self::Tool => sentence.replace("skill", "tool").replace("Skill", "Tool"),
            Self::Subagent => sentence.replace("skill", "subagent").replace("Skill", "Subagent"),
            _ => sentence.to_owned(),
        }
    }
}

/// A `SKILL.md`, with the triggers that resolvers give it.
#[derive(Debug, Clone)]
pub struct Skill {
    /// Its id: the folder's name, or `plugin:name`.
    pub(crate) name: Arc<str>,
    pub(crate) plugin: Option<Arc<str>>,
    pub(crate) kind: Kind,
    pub(crate) encoding: crate::file::Encoding,
    /// The frontmatter's `name`, when there is one.
    pub(crate) alias: Option<String>,
    pub(crate) path: PathBuf,
    /// The start of the file.
    pub(crate) source: Source,
    /// Which of the catalog's roots it was found under.
    pub(crate) root: usize,
    pub(crate) description: String,
    pub(crate) when_to_use: String,
    /// Frontmatter triggers, then the resolvers'. A phrase written twice stands twice.
    pub(crate) triggers: Vec<Trigger>,
    /// What a hook matches requests against, besides its triggers.
    pub(crate) patterns: Vec<Pattern>,
    /// The resolver rows whose `(dispatcher for: ...)` names this skill.
    pub(crate) dispatched_from: Vec<Source>,
    pub(crate) frontmatter: Arc<yaml::Node>,
    /// Whether the frontmatter was broken, and read line by line.
    pub(crate) recovered: bool,
    /// Whether `frontmatter` spells a key or a value otherwise than the file does.
    pub(crate) was_tidied: bool,
    /// The whole file, with LF for each CRLF. A lone CR stays, since not every agent ends a line there.
    pub(crate) text: Arc<String>,
    pub(crate) body_start: usize,
    pub(crate) tier: Tier,
    /// The settings put it in tier C, or the agent does not load it, whatever triggers it has.
    pub(crate) switched_off: bool,
    /// It lies where none of the repository's agents looks, and is tested as if it were installed.
    pub(crate) is_uninstalled: bool,
    /// A runtime's budget shortened or dropped its description.
    pub(crate) is_cut: bool,
    /// The name of each skill in its library, to tell when its description points to one.
    pub(crate) library_names: Arc<foldhash::HashSet<Arc<str>>>,
}

#[derive(Debug, Clone)]
pub(crate) struct Trigger {
    pub phrase: String,
    pub normalized: String,
    pub origin: Origin,
    pub source: Source,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Frontmatter,
    /// A phrase that a resolver row quotes or lists.
    Resolver,
    /// A whole unquoted resolver cell, which may describe a request rather than quote one.
    ResolverProse,
    /// A keyword of `skill-rules.json`. It matches inside a word too.
    Hook,
}

#[derive(Debug, Clone)]
pub(crate) struct Pattern {
    pub regex: regex::Regex,
    pub source: Source,
}

impl Trigger {
    pub(crate) fn new(phrase: &str, origin: Origin, source: Source) -> Self {
        Self { phrase: phrase.to_owned(), normalized: text::normalize(phrase), origin, source }
    }
}

/// The part of a skill that a text comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Field {
    Name,
    Description,
    WhenToUse,
    Trigger,
    Body,
    /// A case that taught a router.
    Example,
}

/// A text that should attract requests to its skill.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Passage {
    pub text: String,
    pub field: Field,
    #[serde(flatten)]
    pub source: Source,
}

impl Skill {
    /// Its id: the name of its folder, after `plugin:` if it is a plugin's. A subagent's starts with `agent:`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The frontmatter's `description`; empty when there is none.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The trigger phrases of the frontmatter and of every resolver, each once.
    pub fn triggers(&self) -> impl Iterator<Item = &str> {
        self.distinct_triggers().map(|trigger| trigger.phrase.as_str())
    }

    /// The Markdown after the frontmatter.
    pub fn body(&self) -> &str {
        self.text.get(self.body_start..).unwrap_or_default()
    }

    /// Tells it from every other entry of its catalog. Tools share a file, and a shadowed skill shares a name.
    pub(crate) fn key(&self) -> (&std::path::Path, &str) {
        (&self.path, &self.name)
    }

    pub(crate) fn is_skill(&self) -> bool {
        self.kind == Kind::Skill
    }

    pub(crate) fn is_command(&self) -> bool {
        self.kind == Kind::Command
    }

    pub(crate) fn is_subagent(&self) -> bool {
        self.kind == Kind::Subagent
    }

    /// Its description, then its `when_to_use`.
    pub(crate) fn prose(&self) -> String {
        format!("{}\n{}", self.description, self.when_to_use).trim().to_owned()
    }

    /// The start of its description on one line, as a shortlist shows it.
    pub(crate) fn summary(&self) -> String {
        const CHARACTERS: usize = 160;
        let prose = if self.description.is_empty() { &self.when_to_use } else { &self.description };
        let words =
            prose.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        text::cut(&words.collect::<Vec<_>>().join(" "), CHARACTERS).into_owned()
    }

    /// Its id without a subagent's `agent:`.
    pub(crate) fn full_name(&self) -> &str {
        self.name.strip_prefix(SUBAGENT_PREFIX).filter(|_| self.is_subagent()).unwrap_or(&self.name)
    }

    /// The name without its plugin's.
    pub(crate) fn bare_name(&self) -> &str {
        let name = self.full_name();
        self.plugin.as_deref().and_then(|plugin| name.strip_prefix(plugin)?.strip_prefix(':')).unwrap_or(name)
    }

    pub(super) fn put_under(&mut self, plugin: Arc<str>) {
        (self.name, self.plugin) = (format!("{plugin}:{}", self.name).into(), Some(plugin));
    }

    /// The name of its folder, unless it is a command or a loose file, which have none of their own.
    pub(crate) fn own_folder_name(&self) -> Option<String> {
        let has_folder = self.is_skill() && super::folder::is_skill_file(&crate::file::name(&self.path));
        has_folder.then(|| super::folder::folder_name(&self.path))
    }

    /// The first occurrence of each phrase.
    pub(crate) fn distinct_triggers(&self) -> impl Iterator<Item = &Trigger> {
        distinct(self.triggers.iter())
    }

    /// Whether a resolver leads here, by a trigger or through a dispatcher.
    pub(crate) fn is_resolvable(&self) -> bool {
        !self.triggers.is_empty() || !self.patterns.is_empty() || !self.dispatched_from.is_empty()
    }

    /// Whether the manifest or a resolver can lead to it. A router should never pick a skill that neither can.
    pub fn is_reachable(&self) -> bool {
        self.tier != Tier::C || (self.is_resolvable() && !self.switched_off)
    }

    /// Its id without a plugin, or the folders that group commands.
    pub(crate) fn last_name(&self) -> &str {
        self.name.rsplit(':').next().unwrap_or(&self.name)
    }

    /// Whether it is `other` under another plugin's id, so that loading either gives the model the same text.
    pub(crate) fn is_copy_of(&self, other: &Self) -> bool {
        self.plugin != other.plugin
            && self.last_name() == other.last_name()
            && self.kind == other.kind
            && self.text == other.text
    }

    /// `edited`, which was read from this skill's changed file, in this skill's place in the library.
    pub(crate) fn replaced_by(&self, edited: Self) -> Self {
        let (name, library_names) = (Arc::clone(&self.name), Arc::clone(&self.library_names));
        let (plugin, patterns) = (self.plugin.clone(), self.patterns.clone());
        let Self { tier, switched_off, is_uninstalled, kind, .. } = *self;
        let mut skill = Self {
            name,
            plugin,
            patterns,
            library_names,
            tier,
            switched_off,
            is_uninstalled,
            kind,
            ..edited
        };
        skill.triggers.extend(self.triggers.iter().filter(|trigger| trigger.origin == Origin::Hook).cloned());
        skill
    }

    /// Becomes `edited`, the same file in another loading of the library, and keeps its own place.
    pub(crate) fn take_text_of(&mut self, edited: &Self) {
        // One that was only left out for want of a description is listed once it has one.
        let standing =
            if self.description.is_empty() && !edited.description.is_empty() { edited } else { &*self };
        let (name, plugin) = (Arc::clone(&self.name), self.plugin.clone());
        let Self { tier, switched_off, .. } = *standing;
        *self = Self { name, plugin, root: self.root, tier, switched_off, ..edited.clone() };
    }

    pub(crate) fn folder(&self) -> PathBuf {
        crate::file::parent(&self.path)
    }

    /// Where a frontmatter key's value is written; the start of the file when it is absent.
    pub(crate) fn source_of(&self, key: &str) -> Source {
        match self.frontmatter.get(key) {
            Some(node) => self.source.at(node.line, node.column),
            None => self.source.clone(),
        }
    }

    /// `block` as `dialect` reads it, from the second line of the file. Most frontmatters need no second parse for that.
    pub(crate) fn parse_as(
        &self,
        block: &str,
        dialect: yaml::Dialect,
    ) -> Result<Arc<yaml::Node>, yaml::YamlError> {
        let own =
            self.text[..self.body_start].strip_prefix("---\n").and_then(|rest| rest.strip_suffix("---\n"));
        if !self.recovered && !self.was_tidied && own == Some(block) && yaml::is_common_to_all(block) {
            return Ok(Arc::clone(&self.frontmatter));
        }
        yaml::parse_as(block, 2, dialect).map(Arc::new)
    }

    pub(crate) fn is_rival(&self, word: &str) -> bool {
        word != self.name() && word != self.bare_name() && self.library_names.contains(word)
    }

    /// What a ranking router indexes: the name, the description and `when_to_use` without the
    /// clauses that turn requests away, and each trigger.
    pub(crate) fn passages(&self) -> Vec<Passage> {
        self.passages_and_referrals().0
    }

    /// Whether it sends some requests to `other`, as in "For drafts, see review".
    pub(crate) fn refers_to(&self, other: &Self) -> bool {
        self.passages_and_referrals()
            .1
            .iter()
            .any(|(name, _)| name == other.bare_name() || name == other.name())
    }

    /// With the topics that it sends to other skills, each after the name that it calls the skill by.
    pub(super) fn passages_and_referrals(&self) -> (Vec<Passage>, Vec<(String, Passage)>) {
        let mut name = self.bare_name().to_owned();
        if let Some(alias) =
            self.alias.as_ref().filter(|alias| text::normalize(alias) != text::normalize(&name))
        {
            name = format!("{name} {alias}");
        }
        let passage = |field, text, key| Passage { field, text, source: self.source_of(key) };
        let (mut passages, mut sent) = (vec![passage(Field::Name, name, "name")], Vec::new());
        for (field, text, key) in [
            (Field::Description, &self.description, "description"),
            (Field::WhenToUse, &self.when_to_use, "when_to_use"),
        ] {
            let parted = negation::part(text, self.bare_name(), &|word| self.is_rival(word));
            passages.push(passage(field, parted.affirmative, key));
            let topics = parted.referrals.into_iter();
            sent.extend(topics.map(|(name, topic)| (name, passage(field, topic.to_owned(), key))));
        }
        passages.retain(|passage| !passage.text.is_empty());
        // No listing shows a frontmatter's triggers, so they cannot make up for words that the budget cut.
        let shown =
            self.triggers.iter().filter(|trigger| !self.is_cut || trigger.origin != Origin::Frontmatter);
        passages.extend(distinct(shown).map(|trigger| Passage {
            field: Field::Trigger,
            text: trigger.phrase.clone(),
            source: trigger.source.clone(),
        }));
        (passages, sent)
    }
}

fn distinct<'a>(triggers: impl Iterator<Item = &'a Trigger>) -> impl Iterator<Item = &'a Trigger> {
    let mut seen = foldhash::HashSet::default();
    triggers.filter(move |trigger| {
        seen.insert(if trigger.normalized.is_empty() { &trigger.phrase } else { &trigger.normalized })
    })
}
