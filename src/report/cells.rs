//! The cells of tables, written the same way in every report.

use crate::text::percent;

pub(super) fn row(name: &str, figures: impl IntoIterator<Item = String>) -> Vec<String> {
    [name.to_owned()].into_iter().chain(figures).collect()
}

/// A figure that is undefined shows as a dash, never as 0.
pub(super) fn or_dash(figure: Option<String>) -> String {
    figure.unwrap_or_else(|| "-".to_owned())
}

/// MRR or nDCG. Only a perfect one shows as 1.000.
pub(super) fn rank_score(score: Option<f64>) -> String {
    or_dash(score.map(|score| format!("{:.3}", if score < 1.0 { score.min(0.999) } else { score })))
}

/// Two shares in percent, as in "38.7-76.7".
pub(super) fn interval(bounds: Option<[f64; 2]>) -> String {
    or_dash(bounds.map(|bounds| bounds.map(|bound| percent(Some(bound)).replace('%', "")).join("-")))
}

/// "3 skills and 2 subagents", without a kind that the library lacks.
pub(super) fn entries(kind: crate::catalog::Kind, skills: usize, subagents: usize) -> String {
    let [of_skills, of_subagents] =
        [crate::text::count(skills, &kind.to_string()), crate::text::count(subagents, "subagent")];
    match (skills, subagents) {
        (_, 0) => of_skills,
        (0, _) => of_subagents,
        _ => format!("{of_skills} and {of_subagents}"),
    }
}

/// "1 error and 2 warnings", to open a report.
pub(super) fn findings(errors: usize, warnings: usize, notes: usize) -> String {
    let kinds = [(errors, "error"), (warnings, "warning"), (notes, "note")].into_iter();
    let kinds: Vec<_> =
        kinds.filter(|(found, _)| *found > 0).map(|(found, kind)| crate::text::count(found, kind)).collect();
    match kinds.len() {
        0 => "No errors or warnings".to_owned(),
        total => crate::text::listed(kinds.into_iter(), total),
    }
}

pub(super) fn entries_of(record: &crate::record::Record) -> String {
    entries(
        record.library.kind,
        record.library.skills,
        record.cost.subagents.as_ref().map_or(0, |subagents| subagents.found),
    )
}
