//! The CI formats, on intents that try to be markup, commands and formulas.

use crate::common::{Library, Ran};

const HOSTILE: [&str; 6] = [
    "<b>&\"quoted\"</b> ]]> it's",
    "first\n::error file=x::second 100%",
    "a | b `c` [d](e) @team-example",
    "=SUM(A1:A9)",
    "\u{1b}[31mred\u{0}\r\u{ffff}",
    "=SUM(A1:A9)",
];

fn hostile() -> Library {
    let library = Library::small();
    let mut cases: Vec<_> = HOSTILE.iter().map(|intent| (*intent, "calendar")).collect();
    cases.push(("a gift idea", "gift-advisor"));
    library.cases(&cases).write("routeval.toml", "[privacy]\nmode = 'off'");
    library
}

fn render(library: &Library, format: &str) -> String {
    let ran = library.run(&["run", "--format", format]);
    ran.exits(1);
    assert!(!ran.stdout.contains(['\u{1b}', '\0', '\r']), "{format}");
    ran.stdout
}

fn elements(xml: &str, name: &str) -> usize {
    roxmltree::Document::parse(xml).unwrap().descendants().filter(|node| node.has_tag_name(name)).count()
}

#[test]
fn junit_parses_and_names_each_case_once() {
    let xml = render(&hostile(), "junit");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let tests = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let names: Vec<_> = tests.map(|test| test.attribute("name").unwrap()).collect();
    assert!(names[0].starts_with(HOSTILE[0]) && names[1].starts_with(HOSTILE[1]));
    assert_eq!(names.iter().collect::<std::collections::HashSet<_>>().len(), 7);
    assert_eq!((elements(&xml, "failure"), document.root_element().attribute("failures")), (6, Some("6")));
}

#[test]
fn junit_and_annotations_fail_exactly_when_the_gate_does() {
    let library = hostile();
    let errors = |limit: &str| {
        let output = |format| library.run(&["run", "--min-accuracy=0", limit, "--format", format]).stdout;
        (
            elements(&output("junit"), "failure"),
            output("github").lines().filter(|line| line.starts_with("::error")).count(),
        )
    };
    assert_eq!(errors("--max-tokens=99999"), (0, 0));
    assert_eq!(errors("--max-tokens=1"), (1, 1));
    library.write("skills/routing-eval.jsonl", "{oops");
    assert_eq!(errors("--max-tokens=99999"), (1, 1));
}

