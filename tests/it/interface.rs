//! Every command's flags, JSON keys and formats.
//!
//! The snapshots show today's, and a change to them is reviewed (`INSTA_UPDATE=always cargo test`).
//! `fixtures/formats/interface-v1.txt` holds those of release 0.1.0 and `interface-v2.txt` those that 0.2.0
//! added. They must all still be there.

use std::collections::BTreeSet;
use std::fs;

use regex::Regex;
use serde_json::Value;

use crate::common::Library;
use crate::mine::Step::{Answer, Ask, Invoke, Load};
use crate::{hook, mine};

/// For `edited_library`.
const JSON_COMMANDS: &[&str] = &[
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
    "check --format json",
    "check --format sarif",
];

/// For `answered_library`.
const LATER_JSON_COMMANDS: &[&str] = &[
    "check --format json",
    "check --runtime codex --format json",
    "run --router bm25,learned --format json",
    "report record.json --format json",
    "list --runtime claude-code --format json",
    "cost --runtime claude-code --price 1 --format json",
    "mine --from transcripts --format json",
    "tier --budget 400 --from transcripts --format json",
    "route bicycle,brakes,gears,faults --router bm25 --format json",
    "suggest --descriptions --router bm25 --format json",
    "hook install claude-code --format json",
    "hook install claude-code --write --format json",
    "hook status claude-code --format json",
    "hook uninstall claude-code --format json",
];

/// For `answered_library`, with a model that answers.
#[cfg(feature = "llm")]
const MODEL_JSON_COMMANDS: &[&str] = &[
    "run --router llm --no-baseline --format json",
    "run --router llm --format json",
    "suggest --descriptions --router llm --format json",
    "suggest --shorten --budget 380 --router llm --format json",
    "generate --router llm --dry-run --format json",
    "generate --router llm --only pantry --format json",
];

const SUBCOMMANDS: [&str; 3] = ["hook install", "hook uninstall", "hook status"];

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

/// The library of `fixtures/formats/v2` after an edit that harms a skill, with a transcript.
fn answered_library() -> Library {
    let library = Library::copy_of("fixtures/formats/v2");
    library.skill(
        "larder",
        "Track what food is in stock, and list what to buy. Covers jars and spices.",
        &[],
    );
    let steps = [
        Ask("the chain came off"),
        Load("bike-repair"),
        Answer,
        Ask("do we have rice"),
        Load("notebook"),
        Answer,
        Invoke("pantry", "do we have any rice"),
        Answer,
    ];
    library.write("transcripts/day.jsonl", mine::transcript("claude", &steps));
    library
}

/// Gives `library` cases that a better description fixes, and a model that can write it.
#[cfg(feature = "llm")]
fn add_model(library: &Library) {
    let intents = [
        "my saddle wobbles",
        "raise the saddle a little",
        "which saddle suits long rides",
        "torn leather on an old saddle",
    ];
    let case = |intent| format!("{{\"intent\": \"{intent}\", \"expected_skill\": \"bike-repair\"}}\n");
    library.write("saddle.routing-eval.jsonl", intents.map(case).concat());
    let server = crate::server::Server::start(|request, _| {
        let [system, user] = [0, 1].map(|at| request.body["messages"][at]["content"].as_str().unwrap());
        let reply = if system.starts_with("You write test") {
            "1. is there flour left\n2. count the tins of beans"
        } else if system.starts_with("You write") {
            "Diagnose faults in a bicycle: brakes, gears, punctures and the saddle."
        } else if system.contains("saddle") && user.contains("saddle") {
            "bike-repair"
        } else {
            "pantry"
        };
        let choice = serde_json::json!({"message": {"content": reply}, "finish_reason": "stop"});
        crate::server::response(200, &[], serde_json::json!({"choices": [choice]}).to_string())
    });
    library.write("routeval.toml", format!("[router.llm]\nurl = '{}/v1'\nmodel = 'tiny'\n", server.url));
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
    flags_of(commands())
}

fn shared_flags() -> String {
    let page = help(&[]);
    page[page.find("\nOptions:").unwrap()..page.find("  -h, --help").unwrap()].to_owned()
}

