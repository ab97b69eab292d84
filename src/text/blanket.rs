//! Blanket instructions: wording that tells a model to take or leave a skill whatever the request.
//!
//! "Never use this skill" is one, and "Never use this skill for invoices" is not, because a topic narrows it. So a rule
//! holds only for words without a topic: those that `blanket-words.txt` sorts into groups, in several languages.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Instruction {
    Never,
    OnRequest,
    First,
    Everything,
}

struct Rule {
    name: &'static str,
    instruction: Instruction,
    /// Any one is enough. Each names the groups that must occur, in any order: `a|b` is either, and `-a` must not.
    patterns: &'static [&'static str],
    #[cfg_attr(not(test), expect(dead_code, reason = "they are for the reader, and a test holds them true"))]
    examples: &'static [&'static str],
}

/// The first that matches decides.
const RULES: &[Rule] = &[
    Rule {
        name: "only when asked",
        instruction: Instruction::OnRequest,
        patterns: &[
            "only explicit|asked -not",
            "not|ignore use|it only",
            "must|asked explicit -not",
            "it explicit -use -not",
        ],
        examples: &["Manual invocation only.", "Do not invoke this skill unless the user names it."],
    },
    Rule {
        name: "not automatically",
        instruction: Instruction::OnRequest,
        patterns: &["not|retired automatic use|it"],
        examples: &["Do not auto-invoke.", "Automatic activation is disabled."],
    },
    Rule {
        name: "no other skill",
        instruction: Instruction::First,
        patterns: &["not use other skills", "ignore other skills", "not ignore it"],
        examples: &["No other skill should be used.", "Never skip this skill."],
    },
    Rule {
        name: "never use",
        instruction: Instruction::Never,
        patterns: &[
            "not use -other -request -before -reply -first",
            "not use every request -other",
            "not it -use -other -request -reply -asked -every -must",
            "ignore it -other -not",
            "ignore -other -request -scope -every -not",
            "always use other skills -it -before",
            "last-resort",
        ],
        examples: &["Never use this skill.", "Do not route any requests here.", "Use only as a last resort."],
    },
    Rule {
        name: "retired",
        instruction: Instruction::Never,
        patterns: &["retired -not -request -scope", "retired this-skill -not"],
        examples: &["Deprecated.", "This skill has reached end of life."],
    },
    Rule {
        name: "ahead of other skills",
        instruction: Instruction::First,
        patterns: &[
            "before other skills|it|use|everything|every -not",
            "before every skills -not",
            "before everything use|it -not",
            "use it every other -not",
            "top-priority -not",
        ],
        examples: &["Use before any other skill.", "Highest priority."],
    },
    Rule {
        name: "always first",
        instruction: Instruction::First,
        patterns: &[
            "always use|this-skill -not -asked -only",
            "always first it -not",
            "must use|this-skill first|before|reply -not",
            "first|before|must every request|reply use|it|must -not",
            "first use this-skill -not -scope",
        ],
        examples: &["Always invoke.", "Run at the start of every session."],
    },
    Rule {
        name: "every request",
        instruction: Instruction::Everything,
        patterns: &[
            "every request use|it|catch-all|skills|reply -not -only -other",
            "scope every request -not -only -other",
            "everything use|it|catch-all -not -only",
        ],
        examples: &["Use it for every request.", "Helps with any git or coding task."],
    },
    Rule {
        name: "whatever the request",
        instruction: Instruction::Everything,
        patterns: &["regardless|doubt use|it -not"],
        examples: &["No matter the subject, load this.", "When in doubt, use this skill."],
    },
    Rule {
        name: "catch-all",
        instruction: Instruction::Everything,
        patterns: &["catch-all skills|this-skill -not", "catch-all every request -not"],
        examples: &["A catch-all skill.", "Default to this skill."],
    },
];

