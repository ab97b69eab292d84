//! The `llm` router, against servers on loopback.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{fs, thread};

use crate::common::{Library, Ran, outcomes, strings};
use crate::server::{Received, Server, response};
use serde_json::{Value, json};

const KEY: &str = "made-up-test-key";
const KEYED: &str = "api_key_env = 'TEST_KEY'";

fn reply(text: &str) -> Vec<u8> {
    let usage =
        json!({"prompt_tokens": 100, "completion_tokens": 3, "prompt_tokens_details": {"cached_tokens": 40}});
    let finish = if text.ends_with('…') { "length" } else { "stop" };
    let choice = json!({"message": {"content": text}, "finish_reason": finish});
    response(200, &[], json!({"choices": [choice], "usage": usage}).to_string())
}

fn system(request: &Received) -> &str {
    request.body["messages"][0]["content"].as_str().unwrap()
}

fn intent(request: &Received) -> &str {
    request.body["messages"][1]["content"].as_str().unwrap()
}

/// Each of `intents` expects `calendar`.
fn library(server: &Server, settings: &str, intents: &[&str]) -> Library {
    let library = Library::small();
    library.write(
        "routeval.toml",
        format!("[router.llm]\nurl = '{}/v1'\nmodel = 'tiny'\n{settings}", server.url),
    );
    library.cases(&intents.iter().map(|intent| (*intent, "calendar")).collect::<Vec<_>>());
    library
}

/// Without the decisions file, so that only the cache can spare a call.
fn run(library: &Library) -> Ran {
    let _ = fs::remove_file(library.path("routing-decisions.jsonl"));
    let mut command = library.command(&["run", "--router", "llm", "--format", "json"]);
    command.env("TEST_KEY", KEY).env("ROUTEVAL_CACHE_DIR", library.path("cache"));
    let ran = Ran::from(command.output().unwrap());
    ran.never_says(KEY);
    ran
}

fn timeless(ran: &Ran) -> Value {
    let mut record = ran.json();
    record["timing"].take();
    record
}

#[test]
fn asks_an_openai_endpoint_and_records_its_usage() {
    let server = Server::start(|_, _| reply("calendar"));
    let ran = run(&library(&server, KEYED, &["move lunch", "cancel lunch"]));
    ran.exits(0)
        .says(&format!("will ask tiny at {}/v1/chat/completions, with the key in TEST_KEY", server.url));
    ran.says("2 calls to make, about");
    let request = &server.received()[0];
    assert_eq!(
        (&*request.path, &request.headers["authorization"]),
        ("/v1/chat/completions", &format!("Bearer {KEY}"))
    );
    assert!(
        system(request).contains("Schedule, move and cancel") && !system(request).contains("book a meeting")
    );
    assert_eq!(
        (&request.body["max_completion_tokens"], request.body.get("temperature")),
        (&json!(1024), None)
    );
    let usage = json!({"calls": 2, "replies": 2, "calls_without_usage": 0, "prompt_tokens_per_request": 100.0,
        "input_tokens": 200, "cached_input_tokens": 80, "output_tokens": 6});
    assert_eq!(ran.json()["routers"][0]["usage"], usage);
}

#[test]
fn asks_an_anthropic_endpoint() {
    let server = Server::start(|_, _| {
        let content = json!([{"type": "thinking", "thinking": "none"}, {"type": "text", "text": "calendar"}]);
        let usage = json!({"input_tokens": 5, "cache_creation_input_tokens": null, "cache_read_input_tokens": 90, "output_tokens": 2});
        response(200, &[], json!({"content": content, "usage": usage}).to_string())
    });
    let record =
        run(&library(&server, &format!("api = 'anthropic'\n{KEYED}"), &["move lunch"])).exits(0).json();
    assert_eq!(record["routers"][0]["usage"]["input_tokens"], 95);
    let Received { path, headers, body } = &server.received()[0];
    assert_eq!(
        [path, &headers["x-api-key"], &headers["anthropic-version"]],
        ["/v1/messages", KEY, "2023-06-01"]
    );
    assert_eq!(body["messages"], json!([{"role": "user", "content": "move lunch"}]));
    assert!(body["system"][0]["text"].as_str().unwrap().contains("gift-advisor"));
}

