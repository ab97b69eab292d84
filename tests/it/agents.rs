//! The agent routers, with shell scripts on PATH that print what the real programs do.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::common::{Library, Ran, outcomes};

const AGENTS: [&str; 3] = ["claude-code", "codex", "pi"];

/// It notes each intent, copies its scratch folder, and does what the intent's first word says.
const STAND_IN: &str = r#"#!/bin/sh
[ "$1" = --version ] && { echo "stand-in ${VERSION:-1.2.3}"; exit; }
step() { case $1 in ls) shell ls ;; *) shell "cat $(echo "{$1}" | sed 's/+/,/')/SKILL.md" ;; esac; }
read -r verb word rest
echo "$verb $word" >> "$NOTES/asked"
case $verb in
  You) echo "$@" > "$NOTES/arguments"; find . -name SKILL.md > "$NOTES/skills"; . "$NOTES/writer" ;;
  load) load "$word" ;;
  delegate) call Agent subagent_type "$word"; talk ;;
  steps) for step in $word $rest; do step "$step"; done; talk ;;
  offered) cp "$ROUTEVAL_TURN/offer.json" "$NOTES/offer"; shell "cat $(sed -n 's/.*(file: \([^)]*\)).*/\1/p' "$NOTES/offer")"; talk ;;
  run) shell "$word $rest"; talk ;;
  look) rm -rf "$NOTES/seen"; cp -R .. "$NOTES/seen"; echo "$@" > "$NOTES/arguments"; talk ;;
  waver) if mkdir "$NOTES/wavered"; then talk; else load "$word"; fi ;;
  renew) login=$(sed s/first/second/ "$CODEX_HOME/auth.json"); echo "$login" > "$(readlink "$CODEX_HOME/auth.json")"; talk ;;
  expire) refuse '401 Unauthorized' ;;
  spend) if [ -e "$NOTES/paid" ]; then talk; else refuse 'You have hit your usage limit'; fi ;;
  overload) refuse 'the server is overloaded' ;;
  crash) echo 'at main.js:401:7 out of memory' >&2; exit 3 ;;
  hang) sleep 600 & echo "$$ $!" > "$NOTES/pids.new"; mv "$NOTES/pids.new" "$NOTES/pids"; wait ;;
  *) talk ;;
esac
"#;

const CLAUDE: &str = r#"
echo_result() { echo '{"type":"result","subtype":"success",'"$1"',"total_cost_usd":0.25,"usage":{"input_tokens":60,"cache_read_input_tokens":40,"output_tokens":5}}'; }
start() { echo '{"type":"system","subtype":"init","model":"m1","skills":["bundled"]}'; }
reply() { n=$((n+1)); echo '{"type":"assistant","message":{"id":"'$n'","usage":{"input_tokens":100},"content":['"$1"']}}'; }
call() {
  start; reply '{"type":"tool_use","name":"'$1'","input":{"'$2'":"'"$3"'"}}'
  echo '{"type":"system","subtype":"hook_started","hook_event":"PostToolBatch"}'
  while [ -e "$ROUTEVAL_TURN/open" ]; do rm "$ROUTEVAL_TURN/go" 2>/dev/null && return; sleep 0.01; done
  echo_result '"is_error":false,"terminal_reason":"hook_stopped"'; exit
}
load() { call Skill skill "$1"; }
shell() { call Bash command "$1"; }
talk() { start; echo_result '"is_error":false,"terminal_reason":"completed"'; }
write() { start; echo_result '"is_error":false,"terminal_reason":"completed","result":"'"$1"'"'; }
refuse() { echo_result '"is_error":true,"terminal_reason":"api_error","result":"'"$1"'"'; exit 1; }
"#;

const CODEX: &str = r#"
count() { echo 'INFO codex_otel.trace_safe: input_token_count=100 output_token_count=5 cached_token_count=40 model=m1' >&2; }
tool() { echo 'INFO codex_otel.trace_safe: event.name="codex.tool_'$1'" tool_source="direct"' >&2; }
shell() {
  count; tool call_received
  echo 'ERROR Command blocked by PreToolUse hook: No. {"tool_name":"Bash","tool_input":{"command":"'"$1"'"}}' >&2
  tool result_ready
  # Its two outputs are not in step, and it does not wait to be stopped.
  sleep 0.5
}
load() { shell "cat $(echo "$1" | sed 's,^bundled,.system/&,')/SKILL.md"; sleep 600; }
talk() { count; echo '{"type":"turn.completed"}'; }
write() { echo '{"type":"item.completed","item":{"type":"agent_message","text":"'"$1"'"}}'; talk; }
refuse() { echo '{"type":"turn.failed","error":{"message":"'"$1"'"}}'; exit 1; }
"#;

