//! `routeval accept`, and the gate against a baseline.

use crate::common::{Library, column};

const BASELINE: &str = "routing-baseline.jsonl";
const CASES: [(&str, &str); 3] = [
    ("a housewarming on friday", "gift-advisor"),
    ("when do we land", "flight-tracker"),
    ("good morning", ""),
];

fn accepted() -> Library {
    let library = Library::small();
    library.cases(&CASES).run(&["run"]).exits(1);
    library.run(&["accept"]).exits(0).says("3 cases, with 1 known failure");
    library
}

#[test]
fn known_failures_pass_and_the_file_is_stable_and_has_no_intent() {
    let library = accepted();
    let written = library.read(BASELINE);
    library.run(&["run"]).exits(0).says("1 known failure").never_says("Tokens since");
    library.run(&["run", "--no-baseline"]).exits(1);
    library.run(&["run", "--min-accuracy", "0.9"]).exits(1);
    assert!(
        written.lines().count() == 1 + 3 + 3
            && written.lines().skip(1).is_sorted()
            && !written.contains("friday")
    );
    library.cases(&[CASES[2], CASES[0], CASES[1]]).run(&["accept"]).exits(0);
    assert_eq!(library.read(BASELINE), written);
}

#[test]
fn one_fix_does_not_cancel_one_break() {
    let library = accepted();
    let written = library.read(BASELINE);
    library.skill(
        "flight-tracker",
        "Report delays, gates and landing times of planes and trains.",
        &["we land", "on friday"],
    );
    library
        .run(&["run"])
        .exits(1)
        .says("routing-eval.jsonl:1 ambiguous (broken) \"a housewarming on friday\"")
        .says("fixed routing-eval.jsonl:2 \"when do we land\"")
        .says("before any budget, +2");
    let changes = library.json(&["run"])["baseline"].take();
    assert_eq!(changes["broken"][0]["taken_by"][0], "flight-tracker");
    assert_eq!(column(&changes["fixed"], "line"), [2]);
    assert_eq!(library.read(BASELINE), written);
}

#[test]
fn a_new_case_must_pass_and_a_removed_one_is_listed() {
    let library = accepted();
    library.cases(&[CASES[0], CASES[1], ("track my flight home", "flight-tracker")]);
    library
        .run(&["run"])
        .exits(1)
        .says("1 new, 1 removed")
        .says("removed 1 case that expected no skill")
        .says("fewer-cases");
    library.cases(&[CASES[0], ("is the plane late", "flight-tracker")]);
    library.run(&["run"]).exits(1).says("missed (new)").says("1 new case failed");
}

#[test]
fn part_of_a_library_is_held_to_the_whole_ones_baseline() {
    let library = Library::example();
    library.run(&["run", "skills"]).exits(0).says("0 removed");
    library
        .run(&["run", "skills/calendar"])
        .exits(0)
        .says("30 skills")
        .says("0 new, 0 removed")
        .never_says("200 cases");
}

#[test]
fn twins_that_differ_only_in_neutral_skills_do_not_flap() {
    let library = Library::small();
    let case = r#"{"intent": "gift idea on my schedule", "expected_skill": "calendar""#;
    library
        .write("routing-eval.jsonl", format!("{case}}}\n{case}, \"ambiguous_with\": [\"gift-advisor\"]}}\n"));
    library.run(&["accept"]).exits(0);
    library.run(&["run"]).exits(0).says("0 broken, 0 fixed");
}

#[test]
fn an_unusable_baseline_stops_the_run_with_a_remedy() {
    let library = accepted();
    let good = library.read(BASELINE);
    library.run(&["run", "--router", "gbrain"]).exits(1).says("gated without it").says("every case passes");
    library.write("gbrain.toml", "routers = ['gbrain']");
    library.run(&["run", "--config", "gbrain.toml"]).exits(2).says("no outcomes for `gbrain`");
    for (content, message) in [
        (good[..good.len() - 9].to_owned(), "routing-baseline.jsonl:7: the baseline is corrupt"),
        (format!("{good}<<<<<<< HEAD\n"), "merge conflict"),
        (String::new(), "it is empty"),
        (good.replacen("\"version\":2", "\"version\":3", 1), "Upgrade routeval"),
    ] {
        library.write(BASELINE, content).run(&["run"]).exits(2).says(message).says("routeval accept");
    }
    library.run(&["accept"]).exits(0);
    assert_eq!(library.read(BASELINE), good);
}