#[test]
fn reads_lists_of_names_and_never_guesses_from_prose() {
    let replies: [(&str, Option<&[&str]>); 13] = [
        ("**Calendar**.", Some(&["calendar"])),
        ("Skill: `calendar`\nIt moves meetings, unlike gift-advisor.", Some(&["calendar"])),
        ("<think>gift-advisor?</think>\ncalendar", Some(&["calendar"])),
        ("gift-advisor, calendar, calendar", Some(&["gift-advisor", "calendar"])),
        ("1. gift-advisor\n2. calendar", Some(&["gift-advisor", "calendar"])),
        ("```json\n[\"calendar\"]\n```", Some(&["calendar"])),
        ("None.", Some(&[])),
        ("not the calendar", None),
        ("I would never pick this one: calendar", None),
        ("calendar, diary", None),
        ("diary", None),
        ("", None),
        ("calendar…", None),
    ];
    let server = Server::start(move |request, _| reply(replies[intent(request).len() - 1].0));
    let intents: Vec<_> = (1..=replies.len()).map(|length| "x".repeat(length)).collect();
    let record = run(&library(&server, "", &intents.iter().map(String::as_str).collect::<Vec<_>>())).json();
    for (case, (text, fired)) in record["cases"].as_array().unwrap().iter().zip(replies) {
        let result = &case["results"]["llm"];
        assert_eq!(
            (result["outcome"] != "error").then(|| strings(&result["fired"])).as_deref(),
            fired,
            "{text}"
        );
    }
    assert!(!server.received()[0].headers.contains_key("authorization"));
}

/// The schema that a request holds, in whichever form.
fn schema(request: &Received) -> Option<&Value> {
    let places = [
        "/response_format/json_schema/schema",
        "/output_config/format/schema",
        "/tools/0/function/parameters",
        "/tools/0/input_schema",
    ];
    places.iter().find_map(|place| request.body.pointer(place))
}

fn offered(request: &Received) -> Vec<&str> {
    strings(&schema(request).unwrap()["properties"]["skill"]["anyOf"][1]["items"]["enum"])
}

/// A response that either API's reader takes, with `text` and a tool call for each of `calls`.
fn reply_with_calls(text: &str, calls: &[Value], cut_off: bool) -> Vec<u8> {
    let functions: Vec<_> =
        calls.iter().map(|call| json!({"function": {"arguments": call.to_string()}})).collect();
    let mut blocks = vec![json!({"type": "text", "text": text})];
    blocks.extend(calls.iter().map(|call| json!({"type": "tool_use", "input": call})));
    let message = json!({"content": text, "tool_calls": functions});
    let choice = json!({"message": message, "finish_reason": cut_off.then_some("length")});
    let body =
        json!({"choices": [choice], "content": blocks, "stop_reason": cut_off.then_some("max_tokens")});
    response(200, &[], body.to_string())
}

/// What the first case fired, or `None` for an error.
fn fired(record: &Value) -> Option<Vec<&str>> {
    let result = &record["cases"][0]["results"]["llm"];
    (result["outcome"] != "error").then(|| strings(&result["fired"]))
}

