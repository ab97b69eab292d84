//! Writes a document for a terminal, wrapped to its width.

use anstyle::Style;
use comfy_table::{CellAlignment, ContentArrangement};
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
            for word in text.split(' ').filter(|word| !word.is_empty()).flat_map(|word| fitted(word, room)) {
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

    fn table(&mut self, Table { titles, text_columns, rows }: &Table) {
        let mut table = comfy_table::Table::new();
        table.load_style(comfy_table::presets::NOTHING);
        table.set_content_arrangement(ContentArrangement::Dynamic);
        table.set_width(self.terminal.width.try_into().unwrap_or(u16::MAX));
        table.set_header(titles.iter().map(|title| safe(title)));
        table.add_rows(rows.iter().map(|row| row.iter().map(|cell| safe(cell))));
        for (index, column) in table.column_iter_mut().enumerate() {
            let alignment = if index < *text_columns { CellAlignment::Left } else { CellAlignment::Right };
            column.set_padding((if index == 0 { 0 } else { 2 }, 0));
            column.set_cell_alignment(alignment);
        }
        for (index, line) in table.lines().enumerate() {
            self.line(if index == 0 { DIM } else { PLAIN }, line.trim_end());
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

/// `word` in parts that fit `room`, unless it is a path, which must stay whole to be clicked.
fn fitted(word: &str, room: usize) -> Vec<&str> {
    if word.len() <= room || word.contains('/') {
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
