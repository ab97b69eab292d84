//! The abstention curve: as the threshold falls, a router answers more requests and fewer of them rightly.

use serde::Serialize;

use super::sample::{Cut, Sample, cuts};
use super::{movable_threshold, samples};
use crate::record::{Record, RouterRecord};
use crate::score::compare::distinct;
use crate::score::ratio;

/// About how many points a curve has, whatever the number of cases.
const POINTS: usize = 100;

/// Over the positive and null cases that the router answered.
#[derive(Debug, Serialize)]
pub(crate) struct Curve {
    /// The highest threshold first. A router without a threshold has one point.
    points: Vec<Point>,
    /// The index of the point where the router stands.
    current: usize,
}

#[derive(Debug, Serialize)]
struct Point {
    threshold: Option<f32>,
    /// The share of cases on which something fires.
    coverage: Option<f64>,
    /// The share of those that pass.
    precision: Option<f64>,
    positive: Option<f64>,
    null: Option<f64>,
}

impl Curve {
    pub(crate) fn of(record: &Record, router: &RouterRecord) -> Self {
        let results = distinct(record, &router.name);
        let samples = samples(&results);
        let nulls = samples.iter().filter(|sample| sample.is_null).count();
        let point = |threshold: Option<f32>, cut: &Cut| Point {
            threshold,
            coverage: ratio(cut.fired, samples.len()),
            precision: ratio(cut.right, cut.fired),
            positive: ratio(cut.right, samples.len() - nulls),
            null: ratio(nulls - cut.null_fired, nulls),
        };
        let mut now = Cut::default();
        for (result, sample) in results.iter().filter_map(|scored| Some((scored.1, Sample::of(*scored)?))) {
            let fired = !result.fired.is_empty();
            now.fired += usize::from(fired);
            now.right += usize::from(fired && result.outcome.passed());
            now.null_fired += usize::from(fired && sample.is_null);
        }
        let Ok(threshold) = movable_threshold(router, &results) else {
            return Self { points: vec![point(None, &now)], current: 0 };
        };
        let cuts = cuts(samples.iter().copied());
        // Counted from the end, so that the curve reaches the point where everything fires.
        let thinned = cuts.iter().rev().step_by(cuts.len().div_ceil(POINTS).max(1)).rev();
        let others: Vec<_> = thinned.filter(|cut| cut.fired != now.fired).collect();
        let current = others.partition_point(|cut| cut.fired < now.fired);
        let mut points: Vec<_> = others.into_iter().map(|cut| point(Some(cut.score), cut)).collect();
        points.insert(current, point(Some(threshold), &now));
        Self { points, current }
    }
}