#[test]
fn asks_in_each_form_on_each_api_and_reads_a_server_that_ignores_it() {
    for (api, form, keys, place, value) in [
        ("openai", "", &["response_format"][..], "/response_format/json_schema/strict", json!(true)),
        ("openai", "reply = 'tool'", &["tools", "tool_choice"], "/tool_choice", json!("required")),
        ("openai", "reply = 'text'", &[], "/messages/0/role", json!("system")),
        ("anthropic", "", &["output_config"], "/output_config/format/type", json!("json_schema")),
        ("anthropic", "reply = 'tool'", &["tools", "tool_choice"], "/tool_choice/type", json!("any")),
        ("anthropic", "reply = 'text'", &[], "/messages/0/role", json!("user")),
    ] {
        let server = Server::start(|_, _| reply_with_calls("calendar", &[], false));
        let record = run(&library(&server, &format!("api = '{api}'\n{form}"), &["a", "b"])).exits(0).json();
        assert_eq!(record["routers"][0]["settings"].get("reply").is_some(), !keys.is_empty());
        let mut sent = server.received();
        let all = ["response_format", "output_config", "tools", "tool_choice"];
        assert_eq!(all.into_iter().filter(|key| sent[0].body.get(key).is_some()).collect::<Vec<_>>(), keys);
        assert_eq!(sent[0].body.pointer(place), Some(&value));
        assert!(keys.is_empty() || offered(&sent[0]).contains(&"gift-advisor"));
        if api == "anthropic" {
            assert_eq!(sent[0].body["system"][0]["cache_control"], json!({"type": "ephemeral"}));
        }
        // A prompt cache needs all but the last message to stay the same.
        for request in &mut sent {
            request.body["messages"].as_array_mut().unwrap().pop();
        }
        assert_eq!(sent[0].body.to_string(), sent[1].body.to_string());
    }
}

#[test]
fn reads_an_object_from_the_text_or_from_a_tool_call() {
    let objects: [(Value, Option<&[&str]>); 11] = [
        (json!({"skill": "none"}), Some(&[])),
        (json!({"skills": ["calendar"]}), Some(&["calendar"])),
        (json!({"skill": ["Calendar"]}), Some(&["calendar"])),
        (json!({"skill": ["gift-advisor", "calendar", "calendar"]}), Some(&["gift-advisor", "calendar"])),
        (json!({"skill": "calendar"}), Some(&["calendar"])),
        (json!({"skill": []}), Some(&[])),
        (json!({"skill": ["none"]}), Some(&[])),
        (json!({"skill": ["calendar", "diary"]}), None),
        (json!({"skill": ["calendar", 1]}), None),
        (json!({"skill": null}), None),
        (json!({}), None),
    ];
    for (object, expected) in objects {
        let fenced = format!("<think>hm</think>\n```json\n{object:#}\n```\nIt fits.");
        for (settings, answer) in [
            ("", reply_with_calls(&fenced, &[], false)),
            ("reply = 'tool'", reply_with_calls("none", std::slice::from_ref(&object), false)),
            ("reply = 'tool'\napi = 'anthropic'", reply_with_calls("", std::slice::from_ref(&object), false)),
        ] {
            let server = Server::start(move |_, _| answer.clone());
            let record = run(&library(&server, settings, &["lunch"])).json();
            assert_eq!(fired(&record).as_deref(), expected, "{object} {settings}");
        }
    }
}

#[test]
fn joins_tool_calls_and_takes_no_list_that_was_cut_off() {
    let calls = [json!({"skill": ["gift-advisor"]}), json!({"skill": ["calendar"]})];
    for (answer, expected, again) in [
        (reply_with_calls("", &calls, false), Some(vec!["gift-advisor", "calendar"]), "0 calls to make"),
        (reply_with_calls("", &calls, true), None, "1 call to make"),
        (reply_with_calls("{\"skill\": [\"calendar\",\n\"gift", &[], true), None, "1 call to make"),
    ] {
        let server = Server::start(move |_, _| answer.clone());
        let library = library(&server, "reply = 'tool'\nmax_tokens = 99", &["lunch"]);
        assert_eq!(fired(&run(&library).json()), expected);
        run(&library).says(again);
    }
}

