//! The `learned` router, and that no case is scored by a model that saw it.

use serde_json::{Value, json};

use crate::common::{Library, outcomes};

const SKILLS: [&str; 5] = ["alpha", "bravo", "charlie", "delta", "echo"];

fn word(random: &mut fastrand::Rng) -> String {
    (0..7).map(|_| random.lowercase()).collect()
}

/// Skills whose descriptions say nothing, and for each 40 requests: two of its own eight words among four others.
fn taught() -> (Library, Vec<(String, &'static str)>) {
    let (library, mut random) = (Library::empty(), fastrand::Rng::with_seed(7));
    let mut cases = Vec::new();
    for skill in SKILLS {
        library.skill(skill, "Does things.", &[]);
        let own: Vec<_> = (0..8).map(|_| word(&mut random)).collect();
        for _ in 0..40 {
            let mut words: Vec<_> = (0..4).map(|_| word(&mut random)).collect();
            words.extend(random.choose_multiple(own.iter().cloned(), 2));
            cases.push((words.join(" "), skill));
        }
    }
    (library, cases)
}

fn write(library: &Library, file: &str, cases: &[(String, &str)]) {
    let line = |(intent, skill): &(String, &str)| {
        format!("{}\n", json!({"intent": intent, "expected_skill": skill}))
    };
    library.write(file, cases.iter().map(line).collect::<String>());
}

fn run(library: &Library, router: &str, flags: &[&str]) -> Value {
    library.json(&[&["run", "--privacy", "off", "--router", router], flags].concat())
}

fn hit_at_1(record: &Value) -> f64 {
    record["routers"][0]["metrics"]["hit_at_1"].as_f64().unwrap()
}

fn shuffled<'a>(cases: &[(String, &'a str)]) -> Vec<(String, &'a str)> {
    let mut labels: Vec<_> = cases.iter().map(|(_, skill)| *skill).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut labels);
    cases.iter().map(|(intent, _)| intent.clone()).zip(labels).collect()
}

#[test]
fn it_learns_what_no_description_says_on_any_number_of_threads() {
    let (library, cases) = taught();
    write(&library, "routing-eval.jsonl", &cases);
    let record = run(&library, "learned", &[]);
    assert!(hit_at_1(&record) > 0.95, "{}", hit_at_1(&record));
    assert_eq!(record["routers"][0]["settings"]["examples"], 200);
    assert_eq!(record["cases"], run(&library, "learned", &["--jobs", "1"])["cases"]);
    assert_eq!(hit_at_1(&run(&library, "bm25", &[])), 0.0);
}

#[test]
fn shuffled_labels_score_as_chance_however_the_cases_reach_it() {
    let (library, cases) = taught();
    let cases = shuffled(&cases);
    // Each has a near-duplicate with its label, which must not teach it either.
    let twins = cases.iter().map(|(intent, skill)| (format!("please, {intent} today; don't hurry"), *skill));
    write(&library, "routing-eval.jsonl", &cases.iter().cloned().chain(twins).collect::<Vec<_>>());
    library.write("routeval.toml", "[router.steps]\nkind = \"chain\"\nrouter = \"learned\"\n");
    for (router, flags) in
        [("learned", &[][..]), ("learned", &["--examples", "routing-eval.jsonl"]), ("steps", &[])]
    {
        let hits = hit_at_1(&run(&library, router, flags));
        assert!((0.08..0.32).contains(&hits), "{router} {flags:?}: {hits}");
    }
}

#[test]
fn with_examples_the_fixtures_teach_nothing() {
    let (library, cases) = taught();
    let (examples, fixtures): (Vec<_>, Vec<_>) =
        cases.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())).unzip();
    write(&library, "examples.jsonl", &examples);
    let rankings = |fixtures: &[(String, &str)]| {
        write(&library, "routing-eval.jsonl", fixtures);
        let record = run(&library, "learned", &["--examples", "examples.jsonl"]);
        let cases = record["cases"].as_array().unwrap().iter();
        (
            cases.map(|case| case["results"]["learned"]["ranking"].clone()).collect::<Vec<_>>(),
            hit_at_1(&record),
        )
    };
    let (right, hits) = rankings(&fixtures);
    assert!(hits > 0.95, "{hits}");
    assert_eq!(rankings(&shuffled(&fixtures)).0, right);
}

#[test]
fn a_skill_with_no_examples_stays_reachable() {
    let (library, cases) = taught();
    library.skill("tides", "Report the times of high and low water at a harbour.", &[]);
    write(&library, "examples.jsonl", &cases);
    library.cases(&[("when is high water at the harbour", "tides"), ("good morning", "")]);
    assert_eq!(
        outcomes(&run(&library, "learned", &["--examples", "examples.jsonl"]), "learned"),
        ["pass"; 2]
    );
}

#[test]
fn null_and_forbidding_examples_turn_requests_away() {
    let library = Library::small();
    library.cases(&[("cancel my gym membership today", "")]);
    let outcome = |label: &str| {
        let lines = ["cancel the gym membership now", "cancel my membership", "how to cancel a gym"];
        library.write(
            "examples.jsonl",
            lines.map(|intent| format!("{{\"intent\": \"{intent}\", {label}}}\n")).concat(),
        );
        let record = run(&library, "learned", &["--examples", "examples.jsonl"]);
        let ranking = record["cases"][0]["results"]["learned"]["ranking"].as_array().unwrap().clone();
        ranking
            .iter()
            .find(|one| one["skill"] == "calendar")
            .map_or(0.0, |one| one["score"].as_f64().unwrap())
    };
    let untaught = outcome("\"not_skills\": [\"gift-advisor\"]");
    assert!(outcome("\"not_skills\": [\"calendar\"]") < untaught - 0.1);
    assert!(outcome("\"expected_skill\": null") < untaught - 0.1);
}

#[test]
fn a_faulty_example_stops_the_run() {
    let library = Library::small();
    library.cases(&[("my schedule", "calendar")]).write("examples.jsonl", "\n{\"intent\": \"book it\"}\n");
    library
        .run(&["run", "--router", "learned", "--examples", "examples.jsonl"])
        .exits(2)
        .says("examples.jsonl:2");
    library.run(&["run", "--router", "learned", "--examples", "absent.jsonl"]).exits(2).says("absent.jsonl");
}

#[test]
fn it_is_not_the_default_gate_of_a_manifest_library() {
    let (library, cases) = taught();
    write(&library, "routing-eval.jsonl", &cases[..10]);
    let gated = |settings: &str| {
        library.write("routeval.toml", settings);
        library.json(&["run", "--privacy", "off"])["gate"]["router"].clone()
    };
    assert_eq!(gated("routers = [\"learned\", \"fuzzy\"]"), "fuzzy");
    assert_eq!(gated("routers = [\"learned\"]"), "bm25");
    assert_eq!(gated("[gate]\nrouter = \"learned\""), "learned");
    library.run(&["run", "--privacy", "off"]).says("cannot judge an edit to a description");
}
