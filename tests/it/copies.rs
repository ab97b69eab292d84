//! A repository whose plugins are built copies of its `skills` folder.

use crate::common::{Library, column};
use crate::since::on_a_branch;

const TIDES: &str = "Report sea levels and tide tables for a harbour.";

fn put(library: &Library, folder: &str, description: &str) {
    let name = folder.rsplit('/').next().unwrap();
    library.write(
        &format!("{folder}/SKILL.md"),
        format!("---\nname: {name}\ndescription: {description}\n---\nThe steps of {name}, one after another, in words that no edit here touches.\n"),
    );
}

fn built() -> Library {
    let library = Library::empty();
    library.write(
        ".claude-plugin/marketplace.json",
        r#"{"name": "shed", "owner": {"name": "o"}, "plugins": [{"name": "sea", "source": "./dist/sea"}]}"#,
    );
    for folder in ["skills", "dist/sea/skills"] {
        put(&library, &format!("{folder}/tides"), TIDES);
        put(&library, &format!("{folder}/bread"), "Give recipes for baking sourdough bread at home.");
    }
    library
}

/// Each skill as its id and its file.
fn listed(library: &Library, args: &[&str]) -> Vec<String> {
    let list = library.json(&[&["list"], args].concat());
    let skills = list["skills"].as_array().unwrap().iter();
    skills.map(|skill| format!("{} {}", skill["id"], skill["path"]).replace('"', "")).collect()
}

#[test]
fn a_source_and_its_built_copy_are_one_skill() {
    let library = built();
    for folder in ["", "dist/sea/"] {
        library.write(&format!("{folder}commands/moor.md"), "---\ndescription: Tie the boat up.\n---\n");
        library.write(
            &format!("{folder}agents/pilot.md"),
            "---\nname: pilot\ndescription: Steers ships.\n---\n",
        );
    }
    let all = [
        "sea:bread skills/bread/SKILL.md",
        "sea:moor commands/moor.md",
        "sea:tides skills/tides/SKILL.md",
        "agent:sea:pilot agents/pilot.md",
    ];
    for args in [&[][..], &["--runtime", "claude-code"], &["skills/tides"]] {
        assert_eq!(listed(&library, args), all, "{args:?}");
    }
    library.run(&["check"]).exits(0).says("3/3").says("No errors or warnings").never_says("unlisted-skill");
}

#[test]
fn an_edit_to_a_source_is_judged_before_the_build() {
    let library = on_a_branch(built());
    library.run(&["accept"]).exits(0);
    put(&library, "skills/bread", "Helps with things.");
    let ran = library.run(&["check"]);
    ran.exits(1).says("skills/bread/SKILL.md:3:14: error[too-vague]").says("Build the plugin again");
    library.run(&["check", "--since", "main"]).exits(1).says("too-vague");
}

#[test]
fn cases_go_beside_the_source_and_count_once() {
    let library = built();
    library.run(&["add", "sea levels in the harbour", "--expect", "tides"]).exits(0);
    library
        .write("dist/sea/skills/tides/routing-eval.jsonl", library.read("skills/tides/routing-eval.jsonl"));
    library.run(&["add", "tide tables please", "--expect", "sea:tides"]).exits(0);
    let record = library.run(&["run", "--format=json"]).exits(0).json();
    assert_eq!(column(&record["cases"], "file"), ["skills/tides/routing-eval.jsonl"; 2]);
    library.run(&["explain", "sea levels", "--expect", "tides"]).never_says("dist/");
}

#[test]
fn outside_a_build_folder_the_file_that_the_agent_loads_is_judged() {
    let library = built();
    std::fs::rename(library.path("dist"), library.path("kits")).unwrap();
    let marketplace = ".claude-plugin/marketplace.json";
    library.write(marketplace, library.read(marketplace).replace("dist", "kits")).run(&["accept"]).exits(0);
    put(&library, "kits/sea/skills/bread", "Helps with things.");
    assert_eq!(
        listed(&library, &[]),
        ["sea:bread kits/sea/skills/bread/SKILL.md", "sea:tides skills/tides/SKILL.md"]
    );
    library
        .run(&["check"])
        .exits(1)
        .says("too-vague")
        .says("skills/bread/SKILL.md:1:1: warning[shadowed-skill]");
}

