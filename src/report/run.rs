//! The report of `run`. It opens with the accuracy, and ends with the verdict and the next step.

use foldhash::HashSet;

use super::document::{Document, Medium};
use super::terminal::{BOLD, DIM, GREEN, PLAIN, Terminal, YELLOW};
use super::{Detail, MARKDOWN_ROWS, answers, case, cells, paid, sections};
use crate::diagnostic::{Code, Severity};
use crate::privacy::Masked;
use crate::record::{CaseRecord, Evidence, Harm, Outcome, Record, RouterRecord};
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
    // A terminal has the second tables only on request.
    let is_full = few > OTHERS_SHOWN;
    if let Some(agent) = &record.library.not_loaded_by {
        document.warning(super::not_loaded(agent));
    }
    headline(&mut document, record);
    routers(&mut document, record, is_full);
    answers::write(&mut document, record, if detail.per_skill { usize::MAX } else { many });
    misroutes(&mut document, record, few);
    confusion(&mut document, record, few, is_full);
    if detail.per_skill {
        sections::per_skill(&mut document, record);
    }
    sections::errors_of_other_routers(&mut document, record, few);
    sections::tokens(&mut document, record);
    truncation(&mut document, record, many);
    sections::changes(&mut document, record, detail.all);
    diagnostics(&mut document, record, few);
    verdict(&mut document, record, many);
    document.finish()
}

/// The gated router's result and the highest count, and what they were measured on. A lead may be chance, so
/// no router is called best here.
fn headline(document: &mut Document, record: &Record) {
    let Some(gated) = record.router(&record.gate.router) else {
        return document.heading(case::census(record));
    };
    let passed = |router: &RouterRecord| router.metrics.outcomes.pass;
    let better = (record.routers.iter().rev())
        .filter(|router| passed(router) > passed(gated) && Some(&*router.name) != case::idle_router(record));
    let highest = better.max_by_key(|router| passed(router));
    document.heading(format!(
        "The {} router passes {} of {}{}",
        gated.name,
        thousands(passed(gated)),
        count(gated.metrics.cases, "case"),
        highest
            .map(|router| format!("; {} passes {}", router.name, thousands(passed(router))))
            .unwrap_or_default()
    ));
    let (entries, library) = (cells::entries_of(record), &record.library);
    // An agent or a program that is asked for itself chooses what it reads.
    let reads_that_text = |router: &RouterRecord| router.is_proxy == Some(true) || router.usage.is_none();
    document.text(match library.routed_on.is_empty() || !record.routers.iter().any(reads_that_text) {
        true => format!("The library has {entries}."),
        false => format!("The library has {entries}. The routers read {}.", library.routed_on),
    });
}

fn routers(document: &mut Document, record: &Record, is_full: bool) {
    let idle = case::idle_router(record);
    sections::rates(document, record);
    if is_full {
        let shown = record.routers.iter().filter(|router| Some(&*router.name) != idle);
        document.table(&case::COUNT_TITLES, 1, shown.map(case::counts));
        document.note(record.library.kind.say(
            "missed: an expected skill did not fire. misrouted: another fired instead. ambiguous: another fired too. \
             false positive: one fired that must not. null: a case that expects no skill.",
        ));
        document.note(case::census(record));
    }
    let first = record.routers.first().map(|router| &router.metrics);
    // With a handful of such cases the figures are noise, and each failure is listed anyway.
    let multi_skill = first.map_or(0, |metrics| metrics.multi_skill.cases);
    if multi_skill >= 10 || multi_skill * 2 > record.cases.len() {
        let rows = record.routers.iter().map(|router| {
            let multi = router.metrics.multi_skill;
            cells::row(&router.name, [multi.exact_match, multi.set_f1, multi.order].map(percent))
        });
        document.table(&[&count(multi_skill, "multi-skill case"), "exact", "set F1", "order"], 1, rows);
        document.note(
            "exact: just the expected skills fired. set F1: how nearly. order: a chain's order was right.",
        );
    }
    if record.library.skills_with_triggers == 0 && record.router("trigger").is_some() && idle.is_none() {
        document.note(record.library.kind.say("No skill has triggers, so the trigger router never fires."));
    }
    for router in record.routers.iter().filter(|router| router.metrics.flaky > 0) {
        let cases = count(router.metrics.flaky, "case");
        document.text(format!("{} changed its answer between repeats on {cases}.", router.name));
    }
    sections::caveats(document, record);
}

