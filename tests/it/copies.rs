//! A repository whose plugins are built copies of its `skills` folder.

use serde_json::json;

use crate::common::{Library, column, outcomes};
use crate::mine::Step::{Answer, Ask, Load};
use crate::mine::transcript;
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
fn a_skills_folders_baseline_holds_for_its_repository() {
    let beside = |file: &str, text: &str| {
        let library = Library::empty();
        put(&library, "skills/tides", TIDES);
        put(&library, "skills/bread", "Give recipes for baking sourdough bread at home.");
        library.write(file, text);
        library
    };
    let unread = beside(".claude/settings.json", "{}");
    let with_own =
        beside(".claude/skills/knots/SKILL.md", "---\ndescription: Teach how to tie a bowline.\n---\n");
    for library in [plugin_at_the_top(), built(), unread, with_own] {
        library.run(&["accept", "skills"]).exits(0);
        library.run(&["check"]).exits(0);
        put(&library, "skills/bread", "Helps with things.");
        library.run(&["check", "skills"]).exits(1);
        library.run(&["check"]).exits(1).says("too-vague");
    }
}

#[test]
fn a_limit_on_tokens_holds_for_skills_that_are_yet_to_be_installed() {
    let library = Library::small();
    library.cases(&[("gift idea", "gift-advisor")]).write(".claude/settings.json", "{}");
    library.run(&["run", "--max-tokens", "10"]).exits(1).says("loads none of these skills");
    let installed = library.json(&["run", "--runtime", "claude-code"]);
    assert_eq!(library.json(&["run"])["cost"]["tokens_per_turn"], installed["cost"]["tokens_per_turn"]);
}

