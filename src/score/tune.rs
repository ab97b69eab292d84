//! Which threshold suits this library? Fitted on some cases, and judged on the others.
//!
//! A threshold always looks good on the cases that it was fitted to. So the cases are dealt into folds,
//! and each fold is judged by the fit on the rest. The proposal is the fit on all of them.

mod curve;
mod fit;
mod sample;

use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;

pub(crate) use curve::Curve;

use super::compare::{caveats, distinct};
use super::{Scored, mean, proxy_note, ratio};
use crate::Error;
use crate::record::{CaseKind, Outcome, Record, RouterRecord};
use crate::text::count;
use sample::Sample;

const VERSION: u32 = 1;

/// Fewer positive or null cases than this cannot place a threshold.
const FEWEST_CASES: usize = 5;
/// Fewer than this place it loosely.
const AMPLE_CASES: usize = 30;

/// How the cases are split.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Folds {
    pub folds: usize,
    pub seed: u64,
}

#[derive(Debug, Serialize)]
pub(crate) struct Tuning {
    version: u32,
    #[serde(flatten)]
    pub split: Folds,
    pub positive_cases: usize,
    pub null_cases: usize,
    pub routers: Vec<Tuned>,
    pub skipped: Vec<Skipped>,
    /// What a reader must know in order not to misread the figures.
    pub notes: Vec<String>,
    /// Null unless a tuned router is a proxy.
    pub proxy_note: Option<&'static str>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Tuned {
    pub name: Arc<str>,
    /// The one to use: the fitted one if fitting did better on held-out cases, else the current one.
    pub threshold: f64,
    pub improves: bool,
    pub current_threshold: f32,
    /// What a run shows on these cases. It is no forecast, since the threshold may have been fitted to them.
    pub current: Rates,
    /// Fitted on all cases. How it does on them is not reported, because that would flatter.
    pub fitted_threshold: f64,
    /// Each case under the threshold that was fitted without its fold.
    pub held_out: Rates,
    /// About how far chance alone could move the held-out mean from the current one: two standard errors.
    pub noise: f64,
    pub fold_thresholds: Vec<f64>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Rates {
    /// The mean of `positive` and `null`, which the fit maximises.
    pub mean: Option<f64>,
    pub positive: Option<f64>,
    pub null: Option<f64>,
    /// Over every case, as a run counts them.
    pub accuracy: Option<f64>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Skipped {
    pub name: Arc<str>,
    pub reason: String,
}

impl Tuning {
    pub(crate) fn of(record: &Record, split: Folds) -> Result<Self, Error> {
        let cases = distinct(record, &record.gate.router);
        let of_kind = |kind| cases.iter().filter(|(case, _)| case.kind == kind).count();
        let (null_cases, forbidding) = (of_kind(CaseKind::Null), of_kind(CaseKind::NotSkills));
        let positive_cases = cases.len() - null_cases - forbidding;
        split.require(positive_cases, null_cases)?;
        let mut notes: Vec<_> = caveats(record, cases.len()).collect();
        if forbidding > 0 {
            notes.push(format!("The fit leaves out {} with only `not_skills`.", count(forbidding, "case")));
        }
        if positive_cases.min(null_cases) < AMPLE_CASES {
            notes.push(format!(
                "With fewer than {AMPLE_CASES} cases of each kind, a few cases can sway the result."
            ));
        }
        let (mut routers, mut skipped) = (Vec::new(), Vec::new());
        for router in &record.routers {
            let results = distinct(record, &router.name);
            let errors = results.iter().filter(|(_, result)| result.outcome == Outcome::Error).count();
            if errors > 0 {
                notes.push(format!(
                    "The fit leaves out {} with an error under {}.",
                    count(errors, "case"),
                    router.name
                ));
            }
            match split.tune(record, router, results) {
                Ok(tuned) => routers.push(tuned),
                Err(reason) => {
                    skipped.push(Skipped { name: Arc::clone(&router.name), reason: reason.to_owned() })
                }
            }
        }
        if routers.is_empty() {
            let reasons: Vec<_> =
                skipped.iter().map(|router| format!("{}: {}", router.name, router.reason)).collect();
            return Err(Error::usage(
                format!("there is no router to tune ({})", reasons.join("; ")),
                "Name one that gives scores, such as --router bm25.",
            ));
        }
        let proxy_note = proxy_note(routers.iter().filter_map(|tuned| record.router(&tuned.name)));
        Ok(Self { version: VERSION, proxy_note, split, positive_cases, null_cases, routers, skipped, notes })
    }
}

impl Folds {
    /// Every fold must hold cases of both kinds.
    pub(crate) fn require(self, positives: usize, nulls: usize) -> Result<(), Error> {
        let needed = self.folds.max(FEWEST_CASES);
        let (found, kind, example) = match (positives < needed, nulls < needed) {
            (_, true) => (nulls, "no skill", "\"good morning\" --expect none"),
            (true, _) => (positives, "a skill", "\"REQUEST\" --expect SKILL"),
            _ => return Ok(()),
        };
        let fewer_folds =
            if found >= FEWEST_CASES { format!("\nOr pass --folds {found}.") } else { String::new() };
        Err(Error::usage(
            format!("tuning takes at least {needed} cases that expect {kind}, and the library has {found}"),
            format!("Add {} more, as with `routeval add {example}`.{fewer_folds}", needed - found),
        ))
    }

    fn tune(
        self,
        record: &Record,
        router: &RouterRecord,
        mut results: Vec<Scored<'_>>,
    ) -> Result<Tuned, &'static str> {
        const NO_MATCHES: &str = "it finds a candidate for too few cases";
        let current_threshold = movable_threshold(router, &results)?;
        // By id first, so that moving a case in its file does not move it to another fold.
        results.sort_by_key(|(case, _)| &case.id);
        fastrand::Rng::with_seed(self.seed).shuffle(&mut results);
        // Dealt in turn from this order, every fold gets its share of each kind.
        results.sort_by_key(|(case, _)| case.kind == CaseKind::Null);
        let (ids, samples): (Vec<_>, Vec<_>) =
            results.into_iter().filter_map(|scored| Some((&*scored.0.id, Sample::of(scored)?))).unzip();
        let nulls = samples.iter().filter(|sample| sample.is_null).count();
        self.require(samples.len() - nulls, nulls).map_err(|_| "too many of its cases end in an error")?;
        let dealt = || samples.iter().copied().zip((0..self.folds).cycle());
        let fit_without =
            |held_out| fit::fit(dealt().filter(|(_, fold)| *fold != held_out).map(|(sample, _)| sample));
        let fold_thresholds =
            (0..self.folds).map(fit_without).collect::<Option<Vec<_>>>().ok_or(NO_MATCHES)?;
        let fitted_threshold = fit::fit(samples.iter().copied()).ok_or(NO_MATCHES)?;
        let judged = || dealt().map(|(sample, fold)| (sample, fold_thresholds[fold] as f32));
        let noise = noise(judged(), current_threshold);
        // A repeat goes with its original. A case that is in no fold took no part in any fit.
        let of_case: HashMap<_, _> = ids.into_iter().zip(judged().map(|(_, threshold)| threshold)).collect();
        let accuracy = |threshold: &dyn Fn(&str) -> f32| {
            let passes = |scored: Scored<'_>| sample::passes_under(scored, threshold(&scored.0.id));
            mean(record.results(&router.name).map(|scored| f64::from(u8::from(passes(scored)))))
        };
        let held_out =
            rates(judged(), accuracy(&|id| of_case.get(id).copied().unwrap_or(fitted_threshold as f32)));
        let current = rates(
            samples.iter().map(|sample| (*sample, current_threshold)),
            accuracy(&|_| current_threshold),
        );
        let improves = fitted_threshold as f32 != current_threshold
            && held_out.mean.zip(current.mean).is_some_and(|(fitted, now)| fitted > now + 1e-12);
        Ok(Tuned {
            name: Arc::clone(&router.name),
            threshold: if improves { fitted_threshold } else { as_written(current_threshold) },
            improves,
            current_threshold,
            current,
            fitted_threshold,
            held_out,
            noise,
            fold_thresholds,
        })
    }
}

/// The router's threshold, if the record shows what any other would have done.
fn movable_threshold(router: &RouterRecord, results: &[Scored<'_>]) -> Result<f32, &'static str> {
    let threshold = router.threshold.ok_or("it has no threshold")?;
    let follows = results.iter().all(|(_, result)| sample::follows(result, threshold));
    follows.then_some(threshold).ok_or("its threshold alone does not decide what fires")
}

/// The pass rates of samples, each under its own threshold.
fn rates(samples: impl Iterator<Item = (Sample, f32)>, accuracy: Option<f64>) -> Rates {
    let (mut cases, mut passed) = ([0; 2], [0; 2]);
    for (sample, threshold) in samples {
        cases[usize::from(sample.is_null)] += 1;
        passed[usize::from(sample.is_null)] += usize::from(sample.passes(threshold));
    }
    let (positive, null) = (ratio(passed[0], cases[0]), ratio(passed[1], cases[1]));
    Rates {
        mean: positive.zip(null).map(|(positive, null)| f64::midpoint(positive, null)),
        positive,
        null,
        accuracy,
    }
}

/// Twice the standard error of the mean of two rates is the root of the sum of their variances.
fn noise(samples: impl Iterator<Item = (Sample, f32)>, current: f32) -> f64 {
    let mut changes = [Vec::new(), Vec::new()];
    for (sample, fitted) in samples {
        let change = i8::from(sample.passes(fitted)) - i8::from(sample.passes(current));
        changes[usize::from(sample.is_null)].push(f64::from(change));
    }
    let variance = |changes: &Vec<f64>| {
        let centre = mean(changes.iter().copied())?;
        Some(mean(changes.iter().map(|change| (change - centre).powi(2)))? / (changes.len() as f64 - 1.0))
    };
    changes.iter().filter_map(variance).sum::<f64>().sqrt()
}

/// 0.3, where a plain cast gives 0.30000001192092896.
fn as_written(threshold: f32) -> f64 {
    let short = threshold.to_string().parse::<f64>().ok();
    short.filter(|short| *short as f32 == threshold).unwrap_or(threshold.into())
}