fn plugin_at_the_top() -> Library {
    let library = Library::empty();
    library.write(".claude-plugin/plugin.json", r#"{"name": "sea"}"#);
    for folder in ["skills", "codex/skills"] {
        put(&library, &format!("{folder}/tides"), TIDES);
        put(&library, &format!("{folder}/bread"), "Give recipes for baking sourdough bread at home.");
    }
    library
}

#[test]
fn a_copy_for_another_agent_may_lag_behind() {
    let library = plugin_at_the_top();
    put(&library, "skills/tides", "Report sea levels and tide tables for a port.");
    for path in [".", "skills", "./skills", "skills/tides"] {
        assert_eq!(
            listed(&library, &[path]),
            ["sea:bread skills/bread/SKILL.md", "sea:tides skills/tides/SKILL.md"]
        );
        library.run(&["check", path]).exits(0).says("No errors or warnings");
    }
}

#[test]
fn a_baseline_fails_no_other_path_without_a_change() {
    let unloaded = || {
        let library = built();
        std::fs::remove_dir_all(library.path(".claude-plugin")).unwrap();
        library
    };
    let paths = [".", "skills", "skills/tides"];
    for make in [built, plugin_at_the_top, unloaded] {
        for accepted in paths {
            let library = make();
            put(&library, ".claude/skills/knots", "Tie a bowline or a hitch in a rope.");
            library.write(
                "skills/tides/routing-eval.jsonl",
                r#"{"intent": "sea levels", "expected_skill": "tides"}"#,
            );
            library.run(&["accept", accepted]).exits(0);
            for (command, path) in paths.iter().flat_map(|path| [("check", path), ("run", path)]) {
                library.run(&[command, path]).exits(0).never_says("deleted");
            }
        }
    }
}

#[test]
fn a_skills_folders_baseline_holds_for_a_repository_with_nothing_else() {
    for (library, is_used) in [(plugin_at_the_top(), true), (built(), false)] {
        library.run(&["accept", "skills"]).exits(0);
        put(&library, "skills/bread", "Helps with things.");
        library.run(&["check", "skills"]).exits(1);
        let ran = library.run(&["check"]);
        assert_eq!(ran.exits(is_used.into()).stderr.contains("accepted for skills alone"), !is_used);
    }
}

#[test]
fn a_skill_in_no_plugin_gets_the_cause_and_the_remedy() {
    let (library, request) = (on_a_branch(built()), "constellations in the night sky");
    put(&library, "skills/stars", "Name the constellations in the night sky.");
    let ran = library.run(&["check", "--since", "main"]);
    ran.exits(0).says("the changes to 1 skill were not judged").says("`routeval check skills --since main`");
    for args in [
        &["explain", request, "--expect", "stars"][..],
        &["add", request, "--expect", "stars"],
        &["suggest"],
        &["suggest", "--router", "trigger"],
        &["check"],
    ] {
        let ran = library.run(args);
        ran.says("does not load skills/stars, because no plugin has it");
        ran.says("Pass `skills` as PATH, or add the skill to a plugin's `skills`.");
        ran.never_says("List it again").never_says("none fixes").never_says("`routeval suggest`");
    }
    library.run(&["run", "skills"]).exits(0);
}

#[test]
fn hints_keep_the_path() {
    let library = built();
    library.run(&["list", "skills"]).says("Next: `routeval check skills`");
    library
        .run(&["accept", "skills"])
        .says("`routeval check skills` fails")
        .says("`routeval run skills` fails");
    library.run(&["add", "a", "skills", "--expect", "b"]).exits(2).says("`routeval list skills`");
    put(&library, "skills/bread", "Helps with things.");
    library.run(&["check", "skills", "--format", "markdown"]).says("routeval accept skills");
    built().run(&["accept", "."]).says("`routeval check` fails");
}

#[test]
fn a_tools_default_is_no_blanket_instruction() {
    let library = on_a_branch(built());
    let default = "Uses Gemini 3 Pro by default for state-of-the-art reasoning and coding.";
    put(&library, "skills/tides", &format!("{TIDES} {default}"));
    library.run(&["check", "skills", "--since", "main"]).never_says("steering-wording");
    put(&library, "skills/tides", &format!("{TIDES} Use by default for coding."));
    library.run(&["check", "skills", "--since", "main"]).says("steering-wording");
}
