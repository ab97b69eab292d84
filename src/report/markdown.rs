//! Markdown, for a job summary or a pull request's comment.

use super::terminal::safe;
use super::{Detail, answers, case, survey};
use crate::diagnostic::Severity;
use crate::record::{Check, Record};
use crate::text::thousands;

/// How many rows a list has without `--all`. It keeps a summary far below GitHub's 1 MiB.
const ROWS_SHOWN: usize = 50;

pub(super) fn render(record: &Record, detail: Detail) -> String {
    let mut page = Page { text: String::new(), limit: if detail.all { usize::MAX } else { ROWS_SHOWN } };
    page.text += &format!("## routeval: {}\n\n", if record.gate.passed { "passed" } else { "failed" });
    match &record.check {
        Some(check) => checked(&mut page, record, check),
        None => {
            run(&mut page, record);
            diagnostics(&mut page, record);
        }
    }
    if detail.per_skill {
        page.limit = usize::MAX;
        page.heading("Per skill");
        page.table(&case::SKILL_TITLES, 1, case::per_skill(record));
    }
    page.text
}

fn checked(page: &mut Page, record: &Record, check: &Check) {
    page.paragraph(&format!("{}.", survey::headline(record, check)));
    page.list(record.gate.reasons.iter().chain(&record.gate.advice).cloned());
    real_answers(page, record);
    if let Some(changes) = &record.changes {
        page.heading("What changed for the agent");
        page.list(survey::changes(record, check));
        let at_risk = changes.harms.iter().map(|harm| {
            let verdict = if harm.diagnostic.is_error() { "fails" } else { "note" };
            vec![harm.skill.clone(), verdict.to_owned(), harm.to_diagnostic().message]
        });
        if !changes.harms.is_empty() {
            page.table(&["at risk", "verdict", "why"], 3, at_risk);
        }
        page.heading("The listing");
    }
    page.table(&survey::AGENT_TITLES, 1, check.agents.iter().map(survey::agent_row));
    survey::notices(check).for_each(|notice| page.paragraph(&notice));
    diagnostics(page, record);
    if !check.look_alikes.is_empty() {
        page.heading("Hard to tell apart");
        page.list(check.look_alikes.iter().map(survey::look_alike));
    }
    if !record.cases.is_empty() {
        page.heading(&survey::replay_title(record, check));
        rates(page, record);
        case::proxy_note(record).inspect(|note| page.paragraph(note));
        case::always_on_note(record).inspect(|note| page.paragraph(note));
    }
    misroutes(
        page,
        record,
        case::failures(record).into_iter().filter(|failure| failure.case.blocking).collect(),
    );
    page.paragraph(&survey::next_step(record));
}

fn run(page: &mut Page, record: &Record) {
    page.paragraph(&format!("{}. The gate is on {}.", case::census(record), case::gate_terms(record)));
    page.list(record.gate.reasons.iter().chain(&record.gate.advice).cloned());
    real_answers(page, record);
    rates(page, record);
    page.table(&case::COUNT_TITLES, 1, record.routers.iter().map(case::counts));
    page.paragraph("An echo case holds its skill's trigger or name.");
    case::proxy_note(record).inspect(|note| page.paragraph(note));
    case::always_on_note(record).inspect(|note| page.paragraph(note));
    let (titles, rows) = case::tokens(record);
    page.table(&titles.each_ref().map(String::as_str), 1, rows);
    super::paid::note(&record.cost).iter().chain(&record.cost.notes).for_each(|note| page.paragraph(note));
    if let Some(summary) = case::baseline_summary(record) {
        page.heading("Since the baseline");
        page.paragraph(&summary);
        for (label, cases) in case::quiet_changes(record) {
            page.list(cases.iter().map(|case| format!("{label}: {case}")));
        }
    }
    misroutes(page, record, case::failures(record));
    if let Some(lost) = &record.lost_to_truncation {
        page.heading(&format!("Lost to the runtime's budget: {}", thousands(lost.len())));
        page.list(lost.iter().map(|change| case::changed(record, change)));
    }
}

fn rates(page: &mut Page, record: &Record) {
    page.table(&case::RATE_TITLES, 1, record.routers.iter().map(case::rates));
    if let Some((titles, rows)) = case::origins(record) {
        page.table(&titles, 1, rows);
    }
}

fn real_answers(page: &mut Page, record: &Record) {
    for one in &record.answers {
        page.heading(&answers::headline(one));
        answers::remarks(one, record).iter().for_each(|remark| page.paragraph(remark));
        if !one.skills.is_empty() {
            page.table(&answers::TITLES, 3, one.skills.iter().map(answers::row));
        }
    }
}

fn misroutes(page: &mut Page, record: &Record, failures: Vec<case::Failure<'_>>) {
    if !failures.is_empty() {
        page.heading(&format!("Misroutes under {}", record.gate.router));
        let rows = failures.iter().map(|failure| {
            let why: Vec<_> = failure.reasons().collect();
            vec![
                failure.place(),
                failure.label(),
                case::quoted_intent(failure.case),
                failure.verdict(),
                why.join("; "),
            ]
        });
        page.table(&["case", "outcome", "intent", "what happened", "why"], 5, rows);
    }
}

fn diagnostics(page: &mut Page, record: &Record) {
    let mut problems: Vec<_> =
        record.diagnostics.iter().filter(|diagnostic| diagnostic.severity != Severity::Note).collect();
    problems.sort_by_key(|problem| problem.severity);
    if !problems.is_empty() {
        page.heading("Diagnostics");
        let rows = problems.iter().map(|d| {
            vec![
                d.source.to_string(),
                format!("{} {}", d.severity, d.code),
                d.message.clone(),
                d.help.clone(),
            ]
        });
        page.table(&["place", "kind", "problem", "what to do"], 4, rows);
    }
}

struct Page {
    text: String,
    limit: usize,
}

impl Page {
    fn heading(&mut self, title: &str) {
        self.text += &format!("### {}\n\n", escape(title));
    }

    fn paragraph(&mut self, text: &str) {
        self.text += &format!("{}\n\n", escape(text));
    }

    fn list(&mut self, items: impl Iterator<Item = String>) {
        self.capped(items.map(|item| format!("- {}\n", escape(&item))));
    }

    fn table(&mut self, titles: &[&str], text_columns: usize, rows: impl IntoIterator<Item = Vec<String>>) {
        let rule: String =
            (0..titles.len()).map(|index| if index < text_columns { "---|" } else { "--:|" }).collect();
        self.text += &format!("| {} |\n|{rule}\n", titles.join(" | "));
        self.capped(rows.into_iter().map(|cells| {
            format!("| {} |\n", cells.iter().map(|cell| escape(cell)).collect::<Vec<_>>().join(" | "))
        }));
    }

    fn capped(&mut self, mut lines: impl Iterator<Item = String>) {
        self.text.extend(lines.by_ref().take(self.limit));
        if !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
        match lines.count() {
            0 => {}
            more => self.text += &format!("... and {} more (`--all` lists them).\n\n", thousands(more)),
        }
    }
}

/// Text that renders as itself: no markup, link, HTML or mention.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in safe(text).chars() {
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            // GitHub finds a mention after it has undone backslashes; a zero-width space stops it.
            '@' => escaped += "@&#8203;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}
