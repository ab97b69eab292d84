//! Copilot CLI, opencode and Gemini CLI as routers, with stand-ins, and their transcripts.

use serde_json::{Value, json};

use crate::agents::Bench;
use crate::common::{Library, Ran, outcomes};

const AGENTS: [&str; 3] = ["copilot", "opencode", "gemini"];

const COPILOT: &str = r#"
for session; do :; done
event() { echo '{"type":"'$1'","data":{'"$2"'}}'; }
request() {
  [ -e "$NOTES/no-hooks" ] || : > "$ROUTEVAL_TURN/hooked"
  event user.message; event model.call_start '"model":"m1"'
}
reply() {
  rm -f "$ROUTEVAL_TURN/go"; request; mkdir -p "$COPILOT_HOME/session-state/$session"
  event session.usage_record '"usage":{"inputTokens":100,"cacheReadTokens":40,"outputTokens":5}' >> "$COPILOT_HOME/session-state/$session/events.jsonl"
  event assistant.message "$1"
}
call() {
  reply '"toolRequests":[{"name":"'$1'","arguments":{"'$2'":"'"$3"'"}}]'; event tool.execution_start
  until [ -e "$ROUTEVAL_TURN/go" ]; do [ -e "$ROUTEVAL_TURN/open" ] || exit; sleep 0.01; done
}
load() { call skill skill "$(echo "$1" | sed s/bundled/github-pr-media/ | tr c C)"; }
shell() { call bash command "$1"; }
write() { reply '"content":"'"$1"'"'; echo '{"type":"result","exitCode":0}'; }
talk() { write Hello.; }
refuse() { request; event session.error '"message":"'"$1"'"'; echo '{"type":"result","exitCode":1}'; exit 1; }
"#;

const OPENCODE: &str = r#"
event() { echo '{"type":"model","model":"m1"}'; echo '{"type":"'$1'","part":{'"$2"'}}'; }
finish() { event step_finish '"reason":"'$1'","cost":0,"tokens":{"input":60,"output":3,"reasoning":2,"cache":{"read":40}}'; }
call() { event tool_use '"tool":"'$1'","state":{"input":{"'$2'":"'"$3"'"}}'; finish tool-calls; }
load() { call skill name "$(echo "$1" | sed s/bundled/customize-opencode/)"; }
shell() { call bash command "$1"; }
write() { event text '"text":"'"$1"'"'; finish stop; }
talk() { write Hello.; }
refuse() { event step_start; echo '{"type":"error","error":{"data":{"message":"'"$1"'"}}}'; exit 1; }
"#;

const GEMINI: &str = r#"
result() { echo '{"type":"result","status":"success","stats":{"input_tokens":'$((n*100))',"cached":'$((n*40))',"output_tokens":1,"total_tokens":'$((n*105))',"models":{"m1":{}}}}'; exit; }
call() {
  n=$((n+1)); rm -f "$ROUTEVAL_TURN/go"
  echo '{"type":"tool_use","tool_name":"'$1'","parameters":{"'$2'":"'"$3"'"}}'; echo '{"type":"tool_result"}'
  until [ -e "$ROUTEVAL_TURN/go" ]; do [ -e "$ROUTEVAL_TURN/open" ] || result; sleep 0.01; done
}
load() { call activate_skill name "$(echo "$1" | sed s/bundled/skill-creator/)"; }
shell() { call run_shell_command command "$1"; }
write() { n=$((n+1)); echo '{"type":"message","role":"assistant","content":"'"$1"'"}'; result; }
talk() { write Hello.; }
refuse() { echo '{"type":"result","status":"error","error":{"message":"'"$1"'"}}'; exit 1; }
"#;

fn bench(cases: &[(&str, &str)]) -> Bench {
    Bench::new(cases).with("copilot", COPILOT).with("opencode", OPENCODE).with("gemini", GEMINI)
}

#[test]
fn a_turn_ends_at_a_load_or_the_last_reply_and_is_billed() {
    for agent in AGENTS {
        let cases = [
            ("load calendar", "calendar"),
            ("load bundled", ""),
            ("steps ls calendar gift-advisor", "calendar"),
            ("steps ls ls calendar", "calendar"),
            ("good day", "calendar"),
            ("overload now", ""),
        ];
        let record = bench(&cases).set(agent, "max_replies = 2").run(agent, &[]).json();
        assert_eq!(
            outcomes(&record, agent),
            ["pass", "pass", "pass", "missed", "missed", "error"],
            "{agent}"
        );
        let usage = &record["routers"][0]["usage"];
        let keys =
            "replies input_tokens cached_input_tokens output_tokens chose_other_skill chose_other_tool model";
        let found: Value = keys.split(' ').map(|key| usage[key].clone()).collect();
        assert_eq!(found, json!([8, 700, 280, 35, 1, 1, "m1"]), "{agent}");
    }
}

