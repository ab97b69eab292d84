//! The limits under `[gate]`.

use super::inspection::{Guest, Inspection};
use super::policy::{Policy, Settings, Share};
use crate::record::{CaseRecord, CaseResult, Evidence, Gate, Metrics, Record, Results, RouterRecord};
use crate::text::{count, percent, thousands};

/// Applies them all, and says whether accuracy is below its floor.
pub(super) fn apply(gate: &mut Gate, now: &Inspection, policy: &Policy, exempt: &[&Guest]) -> bool {
    let (limits, router) = (&policy.limits, &policy.limited_router);
    let metrics = match now.record.router(router) {
        Some(replayed) => Some(replayed.metrics.clone()),
        None if now.record.cases.is_empty() => Some(Metrics::default()),
        None => of_stored_answers(&now.record, router),
    };
    let mut is_below = false;
    if let Some(metrics) = metrics {
        let (what, floor) = (("accuracy", Evidence::Failures), limits.min_accuracy);
        is_below = floor.is_some_and(|floor| !at_least(gate, what, metrics.passed, metrics.cases, floor));
        further_limits(gate, &metrics, limits);
    } else if limits.limit_accuracy() {
        gate.advice.push(format!(
            "The limits on accuracy under [gate] were not checked: they are for `{router}`, which was not run. \
             Add --router {router}."
        ));
    }
    limits.max_tokens.inspect(|ceiling| at_most_tokens(gate, now, *ceiling, exempt));
    is_below
}

/// Over the answers of a router that was not asked this time, unless some are stale.
fn of_stored_answers(record: &Record, router: &str) -> Option<Metrics> {
    let answers =
        record.answers.iter().find(|answers| answers.router == router && answers.accuracy.is_some())?;
    let cases = record.cases.iter().zip(&answers.outcomes).filter_map(|(case, answer)| {
        let answer = answer.as_ref().filter(|answer| answer.is_fresh)?;
        let result = CaseResult::of(answer.outcome, answer.fired.clone());
        Some(CaseRecord { results: Results(vec![(router.into(), result)]), ..case.clone() })
    });
    let routers = vec![RouterRecord { name: router.into(), ..RouterRecord::default() }];
    let mut answered = Record { routers, cases: cases.collect(), ..Record::default() };
    crate::score::score(&mut answered);
    answered.routers.pop().map(|router| router.metrics)
}

/// The limit holds for each agent that the library is known to be for, unless that is `exempt`.
fn at_most_tokens(gate: &mut Gate, now: &Inspection, ceiling: usize, exempt: &[&Guest]) {
    let cost = &now.record.cost;
    let is_sent_whole = cost.strategies.first().is_none_or(|sent| sent.tokens == cost.tokens_per_turn);
    let dearest = if is_sent_whole { "" } else { " at most, with nothing cut and any resolver read" };
    let others = now.other_agents.iter().map(|(agent, tokens)| (agent, *tokens, format!(" under {agent}")));
    gate.rules.push(format!("a turn costs at most {}", count(ceiling, "token")));
    for (agent, tokens, which) in
        [(&cost.runtime, cost.tokens_per_turn, dearest.to_owned())].into_iter().chain(others)
    {
        if tokens > ceiling && exempt.iter().all(|guest| guest.agent != agent.as_str()) {
            let reason =
                format!("a turn costs {}{which}, above {}", count(tokens, "token"), thousands(ceiling));
            gate.fail(Evidence::Tokens, reason);
        }
    }
}

/// Applies one floor, and says whether it holds. With no case to measure, it does not.
fn at_least(
    gate: &mut Gate,
    (what, evidence): (&str, Evidence),
    passed: usize,
    cases: usize,
    floor: Share,
) -> bool {
    gate.rules.push(format!("{what} is at least {floor}"));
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

fn further_limits(gate: &mut Gate, metrics: &Metrics, settings: &Settings) {
    if let Some(floor) = settings.min_paraphrase_accuracy {
        let what = ("paraphrase accuracy", Evidence::FailedParaphrases);
        at_least(gate, what, metrics.paraphrase.passed, metrics.paraphrase.cases, floor);
    }
    if let Some(floor) = settings.min_recall {
        gate.rules.push(format!("each skill's recall is at least {floor}"));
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
        gate.rules.push(format!("the false-positive rate is at most {ceiling}"));
        match metrics.false_positive_rate {
            Some(rate) if rate <= ceiling.0 => {}
            Some(rate) => gate.fail(Evidence::FalsePositives, format!("the false-positive rate is {}, above {ceiling}", percent(Some(rate)))),
            None => gate.fail(Evidence::None, "the false-positive rate has a maximum but no null or `not_skills` case to measure it; add some or drop the maximum".to_owned()),
        }
    }
}
