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
            .says(&format!("2 skills Checked for {agent} ({folder})"))
            .says("routeval add");
        let agents = &library.json(&["check"])["check"]["agents"];
        assert_eq!(column(agents, "name"), [agent]);
        assert_eq!(agents[0]["listed"], 2);
        let cost = library.json(&["cost", "--runtime", agent]);
        let manifest =
            cost["strategies"].as_array().unwrap().iter().find(|row| row["name"] == "manifest").unwrap();
        assert_eq!(agents[0]["tokens_per_turn"], manifest["tokens"]);
    }
    library("skills").run(&["check"]).exits(0).says("No agent was detected");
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
    // One finding is enough for a pair.
    library
        .run(&["check"])
        .exits(0)
        .says("`tides` and `tide-table` are described alike")
        .never_says("Hard to tell");
    assert_eq!(
        library.json(&["check"])["check"]["look_alikes"][0]["skills"],
        serde_json::json!(["tide-table", "tides"])
    );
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
    library.run(&["check"]).exits(0).says("routeval add").never_says("privacy");
    library.run(&["scrub"]).exits(1).says("evals.json:1");
    library.write(".claude/skills/letters/routing-eval.jsonl", "# from Priya Raman\n");
    library.run(&["check"]).exits(1).says("error[privacy]");
}

#[test]
fn an_agent_is_credited_only_with_the_folders_that_it_reads() {
    let named = ["--runtime", "claude-code"];
    let cases: [(&str, &str, &[&str], u64, bool); 8] = [
        ("skills", ".claude/settings.json", &[], 0, true),
        ("skills", ".claude/settings.json", &named, 2, false),
        ("skills", ".claude/settings.json", &["skills"], 2, false),
        ("skills", "CLAUDE.md", &[], 2, false),
        (".agents/skills", ".claude/settings.json", &[], 0, true),
        (".agents/skills", ".claude/settings.json", &named, 0, true),
        (".agents/skills", "README.md", &named, 2, false),
        ("src/skills", ".claude-plugin/plugin.json", &[], 0, true),
    ];
    for (folder, mark, args, listed, warns) in cases {
        let library = library(folder);
        library.write(mark, "{}").write(
            &format!("{folder}/routing-eval.jsonl"),
            r#"{"intent": "high water", "expected_skill": "tides"}"#,
        );
        let record = library.run(&[&["check", "--format=json"], args].concat()).exits(0).json();
        let agent =
            record["check"]["agents"].as_array().unwrap().iter().find(|agent| agent["name"] == "claude-code");
        let warnings =
            record["diagnostics"].as_array().unwrap().iter().filter(|found| found["severity"] == "warning");
        let places: Vec<_> = warnings.map(|found| found["file"].as_str().unwrap()).collect();
        assert_eq!(agent.unwrap()["listed"], listed, "{folder} {mark} {args:?}");
        assert_eq!(places, Vec::from_iter(warns.then_some(folder)), "{folder} {mark} {args:?}");
        assert_eq!(record["cases"][0]["results"]["bm25"]["outcome"], "pass");
    }
}

#[test]
fn every_figure_for_skills_that_the_agent_lacks_stands_under_one_warning() {
    for folder in [".opencode2/skills", "skills"] {
        figures_stand_under_a_warning(folder);
    }
}

fn figures_stand_under_a_warning(folder: &str) {
    let library = library(folder);
    library.write(".claude/settings.json", "{}").cases(&[("high water", "tides")]);
    let warning = "claude-code loads none of these skills, so the figures hold only once they are installed";
    for command in [&["cost"][..], &["tier", "--budget", "900"], &["sweep", "--sizes", "2"], &["run"]] {
        library.run(command).exits(0).says(warning);
    }
    assert!(library.run(&["run"]).stdout.starts_with("claude-code loads none"));
    let printed = |args: &[&str]| library.run(&[&["cost", "--print", "manifest"], args].concat()).stdout;
    assert_eq!(printed(&[]), printed(&[folder, "--runtime", "claude-code"]));
    library.run(&["run", "--format", "html"]).exits(0);
    library.run(&["run"]).exits(0).says("claude-code does not look here");
}

#[test]
fn a_link_that_was_checked_out_as_text_is_named() {
    for (link, target) in [(".claude/skills", "../store"), (".claude/skills/tides", "../../store/tides")] {
        let library = library("store");
        library
            .write(link, target)
            .write("skills/knots/SKILL.md", "---\ndescription: Tie ropes to cleats.\n---\n");
        library
            .run(&["check"])
            .says(&format!("{link}:1:1: warning[broken-link]"))
            .says("core.symlinks")
            .says("Left out by claude-code (1): knots");
    }
}

