use std::sync::{Arc, LazyLock};

use super::*;
use crate::catalog::Catalog;
use crate::gate::baseline::Baseline;
use crate::gate::{Rule, Settings, Share};
use crate::record::{CaseRecord, CaseResult, Results, RouterRecord};
use crate::router::kind::RouterInfo;

static CATALOG: LazyLock<Arc<Catalog>> =
    LazyLock::new(|| Catalog::load("fixtures/assistant").unwrap().into());

/// One case of one skill for each letter: `p` passes, `m` is missed, `e` is an error, and `-` is no case.
fn inspection(outcomes: &str, router: &RouterInfo) -> Inspection {
    let case = |(place, letter): (usize, char)| {
        let outcome = match letter {
            'p' => Outcome::Pass,
            'm' => Outcome::Missed,
            'e' => Outcome::Error,
            _ => return None,
        };
        let fields = serde_json::json!({
            "id": place.to_string(), "file": "cases", "line": 1, "intent": "", "expected_skill": "flight-tracker", "results": {},
        });
        let results = Results(vec![("r".into(), CaseResult::of(outcome, Vec::new()))]);
        Some(CaseRecord { results, ..serde_json::from_value(fields).unwrap() })
    };
    let mut record = Record {
        routers: vec![RouterRecord {
            name: "r".into(),
            is_proxy: Some(router.is_proxy),
            ..RouterRecord::default()
        }],
        cases: outcomes.chars().enumerate().filter_map(case).collect(),
        ..Record::default()
    };
    crate::score::score(&mut record);
    Inspection::of(record, Arc::clone(&CATALOG))
}

#[test]
fn each_command_is_a_preset_of_one_rule() {
    let real = RouterInfo::foreign("r");
    let (proxy, model) =
        (RouterInfo { is_proxy: true, ..real.clone() }, RouterInfo { is_noisy: true, ..real.clone() });
    let none = Settings::default();
    let floor = Settings { min_accuracy: Some(Share(0.7)), ..none.clone() };
    let [harm, strict] = [Rule::Harm, Rule::Strict].map(|rule| Settings { rule: Some(rule), ..none.clone() });
    // The outcomes before and now, and whether `run` and `check` pass.
    for (router, limits, before, now, passes) in [
        (&proxy, &none, "", "pppp", [true, true]),
        (&proxy, &none, "", "pppm", [false, true]),
        (&real, &none, "", "pppm", [false, true]),
        (&proxy, &harm, "", "pppm", [true, true]),
        (&proxy, &floor, "", "pppm", [true, true]),
        (&proxy, &floor, "", "ppmm", [false, false]),
        (&proxy, &floor, "ppmm", "ppmm", [false, false]),
        (&real, &none, "", "pppe", [false, false]),
        (&proxy, &none, "pppm", "pppm", [true, true]),
        (&proxy, &none, "pppp", "pppm", [false, true]),
        (&real, &none, "pppp", "pppm", [false, false]),
        (&real, &none, "ppp-", "pppm", [false, false]),
        (&proxy, &none, "pppp", "p---", [false, false]),
        (&model, &none, "", "pmmm", [true, true]),
        (&model, &none, "", "pppe", [false, false]),
        (&model, &floor, "", "pmmm", [false, false]),
        (&model, &strict, "", "pppm", [false, true]),
        (&model, &none, "pppp", "pppm", [true, true]),
        (&model, &none, "pppp", "mmmm", [false, false]),
        (&model, &strict, "pppp", "pppm", [false, true]),
    ] {
        let reference = (!before.is_empty()).then(|| {
            let then = inspection(before, router);
            Reference::from(Baseline::of(&then.record, "r", then.snapshot, "baseline".into()))
        });
        let verdicts = [Policy::run, Policy::check].map(|preset| {
            let policy = preset(router.clone(), "", limits.clone(), reference.is_some());
            decide(&inspection(now, router), reference.as_ref(), &policy).gate.passed
        });
        assert_eq!(verdicts, passes, "{before:?} to {now:?} under {router:?} and {limits:?}");
    }
}
