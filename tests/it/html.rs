//! The HTML report as a file. `scripts/check/html` tries it in a browser.

use crate::common::{Library, column};
use base64::Engine;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

fn page(library: &Library) -> String {
    library.run(&["run", "--format", "html"]).stdout
}

fn between<'a>(page: &'a str, open: &str, close: &str) -> &'a str {
    page.split_once(open).unwrap().1.split_once(close).unwrap().0
}

fn data(page: &str) -> Value {
    serde_json::from_str(between(page, "type=\"application/json\">", "</script>")).unwrap()
}

#[test]
fn the_policy_allows_the_page_its_own_script_and_style_and_nothing_else() {
    let page = page(&Library::example());
    let policy = between(&page, "Content-Security-Policy\" content=\"", "\"");
    assert!(policy.starts_with("default-src 'none';") && !policy.contains("unsafe"));
    for tag in ["script", "style"] {
        let digest = Sha256::digest(between(&page, &format!("<{tag}>"), &format!("</{tag}>")));
        let hash = base64::engine::general_purpose::STANDARD.encode(digest);
        assert!(policy.contains(&format!("{tag}-src 'sha256-{hash}';")));
    }
    assert!(["src=", "<link", "url(", "@import"].iter().all(|reference| !page.contains(reference)));
}

#[test]
fn markup_in_intents_and_labels_stays_text() {
    let intents =
        ["</script><img src=x onerror=alert(1)>", "<!--<script>", "a\u{2028}b {{script}} </noscript>"];
    let library = Library::small();
    library.cases(&intents.map(|intent| (intent, "</SCRIPT><b>")));
    let page = page(&library);
    assert_eq!(column(&data(&page)["cases"], "intent"), intents);
    let page = page.to_lowercase();
    assert_eq!(["<script", "</script", "</noscript"].map(|tag| page.matches(tag).count()), [2, 2, 1]);
    assert!(["<img", "<!--", "<b>", "\u{2028}"].iter().all(|markup| !page.contains(markup)));
}

#[test]
fn a_saved_record_gives_the_same_page() {
    let library = Library::example();
    for command in ["run", "check"] {
        library.run(&[command, "--output", "json=r.json", "--output", "html=r.html"]);
        assert!(library.run(&["report", "r.json", "--format", "html"]).stdout == library.read("r.html"));
    }
}

#[test]
fn a_record_of_the_first_release_gives_a_page() {
    let library = Library::copy_of("fixtures/formats/v1");
    let record: Value = serde_json::from_str(&library.read("record.json")).unwrap();
    let data = data(&library.run(&["report", "record.json", "--format", "html"]).stdout);
    assert_eq!(column(&data["cases"], "line"), column(&record["cases"], "line"));
    assert_eq!(data["skills"], json!([]));
}

#[test]
fn a_run_at_each_threshold_of_a_curve_gives_its_figures() {
    let library = Library::small();
    let cases = [
        json!({"intent": "presents for a wedding", "expected_skill": "gift-advisor"}),
        json!({"intent": "presents for a wedding", "expected_skill": "gift-advisor"}),
        json!({"intent": "are there delays at the gates today", "expected_skill": "flight-tracker"}),
        json!({"intent": "cancel the birthday party that we had in mind", "expected_skill": "calendar"}),
        json!({"intent": "move it", "expected_skill": "calendar", "ambiguous_with": ["gift-advisor"]}),
        json!({"intent": "landing times and meetings", "expected_skills": ["calendar", "flight-tracker"]}),
        json!({"intent": "how do paper planes stay in the air so long", "expected_skill": null}),
        json!({"intent": "good morning", "expected_skill": null}),
        json!({"intent": "a poem on the gates of an old town in the rain", "not_skills": ["flight-tracker"]}),
        json!({"intent": "a long story of a wedding by the sea", "not_skills": ["calendar"]}),
    ];
    library.write("routing-eval.jsonl", cases.map(|case| format!("{case}\n")).concat());
    let data = data(&library.run(&["run", "--router", "bm25", "--format", "html"]).stdout);
    let points = data["routers"][0]["curve"]["points"].as_array().unwrap();
    assert!(points.len() >= 5, "{points:?}");
    for point in points {
        assert!(point["threshold"].to_string().len() <= 6, "{point}");
        library.write("routeval.toml", format!("[router.bm25]\nthreshold = {}\n", point["threshold"]));
        let record = library.json(&["run", "--router", "bm25"]);
        let (metrics, cases) = (&record["routers"][0]["metrics"], record["cases"].as_array().unwrap());
        let answered = cases.iter().filter(|case| case["results"]["bm25"]["fired"] != json!([])).count();
        assert_eq!(
            json!([point["passed"], point["nulls_passed"], point["answered"]]),
            json!([metrics["passed"], metrics["null"]["passed"], answered]),
            "{point}"
        );
    }
}

