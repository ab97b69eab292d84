//! Which skill a label means.

use std::path::Path;

use foldhash::{HashMap, HashMapExt};

use super::skill::SUBAGENT_PREFIX;
use super::{Catalog, Layout, Role, Skill, SkillId};
use crate::{file, text};

/// The skill that a label spells, without the path around it.
struct SkillName<'a> {
    plugin: Option<&'a str>,
    name: &'a str,
}

impl<'a> SkillName<'a> {
    fn in_label(label: &'a str) -> Self {
        let name = name_in_label(label);
        let before = label[..text::offset_in(label, name)].trim_start().strip_suffix(':');
        Self { plugin: before.and_then(|before| before.rsplit(['/', '\\']).next()), name }
    }
}

/// The skills that have the best claim to each normalised spelling. Several make it ambiguous.
#[derive(Debug, Clone, Default)]
pub(super) struct Spellings {
    claims: HashMap<String, (Claim, Vec<SkillId>)>,
    has_plugins: bool,
}

/// The least is the best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    is_installed: bool,
    is_alias: bool,
    lacks_prefix: bool,
    is_switched_off: bool,
    is_command: bool,
}

impl Spellings {
    pub(super) fn of(skills: &[Skill], layout: &Layout) -> Self {
        let mut claims = HashMap::<_, (Claim, Vec<SkillId>)>::with_capacity(skills.len());
        for (index, skill) in skills.iter().enumerate() {
            let (id, is_command) = (SkillId(index as u32), skill.is_command());
            let is_installed = layout.roots.get(skill.root).is_some_and(|root| root.role == Role::Rival);
            let is_switched_off = skill.switched_off && skill.plugin.is_some();
            let mut claim = |spelling: &str, is_alias, lacks_prefix| {
                let claim = Claim { is_installed, is_alias, lacks_prefix, is_switched_off, is_command };
                let (best, ids) =
                    claims.entry(key(spelling, skill.is_subagent())).or_insert((claim, Vec::new()));
                if claim < *best {
                    (*best, *ids) = (claim, Vec::new());
                }
                let is_other_plugins = |other: &SkillId| skills[other.index()].plugin != skill.plugin;
                let is_rival = skill.kind.is_tool() || (lacks_prefix && ids.iter().all(is_other_plugins));
                if claim == *best && (ids.is_empty() || is_rival) {
                    ids.push(id);
                }
            };
            let folder = skill.own_folder_name().filter(|folder| folder != skill.bare_name());
            let aliases =
                skill.alias.as_deref().into_iter().chain(folder.as_deref()).map(|alias| (alias, true));
            for (name, is_alias) in [(skill.bare_name(), false)].into_iter().chain(aliases) {
                claim(name, is_alias, skill.plugin.is_some());
                skill.plugin.iter().for_each(|plugin| claim(&format!("{plugin}:{name}"), is_alias, false));
            }
        }
        claims.remove("");
        let is_plugins = |skill: &Skill| {
            let root = layout.roots.get(skill.root);
            skill.plugin.is_some()
                && !skill.is_subagent()
                && root.is_none_or(|root| root.package.is_none() && root.role != Role::Rival)
        };
        Self { claims, has_plugins: skills.iter().any(is_plugins) }
    }
}

/// A normalised text has no colon, so a subagent never takes a spelling from a skill.
fn key(spelling: &str, is_subagent: bool) -> String {
    let normalized = text::normalize(spelling);
    if is_subagent { format!("{SUBAGENT_PREFIX}{normalized}") } else { normalized }
}

impl Catalog {
    /// The skill that `label` means: its name or alias in any case, `name.md`, or a path to it.
    /// A plugin's skill is `plugin:name`, and just `name` while no other plugin has one.
    /// In a library without plugins, `plugin:name` means a skill of just that name, or else `name`.
    /// A subagent is always written after `agent:`.
    pub fn find(&self, label: &str) -> Option<SkillId> {
        self.with_id(label).or_else(|| match self.choices(label)[..] {
            [only] => Some(only),
            _ => None,
        })
    }

    /// [`find`](Self::find) for a label in `file`. Inside a plugin or a package, a bare name means its own skill.
    pub(crate) fn find_from(&self, label: &str, file: &str) -> Option<SkillId> {
        let own = || {
            let scopes = self.layout.scopes_of(Path::new(file));
            scopes.into_iter().find_map(|scope| {
                let id = self.with_id(&format!("{scope}:{label}"));
                id.or_else(|| {
                    self.choices(label).into_iter().find(|id| self.skill(*id).plugin == Some(scope.clone()))
                })
            })
        };
        let beside = || {
            let holds_file =
                |id: &SkillId| Path::new(file).starts_with(file::display(&self.skill(*id).folder()));
            self.choices(label).into_iter().find(holds_file)
        };
        own().or_else(|| self.find(label)).or_else(beside)
    }