#[test]
fn an_annotation_is_one_line_whatever_the_intent_or_path() {
    let library = hostile();
    library.write("a,b.routing-eval.jsonl", r#"{"intent": "x", "expected_skill": "calendar"}"#);
    let annotations = render(&library, "github");
    assert_eq!(annotations.lines().count(), 7);
    assert!(annotations.starts_with("::error file=a%2Cb.routing-eval.jsonl,line=1,"));
    assert!(annotations.contains("first%0A::error file=x::second 100%25"));
}

#[test]
fn sarif_has_a_rule_and_a_place_for_each_result() {
    let sarif: serde_json::Value = serde_json::from_str(&render(&hostile(), "sarif")).unwrap();
    let run = &sarif["runs"][0];
    assert_eq!(
        (run["results"].as_array().unwrap().len(), &run["tool"]["driver"]["rules"][0]["id"]),
        (6, &run["results"][0]["ruleId"])
    );
    assert_eq!(run["results"][1]["locations"][0]["physicalLocation"]["region"]["startLine"], 2);
}

#[test]
fn sarif_shows_a_placeholder_as_text() {
    let library = Library::small();
    library.cases(&[("fill in {0} and {{date}}", "calendar")]);
    let sarif: serde_json::Value = serde_json::from_str(&render(&library, "sarif")).unwrap();
    let message = sarif["runs"][0]["results"][0]["message"]["text"].as_str().unwrap();
    assert!(message.contains("fill in {{0}} and {{{{date}}}}"), "{message}");
}

#[test]
fn csv_keeps_the_text_and_disarms_formulas() {
    let library = hostile();
    library.run(&["run", "--output", "csv=out.csv"]).exits(1);
    let csv = library.read("out.csv");
    let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(
        (rows.len(), &rows[0][3], &rows[3][3], &rows[9][3]),
        (21, HOSTILE[0], HOSTILE[1], "'=SUM(A1:A9)")
    );
}

#[test]
fn markdown_shows_markup_as_text() {
    let markdown = render(&hostile(), "markdown");
    assert!(markdown.contains(r"a \| b \`c\` \[d\](e) @&#8203;team") && !markdown.contains("<b>"));
    assert_eq!(markdown.lines().filter(|line| line.starts_with("| routing-eval.jsonl:")).count(), 6);
}

#[test]
fn a_saved_record_renders_as_the_run_did() {
    let library = hostile();
    let formats = ["json", "table", "junit", "markdown", "github", "sarif", "csv"];
    let outputs = formats.map(|format| format!("--output={format}=out.{format}"));
    library.run(&[&["run"], &outputs.each_ref().map(String::as_str)[..]].concat()).exits(1).says("FAIL");
    for format in formats {
        library.run(&["report", "out.json", &format!("--output={format}=again")]).exits(1);
        assert_eq!(library.read("again"), library.read(&format!("out.{format}")), "{format}");
    }
}

#[test]
fn bad_destinations_and_records_are_refused_with_a_remedy() {
    let library = hostile();
    library.run(&["run", "--output", "junit=missing/out.xml"]).exits(2).says("its folder does not exist");
    library.run(&["run", "--output", "junti=out.xml"]).exits(2).says("Did you mean `junit`?");
    library
        .write("new.json", r#"{"version": 2}"#)
        .run(&["report", "new.json"])
        .exits(2)
        .says("Upgrade routeval");
    library
        .write("list.json", r#"{"version": 1}"#)
        .run(&["report", "list.json"])
        .exits(2)
        .says("routeval run --format json");
}

#[test]
fn github_actions_gets_annotations_and_a_summary_beside_clean_output() {
    let library = hostile();
    library.write("summary.md", "earlier step\n");
    let run = |format: &str| -> Ran {
        let mut command = library.command(&["run", "--format", format]);
        command
            .env("GITHUB_ACTIONS", "true")
            .env("GITHUB_STEP_SUMMARY", "summary.md")
            .output()
            .unwrap()
            .into()
    };
    let annotations = |text: &str| text.lines().filter(|line| line.trim_start().starts_with("::")).count();
    let json = run("json");
    assert_eq!((json.json()["version"].as_u64(), annotations(&json.stderr)), (Some(1), 6));
    assert!(library.read("summary.md").starts_with("earlier step\n## routeval: failed"));
    assert_eq!(annotations(&run("table").stdout), 6);
    let github = run("github");
    assert_eq!((annotations(&github.stdout), annotations(&github.stderr)), (6, 0));
}

#[test]
fn annotations_name_files_from_the_top_of_the_repository() {
    let library = Library::small();
    library.cases(&[("hello", "calendar")]).write(".git/HEAD", "");
    for (format, place) in [("github", "file=routing-eval.jsonl,"), ("sarif", "\"routing-eval.jsonl\"")] {
        let mut command = library.command(&["run", "..", "--format", format]);
        Ran::from(command.current_dir(library.path("skills")).output().unwrap()).says(place);
    }
}

#[test]
fn a_report_never_replaces_what_the_run_reads() {
    let library = Library::small();
    library.cases(&[("hello", "")]).write("mine.jsonl", library.read("routing-eval.jsonl"));
    for input in ["routing-eval.jsonl", "routing-baseline.jsonl", "skills/calendar/SKILL.md", "mine.jsonl"] {
        let output = format!("csv={input}");
        library
            .run(&["run", "--fixtures", "mine.jsonl", "--output", &output])
            .exits(2)
            .says("routeval reads");
    }
    assert!(library.read("mine.jsonl").contains("hello"));
}

#[test]
fn every_pre_commit_hook_runs_on_a_commit_that_only_deletes() {
    let hooks: Vec<_> = include_str!("../../.pre-commit-hooks.yaml").split("- id: ").skip(1).collect();
    assert_eq!(hooks.len(), 4);
    for hook in hooks {
        assert!(hook.lines().any(|line| line == "  always_run: true"), "{hook}");
    }
}

#[test]
fn no_format_passes_a_command_to_a_ci_runner_or_a_terminal() {
    let intent = "x\n::error::boom ##[error]a ##vso[task.complete] \u{9b}2J \u{202e}";
    let library = Library::small();
    library.cases(&[(intent, "calendar")]);
    for format in ["table", "json", "junit", "sarif", "markdown", "csv", "html"] {
        let text = render(&library, format);
        assert!(
            text.contains("boom") && !text.lines().any(|line| line.trim_start().starts_with("::error")),
            "{format}"
        );
        for command in ["##[", "##vso[", "\u{9b}", "\u{202e}"] {
            assert!(!text.contains(command), "{format}: {command:?}");
        }
    }
    assert_eq!(library.json(&["run"])["cases"][0]["intent"], intent);
    let xml = render(&library, "junit");
    let xml = roxmltree::Document::parse(&xml).unwrap();
    let name = xml.descendants().find(|node| node.has_tag_name("testcase")).unwrap().attribute("name");
    assert!(name.unwrap().contains("::error::boom ##[error]a"));
}

#[test]
fn json_that_is_printed_in_parts_equals_the_whole() {
    let library = Library::example();
    for command in [&["run"][..], &["check", "--fixtures", "none.jsonl"]] {
        library.write("none.jsonl", "");
        let ran = library.run(&[command, &["--format", "json", "--output", "json=out.json"]].concat());
        assert_eq!(ran.stdout, library.read("out.json"));
    }
}
