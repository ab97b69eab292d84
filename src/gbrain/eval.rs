//! `gbrain routing-eval`: replays each skill's fixtures against the triggers. Field names are gbrain's.

use foldhash::HashSet;
use serde::Serialize;

use super::fixtures::{Fixture, Malformed};
use super::folder::{Library, Route};
use super::is_always_on;
use crate::router::gbrain::{Hit, Matcher, normalize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Outcome {
    Pass,
    Missed,
    Ambiguous,
    FalsePositive,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Detail<'a> {
    pub fixture: &'a Fixture,
    pub outcome: Outcome,
    /// In name order, always-on skills included.
    pub matched_skills: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// For each skill that should not have matched, a trigger that did.
    #[serde(skip)]
    pub intruders: Vec<&'a Route>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Report<'a> {
    pub total_cases: usize,
    pub top1_accuracy: serde_json::Number,
    pub passed: usize,
    pub missed: usize,
    pub ambiguous: usize,
    pub false_positives: usize,
    pub details: Vec<Detail<'a>>,
}

#[derive(Debug, Serialize)]
pub(crate) struct LintIssue<'a> {
    pub fixture: &'a Fixture,
    pub reason: &'static str,
    pub detail: String,
    #[serde(skip)]
    pub remedy: &'static str,
}

#[derive(Debug)]
pub(crate) struct Evaluation<'a> {
    pub report: Report<'a>,
    pub lint_issues: Vec<LintIssue<'a>>,
    pub malformed: &'a [Malformed],
}

impl Evaluation<'_> {
    pub(crate) fn is_ok(&self) -> bool {
        self.report.passed == self.report.total_cases
            && self.lint_issues.is_empty()
            && self.malformed.is_empty()
    }
}

pub(crate) fn evaluate(library: &Library) -> Evaluation<'_> {
    // A row may point below the first level, where no fixture can name a skill.
    let routes = || library.routes.iter().filter(|route| !route.skill.contains('/'));
    let matcher = Matcher::new(routes().map(|route| (route.trigger.as_str(), route)));
    let routed: HashSet<&str> = routes().map(|route| route.skill.as_str()).collect();
    let Library { fixtures, malformed, .. } = library;
    let (mut details, mut lint_issues) = (Vec::with_capacity(fixtures.len()), Vec::new());
    for fixture in fixtures {
        let intent = normalize(fixture.intent());
        let hits = matcher.hits(&intent);
        let copied = hits.iter().filter(|hit| hit.length == intent.len()).map(|hit| *hit.trigger);
        lint_issues.extend(lint(fixture, &routed, copied));
        details.push(judge(fixture, &hits));
    }
    let count = |outcome| details.iter().filter(|detail| detail.outcome == outcome).count();
    let (total_cases, passed) = (details.len(), count(Outcome::Pass));
    let report = Report {
        total_cases,
        top1_accuracy: accuracy(passed, total_cases),
        passed,
        missed: count(Outcome::Missed),
        ambiguous: count(Outcome::Ambiguous),
        false_positives: count(Outcome::FalsePositive),
        details,
    };
    Evaluation { report, lint_issues, malformed }
}

/// As JavaScript prints it, `1` and not `1.0`, for scripts that compare text. No cases count as 1.
fn accuracy(passed: usize, total: usize) -> serde_json::Number {
    let fraction = serde_json::Number::from_f64(passed as f64 / total as f64);
    fraction.filter(|_| 0 < passed && passed < total).unwrap_or_else(|| u8::from(passed == total).into())
}

/// `copied` are the triggers with a phrase that equals the intent.
fn lint<'a>(
    fixture: &'a Fixture,
    routed: &HashSet<&str>,
    mut copied: impl Iterator<Item = &'a Route>,
) -> Option<LintIssue<'a>> {
    let (reason, detail, remedy) = match fixture.expected_skill() {
        _ if fixture.intent().trim().is_empty() => {
            ("invalid_shape", "`intent` is empty".to_owned(), "Write the request as a user would type it.")
        }
        None if fixture.is_negative() => return None,
        None => (
            "invalid_shape",
            "`expected_skill` must be a string or null".to_owned(),
            "Name a skill, or write null. `routeval run` reads the other kinds of case.",
        ),
        Some(skill) if !routed.contains(skill) => (
            "unknown_expected_skill",
            format!("the expected skill `{skill}` has no trigger"),
            "Use the name of the skill's folder, and give that skill a trigger.",
        ),
        Some(skill) => (
            "intent_copies_trigger",
            format!(
                "the request only repeats the trigger at {}",
                copied.find(|route| route.skill == skill)?.source
            ),
            "Reword it as a whole request, as a user would type it.",
        ),
    };
    Some(LintIssue { fixture, reason, detail, remedy })
}

fn judge<'a>(fixture: &'a Fixture, hits: &[Hit<'_, &'a Route>]) -> Detail<'a> {
    let mut matched: Vec<&Route> = hits.iter().map(|hit| *hit.trigger).collect();
    matched.sort_by_key(|route| &route.skill);
    matched.dedup_by_key(|route| &route.skill);
    let matched_skills: Vec<&str> = matched.iter().map(|route| route.skill.as_str()).collect();
    let (expected, is_negative) = (fixture.expected_skill(), fixture.is_negative());
    let found = expected.is_some_and(|skill| matched_skills.contains(&skill));
    let mut intruders = matched;
    intruders.retain(|route| {
        let skill = route.skill.as_str();
        !(is_always_on(skill) || Some(skill) == expected || (found && fixture.tolerates(skill)))
    });
    let others = || intruders.iter().map(|route| route.skill.as_str()).collect::<Vec<_>>().join(", ");
    let (outcome, note) = match (is_negative || found, intruders.is_empty()) {
        (true, true) => (Outcome::Pass, None),
        (true, false) if is_negative => (Outcome::FalsePositive, Some(format!("matched: {}", others()))),
        (true, false) => (Outcome::Ambiguous, Some(format!("also matched: {}", others()))),
        (false, _) if matched_skills.is_empty() => (Outcome::Missed, Some("nothing matched".to_owned())),
        (false, _) => (Outcome::Missed, Some(format!("matched instead: {}", matched_skills.join(", ")))),
    };
    Detail { fixture, outcome, matched_skills, note, intruders }
}
