//! A run, for a terminal. The verdict comes last, where the eye is when the command ends.

use super::Detail;
use super::case::{self, Failure};
use super::terminal::{BOLD, DIM, GREEN, PLAIN, Page, RED, Terminal, YELLOW};
use crate::diagnostic::Severity;
use crate::privacy::Masked;
use crate::record::{Harm, Outcome, Record};
use crate::text::{count, percent, thousands};

/// How many entries a list shows without `--all`.
const FAILURES_SHOWN: usize = 10;
const OTHERS_SHOWN: usize = 3;

pub(super) fn render(record: &Record, detail: Detail, terminal: Terminal) -> String {
    if let Some(check) = &record.check {
        return super::check::render(record, check, detail, terminal);
    }
    let mut page = terminal.page();
    let few = if detail.all { usize::MAX } else { OTHERS_SHOWN };
    page.heading(&case::census(record));
    page.gap();
    routers(&mut page, record);
    super::answers::write(
        &mut page,
        record,
        if detail.per_skill { usize::MAX } else { few.max(FAILURES_SHOWN) },
    );
    tokens(&mut page, record);
    misroutes(&mut page, record, detail);
    confusion(&mut page, record, few);
    if detail.per_skill {
        page.heading(&format!("Per skill, under {}", record.gate.router));
        page.table(&case::SKILL_TITLES, 1, case::per_skill(record));
    }
    other_errors(&mut page, record, few);
    truncation(&mut page, record, few.max(FAILURES_SHOWN));
    let shown = |severity: Severity| {
        record.diagnostics.iter().filter(move |diagnostic| diagnostic.severity == severity)
    };
    let harms =
        record.changes.iter().flat_map(|changes| &changes.harms).filter(|harm| !harm.diagnostic.is_error());
    page.diagnostics(&harms.map(Harm::to_diagnostic).collect::<Vec<_>>(), few);
    page.diagnostics(shown(Severity::Warning), few);
    page.diagnostics(shown(Severity::Error), few.max(FAILURES_SHOWN));
    baseline(&mut page, record, few.max(FAILURES_SHOWN));
    verdict(&mut page, record);
    page.finish()
}

pub(super) fn rates(page: &mut Page, record: &Record) {
    page.table(&case::RATE_TITLES, 1, record.routers.iter().map(case::rates));
    if let Some((titles, rows)) = case::origins(record) {
        page.gap();
        page.table(&titles, 1, rows);
    }
}

fn routers(page: &mut Page, record: &Record) {
    rates(page, record);
    page.gap();
    page.table(&case::COUNT_TITLES, 1, record.routers.iter().map(case::counts));
    let first = record.routers.first().map(|router| &router.metrics);
    // With a handful of such cases the figures are noise, and each failure is listed anyway.
    if let Some(cases) = first
        .map(|metrics| metrics.multi_skill.cases)
        .filter(|cases| *cases >= 10 || cases * 2 > record.cases.len())
    {
        page.gap();
        let rows = record.routers.iter().map(|router| {
            let multi = router.metrics.multi_skill;
            vec![
                router.name.to_string(),
                percent(multi.exact_match),
                percent(multi.set_f1),
                percent(multi.order),
            ]
        });
        page.table(&[&count(cases, "multi-skill case"), "exact", "set F1", "order"], 1, rows);
    }
    for router in record.routers.iter().filter(|router| router.metrics.flaky > 0) {
        page.line(
            0,
            &format!(
                "{} changed its answer between repeats on {}.",
                router.name,
                count(router.metrics.flaky, "case")
            ),
        );
    }
    let advice = match first {
        Some(metrics) if metrics.echo.cases > 0 && metrics.paraphrase.cases == 0 => {
            "Every intent holds its skill's trigger or name, which flatters: add paraphrases."
        }
        _ => "An echo case holds its skill's trigger or name.",
    };
    page.styled(0, DIM, advice);
    case::proxy_note(record).inspect(|note| page.styled(0, DIM, note));
    case::always_on_note(record).inspect(|note| page.line(0, note));
}

