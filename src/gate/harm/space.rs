//! The harm rules' names for the shared index of terms.

pub(crate) use crate::text::terms;
pub(super) use crate::text::{Vector, VectorIndex as Index};

pub(super) type Space<'a> = crate::text::TermIndex;

/// The place and value of the highest score, the first of equals.
pub(super) fn best(scores: impl Iterator<Item = (usize, f32)>) -> Option<(usize, f32)> {
    scores.reduce(|best, next| if next.1 > best.1 { next } else { best })
}
