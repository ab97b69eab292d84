//! Writes a document as Markdown, for a job summary or a pull request's comment.

use super::{Block, Entry};
use crate::report::terminal::safe;

/// The conclusion comes first, since a page is read from its top.
pub(super) fn write(blocks: &[Block]) -> String {
    let conclusion = blocks.iter().position(|block| matches!(block, Block::Conclusion { .. }));
    let (body, conclusion) = blocks.split_at(conclusion.unwrap_or(0));
    let (mut text, mut previous) = (String::new(), &Block::Gap);
    for block in conclusion.iter().chain(body).filter(|block| !matches!(block, Block::Gap)) {
        // Neighbouring entries share a table, and neighbouring indented lines a list.
        let continues = match (previous, block) {
            (Block::Entry(before), Block::Entry(entry)) => before.titles == entry.titles,
            (Block::Text { indent: 1.., .. }, Block::Text { indent: 1.., .. }) => true,
            (Block::Verbatim(..), Block::Verbatim(..)) => true,
            _ => text.is_empty(),
        };
        if !continues {
            text.push('\n');
        }
        if let Block::Entry(Entry { titles, .. }) = block
            && (!continues || text.is_empty())
        {
            text += &table_head(titles, titles.len());
        }
        text += &markup(block);
        previous = block;
    }
    text
}

fn markup(block: &Block) -> String {
    match block {
        Block::Gap => String::new(),
        Block::Conclusion { word } => format!("## routeval: {word}\n"),
        Block::Heading(title) => format!("### {}\n", escape(title)),
        Block::Text { indent, spans } => {
            let words: Vec<_> = spans.iter().map(|(_, text)| text.trim()).collect();
            format!("{}{}\n", if *indent > 0 { "- " } else { "" }, paragraph(words.join(" ").trim()))
        }
        Block::Verbatim(_, line) => format!("    {}\n", safe(line)),
        Block::Table(table) => {
            table_head(&table.titles, table.text_columns) + &table.rows.iter().map(row).collect::<String>()
        }
        Block::Entry(Entry { place, label, lines, remarks, .. }) => {
            row([place, label].into_iter().chain(lines).chain([&remarks.join("; ")]))
        }
    }
}

fn table_head(titles: &[impl AsRef<str>], text_columns: usize) -> String {
    let rule: String =
        (0..titles.len()).map(|index| if index < text_columns { "---|" } else { "--:|" }).collect();
    format!("{}|{rule}\n", row(titles))
}

fn row(cells: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let cells: Vec<_> = cells.into_iter().map(|cell| escape(cell.as_ref())).collect();
    format!("| {} |\n", cells.join(" | "))
}

/// [`escape`] for the start of a line, where a dash or a number could open a list.
fn paragraph(text: &str) -> String {
    let mut escaped = escape(text);
    let digits = escaped.bytes().take_while(u8::is_ascii_digit).count();
    let markers: &[&str] = if digits == 0 { &["-", "+"] } else { &[". ", ") "] };
    if markers.iter().any(|marker| escaped[digits..].starts_with(marker)) {
        escaped.insert(digits, '\\');
    }
    escaped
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

#[cfg(test)]
mod tests {
    use super::paragraph;

    #[test]
    fn a_line_of_users_text_opens_no_block() {
        let lines =
            [("- a", r"\- a"), ("---", r"\---"), ("12. a", r"12\. a"), ("1.5 a", "1.5 a"), ("# a", r"\# a")];
        for (text, written) in lines {
            assert_eq!(paragraph(text), written);
        }
    }
}