fn tokens(page: &mut Page, record: &Record) {
    let (titles, rows) = case::tokens(record);
    page.gap();
    page.table(&titles.each_ref().map(String::as_str), 1, rows);
    super::paid::note(&record.cost)
        .iter()
        .chain(&record.cost.notes)
        .for_each(|note| page.styled(0, DIM, note));
}

fn misroutes(page: &mut Page, record: &Record, detail: Detail) {
    let mut failures = case::failures(record);
    if failures.is_empty() {
        return;
    }
    let blocking = failures.iter().filter(|failure| failure.case.blocking).count();
    let limit = match blocking {
        _ if detail.all => usize::MAX,
        0 => OTHERS_SHOWN,
        _ => blocking.min(FAILURES_SHOWN),
    };
    if failures.len() > limit {
        // When few fit, a skill that took a request tells more than a request that matched nothing.
        failures.sort_by_key(|failure| {
            (
                !failure.case.blocking,
                failure.change == Some("known"),
                failure.result.outcome == Outcome::Missed,
            )
        });
    }
    page.heading(&format!("Misroutes under {}: {}", record.gate.router, thousands(failures.len())));
    failures.iter().take(limit).for_each(|failure| misroute(page, failure));
    page.more(0, failures.len(), limit);
}

pub(super) fn misroute(page: &mut Page, failure: &Failure<'_>) {
    page.spans(
        0,
        &[(BOLD, &failure.place()), (if failure.case.blocking { RED } else { YELLOW }, &failure.label())],
    );
    page.line(2, &case::quoted_intent(failure.case));
    page.line(2, &failure.verdict());
    failure.reasons().for_each(|reason| page.styled(2, DIM, &reason));
}

fn confusion(page: &mut Page, record: &Record, limit: usize) {
    let Some(metrics) = record.router(&record.gate.router).map(|router| &router.metrics) else { return };
    let limit = limit.max(5);
    if !metrics.confusions.is_empty() {
        page.gap();
        let rows = metrics
            .confusions
            .iter()
            .take(limit)
            .map(|pair| vec![pair.expected.to_string(), pair.fired.to_string(), thousands(pair.cases)]);
        page.table(&["most confused: expected", "fired", "cases"], 2, rows);
    }
    if !metrics.thieves.is_empty() {
        let thieves: Vec<_> = metrics
            .thieves
            .iter()
            .take(limit)
            .map(|thief| format!("{} ({})", thief.skill, thousands(thief.cases)))
            .collect();
        page.gap();
        page.spans(0, &[(DIM, "Skills that steal most:"), (PLAIN, &thieves.join(", "))]);
    }
}

/// An error under any router fails the gate, so its cause must show.
fn other_errors(page: &mut Page, record: &Record, limit: usize) {
    for router in record.routers.iter().filter(|router| *router.name != *record.gate.router) {
        let gated_error = |case: &crate::record::CaseRecord| {
            case.results.get(&record.gate.router).and_then(|result| result.error.clone())
        };
        let errors = record.results(&router.name).filter(|(case, result)| result.error != gated_error(case));
        let errors: Vec<_> = errors
            .filter_map(|(case, result)| Some(format!("{} {}", case::place(case), result.error.as_ref()?)))
            .collect();
        if !errors.is_empty() {
            page.heading(&format!("Errors under {}", router.name));
            capped(page, "error", &errors, limit);
        }
    }
}

fn truncation(page: &mut Page, record: &Record, limit: usize) {
    let Some(lost) = &record.lost_to_truncation else { return };
    page.heading(&format!(
        "The runtime's budget loses {} under {}",
        count(lost.len(), "case"),
        record.gate.router
    ));
    capped(page, "lost", &lost.iter().map(|change| case::changed(record, change)).collect::<Vec<_>>(), limit);
}