#[test]
fn a_name_in_the_schema_is_data() {
    for name in ["none", "a, \"b\" > c"] {
        let server = Server::start(move |request, _| {
            let one = strings(&schema(request).unwrap()["properties"]["skill"]["anyOf"][0]["enum"]);
            let chosen = one.iter().find(|offered| **offered == name).filter(|_| one.contains(&"none"));
            reply(&json!({"skill": chosen}).to_string())
        });
        let library = library(&server, "", &["lunch"]);
        library.write("skills/odd/SKILL.md", format!("---\nname: '{name}'\ndescription: Odd jobs.\n---\n"));
        assert_eq!(fired(&run(&library).json()).map(|skills| skills.len()), Some(1), "{name}");
    }
}

#[test]
fn the_schema_names_only_the_skills_that_the_listing_shows() {
    let server = Server::start(|_, _| reply("none"));
    let resolver = library(&server, "show = 'resolver'", &["lunch"]);
    run(resolver.write("skills/untriggered/SKILL.md", "---\ndescription: Odd jobs.\n---\n"));
    let budgeted = library(&server, "cache = false", &["lunch"]);
    budgeted.write("openclaw.json", "{skills: {limits: {maxSkillsInPrompt: 1}}}");
    budgeted.run(&["run", "--router", "llm", "--runtime", "openclaw"]);
    let sent = server.received();
    assert!(offered(&sent[0]).contains(&"calendar") && !offered(&sent[0]).contains(&"untriggered"));
    assert_eq!(offered(&sent[1]), ["calendar"]);
}

#[test]
fn a_server_that_rejects_the_form_gets_an_error_that_names_the_setting() {
    for (settings, status, error, exit, calls) in [
        ("", 400, json!({"message": "Not supported.", "param": "response_format"}), 2, 1),
        ("api = 'anthropic'", 400, json!({"message": "output_config: no such field"}), 2, 1),
        ("reply = 'tool'", 500, json!("This model takes no tools"), 2, 1),
        ("reply = 'tool'", 400, json!({"message": "Not in tools", "failed_generation": "x"}), 1, 2),
        ("", 422, json!(null), 1, 2),
    ] {
        let body = json!({"error": error}).to_string();
        let server = Server::start(move |request, _| match schema(request) {
            Some(_) => response(status, &[], &body),
            None => reply("calendar"),
        });
        run(&library(&server, &format!("concurrency = 1\n{settings}"), &["a", "b"]))
            .exits(exit)
            .says("set reply = ");
        assert_eq!(server.received().len(), calls, "{error}");
        run(&library(&server, "reply = 'text'", &["a"])).exits(0);
    }
}

#[test]
fn shows_the_resolver_the_tiered_pair_or_a_shortlist() {
    let shown = |settings: &str, intent: &str| {
        let server = Server::start(|request, _| {
            reply(if system(request).contains("my schedule") { "calendar" } else { "none" })
        });
        let library = library(&server, settings, &[intent]);
        let hidden =
            "---\ndescription: Meetings.\ndisable-model-invocation: true\ntriggers: [my schedule]\n---\n";
        let record = run(library.write("skills/calendar/SKILL.md", hidden)).json();
        let skills = |request| ["calendar", "flight", "gift"].map(|word| system(request).contains(word));
        (server.received().iter().map(skills).collect::<Vec<_>>(), outcomes(&record, "llm") == ["pass"])
    };
    assert_eq!(shown("", "lunch"), (vec![[false, true, true]], false));
    assert_eq!(shown("show = 'resolver'", "lunch"), (vec![[true; 3]], true));
    assert_eq!(shown("show = 'tiered'", "lunch"), (vec![[false, true, true], [true, false, false]], true));
    assert_eq!(
        shown("show = 'shortlist'\nshortlist_size = 1", "my gift idea"),
        (vec![[false, false, true]], false)
    );
    assert_eq!(shown("show = 'shortlist'", "zzz"), (vec![], false));
}

