//! The `hybrid` router, and how routers are named and built on each other.

use crate::common::{Library, outcomes};
use serde_json::Value;

fn library(settings: &str) -> Library {
    let library = Library::small();
    library.cases(&[
        ("flight status of my plane", "flight-tracker"),
        ("a wedding present", "gift-advisor"),
        ("hi", ""),
    ]);
    library.write("routeval.toml", settings);
    library
}

fn best(record: &Value, case: usize, router: &str) -> f64 {
    record["cases"][case]["results"][router]["best"]["score"].as_f64().unwrap()
}

#[test]
fn the_score_is_the_weighted_root_mean_square_of_the_members() {
    let library = library("[router.hybrid]\nweights = { bm25 = 2, fuzzy = 1, trigger = 1, semantic = 0 }");
    let record = library.json(&["run", "--router", "hybrid,bm25,fuzzy"]);
    assert_eq!(outcomes(&record, "hybrid"), ["pass"; 3]);
    for (case, trigger) in [(0, 1.0), (1, 0.0)] {
        let squares =
            2.0 * best(&record, case, "bm25").powi(2) + best(&record, case, "fuzzy").powi(2) + trigger;
        assert!((best(&record, case, "hybrid") - (squares / 4.0).sqrt()).abs() < 1e-6);
    }
}

#[test]
fn fires_from_the_recorded_score_up() {
    let with = |threshold: f64| {
        let settings =
            format!("[router.hybrid]\nweights = {{ bm25 = 1, fuzzy = 1 }}\nthreshold = {threshold}");
        library(&settings).json(&["run", "--router", "hybrid"])
    };
    let score = best(&with(0.0), 1, "hybrid");
    assert_eq!(outcomes(&with(score), "hybrid")[1], "pass");
    let above = with(score + 1e-6);
    assert_eq!(outcomes(&above, "hybrid")[1], "missed");
    assert_eq!(above["cases"][1]["results"]["hybrid"]["why"][0]["skill"], "gift-advisor");
}

#[test]
fn a_members_failure_is_the_cases_error() {
    let library =
        library("[router.hybrid]\nweights = { bm25 = 1, replay = 1 }\n[router.replay]\nfile = \"log\"");
    let record =
        library.write("log", r#"{"intent": "hi", "skills": []}"#).json(&["run", "--router", "hybrid"]);
    assert_eq!(outcomes(&record, "hybrid"), ["error", "error", "pass"]);
}

#[test]
fn bad_settings_say_what_is_wrong() {
    for (settings, problem) in [
        ("kind = 'hybrid'\nweights = { mine = 1 }", "in a cycle: mine > mine"),
        (
            "kind = 'chain'\nrouter = 'b'\n[router.b]\nkind = 'hybrid'\nweights = { mine = 1 }",
            "cycle: mine > b > mine",
        ),
        ("kind = 'hybrid'\nweights = { bm52 = 1 }", "no router named `bm52` Did you mean `bm25`?"),
        ("kind = 'hybrid'\nweights = {}", "`weights` is not set"),
        ("kind = 'hybrid'\nweights = { bm25 = -1 }", "weights.bm25 = -1 is out of range"),
        ("kind = 'hybrid'\nweights = { bm25 = nan }", "out of range"),
        ("kind = 'hybrid'\nthreshold = 50", "router mine: threshold = 50 is out of range"),
        ("kind = 'bm25'\nb = 2", "router mine: b = 2 is out of range"),
        ("kind = 'fuzzy'\nthreshold = -1", "router mine: threshold = -1 is out of range"),
        ("kind = 'exec'\ncommand = ['x']\ntimeout = inf", "timeout = inf is out of range"),
        ("kind = 'bm25'\n[router.fuzzy]\nzz = 1", "routeval.toml:5: [router.fuzzy]"),
        ("kind = 'exec'\ncommand = 'x y'", "routeval.toml:2: [router.mine]: invalid type"),
        ("kind = 'hybrid'\nwieghts = {}", "Did you mean `weights`?"),
        ("kind = 'hybird'", "Did you mean `hybrid`?"),
        (
            "kind = 'bm25'\n[router.fuzzy]\nkind = 'bm25'",
            "routeval.toml:4: [router.fuzzy]: a built-in router keeps",
        ),
    ] {
        library(&format!("\n[router.mine]\n{settings}"))
            .run(&["run", "--router", "mine"])
            .exits(2)
            .says(problem);
    }
}

#[test]
fn a_kind_that_the_build_lacks_is_an_error_only_when_asked_for() {
    let library = library("[router.llm]\nmodel = 'm'\n[router.semantic]\nmodel = './none'");
    library.run(&["run", "--router", "bm25"]).exits(0);
    for (kind, built) in [("llm", cfg!(feature = "llm")), ("semantic", cfg!(feature = "semantic"))] {
        let (ran, lacking) = (library.run(&["run", "--router", kind]), format!("built without `{kind}`"));
        assert_eq!(ran.exits(2).stderr.contains(&lacking), !built);
    }
}

#[cfg(feature = "semantic")]
#[test]
fn the_model_has_a_say_only_on_text_that_it_reads() {
    // One ONNX `Gather` from a table of two rows: (1, 0) for an unknown word, (0, 1) for a known one.
    let weights = b"\x08\x08\x3a\x4a\x0a\x19\x0a\x01t\x0a\x09input_ids\x12\x01s\x22\x06Gat\
        her\x2a\x1b\x08\x02\x08\x02\x10\x01\x42\x01t\x4a\x10\x00\x00\x80\x3f\x00\x00\x00\x00\x00\x00\x00\x00\
        \x00\x00\x80\x3f\x5a\x0b\x0a\x09input_idsb\x03\x0a\x01s\x42\x02\x10\x0d";
    let run = |known: &[&str], cases: &[(&str, &str)]| {
        let words = known.iter().map(|word| (*word, 1)).chain([("[UNK]", 0)]);
        let model =
            serde_json::json!({"type": "WordLevel", "vocab": words.collect::<Value>(), "unk_token": "[UNK]"});
        let tokenizer = serde_json::json!({"pre_tokenizer": {"type": "Whitespace"}, "model": model});
        let library = Library::empty();
        library.write("tiny/model.onnx", weights).write("tiny/tokenizer.json", tokenizer.to_string());
        library.write("routeval.toml", "[router.semantic]\nmodel = 'tiny'\n").cases(cases);
        library.skill("weather", "查询天气预报", &[]);
        let mut command = library.command(&["run", "--router", "hybrid", "--format", "json"]);
        let output = command.env("ROUTEVAL_CACHE_DIR", library.path("cache")).output().unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    let unread = run(&[], &[("明天的天气预报", "weather"), ("给我讲个笑话", "")]);
    assert_eq!(outcomes(&unread, "hybrid"), ["pass"; 2]);
    let read = run(&["weather", "查询天气预报", "会下雨吗"], &[("会下雨吗", "weather")]);
    // The model alone is sure, and has 1 of the 1.6 parts of the weight.
    assert!((best(&read, 0, "hybrid") - 1.6_f64.powf(-0.5)).abs() < 1e-3);
}
