//! The rules, one file a topic. Each stands with its rationale and example beside its check.

mod chains;
mod descriptions;
mod fixtures;
mod loading;
mod names;
mod plugin;
mod reach;
mod resolvers;
mod triggers;

pub(super) use reach::undescribed;

use super::Checker;
use crate::diagnostic::{Code, Severity};

#[derive(Debug)]
pub(crate) struct Rule {
    /// Never changes: settings and code scanning store it.
    pub code: Code,
    pub severity: Severity,
    pub summary: &'static str,
    /// Why it matters, and exactly when it is reported.
    pub rationale: &'static str,
    pub example: &'static str,
    pub fix: &'static str,
}

/// Some rules, and the check that applies them.
pub(super) struct Topic {
    pub rules: &'static [Rule],
    pub check: Check,
}

pub(super) type Check = fn(&mut Checker<'_>);

pub(super) const TOPICS: &[Topic] = &[
    reach::TOPIC,
    descriptions::TOPIC,
    names::TOPIC,
    triggers::TOPIC,
    resolvers::TOPIC,
    fixtures::TOPIC,
    chains::TOPIC,
    plugin::TOPIC,
    loading::TOPIC,
];

/// The others are about a skill's own file, resolvers and manifests.
pub(super) const TOPICS_OF_TOOLS: &[Topic] = &[reach::TOPIC, descriptions::TOPIC, fixtures::TOPIC];

/// What these find is more often meant than not, so they wait for `[lint]` to give them a level.
const OFF: [Code; 10] = [
    Code::DeletedSkill,
    Code::AbridgedRow,
    Code::NoFixtures,
    Code::UntestedSkill,
    Code::EchoOnlySkill,
    Code::UnlistedSkill,
    Code::UnlabelledEntries,
    Code::CopiedSkill,
    Code::LinkedSkill,
    Code::NestedSkill,
];

pub(super) fn is_off(code: &str) -> bool {
    OFF.iter().any(|off| off.name() == code)
}

impl Rule {
    /// Its level when `[lint]` gives it none.
    pub(crate) fn default_level(&self) -> String {
        if OFF.contains(&self.code) { "off".to_owned() } else { self.severity.to_string() }
    }

    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        TOPICS.iter().flat_map(|topic| topic.rules)
    }

    pub(crate) fn find(code: &str) -> Option<&'static Self> {
        Self::all().find(|rule| rule.code.name() == code)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_is_explained_and_documented() {
        let manual = include_str!("../../../docs/lint.md");
        for rule in Rule::all() {
            let Rule { code, summary, rationale, example, fix, .. } = rule;
            assert_eq!(Rule::all().filter(|other| other.code == *code).count(), 1, "{code}");
            assert!(
                [summary, rationale, fix].iter().all(|text| text.ends_with('.')),
                "{code} is not explained"
            );
            assert!(!example.is_empty(), "{code} has no example");
            let row = format!("| `{code}` | {} | {summary} |", rule.default_level());
            assert!(manual.contains(&row), "docs/lint.md lacks the row\n{row}");
        }
        assert_eq!(
            manual.lines().filter(|line| line.starts_with("| `") && line.ends_with(". |")).count(),
            Rule::all().count()
        );
    }

    #[test]
    fn every_code_of_a_lint_or_a_loader_has_a_rule() {
        let (_, codes) = include_str!("../../diagnostic.rs").split_once("has a rule in `lint`.").unwrap();
        for code in codes.lines().skip(1).map_while(|line| line.trim().strip_suffix(',')) {
            assert!(Rule::all().any(|rule| format!("{:?}", rule.code) == code), "give `{code}` a rule");
        }
    }
}
