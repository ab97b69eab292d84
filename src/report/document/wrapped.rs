//! Writes a document for a terminal, wrapped to its width.

use anstyle::Style;
use comfy_table::CellAlignment;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{Block, Entry, Table};
use crate::report::terminal::{BOLD, DIM, PLAIN, Terminal, safe, without_ci_commands};

pub(super) fn write(blocks: &[Block], terminal: Terminal) -> String {
    let mut writer = Writer { terminal, text: String::new() };
    blocks.iter().for_each(|block| writer.block(block));
    without_ci_commands(writer.text)
}

struct Writer {
    terminal: Terminal,
    text: String,
}

impl Writer {
    fn block(&mut self, block: &Block) {
        match block {
            Block::Gap | Block::Conclusion { .. } => self.gap(),
            Block::Heading(title) => {
                self.gap();
                self.wrap(0, &[(BOLD, title)]);
            }
            Block::Text { indent, spans } => self.wrap(*indent, spans),
            Block::Verbatim(style, line) => self.line(*style, &safe(line)),
            Block::Table(table) => self.table(table),
            Block::Entry(Entry { place, style, label, lines, remarks, .. }) => {
                self.wrap(0, &[(BOLD, place), (*style, label)]);
                lines.iter().for_each(|line| self.wrap(2, &[(PLAIN, line)]));
                remarks.iter().for_each(|remark| self.wrap(2, &[(DIM, remark)]));
            }
        }
    }

    fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    fn wrap(&mut self, indent: usize, spans: &[(Style, impl AsRef<str>)]) {
        let room = self.terminal.width.saturating_sub(indent).max(20);
        let mut used = 0;
        self.text.extend(std::iter::repeat_n(' ', indent));
        for (style, text) in spans {
            let (mut run, text) = (String::new(), safe(text.as_ref()));
            for word in words(&text, room) {
                if used > 0 && used + 1 + word.width() > room {
                    self.line(*style, &std::mem::take(&mut run));
                    self.text.extend(std::iter::repeat_n(' ', indent));
                    used = 0;
                } else if used > 0 {
                    run.push(' ');
                    used += 1;
                }
                run.push_str(word);
                used += word.width();
            }
            self.paint(*style, &run);
        }
        self.text.push('\n');
    }

    /// A table that is too wide wraps its cells between words. If that is not enough, its lines run over.
    /// The cells are wrapped here, since comfy-table would cut a name to make it fit.
    fn table(&mut self, Table { titles, text_columns, rows }: &Table) {
        let rows: Vec<Vec<_>> =
            [titles].into_iter().chain(rows).map(|row| row.iter().map(|cell| safe(cell)).collect()).collect();
        let room = self.terminal.width;
        let widest = |measure: &dyn Fn(&str) -> usize| -> Vec<usize> {
            let of =
                |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| measure(cell)).max();
            (0..titles.len()).map(|column| of(column).unwrap_or(0)).collect()
        };
        let longest_word = |cell: &str| {
            let parts = cell.split(' ').flat_map(|word| fitted(word, room / 2));
            parts.map(|part| part.width()).max().unwrap_or(0)
        };
        let (mut widths, least) = (widest(&|cell| cell.width()), widest(&longest_word));
        let total = |widths: &[usize], gap: usize| {
            widths.iter().sum::<usize>() + gap * widths.len().saturating_sub(1)
        };
        let gap = if total(&least, 2) > room { 1 } else { 2 };
        for _ in room..total(&widths, gap) {
            let with_slack = (0..widths.len()).filter(|column| widths[*column] > least[*column]);
            let Some(column) = with_slack.max_by_key(|column| widths[*column] - least[*column]) else {
                break;
            };
            widths[column] -= 1;
        }
        let mut table = comfy_table::Table::new();
        table.load_style(comfy_table::presets::NOTHING);
        for row in &rows {
            table.add_row(row.iter().zip(&widths).map(|(cell, width)| cell_lines(cell, *width).join("\n")));
        }
        for (index, column) in table.column_iter_mut().enumerate() {
            let alignment = if index < *text_columns { CellAlignment::Left } else { CellAlignment::Right };
            column.set_padding((if index == 0 { 0 } else { gap as u16 }, 0));
            column.set_cell_alignment(alignment);
        }
        let title_lines =
            titles.iter().zip(&widths).map(|(title, width)| cell_lines(title, *width).len()).max();
        for (index, line) in table.lines().enumerate() {
            self.line(if Some(index) < title_lines { DIM } else { PLAIN }, line.trim_end());
        }
    }

    fn line(&mut self, style: Style, text: &str) {
        self.paint(style, text);
        self.text.push('\n');
    }

    fn paint(&mut self, style: Style, text: &str) {
        if self.terminal.color && !text.is_empty() {
            self.text.push_str(&format!("{style}{text}{style:#}"));
        } else {
            self.text.push_str(text);
        }
    }
}

fn cell_lines(cell: &str, width: usize) -> Vec<String> {
    if cell.width() <= width {
        return vec![cell.to_owned()];
    }
    let mut lines = Vec::<String>::new();
    for word in words(cell, width) {
        match lines.last_mut() {
            Some(line) if line.width() + 1 + word.width() <= width => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

/// The pieces between which a line may end. A command in backticks is one piece if it fits, so that it can be copied.
fn words(text: &str, room: usize) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), text.trim_start_matches(' '));
    while !rest.is_empty() {
        let word_end = |from: usize| rest[from..].find(' ').map_or(rest.len(), |length| from + length);
        let first = word_end(0);
        let opens = rest[..first].matches('`').count() == 1;
        let closed = opens.then(|| rest[first..].find('`')).flatten().map(|length| word_end(first + length));
        let end = closed.filter(|end| rest[..*end].width() <= room).unwrap_or(first);
        words.extend(fitted(&rest[..end], room));
        rest = rest[end..].trim_start_matches(' ');
    }
    words
}

/// Text in a script without spaces, in parts that fit `room`. A name or a path stays whole, to be searched or clicked.
fn fitted(word: &str, room: usize) -> Vec<&str> {
    if word.width() <= room || word.is_ascii() || word.contains('/') {
        return vec![word];
    }
    let (mut parts, mut start, mut used) = (Vec::new(), 0, 0);
    for (offset, c) in word.char_indices() {
        let width = c.width().unwrap_or(0);
        if used + width > room {
            parts.push(&word[start..offset]);
            (start, used) = (offset, 0);
        }
        used += width;
    }
    parts.push(&word[start..]);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_table_wraps_between_words_and_keeps_names_whole() {
        let row = |cells: [&str; 3]| cells.map(str::to_owned).to_vec();
        let rows = vec![row(["plugin:a-long-name", "two words", "1"])];
        let table = [Block::Table(Table { titles: row(["skill", "why", "n"]), text_columns: 2, rows })];
        let at = |width| write(&table, Terminal { width, color: false });
        assert_eq!(at(40), "skill               why        n\nplugin:a-long-name  two words  1\n");
        assert_eq!(
            at(10),
            "skill              why   n\nplugin:a-long-name two   1\n                   words\n"
        );
    }

    #[test]
    fn a_line_ends_inside_no_name_and_no_command_that_fits() {
        assert_eq!(words("run `a b`, a-very-long-name", 8), ["run", "`a b`,", "a-very-long-name"]);
        assert_eq!(
            words("`too long to fit` 礼物礼物礼物", 8),
            ["`too", "long", "to", "fit`", "礼物礼物", "礼物"]
        );
    }
}
