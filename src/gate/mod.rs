//! Does the run pass? Decided by the record, the limits and the baseline.

pub(crate) mod baseline;
pub(crate) mod harm;
pub(crate) mod significance;
pub(crate) mod snapshot;

use serde::Deserialize;

use crate::record::{Evidence, Gate, Metrics, Outcome, Record};
use crate::text::{count, percent, thousands};

/// The `[gate]` table of the configuration.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub router: Option<String>,
    pub rule: Option<Rule>,
    pub min_accuracy: Option<Share>,
    pub min_paraphrase_accuracy: Option<Share>,
    pub min_recall: Option<Share>,
    pub max_false_positive_rate: Option<Share>,
    pub max_tokens: Option<usize>,
}

/// What `run` holds a change to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Rule {
    /// No case may break.
    Strict,
    /// No skill may be harmed. A proxy's single cases decide nothing.
    Harm,
}

/// What counts against a record, beside its errors and the limits.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Terms {
    /// The rule in force beside these, in words.
    pub rule: Option<&'static str>,
    pub by_case: bool,
    pub router_errors: bool,
}

impl Terms {
    pub(crate) const STRICT: Self = Self { rule: None, by_case: true, router_errors: true };
}

/// A number from 0 to 1.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Share(pub f64);

impl TryFrom<f64> for Share {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        match value {
            0.0..=1.0 => Ok(Self(value)),
            1.0..=100.0 => {
                Err(format!("{value} is not between 0 and 1; for {value}% write {}", value / 100.0))
            }
            _ => Err(format!("{value} is not between 0 and 1")),
        }
    }
}

impl std::str::FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<f64>().map_err(|_| "write a number between 0 and 1, such as 0.9".to_owned())?.try_into()
    }
}

impl std::fmt::Display for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}%", (self.0 * 1e6).round() / 1e4)
    }
}

/// Decides the gate for `record.gate.router`, and marks the cases that block it.
pub(crate) fn judge(record: &mut Record, settings: &Settings, terms: Terms) {
    let mut gate = Gate {
        rules: terms.rule.map(str::to_owned).into_iter().collect(),
        advice: Vec::new(),
        reasons: Vec::new(),
        evidence: Vec::new(),
        ..record.gate.clone()
    };
    let metrics = record.router(&gate.router).map(|router| router.metrics.clone()).unwrap_or_default();
    let mut blocking = vec![false; record.cases.len()];
    if let Some(changes) = record.baseline.as_ref().filter(|_| terms.by_case) {
        gate.rules.push("no case may break, and no new case may fail".to_owned());
        let new_failures: Vec<_> = changes.new.iter().filter(|case| !case.outcome.passed()).collect();
        if !changes.broken.is_empty() {
            gate.fail(
                Evidence::BrokenCases,
                format!("{} passed in the baseline and failed now", count(changes.broken.len(), "case")),
            );
        }
        if !new_failures.is_empty() {
            gate.fail(Evidence::NewFailures, format!("{} failed", count(new_failures.len(), "new case")));
        }
        changes.broken.iter().chain(new_failures).for_each(|change| blocking[change.case] = true);
    }
    let mut every_failure_blocks = false;
    if let Some(floor) = settings.min_accuracy {
        every_failure_blocks =
            !at_least(&mut gate, ("accuracy", Evidence::Failures), metrics.passed, metrics.cases, floor);
    } else if record.baseline.is_none() && terms.by_case {
        gate.rules.push("every case must pass".to_owned());
        every_failure_blocks = true;
        if metrics.passed < metrics.cases {
            gate.fail(
                Evidence::Failures,
                format!(
                    "{} of {} failed",
                    thousands(metrics.cases - metrics.passed),
                    count(metrics.cases, "case")
                ),
            );
        }
    }
    further_limits(&mut gate, &metrics, record.cost.tokens_per_turn, settings);
    faults(&mut gate, record, terms);
    for (case, blocks) in record.cases.iter_mut().zip(blocking) {
        let outcome = case.results.get(&gate.router).map_or(Outcome::Pass, |result| result.outcome);
        case.blocking = blocks
            || (terms.router_errors && outcome == Outcome::Error)
            || (every_failure_blocks && !outcome.passed());
    }
    gate.passed = gate.reasons.is_empty();
    record.gate = gate;
}

