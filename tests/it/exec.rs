//! The `exec` router, against programs in Python.

use crate::common::{Library, outcomes};
use serde_json::Value;

const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// Logs its starts and requests, and does what each intent says.
const PROGRAM: &str = r#"
import json, os, sys, time
log = open("log", "ab", 0)
log.write(b"start " + sys.stdin.buffer.readline())
print('{"ready": true}', flush=True)
for line in sys.stdin.buffer:
    log.write(line)
    request = json.loads(line)
    intent, answer = request["intent"], {"id": request["id"]}
    if intent == "crash": sys.exit("out of luck")
    elif intent == "hang": time.sleep(600)
    elif intent == "chatter": print("thinking...")
    elif intent == "bytes": os.write(1, b"\xff\n")
    elif intent == "flood": print("x" * (17 << 20))
    elif intent == "stale": answer.update(id=999, skills=[])
    elif intent == "shape": answer["skills"] = "calendar"
    elif intent == "refuse": answer["error"] = "no idea"
    elif intent == "stranger": answer["skills"] = ["nobody"]
    elif intent == "empty": pass
    elif intent == "noisy": sys.stderr.write("x\n" * 200000); answer["skills"] = ["calendar"]
    elif intent == "low": answer["ranking"] = [{"skill": "gift-advisor", "score": -2}, {"skill": "calendar", "score": 0.2}]
    else: answer["skills"] = ["calendar"]
    print(json.dumps(answer), flush=True)
"#;

fn library(program: &str, more: &str) -> Library {
    let library = Library::small();
    let settings = format!("{more}\n[router.mine]\nkind = 'exec'\ncommand = ['{PYTHON}', 'router.py']\n");
    library.write("router.py", program).write("routeval.toml", settings).cases(&[("fine", "calendar")]);
    library
}

fn set(library: &Library, setting: &str) {
    library.write("routeval.toml", library.read("routeval.toml") + setting);
}

fn error(record: &Value, case: usize) -> &str {
    record["cases"][case]["results"]["mine"]["error"].as_str().unwrap()
}

#[test]
fn the_example_router_works() {
    let library = library(include_str!("../../scripts/example_router.py"), "");
    set(&library, "threshold = 0.3");
    library.cases(&[
        ("landing times", "flight-tracker"),
        ("birthday presents 🎁", "gift-advisor"),
        ("a b c d", ""),
    ]);
    library.run(&["run", "--router", "mine"]).exits(0).says("mine: will start").says("router.py");
}

