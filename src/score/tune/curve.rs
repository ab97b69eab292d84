//! The abstention curve: as the threshold falls, a router answers more requests and fewer of them rightly.

use serde::Serialize;

use super::fit::between;
use super::sample::{passes_in_silence, passes_on_firing};
use super::{as_written, movable_threshold};
use crate::record::{CaseKind, CaseRecord, Record, RouterRecord};

/// About how many points a curve has, whatever the number of cases.
const POINTS: usize = 100;

/// Over every case, as a run counts them, so that a run at a point's threshold gives that point.
#[derive(Debug, Serialize)]
pub(crate) struct Curve {
    /// The highest threshold first. A router without a threshold has one point.
    points: Vec<Point>,
    /// The index of the point where the router stands.
    current: usize,
}

/// Numbers of cases.
#[derive(Debug, Clone, Copy, Default, Serialize)]
struct Point {
    /// As it would be written in the settings.
    threshold: Option<f64>,
    passed: usize,
    /// Something fires.
    answered: usize,
    /// Those of them that pass.
    right: usize,
    /// Of those that expect a skill.
    positives_passed: usize,
    nulls_passed: usize,
}

impl Point {
    /// With `case` counted in or, by `step`, out.
    fn count(&mut self, case: &CaseRecord, fires: bool, passes: bool, step: fn(usize, usize) -> usize) {
        let counts = [
            (&mut self.passed, passes),
            (&mut self.answered, fires),
            (&mut self.right, fires && passes),
            (&mut self.positives_passed, passes && !case.expected().is_empty()),
            (&mut self.nulls_passed, passes && case.kind == CaseKind::Null),
        ];
        counts.into_iter().for_each(|(count, applies)| *count = step(*count, applies.into()));
    }
}

impl Curve {
    pub(crate) fn of(record: &Record, router: &RouterRecord) -> Self {
        let results: Vec<_> = record.results(&router.name).collect();
        let (mut now, mut point) = (Point::default(), Point::default());
        for (case, result) in &results {
            now.count(case, !result.fired.is_empty(), result.outcome.passed(), usize::saturating_add);
            point.count(case, false, passes_in_silence(case, result), usize::saturating_add);
        }
        let Ok(threshold) = movable_threshold(router, &results) else {
            return Self { points: vec![now], current: 0 };
        };
        now.threshold = Some(as_written(threshold));

        let scored =
            results.iter().filter_map(|(case, result)| Some((result.best.as_ref()?.score, *case, *result)));
        let mut scored: Vec<_> = scored.collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut all, mut equals) = (Vec::new(), scored.chunk_by(|a, b| a.0 == b.0).peekable());
        while let Some(equal) = equals.next() {
            for (_, case, result) in equal {
                point.count(case, false, passes_in_silence(case, result), usize::saturating_sub);
                point.count(case, true, passes_on_firing(case, result), usize::saturating_add);
            }
            // The built-in routers take no threshold below 0.
            let fires = equal[0].0;
            let lowest = if threshold < 0.0 { f32::MIN } else { 0.0 };
            let silent = equals.peek().map_or(fires.min(0.0), |next| next[0].0).max(lowest);
            if fires >= lowest && point.answered != now.answered {
                all.push(Point { threshold: Some(between(silent, fires)), ..point });
            }
        }
        let mut points = thinned(&all);
        let current = points.partition_point(|point| point.answered < now.answered);
        points.insert(current, now);
        Self { points, current }
    }
}

/// Of each few neighbours the one whose threshold is shortest to write, and the last, where everything fires.
fn thinned(points: &[Point]) -> Vec<Point> {
    let Some((last, rest)) = points.split_last() else { return Vec::new() };
    let digits = |point: &&Point| point.threshold.map(|threshold| threshold.to_string().len());
    let groups = rest.chunks(rest.len().div_ceil(POINTS - 1).max(1));
    groups.filter_map(|group| group.iter().min_by_key(digits)).chain([last]).copied().collect()
}
