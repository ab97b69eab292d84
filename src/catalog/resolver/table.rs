//! Rows of Markdown tables, whatever the order and number of columns.

use super::markdown::Joined;
use super::{IsSkill, Row, Wording, cell};
use crate::text;

/// Header words for the column of phrases, the surest first.
const PHRASE_HEADERS: [&str; 15] = [
    "trigger",
    "触发",
    "觸發",
    "트리거",
    "トリガー",
    "phrase",
    "keyword",
    "intent",
    "when",
    "request",
    "say",
    "ask",
    "use",
    "task",
    "situation",
];
const SKILL_HEADERS: [&str; 4] = ["skill", "技能", "스킬", "スキル"];

/// A target that starts so points outside the library.
const OUTSIDE: [&str; 3] = ["GStack:", "Check ", "Read "];

/// The columns that a header names.
#[derive(Default)]
struct Columns {
    has_header: bool,
    phrases: Option<usize>,
    skill: Option<usize>,
}

pub(super) fn rows(lines: &[Joined], is_skill: IsSkill<'_>) -> Vec<Row> {
    let mut columns = Columns::default();
    let mut rows = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if lines.get(index + 1).is_some_and(is_rule) {
            columns = Columns::from_header(&cells(&line.text));
        } else if !is_rule(line) {
            rows.extend(row(line, &columns, is_skill));
        }
    }
    rows
}

fn is_rule(line: &Joined) -> bool {
    line.text.contains('-') && line.text.chars().all(|c| matches!(c, '|' | '-' | ':' | ' ' | '\t'))
}

fn cells(line: &str) -> Vec<&str> {
    let mut previous = ' ';
    let mut cells: Vec<_> = line
        .split(|c: char| std::mem::replace(&mut previous, c) != '\\' && c == '|')
        .map(str::trim)
        .collect();
    if line.starts_with('|') {
        cells.remove(0);
    }
    cells
}

impl Columns {
    fn from_header(cells: &[&str]) -> Self {
        let titles: Vec<_> = cells.iter().map(|cell| text::normalize(cell)).collect();
        let find = |words: &[&str], except: Option<usize>| {
            words.iter().find_map(|word| {
                let has_word = |index: &usize| titles[*index].split(' ').any(|part| part.starts_with(word));
                (0..titles.len())
                    .filter(|index| Some(*index) != except)
                    .filter(has_word)
                    .min_by_key(|index| titles[*index].len())
            })
        };
        let skill = find(&SKILL_HEADERS, None);
        Self { has_header: true, phrases: find(&PHRASE_HEADERS, skill), skill }
    }
}

fn row(line: &Joined, columns: &Columns, is_skill: IsSkill<'_>) -> Option<Row> {
    let cells = cells(&line.text);
    // Most tables have the skill second, so that column is tried first.
    let order = || {
        let usual = columns.skill.into_iter().chain([1, 0]).chain(2..cells.len());
        usual.filter(|index| *index < cells.len() && Some(*index) != columns.phrases)
    };
    let likeliest = order().next()?;
    let target_in = |index: usize| {
        let name = || cell::bare_name(cell::split_dispatcher(cells[index]).0);
        let is_routing_table = columns.skill == Some(index) && columns.phrases.is_some();
        match cell::skill_in_path(cells[index]) {
            Some(name) => Some((index, name, true)),
            // A sentence with a pipe in it is no table.
            None if !columns.has_header && !line.text.starts_with('|') => None,
            None if is_skill(cells[index].trim_matches(['`', '*'])) && name().is_none() => {
                Some((index, cells[index], true))
            }
            None => name()
                .filter(|name| is_skill(name) || (is_routing_table && !cells[index].contains('.')))
                .map(|name| (index, name, is_routing_table)),
        }
    };
    let points_outside = OUTSIDE.iter().any(|opening| cells[likeliest].starts_with(opening));
    let (skill_column, target, certain) = match columns.skill {
        _ if points_outside => target_in(likeliest).filter(|(_, name, _)| is_skill(name))?,
        // Another column may mention a skill in passing, so only a path there counts.
        Some(index) => target_in(likeliest).or_else(|| {
            order().filter(|other| *other != index).filter_map(target_in).find(|found| found.2)
        })?,
        None => order().find_map(target_in)?,
    };
    let phrase_column = columns.phrases.or_else(|| {
        (0..cells.len()).find(|index| *index != skill_column && cells[*index].contains(char::is_alphabetic))
    })?;
    let (phrases, mut dispatches) = cell::split_dispatcher(cells.get(phrase_column)?);
    dispatches.extend(cell::split_dispatcher(cells[skill_column]).1);
    let wording = cell::wording(line, phrases)?;
    // A table that starts with the skill and names no phrase column describes skills, and routes nothing.
    let describes = columns.has_header && columns.phrases.is_none() && skill_column < phrase_column;
    if describes && !matches!(wording, Wording::Quoted(_)) {
        return None;
    }
    Some(Row { line: line.line(), target: target.to_owned(), wording, dispatches, certain })
}
