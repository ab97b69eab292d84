//! `routeval tune`, through the binary.

use crate::common::{Library, column};
use serde_json::Value;

/// The example library with these settings.
fn configured(settings: &str) -> Library {
    let library = Library::example();
    library.write("routeval.toml", settings);
    library
}

fn tuned(library: &Library, flags: &[&str]) -> Value {
    library.json(&[&["tune", "--router", "bm25"], flags].concat())["routers"][0].clone()
}

/// The mean of the pass rates on positive and null cases, if `threshold` held the bar.
fn mean_at(record: &Value, threshold: f32) -> f64 {
    let rate = |kinds: &[&str]| {
        let cases = record["cases"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|case| kinds.iter().any(|kind| case["kind"] == *kind));
        let passes = |case: &&Value| {
            let best = &case["results"]["bm25"]["best"];
            let fires = best["score"].as_f64().is_some_and(|score| score as f32 >= threshold);
            if fires { best["skill"] == case["expected_skill"] } else { case["kind"] == "null" }
        };
        cases.clone().filter(passes).count() as f64 / cases.count() as f64
    };
    f64::midpoint(rate(&["echo", "paraphrase"]), rate(&["null"]))
}

#[test]
fn a_later_run_makes_the_fitted_decisions() {
    let library = configured("[router.bm25]\nthreshold = 1.0\n");
    let before = library.json(&["run", "--router", "bm25"]);
    let scores = column(&before["cases"], "results")
        .into_iter()
        .filter_map(|results| results["bm25"]["best"]["score"].as_f64());
    let best = scores.map(|score| mean_at(&before, score as f32)).fold(0.0, f64::max);
    let fitted = tuned(&library, &["--write"]);
    assert_eq!(fitted["current"]["mean"], 0.5);
    assert_eq!(fitted["improves"], true);
    let after = tuned(&library, &[]);
    assert_eq!(after["current_threshold"], fitted["threshold"]);
    assert!((after["current"]["mean"].as_f64().unwrap() - best).abs() < 1e-12);
    // The held-out figure owes nothing to the threshold in force, and falls short of the fit.
    assert_eq!(after["held_out"], fitted["held_out"]);
    assert!(fitted["held_out"]["mean"].as_f64().unwrap() < best);
    assert_eq!(after["improves"], false);
    let shown = |rates: &str| format!("{:.1}%", after[rates]["accuracy"].as_f64().unwrap() * 100.0);
    let ran = library.run(&["tune", "--router", "bm25"]);
    ran.says("already the best").says(&shown("held_out")).never_says("(current)");
}

#[test]
fn the_current_accuracy_is_that_of_a_run() {
    let library = Library::example();
    let cases = library.read("skills/routing-eval.jsonl");
    library.write("skills/routing-eval.jsonl", cases.repeat(2));
    let run = library.json(&["run", "--router", "bm25"]);
    assert_eq!(tuned(&library, &[])["current"]["accuracy"], run["routers"][0]["metrics"]["accuracy"]);
}

#[test]
fn the_folds_follow_the_seed_and_not_the_order_of_the_cases() {
    let library = Library::example();
    let record = library.json(&["run", "--router", "trigger"]);
    let line = |case: &Value| {
        format!(
            "{}\n",
            serde_json::json!({"intent": case["intent"], "expected_skill": case["expected_skill"]})
        )
    };
    let lines = record["cases"].as_array().unwrap().iter().map(line);
    library.write("a.jsonl", lines.clone().collect::<String>());
    library.write("b.jsonl", lines.clone().rev().chain(lines).collect::<String>());
    let first = tuned(&library, &["--fixtures", "a.jsonl"]);
    assert_eq!(first, tuned(&library, &["--fixtures", "b.jsonl", "--jobs", "1"]));
    assert_ne!(
        first["fold_thresholds"],
        tuned(&library, &["--fixtures", "a.jsonl", "--seed", "1"])["fold_thresholds"]
    );
    assert_eq!(tuned(&library, &["--folds", "3"])["fold_thresholds"].as_array().unwrap().len(), 3);
}

