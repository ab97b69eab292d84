//! The one account of a command's calls, whichever client makes them: `sweep` and `suggest` build a router many times.
//!
//! It belongs to the process, since only the command line can consent to a call.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashSet;

use super::BYTES_PER_TOKEN;
use super::bill::{Bill, Spent};
use crate::service::cache::Key;
use crate::text::{count, thousands};

/// By router.
static ACCOUNTS: Mutex<BTreeMap<String, Account>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct Account {
    /// Its `max_calls`.
    cap: usize,
    /// The calls that count against `max_calls`.
    reserved: usize,
    /// Begun, and not yet on the bill.
    under_way: usize,
    bill: Bill,
    plan: Plan,
}

/// What a dry run did not ask.
#[derive(Default)]
struct Plan {
    keys: HashSet<Key>,
    calls: usize,
    bytes: usize,
    /// An agent makes its own prompt, so its size is not known.
    has_unsized: bool,
    over_cap: usize,
    /// Calls that the answers may lead to.
    may_follow: usize,
}

fn accounts() -> MutexGuard<'static, BTreeMap<String, Account>> {
    ACCOUNTS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn with<R>(router: &str, change: impl FnOnce(&mut Account) -> R) -> R {
    change(accounts().entry(router.to_owned()).or_default())
}

impl Account {
    fn left(&self) -> usize {
        self.cap.saturating_sub(self.reserved + self.plan.calls)
    }
}

/// From now on the command ends with a bill, also if it makes no call.
pub(super) fn open(router: &str, cap: usize) {
    with(router, |account| account.cap = cap);
}

pub(super) fn calls_left(router: &str) -> usize {
    with(router, |account| account.left())
}

/// How many of the `wanted` calls the cap lets through.
pub(super) fn reserve(router: &str, wanted: usize) -> usize {
    with(router, |account| {
        let allowed = wanted.min(account.left());
        account.reserved += allowed;
        allowed
    })
}

/// A call that was reserved is not made after all.
pub(super) fn release(router: &str) {
    with(router, |account| account.reserved -= 1);
}

pub(super) fn begin(router: &str) {
    with(router, |account| account.under_way += 1);
}

/// Ends a call that has begun.
pub(super) fn charge(router: &str, spent: &Spent, has_failed: bool) {
    with(router, |account| {
        account.under_way -= 1;
        account.bill.add(spent, has_failed);
    });
}

/// Notes a call that a dry run leaves out. One with a `key` counts once, since the cache would answer it next time.
pub(super) fn plan(router: &str, key: Option<Key>, bytes: usize) {
    with(router, |account| {
        let (is_allowed, plan) = (account.left() > 0, &mut account.plan);
        match key.is_none_or(|key| plan.keys.insert(key)) {
            true if is_allowed => {
                (plan.calls, plan.bytes) = (plan.calls + 1, plan.bytes + bytes);
                plan.has_unsized |= bytes == 0;
            }
            true => plan.over_cap += 1,
            false => {}
        }
    });
}

/// Adds to a dry run's figure the calls that depend on answers which it does not have.
pub(crate) fn expect_up_to(router: &str, calls: usize) {
    if crate::dry_run::is_on() {
        with(router, |account| account.plan.may_follow += calls);
    }
}

/// Does `work`, whose answers may lead to as many calls again, up to `times` over.
pub(crate) fn may_repeat<T>(times: usize, work: impl FnOnce() -> T) -> T {
    let size = |account: &Account| account.plan.calls + account.plan.may_follow;
    let before: BTreeMap<_, _> =
        accounts().iter().map(|(name, account)| (name.clone(), size(account))).collect();
    let result = work();
    for (name, account) in accounts().iter_mut() {
        account.plan.may_follow += times * (size(account) - before.get(name).unwrap_or(&0));
    }
    result
}

/// "3 calls to llm, with about 900 input tokens": what dry runs have left out since this was last asked.
pub(crate) fn take_plan() -> String {
    let describe = |(router, account): (&String, &mut Account)| {
        let left = account.left();
        let Plan { calls, bytes, has_unsized, over_cap, may_follow, .. } = std::mem::take(&mut account.plan);
        let bytes = if has_unsized { 0 } else { bytes };
        let may_follow = may_follow.min(left);
        let said = |number: usize, words: String| if number > 0 { words } else { String::new() };
        (calls + over_cap + may_follow > 0).then(|| {
            [
                format!("{} to {router}", count(calls, "call")),
                said(bytes, format!(", with about {} input tokens", thousands(bytes / BYTES_PER_TOKEN))),
                said(
                    may_follow,
                    format!(", and up to {} more, depending on the answers", thousands(may_follow)),
                ),
                said(over_cap, format!(" (max_calls leaves out {} more)", thousands(over_cap))),
            ]
            .concat()
        })
    };
    let plans: Vec<_> = accounts().iter_mut().filter_map(describe).collect();
    if plans.is_empty() { "no call".to_owned() } else { plans.join("; ") }
}

/// What the calls since the last bill took. `None` for a command that has no model to ask.
pub(crate) fn take_bill() -> Option<String> {
    let mut accounts = accounts();
    let bills = accounts.iter_mut().map(|(router, account)| (router, std::mem::take(&mut account.bill)));
    let mut bills: Vec<_> =
        bills.filter(|(_, bill)| bill.calls > 0).map(|(router, bill)| bill.describe(router)).collect();
    let under_way: usize = accounts.values().map(|account| account.under_way).sum();
    bills.extend(
        (under_way > 0).then(|| format!("{} cut short, which may be charged too", count(under_way, "call"))),
    );
    let bills = if bills.is_empty() { "no call was made".to_owned() } else { bills.join("; ") };
    (!accounts.is_empty()).then(|| format!("Bill: {bills}."))
}
