//! CSV and TSV with an intent and a skill column, as spreadsheets save them.

use std::sync::Arc;

use super::rows::{Row, Rows};
use super::{Subject, about, failed, truth};
use crate::fixture::{Draft, Expected, Fault, Parsed, read_entries};
use crate::text;

/// Titles in order of preference, normalised and without spaces.
const INTENT_TITLES: [&str; 10] = [
    "intent",
    "input",
    "query",
    "prompt",
    "request",
    "question",
    "utterance",
    "userrequest",
    "message",
    "text",
];
const SKILL_TITLES: [&str; 7] =
    ["expectedskill", "expectedskills", "skill", "skillname", "expected", "label", "target"];

/// Columns that say yes or no, whatever their cells hold.
const VERDICT_TITLES: [&str; 2] = ["shouldtrigger", "expect"];

/// Columns that say yes or no if most of their cells do. With these, yes means that the skill fires.
const LIKELY_VERDICT_TITLES: [&str; 18] = [
    "trigger",
    "triggers",
    "triggered",
    "expectedtrigger",
    "expecttrigger",
    "shouldfire",
    "fires",
    "shouldinvoke",
    "shouldactivate",
    "shouldmatch",
    "shoulduse",
    "expected",
    "expectation",
    "label",
    "positive",
    "polarity",
    "type",
    "kind",
];
const NEGATED_VERDICT_TITLES: [&str; 3] = ["shouldnottrigger", "shouldnotfire", "negative"];

/// How far down the header may stand.
const MAX_TITLE_ROWS: usize = 50;

struct Columns {
    intent: usize,
    skill: Option<usize>,
    verdict: Option<usize>,
    /// A yes in `verdict` means that the skill must not fire.
    is_negated: bool,
    not_skills: Option<usize>,
    ambiguous_with: Option<usize>,
}

pub(crate) fn is_spreadsheet(text: &str) -> bool {
    table(text).is_some()
}

pub(super) fn parse(text: &str, subject: &Subject<'_>) -> Parsed {
    let Some((columns, header, rows)) = table(text) else {
        return failed(Fault::new(
            1,
            "found no header row with an intent column and a skill column",
            "Title the columns `intent` and `skill`, and separate them with commas, semicolons, tabs or pipes.",
        ));
    };
    let own_skill = subject.or_named(None);
    let entries = read_entries(&rows, |row| columns.case(row, header.cells.len(), own_skill.as_deref()));
    Parsed { entries, left_out: 0 }
}

/// The header and the rows under it, with the first separator that gives a header.
fn table(text: &str) -> Option<(Columns, Row, Vec<Row>)> {
    b",\t;|".iter().find_map(|separator| {
        let mut rows = Rows::new(text, *separator);
        let is_header = |row: &Row| Columns::find(&row.cells, None).is_some();
        let header = rows.by_ref().take(MAX_TITLE_ROWS).find(is_header)?;
        let is_remark =
            |row: &Row| row.cells[0].starts_with('#') && row.cells[1..].iter().all(String::is_empty);
        let rows: Vec<_> = rows.filter(|row| row.cells != header.cells && !is_remark(row)).collect();
        Some((Columns::find(&header.cells, Some(&rows))?, header, rows))
    })
}

impl Columns {
    /// Without `rows`, any column that might say yes or no is taken to.
    fn find(header: &[String], rows: Option<&[Row]>) -> Option<Self> {
        let titles: Vec<_> = header.iter().map(|cell| text::normalize(cell).replace(' ', "")).collect();
        let columns = |wanted: &'static [&str]| {
            wanted.iter().filter_map(|wanted| titles.iter().position(|title| title == wanted))
        };
        let says_yes_or_no = |column: &usize| {
            let cells = || rows.into_iter().flatten().filter_map(|row| row.cells.get(*column));
            let filled = cells().filter(|cell| !cell.is_empty()).count();
            rows.is_none() || 2 * cells().filter_map(|cell| truth(cell)).count() > filled
        };
        let plain =
            columns(&VERDICT_TITLES).next().or_else(|| columns(&LIKELY_VERDICT_TITLES).find(says_yes_or_no));
        let verdict = plain.or_else(|| columns(&NEGATED_VERDICT_TITLES).find(says_yes_or_no));
        let skill = columns(&SKILL_TITLES).find(|column| Some(*column) != verdict);
        skill.or(verdict)?;
        Some(Self {
            intent: columns(&INTENT_TITLES).next()?,
            skill,
            verdict,
            is_negated: plain.is_none(),
            not_skills: columns(&["notskills", "notskill"]).next(),
            ambiguous_with: columns(&["ambiguouswith", "acceptableskills"]).next(),
        })
    }

    fn case(&self, row: &Row, width: usize, own_skill: Option<&str>) -> Result<Draft, Fault> {
        let line = row.line;
        if row.has_open_quote {
            return Err(Fault::new(
                line,
                "a cell of this row opens with a quote that is never closed",
                "Close the quote. Inside quotes, write a quote twice.",
            ));
        }
        if row.cells.iter().skip(width).any(|cell| !cell.is_empty()) {
            return Err(Fault::new(
                line,
                "this row has more cells than the header",
                "Put quotes around an intent that holds the separator.",
            ));
        }
        let cell =
            |column: Option<usize>| column.and_then(|index| row.cells.get(index)).map_or("", String::as_str);
        let list = |column| -> Vec<Arc<str>> {
            cell(column)
                .split([',', ';', '|'])
                .map(str::trim)
                .filter(|name| !name.is_empty())
                .map(Arc::from)
                .collect()
        };
        let (intent, mut skills, not_skills) =
            (cell(Some(self.intent)).to_owned(), list(self.skill), list(self.not_skills));
        let is_null =
            matches!(cell(self.skill).to_lowercase().as_str(), "none" | "null" | "(none)" | "no skill");
        let mut draft = match cell(self.verdict) {
            _ if is_null => Draft::new(line, intent, Expected::Nothing),
            "" if skills.len() > 1 => Draft::new(line, intent, Expected::Skills(skills)),
            "" => match skills.pop() {
                Some(skill) => Draft::new(line, intent, Expected::Skill(skill)),
                None if !not_skills.is_empty() => Draft::new(line, intent, Expected::Anything),
                None => {
                    return Err(Fault::new(
                        line,
                        "the skill cell is empty",
                        "Name the skill, or write `none` when no skill should fire.",
                    ));
                }
            },
            verdict => {
                let unclear = || {
                    Fault::new(
                        line,
                        "the cell that says whether the skill should trigger is neither a yes nor a no",
                        "Write true or false.",
                    )
                };
                let skill = Some(cell(self.skill)).filter(|skill| !skill.is_empty()).or(own_skill);
                about(skill, line, intent, truth(verdict).ok_or_else(unclear)? != self.is_negated)?
            }
        };
        draft.not_skills.extend(not_skills);
        draft.ambiguous_with = list(self.ambiguous_with);
        Ok(draft)
    }
}
