//! `routeval usage`

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::common::Library;
use crate::mine::Step::{Answer, Ask, Invoke, Load};
use crate::mine::transcript;

/// A request of Claude Code's on a day of January 2020, and the tools that it led to.
fn request(day: usize, words: &str, calls: &[(&str, Value)]) -> String {
    let time = format!("2020-01-{day:02}T10:00:00.000Z");
    let call = |(name, input): &(&str, Value)| json!({"type": "tool_use", "id": words, "name": name, "input": input});
    let calls: Vec<_> = calls.iter().map(call).collect();
    let asked = json!({"type": "user", "uuid": words, "timestamp": time, "message": {"content": words}});
    format!("{asked}\n{}\n", json!({"type": "assistant", "timestamp": time, "message": {"content": calls}}))
}

fn skill(name: &str) -> (&'static str, Value) {
    ("Skill", json!({"skill": name}))
}

fn row(report: &Value, name: &str) -> Value {
    report["skills"].as_array().unwrap().iter().find(|row| row["skill"] == name).unwrap().clone()
}

/// 120 requests over 30 days, one of which loads `calendar`.
fn month() -> String {
    let idle = (0..119).map(|number| request(number % 30 + 1, &format!("secret errand {number}"), &[]));
    idle.collect::<String>() + &request(9, "book the room", &[skill("calendar")])
}

