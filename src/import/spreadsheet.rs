//! CSV and TSV with an intent and a skill column, as spreadsheets save them.

use std::sync::Arc;

use super::{Subject, about, failed, truth};
use crate::fixture::{Draft, Expected, Fault, Parsed};
use crate::text::{self, LineIndex};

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

/// How far down the header may stand.
const MAX_TITLE_ROWS: usize = 50;

struct Row {
    line: u32,
    cells: Vec<String>,
}

struct Columns {
    intent: usize,
    skill: Option<usize>,
    should_trigger: Option<usize>,
    not_skills: Option<usize>,
    ambiguous_with: Option<usize>,
}

pub(super) fn parse(text: &str, subject: &Subject<'_>) -> Parsed {
    let lines = LineIndex::new(text);
    for separator in *b",\t;|" {
        let mut rows = rows(text, separator, &lines);
        let header =
            rows.by_ref().take(MAX_TITLE_ROWS).find_map(|row| Some((Columns::find(&row.cells)?, row)));
        let Some((columns, header)) = header else { continue };
        let own_skill = subject.or_named(None);
        let is_remark =
            |row: &Row| row.cells[0].starts_with('#') && row.cells[1..].iter().all(String::is_empty);
        let cases = rows.filter(|row| row.cells != header.cells && !is_remark(row));
        let entries = cases.map(|row| columns.case(&row, header.cells.len(), own_skill.as_deref()));
        return Parsed { entries: entries.collect(), left_out: 0 };
    }
    failed(Fault::new(
        1,
        "found no header row with an intent column and a skill column",
        "Title the columns `intent` and `skill`, and separate them with commas, semicolons, tabs or pipes.",
    ))
}

/// The rows that are not empty.
fn rows<'a>(text: &'a str, separator: u8, lines: &'a LineIndex) -> impl Iterator<Item = Row> + 'a {
    let reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // With flexible rows and valid UTF-8 in memory, the reader has no way to fail.
    let rows = reader.into_records().flatten().map(move |record| {
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let skipped =
            text.as_bytes()[start..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        Row {
            line: lines.line(start + skipped),
            cells: record.iter().map(|cell| cell.trim().to_owned()).collect(),
        }
    });
    rows.filter(|row| row.cells.iter().any(|cell| !cell.is_empty()))
}

impl Columns {
    fn find(cells: &[String]) -> Option<Self> {
        let titles: Vec<_> = cells.iter().map(|cell| text::normalize(cell).replace(' ', "")).collect();
        let column = |wanted: &[&str]| {
            wanted.iter().find_map(|wanted| titles.iter().position(|title| title == wanted))
        };
        let columns = Self {
            intent: column(&INTENT_TITLES)?,
            skill: column(&SKILL_TITLES),
            should_trigger: column(&["shouldtrigger", "expect"]),
            not_skills: column(&["notskills", "notskill"]),
            ambiguous_with: column(&["ambiguouswith", "acceptableskills"]),
        };
        columns.skill.or(columns.should_trigger).map(|_| columns)
    }

    fn case(&self, row: &Row, width: usize, own_skill: Option<&str>) -> Result<Draft, Fault> {
        let line = row.line;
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
        let mut draft = match cell(self.should_trigger) {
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
                        "the `should_trigger` cell is neither a yes nor a no",
                        "Write true or false.",
                    )
                };
                let skill = Some(cell(self.skill)).filter(|skill| !skill.is_empty()).or(own_skill);
                about(skill, line, intent, truth(verdict).ok_or_else(unclear)?)?
            }
        };
        draft.not_skills.extend(not_skills);
        draft.ambiguous_with = list(self.ambiguous_with);
        Ok(draft)
    }
}
