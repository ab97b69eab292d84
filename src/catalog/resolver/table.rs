//! Rows of Markdown tables, whatever the order and number of columns.

use super::markdown::Joined;
use super::{IsSkill, Row, Wording, cell};
use crate::text;

/// Header words for the column of phrases, the surest first. These never stand over a column of skills.
const SURE_HEADERS: [&str; 8] =
    ["trigger", "触发", "觸發", "트리거", "トリガー", "phrase", "keyword", "utterance"];

/// These may stand over either.
const LIKELY_HEADERS: [&str; 9] =
    ["intent", "when", "request", "say", "ask", "use", "task", "situation", "example"];

/// A column with one of these in its header lists what must not route there.
const NEGATING_HEADERS: [&str; 7] = ["not", "don", "never", "anti", "negative", "avoid", "except"];

const SKILL_HEADERS: [&str; 4] = ["skill", "技能", "스킬", "スキル"];

/// A column with one of these as its header says what a file is for.
const DESCRIBING_HEADERS: [&str; 6] = ["what", "purpose", "description", "contents", "content", "component"];

/// A target that starts so points outside the library.
const OUTSIDE: [&str; 3] = ["GStack:", "Check ", "Read "];

/// How many rows are read to tell which column holds the skills.
const SAMPLED_ROWS: usize = 50;

/// The columns that a header names.
#[derive(Default)]
struct Columns {
    has_header: bool,
    /// The surest first.
    phrases: Vec<usize>,
    /// The first of `phrases` is titled so beyond doubt.
    is_sure: bool,
    negated: Vec<usize>,
    skill: Option<usize>,
    /// The table tells what files or skills there are, and no column says when to use one.
    lists_files: bool,
}

pub(super) fn rows(lines: &[Joined], is_skill: IsSkill<'_>) -> Vec<Row> {
    let is_header = |index: &usize| lines.get(index + 1).is_some_and(is_rule);
    let mut columns = Columns::default();
    let mut rows = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if is_header(&index) {
            let body = (index + 2..lines.len()).take_while(|index| !is_header(index)).take(SAMPLED_ROWS);
            let body: Vec<_> = body.map(|index| cells(&lines[index].text)).collect();
            columns = Columns::from_header(&cells(&line.text), &body, is_skill);
        } else if !is_rule(line) {
            // A row with a path is one in any order of columns, even under another table's header.
            let has_path = cell::skill_in_path(&line.text).is_some() && line.text.contains(['"', '“']);
            let unheaded = || {
                row(line, &Columns::default(), is_skill).filter(|_| has_path && columns.negated.is_empty())
            };
            rows.extend(row(line, &columns, is_skill).or_else(unheaded));
        }
    }
    rows
}

fn is_rule(line: &Joined) -> bool {
    line.text.contains('-') && line.text.chars().all(|c| matches!(c, '|' | '-' | ':' | ' ' | '\t'))
}

fn cells(line: &str) -> Vec<&str> {
    let mut cells: Vec<_> = cell::split_at_bars(line).map(str::trim).collect();
    if line.starts_with('|') {
        cells.remove(0);
    }
    cells
}

impl Columns {
    fn from_header(header: &[&str], body: &[Vec<&str>], is_skill: IsSkill<'_>) -> Self {
        let titles: Vec<_> = header.iter().map(|cell| text::normalize(cell)).collect();
        let is_negated =
            |index: &usize| titles[*index].split(' ').any(|word| NEGATING_HEADERS.contains(&word));
        let (negated, plain): (Vec<_>, Vec<_>) = (0..titles.len()).partition(is_negated);
        let with_word = |word: &&str| {
            let mut found = plain.clone();
            found.retain(|index| titles[*index].split(' ').any(|part| part.starts_with(word)));
            found.sort_by_key(|index| titles[*index].len());
            found
        };
        let titled = |words: &[&str]| words.iter().flat_map(with_word).collect::<Vec<_>>();
        // A header such as "Use" or "When to use this skill" can stand over either column.
        let holds_skills = |index: &&usize| {
            let names = body.iter().filter_map(|cells| {
                cell::skill_in_path(cells.get(**index)?).or_else(|| name_in(cells[**index]))
            });
            2 * names.filter(|name| is_skill(name)).count() > body.len()
        };
        let sure = titled(&SURE_HEADERS);
        let skill = match plain.iter().filter(holds_skills).collect::<Vec<_>>()[..] {
            [only] if !sure.contains(only) => Some(*only),
            _ => titled(&SKILL_HEADERS).first().copied(),
        };
        let mut phrases = [sure.clone(), titled(&LIKELY_HEADERS)].concat();
        phrases.retain(|index| Some(*index) != skill);
        let is_sure = phrases.first().is_some_and(|index| sure.contains(index));
        let is_described = titles.iter().any(|title| DESCRIBING_HEADERS.contains(&title.as_str()));
        let describes =
            |title: &String| title.split(' ').next().is_some_and(|word| DESCRIBING_HEADERS.contains(&word));
        let lists_files = phrases.is_empty()
            && match titled(&SKILL_HEADERS).first() {
                Some(skills) => titles[skills + 1..].iter().any(describes),
                None => is_described || body.iter().any(|cells| names_another_file(cells, is_skill)),
            };
        Self { has_header: true, phrases, is_sure, negated, skill, lists_files }
    }
}