#[test]
fn the_agent_gets_the_users_login_and_model_but_no_server_hook_or_plugin() {
    let unsafe_part =
        json!({"mcp": "PROGRAM", "mcpServers": "PROGRAM", "hooks": "PROGRAM", "installedPlugins": "PROGRAM"});
    for (agent, file, key, value) in [
        ("copilot", ".copilot/settings.json", "model", json!("kept")),
        ("copilot", ".copilot/config.json", "lastLoggedInUser", json!({"login": "kept"})),
        ("opencode", ".config/opencode/opencode.jsonc", "model", json!("kept")),
        ("gemini", ".gemini/settings.json", "security", json!({"auth": {"selectedType": "kept"}})),
    ] {
        let (bench, mut settings) = (bench(&[]), unsafe_part.clone());
        let before = json!([{"role": "user", "text": "said earlier"}]);
        let case = json!({"intent": "look around", "before": before, "expected_skill": null});
        bench.library.write("routing-eval.jsonl", case.to_string());
        settings[key] = value;
        bench.machine.write(&format!("home/{file}"), format!("// Mine.\n{settings}"));
        bench.run(agent, &[]).exits(0);
        let seen = bench.contents("seen");
        let has =
            ["\"kept\"", "said earlier", "calendar/SKILL.md", "PROGRAM"].map(|text| seen.contains(text));
        assert_eq!(has, [true, true, true, false], "{file}");
    }
}

#[test]
fn copilot_is_stopped_where_its_hooks_do_not_run() {
    let bench = bench(&[("load calendar", "calendar")]);
    bench.machine.write("no-hooks", "");
    bench.run("copilot", &[]).says("a policy forbids them");
}

