//! `routeval lint`: each rule on a library that breaks it, and on one that nearly does.

use crate::common::{Library, Ran, column};

/// Each finding as "severity code file:line", without `skills/`.
fn findings(library: &Library) -> Vec<String> {
    let output = library.json(&["lint"]);
    let all = output["diagnostics"].as_array().unwrap().iter().map(|found| {
        let [severity, code, file] = ["severity", "code", "file"].map(|key| found[key].as_str().unwrap());
        assert!(found["help"].as_str().unwrap().len() > 10, "{found}");
        format!(
            "{severity} {code} {}:{}",
            file.trim_start_matches("skills/").trim_end_matches("/SKILL.md"),
            found["line"]
        )
    });
    all.collect()
}

/// A skill with a description of its own on line 2, and `fields` from line 3.
fn skill_with(library: &Library, name: &str, fields: &str) {
    let text = format!("---\ndescription: {name}1 {name}2 {name}3\n{fields}\n---\n");
    library.write(&format!("skills/{name}/SKILL.md"), text);
}

#[test]
fn a_sound_library_passes_with_or_without_fixtures() {
    let library = Library::small();
    library.skill("weather", "Tell the forecast for a place.", &[]);
    library.run(&["lint", "--strict"]).exits(0).says("routeval add").says("No errors or warnings");
    assert_eq!(Library::example().json(&["lint"])["summary"]["errors"], 0);
}

#[test]
fn reachability_and_descriptions() {
    let library = Library::small();
    library.write("skills/bare/SKILL.md", "# No frontmatter\n");
    library.write("skills/terse/SKILL.md", "---\ntriggers: [be brief]\n---\n");
    skill_with(&library, "command", "disable-model-invocation: true");
    skill_with(&library, "behind", "disable-model-invocation: true\ntriggers: [go behind]");
    library.skill("helper", "A useful skill that helps with various tasks.", &[]);
    library.skill("draft", "[TODO: explain what the skill does and when to use it]", &[]);
    library.skill("todos", "TODO lists, kept in order.", &[]).skill("gifts-zh", "推荐生日礼物", &[]);
    library.skill("wordy", &format!("Convert units. {}", "é".repeat(1010)), &[]);
    library.skill("roomy", &format!("Resize photos. {}", "é".repeat(1009)), &[]);
    library.skill("review-a", "Review a pull request for bugs and style problems.", &[]);
    library.skill("review-b", "Review a pull request for bugs and style issues.", &[]);
    let expected = [
        "error placeholder-description draft:3",
        "error unreachable-skill bare:1",
        "warning long-description wordy:3",
        "warning missing-description terse:1",
        "warning similar-descriptions review-b:3",
        "warning vague-description helper:3",
    ];
    assert_eq!(findings(&library), expected);
    library.write("skills/RESOLVER.md", "| \"go behind\" | `skills/behind/SKILL.md` |\n");
    assert!(findings(&library).contains(&"warning unrouted-skill command:3".to_owned()));
}

#[test]
fn a_bad_name_is_reported_once() {
    let library = Library::small();
    for (folder, name) in
        [("agenda", "calendar"), ("shout", "Shout Out"), ("old", "new"), ("Caps", "Caps"), ("ok_2", "ok_2")]
    {
        skill_with(&library, folder, &format!("name: {name}"));
    }
    let expected = [
        "error duplicate-name agenda:3",
        "warning invalid-name Caps:3",
        "warning invalid-name shout:3",
        "warning name-mismatch old:3",
    ];
    assert_eq!(findings(&library), expected);
}

#[test]
fn overlapping_triggers() {
    let library = Library::small();
    library.skill("party", "Plan a celebration.", &["HouseWarming!", "meet", "🎉"]);
    library.skill("radar", "Watch the sky.", &["flight", "flight radar"]);
    library.skill("ingest", "Take in content.", &["gift idea", "meeting"]);
    library.write("routeval.toml", "always_on = ['ingest']");
    let expected = [
        "warning duplicate-trigger party:5",
        "warning swallowing-trigger radar:5",
        "warning wordless-trigger party:7",
    ];
    assert_eq!(findings(&library), expected);
    library
        .run(&["lint"])
        .says("\"flight\" of `radar` also fires on \"track my flight\" of `flight-tracker`");
    let accepting =
        r#"{"intent": "is it late", "expected_skill": "flight-tracker", "ambiguous_with": ["radar"]}"#;
    library.write("routing-eval.jsonl", accepting);
    library.run(&["lint"]).never_says("swallowing-trigger");
}

