//! Does each skill have one name, of its own, that every runtime accepts?

use foldhash::HashMap;

use super::{Rule, Topic};
use crate::catalog::Skill;
use crate::diagnostic::Code;
use crate::diagnostic::Severity::{Error, Warning};
use crate::lint::{Checker, quoted};

pub(super) const TOPIC: Topic = Topic { rules: &[DUPLICATE, INVALID, MISMATCH], check };

const DUPLICATE: Rule = Rule {
    code: Code::DuplicateName,
    severity: Error,
    summary: "A skill's `name` is also another skill's.",
    rationale: "Runtimes that go by the frontmatter keep only one of the two.",
    example: "skills/review/SKILL.md       name: review\nskills/review-v2/SKILL.md    name: review",
    fix: "Give each skill the name of its own folder.",
};

const INVALID: Rule = Rule {
    code: Code::InvalidName,
    severity: Warning,
    summary: "A skill's name or folder does not match `^[a-z0-9][a-z0-9-_]*$`.",
    rationale: "Some runtimes reject such a skill, and others cannot call it by name.",
    example: "name: Gift Advisor",
    fix: "Use lower-case letters, digits, `-` and `_`, and start with a letter or digit.",
};

const MISMATCH: Rule = Rule {
    code: Code::NameMismatch,
    severity: Warning,
    summary: "A skill's `name` differs from its folder.",
    rationale: "Some runtimes know a skill by its folder and some by its `name`, so a reference to it works \
                in only some of them.",
    example: "skills/gift-advisor/SKILL.md    name: gifts",
    fix: "Make the two the same.",
};

/// A name with several faults is reported once, since one edit mends them all.
fn check(lint: &mut Checker<'_>) {
    let skills = &lint.catalog.skills;
    let declared = |skill: &Skill| skill.alias.as_deref().unwrap_or(&skill.name).to_lowercase();
    let is_renamed = |skill: &&Skill| skill.alias.as_deref().is_some_and(|alias| alias != skill.name());
    // Of two skills with one name, the one whose folder has it keeps it.
    let mut owners = HashMap::<String, &Skill>::default();
    for skill in skills.iter().filter(|skill| !is_renamed(skill)).chain(skills.iter().filter(is_renamed)) {
        let owner = *owners.entry(declared(skill)).or_insert(skill);
        let (folder, name) = (skill.name(), skill.alias.as_deref().unwrap_or(&skill.name));
        let help = match is_valid(folder) {
            true => format!("Write `name: {folder}`, or rename the folder too."),
            false => format!("Rename the folder and its `name`. {}", INVALID.fix),
        };
        let (rule, message) = if owner.name != skill.name {
            let place = owner.source_of("name");
            (
                &DUPLICATE,
                format!("`{folder}` has the name {}, as does `{}` ({place})", quoted(name), owner.name),
            )
        } else if !is_valid(folder) {
            (&INVALID, format!("the folder {} is not a valid skill name", quoted(folder)))
        } else if !is_valid(name) {
            (&INVALID, format!("{} is not a valid skill name", quoted(name)))
        } else if name != folder {
            (&MISMATCH, format!("the name {} differs from the folder, `{folder}`", quoted(name)))
        } else {
            continue;
        };
        lint.report(rule, &skill.source_of("name"), message).help(help).about(skill).about(owner);
    }
}

fn is_valid(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.starts_with(is_plain) && name.chars().all(|c| is_plain(c) || matches!(c, '-' | '_'))
}
