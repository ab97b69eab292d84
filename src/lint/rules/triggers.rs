//! Can each trigger match a request, and lead to its skill alone?

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::{HashMap, HashSet};

use super::{Rule, Topic};
use crate::catalog::{Origin, Skill, Trigger};
use crate::diagnostic::Code;
use crate::diagnostic::Severity::{Note, Warning};
use crate::lint::{Checker, NAMED, listed, quoted};
use crate::text;

pub(super) const TOPIC: Topic = Topic { rules: &[DUPLICATE, SWALLOWED, PROSE, EMPTY], check };

/// A phrase, and each skill that has it.
struct Phrase<'a> {
    key: String,
    owners: Vec<(&'a Skill, &'a Trigger)>,
}

fn check(lint: &mut Checker<'_>) {
    let mut phrases: Vec<Phrase<'_>> = Vec::new();
    let mut places = HashMap::default();
    for (id, skill) in lint.catalog.skills() {
        empty(lint, skill);
        // An always-on skill is meant to fire beside the others.
        if lint.always_on.contains(&id) {
            continue;
        }
        prose(lint, skill);
        for trigger in skill.distinct_triggers().filter(|trigger| !trigger.normalized.is_empty()) {
            let place = *places.entry(text::phrase_key(&trigger.normalized)).or_insert_with_key(|key| {
                phrases.push(Phrase { key: key.clone(), owners: Vec::new() });
                phrases.len() - 1
            });
            if phrases[place].owners.last().is_none_or(|(last, _)| last.name != skill.name) {
                phrases[place].owners.push((skill, trigger));
            }
        }
    }
    drop(places);
    phrases.iter().for_each(|phrase| duplicate(lint, phrase));
    swallowed(lint, &phrases);
    lint.optional_if(!lint.scope.matches_triggers(lint.catalog));
}

const DUPLICATE: Rule = Rule {
    code: Code::DuplicateTrigger,
    severity: Warning,
    summary: "Two skills have the same trigger.",
    rationale: "Every request with that phrase fires both. Case, accents and punctuation make no difference. \
                Always-on skills are spared.",
    example: "calendar:   triggers: [\"remind me\"]\nreminders:  triggers: [\"Remind me!\"]",
    fix: "Keep the trigger in one skill, and reword it in the other.",
};

fn duplicate(lint: &mut Checker<'_>, phrase: &Phrase<'_>) {
    let [(first, original), (second, trigger), ..] = phrase.owners.as_slice() else { return };
    let others = || phrase.owners[1..].iter().map(|(skill, _)| *skill);
    let message = format!(
        "{} of `{}` ({}) is also a trigger of {}",
        quoted(&trigger.phrase),
        first.name,
        original.source,
        listed(others().map(|skill| format!("`{}`", skill.name)), phrase.owners.len() - 1),
    );
    let finding = lint.report(&DUPLICATE, &trigger.source, message);
    finding.skills =
        [*second, *first].into_iter().chain(others().skip(1)).map(|skill| skill.name.clone()).collect();
    finding.also = phrase.owners[2..].iter().map(|(_, trigger)| trigger.source.clone()).collect();
    // The phrases that the same skills share are one overlap.
    let skills = finding.skills.join("\n");
    finding.cause(skills);
}

const SWALLOWED: Rule = Rule {
    code: Code::SwallowingTrigger,
    severity: Warning,
    summary: "A trigger is part of another skill's trigger.",
    rationale: "Every request for the longer phrase also fires the skill with the shorter one. Always-on \
                skills are spared. By default it covers only a trigger of one word, since a longer one \
                within another is usually a general skill beside a special one, and not an overlap that cases \
                accept with `ambiguous_with`.",
    example: "code-review:      triggers: [\"review\"]\ncontract-review:  triggers: [\"review this contract\"]",
    fix: "Make the shorter trigger more specific, or accept the overlap with `ambiguous_with` in a case of the other skill.",
};

/// The triggers of other skills that hold one phrase.
#[derive(Default)]
struct Overlaps<'a> {
    count: usize,
    /// The first few, with those that no case accepts in front.
    named: Vec<(&'a Skill, &'a Trigger)>,
    unaccepted: usize,
}

