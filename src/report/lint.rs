//! Reports of `lint`.