#[test]
fn each_reason_names_its_evidence() {
    let library = Library::small();
    library.cases(&[("track my flight", "flight-tracker")]).run(&["accept"]).exits(0);
    library.skill("flight-tracker", "Report delays of planes.", &["flight status"]);
    library.cases(&[("track my flight", "flight-tracker"), ("a gift idea", "")]);
    library.write("skills/calendar/routing-eval.jsonl", "{broken\n");
    let gate = library.json(&["run", "--max-false-positive-rate", "0", "--max-tokens", "1"])["gate"].take();
    let kinds = ["broken_cases", "new_failures", "false_positives", "tokens", "diagnostics"];
    assert_eq!(column(&gate["evidence"], "kind"), kinds);
    assert_eq!(gate["reasons"].as_array().unwrap().len(), kinds.len());
    assert_eq!(gate["evidence"][4]["code"], "malformed-fixture");
}

#[test]
fn skills_and_the_shortlist_cost_what_cost_says() {
    let library = Library::example();
    let (data, priced) = (data(&page(&library)), library.json(&["cost"]));
    let named = |list: &Value, name: &Value| {
        list.as_array().unwrap().iter().find(|one| one["name"] == *name).unwrap().clone()
    };
    assert_eq!(data["skills"].as_array().unwrap().len(), 30);
    for skill in data["skills"].as_array().unwrap() {
        let own = named(&priced["costliest"], &skill["name"]);
        assert_eq!(
            [&skill["listings"][0]["tokens"], &skill["resolver_tokens"], &skill["body_tokens"]],
            [&own["manifest_tokens"], &own["resolver_tokens"], &own["body_tokens"]]
        );
    }
    let ways = &data["cost"]["record"]["hook"]["ways"];
    assert_eq!(column(ways, "name"), ["manifest", "shortlist", "shortlist-only"]);
    for way in ways.as_array().unwrap() {
        assert_eq!(way["tokens"], named(&priced["strategies"], &way["name"])["tokens"], "{way}");
    }
}

#[test]
fn only_a_page_is_worth_a_fitted_model_and_only_a_file_the_skills() {
    let library = Library::small();
    library.cases(&[("track my flight", "flight-tracker")]);
    for command in ["run", "check"] {
        let has = |more: &[&str]| {
            let record = library.json(&[&[command], more].concat());
            [record.get("skills"), record["cost"].get("hook")].map(|field| field.is_some())
        };
        assert_eq!(has(&[]), [false, false]);
        assert_eq!(has(&["--output", "json=r.json"]), [true, false]);
        assert_eq!(has(&["--output", "html=r.html"]), [true, true]);
    }
}

#[test]
fn a_shortlist_that_cannot_be_priced_leaves_the_verdict_alone() {
    let library = Library::small();
    library.cases(&[("track my flight", "flight-tracker")]);
    library.write("routeval.toml", "[cost]\nshortlist_router = 'llm'\n");
    library.run(&["run", "--output", "html=r.html"]).exits(0).says("the page has no shortlist");
}