#[test]
fn resolvers_against_skills() {
    let library = Library::small();
    library.skill("links", "Save shared articles.", &[]).skill(
        "weather",
        "Tell the forecast for a place.",
        &[],
    );
    library.write(
        "skills/RESOLVER.md",
        "| \"gift idea\", \"housewarming\", \"wedding list\" | `skills/gift-advisor/SKILL.md` |\n\
         | \"my schedule\", \"my schedule today\" | `skills/calendar/SKILL.md` |\n\
         | \"boo\" | `skills/calender/SKILL.md` |\n\
         | User shares a link or an article | `skills/links/SKILL.md` |\n\
         | will it rain | `skills/weather/SKILL.md` |\n\
         | \"debug\" | GStack: investigate |\n",
    );
    library.write(
        "AGENTS.md",
        "# Notes\nWe like the calendar.\n## Skill routing\nFor presents, use gift-advisor.\n",
    );
    let expected = [
        "error dangling-row RESOLVER.md:3",
        "warning empty-resolver AGENTS.md:3",
        "warning missing-row flight-tracker:5",
        "warning prose-trigger RESOLVER.md:4",
        "warning resolver-drift RESOLVER.md:1",
    ];
    assert_eq!(findings(&library), expected);
    library.write("AGENTS.md", "# Build\nRun make, and mind the calendar.\n");
    library.run(&["lint"]).exits(1).says("Did you mean `calendar`?").never_says("empty-resolver");
}

#[test]
fn fixtures() {
    let library = Library::small();
    let lines = [
        r#"{"intent": "Gift idea?", "expected_skill": "gift-advisor"}"#,
        r#"{"intent": "lunch at noon", "expected_skill": "calendar"}"#,
        r#"{"intent": "Lunch at noon!", "expected_skill": "calendar"}"#,
        r#"{"intent": "lunch at noon", "expected_skill": null}"#,
        r#"{"intent": "a party", "not_skills": ["calendar"]}"#,
        r#"{"intent": "a party", "expected_skill": "calendar"}"#,
        r#"{"intent": "either", "expected_skill": "calendar", "ambiguous_with": ["gift-advisor", "calender"]}"#,
        r#"{"intent": "either", "not_skills": ["flight-tracker"]}"#,
        r#"{"intent": "is it late", "expected_skill": "flight-traker"}"#,
        r#"{"intent": "🎁", "expected_skill": "calendar"}"#,
        r#"{"intent": "🎉", "expected_skill": null}"#,
        "{oops",
    ];
    library.write("routing-eval.jsonl", lines.join("\n"));
    let expected = [
        "error contradictory-cases routing-eval.jsonl:4",
        "error contradictory-cases routing-eval.jsonl:6",
        "error malformed-fixture routing-eval.jsonl:12",
        "error unknown-skill routing-eval.jsonl:9",
        "warning duplicate-case routing-eval.jsonl:3",
        "warning trigger-copy routing-eval.jsonl:1",
        "warning unknown-ambiguous-skill routing-eval.jsonl:7",
    ];
    assert_eq!(findings(&library), expected);
    let ran = library.run(&["lint"]);
    ran.says("Did you mean `flight-tracker`?").never_says("untested-skill");
    ran.never_says("echo-only-skill").never_says("lunch");
    library.write("routeval.toml", "[lint]\necho-only-skill = \"note\"\nuntested-skill = \"note\"\n");
    library
        .run(&["lint"])
        .says("no case expects `flight-tracker`")
        .says("every case of `gift-advisor` contains its trigger");
}

