//! The `semantic` router, with a tiny model that looks each word up in a table.

use std::fs;
use std::process::{Command, Stdio};

use crate::common::{Library, Ran, outcomes};
use crate::server::{Server, response};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

/// The words of one topic share a vector. Any other word has none.
const TOPICS: [&str; 3] =
    ["gift presents souvenir example", "flight planes airline", "calendar meetings appointment"];

fn varint(mut number: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    [bytes, vec![number as u8]].concat()
}

/// Protocol Buffers fields.
fn number(field: usize, value: usize) -> Vec<u8> {
    [varint(field << 3), varint(value)].concat()
}

fn bytes(field: usize, value: impl AsRef<[u8]>) -> Vec<u8> {
    [&varint(field << 3 | 2), &varint(value.as_ref().len()), value.as_ref()].concat()
}

/// A table whose rows are `[UNK]` and then each topic.
type Table = [[f32; 3]; 4];

/// The parts of an ONNX graph that `Gather` `output` from `table`.
fn lookup(table: Table, output: &str) -> Vec<u8> {
    let values: Vec<_> = table.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect();
    let name = format!("{output} table");
    let table = [number(1, 4), number(1, 3), number(2, 1), bytes(8, &name), bytes(9, values)].concat();
    let node = [bytes(1, &name), bytes(1, "input_ids"), bytes(2, output), bytes(4, "Gather")].concat();
    [bytes(1, node), bytes(5, table)].concat()
}

/// A model with `layers` before its last. They feed nothing.
fn layered(table: Table, layers: &[Table]) -> Vec<u8> {
    let name = |layer| format!("/encoder/layer.{layer}/output/LayerNorm/Add_1_output_0");
    let outputs = (0..).map(name).zip(layers).map(|(name, table)| (name, *table));
    let outputs = [("states".to_owned(), table)].into_iter().chain(outputs);
    let graph = outputs.flat_map(|(name, table)| [lookup(table, &name), bytes(12, bytes(1, &name))].concat());
    let graph: Vec<_> = graph.chain(bytes(11, bytes(1, "input_ids"))).collect();
    [number(1, 8), bytes(7, graph), bytes(8, number(2, 13))].concat()
}

fn weights(table: Table) -> Vec<u8> {
    layered(table, &[])
}

const TABLE: Table = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

fn tokenizer() -> String {
    let words = TOPICS.iter().zip(1..).flat_map(|(words, id)| words.split(' ').map(move |word| (word, id)));
    let vocabulary: Map<_, _> =
        words.chain([("[UNK]", 0)]).map(|(word, id)| (word.to_owned(), json!(id))).collect();
    let model = json!({"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"});
    json!({"normalizer": {"type": "Lowercase"}, "pre_tokenizer": {"type": "Whitespace"}, "model": model})
        .to_string()
}

fn library() -> Library {
    let library = Library::small();
    library.cases(&[
        ("find a souvenir", "gift-advisor"),
        ("which airline", "flight-tracker"),
        ("an appointment, an appointment at the airline", "calendar"),
        ("hello there", ""),
        ("greet alice-example", ""),
    ]);
    library
}

fn with_folder() -> Library {
    let library = library();
    library.write("tiny/model.onnx", weights(TABLE)).write("tiny/tokenizer.json", tokenizer());
    library.write("routeval.toml", "[router.semantic]\nmodel = 'tiny'\n");
    library
}

fn command(library: &Library, flags: &[&str]) -> Command {
    let mut command = library.command(&[&["run", "--format", "json"], flags].concat());
    command.env("ROUTEVAL_CACHE_DIR", library.path("cache")).env("HF_HOME", library.path("hf"));
    command.env("HF_HUB_OFFLINE", "1").env_remove("HF_HUB_CACHE");
    command
}

fn run(library: &Library) -> Ran {
    command(library, &["--router", "semantic"]).output().unwrap().into()
}

fn download(library: &Library, hub: &Server) -> Ran {
    let mut command = command(library, &["--router", "semantic"]);
    command.env("HF_TOKEN", "made-up").env("HOME", library.path("")).env("USERPROFILE", library.path(""));
    command
        .env("HF_HOME", "~/hf")
        .env("HF_HUB_OFFLINE", "0")
        .env("HF_ENDPOINT", &hub.url)
        .output()
        .unwrap()
        .into()
}

fn timeless(ran: &Ran) -> Value {
    let mut record = ran.json();
    record["timing"].take();
    record
}

