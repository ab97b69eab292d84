//! Reports of `repair`.
