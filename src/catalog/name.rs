//! Which skill a label means.

use foldhash::{HashMap, HashMapExt};

use super::{Catalog, Skill, SkillId};
use crate::text;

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

impl Catalog {
    /// The skill that `label` means: its name or alias in any case, `name.md`, or a path to it.
    /// `plugin:name` means a skill of just that name, or else `name`.
    pub fn find(&self, label: &str) -> Option<SkillId> {
        let exact = |name: &str| self.skills.binary_search_by(|skill| (*skill.name).cmp(name)).ok();
        let by_name = |name: &str| {
            exact(name)
                .map(|index| SkillId(index as u32))
                .or_else(|| self.spellings.get(&text::normalize(name)).copied())
        };
        by_name(label).or_else(|| {
            let SkillName { plugin, name } = SkillName::in_label(label);
            plugin.and_then(|plugin| by_name(&format!("{plugin}:{name}"))).or_else(|| by_name(name))
        })
    }

    /// "Did you mean `x`? " for a label that [`find`](Self::find) does not know.
    pub(crate) fn did_you_mean(&self, label: &str) -> String {
        // In a huge library only the names that sort nearby are compared, or many slips would cost the square.
        const NEARBY: usize = 1000;
        let name = name_in_label(label);
        let place = self.skills.partition_point(|skill| skill.name() < name);
        let nearby = self.skills.iter().skip(place.saturating_sub(NEARBY)).take(2 * NEARBY);
        text::did_you_mean(name, nearby.map(Skill::name))
    }
}

/// `gift` in `skills/gift/SKILL.md`, `gift.md`, `/gift` or `plugin:gift`.
pub(crate) fn name_in_label(label: &str) -> &str {
    let mut parts = label.trim().rsplit(['/', '\\', ':']).filter(|part| !part.is_empty());
    let last = parts.find(|part| !part.eq_ignore_ascii_case("SKILL.md")).unwrap_or(label);
    last.strip_suffix(".md").or_else(|| last.strip_suffix(".MD")).unwrap_or(last)
}

/// A folder's name outranks any alias.
pub(super) fn spellings(skills: &[Skill]) -> HashMap<String, SkillId> {
    let names = skills.iter().map(|skill| Some(skill.name())).enumerate();
    let aliases = skills.iter().map(|skill| skill.alias.as_deref()).enumerate();
    let mut spellings = HashMap::with_capacity(skills.len());
    for (index, spelling) in names.chain(aliases) {
        if let Some(spelling) = spelling.map(text::normalize).filter(|spelling| !spelling.is_empty()) {
            spellings.entry(spelling).or_insert(SkillId(index as u32));
        }
    }
    spellings
}
