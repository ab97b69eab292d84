//! What every layer knows about text: its normal form, sentences, terms and near-duplicates.

pub(crate) mod blanket;
mod duplicates;
mod format;
mod index;
mod lines;
mod normalize;
mod placeholder;
mod redact;
mod sentences;
mod terms;
mod turn;
mod typo;
mod word_list;

pub(crate) use duplicates::{NearDuplicates, Wording, deciding_stems};
pub(crate) use format::{count, cut, escape_xml, listed, percent, percent_used, scores, shorten, thousands};
pub(crate) use index::{TermIndex, Vector, VectorIndex};
pub(crate) use lines::{Line, LineIndex, json_lines, lines, offset_in, unix_line_ends};
pub(crate) use normalize::{is_unspaced, normalize, phrase_key};
pub(crate) use placeholder::{FIXED_PLACEHOLDERS, placeholders, without_placeholders};
pub(crate) use redact::{Redactor, has_redaction_mark, replace_json_strings, restored};
pub(crate) use sentences::{is_heading, is_list_item, sentence_end, sentences};
pub(crate) use terms::{WordKind, terms, topics, with_stem, words};
pub(crate) use turn::{Role, Turn};
pub(crate) use typo::{did_you_mean, nearest, pasting_remedy, slips};
pub(crate) use word_list::{WordList, is_among};
