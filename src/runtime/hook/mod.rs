//! The prompt hook: what it tells each agent's model.

mod text;

pub(crate) use text::Offer;