fn baseline(page: &mut Page, record: &Record, limit: usize) {
    let Some(summary) = case::baseline_summary(record) else { return };
    page.gap();
    page.spans(0, &[(BOLD, "Baseline:"), (PLAIN, &summary)]);
    let changes = case::quiet_changes(record);
    changes.iter().for_each(|(label, cases)| capped(page, label, cases, limit));
    if record.gate.passed && changes.iter().any(|(_, cases)| !cases.is_empty()) {
        page.styled(0, DIM, "`routeval accept` locks these changes in.");
    }
}

fn capped(page: &mut Page, label: &str, lines: &[String], limit: usize) {
    lines.iter().take(limit).for_each(|line| page.spans(2, &[(BOLD, label), (PLAIN, line)]));
    page.more(2, lines.len(), limit);
}

fn verdict(page: &mut Page, record: &Record) {
    page.gap();
    let privacy = match (record.privacy.checked, record.privacy.findings) {
        (false, _) => "not checked".to_owned(),
        (true, 0) => "found no real names or contact details".to_owned(),
        (true, findings) => count(findings, "finding"),
    };
    page.spans(0, &[(BOLD, "Privacy:"), (PLAIN, &privacy)]);
    let (style, word) = if record.gate.passed { (GREEN, "PASS") } else { (RED, "FAIL") };
    page.spans(0, &[(style, word), (PLAIN, &format!("gate on {}", case::gate_terms(record)))]);
    record.gate.reasons.iter().for_each(|reason| page.line(2, reason));
    record.gate.advice.iter().for_each(|advice| page.line(0, advice));
    if record.cases.iter().any(|case| case.blocking) {
        let accept = match record.baseline {
            Some(_) => "If the change is intended, run `routeval accept`.",
            None => "To gate on changes only, run `routeval accept`.",
        };
        page.styled(
            0,
            DIM,
            &format!("`routeval explain TEXT` shows why, and `routeval suggest` proposes fixes. {accept}"),
        );
    }
}

/// For `--watch`: only what got fixed or broke since the run before.
pub(crate) fn changes_since(before: &Masked<Record>, now: &Masked<Record>, terminal: Terminal) -> String {
    let mut page = terminal.page();
    let passed_before: foldhash::HashMap<_, _> = before
        .results(&before.gate.router)
        .map(|(case, result)| (&case.id, result.outcome.passed()))
        .collect();
    let is_fixed = |case: &crate::record::CaseRecord| passed_before.get(&case.id) == Some(&false);
    let fixed: Vec<_> = now
        .results(&now.gate.router)
        .filter(|(case, result)| result.outcome.passed() && is_fixed(case))
        .collect();
    let broken: Vec<_> = case::failures(now).into_iter().filter(|failure| !is_fixed(failure.case)).collect();
    for (case, _) in &fixed {
        page.spans(0, &[(BOLD, &case::place(case)), (GREEN, "fixed"), (PLAIN, &case::quoted_intent(case))]);
    }
    broken.iter().for_each(|failure| misroute(&mut page, failure));
    let known: foldhash::HashSet<_> =
        before.diagnostics.iter().map(|old| (&old.source.file, &old.message)).collect();
    let fresh = now
        .diagnostics
        .iter()
        .filter(|new| new.severity != Severity::Note && !known.contains(&(&new.source.file, &new.message)));
    page.diagnostics(fresh, FAILURES_SHOWN);
    let (style, word) = if now.gate.passed { (GREEN, "PASS") } else { (RED, "FAIL") };
    let accuracy = percent(now.accuracy(&now.gate.router));
    page.spans(
        0,
        &[
            (style, word),
            (
                PLAIN,
                &format!(
                    "{} fixed, {} broke; {} is at {accuracy}",
                    fixed.len(),
                    broken.len(),
                    now.gate.router
                ),
            ),
        ],
    );
    page.finish()
}
