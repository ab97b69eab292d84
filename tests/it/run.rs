//! `routeval run`: outcomes, figures, the gate and the terminal report.

use std::process::Stdio;

use crate::common::{Library, column, outcomes, strings};
use serde_json::json;

/// One case for each outcome under `trigger`.
fn every_outcome() -> Library {
    let library = Library::small();
    library.cases(&[
        ("a gift idea for my aunt", "gift-advisor"),
        ("what present suits a wedding", "gift-advisor"),
        ("put the housewarming in the diary", "calendar"),
        ("check flight status against my schedule", "flight-tracker"),
        ("the housewarming was fun", ""),
        ("good morning", ""),
    ]);
    library
}

#[test]
fn the_example_library_passes_and_its_routers_differ() {
    let library = Library::example();
    library
        .run(&["run"])
        .exits(0)
        .says("PASS no case newly fails")
        .says("0 broken, 0 fixed, 0 new, 0 removed");
    let record = library.json(&["run"]);
    let paraphrases: Vec<_> = column(&record["routers"], "metrics")
        .iter()
        .map(|m| m["paraphrase"]["accuracy"].as_f64().unwrap())
        .collect();
    assert!(paraphrases[0] < 0.05 && paraphrases[1] > 0.25 && paraphrases[2] > 0.25, "{paraphrases:?}");
}

#[test]
fn outcomes_and_figures_match_a_count_by_hand() {
    let record = every_outcome().json(&["run", "--router", "trigger"]);
    assert_eq!(
        outcomes(&record, "trigger"),
        ["pass", "missed", "misrouted", "ambiguous", "false_positive", "pass"]
    );
    assert_eq!(
        column(&record["cases"], "kind"),
        ["echo", "paraphrase", "paraphrase", "echo", "null", "null"]
    );
    let metrics = &record["routers"][0]["metrics"];
    assert_eq!(metrics["accuracy"], 2.0 / 6.0);
    assert_eq!(metrics["echo"], json!({"cases": 2, "passed": 1, "accuracy": 0.5}));
    assert_eq!(metrics["paraphrase"], json!({"cases": 2, "passed": 0, "accuracy": 0.0}));
    assert_eq!(
        (&metrics["hit_at_1"], &metrics["mrr"], &metrics["false_positive_rate"]),
        (&json!(0.5), &json!(0.5), &json!(0.5))
    );
    let gift = &metrics["per_skill"][2];
    assert_eq!(
        (&gift["skill"], &gift["precision"], &gift["recall"]),
        (&json!("gift-advisor"), &json!(1.0 / 3.0), &json!(0.5))
    );
    assert_eq!(metrics["thieves"][0], json!({"skill": "gift-advisor", "cases": 2}));
    // The skill that made a case ambiguous fired wrongly, and took nothing.
    assert_eq!(metrics["per_skill"][0]["stolen"], 1);
    assert_eq!(metrics["thieves"].as_array().unwrap().len(), 1);
}

#[test]
fn ndcg_discounts_by_rank_and_compare_works_it_out_for_an_old_record() {
    let library = Library::small();
    library.cases(&[
        ("housewarming gift idea", "gift-advisor"),
        ("a birthday gift idea, suggest presents at the gates", "flight-tracker"),
        ("zxqv", "calendar"),
        ("good morning", ""),
    ]);
    let mut record = library.json(&["run", "--router", "bm25,trigger"]);
    let ndcg = record["routers"][0]["metrics"].as_object_mut().unwrap().remove("ndcg_at_5").unwrap();
    assert!((ndcg.as_f64().unwrap() - (1.0 + 1.0 / 3_f64.log2()) / 3.0).abs() < 1e-12, "{ndcg}");
    library
        .write("old.json", record.to_string())
        .run(&["compare", "old.json", "--all"])
        .exits(0)
        .says("0.544");
}

#[test]
fn a_ratio_with_no_cases_is_undefined() {
    let library = Library::small();
    let metrics = library.cases(&[("good morning", "")]).json(&["run"])["routers"][0]["metrics"].take();
    assert!(
        metrics["hit_at_1"].is_null() && metrics["mrr"].is_null() && metrics["echo"]["accuracy"].is_null()
    );
    library.run(&["run", "--min-paraphrase-accuracy", "0.5"]).exits(1).says("no case to measure");
}