#[test]
fn leads_with_the_unused_skills_and_agrees_with_cost_and_mine() {
    let library = Library::small();
    library.run(&["usage"]).exits(2).says("found no transcript").says("--from");
    library.write(
        "skills/manual/SKILL.md",
        "---\ndescription: Deploy.\ndisable-model-invocation: true\n---\nGo.\n",
    );
    library.write("home/.claude/projects/app/a.jsonl", month());
    // Nothing but the transcripts names an agent.
    let (usage, cost) = (library.json(&["usage"]), library.json(&["cost", "--runtime", "claude-code"]));
    assert_eq!(usage["runtime"], "claude-code");
    assert_eq!(library.json(&["usage", "--runtime", "pi"])["runtime"], "pi");
    let tokens = |name: &str| {
        let priced = cost["costliest"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap();
        assert_eq!(row(&usage, name)["tokens"], priced["manifest_tokens"]);
        priced["manifest_tokens"].as_u64().unwrap()
    };
    let wasted = tokens("gift-advisor") + tokens("flight-tracker");
    assert_eq!(row(&usage, "calendar")["last_used"], "2020-01-09");
    let manual = row(&usage, "manual");
    assert_eq!(json!([manual["loads"], manual["listed"], manual["tokens"]]), json!([0, false, 0]));
    assert_eq!(library.json(&["mine"])["usage"], json!([{"skill": "calendar", "loads": 1}]));
    let ran = library.run(&["usage"]);
    ran.exits(0).says(&format!("3 of 4 skills never loaded in 30 days; they cost {wasted} tokens a turn."));
    ran.says("routeval tier --budget")
        .says("--runtime claude-code")
        .never_says("errand")
        .never_says("too few");
    library.write("usage.json", usage.to_string());
    library.run(&["cost", "--usage", "usage.json"]).exits(0);
}

#[test]
fn counts_invocations_and_says_when_requests_are_few() {
    let steps =
        [Ask("am I free"), Answer, Invoke("calendar", ""), Answer, Ask("move lunch"), Load("calendar")];
    for agent in ["claude", "codex", "pi"] {
        let library = Library::small();
        library.write("t/a.jsonl", transcript(agent, &steps));
        let used = row(&library.json(&["usage", "--from", "t"]), "calendar");
        assert_eq!(
            json!([used["loads"], used["by_hand"], used["last_used"]]),
            json!([2, 1, null]),
            "{agent}"
        );
        library.run(&["usage", "--from", "t"]).says("in 2 requests").says("too few").never_says("tier");
    }
}

#[test]
fn a_copy_made_in_mid_turn_neither_hides_nor_doubles_a_load() {
    let (part, whole) = (request(1, "book it", &[]), request(1, "book it", &[skill("calendar")]));
    for files in [[&part, &whole, &whole], [&whole, &whole, &part]] {
        let library = Library::small();
        (0..).zip(files).for_each(|(number, text)| _ = library.write(&format!("t/{number}.jsonl"), text));
        let usage = library.json(&["usage", "--from", "t"]);
        assert_eq!(json!([usage["requests"], row(&usage, "calendar")["loads"]]), json!([1, 1]));
    }
}

#[test]
fn a_subagents_load_counts_for_the_request_that_it_works_on() {
    let library = Library::small();
    // A subagent is not the skill of its name.
    let delegation = ("Agent", json!({"subagent_type": "gift-advisor"}));
    library.write("t/s.jsonl", request(1, "book the room", &[delegation]) + &request(3, "tell a joke", &[]));
    let read = ("Read", json!({"file_path": "/srv/.claude/skills/calendar/SKILL.md"}));
    let part =
        request(2, "a model's words", &[read]).replace("\"timestamp\"", "\"isSidechain\":true,\"timestamp\"");
    library.write("t/s/subagents/agent-1.jsonl", part);
    let mined = library.json(&["mine", "--from", "t"]);
    let fired =
        json!({"intent": "book the room", "fired": ["calendar"], "proposed": "calendar", "reason": "fired"});
    assert_eq!(mined["candidates"][0], fired);
    assert_eq!(mined["usage"], json!([{"skill": "calendar", "loads": 1}]));
    let alone = library.json(&["usage", "--from", "t/s/subagents"]);
    assert_eq!(json!([alone["requests"], row(&alone, "calendar")["loads"]]), json!([0, 1]));
}

#[test]
fn a_delegation_is_a_load_of_that_subagent_however_many_a_request_has() {
    let (library, names) = (Library::empty(), ["a", "b", "c", "d", "e", "f"]);
    library.write(".claude/skills/a/SKILL.md", "---\nname: a\ndescription: Plan meals.\n---\nGo.\n");
    for name in names {
        library.write(
            &format!(".claude/agents/{name}.md"),
            format!("---\nname: {name}\ndescription: Review.\n---\nGo.\n"),
        );
    }
    let calls = names.map(|name| ("Task", json!({"subagent_type": name})));
    library.write(
        "t/a.jsonl",
        request(1, "review it all", &calls) + &request(2, "ask @agent-b again", &calls[1..2]),
    );
    let usage = library.json(&["usage", "--from", "t"]);
    let counts = ["a", "agent:a", "agent:b"]
        .map(|name| json!([row(&usage, name)["loads"], row(&usage, name)["by_hand"]]));
    assert_eq!(json!(counts), json!([[0, 0], [1, 0], [2, 1]]));
    library.run(&["usage", "--from", "t"]).says("1 of 7 skills and subagents never loaded");
}

#[test]
fn a_skill_costs_only_what_the_budget_leaves_of_it() {
    let library = Library::empty();
    for number in 0..60 {
        let text =
            format!("---\ndescription: {}\n---\nGo.\n", "Sort the letters by their postmarks. ".repeat(25));
        library.write(&format!(".claude/skills/post-{number}/SKILL.md"), text);
    }
    library.write("t/a.jsonl", request(1, "hello", &[]));
    let usage = library.json(&["usage", "--from", "t"]);
    let each: u64 =
        usage["skills"].as_array().unwrap().iter().map(|row| row["tokens"].as_u64().unwrap()).sum();
    let whole = usage["tokens"].as_u64().unwrap();
    assert!(each.abs_diff(whole) < whole / 10, "{each} against {whole}");
}

#[test]
fn a_skill_that_is_newer_than_the_transcripts_is_not_called_unused() {
    let library = Library::small();
    library.write("t/a.jsonl", month());
    for name in ["calendar", "gift-advisor"] {
        let file =
            std::fs::File::options().write(true).open(library.path(&format!("skills/{name}/SKILL.md")));
        file.unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(1_500_000_000)).unwrap();
    }
    let is_new = |name: &str| row(&library.json(&["usage", "--from", "t"]), name)["new"] == true;
    assert!(is_new("flight-tracker") && !is_new("gift-advisor"));
    library.run(&["usage", "--from", "t"]).says("1 of 3 skills never loaded").says("Too new to tell");
    // Git's history outweighs the times of the files.
    let git = |date: &str, arguments: &[&str]| {
        let mut git = std::process::Command::new("git");
        git.args(["-c", "user.name=a", "-c", "user.email=a@example.com"]).args(arguments);
        git.current_dir(library.path("")).env("HOME", library.path("home")).env("GIT_COMMITTER_DATE", date);
        assert!(git.output().unwrap().status.success());
    };
    for (date, path) in
        [("2019-06-01T00:00:00Z", "skills/flight-tracker"), ("2020-01-29T00:00:00Z", "skills")]
    {
        [&["init"][..], &["add", path], &["commit", "-m", "Add"]]
            .into_iter()
            .for_each(|step| git(date, step));
    }
    assert!(!is_new("flight-tracker") && is_new("gift-advisor"));
}

