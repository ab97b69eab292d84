//! Turns cases into what a router may learn from, with near-duplicates in one cluster.

use foldhash::HashMap;
use rayon::prelude::*;

use crate::catalog::{Catalog, SkillId};
use crate::fixture::{Case, Expected};
use crate::router::Request;
use crate::router::examples::{Example, Others};
use crate::service::cache::digest;
use crate::text::NearDuplicates;

pub(crate) fn of(
    cases: &[Case],
    catalog: &Catalog,
    always_on: &[SkillId],
    without_names: &(dyn Fn(&str) -> String + Sync),
) -> Vec<Example> {
    let ids = |labels: &[std::sync::Arc<str>]| -> Vec<_> {
        labels.iter().filter_map(|label| catalog.find(label)).collect()
    };
    let identities: Vec<_> = cases.par_iter().map(|case| Request::new(&case.intent).normalized).collect();
    let clusters = clusters(&identities);
    let example = |((case, identity), cluster): ((&Case, String), u64)| {
        let others = match case.expected == Expected::Anything || case.leeway.others_too {
            true => Others::Forbidden(ids(&case.not_skills)),
            false => Others::WrongExcept(
                [ids(&case.ambiguous_with), ids(&case.leeway.instead), always_on.to_vec()].concat(),
            ),
        };
        Example {
            text: without_names(&case.intent),
            cluster,
            identity,
            expected: ids(case.expected.skills()),
            others,
            source: case.source.clone(),
        }
    };
    cases.par_iter().zip(identities).zip(clusters).with_min_len(64).map(example).collect()
}

/// A number for each request, the same for near-duplicates. It depends on neither the labels nor the order,
/// so a new case leaves the others' numbers as they were.
fn clusters(normalized: &[String]) -> Vec<u64> {
    let number =
        |text: &str| digest(&[text.as_bytes()])[..8].iter().fold(0, |n, byte| n << 8 | u64::from(*byte));
    let mut distinct: Vec<_> = normalized.iter().map(|text| (number(text), text)).collect();
    distinct.sort_unstable();
    distinct.dedup();
    let firsts = NearDuplicates::new(distinct.iter().map(|(_, text)| (*text).clone()).collect()).clusters();
    let numbers: HashMap<_, _> =
        distinct.iter().zip(firsts).map(|((_, text), first)| (*text, distinct[first].0)).collect();
    normalized.iter().map(|text| numbers[text]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_duplicates_share_a_cluster_in_any_order() {
        let mut requests = [
            "move my dentist appointment to friday",
            "please move the dentist appointments to friday",
            "move my dentsit appointment to friday",
            "refund invoice 10442 in full",
            "refund invoice 10443 in full",
            "cancel my dentist appointment",
        ]
        .map(String::from);
        let numbers = clusters(&requests);
        let places: Vec<_> =
            numbers.iter().map(|one| numbers.iter().position(|other| other == one)).collect();
        assert_eq!(places, [0, 0, 0, 3, 3, 5].map(Some));
        requests.reverse();
        assert!(clusters(&requests).into_iter().rev().eq(numbers));
    }
}
