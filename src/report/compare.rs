//! Reports of `compare`.
