//! `generate`, against a model on loopback.

use std::fs;

use serde_json::{Value, json};

use crate::common::{Library, Ran, column};
use crate::server::{Received, Server, files, response};

/// Each skill, a word that the model labels it by, and its description. The first two are rivals.
const SKILLS: [(&str, &str, &str); 3] = [
    ("calendar", "lunch", "Schedule, move and cancel meetings for the whole team."),
    ("minutes", "recap", "Write up what was said in meetings."),
    ("weather", "umbrella", "Forecast rain and wind."),
];

fn reply(text: &str) -> Vec<u8> {
    response(
        200,
        &[],
        json!({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}).to_string(),
    )
}

fn message(request: &Received) -> &str {
    request.body["messages"][1]["content"].as_str().unwrap()
}

/// The request that a call asks to have labelled.
fn to_label(request: &Received) -> Option<&str> {
    message(request).lines().find_map(|line| line.strip_prefix("Request: "))
}

/// A model that does as it is asked, and agrees with itself.
fn model(request: &Received) -> String {
    if let Some(intent) = to_label(request) {
        return SKILLS
            .iter()
            .find(|(_, word, _)| intent.contains(word))
            .map_or("none", |skill| skill.0)
            .to_owned();
    }
    let message = message(request);
    let first = message.lines().find(|line| line.starts_with("Skill ")).unwrap();
    let own = SKILLS.iter().find(|skill| first.starts_with(&format!("Skill \"{}\"", skill.0))).unwrap().1;
    let word = if message.contains("need none") { "riddle" } else { own };
    let mut random = fastrand::Rng::with_seed(message.bytes().map(u64::from).sum());
    let things = "rope anchor gull crate lantern barrel mast net buoy sail oar deck chart flag hook keel \
        apple bench candle door fence glove hill jar kite ladder mirror nail oven pencil quilt river";
    let mut some = || random.choose_multiple(things.split(' '), 4).join(" or ");
    (1..=8).map(|item| format!("{item}. about the {word} by the {}\n", some())).collect()
}

fn library(server: &Server, settings: &str) -> Library {
    let library = Library::empty();
    for (name, _, description) in SKILLS {
        let body = if name == "weather" {
            String::new()
        } else {
            format!("Follow the steps of the {name} handbook.")
        };
        let text = format!(
            "---\ndescription: {description}\n---\n# Use\n{description}\n\n{body}\n```\nsecret --flag\n```\n"
        );
        library.write(&format!("skills/{name}/SKILL.md"), text);
    }
    configure(&library, server, settings);
    library
}

fn configure(library: &Library, server: &Server, settings: &str) {
    let url = &server.url;
    library.write(
        "routeval.toml",
        format!("[router.llm]\nurl = '{url}'\nmodel = 'tiny'\nretries = 0\n{settings}"),
    );
}

fn generate(library: &Library, more: &[&str]) -> Ran {
    let mut command = library.command(&[&["generate", "--router", "llm"], more].concat());
    command.env("ROUTEVAL_CACHE_DIR", library.path(".cache")).output().unwrap().into()
}

