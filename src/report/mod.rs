//! Turns finished results into text. Nothing here prints, and each entry takes a [`Masked`] result.

pub(crate) mod accept;
pub(crate) mod add;
mod answers;
mod case;
mod check;
pub(crate) mod compare;
pub(crate) mod cost;
mod csv;
pub(crate) mod describe;
pub(crate) mod explain;
mod findings;
pub(crate) mod gbrain;
pub(crate) mod generate;
mod github;
pub(crate) mod hook;
mod html;
pub(crate) mod import;
pub(crate) mod init;
pub(crate) mod json;
mod junit;
pub(crate) mod lint;
pub(crate) mod list;
mod markdown;
pub(crate) mod mine;
mod paid;
pub(crate) mod route;
mod sarif;
pub(crate) mod scrub;
pub(crate) mod suggest;
mod survey;
pub(crate) mod table;
pub(crate) mod terminal;

use crate::privacy::Masked;
use crate::record::Record;
use terminal::Terminal;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Table,
    Json,
    Junit,
    Markdown,
    Github,
    Sarif,
    Csv,
    Html,
}

impl Format {
    pub(crate) const NAMED: [(&str, Self); 8] = [
        ("table", Self::Table),
        ("json", Self::Json),
        ("junit", Self::Junit),
        ("markdown", Self::Markdown),
        ("github", Self::Github),
        ("sarif", Self::Sarif),
        ("csv", Self::Csv),
        ("html", Self::Html),
    ];
}

/// How much the formats for people show.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Detail {
    /// Every failing case and diagnostic, not only the first few.
    pub all: bool,
    pub per_skill: bool,
}

pub(crate) fn render(record: &Masked<Record>, format: Format, detail: Detail, terminal: Terminal) -> String {
    match format {
        Format::Table => table::render(record, detail, terminal),
        Format::Json => json::render(record),
        Format::Junit => junit::render(record),
        Format::Markdown => markdown::render(record, detail),
        Format::Github => github::render(&findings::of(record)),
        Format::Sarif => sarif::render(&findings::of(record)),
        Format::Csv => csv::render(record),
        Format::Html => html::render(record),
    }
}