fn vectors(library: &Library) -> std::path::PathBuf {
    crate::server::files(&library.path("cache"))
        .into_iter()
        .find(|file| file.ends_with("3+0.vectors"))
        .unwrap()
}

#[test]
fn routes_by_meaning_and_scores_by_cosine() {
    let record = run(&with_folder()).exits(0).json();
    assert_eq!(outcomes(&record, "semantic"), ["pass"; 5]);
    let score = record["cases"][2]["results"]["semantic"]["best"]["score"].as_f64().unwrap();
    assert!((score - 2.0 / 5_f64.sqrt()).abs() < 1e-6, "{score}");
}

#[test]
fn the_first_word_decides_between_skills_that_the_last_layer_blurs() {
    let library = with_folder();
    library.write("tiny/model.onnx", layered([TABLE[0], TABLE[1], TABLE[1], TABLE[3]], &[TABLE; 5]));
    library.cases(&[("souvenir airline", "gift-advisor"), ("airline souvenir", "flight-tracker")]);
    assert_eq!(outcomes(&run(&library).json(), "semantic"), ["pass"; 2]);
}

#[test]
fn is_the_default_hybrids_first_member_and_gives_evidence() {
    let library = with_folder();
    library.cases(&[("which airline", "flight-tracker"), ("a souvenir", "calendar")]);
    let record = Ran::from(command(&library, &["--router", "hybrid"]).output().unwrap()).json();
    assert_eq!(outcomes(&record, "hybrid"), ["pass", "misrouted"]);
    let why = &record["cases"][1]["results"]["hybrid"]["why"][0];
    assert_eq!(
        (&why["text"], &why["file"]),
        (&json!("gift advisor"), &json!("skills/gift-advisor/SKILL.md"))
    );
}

fn learned(library: &Library) -> Value {
    library.write("routeval.toml", "[router.learned-semantic]\nmodel = 'tiny'\n");
    Ran::from(command(library, &["--router", "learned-semantic,learned"]).output().unwrap()).json()
}

#[test]
fn learned_semantic_finds_a_skill_that_shares_no_word() {
    let library = with_folder();
    let record = learned(library.cases(&[("find a souvenir", "gift-advisor"), ("hello there", "")]));
    assert_eq!(outcomes(&record, "learned-semantic"), ["pass"; 2]);
    assert_eq!(outcomes(&record, "learned")[0], "missed");
}

#[test]
fn learned_semantic_hears_from_an_inner_layer_what_the_last_blurs() {
    let library = with_folder();
    library.cases(&[
        ("souvenir", "gift-advisor"),
        ("presents", "gift-advisor"),
        ("airline", "flight-tracker"),
        ("planes", "flight-tracker"),
    ]);
    let ranks = |layers: usize| -> Vec<Value> {
        library.write(
            "tiny/model.onnx",
            layered([TABLE[0], TABLE[1], TABLE[1], TABLE[3]], &vec![TABLE; layers]),
        );
        let cases = learned(&library)["cases"].take();
        cases
            .as_array()
            .unwrap()
            .iter()
            .map(|case| case["results"]["learned-semantic"]["rank"].clone())
            .collect()
    };
    assert_eq!(ranks(5), [1; 4]);
    assert_eq!(ranks(5), [1; 4], "from the cache");
    assert_ne!(ranks(6), [1; 4], "a model of another depth is read by its last layer alone");
}

#[test]
fn learned_semantic_is_not_taught_the_case_that_it_is_asked() {
    let library = with_folder();
    library.skill("weather", "Forecasts", &[]).skill("flight-tracker", "Delays", &[]);
    let record = learned(library.cases(&[("airline planes", "weather")]));
    assert_eq!(record["cases"][0]["results"]["learned-semantic"]["best"]["skill"], "flight-tracker");
}

#[test]
fn learned_semantic_is_learned_on_text_that_the_model_cannot_read() {
    let library = with_folder();
    library.skill("weather", "查询天气预报", &[]);
    let record = learned(library.cases(&[("airline 明天的天气预报", "weather"), ("天气预报", "weather")]));
    for case in record["cases"].as_array().unwrap() {
        assert_eq!(case["results"]["learned-semantic"]["best"]["skill"], "weather");
        assert_eq!(case["results"]["learned-semantic"]["ranking"], case["results"]["learned"]["ranking"]);
    }
}

