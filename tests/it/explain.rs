//! `routeval explain`

use crate::common::{Library, column, strings};
use serde_json::{Value, json};

fn explain(library: &Library, text: &str, expect: &str, router: &str) -> Value {
    library.json(&["explain", text, "--expect", expect, "--router", router])["routers"][0].clone()
}

#[test]
fn decides_as_run_does() {
    let library = Library::example();
    let record = library.json(&["run"]);
    for case in record["cases"].as_array().unwrap().iter().step_by(9) {
        let explained = library.json(&["explain", case["intent"].as_str().unwrap()]);
        assert_eq!(explained["fixture"]["line"], case["line"]);
        assert_eq!(column(&explained["routers"], "name"), ["trigger", "bm25", "fuzzy"]);
        for decision in explained["routers"].as_array().unwrap() {
            let result = &case["results"][decision["name"].as_str().unwrap()];
            assert_eq!((&decision["outcome"], &decision["fired"]), (&result["outcome"], &result["fired"]));
            assert!(column(&decision["ranking"], "score").starts_with(&column(&result["ranking"], "score")));
            assert_eq!(decision["causes"] == json!([]), result["outcome"] == "pass", "{decision}");
        }
    }
}

#[test]
fn works_without_fixtures_and_cites_what_counted() {
    let library = Library::small();
    library
        .run(&["explain", "what is the flight status"])
        .exits(0)
        .says("The trigger router fired flight-tracker")
        .says("\"flight status\" in its trigger, skills/flight-tracker/SKILL.md:6")
        .says("bm25 fired flight-tracker.")
        .never_says("threshold");
    library.run(&["explain", "flight status", "--router", "trigger,bm25"]).says("threshold to fire is 0.5");
    assert_eq!(library.json(&["explain", "flight status"])["routers"][0]["outcome"], Value::Null);
}

#[test]
fn names_the_nearest_trigger_and_what_the_request_lacks() {
    let library = Library::small();
    let says = |text, words| {
        library.run(&["explain", text, "--expect", "flight-tracker", "--router", "trigger"]).says(words);
    };
    says(
        "track the flight",
        "\"track my flight\" (skills/flight-tracker/SKILL.md:5): the request lacks \"my\"",
    );
    says("status of that flight", "has its words, but not side by side");
    says("are we there yet", "None of its 2 triggers shares a keyword with the request");
    library.skill("flight-tracker", "Planes.", &[]);
    says("track the flight", "flight-tracker has no triggers");
}

#[test]
fn tells_apart_the_ways_to_lose_on_score() {
    let library = Library::small();
    let cause = |text, expect| explain(&library, text, expect, "bm25")["causes"][0].clone();
    assert_eq!(cause("zebra crossing", "calendar")["code"], "no_common_word");
    let outscored = cause("a wedding gift idea for the gates", "flight-tracker");
    assert_eq!(outscored["code"], "outscored");
    assert!(outscored["message"].as_str().unwrap().starts_with("gift-advisor outscored flight-tracker"));
    assert!(
        outscored["message"].as_str().unwrap().contains("\"gift, idea\" (skills/gift-advisor/SKILL.md:5)")
    );
    assert_eq!(cause("a gift idea", "none")["code"], "unwanted");
    library.write("routeval.toml", "[router.bm25]\nthreshold = 0.99\n");
    assert_eq!(cause("a gift idea", "gift-advisor")["code"], "below_threshold");
}

#[test]
fn an_expected_skill_far_down_the_ranking_still_gets_its_score() {
    let library = Library::small();
    for number in 0..12 {
        library.skill(&format!("report-{number}"), "Report on a report.", &[]);
    }
    let decision = explain(&library, "report", "flight-tracker", "bm25");
    let last = decision["ranking"].as_array().unwrap().last().unwrap();
    assert_eq!((&last["skill"], &last["rank"]), (&json!("flight-tracker"), &json!(13)));
}

#[test]
fn an_always_on_skill_is_set_aside_unless_expected() {
    let library = Library::small();
    library.write("gbrain.yml", "");
    library.skill("signal-detector", "Notes things.", &["gift"]);
    let decision = explain(&library, "a gift idea", "gift-advisor", "trigger");
    assert_eq!((&decision["outcome"], strings(&decision["fired"])), (&json!("pass"), vec!["gift-advisor"]));
    assert_eq!(column(&decision["ranking"], "status"), ["fired", "neutral"]);
    assert_eq!(explain(&library, "a gift idea", "signal-detector", "trigger")["outcome"], "ambiguous");
}