fn misroutes(document: &mut Document, record: &Record, few: usize) {
    let mut failures = case::failures(record);
    if failures.is_empty() {
        return;
    }
    let limit = match failures.iter().filter(|failure| failure.case.blocking).count() {
        blocking @ 1.. if few < FAILURES_SHOWN => blocking.min(FAILURES_SHOWN),
        // Failures that the baseline knows are no news, so one example will do.
        _ if few < FAILURES_SHOWN && failures.iter().all(|failure| failure.change == Some("known")) => 1,
        _ => few,
    };
    if failures.len() > limit {
        // When few fit, a skill that took a request tells more than a request that matched nothing.
        failures.sort_by_key(|failure| (failure.priority(), failure.result.outcome == Outcome::Missed));
    }
    document.heading(format!("Misroutes under {}: {}", record.gate.router, thousands(failures.len())));
    sections::misroutes(document, &failures, limit);
}

/// Without `is_full`, only what happened more than once: a single case shows no pattern.
fn confusion(document: &mut Document, record: &Record, limit: usize, is_full: bool) {
    let Some(metrics) = record.router(&record.gate.router).map(|router| &router.metrics) else { return };
    let pairs = metrics.confusions.iter().filter(|pair| is_full || pair.cases > 1).take(limit);
    let rows: Vec<_> = pairs
        .map(|pair| vec![pair.expected.to_string(), pair.fired.to_string(), thousands(pair.cases)])
        .collect();
    if !rows.is_empty() {
        document.table(&["expected", "fired instead", "cases"], 2, rows);
    }
    let thieves = metrics.thieves.iter().filter(|wrong| is_full || wrong.cases > 1).take(limit);
    let skills: Vec<_> =
        thieves.map(|wrong| format!("{} ({})", wrong.skill, thousands(wrong.cases))).collect();
    if !skills.is_empty() {
        document.gap();
        document.labelled(DIM, "Most often fired wrongly:", skills.join(", "));
    }
}

fn truncation(document: &mut Document, record: &Record, limit: usize) {
    let Some(lost) = &record.lost_to_truncation else { return };
    let (cases, router) = (count(lost.len(), "case"), &record.gate.router);
    document.heading(format!("With the agent's cuts, {router} loses {cases}"));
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
    let (Some(summary), Some(changes)) = (case::baseline_summary(record), &record.baseline) else { return };
    let before = changes.tokens_per_turn_before;
    if before != Some(record.cost.tokens_per_turn) {
        document.labelled(BOLD, "Tokens since the baseline:", paid::since(&record.cost, before));
    }
    document.labelled(BOLD, "Cases since the baseline:", summary);
    case::quiet_changes(record).into_iter().for_each(|cases| document.list(cases, limit));
}

fn verdict(document: &mut Document, record: &Record, limit: usize) {
    let privacy = match (record.privacy.checked, record.privacy.findings) {
        (false, _) => "not checked".to_owned(),
        (true, 0) => "found no real names or contact details".to_owned(),
        (true, findings) => count(findings, "finding"),
    };
    document.gap();
    baseline(document, record, limit);
    match record.gate.nothing_gated {
        true => document.conclusion_without_gate(),
        false => document.conclusion(record.gate.passed),
    }
    document.labelled(BOLD, "Privacy:", privacy);
    if record.gate.nothing_gated {
        return document.styled(0, YELLOW, case::NOTHING_GATED);
    }
    document.verdict(record.gate.passed, case::verdict(record));
    document.note(case::gate_terms(record));
    record.gate.advice.iter().for_each(|advice| document.note(advice));
    document.next(next_step(record));
}

fn next_step(record: &Record) -> String {
    let has_privacy_error =
        record.diagnostics.iter().any(|found| found.is_error() && found.code == Code::Privacy);
    let has_changes = || case::quiet_changes(record).iter().any(|cases| !cases.is_empty());
    let is_routers = |evidence: &Evidence| matches!(evidence, Evidence::RouterErrors { .. });
    if !record.gate.passed
        && record.gate.evidence.iter().any(is_routers)
        && !record.diagnostics.iter().any(|found| found.is_error())
    {
        "remove the cause of the router's errors, and run this again.".to_owned()
    } else if !has_privacy_error && record.cases.iter().any(|case| case.blocking) {
        let accept = match record.baseline {
            Some(_) => "If the change is intended, run `routeval accept`.",
            None => "To allow today's failures and stop only new ones, run `routeval accept`.",
        };
        format!("{} {accept}", case::repair(record))
    } else if record.gate.passed && has_changes() {
        "run `routeval accept`, so that the baseline holds these cases too.".to_owned()
    } else if record.gate.passed && record.library.not_loaded_by.is_some() {
        "`routeval check` says why the agent loads no skill.".to_owned()
    } else {
        super::check::step(record)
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
    let figures = format!("{fixed} fixed, {broken} broke; {router} is at {accuracy}");
    match now.gate.nothing_gated {
        true => document.labelled(YELLOW, "NOT GATED", figures),
        false => document.verdict(now.gate.passed, figures),
    }
    document.finish()
}