#[test]
fn hybrid_ranks_as_bm25_on_short_chinese_requests_in_an_english_library() {
    let library = with_folder();
    library.skill("weather", "查询天气预报", &[]).skill("news", "每天的新闻预告", &[]);
    library.cases(&[("天气预报", "weather"), ("airline 明天的天气", "weather")]);
    let record = Ran::from(command(&library, &["--router", "hybrid,bm25"]).output().unwrap()).json();
    for case in record["cases"].as_array().unwrap() {
        let [hybrid, bm25] =
            ["hybrid", "bm25"].map(|name| case["results"][name]["ranking"].as_array().unwrap());
        assert_eq!((hybrid.len(), bm25.len()), (2, 2));
        for (hybrid, bm25) in hybrid.iter().zip(bm25) {
            assert_eq!(hybrid["skill"], bm25["skill"]);
            assert!((hybrid["score"].as_f64().unwrap() - 0.8 * bm25["score"].as_f64().unwrap()).abs() < 1e-6);
        }
    }
}

#[test]
fn the_record_is_the_same_whatever_the_state_of_the_cache() {
    let library = with_folder();
    let cold = timeless(&run(&library));
    let (file, whole) = (vectors(&library), fs::read(vectors(&library)).unwrap());
    assert_eq!(timeless(&run(&library)), cold);
    assert_eq!(fs::read(&file).unwrap(), whole, "a warm run embeds nothing");
    assert!(!String::from_utf8_lossy(&whole).contains("souvenir"));

    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..8 {
        let mut damaged = whole[..rng.usize(1..whole.len())].to_vec();
        damaged.iter_mut().for_each(|byte| *byte ^= if rng.u8(..40) == 0 { 0x40 } else { 0 });
        fs::write(&file, damaged).unwrap();
        assert_eq!(timeless(&run(&library)), cold);
        let repaired = fs::read(&file).unwrap();
        run(&library);
        assert_eq!(fs::read(&file).unwrap(), repaired);
    }

    fs::remove_dir_all(library.path("cache")).unwrap();
    let start =
        |jobs| command(&library, &["--router", "semantic", "--jobs", jobs]).stdout(Stdio::piped()).spawn();
    for racing in ["1", "2", "7"].map(start) {
        assert_eq!(timeless(&racing.unwrap().wait_with_output().unwrap().into()), cold);
    }

    fs::remove_dir_all(library.path("cache")).unwrap();
    assert_eq!(timeless(run(library.write("cache", "a file")).says("cannot cache")), cold);
}

#[test]
fn another_model_in_the_same_folder_gets_its_own_vectors() {
    let library = with_folder();
    run(&library).exits(0);
    library.write("tiny/model.onnx", weights([TABLE[0], TABLE[1], TABLE[1], TABLE[1]]));
    assert_eq!(outcomes(&run(&library).json(), "semantic")[..2], ["misrouted"; 2]);
}

#[test]
fn a_flagged_intent_is_routed_but_not_cached() {
    let library = with_folder();
    run(&library);
    let before = fs::read(vectors(&library)).unwrap();
    let record = run(library.cases(&[("a souvenir for Priya Raghavan", "gift-advisor")])).json();
    assert_eq!(outcomes(&record, "semantic"), ["pass"]);
    assert_eq!(fs::read(vectors(&library)).unwrap(), before);
}

#[test]
fn a_bad_model_says_what_is_wrong() {
    for (file, content, problem) in [
        ("tiny/model.onnx", weights(TABLE)[..40].to_vec(), "cannot load tiny/model.onnx"),
        ("tiny/model.onnx", weights([[f32::NAN; 3]; 4]), "not finite"),
        ("tiny/tokenizer.json", b"{}".to_vec(), "cannot load tiny/tokenizer.json"),
        ("tiny/tokenizer.json", tokenizer().replace(":3", ":9").into_bytes(), "the model failed"),
        ("routeval.toml", b"[router.semantic]\nmodel = '../x'".to_vec(), "there is no model in"),
        ("routeval.toml", b"[router.semantic]\nrevision = '../x'".to_vec(), "`revision` is not"),
        ("routeval.toml", Vec::new(), "HF_HUB_OFFLINE forbids a download"),
    ] {
        run(with_folder().write(file, content)).exits(2).says(problem);
    }
}

fn with_repository() -> Library {
    let library = library();
    library.write("routeval.toml", "[router.semantic]\nmodel = 'someone/tiny'\n");
    library
}

/// Redirects to the weights, as the real one does.
fn hub(blob: Vec<u8>) -> Server {
    let hash: String = Sha256::digest(weights(TABLE)).iter().map(|byte| format!("{byte:02x}")).collect();
    let redirect = response(302, &["location: /blob", &format!("x-linked-etag: \"{hash}\"")], "");
    Server::start(move |request, _| match request.path.trim_start_matches("/someone/tiny/resolve/main") {
        "/tokenizer.json" => response(200, &["x-repo-commit: abc123"], tokenizer()),
        "/onnx/model.onnx" => redirect.clone(),
        "/blob" => blob.clone(),
        _ => response(404, &[], ""),
    })
}

