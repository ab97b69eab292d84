//! The cases, with each repeated text stored once.

use serde::Serialize;

use crate::catalog::Kind;
use crate::fixture::Origin;
use crate::record::{Answers, CaseRecord, CaseResult, Outcome, Record, RouterRecord, StoredAnswer};
use crate::report::case::{Failure, what_it_did};
use crate::text::Turn;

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
pub(super) struct Cases<'a> {
    /// Whose results a case has, in order: the routers, then the agents whose answers are only stored.
    deciders: Vec<&'a str>,
    cases: Vec<Case>,
    strings: Vec<String>,
}

#[derive(Serialize)]
struct Case {
    intent: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    before: Vec<Turn>,
    file: Text,
    line: u32,
    kind: Text,
    #[serde(skip_serializing_if = "Origin::is_written")]
    origin: Origin,
    expectation: Text,
    expected: Vec<Text>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tolerated: Vec<Text>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    blocking: bool,
    /// It fails only for what the runtime's budget cuts.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    lost: bool,
    /// Since the baseline.
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<&'static str>,
    results: Vec<Answer>,
}

/// The outcome, the skills that fired, those of them that should not have, the lines that explain it, and the
/// ranking in thousandths. A stored answer's outcome may also be `stale` or `unasked`.
#[derive(Serialize)]
struct Answer(Text, Vec<Text>, Vec<Text>, Vec<Text>, Vec<(Text, i64)>);

pub(super) fn of(record: &Record) -> Cases<'_> {
    let is_only_stored = |one: &&Answers| record.router(&one.router).is_none() && !one.outcomes.is_empty();
    let agents: Vec<_> = record.answers.iter().filter(is_only_stored).collect();
    let mut strings = Strings::default();
    let mut cases: Vec<_> = record.cases.iter().map(|case| compact(record, case, &mut strings)).collect();
    for (place, (compact, case)) in cases.iter_mut().zip(&record.cases).enumerate() {
        let answers = agents.iter().map(|agent| agent.outcomes.get(place).and_then(Option::as_ref));
        compact.results.extend(answers.map(|answer| stored(case, answer, &mut strings)));
    }
    for baseline in record.baseline.iter() {
        for (label, changes) in
            [("broken", &baseline.broken), ("fixed", &baseline.fixed), ("new", &baseline.new)]
        {
            for change in changes {
                cases.get_mut(change.case).into_iter().for_each(|case| case.change = Some(label));
            }
        }
    }
    for lost in record.lost_to_truncation.iter().flatten() {
        cases.get_mut(lost.case).into_iter().for_each(|case| case.lost = true);
    }
    let routers = record.routers.iter().map(|router| &*router.name);
    let deciders = routers.chain(agents.iter().map(|agent| agent.router.as_str())).collect();
    Cases { deciders, cases, strings: strings.in_order() }
}

fn compact(record: &Record, case: &CaseRecord, strings: &mut Strings) -> Case {
    let results = record.routers.iter().filter_map(|router| Some((router, case.results.get(&router.name)?)));
    Case {
        intent: case.intent.clone(),
        before: case.before.clone(),
        file: strings.add(&case.file),
        line: case.line,
        kind: strings.add(&case.kind.to_string()),
        origin: case.origin,
        expectation: strings.add(&case.expectation()),
        expected: strings.add_all(case.expected()),
        tolerated: strings.add_all(&case.ambiguous_with),
        blocking: case.blocking,
        lost: false,
        change: None,
        results: results
            .map(|(router, result)| answer(case, result, router, record.library.kind, strings))
            .collect(),
    }
}

fn answer(
    case: &CaseRecord,
    result: &CaseResult,
    router: &RouterRecord,
    kind: Kind,
    strings: &mut Strings,
) -> Answer {
    let failure = (!result.outcome.passed()).then_some(Failure {
        case,
        result,
        change: None,
        router: Some(router),
        kind,
    });
    let story = failure.iter().flat_map(|failure| [failure.verdict()].into_iter().chain(failure.reasons()));
    let passed = failure.is_none().then(|| match result.ending {
        Some(_) => what_it_did(&result.fired, result.ending),
        None if result.fired.is_empty() => "fired nothing".to_owned(),
        None => format!("fired {}", result.fired.join(", ")),
    });
    let story = passed.into_iter().chain(story);
    let flaky = result.flaky.then(|| "its answer changed between repeats".to_owned());
    let (outcome, fired) = (strings.add(&result.outcome.to_string()), strings.add_all(&result.fired));
    let (wrong, story) = (strings.add_all(case.intruders(result)), strings.add_all(story.chain(flaky)));
    // Rounded down, so that a score below the bar never shows as equal to it.
    let ranking =
        result.ranking.iter().map(|ranked| (strings.add(&ranked.skill), (ranked.score * 1e3).floor() as i64));
    Answer(outcome, fired, wrong, story, ranking.collect())
}

/// A stale answer counts for nothing, as in the agent's figures, and is only told.
fn stored(case: &CaseRecord, answer: Option<&StoredAnswer>, strings: &mut Strings) -> Answer {
    let loaded = |answer: &StoredAnswer| what_it_did(&answer.fired, answer.ending);
    let Some(fresh) = answer.filter(|answer| answer.is_fresh) else {
        let (outcome, story) = match answer {
            Some(stale) => ("stale", format!("{}, but that may no longer hold", loaded(stale))),
            None => ("unasked", "has no answer that applies".to_owned()),
        };
        return Answer(strings.add(outcome), Vec::new(), Vec::new(), strings.add_all([story]), Vec::new());
    };
    let story = match fresh.outcome {
        Outcome::Pass => loaded(fresh),
        _ => format!("expected {}; {}", case.expectation(), loaded(fresh)),
    };
    let (outcome, fired) = (strings.add(&fresh.outcome.to_string()), strings.add_all(&fresh.fired));
    Answer(
        outcome,
        fired,
        strings.add_all(case.intruders_among(&fresh.fired)),
        strings.add_all([story]),
        Vec::new(),
    )
}
