//! `routeval add`

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use crate::common::{Library, Ran, column, outcomes};

const FLIGHTS: &str = "skills/flight-tracker/routing-eval.jsonl";

fn piped(library: &Library, args: &[&str], input: &str) -> Ran {
    let mut command = library.command(args);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

fn all_text_under(folder: &Path) -> String {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .map(|path| if path.is_dir() { all_text_under(&path) } else { fs::read_to_string(path).unwrap() })
        .collect()
}

#[test]
fn a_misroute_becomes_a_scrubbed_case_that_run_replays() {
    let library = Library::small();
    let request = "is Priya Raman's plane on my schedule? tell p.raman@fastmail.com";
    let ran = library.run(&["add", request, "--expect", "flight-tracker"]);
    ran.exits(0)
        .says("fails under the trigger router")
        .says("fires calendar")
        .never_says("Priya")
        .never_says("fastmail");
    assert_eq!(
        library.read(FLIGHTS),
        "{\"intent\": \"is alice-example's plane on my schedule? tell bob@example.com\", \"expected_skill\": \"flight-tracker\"}\n"
    );
    assert!(!all_text_under(&library.path("")).to_lowercase().contains("raman"));
    let record = library.json(&["run"]);
    assert_eq!(outcomes(&record, "trigger"), ["misrouted"]);
    assert_eq!(record["privacy"]["findings"], 0);
}

#[test]
fn it_says_when_the_case_does_not_misroute() {
    let library = Library::small();
    library.skill("mentor", "Advice.", &["kwame osei"]);
    library.run(&["add", "track my flight", "--expect", "flight-tracker"]).exits(0).says("already passes");
    library
        .run(&["add", "thank Kwame Osei", "--expect", "none"])
        .exits(0)
        .says("but failed with the real name");
    library
        .run(&["add", "ask Kwame Osei", "--expect", "mentor"])
        .exits(0)
        .says("but passed with the real name");
}

#[test]
fn null_cases_go_to_the_librarys_file() {
    let library = Library::small();
    library.run(&["add", "good morning", "skills/calendar", "--expect", "none"]).exits(0);
    assert_eq!(
        library.read("skills/routing-eval.jsonl"),
        "{\"intent\": \"good morning\", \"expected_skill\": null}\n"
    );

    let library = Library::small();
    library
        .cases(&[("hello", "")])
        .run(&["add", "good morning", "--expect", "none"])
        .exits(0)
        .says("routing-eval.jsonl:2");
    assert!(!library.path("skills/routing-eval.jsonl").exists());
}

#[test]
fn chosen_fixture_files_receive_the_case() {
    let library = Library::small();
    library.write("mine.jsonl", "").write("routeval.toml", "fixtures = [\"mine.jsonl\"]\n");
    library.run(&["add", "is it late", "--expect", "flight-tracker"]).exits(0);
    assert_eq!(column(&library.json(&["run"])["cases"], "file"), ["mine.jsonl"]);
}

#[test]
fn duplicates_are_refused_wherever_they_stand() {
    let library = Library::small();
    library.run(&["add", "is Priya late", "--expect", "flight-tracker"]).exits(0);
    let before = library.read(FLIGHTS);
    for (request, skill) in [("is Priya late", "flight-tracker"), ("Is Kwame late?", "calendar")] {
        library.run(&["add", request, "--expect", skill]).exits(1).says(&format!("duplicate of {FLIGHTS}:1"));
    }
    assert_eq!(library.read(FLIGHTS), before);
    assert!(!library.path("skills/calendar/routing-eval.jsonl").exists());
}

#[test]
fn bad_input_writes_nothing() {
    let library = Library::small();
    library.run(&["add", "is it late", "--expect", "flight-traker"]).exits(2).says("flight-tracker");
    library.run(&["add", "is it late", "--expect", "../.."]).exits(2).says("no skill named");
    library.run(&["add", " ", "--expect", "flight-tracker"]).exits(2).says("no request");
    library.run(&["add", "--expect", "flight-tracker"]).exits(2).says("no request");
    library.run(&["add", ".", "--expect", "flight-tracker"]).exits(2).says("routeval add - PATH");
    library
        .run(&["add", "is blue heron late", "--expect", "flight-tracker", "--entity", "blue hero"])
        .exits(2)
        .never_says("blue");
    piped(&library, &["add", "--expect", "flight-tracker"], &format!("fine\n{}", "long ".repeat(20_000)))
        .exits(2)
        .says("standard input:2");
    library.run(&["add", "is it late", "--expect", "flight-tracker", "--dry-run"]).exits(0).says("Would add");
    assert!(!library.path(FLIGHTS).exists());

    let array = "[\n{\"intent\": \"hi\", \"expected_skill\": null}\n]\n";
    library
        .write(FLIGHTS, array)
        .run(&["add", "is it late", "--expect", "flight-tracker"])
        .exits(2)
        .says("one case a line");
    assert_eq!(library.read(FLIGHTS), array);
}

#[test]
fn the_user_can_name_an_entity_or_allow_one() {
    let library = Library::small();
    let request = "is the Blue heron jet with Ada Lovelace late";
    library
        .run(&[
            "add",
            request,
            "--expect",
            "flight-tracker",
            "--entity",
            "blue heron",
            "--allow",
            "Ada Lovelace",
        ])
        .exits(0);
    let case: serde_json::Value = serde_json::from_str(&library.read(FLIGHTS)).unwrap();
    assert_eq!(case["intent"], "is the alice-example jet with Ada Lovelace late");
    library.run(&["scrub"]).exits(0);
}

#[test]
fn a_name_that_was_missed_leaves_the_line_that_was_written() {
    for request in ["is the blue heron late", "is the blue heron with Priya Raman late"] {
        let library = Library::small();
        let add =
            |flags: &[&str]| library.run(&[&["add", request, "--expect", "flight-tracker"], flags].concat());
        library.write(FLIGHTS, "# kept\r\n");
        add(&[]).exits(0);
        add(&["--entity", "blue heron", "--dry-run"]).exits(0).says("Would rewrite");
        assert!(library.read(FLIGHTS).contains("heron"));
        add(&["--entity", "blue heron"]).exits(0).says(&format!("Rewrote {FLIGHTS}:2"));
        let text = library.read(FLIGHTS);
        assert!(!text.contains("heron") && text.matches("\r\n").count() == 2, "{text}");
    }
}

#[test]
fn many_lines_share_their_placeholders_and_the_files_line_ends() {
    let library = Library::small();
    library.write(FLIGHTS, "# kept\r\n# no line end");
    let input = "is Priya late\r\n\r\ndid Kwame land with Priya\r\nis Priya late\r\nsay \"when\" \\ now";
    let ran = piped(&library, &["add", "-", ".", "--expect", "flight-tracker", "--format", "json"], input);
    assert_eq!(
        serde_json::json!(column(&ran.exits(1).json()["cases"], "line")),
        serde_json::json!([3, 4, null, 5])
    );
    let line = |intent| format!("{{\"intent\": \"{intent}\", \"expected_skill\": \"flight-tracker\"}}\r\n");
    let lines =
        ["is alice-example late", "did bob-example land with alice-example", r#"say \"when\" \\ now"#]
            .map(line);
    assert_eq!(library.read(FLIGHTS), format!("# kept\r\n# no line end\r\n{}", lines.concat()));
}

#[test]
fn twenty_at_once_lose_no_line_and_repeat_none() {
    let library = Library::small();
    let start = |n: usize| {
        let request = format!("is plane {} late", n % 20);
        library
            .command(&["add", &request, "--expect", "flight-tracker"])
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    let children: Vec<_> = (0..30).map(start).collect();
    let codes: Vec<_> = children.into_iter().map(|mut child| child.wait().unwrap().code().unwrap()).collect();
    assert_eq!([0, 1].map(|code| codes.iter().filter(|exit| **exit == code).count()), [20, 10]);
    assert_eq!(library.json(&["run"])["cases"].as_array().unwrap().len(), 20);
    assert_eq!(fs::read_dir(library.path("skills/flight-tracker")).unwrap().count(), 2);
}

#[test]
fn it_neither_hides_other_tools_cases_nor_takes_a_library_for_a_request() {
    let library = Library::small();
    library.run(&["add", "skills", "--expect", "calendar"]).exits(2).says("routeval add - PATH");
    library.write("routing-eval.csv", "intent,skill\nwhen do we land,flight-tracker\n");
    library.run(&["add", "my schedule", "--expect", "calendar"]).exits(2).says("routeval import --write");
    assert!(!library.path("skills/calendar/routing-eval.jsonl").exists());
}