#[test]
fn downloads_the_model_once_and_leaves_other_programs_their_snapshot() {
    let (library, hub) = (with_repository(), hub(response(200, &[], weights(TABLE))));
    let repository = "hf/hub/models--someone--tiny";
    library.write(&format!("{repository}/refs/main"), "older");
    download(&library, &hub).exits(0).says("downloading someone/tiny");
    assert_eq!(library.read(&format!("{repository}/refs/main")), "older");
    assert!(library.path(&format!("{repository}/snapshots/abc123/onnx/model.onnx")).is_file());
    download(&library, &hub).exits(0).never_says("downloading");
    run(&library).exits(0);
    assert_eq!(hub.received().len(), 3);
}

#[test]
fn waits_out_a_rate_limit_and_gives_the_token_to_the_hub_alone() {
    let storage = Server::start(|_, _| response(200, &[], weights(TABLE)));
    let location = format!("location: {}/blob", storage.url);
    let hub = Server::start(move |_, earlier| match earlier {
        0 => response(429, &["retry-after: 0"], ""),
        1 => response(200, &[], tokenizer()),
        _ => response(302, &[&location], ""),
    });
    download(&with_repository(), &hub).exits(0).never_says("made-up");
    assert!(hub.received().iter().all(|request| request.headers["authorization"] == "Bearer made-up"));
    assert!(!storage.received()[0].headers.contains_key("authorization"));
}

#[test]
fn the_default_model_must_be_the_pinned_one() {
    let (library, hub) = (library(), Server::start(|_, _| response(200, &[], tokenizer())));
    let main = "hf/hub/models--Xenova--all-MiniLM-L6-v2/snapshots/main";
    library
        .write(&format!("{main}/tokenizer.json"), tokenizer())
        .write(&format!("{main}/model.onnx"), weights(TABLE));
    download(&library, &hub).exits(2).says("tokenizer.json does not have the expected checksum");
    assert!(hub.received()[0].path.contains("/resolve/751bff37"));
    run(library.write("routeval.toml", "[router.semantic]\nrevision = 'main'\n")).exits(0);
}

#[test]
fn a_failed_download_leaves_no_model_behind() {
    let whole = response(200, &[], weights(TABLE));
    let library = with_repository();
    for (blob, problem) in [
        (whole[..whole.len() - 9].to_vec(), "cannot download"),
        (response(200, &[], weights([[1.0; 3]; 4])), "checksum"),
        (response(200, &[], "\n<html>Sign in</html>"), "web page"),
        (response(503, &[], ""), "status 503"),
        (response(302, &["location: /blob"], ""), "too many redirects"),
    ] {
        download(&library, &hub(blob)).exits(2).says(problem).says("HF_ENDPOINT");
        assert!(
            crate::server::files(&library.path("hf")).iter().all(|file| file.ends_with("tokenizer.json"))
        );
    }
    download(&library, &hub(whole)).exits(0);
}

#[test]
fn pooling_length_and_prefixes_change_the_vectors_even_with_a_warm_cache() {
    let library = with_folder();
    library.skill("calendar", "meetings", &[]).skill("gift-advisor", "presents", &[]).skill(
        "flight-tracker",
        "planes",
        &[],
    );
    library.cases(&[("souvenir airline airline meetings meetings meetings presents", "calendar")]);
    let best = |settings: &str| {
        library.write("routeval.toml", format!("[router.semantic]\nmodel = 'tiny'\n{settings}"));
        run(&library).json()["cases"][0]["results"]["semantic"]["best"].take()
    };
    let usual = best("");
    assert_eq!(usual["skill"], "calendar");
    for (settings, skill) in [
        ("pooling = 'cls'", "gift-advisor"),
        ("pooling = 'last'", "gift-advisor"),
        ("pooling = 'last'\nmax_tokens = 4", "calendar"),
        ("max_tokens = 4", "flight-tracker"),
        ("request_prefix = 'planes planes '", "flight-tracker"),
    ] {
        assert_eq!(best(settings)["skill"], skill, "{settings}");
    }
    assert_ne!(best("skill_prefix = 'planes '")["score"], usual["score"]);
    assert_eq!(best("pooling = 'mean'"), usual);
    assert_eq!(best(""), usual);
}
