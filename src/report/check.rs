//! `check`, for a terminal: one screen, from what the agents load to the next step.

use super::terminal::{BOLD, DIM, GREEN, PLAIN, Page, RED, Terminal};
use super::{Detail, case, survey};
use crate::diagnostic::Diagnostic;
use crate::record::{Check, Record};

/// The report fits this many lines, unless `--all` or `--per-skill` asks for more.
const SCREEN: usize = 60;

pub(super) fn render(record: &Record, check: &Check, detail: Detail, terminal: Terminal) -> String {
    let with = |findings| page(record, check, detail, findings, terminal);
    if detail.all {
        return with(usize::MAX);
    }
    let fits = |text: &String| detail.per_skill || text.lines().count() <= SCREEN;
    (2..=12).rev().map(with).find(fits).unwrap_or_else(|| with(1))
}

/// The report with at most `limit` findings, and fewer entries of each other list.
fn page(record: &Record, check: &Check, detail: Detail, limit: usize, terminal: Terminal) -> String {
    let (mut page, few) = (terminal.page(), if detail.all { limit } else { limit.min(3) });
    page.styled(0, BOLD, &survey::headline(record, check));
    super::answers::write(&mut page, record, if detail.per_skill { usize::MAX } else { few });
    page.gap();
    page.table(&survey::AGENT_TITLES, 1, check.agents.iter().map(survey::agent_row));
    survey::notices(check).for_each(|notice| page.line(0, &notice));

    survey::changes(record, check).for_each(|line| page.line(0, &line));

    let findings = in_turns(&record.diagnostics);
    let mut shown: Vec<_> = findings.iter().take(limit).collect();
    shown.sort_by_key(|finding| (finding.severity, &finding.code));
    page.gap();
    shown.iter().for_each(|finding| page.diagnostic(finding));
    page.more(0, findings.len(), limit);

    if !check.look_alikes.is_empty() {
        page.heading("Hard to tell apart");
        check.look_alikes.iter().take(few).for_each(|pair| page.line(2, &survey::look_alike(pair)));
        page.more(2, check.look_alikes.len(), few);
    }
    if !record.cases.is_empty() {
        replay(&mut page, record, check, detail, few);
    }
    page.gap();
    record.gate.advice.iter().for_each(|advice| page.line(0, advice));
    page.line(0, &survey::next_step(record));
    let verdict = if record.gate.passed { (GREEN, "PASS") } else { (RED, "FAIL") };
    page.spans(0, &[verdict, (PLAIN, &survey::verdict(record))]);
    page.finish()
}

/// The most severe first. Within a severity each kind gets a turn, so that one kind cannot fill the screen.
fn in_turns(diagnostics: &[Diagnostic]) -> Vec<&Diagnostic> {
    let mut seen = foldhash::HashMap::<&str, usize>::default();
    let mut turns: Vec<_> = diagnostics
        .iter()
        .map(|found| (*seen.entry(&found.code).and_modify(|turn| *turn += 1).or_default(), found))
        .collect();
    turns.sort_by_key(|(turn, found)| (found.severity, *turn));
    turns.into_iter().map(|(_, found)| found).collect()
}

fn replay(page: &mut Page, record: &Record, check: &Check, detail: Detail, few: usize) {
    page.heading(&survey::replay_title(record, check));
    super::table::rates(page, record);
    case::proxy_note(record).inspect(|note| page.styled(0, DIM, note));
    case::always_on_note(record).inspect(|note| page.line(0, note));
    let confusions = record.router(&record.gate.router).map_or(&[][..], |router| &router.metrics.confusions);
    for pair in confusions.iter().take(few) {
        let cases = crate::text::count(pair.cases, "case");
        page.line(
            2,
            &format!("{} loses {cases} to {} under {}", pair.expected, pair.fired, record.gate.router),
        );
    }
    case::baseline_summary(record).inspect(|summary| page.line(0, &format!("Cases since then: {summary}")));
    let failures = case::failures(record);
    let shown: Vec<_> = failures.iter().filter(|failure| detail.all || failure.case.blocking).collect();
    shown.iter().take(few).for_each(|failure| super::table::misroute(page, failure));
    page.more(0, shown.len(), few);
    if detail.per_skill {
        page.gap();
        page.table(&case::SKILL_TITLES, 1, case::per_skill(record));
    }
}
