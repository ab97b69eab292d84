//! The compact resolver: one line a skill, in the list form that the catalog reads back.

use foldhash::{HashMap, HashSet};

use super::listing::on_one_line;
use crate::catalog::{Catalog, Skill, SkillId, Trigger, resolver};

/// The rows that lead to `skills`. A skill that nothing leads to gets none.
pub(crate) fn resolver_text(catalog: &Catalog, skills: &[SkillId]) -> String {
    let wanted: HashSet<_> = skills.iter().copied().collect();
    let mut dispatched = dispatched_by(catalog, &wanted);
    let mut dispatchers: Vec<_> = dispatched.keys().copied().filter(|id| !wanted.contains(id)).collect();
    dispatchers.sort();
    let mut text = String::new();
    for id in skills.iter().chain(&dispatchers) {
        text.push_str(&resolver_row(catalog.skill(*id), &dispatched.remove(id).unwrap_or_default()));
    }
    text
}

/// For each dispatcher, those of `wanted` that have no trigger and are reached through it.
fn dispatched_by<'a>(catalog: &'a Catalog, wanted: &HashSet<SkillId>) -> HashMap<SkillId, Vec<&'a str>> {
    let mut dispatched = HashMap::<_, Vec<_>>::default();
    let mut placed = HashSet::default();
    for row in catalog.resolvers.iter().flat_map(|resolver| &resolver.rows) {
        for id in row.dispatches.iter().filter_map(|label| catalog.find(label)) {
            if wanted.contains(&id)
                && catalog.skill(id).triggers.is_empty()
                && let Some(dispatcher) = catalog.find(&row.target)
                && placed.insert(id)
            {
                dispatched.entry(dispatcher).or_default().push(catalog.skill(id).name());
            }
        }
    }
    dispatched
}

/// One skill's line, with its line end; empty when it has no trigger.
pub(crate) fn resolver_row(skill: &Skill, dispatches: &[&str]) -> String {
    let phrases: Vec<_> = skill.distinct_triggers().map(written).collect();
    let mut list = match phrases.as_slice() {
        [] => return String::new(),
        // With no bar in the row, a reader would split the phrase at these.
        [only] if only.contains([',', '，', '、', '/', '|', '"', '“', '„', '「']) => {
            format!("{only} | ...")
        }
        all => all.join(" | "),
    };
    let name = skill.name();
    let is_row_name = resolver::is_row_name(name);
    if !is_row_name {
        list = format!("{list} → `skills/{}/SKILL.md`", name.replace(char::is_control, " "));
    }
    if !dispatches.is_empty() {
        list = format!("{list} (dispatcher for: {})", dispatches.join(", "));
    }
    format!("- **{}**: {list}\n", if is_row_name { name } else { "Skill" })
}

/// The phrase on one line. One that holds the resolver's own syntax is reduced to its words.
fn written(trigger: &Trigger) -> String {
    let phrase = on_one_line(&trigger.phrase);
    let points = ["→", "->", "=>"].iter().any(|arrow| phrase.contains(arrow))
        && (phrase.contains('`') || phrase.to_ascii_lowercase().contains("skill.md"));
    if points || ["<!--", "(dispatcher for:", "\\|"].iter().any(|syntax| phrase.contains(syntax)) {
        return trigger.normalized.clone();
    }
    phrase.replace('|', "\\|")
}
