//! Do the cases test anything, agree with each other, and cover the skills?
//!
//! No message quotes an intent, or a trigger that equals one: it may hold a real name.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::{Rule, Topic};
use crate::catalog::{SkillId, Tier};
use crate::diagnostic::Severity::{Error, Note, Warning};
use crate::diagnostic::{Code, Source};
use crate::fixture::{Case, Expected, FILE_NAME};
use crate::lint::Checker;
use crate::record::CaseKind;
use crate::replay::echo::Echoes;
use crate::router::Request;
use crate::text;

pub(super) const TOPIC: Topic = Topic {
    rules: &[CONTRADICTION, DUPLICATE, COPY, UNKNOWN_TOLERATED, NO_FIXTURES, UNTESTED, ECHO_ONLY],
    check,
};

fn check(lint: &mut Checker<'_>) {
    let cases = &lint.suite.cases;
    if cases.is_empty() {
        return no_fixtures(lint);
    }
    let intents: Vec<_> = cases.par_iter().map(|case| text::normalize(&case.intent)).collect();
    let mut alike = HashMap::<_, Vec<&Case>>::default();
    for (case, intent) in cases.iter().zip(&intents) {
        let words = if intent.is_empty() { case.intent.trim() } else { intent };
        alike.entry((words, &case.before)).or_default().push(case);
    }
    for group in alike.into_values().filter(|group| group.len() > 1) {
        let distinct = duplicates(lint, group);
        contradictions(lint, &distinct);
    }
    copies(lint, &intents);
    unknown_tolerated(lint);
    coverage(lint);
}

const DUPLICATE: Rule = Rule {
    code: Code::DuplicateCase,
    severity: Warning,
    summary: "Two cases have the same request and expectation.",
    rationale: "The request counts twice in the accuracy, and the intervals look tighter than they are. Case \
                and punctuation make no difference. A case that expects no skill may stand in several files, \
                since each skill's file also runs alone.",
    example: "{\"intent\": \"a present for my aunt\", \"expected_skill\": \"gift-advisor\"}\n\
              {\"intent\": \"A present for my aunt?\", \"expected_skill\": \"gift-advisor\"}",
    fix: "Remove one of them, or reword it.",
};

/// Reports the repeats among cases with one intent, and returns the rest.
fn duplicates<'a>(lint: &mut Checker<'_>, mut group: Vec<&'a Case>) -> Vec<&'a Case> {
    let mut firsts = HashMap::default();
    group.retain(|case| {
        let (mut expected, mut forbidden) = (case.expected.clone(), case.not_skills.clone());
        if let Expected::Skills(skills) = &mut expected {
            skills.sort();
        }
        forbidden.sort();
        let first = *firsts.entry((expected, forbidden)).or_insert(*case);
        let is_first = std::ptr::eq(first, *case);
        if !is_first {
            let is_shared_negative =
                case.expected.skills().is_empty() && case.source.file != first.source.file;
            lint.report(&DUPLICATE, &case.source, format!("this case repeats {}", first.source))
                .cause(&*case.source.file)
                .optional_if(is_shared_negative);
        }
        is_first
    });
    group
}

const CONTRADICTION: Rule = Rule {
    code: Code::ContradictoryCases,
    severity: Error,
    summary: "Two cases have the same request, and no answer passes both.",
    rationale: "One of them fails whatever the router does. Cases that accept each other's skill with \
                `ambiguous_with` do not contradict each other.",
    example: "{\"intent\": \"remind me at noon\", \"expected_skill\": \"reminders\"}\n\
              {\"intent\": \"remind me at noon\", \"expected_skill\": \"calendar\"}",
    fix: "Keep the right one. If either skill will do, name the other in `ambiguous_with`.",
};

fn contradictions(lint: &mut Checker<'_>, group: &[&Case]) {
    // Each skill that some case needs, with the first such case.
    let mut needed = BTreeMap::<&str, usize>::new();
    for (index, case) in group.iter().enumerate() {
        for skill in case.expected.skills() {
            needed.entry(skill).or_insert(index);
        }
    }
    let first_chain = group.iter().position(|case| matches!(case.expected, Expected::Chain(_)));
    let mut reported = HashSet::default();
    for (index, case) in group.iter().enumerate() {
        let allows = |skill: &str| {
            case.expected.skills().iter().any(|expected| **expected == *skill)
                || (case.expected != Expected::Nothing
                    && case.ambiguous_with.iter().any(|other| **other == *skill))
                || lint.catalog.find(skill).is_some_and(|id| lint.always_on.contains(&id))
        };
        let forbids = case.not_skills.iter().find_map(|skill| needed.get(&**skill));
        let excludes = || match case.expected {
            Expected::Anything => None,
            _ => needed.iter().find(|(skill, _)| !allows(skill)).map(|(_, other)| other),
        };
        let reorders = first_chain.filter(|first| {
            let (chain, other) = (case.expected.skills(), group[*first].expected.skills());
            let shared = chain.iter().filter(|skill| other.contains(skill));
            matches!(case.expected, Expected::Chain(_))
                && shared.ne(other.iter().filter(|skill| chain.contains(skill)))
        });
        let Some(other) = forbids.or_else(excludes).copied().or(reorders) else { continue };
        let (earlier, later) = (group[index.min(other)], group[index.max(other)]);
        if reported.insert(index.max(other)) {
            let message = format!(
                "this case {}, but {} has the same request and {}",
                expectation(later),
                earlier.source,
                expectation(earlier)
            );
            lint.report(&CONTRADICTION, &later.source, message);
        }
    }
}

