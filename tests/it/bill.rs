//! Every command that can ask a model: its dry run, and its bill against the server's own count.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::common::{Library, Ran};
use crate::server::{Received, Server, files, response};
use serde_json::json;

const CASES: [(&str, &str); 12] = [
    ("move my lunch", "calendar"),
    ("cancel the meetings on friday", "calendar"),
    ("push the meetings back", "calendar"),
    ("when is the standup", "calendar"),
    ("has the plane landed", "flight-tracker"),
    ("any delays at the gates", "flight-tracker"),
    ("presents for a toddler", "gift-advisor"),
    ("tell me a joke", ""),
    ("good morning", ""),
    ("what is two and two", ""),
    ("thanks a lot", ""),
    ("sing a song", ""),
];

/// Each command, and whether its calls are all known before the first answer.
const COMMANDS: [(&[&str], bool); 15] = [
    (&["run", "--router", "llm", "--output", "json=record.json"], true),
    (&["run", "--router", "mixed"], true),
    (&["run", "--router", "steps"], true),
    (&["check", "--router", "llm"], true),
    (&["accept", "--router", "llm"], true),
    (&["compare", "--router", "llm,bm25"], true),
    (&["explain", "move my lunch", "--router", "llm"], true),
    (&["add", "is the jet late", "--expect", "flight-tracker", "--router", "llm"], true),
    (&["route", "move my lunch", "--router", "llm"], true),
    (&["tune", "--router", "mixed", "--folds", "2", "--write"], true),
    (&["sweep", "--sizes", "2,3", "--router", "llm", "--svg", "curve.svg"], true),
    (&["tier", "--budget", "5000", "--pin", "calendar", "--router", "llm", "--write", "plan"], false),
    (&["scrub", "--fix", "--router", "llm"], true),
    (&["suggest", "--descriptions", "--router", "llm"], false),
    (&["generate", "--router", "llm"], false),
];

/// Every fifth request fails after it was paid for, and is tried again.
fn model() -> Server {
    Server::start(|request, earlier| {
        let text = |place: usize| request.body["messages"][place]["content"].as_str().unwrap();
        let content = match CASES.iter().find(|(intent, _)| *intent == text(1)) {
            Some(("has the plane landed", _))
                if text(0).contains("calendar") && !text(0).contains("arrived") =>
            {
                "calendar"
            }
            Some((_, skill)) if !skill.is_empty() && text(0).contains(skill) => *skill,
            _ if text(0).starts_with("You write") => "1. Say whether a plane has arrived, with its delays.",
            _ => "none",
        };
        let usage = json!({"prompt_tokens": input(request), "completion_tokens": 7, "cost": 0.125});
        let body = match earlier % 5 {
            4 => json!({"error": {"code": 502, "message": "sorry"}, "usage": usage}),
            _ => json!({"choices": [{"message": {"content": content}}], "usage": usage}),
        };
        response(200, &["retry-after: 0"], body.to_string())
    })
}

fn input(request: &Received) -> usize {
    request.body.to_string().len() / 4
}

fn library(server: &Server) -> Library {
    let library = Library::small();
    let settings = format!(
        "[router.llm]\nurl = '{}'\nmodel = 'tiny'\napi_key_env = 'TEST_KEY'\nconcurrency = 1\n\
         [router.mixed]\nkind = 'hybrid'\nweights = {{ llm = 1.0, bm25 = 1.0 }}\n\
         [router.steps]\nkind = 'chain'\nrouter = 'llm'\n",
        server.url
    );
    library.cases(&CASES).write("routeval.toml", settings);
    library
}

fn run(library: &Library, args: &[&str]) -> Ran {
    library.command(args).env("TEST_KEY", "made-up").output().unwrap().into()
}

fn contents(library: &Library) -> BTreeMap<PathBuf, Vec<u8>> {
    files(&library.path("")).into_iter().map(|path| (path.clone(), std::fs::read(path).unwrap())).collect()
}

/// The number before `word` in the last line of standard error.
fn figure(ran: &Ran, word: &str) -> Option<usize> {
    let words: Vec<_> = ran.stderr.lines().last()?.split([' ', '(']).collect();
    words.windows(2).find(|pair| pair[1].starts_with(word))?[0].replace(',', "").parse().ok()
}

