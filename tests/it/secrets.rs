//! Secrets of every shape, drawn at random here so that the repository holds none.

use std::ops::Range;

use serde_json::json;

use crate::common::Library;
use crate::mine::Step::{Answer, Ask, Invoke};
use crate::mine::transcript;
use crate::scrub::{findings, with_intents};

/// How often each template is filled in.
const DRAWS: usize = 4;

fn alphabet(kind: &str) -> Vec<char> {
    let ranges = match kind {
        "digits" => "09",
        "hex" => "09af",
        "HEX" => "09AF",
        "lower" => "09az",
        "upper" => "09AZ",
        "letters" => "azAZ",
        "alnum" => "09azAZ",
        "b64" => "09azAZ++//",
        "b64url" => "09azAZ--__",
        _ => "",
    };
    ranges.as_bytes().chunks(2).flat_map(|range| range[0]..=range[1]).map(char::from).collect()
}

fn fill(template: &str, rng: &mut fastrand::Rng) -> String {
    let uuid = "{hex:8}-{hex:4}-{hex:4}-{hex:4}-{hex:12}";
    let template = template.replace(r"\n", "\n").replace("{uuid}", uuid);
    let blank = regex::Regex::new(r"\{(\w+):(\d+)\}").unwrap();
    let draw = |blank: &regex::Captures| -> String {
        let alphabet = alphabet(&blank[1]);
        (0..blank[2].parse().unwrap()).map(|_: usize| *rng.choice(&alphabet).unwrap()).collect()
    };
    blank.replace_all(&template, draw).into_owned()
}

fn requests(templates: &str) -> Vec<String> {
    let mut rng = fastrand::Rng::with_seed(24);
    let templates = templates.lines().filter(|line| !line.starts_with("# "));
    templates.flat_map(|template| [template; DRAWS]).map(|template| fill(template, &mut rng)).collect()
}

/// The secrets that `scrub` finds in each request, by their place in it.
fn secrets_in(requests: &[String]) -> Vec<Vec<Range<usize>>> {
    let library = with_intents(&requests.iter().map(String::as_str).collect::<Vec<_>>());
    let mut found = vec![Vec::new(); requests.len()];
    for finding in findings(&library, &[]) {
        if let [line, "secret", text] = finding.splitn(3, ' ').collect::<Vec<_>>()[..] {
            let index = line.parse::<usize>().unwrap() - 1;
            found[index].extend(requests[index].match_indices(text).map(|(at, _)| at..at + text.len()));
        }
    }
    found
}

/// Fails unless findings cover every letter and digit of this share of the planted secrets.
fn finds(templates: &str, percent: usize) {
    let marked = requests(templates);
    let plain: Vec<_> = marked.iter().map(|request| request.replace(['«', '»'], "")).collect();
    let mut missed = Vec::new();
    for (request, found) in marked.iter().zip(secrets_in(&plain)) {
        let (before, rest) = request.split_once('«').unwrap();
        let mut letters = rest.split_once('»').unwrap().0.match_indices(char::is_alphanumeric);
        if !letters.all(|(at, _)| found.iter().any(|secret| secret.contains(&(before.len() + at)))) {
            missed.push(request);
        }
    }
    let found = marked.len() - missed.len();
    println!("{found} of {} found whole", marked.len());
    assert!(100 * found >= percent * marked.len(), "missed {missed:#?}");
}

#[test]
fn planted_secrets_are_found_whole() {
    finds(include_str!("../../evals/secrets-dev.txt"), 98);
}

#[test]
fn most_held_out_secrets_are_found_whole() {
    finds(include_str!("../../evals/secrets-test.txt"), 85);
}

#[test]
fn hashes_ids_links_and_talk_of_passwords_pass() {
    let requests = requests(include_str!("../../evals/secrets-clean.txt"));
    let flagged = requests.iter().zip(secrets_in(&requests)).filter(|(_, found)| !found.is_empty());
    assert_eq!(flagged.collect::<Vec<_>>(), []);
}

#[test]
fn mine_writes_no_request_with_a_doubtful_value() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (key, hash) = (fill("{alnum:32}", &mut rng), fill("{hex:40}", &mut rng));
    let requests = [
        format!("sync my agenda with AccountKey={key}"),
        format!("the booking service wants {hash}"),
        "the diary's password is swordfish".to_owned(),
        format!("plan a review of commit {hash}"),
    ];
    let steps: Vec<_> =
        requests.iter().flat_map(|request| [Ask(request), Answer, Invoke("calendar", ""), Answer]).collect();
    let library = Library::small();
    library.write("t/a.jsonl", transcript("claude", &steps));

    let mined = library.json(&["mine", "--from", "t"]);
    let candidates = mined["candidates"].as_array().unwrap().iter();
    assert_eq!(candidates.filter(|candidate| candidate["doubtful"] == json!(true)).count(), 2);
    library.run(&["mine", "--from", "t"]).says("--write keeps 2").says("may hold a secret");
    let ran = library.run(&["mine", "--from", "t", "--write"]);
    ran.exits(0).says("Added 2 cases").says("Held back 2 requests").says("in a terminal").never_says(&key);
    let written = library.read("skills/calendar/routing-eval.jsonl");
    assert!(written.contains("AccountKey=secret-example") && written.contains("plan a review"), "{written}");
    assert!(!written.contains("swordfish") && !written.contains("booking"), "{written}");
}
