//! One self-contained page.

use crate::record::Record;

pub(super) fn render(record: &Record) -> String {
    let table = super::table::render(record, super::Detail::default(), super::terminal::Terminal::PLAIN);
    format!("<!doctype html><meta charset=\"utf-8\"><pre>{}</pre>\n", crate::text::escape_xml(&table))
}
