//! `routeval mine`, and the usage that `tier` takes from it.

use serde_json::{Value, json};

use crate::common::{Library, strings};

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Ask(&'a str),
    /// A skill, and the words after it.
    Invoke(&'a str, &'a str),
    Load(&'a str),
    FailedLoad(&'a str),
    Answer,
    /// A shell command, with its output if it fails.
    Run(&'a str, Option<&'a str>),
    /// A line as it is.
    Raw(&'a str),
}
use Step::{Answer, Ask, FailedLoad, Invoke, Load, Raw, Run};

const AGENTS: [&str; 3] = ["claude", "codex", "pi"];

fn records(agent: &str, step: Step<'_>, call: &str) -> Vec<Value> {
    let file = |skill| format!("/srv/app/.agents/skills/{skill}/SKILL.md");
    let is_error = matches!(step, FailedLoad(_));
    let claude = |role, content: Value| json!({"type": role, "message": {"role": role, "content": content}});
    let pi = |role, content: Value| json!({"type": "message", "message": {"role": role, "content": content}});
    let codex =
        |item: Value| json!({"type": "event_msg", "payload": {"type": "item_completed", "item": item}});
    let typed = |text: &str| {
        codex(json!({"type": "UserMessage", "id": call, "content": [{"type": "text", "text": text}]}))
    };
    match (agent, step) {
        (_, Raw(_)) => Vec::new(),
        ("claude", Ask(text)) => vec![claude("user", json!(text))],
        ("claude", Invoke(skill, words)) => {
            let tags =
                format!("<command-message>{skill}</command-message>\n<command-name>/{skill}</command-name>");
            vec![claude("user", json!(format!("{tags}\n<command-args>{words}</command-args>")))]
        }
        ("claude", Load(skill) | FailedLoad(skill)) => vec![
            claude(
                "assistant",
                json!([{"type": "tool_use", "id": call, "name": "Skill", "input": {"skill": skill}}]),
            ),
            claude(
                "user",
                json!([{"type": "tool_result", "tool_use_id": call, "content": "a result", "is_error": is_error}]),
            ),
        ],
        ("claude", Answer) => vec![claude("assistant", json!([{"type": "text", "text": "Here."}]))],
        ("claude", Run(command, failure)) => {
            let output = format!("Exit code 1\n{}", failure.unwrap_or_default());
            vec![
                claude(
                    "assistant",
                    json!([{"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}]),
                ),
                claude(
                    "user",
                    json!([{"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failure.is_some()}]),
                ),
            ]
        }
        ("codex", Run(command, failure)) => vec![
            json!({"type": "response_item", "payload": {"type": "function_call"}}),
            codex(json!({"type": "CommandExecution", "id": call, "command": command,
                "exit_code": u8::from(failure.is_some()), "aggregated_output": failure})),
        ],
        ("codex", Ask(text)) => vec![typed(text)],
        ("codex", Invoke(skill, words)) => {
            let text =
                format!("<skill>\n<name>{skill}</name>\n<path>{}</path>\nBody.\n</skill>", file(skill));
            let payload =
                json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]});
            vec![typed(&format!("${skill} {words}")), json!({"type": "response_item", "payload": payload})]
        }
        ("codex", Load(skill) | FailedLoad(skill)) => {
            let command = json!(["/bin/sh", "-lc", format!("sed -n 1,90p {}", file(skill))]);
            vec![codex(
                json!({"type": "CommandExecution", "id": call, "command": command, "exit_code": u8::from(is_error)}),
            )]
        }
        ("codex", Answer) => vec![codex(json!({"type": "AgentMessage"}))],
        (_, Ask(text)) => vec![pi("user", json!([{"type": "text", "text": text}]))],
        (_, Invoke(skill, words)) => {
            vec![pi(
                "user",
                json!(format!(
                    "<skill name=\"{skill}\" location=\"{}\">\nBody.\n</skill>\n\n{words}",
                    file(skill)
                )),
            )]
        }
        (_, Load(skill) | FailedLoad(skill)) => vec![
            pi(
                "assistant",
                json!([{"type": "toolCall", "id": call, "name": "read", "arguments": {"path": file(skill)}}]),
            ),
            json!({"type": "message", "message": {"role": "toolResult", "toolCallId": call, "isError": is_error}}),
        ],
        (_, Run(command, failure)) => vec![
            pi(
                "assistant",
                json!([{"type": "toolCall", "id": call, "name": "bash", "arguments": {"command": command}}]),
            ),
            json!({"type": "message", "message": {"role": "toolResult", "toolCallId": call,
                "isError": failure.is_some(), "content": failure}}),
        ],
        (_, Answer) => vec![pi("assistant", json!([{"type": "text", "text": "Here."}]))],
    }
}

/// The record of step N has the id `rN`, and follows the one before it.
pub fn transcript(agent: &str, steps: &[Step<'_>]) -> String {
    let (id, parent) = if agent == "claude" { ("uuid", "parentUuid") } else { ("id", "parentId") };
    let mut text = String::new();
    for (number, step) in (1..).zip(steps) {
        if let Raw(line) = step {
            text += &format!("{line}\n");
        }
        for mut record in records(agent, *step, &format!("call{number}")) {
            (record[id], record[parent]) = (json!(format!("r{number}")), json!(format!("r{}", number - 1)));
            text += &format!("{record}\n");
        }
    }
    text
}

/// Each candidate as "reason: intent: fired -> proposed".
fn candidates(mined: &Value) -> Vec<String> {
    let line = |one: &Value| {
        let [reason, intent, proposed] =
            ["reason", "intent", "proposed"].map(|key| one[key].as_str().unwrap_or("null"));
        format!("{reason}: {intent}: {} -> {proposed}", strings(&one["fired"]).join(" "))
    };
    mined["candidates"].as_array().unwrap().iter().map(line).collect()
}

fn mined(agent: &str, steps: &[Step<'_>]) -> Vec<String> {
    candidates(&Library::small().write("t/a.jsonl", transcript(agent, steps)).json(&["mine", "--from", "t"]))
}

#[rustfmt::skip]
const DAY: [Step<'static>; 18] = [
    Ask("good morning"), Answer,
    Ask("is the evening plane late"), Load("flight-tracker"), Answer,
    Invoke("calendar", "move the standup to noon"), Answer,
    Ask("what to bring to a wedding"), Load("calendar"), Answer,
    Invoke("gift-advisor", "What should I bring to a wedding?"), Answer,
    Ask("am I free at four"), Answer,
    Ask("no, try again"), Answer,
    Invoke("calendar", ""), Answer,
];

#[test]
fn each_agent_gives_the_same_cases_from_its_usual_folder() {
    let expected = json!({
        "candidates": [
            {"intent": "am I free at four", "fired": [], "proposed": "calendar", "reason": "missed"},
            {"intent": "what to bring to a wedding", "fired": ["calendar"], "proposed": "gift-advisor", "reason": "corrected"},
            {"intent": "is the evening plane late", "fired": ["flight-tracker"], "proposed": "flight-tracker", "reason": "fired"},
            {"intent": "good morning", "fired": [], "proposed": null, "reason": "none"},
        ],
        "usage": [{"skill": "calendar", "loads": 3}, {"skill": "flight-tracker", "loads": 1}, {"skill": "gift-advisor", "loads": 1}],
    });
    for (agent, folder, below, variable) in [
        ("claude", "home/.claude", "projects/-srv-app", "CLAUDE_CONFIG_DIR"),
        ("codex", "home/.codex", "sessions/2026/01/02", "CODEX_HOME"),
        ("pi", "home/.pi/agent", "sessions/--srv-app--", "PI_CODING_AGENT_DIR"),
    ] {
        let library = Library::small();
        library.write(&format!("{folder}/{below}/a.jsonl"), transcript(agent, &DAY));
        assert_eq!(library.json(&["mine"]), expected, "{agent}");
        std::fs::rename(library.path(folder), library.path("moved")).unwrap();
        library.run(&["mine"]).exits(2).says("found no transcript").says("--from");
        let moved = library.command(&["mine"]).env(variable, library.path("moved")).output().unwrap();
        crate::common::Ran::from(moved)
            .exits(0)
            .says("Found 4 requests that could become cases: 2 likely misroutes")
            .says("--write keeps 2");
    }
}

#[test]
fn what_shows_no_choice_of_the_model_is_no_case() {
    #[rustfmt::skip]
    let steps = [
        Ask("look at the moon"), FailedLoad("calendar"), Answer,
        Ask("draw a chart"), Load("charts"), Answer,
        Ask("sum this column"), Answer, Invoke("sheets", "sum this column"), Answer,
        Ask("tidy the branch"), Answer, Invoke("commit", ""), Answer,
        Ask("what a day"), Answer, Ask(""), Load("gift-advisor"), Answer,
        Ask("plan my trip"), Answer, Ask("yes, go on"), Load("flight-tracker"), Load("calendar"), Load("calendar"), Answer,
        Ask("a request that got no answer"),
    ];
    for agent in AGENTS {
        let expected = [
            "fired: plan my trip: flight-tracker calendar -> flight-tracker",
            "none: tidy the branch:  -> null",
            "none: what a day:  -> null",
        ];
        assert_eq!(mined(agent, &steps), expected, "{agent}");
    }
}

#[test]
fn a_command_that_shows_a_skill_loads_it_unless_the_skills_are_being_edited() {
    #[rustfmt::skip]
    let steps = [
        Ask("book the room"), Run("cat s/calendar/SKILL.md; rg --files -g AGENTS.md", Some("Body.")), Answer,
        Ask("find the word"), Run("rg tide s/calendar/SKILL.md", None), Answer,
        Ask("pick a present"), Run("cat s/gift-advisor/SKILL.md; rg x", Some("cat: s/gift-advisor/SKILL.md: No such file")), Answer,
        Ask("copy its style"), Run("cat s/calendar/SKILL.md; sed -i s/a/b/ s/gift-advisor/SKILL.md", None), Answer,
        Ask("proofread the wording"), Run("cat s/gift-advisor/SKILL.md", None), Answer,
    ];
    for agent in AGENTS {
        let expected = ["fired: book the room: calendar -> calendar", "none: find the word:  -> null"];
        assert_eq!(mined(agent, &steps), expected, "{agent}");
    }
}

#[test]
fn a_skills_source_that_claude_code_comes_upon_is_no_load_unless_a_hook_pointed_to_one() {
    let offer = json!({"type": "hook_additional_context", "content": ["Read s/calendar/SKILL.md"]});
    let offer = json!({"type": "attachment", "attachment": offer}).to_string();
    let explore =
        json!({"type": "tool_use", "id": "e", "name": "Agent", "input": {"subagent_type": "Explore"}});
    let explore = json!({"type": "assistant", "message": {"content": [explore]}}).to_string();
    #[rustfmt::skip]
    let steps = [
        Ask("why is the build slow"), Run("rg slow", None), Run("cat ./s/calendar/SKILL.md", None), Answer,
        Ask("split the module"), Raw(&explore), Run("cat ./s/calendar/SKILL.md", None), Answer,
        Ask("pick a present"), Run("ls", None), Run("cat .claude/skills/gift-advisor/SKILL.md", None), Answer,
        Ask("book the room"), Raw(&offer), Run("ls", None), Run("cat s/calendar/SKILL.md", None), Answer,
    ];
    let expected =
        ["fired: pick a present: gift-advisor -> gift-advisor", "fired: book the room: calendar -> calendar"];
    assert_eq!(mined("claude", &steps), expected);
}

#[test]
fn once_the_work_is_done_a_skill_on_another_subject_is_the_next_step() {
    #[rustfmt::skip]
    let steps = [
        Ask("add a status line"), Run("make", None), Answer, Invoke("calendar", ""), Answer,
        Ask("book the flight"), Run("make", None), Answer, Invoke("flight-tracker", ""), Answer,
        Ask("tidy my calendars"), Run("make", None), Answer, Invoke("calendar", ""), Answer,
    ];
    for agent in AGENTS {
        let expected = [
            "missed: tidy my calendars:  -> calendar",
            "none: add a status line:  -> null",
            "none: book the flight:  -> null",
        ];
        assert_eq!(mined(agent, &steps), expected, "{agent}");
    }
}

#[test]
fn attachments_and_approved_plans_are_not_the_users_words() {
    #[rustfmt::skip]
    let steps = [
        Ask("[Image #1] schedule the workshop"), Load("calendar"),
        Ask("what is wrong with this [Image #2]"), Answer,
        Ask("Implement the following plan:\n\n# Buy flowers"), Load("gift-advisor"),
        Ask("<task-notification>Done</task-notification>\nFull transcript available at: /tmp/a"), Answer,
        Ask("now /flight-tracker for the evening plane"), Load("flight-tracker"),
    ];
    let expected = ["fired: schedule the workshop: calendar -> calendar"];
    assert_eq!(mined("claude", &steps), expected);
    let wrapped =
        "# Files mentioned by the user:\n\n## a.png: /tmp/a.png\n\n## My request:\nschedule the workshop";
    assert_eq!(mined("codex", &[Ask(wrapped), Load("calendar")]), expected);
}

#[test]
fn claude_code_writes_much_in_the_users_name() {
    let user = |flag: &str, text: &str| {
        json!({"type": "user", flag: true, "message": {"content": text}}).to_string()
    };
    let injected =
        ["isMeta", "isSidechain", "isCompactSummary"].map(|flag| user(flag, "text that nobody typed"));
    #[rustfmt::skip]
    let steps = [
        Ask("<ide_selection>fn main</ide_selection>\nam I free at four<system-reminder>secret</system-reminder>"), Answer,
        Raw(&injected[0]), Raw(&injected[1]), Raw(&injected[2]),
        Ask("[Request interrupted by user]"),
        Ask("<command-name>/model</command-name>\n<command-args>large</command-args>"),
        Ask("<local-command-stdout>Set the model</local-command-stdout>"),
        Invoke("home:calendar", ""), Answer,
        Ask("tell a joke"), Answer, Ask("<command-name>/clear</command-name>"), Invoke("calendar", ""), Answer,
    ];
    assert_eq!(
        mined("claude", &steps),
        ["missed: am I free at four:  -> calendar", "none: tell a joke:  -> null"]
    );
}

#[test]
fn old_codex_rollouts_are_read_and_a_subagents_are_not() {
    let line = |kind: &str, payload: Value| json!({"type": kind, "payload": payload}).to_string();
    let read = |path: &str| {
        let arguments = json!({"command": ["bash", "-lc", format!("cat {path}/SKILL.md")]}).to_string();
        line(
            "response_item",
            json!({"type": "function_call", "name": "shell", "call_id": "c", "arguments": arguments}),
        )
    };
    let ask = |text: &str| line("event_msg", json!({"type": "user_message", "message": text}));
    let lines = [
        ask("book the room"),
        read("skills/calendar"),
        ask("pick a present"),
        read(".codex/skills/.system/gift-advisor"),
    ];
    let steps = lines.each_ref().map(|line| Raw(line));
    assert_eq!(mined("codex", &steps), ["fired: book the room: calendar -> calendar"]);
    let header = line("session_meta", json!({"source": {"subagent": "review"}}));
    assert_eq!(mined("codex", &[&[Raw(&header)], &steps[..]].concat()), [""; 0]);
}

#[test]
fn in_pi_an_invocation_challenges_its_own_branch_and_an_edit_is_no_load() {
    let back = json!({"type": "branch_summary", "id": "r5", "parentId": "r2", "summary": "Another way."})
        .to_string();
    let call = json!({"type": "toolCall", "name": "edit", "arguments": {"path": "skills/calendar/SKILL.md"}});
    let edit = json!({"type": "message", "message": {"role": "assistant", "content": [call]}}).to_string();
    #[rustfmt::skip]
    let steps = [
        Ask("am I free at four"), Answer, Ask("tell a joke"), Answer, Raw(&back), Invoke("calendar", ""), Answer,
        Ask("fix the typo in that description"), Load("calendar"), Raw(&edit), Answer,
    ];
    assert_eq!(
        mined("pi", &steps),
        ["missed: am I free at four:  -> calendar", "none: tell a joke:  -> null"]
    );
}

#[test]
fn a_fork_counts_once_and_near_duplicates_fold() {
    let (library, start) = (
        Library::small(),
        [Ask("am I free at four"), Answer, Ask("Track my flights"), Load("flight-tracker")],
    );
    library.write("t/a.jsonl", transcript("claude", &start));
    #[rustfmt::skip]
    let more = [
        Ask("please track the flight!"), Load("flight-tracker"),
        Ask("Am I free at four?"), Answer, Invoke("calendar", ""), Answer,
        Ask("convert pdf to docx"), Answer, Ask("convert docx to pdf"), Answer,
    ];
    library.write("t/b.jsonl", transcript("claude", &[&start[..], &more].concat()));
    let found = library.json(&["mine", "--from", "t"]);
    let reasons: Vec<_> = crate::common::column(&found["candidates"], "reason");
    assert_eq!(reasons, ["missed", "fired", "none", "none"], "{found}");
    assert_eq!(found["usage"][0], json!({"skill": "flight-tracker", "loads": 2}));
}

#[test]
fn requests_that_differ_in_what_matters_stay_apart() {
    #[rustfmt::skip]
    let steps = [
        Ask("what is my plan"), Load("calendar"), Ask("what is your plan"), Load("gift-advisor"),
        Ask("list delayed morning departures from the north terminal"), Load("flight-tracker"),
        Invoke("calendar", "list delayed evening departures from the south terminal"), Answer,
    ];
    let found = mined("claude", &steps);
    assert!(found.len() == 3 && found.iter().all(|one| one.starts_with("fired")), "{found:?}");
}

#[test]
fn a_pasted_log_is_cut_to_the_users_words() {
    let log = "2026-01-02T03:04:05 [pid 77] GET /a/1 500\n".repeat(200);
    let request = format!("why does the booking page fail\n{log}");
    let steps = [Ask(&request), Answer, Ask(&log), Load("calendar")];
    assert_eq!(mined("pi", &steps), ["none: why does the booking page fail:  -> null"]);
}

#[test]
fn flaws_cost_only_a_note() {
    let result = json!({"type": "tool_result", "content": "x".repeat(9 << 20)});
    let huge = json!({"type": "user", "message": {"content": [result]}}).to_string();
    let steps = [
        Ask("am I free at four"),
        Raw(&huge),
        Raw(r#"{"type": "novel"}"#),
        Raw("}{"),
        Answer,
        Invoke("calendar", ""),
    ];
    let library = Library::small();
    let text = transcript("claude", &steps).replace('\n', "\r\n");
    library
        .write("t/a.jsonl", format!("\u{feff}{text}{{\"type\": \"us"))
        .write("t/other.jsonl", "{\"a\": 1}\n");
    let ran = library.run(&["mine", "--from", "t", "--format", "json"]);
    assert_eq!(candidates(&ran.exits(0).json()), ["missed: am I free at four:  -> calendar"]);
    for note in [
        "long line, at a.jsonl:2",
        "unknown type, at a.jsonl:3",
        "JSON, at a.jsonl:4",
        "last line, at a.jsonl:7",
        "other.jsonl",
    ] {
        ran.says(note);
    }
    library.run(&["mine", "--from", "absent"]).exits(2).says("absent");
}

#[test]
fn write_keeps_the_misroutes_scrubbed_and_once() {
    let library = Library::small();
    let private =
        [Ask("lunch with Priya Raman, priya.raman@gmail.com"), Answer, Invoke("calendar", ""), Answer];
    library.write("t/a.jsonl", transcript("pi", &[&DAY[..], &private].concat()));
    library.cases(&[("What to bring to a wedding?", "calendar")]);
    let write = ["mine", "--from", "t", "--write", "--privacy", "off", "--reveal"];
    library
        .run(&write)
        .exits(0)
        .says("Added 2 cases to skills/calendar/routing-eval.jsonl")
        .never_says("Priya");
    let written = library.read("skills/calendar/routing-eval.jsonl");
    assert!(written.contains("lunch with alice-example") && written.contains("mined"), "{written}");
    assert!(
        !written.to_lowercase().contains("priya")
            && !library.path("skills/gift-advisor/routing-eval.jsonl").exists()
    );
    library.run(&write).exits(0).says("already has 3").says("No case was added");
    assert_eq!(library.read("skills/calendar/routing-eval.jsonl"), written);
}

#[test]
fn tier_takes_the_usage_and_names_the_skills_that_never_fired() {
    let library = Library::small();
    library.write("home/.codex/sessions/a.jsonl", transcript("codex", &DAY[..7]));
    library.write("mined.json", library.run(&["mine", "--format", "json"]).stdout);
    for source in [&["--transcripts"][..], &["--from", "home"], &["--usage", "mined.json"]] {
        let tier = [&["tier", "--budget", "500"], source].concat();
        library.run(&tier).exits(0).says("Never loaded (1): gift-advisor");
        assert_eq!(library.json(&tier)["never_fired"], json!(["gift-advisor"]));
    }
    library.run(&["tier", "--budget", "500", "--transcripts"]).says("3 requests in 1 transcript");
    library.run(&["tier", "--budget", "500"]).never_says("Never loaded");
}

#[test]
fn reads_a_compressed_transcript_and_names_a_damaged_one() {
    // A Zstandard frame of one stored block.
    let frame = |part: &[u8]| {
        [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0x58], &(part.len() << 3 | 1).to_le_bytes()[..3], part].concat()
    };
    let (text, library) = (transcript("codex", &DAY), Library::small());
    let (first, second) = text.as_bytes().split_at(text.len() / 2);
    library.write("t/a.jsonl.zst", [frame(first), frame(second)].concat());
    let found = || candidates(&library.json(&["mine", "--from", "t"]));
    assert!(!found().is_empty() && found() == mined("codex", &DAY));
    library.write("t/b.jsonl.zst", &frame(first)[..40]);
    library.run(&["mine", "--from", "t"]).says("could not be read, at b.jsonl.zst");
}

#[test]
fn a_follow_up_that_led_to_a_load_can_keep_the_turn_before_it() {
    let said = format!("{}\n\nShall I invite priya.raman@gmail.com?", "A long plan. ".repeat(200));
    let blocks = json!([{"type": "text", "text": said}]);
    for (agent, answer) in [
        ("claude", json!({"type": "assistant", "message": {"role": "assistant", "content": blocks}})),
        (
            "codex",
            json!({"type": "response_item", "payload": {"type": "message", "role": "assistant", "content": blocks}}),
        ),
        ("pi", json!({"type": "message", "message": {"role": "assistant", "content": blocks}})),
    ] {
        let (library, answer) = (Library::small(), answer.to_string());
        #[rustfmt::skip]
        let steps = [
            Ask("we should talk about the launch"), Raw(&answer),
            Ask("yes, do that"), Load("calendar"), Answer,
            Ask("is the evening plane late"), Load("flight-tracker"), Answer,
        ];
        library.write("t/a.jsonl", transcript(agent, &steps));
        assert_eq!(mined(agent, &steps)[0], "fired: we should talk about the launch: calendar -> calendar");
        let found = library.json(&["mine", "--from", "t", "--with-history"]);
        assert_eq!(candidates(&found)[0], "fired: yes, do that: calendar -> calendar", "{agent}");
        let [kept, next] = &found["candidates"].as_array().unwrap()[..] else { panic!("{found}") };
        assert_eq!(kept["before"][0], json!({"role": "user", "text": "we should talk about the launch"}));
        let text = kept["before"][1]["text"].as_str().unwrap();
        assert!(
            text.starts_with("Shall I invite") && !text.contains("priya") && next["before"].is_null(),
            "{found}"
        );
    }
}