#[test]
fn a_malformed_line_is_never_accepted() {
    let library = Library::small();
    library.write("routing-eval.jsonl", "{\"intent\": \"hi\", \"expected_skill\": null}\n{broken\n");
    library.run(&["accept"]).exits(1).says("No baseline written");
    assert!(!library.path(BASELINE).exists());
}

/// What users stored must open in every later release.
#[test]
fn version_1_files_still_open() {
    let library = Library::small();
    library.cases(&CASES).write(BASELINE, include_str!("../../fixtures/formats/baseline-v1.jsonl"));
    library.write("routeval.toml", include_str!("../../fixtures/formats/config-v1.toml"));
    library.run(&["run"]).exits(0).says("0 broken, 0 fixed, 0 new, 0 removed, 1 known failure");
    library.write("record.json", include_str!("../../fixtures/formats/record-v1.json"));
    library.run(&["report", "record.json"]).exits(1).says("routing-eval.jsonl:2 missed \"when do we land\"");
}

#[test]
fn the_edit_that_breaks_a_case_cannot_move_the_gate() {
    let library = Library::small();
    library.skill("calendar", "Schedule, move and cancel meetings.", &[]);
    library.cases(&[("a gift idea for a wedding", "gift-advisor")]).run(&["accept"]).exits(0);
    library.skill("gift-advisor", "Suggest presents for a birthday or a wedding.", &[]);
    library
        .run(&["run"])
        .exits(1)
        .says("on the trigger router, because the baseline was accepted under it")
        .says("1 broken");
    library.run(&["run", "--no-baseline"]).exits(0).says("on the bm25 router");
    library
        .run(&["accept", "--router", "fuzzy,trigger"])
        .exits(0)
        .says("1 broken")
        .says("Dropped the outcomes of bm25,");
    library.run(&["run"]).exits(0).says("on the trigger router");
    library.run(&["accept", "--router", "fuzzy"]).exits(0).says("The gate moves from trigger to fuzzy");
    library.run(&["run"]).exits(0).says("on the fuzzy router");
}

#[test]
fn accepting_part_of_a_library_keeps_the_rest_of_its_baseline() {
    let late = r#"{"intent": "is the plane late", "expected_skill": "flight-tracker"}"#;
    let own = "skills/flight-tracker/routing-eval.jsonl";
    for part in [&["--fixtures", own][..], &["skills/flight-tracker"], &["skills"]] {
        let library = accepted();
        library.write(own, late).run(&["run"]).exits(1);
        library.run(&[&["accept", "--router", "bm25"], part].concat()).exits(2).says("has other routers");
        library
            .run(&[&["accept"], part].concat())
            .exits(0)
            .says("1 new (1 failing), 0 removed")
            .says("Kept 3 other cases");
        library.run(&["run"]).exits(0).says("0 new, 0 removed, 2 known failures");
    }
    let library = Library::small();
    library.write(own, late).run(&["accept", "skills/flight-tracker"]).exits(0);
    library.run(&["run"]).exits(0).says("1 known failure");
}

#[test]
fn taking_a_skill_out_of_reach_breaks_its_cases_under_every_router() {
    let library = Library::small();
    library.cases(&[("a gift idea for a wedding", "gift-advisor")]).run(&["accept"]).exits(0);
    let outcomes = |library: &Library| {
        let record = library.json(&["run", "--router", "trigger,bm25,fuzzy,gbrain,chain"]);
        let results = record["cases"][0]["results"].as_object().unwrap();
        results.values().filter(|result| result["outcome"] == "pass").count()
    };
    assert_eq!(outcomes(&library), 5);
    library.write("routeval.toml", "[runtime.tiers]\nc = ['gift-advisor']");
    assert_eq!(outcomes(&library), 0);
    library.run(&["run"]).exits(1).says("1 broken").says("gift-advisor is hidden from the model");
    library
        .run(&["explain", "a gift idea", "--expect", "gift-advisor"])
        .says("gift-advisor is hidden from the model");
    library.write("routeval.toml", "").write(
        "skills/gift-advisor/SKILL.md",
        "---\ndescription: Gift ideas for a wedding.\ndisable-model-invocation: true\n---\n",
    );
    assert_eq!(outcomes(&library), 0);
}