#[test]
fn a_misroute_says_what_fired_and_where_that_is_written() {
    every_outcome()
        .run(&["run"])
        .exits(1)
        .says("routing-eval.jsonl:3 misrouted \"put the housewarming in the diary\" expected calendar; fired gift-advisor")
        .says("gift-advisor: \"housewarming\" in its trigger, skills/gift-advisor/SKILL.md:6")
        .says("Most often fired wrongly: gift-advisor (2)")
        .says("4 of 6 cases failed");
}

#[test]
fn triggers_match_whole_words_in_every_script() {
    let library = Library::empty();
    library.skill("design", "Screens.", &["ui"]).skill(
        "gift",
        "Presents.",
        &["선물 추천", "礼物", "Café crème"],
    );
    library.skill("docs", "Manuals.", &["API 文档", "c++", "code-example"]).skill(
        "funds",
        "Money.",
        &["fund", "example"],
    );
    let cases = [
        ("build the guide", ""),
        ("fix the UI, please", "design"),
        ("这个UI很丑", "design"),
        ("친구 생일 선물 추천해줘", "gift"),
        ("我想买礼物给妈妈", "gift"),
        ("CAFE CREME voucher", "gift"),
        ("call the api", ""),
        ("更新api文档吧", "docs"),
        ("go with plan c", ""),
        ("port it to C++", "docs"),
        ("write to fund-a about widget-example and Bob-Example.md", ""),
        ("show a code-example", "docs"),
    ];
    library.cases(&cases).run(&["run", "--router", "trigger", "--privacy", "off"]).exits(0);
}

#[test]
fn neutral_skills_are_dropped_unless_the_case_names_them() {
    let library = Library::small();
    library.write("gbrain.yml", "");
    library.skill("ingest", "Takes everything in.", &["save"]).write(
        "routing-eval.jsonl",
        r#"{"intent": "save this gift idea", "expected_skill": "gift-advisor"}
{"intent": "save this", "expected_skill": "ingest"}
{"intent": "save this", "not_skills": ["ingest"]}
{"intent": "save me", "expected_skill": null}
{"intent": "gift idea on my schedule", "expected_skill": "calendar", "ambiguous_with": ["gift-advisor"]}
{"intent": "a gift idea", "expected_skill": "calendar", "ambiguous_with": ["gift-advisor"]}
{"intent": "a gift idea", "expected_skill": null, "ambiguous_with": ["gift-advisor"]}
{"intent": "a gift idea", "not_skills": ["calendar"]}
"#,
    );
    let expected = ["pass", "pass", "false_positive", "pass", "pass", "missed", "false_positive", "pass"];
    assert_eq!(outcomes(&library.json(&["run"]), "trigger"), expected);
    library.write("routeval.toml", "always_on = []");
    assert_eq!(outcomes(&library.json(&["run"]), "trigger")[0], "ambiguous");
}

#[test]
fn several_expected_skills_are_scored_as_a_set_or_in_order() {
    let library = Library::small();
    library.write(
        "routing-eval.jsonl",
        r#"{"intent": "gift idea, then my schedule", "expected_skills": ["calendar", "gift-advisor"]}
{"intent": "gift idea, then my schedule", "expected_chain": ["gift-advisor", "calendar"]}
{"intent": "gift idea, then my schedule", "expected_chain": ["calendar", "gift-advisor"]}
{"intent": "gift idea, then the diary", "expected_skills": ["calendar", "gift-advisor"]}
"#,
    );
    let record = library.json(&["run"]);
    assert_eq!(outcomes(&record, "trigger"), ["pass", "pass", "misrouted", "missed"]);
    let expected = json!({"cases": 4, "exact_match": 0.5, "set_f1": (3.0 + 2.0 / 3.0) / 4.0, "order": 0.5});
    assert_eq!(record["routers"][0]["metrics"]["multi_skill"], expected);
}

