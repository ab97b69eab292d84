//! Every command's flags, JSON keys and formats.
//!
//! The snapshots show today's, and a change to them is reviewed (`INSTA_UPDATE=always cargo test`).
//! `fixtures/formats/interface-v1.txt` holds the released ones, which must all still be there.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;

use crate::common::Library;

/// Between them, these print every JSON key.
const JSON_COMMANDS: [&str; 20] = [
    "run --format json",
    "run --as-seen --reveal --fixtures failing.jsonl --format json",
    "report record.json --format json",
    "list --format json",
    "lint --fixtures failing.jsonl --format json",
    "explain gift --expect calendar --router trigger,bm25,chain --format json",
    "explain housewarming --expect calendar --format json",
    "add ping@corp.io --expect calendar --dry-run --format json",
    "suggest --format json",
    "scrub --fixtures failing.jsonl --diff --format json",
    "cost --price 1 --format json",
    "tier --budget 120 --format json",
    "sweep --sizes 2,3 --format json",
    "compare --format json",
    "compare record.json . --format json",
    "tune --folds 2 --format json",
    "routing-eval --json",
    "check-resolvable --json",
    "run --format sarif",
    "lint --all --format sarif",
];

/// The library of `fixtures/formats/v1` after an edit that breaks a case, with a file of faulty cases.
fn edited_library() -> Library {
    let library = Library::copy_of("fixtures/formats/v1");
    library.write("routeval.toml", "");
    let null = |intent| format!("{{\"intent\": \"{intent}\", \"expected_skill\": null}}\n");
    library.write("chat.routing-eval.jsonl", ["thank you", "how are you"].map(null).concat());
    library.skill("calendar", "Schedule, move and cancel meetings.", &["my schedule", "housewarming"]);
    library.write(
        "failing.jsonl",
        "{\"intent\": \"email Priya Raman a gift idea\", \"expected_skill\": \"calendar\"}\n{broken\n",
    );
    library
}

pub fn help(args: &[&str]) -> String {
    let ran = Library::empty().run(&[args, &["--help"]].concat());
    ran.exits(0).stdout.replace("routeval.exe", "routeval")
}