#[test]
fn cases_that_one_answer_can_pass_do_not_contradict() {
    let library = Library::small();
    let lines = [
        r#"{"intent": "a", "expected_skill": "calendar", "ambiguous_with": ["gift-advisor"]}"#,
        r#"{"intent": "a", "expected_skill": "gift-advisor", "ambiguous_with": ["calendar"]}"#,
        r#"{"intent": "b", "expected_chain": ["calendar", "gift-advisor"]}"#,
        r#"{"intent": "b", "expected_skills": ["gift-advisor", "calendar"]}"#,
        r#"{"intent": "b", "expected_chain": ["gift-advisor", "calendar"]}"#,
    ];
    library.write("routing-eval.jsonl", lines.join("\n"));
    assert_eq!(findings(&library), ["error contradictory-cases routing-eval.jsonl:5"]);
}

#[test]
fn a_label_that_holds_a_real_entity_is_masked() {
    let library = Library::small();
    library
        .cases(&[("mail jane.roe@gmail.com", "jane.roe@gmail.com"), ("mail jane.roe@gmail.com", "calendar")]);
    for format in ["table", "json", "github", "sarif"] {
        library
            .run(&["lint", "--format", format])
            .exits(1)
            .says("contradictory-cases")
            .never_says("jane.roe");
    }
    library.run(&["lint", "--reveal"]).says("jane.roe");
}

#[test]
fn each_skill_is_bundled_or_excluded() {
    let library = Library::small();
    library.write(
        "openclaw.plugin.json",
        "{\"skills\": [\n\"./skills/calendar/\",\n\"skills/gift-advisor\",\n\"skills/gone\"]}",
    );
    assert_eq!(findings(&library), ["warning stale-plugin-entry openclaw.plugin.json:4"]);
    library.write("skills/plugin-exclusions.json", "{\"exclusions\": {\n\"calendar\": \"host only\"}}");
    let expected = [
        "error bundled-and-excluded plugin-exclusions.json:2",
        "error unbundled-skill flight-tracker:1",
        "warning stale-plugin-entry openclaw.plugin.json:4",
    ];
    assert_eq!(findings(&library), expected);
    library.write("skills/plugin-exclusions.json", "{\"exclusions\": [\"calendar\"]}");
    assert_eq!(findings(&library), ["error invalid-plugin-file plugin-exclusions.json:1"]);
}

#[test]
fn chains() {
    let library = Library::small();
    skill_with(&library, "ping", "events_out: [pinged]");
    skill_with(&library, "pong", "events_in: [pinged, pingd]\nhooks: {post: [ping], on_error: [calender]}");
    skill_with(&library, "draw", "run: python scripts/draw.py --fast");
    skill_with(&library, "paint", "run: scripts/paint.sh");
    library.write("skills/paint/scripts/paint.sh", "exit 1\n");
    for step in 1..5 {
        skill_with(&library, &format!("step-{step}"), &format!("hooks: {{post: [step-{}]}}", step + 1));
    }
    skill_with(&library, "step-5", "events_out: [done]");
    let expected = [
        "error chain-cycle ping:3",
        "error missing-script draw:3",
        "error unknown-hook pong:4",
        "warning unemitted-event pong:3",
    ];
    assert_eq!(findings(&library), expected);
    skill_with(&library, "step-6", "events_in: [done]");
    library
        .run(&["lint"])
        .says("ping -> pong -> ping")
        .says("Did you mean `pinged`?")
        .says("a chain of 6 skills starts here: step-1 -> step-2 -> step-3 -> step-4 -> step-5 -> step-6");
}

#[test]
fn levels_come_from_the_settings_and_strict() {
    let library = Library::small();
    skill_with(&library, "old", "name: new\nwhen_to_us: never");
    library.run(&["lint"]).exits(0).says("skills/old/SKILL.md:3:7: warning[name-mismatch]");
    library.run(&["lint", "--strict"]).exits(1);
    library.write("routeval.toml", "[lint]\nname-mismatch = \"off\"\nmisspelt-key = \"error\"\n");
    assert_eq!(findings(&library), ["error misspelt-key old:4"]);
    library.write("routeval.toml", "[lint]\nname-mismatch = \"off\"\nmispelt-key = \"error\"\n");
    library.run(&["lint"]).exits(2).says("routeval.toml:3").says("Did you mean `misspelt-key`?");
    library.write("routeval.toml", "[lint]\nname-mismatch = \"warn\"\n");
    library.run(&["lint"]).exits(2).says("Did you mean `warning`?");
}

