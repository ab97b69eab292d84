//! What users stored opens in every later release.
//!
//! `fixtures/formats/v1` is a library with each kind of file as release 0.1.0 wrote or read it, and
//! `expected.txt` is what that release made of them. Neither may be edited.

use std::fmt::Write;

use serde_json::Value;

use crate::common::{Library, Ran};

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
