//! Makes a library better: explains a misroute, proposes and verifies edits, and finds new cases.

pub(crate) mod describe;
pub(crate) mod edit;
pub(crate) mod explain;
pub(crate) mod generate;
pub(crate) mod mine;
pub(crate) mod suggest;
mod words;

use crate::text;

/// Whether a normalised request holds a normalised phrase as whole words.
fn holds(request: &str, phrase: &str) -> bool {
    !phrase.is_empty() && text::phrase_key(request).contains(&text::phrase_key(phrase))
}
