//! The drop-ins for gbrain's commands, and its matcher as a router.

use crate::common::{Library, Ran, column, outcomes, strings};
use serde_json::{Value, json};

fn with_cases(library: Library, lines: &[Value]) -> Library {
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    library.write("skills/calendar/routing-eval.jsonl", text);
    library
}

fn case(intent: &str, skill: Option<&str>) -> Value {
    json!({"intent": intent, "expected_skill": skill})
}

fn issues(ran: &Ran) -> Vec<String> {
    let issue =
        |issue: &Value| ["severity", "type", "skill"].map(|key| issue[key].as_str().unwrap()).join(" ");
    ran.json()["report"]["issues"].as_array().unwrap().iter().map(issue).collect()
}

#[test]
fn routing_eval_judges_as_gbrain_does() {
    let library = with_cases(
        Library::small(),
        &[
            json!({"intent": "Show MY-SCHEDULE, then ingest this", "expected_skill": "calendar", "ticket": 7}),
            case("what is on tomorrow", Some("calendar")),
            case("a gift idea for lunch", Some("calendar")),
            case("put the housewarming on my schedule", Some("calendar")),
            json!({"intent": "housewarming on my schedule", "expected_skill": "calendar", "ambiguous_with": ["gift-advisor"]}),
            json!({"intent": "my scheduler crashed", "expected_skill": null, "ambiguous_with": ["calendar"]}),
            case("ingest this please", None),
        ],
    );
    library.write("gbrain.yml", "");
    library.skill("ingest", "Take in content.", &["Generic \"ingest this\" requests"]);
    let output = library.run(&["routing-eval", "--json"]).exits(1).json();
    let report = &output["report"];
    let expected = ["pass", "missed", "missed", "ambiguous", "pass", "false_positive", "pass"];
    assert_eq!(column(&report["details"], "outcome"), expected);
    let totals = ["totalCases", "passed", "missed", "ambiguous", "falsePositives"].map(|key| &report[key]);
    assert_eq!(totals, [7, 3, 2, 1, 1]);
    assert_eq!(report["top1Accuracy"], 3.0 / 7.0);
    let first = &report["details"][0];
    assert_eq!(strings(&first["matchedSkills"]), ["calendar", "ingest"]);
    assert_eq!((&first["fixture"]["ticket"], first.get("note")), (&json!(7), None));
    assert!(first["fixture"]["source"].as_str().unwrap().ends_with("routing-eval.jsonl"));
    let keys: Vec<_> = output.as_object().unwrap().keys().collect();
    assert_eq!(
        keys,
        ["ok", "skillsDir", "resolverFile", "report", "lintIssues", "malformedFixtures", "error", "message"]
    );

    let record = library.json(&["run", "--router", "gbrain"]);
    assert_eq!(
        outcomes(&record, "gbrain"),
        ["pass", "missed", "misrouted", "ambiguous", "pass", "false_positive", "pass"]
    );
    library
        .run(&["routing-eval"])
        .says("skills/calendar/routing-eval.jsonl:4: ambiguous")
        .says("gift-advisor matched by: housewarming (skills/gift-advisor/SKILL.md:6)")
        .says("The triggers pass 3 of 7 cases")
        .says("FAIL 2 missed, 1 ambiguous, 1 false positive");
}

#[test]
fn an_unquoted_cell_stays_one_phrase() {
    let cases =
        [case("the forecast please", Some("weather")), case("the forecast, rain too", Some("weather"))];
    let library = with_cases(Library::small(), &cases);
    library.skill("weather", "Tell the weather.", &[]);
    library.write("AGENTS.md", "| forecast, rain | `skills/weather/SKILL.md` |\n");
    let output = library.run(&["routing-eval", "--json"]).json();
    assert_eq!(column(&output["report"]["details"], "outcome"), ["missed", "pass"]);
    assert!(output["resolverFile"].as_str().unwrap().ends_with("AGENTS.md"));
    let record = library.json(&["run", "--router", "gbrain,trigger"]);
    assert_eq!(outcomes(&record, "gbrain"), ["missed", "pass"]);
    assert_eq!(outcomes(&record, "trigger"), ["pass", "pass"]);
}