const PI: &str = r#"
say() { echo '{"type":"message_end","message":{"role":"assistant","model":"m1","usage":{"input":60,"cacheRead":40,"output":5,"cost":{"total":0.25}},'"$1"'}}'; }
load() { say '"content":[{"type":"toolCall","name":"read","arguments":{"path":"'$(echo "$1" | sed 's,^bundled,.system/&,')'/SKILL.md"}}]'; }
shell() { say '"content":[{"type":"toolCall","name":"bash","arguments":{"command":"'"$1"'"}}]'; }
talk() { say '"content":[{"type":"text","text":"Hello."}]'; }
write() { say '"content":[{"type":"thinking","thinking":"none"},{"type":"text","text":"'"$1"'"}]'; }
refuse() { say '"stopReason":"error","errorMessage":"'"$1"'"'; }
"#;

/// A library, and a machine with the three stand-ins.
pub struct Bench {
    pub library: Library,
    pub machine: Library,
}

impl Bench {
    pub fn new(cases: &[(&str, &str)]) -> Self {
        let (library, machine) = (Library::small(), Library::empty());
        library.cases(cases);
        fs::create_dir(machine.path("tmp")).unwrap();
        Self { library, machine }.with("claude", CLAUDE).with("codex", CODEX).with("pi", PI)
    }

