//! Stored answers work like a lock file: a change that makes them stale must refresh them.

use std::collections::BTreeSet;

use super::harm;
use crate::diagnostic::{Code, Severity};
use crate::gate::baseline::Baseline;
use crate::gate::inspection::Inspection;
use crate::record::{Answers, Harm};
use crate::replay::decisions;
use crate::text::count;

/// One for each router with a stale answer whose key is not among the `known`.
pub(in crate::gate) fn newly_stale(known: &BTreeSet<String>, now: &Inspection) -> Vec<Harm> {
    let of_router = |Answers { router, stale_keys, stale_cases, .. }: &Answers| {
        let new = stale_keys.iter().zip(stale_cases).filter(|(key, _)| !known.contains(*key));
        let new: BTreeSet<_> = new.map(|(_, id)| id).collect();
        let message = format!("{} of {router} may no longer hold", count(new.len(), "stored answer"));
        let fix = format!(
            "Refresh them with `routeval run --router {router}`, and commit {}.",
            decisions::FILE_NAME
        );
        let cases = now.record.cases.iter().filter(|case| new.contains(&case.id));
        let requests = cases.take(3).map(|case| case.intent.clone()).collect();
        let harm =
            harm(Code::StaleAnswers, Severity::Error, router, now.decisions_file.clone(), message, &fix);
        (!new.is_empty()).then_some(Harm { requests, ..harm })
    };
    now.record.answers.iter().filter_map(of_router).collect()
}

/// A warning for each router whose answers are all gone. The diff shows that, but not that nothing gates on them now.
pub(super) fn removed(before: &Baseline, now: &Inspection) -> Vec<Harm> {
    let is_gone = |router: &&str| now.record.answers.iter().all(|answers| answers.router != *router);
    let warning = |router: &str| {
        let message = format!("the stored answers of {router} are gone, so this change is not held to them");
        let fix =
            format!("Restore {}, or ask again with `routeval run --router {router}`.", decisions::FILE_NAME);
        harm(Code::StaleAnswers, Severity::Warning, router, now.decisions_file.clone(), message, &fix)
    };
    before.answering_routers().into_iter().filter(is_gone).map(warning).collect()
}
