//! Has a model write cases, and keeps those that are new, clean, and labelled alike a second time.

mod material;
mod plan;
mod prompt;
mod read;
mod sieve;

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;

pub(crate) use plan::{Plan, Targets, takes_cases};
pub(crate) use sieve::Dropped;

use crate::catalog::SkillId;
use crate::fixture::Suite;
use crate::privacy::Detector;
use crate::progress::Progress;
use crate::router::writer::{Failure, Writer, Written};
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step {
    Write,
    Label,
}

#[derive(Default)]
pub(crate) struct Generated {
    pub kept: Vec<Kept>,
    pub dropped: Dropped,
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
    /// The next request to label, from the batch that is furthest behind its share.
    fn take(&mut self, batches: &[Batch]) -> Option<(usize, String)> {
        self.labels_left = self.labels_left.checked_sub(1)?;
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
    pub(crate) fn run(&self, suite: &Suite) -> Result<Generated, Error> {
        let mut generated = Generated::default();
        let mut backlogs = self.write(suite, &mut generated)?;
        while self.label(&mut backlogs, &mut generated)? {}
        // By order, and within one in the order of labelling.
        generated.kept.sort_by_key(|kept| (kept.skill.is_none(), kept.skill));
        Ok(generated)
    }

    fn write(&self, suite: &Suite, generated: &mut Generated) -> Result<Vec<Backlog>, Error> {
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

        let (mut replies, mut sieve) = (replies.into_iter(), Sieve::new(self.plan.catalog, &suite.cases));
        let mut backlogs = Vec::new();
        for order in &self.plan.orders {
            let mut queues = Vec::new();
            for reply in replies.by_ref().take(order.batches.len()) {
                let written = reply.unwrap_or_else(|failure| {
                    generated.failures.entry((Step::Write, failure)).or_default().push(order.skill);
                    Vec::new()
                });
                // The denylist may have grown since the reply was cached.
                let sifted = written.into_iter().filter_map(|request| {
                    sieve.pass(request.filter(is_clean), order.skill, &mut generated.dropped)
                });
                queues.push(Queue { requests: sifted.collect(), taken: 0 });
            }
            backlogs.push(Backlog { missing: order.missing, labels_left: order.most_labels(), queues });
        }
        Ok(backlogs)
    }

    /// Has as many requests labelled as are missing, so that no spare one costs a call. `false` when there were none.
    fn label(&self, backlogs: &mut [Backlog], generated: &mut Generated) -> Result<bool, Error> {
        let (mut picks, mut prompts, mut choices) = (Vec::new(), Vec::new(), Vec::new());
        for (at, (order, backlog)) in self.plan.orders.iter().zip(&mut *backlogs).enumerate() {
            for (queue, request) in (0..backlog.missing).map_while(|_| backlog.take(&order.batches)) {
                let offered = self.plan.choices(&request, order);
                prompts.push(prompt::label(self.plan.catalog, &offered, &request));
                choices.push(offered);
                picks.push((at, queue, request));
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
                Ok(_) => generated.dropped.disagreed += 1,
                Err(failure) => {
                    generated.dropped.unlabelled += usize::from(!failure.is_held_back);
                    generated.failures.entry((Step::Label, failure)).or_default().push(order.skill);
                }
            }
            backlog.queues[queue].taken -= 1;
        }
        // Past the cap, spare requests would only take the place of those that the next run labels.
        Ok(!prompts.is_empty() && !generated.is_capped)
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
    /// One for each request, and more as some are dropped.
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

    pub(crate) fn most(self) -> usize {
        self.to_write + self.to_label_at_most
    }
}

impl std::fmt::Display for Estimate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [write, label] = [self.to_write, self.to_label_at_most].map(text::thousands);
        let most = text::count(self.most(), "call");
        write!(f, "at most {most}: {write} to write requests, and up to {label} to label them again")
    }
}
