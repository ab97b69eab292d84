//! The skills that fit a request.

use super::document::Document;
use super::terminal::{PLAIN, Terminal};
use crate::privacy::Masked;
use crate::serve::route::Shortlist;

pub(crate) fn table(shortlist: &Masked<Shortlist>, terminal: Terminal) -> String {
    let mut document = Document::new(shortlist, terminal);
    if shortlist.skills.is_empty() {
        document.text("No skill fits.");
    }
    let width = shortlist.skills.iter().map(|skill| skill.id.chars().count()).max().unwrap_or_default();
    for skill in &shortlist.skills {
        // One line a skill, for `cut` and `awk`.
        document.verbatim(PLAIN, format!("{:.2}  {:width$}  {}", skill.score, skill.id, skill.path));
    }
    if !shortlist.plan.is_empty() {
        document.gap();
        super::explain::plan(&mut document, 0, &shortlist.plan);
    }
    document.finish()
}
