//! `routeval cost`, and the headline of `run`.

use crate::common::{Library, column};
use serde_json::Value;

fn row<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["strategies"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap()
}

fn figure(report: &Value, strategy: &str, field: &str) -> f64 {
    row(report, strategy)[field].as_f64().unwrap()
}

/// `calendar` is listed, and the other two are behind the resolver.
fn tiered() -> Library {
    let library = Library::small();
    library.write("routeval.toml", "[runtime.tiers]\na = [\"calendar\"]\n");
    library.cases(&[
        ("my schedule", "calendar"),
        ("book a meeting", "calendar"),
        ("gift idea", "gift-advisor"),
        ("hello", ""),
    ]);
    library
}

#[test]
fn counts_equal_a_reference_tokenizer_on_the_printed_text() {
    let library = Library::example();
    library.write("routeval.toml", "[runtime.tiers]\nb = [\"slides\", \"news\"]\n");
    for (tokenizer, reference) in [("o200k", bpe_openai::o200k_base()), ("cl100k", bpe_openai::cl100k_base())]
    {
        let report = library.json(&["cost", "--tokenizer", tokenizer]);
        assert_eq!(column(&report["strategies"], "name").len(), 11);
        for row in report["strategies"].as_array().unwrap() {
            let name = row["name"].as_str().unwrap();
            let tokens = reference.count(&library.run(&["cost", "--print", name]).exits(0).stdout) as u64;
            assert_eq!(row["printed_tokens"], tokens, "{name}");
            if name != "tiered" && !name.starts_with("shortlist") {
                assert_eq!(row["tokens"], tokens + row["fixed_tokens"].as_u64().unwrap(), "{name}");
            }
        }
    }
}

#[test]
fn tiered_reads_the_resolver_on_the_turns_that_tier_a_leaves() {
    let library = tiered();
    let report = library.json(&["cost", "--turns", "2"]);
    assert_eq!(
        (&report["usage"]["source"], &report["usage"]["resolver_share"]),
        (&"fixtures".into(), &0.5.into())
    );
    let rows = "- **flight-tracker**: track my flight | flight status\n- **gift-advisor**: gift idea | housewarming\n";
    let (manifest, resolver) =
        (figure(&report, "manifest", "tokens"), bpe_openai::o200k_base().count(rows) as f64);
    assert_eq!(figure(&report, "tiered", "tokens"), manifest + (resolver / 2.0).round());
    // Half of the conversations hold the resolver on their first turn, and three in four on their second.
    assert_eq!(figure(&report, "tiered", "conversation_tokens"), (2.0 * manifest + 1.25 * resolver).round());
    let saved = figure(&report, "untiered", "tokens") - figure(&report, "tiered", "tokens");
    assert_eq!(figure(&report, "tiered", "saved_per_turn"), saved);
    library.run(&["cost"]).exits(0).says("from the cases").says("Claude").says("approximation");
}

#[test]
fn a_usage_file_replaces_the_fixtures_in_any_of_its_forms() {
    let library = tiered();
    for content in [
        "skill,count\r\ncalendar,9\r\nnone,1\r\n",
        "\u{feff}\"calendar\";\"9\"\n# comment\ngift-advisor\t1\n",
        "count,week,skill,\n9,1,calendar,\n,,,\n1,1,none,\n10,,Total,\n",
        "      9 calendar\n      1 gift-advisor\n",
        "{\"calendar\": 9,\n \"gift-advisor\": 1}",
        "{\"skill\": \"calendar\", \"count\": 9}\n{\"skill\": null, \"count\": 1}\n",
    ] {
        let report = library.write("usage", content).json(&["cost", "--usage", "usage"]);
        assert_eq!(report["usage"]["resolver_share"], 0.1, "{content}");
    }
    let with = |content: &str| library.write("usage", content).run(&["cost", "--usage", "usage"]);
    with("calender,3\n").exits(0).says("Did you mean `calendar`?").says("from the usage in usage");
    with("calendar,3\ncalendar,-1\n").exits(2).says("usage:2: the count is not a number");
    with("calendar,many\n").exits(2).says("usage:1:");
    with("calendar;1.412\n").exits(2).says("no thousands separator");
    with("calendar,1,412\n").exits(2).says("not one skill and one count");
    with("calendar,0\n").exits(2).says("counts no turn");
}

