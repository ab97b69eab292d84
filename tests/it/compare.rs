//! `routeval compare`, through the binary.

use crate::common::{Library, column};
use serde_json::{Value, json};

/// A record of the routers `a`, `b`, ... Each row gives their outcomes, as `p`ass, `m`issed or `e`rror,
/// and how many cases have them.
fn record(rows: &[(&str, usize)]) -> Value {
    let names = &["a", "b", "c"][..rows[0].0.len()];
    let result = |letter| match letter {
        'p' => json!({"outcome": "pass", "fired": ["x"], "ranking": []}),
        'm' => json!({"outcome": "missed", "fired": [], "ranking": []}),
        _ => json!({"outcome": "error", "fired": [], "ranking": [], "error": "it crashed"}),
    };
    let case = |(index, letters): (usize, &str)| {
        let results: Value = names.iter().copied().zip(letters.chars().map(result)).collect();
        json!({"id": index.to_string(), "file": "f", "line": index + 1, "intent": format!("request {index}"),
               "expected_skill": "x", "results": results})
    };
    let cases = rows.iter().flat_map(|(letters, cases)| std::iter::repeat_n(*letters, *cases)).enumerate();
    let routers: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
    json!({"version": 1, "routers": routers, "cases": cases.map(case).collect::<Vec<_>>()})
}

fn saved(rows: &[(&str, usize)]) -> Library {
    let library = Library::empty();
    library.write("r.json", record(rows).to_string());
    library
}

fn tally(pair: &Value) -> [u64; 4] {
    ["wins", "ties", "losses", "errors"].map(|field| pair[field].as_u64().unwrap())
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert!((value.as_f64().unwrap() - expected).abs() < 1e-9, "{value} is not {expected}");
}

#[test]
fn a_clear_gap_is_called_with_its_evidence() {
    let library = saved(&[("mp", 9), ("pm", 1), ("pp", 6), ("mm", 4)]);
    let comparison = library.json(&["compare", "r.json"]);
    let pair = &comparison["pairs"][0];
    assert_eq!(tally(pair), [1, 10, 9, 0]);
    assert_near(&pair["p_value"], 22.0 / 1024.0);
    assert_near(&pair["difference"], -0.4);
    assert_near(&pair["agreement"], 0.5);
    assert_near(&pair["kappa"], (0.5 - 0.425) / (1.0 - 0.425));
    assert_eq!(pair["better"], "b");
    assert_eq!(column(&comparison["routers"], "accuracy"), [0.35, 0.75]);
    assert_eq!(comparison["differences"].as_array().unwrap().len(), 10);
    let ran = library.run(&["compare", "r.json"]);
    ran.exits(0).says("7 more").never_says("request 9").never_says("nDCG");
    assert!(ran.stdout.starts_with("b is better than a. It wins 9 cases and loses 1"));
    library.run(&["compare", "r.json", "--all"]).says("request 9").says("b vs a 9 10 1 +40.0");
}

#[test]
fn a_gap_that_holds_alone_may_not_survive_the_correction() {
    let library = saved(&[("pmm", 6), ("ppp", 14)]);
    library.run(&["compare", "r.json", "--router", "a,b"]).says("a is better than b");
    assert_near(&library.json(&["compare", "r.json"])["pairs"][0]["p_holm"], 3.0 / 32.0);
    library
        .run(&["compare", "r.json"])
        .says("too few cases to tell")
        .says("about 39 cases")
        .never_says("more than chance");
}

#[test]
fn the_interval_leaves_out_zero_just_when_p_is_significant() {
    for rows in [
        [("pmm", 4), ("ppp", 16)],
        [("pmm", 6), ("ppp", 14)],
        [("pmm", 7), ("ppp", 13)],
        [("ppm", 30), ("pmm", 6)],
    ] {
        for pair in saved(&rows).json(&["compare", "r.json"])["pairs"].as_array().unwrap() {
            let [low, high] = [0, 1].map(|end| pair["difference_interval"][end].as_f64().unwrap());
            assert_eq!(low > 0.0 || high < 0.0, pair["p_holm"].as_f64().unwrap() < 0.05, "{pair}");
        }
    }
}

#[test]
fn a_router_that_finds_nothing_is_no_rival() {
    let library = Library::small();
    library.cases(&[("a present for a wedding", "gift-advisor"), ("cancel metings", "calendar")]);
    let comparison = library.json(&["compare"]);
    assert_eq!(column(&comparison["pairs"], "a"), ["trigger", "trigger", "bm25"]);
    library.run(&["compare"]).says("trigger is not shown").never_says("than trigger").never_says("on offer");
    assert_eq!(column(&library.json(&["compare", "--router", "trigger,bm25"])["pairs"], "a"), ["trigger"]);
}