#[test]
fn without_write_it_only_prints() {
    let library = Library::example();
    library
        .run(&["tune"])
        .exits(0)
        .says("trigger cannot be tuned, because it has no threshold")
        .says("[router.bm25] threshold =");
    assert!(!library.path("routeval.toml").exists());
    library.run(&["tune", "--write"]).exits(0).says("Wrote to routeval.toml");
    assert!(library.read("routeval.toml").starts_with("version = 1\n\n[router.bm25]\nthreshold = 0."));
}

#[test]
fn write_changes_the_thresholds_and_nothing_else() {
    let files = [
        (
            "# ours\n[router.bm25]\nthreshold  = 1.0  # strict\nk1 = 1.2\n\n[gate]\n# max_tokens = 1\n",
            "# ours\n[router.bm25]\nthreshold  = B  # strict\nk1 = 1.2\n\n[gate]\n# max_tokens = 1\n\n[router.fuzzy]\nthreshold = F\n",
        ),
        ("# only\n", "# only\n\n[router.bm25]\nthreshold = B\n\n[router.fuzzy]\nthreshold = F\n"),
        (
            "\u{feff}[router.bm25]\r\nthreshold = 1\r\n[router.fuzzy]\r\n",
            "\u{feff}[router.bm25]\r\nthreshold = B\r\n[router.fuzzy]\r\nthreshold = F\r\n",
        ),
        ("router.bm25.threshold = 1.0\n", "router.bm25.threshold = B\nrouter.fuzzy = { threshold = F }\n"),
        (
            "router = { bm25 = { threshold = 1.0 }}\n",
            "router = { bm25 = { threshold = B }, fuzzy = { threshold = F } }\n",
        ),
    ];
    let library = Library::example();
    for (before, after) in files {
        let tuning = library.write("routeval.toml", before).json(&["tune", "--write"]);
        let [bm25, fuzzy] = [0, 1].map(|router| tuning["routers"][router]["threshold"].to_string());
        assert_eq!(library.read("routeval.toml"), after.replace('B', &bm25).replace('F', &fuzzy));
    }
}

#[test]
fn a_named_router_is_tuned_under_its_name() {
    let library = configured("[router.\"v1.2\"]\nkind = \"bm25\"\nthreshold = 1.0\n");
    library.run(&["tune", "--router", "v1.2", "--write"]).exits(0).says("[router.\"v1.2\"]");
    assert!(library.read("routeval.toml").starts_with("[router.\"v1.2\"]\nkind = \"bm25\"\nthreshold = 0."));
}

#[test]
fn too_few_cases_are_refused_with_a_remedy() {
    let library = Library::small();
    let intents: Vec<_> =
        (0..6).flat_map(|n| [format!("birthday present {n}"), format!("hello {n}")]).collect();
    let cases: Vec<_> =
        intents.iter().map(String::as_str).zip(["gift-advisor", ""].into_iter().cycle()).collect();
    let only = |skill: &str| cases.iter().copied().filter(|case| case.1 == skill).collect::<Vec<_>>();
    library
        .cases(&only("gift-advisor"))
        .run(&["tune", "--write"])
        .exits(2)
        .says("has 0")
        .says("--expect none");
    library.cases(&only("")).run(&["tune"]).exits(2).says("5 cases that expect a skill");
    library
        .cases(&cases[..8])
        .run(&["tune", "--folds", "2"])
        .exits(2)
        .says("5 cases that expect no skill, and the library has 4");
    library.cases(&cases).run(&["tune", "--folds", "10"]).exits(2).says("--folds 6");
    library.run(&["tune", "--router", "trigger", "--write"]).exits(2).says("--router bm25");
    library.run(&["tune"]).exits(0).says("fewer than 30 cases of each kind");
    assert!(!library.path("routeval.toml").exists());
}
