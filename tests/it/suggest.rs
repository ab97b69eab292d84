//! `routeval suggest`

use std::process::Command;

use crate::common::{Library, column, outcomes, strings};
use serde_json::{Value, json};

/// With a resolver, triggers reach a model.
fn resolved(library: Library) -> Library {
    library.write("skills/RESOLVER.md", "# Resolver\n");
    library
}

fn phrases(report: &Value) -> Vec<&str> {
    column(&report["edits"], "phrases").into_iter().flat_map(strings).collect()
}

/// Applies the edits, and checks each figure of the report against `run` before and after.
fn apply(library: &Library, flags: &[&str]) -> Value {
    let run = || library.json(&[&["run"], flags].concat());
    let before = run();
    let report = library.json(&[&["suggest", "--apply", "--folds", "0"], flags].concat());
    let (after, router) = (run(), report["router"].as_str().unwrap());
    assert_eq!(after["gate"]["router"], router);
    let pairs: Vec<_> = outcomes(&before, router).into_iter().zip(outcomes(&after, router)).collect();
    assert!(pairs.iter().all(|(old, new)| *old != "pass" || *new == "pass"), "{report}");
    assert_eq!(
        report["in_sample"]["fixed"],
        pairs.iter().filter(|(old, new)| old != new && *new == "pass").count()
    );
    assert_eq!(
        column(&report["unfixed"], "outcome"),
        pairs.iter().map(|pair| pair.1).filter(|new| *new != "pass").collect::<Vec<_>>()
    );
    report
}

#[test]
fn one_phrase_that_fixes_several_cases_beats_one_for_each() {
    let library = resolved(Library::small());
    library.cases(&[
        ("is the plane delayed by fog", "flight-tracker"),
        ("I heard the plane delayed its landing", "flight-tracker"),
        ("flight status please", "flight-tracker"),
    ]);
    let old = library.read("skills/flight-tracker/SKILL.md");
    library.run(&["suggest"]).exits(0).says("+  - \"plane delayed\"").says("Nothing is written");
    assert_eq!(library.read("skills/flight-tracker/SKILL.md"), old);
    assert_eq!(phrases(&apply(&library, &[])), ["plane delayed"]);
    let new = old.replace("status\"\n", "status\"\n  - \"plane delayed\"\n");
    assert_eq!(library.read("skills/flight-tracker/SKILL.md"), new);
    library.run(&["suggest", "--apply"]).exits(0).says("every case passes");
}

#[test]
fn null_and_not_skills_cases_veto_a_phrase() {
    for veto in [r#""expected_skill": null"#, r#""not_skills": ["flight-tracker"]"#] {
        let library = resolved(Library::small());
        let miss = r#"{"intent": "is the plane delayed", "expected_skill": "flight-tracker"}"#;
        library.write(
            "routing-eval.jsonl",
            format!("{miss}\n{{\"intent\": \"a poem: plane delayed\", {veto}}}\n"),
        );
        assert_eq!(apply(&library, &[])["edits"], json!([]));
    }
}

#[test]
fn never_offers_a_whole_intent_a_name_grammar_or_a_lone_common_word() {
    let library = resolved(Library::small());
    library.write("routeval.toml", "[privacy]\nplaceholders = [\"zed corp\"]\n").cases(&[
        ("cancel meetings", "calendar"),
        ("what about the other one", "calendar"),
        ("can you move it", "calendar"),
        ("is alice-example free", "calendar"),
        ("is alice-example around", "calendar"),
        ("ask zed corp", "calendar"),
        ("ask Priya Raman", "calendar"),
        ("and for Priya Raman too", "calendar"),
    ]);
    for privacy in ["enforce", "off"] {
        assert_eq!(phrases(&library.json(&["suggest", "--privacy", privacy])), [""; 0]);
    }
    library.run(&["suggest", "--all"]).says("ask [person]").never_says("Priya");
    library.run(&["suggest", "--all", "--reveal"]).says("ask Priya Raman");
}

