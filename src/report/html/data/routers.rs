//! Each router's figures, and how the routers compare.

use serde_json::{Value, json};

use crate::record::{Record, RouterRecord};
use crate::report::{case, compare};
use crate::score::compare::{Comparison, Contender};
use crate::score::tune::Curve;

pub(super) fn router(router: &RouterRecord, contender: &Contender, curve: &Curve) -> Value {
    let rates = case::RATE_TITLES.into_iter().zip(case::rates(router));
    json!({
        "name": router.name,
        "isProxy": router.is_proxy == Some(true),
        "metrics": router.metrics,
        "rates": rates.collect::<std::collections::BTreeMap<_, _>>(),
        "latency": ([contender.p50_ms, contender.p99_ms].map(compare::duration)),
        "tokens": contender.tokens_per_turn,
        "tokensOf": contender.tokens_of,
        "curve": curve,
    })
}

pub(super) fn compared(record: &Record, comparison: &Comparison) -> Value {
    let beats_all = |name: &&str| {
        let mut own = comparison.shown().filter(|pair| pair.a == *name || pair.b == *name);
        comparison.has_tested(name) && own.all(|pair| pair.better.as_deref() == Some(*name))
    };
    json!({
        "best": record.routers.iter().map(|router| &*router.name).find(beats_all),
        "verdict": comparison.verdict.lines().collect::<Vec<_>>(),
        "notes": comparison.notes,
        "outcomes": {"titles": case::COUNT_TITLES, "rows": record.routers.iter().map(case::counts).collect::<Vec<_>>()},
        "pairs": {
            "titles": compare::PAIR_TITLES,
            "rows": comparison.shown().flat_map(compare::pair_rows).collect::<Vec<_>>(),
            "note": compare::PAIR_NOTE,
        },
    })
}
