//! Replays the cases against routers, in parallel.

pub(crate) mod answers;
pub(crate) mod decisions;
pub(crate) mod echo;
pub(crate) mod examples;
pub(crate) mod fingerprint;
mod judge;
mod trial;

use std::borrow::Borrow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

pub(crate) use judge::{Judge, Verdict};
pub(crate) use trial::{PreparedCases, Trial, Verdicts};

use crate::Error;
use crate::catalog::{Catalog, SkillId};
use crate::fixture::{Case, Expected};
use crate::progress::Progress;
use crate::record::{self, CaseKind, CaseRecord, Latency, Library, Record, Results, RouterRecord};
use crate::router::Router;

/// Cases per step of the progress bar.
const CHUNK: usize = 32;

pub(crate) struct NamedRouter {
    pub name: Arc<str>,
    pub router: Box<dyn Router>,
}

pub(crate) struct Replay<'a> {
    pub catalog: &'a Catalog,
    pub always_on: &'a [SkillId],
    /// Whether a case's intent must not leave this process.
    pub is_private: &'a (dyn Fn(&Case) -> bool + Sync),
    pub progress: &'a dyn Progress,
}

impl Replay<'_> {
    /// A record with every outcome, and no metrics or gate yet.
    ///
    /// A router that is passed by value is freed after its turn.
    pub(crate) fn run(
        &self,
        cases: &[Case],
        routers: impl IntoIterator<Item: Borrow<NamedRouter>>,
    ) -> Result<Record, Error> {
        let routers = routers.into_iter();
        let router_count = routers.size_hint().0;
        let PreparedCases { requests, judges, depth, .. } = self.prepare(cases);
        let echoes = echo::Echoes::new(self.catalog);
        let blank = |(case, request)| blank(case, echoes.kind(case, request), router_count);
        let mut record = Record {
            version: record::VERSION,
            library: self.library(),
            cases: cases.par_iter().zip(&requests).with_min_len(CHUNK).map(blank).collect(),
            ..Record::default()
        };
        for named in routers {
            let NamedRouter { name, router } = named.borrow();
            router.prepare(&requests, self.progress)?;
            self.progress.start(name, cases.len() as u64);
            let mut times = vec![Duration::ZERO; cases.len()];
            let chunks = record.cases.par_chunks_mut(CHUNK).zip(times.par_chunks_mut(CHUNK));
            chunks.enumerate().for_each(|(chunk, (records, times))| {
                for (index, (case, time)) in (chunk * CHUNK..).zip(records.iter_mut().zip(times)) {
                    let started = Instant::now();
                    let routing = router.route(&requests[index], depth);
                    *time = started.elapsed()
                        + routing.as_ref().map_or(Duration::ZERO, |routing| routing.prepared_in);
                    let evidence = |skill| router.evidence(&requests[index], skill);
                    case.results.0.push((Arc::clone(name), judges[index].result(routing, evidence)));
                }
                self.progress.advance(records.len() as u64);
            });
            record.timing.routers.insert(name.to_string(), latency(times));
            record.routers.push(RouterRecord {
                name: Arc::clone(name),
                settings: router.settings(),
                threshold: router.threshold(),
                usage: router.usage(),
                is_proxy: None,
                learns: false,
                metrics: record::Metrics::default(),
            });
        }
        Ok(record)
    }

    fn library(&self) -> Library {
        Library {
            path: crate::file::display(&self.catalog.layout.path),
            kind: self.catalog.kind(),
            skills: self.catalog.without_subagents().len(),
            skills_with_triggers: self.catalog.with_triggers(),
            always_on: self.always_on.iter().map(|id| Arc::clone(&self.catalog.skill(*id).name)).collect(),
            ..Library::default()
        }
    }
}

fn blank(case: &Case, kind: CaseKind, routers: usize) -> CaseRecord {
    let (mut expected_skill, mut expected_skills, mut expected_chain) = Default::default();
    match &case.expected {
        Expected::Skill(skill) => expected_skill = Some(Arc::clone(skill)),
        Expected::Skills(skills) => expected_skills = skills.clone(),
        Expected::Chain(skills) => expected_chain = skills.clone(),
        Expected::Nothing | Expected::Anything => {}
    }
    CaseRecord {
        id: case.id.clone(),
        file: Arc::clone(&case.source.file),
        line: case.source.line,
        intent: case.intent.clone(),
        before: case.before.clone(),
        kind,
        origin: case.origin,
        expected_skill,
        expected_skills,
        expected_chain,
        ambiguous_with: case.ambiguous_with.clone(),
        not_skills: case.not_skills.clone(),
        blocking: false,
        beside: None,
        results: Results(Vec::with_capacity(routers)),
    }
}

/// Percentiles by nearest rank.
fn latency(mut times: Vec<Duration>) -> Latency {
    times.sort_unstable();
    let percentile = |percent: usize| {
        let time = times.get((times.len() * percent).div_ceil(100).checked_sub(1)?)?;
        Some(time.as_nanos() as f64 / 1e6)
    };
    Latency { p50_ms: percentile(50), p99_ms: percentile(99) }
}
