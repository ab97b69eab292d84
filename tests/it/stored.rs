//! What users stored opens in every later release.
//!
//! `fixtures/formats/v1` is a library with each kind of file as release 0.1.0 wrote or read it, and
//! `expected.txt` is what that release made of them. Neither may be edited.
//!
//! `fixtures/formats/v2` holds a baseline, a record and a scripted model's answers as release 0.2.0 wrote
//! them. It may not be edited either.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::common::{Library, Ran, column};

const KEY: &str = "a-key-for-the-sample-denylist-only";

fn run(library: &Library, args: &[&str]) -> Ran {
    library.command(args).env("ROUTEVAL_DENYLIST_KEY", KEY).output().unwrap().into()
}

/// The verdict, and each case as it was read and judged.
fn digest(ran: &Ran) -> String {
    let record = ran.json();
    let mut digest = format!("exit {}, gated on {}\n", ran.code, record["gate"]["router"]);
    if let Some(changes) = record["baseline"].as_object() {
        let counts = ["broken", "fixed", "new", "removed"].map(|key| changes[key].as_array().unwrap().len());
        writeln!(digest, "baseline {counts:?}, {} known", changes["known_failures"]).unwrap();
    }
    for case in record["cases"].as_array().unwrap() {
        let labels = ["expected_skill", "expected_skills", "expected_chain", "not_skills", "ambiguous_with"];
        let fields = ["id", "file", "line", "intent"].iter().chain(&labels).map(|key| &case[key]);
        let outcomes = ["trigger", "logged"].map(|router| &case["results"][router]["outcome"]);
        writeln!(digest, "{}", Value::from_iter(fields.chain(outcomes).cloned())).unwrap();
    }
    let errors = record["diagnostics"].as_array().unwrap().iter().filter(|one| one["severity"] == "error");
    for error in errors {
        writeln!(digest, "error {} {}:{}", error["code"], error["file"], error["line"]).unwrap();
    }
    digest
}

#[test]
fn version_1_files_give_the_same_cases_ids_and_verdict() {
    let library = Library::copy_of("fixtures/formats/v1");
    let commands = [
        "run",
        "run --router logged --no-baseline",
        "run --denylist names.hashed --no-baseline",
        "report record.json",
    ];
    let digests = commands.map(|command| {
        let args: Vec<_> = command.split(' ').chain(["--format", "json"]).collect();
        format!("$ routeval {command}\n{}", digest(&run(&library, &args)))
    });
    let (found, expected) = (digests.join("\n"), library.read("expected.txt"));
    assert!(found == expected, "{}", similar::TextDiff::from_lines(&expected, &found).unified_diff());
}

#[test]
fn accepting_over_a_version_1_baseline_keeps_every_case() {
    let library = Library::copy_of("fixtures/formats/v1");
    let before = digest(&run(&library, &["run", "--format", "json"]));
    run(&library, &["accept"]).exits(0).says("0 broken, 0 fixed, 0 new, 0 removed");
    assert_eq!(digest(&run(&library, &["run", "--format", "json"])), before);
}

/// Whether `whole` has every field of `part`, at any depth. A later release may add fields.
fn holds(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (_, Value::Object(fields)) => fields.iter().all(|(key, field)| holds(&whole[key], field)),
        (Value::Array(all), Value::Array(items)) => {
            all.len() == items.len() && all.iter().zip(items).all(|(whole, part)| holds(whole, part))
        }
        _ => whole == part,
    }
}

fn version_2() -> (Library, Value) {
    let library = Library::copy_of("fixtures/formats/v2");
    let record = serde_json::from_str(&library.read("record.json")).unwrap();
    (library, record)
}

#[test]
fn a_record_of_release_0_2_opens_whole() {
    let (library, stored) = version_2();
    let opened = library.run(&["report", "record.json", "--format", "json"]).exits(0).json();
    for (key, field) in stored.as_object().unwrap() {
        assert!(holds(&opened[key], field), "{key} was {field} and is {}", opened[key]);
    }
}

#[test]
fn a_version_2_baseline_knows_every_case_and_skill() {
    let (library, stored) = version_2();
    let record = library.run(&["run", "--format", "json"]).exits(0).json();
    assert_eq!(column(&record["cases"], "id"), column(&stored["cases"], "id"));
    let unchanged = json!({"broken": [], "fixed": [], "new": [], "removed": [], "known_failures": 8});
    assert!(holds(&record["baseline"], &unchanged), "{}", record["baseline"]);
    library.run(&["check"]).exits(0).says("no description changed");
    library.skill("pantry", "A handy helper for various everyday tasks.", &["shopping list"]);
    library.run(&["check"]).exits(1).says("pantry");
}

#[cfg(feature = "llm")]
#[test]
fn the_answers_that_release_0_2_stored_are_fresh_and_cost_no_call() {
    let (library, stored) = version_2();
    let checked = library.run(&["check", "--require-fresh", "--format", "json"]).exits(0).json();
    let counts = json!([{"router": "llm", "fresh": 14, "stale": 0, "unasked": 0, "passed": 13}]);
    assert!(holds(&checked["answers"], &counts), "{}", checked["answers"]);

    let server = crate::server::Server::start(|_, _| crate::server::response(500, &[], "down"));
    let settings = library.read("routeval.toml").replace("http://127.0.0.1:39055", &server.url);
    let record = library.write("routeval.toml", settings).json(&["run", "--router", "llm"]);
    assert_eq!(server.received().len(), 0);
    assert_eq!(crate::common::outcomes(&record, "llm"), crate::common::outcomes(&stored, "llm"));
}

#[cfg(feature = "llm")]
#[test]
fn an_edit_stales_the_answers_of_release_0_2_that_it_can_have_changed() {
    let (library, _) = version_2();
    library.skill("bike-repair", "Diagnose faults in a bicycle: brakes, gears and chains.", &["flat tyre"]);
    let answers = &library.json(&["check"])["answers"];
    assert!(holds(answers, &json!([{"fresh": 11, "stale": 3, "unasked": 0}])), "{answers}");
}
