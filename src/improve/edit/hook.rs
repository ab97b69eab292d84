//! Edits the keywords of `skill-rules.json`. Its hook reads no frontmatter, so a trigger there would do nothing.

use serde_json::Value;

use super::{Draft, Edit};
use crate::catalog::{Catalog, Origin, Skill, Trigger};
use crate::file;

/// Whether the hook is what would act on a new trigger of `skill`.
pub(crate) fn is_hooked(catalog: &Catalog, skill: &Skill) -> bool {
    let has_rule = |skill: &Skill| skill.triggers.iter().any(|trigger| trigger.origin == Origin::Hook);
    has_rule(skill) || catalog.resolvers.is_empty() && catalog.skills.iter().any(has_rule)
}

impl Draft {
    /// As `apply`. A skill needs a keyword already, to put the new ones beside.
    pub(super) fn apply_to_hook(&mut self, edit: &Edit) -> Option<Vec<String>> {
        let skill = self.catalog.skill(edit.skill);
        let is_narrowed = |trigger: &Trigger| Some(&trigger.normalized) == edit.narrows.as_ref();
        let is_anchor = |trigger: &Trigger| {
            trigger.origin == Origin::Hook && (edit.narrows.is_none() || is_narrowed(trigger))
        };
        if skill.triggers.iter().filter(|trigger| is_narrowed(trigger)).count() > 1 {
            return None;
        }
        let place = skill.triggers.iter().rposition(is_anchor)?;
        let anchor = skill.triggers[place].clone();
        let mut files = self.catalog.layout.roots.iter().map(|root| root.folder.join("skill-rules.json"));
        let path = files.find(|path| file::display(path) == *anchor.source.file)?;
        let old = self.text(&path)?;

        let kept = edit.narrows.is_none().then_some(&anchor.phrase);
        let keywords: Vec<_> =
            kept.into_iter().chain(&edit.phrases).map(|text| Value::from(&**text)).collect();
        let mut wanted: Value = serde_json::from_str(&old).ok()?;
        let mut rules = wanted.get_mut("skills")?.as_object_mut()?.iter_mut();
        let (_, rule) = rules.find(|(label, _)| self.catalog.find(label) == Some(edit.skill))?;
        let list = rule.pointer_mut("/promptTriggers/keywords")?.as_array_mut()?;
        let index = list.iter().rposition(|keyword| *keyword == *anchor.phrase)?;
        list.splice(index..=index, keywords.iter().cloned());

        let written = Value::from(&*anchor.phrase).to_string();
        let mut versions = old.match_indices(&written).map(|(at, _)| {
            let separator = separator(&old[..at]);
            let items: Vec<_> = keywords.iter().map(Value::to_string).collect();
            [&old[..at], &items.join(&separator), &old[at + written.len()..]].concat()
        });
        let new =
            versions.find(|text| serde_json::from_str::<Value>(text).is_ok_and(|read| read == wanted))?;
        let change = self.files.get_mut(&path)?;
        change.old.encoding.encode(&new)?;
        change.new = new;

        let trigger = |phrase: &String| Trigger::new(phrase, Origin::Hook, anchor.source.clone());
        let triggers = kept.into_iter().chain(&edit.phrases).map(trigger);
        self.catalog.skills[edit.skill.index()].triggers.splice(place..=place, triggers);
        Some(vec![file::display(&path)])
    }
}

/// What goes between the item that follows `before` and the next: a new line if it has one of its own.
fn separator(before: &str) -> String {
    let gap = &before[before.trim_end().len()..];
    if gap.contains('\n') { format!(",{gap}") } else { ", ".to_owned() }
}
