//! The reports of `cost`, `tier` and `sweep`.

mod chart;
mod curve;
pub(super) mod offer;
mod plan;
mod statement;

pub(crate) use chart::chart;
pub(crate) use curve::curve;
pub(super) use offer::offerings;
pub(crate) use plan::plan;
pub(crate) use statement::statement;

use super::document::Document;
use super::terminal::BOLD;
use crate::cost::Basis;
use crate::diagnostic::{Diagnostic, Severity};
use crate::text::{count, thousands};

/// How many skills or cases a list shows without `--all`.
const FEW: usize = 5;

fn limit(all: bool) -> usize {
    if all { usize::MAX } else { FEW }
}

/// "69 skills in gbrain, on claude-code, counted with o200k".
fn title(basis: &Basis) -> String {
    let Basis { path, runtime, tokenizer, .. } = basis;
    format!("{} in {path}, on {runtime}, counted with {tokenizer}", count(basis.skills, "skill"))
}

fn open(document: &mut Document, basis: &Basis) {
    document.styled(0, BOLD, title(basis));
}

/// The problems in the input, and what the counts can be trusted for.
fn close<'a>(
    document: &mut Document,
    basis: &Basis,
    diagnostics: impl IntoIterator<Item = &'a Diagnostic>,
    all: bool,
) {
    let matters = |found: &&Diagnostic| all || found.severity != Severity::Note;
    document.diagnostics(diagnostics.into_iter().filter(matters), if all { usize::MAX } else { 2 });
    document.gap();
    let checked = format!("The listing follows {}.", basis.profile);
    document
        .note(format!("For Claude, whose tokenizer is not public, any count is an approximation. {checked}"));
}

/// "a, b, c and 12 more".
fn names<'a>(names: impl IntoIterator<Item = &'a str>, limit: usize) -> String {
    let mut names = names.into_iter();
    let shown = names.by_ref().take(limit).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {} more", thousands(more)),
    }
}

fn signed(number: i64) -> String {
    format!("{}{}", if number < 0 { "-" } else { "" }, thousands(number.unsigned_abs() as usize))
}
