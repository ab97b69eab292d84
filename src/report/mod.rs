//! Turns finished results into text. Nothing here prints, and each entry takes a [`Masked`] result.

pub(crate) mod accept;
pub(crate) mod add;
mod answers;
mod case;
mod cells;
mod check;
pub(crate) mod compare;
pub(crate) mod cost;
mod csv;
pub(crate) mod describe;
mod document;
pub(crate) mod explain;
mod findings;
pub(crate) mod gbrain;
pub(crate) mod generate;
mod github;
pub(crate) mod hint;
pub(crate) mod hook;
mod html;
pub(crate) mod import;
pub(crate) mod init;
pub(crate) mod json;
mod junit;
pub(crate) mod lint;
pub(crate) mod list;
pub(crate) mod mine;
mod paid;
pub(crate) mod route;
pub(crate) mod run;
mod sarif;
pub(crate) mod scrub;
mod sections;
pub(crate) mod suggest;
pub(crate) mod terminal;
pub(crate) mod usage;

use crate::privacy::Masked;
use crate::record::Record;
use crate::score::Analysis;
use document::Medium;
use terminal::Terminal;

/// How many rows a list has in Markdown without `--all`. It keeps a summary far below GitHub's 1 MiB.
const MARKDOWN_ROWS: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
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

/// How much the formats for people show.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Detail {
    /// Every failing case and diagnostic, not only the first few.
    pub all: bool,
    pub per_skill: bool,
}

/// Only [`Format::Html`] shows the `analysis`.
pub(crate) fn render(
    record: &Masked<Record>,
    analysis: &Analysis,
    format: Format,
    detail: Detail,
    terminal: Terminal,
) -> String {
    match format {
        Format::Table => for_people(record, detail, terminal.into()),
        Format::Json => json::render(record),
        Format::Junit => junit::render(record),
        Format::Markdown => for_people(record, detail, Medium::Markdown),
        Format::Github => github::render(&findings::of(record), record.redactor()),
        Format::Sarif => sarif::render(&findings::of(record), record.library.kind, record.redactor()),
        Format::Csv => csv::render(record),
        Format::Html => html::render(record, analysis),
    }
}

/// The record without a router that measured nothing, if it has one. The page would chart and compare it.
pub(crate) fn without_idle_router(record: &Masked<Record>) -> Option<Masked<Record>> {
    let idle = case::idle_router(record)?;
    let routers = record.routers.iter().filter(|router| *router.name != *idle).cloned().collect();
    Some(record.by_ref().map(|record| Record { routers, ..record.clone() }))
}

fn for_people(record: &Masked<Record>, detail: Detail, medium: Medium) -> String {
    match &record.check {
        Some(check) => check::render(record, check, detail, medium),
        None => run::render(record, detail, medium),
    }
}

/// What stands above every figure for skills that `agent` does not load.
pub(crate) fn not_loaded(agent: &str) -> String {
    format!(
        "{agent} loads none of these skills, so the figures hold only once they are installed. `routeval check` says why."
    )
}