pub fn commands() -> Vec<String> {
    let script = Library::empty().run(&["completions", "fish"]).stdout;
    let offered = Regex::new(r#"needs_command" -f -a "([a-z-]+)""#).unwrap();
    let names = offered.captures_iter(&script).map(|found| found[1].to_owned());
    names.filter(|name| name != "help").collect()
}

/// One line for each command, flag and choice of a flag's value.
pub fn flags() -> BTreeSet<String> {
    let flag = Regex::new(r"(?m)^ {2,6}(?:(-\w), )?(--[a-z-]+)( \[?<)?").unwrap();
    let choices = Regex::new(r"\[possible\s+values:\s+([^\]]+)\]|(?m)^ +- ([a-z0-9-]+)(?::|$)").unwrap();
    let mut lines = BTreeSet::new();
    for command in commands() {
        let page = help(&[&command]);
        let found: Vec<_> = flag.captures_iter(&page).collect();
        for (index, one) in found.iter().enumerate() {
            let value = if one.get(3).is_some() { " VALUE" } else { "" };
            let names = [one.get(1), one.get(2)].into_iter().flatten();
            lines.extend(names.map(|name| format!("{command} {}{value}", name.as_str())));
            let end = found.get(index + 1).map_or(page.len(), |next| next.get(0).unwrap().start());
            let text = &page[one.get(0).unwrap().start()..end];
            for listed in choices.captures_iter(text).filter_map(|list| list.get(1).or(list.get(2))) {
                let values = listed.as_str().split(',').map(str::trim);
                lines.extend(values.map(|value| format!("{command} {}={value}", &one[2])));
            }
        }
    }
    lines
}

fn add_keys(path: &str, value: &Value, keys: &mut BTreeSet<String>) {
    match value {
        Value::Object(fields) => fields.iter().for_each(|(key, field)| {
            let path = format!("{path}.{key}");
            add_keys(&path, field, keys);
            keys.insert(path);
        }),
        Value::Array(items) => items.iter().for_each(|item| add_keys(&format!("{path}[]"), item, keys)),
        _ => {}
    }
}

/// One line for each path of keys in each command's JSON.
fn json_keys() -> BTreeSet<String> {
    let (library, mut keys) = (edited_library(), BTreeSet::new());
    for command in JSON_COMMANDS {
        let args: Vec<_> = command.split(' ').collect();
        let format = if command.ends_with("sarif") { "sarif" } else { "json" };
        add_keys(&format!("{} {format} ", args[0]), &library.run(&args).json(), &mut keys);
    }
    keys
}

#[test]
fn every_released_flag_and_json_key_is_still_there() {
    let (flags, keys) = (flags(), json_keys());
    let released = include_str!("../../fixtures/formats/interface-v1.txt").lines();
    let lost: Vec<_> = released.filter(|line| !flags.contains(*line) && !keys.contains(*line)).collect();
    assert!(lost.is_empty(), "released, and now missing: {lost:#?}");
}

#[test]
fn the_first_help_page_lists_every_command_once() {
    let page = help(&[]);
    for command in commands() {
        assert_eq!(page.matches(&format!("\n  {command} ")).count(), 1, "{command}");
    }
}

#[test]
fn a_shared_flag_that_a_command_ignores_is_pointed_out() {
    let library = Library::example();
    library.run(&["list", "--router", "bm25"]).exits(0).says("--router has no effect on `routeval list`");
    library.run(&["--user", "routing-eval"]).says("--user has no effect on `routeval routing-eval`");
    library.run(&["list", "--runtime", "pi"]).exits(0).never_says("no effect");
}

#[test]
fn a_run_names_the_always_on_skills_in_force() {
    let library = Library::small();
    library.cases(&[("my gift idea", "gift-advisor")]).run(&["run"]).never_says("Always on");
    library.skill("ingest", "Take in anything.", &["my"]);
    for format in ["table", "markdown"] {
        library.run(&["run", "--format", format]).exits(0).says("never counted as a wrong choice: ingest");
    }
}

#[test]
fn help_pages() {
    insta::assert_snapshot!("help", help(&[]));
    for command in commands() {
        insta::assert_snapshot!(format!("help-{command}"), help(&[&command]));
    }
}

#[test]
fn text_formats() {
    let library = edited_library();
    let timing = Regex::new(r#"time="[0-9.]+"| +([0-9.]+ [µm]s|p50|p99)"#).unwrap();
    for (name, command) in [
        ("run-table", "run"),
        ("run-markdown", "run --format markdown"),
        ("run-junit", "run --format junit"),
        ("run-github", "run --format github"),
        ("run-csv", "run --format csv"),
        ("list", "list"),
        ("lint", "lint --fixtures failing.jsonl"),
        ("explain", "explain housewarming --expect calendar"),
        ("add", "add ping@corp.io --expect calendar --dry-run"),
        ("suggest", "suggest"),
        ("scrub", "scrub --fixtures failing.jsonl"),
        ("import", "import failing.jsonl"),
        ("cost", "cost"),
        ("tier", "tier --budget 120"),
        ("sweep", "sweep --sizes 2,3"),
        ("compare", "compare"),
        ("tune", "tune --folds 2"),
        ("routing-eval", "routing-eval"),
        ("check-resolvable", "check-resolvable"),
        ("accept", "accept"),
        ("init", "init"),
    ] {
        let ran = library.run(&command.split(' ').collect::<Vec<_>>());
        let shown = format!("$ routeval {command}\n{}{}exit {}", ran.stdout, ran.stderr, ran.code);
        insta::assert_snapshot!(name, timing.replace_all(&shown, " TIME"));
    }
}