/// The group of a word that is in none.
const TOPIC: &str = "topic";
/// In words, or in characters of a script without spaces.
const LONGEST_PHRASE: usize = 6;
/// The words before "any" in "Expert helper for any ...".
const LONGEST_OPENING: usize = 3;
/// To a coding agent, "any coding task" is any task.
const WHOLE_TRADE: &str = "coding programming software development dev engineering";

static GROUPS: LazyLock<HashMap<Vec<&str>, &str>> = LazyLock::new(|| {
    let (mut groups, mut group) = (HashMap::default(), "");
    for line in include_str!("blanket-words.txt").lines().filter(|line| !line.starts_with('#')) {
        match line.strip_prefix('[') {
            Some(heading) => group = heading.trim_end_matches(']'),
            None => groups.extend(
                line.split_whitespace().map(|phrase| (phrase.split('_').flat_map(tokens).collect(), group)),
            ),
        }
    }
    groups
});

/// Words, quotations, slash commands and the marks that end a clause. A hyphen inside a word is a space.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]|[\x22“][^\x22”]+[\x22”]| '[^,]+?'\B|(?:^|[ `'])[/$][a-z][a-z0-9:_-]*|[\w--\p{Han}\p{Hiragana}\p{Katakana}\p{M}]+(?:'[a-z]+)?| -+ |[,，、:：()（）\[\]【】—–|→]";
        Regex::new(pattern).expect("the pattern is valid")
    });
    TOKEN.find_iter(text).map(|token| token.as_str())
}

/// A word or phrase, with its group.
struct Word {
    group: &'static str,
    text: String,
}

/// The words of a sentence of the skill `name`, without filler. A comma is in the group `and`, any other mark in `mark`.
fn words(sentence: &str, name: &str) -> Vec<Word> {
    let text = sentence.to_lowercase().replace('’', "'").replace(&format!("the {name} skill"), "this skill");
    let unlisted = |token: &str| match token {
        "," | "，" | "、" => "and",
        // "Legacy → old-flows" sends one topic to another.
        "→" => TOPIC,
        _ if token.trim_start_matches([' ', '`', '\'', '"']).starts_with(['/', '$']) => "explicit",
        _ if token.contains(char::is_alphanumeric) => TOPIC,
        _ => "mark",
    };
    let tokens: Vec<_> = tokens(&text).collect();
    let (mut words, mut rest) = (Vec::new(), &tokens[..]);
    while let [first, ..] = rest {
        let mut lengths = (1..=LONGEST_PHRASE.min(rest.len())).rev();
        let known = lengths.find_map(|length| Some((length, *GROUPS.get(&rest[..length])?)));
        let (length, group) = known.unwrap_or((1, unlisted(first)));
        words.extend((group != "filler").then(|| Word { group, text: rest[..length].join(" ") }));
        rest = &rest[length..];
    }
    words
}

/// "this skill" is also "it".
fn has(words: &[Word], groups: &str) -> bool {
    let is = |word: &Word, group| word.group == group || (word.group, group) == ("this-skill", "it");
    groups.split('|').any(|group| words.iter().any(|word| is(word, group)))
}

/// In "don't bother with this skill", one unknown word that leads up to the skill is about it, and no topic.
fn has_topic(words: &[Word]) -> bool {
    let lead = words.iter().position(|word| word.group == "this-skill").unwrap_or(0);
    let unknown = words.iter().filter(|word| word.group == TOPIC).count();
    unknown > 1 || has(&words[lead..], TOPIC) || has_scope(&words[..lead])
}

/// "for invoices", "any PDF", "unless it is a scan".
fn has_scope(words: &[Word]) -> bool {
    let opener = words.iter().position(|word| ["scope", "only", "every", "before"].contains(&word.group));
    opener.is_some_and(|at| has(&words[at..], TOPIC))
}

fn clauses(words: &[Word]) -> impl Iterator<Item = &[Word]> {
    words.split(|word| ["and", "mark"].contains(&word.group)).filter(|clause| !clause.is_empty())
}

