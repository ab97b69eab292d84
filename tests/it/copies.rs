//! A repository whose plugins are built copies of its `skills` folder.

use crate::common::Library;
use crate::since::on_a_branch;

const TIDES: &str = "Report sea levels and tide tables for a harbour.";

fn put(library: &Library, folder: &str, description: &str) {
    let name = folder.rsplit('/').next().unwrap();
    library.write(
        &format!("{folder}/SKILL.md"),
        format!("---\nname: {name}\ndescription: {description}\n---\n"),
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

#[test]
fn edits_that_no_agent_loads_are_said_to_be_unjudged() {
    let library = on_a_branch(built());
    library.run(&["check", "--since", "main"]).exits(0).never_says("not judged");
    put(&library, "skills/coast", TIDES);
    put(&library, "skills/bread", "Helps with things.");
    let ran = library.run(&["check", "--since", "main"]);
    ran.exits(0).says("warning[unlisted-skill]").says("the changes to 2 skills were not judged");
    ran.says("Next: `routeval check skills --since main`");
    library.run(&["check", "skills", "--since", "main"]).exits(1).never_says("not judged");
}

#[test]
fn sources_are_not_to_be_installed_beside_their_copies() {
    let library = built();
    let ran = library.run(&["check"]);
    ran.says("claude-code lists 2 and leaves out 2").says("`routeval check skills`");
    ran.never_says("To have it installed");
    put(&library, "skills/stars", "Name the constellations in the night sky.");
    library.run(&["check", "--all"]).says("To have it installed");
}

#[test]
fn a_case_for_a_source_gets_the_cause_and_the_remedy() {
    let (library, request) = (built(), "sea levels in the harbour");
    for args in [
        &["explain", request, "--expect", "tides"][..],
        &["add", request, "--expect", "tides"],
        &["suggest"],
        &["suggest", "--router", "trigger"],
        &["check"],
    ] {
        let ran = library.run(args);
        ran.says("does not load skills/tides, because no plugin has it");
        ran.says("Pass `skills` as PATH, or expect the plugin's copy, `sea:tides`.");
        ran.never_says("List it again").never_says("none fixes").never_says("`routeval suggest`");
    }
    library.run(&["run", "skills"]).exits(0);
}

#[test]
fn hints_keep_the_path() {
    let library = built();
    library.run(&["list", "skills"]).says("Next: `routeval check skills`");
    library.run(&["accept", "skills"]).says("`routeval check skills` now").says("`routeval run skills` on");
    built().run(&["accept", "."]).says("`routeval check` now");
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