#[test]
fn no_gap_is_never_called_equality() {
    saved(&[("pp", 4)])
        .run(&["compare", "r.json"])
        .says("With only 4 cases, that does not show that they are equal");
    let close = saved(&[("pm", 21), ("mp", 19), ("pp", 160)]);
    close.run(&["compare", "r.json"]).says("nearly tied: a wins 21 cases and loses 19");
    saved(&[("pm", 3), ("mp", 3)]).run(&["compare", "r.json"]).says("does not show that they are equal");
}

#[test]
fn errors_are_shown_and_are_neither_wins_nor_losses() {
    let library = saved(&[("pe", 30), ("pp", 5), ("mp", 1)]);
    let comparison = library.json(&["compare", "r.json"]);
    assert_eq!(tally(&comparison["pairs"][0]), [0, 5, 1, 30]);
    assert_eq!(column(&comparison["routers"], "errors"), [0, 30]);
    library
        .run(&["compare", "r.json"])
        .says("leaves out 30 cases with an error")
        .says("it crashed")
        .never_says("more than chance");
    saved(&[("pe", 3)]).run(&["compare", "r.json"]).exits(0).says("cannot be compared");
}

#[test]
fn the_exact_test_holds_for_ten_thousand_discordant_cases() {
    let comparison = saved(&[("pm", 5100), ("mp", 4900)]).json(&["compare", "r.json"]);
    assert_near(&comparison["pairs"][0]["p_value"], 0.046585527705);
}

#[test]
fn a_repeated_case_is_no_new_evidence() {
    let library = Library::small();
    let mut cases = vec![("a present for a wedding", "gift-advisor"); 20];
    cases.push(("zxqv", "calendar"));
    let comparison = library.cases(&cases).json(&["compare", "--router", "bm25,trigger"]);
    assert_eq!(tally(&comparison["pairs"][0]), [1, 1, 0, 0]);
    let run = library.json(&["run", "--router", "bm25"]);
    assert_eq!(comparison["routers"][0]["accuracy"], run["routers"][0]["metrics"]["accuracy"]);
    library.run(&["compare"]).says("19 repeats").says("20 of 21").never_says("more than chance");
}

#[test]
fn records_pair_by_id_and_say_what_is_left_over() {
    let library = Library::empty();
    let mut after = record(&[("pp", 12), ("mp", 3)]);
    let cases = after["cases"].as_array_mut().unwrap();
    cases.drain(..2);
    cases.reverse();
    library
        .write("before.json", record(&[("m", 10), ("p", 2)]).to_string())
        .write("after.json", after.to_string());
    let comparison = library.json(&["compare", "before.json", "after.json"]);
    assert_eq!(tally(&comparison["pairs"][0]), [8, 2, 0, 0]);
    assert_eq!(column(&comparison["records"], "unpaired"), [2, 3]);
    let ran = library.run(&["compare", "before.json", "after.json"]);
    ran.says("a (after) is better than a (before)")
        .says("3 cases that only \"after\" has")
        .says("Left out b, which only \"after\" has");
}

#[test]
fn a_record_compares_with_the_library_as_it_is_now() {
    let library = Library::small();
    library.cases(&[("is the plane late", "flight-tracker"), ("gift idea", "gift-advisor")]);
    library.run(&["run", "--output", "json=before.json"]);
    library.skill("flight-tracker", "Report delays of planes.", &["plane late"]);
    let comparison = library.json(&["compare", "before.json", ".", "--router", "trigger"]);
    assert_eq!(tally(&comparison["pairs"][0]), [1, 1, 0, 0]);
    assert_eq!(column(&comparison["differences"], "intent"), ["is the plane late"]);
    assert_ne!(comparison["records"][0]["tokens_per_turn"], comparison["records"][1]["tokens_per_turn"]);
}

#[test]
fn a_library_and_its_record_give_the_same_tests_on_any_number_of_threads() {
    let library = Library::example();
    library.run(&["run", "--output", "json=r.json"]);
    let (live, replayed) = (library.json(&["compare", "--jobs", "1"]), library.json(&["compare", "r.json"]));
    assert_eq!(live["pairs"].as_array().unwrap().len(), 3);
    for field in ["pairs", "differences", "verdict"] {
        assert_eq!(live[field], replayed[field]);
    }
    assert_eq!(column(&live["routers"], "tokens_of"), ["resolver", "manifest", "manifest"]);
}