fn swallowed(lint: &mut Checker<'_>, phrases: &[Phrase<'_>]) {
    // Looking for the phrases of several words takes most of the time, and only the settings ask for those.
    let is_asked_for = lint.settings.severity(SWALLOWED.code.name(), None).is_some();
    let is_sought = |place: &usize| is_asked_for || !phrases[*place].owners[0].1.normalized.contains(' ');
    let sought: Vec<_> = (0..phrases.len()).filter(is_sought).collect();
    let keys = sought.iter().map(|place| &phrases[*place].key);
    let matcher = AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(keys);
    let matcher = match matcher {
        Ok(matcher) => matcher,
        Err(error) => {
            let message = format!("the triggers could not be compared: {error}");
            lint.report(&SWALLOWED, &phrases[0].owners[0].1.source, message)
                .help("Shorten the longest triggers.");
            return;
        }
    };
    let mut accepted = HashSet::<(&str, &str)>::default();
    for case in &lint.suite.cases {
        for expected in case.expected.skills().iter().take(NAMED) {
            accepted.extend(case.ambiguous_with.iter().map(|tolerated| (&**expected, &**tolerated)));
        }
    }
    let mut overlaps = HashMap::<usize, Overlaps<'_>>::default();
    for (place, longer) in phrases.iter().enumerate() {
        let inside =
            matcher.find_overlapping_iter(&longer.key).map(|found| sought[found.pattern().as_usize()]);
        for shorter in inside.filter(|shorter| *shorter != place).collect::<HashSet<_>>() {
            // Further owners of either phrase are already reported as duplicates.
            let taker = phrases[shorter].owners[0].0;
            let Some(victim) = longer.owners.iter().find(|(skill, _)| skill.name != taker.name) else {
                continue;
            };
            let overlaps = overlaps.entry(shorter).or_default();
            overlaps.count += 1;
            if accepted.contains(&(victim.0.name(), taker.name())) {
                overlaps.named.push(*victim);
            } else {
                overlaps.named.insert(overlaps.unaccepted.min(NAMED), *victim);
                overlaps.unaccepted += 1;
            }
            overlaps.named.truncate(NAMED);
        }
    }
    for (place, overlaps) in overlaps {
        let (skill, trigger) = phrases[place].owners[0];
        let named = overlaps.named.iter().map(|(skill, trigger)| {
            format!("{} of `{}` ({})", quoted(&trigger.phrase), skill.name, trigger.source)
        });
        let message = format!(
            "{} of `{}` also fires on {}",
            quoted(&trigger.phrase),
            skill.name,
            listed(named, overlaps.count)
        );
        let finding = lint.report(&SWALLOWED, &trigger.source, message).about(skill);
        for (victim, _) in &overlaps.named {
            finding.about(victim);
        }
        finding.optional_if(overlaps.unaccepted == 0);
        if overlaps.unaccepted == 0 {
            finding.diagnostic.severity = Note;
        }
    }
}

const PROSE: Rule = Rule {
    code: Code::ProseTrigger,
    severity: Warning,
    summary: "A resolver's cell describes requests instead of quoting them, so no request matches it.",
    rationale: "Without quotes the whole cell is one phrase. A model can read it, but a matcher needs the \
                request to repeat it word for word. A cell counts as prose when it lists alternatives, speaks \
                of the user, or has more than six words. A skill with other triggers is spared.",
    example: "| User shares a link, article or idea | `skills/idea-ingest/SKILL.md` |",
    fix: "Write the phrases that a user would type, each in double quotes.",
};

fn prose(lint: &mut Checker<'_>, skill: &Skill) {
    const OPENINGS: [&str; 7] =
        ["user ", "the user ", "when the user ", "when user ", "when a user ", "use when ", "any "];
    let is_prose = |trigger: &&Trigger| {
        let words = || trigger.normalized.split(' ');
        trigger.origin == Origin::ResolverProse
            && (trigger.phrase.trim_start_matches('/').contains([',', '/', '(', ';', '，', '、'])
                || words().count() > 6
                || words().any(|word| word == "or")
                || OPENINGS.iter().any(|opening| trigger.normalized.starts_with(opening)))
    };
    let cells: Vec<_> = skill.distinct_triggers().filter(is_prose).collect();
    let has_others = !cells.is_empty() && cells.len() < skill.distinct_triggers().count();
    for cell in cells {
        let message = format!(
            "no request would repeat {} word for word to reach `{}`",
            quoted(&cell.phrase),
            skill.name
        );
        let finding = lint.report(&PROSE, &cell.source, message).about(skill);
        finding.cause(&*cell.source.file).optional_if(has_others);
        if has_others {
            finding.diagnostic.severity = Note;
        }
    }
}

const EMPTY: Rule = Rule {
    code: Code::WordlessTrigger,
    severity: Warning,
    summary: "A trigger has no letter or digit.",
    rationale: "Matching ignores punctuation and emoji, and there are no wildcards, so it never fires.",
    example: "triggers: [\"*\"]",
    fix: "Write it in words. For a skill that fires on everything, list it under `always_on`.",
};

fn empty(lint: &mut Checker<'_>, skill: &Skill) {
    for trigger in skill.triggers.iter().filter(|trigger| trigger.normalized.is_empty()) {
        let message =
            format!("the trigger {} of `{}` has no word to match", quoted(&trigger.phrase), skill.name);
        lint.report(&EMPTY, &trigger.source, message).about(skill).cause(&trigger.phrase);
    }
}