#[test]
fn narrows_a_greedy_trigger_wherever_it_is_written() {
    let library = resolved(Library::small());
    library.skill("parcels", "Follow a parcel.", &["track"]);
    let resolver =
        "| Trigger | Skill |\r\n|---|---|\r\n| \"Track\", \"parcel\" | `skills/parcels/SKILL.md` |\r\n";
    library
        .write("skills/RESOLVER.md", resolver)
        .write("AGENTS.md", "- **parcels**: courier | track\n")
        .cases(&[
            ("track my flight to the coast", "flight-tracker"),
            ("please track my order", "parcels"),
            ("I lost track of time", ""),
        ]);
    let report = apply(&library, &[]);
    assert_eq!((&report["in_sample"]["fixed"], phrases(&report)), (&json!(2), vec!["track my order"]));
    assert_eq!(library.read("skills/RESOLVER.md"), resolver.replace("Track", "track my order"));
    assert_eq!(library.read("AGENTS.md"), "- **parcels**: courier | track my order\n");
    assert!(library.read("skills/parcels/SKILL.md").contains("triggers:\n  - \"track my order\"\n---"));
}

#[test]
fn a_narrowing_that_no_case_tests_is_marked_and_strict_leaves_it_out() {
    let library = resolved(Library::small());
    library.skill("parcels", "Track shipments from any courier.", &["track"]);
    library.cases(&[("track my flight home", "flight-tracker")]);
    let report = library.json(&["suggest"]);
    assert_eq!((&report["edits"][0]["weak"], phrases(&report)), (&json!(true), vec!["track shipments"]));
    library.run(&["suggest", "--strict"]).says("No edit to suggest").says("ambiguous_with");
}

#[test]
fn a_trigger_that_cannot_be_rewritten_is_left_alone() {
    let library = resolved(Library::small());
    let text = "---\nname: &word track\ndescription: Track shipments.\ntriggers: [*word]\n---\n";
    library.write("skills/parcels/SKILL.md", text).cases(&[("track my flight home", "flight-tracker")]);
    library.run(&["suggest", "--apply"]).exits(0).says("Narrow it by hand");
    assert_eq!(library.read("skills/parcels/SKILL.md"), text);
}

#[test]
fn the_printed_diff_does_what_apply_does() {
    let path = "skills/flight tracker/SKILL.md";
    let library = || {
        let library = resolved(Library::empty());
        let text = "\u{feff}---\r\ntriggers: ['flight status']\t# few\r\ndescription: Plane delays.\r\n---";
        library.write(path, text).cases(&[("is the plane delayed", "flight tracker")]);
        library
    };
    let applied = library();
    apply(&applied, &[]);
    assert!(applied.read(path).contains("['flight status', 'plane delayed']\t# few\r\n"));
    for format in ["table", "diff"] {
        let patched = library();
        patched.write("edits.patch", patched.run(&["suggest", "--format", format]).stdout);
        let git = ["-c", "core.autocrlf=false", "apply", "edits.patch"];
        assert!(Command::new("git").args(git).current_dir(patched.path("")).status().unwrap().success());
        assert_eq!(patched.read(path), applied.read(path));
    }
}

#[test]
fn the_estimate_counts_only_what_carries_over_and_what_breaks() {
    let library = resolved(Library::small());
    library.cases(&[
        ("is the plane delayed", "flight-tracker"),
        ("was our plane delayed", "flight-tracker"),
        // The same wording twice must not vouch for itself.
        ("I need wedding presents", "gift-advisor"),
        ("I need wedding presents!", "gift-advisor"),
        // With the null case held out, nothing vetoes the phrase that breaks it.
        ("please cancel meetings", "calendar"),
        ("why do people cancel meetings", ""),
    ]);
    let args = ["suggest", "--folds", "5", "--seed", "7"];
    let report = library.json(&args);
    let figures = |gain: &Value| ["failing", "fixed", "broken"].map(|name| gain[name].as_u64().unwrap());
    assert_eq!(figures(&report["in_sample"]), [5, 4, 0]);
    assert_eq!(figures(&report["cross_validated"]), [5, 2, 1]);
    assert_eq!(library.json(&[&args[..], &["--jobs", "1"]].concat()), report);
    library.run(&["suggest", "--folds", "1"]).exits(2);
}