fn flags_of(commands: Vec<String>) -> BTreeSet<String> {
    let flag = Regex::new(r"(?m)^ {2,6}(?:(-\w), )?(--[a-z-]+)( \[?<)?").unwrap();
    let choices = Regex::new(r"\[possible\s+values:\s+([^\]]+)\]|(?m)^ +- ([a-z0-9-]+)(?::|$)").unwrap();
    let mut lines = BTreeSet::new();
    // A page leaves out the shared flags that do nothing there. Another test shows that they are accepted.
    let shared = shared_flags();
    for command in commands {
        let page = help(&command.split(' ').collect::<Vec<_>>()) + &shared;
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
fn json_keys(library: &Library, commands: &[&str]) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    for command in commands {
        let args: Vec<_> = command.split(' ').collect();
        let name = SUBCOMMANDS.into_iter().find(|name| command.starts_with(name)).unwrap_or(args[0]);
        let format = if command.ends_with("sarif") { "sarif" } else { "json" };
        add_keys(&format!("{name} {format} "), &library.run(&args).json(), &mut keys);
    }
    keys
}

/// The keys of each agent's reply, and of `hook status` once there are calls to show.
fn hook_keys() -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    for (agent, folder) in
        [("claude-code", ".claude/skills"), ("codex", ".agents/skills"), ("pi", ".pi/skills")]
    {
        let library = hook::library_in(folder);
        library.run(&["hook", "install", agent, "--write"]).exits(0);
        let command = library.command(&[&["hook", agent][..], &hook::NO_HURRY].concat());
        let reply = hook::finish(hook::start(command, &hook::prompt("one", hook::FLIGHT)));
        add_keys(&format!("hook {agent} json "), &reply.json(), &mut keys);
        keys.extend(json_keys(&library, &[&format!("hook status {agent} --format json")]));
    }
    keys
}

/// Every flag and JSON key, one a line.
fn interface() -> BTreeSet<String> {
    let library = answered_library();
    let mut lines = flags();
    lines.extend(flags_of(SUBCOMMANDS.map(str::to_owned).into()));
    lines.extend(json_keys(&edited_library(), JSON_COMMANDS));
    lines.extend(json_keys(&library, LATER_JSON_COMMANDS));
    lines.extend(hook_keys());
    #[cfg(feature = "llm")]
    {
        add_model(&library);
        lines.extend(json_keys(&library, MODEL_JSON_COMMANDS));
    }
    lines
}

fn released() -> BTreeSet<String> {
    let read =
        |name| fs::read_to_string(format!("{}/fixtures/formats/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    // Many of these keys are printed only once a model has answered.
    let second = if cfg!(feature = "llm") { read("interface-v2.txt") } else { String::new() };
    read("interface-v1.txt").lines().chain(second.lines()).map(str::to_owned).collect()
}

#[test]
fn every_released_flag_and_json_key_is_still_there() {
    let today = interface();
    let lost: Vec<_> = released().into_iter().filter(|line| !today.contains(line)).collect();
    assert!(lost.is_empty(), "released, and now missing: {lost:#?}");
}

#[test]
#[ignore = "run at a release, to write its new lines to target/tmp/interface.txt"]
fn write_what_is_not_yet_released() {
    let lines: String = interface().difference(&released()).map(|line| format!("{line}\n")).collect();
    fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/interface.txt"), lines).unwrap();
}

#[test]
fn the_first_help_page_lists_every_command_once() {
    let page = help(&[]);
    for command in commands() {
        assert_eq!(page.matches(&format!("\n  {command} ")).count(), 1, "{command}");
    }
}

#[test]
fn short_help_fits_one_screen() {
    let library = Library::empty();
    for command in commands().into_iter().chain(SUBCOMMANDS.map(str::to_owned)).chain([String::new()]) {
        let ran = library.run(&command.split_whitespace().chain(["-h"]).collect::<Vec<_>>());
        let page = &ran.exits(0).says("--help").stdout;
        assert!(page.lines().count() <= 24 && page.lines().all(|line| line.chars().count() <= 80), "{page}");
    }
}

#[test]
fn help_hides_a_shared_flag_that_does_nothing_and_every_command_accepts_it() {
    assert!(!help(&["cost"]).contains("--router <") && help(&["cost"]).contains("--runtime <"));
    let flag = Regex::new(r"(?m)^ {2,6}(?:-\w, )?(--[a-z-]+)( <)?").unwrap();
    let page = shared_flags();
    let given = flag.captures_iter(&page).map(|found| match (&found[1], found.get(2)) {
        ("--privacy", _) => "--privacy=off".to_owned(),
        (name, Some(_)) => format!("{name}=1"),
        (name, None) => name.to_owned(),
    });
    let given: Vec<_> = given.collect();
    assert!(given.len() >= 12);
    for command in commands() {
        help(&std::iter::once(&command).chain(&given).map(String::as_str).collect::<Vec<_>>());
    }
}

#[test]
fn router_and_runtime_point_to_each_other() {
    let library = Library::example();
    library.run(&["cost", "--router", "codex"]).exits(0).says("pass --runtime codex");
    library.run(&["run", "--runtime", "bm25"]).exits(2).says("Pass --router bm25");
    library.run(&["run", "--router", "cursor"]).exits(2).says("--runtime cursor");
    library.run(&["run", "--runtime", "codex"]).says("To ask it, pass --router codex");
    library.run(&["run", "--runtime", "codex", "--router", "bm25"]).never_says("To ask it");
    library.run(&["run", "--runtime", "cursor"]).never_says("To ask it");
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
    library.write("gbrain.yml", "");
    library.skill("ingest", "Take in anything.", &["my"]);
    for format in ["table", "markdown"] {
        library.run(&["run", "--format", format]).exits(0).says("lets ingest fire on any case");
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
