//! The `shortlist` strategy of `cost`, `sweep` and `compare`.

use crate::common::Library;
use serde_json::Value;

fn strategy<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["strategies"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

const GIFT: &str = "suggest presents for a wedding";

/// `calendar` is listed, and the other two are in tier B.
fn tiered(cases: &[(&str, &str)]) -> Library {
    let library = Library::small();
    library.write("routeval.toml", "[runtime.tiers]\na = [\"calendar\"]\n").cases(cases);
    library
}

#[test]
fn a_skill_is_offered_once_and_then_stays() {
    let library = tiered(&[(GIFT, "gift-advisor")]);
    let printed = library.run(&["cost", "--print", "shortlist"]).exits(0).stdout.clone();
    let hook = &printed[printed.find("<skill_shortlist>").unwrap()..];
    assert!(hook.contains("gift-advisor/SKILL.md): Suggest presents") && !hook.contains("flight"), "{hook}");
    let hook = bpe_openai::o200k_base().count(hook) as f64;

    let report = library.json(&["cost", "--turns", "7", "--price", "1000", "--cached-price", "0"]);
    let (row, listed) = (strategy(&report, "shortlist"), number(&strategy(&report, "manifest")["tokens"]));
    assert_eq!(number(&row["tokens"]), listed + hook);
    assert_eq!(number(&row["conversation_tokens"]), 7.0 * (listed + hook));
    assert_eq!(number(&report["shortlist"]["hook"]["accumulated_tokens"]), hook);
    assert!((number(&row["money_per_1000_turns"]["cached"]) - (listed + hook) / 7.0).abs() < 1e-5);
}

#[test]
fn offers_of_different_skills_add_up() {
    let library = tiered(&[(GIFT, "gift-advisor"), ("report delays of planes", "flight-tracker")]);
    let hook = |turns| library.json(&["cost", "--turns", turns])["shortlist"]["hook"].clone();
    let grown = |turns| number(&hook(turns)["accumulated_tokens"]) / number(&hook(turns)["tokens"]);
    assert_eq!(grown("1"), 1.0);
    // Half of the second turns repeat the first, and a long conversation comes to hold both texts.
    assert!((grown("2") - 1.5).abs() < 0.05 && (grown("20") - 2.0).abs() < 0.15);
}

#[test]
fn names_that_stay_listed_are_paid_for() {
    let library = tiered(&[(GIFT, "gift-advisor")]);
    let args = ["cost", "--runtime", "claude-code"];
    library.run(&[&args[..], &["--print", "shortlist-only"]].concat()).says("- flight-tracker\n");
    let report = library.json(&args);
    let listed = |name| number(&strategy(&report, name)["every_turn_tokens"]);
    assert!(listed("shortlist") > listed("shortlist-only") && listed("shortlist-only") > 20.0);
}

#[test]
fn usage_weighs_the_cases_and_what_has_none_is_said_to_be_assumed() {
    let library = tiered(&[(GIFT, "gift-advisor")]);
    let always = number(&library.json(&["cost"])["shortlist"]["hook"]["tokens"]);
    let args = ["cost", "--usage", "usage.csv"];
    let report = library.write("usage.csv", "gift-advisor,1\nnone,3\n").json(&args);
    assert_eq!(number(&report["shortlist"]["hook"]["tokens"]), always / 4.0);
    library.run(&args).says("75.0%");

    let library = Library::small();
    library.run(&["cost"]).exits(0).says("assumed");
    let report = library.json(&["sweep", "--sizes", "3"]);
    let point = &report["points"][0];
    assert!(number(&point["hook"]["tokens"]) > 0.0 && point["hook"]["assumed_share"] == 1.0);
    assert!(strategy(point, "shortlist")["on_offer"].is_null());
}

#[test]
fn a_request_is_not_routed_by_a_model_that_saw_it() {
    let library = tiered(&[("zxqv wvut kjhg", "gift-advisor"), (GIFT, "gift-advisor")]);
    let report = library.json(&["compare", "--router", "bm25,learned"]);
    let offering = &report["libraries"][0];
    assert_eq!(strategy(offering, "shortlist")["on_offer"], 0.5);
    assert_eq!(report["routers"][1]["tokens_per_turn"], strategy(offering, "shortlist")["tokens"]);
    assert_eq!(strategy(offering, "tiered")["on_offer"], 1.0);
    assert_eq!(strategy(offering, "manifest")["on_offer"], 0.0);
    library.run(&["compare", "--all", "--router", "bm25,learned"]).exits(0).says("shortlist");
}

#[test]
fn a_router_that_leaves_the_process_is_not_priced() {
    tiered(&[(GIFT, "gift-advisor")])
        .run(&["cost", "--shortlist-router", "exec"])
        .exits(2)
        .says("offline router");
}

#[test]
fn what_a_budget_cuts_or_the_window_cannot_hold_is_not_on_offer() {
    let library = tiered(&[(GIFT, "gift-advisor")]);
    let point = |settings: &str| {
        let args = ["sweep", "--sizes", "3", "--runtime", "claude-code"];
        library.write("routeval.toml", settings).json(&args)["points"][0].clone()
    };
    assert_eq!(strategy(&point(""), "manifest")["on_offer"], 1.0);
    let cut = point("[runtime.budget]\nmax_chars = 10\n");
    let manifest = strategy(&cut, "manifest");
    assert_eq!((number(&manifest["on_offer"]), number(&manifest["name_only"])), (0.0, 1.0));
    assert_eq!(strategy(&cut, "shortlist")["on_offer"], 1.0);
    let small = point("[runtime]\ncontext_window = 20\n");
    let resolver = strategy(&small, "resolver");
    assert!(resolver["overflows_window"] == true && number(&resolver["on_offer"]) < 1.0);
}

#[test]
fn padding_is_declared_and_competes_like_real_skills() {
    let library = Library::example();
    let args = ["sweep", "--sizes", "10,150", "--router", "bm25", "--runtime", "pi", "--samples", "1"];
    let report = library.json(&[&args[..], &["--svg", "curve.svg"]].concat());
    let (sampled, padded) = (&report["points"][0], &report["points"][1]);
    assert_eq!(sampled["generated"], 0);
    assert_eq!(number(&padded["generated"]), 150.0 - number(&report["skills"]));
    assert!(library.read("curve.svg").contains("filled up with generated skills"));

    let each = |point: &Value| {
        let manifest = strategy(point, "manifest-uncapped");
        number(&manifest["tokens"]) / number(&manifest["skills_listed"])
    };
    assert!((0.7..1.3).contains(&(each(padded) / each(sampled))));
    assert!(number(&padded["routers"][0]["accuracy"]) < number(&sampled["routers"][0]["accuracy"]));
    // Tier A is not kept for the real skills, so the resolver is read on most turns.
    let tiered = strategy(padded, "tiered");
    let read = number(&tiered["tokens"]) - number(&tiered["every_turn_tokens"]);
    assert!(read > 0.5 * number(&strategy(padded, "resolver")["tokens"]));
    assert!(number(&padded["hook"]["most_tokens"]) <= 600.0);
    Library::small().run(&["sweep", "--sizes", "2,12"]).exits(0).says("*12").says("generated skills");
}