#[test]
fn a_library_of_descriptions_keeps_its_gate() {
    let library = resolved(Library::empty());
    for (name, description) in
        [("pets", "Advice on animals."), ("cars", "Vehicle repair."), ("cook", "Recipes.")]
    {
        library.write(&format!("skills/{name}/SKILL.md"), format!("---\ndescription: {description}\n---\n"));
    }
    library.cases(&[
        ("my puppy chews slippers", "pets"),
        ("the brake pedal squeaks", "cars"),
        ("good morning", ""),
    ]);
    library.run(&["suggest"]).says("suggest --descriptions").says("held back");
    library.run(&["suggest", "--router", "trigger"]).says("gates on trigger instead of bm25");
    assert_eq!(apply(&library, &[])["in_sample"]["fixed"], 1);
    library.write("routeval.toml", "[gate]\nrouter = \"bm25\"\n");
    assert_eq!(apply(&library, &[])["unfixed"], json!([]));
}

#[test]
fn takes_phrases_from_scripts_without_spaces() {
    let library = resolved(Library::small());
    library
        .skill("weather", "查询天气预报。", &["will it rain"])
        .cases(&[("明天的天气预报怎么样", "weather")]);
    assert_eq!(phrases(&apply(&library, &[])), ["天气预报"]);
}

#[test]
fn keeps_its_promise_on_the_example_library_under_each_router() {
    for router in ["trigger", "bm25", "fuzzy"] {
        let gain = apply(&Library::example(), &["--router", router])["in_sample"].clone();
        assert!(gain["fixed"].as_u64().unwrap() * 3 > gain["failing"].as_u64().unwrap(), "{router}: {gain}");
    }
}

#[test]
fn new_leaves_the_known_failures_alone() {
    let library = resolved(Library::small());
    let known = ("is the plane delayed", "flight-tracker");
    library.cases(&[known]).run(&["suggest", "--new"]).exits(2).says("needs a baseline");
    library.run(&["accept"]).exits(0);
    library.run(&["suggest", "--new"]).exits(0).says("Nothing to suggest");
    library.cases(&[known, ("I need wedding presents", "gift-advisor")]);
    assert_eq!(phrases(&library.json(&["suggest", "--new"])), ["wedding presents"]);
}

#[test]
fn refuses_a_router_that_starts_a_program() {
    let library = resolved(Library::small());
    library.cases(&[("is the plane delayed", "flight-tracker")]);
    library.write("routeval.toml", "[router.mine]\nkind = 'exec'\ncommand = ['no-such-program']\n");
    library.run(&["suggest", "--router", "mine"]).exits(2).says("replay every case many times");
}