#[test]
fn the_window_and_money_follow_from_the_tokens() {
    let library = Library::small();
    let args = ["cost", "--context-window", "10000", "--turn-tokens", "100", "--turns", "10", "--price", "2"];
    let report = library.json(&[&args[..], &["--cached-price", "0.5", "--cache-write-price", "3"]].concat());
    let tokens = figure(&report, "manifest", "tokens");
    assert_eq!(figure(&report, "manifest", "window_share"), tokens / 10_000.0);
    assert_eq!(figure(&report, "manifest", "turns_to_50_percent"), ((5000.0 - tokens) / 100.0).floor());
    assert_eq!(figure(&report, "manifest", "turns_to_70_percent"), ((7000.0 - tokens) / 100.0).floor());
    let money = &row(&report, "manifest")["money_per_1000_turns"];
    assert_eq!(money["uncached"], tokens * 2000.0 / 1e6);
    assert_eq!(money["cached"], tokens * (100.0 * 3.0 + 900.0 * 0.5) / 1e6);
    assert!(row(&library.json(&["cost"]), "manifest")["money_per_1000_turns"].is_null());
    library.run(&args).says("assumed; set --cached-price");
    library.run(&["cost", "--price", "NaN"]).exits(2);
    library.run(&["cost", "--cached-price", "1"]).exits(2).says("Add --price");
}

#[test]
fn says_what_is_cut_and_what_the_resolver_lacks() {
    let library = Library::small();
    library.skill("wordy", &"Many words. ".repeat(20), &[]);
    let ran = library.run(&["cost", "--runtime", "hermes", "--all"]);
    ran.says("1 description shortened or removed, in characters: wordy (239 to 60)")
        .says("leaves out 1 skill with no triggers (wordy)");
    assert_eq!(library.json(&["cost"])["costliest"][0]["name"], "wordy");
    library
        .write("routeval.toml", "[runtime.budget]\nmax_skills = 3\n")
        .run(&["cost"])
        .says("1 skill dropped: wordy");
}

#[test]
fn shows_the_strategies_that_matter_and_prices_no_empty_resolver() {
    let library = Library::empty();
    library.skill("plain", "Has no triggers.", &[]);
    let ran = library.run(&["cost"]);
    ran.exits(0).says("manifest (today) names and descriptions").says("Next:");
    ran.never_says("table of triggers").never_says("menu");
    library
        .run(&["cost", "--all"])
        .says("resolver only a table of triggers - -")
        .says("menu only the skills' names");
    let report = library.json(&["cost"]);
    let resolver = report["strategies"].as_array().unwrap().iter().find(|row| row["name"] == "resolver");
    assert!(resolver.unwrap()["saved_per_turn"].is_null(), "an empty resolver saves nothing");
    Library::small().run(&["cost"]).says("resolver only a table of triggers").never_says("triggers - -");
}

#[test]
fn the_gated_figure_follows_the_text_but_no_cap_or_fixture() {
    let library = tiered();
    let gated = || library.json(&["run", "--runtime", "hermes"])["cost"]["tokens_per_turn"].as_u64().unwrap();
    let first = gated();
    library.cases(&[("gift idea", "gift-advisor")]);
    assert_eq!(gated(), first);
    let mut last = first;
    for (name, words, trigger) in [
        ("calendar", 30, "a"),
        ("calendar", 60, "a"),
        ("gift-advisor", 1, "a very long trigger for gifts of all kinds"),
    ] {
        library.skill(name, &"word ".repeat(words), &[trigger]);
        assert!(gated() > std::mem::replace(&mut last, gated()));
    }
    let names = |args: &[&str]| {
        serde_json::to_string(&column(&library.json(args)["cost"]["strategies"], "name")).unwrap()
    };
    assert_eq!(names(&["run"]), r#"["manifest-uncapped","resolver","tiered"]"#);
    assert_eq!(
        names(&["run", "--runtime", "hermes"]),
        r#"["manifest","manifest-uncapped","resolver","tiered"]"#
    );
}

#[test]
fn a_check_that_fails_on_tokens_shows_them_in_both_formats() {
    let library = Library::small();
    library.write("routeval.toml", "[gate]\nmax_tokens = 10\n");
    for format in ["table", "markdown"] {
        let ran = library.run(&["check", "--format", format]);
        ran.exits(1).says("per turn (").says("meet the limit that failed").never_says("fix the errors");
    }
}
