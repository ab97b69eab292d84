//! The skills that fit a request.

use super::terminal::{BOLD, DIM, Terminal};
use crate::app::route::Shortlist;
use crate::privacy::Masked;

pub(crate) fn table(shortlist: &Masked<Shortlist>, terminal: Terminal) -> String {
    let mut page = terminal.page();
    if shortlist.skills.is_empty() {
        page.line(0, "No skill fits.");
    }
    for skill in &shortlist.skills {
        let score = format!("{:.2}  ", skill.score);
        page.spans(0, &[(DIM, &score), (BOLD, &skill.id), (DIM, &format!("  {}", skill.path))]);
    }
    if !shortlist.plan.is_empty() {
        page.gap();
        super::explain::plan(&mut page, 0, &shortlist.plan);
    }
    page.finish()
}