#[test]
fn mcp_tools_are_not_called_unused() {
    let (library, tool) =
        (Library::empty(), json!({"name": "tides", "description": "Tides.", "inputSchema": {}}));
    library.write("tools.json", json!({"tools": [tool]}).to_string()).write("t/a.jsonl", month());
    library.run(&["usage", "tools.json", "--from", "t"]).exits(2).says("MCP tools");
}

#[test]
fn a_committed_skill_is_never_dated_by_its_files() {
    let (idle, late) = (request(1, "hello", &[]), "2020-03-01T00:00:00Z");
    for (date, transcript, is_shallow, is_new) in [
        ("2019-06-01T00:00:00Z", &idle, false, false),
        (late, &idle, false, true),
        (late, &idle, true, false),
        // Calendar was in use before the first commit, so the library is older than its history.
        (late, &month(), false, false),
    ] {
        let library = Library::small();
        library.write("t/a.jsonl", transcript);
        for step in [
            &["init"][..],
            &["add", "skills"],
            &["commit", "-m", "Add"],
            &["clone", "--no-local", "--depth=1", ".", "t/clone"],
        ] {
            let mut git = std::process::Command::new("git");
            git.args(["-c", "user.name=a", "-c", "user.email=a@example.com"]).args(step);
            git.current_dir(library.path(""))
                .env("HOME", library.path("home"))
                .env("GIT_COMMITTER_DATE", date);
            assert!(git.output().unwrap().status.success());
        }
        let skills = if is_shallow { "t/clone/skills" } else { "skills" };
        // By the times of the files, flight-tracker would be the one new skill.
        for name in ["calendar", "gift-advisor"] {
            let file =
                std::fs::File::options().write(true).open(library.path(&format!("{skills}/{name}/SKILL.md")));
            file.unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(1_500_000_000)).unwrap();
        }
        let usage = library.json(&["usage", skills, "--from", "t/a.jsonl"]);
        for name in ["flight-tracker", "gift-advisor"] {
            assert_eq!(row(&usage, name)["new"], is_new, "{name}, {date}, shallow: {is_shallow}");
        }
    }
}

const SHIPPING: &str = "Build the site, run the smoke tests against the preview, promote it to production and post the \
    link in the release channel. Roll back at once if the error rate rises.";
const FLASHING: &str = "Connect the board over serial, erase its flash, write the signed firmware image and wait until \
    the green light blinks twice. Never unplug it while it is writing.";

fn deploy(body: &str) -> String {
    format!("---\nname: deploy\ndescription: Deploy it.\n---\n{body}\n")
}

/// A session in `folder` that loads `deploy`. `shown` is the skill's folder and text, if the transcript has them.
fn deploying(folder: &Path, shown: Option<(&Path, &str)>) -> String {
    let opening = json!({"type": "system", "sessionId": "s", "cwd": folder});
    let body = shown.map(|(folder, body)| {
        let text = format!("Base directory for this skill: {}\n\n{body}", folder.display());
        json!({"type": "user", "isMeta": true, "sourceToolUseID": "ship it", "message": {"content": text}})
    });
    let body = body.map(|record| format!("{record}\n")).unwrap_or_default();
    format!("{opening}\n{}{body}", request(1, "ship it", &[skill("deploy")]))
}

#[test]
fn a_copy_of_a_skill_counts_wherever_it_is_used_and_a_namesake_does_not() {
    let library = Library::empty();
    library.write("lib/skills/deploy/SKILL.md", deploy(SHIPPING));
    library.write("copy/.claude/skills/deploy/SKILL.md", deploy(&SHIPPING.replace("at once", "today")));
    library.write("other/.claude/skills/deploy/SKILL.md", deploy(FLASHING)).write("other/src/a", "");
    library.write("plain/a", "");
    let (own, gone) = (library.path("lib/skills/deploy"), library.path("gone/deploy"));
    let others = library.path("other/.claude/skills/deploy");
    for (folder, shown, loads) in [
        ("copy", None, 1),
        ("other/src", None, 0),
        ("other", Some((&*others, "Go.")), 0),
        ("plain", None, 1),
        // It was rewritten since.
        ("plain", Some((&own, FLASHING)), 1),
        ("gone", Some((&gone, FLASHING)), 1),
        ("plain", Some((&gone, SHIPPING)), 1),
        ("plain", Some((&gone, FLASHING)), 0),
    ] {
        library.write("t/a.jsonl", deploying(&library.path(folder), shown));
        let usage = library.json(&["usage", "lib", "--from", "t"]);
        assert_eq!(row(&usage, "deploy")["loads"], loads, "{folder}, {shown:?}");
        let mined = library.json(&["mine", "lib", "--from", "t"]);
        assert_eq!(mined["candidates"].as_array().unwrap().len(), loads, "{folder}, {shown:?}");
    }
    library.run(&["usage", "lib", "--from", "t"]).says("other skills that share a name with `deploy`");
}

