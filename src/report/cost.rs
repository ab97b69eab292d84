//! Reports of `cost`.