#[test]
fn explain_needs_no_library() {
    let library = Library::empty();
    library.run(&["lint", "--explain", "dangling-row"]).exits(0).says("The agent follows the row");
    library.run(&["lint", "--explain"]).exits(0).says("chain-cycle");
    library.run(&["lint", "--explain", "chain-cylce"]).exits(2).says("Did you mean `chain-cycle`?");
}

#[test]
fn one_skills_folder_shows_only_what_touches_it() {
    let library = Library::small();
    library.skill("party", "Plan a celebration.", &["housewarming"]);
    library.write("skills/bare/SKILL.md", "# No frontmatter\n");
    library.run(&["lint", "skills/gift-advisor"]).exits(0).says("duplicate-trigger").never_says("bare");
    library.run(&["lint", "skills/bare"]).exits(1).never_says("duplicate-trigger");
}

#[test]
fn bulk_is_short_on_screen_and_whole_in_json() {
    let library = Library::empty();
    for index in 0..60 {
        library.skill(&format!("twin-{index}"), "Convert spreadsheets into charts.", &["make a chart"]);
    }
    assert!(library.run(&["lint"]).says("and 57 more have the same description").stdout.lines().count() < 20);
    let found = &library.json(&["lint"])["diagnostics"];
    assert_eq!(column(found, "code"), ["duplicate-trigger", "similar-descriptions"]);
    assert!(found.as_array().unwrap().iter().all(|found| found["skills"].as_array().unwrap().len() == 60));
}

#[test]
fn ci_formats_and_annotations() {
    let library = Library::small();
    library.skill("aa", "Plan a celebration.", &["x\n::error::<&"]).skill(
        "bb",
        "Watch the sky.",
        &["x error"],
    );
    let annotation = "::warning file=skills/bb/SKILL.md,line=5,col=5,title=routeval%3A duplicate-trigger::";
    assert_eq!(library.run(&["lint", "--format", "github"]).says(annotation).stdout.lines().count(), 1);
    let sarif = library.run(&["lint", "--format", "sarif", "--all"]).json();
    assert_eq!(column(&sarif["runs"][0]["results"], "ruleId"), ["duplicate-trigger"]);
    let under_actions = |format| {
        Ran::from(
            library.command(&["lint", "--format", format]).env("GITHUB_ACTIONS", "true").output().unwrap(),
        )
    };
    assert!(under_actions("table").stdout.contains(annotation));
    let ran = under_actions("json");
    assert!(ran.json()["version"] == 1 && ran.stderr.contains(annotation));
}

#[test]
fn one_cause_is_one_finding_with_every_place() {
    let library = Library::small();
    for name in ["a", "b", "c", "d", "e"] {
        library.write(&format!("skills/{name}/SKILL.md"), "# No frontmatter\n");
    }
    assert_eq!(findings(&library), ["error unreachable-skill a:1"]);
    library.run(&["lint"]).exits(1).says("The same goes for 4 more skills: `b`, `c`, `d` and 1 more");
    library.run(&["lint", "--all"]).says("also skills/e/SKILL.md:1");
    let found = &library.json(&["lint"])["diagnostics"][0];
    assert_eq!(found["skills"], serde_json::json!(["a", "b", "c", "d", "e"]));
    assert_eq!(found["also"][3]["file"], "skills/e/SKILL.md");
    assert_eq!(library.run(&["lint", "--format", "github"]).stdout.lines().count(), 1);
    assert_eq!(library.run(&["lint", "--format", "github", "--all"]).stdout.lines().count(), 5);
}

#[test]
fn a_copied_skill_is_one_fault() {
    let library = Library::small();
    for folder in ["tides", "tides-2", "tides-old"] {
        let text = "---\nname: tides\ndescription: Tell when the sea is high or low.\n---\n";
        library.write(&format!("skills/{folder}/SKILL.md"), text);
    }
    assert_eq!(findings(&library), ["error duplicate-name tides-2:2"]);
}

