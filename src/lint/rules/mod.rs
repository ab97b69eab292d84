//! The rules, one file a topic. Each stands with its rationale and example beside its check.

mod chains;
mod descriptions;
mod fixtures;
mod loading;
mod names;
mod plugin;
mod resolvers;
mod triggers;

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
    pub check: fn(&mut Checker<'_>),
}

pub(super) const TOPICS: [Topic; 8] = [
    descriptions::TOPIC,
    names::TOPIC,
    triggers::TOPIC,
    resolvers::TOPIC,
    fixtures::TOPIC,
    chains::TOPIC,
    plugin::TOPIC,
    loading::TOPIC,
];

impl Rule {
    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        TOPICS.iter().flat_map(|topic| topic.rules)
    }

    pub(crate) fn find(code: &str) -> Option<&'static Self> {
        Self::all().find(|rule| rule.code.name() == code)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    fn in_project(relative: &str) -> std::path::PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
    }

    fn sources(path: &Path) -> String {
        match fs::read_dir(path) {
            Ok(entries) => entries.map(|entry| sources(&entry.unwrap().path())).collect(),
            Err(_) => fs::read_to_string(path).unwrap(),
        }
    }

    #[test]
    fn every_rule_is_explained_and_documented() {
        let manual = fs::read_to_string(in_project("docs/lint.md")).unwrap();
        for rule in Rule::all() {
            let Rule { code, severity, summary, rationale, example, fix } = rule;
            assert_eq!(Rule::all().filter(|other| other.code == *code).count(), 1, "{code}");
            assert!(
                [summary, rationale, fix].iter().all(|text| text.ends_with('.')),
                "{code} is not explained"
            );
            assert!(!example.is_empty(), "{code} has no example");
            let row = format!("| `{code}` | {severity} | {summary} |");
            assert!(manual.contains(&row), "docs/lint.md lacks the row\n{row}");
        }
        assert_eq!(
            manual.lines().filter(|line| line.starts_with("| `") && line.ends_with(". |")).count(),
            Rule::all().count()
        );
    }

    #[test]
    fn every_diagnostic_of_a_loader_has_a_rule() {
        let loaders =
            ["src/catalog", "src/fixture", "src/runtime"].map(|folder| sources(&in_project(folder)));
        let raised = regex::Regex::new(r#"Diagnostic::(?:error|warning|note)\(\s*Code::(\w+)"#).unwrap();
        let text = loaders.concat();
        let codes: Vec<_> = raised.captures_iter(&text).map(|found| found[1].to_owned()).collect();
        assert!(codes.len() > 10);
        for code in codes {
            assert!(
                Rule::all().any(|rule| format!("{:?}", rule.code) == code),
                "add `{code}` to lint/rules/loading.rs"
            );
        }
    }
}
