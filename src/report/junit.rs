//! JUnit XML: the gated router's cases. It has a failure or an error exactly when the gate failed.

use foldhash::HashMap;

use super::case;
use super::terminal::{respell_ci_commands, safe, shorten};
use crate::diagnostic::Code;
use crate::privacy::Masked;
use crate::record::{Outcome, Record};

struct Test {
    class: String,
    name: String,
    file: String,
    line: u32,
    problem: Option<Problem>,
}

struct Problem {
    /// `failure`, `error`, or `skipped` for a failure that the gate lets through.
    element: &'static str,
    kind: String,
    message: String,
    detail: String,
}

pub(super) fn render(record: &Masked<Record>) -> String {
    let mut tests = cases(record);
    tests.extend(other_errors(record, &tests));
    let with = |element| {
        tests
            .iter()
            .filter(|test| test.problem.as_ref().is_some_and(|problem| problem.element == element))
            .count()
    };
    let totals = format!(
        r#"tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3}""#,
        tests.len(),
        with("failure"),
        with("error"),
        with("skipped"),
        record.timing.total_ms / 1e3,
    );
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"routeval\" {totals}>\n  <testsuite name=\"{}\" {totals}>\n",
        attribute(&record.gate.router)
    );
    // GitLab keeps only the first test of a name.
    let mut seen = HashMap::<&str, usize>::default();
    for test in &tests {
        let nth = *seen.entry(&test.name).and_modify(|nth| *nth += 1).or_insert(1);
        let name = if nth == 1 { test.name.clone() } else { format!("{} #{nth}", test.name) };
        let [class, name, file] = [&test.class, &name, &test.file].map(|text| attribute(text));
        xml += &format!(
            r#"    <testcase classname="{class}" name="{name}" file="{file}" line="{}" time="0""#,
            test.line
        );
        xml += &match &test.problem {
            None => "/>\n".to_owned(),
            Some(Problem { element, kind, message, detail }) => {
                let kind = if *element == "skipped" {
                    String::new()
                } else {
                    format!(r#" type="{}""#, attribute(kind))
                };
                format!(
                    ">\n      <{element} message=\"{}\"{kind}>{}</{element}>\n    </testcase>\n",
                    attribute(&record.redactor().text(message)),
                    text(&record.redactor().text(detail))
                )
            }
        };
    }
    respell_ci_commands(xml + "  </testsuite>\n</testsuites>\n", ":&#58;", "#&#35;")
}

fn cases(record: &Record) -> Vec<Test> {
    let failures = case::failures(record);
    let failures: HashMap<_, _> =
        failures.iter().map(|failure| (std::ptr::from_ref(failure.case), failure)).collect();
    let tests = record.cases.iter().map(|case| Test {
        class: case.expectation(),
        name: format!("{} [{}]", shorten(&case.intent, 500), case.id),
        file: case.file.to_string(),
        line: case.line,
        problem: failures.get(&std::ptr::from_ref(case)).map(|failure| Problem {
            element: match failure.result.outcome {
                _ if !case.blocking => "skipped",
                Outcome::Error => "error",
                _ => "failure",
            },
            kind: failure.result.outcome.to_string(),
            message: format!("{}: {}", failure.label(), failure.verdict()),
            detail: format!("{}\n{}", case::place(failure.case), failure.story()),
        }),
    });
    tests.collect()
}

/// Malformed lines, privacy findings and limits fail the gate without being cases. A gate that held nothing is skipped.
fn other_errors(record: &Record, cases: &[Test]) -> Vec<Test> {
    let findings = super::findings::of(record);
    let case_failed =
        cases.iter().any(|test| test.problem.as_ref().is_some_and(|problem| problem.element != "skipped"));
    let gate = findings.iter().filter(|finding| finding.code == Code::Gate && !case_failed);
    let errors = record.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).chain(gate);
    let tests = errors.map(|error| super::findings::standing_alone(error, record)).map(|error| Test {
        class: error.code.clone(),
        name: format!("{} at {}", error.code, error.source),
        file: error.source.file.to_string(),
        line: error.source.line,
        problem: Some(Problem {
            element: if error.is_error() { "failure" } else { "skipped" },
            kind: error.code.clone(),
            message: error.message.clone(),
            detail: format!("{}\n{}\n{}", error.source, error.message, error.help),
        }),
    });
    tests.collect()
}

/// XML 1.0 has no way to write most control characters, so they are spelt out.
fn text(text: &str) -> String {
    crate::text::escape_xml(&text.split('\n').map(safe).collect::<Vec<_>>().join("\n"))
}

fn attribute(value: &str) -> String {
    text(value).replace('\n', "&#10;")
}