#[test]
fn shows_the_plan_of_several_skills() {
    let library = Library::example();
    let args = ["explain", "post a card, study rivals and file my expenses", "--router", "trigger"];
    let plan = &library.json(&args)["routers"][0]["plan"];
    assert_eq!(column(plan, "skill"), ["competitor-watch", "expense-report", "card-post"]);
    assert_eq!(column(plan, "stage"), [1, 1, 2]);
    library
        .run(&args)
        .says("competitor-watch and expense-report, side by side")
        .says("card-post waits for competitor-brief-ready from competitor-watch")
        .says("after card-post: proofread")
        .says("if expense-report fails: reminders");
}

#[test]
fn masks_flagged_text_wherever_it_would_show() {
    let library = Library::small();
    library
        .skill("notes", "Keeps the zorblax notes.", &["zorblax notes"])
        .write("names.txt", "Zorblax Quux\n");
    let args =
        ["explain", "tell Zorblax Quux at zq@fastmail.com", "--expect", "notes", "--denylist", "names.txt"];
    for format in ["table", "json"] {
        let ran = library.run(&[&args[..], &["--format", format]].concat());
        ran.exits(0)
            .says("[denylist] at [email]")
            .never_says("orblax")
            .never_says("uux")
            .never_says("fastmail");
    }
    library.run(&[&args[..], &["--reveal"]].concat()).says("Zorblax Quux at zq@fastmail.com");
}

#[test]
fn refuses_bad_arguments_and_keeps_text_as_text() {
    let library = Library::small();
    library.run(&["explain", "hi", "--expect", "calender"]).exits(2).says("Did you mean `calendar`?");
    library.run(&["explain", " "]).exits(2).says("not a request");
    library.run(&["explain", "."]).exits(2).says("not a request");
    library.run(&["explain", "\u{1b}[2J 🎁 礼物", "--expect", "calendar"]).exits(0).never_says("\u{1b}");
}

#[test]
fn the_chain_router_gets_a_plan_too() {
    let args = ["explain", "post a card, but first do a competitor analysis", "--router", "chain"];
    let plan = &Library::example().json(&args)["routers"][0]["plan"];
    assert_eq!(column(plan, "skill"), ["competitor-watch", "card-post"]);
    assert_eq!(column(plan, "stage"), [1, 2]);
}

#[test]
fn flagged_text_does_not_reach_a_program() {
    let library = Library::small();
    let python = if cfg!(windows) { "python" } else { "python3" };
    let program = "import json, sys\ninput()\nprint('{\"ready\": true}', flush=True)\nfor line in sys.stdin:\n    \
                   print(json.dumps({'id': json.loads(line)['id'], 'skills': ['calendar']}), flush=True)\n";
    library.write("router.py", program);
    library.write(
        "routeval.toml",
        format!("[router.mine]\nkind = 'exec'\ncommand = ['{python}', 'router.py']\n"),
    );
    let args = ["explain", "write to zq@fastmail.com", "--router", "mine"];
    library.run(&args).exits(1).says("The mine router ended in an error").never_says("fired calendar");
    library.run(&[&args[..], &["--privacy", "warn"]].concat()).exits(0).says("fired calendar");
}

#[test]
fn advises_a_trigger_only_where_a_model_sees_it() {
    let library = Library::small();
    let (miss, hit) = (["explain", "a late jet", "--expect", "flight-tracker"], ["explain", "housewarming"]);
    library.run(&miss).says("into the description").never_says("to its triggers").never_says("or a trigger");
    library.run(&hit).says("rests on a trigger that no model sees");
    library.run(&["explain", "wedding presents"]).never_says("no model sees");
    library.write("skills/RESOLVER.md", "# Resolver\n");
    library.run(&miss).says("to its triggers");
    library.run(&hit).never_says("no model sees");
}

#[test]
fn no_description_is_advised_for_an_agent_that_sends_none() {
    let library = Library::empty();
    library
        .write(".agents/skills/tides/SKILL.md", "---\nname: tides\ndescription: Report sea levels.\n---\n");
    let miss = ["explain", "when is high water", "--expect", "tides"];
    library.run(&miss).says("codex sends no descriptions").never_says("ts description");
    library.write(".codex/config.toml", "features.omit_skill_descriptions = false");
    library.run(&miss).says("into the description").never_says("sends no descriptions");
}

