//! The report of `run`. The verdict comes last, where the eye is when the command ends.

use foldhash::HashSet;

use super::cells::row;
use super::document::{Document, Medium};
use super::terminal::{BOLD, DIM, GREEN, PLAIN, Terminal};
use super::{Detail, MARKDOWN_ROWS, answers, case, sections};
use crate::diagnostic::Severity;
use crate::privacy::Masked;
use crate::record::{CaseRecord, Harm, Outcome, Record};
use crate::text::{count, percent, thousands};

/// How many entries a terminal's list shows without `--all`.
const FAILURES_SHOWN: usize = 10;
const OTHERS_SHOWN: usize = 3;

pub(super) fn render(record: &Masked<Record>, detail: Detail, medium: Medium) -> String {
    let mut document = Document::new(record, medium);
    let few = match medium {
        _ if detail.all => usize::MAX,
        Medium::Terminal(_) => OTHERS_SHOWN,
        Medium::Markdown => MARKDOWN_ROWS,
    };
    let many = few.max(FAILURES_SHOWN);
    document.heading(case::census(record));
    document.gap();
    routers(&mut document, record);
    answers::write(&mut document, record, if detail.per_skill { usize::MAX } else { many });
    sections::tokens(&mut document, record);
    misroutes(&mut document, record, few);
    confusion(&mut document, record, few.max(5));
    if detail.per_skill {
        sections::per_skill(&mut document, record);
    }
    sections::errors_of_other_routers(&mut document, record, few);
    truncation(&mut document, record, many);
    sections::changes(&mut document, record);
    diagnostics(&mut document, record, few);
    baseline(&mut document, record, many);
    verdict(&mut document, record);
    document.finish()
}

fn routers(document: &mut Document, record: &Record) {
    sections::rates(document, record, None);
    document.table(&case::COUNT_TITLES, 1, record.routers.iter().map(case::counts));
    let first = record.routers.first().map(|router| &router.metrics);
    // With a handful of such cases the figures are noise, and each failure is listed anyway.
    let multi_skill = first.map_or(0, |metrics| metrics.multi_skill.cases);
    if multi_skill >= 10 || multi_skill * 2 > record.cases.len() {
        let rows = record.routers.iter().map(|router| {
            let multi = router.metrics.multi_skill;
            row(&router.name, [multi.exact_match, multi.set_f1, multi.order].map(percent))
        });
        document.table(&[&count(multi_skill, "multi-skill case"), "exact", "set F1", "order"], 1, rows);
    }
    for router in record.routers.iter().filter(|router| router.metrics.flaky > 0) {
        let cases = count(router.metrics.flaky, "case");
        document.text(format!("{} changed its answer between repeats on {cases}.", router.name));
    }
    document.note(
        match first.is_some_and(|metrics| metrics.echo.cases > 0 && metrics.paraphrase.cases == 0) {
            true => "Every intent holds its skill's trigger or name, which flatters: add paraphrases.",
            false => "An echo case holds its skill's trigger or name.",
        },
    );
    sections::caveats(document, record);
}

fn misroutes(document: &mut Document, record: &Record, few: usize) {
    let mut failures = case::failures(record);
    if failures.is_empty() {
        return;
    }
    let limit = match failures.iter().filter(|failure| failure.case.blocking).count() {
        blocking @ 1.. if few < FAILURES_SHOWN => blocking.min(FAILURES_SHOWN),
        _ => few,
    };
    if failures.len() > limit {
        // When few fit, a skill that took a request tells more than a request that matched nothing.
        failures.sort_by_key(|failure| (failure.priority(), failure.result.outcome == Outcome::Missed));
    }
    document.heading(format!("Misroutes under {}: {}", record.gate.router, thousands(failures.len())));
    sections::misroutes(document, &failures, limit);
}

fn confusion(document: &mut Document, record: &Record, limit: usize) {
    let Some(metrics) = record.router(&record.gate.router).map(|router| &router.metrics) else { return };
    if !metrics.confusions.is_empty() {
        let rows = (metrics.confusions.iter().take(limit))
            .map(|pair| vec![pair.expected.to_string(), pair.fired.to_string(), thousands(pair.cases)]);
        document.table(&["most confused: expected", "fired", "cases"], 2, rows);
    }
    if !metrics.thieves.is_empty() {
        let skills: Vec<_> = (metrics.thieves.iter().take(limit))
            .map(|wrong| format!("{} ({})", wrong.skill, thousands(wrong.cases)))
            .collect();
        document.gap();
        document.labelled(DIM, "Skills that steal most:", skills.join(", "));
    }
}

