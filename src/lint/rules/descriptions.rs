//! Can the agent's model learn of each skill, and tell it from the others?

use super::{Rule, Topic};
use crate::catalog::{Skill, Tier};
use crate::diagnostic::Code;
use crate::diagnostic::Severity::{Error, Note, Warning};
use crate::lint::{Checker, similar};
use crate::router::lexical::{self, Kind};
use crate::text;

pub(super) const TOPIC: Topic =
    Topic { rules: &[UNREACHABLE, UNROUTED, MISSING, VAGUE, LONG, SIMILAR], check };

fn check(lint: &mut Checker<'_>) {
    // A runtime's profile says itself why it leaves a skill out.
    let unlisted = lint.catalog.diagnostics.iter().filter(|found| found.code == Code::UnlistedSkill);
    let explained: foldhash::HashSet<_> = unlisted.map(|found| &found.source).collect();
    let mut comparable = Vec::new();
    for skill in &lint.catalog.skills {
        if !unreachable(lint, skill) {
            if !explained.contains(&skill.source) {
                unrouted(lint, skill);
            }
            missing(lint, skill);
        }
        if !skill.description.is_empty() && !vague(lint, skill) {
            comparable.push(skill);
        }
        long(lint, skill);
    }
    similar(lint, &comparable);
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

fn unreachable(lint: &mut Checker<'_>, skill: &Skill) -> bool {
    let found = skill.description.is_empty() && skill.tier == Tier::C && !skill.is_resolvable();
    if found {
        let message = format!("no request can reach `{}`: it has no description and no trigger", skill.name);
        let help = "Start the file with `---`, `description: what it does and when to use it`, `---`.";
        let help = if skill.frontmatter.entries().is_empty() { help } else { UNREACHABLE.fix };
        lint.report(&UNREACHABLE, &skill.source, message).help(help).about(skill);
    }
    found
}

const UNROUTED: Rule = Rule {
    code: Code::UnroutedSkill,
    severity: Warning,
    summary: "A skill is kept out of the manifest, and has no trigger.",
    rationale: "No request reaches it: it runs only when a user calls it by name, if at all. That is a fault \
                when the skill was meant to move behind the resolver. It is only a note when a setting \
                outside the skill switches it off.",
    example: "description: Suggest gifts.\ndisable-model-invocation: true",
    fix: "Give it a trigger, or list it again. If such skills are meant as commands, turn this rule off.",
};

fn unrouted(lint: &mut Checker<'_>, skill: &Skill) {
    const KEY: &str = "disable-model-invocation";
    if skill.tier == Tier::C && !skill.is_resolvable() {
        let message = format!(
            "no request can reach `{}`: it is kept out of the manifest and has no trigger",
            skill.name
        );
        let finding = lint.report(&UNROUTED, &skill.source_of(KEY), message).about(skill);
        if skill.frontmatter.get(KEY).is_none() {
            finding.diagnostic.severity = Note;
        }
    }
}

const MISSING: Rule = Rule {
    code: Code::MissingDescription,
    severity: Warning,
    summary: "A skill has no description.",
    rationale: "Most runtimes skip such a skill, and a request that is worded unlike its triggers cannot find it.",
    example: "name: gift-advisor\ntriggers: [gift idea]",
    fix: "Add a description that says what the skill does and when to use it.",
};

fn missing(lint: &mut Checker<'_>, skill: &Skill) {
    if skill.description.is_empty() {
        let message = format!("`{}` has no description", skill.name);
        lint.report(&MISSING, &skill.source_of("description"), message).about(skill);
    }
}

const VAGUE: Rule = Rule {
    code: Code::VagueDescription,
    severity: Warning,
    summary: "A description says next to nothing.",
    rationale: "The model chooses by the description alone. This one is a template's TODO, or has fewer than \
                two words beyond the skill's name, grammar and filler such as \"useful\" or \"tasks\".",
    example: "description: A useful skill that helps with various tasks.",
    fix: "Say what the skill does and when to use it, in the words that a request would use.",
};

/// Words that fit any skill.
const FILLER: &str = "skill skills tool tools helper helpers helps helpful helping useful used uses using utility \
    utilities various general generic purpose misc miscellaneous stuff thing things task tasks work works \
    anything everything something whatever whenever needed needs necessary appropriate many lots different \
    handle handles assist assists assistant agent user users provides simple basic good great description \
    goes etc";

fn vague(lint: &mut Checker<'_>, skill: &Skill) -> bool {
    let (name, description) = (text::normalize(&skill.name), text::normalize(&skill.description));
    let opening = skill.description.trim_start_matches(['[', '<', '(']);
    let is_template = ["TODO", "TBD", "FIXME"].iter().any(|mark| {
        opening
            .strip_prefix(mark)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with([':', ']', '>', ')', '.']))
    }) || description.starts_with("replace with description");
    let when_to_use = text::normalize(&skill.when_to_use);
    let mut telling =
        [&description, &when_to_use].into_iter().flat_map(|text| lexical::split(text)).filter(|word| {
            Kind::of(word) == Kind::Topic
                && !name.split(' ').chain(FILLER.split(' ')).any(|empty| empty == *word)
        });
    let has_two = telling.next().is_some_and(|first| telling.any(|word| word != first));
    if has_two && !is_template {
        return false;
    }
    let fault = if is_template { "is still a placeholder" } else { "says too little to choose it by" };
    let message = format!("the description of `{}` {fault}", skill.name);
    lint.report(&VAGUE, &skill.source_of("description"), message).about(skill);
    true
}

const LONG: Rule = Rule {
    code: Code::LongDescription,
    severity: Warning,
    summary: "A description is longer than 1,024 characters.",
    rationale: "That is the limit of the Agent Skills specification. Some runtimes cut the text there, and the \
                others spend tokens on it in every turn.",
    example: "description: Suggest gifts. First, ask who the present is for. Then ...    and the whole manual",
    fix: "Keep what decides when to use the skill, and move the rest to its body.",
};

const LONGEST: usize = 1024;

fn long(lint: &mut Checker<'_>, skill: &Skill) {
    let length = skill.description.chars().count();
    if length > LONGEST {
        let (length, limit) = (text::thousands(length), text::thousands(LONGEST));
        let message =
            format!("the description of `{}` has {length} characters, over the limit of {limit}", skill.name);
        lint.report(&LONG, &skill.source_of("description"), message).about(skill);
    }
}

const SIMILAR: Rule = Rule {
    code: Code::SimilarDescriptions,
    severity: Warning,
    summary: "Two descriptions are nearly the same.",
    rationale: "They share 70% or more of their distinct words, so the choice between the two skills is close \
                to chance. A skill is reported once, with the likest skill found before it in name order.",
    example: "description: Review a pull request for bugs and style problems.\n\
              description: Review a pull request for bugs and style issues.",
    fix: "Say in each what sets it apart, or merge the skills.",
};

fn similar(lint: &mut Checker<'_>, skills: &[&Skill]) {
    let descriptions: Vec<_> = skills.iter().map(|skill| skill.description()).collect();
    for pair in similar::near_duplicates(&descriptions) {
        let (skill, other) = (skills[pair.later], skills[pair.earlier]);
        let message = format!(
            "the description of `{}` shares {:.0}% of its words with that of `{}` ({})",
            skill.name,
            (pair.similarity * 100.0).floor(),
            other.name,
            other.source_of("description")
        );
        lint.report(&SIMILAR, &skill.source_of("description"), message).about(skill).about(other);
    }
}