    pub(crate) fn with_id(&self, id: &str) -> Option<SkillId> {
        let among = |is_subagent| {
            self.skills
                .binary_search_by(|skill| (skill.is_subagent(), skill.name()).cmp(&(is_subagent, id)))
                .ok()
        };
        among(false).or_else(|| among(true)).map(|index| SkillId(index as u32))
    }

    fn subagents_spelt(&self, name: &str) -> Vec<SkillId> {
        self.spellings.claims.get(&key(name, true)).map(|(_, ids)| ids.clone()).unwrap_or_default()
    }

    fn spelt(&self, name: &str) -> Vec<SkillId> {
        let claimed = || Some(self.spellings.claims.get(&text::normalize(name))?.1.clone());
        self.with_id(name).map(|id| vec![id]).or_else(claimed).unwrap_or_default()
    }

    /// Every skill that `label` could mean.
    pub(crate) fn choices(&self, label: &str) -> Vec<SkillId> {
        // A slash or a dot is part of a tool's name, and no path.
        if self.layout.is_tools {
            return Some(self.spelt(label)).filter(|ids| ids.len() == 1).unwrap_or_default();
        }
        if let Some(name) = label.strip_prefix(SUBAGENT_PREFIX) {
            return self.with_id(label).map_or_else(|| self.subagents_spelt(name), |id| vec![id]);
        }
        let mut choices = self.spelt(label);
        let SkillName { plugin, name } = SkillName::in_label(label);
        if let Some(plugin) = plugin.filter(|_| choices.is_empty()) {
            choices = self.spelt(&format!("{plugin}:{name}"));
            if choices.is_empty() {
                // Plugins may share a file, which the agent lists under just one of them.
                let roots = || self.layout.roots.iter().filter(|root| root.plugin.as_deref() == Some(plugin));
                choices = self.spelt(name);
                choices.retain(|id| roots().any(|root| self.skill(*id).path.starts_with(&root.folder)));
            }
        }
        // "Skill: name" is an answer, and no plugin's name.
        let is_prefixed = plugin.is_some() && !name.starts_with(' ');
        if choices.is_empty() && !(is_prefixed && self.spellings.has_plugins) {
            choices = self.spelt(name);
        }
        // In `plugins/mail/skills/setup/SKILL.md` the path tells which.
        let is_on_path = |id: &SkillId| {
            let plugin = self.skill(*id).plugin.as_deref();
            label.split(['/', '\\']).rev().skip(1).any(|part| Some(part) == plugin)
        };
        if choices.len() > 1 && choices.iter().any(is_on_path) {
            choices.retain(is_on_path);
        }
        choices
    }

    /// A skill with the name in `label`, whatever its prefix.
    pub(crate) fn namesake(&self, label: &str) -> Option<&Skill> {
        self.spelt(name_in_label(label))
            .first()
            .filter(|_| !self.means_subagent(label))
            .map(|id| self.skill(*id))
    }

    /// "Did you mean `x`? " for a label that [`find`](Self::find) does not know.
    pub(crate) fn did_you_mean(&self, label: &str) -> String {
        // In a huge library only the names that sort nearby are compared, or many slips would cost the square.
        const NEARBY: usize = 1000;
        let name = name_in_label(label);
        let spelt = |name: &str| [self.spelt(name), self.subagents_spelt(name)].concat();
        let mut meant = spelt(name);
        if meant.is_empty() {
            let skills = self.without_subagents();
            let place = skills.partition_point(|skill| skill.name() < name);
            let nearby = skills.iter().skip(place.saturating_sub(NEARBY)).take(2 * NEARBY);
            let nearby = nearby.chain(self.subagents().iter().take(NEARBY));
            meant = text::nearest(name, nearby.map(Skill::bare_name)).map_or(meant, spelt);
        }
        if meant.is_empty() { String::new() } else { format!("Did you mean {}? ", self.either_of(&meant)) }
    }

    /// "`a` or `b`".
    pub(crate) fn either_of(&self, ids: &[SkillId]) -> String {
        ids.iter().map(|id| format!("`{}`", self.skill(*id).name)).collect::<Vec<_>>().join(" or ")
    }
}

/// `gift` in `skills/gift/SKILL.md`, `gift.md`, `/gift` or `plugin:gift`.
pub(crate) fn name_in_label(label: &str) -> &str {
    let mut parts = label.trim().rsplit(['/', '\\', ':']).filter(|part| !part.is_empty());
    let last = parts.find(|part| !part.eq_ignore_ascii_case("SKILL.md")).unwrap_or(label);
    last.strip_suffix(".md").or_else(|| last.strip_suffix(".MD")).unwrap_or(last)
}

/// [`name_in_label`], with its `plugin:` if it has one.
pub(super) fn id_in_label(label: &str) -> &str {
    let SkillName { plugin, name } = SkillName::in_label(label);
    let start = text::offset_in(label, plugin.filter(|plugin| !plugin.is_empty()).unwrap_or(name));
    &label[start..text::offset_in(label, name) + name.len()]
}