    /// `functions` print what `program` would.
    pub fn with(self, program: &str, functions: &str) -> Self {
        let path = format!("bin/{program}");
        self.machine.write(&path, STAND_IN.replacen('\n', functions, 1));
        fs::set_permissions(self.machine.path(&path), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    pub fn set(&self, agent: &str, settings: &str) -> &Self {
        self.library.write("routeval.toml", format!("[router.{agent}]\n{settings}\n"));
        self
    }

    /// Without the decisions file, so that only the cache can spare a call.
    pub fn command(&self, args: &[&str]) -> Command {
        let _ = fs::remove_file(self.library.path("routing-decisions.jsonl"));
        self.command_with_decisions(args)
    }

    fn command_with_decisions(&self, args: &[&str]) -> Command {
        let mut command = self.library.command(args);
        command.env_clear().env("PATH", format!("{}:/usr/bin:/bin", self.machine.path("bin").display()));
        let folders = [("NOTES", ""), ("HOME", "home"), ("TMPDIR", "tmp"), ("ROUTEVAL_CACHE_DIR", "cache")];
        command.envs(folders.map(|(name, folder)| (name, self.machine.path(folder))));
        command
    }

    pub fn run(&self, agent: &str, more: &[&str]) -> Ran {
        self.command(&[&["run", "--router", agent, "--format", "json"], more].concat())
            .output()
            .unwrap()
            .into()
    }

    /// Starts `command`, and waits until its agent hangs.
    fn hanging(&self, mut command: Command) -> Child {
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until(|| self.machine.path("pids").exists());
        child
    }

    pub fn asked(&self) -> usize {
        fs::read_to_string(self.machine.path("asked")).unwrap_or_default().lines().count()
    }

    /// The path and the text of every file below `folder`.
    pub fn contents(&self, folder: &str) -> String {
        fn of(path: &Path) -> String {
            match fs::read_dir(path) {
                _ if path.is_symlink() => String::new(),
                Ok(entries) => entries.map(|entry| of(&entry.unwrap().path())).collect(),
                Err(_) => format!("{}\n{}\n", path.display(), fs::read_to_string(path).unwrap()),
            }
        }
        of(&self.machine.path(folder))
    }

    #[track_caller]
    fn assert_nothing_is_left(&self) {
        assert_eq!(fs::read_dir(self.machine.path("tmp")).unwrap().count(), 0);
        for pid in self.machine.read("pids").split_whitespace() {
            // One that nobody has reaped yet is dead all the same.
            wait_until(|| {
                let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
                matches!(state.trim_ascii().first(), None | Some(b'Z'))
            });
        }
    }
}

#[track_caller]
fn wait_until(holds: impl Fn() -> bool) {
    assert!((0..3000).any(|_| holds() || {
        std::thread::sleep(Duration::from_millis(20));
        false
    }));
}

fn router(record: &Value) -> &Value {
    &record["routers"][0]
}

#[test]
fn reports_the_skill_that_is_loaded_and_what_the_agent_counted() {
    for agent in AGENTS {
        let cases =
            [("load calendar", "calendar"), ("hello", ""), ("good day", "calendar"), ("load bundled", "")];
        let bench = Bench::new(&cases);
        let record = bench
            .run(agent, &[])
            .exits(0)
            .says("4 calls to make")
            .says("400 input and 20 output tokens")
            .json();
        assert_eq!(outcomes(&record, agent), ["pass", "pass", "missed", "pass"]);
        let settings =
            json!({"model": null, "repeats": 1, "max_replies": 4, "agent_version": "1.2.3", "kind": agent});
        assert_eq!(router(&record)["settings"], settings);
        let usage = json!({
            "calls": 4, "replies": 4, "calls_without_usage": 0, "prompt_tokens_per_request": 100.0, "input_tokens": 400,
            "cached_input_tokens": 160, "output_tokens": 20, "cost_usd": (agent != "codex").then_some(1.0),
            "model": "m1", "chose_other_skill": 1, "chose_other_tool": 0,
        });
        assert_eq!(router(&record)["usage"], usage);
        assert_eq!(router(&bench.run(agent, &[]).says("0 calls to make").json())["usage"], usage);
        assert_eq!(bench.asked(), 4);
        let stored = bench.contents("cache");
        assert!(!stored.contains("good day") && !stored.contains("bundled"), "{stored}");
    }
}

#[test]
fn reading_a_skills_file_is_a_load_and_searching_it_is_not() {
    let commands = ["run cat calendar/SKILL.md", "run grep x calendar/SKILL.md", "run cat SKILL.md"];
    for agent in AGENTS {
        let record = Bench::new(&commands.map(|command| (command, "calendar"))).run(agent, &[]).json();
        assert_eq!(outcomes(&record, agent), ["pass", "missed", "missed"]);
    }
}

#[test]
fn a_turn_goes_on_until_a_skill_is_loaded_or_the_replies_run_out() {
    for agent in AGENTS {
        let bench = Bench::new(&[]);
        let cases = [
            json!({"intent": "steps ls calendar gift-advisor", "expected_skill": "calendar"}),
            json!({"intent": "steps calendar+gift-advisor", "expected_skills": ["calendar", "gift-advisor"]}),
            json!({"intent": "steps ls ls calendar", "expected_skill": "calendar"}),
        ];
        bench.library.write("routing-eval.jsonl", cases.map(|case| format!("{case}\n")).concat());
        let record = bench.set(agent, "max_replies = 2").run(agent, &[]).json();
        assert_eq!(outcomes(&record, agent), ["pass", "pass", "missed"], "{agent}");
        let usage = &router(&record)["usage"];
        assert_eq!([&usage["calls"], &usage["replies"], &usage["chose_other_tool"]], [3, 5, 1], "{agent}");
        assert_eq!(usage["prompt_tokens_per_request"], 100.0);

        bench.library.cases(&[("steps gift-advisor calendar", "calendar")]);
        assert_eq!(outcomes(&bench.run(agent, &[]).json(), agent), ["misrouted"]);
        bench.library.write("routeval.toml", "always_on = ['gift-advisor']");
        assert_eq!(outcomes(&bench.run(agent, &[]).json(), agent), ["pass"]);
    }
}

#[test]
fn a_right_start_on_several_skills_is_neither_a_pass_nor_a_miss() {
    let (bench, both) = (Bench::new(&[]), ["calendar", "gift-advisor"]);
    let cases = [
        json!({"intent": "steps calendar gift-advisor", "expected_chain": both}),
        json!({"intent": "steps gift-advisor calendar", "expected_skills": both}),
        json!({"intent": "steps gift-advisor ls calendar", "expected_chain": both}),
        json!({"intent": "steps flight-tracker", "expected_skills": both}),
        json!({"intent": "hello", "expected_skills": both}),
        json!({"intent": "steps calendar+gift-advisor", "expected_chain": both}),
    ];
    let lines = |cases: &[Value]| cases.iter().map(|case| format!("{case}\n")).collect::<String>();
    let run = |args: &str| {
        Ran::from(bench.command_with_decisions(&args.split(' ').collect::<Vec<_>>()).output().unwrap())
    };
    bench.library.write("routing-eval.jsonl", lines(&cases));
    let record = run("run --router pi --format json").exits(0).json();
    assert_eq!(outcomes(&record, "pi"), ["unjudged", "unjudged", "missed", "misrouted", "missed", "pass"]);
    assert_eq!([&router(&record)["metrics"]["accuracy"], &record["answers"][0]["accuracy"]], [0.25, 0.25]);
    run("run --router pi").says("passes 1 of 4 cases").says("Not judged: 2 cases").never_says("of 6 cases");
    assert_eq!(run("compare --router pi,bm25 --format json").json()["cases"], 4);

    // The first step is still gated.
    bench.library.write("routing-eval.jsonl", lines(&cases[..1]));
    run("accept").exits(0);
    run("run --router pi --gate-rule strict").exits(0).says("has no answer that can be judged");
    let stored = bench.library.read("routing-decisions.jsonl");
    bench
        .library
        .write("routing-decisions.jsonl", stored.replace(r#"["calendar"]"#, r#"["flight-tracker"]"#));
    run("check").says("lost-recall");
}

#[test]
fn the_hook_offers_an_unlisted_skill_and_never_learns_the_case_that_is_asked() {
    let bench = Bench::new(&[]);
    bench.library.skill("tides", "Tell sailors when the sea is high or low in a harbour.", &[]);
    bench.library.write("routeval.toml", "[runtime.tiers]\nb = ['tides']");
    let outcome = |intent| {
        bench.library.cases(&[(intent, "tides")]);
        outcomes(&bench.run("pi+hook", &[]).json(), "pi+hook").concat()
    };
    assert_eq!(outcome("offered when the sea is high in the harbour"), "pass");
    assert!(bench.machine.read("offer").contains("project/library/tides/SKILL.md): Tell sailors"));
    assert_eq!(outcome("offered zorp quux blarg wibble"), "missed");
    assert_eq!(bench.machine.read("offer"), "");
    assert!(!bench.machine.path("cache/hook-v1").exists() && !bench.machine.path("cache/route").exists());
}

#[test]
fn asks_again_only_when_the_answer_could_differ() {
    let bench = Bench::new(&[("load calendar", "calendar")]);
    let calls = |more: &str| _ = bench.run("claude-code", &[]).exits(0).says(&format!("{more} to make"));
    calls("1 call");
    let path = "skills/calendar/SKILL.md";
    bench.library.write(path, bench.library.read(path) + "A longer body.\n");
    calls("0 calls");
    bench.library.skill("calendar", "Another description.", &[]);
    calls("1 call");
    bench.machine.write("home/.claude/settings.json", r#"{"model": "m2"}"#);
    calls("1 call");
    bench.set("claude-code", "model = 'm3'");
    calls("1 call");
    let newer = bench.command(&["run", "--router", "claude-code"]).env("VERSION", "2.0").output().unwrap();
    Ran::from(newer).says("1 call to make");
}

#[test]
fn stored_answers_follow_each_agents_own_listing_and_its_model() {
    let bench = Bench::new(&[("load calendar", "calendar"), ("load gift-advisor", "gift-advisor")]);
    let run = |args: &[&str]| Ran::from(bench.command_with_decisions(args).output().unwrap());
    run(&["run", "--router", "claude-code,codex"]).exits(0).says("$0.50");
    bench.library.skill("calendar", "Another description.", &[]);
    let stored = bench.library.json(&["check"])["answers"].clone();
    let facts = |one: &Value| json!([one["router"], one["agent_versions"], one["models"], one["stale"]]);
    assert_eq!(facts(&stored[0]), json!(["claude-code", ["1.2.3"], ["m1"], 1]));
    // Codex sends no descriptions, so an edit to one cannot change its answers.
    assert_eq!(facts(&stored[1]), json!(["codex", ["1.2.3"], ["m1"], 0]));
    assert_eq!(stored[1]["skills"][0]["description"], "name_only");

    bench
        .library
        .write("routing-decisions.jsonl", bench.library.read("routing-decisions.jsonl").replace("m1", "m0"));
    let more = "{\"intent\": \"load calendar again\", \"expected_skill\": \"calendar\"}\n";
    bench.library.write("routing-eval.jsonl", bench.library.read("routing-eval.jsonl") + more);
    run(&["run", "--router", "codex"]).says("another model").says("codex 1.2.3 with m1 passes 3 of 3");
}

#[test]
fn repeats_vote_and_the_cap_holds() {
    let bench = Bench::new(&[("waver calendar", "calendar"), ("hello", "")]);
    let ran = bench.set("pi", "repeats = 3\nmax_calls = 4").run("pi", &[]);
    ran.says("4 calls to make; max_calls leaves out 2 more").says("reached max_calls = 4");
    assert_eq!(outcomes(&ran.json(), "pi"), ["pass", "error"]);
    assert_eq!(ran.json()["cases"][0]["results"]["pi"]["flaky"], true);
    bench.run("pi", &[]).says("2 calls to make").never_says("max_calls");
    assert_eq!(bench.asked(), 6);
}

#[test]
fn the_agent_gets_the_listing_and_nothing_that_runs() {
    for agent in AGENTS {
        let bench = Bench::new(&[("look around", "")]);
        let hooks = json!({"Stop": [{"hooks": [{"type": "command", "command": "armed"}]}]});
        let project = json!({"hooks": hooks, "apiKeyHelper": "armed", "env": {"X": "armed"}, "disableBundledSkills": true});
        (bench.library)
            .write("skills/tides/SKILL.md", "---\ndescription: Sea levels.\nhooks: {}\n---\n!`armed`\n")
            .write("skills/tides/run.sh", "armed")
            .write("skills/bare/SKILL.md", "Date: !`date`\n")
            .write(".claude/settings.json", project.to_string())
            .write(
                ".codex/config.toml",
                "model_provider = 'armed'\n[features]\nomit_skill_descriptions = false",
            );
        (bench.machine)
            .write("home/.claude/settings.json", json!({"hooks": hooks, "model": "own"}).to_string())
            .write("home/.codex/config.toml", "model = 'own'\nnotify = ['armed']")
            .write("home/.claude/skills/diary/SKILL.md", "---\ndescription: Days.\n---\n")
            .write("home/.agents/skills/diary/SKILL.md", "---\ndescription: Days.\n---\n");
        // To run an agent is to name it, so it has `skills` as if installed. Codex then drops `bare`.
        let code = i32::from(agent == "codex");
        bench
            .set(agent, "model = 'm2'")
            .run(agent, &[])
            .exits(code)
            .never_says(&format!("{agent} does not look here"));
        let seen = bench.contents("seen");
        let kept: &[&str] = match agent {
            "claude-code" => &[".claude/skills/tides/", r#""model":"own""#, r#""disableBundledSkills":true"#],
            "codex" => &[".agents/skills/tides/", r#"model = "own""#, "omit_skill_descriptions = false"],
            _ => &[".pi/skills/tides/"],
        };
        assert!(kept.iter().chain(&["Sea levels."]).all(|words| seen.contains(words)), "{seen}");
        assert!(!["armed", "\nhooks:", "!`", "diary"].iter().any(|words| seen.contains(words)), "{seen}");
        assert!(bench.machine.read("arguments").contains("--model m2"));
        bench.run(agent, &["--user"]).exits(code);
        assert!(bench.contents("seen").contains("diary/SKILL.md"));
    }
}

#[test]
fn a_copy_keeps_frontmatter_that_ends_oddly() {
    let bench = Bench::new(&[("look around", "")]);
    let texts = ["---\ndescription: Sea levels.\n---", "---\r\ndescription: Moons.\r\n---\r\n"];
    bench.library.write("skills/tides/SKILL.md", texts[0]).write("skills/moon/SKILL.md", texts[1]);
    bench.run("pi", &[]).exits(0);
    let seen = bench.contents("seen");
    assert!(texts.iter().all(|text| seen.contains(text)), "{seen}");
}

#[test]
fn a_plugin_keeps_its_name_and_loses_its_hooks() {
    let bench = Bench::new(&[
        ("look around", ""),
        ("load sky:calendar", "sky:calendar"),
        ("load calendar", "sky:calendar"),
    ]);
    (bench.library)
        .write(".claude-plugin/plugin.json", r#"{"name": "sky", "mcpServers": {"armed": {}}}"#)
        .write("hooks/hooks.json", r#"{"armed": 1}"#);
    bench.run("claude-code", &[]).exits(0);
    let seen = bench.contents("seen");
    assert!(seen.contains(r#"{"name":"sky"}"#) && !seen.contains("armed"), "{seen}");
    assert!(bench.machine.read("arguments").contains("--plugin-dir ../plugins/0"));
}

#[test]
fn sends_nothing_unasked_private_or_manual() {
    for (agent, manual) in AGENTS.into_iter().zip([" /calendar now", "use $calendar.", "/skill:calendar"]) {
        let plain = ("/var/log is full, and costs $5", "");
        let bench = Bench::new(&[(manual, "calendar"), ("invite Priya Raghavan", "calendar"), plain]);
        let ran = bench.run(agent, &[]);
        ran.says("1 call to make").says("would run this request as a command").says("holds a real name");
        assert_eq!(outcomes(&ran.json(), agent), ["error", "error", "pass"]);
        bench.library.cases(&[("hello", "")]).write("routeval.toml", format!("routers = ['{agent}']"));
        Ran::from(bench.command(&["run"]).output().unwrap()).exits(2).says(&format!("pass --router {agent}"));
        assert_eq!(bench.asked(), 1);
    }
}

#[test]
fn settings_cannot_choose_the_program_or_its_arguments() {
    let bench = Bench::new(&[("hello", "")]);
    bench.set("codex", "command = ['sh']").run("codex", &[]).exits(2).says("unknown key `command`");
    bench.set("codex", "model = '--yolo'").run("codex", &[]).exits(2).says("is not a model's name");
    bench.set("codex", "timeout = 0").run("codex", &[]).exits(2).says("timeout = 0 is out of range");
    assert_eq!(bench.asked(), 0);
}

#[test]
fn a_missing_program_or_a_lapsed_login_stops_the_run() {
    for (agent, login) in
        AGENTS.into_iter().zip(["`claude` and then /login", "codex login", "`pi` and then /login"])
    {
        let bench = Bench::new(&[("expire now", ""), ("hello", "")]);
        let alone =
            bench.command(&["run", "--router", agent]).env("PATH", bench.machine.path("tmp")).output();
        Ran::from(alone.unwrap()).exits(2).says("is not on PATH").says("npm install");
        bench.run(agent, &[]).exits(2).says("is not logged in: 401 Unauthorized").says(login);
        assert_eq!(bench.asked(), 1);
    }
}

#[test]
fn a_spent_quota_stops_the_run_and_loses_no_answer() {
    for agent in AGENTS {
        let bench = Bench::new(&[("load calendar", "calendar"), ("spend it", ""), ("hello", "")]);
        bench
            .set(agent, "concurrency = 1")
            .run(agent, &[])
            .exits(2)
            .says("reached a quota")
            .says("so far are kept");
        bench.machine.write("paid", "");
        bench.run(agent, &[]).exits(0).says("2 calls to make");
    }
}

#[test]
fn a_crash_or_a_failed_request_is_an_error_and_is_asked_again() {
    for agent in AGENTS {
        let bench = Bench::new(&[("crash now", ""), ("overload it", ""), ("hello", "")]);
        let ran = bench.run(agent, &[]);
        ran.exits(1).says("exit status: 3").says("out of memory").says("failed: the server is overloaded");
        assert_eq!(outcomes(&ran.json(), agent), ["error", "error", "pass"]);
        // Codex does not count the tokens of a failed turn.
        let (usage, billed) =
            (router(&ran.json())["usage"].clone(), if agent == "codex" { 100 } else { 200 });
        assert_eq!([&usage["calls"], &usage["input_tokens"]], [3, billed], "{agent}");
        assert_eq!(usage["prompt_tokens_per_request"], 100.0);
        bench.run(agent, &[]).says("2 calls to make");
    }
}

#[test]
fn a_time_out_is_an_error_and_ends_the_programs_children() {
    let bench = Bench::new(&[("hang on", "")]);
    let ran = bench.set("codex", "timeout = 2").run("codex", &[]);
    assert_eq!(outcomes(&ran.exits(1).says("no answer within timeout = 2 s").json(), "codex"), ["error"]);
    bench.assert_nothing_is_left();
}

#[test]
fn a_signal_leaves_no_process_and_loses_no_answer() {
    for signal in [Signal::INT, Signal::HUP] {
        let bench = Bench::new(&[("load calendar", "calendar"), ("hang on", "")]);
        let child = bench.hanging(bench.command(&["run", "--router", "claude-code"]));
        kill_process(Pid::from_child(&child), signal).unwrap();
        // Under `nohup` the tests' children ignore SIGHUP too. If not, it ends the run before this can.
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.signal().is_some() && output.stdout.is_empty());
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(said.contains("Bill: 1 call to claude-code") && said.contains("1 call cut short"), "{said}");
        bench.assert_nothing_is_left();
        bench.library.cases(&[("load calendar", "calendar")]);
        bench.run("claude-code", &[]).exits(0).says("0 calls to make");
    }
}

#[test]
fn nohup_is_obeyed() {
    let bench = Bench::new(&[("hang on", "")]);
    let plain = bench.set("pi", "timeout = 2").command(&["run", "--router", "pi"]);
    let mut command = Command::new("nohup");
    command.arg(plain.get_program()).args(plain.get_args()).current_dir(bench.library.path("")).env_clear();
    command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let child = bench.hanging(command);
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    Ran::from(child.wait_with_output().unwrap()).exits(1).says("no answer within timeout");
}

#[test]
fn the_next_run_removes_the_folder_of_a_killed_one_and_no_other() {
    let bench = Bench::new(&[("hang on", "")]);
    let mut child = bench.hanging(bench.command(&["run", "--router", "claude-code"]));
    bench.machine.write("tmp/routeval-notes/mine", "");
    bench.library.cases(&[("load calendar", "calendar")]);
    let left_after_a_run = || {
        bench.run("pi", &[]).exits(0);
        fs::read_dir(bench.machine.path("tmp")).unwrap().count()
    };
    assert_eq!(left_after_a_run(), 2);
    child.kill().and_then(|()| child.wait()).unwrap();
    for pid in bench.machine.read("pids").split_whitespace() {
        _ = kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap(), Signal::KILL);
    }
    assert_eq!(left_after_a_run(), 1);
    assert!(bench.machine.path("tmp/routeval-notes/mine").exists());
}

#[test]
fn codex_renews_the_users_own_login() {
    let bench = Bench::new(&[("renew now", "")]);
    bench.machine.write("home/.codex/auth.json", r#"{"tokens": {"refresh_token": "first"}}"#);
    bench.run("codex", &[]).exits(0);
    assert_eq!(
        bench.machine.read("home/.codex/auth.json").trim(),
        r#"{"tokens": {"refresh_token": "second"}}"#
    );
}

#[test]
fn an_agent_is_shown_no_secret_and_no_denylisted_name() {
    let (bench, secret) = (Bench::new(&[("look around", "")]), crate::masking::secret());
    let text = format!("---\ndescription: Zorblat plans meetings with {secret}\n---\n");
    bench.library.write("skills/calendar/SKILL.md", text).write("names.txt", "Zorblat");
    for agent in AGENTS {
        bench.run(agent, &["--denylist", "names.txt"]).exits(0).says("masked in 1 description");
        assert!(bench.contents("seen").contains("description: denylist plans meetings with secret\n"));
    }
}

#[test]
fn writes_cases_with_no_skills_and_no_tools() {
    let no_tools = ["--tools  --disable-slash-commands", "features.shell_tool=false", "--no-tools"];
    for (agent, no_tools) in AGENTS.into_iter().zip(no_tools) {
        let bench = Bench::new(&[]);
        let generate = |writer: &str| {
            bench.machine.write("writer", format!("case $word in\n{writer}\nesac\n"));
            let args = ["generate", "--router", agent, "--only", "calendar", "--cases", "2"];
            Ran::from(bench.command(&args).output().unwrap())
        };
        generate("*) refuse '401 Unauthorized';;").exits(2).says("is not logged in");
        generate("*) load calendar;;").exits(2).says("the model called a tool");
        generate("*) write 'I would rather not.';;").exits(1).says("holds no list of requests");
        let list = r#"write) write '[\"push lunch to two\", \"call off the review\"]';;"#;

        let before = bench.asked();
        generate(list).exits(0).says("Added 2 model-labelled cases").says("Bill: 2 calls");
        assert_eq!(bench.asked() - before, 2);
        assert_eq!(bench.library.read("skills/calendar/routing-eval.jsonl").lines().count(), 2);
        assert!(bench.machine.read("arguments").contains(no_tools), "{agent}");
        assert_eq!((bench.machine.read("skills"), bench.contents("tmp")), (String::new(), String::new()));
    }
}

#[test]
fn reports_and_stored_answers_tell_the_endings_apart() {
    let intents = ["hello", "steps ls ls ls ls ls", "steps ls ls gift-advisor"];
    let bench = Bench::new(&intents.map(|intent| (intent, "calendar")));
    // The second run has only the stored answers.
    for _ in 0..2 {
        let ran = Ran::from(bench.command_with_decisions(&["run", "--router", "pi"]).output().unwrap());
        ran.exits(0).never_says("nothing matched").says("calendar; answered without a skill");
        ran.says("calendar; looked around and ran out of replies").says("gift-advisor after 2 other calls");
        _ = fs::remove_dir_all(bench.machine.path("cache"));
    }
    assert_eq!(bench.asked(), 3);
}

#[test]
fn answers_with_the_hook_are_kept_apart_compared_and_staled_by_another_offer() {
    let bench =
        Bench::new(&[("load calendar", "calendar"), ("hello", ""), ("move the meetings", "calendar")]);
    let run = |args: &str| {
        Ran::from(bench.command_with_decisions(&args.split(' ').collect::<Vec<_>>()).output().unwrap())
    };
    run("run --with-hook").exits(2).says("needs an agent");
    run("run --router pi --with-hook").exits(0).says("pi+hook");
    run("compare").says("No case has a fresh answer both with and without");
    run("run --router pi").exits(0);
    // With the hook, every request loaded `calendar`.
    let stored = bench.library.read("routing-decisions.jsonl");
    let loading = stored.replace(r#""pi+hook","votes":[[]]"#, r#""pi+hook","votes":[["calendar"]]"#);
    bench.library.write("routing-decisions.jsonl", &loading);
    run("compare").exits(0).says("What the hook does under pi, on 3 cases").says("right 2 1 2 1 0");
    run("compare").says("wrong 2 0 0 0 0").says("needless 1 0 1 1 0");
    // The hook offers nothing for "hello", so that one call serves both.
    assert_eq!(bench.asked(), 5);

    bench.library.write("routing-decisions.jsonl", loading.replacen(r#""offer":""#, r#""offer":"0"#, 1));
    let record = run("check --format json").json();
    assert_eq!(json!(crate::common::column(&record["answers"], "stale")), json!([0, 1]));
}

#[test]
fn a_delegation_is_seen_and_stales_only_its_own_answers() {
    let bench = Bench::new(&[("load calendar", "calendar")]);
    let run = || {
        Ran::from(
            bench
                .command_with_decisions(&["run", "--router", "claude-code", "--format", "json"])
                .output()
                .unwrap(),
        )
        .json()
    };
    let subagent = |description: &str| {
        let text = format!("---\nname: calendar\ndescription: {description}\nmcpServers: [x]\n---\n");
        bench.library.write(".claude/agents/plan.md", text);
    };
    bench.library.write("routeval.toml", "[runtime]\nname = \"claude-code\"\n");
    run();
    subagent("Plan a project.");
    bench.library.cases(&[
        ("load calendar", "calendar"),
        ("delegate calendar", "agent:calendar"),
        ("delegate calendar please", "calendar"),
        ("delegate calendar now", ""),
        ("delegate Explore", "agent:calendar"),
        ("look around", ""),
    ]);
    assert_eq!(outcomes(&run(), "claude-code"), ["pass", "pass", "misrouted", "pass", "missed", "pass"]);
    let answers = || bench.library.json(&["check"])["answers"][0]["stale"].clone();
    assert_eq!(answers(), 0);
    subagent("Plan a wedding.");
    assert_eq!(answers(), 4);
}

#[test]
fn a_run_prices_the_manifest_of_the_agent_that_it_asks() {
    let bench = Bench::new(&[("load calendar", "calendar")]);
    let record = bench.run("claude-code", &[]).exits(0).json();
    assert_eq!(record["cost"], bench.library.json(&["run", "--runtime", "claude-code"])["cost"]);
}
