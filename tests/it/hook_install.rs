//! `routeval hook install`, `uninstall` and `status`.

use serde_json::Value;

use crate::common::Library;
use crate::hook::{FLIGHT, NO_HURRY, finish, library_in, prompt, start};

const SETTINGS: &str = ".claude/settings.json";

const THEIRS: &str = "\u{feff}{\r\n\t\"env\": {\"KEY\": \"s3cret\",   \"N\": 1.50},\r\n\t\"hooks\": {\r\n\t\t\"UserPromptSubmit\": [\r\n\
    \t\t\t{\"hooks\": [{\"type\": \"command\", \"command\": \"echo routeval hook claude-code\"}]}\r\n\t\t]\r\n\t}\r\n}\r\n";

fn handlers(library: &Library, file: &str, event: &str) -> Vec<String> {
    let settings: Value = serde_json::from_str(library.read(file).trim_start_matches('\u{feff}')).unwrap();
    let groups = settings["hooks"][event].as_array().unwrap().iter();
    groups.map(|group| group["hooks"][0]["command"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn install_shows_then_writes_and_uninstall_restores_every_byte() {
    let library = library_in(".claude/skills");
    library.write(SETTINGS, THEIRS);
    library
        .run(&["hook", "install"])
        .exits(0)
        .says("hook claude-code || exit 0")
        .says("add --write")
        .never_says("s3cret");
    assert_eq!(library.read(SETTINGS), THEIRS);

    library
        .run(&["hook", "install", "claude-code", "--write"])
        .exits(0)
        .says("3 skills")
        .says("routeval tier");
    let installed = library.read(SETTINGS);
    assert!(
        installed.starts_with(THEIRS.split_once("]}").unwrap().0)
            && !installed.replace("\r\n", "").contains('\n')
    );
    assert_eq!(handlers(&library, SETTINGS, "SessionStart").len(), 1);
    library.run(&["hook", "install", "claude-code", "--write"]).exits(0).says("already has the hook");
    assert_eq!(library.read(SETTINGS), installed);

    library.run(&["hook", "install", "claude-code", "--write", "--top", "3"]).exits(0);
    let commands = handlers(&library, SETTINGS, "UserPromptSubmit");
    assert!(commands.len() == 2 && commands[1].contains(" --top 3 "), "{commands:?}");

    library.run(&["hook", "uninstall", "--dry-run"]).exits(0).says("would remove");
    assert_ne!(library.read(SETTINGS), THEIRS);
    library.run(&["hook", "uninstall"]).exits(0).says("Removed the hook");
    assert_eq!(library.read(SETTINGS), THEIRS);
    library.run(&["hook", "uninstall", "claude-code"]).exits(0).says("Nothing was removed");
}

#[test]
fn each_agent_gets_its_own_file_in_the_project_or_the_home_folder() {
    for (agent, in_project, at_home) in [
        ("claude-code", SETTINGS, "home/.claude/settings.json"),
        ("codex", ".codex/hooks.json", "home/.codex/hooks.json"),
        ("pi", ".pi/extensions/routeval.js", "home/.pi/agent/extensions/routeval.js"),
    ] {
        let library = library_in("skills");
        library.run(&["hook", "install", agent, "--write"]).exits(0);
        library.run(&["hook", "install", agent, "--write", "--user"]).exits(0);
        assert!(!library.read(in_project).contains("--user") && library.read(at_home).contains("--user"));
        library.run(&["hook", "uninstall", agent]).exits(0).says("--user removes that");
        assert!(
            !library.path(in_project.split('/').next().unwrap()).exists() && library.path(at_home).exists()
        );
        library.run(&["hook", "uninstall", "--user"]).exits(0);
        assert!(!library.path(at_home).exists());
    }
}

#[test]
fn a_file_that_cannot_be_edited_is_named_and_left_alone() {
    let library = library_in("skills");
    library.run(&["hook", "install"]).exits(2).says("which agent");
    library.run(&["hook", "install", "hermes"]).exits(2).says("claude-code, codex, pi");
    for (text, words) in [
        ("{\n// mine\n}", "settings.json:2"),
        ("[]", "not a JSON object"),
        ("{\"hooks\": []}", "`hooks` is not an object"),
        ("{\"hooks\": {\"SessionStart\": {}}}", "is not a list"),
        ("{\"hooks\": {}, \"hooks\": {}}", "the same key twice"),
        ("[".repeat(100_000).as_str(), "recursion limit"),
    ] {
        library
            .write(SETTINGS, text)
            .run(&["hook", "install", "claude-code", "--write"])
            .exits(2)
            .says(words);
        assert_eq!(library.read(SETTINGS), text);
    }
    library.write(SETTINGS, "").run(&["hook", "install", "claude-code", "--write"]).exits(0);
    library.write(".pi/extensions/routeval.js", "mine");
    library.run(&["hook", "install", "pi", "--write"]).exits(2).says("did not write it");
    library.run(&["hook", "uninstall", "pi"]).exits(0);
    assert_eq!(library.read(".pi/extensions/routeval.js"), "mine");
}

#[cfg(unix)]
#[test]
fn the_installed_command_runs_in_a_shell_whatever_the_paths_hold() {
    const ODD: &str = "it's \"$(touch ran)\" `touch ran`; x";
    let library = library_in(&format!("{ODD}/skills"));
    let install = ["hook", "install", "codex", ODD, "--user", "--write", NO_HURRY[0], NO_HURRY[1]];
    library.run(&install).exits(0);
    let command = handlers(&library, "home/.codex/hooks.json", "UserPromptSubmit").remove(0);
    let run = |command: &str| {
        let mut shell = std::process::Command::new("/bin/sh");
        shell
            .args(["-c", command])
            .current_dir(library.path(""))
            .env_clear()
            .env("HOME", library.path("home"));
        finish(start(shell, &prompt("s", FLIGHT)))
    };
    assert!(crate::hook::added(&run(&command)).contains("flight-tracker"));
    assert!(!library.path("ran").exists());
    // As a release without the command would.
    run(&command.replacen(" hook ", " unknown ", 1)).says("unrecognized subcommand");
}

#[test]
fn status_says_why_a_hook_is_silent() {
    let library = library_in(".claude/skills");
    let status = || library.run(&["hook", "status"]);
    status().exits(1).says("No hook is installed");
    library.write(
        ".claude/skills/deploy/SKILL.md",
        "---\ndescription: Ship.\ndisable-model-invocation: true\n---\n",
    );
    library.run(&["hook", "install", "--write"]).exits(0);
    status().exits(0).says("among 3 skills").says("never offered: deploy").says("has not run it");
    for text in [FLIGHT, FLIGHT, "thanks, goodbye"] {
        finish(start(
            library.command(&["hook", "claude-code", NO_HURRY[0], NO_HURRY[1]]),
            &prompt("s", text),
        ));
    }
    finish(start(library.command(&["hook", "claude-code", "--tpo"]), ""));
    let ran = status();
    ran.exits(0).says("offered flight-tracker").says("already offered").says("no skill fits").says("--tpo");
    ran.never_says("has not run it");

    library.write(".claude/settings.local.json", "{\"disableAllHooks\": true}");
    status().exits(1).says("`disableAllHooks`");
    library.write("routeval.toml", "broken");
    status().exits(1).says("routeval.toml:1");
    library.write(SETTINGS, library.read(SETTINGS).replace(" || ", " --gone || "));
    status().exits(1).says("unexpected argument '--gone'");
}

#[test]
fn what_the_user_added_to_the_hook_is_never_lost() {
    let joined =
        r#"{"hooks": {"UserPromptSubmit": [{"hooks": [{"command": "routeval hook AGENT && ./audit.sh"}]}]}}"#;
    for (agent, file) in
        [("claude-code", SETTINGS), ("codex", ".codex/hooks.json"), ("pi", ".pi/extensions/routeval.js")]
    {
        let library = library_in("skills");
        library.run(&["hook", "install", agent, "--write"]).exits(0);
        let theirs =
            if agent == "pi" { library.read(file) + "audit();\n" } else { joined.replace("AGENT", agent) };
        library.write(file, &theirs);
        library.run(&["hook", "install", agent, "--write"]).exits(2).says("Nothing was changed");
        library.run(&["hook", "uninstall", agent]).exits(2).says("Nothing was changed");
        assert_eq!(library.read(file), theirs);
    }
}

#[test]
fn the_diff_shows_no_value_of_the_users() {
    let library = library_in("skills");
    library.write(SETTINGS, "{\n  \"env\": {\"PIN\": \"plain words\"}\n}\n");
    library
        .run(&["hook", "install", "claude-code", "--write"])
        .exits(0)
        .says("PIN")
        .never_says("plain words");
    library.run(&["hook", "uninstall"]).exits(0).says("hook claude-code").never_says("plain words");
    assert!(library.read(SETTINGS).contains("plain words"));
}

#[test]
fn the_home_folder_is_no_project() {
    let library = library_in("home/.claude/skills");
    let install = |more: &[&str]| {
        let mut command = library.command(&[&["hook", "install", "claude-code", "--write"], more].concat());
        crate::common::Ran::from(command.current_dir(library.path("home")).output().unwrap())
    };
    install(&[]).exits(2).says("runs in every project").says("--user");
    assert!(!library.path("home/.claude/settings.json").exists());
    install(&["--user"]).exits(0);
}

#[test]
fn codex_also_gets_a_command_for_powershell() {
    let library = library_in("it's/skills");
    let install = || library.run(&["hook", "install", "codex", "it's", "--user", "--write"]);
    install().exits(0).says("commandWindows");
    let file = "home/.codex/hooks.json";
    let settings: Value = serde_json::from_str(&library.read(file)).unwrap();
    for event in ["UserPromptSubmit", "SessionStart"] {
        let line = settings["hooks"][event][0]["hooks"][0]["commandWindows"].as_str().unwrap();
        assert!(line.starts_with("& '") && line.ends_with("/it''s' --user; exit 0"), "{line}");
    }
    install().exits(0).says("already has the hook");
    library.write(file, library.read(file).replace("; exit 0", "; ./audit.ps1; exit 0"));
    install().exits(2).says("Nothing was changed");
}