#[test]
fn the_gated_router_follows_the_library_unless_one_is_named() {
    let library = Library::small();
    library.cases(&[("good morning", "")]);
    let gated = |args: &[&str]| library.json(args)["gate"]["router"].take();
    assert_eq!(gated(&["run"]), "trigger");
    for name in ["a", "b", "c"] {
        library.skill(name, "No triggers here.", &[]);
    }
    assert_eq!(gated(&["run"]), "bm25");
    library.write("routeval.toml", "[gate]\nrouter = 'trigger'");
    assert_eq!(gated(&["run"]), "trigger");
    assert_eq!(gated(&["run", "--router", "fuzzy,bm25"]), "fuzzy");
    library.run(&["run", "--router", "bm52"]).exits(2).says("Did you mean `bm25`?");
}

#[test]
fn each_limit_decides_table_record_and_exit_code_alike() {
    let library = every_outcome();
    for (limit, reason) in [
        ("--min-accuracy=0.33", None),
        ("--min-accuracy=0.34", Some("accuracy is 33.3% (2 of 6), below 34%")),
        ("--min-paraphrase-accuracy=0.1", Some("paraphrase accuracy is 0% (0 of 2)")),
        ("--min-recall=0.5", Some("recall is below 50% for 1 skill: calendar (0 of 1)")),
        ("--max-false-positive-rate=0.5", None),
        ("--max-false-positive-rate=0.49", Some("the false-positive rate is 50.0%")),
        ("--max-tokens=100000", None),
        ("--max-tokens=10", Some("a turn costs")),
    ] {
        library.write("routeval.toml", "[gate]\nmin_accuracy = 0");
        let table = library.run(&["run", limit]);
        table.exits(i32::from(reason.is_some())).says(reason.unwrap_or("PASS"));
        let gate = library.json(&["run", limit])["gate"].take();
        assert_eq!(
            (gate["passed"].as_bool(), strings(&gate["reasons"]).len()),
            (Some(reason.is_none()), reason.iter().count())
        );
    }
    library.run(&["run", "--min-accuracy", "90"]).exits(2).says("write 0.9");
    library.run(&["run", "--min-accuracy", "NaN"]).exits(2);
}

#[test]
fn the_record_is_the_same_on_any_number_of_threads() {
    let library = Library::example();
    let record = |jobs| {
        let mut record = library.json(&["run", "--jobs", jobs]);
        record["timing"].take();
        record.to_string()
    };
    assert_eq!(record("1"), record("5"));
}

#[test]
fn a_case_keeps_its_id_when_it_moves() {
    let library = Library::small();
    let id = || library.json(&["run"])["cases"][0]["id"].take();
    library.cases(&[("a gift idea", "gift-advisor")]);
    // Baselines store ids, so this value may never change.
    assert_eq!(id(), "f311e3db39afa84e");
    library.write("routing-eval.jsonl", "").write(
        "skills/calendar/routing-eval.jsonl",
        "\n{\"expected_skill\":\"Gift-Advisor\",\"intent\":\"a gift idea\"}",
    );
    assert_eq!(id(), "f311e3db39afa84e");
}

#[test]
fn the_report_fits_80_columns_and_has_no_escape_codes() {
    let library = Library::small();
    let long = format!("{} {} \u{1b}[2J\n::error::x", "word ".repeat(30), "礼".repeat(90));
    let cases: Vec<_> = (0..14).map(|number| format!("{long} {number}")).collect();
    library.cases(&cases.iter().map(|intent| (intent.as_str(), "calendar")).collect::<Vec<_>>());
    let ran = library.run(&["run", "--per-skill"]);
    ran.says("and 4 more (--all lists them)").says("precision");
    assert!(!ran.stdout.contains('\u{1b}'));
    for line in ran.stdout.lines().chain(library.run(&["list"]).stdout.lines()) {
        assert!(
            unicode_width::UnicodeWidthStr::width(line) <= 80 && !line.trim().starts_with("::"),
            "{line}"
        );
    }
    library.run(&["run", "--all"]).says("routing-eval.jsonl:14").never_says("--all lists");
}

#[test]
fn a_closed_pipe_ends_quietly_with_the_gates_code() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let library = every_outcome();
    let output = library.command(&["run"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(1), 0));
}

