//! `routeval check` with nothing to compare with.

use crate::common::{Library, column};

fn skill(library: &Library, folder: &str, name: &str, description: &str) {
    library.write(
        &format!("{folder}/{name}/SKILL.md"),
        format!("---\nname: {name}\ndescription: {description}\n---\n"),
    );
}

fn library(folder: &str) -> Library {
    let library = Library::empty();
    skill(&library, folder, "tides", "Report sea levels and the times of high and low water at a harbour.");
    skill(&library, folder, "recipes", "Suggest what to cook from the ingredients at hand.");
    library
}

/// So many long descriptions that Claude Code's budget cannot hold them all.
fn crowd(library: &Library) {
    for number in 0..40 {
        let words: Vec<_> = (0..90).map(|word| format!("topic{number}x{word}")).collect();
        skill(library, ".claude/skills", &format!("crowd-{number:02}"), &words.join(" "));
    }
}

#[test]
fn it_needs_no_cases_and_says_which_agent_the_library_is_for() {
    for (folder, agent) in
        [(".claude/skills", "claude-code"), (".agents/skills", "codex"), (".pi/skills", "pi")]
    {
        let library = library(folder);
        library
            .run(&["check"])
            .exits(0)
            .says(&format!("2 skills, for {agent} ({folder})"))
            .says("routeval add");
        let agents = &library.json(&["check"])["check"]["agents"];
        assert_eq!(column(agents, "name"), [agent]);
        assert_eq!(agents[0]["listed"], 2);
        let cost = library.json(&["cost", "--runtime", agent]);
        let manifest =
            cost["strategies"].as_array().unwrap().iter().find(|row| row["name"] == "manifest").unwrap();
        assert_eq!(agents[0]["tokens_per_turn"], manifest["tokens"]);
    }
    library("skills").run(&["check"]).exits(0).says("for no one agent");
}

#[test]
fn codex_is_said_once_to_send_no_descriptions() {
    let ran = library(".agents/skills").run(&["check"]);
    assert_eq!(ran.exits(0).stdout.matches("omit_skill_descriptions").count(), 1, "{}", ran.stdout);
}