#[test]
fn a_copys_cases_are_read_unless_its_source_has_the_same() {
    let (library, case) = (built(), r#"{"intent": "tide tables", "expected_skill": "tides"}"#);
    library.write("skills/tides/routing-eval.jsonl", case);
    std::fs::rename(library.path("dist/sea"), library.path("sea")).unwrap();
    library.write(
        ".claude-plugin/marketplace.json",
        library.read(".claude-plugin/marketplace.json").replace("dist/", ""),
    );
    for (copied, cases) in [(case, 1), (&case.replace("tide tables", "sea levels"), 2)] {
        library.write("sea/skills/tides/routing-eval.jsonl", copied);
        assert_eq!(library.json(&["run"])["cases"].as_array().unwrap().len(), cases);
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

/// A project whose own skills are also shipped by a plugin, as copies.
fn repeated() -> Library {
    let library = Library::empty();
    library.write(
        ".claude-plugin/marketplace.json",
        r#"{"name": "shed", "owner": {"name": "o"}, "plugins": [{"name": "sea", "source": "./sea"}]}"#,
    );
    for folder in [".claude/skills", "sea/skills"] {
        put(&library, &format!("{folder}/tides"), TIDES);
    }
    put(&library, ".claude/skills/bread", "Give recipes for baking sourdough bread at home.");
    put(&library, ".claude/skills/knots", "Teach how to tie a bowline or a hitch in rope.");
    library
}

#[test]
fn a_skill_does_not_lose_to_its_own_copy() {
    let (library, request) = (repeated(), "tide tables and sea levels for the harbour");
    let forbidding = json!({"intent": request, "not_skills": ["tides"]});
    library.cases(&[(request, "tides"), (request, "sea:tides")]);
    library.write("skills/a.routing-eval.jsonl", forbidding.to_string());
    let outcomes = || {
        let mut found: Vec<_> =
            outcomes(&library.json(&["run"]), "bm25").into_iter().map(str::to_owned).collect();
        found.sort();
        found
    };
    assert_eq!(outcomes(), ["false_positive", "pass", "pass"]);
    let best = || library.json(&["run"])["cases"][0]["results"]["bm25"]["ranking"].take();
    assert_eq!(best().as_array().unwrap().len(), 1);
    library.run(&["check"]).says("The plugins repeat 1 skill of the project");
    // With another text it is another skill.
    library.write("sea/skills/tides/SKILL.md", library.read("sea/skills/tides/SKILL.md") + "More.\n");
    assert_eq!(outcomes(), ["misrouted", "pass", "pass"]);
}

#[test]
fn the_copy_of_a_used_skill_is_not_called_unused() {
    let library = repeated();
    library.write("t/a.jsonl", transcript("claude", &[Ask("when is high water"), Load("tides"), Answer]));
    library
        .run(&["usage", "--from", "t"])
        .says("2 of 4 skills never loaded")
        .says("Copies of skills that loaded");
}

#[test]
fn a_skill_that_the_agent_lacks_takes_no_case_from_those_that_it_has() {
    let library = Library::empty();
    put(&library, ".claude/skills/tides", TIDES);
    put(&library, ".claude/skills/knots", "Teach how to tie a bowline or a hitch in rope.");
    put(&library, ".claude/skills/bread", "Give recipes for baking sourdough bread at home.");
    put(&library, "skills/coast", "Harbour tide tables for kayaks.");
    let request = "harbour tide tables and sea levels for kayaks";
    library.cases(&[
        (request, "tides"),
        ("kayaks at the coast", "coast"),
        ("tie a bowline in rope", "coast"),
    ]);
    assert_eq!(outcomes(&library.json(&["run"]), "bm25"), ["pass", "pass", "misrouted"]);
    library.cases(&[("coast kayaks in the harbour", "knots")]);
    assert_eq!(outcomes(&library.json(&["run"]), "bm25"), ["missed"]);
}

#[test]
fn a_plugin_among_a_collection_hides_none_of_it() {
    let library = Library::empty();
    put(&library, "tides", TIDES);
    library.write(
        "kit/.claude-plugin/plugin.json",
        r#"{"name": "kit", "mcpServers": {"db": {"command": "db"}}}"#,
    );
    library.write("kit/commands/setup.md", "---\ndescription: Set the kit up.\n---\n");
    assert_eq!(
        listed(&library, &["--runtime", "claude-code"]),
        ["kit:setup kit/commands/setup.md", "tides tides/SKILL.md"]
    );
    library
        .run(&["check", "--runtime", "claude-code"])
        .says("MCP servers of kit/.claude-plugin/plugin.json are not counted");
}

#[test]
fn the_agents_commands_are_tested_beside_skills_that_it_lacks() {
    let library = Library::empty();
    put(&library, ".claude/skills/tides", TIDES);
    put(&library, "skills/bread", "Give recipes for baking sourdough bread at home.");
    library.write(".claude/commands/moor.md", "---\ndescription: Tie the boat up at the quay.\n---\n");
    library.cases(&[("tie the boat up at the quay", "moor"), ("recipes for sourdough bread", "bread")]);
    assert_eq!(outcomes(&library.json(&["run"]), "bm25"), ["pass", "pass"]);
    library.run(&["check"]).says("in 3 skills").says("2/3").never_says("does not test them");
}

#[test]
fn one_skill_at_the_top_of_a_repository_meets_the_others() {
    let library = Library::empty();
    put(&library, "tides", TIDES);
    put(&library, "bread", "Give recipes for baking sourdough bread at home.");
    assert_eq!(listed(&on_a_branch(library), &["tides"]).len(), 2);
}

#[test]
fn a_new_copy_for_another_agent_is_no_rival() {
    let library = Library::empty();
    for agent in ["claude", "codex"] {
        library.write(&format!(".{agent}-plugin/plugin.json"), r#"{"name": "sea"}"#);
    }
    put(&library, "skills/bread", "Give recipes for baking sourdough bread at home.");
    put(&library, ".claude/skills/tides", TIDES);
    let library = on_a_branch(library);
    put(&library, ".agents/skills/tides", TIDES);
    library.write(
        ".agents/skills/tides/SKILL.md",
        library.read(".agents/skills/tides/SKILL.md") + "For Codex.\n",
    );
    library.run(&["check", "--since", "main"]).exits(0).says("added sea:tides");
}

#[cfg(unix)]
#[test]
fn skills_that_are_linked_one_by_one_keep_their_cost_and_their_place() {
    let library = Library::empty();
    put(&library, "skills/tides", TIDES);
    put(&library, "skills/bread", "Give recipes for baking sourdough bread at home.");
    library.write("skills/tides/references/skill.md", "How to write a skill.\n");
    for agent in [".claude", ".codex"] {
        std::fs::create_dir_all(library.path(&format!("{agent}/skills"))).unwrap();
        std::os::unix::fs::symlink("../../skills/tides", library.path(&format!("{agent}/skills/tides")))
            .unwrap();
    }
    library.write("t/a.jsonl", transcript("claude", &[Ask("when is high water"), Load("tides"), Answer]));
    let used = |more: &[&str]| library.json(&[&["usage", "--from", "t"], more].concat())["skills"][0].clone();
    assert_eq!(used(&[])["listed"], true);
    assert_eq!(used(&[]), used(&["--runtime", "claude-code"]));
    library.run(&["check"]).exits(0).never_says("in capitals");
    library.run(&["accept"]).exits(0);
    library.run(&["check", "--runtime", "claude-code"]).exits(0).never_says("deleted");
}

#[test]
fn a_repair_is_no_harm_and_the_repaired_skills_are_judged() {
    let library = Library::empty();
    library.write(".claude-plugin/plugin.json", r#"{"name": "sea", "agents": "./agents/"}"#);
    put(&library, "skills/tides", TIDES);
    put(&library, "skills/bread", &"Give recipes for baking sourdough bread at home. ".repeat(40));
    let library = on_a_branch(library);
    library.write(".claude-plugin/plugin.json", r#"{"name": "sea"}"#);
    library.run(&["check", "--since", "main"]).exits(0).never_says("left-listing");
    library.run(&["accept"]).exits(0);
    put(&library, "skills/tides", "Helps with things.");
    library.run(&["check", "--since", "main"]).exits(1).says("too-vague");
}

#[test]
fn a_grouped_command_does_not_lose_to_its_copy_in_a_plugin() {
    let (library, command) = (repeated(), "---\ndescription: Moor the boat at the quay.\n---\n");
    library.write(".claude/commands/yacht/moor.md", command).write("sea/commands/moor.md", command);
    library.cases(&[("moor the boat at the quay", "yacht:moor")]);
    assert_eq!(outcomes(&library.json(&["run"]), "bm25"), ["pass"]);
}

#[test]
fn sources_in_src_are_one_skill_with_their_copies_for_each_agent() {
    let library = Library::empty();
    for (folder, description) in
        [("src", TIDES), ("dist/codex", "Tides, for Codex."), ("dist/pi", "Tides, for pi.")]
    {
        put(&library, &format!("{folder}/skills/tides"), description);
    }
    assert_eq!(listed(&library, &[]), ["tides src/skills/tides/SKILL.md"]);
    library.run(&["check"]).exits(0).says("No errors or warnings in 1 skill");

    library.write("plugins/sea/.claude-plugin/plugin.json", r#"{"name": "sea"}"#);
    put(&library, "plugins/sea/skills/tides", TIDES);
    assert_eq!(listed(&library, &[]), ["sea:tides src/skills/tides/SKILL.md"]);
}
