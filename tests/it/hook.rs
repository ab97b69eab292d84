//! `routeval hook AGENT`, called as an agent calls it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::common::{Library, Ran};

pub const FLIGHT: &str = "report the delays and landing times of planes";
const GIFT: &str = "suggest presents for a wedding";

/// So that a busy machine cannot fail a test.
pub const NO_HURRY: [&str; 2] = ["--deadline-ms", "60000"];

fn skill(library: &Library, folder: &str, name: &str, description: &str, more: &str) {
    let text = format!("---\nname: {name}\ndescription: {description}\n{more}---\n# {name}\n");
    library.write(&format!("{folder}/{name}/SKILL.md"), text);
}

fn flight_tracker(library: &Library, folder: &str, more: &str) {
    skill(library, folder, "flight-tracker", "Report delays, gates and landing times of planes.", more);
}

pub fn library_in(folder: &str) -> Library {
    let library = Library::empty();
    flight_tracker(&library, folder, "");
    skill(&library, folder, "gift-advisor", "Suggest presents for a birthday or a wedding.", "");
    skill(&library, folder, "calendar", "Schedule, move and cancel meetings.", "");
    library
}

pub fn start(mut command: Command, input: &str) -> Child {
    command.env_remove("CLAUDE_PROJECT_DIR");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    child
}

pub fn finish(child: Child) -> Ran {
    let ran = Ran::from(child.wait_with_output().unwrap());
    ran.exits(0);
    ran
}

fn hook(library: &Library, args: &[&str]) -> Command {
    let mut command = library.command(&[&["hook"][..], args, &NO_HURRY].concat());
    command.env("XDG_CACHE_HOME", library.path("home/.cache"));
    command
}

pub fn prompt(session: &str, text: &str) -> String {
    json!({"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": text}).to_string()
}

/// What the model is told.
pub fn added(ran: &Ran) -> String {
    if ran.stdout.is_empty() {
        return String::new();
    }
    let reply = ran.json();
    let text =
        reply["hookSpecificOutput"]["additionalContext"].as_str().or(reply["message"]["content"].as_str());
    text.unwrap().to_owned()
}

fn offered(ran: &Ran) -> Vec<String> {
    assert_eq!(ran.stderr, "");
    let text = added(ran);
    text.lines()
        .filter_map(|line| Some(line.strip_prefix("- ")?.split([' ', ':']).next()?.to_owned()))
        .collect()
}