#[track_caller]
fn assert_billed(ran: &Ran, received: &[Received]) {
    let last = ran.stderr.lines().last().unwrap_or_default();
    assert!(last.starts_with("Bill: ") && ran.stderr.matches("Bill: ").count() == 1, "{ran:?}");
    let billed =
        [figure(ran, "request").or(figure(ran, "call")), figure(ran, "input"), figure(ran, "output")];
    let counted = [received.len(), received.iter().map(input).sum(), 7 * received.len()];
    assert_eq!(billed.map(Option::unwrap_or_default), counted, "{ran:?}");
    assert!(
        received.is_empty() || last.contains(&format!("${:.3}", 0.125 * received.len() as f64)),
        "{last}"
    );
}

#[test]
fn every_command_foresees_its_calls_and_bills_what_the_server_counted() {
    for (args, is_foreseen) in COMMANDS {
        let server = model();
        let library = library(&server);
        if args[0] == "scrub" {
            library.cases(&[("mail kim@zorbix.io the agenda", "calendar")]);
        }
        let before = contents(&library);
        let dry = library.run(&[args, &["--dry-run"]].concat());
        dry.exits(0).says("Dry run: would make").never_says("Bill:");
        assert!(server.received().is_empty() && contents(&library) == before, "{args:?}");
        assert!(!library.path("plan").exists());

        let ran = run(&library, args);
        let paid = server.received();
        assert!(!paid.is_empty(), "{args:?}: {ran:?}");
        assert_billed(&ran, &paid);
        assert!(figure(&dry, "call") > Some(0), "{args:?}: {dry:?}");
        assert!(!is_foreseen || figure(&dry, "call") == figure(&ran, "call"), "{args:?}: {dry:?} {ran:?}");
        let most = figure(&dry, "call").unwrap() + figure(&dry, "more").unwrap_or(0);
        assert!(figure(&ran, "call") <= Some(most), "{args:?}: {dry:?} {ran:?}");
        if ["sweep", "tier"].contains(&args[0]) {
            ran.says(&format!("expected to make {} calls", figure(&dry, "call").unwrap()));
        }
        if is_foreseen && args[0] != "scrub" {
            run(&library, args).says("Bill: no call was made.");
            assert_eq!(server.received().len(), paid.len(), "{args:?}");
        }
    }
}

#[test]
fn stored_answers_spare_every_call_about_the_library_as_it_is() {
    let server = model();
    let library = library(&server);
    run(&library, &["run", "--router", "llm"]);
    std::fs::remove_dir_all(library.path("home")).unwrap();
    let paid = server.received().len();
    for args in [
        &["run", "--router", "mixed"][..],
        &["tune", "--router", "mixed", "--folds", "2"],
        &["route", "move my lunch", "--router", "llm"],
        &["add", "move my lunch", "--expect", "calendar", "--router", "llm"],
        &["sweep", "--sizes", "3", "--router", "llm"],
        &["tier", "--budget", "5000", "--pin", "calendar,flight-tracker,gift-advisor", "--router", "llm"],
    ] {
        run(&library, args).says("Bill: no call was made.").never_says("error:");
        assert_eq!(server.received().len(), paid, "{args:?}");
    }
    run(&library, &["route", "move my lunch", "--router", "llm"]).exits(0).says("calendar");
    // A smaller library is another question, and so is an edited one.
    run(&library, &["sweep", "--sizes", "2", "--router", "llm"]).never_says("no call was made");
    library.skill("calendar", "Cook dinner.", &[]);
    run(&library, &["route", "move my lunch", "--router", "llm"]).says("Bill: 1 call");
}

#[test]
fn a_command_that_ends_in_an_error_still_ends_with_its_bill() {
    let server = Server::start(|request, earlier| {
        let usage = json!({"prompt_tokens": input(request), "completion_tokens": 7, "cost": 0.125});
        let body = json!({"choices": [{"message": {"content": "none"}}], "usage": usage});
        response(if earlier < 3 { 200 } else { 402 }, &[], body.to_string())
    });
    let ran = run(&library(&server), &["run", "--router", "llm"]);
    assert_billed(ran.exits(2).says("4 calls to llm (1 failed call)"), &server.received());
}

#[test]
fn a_dry_run_starts_no_program_and_an_offline_command_has_no_bill() {
    let library = Library::small();
    library.cases(&CASES).write("routeval.toml", "[router.exec]\ncommand = ['no-such-program']\n");
    library.run(&["run", "--router", "exec", "--dry-run"]).exits(0).says("would make no call");
    library.run(&["run"]).never_says("Bill:");
    library.run(&["run", "--watch", "--dry-run"]).exits(2);
}
