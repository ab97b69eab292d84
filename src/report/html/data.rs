//! What the page's script is given: the figures in words, and the cases in little room.

use serde::Serialize;
use serde_json::{Value, json};

use crate::diagnostic::Severity;
use crate::record::{Answers, CaseRecord, CaseResult, Check, Record, RouterRecord};
use crate::report::case::{self, Failure};
use crate::report::{answers, compare, survey};
use crate::score::compare::{Comparison, Contender};
use crate::score::tune::Curve;
use crate::text::{count, percent};

/// The index of a text in the page's `strings`. Names, files and reasons repeat thousands of times.
type Text = usize;

#[derive(Default)]
struct Strings(foldhash::HashMap<String, Text>);

impl Strings {
    fn add(&mut self, text: &str) -> Text {
        let next = self.0.len();
        self.0.get(text).copied().unwrap_or_else(|| *self.0.entry(text.to_owned()).or_insert(next))
    }

    fn add_all(&mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Text> {
        texts.into_iter().map(|text| self.add(text.as_ref())).collect()
    }

    fn in_order(self) -> Vec<String> {
        let mut texts: Vec<_> = self.0.into_iter().collect();
        texts.sort_unstable_by_key(|(_, index)| *index);
        texts.into_iter().map(|(text, _)| text).collect()
    }
}

#[derive(Serialize)]
struct Data<'a> {
    summary: Value,
    comparison: Option<Value>,
    check: Option<Value>,
    answers: Vec<Value>,
    routers: Vec<Value>,
    cases: Vec<Case<'a>>,
    strings: Vec<String>,
}

#[derive(Serialize)]
struct Case<'a> {
    intent: &'a str,
    file: Text,
    line: u32,
    kind: Text,
    expectation: Text,
    expected: Vec<Text>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tolerated: Vec<Text>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    blocking: bool,
    /// Since the baseline.
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<&'static str>,
    /// In the routers' order.
    results: Vec<Answer>,
}

/// The outcome, the skills that fired, the lines that explain a failure, and the ranking in thousandths.
#[derive(Serialize)]
struct Answer(Text, Vec<Text>, Vec<Text>, Vec<(Text, i64)>);

pub(super) fn of(record: &Record) -> String {
    let names: Vec<_> = record.routers.iter().map(|router| &*router.name).collect();
    let comparison = (!names.is_empty()).then(|| Comparison::of_routers(record, &names));
    let mut strings = Strings::default();
    let mut cases: Vec<_> = record.cases.iter().map(|case| compact(record, case, &mut strings)).collect();
    if let Some(baseline) = &record.baseline {
        for (label, changes) in
            [("broken", &baseline.broken), ("fixed", &baseline.fixed), ("new", &baseline.new)]
        {
            for change in changes {
                cases.get_mut(change.case).into_iter().for_each(|case| case.change = Some(label));
            }
        }
    }
    let routers = record.routers.iter().zip(comparison.iter().flat_map(|comparison| &comparison.routers));
    let data = Data {
        summary: summary(record),
        comparison: comparison.as_ref().map(compared),
        answers: record.answers.iter().map(|one| answered(record, one)).collect(),
        check: record.check.as_ref().map(|check| checked(record, check)),
        routers: routers.map(|(own, contender)| router(record, own, contender)).collect(),
        cases,
        strings: strings.in_order(),
    };
    // Writing to memory fails only on a map whose keys are not strings, and the data has none.
    crate::report::json::inert(serde_json::to_string(&data).expect("the page's data serialises"))
}

fn summary(record: &Record) -> Value {
    let privacy = match (record.privacy.checked, record.privacy.findings) {
        (false, _) => "not checked".to_owned(),
        (true, findings) => count(findings, "finding"),
    };
    let lost = record.lost_to_truncation.as_ref().map(|lost| format!("loses {}", count(lost.len(), "case")));
    let facts = [
        ("Baseline", case::baseline_summary(record)),
        ("Runtime's budget", lost),
        ("Privacy", Some(privacy)),
    ];
    let mut diagnostics: Vec<_> =
        record.diagnostics.iter().filter(|found| found.severity != Severity::Note).collect();
    diagnostics.sort_by_key(|found| found.severity);
    let (token_titles, token_rows) = case::tokens(record);
    json!({
        "library": record.library.path,
        "alwaysOn": record.library.always_on,
        "census": case::census(record),
        "gate": record.gate,
        "terms": case::gate_terms(record),
        "facts": facts.into_iter().filter(|(_, text)| text.is_some()).collect::<Vec<_>>(),
        "proxyNote": case::proxy_note(record).unwrap_or_default(),
        "outcomes": {"titles": case::COUNT_TITLES, "rows": record.routers.iter().map(case::counts).collect::<Vec<_>>()},
        "tokens": {"titles": token_titles, "rows": token_rows, "note": record.cost.notes.join(" ")},
        "tokensNote": compare::TOKENS_NOTE,
        "diagnostics": diagnostics,
    })
}

