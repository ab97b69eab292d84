//! Every command sees the same library, agent and verdict.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::common::{Library, column, outcomes};

fn skill(library: &Library, folder: &str, frontmatter: &str) {
    library.write(&format!("{folder}/SKILL.md"), format!("---\n{frontmatter}\n---\nBody.\n"));
}

/// For Claude Code. The third case passes only on a trigger, which that agent never shows.
fn for_claude() -> Library {
    let library = Library::empty();
    skill(
        &library,
        ".claude/skills/tides",
        "description: Tell the times of high and low water.\ntriggers: [ebb]",
    );
    skill(&library, ".claude/skills/knots", "description: Tie a bowline or a hitch.\ntriggers: [rope]");
    skill(
        &library,
        ".claude/skills/ingest",
        "description: Import a logbook into the archive.\ntriggers: [log]",
    );
    library.cases(&[
        ("when is high water", "tides"),
        ("tie a bowline", "knots"),
        ("is it ebb", "tides"),
        ("import a logbook into the archive", ""),
    ]);
    library
}

/// Each as its severity, code and file.
fn findings(report: &Value) -> BTreeSet<String> {
    let all = report["diagnostics"].as_array().unwrap().iter().filter(|one| one["severity"] != "note");
    all.map(|one| format!("{} {} {}", one["severity"], one["code"], one["file"]).replace('"', "")).collect()
}

#[test]
fn every_command_agrees_on_the_agent_the_tokens_and_the_outcomes() {
    let library = for_claude();
    let (run, check) = (library.json(&["run"]), library.json(&["check"]));
    let expected = ["pass", "pass", "missed", "false_positive"];
    assert_eq!(outcomes(&run, "bm25"), expected);
    for part in ["cost", "library", "routers"] {
        assert_eq!(run[part], check[part], "{part}");
    }
    assert_eq!(column(&run["cases"], "results"), column(&check["cases"], "results"));
    assert_eq!([&run["gate"]["router"], &check["gate"]["router"]], ["bm25"; 2]);

    let [cost, lint, list] = ["cost", "lint", "list"].map(|command| library.json(&[command]));
    let (tier, sweep) =
        (library.json(&["tier", "--budget", "900"]), library.json(&["sweep", "--sizes", "3"]));
    let agents = [&run["cost"], &cost, &lint, &list, &tier, &sweep].map(|report| &report["runtime"]);
    assert_eq!(agents, ["claude-code"; 6]);
    assert_eq!(column(&check["check"]["agents"], "name"), ["claude-code"]);

    let tokens = &run["cost"]["tokens_per_turn"];
    let manifest = cost["strategies"].as_array().unwrap().iter().find(|row| row["name"] == "manifest");
    assert_eq!([&check["check"]["agents"][0]["tokens_per_turn"], &manifest.unwrap()["tokens"]], [tokens; 2]);
    assert_eq!(&tier["before"]["tokens"], tokens);
    let listed = column(&list["skills"], "shown").into_iter().map(|shown| shown.as_str().unwrap());
    let printed = library.run(&["cost", "--print", "manifest"]).stdout;
    assert_eq!(listed.filter(|shown| printed.contains(&format!(": {shown}"))).count(), 3);

    let bm25 =
        |routers: &Value| routers.as_array().unwrap().iter().find(|one| one["name"] == "bm25").cloned();
    let compared = bm25(&library.json(&["compare"])["routers"]).unwrap();
    let scored = [&tier["before"]["routers"], &run["routers"]].map(|routers| bm25(routers).unwrap());
    assert_eq!(scored[0]["accuracy"], scored[1]["metrics"]["accuracy"]);
    assert_eq!(bm25(&sweep["points"][0]["routers"]).unwrap()["accuracy"], 2.0 / 3.0);
    assert_eq!((&compared["accuracy"], &compared["tokens_per_turn"]), (&0.5.into(), tokens));
    for (case, outcome) in run["cases"].as_array().unwrap().iter().zip(expected) {
        let (intent, label) =
            (case["intent"].as_str().unwrap(), case["expected_skill"].as_str().unwrap_or("none"));
        let explained = library.json(&["explain", intent, "--router", "bm25"]);
        let added = library.json(&["add", intent, "--expect", label, "--dry-run"]);
        assert_eq!(
            [&explained["routers"][0]["outcome"], &added["cases"][0]["outcome"]],
            [outcome; 2],
            "{intent}"
        );
    }
    assert_eq!(library.json(&["suggest"])["in_sample"]["failing"], 2);

    library.run(&["accept"]).exits(0).says("4 cases, with 2 known failures under bm25");
    let header: Value =
        serde_json::from_str(library.read("routing-baseline.jsonl").lines().next().unwrap()).unwrap();
    assert_eq!((&header["runtime"], &header["tokens_per_turn"]), (&"claude-code".into(), tokens));
    library.run(&["run"]).exits(0);
    library.run(&["check"]).exits(0);
}