#[test]
fn a_skill_that_was_not_shown_cannot_be_chosen() {
    let server = Server::start(|_, _| reply("calendar"));
    let library = library(&server, "show = 'shortlist'\nshortlist_size = 1", &["gift idea"]);
    assert_eq!(outcomes(&run(&library).json(), "llm"), ["error"]);
}

#[test]
fn retries_only_what_may_pass_next_time() {
    for (status, header, calls) in [
        (429, "retry-after: 0", 3),
        (408, "retry-after-ms: 1", 3),
        (529, "retry-after: Sun, 06 Nov 1994 08:49:37 GMT", 3),
        (429, "retry-after: 121", 1),
        (500, "x-should-retry: false", 1),
        (400, "retry-after: 0", 1),
        (400, "x-should-retry: true\r\nretry-after: 0", 3),
        (200, "content-type: text/html", 1),
    ] {
        let server = Server::start(move |request, _| match intent(request) {
            "bad" => {
                response(status, &[header], json!({"error": {"message": format!("no, {KEY}")}}).to_string())
            }
            _ => reply("calendar"),
        });
        let record = run(&library(&server, KEYED, &["bad", "good"])).exits(1).json();
        assert_eq!(outcomes(&record, "llm"), ["error", "pass"], "{status}");
        assert_eq!(server.received().len(), calls + 1, "{status} {header}");
    }
}

#[test]
fn a_dropped_connection_is_retried_and_a_hang_times_out() {
    let server = Server::start(|_, earlier| if earlier == 0 { Vec::new() } else { reply("calendar") });
    run(&library(&server, "", &["lunch"])).exits(0);
    let server = Server::start(|_, _| {
        loop {
            thread::park();
        }
    });
    run(&library(&server, "timeout = 0.05\nretries = 0", &["lunch"])).exits(1).says("no answer from");
}

#[test]
fn stops_calling_when_no_call_can_succeed() {
    let intents: Vec<_> = (0..30).map(|number| format!("lunch {number}")).collect();
    let intents: Vec<_> = intents.iter().map(String::as_str).collect();
    for (status, code, exit, words, calls) in [
        (401, "", 2, "api_key_env", 1),
        (404, "", 2, "Check `url`", 1),
        (429, "insufficient_quota", 2, "Add credit", 1),
        (307, "", 2, "redirect", 1),
        (503, "", 1, "10 calls in a row failed", 10),
    ] {
        let body = json!({"error": {"code": code, "message": KEY}}).to_string();
        let server = Server::start(move |_, _| response(status, &["location: /elsewhere"], &body));
        run(&library(&server, &format!("concurrency = 1\nretries = 0\n{KEYED}"), &intents))
            .exits(exit)
            .says(words);
        assert_eq!(server.received().len(), calls);
    }
}

#[test]
fn keeps_to_its_concurrency() {
    static OPEN: AtomicUsize = AtomicUsize::new(0);
    let server = Server::start(|_, _| {
        let crowded = OPEN.fetch_add(1, SeqCst) >= 2;
        thread::sleep(Duration::from_millis(30));
        OPEN.fetch_sub(1, SeqCst);
        reply(if crowded { "none" } else { "calendar" })
    });
    let record = run(&library(&server, "concurrency = 2", &["a", "b", "c", "d", "e", "f"])).json();
    assert_eq!(outcomes(&record, "llm"), ["pass"; 6]);
}

#[test]
fn repeats_vote_and_flag_disagreement() {
    let server = Server::start(|_, earlier| reply(if earlier == 0 { "none" } else { "calendar" }));
    let record = run(&library(&server, "repeats = 3\nconcurrency = 1", &["a", "b"])).exits(0).json();
    assert_eq!([0, 1].map(|case| record["cases"][case]["results"]["llm"]["flaky"] == true), [true, false]);
    assert_eq!(server.received().len(), 6);
}

