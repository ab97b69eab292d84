//! Can the agent's model tell each skill from the others?

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::{Rule, Topic};
use crate::catalog::Skill;
use crate::diagnostic::Code;
use crate::diagnostic::Severity::Warning;
use crate::lint::graph::Graph;
use crate::lint::{Checker, LookAlike, listed, placeholder, similar};
use crate::runtime::{Cap, tools};
use crate::text;

pub(super) const TOPIC: Topic = Topic { rules: &[VAGUE, LONG, SIMILAR], check };

fn check(lint: &mut Checker<'_>) {
    let catalog = lint.catalog;
    let is_written = |skill: &&Skill| {
        !skill.description.is_empty()
            && !placeholder::describes(skill)
            && !placeholder::is_template(catalog, skill)
    };
    let vague: HashSet<_> = catalog
        .skills
        .iter()
        .filter(is_written)
        .filter(|skill| vague(lint, skill))
        .map(Skill::name)
        .collect();
    long(lint);
    let mut pairs = Vec::from_iter(lint.look_alikes);
    pairs.retain(|pair| {
        pair.is_alike && pair.skills.iter().all(|id| !vague.contains(catalog.skill(*id).name()))
    });
    similar(lint, &pairs);
}

const VAGUE: Rule = Rule {
    code: Code::VagueDescription,
    severity: Warning,
    summary: "A description says too little to choose the skill by.",
    rationale: "The model chooses by the description. This one only repeats the skill's name, or has fewer than \
                two words beyond grammar and filler such as \"useful\" or \"tasks\". Commands, and skills that \
                no request can reach, are spared.",
    example: "description: A useful skill that helps with various tasks.",
    fix: "Say what the skill does and when to use it, in the words that a request would use.",
};

fn vague(lint: &mut Checker<'_>, skill: &Skill) -> bool {
    let written = text::normalize(&format!("{} {}", skill.description, skill.when_to_use));
    let mut telling = text::words(&written).into_iter().filter(|word| similar::is_telling(word));
    let fault = if written == text::normalize(skill.bare_name()) {
        "only repeats its name"
    } else if telling.next().is_some_and(|first| telling.any(|word| word != first)) {
        return false;
    } else {
        "says too little to choose it by"
    };
    let message = format!("the description of `{}` {fault}", skill.name);
    let finding = lint.report(&VAGUE, &skill.source_of("description"), message);
    finding.about(skill).cause(fault).optional_if(skill.is_command() || !skill.is_reachable());
    true
}

const LONG: Rule = Rule {
    code: Code::LongDescription,
    severity: Warning,
    summary: "A description is longer than 1,024 characters.",
    rationale: "That is the limit of the Agent Skills specification. Where the library's agent is known, \
                it applies only to a description that the agent cuts.",
    example: "description: Suggest gifts. First, ask who the present is for. Then ...    and the whole manual",
    fix: "Keep what decides when to use the skill, and move the rest to its body.",
};

const LONGEST: usize = 1024;

fn long(lint: &mut Checker<'_>) {
    let (catalog, scope) = (lint.catalog, lint.scope);
    let length = |skill: &Skill| skill.description.chars().count();
    let longest = if catalog.layout.is_tools { tools::LONGEST_DESCRIPTION } else { LONGEST };
    let long: Vec<_> = catalog.without_subagents().iter().filter(|skill| length(skill) > longest).collect();
    let listing =
        scope.agent.filter(|_| !long.is_empty()).map(|agent| agent.manifest(catalog, Cap::Budgeted));
    // Listings collapse white space, so only the other characters show a cut.
    let letters = |text: &str| text.chars().filter(|c| !c.is_whitespace()).count();
    let cut: HashSet<_> = (listing.iter().flat_map(|listing| &listing.entries))
        .filter(|entry| (1..letters(&entry.skill.description)).contains(&letters(&entry.description)))
        .map(|entry| entry.skill.name())
        .collect();
    for skill in long {
        let (length, limit) = (text::thousands(length(skill)), text::thousands(longest));
        let message = match cut.contains(skill.name()) {
            true => format!(
                "the description of `{}` has {length} characters, so the agent cuts it short",
                skill.name
            ),
            false => format!(
                "the description of `{}` has {length} characters, over the limit of {limit}",
                skill.name
            ),
        };
        let applies = scope.follows_specification || skill.kind.is_tool() || cut.contains(skill.name());
        let help = if skill.kind.is_tool() {
            "Shorten it, or put what decides when to use the tool first."
        } else {
            LONG.fix
        };
        lint.report(&LONG, &skill.source_of("description"), message)
            .about(skill)
            .help(help)
            .merged()
            .optional_if(!applies);
    }
}

const SIMILAR: Rule = Rule {
    code: Code::SimilarDescriptions,
    severity: Warning,
    summary: "Descriptions are too alike to choose between.",
    rationale: "They share much of their wording, rare words counting most, and do not say how they differ. \
                A pair is spared when one repeats a word of its name that the other lacks, when each names its \
                own product, when one points to the other, or when they share only sentences of boilerplate.",
    example: "description: Review a pull request for bugs and style problems.\n\
              description: Review a pull request for bugs and style issues.",
    fix: "Say in each what sets it apart, or merge the skills.",
};

/// One finding for each set of skills that likeness connects.
fn similar(lint: &mut Checker<'_>, pairs: &[&LookAlike]) {
    let skills = &lint.catalog.skills;
    let mut graph = Graph(vec![Vec::new(); skills.len()]);
    for [a, b] in pairs.iter().map(|pair| pair.skills.map(|id| id.index())) {
        graph.0[a].push(b);
        graph.0[b].push(a);
    }
    let components = graph.components();
    let mut sets = BTreeMap::<usize, Vec<&LookAlike>>::new();
    pairs.iter().for_each(|pair| sets.entry(components[pair.skills[0].index()]).or_default().push(pair));
    for pairs in sets.into_values() {
        let mut seen = HashSet::default();
        let ids = pairs.iter().flat_map(|pair| pair.skills.into_iter().rev()).filter(|id| seen.insert(*id));
        let set: Vec<_> = ids.map(|id| &skills[id.index()]).collect();
        let names = listed(set.iter().map(|skill| format!("`{}`", skill.name)), set.len());
        let message = match set.iter().all(|skill| skill.description == set[0].description) {
            true => format!("{names} have the same description"),
            false => format!("{names} are described alike, by words such as {}", pairs[0].shared.join(", ")),
        };
        let finding = lint.report(&SIMILAR, &set[0].source_of("description"), message);
        finding.skills = set.iter().map(|skill| skill.name.clone()).collect();
        finding.also = set[1..].iter().map(|skill| skill.source_of("description")).collect();
    }
}