#[test]
fn where_no_model_sees_a_trigger_it_says_what_to_reword() {
    let library = Library::small();
    library.skill("hotels", "Find rooms. Rebook a stay after a layover or a lost suitcase.", &["a room"]);
    library.cases(&[
        ("rebook my layover for Priya Raman", "flight-tracker"),
        ("Priya Raman has a short layover", "flight-tracker"),
        ("housewarming", "gift-advisor"),
        ("a poem on a lost suitcase", ""),
    ]);
    let old = library.read("skills/flight-tracker/SKILL.md");
    for router in ["trigger", "bm25"] {
        let report = library.json(&["suggest", "--apply", "--router", router]);
        assert_eq!(
            [&report["edits"], &report["applied"], &report["diff"]],
            [&json!([]), &json!(false), &json!("")]
        );
        let advice = &report["rewordings"];
        assert_eq!(column(advice, "skill"), [&json!("flight-tracker"), &json!("gift-advisor"), &Value::Null]);
        assert_eq!(advice[0]["lacks"], json!([{"word": "layover", "requests": 2}]));
        assert_eq!(column(&advice[1]["lacks"], "word"), ["housewarming"]);
        assert_eq!(
            column(&advice[2]["rivals"], "text"),
            ["Rebook a stay after a layover or a lost suitcase."]
        );
    }
    assert_eq!(library.read("skills/flight-tracker/SKILL.md"), old);
    let ran = library.run(&["suggest", "--all"]);
    ran.exits(0).says("(skills/hotels/SKILL.md:3)").says("Nothing is written").never_says("riya");
    assert_eq!(library.run(&["suggest", "--format", "diff"]).says("there is no patch").stdout, "");
}

#[test]
fn a_hooks_keywords_are_edited_where_the_hook_reads_them() {
    let library = Library::empty();
    let skill = |name: &str| format!(".claude/skills/{name}/SKILL.md");
    let text = |description: &str| format!("---\ndescription: {description}\n---\n");
    library
        .write(&skill("flights"), text("Plane delays."))
        .write(&skill("parcels"), text("Follow a parcel."));
    let rules = r#"{"skills": {
  "parcels": {"note": "track", "promptTriggers": {"keywords": ["track"]}},
  "flights": {"promptTriggers": {"keywords": [
    "my flight"
  ]}}
}}"#;
    library.write(".claude/skills/skill-rules.json", rules).cases(&[
        ("is the plane delayed", "flights"),
        ("please track my order", "parcels"),
        ("I lost track of time", ""),
    ]);
    assert_eq!(apply(&library, &[])["unfixed"], json!([]));
    let edited = rules.replace("[\"track\"]", "[\"track my\"]");
    let edited = edited.replace("\"my flight\"", "\"my flight\",\n    \"plane delayed\"");
    assert_eq!(library.read(".claude/skills/skill-rules.json"), edited);
    assert_eq!(library.read(&skill("flights")), text("Plane delays."));
}

#[test]
fn starter_cases_leave_nothing_to_reword() {
    let library = Library::small();
    library.skill("taxes", "File a return.", &["what do I owe"]).run(&["init"]).exits(0);
    for command in ["run", "check"] {
        let record = library.json(&[command]);
        assert_eq!(outcomes(&record, record["gate"]["router"].as_str().unwrap()), ["pass"; 6]);
    }
    library.run(&["suggest"]).says("every case passes");
}

#[test]
fn a_request_that_shares_no_word_with_the_others_still_gets_advice() {
    let library = Library::small();
    let requests = ["a short layover", "a long layover", "lost luggage"];
    library.cases(&requests.map(|request| (request, "flight-tracker")));
    let report = library.json(&["suggest"]);
    assert_eq!(column(&report["rewordings"][0]["lacks"], "word"), ["layover", "lost", "luggage"]);
    library.run(&["suggest"]).says("`routeval accept`");
    library.run(&["accept"]).exits(0);
    library.run(&["suggest"]).never_says("`routeval accept`");
}

#[test]
fn the_sentence_that_took_a_request_is_the_one_that_is_quoted() {
    let library = Library::empty();
    for (name, description) in [
        ("plan", "Outline a feature. Use when the user says so."),
        ("motion", "Animate a drawer."),
        ("bread", "Bake sourdough."),
    ] {
        library.write(
            &format!(".claude/skills/{name}/SKILL.md"),
            format!("---\ndescription: {description}\n---\n"),
        );
    }
    library.cases(&[("she says it", "motion")]).write("routeval.toml", "[router.bm25]\nthreshold = 0.01\n");
    library
        .run(&["suggest"])
        .says("plan attracts 1 request with this sentence of its own: Use when the user says so.");
}