#[test]
fn lint_issues_and_malformed_lines_fail() {
    let library = Library::small();
    let lines =
        "// comment\n# comment\n\n{\"intent\": \"My schedule!\", \"expected_skill\": \"calendar\"}\r\n";
    library.write("skills/calendar/routing-eval.jsonl", lines);
    assert_eq!(library.run(&["routing-eval", "--json"]).exits(1).json()["report"]["passed"], 1);
    let more = "{\"intent\": \"x\", \"expected_skill\": \"Calendar\"}\n{\"intent\": \" \", \"expected_skill\": null}\n\
                {\"intent\": \"x\", \"not_skills\": [\"calendar\"]}\n{oops\n[1]\n";
    library.write("skills/calendar/routing-eval.jsonl", format!("{lines}{more}"));
    let output = library.run(&["routing-eval", "--json"]).exits(1).json();
    let reasons = ["intent_copies_trigger", "unknown_expected_skill", "invalid_shape", "invalid_shape"];
    assert_eq!(column(&output["lintIssues"], "reason"), reasons);
    assert_eq!(column(&output["malformedFixtures"], "line"), [8, 9]);
}

#[test]
fn only_the_first_level_is_read_and_no_cases_pass() {
    let library = Library::small();
    for folder in ["", "skills/", "skills/_draft/", "skills/.old/", "skills/group/inner/"] {
        library.write(&format!("{folder}routing-eval.jsonl"), "{broken");
    }
    let ran = library.run(&["routing-eval", "--json", "--llm"]);
    assert!(ran.exits(0).stdout.contains("\"top1Accuracy\": 1,"));
    assert!(ran.stderr.contains("--llm"));
    library.run(&["routing-eval"]).exits(0).says("Nothing was tested");
}

#[test]
fn the_folder_is_found_in_gbrains_order() {
    let library = Library::small();
    for folder in ["named", "workspace/skills", "deep/er", "home/.openclaw/workspace/skills"] {
        library.write(&format!("{folder}/RESOLVER.md"), "# Empty\n");
    }
    let found = |variables: &[(&str, &str)]| {
        let mut command = library.command(&["routing-eval", "--json"]);
        command.current_dir(library.path("deep/er"));
        command.envs(variables.iter().map(|(name, folder)| (name, library.path(folder))));
        let output = Ran::from(command.output().unwrap()).json();
        std::fs::canonicalize(output["skillsDir"].as_str().unwrap()).unwrap()
    };
    let real = |folder| std::fs::canonicalize(library.path(folder)).unwrap();
    assert_eq!(found(&[("GBRAIN_SKILLS_DIR", "named"), ("OPENCLAW_WORKSPACE", "workspace")]), real("named"));
    assert_eq!(found(&[("OPENCLAW_WORKSPACE", "workspace")]), real("workspace/skills"));
    assert_eq!(found(&[]), real("skills"));
    std::fs::remove_dir_all(library.path("skills")).unwrap();
    assert_eq!(found(&[]), real("home/.openclaw/workspace/skills"));
}

#[test]
fn a_missing_folder_or_resolver_is_an_error() {
    let library = Library::empty();
    assert_eq!(library.run(&["routing-eval", "--json"]).exits(2).json()["error"], "no_skills_dir");
    assert_eq!(library.run(&["check-resolvable", "--json"]).exits(1).json()["error"], "no_skills_dir");
    library.run(&["routing-eval", "--skills-dir", "nowhere"]).exits(2).says("nowhere is not a folder");
    library.skill("weather", "Tell the weather.", &[]);
    let output = library.run(&["routing-eval", "--json"]).exits(2).json();
    assert_eq!((&output["error"], &output["report"]), (&json!("no_resolver"), &Value::Null));
    assert_eq!(
        issues(library.run(&["check-resolvable", "--json"]).exits(1)),
        ["error missing_file RESOLVER.md"]
    );
}

#[test]
fn text_masks_an_intent_unless_revealed() {
    let library = with_cases(Library::small(), &[case("mail jane.roe@gmail.com the plan", Some("calendar"))]);
    library.run(&["routing-eval"]).exits(1).says("the plan").never_says("jane.roe");
    library.run(&["routing-eval", "--reveal"]).says("jane.roe@gmail.com");
}