#[test]
fn with_no_sign_of_an_agent_openclaw_is_assumed_by_all() {
    let library = Library::example();
    let (run, check) = (library.json(&["run"]), library.json(&["check"]));
    assert_eq!((&run["cost"], &run["routers"]), (&check["cost"], &check["routers"]));
    assert_eq!([&run["cost"]["runtime"], &check["check"]["agents"][0]["name"]], ["openclaw"; 2]);
}

#[test]
fn a_limit_holds_under_check_as_under_run() {
    let library = for_claude();
    let tokens = library.json(&["check"])["check"]["agents"][0]["tokens_per_turn"].as_u64().unwrap();
    for (limits, code) in [
        (format!("min_accuracy = 0.5\nmax_tokens = {tokens}"), 0),
        (format!("min_accuracy = 0.5\nmax_tokens = {}", tokens - 1), 1),
        ("min_accuracy = 0.6".to_owned(), 1),
        ("min_accuracy = 0.5\nmin_recall = 0.6".to_owned(), 1),
        ("min_accuracy = 0.5\nmax_false_positive_rate = 0.5".to_owned(), 1),
    ] {
        library.write("routeval.toml", format!("[gate]\n{limits}"));
        library.run(&["run"]).exits(code);
        library.run(&["check"]).exits(code);
    }
    library.write(
        "routeval.toml",
        "[gate]\nrouter = 'own'\nmin_accuracy = 1\n[router.own]\nkind = 'exec'\ncommand = ['x']",
    );
    library.run(&["check"]).exits(0).says("they are for `own`, which was not run");
}

#[test]
fn a_run_fails_on_lost_cases_and_changed_settings_until_they_are_accepted() {
    let library = for_claude();
    library.run(&["accept"]).exits(0);
    library.cases(&[("when is high water", "tides")]).run(&["run"]).exits(1).says("fewer-cases");
    library.run(&["accept"]).exits(0);
    library.run(&["run"]).exits(0);
    library.write("routeval.toml", "always_on = ['knots']").run(&["run"]).exits(1).says("changed-setting");
    library.run(&["accept"]).exits(0);
    library.run(&["run"]).exits(0);
}

#[test]
fn a_baseline_for_another_agent_says_so_and_does_not_fail_for_it() {
    let library = for_claude();
    library.run(&["accept"]).exits(0);
    // As when no agent was detected, and triggers counted.
    let baseline = library.read("routing-baseline.jsonl").replacen(
        "\"runtime\":\"claude-code\"",
        "\"runtime\":\"openclaw\"",
        1,
    );
    library.write("routing-baseline.jsonl", baseline.replace("\"bm25\":\"missed\"", "\"bm25\":\"pass\""));
    for command in ["run", "check"] {
        library.run(&[command]).exits(0).says("was made for openclaw");
    }
    skill(&library, ".claude/skills/knots", "description: Splice a mooring line.");
    library.run(&["run"]).exits(1).says("1 case passed in the baseline and failed now");
}

#[cfg(unix)]
#[test]
fn a_router_that_is_built_on_a_program_is_no_proxy() {
    let library = for_claude();
    let failing = "[router.broken]\nkind = 'exec'\ncommand = ['sh', '-c', '''read hello; echo '{\"ready\": true}'; while read line; do echo nonsense; done''']\n";
    for wrapper in
        ["kind = 'hybrid'\nweights = { broken = 1, bm25 = 1 }", "kind = 'chain'\nrouter = 'broken'"]
    {
        library.write("routeval.toml", format!("{failing}[router.outer]\n{wrapper}"));
        let checked = library.run(&["check", "--router", "outer", "--format", "json"]);
        assert_eq!(checked.exits(1).json()["routers"][0]["is_proxy"], false);
    }
}

#[test]
fn a_finding_has_one_severity_whichever_command_prints_it() {
    let library = for_claude();
    library.cases(&[("when is high water", "tide-tables")]);
    skill(&library, ".claude/skills/radio", "description: radio");
    library.write(".agents/skills/charts/SKILL.md", "No frontmatter.\n");
    let [lint, check, run, list] = ["lint", "check", "run", "list"].map(|command| {
        let ran = library.run(&[command, "--format", "json"]);
        findings(&ran.exits(1).json())
    });
    for finding in [
        "error unknown-skill routing-eval.jsonl",
        "error unloadable-skill .agents/skills/charts/SKILL.md",
        "warning vague-description .claude/skills/radio/SKILL.md",
    ] {
        assert!(lint.contains(finding), "{finding} is not among {lint:#?}");
    }
    assert_eq!(check, lint);
    assert!(run.len() >= 2 && run.is_subset(&lint), "{run:#?}");
    assert!(!list.is_empty() && list.is_subset(&run), "{list:#?}");
}
