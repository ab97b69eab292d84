//! The hook's offers on cases: `route` with no request, and the same rates in the other reports.

use serde_json::{Value, json};

use crate::common::Library;

const GIFT: &str = "suggest presents for a birthday or a wedding";
const PLANE: &str = "report delays, gates and landing times of planes";
const NOISE: &str = "zxqv wvut kjhg";

/// The hook is right on one request of two, and speaks on one null case of three.
const CASES: [(&str, &str); 5] =
    [(GIFT, "gift-advisor"), (NOISE, "calendar"), (PLANE, ""), ("ok thanks", ""), ("yes, continue", "")];

/// The cases are in `asked.jsonl`, where the library does not find them.
fn asking(cases: &[(&str, &str)]) -> Library {
    let library = Library::small();
    library.write("asked.jsonl", library.cases(cases).read("routing-eval.jsonl"));
    std::fs::remove_file(library.path("routing-eval.jsonl")).unwrap();
    library
}

fn counts(rate: &Value) -> Value {
    json!([rate["count"], rate["of"]])
}

#[test]
fn the_rates_are_those_of_routing_each_request() {
    let (library, args) = (asking(&CASES), ["route", "--fixtures", "asked.jsonl"]);
    let report = library.json(&args);
    assert_eq!((counts(&report["on_offer"]), counts(&report["everyday"])), (json!([1, 2]), json!([1, 3])));
    let each = CASES.map(|(text, _)| library.json(&["route", text])["skills"].as_array().unwrap().len());
    assert_eq!(counts(&report["skills_per_offer"]), json!([each.iter().sum::<usize>(), 2]));
    assert_eq!(report["examples"], 0, "the installed hook does not learn from the given cases");
    library.run(&args).exits(0).says("50.0% 1 of 2").says("33.3% 1 of 3");

    library.write("routeval.toml", "[cost]\nusage = 'usage.csv'").write("usage.csv", "calendar,1");
    assert_eq!(
        library.json(&["route", "--fixtures", "asked.jsonl", "./skills"])["on_offer"],
        report["on_offer"]
    );
    library.run(&["route", "--fixtures", "asked.jsonl", "skills"]).exits(0).says("50.0% 1 of 2");
    library.run(&[&args[..], &["--router", "exec"]].concat()).exits(2).says("offline router");
}

#[test]
fn with_a_request_the_fixtures_still_teach() {
    let library = asking(&[(NOISE, "calendar")]);
    assert_eq!(library.json(&["route", NOISE, "--fixtures", "asked.jsonl"])["skills"][0]["id"], "calendar");
}

#[test]
fn no_case_is_routed_by_a_model_that_saw_it_however_long() {
    let long = format!("{NOISE}. ").repeat(200);
    for text in [NOISE, &long] {
        let library = Library::small();
        let report = library.cases(&[(text, "calendar")]).json(&["route"]);
        assert_eq!((counts(&report["on_offer"]), &report["examples"]), (json!([0, 1]), &json!(1)));
    }
}

#[test]
fn what_is_not_measured_is_said() {
    let library = Library::small();
    library.run(&["route"]).exits(2);
    library.cases(&[(GIFT, "gift-advisor")]);
    assert!(library.json(&["route"])["everyday"]["rate"].is_null());
    library.run(&["route"]).exits(0).says("not measured").says("routeval mine");
    for args in [
        &["cost"][..],
        &["sweep", "--sizes", "3"],
        &["compare", "--all", "--router", "bm25,learned"],
        &["run", "--format", "html"],
    ] {
        library.run(args).says("everyday prompts is not measured").says("100% of turns need a skill");
    }
    library.run(&["tier", "--budget", "500"]).says("100% of turns need a skill");
    library.cases(&[("ok thanks", "")]).run(&["route"]).exits(0).says("No case expects a skill");
    library.cases(&[(GIFT, "gift-advisor"), (PLANE, "nobody")]).run(&["route"]).exits(0).says("Left out");
    let broken = library.read("routing-eval.jsonl") + "{\"intent\": 1\n";
    library.write("routing-eval.jsonl", broken).run(&["route"]).exits(1).says("routing-eval.jsonl:3");
}

#[test]
fn every_price_of_the_hook_has_the_same_rates() {
    let library = Library::small();
    let routed = library.cases(&CASES).json(&["route"]);
    assert_eq!(routed["everyday"]["of"], 3);
    // This usage has no turn without a skill, and the null cases are routed all the same.
    library.write("usage.csv", "gift-advisor,1\ncalendar,9\n");
    for hook in [
        &library.json(&["cost", "--usage", "usage.csv"])["shortlist"]["hook"],
        &library.json(&["sweep", "--sizes", "3", "--svg", "curve.svg"])["points"][0]["hook"],
        &library.json(&["compare"])["libraries"][0]["hook"],
    ] {
        for rate in ["on_offer", "everyday", "skills_per_offer"] {
            assert_eq!(hook["offers"][rate], routed[rate]);
        }
    }
    assert!(library.read("curve.svg").contains("everyday prompts, 3 skills"));
    library.run(&["cost"]).says("of 3) of everyday prompts").says("40.0% of turns need a skill");
}