#[test]
fn json_differs_from_gbrains_only_by_the_denylist() {
    let mut noted = case("a gift idea for Zorblat", Some("gift-advisor"));
    noted["notes"] = json!([{"name": "ask Kwame Osei"}]);
    let mut allowed = case("email Ada Lovelace my schedule", Some("calendar"));
    allowed["allow_entities"] = json!(["Ada Lovelace"]);
    let library = with_cases(Library::small(), &[noted, allowed, case("ask for it", Some("zorblat-notes"))]);
    library.skill("zorblat-notes", "Notes.", &["ask for it now", "see Zorblat"]);
    library.skill("minutes", "Minutes.", &["see Zorblat"]);
    library
        .write("names.txt", "Zorblat")
        .write("routeval.toml", "[privacy]\ndenylist = ['names.txt']\n[gate]\nunknown = 1\n");

    let mut masked = library.run(&["routing-eval", "--json"]).exits(1).json();
    let revealed = library.run(&["routing-eval", "--json", "--reveal"]).exits(1).json();
    let first = &mut masked["report"]["details"][0]["fixture"];
    assert_eq!(first["intent"], "a gift idea for [denylist]");
    // A name that is only guessed stays, as in gbrain's own output.
    first["intent"] = json!("a gift idea for Zorblat");
    assert_eq!(masked, revealed);
    assert_eq!(
        library.run(&["routing-eval", "--json", "--privacy", "off"]).never_says("no effect").json(),
        revealed
    );
    for line in [&["check-resolvable"][..], &["check-resolvable", "--json"]] {
        library.run(line).exits(0).says("see [denylist]").says("zorblat-notes").never_says("see zorblat");
    }
}

#[test]
fn check_resolvable_reports_each_type() {
    let cases = [
        case("no words in common", Some("calendar")),
        case("a gift idea", None),
        case("my schedule", Some("calendar")),
    ];
    let library = with_cases(Library::small(), &cases);
    library.skill("lost", "No trigger.", &[]).skill("listed", "Only a row.", &[]).skill(
        "stray",
        "Not listed.",
        &["stray cat"],
    );
    library.skill("party", "Plan parties.", &["Housewarming"]).skill(
        "ingest",
        "Always on.",
        &["flight status"],
    );
    library.write(
        "skills/RESOLVER.md",
        "- listed: only a row\n| \"boo\" | `skills/ghost/SKILL.md` |\n| x | GStack: y |\n",
    );
    let names = ["calendar", "gift-advisor", "flight-tracker", "lost", "listed", "party", "ingest"];
    let skills = names.map(|name| json!({"name": name, "path": format!("{name}/SKILL.md")}));
    library.write("skills/manifest.json", json!({"skills": skills}).to_string());
    let ran = library.run(&["check-resolvable", "--json"]);
    assert_eq!(
        issues(ran.exits(1)),
        [
            "error unreachable lost",
            "error missing_file skills/ghost/SKILL.md",
            "warning orphan_trigger stray",
            "warning mece_overlap gift-advisor, party",
            "warning mece_gap lost",
            "warning mece_gap listed",
            "warning routing_miss calendar",
            "warning routing_false_positive negative-case",
            "warning routing_fixture_lint calendar",
        ]
    );
    let summary = json!({"total_skills": 7, "reachable": 6, "unreachable": 1, "overlaps": 1, "gaps": 2});
    assert_eq!(ran.json()["report"]["summary"], summary);

    library.write("skills/manifest.json", "{\"skills\": [{\"name\": \"calendar\"}]}");
    let from_disk = library.run(&["check-resolvable", "--json"]);
    assert_eq!(from_disk.never_says("orphan_trigger").json()["report"]["summary"]["total_skills"], 8);
}

#[test]
fn strict_fails_on_warnings_and_fix_changes_nothing() {
    let library = with_cases(Library::small(), &[case("no words in common", Some("calendar"))]);
    let before = library.read("skills/calendar/SKILL.md");
    library
        .run(&["check-resolvable", "--fix", "--verbose"])
        .exits(0)
        .says("not routing")
        .says("A trigger leads to 3 of 3 skills");
    assert_eq!(library.read("skills/calendar/SKILL.md"), before);
    let output = library.run(&["check-resolvable", "--strict", "--json"]).exits(1).json();
    assert_eq!([&output["ok"], &output["report"]["ok"]], [false, true]);
    assert_eq!([&output["autoFix"], &output["deferred"]], [&Value::Null, &json!([])]);
}
