//! Skills that were deleted or renamed. The diff shows that, so only what still names them is a fault.
//!
//! A case or a resolver's row that does is an error of its own.

use super::harm;
use super::pairs::Pair;
use crate::diagnostic::{Code, Severity, Source};
use crate::gate::inspection::Inspection;
use crate::gate::snapshot::{SkillState, bare_name};
use crate::record::Harm;

/// `level` is that of a deletion by itself, if the settings give it one.
pub(super) fn harms(pairs: &[Pair<'_>], level: Option<Severity>, now: &Inspection) -> Vec<Harm> {
    let present = || pairs.iter().filter_map(|pair| pair.states().1);
    let mut harms = Vec::new();
    for (old, new) in pairs.iter().map(Pair::states).filter_map(|(old, new)| Some((old?, new))) {
        if new.is_some_and(|new| new.skill == old.skill) {
            continue;
        }
        // A skill that no model could pick is no loss to routing.
        harms
            .extend(level.filter(|_| new.is_none() && old.is_listed()).map(|level| deleted(old, level, now)));
        let name = bare_name(&old.skill);
        if present().any(|state| bare_name(&state.skill) == name) {
            continue;
        }
        let what_happened = new.map_or("is gone".to_owned(), |new| format!("is now {}", new.skill));
        for (_, source) in now.stale_entries.iter().filter(|(entry, _)| **entry == *name) {
            let message = format!("this file still names {name}, which {what_happened}");
            harms.push(harm(
                Code::DeletedSkill,
                Severity::Error,
                &old.skill,
                source.clone(),
                message,
                "Correct or remove the entry.",
            ));
        }
        for sender in present().filter(|state| names(&state.description, name)) {
            let message =
                format!("the description of {} still points to {name}, which {what_happened}", sender.skill);
            let source = now.source_of(&sender.skill);
            let fix = "Correct or remove that part.";
            harms.push(harm(Code::DeletedSkill, Severity::Warning, &old.skill, source, message, fix));
        }
    }
    harms
}

fn deleted(old: &SkillState, severity: Severity, now: &Inspection) -> Harm {
    let source = Source::of(&now.base.join(&old.file));
    let message = format!("{} is gone, and nothing new has its description", old.skill);
    harm(Code::DeletedSkill, severity, &old.skill, source, message, "Restore it.")
}

/// Whether `description` speaks of the skill `name`. A name that is one plain word must be set off as a name.
fn names(description: &str, name: &str) -> bool {
    let is_of_a_name = |c: char| c.is_alphanumeric() || "-_".contains(c);
    description.match_indices(name).any(|(start, _)| {
        let (before, after) = (&description[..start], &description[start + name.len()..]);
        let lead =
            before.trim_end().rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default().to_lowercase();
        let ends_clause = after.is_empty() || after.starts_with(['.', ',', ';', ')']);
        let is_set_off = before.ends_with(['`', '$'])
            || before.ends_with(" /")
            || after.starts_with(" skill")
            || (["use", "see", "prefer"].contains(&&*lead)
                && (ends_clause || after.starts_with(" instead") || after.starts_with(" for")));
        !before.ends_with(is_of_a_name)
            && !after.starts_with(is_of_a_name)
            && (name.contains(['-', '_']) || is_set_off)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_description_names_a_skill_and_does_not_just_have_its_word() {
        for (description, name, names) in [
            ("For deadlines, use tide-tables.", "tide-tables", true),
            ("For deadlines, use tide-tables-2.", "tide-tables", false),
            ("For sea levels, use tides.", "tides", true),
            ("Use tides for sea levels.", "tides", true),
            ("Not for sea levels (see `tides`).", "tides", true),
            ("Run /tides first.", "tides", true),
            ("The tides skill has those.", "tides", true),
            ("Plan a route around tides and winds.", "tides", false),
            ("Use tides and winds to plan a route.", "tides", false),
            ("Warns of riptides.", "tides", false),
        ] {
            assert_eq!(super::names(description, name), names, "{description}");
        }
    }
}
