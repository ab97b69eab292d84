//! Turns cases into what a router may learn from, with near-duplicates in one family.

use rayon::prelude::*;

use crate::catalog::{Catalog, SkillId};
use crate::fixture::{Case, Expected};
use crate::router::Request;
use crate::router::examples::{Example, Others};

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
    let families = super::families::of(&identities);
    let example = |((case, identity), family): ((&Case, String), u64)| {
        let others = match case.expected == Expected::Anything || case.leeway.others_too {
            true => Others::Forbidden(ids(&case.not_skills)),
            false => Others::WrongExcept(
                [ids(&case.ambiguous_with), ids(&case.leeway.instead), always_on.to_vec()].concat(),
            ),
        };
        Example {
            text: without_names(&case.intent),
            family,
            identity,
            expected: ids(case.expected.skills()),
            others,
            source: case.source.clone(),
        }
    };
    cases.par_iter().zip(identities).zip(families).with_min_len(64).map(example).collect()
}
