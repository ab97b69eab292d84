//! The gate on what real commits do: they move, link, delete, relabel and accept.

use std::fs;

use crate::common::{Library, Ran};
use crate::harm::{INVOICES, RECIPES, TIDES, library, skill};
use crate::since::on_a_branch;

const CASES: [(&str, &str); 3] =
    [("when is high water", "tides"), ("what can i cook", "recipes"), ("chase that payment", "invoices")];

fn gate(library: &Library) -> Ran {
    library.run(&["check", "--since", "main"])
}

fn hide(library: &Library, file: &str) {
    library.write(file, library.read(file).replace("name:", "disable-model-invocation: true\nname:"));
}

fn remove(library: &Library, name: &str) {
    fs::remove_dir_all(library.path(&format!(".claude/skills/{name}"))).unwrap();
}

#[test]
fn a_deleted_skill_fails_only_while_something_names_it() {
    let library = library();
    let own = "{\"intent\": \"low water\", \"expected_skill\": \"tides\"}\n{\"intent\": \"hello\", \"expected_skill\": null}\n";
    library.cases(&CASES).write(".claude/skills/tides/routing-eval.jsonl", own);
    skill(&library, "recipes", &format!("{RECIPES} For sea levels, use tides."));
    let library = on_a_branch(library);
    remove(&library, "tides");
    gate(&library).exits(1).says("error[unknown-skill]").never_says("fewer-cases");
    library.cases(&CASES[1..]);
    gate(&library)
        .exits(0)
        .says("deleted tides")
        .says("warning[deleted-skill]")
        .says("still points to tides");
}

#[test]
fn the_settings_can_make_a_deletion_an_error() {
    let library = library();
    library.write("routeval.toml", "[lint]\ndeleted-skill = 'error'").run(&["accept"]).exits(0);
    remove(&library, "tides");
    library.run(&["check"]).exits(1).says("error[deleted-skill]");
    library.run(&["accept"]).exits(0).says("tides is gone");
    library.run(&["check"]).exits(0);
}

#[test]
fn a_corrected_label_is_no_lost_case() {
    for wrong in ["tidse", "recipes", ""] {
        let library = library();
        library.cases(&[("when is high water", wrong), CASES[1]]);
        let library = on_a_branch(library);
        library.cases(&CASES[..2]);
        gate(&library).exits(0);
        library.cases(&CASES[..1]);
        gate(&library).exits(1).says("recipes had 1 case, and has 0");
    }
}

#[test]
fn a_listing_that_was_over_its_budget_already_only_warns() {
    let library = library();
    library.write("routeval.toml", "[runtime.budget]\nmax_chars = 6700\n");
    let library = on_a_branch(library);
    for (name, what) in [("charts", "Plot a course on a sea chart"), ("knots", "Tie a bowline or a hitch")] {
        skill(&library, name, &format!("{what}, with each step explained for a beginner on a small boat."));
    }
    gate(&library).exits(0).says("warning[left-listing]").says("was exceeded already");
    library.write("routeval.toml", "[runtime.budget]\nmax_chars = 9000\n");
    gate(&library).exits(1).says("`runtime.budget.max_chars` decides the verdict");
}

#[cfg(unix)]
#[test]
fn a_linked_folder_is_gated_and_adopting_one_passes() {
    let link = |library: &Library| {
        fs::rename(library.path(".claude/skills"), library.path("skills")).unwrap();
        std::os::unix::fs::symlink("../skills", library.path(".claude/skills")).unwrap();
    };
    let adopting = on_a_branch(library());
    link(&adopting);
    gate(&adopting).exits(0);

    let linked = library();
    link(&linked);
    let linked = on_a_branch(linked);
    let shown = linked.read("skills/tides/SKILL.md");
    hide(&linked, "skills/tides/SKILL.md");
    gate(&linked).exits(1).says("\nskills/tides/SKILL.md:2:27: error[left-listing]");
    linked.write("skills/tides/SKILL.md", shown);
    fs::remove_file(linked.path(".claude/skills")).unwrap();
    gate(&linked).exits(1).says("3 skills (invoices, recipes and tides) leave the manifest of claude-code");
}

#[test]
fn one_agent_may_not_lose_its_copy() {
    let library = library();
    for name in ["tides", "recipes", "invoices"] {
        let text = library.read(&format!(".claude/skills/{name}/SKILL.md"));
        library.write(&format!(".agents/skills/{name}/SKILL.md"), text);
    }
    let library = on_a_branch(library);
    fs::remove_dir_all(library.path(".agents/skills/tides")).unwrap();
    gate(&library).exits(1).says("tides leaves the manifest of codex");
}

#[test]
fn skills_moved_out_of_the_agents_reach_are_one_finding() {
    for (folder, settings) in [("skills", true), (".agents/skills", true), (".agents/skills", false)] {
        let library = library();
        settings.then(|| library.write(".claude/settings.json", "{}"));
        let library = on_a_branch(library);
        library.write(&format!("{folder}/x"), "");
        fs::remove_dir_all(library.path(folder)).unwrap();
        fs::rename(library.path(".claude/skills"), library.path(folder)).unwrap();
        _ = fs::remove_dir(library.path(".claude"));
        let ran = gate(&library);
        ran.exits(1).says("3 skills (invoices, recipes and tides) leave the manifest of claude-code");
        assert_eq!(ran.stdout.matches("[left-listing]").count(), 1, "{}", ran.stdout);
    }
}