#[test]
fn a_real_name_is_masked() {
    let library = Library::small();
    library.cases(&[("birthday presents for Priya Raman", "gift-advisor")]);
    library.run(&["compare", "--router", "trigger,bm25"]).says("birthday presents for").never_says("Raman");
    library.run(&["compare", "--router", "trigger,bm25", "--reveal"]).says("Priya Raman");
}

#[test]
fn what_cannot_be_compared_is_refused_with_a_remedy() {
    let library = Library::small();
    library.cases(&[("gift idea", "gift-advisor")]).write("r.json", record(&[("p", 2)]).to_string());
    library.run(&["compare", "--router", "bm25"]).exits(2).says("two or more");
    library.run(&["compare", "r.json"]).exits(2).says("two records");
    library.run(&["compare", "r.json", "."]).exits(2).says("no case in common");
    library.run(&["compare", "r.json", "--router", "a,z"]).exits(2).says("Its routers are a");
    library.run(&["compare", "r.json", "--fixtures", "routing-eval.jsonl"]).exits(2).says("saved record");
    library.run(&["compare", "routing-eval.jsonl"]).exits(2).says("not a record");
    library.run(&["compare", "gone.json"]).exits(2).says("cannot read gone.json");
}

#[test]
fn tokens_of_a_checked_layout_are_no_estimate() {
    Library::example().run(&["compare", "--all", "--runtime", "claude-code"]).exits(0).never_says("estimate");
}

#[test]
fn a_tie_on_many_cases_is_no_real_difference() {
    for rows in [[("pm", 210), ("mp", 200), ("pp", 4000)], [("pm", 3), ("mp", 1), ("pp", 4000)]] {
        saved(&rows).run(&["compare", "r.json"]).says("no real difference").never_says("too few");
    }
}

#[test]
fn a_near_tie_asks_for_the_cases_that_would_settle_it_and_not_for_millions() {
    let library = saved(&[("pm", 301), ("mp", 299), ("pp", 1400)]);
    library.run(&["compare", "r.json"]).says("nearly tied").says("About 3,200 cases").never_says("too few");
}

#[test]
fn echoes_name_no_winner() {
    // The cases of the first row are echoes.
    let compare = |rows: &[(&str, usize)]| {
        let mut record = record(rows);
        let cases = record["cases"].as_array_mut().unwrap();
        cases.iter_mut().take(rows[0].1).for_each(|case| case["kind"] = json!("echo"));
        let comparison = Library::empty().write("r.json", record.to_string()).json(&["compare", "r.json"]);
        (comparison["pairs"][0]["better"].clone(), comparison["verdict"].as_str().unwrap().to_owned())
    };
    for (rows, better, words) in [
        (&[("pm", 30)][..], Value::Null, "too easy to tell a from b"),
        (&[("pm", 30), ("pm", 2)][..], Value::Null, "whether a is better than b: a wins 2 cases"),
        (&[("pm", 30), ("mp", 10)][..], Value::Null, "Neither b nor a is ahead"),
        (&[("pm", 8), ("mp", 10)][..], json!("b"), "b is better than a. It wins 10 cases and loses 0"),
    ] {
        let (named, verdict) = compare(rows);
        assert!(named == better && verdict.contains(words), "{named}: {verdict}");
    }
}

#[test]
fn only_a_proxys_figures_carry_the_note() {
    Library::example().run(&["compare"]).says("An offline router is a proxy");
    saved(&[("pm", 3)]).run(&["compare", "r.json"]).never_says("proxy");
}

#[test]
fn a_run_carries_the_note_in_each_format_unless_its_routers_are_real() {
    let library = Library::example();
    for format in ["table", "markdown", "html"] {
        library.run(&["run", "--format", format, "--router", "trigger,bm25"]).says("router is a proxy");
        library.run(&["run", "--format", format, "--router", "trigger"]).never_says("router is a proxy");
    }
    assert_eq!(column(&library.json(&["run"])["routers"], "is_proxy"), [false, true, true]);
}

#[test]
fn skills_for_others_to_install_are_priced_as_cost_prices_them() {
    let library = Library::small();
    library.write(".claude/settings.json", "{}");
    library.write("routing-eval.jsonl", r#"{"intent": "book a meeting", "expected_skill": "calendar"}"#);
    library.run(&["compare", "--router=bm25,fuzzy", "--all"]).exits(0).says("for them as if installed");
    library.run(&["run"]).says("manifest (if installed)").never_says("(today)");
}
