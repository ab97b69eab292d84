//! Cuts a resolver into tables, bullets, headings and other lines, and joins rows that wrap.
//!
//! A resolver is written for a model, and need not render. `pulldown-cmark` ends a table at a blank line, finds
//! none without a header, and splits a wrapped row in two, so it would lose routes that the agent follows.

use super::Phrase;
use crate::text::{self, Line};

pub(super) enum Block {
    Table(Vec<Joined>),
    /// Without its marker.
    Bullet(Joined),
    /// Without its `#` signs.
    Heading(Joined),
    Text(Joined),
}

/// A row's text on one line, with the way back to where each part is written.
pub(super) struct Joined {
    pub text: String,
    /// The offset in `text`, the line and the column of each part.
    parts: Vec<(usize, u32, u32)>,
}

impl Joined {
    fn new(line: Line<'_>, part: &str) -> Self {
        let mut joined = Self { text: String::new(), parts: Vec::new() };
        joined.push(line, part);
        joined
    }

    fn push(&mut self, line: Line<'_>, part: &str) {
        if !self.parts.is_empty() {
            self.text.push(' ');
        }
        let column = line.text[..text::offset_in(line.text, part)].chars().count() as u32 + 1;
        self.parts.push((self.text.len(), line.number, column));
        self.text.push_str(part);
    }

    pub(super) fn line(&self) -> u32 {
        self.parts[0].1
    }

    /// `slice`, a part of this row's text, as a phrase with its position.
    pub(super) fn phrase(&self, slice: &str) -> Phrase {
        /// Columns further right are counted in bytes, so that a huge row costs linear time.
        const EXACT_COLUMNS: usize = 2000;
        let offset = text::offset_in(&self.text, slice);
        let (start, line, column) = self.parts[self.parts.partition_point(|part| part.0 <= offset) - 1];
        let before = self.text.get(start..offset).unwrap_or_default();
        let width = if before.len() < EXACT_COLUMNS { before.chars().count() } else { before.len() };
        Phrase { text: slice.replace("\\|", "|"), line, column: column + width as u32 }
    }
}

/// Blanks code fences, HTML comments and no-break spaces. Everything else keeps its line and column.
pub(crate) fn without_code_and_comments(text: &str) -> String {
    let mut visible = String::with_capacity(text.len());
    let mut fence: Option<&str> = None;
    let mut in_comment = false;
    for line in text::lines(text) {
        let trimmed = line.text.trim();
        let marker = fence_marker(trimmed);
        match (fence, marker) {
            (Some(open), Some(close)) if close == trimmed && close.starts_with(open) => fence = None,
            (Some(_), _) => {}
            (None, Some(open)) if !in_comment && !trimmed[open.len()..].contains('`') => fence = Some(open),
            (None, _) => blank_comments(line.text, &mut in_comment, &mut visible),
        }
        visible.push('\n');
    }
    visible
}

fn fence_marker(line: &str) -> Option<&str> {
    let sign = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let length = line.len() - line.trim_start_matches(sign).len();
    (length >= 3).then(|| &line[..length])
}

fn blank_comments(line: &str, in_comment: &mut bool, visible: &mut String) {
    let mut in_code = false;
    for (offset, c) in line.char_indices() {
        *in_comment |= !in_code && line[offset..].starts_with("<!--");
        in_code ^= !*in_comment && c == '`';
        visible.push(if *in_comment || c == '\u{a0}' { ' ' } else { c });
        *in_comment &= !(c == '>' && line[..offset].ends_with("--"));
    }
}

pub(super) fn blocks(text: &str) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut after_blank = true;
    for line in text::lines(text) {
        let trimmed = line.text.trim();
        let adjacent = !std::mem::replace(&mut after_blank, trimmed.is_empty());
        if trimmed.is_empty() {
            continue;
        }
        let bullet =
            ["- ", "* ", "+ ", "• ", "-\t", "*\t"].iter().find_map(|marker| trimmed.strip_prefix(marker));
        let bullet = bullet.or_else(|| numbered_item(trimmed));
        let heading =
            trimmed.strip_prefix('#').and_then(|rest| rest.trim_start_matches('#').strip_prefix(' '));
        if let Some(title) = heading {
            blocks.push(Block::Heading(Joined::new(line, title.trim())));
        } else if let Some(item) = bullet {
            blocks.push(Block::Bullet(Joined::new(line, item.trim())));
        } else if adjacent && let Some(row) = blocks.last_mut().and_then(|block| wrapped_row(block, line)) {
            row.push(line, trimmed);
        } else if !trimmed.contains('|') || trimmed.starts_with("**Trigger") {
            blocks.push(Block::Text(Joined::new(line, trimmed)));
        } else if let Some(Block::Table(rows)) = blocks.last_mut()
            // A blank line or a comment between rows does not end a table; a new header does.
            && (adjacent || trimmed.starts_with('|'))
        {
            rows.push(Joined::new(line, trimmed));
        } else {
            blocks.push(Block::Table(vec![Joined::new(line, trimmed)]));
        }
    }
    blocks
}

fn numbered_item(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.strip_prefix(['.', ')']).filter(|_| rest.len() < line.len())?.strip_prefix(' ')
}

/// A sentence or a remark under a row, which is no part of its last phrase.
fn is_note(line: &str) -> bool {
    let plain = line.trim_matches(['*', '_']);
    let is_sentence = plain.starts_with(char::is_uppercase) && (plain.ends_with('.') || plain.contains(':'));
    let is_remark = plain.starts_with('>') || (plain.starts_with('(') && !plain.starts_with("(dispatcher"));
    (is_sentence || is_remark) && !["|", "→", "->"].iter().any(|sign| line.contains(sign))
}

/// The row that `line` continues, if it continues one.
fn wrapped_row<'a>(block: &'a mut Block, line: Line<'_>) -> Option<&'a mut Joined> {
    let trimmed = line.text.trim();
    let indented = line.text.starts_with([' ', '\t']) && !is_note(trimmed);
    let is_cut_short = |row: &Joined| row.text.ends_with(['|', ',', '、', '→']);
    let is_table_row = trimmed.starts_with('|') && trimmed.ends_with('|');
    match block {
        Block::Bullet(row) => (!is_table_row && (indented || is_cut_short(row))).then_some(row),
        Block::Text(row) => {
            (row.text.starts_with("**Trigger") && (indented || is_cut_short(row))).then_some(row)
        }
        Block::Table(rows) => {
            let closed = rows.first().is_some_and(|header| header.text.ends_with('|'));
            let bars = |row: &Joined| row.text.matches('|').count();
            let width = rows.first().filter(|_| !trimmed.starts_with('|')).map_or(0, bars);
            let is_open =
                |row: &Joined| !row.text.ends_with('|') || (trimmed.ends_with('|') && bars(row) < width);
            rows.last_mut().filter(|row| closed && !trimmed.starts_with('|') && is_open(row))
        }
        Block::Heading(_) => None,
    }
}