#[test]
fn a_request_that_was_kept_with_a_placeholder_is_not_offered_again() {
    let (library, request) = (Library::small(), "is Priya Raman's jet late");
    let explain = ["explain", request, "--expect", "flight-tracker"];
    library.run(&explain).says("with `add`");
    library.run(&["add", request, "--expect", "flight-tracker"]).exits(0);
    library.run(&explain).says("`routeval suggest`").never_says("with `add`");
}

#[test]
fn every_command_names_the_line_that_hides_a_skill() {
    let library = Library::empty();
    let skill = |extra: &str| format!("---\ndescription: Report sea levels.\n{extra}---\n");
    library.write(".claude/skills/tides/SKILL.md", skill("disable-model-invocation: true\n"));
    library.write(".claude/skills/waves/SKILL.md", skill(""));
    for args in [
        &["explain", "high water", "--expect", "tides"][..],
        &["add", "high water", "--expect", "tides"],
        &["suggest"],
    ] {
        library.run(args).says("Remove `disable-model-invocation` (.claude/skills/tides/SKILL.md:3)");
    }
}

#[test]
fn words_that_the_agent_does_not_show_are_not_called_missing() {
    let filler = "Handles one of many chores around the office. ".repeat(40);
    for (description, cause) in [
        (
            "Reads the #general channel and answers reviewers' comments.".to_owned(),
            "where YAML starts a comment",
        ),
        (format!("{filler}Answers reviewers' comments."), "budget cuts"),
    ] {
        let library = Library::empty();
        library.write(".claude/skills/feedback/SKILL.md", format!("---\ndescription: {description}\n---\n"));
        library.write(
            "routing-eval.jsonl",
            r#"{"intent": "reply to the comments", "expected_skill": "feedback"}"#,
        );
        for command in [&["explain", "reply to the comments"][..], &["suggest"]] {
            library.run(command).says("has \"comments\" only").says(cause).never_says("lacks \"comments\"");
        }
    }
}

#[test]
fn fuzzy_cites_the_word_that_matches_best() {
    let library = Library::small();
    library.skill("scan", "For checking Terraform, it runs checkov.", &[]);
    let decision = explain(&library, "checkov", "scan", "fuzzy");
    assert_eq!(decision["ranking"][0]["evidence"][0]["text"], "checkov");
}

#[test]
fn its_next_steps_keep_a_case_beside_those_of_other_tools() {
    let library = Library::small();
    let queries = |query: &str| json!([{"query": query, "should_trigger": true}]).to_string();
    library.write("skills/calendar/evals/trigger-eval.json", queries("book a room"));
    library.write("skills/gift-advisor/evals/eval_set.json", queries("find a present"));
    let cases = || library.json(&["run"])["cases"].as_array().unwrap().len();
    assert_eq!(cases(), 2);
    library.run(&["explain", "move my meeting", "--expect", "calendar"]).says("`routeval import --write`");
    library.run(&["import", "--write"]).exits(0).says("Imported 2 cases");
    library.run(&["add", "move my meeting", "--expect", "calendar"]).exits(0);
    assert_eq!(cases(), 3);
}

#[test]
fn a_word_that_a_description_turns_away_is_not_called_missing() {
    let library = Library::small();
    library.skill("locks", "Sets up logins. For testing endpoints, see calendar.", &[]);
    let ran = library.run(&["explain", "my endpoints fail", "--expect", "locks", "--router", "bm25"]);
    ran.says("only where it turns requests away").never_says("lacks \"endpoints\"");
}

#[test]
fn the_missing_words_are_whole_and_are_no_typos() {
    let library = Library::small();
    library.skill("browser", "Writes Cypress tests.", &[]).skill(
        "shop",
        "Handles checkout, baskets, discounts and vouchers.",
        &[],
    );
    let fix = |request, router| library.run(&["explain", request, "--expect", "browser", "--router", router]);
    fix("cypres checkout basket discount voucher", "fuzzy")
        .says("lacks \"checkout\"")
        .never_says("\"cypres\"");
    fix("本番障害", "bm25").says("lacks \"本番障害\"");
}