#[test]
fn only_copilot_runs_with_the_hook() {
    let bench = bench(&[("offered when the sea is high in the harbour", "tides")]);
    bench.library.skill("tides", "Tell sailors when the sea is high or low in a harbour.", &[]);
    bench.library.write("routeval.toml", "[runtime.tiers]\nb = ['tides']");
    assert_eq!(outcomes(&bench.run("copilot", &["--with-hook"]).json(), "copilot+hook"), ["pass"]);
    assert!(bench.machine.read("offer").starts_with(r#"{"additionalContext":"<skill_shortlist>"#));
    for agent in ["opencode", "gemini"] {
        bench.run(agent, &["--with-hook"]).exits(2).says(&format!("there is no hook for `{agent}`"));
    }
    assert_eq!(bench.asked(), 1);
}

#[test]
fn each_writes_cases_and_a_lost_login_stops_the_run() {
    for agent in AGENTS {
        let bench = bench(&[]);
        let generate = |writer: &str| {
            bench.machine.write("writer", format!("case $word in\n{writer}\nesac\n"));
            let args = ["generate", "--router", agent, "--only", "calendar", "--cases", "2"];
            Ran::from(bench.command(&args).output().unwrap())
        };
        generate("*) refuse '401 Unauthorized';;").exits(2).says("is not logged in");
        let list = r#"write) write '[\"push lunch to two\", \"call off the review\"]';;"#;
        generate(list).exits(0).says("Added 2 model-labelled cases").says("Bill: 2 calls");
        assert_eq!(bench.machine.read("skills"), "");
    }
}

#[test]
fn mine_tells_the_models_loads_from_the_users_invocations() {
    let event = |kind: &str, data: Value| json!({"type": kind, "data": data});
    let asked = |text: &str| event("user.message", json!({"content": text}));
    let said = || event("assistant.message", json!({"content": "Here."}));
    let load = |id: &str, skill: &str| {
        event(
            "tool.execution_start",
            json!({"toolCallId": id, "toolName": "skill", "arguments": {"skill": skill}}),
        )
    };
    let copilot = [
        asked("is the evening plane late"),
        load("a", "flight-tracker"),
        event("user.message", json!({"content": "the body of the skill", "source": "skill-flight-tracker"})),
        said(),
        asked("what to bring to a wedding"),
        load("b", "gift-advisor"),
        event("tool.execution_complete", json!({"toolCallId": "b", "success": false})),
        said(),
        asked("am I free at four"),
        said(),
        event(
            "user.message",
            json!({"content": "/calendar", "transformedContent": "<skill-context name=\"calendar\">"}),
        ),
        said(),
    ];
    let asked = |text: &str| json!({"type": "user", "content": [{"text": text}]});
    let said =
        |calls: Value| json!({"type": "gemini", "model": "m1", "content": "Here.", "toolCalls": calls});
    let load = |id: &str, skill: &str, status: &str| {
        said(json!([{"id": id, "name": "activate_skill", "args": {"name": skill}, "status": status}]))
    };
    let gemini = [
        json!({"sessionId": "s", "projectHash": "p", "kind": "main"}),
        asked("<session_context>\nThe folder.\n</session_context>"),
        asked("is the evening plane late"),
        load("a", "flight-tracker", "scheduled"),
        load("a", "flight-tracker", "success"),
        json!({"type": "user", "content": [{"functionResponse": {"id": "a"}}]}),
        json!({"$set": {}}),
        asked("what to bring to a wedding"),
        load("b", "gift-advisor", "scheduled"),
        load("b", "gift-advisor", "error"),
        asked("am I free at four"),
        load("activate_skill-1-a", "calendar", "success"),
        json!({"type": "user", "content": [{"text": "Use the skill calendar"}], "displayContent": [{"text": "/calendar"}]}),
        said(json!([])),
    ];
    for (file, records) in
        [(".copilot/session-state/s/events.jsonl", &copilot[..]), (".gemini/tmp/p/chats/s.jsonl", &gemini)]
    {
        let library = Library::small();
        library.write(
            &format!("home/{file}"),
            records.iter().map(|record| format!("{record}\n")).collect::<String>(),
        );
        let mined = library.run(&["mine", "--format", "json"]).never_says("skipped").json();
        let candidates = json!([
            {"intent": "am I free at four", "fired": [], "proposed": "calendar", "reason": "missed"},
            {"intent": "is the evening plane late", "fired": ["flight-tracker"], "proposed": "flight-tracker", "reason": "fired"},
        ]);
        assert_eq!(mined["candidates"], candidates, "{file}");
        assert_eq!(
            mined["usage"],
            json!([{"skill": "calendar", "loads": 1}, {"skill": "flight-tracker", "loads": 1}])
        );
    }
}

#[test]
fn opencodes_sessions_are_read_from_its_exports() {
    let library = Library::small();
    library.write("home/.local/share/opencode/opencode.db", "SQLite format 3\0 and its pages");
    library.run(&["mine"]).exits(2).says("sessions of opencode were not read").says("opencode export");
    let message = |role: &str, second: i64, part: Value| json!({"info": {"role": role, "time": {"created": 1_600_000_000_000 + 1000 * second}}, "parts": [part]});
    let text = |text: &str| json!({"type": "text", "text": text});
    let load = |name: &str, status: &str| json!({"type": "tool", "tool": "skill", "callID": name, "state": {"status": status, "input": {"name": name}}});
    let invocation =
        "Body.\n\nBase directory for this skill: /srv/skills/calendar\nPaths are relative.\n\nam I free";
    let messages = [
        message("user", 1, text("is the evening plane late")),
        message("assistant", 2, load("flight-tracker", "completed")),
        message("user", 3, text("what to bring to a wedding")),
        message("assistant", 4, load("gift-advisor", "error")),
        message("user", 5, text("am I free")),
        message("assistant", 6, text("Here.")),
        message("user", 7, text(invocation)),
        message("assistant", 8, text("Here.")),
    ];
    // The second is a fork of the first.
    for id in ["ses_1", "ses_2"] {
        let export = json!({"info": {"id": id, "directory": "/srv"}, "messages": messages});
        library.write(&format!("t/{id}.json"), format!("{export:#}"));
    }
    library.write("t/settings.json", "{}");
    let mined = library.run(&["mine", "--from", "t", "--format", "json"]).never_says("note").json();
    let expected = json!({
        "candidates": [
            {"intent": "am I free", "fired": [], "proposed": "calendar", "reason": "missed"},
            {"intent": "is the evening plane late", "fired": ["flight-tracker"], "proposed": "flight-tracker", "reason": "fired"},
        ],
        "usage": [{"skill": "calendar", "loads": 1}, {"skill": "flight-tracker", "loads": 1}],
    });
    assert_eq!(mined, expected);
    assert_eq!(library.json(&["usage", "--from", "t"])["from"], "2020-09-13");
}