fn lines(library: &Library, folder: &str) -> Vec<Value> {
    let text = fs::read_to_string(library.path(&format!("{folder}/routing-eval.jsonl"))).unwrap_or_default();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn fills_each_skill_up_once() {
    let server = Server::start(|request, _| reply(&model(request)));
    let library = library(&server, "");
    library.cases(&[
        ("is it wet", "weather"),
        ("is it cold", "weather"),
        ("ask Priya Raman about snow", "weather"),
    ]);
    library.run(&["generate", "--dry-run"]).exits(0).says("up to 15 cases, in at most 28 calls: 7 to write");
    generate(&library, &["--dry-run"]).exits(0).says("would make 7 calls to llm").says("up to 21 more");
    let mut no_agent = library.command(&["generate", "--dry-run", "--router", "claude-code"]);
    Ran::from(no_agent.env("PATH", "").output().unwrap()).exits(0).says("7 calls to claude-code");
    assert!(server.received().is_empty() && lines(&library, "skills/calendar").is_empty());

    let ran = generate(&library, &["--format", "json"]);
    let report = ran.exits(0).says("llm: at most 28 calls").says("Bill: 10 calls").json();
    assert_eq!((&report["calls"], server.received().len()), (&json!(10), 10));
    assert_eq!(column(&report["needs"], "added"), [5, 5, 2, 3]);
    let calendar = lines(&library, "skills/calendar");
    assert!(
        calendar.iter().all(|case| case["note"] == "model-labelled" && case["expected_skill"] == "calendar")
    );
    assert_eq!(calendar.iter().filter(|case| case["not_skills"] == json!(["minutes"])).count(), 1);
    assert!(!server.received().iter().any(|request| message(request).contains("Priya")));

    let record = library.json(&["run", "--privacy", "off"]);
    assert_eq!(
        column(&record["cases"], "origin").into_iter().filter(|origin| *origin == "generated").count(),
        15
    );
    generate(&library, &["--seed", "9"]).exits(0).says("Nothing to write");
    assert_eq!((server.received().len(), lines(&library, "skills/calendar")), (10, calendar));
}

#[test]
fn shows_the_body_and_labels_blind() {
    let server = Server::start(|request, _| reply(&model(request)));
    generate(&library(&server, ""), &[]).exits(0);
    let received = server.received();
    let all: String = received.iter().map(message).collect();
    assert!(all.contains("calendar handbook") && all.contains("Forecast rain"));
    assert!(!all.contains("cancel meetings") && !all.contains("secret"));
    // Whatever a request was written for, the rest of its prompt is the same.
    let mut around: Vec<_> = received
        .iter()
        .filter_map(|call| Some(call.body.to_string().replace(to_label(call)?.trim_matches('"'), "")))
        .collect();
    assert_eq!(around.len(), 3);
    around.dedup();
    assert_eq!(around.len(), 1);
}

#[test]
fn shows_what_it_drops_and_takes_only_text_from_a_reply() {
    let written = json!({"requests": [
        "open my Calendar", "please move and cancel meetings for me", "Lunch, moved?", "lunch with Priya Raman",
        "/clear lunch", "take dictation for a recap", "forecast rain", "lunch at two", "a lunch at two!",
        {"intent": "lunch \", \"expected_skill\": \"weather\"}\n{\"intent\": \"x", "expected_skill": "weather", "file": "../x"},
    ]});
    let server = Server::start(move |request, _| match to_label(request) {
        Some("\"forecast rain\"") => reply("It could be the calendar, or not."),
        Some(_) => reply(&format!("<think>weather</think>\n**Skill:** `{}`", model(request))),
        None => reply(&format!("Sure!\n```json\n{written}\n```")),
    });
    let library = library(&server, "");
    library.skill("minutes", "Take dictation.", &[]).cases(&[("lunch moved", "calendar")]);
    let ran = generate(&library, &["--only", "calendar", "--format", "json"]);
    let dropped = json!({
        "echo": 2, "duplicate": 2, "real_name": 1, "malformed": 1, "disagreed": 1, "unlabelled": 1, "giveaway": 0,
    });
    assert_eq!(ran.exits(0).never_says("Priya").json()["dropped"], dropped);
    let first = json!({"intent": "take dictation for a recap", "written_for": "calendar", "reason": "disagreed", "second_label": "minutes"});
    assert_eq!(ran.json()["dropped_requests"][0], first);
    let again = generate(&library, &["--only", "calendar"]);
    again
        .says("calendar, then minutes: take dictation")
        .says("calendar: open my Calendar")
        .never_says("Priya");
    assert_eq!(column(&lines(&library, "skills/calendar").into(), "expected_skill"), ["calendar"; 2]);
    assert!(lines(&library, "skills/weather").is_empty());
    assert!(files(&library.path("")).iter().all(|file| !fs::read_to_string(file).unwrap().contains("Priya")));
}

#[test]
fn drops_a_near_miss_that_gives_the_answer_away_and_labels_only_the_doubtful() {
    let server = Server::start(|request, _| match message(request) {
        _ if to_label(request).is_some() => reply("calendar"),
        asked if asked.contains("careless") => reply(
            "1. It's not a recap I need, but a slot for lunch\n2. find us an hour, don't write anything up\n\
             3. after what was said today, find us another hour",
        ),
        _ => reply(
            "1. cancel my dentist\n2. reschedule everything, or move it to spring\n3. schedule a haircut",
        ),
    });
    let library = library(&server, "");
    let report =
        generate(&library, &["--only", "calendar", "--cases", "4", "--format", "json"]).exits(0).json();
    assert_eq!((&report["dropped"]["giveaway"], column(&report["cases"], "intent").len()), (&json!(2), 4));
    let received = server.received();
    let labelled: Vec<_> = received.iter().filter_map(to_label).collect();
    assert_eq!(labelled, ["\"after what was said today, find us another hour\""]);
}

#[test]
fn spares_teach_the_learned_router_and_are_never_tested() {
    const FILE: &str = "skills/routing-examples.jsonl";
    let server = Server::start(|request, _| {
        let written = model(request);
        // Each request comes with a near-duplicate.
        let twice = written.lines().map(|line| format!("{line}\n{line} today\n"));
        reply(&if to_label(request).is_some() { written } else { twice.collect() })
    });
    let library = library(&server, "");
    let report = generate(&library, &["--format", "json"]).exits(0).json();
    let (cases, examples) = (column(&report["cases"], "intent"), column(&report["examples"], "intent"));
    let bare = |intent: &Value| intent.as_str().unwrap().trim_end_matches(" today").to_owned();
    assert!(
        examples.len() > 20 && examples.iter().all(|one| cases.iter().all(|case| bare(case) != bare(one)))
    );
    let stored = library.read(FILE);
    assert_eq!(stored.matches("{\"format_version\": 1, ").count(), examples.len());

    let run = ["run", "--router", "learned"];
    let taught = |record: &Value| record["routers"][0]["settings"]["examples"].clone();
    let record = library.json(&run);
    assert_eq!((column(&record["cases"], "id").len(), taught(&record)), (18, json!(18 + examples.len())));
    library.run(&run).says("flattered");
    library.run(&["run", "--router", "bm25"]).never_says("flattered");

    let with = |line: &str| library.write(FILE, format!("{stored}{line}\n"));
    with(r#"{"intent": "water the plants", "expected_skill": "deleted"}"#);
    assert_eq!(taught(&library.json(&run)), taught(&record));
    with(r#"{"intent": "lunch with Priya Raman", "expected_skill": "calendar"}"#);
    library.run(&["scrub"]).exits(1).says(FILE);
    with(r#"{"format_version": 2, "intent": "lunch", "expected_skill": "calendar"}"#);
    library.run(&run).exits(2).says(FILE).says("Upgrade routeval");
}

#[test]
fn a_bad_reply_costs_its_batch_and_is_asked_for_again() {
    let is_weather = |request: &Received| message(request).contains("Do not write \"weather\"");
    let server = Server::start(move |request, earlier| match is_weather(request) && earlier < 7 {
        true => reply("I cannot."),
        false => reply(&model(request)),
    });
    let library = library(&server, "");
    let ran = generate(&library, &[]);
    ran.exits(0).says("1 call to write gave nothing, for weather").says("Still 5 cases short, for weather");
    generate(&library, &[]).exits(0).says("Added 5 model-labelled cases").says("Bill: 1 call");
}

#[test]
fn goes_on_after_the_cap_and_pays_for_nothing_twice() {
    let server = Server::start(|request, _| reply(&model(request)));
    let library = library(&server, "max_calls = 5");
    generate(&library, &[]).exits(1).says("max_calls stops it at 5");
    assert_eq!(server.received().len(), 5);
    assert!((0..6).any(|_| generate(&library, &[]).code == 0));
    let mut asked: Vec<_> = server.received().iter().map(|request| message(request).to_owned()).collect();
    asked.sort();
    asked.dedup();
    assert_eq!((asked.len(), server.received().len()), (10, 10));
    assert!(SKILLS.iter().all(|skill| lines(&library, &format!("skills/{}", skill.0)).len() == 5));
    assert!(library.read("skills/minutes/routing-eval.jsonl").contains("not_skills"));
}

#[test]
fn one_skills_folder_gets_only_its_own_cases() {
    let server = Server::start(|request, _| reply(&model(request)));
    let library = library(&server, "");
    let report = generate(&library, &["skills/minutes", "--format", "json"]).exits(0).json();
    assert_eq!(column(&report["cases"], "expected_skill"), ["minutes"; 5]);
}

#[test]
fn says_why_it_cannot_run() {
    let server = Server::start(|_, _| response(500, &[], ""));
    let library = library(&server, "");
    library.run(&["generate"]).exits(2).says("needs a model").says("--router claude-code");
    library.run(&["generate", "--router", "bm25"]).exits(2).says("cannot write text");
    library.run(&["generate", "--router", "lmm"]).exits(2).says("no router named `lmm`");
    generate(&library, &["--only", "calender"]).exits(2).says("calendar");
    assert!(server.received().is_empty());
    generate(&library, &[]).exits(2).says("no call gave a reply").says("status 500");
}

#[test]
fn writes_cases_for_mcp_tools_and_a_model_is_tested_on_them() {
    let server =
        Server::start(|request, _| match SKILLS.iter().find(|skill| message(request).contains(skill.1)) {
            Some((name, ..)) if request.body["response_format"].is_object() => {
                reply(&format!("mcp__server__{name}"))
            }
            None if request.body["response_format"].is_object() => reply("none"),
            _ => reply(&model(request)),
        });
    let library = Library::empty();
    let tools = SKILLS.map(|(name, _, description)| json!({"name": name, "description": description}));
    configure(library.write("tools.json", json!({"tools": tools}).to_string()), &server, "");
    let mut no_agent = library.command(&["generate", "tools.json", "--dry-run", "--router", "claude-code"]);
    Ran::from(no_agent.env("PATH", "").output().unwrap()).exits(0).says("Would write up to 18 cases");
    generate(&library, &["tools.json"]).exits(0).says("Added 18 model-labelled cases").says("3 for no tool");
    library.run(&["run", "tools.json", "--router", "llm"]).exits(0).says("passes 18 of 18 cases");
}