#[test]
fn with_nothing_to_run_it_says_where_it_looked_and_how_to_start() {
    Library::empty().run(&["run"]).exits(2).says(".claude/skills").says("description:");
    Library::small()
        .run(&["run"])
        .exits(2)
        .says("skills/*/routing-eval.jsonl")
        .says(r#""expected_skill": "calendar"}"#);
    Library::small()
        .write("routing-eval.jsonl", "// later\n")
        .run(&["run"])
        .exits(2)
        .says("no routing case in it");
    Library::small().run(&["run", "nowhere"]).exits(2).says("cannot open nowhere");
    Library::small().run(&["run", "--fixtures", "gone.jsonl"]).exits(2).says("cannot read gone.jsonl");
}

#[test]
fn wrong_settings_name_the_line_and_the_nearest_key() {
    let library = every_outcome();
    for (settings, message) in [
        (
            "\n[gate]\nmin_acuracy = 0.5",
            "routeval.toml:3: unknown key `min_acuracy` Did you mean `min_accuracy`?",
        ),
        ("min_accuracy = 0.5", "It belongs under [gate]"),
        ("[gate]\nmin_accuracy = 90", "routeval.toml:2: 90 is not between 0 and 1"),
        (
            "[router.fuzzy]\n[router.bm25]\n\ntreshold = 1",
            "routeval.toml:4: [router.bm25]: unknown key `treshold` Did you mean `threshold`?",
        ),
        ("[privacy]\nmode = 'of'", "Did you mean `off`?"),
        ("version = 2\nlater = 1", "Upgrade routeval"),
        ("[gate", "routeval.toml:1:"),
    ] {
        library.write("routeval.toml", settings).run(&["run"]).exits(2).says(message);
    }
}

#[test]
fn written_mined_and_generated_cases_are_reported_apart() {
    let library = Library::small();
    let lines = [
        r#"{"intent": "my schedule today", "expected_skill": "calendar", "origin": "a support ticket"}"#,
        r#"{"intent": "flight status please", "expected_skill": "flight-tracker", "origin": "mined"}"#,
        r#"{"intent": "a gift idea for mum", "expected_skill": "gift-advisor", "origin": "generated"}"#,
        r#"{"intent": "what to bring along", "expected_skill": "gift-advisor", "origin": "Generated"}"#,
    ];
    library.write("routing-eval.jsonl", lines.join("\n"));
    let record = library.json(&["run", "--router", "trigger"]);
    let accuracy = |origin: &str| record["routers"][0]["metrics"]["by_origin"][origin]["accuracy"].as_f64();
    assert_eq!(["written", "mined", "generated"].map(accuracy), [Some(1.0), Some(1.0), Some(0.5)]);
    assert_eq!(record["cases"][3]["origin"], "generated");
    library.run(&["run"]).says("trigger 100% of 1 100% of 1 50.0% of 2").says("missed (generated)");
    library.run(&["check"]).says("generated (model-labelled)");
    library.run(&["run", "--format", "markdown"]).says("50.0% of 2");
    library.run(&["run", "--format", "csv"]).says("blocking,origin").says(",mined");
}

#[test]
fn it_says_what_it_routed_on_and_when_the_agent_loads_no_skill() {
    let library = Library::small();
    library.cases(&[("track my flight", "flight-tracker")]);
    library.run(&["run"]).says("read descriptions and triggers").never_says("loads none");
    library.write(".claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    std::fs::rename(library.path("skills"), library.path("kept")).unwrap();
    library.run(&["run"]).says("claude-code loads none of these skills");
}

#[test]
fn a_lead_of_one_case_makes_no_router_the_best() {
    let library = Library::small();
    library.cases(&[("gift idea", "gift-advisor"), ("cancel meetings", "calendar")]);
    let ran = library.run(&["run", "--router", "trigger,bm25"]);
    assert_eq!(ran.stdout.lines().next(), Some("The trigger router passes 1 of 2 cases; bm25 passes 2"));
}

#[test]
fn a_list_of_one_skill_is_ranked_like_that_skill() {
    let library = Library::small();
    let lines = [
        r#"{"intent": "a gift idea", "expected_skills": ["calendar"]}"#,
        r#"{"intent": "track my flight", "expected_skill": "flight-tracker"}"#,
    ];
    library.write("routing-eval.jsonl", lines.join("\n"));
    let metrics = &library.json(&["run", "--router", "bm25"])["routers"][0]["metrics"];
    assert_eq!(
        (metrics["hit_at_1"].as_f64(), metrics["multi_skill"]["cases"].as_u64()),
        (Some(0.5), Some(0))
    );
}