fn truncation(document: &mut Document, record: &Record, limit: usize) {
    let Some(lost) = &record.lost_to_truncation else { return };
    let (cases, router) = (count(lost.len(), "case"), &record.gate.router);
    document.heading(format!("The runtime's budget loses {cases} under {router}"));
    document.list(lost.iter().map(|change| format!("lost {}", case::changed(record, change))), limit);
}

/// The errors come last, next to the verdict. Of the notes, only those on harms show.
fn diagnostics(document: &mut Document, record: &Record, few: usize) {
    let harms = record.changes.iter().flat_map(|changes| &changes.harms).map(Harm::to_diagnostic);
    let notes: Vec<_> = harms.filter(|harm| harm.severity == Severity::Note).collect();
    document.diagnostics(&notes, few);
    for (severity, limit) in [(Severity::Warning, few), (Severity::Error, few.max(FAILURES_SHOWN))] {
        document.diagnostics(record.diagnostics.iter().filter(|found| found.severity == severity), limit);
    }
}

fn baseline(document: &mut Document, record: &Record, limit: usize) {
    let Some(summary) = case::baseline_summary(record) else { return };
    document.gap();
    document.labelled(BOLD, "Baseline:", summary);
    let changes = case::quiet_changes(record);
    let has_changes = changes.iter().any(|cases| !cases.is_empty());
    changes.into_iter().for_each(|cases| document.list(cases, limit));
    if record.gate.passed && has_changes {
        document.note("`routeval accept` locks these changes in.");
    }
}

fn verdict(document: &mut Document, record: &Record) {
    let privacy = match (record.privacy.checked, record.privacy.findings) {
        (false, _) => "not checked".to_owned(),
        (true, 0) => "found no real names or contact details".to_owned(),
        (true, findings) => count(findings, "finding"),
    };
    document.conclusion(record.gate.passed);
    document.labelled(BOLD, "Privacy:", privacy);
    document.verdict(record.gate.passed, format!("gate on {}", case::gate_terms(record)));
    record.gate.reasons.iter().for_each(|reason| document.item(reason));
    record.gate.advice.iter().for_each(|advice| document.text(advice));
    if record.cases.iter().any(|case| case.blocking) {
        let accept = match record.baseline {
            Some(_) => "If the change is intended, run `routeval accept`.",
            None => "To gate on changes only, run `routeval accept`.",
        };
        document.note(format!(
            "`routeval explain TEXT` shows why, and `routeval suggest` proposes fixes. {accept}"
        ));
    }
}

/// For `--watch`: only what got fixed or broke since the run before.
pub(crate) fn changes_since(before: &Masked<Record>, now: &Masked<Record>, terminal: Terminal) -> String {
    let (mut document, router) = (Document::new(now, terminal), &now.gate.router);
    let failed: HashSet<_> = case::failures(before).iter().map(|failure| &failure.case.id).collect();
    let had_failed = |case: &CaseRecord| failed.contains(&case.id);
    let fixed: Vec<_> =
        now.results(router).filter(|(case, result)| result.outcome.passed() && had_failed(case)).collect();
    let broken: Vec<_> =
        case::failures(now).into_iter().filter(|failure| !had_failed(failure.case)).collect();
    for (case, _) in &fixed {
        document
            .spans(0, &[(BOLD, &case::place(case)), (GREEN, "fixed"), (PLAIN, &case::quoted_intent(case))]);
    }
    sections::misroutes(&mut document, &broken, usize::MAX);
    let known: HashSet<_> = before.diagnostics.iter().map(|old| (&old.source.file, &old.message)).collect();
    let fresh = (now.diagnostics.iter())
        .filter(|new| new.severity != Severity::Note && !known.contains(&(&new.source.file, &new.message)));
    document.diagnostics(fresh, FAILURES_SHOWN);
    let (fixed, broken, accuracy) = (fixed.len(), broken.len(), percent(now.accuracy(router)));
    document.verdict(now.gate.passed, format!("{fixed} fixed, {broken} broke; {router} is at {accuracy}"));
    document.finish()
}