/// Whether a row is about a path that is no skill of the library.
fn names_another_file(cells: &[&str], is_skill: IsSkill<'_>) -> bool {
    let is_path = |cell: &&str| !cell.contains(' ') && cell.trim_end_matches('.').contains(['/', '.']);
    let is_a_skill = |cell: &&str| cell::skill_in_path(cell).or_else(|| name_in(cell)).is_some_and(is_skill);
    cells.iter().any(is_path) && !cells.iter().any(is_a_skill)
}

fn name_in(cell: &str) -> Option<&str> {
    let cell = cell::split_dispatcher(cell).0;
    cell::bare_name(cell).or_else(|| cell::name_in_instruction(cell))
}

fn row(line: &Joined, columns: &Columns, is_skill: IsSkill<'_>) -> Option<Row> {
    let cells = cells(&line.text);
    // Most tables have the skill second, so that column is tried first.
    let order = || {
        let usual = columns.skill.into_iter().chain([1, 0]).chain(2..cells.len());
        usual.filter(|index| {
            *index < cells.len() && Some(index) != columns.phrases.first() && !columns.negated.contains(index)
        })
    };
    let likeliest = order().next()?;
    let target_in = |index: usize| {
        let name = || cell::bare_name(cell::split_dispatcher(cells[index]).0);
        let instructed = || cell::name_in_instruction(cells[index]).filter(|name| is_skill(name));
        let is_routing_table = columns.skill == Some(index) && !columns.phrases.is_empty();
        match cell::skill_in_path(cells[index]) {
            Some(name) => Some((index, name, true)),
            // A sentence with a pipe in it is no table.
            None if !columns.has_header && !line.text.starts_with('|') => None,
            None if is_skill(cells[index].trim_matches(['`', '*'])) && name().is_none() => {
                Some((index, cells[index], true))
            }
            None => name()
                .or_else(instructed)
                .filter(|name| is_skill(name) || (is_routing_table && !cells[index].contains('.')))
                .map(|name| (index, name, is_routing_table)),
        }
    };
    let points_outside = OUTSIDE.iter().any(|opening| cells[likeliest].starts_with(opening));
    let (skill_column, target, certain) = match columns.skill {
        _ if points_outside => {
            (likeliest, cell::skill_in_path(cells[likeliest]).filter(|name| is_skill(name))?, true)
        }
        // Another column may mention a skill in passing, so only a path there counts.
        Some(index) => target_in(likeliest).or_else(|| {
            order().filter(|other| *other != index).filter_map(target_in).find(|found| found.2)
        })?,
        None => order().find_map(target_in)?,
    };
    // Beside a column that describes the task, one of quoted examples holds the phrases.
    let is_quoted = |index: &&usize| {
        **index != skill_column && cells.get(**index).is_some_and(|cell| cell.starts_with(['"', '“', '「']))
    };
    let is_described = columns
        .phrases
        .first()
        .and_then(|index| cells.get(*index))
        .is_some_and(|cell| !cell.contains(['"', '“', '「']));
    let quoted = columns.phrases.iter().find(is_quoted).filter(|_| is_described && !columns.is_sure);
    let phrase_column = quoted.or(columns.phrases.first()).copied().or_else(|| {
        let others =
            (0..cells.len()).filter(|index| *index != skill_column && !columns.negated.contains(index));
        others.into_iter().find(|index| cells[*index].contains(char::is_alphabetic))
    })?;
    let (phrases, mut dispatches) = cell::split_dispatcher(cells.get(phrase_column)?);
    dispatches.extend(cell::split_dispatcher(cells[skill_column]).1);
    let wording = cell::wording(line, phrases)?;
    // A table that starts with the skill and names no phrase column describes skills, and routes nothing.
    let describes = columns.has_header && columns.phrases.is_empty() && skill_column < phrase_column;
    if describes && !matches!(wording, Wording::Quoted(_)) {
        return None;
    }
    // `skills/<name>/SKILL.md` stands for any skill.
    if target.contains(['<', '{', '*', '$']) {
        return None;
    }
    let is_file = columns.lists_files && !matches!(wording, Wording::Quoted(_));
    Some(Row { dispatches, is_file, is_aside: is_file, ..Row::new(line.line(), target, wording, certain) })
}