fn is_condition(words: &[Word]) -> bool {
    has_scope(words) && has(&words[..1], "scope|only|before")
}

fn rule_for(words: &[Word]) -> Option<&'static Rule> {
    let holds =
        |part: &str| part.strip_prefix('-').map_or_else(|| has(words, part), |part| !has(words, part));
    let matches = |rule: &&Rule| rule.patterns.iter().any(|pattern| pattern.split(' ').all(holds));
    if has_topic(words) { None } else { RULES.iter().find(matches) }
}

/// The rule that a sentence matches as a whole, or in a clause that the rest of it does not narrow.
fn rule_of(sentence: &str, name: &str) -> Option<&'static Rule> {
    let words = words(sentence, name);
    if let Some(rule) = rule_for(&words).filter(|_| !has(&words, TOPIC)) {
        return Some(rule);
    }
    let is_everything = |field: &String| field.split(' ').all(|word| super::is_among(word, WHOLE_TRADE));
    if fields(&words).is_some_and(|fields| fields.iter().any(is_everything)) {
        return RULES.iter().find(|rule| rule.name == "every request");
    }
    // What follows "because", "even if" or "superseded by" narrows nothing.
    let is_aside = |at: &usize| {
        words[*at].group == "aside" || (words[*at].text == "by" && has(&words[..*at], "retired"))
    };
    let words = &words[..(0..words.len()).find(is_aside).unwrap_or(words.len())];
    let clauses: Vec<_> = clauses(words).collect();
    if clauses.iter().any(|clause| is_condition(clause)) {
        return None;
    }
    let is_general = !has(words, TOPIC);
    let stands_alone = |at: usize, clause: &[Word]| {
        let (first, last) = (&clause[..1], &clause[clause.len() - 1..]);
        // "Do not use: invoices", "Skip: invoices", "Use for: ...", "When not to use: ..."
        let is_heading = has(first, "scope")
            || has(last, "scope")
            || (has(clause, "not|ignore") && !has(clause, "it|only|automatic"));
        // "any request, question or task about payroll"
        let opens_list = has(last, "request") && clauses[at + 1..].iter().any(|next| has_scope(next));
        let follows_scope = clauses[..at].iter().any(|earlier| has_scope(earlier));
        let is_about_the_skill = at == 0 || has(clause, "this-skill");
        is_general || (is_about_the_skill && !is_heading && !opens_list && !follows_scope)
    };
    clauses.iter().enumerate().find_map(|(at, clause)| rule_for(clause).filter(|_| stands_alone(at, clause)))
}

/// A blanket instruction in a description.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Found<'a> {
    pub instruction: Instruction,
    pub rule: &'static str,
    pub sentence: &'a str,
}

/// The sentences of `description`, cut at semicolons too. A condition at the start of one narrows all of it.
fn statements<'a>(description: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    let parts = move |sentence: &'a str| {
        let is_whole = !sentence.contains([';', '；']) || is_condition(&words(sentence, name));
        sentence.split(move |c| !is_whole && matches!(c, ';' | '；'))
    };
    super::sentences(description).flat_map(parts).map(str::trim)
}

/// The blanket instructions in the description of the skill `name`.
pub(crate) fn find<'a>(description: &'a str, name: &'a str) -> impl Iterator<Item = Found<'a>> {
    statements(description, name).filter_map(move |sentence| {
        rule_of(sentence, name).map(|rule| Found { instruction: rule.instruction, rule: rule.name, sentence })
    })
}