#[test]
fn a_capped_run_resumes_from_a_cache_that_survives_damage_and_holds_no_text() {
    let server = Server::start(|request, _| reply(&format!("calendar\nYou said: {}", intent(request))));
    let library = library(&server, &format!("max_calls = 2\n{KEYED}"), &["lunch a", "lunch b", "lunch c"]);
    let first = run(&library);
    assert_eq!(
        outcomes(&first.exits(1).says("max_calls leaves out 1 more").json(), "llm"),
        ["pass", "pass", "error"]
    );
    let resumed = timeless(run(&library).exits(0).says("1 call to make"));
    assert_eq!(timeless(run(&library).says("0 calls to make")), resumed);
    assert_eq!(server.received().len(), 3);

    let files = crate::server::files(&library.path("cache"));
    let stored: Vec<_> = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    assert!(stored.len() == 3 && !stored.concat().contains("lunch") && !stored.concat().contains(KEY));
    fs::write(&files[0], stored[0].replace("calendar", "gift-advisor")).unwrap();
    fs::write(&files[1], &stored[1][..9]).unwrap();
    assert_eq!(timeless(run(&library).says("2 calls to make")), resumed);

    run(library.skill("calendar", "Another description.", &[])).says("2 calls to make");
}

#[test]
fn sends_nothing_unasked_or_private() {
    let server = Server::start(|_, _| reply("calendar"));
    let library = library(&server, KEYED, &["invite Priya Raghavan"]);
    run(&library).exits(1).says("not sent");
    library.cases(&[("lunch", "calendar")]);
    library.write(
        "routeval.toml",
        format!("routers = ['llm']\n{}\n[router.chain]\nrouter = 'llm'", library.read("routeval.toml")),
    );
    library.run(&["run"]).exits(2).says("pass --router llm");
    library.run(&["run", "--router", "chain"]).exits(2).says("built-in name");
    assert!(server.received().is_empty());
}

#[test]
fn bad_settings_say_what_is_wrong() {
    let server = Server::start(|_, _| reply("calendar"));
    for (settings, problem) in [
        ("api_key_env = 'ROUTEVAL_UNSET'", "ROUTEVAL_UNSET is not set"),
        (&format!("api_key_env = '{KEY}'"), "never the key itself"),
        ("concurrency = 0", "concurrency = 0 is out of range"),
        ("repeat = 2", "Did you mean `repeats`?"),
        ("retries = 'two'", "in `retries`"),
        ("reply = 'tools'", "Did you mean `tool`?"),
        ("repeats = 0", "out of range"),
        ("shortlist_size = 3", "Add show"),
        ("show = 'manfest'", "Did you mean `manifest`?"),
        ("show = 'shortlist'\nshortlist_router = 'llm'", "cycle"),
    ] {
        run(&library(&server, settings, &["lunch"])).exits(2).says(problem);
    }
    run(library(&server, "", &["lunch"]).write("routeval.toml", "")).exits(2).says("`url` is not set");
    assert!(server.received().is_empty());
}

#[test]
fn the_cap_holds_for_a_command_that_builds_the_router_many_times() {
    let server = Server::start(|_, _| reply("calendar"));
    let library = library(&server, "max_calls = 2\ncache = false", &["a", "b"]);
    library.run(&["sweep", "--sizes", "1,2,3", "--router", "llm"]).says("max_calls");
    assert_eq!(server.received().len(), 2);
}

#[test]
fn a_reply_that_is_no_whole_answer_is_asked_again() {
    for (content, finish, outcome) in [
        (json!(""), "stop", "error"),
        (json!(null), "stop", "error"),
        (json!("let me think"), "stop", "error"),
        (json!("calen"), "length", "error"),
        (json!("calendar"), "content_filter", "error"),
        (json!("calendar\nbecause it"), "length", "pass"),
    ] {
        let body =
            json!({"choices": [{"message": {"content": content}, "finish_reason": finish}]}).to_string();
        let server = Server::start(
            move |_, earlier| if earlier == 0 { response(200, &[], &body) } else { reply("calendar") },
        );
        let library = library(&server, "max_tokens = 99", &["lunch"]);
        assert_eq!(outcomes(&run(&library).json(), "llm"), [outcome], "{content}");
        run(&library).exits(0).says("1 call to make");
        run(&library).exits(0).says("0 calls to make");
    }
}