#[cfg(unix)]
#[test]
fn a_folder_with_nothing_new_is_not_mentioned_and_a_double_listing_is() {
    let library = library("skills");
    library
        .write(".claude-plugin/plugin.json", r#"{"name": "sea"}"#)
        .write(".agents/notes", "")
        .write(".cursor/skills/README.md", "None yet.");
    std::os::unix::fs::symlink("../skills", library.path(".agents/skills")).unwrap();
    let ran = library.run(&["check"]);
    ran.exits(0)
        .never_says("not-searched")
        .says("codex lists 2 skills twice")
        .says(".agents/skills and plugin sea");
}

#[test]
fn opencodes_singular_folder_is_a_skills_folder() {
    let library = library(".opencode/skill");
    library.run(&["check"]).exits(0).says("2 skills");
    skill(&library, "skills", "knots", "Tie ropes to cleats.");
    library.run(&["list", "--all"]).says(".opencode/skill:1:1: note[not-searched]");
}

#[test]
fn a_table_that_describes_skills_is_no_resolver_and_gives_no_trigger_row() {
    let library = library(".claude/skills");
    library.cases(&[("when is high water", "tides")]);
    let table = |header: &str| format!("# Skills\n\n{header}\n|---|---|---|\n| Basic | tides | One file |\n");
    for (header, routes) in
        [("| Level | Skill | What it shows |", false), ("| When | Skill | What it shows |", true)]
    {
        library.write("AGENTS.md", table(header));
        let ran = library.run(&["check"]);
        assert_eq!(
            ran.stdout.lines().any(|line| line.trim_start().starts_with("trigger ")),
            routes,
            "{}",
            ran.stdout
        );
        assert!(library.json(&["check"])["cases"][0]["results"]["trigger"].is_object());
    }
}

#[test]
fn a_close_pair_is_named_without_a_warning_until_one_draws_the_line() {
    let library = library(".claude/skills");
    let audit = "Audit the rigging for worn shrouds, cracked fittings and corrosion before a passage.";
    skill(
        &library,
        ".claude/skills",
        "once-over",
        "Inspect a boat for worn shrouds, cracked fittings, leaks and loose wiring.",
    );
    skill(&library, ".claude/skills", "mast-audit", audit);
    library
        .run(&["check"])
        .says("Hard to tell apart (advice only) mast-audit and once-over")
        .says("No errors or warnings");
    skill(&library, ".claude/skills", "mast-audit", &format!("{audit} For the hull, use once-over."));
    library.run(&["check"]).never_says("Hard to tell apart");
}

#[test]
fn a_skill_that_stops_loading_is_one_error() {
    let library = library(".agents/skills");
    library.run(&["accept"]).exits(0);
    library.write(".agents/skills/tides/SKILL.md", "---\nname: tides\n---\n");
    let ran = library.run(&["check"]);
    ran.exits(1).says("FAIL 1 left-listing error").says("it has no description").never_says("unloadable");
}

const TIDES: &str = "---\nname: tides\ndescription: Report sea levels and tide tables for a harbour.\n---\n";

#[test]
fn a_library_for_others_to_install_is_shown_as_they_would_have_it() {
    let library = Library::empty();
    library.write(".claude/settings.json", "{}").write("skills/tides/SKILL.md", TIDES);
    let check = &library.json(&["check"])["check"];
    assert_eq!((&check["agents"][0]["listed"], &check["if_installed"]["listed"]), (&0.into(), &1.into()));
    let inside = &library.json(&["check", "skills"])["check"];
    assert_eq!(check["if_installed"]["tokens_per_turn"], inside["agents"][0]["tokens_per_turn"]);
    assert!(inside["if_installed"].is_null());
    library.run(&["check"]).exits(0).says("if installed").says("install, run `routeval check skills`.");

    library.write(
        "skills/manual/SKILL.md",
        "---\ndescription: Drop the anchor.\ndisable-model-invocation: true\n---\n",
    );
    library.run(&["list"]).says("2 skills, of which the agent lists 0 in all");
}

#[test]
fn groups_of_skills_that_the_agent_never_reads_are_one_finding() {
    let library = Library::empty();
    library.write(".claude/settings.json", "{}").write("kit/all/skills/sea/tides/SKILL.md", TIDES);
    library.write(
        "kit/all/skills/food/bread/SKILL.md",
        "---\ndescription: Give recipes for sourdough bread.\n---\n",
    );
    library.write("tools/tests/a/b/c/d/e/f/deep/SKILL.md", "---\ndescription: A sample for a test.\n---\n");
    library.run(&["check"]).says("1 warning in 2 skills").says("`routeval check kit/all/skills`");
}

#[test]
fn a_skill_that_sets_up_projects_is_no_template() {
    for (folder, description, code) in [
        ("scaffold", "Set up a project. Use when: the folder is empty", 1),
        ("_scaffold", "Set up a project. Use when: the folder is empty", 0),
        ("template", "Set up a project. Use when: the folder is empty", 0),
        ("scaffold", "TODO: describe this skill", 0),
    ] {
        let library = Library::empty();
        library.write("skills/tides/SKILL.md", TIDES);
        library
            .write(&format!("skills/{folder}/SKILL.md"), format!("---\ndescription: {description}\n---\n"));
        library.run(&["check", "--runtime", "pi"]).exits(code);
    }
}

#[test]
fn a_plugins_entry_for_a_file_fails_only_if_the_skill_is_lost() {
    for (folder, code, says) in
        [("skills", 0, "finds that skill without it"), ("extra", 1, "instead: ./extra/tides/")]
    {
        let library = Library::empty();
        let manifest = format!(r#"{{"name": "sea", "skills": ["./{folder}/tides/SKILL.md"]}}"#);
        library
            .write(".claude-plugin/plugin.json", manifest)
            .write(&format!("{folder}/tides/SKILL.md"), TIDES);
        library.run(&["check"]).exits(code).says(says);
    }
}

#[test]
fn workflows_are_said_to_be_left_out_of_the_figures() {
    let library = Library::empty();
    library.write(".claude/skills/tides/SKILL.md", TIDES).run(&["check"]).never_says("workflow");
    library.write(".claude/workflows/moor.js", "export const meta = {name: 'moor', description: 'Ties up.'}");
    library.run(&["check"]).exits(0).says("claude-code also lists 1 workflow");
}
