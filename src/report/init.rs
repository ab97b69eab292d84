//! What `init` wrote.

use super::terminal::{DIM, GREEN, PLAIN, Terminal};
use crate::app::init::Step;
use crate::privacy::Masked;

pub(crate) fn table(steps: &Masked<Vec<Step>>, terminal: Terminal) -> String {
    let mut page = terminal.page();
    for step in steps.iter() {
        match step {
            Step::Wrote(file) => page.spans(0, &[(GREEN, "Wrote"), (PLAIN, file)]),
            Step::Kept(file) => page.spans(0, &[(DIM, "Kept"), (PLAIN, &format!("{file}, which exists"))]),
            Step::Advice(advice) => page.line(2, advice),
        }
    }
    page.line(
        0,
        "Next: `routeval check`, then `routeval mine` or `routeval add TEXT --expect SKILL` for real requests.",
    );
    page.finish()
}
