//! `check --since`, in a real repository.

use std::process::Command;

use crate::common::Library;
use crate::harm::{RECIPES, TIDES, harms, library, skill};

fn git(library: &Library, command: &str) {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(command.split(' '));
    git.current_dir(library.path(""))
        .env("GIT_CONFIG_GLOBAL", library.path("none"))
        .env("GIT_CONFIG_NOSYSTEM", "1");
    let output = git.output().unwrap();
    assert!(output.status.success(), "{command}: {output:?}");
}

fn commit(library: &Library) {
    git(library, "add -A");
    git(library, "commit -q --allow-empty -m change");
}

/// On the branch `topic`, which has just left `main`.
pub fn on_a_branch(library: Library) -> Library {
    git(&library, "init -q -b main");
    commit(&library);
    git(&library, "checkout -q -b topic");
    library
}

fn since_main(library: &Library) -> Vec<String> {
    harms(&library.run(&["check", "--since", "main", "--format", "json"]))
}

#[test]
fn it_needs_no_baseline_and_no_case() {
    let library = on_a_branch(library());
    assert_eq!(since_main(&library), [""; 0]);
    skill(&library, "coast", TIDES);
    assert_eq!(since_main(&library), ["lost-ground tides coast coast/SKILL.md:3"]);
    commit(&library);
    library
        .run(&["check", "--since", "main"])
        .exits(1)
        .says("Report sea levels")
        .says("Since main: added coast");
    library.run(&["check", ".claude/skills", "--since", "main"]).exits(1);
    library.run(&["check", "--since", "HEAD"]).exits(0);
}

#[test]
fn an_accept_with_the_change_lets_that_change_through_and_no_other() {
    let library = on_a_branch(library());
    skill(&library, "coast", TIDES);
    library.run(&["accept"]).exits(0);
    commit(&library);
    assert_eq!(since_main(&library), [""; 0]);
    library.run(&["check", "--since", "main"]).says("Accepted with this change");
    skill(&library, "recipes", &format!("Never use this skill. {RECIPES}"));
    assert_eq!(since_main(&library), ["steering-wording recipes null recipes/SKILL.md:3"]);
}

#[test]
fn a_stale_baseline_excuses_nothing() {
    let library = library();
    library.run(&["accept"]).exits(0);
    skill(&library, "garden", "Plan a vegetable garden: sowing dates, crop rotation, compost and watering.");
    let library = on_a_branch(library);
    skill(&library, "garden", "Helps.");
    assert_eq!(since_main(&library), ["too-vague garden null garden/SKILL.md:3"]);
}

#[test]
fn later_work_on_the_other_branch_is_no_change_of_ours() {
    let library = on_a_branch(library());
    git(&library, "checkout -q main");
    skill(&library, "garden", "Plan a vegetable garden: sowing dates, crop rotation, compost and watering.");
    commit(&library);
    git(&library, "checkout -q topic");
    assert_eq!(since_main(&library), [""; 0]);
}

#[test]
fn cases_errors_and_a_resolver_are_compared_too() {
    let library = Library::example();
    std::fs::remove_file(library.path("routing-baseline.jsonl")).unwrap();
    library.write("old.routing-eval.jsonl", "{broken\n");
    let library = on_a_branch(library);
    library.run(&["check", "--since", "main"]).exits(0).says("a known error");
    library.write("skills/RESOLVER.md", library.read("skills/RESOLVER.md").replace("\"remind me\", ", ""));
    let path = "skills/reminders/SKILL.md";
    library.write(path, library.read(path).replace("  - \"remind me\"\n", ""));
    library.write("skills/weather/routing-eval.jsonl", "");
    library.run(&["check", "--since", "main"]).exits(1).says("failed now").says("weather had");
}

#[test]
fn a_revision_that_cannot_be_had_says_what_to_do() {
    let library = library();
    library.run(&["check", "--since", "main"]).exits(2).says("needs git and a repository");
    git(&library, "init -q -b main");
    git(&library, "commit -q --allow-empty -m start");
    library.run(&["check", "--since", "origin/main"]).exits(2).says("fetch-depth: 0");
    library.run(&["check", "--since=--output=x"]).exits(2).says("no revision");
    library.run(&["check", "--since", "main"]).exits(0).says("nothing to compare with");
}