#[test]
fn a_projects_own_skills_are_judged_by_the_sessions_that_had_them() {
    let library = Library::empty();
    library.write("app/.claude/skills/deploy/SKILL.md", deploy(SHIPPING)).write("other/a", "");
    library.write("t/a.jsonl", deploying(&library.path("other"), None) + &request(2, "tell a joke", &[]));
    let usage = ["usage", "app", "--from", "t"];
    library.run(&usage).exits(2).says("found 1 transcript, but none from a project that has these skills");
    library.write("t/b.jsonl", deploying(&library.path("app"), None).replace("ship it", "release it"));
    library
        .run(&usage)
        .says("Read 1 request in 1 transcript")
        .says("skipped 1 transcript from other projects");
    library.run(&["mine", "app", "--from", "t"]).says("release it").never_says("joke");
    library.write("home/.claude/skills/deploy/SKILL.md", deploy(SHIPPING));
    library.run(&usage).says("Read 3 requests in 2 transcripts");
}

#[test]
fn the_first_line_names_the_agents_that_were_read_if_another_was_not() {
    let library = Library::small();
    library.write("home/.claude/projects/app/a.jsonl", month()).write("home/.cursor/chats/a/store.db", "");
    library
        .run(&["usage"])
        .says("never loaded in 30 days of Claude Code;")
        .says("sessions of Cursor were not read");
    assert_eq!(library.json(&["usage"])["unread"], json!(["Cursor"]));
}

#[test]
fn the_next_step_runs_and_keeps_the_used_skills_listed() {
    let library = Library::small();
    library.write("t/a.jsonl", month());
    let said = library.run(&["usage", "skills", "--from", "t"]).stdout;
    let step: Vec<_> =
        said.split_once("`routeval").unwrap().1.split('`').next().unwrap().split_whitespace().collect();
    library.run(&step).exits(0).says("Tier A, used often or cheaper to list (1): calendar");
    // Claude Code cannot hide a plugin's skills.
    library.write(".claude-plugin/plugin.json", r#"{"name": "desk"}"#);
    library.run(&["usage", "--from", "t"]).says("delete or uninstall the skills").never_says("tier");
}

#[test]
fn the_skills_cost_together_about_what_the_manifest_does() {
    let library = Library::small();
    for number in 0..160 {
        library.skill(&format!("s{number}"), &format!("Look after ledger {number}. ").repeat(10), &[]);
    }
    library.write("t/a.jsonl", month());
    for agent in ["copilot", "openclaw", "claude-code"] {
        let usage = library.json(&["usage", "--from", "t", "--runtime", agent]);
        let sum: u64 =
            crate::common::column(&usage["skills"], "tokens").iter().filter_map(|one| one.as_u64()).sum();
        let total = usage["tokens"].as_u64().unwrap();
        assert!((total * 3 / 4..=total).contains(&sum), "{agent}: {sum} of {total}");
    }
}

#[test]
fn skills_for_others_to_install_are_priced_as_cost_prices_them() {
    let library = Library::small();
    library.write(".claude/settings.json", "{}").write("logs/month.jsonl", month());
    let tokens = |path| library.json(&["usage", path, "--from", "logs"])["tokens"].as_u64().unwrap();
    assert!(tokens(".") > 0 && tokens(".") == tokens("skills"));
    library.run(&["usage", "--from", "logs"]).says("once installed").never_says("not listed");
}

#[test]
fn the_sessions_of_another_agent_say_little_of_a_library() {
    let library = Library::small();
    library.write("logs/month.jsonl", month());
    let usage = |agent| library.run(&["usage", "--from", "logs", "--runtime", agent]);
    usage("copilot").says("but none of these sessions is");
    usage("claude-code").never_says("none of these sessions");
}