#[test]
fn failed_calls_are_billed_but_do_not_price_a_request() {
    let server = Server::start(|request, _| match intent(request) {
        "late" => response(200, &[], r#"{"error": "sorry", "usage": {"prompt_tokens": 700}}"#),
        "down" => response(400, &[], ""),
        _ => reply("calendar"),
    });
    let ran = run(&library(&server, "max_calls = 3", &["lunch", "late", "down", "capped"]));
    let usage = json!({"calls": 3, "replies": 3, "calls_without_usage": 1, "prompt_tokens_per_request": 100.0,
        "input_tokens": 800, "cached_input_tokens": 40, "output_tokens": 3});
    assert_eq!(ran.says("3 calls to llm (2 failed calls, 1 call with no count of tokens) took 800 input and 3 output tokens").json()["routers"][0]["usage"], usage);
}

#[test]
fn warns_when_the_server_counts_far_fewer_tokens_than_it_was_sent() {
    for (bytes_per_token, warns) in [(5, false), (20, true), (usize::MAX, false)] {
        let server = Server::start(move |request, _| {
            let usage = json!({"prompt_tokens": system(request).len() / bytes_per_token});
            response(
                200,
                &[],
                json!({"choices": [{"message": {"content": "calendar"}}], "usage": usage}).to_string(),
            )
        });
        let library = library(&server, "", &["lunch", "dinner"]);
        // The cached answers are as doubtful as the new ones.
        for ran in [run(&library), run(&library)] {
            if warns {
                ran.exits(0).says("context length")
            } else {
                ran.exits(0).never_says("context length")
            };
        }
    }
}

#[test]
fn a_200_that_holds_an_error_is_that_error() {
    let partial = json!({"message": {"content": "none"}, "error": {"code": 502, "message": "sorry"}});
    for (body, exit, calls) in [
        (json!({"error": {"code": 429, "message": "sorry"}}), 0, 2),
        (json!({"error": {"type": "overloaded_error", "message": "sorry"}}), 0, 2),
        (json!({"choices": [partial]}), 0, 2),
        (json!({"error": {"code": "400", "message": "sorry"}}), 1, 1),
        (json!({"error": "sorry"}), 1, 1),
        (json!({"error": {"code": "model_not_found", "message": "sorry"}}), 2, 1),
        (json!({"error": null, "choices": [{"message": {"content": "calendar"}}]}), 0, 1),
    ] {
        let text = body.to_string();
        let server = Server::start(move |_, earlier| {
            if earlier == 0 { response(200, &["retry-after: 0"], &text) } else { reply("calendar") }
        });
        let ran = run(&library(&server, "", &["lunch"]));
        ran.exits(exit).says(if exit == 0 { "pass" } else { "sorry" });
        assert_eq!(server.received().len(), calls, "{body}");
    }
}

#[test]
fn sends_the_limit_under_its_older_name_when_told_to() {
    let server = Server::start(|_, _| reply("calendar"));
    run(&library(&server, "send_max_tokens = true\nmax_tokens = 9", &["lunch"])).exits(0);
    let body = &server.received()[0].body;
    assert_eq!((&body["max_tokens"], body.get("max_completion_tokens")), (&json!(9), None));
}

#[test]
fn a_reasoning_model_gets_the_room_that_it_needs() {
    let intents: Vec<_> = (0..14).map(|number| format!("lunch {number}")).collect();
    let intents: Vec<_> = intents.iter().map(String::as_str).collect();
    // It thinks for so many tokens, and refuses a limit above the second number.
    for (thinks, most, settings, exit, requests) in [
        (3000, 99_999, "", 0, 15),
        (9000, 99_999, "", 0, 16),
        (3000, 99_999, "max_tokens = 1024", 1, 10),
        (3000, 2000, "", 1, 20),
    ] {
        let server = Server::start(move |request, _| match request.body["max_completion_tokens"].as_u64() {
            Some(room) if room > most => response(400, &[], ""),
            room => reply(if room > Some(thinks) { "calendar" } else { "…" }),
        });
        let library = library(&server, &format!("concurrency = 1\n{settings}"), &intents);
        run(&library).exits(exit).says(if exit == 0 { "pass" } else { "reached `max_tokens`" });
        assert_eq!(server.received().len(), requests, "{thinks} {most} {settings}");
        if exit == 0 {
            run(&library).says("0 calls to make");
        }
    }
}

#[test]
fn sends_the_effort_and_counts_reasoning_that_only_the_total_shows() {
    let server = Server::start(|_, _| {
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 3, "total_tokens": 600});
        response(
            200,
            &[],
            json!({"choices": [{"message": {"content": "calendar"}}], "usage": usage}).to_string(),
        )
    });
    run(&library(&server, "effort = 'low'", &["lunch"])).says("100 input and 500 output tokens");
    run(&library(&server, "effort = 'low'\napi = 'anthropic'", &["lunch"]));
    let [openai, anthropic] = [0, 1].map(|place| server.received()[place].body.clone());
    assert_eq!([&openai["reasoning_effort"], &anthropic["output_config"]["effort"]], ["low"; 2]);
    assert_eq!(anthropic["output_config"]["format"]["type"], "json_schema");
}

