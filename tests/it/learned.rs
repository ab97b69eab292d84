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

fn offers(library: &Library, request: &str) -> Vec<String> {
    let skills = library.json(&["route", request])["skills"].as_array().unwrap().clone();
    skills.iter().map(|skill| skill["id"].as_str().unwrap().to_owned()).collect()
}

fn described(skills: &[(&str, &str)]) -> Library {
    let library = Library::empty();
    library.write("home/.keep", "");
    for (name, description) in skills {
        library.skill(name, description, &[]);
    }
    library
}

#[test]
fn it_is_silent_on_ordinary_talk_but_not_on_what_is_a_skills_own() {
    let library = described(&[
        ("ab-testing", "Plan an A/B test of a page. Use when the user wants to test two versions."),
        ("commit", "Stage changes and write a commit message. Use when the user asks to commit."),
        ("copy-editing", "Edit marketing copy to make it clear. Use when the user wants to change wording."),
        ("rebase", "Rebase a branch onto main and resolve merge conflicts."),
    ]);
    for talk in ["could we add tests for that method now?", "ok, make that change to the other one too"] {
        assert_eq!(offers(&library, talk), [""; 0], "{talk}");
    }
    assert_eq!(offers(&library, "commit my changes"), ["commit"]);
    assert_eq!(offers(&library, "fix the merge conflicts"), ["rebase"]);
}

#[test]
fn one_rare_word_in_a_short_request_is_enough() {
    let chinese = described(&[
        ("s1", "整理会议的录音并写出纪要。"),
        ("s2", "查询快递的物流进度。"),
        ("s3", "为视频配上字幕。"),
    ]);
    assert_eq!(offers(&chinese, "帮我写纪要"), ["s1"]);
    assert_eq!(offers(&chinese, "帮我看看这个快递"), ["s2"]);
    let english = described(&[
        ("s1", "Turn the recording of a meeting into minutes."),
        ("s2", "Track the progress of a parcel with its carrier."),
        ("s3", "Add subtitles to a video, in any language."),
    ]);
    assert_eq!(offers(&english, "have a look at this parcel for me"), ["s2"]);
}

#[test]
fn what_a_request_says_first_counts_most() {
    let library =
        described(&[("s1", "Translate contracts into Danish."), ("s2", "Summarise podcasts into bullets.")]);
    let between = "which my neighbour left on the kitchen table yesterday evening along with";
    for (first, last, skill) in [("contracts", "podcasts", "s1"), ("podcasts", "contracts", "s2")] {
        let request = format!("translate summarise {first} {between} {last}");
        assert_eq!(offers(&library, &request)[0], skill, "{request}");
    }
}

#[test]
fn a_body_draws_requests_except_where_it_turns_them_away() {
    let library =
        described(&[("flight-tracker", "Track a flight."), ("tides", "Report high and low water.")]);
    let body = "# Garden\nPrune roses, mulch the borders and divide perennials.\n\nFor a delayed aeroplane, see flight-tracker.\n\n\
                ## When not to use\n- Repairing a lawnmower\n";
    library.write("skills/garden/SKILL.md", format!("---\ndescription: Look after a plot.\n---\n{body}"));
    assert_eq!(offers(&library, "prune roses, mulch borders"), ["garden"]);
    for elsewhere in ["repairing lawnmower", "delayed aeroplane"] {
        assert_eq!(offers(&library, elsewhere), [""; 0], "{elsewhere}");
    }
    library.write("routeval.toml", "[router.learned]\nbodies = false\n");
    assert_eq!(offers(&library, "prune roses, mulch borders"), [""; 0]);
}
