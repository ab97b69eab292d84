//! Does each skill have one name, of its own, that every runtime accepts?

use foldhash::HashMap;

use super::{Rule, Topic};
use crate::catalog::{Skill, Tier};
use crate::diagnostic::Code;
use crate::diagnostic::Severity::{Error, Warning};
use crate::lint::{Checker, listed, placeholder, quoted};

pub(super) const TOPIC: Topic = Topic { rules: &[DUPLICATE, INVALID, MISMATCH], check };

const DUPLICATE: Rule = Rule {
    code: Code::DuplicateName,
    severity: Error,
    summary: "A skill's `name` is also another skill's.",
    rationale: "Agents that go by the frontmatter keep only one of them. It does not apply under an \
                agent that lists them all, nor across plugins.",
    example: "skills/review/SKILL.md       name: review\nskills/review-v2/SKILL.md    name: review",
    fix: "Give each skill the name of its own folder.",
};

const INVALID: Rule = Rule {
    code: Code::InvalidName,
    severity: Warning,
    summary: "A skill's name or folder does not match `^[a-z0-9][a-z0-9-_]*$`.",
    rationale: "The Agent Skills specification forbids it, so its validator rejects the skill. Agents load it all \
                the same, so this applies only when the library's agent is not known.",
    example: "name: Gift Advisor",
    fix: "Use lower-case letters, digits, `-` and `_`, and start with a letter or digit.",
};

const MISMATCH: Rule = Rule {
    code: Code::NameMismatch,
    severity: Warning,
    summary: "A skill's `name` differs from its folder.",
    rationale: "Some agents know a skill by its folder and some by its `name`, so a reference to it works \
                in only some of them. It applies only when the library's agent is not known.",
    example: "skills/gift-advisor/SKILL.md    name: gifts",
    fix: "Make the two the same.",
};

/// A name with several faults is reported once, since one edit mends them all.
fn check(lint: &mut Checker<'_>) {
    let catalog = lint.catalog;
    let mut namesakes = HashMap::<_, Vec<&Skill>>::default();
    for skill in catalog.skills.iter().filter(|skill| skill.is_skill()) {
        namesakes.entry((&skill.plugin, declared(skill).to_lowercase())).or_default().push(skill);
    }
    for mut skills in namesakes.into_values() {
        // Of skills with one name, the one whose folder has it keeps it.
        skills.sort_by_key(|skill| declared(skill) != skill.bare_name());
        match skills.as_slice() {
            [skill] if !placeholder::is_template(catalog, skill) => misnamed(lint, skill),
            [owner, others @ ..] if !others.is_empty() => duplicate(lint, owner, others),
            _ => {}
        }
    }
}

fn declared(skill: &Skill) -> &str {
    skill.alias.as_deref().unwrap_or(skill.bare_name())
}

fn duplicate(lint: &mut Checker<'_>, owner: &Skill, others: &[&Skill]) {
    let all = || others.iter().copied().chain([owner]);
    let applies = lint.scope.follows_specification
        || lint.scope.agent.is_none_or(|agent| {
            all().any(|skill| skill.tier != Tier::A && agent.obstacle(lint.catalog, skill).is_none())
        });
    let names = listed(others.iter().map(|skill| format!("`{}`", skill.name)), others.len());
    let (verb, help) = match others {
        [skill] if is_valid(skill.bare_name()) => {
            ("has", format!("Write `name: {}`, or remove one of the two skills.", skill.bare_name()))
        }
        [_] => ("has", DUPLICATE.fix.to_owned()),
        _ => ("have", DUPLICATE.fix.to_owned()),
    };
    let (name, place) = (quoted(declared(owner)), owner.source_of("name"));
    let message = format!("{names} {verb} the name {name}, as does `{}` ({place})", owner.name);
    let finding =
        lint.report(&DUPLICATE, &others[0].source_of("name"), message).help(help).optional_if(!applies);
    finding.skills = all().map(|skill| skill.name.clone()).collect();
    finding.also = others[1..].iter().map(|skill| skill.source_of("name")).collect();
}

fn misnamed(lint: &mut Checker<'_>, skill: &Skill) {
    let (folder, name) = (skill.bare_name(), declared(skill));
    let (rule, message, help) = if !is_valid(folder) {
        let help = format!("Rename the folder and its `name`. {}", INVALID.fix);
        (&INVALID, format!("the folder {} is not a valid skill name", quoted(folder)), help)
    } else if name == folder {
        return;
    } else {
        let help = "Write the folder's name as `name`, or rename the folder too.".to_owned();
        match is_valid(name) {
            true => {
                (&MISMATCH, format!("the name {} differs from the folder, `{folder}`", quoted(name)), help)
            }
            false => (&INVALID, format!("{} is not a valid skill name", quoted(name)), help),
        }
    };
    let applies = lint.scope.follows_specification && skill.plugin.is_none();
    lint.report(rule, &skill.source_of("name"), message)
        .cause(&help)
        .help(help)
        .about(skill)
        .optional_if(!applies);
}

fn is_valid(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.starts_with(is_plain) && name.chars().all(|c| is_plain(c) || matches!(c, '-' | '_'))
}