#[test]
fn a_server_that_overruns_the_limit_gets_it_under_its_older_name() {
    let server = Server::start(|_, _| reply("calendar"));
    run(&library(&server, "max_tokens = 2", &["lunch", "dinner"])).exits(0);
    let sent: Vec<_> = server.received().iter().map(|request| request.body["max_tokens"].as_u64()).collect();
    assert_eq!(sent, [None, Some(2)]);
}

#[test]
fn a_schema_with_too_many_names_goes_without_them() {
    for (skills, most_values, requests) in [(1000, 1000, 2), (60, 100, 3)] {
        let server = Server::start(move |request, _| {
            match schema(request).unwrap().to_string().matches("\"job-").count() > most_values {
                true => response(400, &[], r#"{"error": {"message": "The compiled grammar is too large"}}"#),
                false => reply(r#"{"skill": "calendar"}"#),
            }
        });
        let library = library(&server, "show = 'resolver'", &["lunch", "dinner"]);
        for number in 0..skills {
            library.skill(&format!("job-{number}"), "Odd jobs.", &[&format!("task {number}")]);
        }
        assert_eq!(outcomes(&run(&library).json(), "llm"), ["pass"; 2]);
        let sent = server.received();
        assert!(sent.len() == requests && system(&sent[1]).contains(&format!("job-{}", skills - 1)));
    }
}

#[test]
fn an_error_counts_for_what_it_means_whatever_its_status() {
    let error = |message: &str| json!({"error": {"message": message}});
    let flagged = json!({"error": {"code": 403, "message": "Not this one", "metadata": {"reasons": ["x"]}}});
    for (status, body, exit, words, requests) in [
        (400, error("Your credit balance is too low to access the Anthropic API."), 2, "Add credit", 1),
        (400, json!([error("API key not valid. Please pass a valid API key.")]), 2, "a valid key", 1),
        (403, flagged, 1, "Not this one", 2),
        (403, error("Not in your region"), 2, "Not in your region", 1),
    ] {
        let server = Server::start(move |request, _| match intent(request) {
            "bad" => response(status, &[], body.to_string()),
            _ => reply("calendar"),
        });
        run(&library(&server, "", &["bad", "good"])).exits(exit).says(words).never_says("reply = ");
        assert_eq!(server.received().len(), requests, "{words}");
    }
}
