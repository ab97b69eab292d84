//! The `RESOLVER.md` that a plan writes.

use crate::catalog::{Catalog, Skill, Tier, Trigger};
use crate::runtime;

/// Tier B's rows, with the drafts under a heading of their own.
pub(super) fn resolver_file(planned: &Catalog, drafted: &[bool], kept_rows: &str) -> String {
    let rows = |drafts: bool| {
        let behind =
            planned.skills().filter(|(id, skill)| skill.tier == Tier::B && drafted[id.index()] == drafts);
        runtime::resolver_text(planned, &behind.map(|(id, _)| id).collect::<Vec<_>>())
    };
    let drafts =
        "## Drafts\n\n<!-- draft triggers, taken from descriptions: rewrite them as users would ask -->\n";
    let sections = [("", rows(false)), (drafts, rows(true)), ("## Listed skills\n\n", kept_rows.to_owned())];
    let filled = sections.iter().filter(|(_, rows)| !rows.is_empty());
    filled.fold("# Skill resolver\n".to_owned(), |text, (heading, rows)| format!("{text}\n{heading}{rows}"))
}

/// Rows for the triggers of listed skills that stand only in a `RESOLVER.md`, which the new one will replace.
pub(super) fn kept_rows(planned: &Catalog) -> String {
    let is_at_risk = |trigger: &Trigger| {
        planned.resolvers.iter().any(|old| old.is_dedicated() && old.source.file == trigger.source.file)
    };
    let row = |skill: &Skill| {
        let (mut triggers, safe): (Vec<_>, Vec<_>) = skill.triggers.iter().cloned().partition(is_at_risk);
        triggers.retain(|trigger| safe.iter().all(|other| other.normalized != trigger.normalized));
        runtime::resolver_row(&Skill { triggers, ..skill.clone() }, &[])
    };
    planned.skills.iter().filter(|skill| skill.tier == Tier::A).map(row).collect()
}
