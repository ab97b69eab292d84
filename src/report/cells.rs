//! The cells of tables, written the same way in every report.

use crate::text::percent;

pub(super) fn row(name: &str, figures: impl IntoIterator<Item = String>) -> Vec<String> {
    [name.to_owned()].into_iter().chain(figures).collect()
}

/// A figure that is undefined shows as a dash, never as 0.
pub(super) fn or_dash(figure: Option<String>) -> String {
    figure.unwrap_or_else(|| "-".to_owned())
}

/// Two shares in percent, as in "38.7-76.7".
pub(super) fn interval(bounds: Option<[f64; 2]>) -> String {
    or_dash(bounds.map(|bounds| bounds.map(|bound| percent(Some(bound)).replace('%', "")).join("-")))
}
