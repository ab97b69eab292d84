//! Has a model write cases, and keeps those that are new, clean, and labelled alike a second time where in doubt.

mod material;
mod plan;
mod prompt;
mod read;
mod sieve;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;

pub(crate) use plan::{Plan, Targets, takes_cases};
pub(crate) use sieve::Reason;

use crate::catalog::SkillId;
use crate::privacy::Detector;
use crate::progress::Progress;
use crate::router::writer::{Failure, Writer, Written};
use crate::service::cache::digest;
use crate::service::client::ledger;
use crate::{Error, text};
use plan::Batch;
use sieve::Sieve;

/// A request that passed every check.
pub(crate) struct Kept {
    pub intent: String,
    /// `None` for a request that needs no skill.
    pub skill: Option<SkillId>,
    /// The skill that a near miss is meant to tempt.
    pub rival: Option<SkillId>,
}

pub(crate) struct Dropped {
    /// `None` where it holds a real name.
    pub intent: Option<String>,
    pub skill: Option<SkillId>,
    pub reason: Reason,
    /// The skill that a second label named in its place.
    pub second_label: Option<String>,
}

impl Dropped {
    pub(crate) fn new(intent: Option<String>, skill: Option<SkillId>, reason: Reason) -> Self {
        Self { intent, skill, reason, second_label: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step {
    Write,
    Label,
}

#[derive(Default)]
pub(crate) struct Generated {
    pub kept: Vec<Kept>,
    /// Passed the sieve, and were not needed as cases.
    pub spares: Vec<Kept>,
    pub dropped: Vec<Dropped>,
    /// For each step and reason, the skill of each call that gave nothing.
    pub failures: BTreeMap<(Step, Failure), Vec<Option<SkillId>>>,
    /// Those made, not counting what the cache answered.
    pub calls: usize,
    /// `max_calls` left some out.
    pub is_capped: bool,
    /// The model or the cache answered at all, usably or not.
    pub had_reply: bool,
}

/// How far one order has come.
struct Backlog {
    missing: usize,
    labels_left: usize,
    /// One for each of the order's batches.
    queues: Vec<Queue>,
}

struct Queue {
    requests: VecDeque<String>,
    /// Kept, or being labelled.
    taken: usize,
}

impl Backlog {
    /// The next request, from the batch that is furthest behind its share.
    fn take(&mut self, batches: &[Batch]) -> Option<(usize, String)> {
        let queues = self.queues.iter_mut().enumerate().filter(|(_, queue)| !queue.requests.is_empty());
        let (place, queue) = queues.min_by_key(|(place, queue)| queue.taken * batches[*place].stride)?;
        queue.taken += 1;
        Some((place, queue.requests.pop_front()?))
    }
}

pub(crate) struct Generator<'a> {
    pub plan: &'a Plan<'a>,
    pub writer: &'a Writer,
    pub detector: &'a Detector<'a>,
    pub progress: &'a dyn Progress,
}

impl Generator<'_> {
    /// `known` are the requests of the library's cases and examples.
    pub(crate) fn run(&self, known: &[&str]) -> Result<Generated, Error> {
        let mut generated = Generated::default();
        let mut backlogs = self.write(&mut generated)?;
        self.drop_repeats(known, &mut backlogs, &mut generated);
        while self.label(&mut backlogs, &mut generated)? {}
        self.keep_spares(backlogs, &mut generated);
        // The next run makes the calls that were held back. Had it cases to count, it would plan no near miss.
        let held_back = generated.failures.iter().filter(|((_, failure), _)| failure.is_held_back);
        let waiting: BTreeSet<_> = held_back.flat_map(|(_, skills)| skills).collect();
        for requests in [&mut generated.kept, &mut generated.spares] {
            requests.retain(|request| !waiting.contains(&request.skill));
        }
        // By order, and within one in the order of labelling.
        generated.kept.sort_by_key(|kept| (kept.skill.is_none(), kept.skill));
        Ok(generated)
    }

    fn write(&self, generated: &mut Generated) -> Result<Vec<Backlog>, Error> {
        let (prompts, had_reply) = (self.plan.prompts(), AtomicBool::new(false));
        let is_clean = |request: &String| {
            self.detector.find(request, &[]).is_empty() && !crate::text::has_redaction_mark(request)
        };
        // A real name must not reach the cache, so only its place is kept.
        let read = |_, reply: &str| -> Written<Vec<Option<String>>> {
            had_reply.store(true, Relaxed);
            Ok(read::requests(reply)?.into_iter().map(|request| Some(request).filter(is_clean)).collect())
        };
        self.count(self.writer.uncached(&prompts), generated);
        let replies = self.writer.write(&prompts, read, self.progress)?;
        generated.had_reply = had_reply.into_inner() || replies.iter().any(Result::is_ok);

        let (mut replies, mut sieve) = (replies.into_iter(), Sieve::new(self.plan.catalog));
        let mut backlogs = Vec::new();
        for order in &self.plan.orders {
            let mut queues = Vec::new();
            for (batch, reply) in order.batches.iter().zip(&mut replies) {
                let written = reply.unwrap_or_else(|failure| {
                    generated.failures.entry((Step::Write, failure)).or_default().push(order.skill);
                    Vec::new()
                });
                let mut requests = Vec::new();
                for request in written {
                    // The denylist may have grown since the reply was cached.
                    let request = request.filter(is_clean);
                    let fault = |request: &String| sieve.fault(request, order.skill, batch.rival.is_some());
                    match request.as_ref().map_or(Some(Reason::RealName), fault) {
                        Some(reason) => generated.dropped.push(Dropped::new(request, order.skill, reason)),
                        None => requests.extend(request),
                    }
                }
                // A list starts with its easiest lines. To pick by a router's score would bias the test of that router.
                requests.sort_by_cached_key(|request| digest(&[request.as_bytes()]));
                queues.push(Queue { requests: requests.into(), taken: 0 });
            }
            backlogs.push(Backlog { missing: order.missing, labels_left: order.most_labels(), queues });
        }
        Ok(backlogs)
    }

    fn drop_repeats(&self, known: &[&str], backlogs: &mut [Backlog], generated: &mut Generated) {
        let new = backlogs.iter().flat_map(|backlog| &backlog.queues).flat_map(|queue| &queue.requests);
        let mut repeats = sieve::repeats(known, new.map(String::as_str)).into_iter();
        for (order, backlog) in self.plan.orders.iter().zip(backlogs) {
            for queue in &mut backlog.queues {
                for (request, is_repeat) in std::mem::take(&mut queue.requests).into_iter().zip(&mut repeats)
                {
                    match is_repeat {
                        true => generated.dropped.push(Dropped::new(
                            Some(request),
                            order.skill,
                            Reason::Duplicate,
                        )),
                        false => queue.requests.push_back(request),
                    }
                }
            }
        }
    }

    /// An order that is still short keeps none: the next run needs them as cases.
    fn keep_spares(&self, backlogs: Vec<Backlog>, generated: &mut Generated) {
        for (order, backlog) in self.plan.orders.iter().zip(backlogs).filter(|(_, left)| left.missing == 0) {
            for (batch, queue) in order.batches.iter().zip(backlog.queues) {
                for intent in queue.requests {
                    // The writer saw only some of the skills, so its "no skill" is a guess.
                    match order.skill.is_none() && self.plan.is_in_doubt(&intent, order, batch) {
                        true => generated.dropped.push(Dropped::new(Some(intent), None, Reason::Unlabelled)),
                        false => generated.spares.push(Kept { intent, skill: order.skill, rival: None }),
                    }
                }
            }
        }
    }

    /// Takes as many requests as are missing, and has those in doubt labelled. `false` when there were none.
    fn label(&self, backlogs: &mut [Backlog], generated: &mut Generated) -> Result<bool, Error> {
        let (mut picks, mut prompts, mut choices) = (Vec::new(), Vec::new(), Vec::new());
        let kept = generated.kept.len();
        for (at, (order, backlog)) in self.plan.orders.iter().zip(&mut *backlogs).enumerate() {
            for _ in 0..backlog.missing.min(backlog.labels_left) {
                let Some((queue, intent)) = backlog.take(&order.batches) else { break };
                let batch = &order.batches[queue];
                if self.plan.is_in_doubt(&intent, order, batch) {
                    backlog.labels_left -= 1;
                    let offered = self.plan.choices(&intent, order, batch);
                    prompts.push(prompt::label(self.plan.catalog, &offered, &intent));
                    choices.push(offered);
                    picks.push((at, queue, intent));
                } else {
                    backlog.missing -= 1;
                    generated.kept.push(Kept { intent, skill: order.skill, rival: batch.rival });
                }
            }
        }
        self.count(self.writer.uncached(&prompts), generated);
        let catalog = self.plan.catalog;
        let read = |place: usize, reply: &str| read::label(reply, catalog, &choices[place]);
        let labels = self.writer.write(&prompts, read, self.progress)?;
        for ((at, queue, intent), label) in picks.into_iter().zip(labels) {
            let (order, backlog) = (&self.plan.orders[at], &mut backlogs[at]);
            match label {
                Ok(label) if label.as_deref() == order.skill.map(|id| catalog.skill(id).name()) => {
                    backlog.missing -= 1;
                    generated.kept.push(Kept {
                        intent,
                        skill: order.skill,
                        rival: order.batches[queue].rival,
                    });
                    continue;
                }
                Ok(second_label) => {
                    let dropped = Dropped::new(Some(intent), order.skill, Reason::Disagreed);
                    generated.dropped.push(Dropped { second_label, ..dropped });
                }
                Err(failure) => {
                    if !failure.is_held_back {
                        generated.dropped.push(Dropped::new(Some(intent), order.skill, Reason::Unlabelled));
                    }
                    generated.failures.entry((Step::Label, failure)).or_default().push(order.skill);
                }
            }
            backlog.queues[queue].taken -= 1;
        }
        // Past the cap, spare requests would only take the place of those that the next run labels.
        Ok((!prompts.is_empty() || generated.kept.len() > kept) && !generated.is_capped)
    }

    fn count(&self, due: usize, generated: &mut Generated) {
        let allowed = due.min(self.writer.calls_left());
        generated.calls += allowed;
        generated.is_capped |= allowed < due;
    }
}

/// The calls of a run, as far as they are known before it.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Estimate {
    /// Those that the cache cannot answer.
    pub to_write: usize,
    /// If every request were in doubt, and some were dropped.
    pub to_label_at_most: usize,
}

impl Estimate {
    pub(crate) fn of(plan: &Plan<'_>, writer: Option<&Writer>) -> Self {
        let prompts = plan.prompts();
        Self {
            to_write: writer.map_or(prompts.len(), |writer| writer.uncached(&prompts)),
            to_label_at_most: plan.orders.iter().map(plan::Order::most_labels).sum(),
        }
    }

    /// Tells a dry run's account of the calls.
    pub(crate) fn rehearse(
        self,
        plan: &Plan<'_>,
        router: &str,
        writer: &Writer,
        progress: &dyn Progress,
    ) -> Result<(), Error> {
        ledger::expect_up_to(router, self.to_label_at_most);
        writer
            .write(&plan.prompts(), |_, _| Err::<(), _>(crate::dry_run::NOT_ASKED.to_owned()), progress)
            .map(drop)
    }

    pub(crate) fn most(self) -> usize {
        self.to_write + self.to_label_at_most
    }
}

impl std::fmt::Display for Estimate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [write, label] = [self.to_write, self.to_label_at_most].map(text::thousands);
        let most = text::count(self.most(), "call");
        write!(f, "at most {most}: {write} to write requests, and up to {label} to check doubtful labels")
    }
}
