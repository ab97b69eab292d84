//! Fitted thresholds.
