//! The reports of `cost`, `tier` and `sweep`.

mod chart;
mod curve;
pub(super) mod offer;
mod plan;
mod statement;
mod tools;

pub(crate) use chart::chart;
pub(crate) use curve::curve;
pub(super) use offer::offerings;
pub(crate) use plan::plan;
pub(crate) use statement::statement;
pub(crate) use tools::tools;

use super::document::Document;
use crate::cost::{Basis, Strategy};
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
    if basis.is_assumed {
        document.note("Nothing here shows which agent you use. --runtime names another.");
    }
    document.note(format!(
        "Counted for {} in {} tokens, an approximation for Claude.",
        basis.profile, basis.tokenizer
    ));
}

/// "`routeval usage skills`": a command on the same library.
fn command(basis: &Basis, name: &str, flags: &str) -> String {
    let path = shlex::try_quote(&basis.path).ok().filter(|path| path != ".").unwrap_or_default();
    let words: Vec<_> = [name, &path, flags].into_iter().filter(|word| !word.is_empty()).collect();
    format!("`routeval {}`", words.join(" "))
}

/// What the model reads under a strategy.
fn meaning(strategy: Strategy) -> &'static str {
    match strategy {
        Strategy::FullBody => "every SKILL.md, whole",
        Strategy::Untiered => "a manifest of every skill",
        Strategy::UntieredUncapped => "a manifest of every skill, uncut",
        Strategy::Manifest => "names and descriptions that fit",
        Strategy::ManifestUncapped => "all names and descriptions, uncut",
        Strategy::Resolver => "only a table of triggers",
        Strategy::ResolverFiles => "your own resolver files",
        Strategy::Tiered => "the manifest, a resolver if needed",
        Strategy::Menu => "only the skills' names",
        Strategy::Shortlist => "the manifest, and the hook's picks",
        Strategy::ShortlistOnly => "the hook's picks, few skills listed",
    }
}

/// Explains the strategies that are `named`, one a line.
fn legend<'a>(document: &mut Document, named: impl IntoIterator<Item = &'a str>) {
    let each = named
        .into_iter()
        .filter_map(|name| Some(vec![name.to_owned(), meaning(name.parse().ok()?).to_owned()]));
    document.table(&["strategy", "what the model reads"], 2, each);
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
