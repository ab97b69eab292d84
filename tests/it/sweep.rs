//! `routeval sweep`

use crate::common::{Library, column};
use serde_json::Value;

fn curve(report: &Value, strategy: &str, field: &str) -> Vec<u64> {
    let each = column(&report["points"], "strategies").into_iter();
    each.map(|rows| {
        rows.as_array().unwrap().iter().find(|row| row["name"] == strategy).unwrap()[field].as_u64().unwrap()
    })
    .collect()
}

/// Skills in pairs that share a trigger, so a case passes only while its twin is not sampled.
fn twins(count: usize) -> Library {
    let library = Library::empty();
    let cases: Vec<_> =
        (0..count).map(|index| (format!("topic {}", index / 2), format!("skill-{index:03}"))).collect();
    for (trigger, name) in &cases {
        library.skill(name, "Does a thing.", &[trigger]);
    }
    library.cases(&cases.iter().map(|(intent, name)| (intent.as_str(), name.as_str())).collect::<Vec<_>>());
    library
}

#[test]
fn accuracy_falls_and_the_manifest_grows_while_tier_a_stays_flat() {
    let report = twins(110).json(&["sweep", "--router", "trigger", "--sizes", "25,50,100,110"]);
    assert_eq!(column(&report["points"], "skills"), [25, 50, 100, 110]);
    let routers = column(&report["points"], "routers");
    let accuracy: Vec<_> = routers.iter().map(|routers| routers[0]["accuracy"].as_f64().unwrap()).collect();
    assert!(accuracy.is_sorted_by(|a, b| a > b) && accuracy[3] == 0.0, "{accuracy:?}");
    assert_eq!(routers[0][0]["cases"], 3 * 25);
    assert!(curve(&report, "manifest-uncapped", "tokens").is_sorted_by(|a, b| a < b));
    assert!(curve(&report, "tiered", "every_turn_tokens").is_sorted_by(|a, b| a == b));
}

#[test]
fn the_seed_alone_decides_the_samples() {
    let library = Library::example();
    let sweep = |more: &[&str]| {
        library.json(&[&["sweep", "--sizes", "8", "--router", "bm25"], more].concat())["points"].clone()
    };
    assert_eq!(sweep(&[]), sweep(&["--jobs", "1"]));
    assert_ne!(sweep(&[]), sweep(&["--seed", "2"]));
    library.run(&["sweep", "--sizes", "50000"]).exits(2).says("cannot pad a library to 50,000 skills");
}

#[test]
fn the_chart_is_well_formed_whatever_the_names() {
    let library = twins(8);
    library.write("routeval.toml", "routers = [\"a<b&c\"]\n[router.\"a<b&c\"]\nkind = \"trigger\"\n");
    library.run(&["sweep", "--svg", "curve.svg"]).exits(0).says("Tokens per turn");
    let svg = library.read("curve.svg");
    let document = roxmltree::Document::parse(&svg).unwrap();
    assert_eq!(document.descendants().filter(|node| node.has_tag_name("polyline")).count(), 5 + 4 + 7 + 1);
    assert!(document.descendants().any(|node| node.text() == Some("a<b&c")));
    assert_eq!(library.run(&["sweep", "--format", "svg"]).stdout, svg);
    library.run(&["sweep", "--format", "svg", "--brief"]).says("on offer").never_says("Accuracy");
}

#[test]
fn one_skill_and_no_fixtures_still_give_tokens() {
    let library = Library::empty();
    library.skill("only", "The only one.", &[]);
    library.run(&["sweep"]).exits(0).says("no cases").says("drafted for the 1 skill");
    library.run(&["sweep", "--format", "svg"]).exits(0).never_says("NaN");
}
