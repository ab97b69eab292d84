//! Cases with `before`.

use serde_json::{Value, json};

use crate::common::{Library, column, outcomes};

const FILE: &str = "routing-eval.jsonl";

/// The same words, after the assistant said `said`.
pub fn follow_up(said: &str, skill: &str) -> String {
    let before = json!([{"role": "user", "text": "help me out"}, {"role": "assistant", "text": said}]);
    format!("{}\n", json!({"intent": "yes, do that", "before": before, "expected_skill": skill}))
}

#[test]
fn earlier_turns_tell_cases_apart_and_offline_routers_read_the_intent_alone() {
    let library = Library::small();
    let alone = r#"{"intent": "yes, do that", "expected_skill": "calendar""#;
    let plain = library.write(FILE, format!("{alone}}}")).json(&["run"])["cases"][0].clone();
    let empty = library.write(FILE, format!("{alone}, \"before\": []}}")).json(&["run"])["cases"][0].clone();
    assert_eq!((&plain["id"], &empty["before"]), (&empty["id"], &Value::Null));

    let cases =
        [("Shall I book a meeting?", "calendar"), ("Move it?", "calendar"), ("A gift idea?", "gift-advisor")];
    library.write(FILE, cases.map(|(said, skill)| follow_up(said, skill)).concat());
    let record = library.json(&["run"]);
    let ids = column(&record["cases"], "id");
    assert!(ids[0] != ids[1] && ids[0] != &plain["id"]);
    assert_eq!(record["cases"][0]["before"][1], json!({"role": "assistant", "text": cases[0].0}));
    assert_eq!(outcomes(&record, "trigger"), ["missed"; 3]);
    library.run(&["run"]).says("\"yes, do that\" after \"Move it?\"");
    library.run(&["lint"]).never_says("duplicate-case").never_says("contradictory-cases");
    library.write(FILE, follow_up("Move it?", "calendar").repeat(2)).run(&["lint"]).says("duplicate-case");
}

#[test]
fn a_bad_shape_is_named() {
    let long = json!([{"role": "user", "text": "word ".repeat(14_000)}]).to_string();
    for (before, message) in [
        (r#""hello""#, "`before` must be a list"),
        (r#"["hello"]"#, "turn 1 of `before` is not an object"),
        (
            r#"[{"role": "User", "text": "a"}, {"role": "system", "text": "b"}]"#,
            "turn 2 of `before` needs the `role`",
        ),
        (r#"[{"role": "user", "content": "a"}]"#, "needs a `text`"),
        (r#"[{"role": "user", "text": " "}]"#, "needs a `text`"),
        (&long, "`before` is longer than the limit"),
    ] {
        let good = follow_up("Move it?", "calendar");
        let bad = format!(r#"{{"intent": "yes", "expected_skill": null, "before": {before}}}"#);
        Library::small().write(FILE, good + &bad).run(&["run"]).exits(1).says("jsonl:2").says(message);
    }
}

#[test]
fn an_earlier_turn_is_as_private_as_the_intent() {
    const ADDRESS: &str = "priya.raman@gmail.com";
    let (library, case) = (Library::small(), follow_up(&format!("Shall I invite {ADDRESS}?"), "calendar"));
    library.write(FILE, &case);
    for format in ["table", "json", "markdown", "junit", "github", "sarif", "csv", "html"] {
        library.run(&["run", "--format", format]).exits(1).never_says(ADDRESS);
    }
    library.run(&["run", "--reveal"]).says(ADDRESS);
    library.run(&["import", FILE]).says("\"before\"").says("Shall I invite").never_says(ADDRESS);
    library.run(&["scrub", "--fix"]).exits(0);
    assert!(!library.read(FILE).contains(ADDRESS) && library.read(FILE).contains("Shall I invite"));

    let spread = "[{\n\"intent\": \"yes\", \"expected_skill\": null, \"allow_entities\": [\"Priya Raman\"],\n\
                  \"before\": [\n{\"role\": \"user\", \"text\": \"call Priya Raman\"}\n]\n}]";
    library.write(FILE, spread).run(&["scrub"]).exits(0);
    library.write(FILE, spread.replace("[\"Priya Raman\"]", "[]")).run(&["scrub"]).exits(1);
}
