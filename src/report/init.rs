//! What `init` wrote.

use super::document::Document;
use super::terminal::{DIM, GREEN, Terminal};
use crate::app::init::Step;
use crate::privacy::Masked;

pub(crate) fn table(steps: &Masked<Vec<Step>>, terminal: Terminal) -> String {
    let mut document = Document::new(steps, terminal);
    for step in steps.iter() {
        match step {
            Step::Wrote(file) => document.labelled(GREEN, "Wrote", file),
            Step::Kept(file) => document.labelled(DIM, "Kept", format!("{file}, which exists")),
            Step::Advice(advice) => document.item(advice),
        }
    }
    document.next("`routeval check` shows what each agent makes of the library.");
    document.finish()
}
