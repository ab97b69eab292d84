//! Can the agent's model learn of each skill at all?

use super::{Rule, Topic};
use crate::catalog::{Skill, Tier};
use crate::diagnostic::Code;
use crate::diagnostic::Severity::{Error, Note, Warning};
use crate::lint::{Checker, placeholder, quoted, rule_scope};

pub(super) const TOPIC: Topic = Topic { rules: &[UNREACHABLE, UNROUTED, MISSING, PLACEHOLDER], check };

const MANUAL_KEY: &str = "disable-model-invocation";

fn check(lint: &mut Checker<'_>) {
    undescribed(lint);
    let has_resolver = rule_scope::main_resolver(lint.catalog).is_some();
    for skill in lint.catalog.without_subagents().iter().filter(|skill| !skill.description.is_empty()) {
        unrouted(lint, skill, has_resolver);
    }
}

pub(in crate::lint) fn undescribed(lint: &mut Checker<'_>) {
    let catalog = lint.catalog;
    for skill in &catalog.skills {
        let is_placeholder = placeholder::describes(skill);
        if !(is_placeholder || skill.description.is_empty()) || placeholder::is_template(catalog, skill) {
            continue;
        }
        if is_placeholder {
            let (name, text) = (&skill.name, quoted(&skill.description));
            let message = format!("the description of `{name}` is still a placeholder, {text}");
            lint.report(&PLACEHOLDER, &skill.source_of("description"), message).about(skill).merged();
        } else if !catalog.is_sample(skill) {
            missing(lint, skill);
        }
    }
}

/// Whether its author means it to be called by name.
fn is_manual(skill: &Skill) -> bool {
    let flag = skill.frontmatter.get(MANUAL_KEY).and_then(|node| node.text());
    flag.is_some_and(|flag| ["true", "yes", "on", "1"].contains(&&*flag.to_lowercase()))
}

const UNREACHABLE: Rule = Rule {
    code: Code::UnreachableSkill,
    severity: Error,
    summary: "A skill has neither a description nor a trigger.",
    rationale: "The manifest lists a skill by its description, and the resolver leads to it by a trigger or a \
                dispatcher row. With neither, no request reaches it. A description alone is enough.",
    example: "---\nname: gift-advisor\n---",
    fix: "Add a description, or a trigger.",
};

const MISSING: Rule = Rule {
    code: Code::MissingDescription,
    severity: Warning,
    summary: "A skill has no description.",
    rationale: "Most agents skip such a skill, and a request that is worded unlike its triggers cannot find it. \
                Commands, and skills that only a user may call, are spared.",
    example: "name: gift-advisor\ntriggers: [gift idea]",
    fix: "Add a description that says what the skill does and when to use it.",
};

fn missing(lint: &mut Checker<'_>, skill: &Skill) {
    let name = &skill.name;
    let finding = if skill.tier == Tier::C && !skill.is_resolvable() {
        let (reason, help) = match (skill.recovered, skill.frontmatter.entries().is_empty()) {
            (true, _) => (
                "its frontmatter is broken, and gives no description",
                "Put `description: what it does and when to use it` between two lines of `---`, as valid YAML.",
            ),
            (false, true) => (
                "it has no frontmatter, and so no description",
                "Start the file with `---`, `description: what it does and when to use it`, `---`.",
            ),
            (false, false) => ("it has no description and no trigger", MISSING.fix),
        };
        let message = format!("no request can reach `{name}`: {reason}");
        lint.report(&UNREACHABLE, &skill.source, message).help(help).cause(reason)
    } else {
        lint.report(&MISSING, &skill.source_of("description"), format!("`{name}` has no description"))
            .merged()
    };
    finding.about(skill).optional_if(skill.is_command() || is_manual(skill));
}

const PLACEHOLDER: Rule = Rule {
    code: Code::PlaceholderDescription,
    severity: Error,
    summary: "A description is still a template's text.",
    rationale: "The model chooses by the description, so the skill never fires. This covers TODO, TBD, an \
                ellipsis, lorem ipsum, a variable, and a template's request for a description. A skill about \
                to-do lists is spared, and so is one in a folder such as `template` or `_skill-template`.",
    example: "description: Replace with description of the skill.",
    fix: "Say what the skill does and when to use it, in the words that a request would use.",
};

const UNROUTED: Rule = Rule {
    code: Code::UnroutedSkill,
    severity: Warning,
    summary: "A skill is kept out of the manifest, and has no trigger.",
    rationale: "No request reaches it: it runs only when a user calls it by name. That is a fault when the skill \
                was meant to move behind the resolver, so it applies only to a library that has one. A skill \
                that a setting switches off is spared.",
    example: "description: Suggest gifts.\ndisable-model-invocation: true",
    fix: "Give it a trigger, or list it again. If such skills are meant as commands, turn this rule off.",
};

fn unrouted(lint: &mut Checker<'_>, skill: &Skill, has_resolver: bool) {
    if skill.tier == Tier::C && !skill.is_resolvable() {
        let message = format!(
            "no request can reach `{}`: it is kept out of the manifest and has no trigger",
            skill.name
        );
        let applies = has_resolver && is_manual(skill) && skill.is_skill();
        let finding = lint.report(&UNROUTED, &skill.source_of(MANUAL_KEY), message);
        finding.about(skill).merged().optional_if(!applies);
        if !is_manual(skill) {
            finding.diagnostic.severity = Note;
        }
    }
}