fn ask(library: &Library, args: &[&str], input: &str) -> Vec<String> {
    offered(&finish(start(hook(library, args), input)))
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

const NOTHING: [&str; 0] = [];

#[test]
fn the_first_prompt_gets_its_skill_in_the_form_that_each_agent_loads() {
    let told =
        |folder, agent| added(&finish(start(hook(&library_in(folder), &[agent]), &prompt("s", FLIGHT))));
    let by_name = told(".claude/skills", "claude-code");
    assert!(by_name.contains("with the Skill tool.\n- flight-tracker\n</"), "{by_name}");
    // Claude Code does not look in `skills`, so its tool would know no such name.
    for (folder, agent) in [("skills", "claude-code"), (".agents/skills", "codex"), (".pi/skills", "pi")] {
        let text = told(folder, agent).replace('\\', "/");
        let path = text.split_once("(file: ").unwrap().1.split_once(')').unwrap().0;
        assert!(
            Path::new(path).is_absolute() && path.ends_with(&format!("{folder}/flight-tracker/SKILL.md")),
            "{text}"
        );
        assert_eq!(text.contains("landing times"), agent != "pi", "only pi's manifest describes it: {text}");
    }
}

#[test]
fn nothing_is_added_when_nothing_fits_or_nobody_asks() {
    let library = library_in(".claude/skills");
    for text in [
        "thanks, goodbye",
        "",
        " \n",
        &format!("/calendar {FLIGHT}"),
        &format!("/spec.plan {FLIGHT}"),
        &format!("<system-reminder>\n{FLIGHT}\n</system-reminder>"),
        &format!(
            "[SYSTEM NOTIFICATION]\n<task-notification>\n<summary>{FLIGHT}</summary>\n</task-notification>"
        ),
        &format!("Another session sent a message:\n<agent-message from=\"a\">{FLIGHT}</agent-message>"),
    ] {
        assert_eq!(ask(&library, &["claude-code"], &prompt("s", text)), NOTHING, "{text}");
    }
    let other = json!({"hook_event_name": "Stop", "prompt": FLIGHT}).to_string();
    assert_eq!(ask(&library, &["claude-code"], &other), NOTHING);
    library.write("x.md", "");
    for start in
        ["/tmp/x", "/x.md", "$calendar", "as <task-notification> says,", "<a-b>wedding presents</a-b>"]
    {
        let offered = ask(&library, &["claude-code"], &prompt(start, &format!("{start} {FLIGHT}")));
        assert!(offered.contains(&"flight-tracker".to_owned()), "{start}");
    }
}

#[test]
fn a_skill_that_the_user_invokes_in_codex_gets_no_rival() {
    let library = library_in(".agents/skills");
    skill(&library, ".agents/skills", "deploy", "Ship.", "disable-model-invocation: true\n");
    for (start, offers) in [("$calendar", 0), ("$HOME", 1), ("$deploy,", 0), ("$a", 1)] {
        assert_eq!(
            ask(&library, &["codex"], &prompt(start, &format!("{start} {FLIGHT}"))).len(),
            offers,
            "{start}"
        );
    }
}

#[test]
fn the_typed_words_outweigh_a_paste_of_any_length() {
    let library = library_in(".claude/skills");
    for lines in [1, 8, 500] {
        let log = format!("12:00:01 INFO {FLIGHT}\n").repeat(lines);
        for text in [format!("{GIFT}\n{log}"), format!("{log}\n{GIFT}"), format!("{GIFT}\n```\n{log}```")] {
            assert_eq!(ask(&library, &["claude-code"], &prompt("", &text)), ["gift-advisor"], "{text}");
        }
    }
    assert_eq!(
        ask(&library, &["claude-code"], &prompt("", &format!("thanks\n\n> {FLIGHT}"))),
        ["flight-tracker"]
    );
}

#[test]
fn a_projects_hook_leaves_out_what_the_user_switched_off_at_home() {
    let rule = "[[skills.config]]\nname = 'flight-tracker'\nenabled = false";
    for (agent, folder, file, text) in [
        (
            "claude-code",
            ".claude/skills",
            ".claude/settings.json",
            r#"{"skillOverrides": {"flight-tracker": "off"}}"#,
        ),
        ("codex", ".agents/skills", ".codex/config.toml", rule),
    ] {
        let library = large(folder);
        assert_eq!(ask(&library, &[agent], &prompt("1", FLIGHT)), ["flight-tracker"]);
        library.write(&format!("home/{file}"), text);
        for session in ["2", "3"] {
            assert_eq!(ask(&library, &[agent], &prompt(session, FLIGHT)), NOTHING, "{agent}");
        }
    }
}

/// Its skills' files come after more files than a prompt checks.
fn large(folder: &str) -> Library {
    let library = library_in(folder);
    flight_tracker(&library, folder, "triggers: [track my flight]\n");
    (0..600).for_each(|number| _ = library.write(&format!("{folder}/{number}.json"), "0"));
    library.write("home/.claude/.keep", "").write("home/.codex/.keep", "");
    // A file that has only just been written is read again in any case.
    std::thread::sleep(Duration::from_millis(30));
    library
}

#[test]
fn a_large_library_hides_a_skill_at_once_and_is_checked_whole_in_the_background() {
    const TIDE: &str = "tell when the sea is high in the harbour";
    let hiding = "policy:\n  allow_implicit_invocation: false\n";
    for (file, text) in
        [("SKILL.md", "---\ndisable-model-invocation: true\n---\n"), ("agents/openai.yaml", hiding)]
    {
        let library = large(".agents/skills");
        assert_eq!(ask(&library, &["codex"], &prompt("", FLIGHT)), ["flight-tracker"]);
        library.write(&format!(".agents/skills/flight-tracker/{file}"), text);
        assert_eq!(ask(&library, &["codex"], &prompt("", FLIGHT)), NOTHING, "{file}");
    }
    let library = large(".agents/skills");
    let says = |text| ask(&library, &["codex"], &prompt("", text));
    assert_eq!(says(TIDE), NOTHING);
    let lock = files_under(&library.path("home/.cache/routeval/route"))
        .into_iter()
        .find(|path| path.ends_with("lock"));
    let lock = fs::File::options().write(true).open(lock.unwrap()).unwrap();
    let pause_until = |time| lock.set_modified(time).unwrap();
    pause_until(SystemTime::now() + Duration::from_secs(200));
    skill(&library, ".agents/skills", "calendar", "Tell when the sea is high in a harbour.", "");
    assert!((0..3).all(|_| says(TIDE).is_empty()), "no check starts during the pause");
    pause_until(SystemTime::UNIX_EPOCH);
    assert!((0..2000).any(|_| says(TIDE) == ["calendar"]));
    skill(&library, ".agents/skills", "bread", "Bake a sourdough loaf with rye flour.", "");
    assert_eq!(says("bake a sourdough loaf with rye flour"), ["bread"]);
}

#[test]
fn a_skill_is_offered_once_until_the_model_has_lost_it() {
    let library = library_in(".agents/skills");
    let says = |input: &str| ask(&library, &["codex"], input);
    let restart = |source| {
        json!({"hook_event_name": "SessionStart", "session_id": "../a", "source": source}).to_string()
    };
    assert_eq!(says(&prompt("../a", FLIGHT)), ["flight-tracker"]);
    assert_eq!(says(&prompt("../a", FLIGHT)), NOTHING);
    assert_eq!(says(&prompt("../a", GIFT)), ["gift-advisor"]);
    assert_eq!(says(&prompt("b", FLIGHT)), ["flight-tracker"]);
    assert_eq!(
        says(&json!({"session_id": "b", "agent_id": "1", "prompt": FLIGHT}).to_string()),
        ["flight-tracker"]
    );
    for (source, again) in [("resume", false), ("compact", true), ("startup", false), ("clear", true)] {
        assert_eq!(says(&restart(source)), NOTHING);
        assert_eq!(says(&prompt("../a", FLIGHT)).len(), usize::from(again), "{source}");
    }
    assert_eq!(says(&prompt("b", FLIGHT)), NOTHING);
}

#[test]
fn pi_says_itself_what_its_model_still_has() {
    let library = library_in(".pi/skills");
    let input = |offered: Value| json!({"prompt": FLIGHT, "offered": offered}).to_string();
    let first = finish(start(hook(&library, &["pi"]), &input(json!([])))).json();
    assert_eq!(first["message"]["details"]["skills"], json!(["flight-tracker"]));
    assert_eq!(ask(&library, &["pi"], &input(json!(["flight-tracker"]))), NOTHING);
    assert_eq!(ask(&library, &["pi"], &input(json!(["calendar"]))), ["flight-tracker"]);
}

#[test]
fn a_hidden_skill_is_never_offered_even_just_after_the_edit() {
    for (agent, folder) in
        [("claude-code", ".claude/skills"), ("codex", ".agents/skills"), ("pi", ".pi/skills")]
    {
        let library = library_in(folder);
        assert_eq!(ask(&library, &[agent], &prompt("1", FLIGHT)), ["flight-tracker"]);
        flight_tracker(&library, folder, "disable-model-invocation: true\n");
        assert_eq!(ask(&library, &[agent], &prompt("2", FLIGHT)), NOTHING, "{agent}");
    }
    let library = library_in(".agents/skills");
    assert_eq!(ask(&library, &["codex"], &prompt("1", FLIGHT)), ["flight-tracker"]);
    library.write(
        ".agents/skills/flight-tracker/agents/openai.yaml",
        "policy:\n  allow_implicit_invocation: false\n",
    );
    assert_eq!(ask(&library, &["codex"], &prompt("2", FLIGHT)), NOTHING);
}

#[test]
fn any_fault_adds_nothing_and_exits_0() {
    let library = library_in(".claude/skills");
    let fails = |args: &[&str], input: &str, words: &str| {
        let ran = finish(start(library.command(args), input));
        assert_eq!(ran.says(words).stdout, "", "{args:?}");
    };
    let request = prompt("s", FLIGHT);
    for (line, words) in [
        ("hook", "required"),
        ("hook claude", "there is no hook for `claude`"),
        ("hook claude-code --wrong", "--wrong"),
        ("hook --wrong claude-code", "--wrong"),
        ("--wrong hook claude-code", "--wrong"),
        ("--skill run hook claude-code --wrong", "--wrong"),
        ("hook claude-code --top 0", "--top"),
        ("hook claude-code --top", "--top"),
        ("hook claude-code a b", "'b'"),
        ("hook claude-code missing --deadline-ms 60000", "missing"),
        ("hook claude-code --router nonsense --deadline-ms 60000", "nonsense"),
    ] {
        fails(&line.split(' ').collect::<Vec<_>>(), &request, words);
    }
    let usual = ["hook", "claude-code", NO_HURRY[0], NO_HURRY[1]];
    for input in ["", FLIGHT, "{}", "[]", "{\"prompt\": 1}", &request[..40], "\0\0\0"] {
        fails(&usual, input, "standard input");
    }
    library.write("routeval.toml", "broken");
    fails(&usual, &request, "routeval.toml:1");
    for line in ["hook install --wrong", "hook status --wrong", "add hook --wrong", "--wrong"] {
        library.run(&line.split(' ').collect::<Vec<_>>()).exits(2);
    }
}

#[test]
fn a_missed_deadline_adds_nothing_and_uses_up_no_skill() {
    let library = library_in(".claude/skills");
    let mut command = library.command(&["hook", "claude-code", "--deadline-ms", "50"]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut never_closed = child.stdin.take().unwrap();
    _ = never_closed.write_all(prompt("s", FLIGHT).as_bytes());
    assert_eq!(finish(child).says("no answer within 50 ms").stdout, "");
    assert_eq!(ask(&library, &["claude-code"], &prompt("s", FLIGHT)), ["flight-tracker"]);
}

#[test]
fn a_pasted_megabyte_is_ordinary_and_no_prompt_is_stored() {
    let library = library_in(".claude/skills");
    let text = format!("{FLIGHT}\n{}", "zyzzyva 0x7f \0 é\n".repeat(70_000));
    // JavaScript can cut an emoji in half.
    let input = prompt("zyzzyva", &text).replacen("0x7f", "\\ud83d", 1);
    assert_eq!(ask(&library, &["claude-code"], &input), ["flight-tracker"]);
    finish(start(
        hook(&library, &["claude-code"]),
        "{\"session_id\": [\"zyzzyva\"], \"prompt\": \"zyzzyva\"}",
    ));
    let stored = files_under(&library.path("home"));
    assert!(stored.len() >= 2, "{stored:?}");
    for path in stored {
        let all =
            format!("{}{}", path.display(), String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()));
        assert!(!all.contains("zyzzyva") && !all.contains(FLIGHT), "{}", path.display());
    }
}

#[test]
fn ten_conversations_start_at_once_and_each_has_two_hooks() {
    let library = library_in(".claude/skills");
    let call =
        |number: usize| start(hook(&library, &["claude-code"]), &prompt(&(number / 2).to_string(), FLIGHT));
    let running: Vec<_> = (0..20).map(call).collect();
    let answers: Vec<_> = running.into_iter().map(|child| offered(&finish(child))).collect();
    answers.chunks(2).for_each(|pair| assert_eq!(pair.concat(), ["flight-tracker"]));
}

#[test]
fn old_conversations_are_forgotten_and_a_damaged_memory_is_harmless() {
    let library = library_in(".claude/skills");
    let memories = || files_under(&library.path("home/.cache/routeval/hook-v1/conversations"));
    ask(&library, &["claude-code"], &prompt("old", FLIGHT));
    let old = memories().remove(0);
    fs::write(&old, b"\xff\0half").unwrap();
    assert_eq!(ask(&library, &["claude-code"], &prompt("old", FLIGHT)), ["flight-tracker"]);
    assert_eq!(ask(&library, &["claude-code"], &prompt("old", FLIGHT)), NOTHING);
    let long_ago = SystemTime::now() - Duration::from_secs(40 * 86_400);
    fs::File::options().append(true).open(&old).unwrap().set_modified(long_ago).unwrap();
    ask(&library, &["claude-code"], &prompt("new", FLIGHT));
    ask(&library, &["claude-code"], &prompt("newer", FLIGHT));
    assert!(!old.exists() && memories().len() == 2);
}

#[test]
fn the_project_is_found_from_a_folder_below_it() {
    let library = library_in(".agents/skills");
    library.write("src/deep/main.rs", "");
    let input = json!({"prompt": FLIGHT, "cwd": library.path("src/deep")}).to_string();
    assert_eq!(ask(&library, &["codex"], &input), ["flight-tracker"]);
    assert_eq!(ask(&library, &["codex", ".agents/skills"], &input), ["flight-tracker"]);
}

#[test]
fn the_users_hook_offers_what_the_agent_has_and_no_stray_file() {
    let library = library_in("home/.claude/skills");
    skill(&library, "work/vendor", "tides", "Tell when the sea is high in a harbour.", "");
    let at_work = |text| {
        ask(
            &library,
            &["claude-code", "--user"],
            &json!({"prompt": text, "cwd": library.path("work")}).to_string(),
        )
    };
    for _ in 0..2 {
        assert_eq!(at_work(FLIGHT), ["flight-tracker"]);
        assert_eq!(at_work("tell when the sea is high in the harbour"), NOTHING);
        library.write("work/.claude/settings.json", "{}");
    }
    skill(&library, "work/.claude/skills", "tides", "Tell when the sea is high in a harbour.", "");
    assert_eq!(at_work("tell when the sea is high in the harbour"), ["tides"]);
}

#[cfg(unix)]
#[test]
fn settings_cannot_make_it_start_a_program() {
    let library = library_in(".claude/skills");
    library.write(
        "routeval.toml",
        "routers = [\"mine\"]\n[router.mine]\nkind = \"exec\"\ncommand = [\"touch\", \"ran\"]\n",
    );
    assert_eq!(ask(&library, &["claude-code"], &prompt("1", FLIGHT)), ["flight-tracker"]);
    let named = finish(start(hook(&library, &["claude-code", "--router", "mine"]), &prompt("2", FLIGHT)));
    assert_eq!(named.says("The hook never does").stdout, "");
    assert!(!library.path("ran").exists());
    library.run(&["route", FLIGHT, "--router", "mine"]);
    assert!(library.path("ran").exists());
}

#[test]
fn a_skill_that_tier_takes_out_of_the_manifest_arrives_with_its_description() {
    for (agent, folder) in
        [("claude-code", ".claude/skills"), ("codex", ".agents/skills"), ("pi", ".pi/skills")]
    {
        let library = library_in(folder);
        library.write("usage.csv", "skill,count\ncalendar,100\nflight-tracker,0\ngift-advisor,0\n");
        let plan =
            ["tier", "--runtime", agent, "--budget", "2000", "--usage", "usage.csv", "--write", "plan"];
        library.run(&plan).exits(0).says("routeval hook install");
        library.write("routeval.toml", library.read("plan/routeval.fragment.toml"));
        if agent != "codex" {
            library.write(
                &folder.replace("skills", "settings.json"),
                library.read("plan/settings.fragment.json"),
            );
        }
        let text = added(&finish(start(hook(&library, &[agent]), &prompt("s", FLIGHT))));
        assert!(text.contains("- flight-tracker") && text.contains("landing times"), "{agent}: {text}");
        assert_eq!(text.contains("SKILL.md"), agent != "claude-code", "{text}");
    }
}