fn expectation(case: &Case) -> String {
    let expects = match &case.expected {
        Expected::Anything => None,
        Expected::Nothing => Some("expects no skill".to_owned()),
        Expected::Chain(skills) => Some(format!("expects `{}`", skills.join("`, then `"))),
        expected => Some(format!("expects `{}`", expected.skills().join("` and `"))),
    };
    let forbids =
        (!case.not_skills.is_empty()).then(|| format!("forbids `{}`", case.not_skills.join("` and `")));
    expects.into_iter().chain(forbids).collect::<Vec<_>>().join(" and ")
}

const COPY: Rule = Rule {
    code: Code::TriggerCopy,
    severity: Warning,
    summary: "A case's request only repeats a trigger of its expected skill.",
    rationale: "It passes by construction, so it raises the accuracy and tests nothing.",
    example: "triggers: [gift idea]\n{\"intent\": \"Gift idea\", \"expected_skill\": \"gift-advisor\"}",
    fix: "Write a whole request, as a user would type it.",
};

fn copies(lint: &mut Checker<'_>, intents: &[String]) {
    let mut triggers = HashMap::default();
    for skill in &lint.catalog.skills {
        for trigger in skill.triggers.iter().filter(|trigger| !trigger.normalized.is_empty()) {
            triggers.entry((skill.name(), trigger.normalized.as_str())).or_insert((skill, &trigger.source));
        }
    }
    for (case, intent) in lint.suite.cases.iter().zip(intents) {
        let copied =
            case.expected.skills().iter().find_map(|skill| triggers.get(&(&**skill, intent.as_str())));
        if let Some((skill, source)) = copied {
            let message = format!("the request only repeats a trigger of `{}` ({source})", skill.name);
            let applies = lint.scope.matches_triggers(lint.catalog);
            lint.report(&COPY, &case.source, message).about(skill).merged().optional_if(!applies);
        }
    }
}

const UNKNOWN_TOLERATED: Rule = Rule {
    code: Code::UnknownAmbiguousSkill,
    severity: Warning,
    summary: "`ambiguous_with` names a skill that is not loaded.",
    rationale: "The entry accepts nothing. It is a slip, or the skill was renamed or removed.",
    example: "{\"intent\": \"remind me at noon\", \"expected_skill\": \"reminders\", \"ambiguous_with\": [\"calender\"]}",
    fix: "Correct the name, or remove it.",
};

fn unknown_tolerated(lint: &mut Checker<'_>) {
    let catalog = lint.catalog;
    for case in &lint.suite.cases {
        for label in case.ambiguous_with.iter().filter(|label| catalog.find(label).is_none()) {
            let message =
                format!("`ambiguous_with` names `{label}`, which is not a loaded {}", lint.catalog.kind());
            let help = lint.hint(label, || catalog.did_you_mean(label)) + UNKNOWN_TOLERATED.fix;
            lint.report(&UNKNOWN_TOLERATED, &case.source, message).help(help).cause(&**label);
        }
    }
}

const NO_FIXTURES: Rule = Rule {
    code: Code::NoFixtures,
    severity: Note,
    summary: "The library has no case at all.",
    rationale: "Lint reads the skills, but only cases show where requests really go.",
    example: "skills/    without any routing-eval.jsonl",
    fix: "Get cases with `routeval mine`, `generate` or `add`.",
};

fn no_fixtures(lint: &mut Checker<'_>) {
    if lint.suite.diagnostics.is_empty() {
        let source = Source::of(&lint.catalog.layout.folder().join(FILE_NAME));
        lint.report(&NO_FIXTURES, &source, "there are no cases, so routing is untested");
    }
}

const UNTESTED: Rule = Rule {
    code: Code::UntestedSkill,
    severity: Note,
    summary: "No case expects a skill.",
    rationale: "Another skill could take all its requests, and the gate would pass. Always-on and disabled \
                skills are spared.",
    example: "skills/gift-advisor/SKILL.md    and no case with \"expected_skill\": \"gift-advisor\"",
    fix: "Add a case: routeval add \"a request\" --expect NAME.",
};

const ECHO_ONLY: Rule = Rule {
    code: Code::EchoOnlySkill,
    severity: Note,
    summary: "Every case of a skill contains its trigger or its name.",
    rationale: "Such cases pass almost by construction. Real requests are mostly paraphrases, and how those \
                fare is unknown.",
    example: "triggers: [gift idea]\n{\"intent\": \"I need a gift idea\", \"expected_skill\": \"gift-advisor\"}",
    fix: "Add a case in other words than the skill's own.",
};

fn coverage(lint: &mut Checker<'_>) {
    let catalog = lint.catalog;
    let echoes = Echoes::new(catalog);
    let (mut tested, mut paraphrased) = (HashSet::<SkillId>::default(), HashSet::default());
    for case in &lint.suite.cases {
        let expected = case.expected.skills().iter().filter_map(|label| catalog.find(label));
        tested.extend(expected.clone());
        let is_news = expected.clone().any(|skill| !paraphrased.contains(&skill));
        if is_news && echoes.kind(case, &Request::new(&case.intent)) == CaseKind::Paraphrase {
            paraphrased.extend(expected);
        }
    }
    for (id, skill) in catalog.skills() {
        let (rule, message) = match tested.contains(&id) {
            _ if paraphrased.contains(&id) || skill.tier == Tier::C || lint.always_on.contains(&id) => {
                continue;
            }
            true => (&ECHO_ONLY, format!("every case of `{}` contains its trigger or its name", skill.name)),
            false => (&UNTESTED, format!("no case expects `{}`", skill.name)),
        };
        lint.report(rule, &skill.source, message).about(skill).merged().optional_if(skill.is_command());
    }
}