#[test]
fn one_process_gets_the_library_and_each_intent_once_in_order_without_labels() {
    let library = library(PROGRAM, "");
    library.cases(&[("b\nc", "calendar"), ("a", "calendar"), ("b\nc", "gift-advisor")]);
    let record = library.json(&["run", "--router", "mine", "--jobs", "4"]);
    assert_eq!(outcomes(&record, "mine"), ["pass", "pass", "misrouted"]);
    let log = library.read("log");
    let lines: Vec<_> = log.lines().collect();
    assert!(lines[0].starts_with(r#"start {"version":1,"skills":[{"name":"calendar","description":"Sched"#));
    assert_eq!(lines[1..], [r#"{"id":1,"intent":"b\nc"}"#, r#"{"id":2,"intent":"a"}"#]);
}

#[test]
fn a_fault_is_an_error_for_that_case_only() {
    let faults = [
        ("crash", "out of luck"),
        ("hang", "no answer in 4 s"),
        ("chatter", "not JSON (log to stderr): thinking..."),
        ("bytes", "not UTF-8"),
        ("flood", "more than 16 MiB"),
        ("stale", "answered request 999"),
        ("shape", "malformed"),
        ("refuse", "no idea"),
        ("stranger", "no skill `nobody`"),
        ("empty", "none of `skills`"),
    ];
    let library = library(PROGRAM, "");
    set(&library, "timeout = 4");
    let intents: Vec<_> =
        faults.iter().flat_map(|(fault, _)| [fault.to_string(), format!("after {fault}")]).collect();
    let cases: Vec<_> =
        intents.iter().map(String::as_str).chain(["noisy"]).map(|intent| (intent, "calendar")).collect();
    let record = library.cases(&cases).run(&["run", "--router", "mine", "--format", "json"]).exits(1).json();
    assert_eq!(outcomes(&record, "mine"), [&["error", "pass"].repeat(faults.len())[..], &["pass"]].concat());
    for (place, (_, reason)) in faults.iter().enumerate() {
        assert!(error(&record, place * 2).contains(reason), "{}", error(&record, place * 2));
    }
}

#[test]
fn a_ranking_fires_its_best_skill_from_the_threshold_up() {
    for (threshold, outcome) in [("", "pass"), ("threshold = 0.2", "pass"), ("threshold = 0.3", "missed")] {
        let library = library(PROGRAM, "");
        set(&library, threshold);
        assert_eq!(
            outcomes(&library.cases(&[("low", "calendar")]).json(&["run", "--router", "mine"]), "mine"),
            [outcome]
        );
    }
}

#[test]
fn a_program_that_never_gets_ready_stops_the_run() {
    let run = |library: &Library| library.run(&["run", "--router", "mine"]);
    run(&library("import sys; sys.exit('no model')", ""))
        .exits(2)
        .says("before it was ready")
        .says("no model");
    run(&library("print('hello')", "")).exits(2).says("first line must be");
    let slow = library("import time; time.sleep(600)", "");
    set(&slow, "start_timeout = 0.05");
    run(&slow).exits(2).says("no answer in 0.05 s");
    slow.write("routeval.toml", "[router.mine]\nkind = 'exec'\ncommand = ['./absent']");
    run(&slow).exits(2).says("cannot start `./absent`");
}

#[test]
fn settings_alone_start_nothing() {
    let redefined = format!("[router.bm25]\nkind = 'exec'\ncommand = ['{PYTHON}', 'router.py']");
    for (settings, router, refusal) in [
        ("routers = ['mine']", None, "pass --router mine"),
        ("[gate]\nrouter = 'mine'", None, "pass --router mine"),
        ("routers = ['both']\n[router.both]\nkind = 'chain'\nrouter = 'mine'", None, "pass --router both"),
        (&redefined, Some("bm25"), "keeps its kind"),
        ("[router.chain]\nrouter = 'mine'", Some("chain"), "built-in name `chain`"),
        (
            "[router.hybrid]\nweights = { b = 1 }\n[router.b]\nkind = 'chain'\nrouter = 'mine'",
            Some("hybrid"),
            "built-in",
        ),
    ] {
        let library = library(PROGRAM, settings);
        let flags = router.into_iter().flat_map(|router| ["--router", router]);
        library.run(&["run"].into_iter().chain(flags).collect::<Vec<_>>()).exits(2).says(refusal);
        assert!(!library.path("log").exists(), "{settings}");
    }
    let library = library(PROGRAM, "routers = ['mine']\n[gate]\nrouter = 'mine'");
    library.run(&["run", "--router", "bm25"]).never_says("will start");
    assert!(!library.path("log").exists());
}

#[test]
fn no_part_of_a_flagged_intent_is_sent() {
    let library = library(PROGRAM, "[router.both]\nkind = 'chain'\nrouter = 'mine'");
    library.cases(&[("book lunch and invite Priya Raghavan", "calendar"), ("fine", "calendar")]);
    let record = library.json(&["run", "--router", "mine,both"]);
    assert_eq!([outcomes(&record, "mine"), outcomes(&record, "both")], [["error", "pass"]; 2]);
    assert!(error(&record, 0).starts_with("not sent"));
    assert!(!library.read("log").contains("Priya") && !library.read("log").contains("lunch"));
    library.run(&["run", "--router", "mine", "--privacy", "off"]).exits(0);
}

#[test]
fn a_program_that_always_fails_is_given_up_on() {
    let library = library(&PROGRAM.replace("intent == \"crash\"", "True"), "");
    let intents: Vec<_> = (0..30).map(|number| format!("request {number}")).collect();
    let cases: Vec<_> = intents.iter().map(|intent| (intent.as_str(), "calendar")).collect();
    let record = library.cases(&cases).run(&["run", "--router", "mine", "--format", "json"]).exits(1).json();
    assert_eq!(outcomes(&record, "mine"), ["error"; 30]);
    assert!(error(&record, 29).contains("after 10 faults in a row"), "{}", error(&record, 29));
    assert_eq!(library.read("log").matches("start ").count(), 10);
}

#[test]
fn the_skills_are_sent_without_secrets_and_denylisted_names() {
    let (library, secret) =
        (library(PROGRAM, "[privacy]\ndenylist = ['names.txt']"), crate::masking::secret());
    library.write("names.txt", "Zorblat").skill(
        "calendar",
        &format!("Use the key {secret}."),
        &["see Zorblat"],
    );
    library.run(&["run", "--router", "mine"]).exits(0).says("masked in 1 description");
    let log = library.read("log");
    assert!(log.contains("Use the key [secret]") && log.contains("see [denylist]"), "{log}");
}

#[cfg(unix)]
#[test]
fn what_the_program_started_ends_with_it() {
    use std::os::unix::process::ExitStatusExt;

    // Each child holds a lock on its own file for as long as it lives.
    let helper = r#"
import fcntl, os, subprocess
held = open(f"held-{os.getpid()}", "w")
fcntl.flock(held, fcntl.LOCK_EX)
subprocess.Popen(["sleep", "60"], pass_fds=[held.fileno()])
held.close()
"#;
    let interrupt = "elif intent == \"stop\": os.kill(os.getppid(), 15); time.sleep(60)\n    elif";
    for (intent, signal) in [("fine", None), ("hang", None), ("crash", None), ("stop", Some(15))] {
        let library = library(&format!("{helper}{}", PROGRAM.replacen("elif", interrupt, 1)), "");
        set(&library, if intent == "hang" { "timeout = 0.5" } else { "" });
        library.cases(&[(intent, "calendar")]);
        assert_eq!(library.command(&["run", "--router", "mine"]).output().unwrap().status.signal(), signal);
        let files = std::fs::read_dir(library.path("")).unwrap().map(|entry| entry.unwrap().path());
        let held: Vec<_> = files.filter(|path| path.to_string_lossy().contains("held-")).collect();
        assert_eq!(held.len(), 1, "{intent}");
        let is_free = |_| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            std::fs::File::open(&held[0]).unwrap().try_lock().is_ok()
        };
        assert!((0..200).any(is_free), "{intent}: a child lives on");
    }
}
