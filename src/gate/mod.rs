//! Does the library pass? [`decide`] says, from one inspection, what it is compared with, and a policy.

pub(crate) mod baseline;
mod decide;
pub(crate) mod harm;
pub(crate) mod inspection;
mod limits;
mod policy;
mod reference;
mod significance;
pub(crate) mod snapshot;

pub(crate) use decide::{Verdict, decide};
pub(crate) use inspection::Inspection;
pub(crate) use policy::{HarmRule, Policy, Rule, Settings, Share};
pub(crate) use reference::Reference;
