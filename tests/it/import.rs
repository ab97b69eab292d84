//! `routeval import`

use crate::common::Library;

const QUERIES: &str = r#"{"evals": [
  {"query": "book a meeting with Priya Raghunathan", "should_trigger": true},
  {"query": "write to priya@corp.io", "should_trigger": false},
  {"query": "write to priya@corp.io", "should_trigger": false},
  {"prompt": "plan my week", "expected_output": "a plan"}
]}"#;

#[test]
fn it_prints_scrubbed_fixtures_and_counts_what_it_left_out() {
    // No library is needed.
    let library = Library::empty();
    let ran = library.write("queries.json", QUERIES).run(&["import", "queries.json", "--skill", "calendar"]);
    ran.exits(0)
        .says("Imported 2 cases")
        .says("Left out 1 duplicate and 1 test of a skill's output rather than of routing.")
        .never_says("riya");
    let lines: Vec<serde_json::Value> =
        ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        lines[0],
        serde_json::json!({"intent": "book a meeting with alice-example", "expected_skill": "calendar"})
    );
    assert_eq!(
        (lines.len(), lines[1].get("expected_skill"), &lines[1]["not_skills"][0]),
        (2, None, &"calendar".into())
    );
}

#[test]
fn writing_twice_adds_each_case_once_and_the_result_runs() {
    let library = Library::small();
    let import = ["import", "skills/calendar/evals/trigger-eval.json", "--write"];
    library.write(import[1], QUERIES).run(&import).exits(0).says("2 cases into skills/routing-eval.jsonl");
    library.run(&import).exits(0).says("Imported 0 cases").says("3 duplicates");
    library.run(&["run"]).exits(0).says("2 cases");
}

#[test]
fn a_malformed_row_is_named_and_the_rest_are_converted() {
    let library = Library::small();
    let ran = library
        .write("cases.csv", "Intent;Skill\nmy schedule;Calendar\nhello;\n")
        .run(&["import", "cases.csv"]);
    ran.exits(1).says("cases.csv:3:1: error").says("1 malformed");
    assert_eq!(ran.stdout, "{\"intent\": \"my schedule\", \"expected_skill\": \"calendar\"}\n");
}

#[test]
fn it_tells_of_the_cases_that_the_first_fixture_file_hides() {
    let library = Library::small();
    let [first, second] =
        ["calendar", "gift-advisor"].map(|skill| format!("skills/{skill}/eval_queries.json"));
    library.write(&first, QUERIES).write(&second, QUERIES);
    library.run(&["import", &first, "--write"]).exits(0).says("with no file, to import the other 3 cases");
}

#[test]
fn a_scenario_of_anthropics_guide_expects_its_skills() {
    let library = Library::small();
    for (file, skills, query) in [
        ("a.json", r#""skills": ["calendar", "flight-tracker"]"#, "book a meeting and track my flight"),
        ("gifts/b.json", r#""skill": "gift-advisor""#, "a gift idea"),
        ("gifts/c.json", r#""skills": []"#, "hello"),
    ] {
        let text = format!(r#"{{{skills}, "query": "{query}", "expected_behavior": ["Is polite"]}}"#);
        library.write(&format!("evaluations/{file}"), text);
    }
    let cases = &library.json(&["run"])["cases"];
    assert_eq!(cases.as_array().unwrap().len(), 2);
    assert_eq!(cases[0]["expected_skills"], serde_json::json!(["calendar", "flight-tracker"]));
    assert_eq!(cases[1]["expected_skill"], "gift-advisor");
}

#[test]
fn files_named_after_skills_are_imported_and_a_second_label_is_reported() {
    let library = Library::small();
    for skill in ["calendar", "gift-advisor"] {
        library
            .write(&format!("old/{skill}.json"), r#"[{"query": "plan a birthday", "should_trigger": true}]"#);
    }
    let ran = library.run(&["import", "old/calendar.json", "old/gift-advisor.json", "--write"]);
    ran.exits(0)
        .says("Imported 1 case")
        .says("old/gift-advisor.json:1:1: warning")
        .says("with another label");
}