#[test]
fn placeholders_fail_except_in_a_template() {
    let library = Library::small();
    library.skill("_skill-template", "TODO", &[]).skill("chores", "TODO: add, finish and sort tasks.", &[]);
    library.write("skills/templates/basic/SKILL.md", "---\ndescription: Your description here\n---\n");
    assert_eq!(findings(&library), [""; 0]);
    library.skill("email-template", "TBD", &[]);
    library.write("skills/forms/SKILL.md", "---\ndescription: [what the form is for]\n---\n");
    library.run(&["lint"]).exits(1).says("error[placeholder-description]");
    assert_eq!(
        library.json(&["lint"])["diagnostics"][0]["skills"],
        serde_json::json!(["email-template", "forms"])
    );
}

#[test]
fn siblings_that_say_how_they_differ_are_not_alike() {
    let library = Library::empty();
    let footer =
        "Part of the harbour office suite, which needs a signed licence, a network share and a login.";
    for (name, description) in [
        ("boat-rental", "Find prices, terms and nearby offers for a boat rental.".to_owned()),
        ("boat-purchase", "Find prices, terms and nearby offers for a boat purchase.".to_owned()),
        ("boat", "Find prices, terms and nearby offers for a boat.".to_owned()),
        ("scan-chart", "Scan a chart into the archive. Do this for any chart or map on paper.".to_owned()),
        ("scan-map", "Scan a map into the archive. Do this for any chart or map on paper.".to_owned()),
        ("snake", "Run a coverage-guided fuzzer with sanitizers on Python code.".to_owned()),
        ("gem", "Run a coverage-guided fuzzer with sanitizers on Ruby code.".to_owned()),
        ("first", format!("Assign berths. {footer}")),
        ("second", format!("Print invoices. {footer}")),
        ("log-short", "Summarise the voyage log: weather, crew, cargo and route.".to_owned()),
        (
            "log-long",
            "Summarise the voyage log: weather, crew, cargo and route. Else use log-short.".to_owned(),
        ),
    ] {
        library.skill(name, &description, &[]);
    }
    assert_eq!(findings(&library), [""; 0]);
    library.skill("third", &format!("Print the invoices quickly. {footer}"), &[]);
    assert_eq!(findings(&library), ["warning similar-descriptions third:3"]);
    library.run(&["lint"]).says("`third` and `second` are described alike");
}

#[test]
fn a_rule_that_the_agent_does_not_enforce_is_silent() {
    let library = Library::small();
    skill_with(&library, "old", "name: new\ntriggers: [housewarming]\nrun: scripts/gone.sh");
    library.skill("wordy", &format!("Convert units. {}", "é".repeat(1010)), &[]);
    assert_eq!(findings(&library).len(), 4);
    library.write("CLAUDE.md", "# Notes\n");
    library.run(&["lint", "--strict"]).exits(0).says("as claude-code loads them");
    library.run(&["lint", "--runtime", "agentskills"]).says("name-mismatch");
    library.write("routeval.toml", "[lint]\nname-mismatch = \"error\"\n");
    assert_eq!(findings(&library), ["error name-mismatch old:3"]);
    library.skill("wordy", &format!("Convert units. {}", "é".repeat(2000)), &[]);
    library.run(&["lint"]).says("skills/wordy/SKILL.md:3");
}

#[test]
fn skills_that_the_detected_agent_does_not_see_are_still_checked() {
    let library = Library::small();
    library.skill("draft", "TODO", &[]);
    library.write(".pi/skills/tides/SKILL.md", "---\ndescription: Tell when the sea is high.\n---\n");
    library.run(&["lint"]).exits(1).says("placeholder-description");
}

#[test]
fn a_row_or_two_in_agents_md_leave_manual_skills_alone() {
    let library = Library::small();
    skill_with(&library, "command", "disable-model-invocation: true");
    library.write("AGENTS.md", "| \"gift idea\" | `skills/gift-advisor/SKILL.md` |\n");
    assert_eq!(findings(&library), [""; 0]);
}

#[test]
fn of_two_agents_the_one_whose_folder_holds_the_skills_judges() {
    let library = Library::empty();
    library.write("CLAUDE.md", "# Notes\n");
    library.write(
        ".codex/skills/tides/SKILL.md",
        "---\nname: tides\ndescription: Tell when the sea is high.\n---\n",
    );
    assert_eq!(library.json(&["lint"])["runtime"], "codex");
    assert_eq!(findings(&library), [""; 0]);
}