fn compared(comparison: &Comparison) -> Value {
    json!({
        "verdict": comparison.verdict.lines().collect::<Vec<_>>(),
        "notes": comparison.notes,
        "pairs": {
            "titles": compare::PAIR_TITLES,
            "rows": comparison.pairs.iter().map(compare::pair_row).collect::<Vec<_>>(),
            "note": compare::PAIR_NOTE,
        },
    })
}

fn answered(record: &Record, one: &Answers) -> Value {
    json!({
        "headline": answers::headline(one),
        "remarks": answers::remarks(one, record),
        "titles": answers::TITLES,
        "rows": one.skills.iter().map(answers::row).collect::<Vec<_>>(),
    })
}

fn checked(record: &Record, check: &Check) -> Value {
    json!({
        "headline": survey::headline(record, check),
        "agents": {"titles": survey::AGENT_TITLES, "rows": check.agents.iter().map(survey::agent_row).collect::<Vec<_>>()},
        "notices": survey::notices(check).chain(survey::changes(record, check)).chain(record.gate.advice.clone()).collect::<Vec<_>>(),
        "lookAlikes": check.look_alikes.iter().map(survey::look_alike).collect::<Vec<_>>(),
        "next": survey::next_step(record),
    })
}

fn router(record: &Record, router: &RouterRecord, contender: &Contender) -> Value {
    let metrics = &router.metrics;
    let rates = case::RATE_TITLES
        .into_iter()
        .map(str::to_owned)
        .zip(case::rates(router).into_iter().map(Value::from));
    json!({
        "name": router.name,
        "rates": rates.collect::<serde_json::Map<_, _>>(),
        "nullRejected": percent(metrics.null.accuracy),
        "latency": ([contender.p50_ms, contender.p99_ms].map(compare::duration)),
        "accuracy": metrics.accuracy,
        "interval": metrics.accuracy_interval,
        "tokens": contender.tokens_per_turn,
        "tokensOf": contender.tokens_of,
        "curve": Curve::of(record, router),
        "skills": metrics.per_skill.iter().map(|skill| (&skill.skill, skill.cases, skill.correct)).collect::<Vec<_>>(),
        "confusions": metrics.confusions.iter().map(|pair| (&pair.expected, &pair.fired, pair.cases)).collect::<Vec<_>>(),
    })
}

fn compact<'a>(record: &Record, case: &'a CaseRecord, strings: &mut Strings) -> Case<'a> {
    let results = record.routers.iter().filter_map(|router| Some((router, case.results.get(&router.name)?)));
    Case {
        intent: &case.intent,
        file: strings.add(&case.file),
        line: case.line,
        kind: strings.add(&case.kind.to_string()),
        expectation: strings.add(&case.expectation()),
        expected: strings.add_all(case.expected()),
        tolerated: strings.add_all(&case.ambiguous_with),
        blocking: case.blocking,
        change: None,
        results: results.map(|(router, result)| answer(case, result, router.threshold, strings)).collect(),
    }
}

fn answer(case: &CaseRecord, result: &CaseResult, threshold: Option<f32>, strings: &mut Strings) -> Answer {
    let failure = (!result.outcome.passed()).then_some(Failure { case, result, change: None, threshold });
    let story = failure.iter().flat_map(|failure| [failure.verdict()].into_iter().chain(failure.reasons()));
    let flaky = result.flaky.then(|| "its answer changed between repeats".to_owned());
    let (outcome, fired) = (strings.add(&result.outcome.to_string()), strings.add_all(&result.fired));
    let story = strings.add_all(story.chain(flaky));
    // Rounded down, so that a score below the bar never shows as equal to it.
    let ranking =
        result.ranking.iter().map(|ranked| (strings.add(&ranked.skill), (ranked.score * 1e3).floor() as i64));
    Answer(outcome, fired, story, ranking.collect())
}