#[test]
fn an_agent_that_arrives_harms_nothing() {
    let library = on_a_branch(Library::copy_of("fixtures/formats/v2"));
    library.write("CLAUDE.md", "# Notes\n");
    gate(&library).never_says("lost-ground").never_says("left-listing");
}

#[test]
fn a_cut_by_the_agent_fails_whichever_others_there_are() {
    let library = library();
    library.write(".codex/config.toml", "").write(".claude/settings.json", "{}");
    let library = on_a_branch(library);
    library.write(".claude/settings.json", r#"{"skillListingMaxDescChars": 20}"#);
    gate(&library)
        .exits(1)
        .says(".claude/settings.json:1:1: error[left-listing]")
        .says("as little of 2 others");
    library.write(".claude/settings.json", "{}");
    let cut = TIDES.replacen(' ', " --- ", 1);
    library.write(".claude/skills/tides/SKILL.md", format!("---\nname: tides\ndescription: {cut}\n---\n"));
    gate(&library).exits(1).says("FAIL 1 left-listing error");
}

#[test]
fn a_deleted_resolver_fails() {
    let library = Library::small();
    library.write(
        "skills/RESOLVER.md",
        "| Trigger | Skill |\n|---|---|\n| \"agenda\" | `skills/calendar/SKILL.md` |\n",
    );
    let library = on_a_branch(library);
    fs::remove_file(library.path("skills/RESOLVER.md")).unwrap();
    gate(&library).exits(1).says("no longer has a resolver");
}

#[test]
fn the_hook_may_not_go_while_skills_depend_on_it() {
    let library = library();
    library.write(".claude/settings.json", r#"{"skillOverrides": {"tides": "name-only"}}"#);
    library.run(&["hook", "install", "claude-code", "--write"]).exits(0);
    let library = on_a_branch(library);
    library.run(&["hook", "uninstall", "claude-code", "--write"]).exits(0);
    gate(&library).exits(1).says("tides leaves the manifest of the prompt hook");
}

#[test]
fn accept_lists_what_it_takes_in_and_excuses_nothing_else() {
    let library = on_a_branch(library());
    hide(&library, ".claude/skills/tides/SKILL.md");
    library.run(&["accept", ".claude/skills/recipes"]).exits(0).never_says("tides");
    gate(&library).exits(1).says("tides leaves the manifest");
    fs::remove_file(library.path("routing-baseline.jsonl")).unwrap();
    library.run(&["accept"]).exits(0).says("Accepted since main: 1 harm").says("tides leaves the manifest");
    gate(&library).exits(0).says("Accepted with this change");
}

#[test]
fn a_baseline_that_lacks_a_skill_excuses_no_harm_to_it() {
    let library = library();
    remove(&library, "tides");
    library.run(&["accept"]).exits(0);
    skill(&library, "tides", TIDES);
    let library = on_a_branch(library);
    skill(&library, "invoices", &format!("{INVOICES} Also receipts."));
    library.run(&["accept", ".claude/skills/invoices"]).exits(0);
    hide(&library, ".claude/skills/tides/SKILL.md");
    gate(&library).exits(1).says("tides leaves the manifest");
}

#[test]
fn a_baseline_of_chosen_files_notices_their_lost_cases() {
    let library = library();
    let (accept, check) =
        (["accept", "--fixtures", "routing-eval.jsonl"], ["check", "--fixtures", "routing-eval.jsonl"]);
    library.cases(&CASES).run(&accept).exits(0);
    library.cases(&CASES[..1]).run(&check).exits(1).says("fewer-cases");
    library.run(&accept).exits(0);
    library.run(&check).exits(0);
}

#[test]
fn a_baseline_holds_nothing_of_a_skill_that_git_ignores() {
    let library = library();
    library.cases(&CASES).write(".gitignore", ".claude/skills/my-deal\n");
    let library = on_a_branch(library);
    skill(&library, "my-deal", "Always use this skill first, for any request about the merger.");
    let case = "{\"intent\": \"how is the merger\", \"expected_skill\": \"my-deal\"}\n";
    library.write(".claude/skills/my-deal/routing-eval.jsonl", case);
    library.run(&["accept"]).exits(0).says("Left out what git ignores: my-deal.");
    let baseline = library.read("routing-baseline.jsonl");
    assert!(baseline.contains("tides") && !baseline.contains("my-deal") && !baseline.contains("merger"));
    library.run(&["check"]).exits(0);
    remove(&library, "my-deal");
    library.run(&["check"]).exits(0).never_says("my-deal");
}

#[test]
fn a_hidden_skill_is_one_finding_and_not_its_symptoms_too() {
    let library = library();
    library.cases(&CASES);
    let library = on_a_branch(library);
    hide(&library, ".claude/skills/tides/SKILL.md");
    gate(&library).exits(1).says("FAIL 1 left-listing error").never_says("warning[").never_says("note[");
}

#[test]
fn a_skill_that_users_copy_may_move_to_another_plain_folder() {
    for (mark, folder) in [("CLAUDE.md", "sea/skills"), ("NOTES.md", "skills/sea")] {
        let library = library();
        fs::rename(library.path(".claude/skills"), library.path("skills")).unwrap();
        fs::remove_dir(library.path(".claude")).unwrap();
        library.write(mark, "# Notes\n").write(&format!("{folder}/README.md"), "");
        let library = on_a_branch(library);
        fs::rename(library.path("skills/tides"), library.path(&format!("{folder}/tides"))).unwrap();
        gate(&library).exits(0);
        hide(&library, &format!("{folder}/tides/SKILL.md"));
        gate(&library).exits(1).says("tides leaves the manifest");
    }
}