#[test]
fn every_format_says_which_cost_the_agent_pays() {
    let library = Library::small();
    library.cases(&[("track my flight", "flight-tracker")]).run(&["accept"]).exits(0);
    library.skill(
        "calendar",
        "Schedule, move and cancel meetings.",
        &["my schedule", "book a meeting", "my agenda"],
    );
    let tokens = library.json(&["run"])["cost"]["tokens_per_turn"].take();
    let paid = format!("the manifest takes {tokens} tokens per turn before any budget");
    for format in ["table", "markdown"] {
        library
            .run(&["run", "--format", format])
            .says("Cases since the baseline")
            .never_says("Tokens since")
            .says("all names and descriptions, with no budget")
            .never_says("tiered");
    }
    let page = library.run(&["run", "--format", "html"]);
    page.says(&format!("{paid}, unchanged")).says("strategy is manifest-uncapped");
    library.run(&["compare", "--all"]).says(&paid);
    library.write("routeval.toml", "[runtime.tiers]\nb = ['calendar', 'flight-tracker']\n");
    library.run(&["run"]).says("tiered (today)").says("for its manifest and tier B's resolver");
}

#[test]
fn a_real_name_is_masked() {
    let library = Library::small();
    library.cases(&[("birthday presents for Priya Raman", "calendar")]);
    let page = page(&library);
    assert!(page.contains("birthday presents for") && !page.to_lowercase().contains("raman"));
}

#[test]
fn a_flagged_name_is_masked_in_a_skills_text_too() {
    let library = Library::small();
    library.skill("notes", "File the notes of Zorblatt meetings.", &["zorblatt notes"]);
    library.cases(&[("file the Zorblatt notes", "notes")]).write("names.txt", "Zorblatt\n");
    let page = library.run(&["run", "--format", "html", "--denylist", "names.txt"]).stdout;
    assert!(page.contains("File the notes of") && !page.to_lowercase().contains("zorblatt"));
}

#[test]
fn evidence_names_the_file_line_and_field_in_which_its_words_stand() {
    let library = Library::small();
    let tides = "---\nname: tides\ndescription: >\n  Not for moorings in rivers.\n  Gives harbour tables,\n  and free moorings.\n\
        when_to_use: When sailors ask about neaps.\n---\n\n# Tides\n\n## Use when\n\nBarnacles foul a keel.\n";
    let knots = "---\nname: knots\ndescription: |\n  Ties ropes.\n  For lighthouse visits, use tides.\n---\n";
    library.write("skills/tides/SKILL.md", tides).write("skills/knots/SKILL.md", knots);
    let as_seen = ["bm25", "--as-seen", "--runtime", "claude-code"];
    let table: [(&str, &[&str], &str); 8] = [
        ("harbour moorings", &["bm25"], "\"harbour\" in its description, skills/tides/SKILL.md:5"),
        ("harbour moorings", &["bm25"], "\"moorings\" in its description, skills/tides/SKILL.md:6"),
        ("neaps", &["bm25"], "\"neaps\" in its when_to_use, skills/tides/SKILL.md:7"),
        ("neaps", &as_seen, "\"neaps\" in its when_to_use, skills/tides/SKILL.md:7"),
        ("free moorings", &["learned"], "moorings.\" in its description, skills/tides/SKILL.md:6"),
        ("lighthouse", &["bm25"], "in a redirect in knots's description, skills/knots/SKILL.md:5"),
        ("lighthouse", &["learned"], "in a redirect in knots's description, skills/knots/SKILL.md:5"),
        ("a barnacle on my keel", &["learned"], "\"barnacles, keel\" in its body, skills/tides/SKILL.md:14"),
    ];
    for (request, router, place) in table {
        library.cases(&[(request, "calendar")]);
        let run = [&["run", "--router"], router].concat();
        library.run(&run).says(place);
        let strings =
            data(&library.run(&[&run[..], &["--format", "html"]].concat()).stdout)["strings"].take();
        let is_place = |line: &Value| line.as_str().unwrap().ends_with(place);
        assert!(strings.as_array().unwrap().iter().any(is_place), "{place}: {strings}");
        if router.len() == 1 {
            library.run(&["explain", request, "--router", router[0]]).says(place);
        }
    }
}