#[test]
fn what_is_certain_fails_it_in_every_format() {
    let faults: [(&str, &str, &str); 4] = [
        (".agents/skills/notes/SKILL.md", "\u{feff}---\ndescription: Keep notes.\n---\n", "unloadable-skill"),
        (".agents/skills/notes/SKILL.md", "---\ndescription: TODO\n---\n", "placeholder-description"),
        ("routing-eval.jsonl", "{broken\n", "malformed-fixture"),
        ("routing-eval.jsonl", r#"{"intent": "email Priya Raman", "expected_skill": null}"#, "privacy"),
    ];
    for (file, content, code) in faults {
        let library = library(".agents/skills");
        library.write(file, content);
        for format in ["table", "json", "junit", "markdown", "github", "sarif", "csv", "html"] {
            library.run(&["check", "--format", format]).exits(1).says(code).says(file);
        }
    }
}

#[test]
fn a_file_that_only_an_assumed_agent_drops_is_a_warning() {
    let library = library("skills");
    library.write("skills/notes/SKILL.md", "\u{feff}---\ndescription: Keep notes.\n---\n");
    library.run(&["check"]).exits(0).says("warning[unloadable-skill]");
    library.run(&["check", "--runtime", "codex"]).exits(1);
    library.run(&["check", "--runtime", "claude-code"]).exits(0).never_says("unloadable");
}

#[test]
fn a_proxys_misses_never_fail_it() {
    let library = library(".claude/skills");
    library.cases(&[
        ("when is high water", "tides"),
        ("i am hungry", "recipes"),
        ("cook at the harbour", ""),
    ]);
    library.run(&["run"]).exits(1);
    library.run(&["check"]).exits(0).says("3 cases, replayed on what claude-code shows its model");
    assert_eq!(library.run(&["check", "--format", "github"]).exits(0).stdout, "");
    library.run(&["check", "--format", "junit"]).never_says("<failure");
    library.run(&["check", "--all"]).says("i am hungry");
}

#[test]
fn it_fits_a_screen_however_much_is_wrong() {
    let library = library(".claude/skills");
    crowd(&library);
    let malformed: String = (0..50).map(|line| format!("{{\"intent\": {line}}}\n")).collect();
    library.write("routing-eval.jsonl", malformed + r#"{"intent": "low water", "expected_skill": "tides"}"#);
    let ran = library.run(&["check"]);
    ran.exits(1).says("more (--all lists them)");
    assert!(ran.stdout.lines().count() <= 60, "{}", ran.stdout);
    assert_eq!(library.run(&["check", "--all"]).stdout.matches("[malformed-fixture]").count(), 50);
}

#[test]
fn the_budgets_losses_are_one_finding_with_the_amount_to_cut() {
    let library = library(".claude/skills");
    crowd(&library);
    let record = library.json(&["check"]);
    let (agent, findings) = (&record["check"]["agents"][0], record["diagnostics"].as_array().unwrap());
    assert!(agent["budget"]["needed"].as_u64() > agent["budget"]["limit"].as_u64());
    assert_eq!(findings.len(), 1, "{findings:?}");
    let lost = format!("lists {} skills by name alone", agent["without_description"]);
    assert!(findings[0]["message"].as_str().unwrap().contains(&lost));
    assert_eq!((&findings[0]["line"], &record["gate"]["passed"]), (&3.into(), &true.into()));
}

#[test]
fn it_names_the_skills_that_are_hard_to_tell_apart() {
    let library = library(".claude/skills");
    library.run(&["check"]).never_says("Hard to tell apart");
    skill(
        &library,
        ".claude/skills",
        "tide-table",
        "Report sea levels and the times of low and high water at any harbour.",
    );
    library.run(&["check"]).exits(0).says("Hard to tell apart tide-table and tides");
}

#[test]
fn a_saved_check_renders_again_without_cases() {
    let library = library(".claude/skills");
    let table = library.run(&["check", "--output", "json=check.json"]).stdout;
    assert_eq!(library.run(&["report", "check.json"]).exits(0).stdout, table);
    library.run(&["compare", "check.json"]).exits(2).says("nothing to compare");
}

#[test]
fn settings_alone_start_no_program() {
    let library = library(".claude/skills");
    library.cases(&[("when is high water", "tides")]);
    library.write(
        "routeval.toml",
        "routers = [\"mine\"]\n[router.mine]\nkind = \"exec\"\ncommand = [\"absent\"]\n",
    );
    assert_eq!(column(&library.json(&["check"])["routers"], "name"), ["bm25"]);
}

#[test]
fn triggers_that_no_model_sees_are_pointed_out() {
    let library = Library::small();
    library.cases(&[("a housewarming", "gift-advisor")]);
    library.run(&["run"]).exits(0).never_says("unseen-triggers");
    library
        .run(&["run", "--runtime", "claude-code"])
        .says("gift-advisor/SKILL.md:5:5: warning[unseen-triggers]");
    assert_eq!(
        library.json(&["check", "--runtime", "claude-code"])["cases"][0]["results"]["bm25"]["outcome"],
        "missed"
    );
    library.write(
        "skills/RESOLVER.md",
        "| Trigger | Skill |\n|---|---|\n| \"housewarming\" | `skills/gift-advisor/SKILL.md` |\n",
    );
    library.run(&["run", "--runtime", "claude-code"]).never_says("unseen-triggers");
    assert_eq!(library.json(&["check"])["cases"][0]["results"]["trigger"]["outcome"], "pass");
}

#[test]
fn explain_says_when_the_budget_cut_the_words() {
    let library = library(".claude/skills");
    let long = format!("{} Also renews lighthouse permits.", "Keeps many kinds of records. ".repeat(60));
    skill(&library, ".claude/skills", "records", &long);
    let args = [
        "explain",
        "renew the lighthouse permit",
        "--expect",
        "records",
        "--runtime",
        "claude-code",
        "--router",
        "bm25",
    ];
    library.run(&args).says("budget cuts \"renew\", \"lighthouse\", \"permit\"");
    assert_eq!(library.json(&args)["routers"][0]["outcome"], "missed");
}

#[test]
fn a_name_in_a_file_with_no_routing_case_is_left_to_scrub() {
    let library = library(".claude/skills");
    skill(&library, ".claude/skills", "letters", "Draft letters and replies.");
    let evals = r#"{"skill_name": "letters", "evals": [{"id": 1, "prompt": "email Priya Raman", "expected_output": "A draft"}]}"#;
    library.write(".claude/skills/letters/evals/evals.json", evals);
    library.run(&["check"]).exits(0).says("routeval mine").never_says("privacy");
    library.run(&["scrub"]).exits(1).says("evals.json:1");
    library.write(".claude/skills/letters/routing-eval.jsonl", "# from Priya Raman\n");
    library.run(&["check"]).exits(1).says("error[privacy]");
}