/// Applies one floor, and says whether it holds. With no case to measure, it does not.
fn at_least(
    gate: &mut Gate,
    (what, evidence): (&str, Evidence),
    passed: usize,
    cases: usize,
    floor: Share,
) -> bool {
    gate.rules.push(format!("{what} at least {floor}"));
    match crate::score::ratio(passed, cases) {
        Some(share) if share >= floor.0 => return true,
        Some(share) => gate.fail(
            evidence,
            format!("{what} is {} ({passed} of {cases}), below {floor}", percent(Some(share))),
        ),
        None => gate.fail(
            Evidence::None,
            format!("{what} has a minimum but no case to measure it; add such cases or drop the minimum"),
        ),
    }
    false
}

fn further_limits(gate: &mut Gate, metrics: &Metrics, tokens: usize, settings: &Settings) {
    if let Some(floor) = settings.min_paraphrase_accuracy {
        let what = ("paraphrase accuracy", Evidence::FailedParaphrases);
        at_least(gate, what, metrics.paraphrase.passed, metrics.paraphrase.cases, floor);
    }
    if let Some(floor) = settings.min_recall {
        gate.rules.push(format!("each skill's recall at least {floor}"));
        let below =
            metrics.per_skill.iter().filter(|skill| skill.recall.is_some_and(|recall| recall < floor.0));
        let below: Vec<_> =
            below.map(|skill| format!("{} ({} of {})", skill.skill, skill.correct, skill.cases)).collect();
        if !below.is_empty() {
            let more = if below.len() > 5 { ", ... (see --per-skill)" } else { "" };
            let shown = below[..below.len().min(5)].join(", ");
            gate.fail(
                Evidence::LowRecall { floor: floor.0 },
                format!("recall is below {floor} for {}: {shown}{more}", count(below.len(), "skill")),
            );
        }
    }
    if let Some(ceiling) = settings.max_false_positive_rate {
        gate.rules.push(format!("false-positive rate at most {ceiling}"));
        match metrics.false_positive_rate {
            Some(rate) if rate <= ceiling.0 => {}
            Some(rate) => gate.fail(Evidence::FalsePositives, format!("the false-positive rate is {}, above {ceiling}", percent(Some(rate)))),
            None => gate.fail(Evidence::None, "the false-positive rate has a maximum but no null or `not_skills` case to measure it; add some or drop the maximum".to_owned()),
        }
    }
    if let Some(ceiling) = settings.max_tokens {
        gate.rules.push(format!("at most {} per turn", count(ceiling, "token")));
        if tokens > ceiling {
            gate.fail(
                Evidence::Tokens,
                format!("a turn costs {}, above {}", count(tokens, "token"), thousands(ceiling)),
            );
        }
    }
}

/// What fails a run whatever its limits.
fn faults(gate: &mut Gate, record: &Record, terms: Terms) {
    for router in
        record.routers.iter().filter(|router| terms.router_errors && router.metrics.outcomes.error > 0)
    {
        gate.fail(
            Evidence::RouterErrors { router: router.name.clone() },
            format!(
                "{} ended in an error under {}",
                count(router.metrics.outcomes.error, "case"),
                router.name
            ),
        );
    }
    let mut errors = std::collections::BTreeMap::<&str, usize>::new();
    for diagnostic in record.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()) {
        *errors.entry(&diagnostic.code).or_default() += 1;
    }
    for (code, number) in errors {
        gate.fail(Evidence::Diagnostics { code: code.to_owned() }, count(number, &format!("{code} error")));
    }
}