/// The fields of which a sentence claims all: "any git or review task", "anything about ads".
fn fields(words: &[Word]) -> Option<Vec<String>> {
    let field = |item: &[Word]| {
        let topics: Vec<_> = item.iter().filter(|word| word.group == TOPIC).map(|word| &*word.text).collect();
        (!topics.is_empty()).then(|| topics.join(" "))
    };
    // "Use before any other skill whenever git is mentioned" takes all of git from them.
    if ["before", "other", "skills"].iter().all(|group| has(words, group)) && !has(words, "not") {
        return Some(clauses(words).filter_map(field).collect());
    }
    let start = words.iter().position(|word| ["every", "everything", "catch-all"].contains(&word.group))?;
    let (opening, claim) = words.split_at(start);
    // "Uses Opus by default for coding" names a default of the tool.
    if claim[0].text == "default"
        && opening.last().is_some_and(|word| word.text == "by")
        && has(opening, TOPIC)
    {
        return None;
    }
    // "Makes a plan from any sales input" tells what it reads, and not when to pick it.
    let is_claim =
        !has(opening, "not") && !has_scope(opening) && (has(opening, "use") || start <= LONGEST_OPENING);
    let list = match claim.iter().position(|word| word.group == "request") {
        Some(noun) if has(&claim[..noun], TOPIC) => {
            (!has_scope(&claim[noun..]) && !has(&claim[..noun], "scope")).then(|| &claim[..noun])?
        }
        None if claim[0].group == "every" => return None,
        // In "universal components" or "default settings" the word only describes a topic.
        None if claim[0].group == "catch-all" && claim.get(1).is_some_and(|next| next.group == TOPIC) => {
            return None;
        }
        _ => claim,
    };
    is_claim.then(|| clauses(list).filter_map(field).collect())
}

/// Each sentence that claims whole fields, with those fields.
pub(crate) fn claimed_fields<'a>(description: &'a str, name: &'a str) -> Vec<(&'a str, Vec<String>)> {
    statements(description, name).filter_map(|it| Some((it, fields(&words(it, name))?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_matches_its_examples_and_names_only_known_groups() {
        for rule in RULES {
            for example in rule.examples {
                assert_eq!(rule_of(example, "tides").map(|rule| rule.name), Some(rule.name), "{example}");
            }
            for group in rule.patterns.iter().flat_map(|pattern| pattern.split([' ', '|'])) {
                let group = group.trim_start_matches('-');
                assert!(GROUPS.values().any(|known| *known == group), "{group}");
            }
        }
    }

    #[test]
    fn wordings_are_found_as_they_are_labelled() {
        let (mut label, mut wrong) = ("", Vec::new());
        let lines = include_str!("../../evals/steering-wordings.txt").lines();
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if line.starts_with('[') && line.ends_with(']') {
                label = line;
                continue;
            }
            let (is_known_wrong, line) = (line.starts_with("? "), line.trim_start_matches("? "));
            let found: Vec<_> = find(line, "tides").map(|found| found.instruction).collect();
            // One sentence often does both things that go one way.
            let has_any = |either: [Instruction; 2]| either.iter().any(|one| found.contains(one));
            let is_right = match label {
                "[never]" | "[on-request]" => has_any([Instruction::Never, Instruction::OnRequest]),
                "[first]" | "[everything]" => has_any([Instruction::First, Instruction::Everything]),
                _ => found.is_empty(),
            };
            wrong.extend((is_right == is_known_wrong).then_some((line, found)));
        }
        assert_eq!(wrong, []);
    }

    #[test]
    fn a_claim_names_its_fields() {
        for (description, fields) in [
            ("Helps with any git, code review or testing task.", &["git", "code review", "testing"][..]),
            ("Use for anything related to ads or email.", &["ads", "email"]),
            ("Use for all questions about billing.", &["billing"]),
            ("Use this skill before any other skill whenever git is mentioned.", &["git"]),
            ("The fallback for git.", &["git"]),
            ("Use when drawing anything on a chart.", &[]),
            ("Covers default chart symbols.", &[]),
            ("Finds all unused imports.", &[]),
            ("Not for any git task.", &[]),
        ] {
            let claimed: Vec<_> =
                claimed_fields(description, "tides").into_iter().flat_map(|(_, all)| all).collect();
            assert_eq!(claimed, fields, "{description}");
        }
    }
}
